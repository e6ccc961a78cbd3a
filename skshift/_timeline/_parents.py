"""Where the reference has seen a node's parents, and the functions that scores are fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skshift._data import Bools, Column, Floats, Ints, Name, Parents, usual_range
from skshift._numerics import commonest_first, distinct_rows

#: The reference speaks for numbers up to 2 / √rows of its range beyond it, and at most a quarter.
#: Less would discard rows of a small reference by chance; more would trust extrapolation.
_REACH, _MAX_REACH = 2.0, 0.25
#: Up to this many levels of a parent, with this many rows each, have a term of their own. The
#: others are judged only while they stay rare. More terms cost time, and memory in each period.
_MAX_LEVELS, _LEVEL_ROWS = 48, 3
#: A number gets one knot for each doubling of its distinct values beyond this many, at these
#: quantiles in turn. More knots remove more of a fit's bias where a parent shifts, and add noise.
_VALUES_PER_KNOT, _KNOTS = 25, (0.5, 0.85, 0.15, 0.97, 0.03, 0.7, 0.3)
#: Dependence is tested on this many levels of a parent, and this many functions of all parents.
#: More would find changes in small segments, and each takes a share of alpha.
_MODIFYING_LEVELS, _MAX_MODIFIERS = 6, 16
#: A modifier is held within these quantiles, so that a parent's tail does not become a score's.
_MODIFIER_RANGE = (0.02, 0.98)


@dataclass(frozen=True, eq=False)
class SeenValues:
    """The values of one parent that the reference holds.

    A category has ``counts`` by level, with a last 0 for new levels. A number has a range.
    """

    name: Name
    counts: Ints | None
    low: float = 0.0
    high: float = 0.0
    has_missing: bool = False

    @classmethod
    def of(cls, parent: Column) -> "SeenValues":
        values = parent.values
        if parent.is_categorical:
            return cls(parent.name, np.bincount(values, minlength=parent.n_levels + 1))
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        reach = (high - low) * min(_MAX_REACH, _REACH / np.sqrt(len(values)))
        return cls(parent.name, None, low - reach, high + reach, bool(parent.missing.any()))

    def lacks(self, values: NDArray[Any]) -> Bools:
        if self.counts is not None:
            return self.counts[values] == 0
        inside = (values >= self.low) & (values <= self.high)
        return ~np.where(np.isnan(values), self.has_missing, inside)


@dataclass(frozen=True, eq=False)
class _LevelTerms:
    """Indicators of a category's ``levels``, commonest first."""

    levels: Ints
    counts: Ints

    @classmethod
    def of(cls, parent: Column) -> "_LevelTerms":
        counts = np.bincount(parent.values, minlength=parent.n_levels + 1)
        levels = commonest_first(parent.values)[:_MAX_LEVELS]
        return cls(levels[counts[levels] >= _LEVEL_ROWS], counts)

    def __call__(self, values: Ints) -> Floats:
        return (values == self.levels[:, None]).astype(float)

    def modifiers(self, values: Ints) -> Floats:
        count = len(self.levels) if len(self.levels) > 2 else len(self.levels) - 1
        return (values == self.levels[: min(count, _MODIFYING_LEVELS), None]).astype(float)

    def surges(self, values: Ints) -> Bools:
        """Rows of a level without a term, of which a period has more than the whole reference."""
        now = np.bincount(values % len(self.counts), minlength=len(self.counts))
        return (now > self.counts)[values] & ~np.isin(values, self.levels)


