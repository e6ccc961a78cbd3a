"""One score through time, and its ordinary variation between the reference's periods."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

from skshift._data import Bools, Floats

#: The skew and kurtosis of the periods themselves count beyond this many standard errors. A few
#: periods show some by chance, which would blunt every test (the power in benchmarks.monitor).
_CLEAR_SHAPE = 2.0
#: A period is split if a score's trend within it is this many standard deviations from the usual.
#: Less would merge changes in neighbouring periods; more would report a mid-week step as two.
_SPLIT = 3.0


@dataclass(frozen=True, eq=False)
class Aspect:
    """What a score measures, and what the reference's rows say of its errors.

    ``row_tail`` is the ``tail_scale`` of one row. ``floor_share`` is the part of the stated
    sampling variance that rows within periods vouch for: none where each period has one row.
    ``bias`` is how far later scores may be off as a whole, and ``exposure`` is as in
    ``ParentTerms``. A score that ``follows_level`` is also moved by a change of level, as spread
    is where a period has too few rows to be centred.
    """

    kind: str
    detail: str
    row_tail: float
    floor_share: float
    bias: float
    exposure: Floats
    follows_level: bool = False


def tail_scale(deviations: Floats, errors: float = 0.0) -> Floats:
    """The scale a of a gamma tail, for each line: its sd × max(|skew| / 2, √(kurtosis / 6)).

    Both terms are exact for a gamma distribution. They are first lowered by so many standard
    ``errors``, which for n normal values are √(6 / n) and √(24 / n).
    """
    sizes = np.sqrt(np.mean(deviations**2, axis=-1, keepdims=True))
    z, n = deviations / np.where(sizes > 0, sizes, 1), deviations.shape[-1]
    squares = z * z
    skew = np.abs(np.mean(squares * z, axis=-1)) - errors * np.sqrt(6 / n)
    kurtosis = np.mean(squares * squares, axis=-1) - 3 - errors * np.sqrt(24 / n)
    return sizes[..., 0] * np.maximum(skew / 2, np.sqrt(np.maximum(kurtosis, 0) / 6))


def normalised(scores: Floats, variances: Floats, tails: Floats) -> Floats:
    """Shrink scores with gamma tails to normal ones that are as unlikely.

    Chernoff's exponent at x is V / a² × (u − log(1 + u)), with u = a |x| / V. Equating it to
    x′² / 2V gives x′ = x √(2 (u − log(1 + u))) / u, which is x where a is 0.
    """
    u = np.maximum(tails * np.abs(scores) / variances, 1e-6)
    return scores * np.sqrt(2 * (u - np.log1p(u))) / u


@dataclass(frozen=True, eq=False)
class ScoreSeries:
    """A score in each period since the first, of which ``n_reference`` are the reference.

    Attributes
    ----------
    values : array
        The normalised scores; NaN where a period has none.
    sampling : array
        Their sampling variances. The typical one in the reference is ``unit``.
    between : float
        What the reference's periods vary by beyond those.
    loadings : array of shape (periods, terms)
        How errors in the reference's coefficients move a later score. The reference's rows are 0.
    split : array of bool
        Whether the score moved within a period.
    """

    aspect: Aspect
    n_reference: int
    values: Floats
    sampling: Floats
    unit: float
    between: float
    loadings: NDArray[np.float32]
    split: Bools

    @classmethod
    def of(
        cls, aspect: Aspect, n_reference: int, table: Floats, loadings: NDArray[np.float32]
    ) -> "ScoreSeries":
        """``table`` has the lines of a ``GaugeReading``, and one column a period."""
        scores, sampling, sizes, trends = table
        seen = np.flatnonzero(~np.isnan(scores[:n_reference]))
        shares = sizes[seen] / sizes[seen].sum()
        scores = scores - shares @ scores[seen]
        between = _between(scores[seen], sampling[seen])
        total = between + sampling
        standard = scores[seen] / np.sqrt(total[seen])
        of_periods = tail_scale(standard - standard.mean(), _CLEAR_SHAPE) * np.sqrt(total)
        values = normalised(scores, total, np.maximum(aspect.row_tail / sizes, of_periods))
        loadings = loadings - (shares @ loadings[seen]).astype(np.float32)
        loadings[:n_reference] = 0
        usual = trends[seen]
        return cls(
            aspect,
            n_reference,
            values,
            sampling,
            float(np.median(sampling[seen])),
            _between(values[seen], sampling[seen]),
            loadings,
            np.abs(trends - usual.mean()) > _SPLIT * max(1.0, usual.std()),
        )

    @property
    def ordinary(self) -> Floats:
        """Each period's variance if nothing has changed."""
        return self.between + self.sampling

    @property
    def in_reference(self) -> Bools:
        return ~np.isnan(self.values) & (np.arange(len(self.values)) < self.n_reference)

    def standardised(self) -> Floats:
        """Each period's distance from the reference's mean, over its standard deviation.

        With precisions pᵢ = 1 / Vᵢ in the reference and loadings g, the variance is V + 1 / Σ pᵢ,
        plus the fit's Σ g² (1 / Σ (1 / sampling) + between × exposure), plus the bias squared.
        """
        seen = self.in_reference
        precisions = 1 / self.ordinary[seen]
        centre = precisions @ self.values[seen] / precisions.sum()
        by_term = 1 / np.sum(1 / self.sampling[seen]) + self.between * self.aspect.exposure
        further = 1 / precisions.sum() + self.loadings**2 @ by_term + self.aspect.bias**2
        return (self.values - centre) / np.sqrt(self.ordinary + further)

    def pvalues(self) -> Floats:
        """Two-sided, from a t distribution with one degree of freedom fewer than periods."""
        return 2 * stdtr(self.in_reference.sum() - 1, -np.abs(self.standardised()))


def _between(scores: Floats, sampling: Floats) -> float:
    """The variance τ² ≥ 0 at which Σ (x − x̄)² / (τ² + v) is its degrees of freedom.

    That is the estimator of Paule and Mandel (1982). Newton's steps climb to it from 0, on the
    reciprocal of the sum, which is nearly linear.
    """
    between, freedom = 0.0, max(len(scores) - 1, 1)
    for _ in range(50):
        precisions = 1 / (between + sampling)
        squares = (scores - precisions @ scores / precisions.sum()) ** 2
        total = precisions @ squares
        if total <= freedom * (1 + 1e-6):
            break
        between += (total / freedom - 1) * total / (precisions**2 @ squares)
    return float(between)
