"""Rows in time order, pooled into ticks: the steps along which dependence is measured."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skshift._data._arrays import Bools, Floats, Ints, Name
from skshift._data._profile import GOLDEN
from skshift._data._time import Times

#: The most ticks in a stretch. Dependence within a tick still shows, as the size of the ticks'
#: sums, so this bounds only time.
MAX_TICKS = 512
#: The least ticks of a short sample beside a long one, whose ticks are otherwise as long as its
#: own. So few dates also show little by themselves, and the order within them is then used too.
_MIN_TICKS = 32
#: Rows of one date stay together if each sample has this many dates, the fewest that a test can
#: compare. With fewer, a date's rows are spread over ticks, so that its effect shows as
#: persistence.
_MIN_DATES = 4
#: Groups follow each other in time if less than this share of the variance of the rows' places lies
#: within them. It is 1 / G² for G successive groups, and near 1 for customers who come every day.
_NESTED = 0.3


@dataclass(frozen=True, eq=False)
class TimeOrder:
    """Each row's tick.

    Samples that follow each other are two *stretches*, and the second's ticks start at
    ``MAX_TICKS``. Samples that share their time are one, so that what they share cancels. A group
    lies in one tick, unless the groups run across time: the order then ``crosses_groups``. Where
    ticks are whole dates and the table orders a date's rows, ``fine_ticks`` follow that order too.
    """

    ticks: Ints
    n_stretches: int
    crosses_groups: bool
    times: Times
    fine_ticks: Ints | None = None

    def take(self, rows: NDArray[Any] | slice) -> "TimeOrder":
        assert self.times.values is not None
        times = self.times._replace(values=self.times.values[rows])
        fine = None if self.fine_ticks is None else self.fine_ticks[rows]
        return replace(self, ticks=self.ticks[rows], times=times, fine_ticks=fine)


def _places(times: Floats, samples: list[Bools]) -> Floats:
    """Each row's rank in time. Ties share one, or where dates are few, fall in no order."""
    places = pd.factorize(times, sort=True)[0].astype(float)
    if min(np.count_nonzero(np.bincount(places[s].astype(np.intp))) for s in samples) < _MIN_DATES:
        places += np.arange(len(places)) * GOLDEN % 1
    return places


def _follow_each_other(places: Floats, old: Bools, new: Bools) -> bool:
    """Whether some moment parts the samples, but for a tie or under a twentieth of either."""
    first, second = sorted(np.quantile(places[s], [0.05, 0.95]).tolist() for s in (old, new))
    return first[1] <= second[0]


def _pool(places: Floats, weights: Floats, n_ticks: int) -> Ints:
    """Pool neighbouring places into at most so many ticks, of about equal weight."""
    codes = np.unique(places, return_inverse=True)[1]
    masses = np.bincount(codes, weights)
    if len(masses) <= n_ticks:
        return codes
    starts = (np.cumsum(masses) - masses) * n_ticks / masses.sum()
    return np.minimum(starts.astype(np.intp), n_ticks - 1)[codes]


def _ticks(places: Floats, weights: Floats, stretches: list[Bools]) -> Ints:
    ticks, longest = np.empty(len(places), dtype=np.intp), max(s.sum() for s in stretches)
    for k, stretch in enumerate(stretches):
        n_ticks = max(_MIN_TICKS, min(MAX_TICKS, longest) * stretch.sum() // longest)
        ticks[stretch] = k * MAX_TICKS + _pool(places[stretch], weights[stretch], n_ticks)
    return ticks


def order_rows(
    times: Times, is_new: Bools | None, weights: Floats, groups: Ints | None
) -> TimeOrder | None:
    if times.values is None:
        return None
    everything = [np.ones(len(times.values), dtype=bool)]
    samples = everything if is_new is None else [~is_new, is_new]
    places = _places(times.values, samples)
    stretches = (
        samples if is_new is not None and _follow_each_other(places, *samples) else everything
    )
    crosses_groups: bool | np.bool_ = False
    if groups is not None:
        middles = (np.bincount(groups, places) / np.maximum(np.bincount(groups), 1))[groups]
        within = sum(np.sum((places - middles)[s] ** 2) for s in stretches)
        spans = len(stretches) == 2 and np.isin(groups[stretches[0]], groups[stretches[1]]).any()
        crosses_groups = bool(spans) or within > _NESTED * sum(
            s.sum() * places[s].var() for s in stretches
        )
        places = places if crosses_groups else middles
    ticks, fine = _ticks(places, weights, stretches), None
    if (
        times.orders_ties
        and groups is None
        and len(np.unique(ticks)) <= _MIN_TICKS * len(stretches)
    ):
        fine = _ticks(np.floor(places) * len(places) + np.arange(len(places)), weights, stretches)
    return TimeOrder(ticks, len(stretches), bool(crosses_groups), times, fine)


def without_time(names: Sequence[Name], time: Name | None, order: TimeOrder | None) -> list[Name]:
    """The columns that become nodes where there is no graph.

    One that is named as ``time`` does not, nor do dates by which the samples follow each other.
    """
    if order is not None and order.times.are_dates and order.n_stretches == 2:
        time = order.times.column
    return [name for name in names if name != time or name == "auto"] or list(names)
