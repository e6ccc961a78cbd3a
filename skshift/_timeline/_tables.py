"""A monitor's results as tables."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skshift._comparison import CHANGED, INVARIANT, NOT_DETECTED, UNTESTABLE
from skshift._data import Ints, Name
from skshift._timeline._calendar import Calendar
from skshift._timeline._changes import FoundChange, NodeHistory, NodeSeries
from skshift._timeline._reference import PeriodRecord
from skshift._timeline._stream import Stream

_TIMELINE = {
    "period": np.intp,
    "node": object,
    "status": str,
    "pvalue": float,
    "attribution": float,
    "low": float,
    "high": float,
    "extrapolated": bool,
    "kind": object,
    "detail": str,
}
_CHANGES = {
    "node": object,
    "start": np.intp,
    "detected": np.intp,
    "end": np.intp,
    "pvalue": float,
    "kind": object,
    "detail": str,
}
_PERIODS = {
    "period": np.intp,
    "n_rows": np.int64,
    "partial": bool,
    "value": float,
    "change": float,
    "unexplained": float,
}
#: Stands for a period's number where there is none.
_NEVER = -1


class MonitorTables(NamedTuple):
    timeline: pd.DataFrame
    changes: pd.DataFrame
    periods: pd.DataFrame


def _table(
    rows: Sequence[tuple[Any, ...]], dtypes: dict[str, Any], calendar: Calendar
) -> pd.DataFrame:
    """Numbers of periods become their first moments."""
    columns = list(zip(*rows, strict=True)) or [()] * len(dtypes)
    table = {}
    for (name, dtype), values in zip(dtypes.items(), columns, strict=True):
        table[name] = pd.Series(list(values), dtype=dtype)
        if name in ("period", "start", "detected", "end"):
            numbers: Ints = table[name].to_numpy()
            table[name] = pd.Series(calendar.starts(numbers)).mask(numbers == _NEVER)
    return pd.DataFrame(table)


def _describe(series: NodeSeries, change: FoundChange, remark: str) -> tuple[str, str]:
    aspect = series.scores[change.score].aspect
    return aspect.kind, "; ".join(
        filter(None, ["a gradual drift" * change.is_drift, aspect.detail, remark])
    )


def _verdicts(
    series: NodeSeries, history: NodeHistory, obstacles: Sequence[str], remarks: Sequence[str]
) -> list[tuple[str, float, str | None, str]]:
    """The status, p-value, kind and detail of each later period."""
    first = series.scores[0].n_reference
    verdicts: list[tuple[str, float, str | None, str]] = []
    later = zip(history.levels[first:], series.pvalues()[first:], obstacles, remarks, strict=True)
    for level, pvalue, obstacle, remark in later:
        if obstacle:
            verdicts.append((UNTESTABLE, np.nan, None, obstacle))
        elif level:
            change = history.changes[level - 1]
            verdicts.append((CHANGED, pvalue, *_describe(series, change, remark)))
        else:
            verdicts.append((NOT_DETECTED, pvalue, None, remark))
    return verdicts


def _obstacle(record: PeriodRecord) -> str:
    if not record.n_rows:
        return "the period has no rows"
    return "the rows cover only a part of the period" * record.is_partial


def _contribution(record: PeriodRecord, place: int | None, node: Name) -> tuple[Any, ...]:
    """A node that the target does not depend on, or that is invariant, contributes exactly 0."""
    found = record.contributions
    if found is None or np.isnan(found.value):
        return np.nan, np.nan, np.nan, False
    if place is None:
        return 0.0, np.nan, np.nan, False
    return *found.table[place], node in found.extrapolated


def _estimates(records: Sequence[PeriodRecord]) -> dict[str, Any]:
    """Which values are estimates, for want of outcomes, and the limits of those."""
    found = [record.contributions and record.contributions.limits for record in records]
    low, high = np.array([limits or (np.nan, np.nan) for limits in found]).reshape(-1, 2).T
    return {
        "estimated": np.array([bool(limits) for limits in found], bool),
        "low": low,
        "high": high,
    }


def build_tables(
    stream: Stream, series: Sequence[NodeSeries] = (), histories: Sequence[NodeHistory] = ()
) -> MonitorTables:
    """The tables are empty until a period follows the reference."""
    reference, records, calendar = stream.reference, stream.judged_records, stream.calendar
    assert calendar is not None
    timeline, changes, periods = [], [], []
    if reference is not None:
        first, verdicts = reference.n_periods, {}
        for k, (node, own, history) in enumerate(
            zip(reference.watched, series, histories, strict=True)
        ):
            readings = [r.readings[k] if k < len(r.readings) else None for r in records]
            remarks = [reading.remark if reading else "" for reading in readings]
            obstacles = [
                _obstacle(record) or (reading.obstacle if reading else "")
                for record, reading in zip(records, readings, strict=True)
            ]
            verdicts[node] = _verdicts(own, history, obstacles, remarks)
            for position, change in enumerate(history.changes):
                end = history.end(position, own.tested) or _NEVER
                described = _describe(own, change, remarks[change.start - first])
                changes.append(
                    (node, change.start, change.detected, end, change.pvalue, *described)
                )

        shared = reference.contributions
        places = {name: k for k, name in enumerate(shared.names if shared else ())}
        nodes = dict.fromkeys([*reference.graph.nodes, *reference.watched, *reference.aside])
        for node, reason in reference.aside.items():
            verdicts[node] = [(UNTESTABLE, np.nan, None, reason)] * len(records)
        for t, record in enumerate(records):
            for node in nodes:
                status, pvalue, *words = (
                    verdicts[node][t] if node in verdicts else (INVARIANT, np.nan, None, "")
                )
                numbers = _contribution(record, places.get(node), node)
                timeline.append((first + t, node, status, pvalue, *numbers, *words))
            value = change_in_value = left = np.nan
            if shared is not None and record.contributions is not None:
                value = record.contributions.value
                change_in_value = value - shared.value
                left = change_in_value - record.contributions.table[:, 0].sum()
            periods.append(
                (first + t, record.n_rows, record.is_partial, value, change_in_value, left)
            )
    changes.sort(key=lambda row: row[1:3])
    by_period = _table(periods, _PERIODS, calendar)
    if stream.settings.target in stream.settings.invariant:
        by_period = by_period.assign(**_estimates(records))
    return MonitorTables(
        _table(timeline, _TIMELINE, calendar),
        _table(changes, _CHANGES, calendar),
        by_period,
    )
