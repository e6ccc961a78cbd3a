"""The value of coalitions of mechanisms, their Shapley values, and intervals."""

from skshift._attribution._answer import answer
from skshift._attribution._game import ROW_COUNT
from skshift._attribution._marks import warn_of_extrapolation
from skshift._attribution._question import ask, choose_target, default_graph
from skshift._attribution._rows import explain_rows
from skshift._attribution._settings import Settings

__all__ = [
    "ROW_COUNT",
    "Settings",
    "answer",
    "ask",
    "choose_target",
    "default_graph",
    "explain_rows",
    "warn_of_extrapolation",
]
