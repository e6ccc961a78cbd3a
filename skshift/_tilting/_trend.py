"""How a variable follows its parents: a mean to take off it, and an index to make cells by."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit, ndtri

from skshift._data import N_FOLDS, Bools, Column, Floats, two_values
from skshift._learners import LOGIT, Problem, fit_glm
from skshift._numerics import FoldedRows
from skshift._tilting._ranks import Ranks
from skshift._tilting._regression import Projection

#: Noise multiplies if its mean size grows by more than this for each unit of the mean. It is 0.39
#: for a gamma of shape 4, and 0.28 for counts near 2. At a curve's short end, taking off the mean
#: errs more than leaving it from about here (benchmarks.stress_validation: "amounts", "counts").
_MULTIPLIES = 0.35


@dataclass(frozen=True, eq=False)
class Trend:
    """A regression on the parents, with the ``errors`` that it leaves.

    Under additive noise, the mean is linear in the basis, and the index is the size of the errors.
    For a variable with two ``ends``, the mean is logistic, and the index is its logit. Noise that
    multiplies scales all of the distribution, which no subtraction undoes: nothing is then taken
    off, and the index is the regression of the variable's normal scores.
    """

    kind: Literal["additive", "logistic", "multiplicative"]
    projection: Projection
    of_mean: Floats
    of_index: Floats | None
    errors: Floats
    ends: tuple[float, float] = (0.0, 1.0)

    @classmethod
    def fit(
        cls, projection: Projection, values: Floats, missing: Bools, indexed: bool, smooth: bool
    ) -> "Trend":
        """Fit ``values`` whose mean is 0, as are the ``missing`` ones.

        Without ``indexed``, no index is needed. Unless the fit must be ``smooth``, no link is.
        """
        base = projection.base
        ends = two_values(values if base.all() else values[base > 0]) if smooth else None
        if ends is not None and ends[0] < ends[1]:
            return cls._logistic(projection, 1.0 * (values > ends[0]), ends)
        of_mean = projection.coefficients(values)
        means = projection.fitted(of_mean)
        errors = values - means
        errors[missing] = 0
        sizes, weighted = np.abs(errors), base * means
        if abs(weighted @ sizes) <= _MULTIPLIES * (weighted @ means):
            of_index = projection.coefficients(sizes) if indexed else None
            return cls("additive", projection, of_mean, of_index, errors)
        if not indexed:
            return cls("multiplicative", projection, 0 * of_mean, None, 0 * errors)
        scores = ndtri(np.where(base > 0, Ranks(values, base).values, 0.5).clip(1e-12, 1 - 1e-12))
        of_index = projection.coefficients(scores)
        errors = np.where(missing, 0, scores - projection.fitted(of_index))
        return cls("multiplicative", projection, 0 * of_mean, of_index, errors)

    @classmethod
    def _logistic(
        cls, projection: Projection, is_high: Floats, ends: tuple[float, float]
    ) -> "Trend":
        basis, columns, base = projection.basis, projection.columns, projection.base
        n_rows = len(is_high)
        folds = np.arange(n_rows) * N_FOLDS // n_rows  # Any will do: only the whole fit is used.
        rows = FoldedRows(base * np.count_nonzero(base) / base.sum(), folds)
        parents = [column.values for column in columns]
        glm = fit_glm(basis, Problem(parents, is_high, rows, LOGIT, np.zeros(n_rows)))
        chances, coefficients = expit(glm.fitted), glm.coefficients[0]
        weighted = Projection(basis, columns, base, chances * (1 - chances))
        errors = (is_high - chances) * (ends[1] - ends[0])
        return cls("logistic", weighted, coefficients, coefficients, errors, ends)

    @property
    def is_taken_off(self) -> bool:
        """Whether it is the ``errors`` that are tilted, and not the variable itself."""
        return self.kind != "multiplicative"

    def _predict(self, coefficients: Floats, columns: Sequence[Column] | None) -> Floats:
        if columns is None:
            return self.projection.fitted(coefficients)
        values = [column.values[None] for column in columns]
        return self.projection.basis.combine(values, coefficients[None, None])[0, 0]

    def mean(self, columns: Sequence[Column]) -> Floats:
        """Return what is taken off further rows."""
        linear, (low, high) = self._predict(self.of_mean, columns), self.ends
        return low + (high - low) * expit(linear) if self.kind == "logistic" else linear

    def index(self, columns: Sequence[Column] | None = None) -> Floats:
        """Return the index of the fitted rows, or of further ones."""
        assert self.of_index is not None
        return self._predict(self.of_index, columns)

    def slope(self, tilted: Floats, errors: Floats) -> Floats:
        """Return how fast the logarithm of a tilt's normaliser moves with a regression left in.

        For Gaussian errors it is Σ b f e / Σ b e², by Stein's lemma. ``tilted`` holds b f.
        """
        variance = self.projection.base @ np.square(self.errors)
        return tilted @ errors / (variance or 1.0)
