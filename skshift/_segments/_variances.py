"""A model of how much a cell's rate varies by chance, and the weights that follow from it.

A rate with the mean μ has the variance

    factor × (per_unit × (c₀ + c₁ |μ| + c₂ μ² + c₃ μ (1 − μ)) + per_record × (c₄ + c₅ μ²)).

That spans constant noise, counts, amounts, shares, and noise that all of a row's units have in
common. The factor is a product over the cell's levels.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import nnls

from skshift._data import Floats, Ints
from skshift._numerics import totals_by
from skshift._segments._cells import CellSums, quotient
from skshift._segments._fit import ChangeFit

#: Passes of reweighted least squares, and the most cells that they read.
_PASSES, _MOST_CELLS = 3, 3_000
#: A regression can come near 0 where no rate does, so a single record's counts as this share of the
#: mean at least. Weights add the second share, so that no rate near 0 makes one huge.
_LEAST_MEAN, _STEADYING = 0.1, 0.2
#: No standard deviation is below this share of the mean rate, which is rounding error, nor below
#: the second share of the rates' range, which a rough regression may leave of exact values.
_ROUNDING, _UNFITTED = 1e-11, 1e-5
#: A column's levels differ in variance if their chi-square exceeds its mean by so many deviations.
_DIFFERENT = 2.0


def _sizes(table: CellSums, means: Floats) -> Floats:
    if table.is_paired:
        return np.abs(means)
    return np.maximum(np.abs(means), _LEAST_MEAN * table.mean_size / table.records.clip(min=1))


@dataclass(frozen=True, eq=False)
class VarianceModel:
    """The coefficients c, and each cell's factor."""

    table: CellSums
    coefficients: Floats
    factors: Floats | float = 1.0

    @cached_property
    def _least(self) -> float:
        spread = np.ptp(self.table.rates[self.table.units > 0]) if self.table.units.any() else 0.0
        spread *= not self.table.is_paired
        return float(_ROUNDING * self.table.mean_size + _UNFITTED * spread) ** 2

    def parts(self, sizes: Floats) -> tuple[Floats, Floats | float]:
        """The variance of one unit's amount, and that which a row's units share."""
        c = self.coefficients
        of_unit = c[0] + sizes * (c[1] + c[2] * sizes)
        if c[3]:
            of_unit += c[3] * np.abs(sizes * (1 - sizes))
        shared = self.factors * (c[4] + c[5] * sizes**2) if c[4:].any() else 0.0
        return self.factors * of_unit + self._least, shared

    def at(self, means: Floats) -> Floats:
        """The variance of each cell's old and new rate, if they have these ``means``."""
        table = self.table
        if table.arrivals:
            means = np.abs(means)
            return means * quotient(table.spread.sum(axis=0), means.sum(axis=0))
        of_unit, shared = self.parts(_sizes(table, means))
        of_unit *= table.per_unit
        return of_unit + shared * table.per_record if self.coefficients[4:].any() else of_unit


def _gamma_regression(terms: Floats, seen: Floats, freedom: Floats) -> Floats:
    """Least squares without negative coefficients, weighted by freedom / fitted variance²."""
    sizes, scale = quotient(1.0, terms.mean(axis=1)), seen.mean()
    terms, coefficients = terms * sizes[:, None], 1.0 * (sizes > 0)
    for _ in range(_PASSES * bool(scale)):
        roots = quotient(np.sqrt(freedom), coefficients @ terms)
        weighted = terms * roots
        lengths = quotient(1.0, np.sqrt(np.einsum("ij,ij->i", weighted, weighted)))
        found = lengths * nnls(weighted.T * lengths, seen * roots / scale, maxiter=100)[0]
        # A term that one pass drops may be all that some cells have.
        coefficients = found + 1e-3 * coefficients * (found.sum() or 1.0) / coefficients.sum()
    return coefficients * sizes * scale


def fit_variances(
    fit: ChangeFit, seen: Floats, loads: Floats, freedom: Floats, is_share: bool
) -> VarianceModel:
    """Fit the coefficients to each cell's estimate, ``seen``, of Σ ``loads`` × variances."""
    table, cells = fit.table, np.flatnonzero(freedom)
    if not len(cells):
        return VarianceModel(table, np.zeros(6))
    if len(cells) > _MOST_CELLS:
        cells = cells[np.linspace(0, len(cells) - 1, _MOST_CELLS).astype(np.intp)]
    sizes = _sizes(table, fit.steady_means)[:, cells]
    of_unit, shared = (loads[:, cells] * x[:, cells] for x in (table.per_unit, table.per_record))
    shared *= table.per_record is not table.per_unit
    chances = np.abs(sizes * (1 - sizes)) * is_share
    squares = sizes**2 * (not is_share)
    terms = [of_unit * x for x in (1, sizes, squares, chances)] + [shared, shared * sizes**2]
    footing = quotient(1.0, of_unit.sum(axis=0))
    found = _gamma_regression(
        np.sum(terms, axis=1) * footing, seen[cells] * footing, freedom[cells]
    )
    return VarianceModel(table, found)


def level_factors(columns: Sequence[Ints], ratios: Floats, freedom: Floats) -> Floats:
    """For each column in turn, its levels' mean ratios, shrunk as far as chance explains them."""
    factors = np.full(len(ratios), freedom @ ratios / freedom.sum())
    gaps = ratios / factors - 1
    weighted, count = freedom * gaps, np.count_nonzero(freedom)
    for codes in columns:
        sizes = totals_by(codes, freedom)
        means, noise = quotient(totals_by(codes, weighted), sizes), weighted @ gaps / count
        n_gaps = np.count_nonzero(sizes) - 1
        excess = sizes @ means**2 - noise * (n_gaps + _DIFFERENT * np.sqrt(2 * n_gaps))
        if excess > 0 and n_gaps:
            signal = sizes * excess / sizes.sum()
            factors *= (1 + means * signal / (signal + noise + 1e-12)).clip(min=0.01).take(codes)
            factors *= freedom @ (ratios / factors) / freedom.sum()
            gaps = ratios / factors - 1
            weighted = freedom * gaps
    return factors


def steadying_weights(fit: ChangeFit, model: VarianceModel) -> Floats:
    """The best weights for a change that is in proportion to the noise of a typical row.

    That lies between those for an amount and for a factor. They depend on the baseline alone, and
    a row's units count for less the more noise they share.
    """
    table = fit.table
    if table.arrivals or not model.coefficients.any():
        return table.plain_weights
    sizes = np.abs(fit.steady_means[0]) + _STEADYING * table.mean_size
    if model.coefficients[3]:
        sizes /= 1 + 2 * _STEADYING * table.mean_size
    of_unit, shared = model.parts(sizes)
    if not model.coefficients[4:].any():
        return table.plain_weights / np.sqrt(of_unit)
    row_units = quotient(table.per_record, table.per_unit)
    typical = np.median(row_units[table.units > 0])
    return (
        table.plain_weights * np.sqrt(of_unit + shared * typical) / (of_unit + shared * row_units)
    )