@dataclass(frozen=True, eq=False)
class _NumberTerms:
    """A number, hinges at its ``knots``, and whether it is missing or wild."""

    centre: float
    knots: Floats
    usual: tuple[float, float]
    middle: Floats

    @classmethod
    def of(cls, values: Floats, periods: Ints, n_inputs: int) -> "_NumberTerms":
        present = values[~np.isnan(values)] if not np.isnan(values).all() else np.zeros(1)
        # A value that fills a period, such as a week's price, says no more than one row does.
        n_distinct = len(distinct_rows([values, periods])[0])
        n_knots = int(max(0, np.log2(n_distinct / (_VALUES_PER_KNOT * n_inputs))))
        knots = np.unique(np.quantile(present, _KNOTS[:n_knots])) if n_knots else np.empty(0)
        middle = np.quantile(present, _MODIFIER_RANGE)
        if middle[0] == middle[1]:
            middle = np.array([present.min(), present.max()])
        usual = usual_range(present) or (-np.inf, np.inf)
        return cls(float(np.median(present)), knots, usual, middle)

    def __call__(self, values: Floats) -> Floats:
        filled = np.where(np.isnan(values), self.centre, values)
        tame = filled.clip(*self.usual)
        hinges = np.maximum(tame - self.knots[:, None], 0)
        return np.vstack([tame - self.centre, hinges, np.isnan(values), tame != filled])

    def modifiers(self, values: Floats) -> Floats:
        """The number and, given enough distinct values, its distance from the centre."""
        held = np.where(np.isnan(values), self.centre, values).clip(*self.middle) - self.centre
        return np.array([held, np.abs(held)][: 1 + (len(self.knots) > 1)])

    def surges(self, values: Floats) -> Bools:
        return np.zeros(len(values), dtype=bool)


class ParentTerms:
    """Functions of the parents: a basis to fit scores on, and modifiers to test dependence with.

    Over the reference's rows the basis is orthonormal with mean 0, and modifiers have mean 0 and
    variance 1. The basis is rotated so that its means by period are uncorrelated too:
    ``exposure[j]`` is Σᵢ (shareᵢ × mean of term j in period i)², the variance that period effects
    of variance 1 give that term's coefficient.
    """

    def __init__(self, parents: Sequence[Column], weights: Floats, periods: Ints) -> None:
        self._terms = [
            _LevelTerms.of(p)
            if p.is_categorical
            else _NumberTerms.of(p.values, periods, len(parents))
            for p in parents
        ]
        values, shares = [parent.values for parent in parents], weights / weights.sum()
        raw = self._raw(values, len(weights))
        self._means = raw @ shares
        raw -= self._means[:, None]
        sizes = np.sqrt(raw**2 @ shares)
        scaling = np.diag(1 / np.where(sizes > 0, sizes, np.inf))
        variances, axes = np.linalg.eigh(scaling @ (raw * shares) @ raw.T @ scaling)
        kept = variances > 1e-9
        whitening = (axes[:, kept] / np.sqrt(variances[kept])).T @ scaling
        starts = np.flatnonzero(np.diff(periods, prepend=-1))
        by_period = whitening @ np.add.reduceat(raw * shares, starts, axis=1)
        exposure, rotation = np.linalg.eigh(by_period @ by_period.T)
        self.exposure, self._whitening = np.maximum(exposure, 0), rotation.T @ whitening

        # Each parent's first modifier comes before any parent's second.
        own = [terms.modifiers(x) for terms, x in zip(self._terms, values, strict=True)]
        chosen = sorted(
            (k, j) for j, lines in enumerate(own) for k, line in enumerate(lines) if np.ptp(line)
        )
        self._chosen = chosen[:_MAX_MODIFIERS]
        lines = np.array([own[j][k] for k, j in self._chosen]).reshape(-1, len(weights))
        self._centres = (lines @ shares)[:, None]
        self._sizes = np.sqrt((lines - self._centres) ** 2 @ shares)[:, None]
        self.modified_by = [parents[j].name for _, j in self._chosen]

    def _raw(self, parents: Parents, n_rows: int) -> Floats:
        lines = (terms(x) for terms, x in zip(self._terms, parents, strict=True))
        return np.vstack([np.empty((0, n_rows)), *lines])

    def basis(self, parents: Parents, n_rows: int) -> Floats:
        return self._whitening @ (self._raw(parents, n_rows) - self._means[:, None])

    def modifiers(self, parents: Parents, n_rows: int) -> Floats:
        own = [terms.modifiers(x) for terms, x in zip(self._terms, parents, strict=True)]
        lines = np.array([own[j][k] for k, j in self._chosen]).reshape(-1, n_rows)
        return (lines - self._centres) / self._sizes

    def surges(self, parents: Parents) -> list[Bools]:
        """For each parent, a period's rows at a level that the basis cannot speak for."""
        return [terms.surges(x) for terms, x in zip(self._terms, parents, strict=False)]
