"""Tests of conditional independence and of a mechanism's change, and the overlap they need."""

from skshift._independence._comparison import Obstacle, Table, prepare, read_table
from skshift._independence._correction import adjust_pvalues
from skshift._independence._general import IndependenceTester
from skshift._independence._identity import deviations, find_identity
from skshift._independence._linear import compare_linear_fits
from skshift._independence._mechanism import Finding, compare_mechanism
from skshift._independence._overlap import AMPLE_AREA, comparable_rows
from skshift._independence._rows import Rows

__all__ = [
    "AMPLE_AREA",
    "Finding",
    "IndependenceTester",
    "Obstacle",
    "Rows",
    "Table",
    "adjust_pvalues",
    "comparable_rows",
    "compare_linear_fits",
    "compare_mechanism",
    "deviations",
    "find_identity",
    "prepare",
    "read_table",
]
