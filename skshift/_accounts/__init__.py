"""Which columns account for a change, where there is no graph.

1. ``_terms`` turns each column into a few bounded numbers, and ``_screen`` compares those.
2. ``_search`` finds the fewest columns that account for the differences, with weights from
   ``_odds``. ``_account`` puts all columns in an order, each with a few ``_neighbours``.
3. The usual tests decide which changed. ``_faults`` names what may have spoiled one, ``_ties``
   finds those that are tied to it, and ``_columns`` gathers this for the detector.
4. For a target, ``_aside`` finds the columns that must not play, ``_outcome`` places it among the
   changed ones, ``_rule`` says what it depends on differently, and ``_explanation`` gathers that.
5. ``_undoing`` makes the samples alike in a changed column, for the attributor's game.
"""

from skshift._accounts._aside import dates_and_identifiers, set_aside
from skshift._accounts._columns import ChangedColumns, find_changed_columns, with_own_moves
from skshift._accounts._explanation import (
    ColumnParts,
    Explanation,
    Explanations,
    explain_without_graph,
)
from skshift._accounts._halves import HalfFits
from skshift._accounts._neighbours import Neighbourhood, usual_neighbours
from skshift._accounts._odds import log_odds, overlap_factors
from skshift._accounts._screen import Screen, TwoSides
from skshift._accounts._search import shares_enough
from skshift._accounts._terms import ColumnTerms
from skshift._accounts._undoing import Undoing
from skshift._accounts._wording import listed

__all__ = [
    "ChangedColumns",
    "ColumnParts",
    "ColumnTerms",
    "Explanation",
    "Explanations",
    "HalfFits",
    "Neighbourhood",
    "Screen",
    "TwoSides",
    "Undoing",
    "dates_and_identifiers",
    "explain_without_graph",
    "find_changed_columns",
    "listed",
    "log_odds",
    "overlap_factors",
    "set_aside",
    "shares_enough",
    "usual_neighbours",
    "with_own_moves",
]
