"""The value of coalitions of mechanisms, their Shapley values, and intervals."""

from skshift._attribution._features import feature_table
from skshift._attribution._inquiry import Inquiry
from skshift._attribution._network import Network
from skshift._attribution._question import ROW_COUNT, ask, choose_target, default_graph
from skshift._attribution._rows import explain_rows, is_mean_of_rows
from skshift._attribution._settings import Settings
from skshift._attribution._simulation import uniforms
from skshift._attribution._totals import count_variance

__all__ = [
    "ROW_COUNT",
    "Inquiry",
    "Network",
    "Settings",
    "ask",
    "choose_target",
    "count_variance",
    "default_graph",
    "explain_rows",
    "feature_table",
    "is_mean_of_rows",
    "uniforms",
]
