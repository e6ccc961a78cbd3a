"""Common ways to spoil a measurement, and whether one of them accounts for a column's change.

A fault is fitted so that, done to the old rows, it makes them like the new ones.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from skshift._accounts._odds import fitted_leads
from skshift._accounts._screen import Screen, TwoSides
from skshift._accounts._terms import ColumnTerms
from skshift._data import Bools, Column, Floats, Name
from skshift._numerics import sum_by, weighted_quantiles

#: How clearly a fault is no change in the population: not at all, more likely than not, or plainly.
UNCLEAR, LIKELY, PLAIN = 0, 1, 2
#: A factor on the values is a likely change of unit from the first number, and a plain one from the
#: second. Populations do double their spread, and seldom more. A skewed one that shifts does look
#: scaled, so where weights account for the change it takes the square of the second.
_LIKELY_FACTOR, _PLAIN_FACTOR = 1.4, 4.0
#: Quantiles lie on a line if they leave it by less than this share of how far they moved.
_STRAIGHT = 0.25
#: A value is a default if its share has grown this many times over. Less is a change in the mix.
_PILED = 4
#: A column has come loose from the others if this share of its dependence on them is gone.
_LOOSE = 0.5
#: The rows that a fault spares can stand for all, unless it struck more than this share.
_MOST_STRUCK = 0.7
#: The commonest codes that may have been exchanged. It bounds only time.
_MAX_CODES = 32
#: A code is exchanged only if that lowers its χ² by this many of that statistic's sd.
_STAYING = 5
#: A fault accounts for a change if it leaves no more than this share of the surprise, and what
#: chance would. More would name faults that only resemble the change (benchmarks.features).
_LEFT = 0.03


class Fault(ABC):
    """``text`` says what seems to have happened. One that is ``random`` strikes rows by chance."""

    text: str
    clarity: int
    random: bool = False

    @property
    def can_be_mended(self) -> bool:
        """Whether ``repair`` or ``spares`` gives anything."""
        return False

    @abstractmethod
    def apply(self, values: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
        """Spoil old values in this way."""

    def repair(self, values: NDArray[Any]) -> NDArray[Any] | None:
        """The true values behind spoiled ones, if those tell them."""
        return None

    def spares(self, values: NDArray[Any]) -> Bools | None:
        """The rows that it cannot have struck, if their values tell that."""
        return None


@dataclass(eq=False)
class Overwritten(Fault):
    """A ``share`` of the rows hold one ``value`` in place of their own."""

    value: Any
    share: float
    text: str
    clarity: int
    random = True

    def apply(self, values: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
        return np.where(rng.permutation(len(values)) < self.share * len(values), self.value, values)

    @property
    def can_be_mended(self) -> bool:
        return self.clarity == PLAIN and self.share < _MOST_STRUCK

    def spares(self, values: NDArray[Any]) -> Bools | None:
        struck = (values == self.value) | (np.isnan(values) & np.isnan(self.value))
        return ~struck if self.can_be_mended else None


def _looked_up(values: NDArray[Any], keys: NDArray[Any], results: NDArray[Any]) -> NDArray[Any]:
    """The result at the first of the sorted keys that is no less than each value."""
    found = results[np.searchsorted(keys, values).clip(max=len(keys) - 1)]
    return np.where(np.isnan(values), values, found)


@dataclass(eq=False)
class Recoded(Fault):
    """Each of the sorted ``old`` values is written as its ``new`` one."""

    old: NDArray[Any]
    new: NDArray[Any]
    text: str
    clarity: int

    def apply(self, values: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
        return _looked_up(values, self.old, self.new)

    @property
    def can_be_mended(self) -> bool:
        return True

    def repair(self, values: NDArray[Any]) -> NDArray[Any]:
        order = np.argsort(self.new, kind="stable")
        return _looked_up(values, self.new[order], self.old[order])


@dataclass(eq=False)
class Shuffled(Fault):
    """A ``share`` of the rows hold the values of others."""

    share: float
    text: str
    clarity: int
    random = True

    def apply(self, values: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
        return np.where(rng.random(len(values)) < self.share, rng.permutation(values), values)


def _spelled(column: Column, value: Any) -> str:
    if column.levels is not None:
        return repr(column.levels[int(value)])
    shown = column.with_values(np.array([value])).decode().iloc[0]
    return f"{shown:g}" if isinstance(shown, float | np.number) else str(shown)


def _shares(column: Column, contrast: TwoSides) -> tuple[NDArray[Any], NDArray[Any], Floats]:
    """The distinct values, each row's among them, and their shares of each sample."""
    distinct, codes = np.unique(column.values, return_inverse=True)
    shares = [np.bincount(codes, contrast.weights * side) for side in contrast.sides]
    return distinct, codes, np.array(shares)


