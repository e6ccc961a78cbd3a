"""How much each cell's score varies by chance: by a model of all cells, and by its own rows.

The model gives a rate with the mean μ the variance

    factor × (per_unit × (c₀ + c₁ |μ| + c₂ μ²) + per_record × (c₃ + c₄ μ²)),

which spans constant noise, counts, amounts, and noise that no number of units averages away. For a
share, μ (1 − μ) is a further term. The factor is a product over the cell's levels.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import nnls

from skshift._data import Floats, Ints
from skshift._numerics import totals_by
from skshift._segments._cells import CellTable, quotient
from skshift._segments._fit import ChangeFit

#: Passes of reweighted least squares, and the most cells that they read.
_PASSES, _MOST_CELLS = 3, 4_000
#: A regression can come near 0 where no rate does, so its values count as this share of the mean at
#: least. Weights add the second share, so that no rate near 0 makes one huge.
_LEAST_MEAN, _STEADYING = 0.1, 0.2
#: No standard deviation is below this share of its rate, which is rounding error.
_ROUNDING = 1e-9
#: A column's levels differ in variance if their chi-square exceeds its mean by so many deviations.
_DIFFERENT = 2.0
#: The model counts as at least and at most so many degrees of freedom in a segment's variance. The
#: least is for very heavy tails (benchmarks.segments, "heavy tails").
_LEAST_PRIOR, MOST_PRIOR = 3.0, 100.0


def _terms(table: CellTable, means: Floats, is_share: bool, cells: Ints | slice) -> list[Floats]:
    """The model's terms, each of shape (2, cells)."""
    per_unit, sizes = table.per_unit[:, cells], np.abs(means[:, cells])
    terms = [per_unit, per_unit * sizes, per_unit * sizes**2]
    if is_share:
        terms[2] = per_unit * np.abs(sizes * (1 - sizes))
    if table.per_record is not table.per_unit:
        terms += [table.per_record[:, cells], table.per_record[:, cells] * sizes**2]
    elif is_share:
        terms.append(per_unit * sizes**2)
    return terms


def _mean_size(table: CellTable) -> float:
    return float(np.vdot(table.units, np.abs(table.rates)) / table.units.sum())


@dataclass(frozen=True, eq=False)
class VarianceModel:
    """The coefficients c of the terms, and each cell's factor."""

    table: CellTable
    is_share: bool
    coefficients: Floats
    factors: Floats | float = 1.0

    def at(self, means: Floats) -> Floats:
        """The variance of each cell's old and new rate, if they have these ``means``."""
        table = self.table
        if table.arrivals:
            return table.spread.sum(axis=0) * quotient(means, np.broadcast_to(means.sum(axis=0), means.shape))
        terms = _terms(table, _floored(table, means), self.is_share, slice(None))
        variances = sum(c * term for c, term in zip(self.coefficients, terms, strict=True) if c)
        return self.factors * variances + (_ROUNDING * means) ** 2


def _floored(table: CellTable, means: Floats) -> Floats:
    if table.is_paired:
        return means
    return np.maximum(np.abs(means), _LEAST_MEAN * _mean_size(table) / table.records.clip(min=1))


def _observe(fit: ChangeFit) -> tuple[Floats, Floats, Floats]:
    """Each cell's estimate of a₀ v₀ + a₁ v₁, for its rates' variances v; the a; and the freedom.

    Where a cell's rows repeat, their spread shows chance, however the cell changed. Where only the
    old or the new rows repeat, by design, they speak for both. Elsewhere the score is all there is.
    """
    table, weighting, loads = fit.table, fit.weighting, fit.contrasts**2
    if table.layout.lacks_repeats and max(table.layout.periods) > 1:
        loads = 1.0 * (table.freedom > 0)
        return table.spread.sum(axis=0), loads, table.freedom.sum(axis=0)
    is_full = (table.freedom > 0).all(axis=0) & (weighting.prior <= weighting.weights.sum(axis=0))
    parts = loads * table.per_record
    pooled = quotient(parts.sum(axis=0) ** 2, quotient(parts**2, table.freedom).sum(axis=0))
    left = (1 - fit.leverages()).clip(0, 1)
    if not table.is_paired:
        left *= 1 - weighting.leverages
    left[left < 1e-6] = 0.0
    within = (loads * table.spread).sum(axis=0) + fit.between**2
    return np.where(is_full, within, quotient(fit.scores**2, left)), loads, np.where(is_full, pooled, left)


def _fit_coefficients(terms: Floats, seen: Floats, freedom: Floats) -> Floats:
    """Least squares without negative coefficients, weighted by freedom / variance² (gamma errors)."""
    sizes = quotient(1.0, terms.mean(axis=1))
    terms = terms * sizes[:, None]
    coefficients, scale = np.ones(len(terms)), seen.mean()
    if not scale:
        return np.zeros(len(terms))
    for _ in range(_PASSES):
        roots = quotient(np.sqrt(freedom), coefficients @ terms)
        found = nnls((terms * roots).T, seen * roots / scale, maxiter=100)[0]
        # A term that one pass drops may be all that some cells have.
        coefficients = found + 1e-3 * coefficients * found.sum() / coefficients.sum()
    return coefficients * sizes * scale


