"""Tests of conditional independence and of a mechanism's change, and the overlap they need."""

from skshift._independence._correction import adjust_pvalues
from skshift._independence._general import IndependenceTester
from skshift._independence._identity import deviations, find_identity
from skshift._independence._linear import compare_linear_fits
from skshift._independence._mechanism import Finding, compare_mechanism

__all__ = [
    "Finding",
    "IndependenceTester",
    "adjust_pvalues",
    "compare_linear_fits",
    "compare_mechanism",
    "deviations",
    "find_identity",
]