def _overwritten(column: Column, contrast: TwoSides, is_loner: bool) -> Iterator[Fault]:
    """If a share q of the rows is overwritten, a value's share p becomes p + q (1 − p)."""
    distinct, _, (old, new) = _shares(column, contrast)
    k = int(np.argmax(new - old))
    if new[k] > old[k]:
        share, value = (new[k] - old[k]) / (1 - old[k]), distinct[k]
        if column.with_values(distinct[k : k + 1]).missing[0]:
            yield Overwritten(value, share, f"{share:.0%} of the values went missing", PLAIN)
        else:
            text = f"{share:.0%} of the values were replaced by {_spelled(column, value)}"
            is_pile = not column.is_categorical and new[k] > _PILED * old[k]
            yield Overwritten(value, share, text, PLAIN if is_pile else LIKELY * is_loner)


def _rescaled(column: Column, contrast: TwoSides, is_loner: bool) -> Iterator[Fault]:
    """Map each old value to the new quantile at its rank, and read the line through those.

    No factor moves a zero, so where both samples have zeros those stay out of the ranks.
    """
    values, present = column.values, ~column.missing
    keeps_zeros = all((values[side] == 0).any() for side in contrast.sides)
    ranked = [side & present & ((values != 0) | (not keeps_zeros)) for side in contrast.sides]
    if column.is_categorical or not all(contrast.weights @ rows for rows in ranked):
        return
    distinct, codes = np.unique(values[ranked[0]], return_inverse=True)
    masses = np.bincount(codes, contrast.weights[ranked[0]])
    ranks = (np.cumsum(masses) - masses / 2) / masses.sum()
    mapped = weighted_quantiles(values[ranked[1]], contrast.weights[ranked[1]], ranks)
    places = np.unique(np.searchsorted(ranks, np.linspace(0.1, 0.9, 17)).clip(max=len(ranks) - 1))
    old, new = distinct[places], mapped[places]
    if keeps_zeros:
        place = np.searchsorted(distinct, 0)
        distinct, mapped = np.insert(distinct, place, 0), np.insert(mapped, place, 0)
    if not np.ptp(old) or not np.ptp(new):
        return
    factor, spread = np.median(new[old != 0] / old[old != 0]), np.ptp(new) / np.ptp(old)
    is_factor = np.median(np.abs(new - factor * old)) < _STRAIGHT * np.median(np.abs(new - old))
    if is_factor and factor > 0 and abs(np.log(spread / factor)) < abs(np.log(spread)):
        size = max(factor, 1 / factor)
        is_plain = size > (_PLAIN_FACTOR if is_loner else _PLAIN_FACTOR**2)
        clarity = PLAIN if is_plain else LIKELY * (is_loner and size > _LIKELY_FACTOR)
        yield Recoded(distinct, mapped, f"the values are {factor:.3g} times as large", int(clarity))
    else:
        text = f"the median went from {np.median(old):.4g} to {np.median(new):.4g}"
        text += f", and the spread is {spread:.2g} times as large"
        is_likely = is_loner and max(spread, 1 / spread) > _PLAIN_FACTOR
        yield Recoded(distinct, mapped, text, LIKELY if is_likely else UNCLEAR)


