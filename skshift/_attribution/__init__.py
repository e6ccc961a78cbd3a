"""The value of coalitions of mechanisms, their Shapley values, and intervals."""

from skshift._attribution._answer import Answer, answer
from skshift._attribution._estimated import with_estimate
from skshift._attribution._features import answer_by_features, feature_table, with_set_aside
from skshift._attribution._marks import warn_of_extrapolation
from skshift._attribution._network import Network
from skshift._attribution._question import ROW_COUNT, Question, ask, choose_target, default_graph
from skshift._attribution._rows import explain_rows
from skshift._attribution._settings import Settings
from skshift._attribution._simulation import uniforms

__all__ = [
    "ROW_COUNT",
    "Answer",
    "Network",
    "Question",
    "Settings",
    "answer",
    "answer_by_features",
    "ask",
    "choose_target",
    "default_graph",
    "explain_rows",
    "feature_table",
    "uniforms",
    "warn_of_extrapolation",
    "with_estimate",
    "with_set_aside",
]
