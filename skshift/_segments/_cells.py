"""The rows summed by cell and sample, which is all that the search reads of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from skshift._data import Floats, Ints, Samples
from skshift._numerics import totals_by
from skshift._segments._layout import CellLayout, cell_levels
from skshift._segments._ledger import Ledger

#: A cell's rows show their own spread from this many degrees of freedom.
_MIN_FREEDOM = 0.25


def quotient(top: Floats | float, bottom: Floats) -> Floats:
    """Divide, with 0 where there is nothing to divide by."""
    return np.divide(top, bottom, out=np.zeros(np.shape(bottom)), where=bottom != 0)


@dataclass(frozen=True, eq=False)
class CellSums:
    """Arrays of shape (2, cells) hold the old and the new sample. ``codes`` are the cells' levels.

    Over a cell's records, with weights w and u units each, U = Σ w u are its ``units``. A variance
    of 1 for each unit gives its rate the variance ``per_unit`` = Σ w² u / U², and one of 1 for each
    record's rate gives ``per_record`` = Σ w² u² / U². ``spread`` is the variance that the records
    themselves show, on ``freedom`` degrees of freedom.

    In a table of ``arrivals`` the "rate" is the cell's volume, whose variance is its ``spread``.
    """

    codes: tuple[Ints, ...]
    units: Floats
    rates: Floats
    per_unit: Floats
    per_record: Floats
    spread: Floats
    freedom: Floats
    ledger: Ledger
    layout: CellLayout
    arrivals: bool = False

    @property
    def is_paired(self) -> bool:
        """Whether each cell is compared with itself alone."""
        return self.arrivals or self.layout.is_regular

    @cached_property
    def records(self) -> Floats:
        """The effective number of each cell's records."""
        return quotient(1.0, self.per_record).sum(axis=0)

    @cached_property
    def mean_size(self) -> float:
        """The mean of the rates without their signs."""
        return float(np.vdot(self.units, np.abs(self.rates)) / self.units.sum())

    @cached_property
    def plain_weights(self) -> Floats:
        """The units, on a scale where a weight of 1 is worth one unit in both samples."""
        squares = (self.per_unit * self.units**2).sum(axis=1, keepdims=True)
        return self.units * (self.units.sum(axis=1, keepdims=True) / squares)


def _summed(
    codes: tuple[Ints, ...], ledger: Ledger, layout: CellLayout, denominators: Floats | None
) -> CellSums:
    """The spread is Σ r² / (1 − ℓ) / U², for a record with the residual r and the share ℓ of U."""
    atoms, counts = layout.atoms(ledger.samples), ledger.samples.counts

    def sums(values: Floats) -> Floats:
        return totals_by(atoms, values, 2 * layout.n_cells).reshape(2, -1)

    units = sums(ledger.units)
    inverse = quotient(1.0, units)
    rates = sums(ledger.amounts) * inverse
    shares = ledger.units * inverse.take(atoms)
    shares /= 1 if counts is None else counts
    per_unit = per_record = sums(shares * ledger.units) * inverse
    if denominators is not None:
        per_unit = sums(quotient(shares * ledger.units, denominators)) * inverse
    residuals = ledger.amounts - ledger.units * rates.take(atoms)
    residuals *= residuals
    residuals /= np.maximum(1 - shares, 1e-9) * (1 if counts is None else counts)
    freedom = quotient(1.0, per_record) - 1
    freedom[freedom < _MIN_FREEDOM] = 0.0
    spread = sums(residuals) * inverse**2 * (freedom > 0)
    return CellSums(codes, units, rates, per_unit, per_record, spread, freedom, ledger, layout)


def rate_table(
    codes: Sequence[Ints], ledger: Ledger, layout: CellLayout, denominators: Floats | None
) -> CellSums:
    return _summed(cell_levels(codes, layout.cells), ledger, layout, denominators)


def _filled(rates: CellSums) -> CellSums:
    """A regular table's units for each period and cell, with 0 where it has no row."""
    samples, layout = rates.ledger.samples, rates.layout
    periods = layout.row_periods(samples)
    n_periods = int(periods.max()) + 1
    places = periods * layout.n_cells + layout.cells
    volumes = totals_by(places, rates.ledger.units, n_periods * layout.n_cells)
    period_is_new = np.bincount(periods, samples.is_new) > 0
    is_new, ones = period_is_new.repeat(layout.n_cells), np.ones(len(volumes))
    groups = np.arange(n_periods).repeat(layout.n_cells) if samples.calendar else None
    ledger = Ledger(volumes, ones, Samples(is_new, ones, groups, calendar=samples.calendar))
    filled = replace(layout, cells=np.tile(np.arange(layout.n_cells), n_periods))
    return _summed(rates.codes, ledger, filled, None)


def volume_table(rates: CellSums) -> CellSums:
    """The table whose "rates" are the cells' volumes.

    Records that arrive at random give a volume the variance Σ w² u² (Campbell's theorem).
    """
    if rates.layout.is_regular:
        return _filled(rates)
    ones = np.broadcast_to(1.0, rates.units.shape)
    no_units = np.broadcast_to(0.0, rates.ledger.units.shape)
    ledger = Ledger(rates.ledger.units, no_units, rates.ledger.samples)
    spread = rates.per_record * rates.units**2
    return CellSums(
        rates.codes, ones, rates.units, ones, ones, spread, ones, ledger, rates.layout, True
    )