def _level_factors(columns: Sequence[Ints], ratios: Floats, freedom: Floats) -> Floats:
    """For each column in turn, its levels' mean ratios, shrunk as far as chance explains them."""
    factors = np.ones(len(ratios))
    for codes in columns:
        left = ratios / factors
        mean = freedom @ left / freedom.sum()
        sizes = totals_by(codes, freedom)
        gaps = quotient(totals_by(codes, freedom * (left / mean - 1)), sizes)
        noise = freedom @ (left / mean - 1) ** 2 / np.count_nonzero(freedom)
        n_gaps = np.count_nonzero(sizes) - 1
        excess = sizes @ gaps**2 - noise * (n_gaps + _DIFFERENT * np.sqrt(2 * n_gaps))
        if excess > 0 and n_gaps:
            signal = sizes * excess / sizes.sum()
            factors *= (1 + gaps * signal / (signal + noise + 1e-12)).clip(min=0.01).take(codes)
    return factors


def _prior_freedom(ratios: Floats, freedom: Floats) -> float:
    """If the cells' own variances scatter as d / χ²(d), the noise is Student's t on d.

    Its kurtosis makes K = mean (ratio − 1)² × freedom / 2 equal to 1 + 3 / (d − 4).
    """
    scatter = freedom @ (ratios - 1) ** 2 / (2 * np.count_nonzero(freedom))
    return float(min(_LEAST_PRIOR + 4 / max(scatter - 1, 1e-9), MOST_PRIOR))


@dataclass(frozen=True, eq=False)
class Noise:
    """The ``model``, and the ``ratios`` to it that the cells show, each on its own ``freedom``.

    The ratios were seen at ``means``, or hold at any if that is None. The model is worth ``prior``
    degrees of freedom in any one segment.
    """

    model: VarianceModel
    ratios: Floats
    freedom: Floats
    prior: float
    means: Floats | None

    @cached_property
    def _seen(self) -> Floats | None:
        return None if self.means is None else self.model.at(self.means)

    def of_scores(self, fit: ChangeFit, means: Floats | None = None) -> tuple[Floats, Floats]:
        """The variance of each cell's score by the model, and by the cell's own rows."""
        loads = fit.contrasts**2
        modelled = (loads * self.model.at(fit.means if means is None else means)).sum(axis=0)
        seen = modelled if self._seen is None else (loads * self._seen).sum(axis=0)
        return modelled, self.ratios * seen

    def weights(self, fit: ChangeFit) -> Floats:
        """Weights for a change that is in proportion to the noise of a typical row.

        That lies between the best weights for an amount and for a factor. They depend on the
        baseline alone, and a row with many units counts for less if they share their noise.
        """
        table, sizes = fit.table, np.abs(fit.means[0])
        steady = np.broadcast_to(sizes + _STEADYING * _mean_size(table), fit.means.shape)
        if self.model.is_share:
            steady = steady / (1 + 2 * _STEADYING * _mean_size(table))
        of_a_unit = quotient(self.model.at(steady), table.per_unit)
        if table.arrivals or not of_a_unit[table.units > 0].all():
            return table.plain_weights
        terms = _terms(table, steady, self.model.is_share, slice(None))
        typical = [1.0] * 3 + [np.median(quotient(table.per_record, table.per_unit)[table.units > 0])] * 2
        sources = [table.per_unit] * 3 + [table.per_record] * 2
        noise = sum(c * size * quotient(term, source) for c, size, term, source in zip(self.model.coefficients, typical, terms, sources, strict=False))
        noise = self.model.factors * noise + (_ROUNDING * steady) ** 2
        return table.plain_weights * quotient(np.sqrt(noise), of_a_unit)


def measure_noise(fit: ChangeFit, columns: Sequence[Ints], is_share: bool) -> Noise:
    """Fit the model to what ``fit`` leaves. ``columns`` are the cells' levels."""
    table = fit.table
    ones = np.ones(table.layout.n_cells)
    if table.arrivals:
        return Noise(VarianceModel(table, False, ones[:0]), ones, 1e6 * ones, MOST_PRIOR, fit.means)
    seen, loads, freedom = _observe(fit)
    freedom = freedom * (loads > 0).any(axis=0)
    cells = np.flatnonzero(freedom)
    if len(cells) > _MOST_CELLS:
        cells = cells[np.linspace(0, len(cells) - 1, _MOST_CELLS).astype(np.intp)]
    means = _floored(table, fit.means)
    terms = np.array([(loads[:, cells] * t).sum(axis=0) for t in _terms(table, means, is_share, cells)])
    if not len(cells):
        return Noise(VarianceModel(table, is_share, np.zeros(len(terms))), ones, freedom, _LEAST_PRIOR, None)
    # Cells are put on one footing, which changes nothing but the rounding.
    footing = quotient(1.0, terms[0])
    coefficients = _fit_coefficients(terms * footing, seen[cells] * footing, freedom[cells])
    modelled = (loads * VarianceModel(table, is_share, coefficients).at(fit.means)).sum(axis=0)
    ratios, freedom = quotient(seen, modelled), freedom * (modelled > 0)
    factors, prior = ones, _LEAST_PRIOR
    if freedom @ ratios > 0:
        factors = _level_factors(columns, ratios, freedom)
        factors *= freedom @ (ratios / factors) / freedom.sum()
        ratios /= factors
        prior = _prior_freedom(ratios, freedom)
    is_borrowed = table.layout.lacks_repeats and max(table.layout.periods) > 1
    model = VarianceModel(table, is_share, coefficients, factors)
    return Noise(model, ratios, freedom, prior, None if is_borrowed else fit.means)
