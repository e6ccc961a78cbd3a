"""Two samples on one graph: their data, which mechanisms changed, and the fitted mechanisms."""

from skshift._model._detection import CHANGED, INVARIANT, NOT_DETECTED, UNTESTABLE, Tests
from skshift._model._learners import LearnerChoice
from skshift._model._library import Library, Request
from skshift._model._overlap import Overlap
from skshift._model._study import Factorisation, Name, Names, Study

__all__ = [
    "CHANGED",
    "INVARIANT",
    "NOT_DETECTED",
    "UNTESTABLE",
    "Factorisation",
    "LearnerChoice",
    "Library",
    "Name",
    "Names",
    "Overlap",
    "Request",
    "Study",
    "Tests",
]
