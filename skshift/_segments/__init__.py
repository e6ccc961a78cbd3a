"""Where a change lies: the segments that stand out, and every level's exact part."""

from skshift._segments._breakdown import break_down
from skshift._segments._columns import usable_columns
from skshift._segments._dimensions import Dimension
from skshift._segments._find import Findings, contributions_on, find_segments
from skshift._segments._ledger import Ledger, read_ledger
from skshift._segments._rows import Coded, SegmentRows
from skshift._segments._search import SearchOptions
from skshift._segments._space import Space, check_size

__all__ = [
    "Coded",
    "Dimension",
    "Findings",
    "Ledger",
    "SearchOptions",
    "SegmentRows",
    "Space",
    "break_down",
    "check_size",
    "contributions_on",
    "find_segments",
    "read_ledger",
    "usable_columns",
]
