"""What two samples share of a node's parents: the one policy that every comparison follows.

1. ``_support`` finds rows at values that only one sample has. Nothing can be compared there.
2. ``_chance`` fits each row's chance of being new, given the parents.
3. ``_area`` measures from those chances how much the samples share, and whether a test or a
   reweighting has enough.
4. ``_weights`` turns them into overlap weights, under which mechanisms are checked.
"""

from skshift._overlap._area import AMPLE_AREA, SharedArea
from skshift._overlap._chance import fit_chance
from skshift._overlap._support import ROWS_PER_CELL, comparable_rows, full_cells
from skshift._overlap._weights import Overlap, measure_overlap, unpinned

__all__ = [
    "AMPLE_AREA",
    "ROWS_PER_CELL",
    "Overlap",
    "SharedArea",
    "comparable_rows",
    "fit_chance",
    "full_cells",
    "measure_overlap",
    "unpinned",
]
