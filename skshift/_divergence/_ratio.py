"""A node's log ratio and divergence: by the chain rule, the sum of those of its columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skshift._comparison import Factorisation, FitCache, Study
from skshift._data import Bools, Column, Floats, Ints, Name, Names
from skshift._divergence._counts import has_new_level, tally
from skshift._divergence._known import fit_child
from skshift._divergence._pair import UNSHOWN_SHARE, LogRatio, Pair
from skshift._numerics import chunks

#: Rows that are transformed at a time, which bounds memory.
_CHUNK = 65_536
#: Later values are read as lying within this many ranges of the fitted ones, so nothing overflows.
_FAR = 1e3


def _codes(column: Column) -> Ints:
    """A category's levels, or whether a number is missing."""
    return column.values if column.is_categorical else column.missing.astype(np.intp)


@dataclass(frozen=True, eq=False)
class _Domain:
    """Which of a column's codes the old rows hold, and the span within which numbers are read."""

    name: Name
    in_old: Bools
    span: tuple[float, float] | None

    @classmethod
    def of(cls, column: Column, is_new: Bools) -> "_Domain":
        in_old = np.bincount(_codes(column)[~is_new], minlength=max(2, column.n_levels + 1)) > 0
        if column.is_categorical:
            return cls(column.name, in_old, None)
        present = column.values[~column.missing]
        low, high = (present.min(), present.max()) if len(present) else (0.0, 0.0)
        margin = _FAR * (high - low or abs(high) or 1.0)
        return cls(column.name, in_old, (low - margin, high + margin))

    def read(self, column: Column) -> NDArray[Any]:
        return column.values if self.span is None else np.clip(column.values, *self.span)


@dataclass(frozen=True, eq=False)
class _ColumnRatio:
    """One column given its parents.

    A row with a parent's level that the old sample lacks cannot be compared, and gets 0: the
    change belongs to that parent. ``shrinkage`` takes the estimate's bias off the log ratios.
    """

    child: _Domain
    parents: tuple[_Domain, ...]
    fitted: LogRatio
    shrinkage: float = 1.0

    def __call__(self, columns: Mapping[Name, Column]) -> Floats:
        logs = np.zeros(len(columns[self.child.name].values))
        for part in chunks(len(logs), _CHUNK):
            given = [columns[parent.name].take(part) for parent in self.parents]
            rows = np.flatnonzero(_comparable(self.parents, given, len(logs[part])))
            if len(rows):
                y = self.child.read(columns[self.child.name].take(part))[rows]
                values = [p.read(x)[rows] for p, x in zip(self.parents, given, strict=True)]
                logs[part.start + rows] = self.shrinkage * self.fitted(y, values)
        return logs


def _comparable(domains: Sequence[_Domain], parents: Sequence[Column], n_rows: int) -> Bools:
    comparable = np.ones(n_rows, dtype=bool)
    for domain, parent in zip(domains, parents, strict=True):
        comparable &= domain.in_old[_codes(parent)]
    return comparable


@dataclass(frozen=True, eq=False)
class Ratio:
    """The density of a node's new mechanism relative to its old one.

    ``divergence`` is their conditional KL(new ‖ old), averaged over the new parents, in nats.
    ``lower_bound`` says that the truth is infinite, or beyond what the rows can show.
    """

    divergence: float
    lower_bound: bool
    links: tuple[_ColumnRatio, ...] = ()

    def log_ratio(self, columns: Mapping[Name, Column]) -> Floats:
        """Return each row's log ratio. Over the new sample it averages to ``divergence``."""
        logs = np.zeros(len(next(iter(columns.values())).values))
        for link in self.links:
            logs += link(columns)
        return logs


def _fit_column(study: Study, name: Name, given: Names) -> Ratio:
    index = study.index(None)
    child, *parents = study.take((name, *given), index)
    whole = Pair(child.values, parents, study.samples.is_new[index], study.rows(index))
    own, *domains = (_Domain.of(column, whole.is_new) for column in (child, *parents))
    comparable = _comparable(domains, parents, len(index))
    pair, share = whole.take(comparable), whole.new_mean(comparable)
    if not min(pair.counts):
        return Ratio(0.0, True)
    estimate = fit_child(pair, child, study.learners.of(name).formula)
    link = _ColumnRatio(own, tuple(domains), estimate.log_ratio)
    new = np.flatnonzero(whole.is_new)
    columns = {column.name: column.take(new) for column in (child, *parents)}
    mean = whole.rows.take(new).mean(link(columns))
    divergence = float(np.clip(min(mean - share * estimate.bias, pair.horizon), 0.0, None))
    lower_bound = (
        estimate.lower_bound
        or divergence == pair.horizon
        or share < 1 - UNSHOWN_SHARE
        or (child.is_categorical and has_new_level(tally(pair.y, pair)[1]))
    )
    if not divergence or mean <= 0:
        return Ratio(0.0, bool(lower_bound))
    return Ratio(divergence, bool(lower_bound), (replace(link, shrinkage=divergence / mean),))


def fit_ratios(cache: FitCache, nodes: Sequence[Factorisation]) -> list[Ratio]:
    """Estimate the density ratio of each node's mechanism."""
    tasks = [task for node in nodes for task in node.chain()]
    fitted = cache.compute(_fit_column, tasks, "Estimating divergences")
    by_task = dict(zip(tasks, fitted, strict=True))
    return [
        Ratio(
            sum(part.divergence for part in parts),
            any(part.lower_bound for part in parts),
            tuple(link for part in parts for link in part.links),
        )
        for parts in ([by_task[task] for task in node.chain()] for node in nodes)
    ]
