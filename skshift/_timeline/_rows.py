"""Rows as they arrive, and the columns of one period in the terms of the reference."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import bdtrc

from skshift._data import Column, Floats, Ints, Name, read_columns, stack_samples
from skshift._numerics import joint_codes

#: Rows count as sent twice if chance would repeat so many less often than this. It is small because
#: a refusal stops the user, while repeated rows only weigh double.
_CHANCE = 1e-9
#: Rows of few distinct values always repeat. A batch of at least this many is still recognised as a
#: whole; smaller ones could agree by chance.
_TELLING_ROWS = 30


@dataclass(frozen=True, eq=False)
class TimedRows:
    """The graph's columns as the user wrote them, with each row's time and weight."""

    frame: pd.DataFrame
    times: pd.DatetimeIndex
    weights: Floats

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: Ints) -> "TimedRows":
        """A copy, which keeps no other rows alive."""
        frame = self.frame.take(rows).reset_index(drop=True)
        return TimedRows(frame, self.times.take(rows), self.weights[rows])

    def followed_by(self, later: "TimedRows") -> "TimedRows":
        frame = stack_samples(self.frame, later.frame)[0]
        weights = np.append(self.weights, later.weights)
        return TimedRows(frame, self.times.append(later.times), weights)

    def kinds(self) -> Ints:
        """Rank the rows by time, then by each column and by weight. Equal rows rank alike.

        In this order, nothing depends on how the rows came.
        """
        ranks: Ints = np.unique(self.times.asi8, return_inverse=True)[1]
        names = sorted(self.frame.columns, key=repr)
        for values in (*(self.frame[name] for name in names), pd.Series(self.weights)):
            if ranks.max() + 1 == len(self):
                break
            ranks = joint_codes([ranks, _ranks(values)])
        return ranks


def _ranks(values: pd.Series) -> Ints:
    """Each value's place among the distinct ones, whichever dtype holds them. Missing is first."""
    if values.dtype == np.float64:
        return np.unique(np.nan_to_num(values.to_numpy(), nan=-np.inf), return_inverse=True)[1]
    codes, found = pd.factorize(values)
    distinct = np.asarray(found)
    keys = distinct.astype(str) if distinct.dtype == object else distinct
    return np.append(np.argsort(np.argsort(keys, kind="stable")) + 1, 0)[codes]


def twin_share(kinds: Ints) -> float:
    """The share of rows that equal another, which estimates the chance that a next row will."""
    return (
        float(np.mean(np.bincount(kinds - kinds.min())[kinds - kinds.min()] > 1))
        if len(kinds)
        else 0.0
    )


def beyond_chance(n_repeated: int, n_rows: int, share: float, n_seen: int) -> bool:
    """Whether so many repeats are too many, where ``share`` of ``n_seen`` rows had a twin."""
    chance = min(1.0, share + 2 / n_seen)
    return bool(n_repeated and bdtrc(n_repeated - 1, n_rows, chance) < _CHANCE)


def count_resent(kinds: Ints, sizes: Sequence[int], usual: float | None) -> int:
    """How many rows of the last batch were sent before; 0 if chance explains its repeats.

    ``kinds`` are those of batches of these ``sizes``. ``usual`` is the reference's ``twin_share``.
    """
    held, new = kinds[: -sizes[-1]], kinds[-sizes[-1] :]
    n_repeated, share = int(np.isin(new, held).sum()), max(twin_share(held), usual or 0.0)
    if n_repeated == len(new) and not share and (usual is not None or len(new) > 1):
        return n_repeated
    if len(new) >= _TELLING_ROWS and np.ptp(new):
        earlier = [held, *np.split(held, np.cumsum(sizes[:-2], dtype=int))]
        if any(np.array_equal(np.sort(batch), np.sort(new)) for batch in earlier):
            return n_repeated
    return n_repeated * beyond_chance(n_repeated, len(new), share, len(held))


@dataclass(frozen=True, eq=False)
class PlacedRows:
    """Rows in the order of their ``kinds``, with their periods and how far into those they lie."""

    rows: TimedRows
    kinds: Ints
    periods: Ints
    phases: Floats

    def take(self, part: slice) -> "PlacedRows":
        frame, times = self.rows.frame.iloc[part], self.rows.times[part]
        rows = TimedRows(frame, times, self.rows.weights[part])
        return PlacedRows(rows, self.kinds[part], self.periods[part], self.phases[part])


@dataclass(frozen=True, eq=False)
class PeriodRows:
    """One period's columns, whose levels are the reference's and any new ones.

    ``known`` has their values in the reference's codes, with −1 for a level that it lacks.
    ``phases`` say how far into the period each row lies.
    """

    columns: Mapping[Name, Column]
    known: Mapping[Name, NDArray[Any]]
    weights: Floats
    phases: Floats

    @classmethod
    def read(
        cls,
        rows: TimedRows,
        phases: Floats,
        reference: Mapping[Name, Column],
        declared: Collection[Name],
    ) -> "PeriodRows":
        columns = {name: column.read(rows.frame[name]) for name, column in reference.items()}
        known = {name: column.values for name, column in columns.items()}
        for name, column in reference.items():
            if column.is_categorical and (known[name] < 0).any():
                columns[name] = _with_new_levels(column, rows.frame[name], name in declared)
        return cls(columns, known, rows.weights, phases)

    def __len__(self) -> int:
        return len(self.weights)


def _with_new_levels(reference: Column, series: pd.Series, declared: bool) -> Column:
    """Read a column that holds levels which the reference lacks, and refuse respelled ones."""
    name = reference.name
    both, is_new = stack_samples(reference.decode().to_frame(name), series.to_frame(name))
    whole = read_columns(both, [name], [name] * declared, is_new > 0)[name]
    levels = dict.fromkeys([*(reference.levels or ()), *(whole.levels or ())])
    if not whole.is_categorical and whole.missing[is_new > 0].all():
        levels[None] = None
    ordered = tuple(sorted(levels, key=lambda level: level is None))
    return replace(reference, levels=ordered, dtype=whole.dtype).read(series)


def recoding(source: Column, target: Column) -> Ints | None:
    """Each code of ``source`` among the levels of ``target``, or −1; None if they are the same."""
    if source.levels == target.levels:
        return None
    position = {level: code for code, level in enumerate(target.levels or ())}
    return np.array([position.get(level, -1) for level in source.levels or ()], dtype=np.intp)


def recoded(values: NDArray[Any], codes: Ints | None) -> NDArray[Any]:
    return values if codes is None else codes[values]


def stacked(reference: Column, period: Column) -> Column:
    """The reference's rows and then a period's, in the period's levels."""
    old = recoded(reference.values, recoding(reference, period))
    return period.with_values(np.concatenate([old, period.values]))
