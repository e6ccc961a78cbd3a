"""A user's model and metric, called on our arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from skshift._data import Column
from skshift._regression import as_table
from skshift._scoring import Metric, Responses, Score, respond


@dataclass(frozen=True, eq=False)
class ScoredModel:
    """A fitted model with its metric, and the schemas of its outcome and of its inputs in order."""

    model: Any
    metric: Metric
    target: Column
    inputs: tuple[Column, ...]

    def respond(self, inputs: Sequence[NDArray[Any]]) -> Responses:
        """The model's answers on rows given as one flat array an input."""
        table: Any = as_table(self.inputs, inputs)
        if not hasattr(self.model, "feature_names_in_"):
            table = table.to_numpy()
        return respond(self.model, table, self.metric.methods)

    def score(self, y: NDArray[Any], responses: Responses) -> Score:
        """The metric of these outcomes, none of them missing, as a function of row weights."""
        return self.metric.bind(self.target.with_values(y).decode(), responses)
