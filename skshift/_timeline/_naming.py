"""Without a graph: what each column is watched on, and which column a period's change belongs to.

A column is watched alone, and given its neighbours in the reference. A fault in one column then
shows in those around it too, so their readings are left out where a period's account explains them.
"""

from collections.abc import Mapping, Sequence

from skshift._accounts import ChangedColumns
from skshift._comparison import CHANGED, Detection
from skshift._data import Name, Names
from skshift._timeline._watch import NodeReading


def _explains(
    name: Name, cause: Name, parents: Names, detection: Detection, found: ChangedColumns
) -> bool:
    """Whether a change in ``cause`` accounts for what the watch of ``name`` shows."""
    if detection.status(name) != CHANGED:
        return True
    ranked, fault = list(found.faults), found.faults.get(name)
    if name not in ranked or cause not in ranked or (fault is not None and fault.clarity):
        return False
    is_near = cause in parents or cause in found.account.changes.sources
    is_tied = name in found.ties.get(cause, ())
    return is_near and not is_tied and ranked.index(cause) < ranked.index(name)


def named_readings(
    readings: Mapping[Name, NodeReading],
    departing: Sequence[Name],
    parents: Mapping[Name, Names],
    detection: Detection,
    found: ChangedColumns,
) -> tuple[NodeReading, ...]:
    """``departing`` nodes lie beyond ordinary variation. Only they can account for others."""
    causes = [name for name in departing if detection.status(name) == CHANGED]
    details, named = dict(zip(detection.nodes, detection.table["detail"], strict=True)), []
    for name, reading in readings.items():
        others = (
            c for c in causes if c != name and _explains(name, c, parents[name], detection, found)
        )
        if explaining := list(others):
            remark = f"accounted for by {explaining[0]!r}" * (name in departing)
            reading = NodeReading((None,) * len(reading.gauges), remark=remark)
        elif name in causes:
            reading = reading._replace(remark=details[name])
        named.append(reading)
    return tuple(named)
