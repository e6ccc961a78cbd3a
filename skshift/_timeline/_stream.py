"""A monitor's state, and the step that takes in further rows.

Rows are held only while more may join them: the reference's until a later period begins, and
after that the latest period's. Every earlier period is a small record.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from skshift._comparison import Workers
from skshift._data import Ints, read_column
from skshift._timeline._calendar import Calendar, ReferenceLike, in_zone
from skshift._timeline._changes import ChangeFinder, NodeHistory, NodeSeries
from skshift._timeline._reference import MonitorSettings, PeriodRecord, Reference
from skshift._timeline._rows import PlacedRows, TimedRows, count_resent
from skshift._timeline._watch import MIN_PERIODS
from skshift._types import TableLike

#: The fewest rows of a reference. Fewer can neither fit a line nor show the size of its noise.
_MIN_ROWS = 6


def _read_period(reference: Reference, calendar: Calendar, placed: PlacedRows) -> PeriodRecord:
    try:
        return reference.read_period(placed)
    except ValueError as error:
        raise ValueError(f"In the period of {calendar.name(placed.periods[0])}: {error}") from error


@dataclass(frozen=True, eq=False)
class Stream:
    """All that a monitor knows.

    Attributes
    ----------
    held : TimedRows
        The rows that more may join, which came in batches of ``batch_sizes``.
    reference : Reference or None
        None until the rows reach its last period.
    records : tuple
        One for each later period. The last is of the held rows, and may yet be replaced.
    settled : tuple
        Each watched node's history before that last period.
    """

    settings: MonitorSettings
    freq: str
    end: ReferenceLike
    calendar: Calendar | None = None
    held: TimedRows | None = None
    batch_sizes: tuple[int, ...] = ()
    reference: Reference | None = None
    records: tuple[PeriodRecord, ...] = ()
    settled: tuple[NodeHistory, ...] = ()

    def with_rows(self, new: TimedRows, source: TableLike, workers: Workers) -> "Stream":
        """The state after these rows, which depends on all rows so far and not on their batches."""
        # 1. Give each row its period. Until the reference is over, earlier rows may still come.
        rows = new
        if self.held is not None:
            rows = self.held.followed_by(replace(new, times=in_zone(new.times, self.held.times.tz)))
        calendar = self.calendar if self.records else None
        calendar = calendar or Calendar.of(self.freq, rows.times.min())
        periods, n_reference = calendar.numbers(rows.times), calendar.n_reference(self.end)
        last, is_new = int(periods.max()), np.arange(len(rows)) >= len(rows) - len(new)
        calendar.require_within_limit(last)

        # 2. Refuse rows that come late or twice, and hold those that more may join.
        if self.records:
            self._refuse_late(calendar, periods)
        is_open = periods == periods[0] if self.records else periods < n_reference
        n_joining, kinds = int(np.count_nonzero(is_new & is_open)), rows.kinds()
        if n_joining and (is_open & ~is_new).any():
            self._refuse_resent(kinds[is_open], n_joining)
        keeps = (periods == last) | (last < n_reference)
        earlier = self.batch_sizes if keeps[~is_new].all() else ()
        sizes = (*earlier, int(np.count_nonzero(keeps & is_new)))
        held = rows.take(np.flatnonzero(keeps))
        stream = replace(self, calendar=calendar, held=held, batch_sizes=sizes)
        if last < n_reference - 1 or (last < n_reference and not _is_enough(periods)):
            for name, values in rows.frame.items():
                # A value that cannot be read must be refused now, or it would spoil later calls.
                read_column(name, values, name in self.settings.categorical)
            return stream

        # 3. Fit the reference, unless it has the rows that it had.
        order, phases = np.argsort(kinds, kind="stable"), calendar.phases(rows.times, periods)
        placed = PlacedRows(rows.take(order), kinds[order], periods[order], phases[order])
        edges = np.searchsorted(placed.periods, np.arange(last + 2))
        reference, settled = self.reference, self.settled
        if reference is None or (n_joining and not self.records):
            leading = placed.take(slice(edges[n_reference]))
            _require_enough(leading.periods, n_reference)
            reference = Reference(self.settings, leading, n_reference, source, workers)
            settled = (NodeHistory(np.zeros(n_reference, dtype=np.intp)),) * len(reference.watched)

        # 4. Read each period that is new, or has new rows.
        records = self.records[:-1] if n_joining else self.records
        wanted = range(n_reference + len(records), last + 1)
        tasks = [(calendar, placed.take(slice(*edges[k : k + 2]))) for k in wanted]
        small = reference.study.is_small(len(tasks))
        records += tuple(workers.run(_read_period, tasks, (reference,), "Reading periods", small))
        return replace(stream, reference=reference, records=records, settled=settled)

    def decided(self) -> tuple["Stream", list[NodeSeries], list[NodeHistory]]:
        """Decide on each period in turn. The decision on the latest is not settled yet."""
        if self.reference is None:
            return self, [], []
        series = self.reference.series(self.judged_records)
        finders = [ChangeFinder(node, self.settings.alpha, len(series)) for node in series]
        count = self.reference.n_periods + len(self.records)
        settled = [f.extend(h, count - 1) for f, h in zip(finders, self.settled, strict=True)]
        latest = [f.extend(h, count) for f, h in zip(finders, settled, strict=True)]
        return replace(self, settled=tuple(settled)), series, latest

    @property
    def judged_records(self) -> tuple[PeriodRecord, ...]:
        """The records, of which the latest is partial for as long as its rows stop early."""
        if self.records and self.records[-1].is_unfinished:
            return (*self.records[:-1], replace(self.records[-1], is_partial=True))
        return self.records

    @property
    def reference_value(self) -> float:
        contributions = self.reference and self.reference.contributions
        return contributions.value if contributions else np.nan

    @property
    def reference_starts(self) -> pd.DatetimeIndex:
        assert self.calendar is not None
        return self.calendar.starts(np.arange(self.reference.n_periods if self.reference else 0))

    def repeats_since(self, before: "Stream") -> str:
        """Name the first period, of those read since then, whose rows seem to have come twice."""
        for k, record in enumerate(self.records):
            if record.n_repeated and not (k < len(before.records) and record is before.records[k]):
                assert self.calendar is not None
                assert self.reference is not None
                return (
                    f"In the period of {self.calendar.name(self.reference.n_periods + k)}, "
                    f"{record.n_repeated:,} of {record.n_rows:,} rows equal another in their time "
                    "and in every column of the graph, which is rare in the reference. All of them "
                    "count. If they came twice, call fit without the duplicates."
                )
        return ""

    def require_reference(self) -> None:
        """Refuse rows that end before the reference does."""
        assert self.calendar is not None
        assert self.held is not None
        if self.reference is None:
            periods = self.calendar.numbers(self.held.times)
            last, n_reference = int(periods.max()), self.calendar.n_reference(self.end)
            if last + 1 == n_reference:
                _require_enough(periods, n_reference)
            raise ValueError(
                f"`reference` is {n_reference} periods, but the rows span "
                f"only {last + 1}, from {self.calendar.name(0)} to {self.calendar.name(last)}. "
                "Shorten `reference` or `freq`, or give the rest to partial_fit as it comes."
            )

    def _refuse_late(self, calendar: Calendar, periods: Ints) -> None:
        """The held rows come first in ``periods``, and are those of the latest period."""
        late = periods < periods[0]
        if late.any():
            raise ValueError(
                f"{late.sum():,} rows came late, or twice: they belong to periods that are closed, "
                f"first that of {calendar.name(periods.min())}. Only rows from "
                f"{calendar.name(periods[0])} on can be added. Leave the others out, or call fit "
                "on all rows."
            )

    def _refuse_resent(self, kinds: Ints, n_new: int) -> None:
        assert self.held is not None
        usual = None if self.reference is None else self.reference.twin_share
        if count := count_resent(kinds, (*self.batch_sizes, n_new), usual):
            raise ValueError(
                f"{count:,} rows came twice: they equal earlier rows in their time and in every "
                f"column of the graph. The rows held so far reach {self.held.times.max()}. "
                "Leave the repeated ones out or, if they are real, call fit on all rows."
            )


def _is_enough(periods: Ints) -> bool:
    return len(np.unique(periods)) >= MIN_PERIODS and len(periods) >= _MIN_ROWS


def _require_enough(periods: Ints, n_reference: int) -> None:
    if not _is_enough(periods):
        n_held = len(np.unique(periods))
        raise ValueError(
            f"The reference is too short: {n_held} of its {n_reference} periods hold rows, "
            f"{len(periods):,} in all. Measuring how periods vary takes at least {MIN_PERIODS} "
            f"such periods and {_MIN_ROWS} rows, and 8 periods or more are better. Lengthen "
            "`reference`, or shorten `freq`."
        )
