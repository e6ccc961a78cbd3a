"""The value of coalitions of mechanisms, their Shapley values, and intervals."""

from skshift._attribution._answer import answer
from skshift._attribution._marks import warn_of_extrapolation
from skshift._attribution._network import Network
from skshift._attribution._question import ROW_COUNT, ask, choose_target, default_graph
from skshift._attribution._rows import explain_rows
from skshift._attribution._settings import Settings
from skshift._attribution._simulation import uniforms

__all__ = [
    "ROW_COUNT",
    "Network",
    "Settings",
    "answer",
    "ask",
    "choose_target",
    "default_graph",
    "explain_rows",
    "uniforms",
    "warn_of_extrapolation",
]