def _exchanged(column: Column, contrast: TwoSides, others: Floats) -> Iterator[Fault]:
    """Match old codes with new ones, by their shares and their rows' means of the other terms."""
    distinct, codes, shares = _shares(column, contrast)
    if not column.is_categorical and len(distinct) > _MAX_CODES:
        return
    common = np.argsort(-shares.sum(axis=0), kind="stable")[:_MAX_CODES]
    inputs = np.vstack([np.ones(len(codes)), others])
    sums, variances = (
        [sum_by(codes, values * side, len(distinct))[common] for side in contrast.sides]
        for values in (inputs * contrast.weights, inputs**2 * contrast.squares)
    )
    noise = variances[0][:, None] + variances[1] + contrast.squares.mean()
    costs = np.sum((sums[0][:, None] - sums[1]) ** 2 / noise, axis=2)
    costs += _STAYING * np.sqrt(2 * len(inputs)) * (1 - np.eye(len(common)))
    mapped = distinct.copy()
    mapped[common] = distinct[common[linear_sum_assignment(costs)[1]]]
    moved = [
        k for k in common if shares[0, k] and not pd.isna(distinct[k]) and mapped[k] != distinct[k]
    ]
    if moved:
        pairs = [f"{_spelled(column, distinct[k])} as {_spelled(column, mapped[k])}" for k in moved]
        text = "codes were exchanged: " + ", ".join(pairs[:3]) + ", ..." * (len(pairs) > 3)
        yield Recoded(distinct, mapped, text, PLAIN)


def _shuffled(screen: Screen, name: Name, others: Sequence[Name]) -> Iterator[Fault]:
    """Shuffling a share q of the rows leaves 1 − q of the column's covariance with its fit."""
    contrast = screen.contrast
    # The fit is to every second old row, so that it is as good on the other old rows as on new.
    trains = ~contrast.is_new & (np.arange(len(contrast.is_new)) % 2 == 0)
    if not contrast.weights @ trains:
        return
    own, fitted = fitted_leads(screen.terms, name, others, contrast.weights * trains)
    products = np.sum(contrast.centred(own) * contrast.centred(fitted), axis=0)
    held_out = contrast.weights * (~contrast.is_new & ~trains)
    old, new = products @ held_out / max(held_out.sum(), 1e-300), contrast.means(products)[1]
    if old > max(new, 0):
        error = np.sqrt(contrast.squares @ (products**2 * contrast.is_new))
        share = 1.0 if new < 2 * error else 1 - new / old
        text = "it no longer goes with the other columns, as if stale or misjoined"
        text = text if share == 1 else f"it has lost {share:.0%} of its link with the other columns"
        yield Shuffled(share, text, PLAIN if share > _LOOSE else LIKELY)


def spoiled(column: Column, fault: Fault, is_new: NDArray[Any], seed: Any) -> Column:
    """The column with the fault done to its old rows."""
    values = column.values.copy()
    values[~is_new] = fault.apply(values[~is_new], np.random.default_rng(seed))
    return column.with_values(values)


def _discrepancy(screen: Screen, column: Column, others: Sequence[Name]) -> float:
    """The column's surprises, alone and with each of the others, beyond what chance gives."""
    terms = ColumnTerms.of([column])
    own = screen.of_column(column.name, terms.values) - screen.column_bar
    pairs = screen.between(terms, [column.name], others) - screen.column_bar
    return max(own, 0) + float(pairs.clip(0).sum())


def find_fault(
    screen: Screen, column: Column, others: Sequence[Name], is_loner: bool, seed: int
) -> Fault | None:
    """The simplest fault after which the column is as in the new rows, also beside ``others``.

    Only for a loner can the others tell codes that were exchanged or shuffled from a new mix.
    """
    contrast = screen.contrast
    faults = [*_overwritten(column, contrast, is_loner), *_rescaled(column, contrast, is_loner)]
    if is_loner:
        faults += _exchanged(column, contrast, screen.terms.take(others, leads=True))
        faults += _shuffled(screen, column.name, others)
    before = _discrepancy(screen, column, others)
    if not before or not faults:
        return None
    left = np.array(
        [_discrepancy(screen, spoiled(column, f, contrast.is_new, seed), others) for f in faults]
    )
    allowed = min(
        _LEFT * before + screen.column_bar, before / 2, 2 * left.min() + screen.column_bar
    )
    return faults[int(np.argmax(left <= allowed))] if left.min() <= allowed else None
