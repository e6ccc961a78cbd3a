"""Two samples on one graph: their data, which mechanisms changed, and the fitted mechanisms."""

from skshift._comparison._detection import CHANGED, INVARIANT, NOT_DETECTED, UNTESTABLE, Tests
from skshift._comparison._learners import LearnerChoice
from skshift._comparison._library import Library, Request
from skshift._comparison._study import Factorisation, Study

__all__ = [
    "CHANGED",
    "INVARIANT",
    "NOT_DETECTED",
    "UNTESTABLE",
    "Factorisation",
    "LearnerChoice",
    "Library",
    "Request",
    "Study",
    "Tests",
]
