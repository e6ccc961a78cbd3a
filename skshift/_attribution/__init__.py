"""The value of coalitions of mechanisms, their Shapley values, and intervals."""

from skshift._attribution._answer import Answer, answer, choose_target, default_graph
from skshift._attribution._game import ROW_COUNT
from skshift._attribution._settings import Settings

__all__ = ["ROW_COUNT", "Answer", "Settings", "answer", "choose_target", "default_graph"]
