"""Many periods against a reference: which mechanism changed, when, and what it contributed.

1. ``_calendar``, ``_rows`` and ``_coverage`` put rows into periods, and ``_stream`` takes them in.
2. ``_reference`` fits, once, a ``_watch`` for each node. Its ``_responses`` and ``_gauge`` turn a
   period's rows into a few scores, adjusted for the ``_parents``.
3. ``_variation`` measures how those vary, ``_evidence`` weighs a change, and ``_changes`` decides.
4. ``_replay``, ``_shares`` and ``_contributions`` share out each period's change in the target.
5. ``_tables`` writes the results.
"""

from skshift._timeline._calendar import (
    MAX_PERIODS,
    ReferenceLike,
    find_time,
    read_dates,
    read_end,
    read_frequency,
)
from skshift._timeline._reference import MonitorSettings
from skshift._timeline._rows import TimedRows
from skshift._timeline._stream import Stream
from skshift._timeline._tables import build_tables
from skshift._timeline._watch import MIN_PERIODS

__all__ = [
    "MAX_PERIODS",
    "MIN_PERIODS",
    "MonitorSettings",
    "ReferenceLike",
    "Stream",
    "TimedRows",
    "build_tables",
    "find_time",
    "read_dates",
    "read_end",
    "read_frequency",
]
