"""The value of coalitions of mechanisms, their Shapley values, and intervals."""

from skshift._attribution._answer import Answer, answer, choose_target, default_graph
from skshift._attribution._attribute import Settings

__all__ = ["Answer", "Settings", "answer", "choose_target", "default_graph"]
