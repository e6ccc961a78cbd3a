"""What is stressed, and through which mechanisms."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from skshift._data import Column, Floats, Ints, Names

ColumnsByName = Mapping[Hashable, Column]


@dataclass(frozen=True)
class Quantity:
    """A column's value, its indicator of the level ``code``, or its squared distance ``about``.

    The mean of one that is ``ranked`` is moved by a tilt of its ranks.
    """

    column: Hashable
    code: int | None = None
    level: Hashable = None
    about: float | None = None
    ranked: bool = False

    def __str__(self) -> str:
        if self.about is not None:
            return f"variance of {self.column}"
        return str(self.column) if self.code is None else f"{self.column}={self.level}"

    @property
    def is_mean(self) -> bool:
        """Whether it is the column's value itself."""
        return self.code is None and self.about is None

    def values(self, columns: ColumnsByName) -> Floats:
        """Return the quantity in each row; NaN where the column is missing."""
        column = columns[self.column]
        if self.code is not None:
            return np.where(column.missing, np.nan, column.values == self.code)
        return column.values if self.about is None else (column.values - self.about) ** 2

    def stated(self, mean: Floats) -> Floats:
        """Return a mean of ``values`` in the terms in which a user states the target."""
        return mean


@dataclass(frozen=True, kw_only=True)
class Tail(Quantity):
    """Whether a row lies above ``cut``, which is to be the quantile at ``level``.

    If the mean of this indicator is 1 − α, then the weights are constant on each side of the cut
    (Pesenti, Millossovich and Tsanakas, 2019).
    """

    cut: float

    def __str__(self) -> str:
        return f"the share of {self.column} above {self.cut:.12g}"

    @property
    def is_mean(self) -> bool:
        return False

    def values(self, columns: ColumnsByName) -> Floats:
        column = columns[self.column]
        return np.where(column.missing, np.nan, column.values > self.cut)


@dataclass(frozen=True, kw_only=True)
class Shortfall(Tail):
    """(x − ``wanted``) × 1{x > cut}, whose mean is 0 if the rows above the cut average ``wanted``.

    ``share`` is the weight that those rows have in the scenario.
    """

    wanted: float
    share: float

    def __str__(self) -> str:
        return f"the {self.level} shortfall of {self.column}"

    def values(self, columns: ColumnsByName) -> Floats:
        return super().values(columns) * (columns[self.column].values - self.wanted)

    def stated(self, mean: Floats) -> Floats:
        return self.wanted + mean / self.share


@dataclass(frozen=True)
class Causes:
    """The ``node`` of a graph whose mechanism gives a column, and its parents' columns."""

    node: Hashable
    parents: Names


@dataclass(frozen=True, eq=False)
class Grid:
    """Scenarios by row: ``targets`` for the ``moved`` quantities, while the ``held`` stay put.

    ``causes`` has the columns that have parents. Where there are ``taus``, the target of a ranked
    quantity is its mean rank; elsewhere it is in the column's own units.
    """

    moved: tuple[Quantity, ...]
    targets: Floats
    taus: Floats | None = None
    held: tuple[Quantity, ...] = ()
    causes: Mapping[Hashable, Causes] = field(default_factory=dict)

    @property
    def quantities(self) -> tuple[Quantity, ...]:
        return self.moved + self.held

    @property
    def is_plain(self) -> bool:
        """Whether the weights are exp(ξ · quantities), up to one constant."""
        return not any(one.ranked or one.column in self.causes for one in self.quantities)

    @property
    def reads(self) -> list[Hashable]:
        """The columns on which the weights depend."""
        own = [one.column for one in self.quantities]
        parents = [p for name in own if name in self.causes for p in self.causes[name].parents]
        return list(dict.fromkeys(own + parents))

    def take(self, scenarios: Ints) -> "Grid":
        taus = None if self.taus is None else self.taus[scenarios]
        return replace(self, targets=self.targets[scenarios], taus=taus)


def level_quantities(column: Column) -> list[Quantity]:
    """Return a numeric column's one quantity, or the share of each level, in a fixed order."""
    if column.levels is None:
        return [Quantity(column.name)]
    known: list[tuple[Any, int]] = [(v, c) for c, v in enumerate(column.levels) if v is not None]
    ordered = getattr(column.dtype, "categories", None)
    known.sort(key=lambda pair: pair[0] if ordered is None else ordered.get_loc(pair[0]))
    # A column with no level at all still gets a curve, which says that nothing is feasible.
    return [Quantity(column.name, code, level) for level, code in known or [(None, 0)]]


def present_rows(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the values and weights of the rows that have both."""
    if weights.min(initial=1) > 0 and not np.isnan(values.min(initial=0)):
        return values, weights
    keep = ~np.isnan(values) & (weights > 0)
    return values[keep], weights[keep]


def weighted_mean(values: Floats, weights: Floats) -> float:
    """Return the mean over the rows that have a value, without losing digits to an offset."""
    values, weights = present_rows(values, weights)
    if not len(values):
        return np.nan
    return float(values[0] + (values - values[0]) @ weights / weights.sum())
