"""How much each cell's score varies by chance: by a model of all cells, and by what it shows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from skshift._data import Bools, Floats, Ints
from skshift._segments._cells import quotient
from skshift._segments._fit import ChangeFit
from skshift._segments._variances import VarianceModel, fit_variances, level_factors

#: The model counts as at least and at most so many degrees of freedom in a segment's variance. The
#: least is for very heavy tails (benchmarks.segments, "heavy tails").
_LEAST_PRIOR, MOST_PRIOR = 3.0, 100.0
#: The cells outside all segments give the model if they have this share of the degrees of freedom.
_ENOUGH_OUTSIDE = 0.2


class Observed(NamedTuple):
    """Each cell's estimate of Σ ``loads`` × (its rates' variances), on some degrees of freedom."""

    seen: Floats
    loads: Floats
    freedom: Floats


class Sight(NamedTuple):
    """What the cells show of their variances, as ``ratios`` to the model's.

    Those were seen at the fitted means, or hold at any if they are ``portable``.
    """

    ratios: Floats
    freedom: Floats
    portable: bool = False


def _from_scores(fit: ChangeFit) -> Observed:
    """A score's square, over the share of its variance that the fit leaves in it."""
    left = (1 - fit.leverages()).clip(0, 1)
    if not fit.table.is_paired:
        left *= 1 - fit.weighting.leverages
    left[(left < 1e-6) | ~(fit.contrasts > 0).any(axis=0)] = 0.0
    return Observed(quotient(fit.scores**2, left), fit.contrasts**2, left)


def _from_rows(fit: ChangeFit) -> Observed:
    """A full cell's spread shows chance however the cell changed. Others have only their score."""
    table, (seen, loads, freedom) = fit.table, _from_scores(fit)
    full = fit.weighting.full_cells
    parts = loads[:, full] * table.per_record[:, full]
    freedom[full] = quotient(
        parts.sum(axis=0) ** 2, (parts**2 / table.freedom[:, full]).sum(axis=0)
    )
    seen[full] = (loads[:, full] * table.spread[:, full]).sum(axis=0) + (
        fit.surpluses[full] * fit.misses[full]
    ) ** 2
    return Observed(seen, loads, freedom)


def _prior_freedom(ratios: Floats, freedom: Floats) -> float:
    """If the cells' own variances scatter as d / χ²(d), the noise is Student's t on d.

    Its kurtosis makes K = mean (ratio − 1)² × freedom / 2 about 1 + 4 / (d − 3).
    """
    scatter = float(freedom @ (ratios - 1) ** 2) / int(2 * np.count_nonzero(freedom))
    return float(min(_LEAST_PRIOR + 4 / max(scatter - 1, 1e-9), MOST_PRIOR))


@dataclass(frozen=True, eq=False)
class CellNoise:
    """The ``model``, and one or two ``sights`` of each cell in a fit with these ``means``.

    The model rests on ``freedom`` degrees of freedom, and is worth ``prior`` in any one segment.
    """

    model: VarianceModel
    sights: tuple[Sight, ...]
    means: Floats
    prior: float
    freedom: float

    @cached_property
    def variances(self) -> Floats:
        return self.model.at(self.means)

    def modelled(self, fit: ChangeFit, means: Floats | None = None) -> Floats:
        """The variance of each cell's score, at the means of the fit or at others."""
        means = fit.steady_means if means is None else means
        variances = self.variances if means is self.means else self.model.at(means)
        return np.einsum("ij,ij,ij->j", fit.contrasts, fit.contrasts, variances)


def measure_noise(
    fit: ChangeFit, columns: Sequence[Ints], is_share: bool, suspects: Bools | bool = False
) -> CellNoise:
    """Fit the model to what ``fit`` leaves. ``columns`` are the cells' levels.

    Where only one sample's rows repeat, by design, their spread speaks for both. A segment's
    change may have begun in those rows, so the model is then that of the other cells, and its
    scores are a second sight.
    """
    table = fit.table
    if table.arrivals:
        ones = np.ones(table.layout.n_cells)
        sight = Sight(ones, ones * MOST_PRIOR)
        return CellNoise(
            VarianceModel(table, np.zeros(6)), (sight,), fit.steady_means, MOST_PRIOR, np.inf
        )
    is_borrowed = table.layout.lacks_repeats and max(table.layout.periods) > 1
    if is_borrowed:
        repeats = Observed(
            table.spread.sum(axis=0), 1.0 * (table.freedom > 0), table.freedom.sum(axis=0)
        )
        observations = [repeats, _from_scores(fit)]
    else:
        observations = [_from_rows(fit)]
    seen, loads, freedom = observations[0]
    if table.layout.lacks_repeats:
        outside = freedom * ~(fit.masks[1:].any(axis=0) | suspects)
        freedom = outside if outside.sum() > _ENOUGH_OUTSIDE * freedom.sum() else freedom

    model = fit_variances(fit, seen, loads, freedom, is_share)
    variances, prior = model.at(fit.steady_means), _LEAST_PRIOR
    modelled = (loads * variances).sum(axis=0)
    ratios, freedom = quotient(seen, modelled), freedom * (modelled > 0)
    if freedom @ ratios > 0 and model.coefficients.any():
        model = replace(model, factors=level_factors(columns, ratios, freedom))
        variances *= model.factors
        prior = _prior_freedom(ratios / model.factors, freedom)
    sights = tuple(
        Sight(
            quotient(each.seen, (each.loads * variances).sum(axis=0)),
            each.freedom,
            is_borrowed and not k,
        )
        for k, each in enumerate(observations)
    )
    return CellNoise(model, sights, fit.steady_means, prior, float(freedom.sum()))
