"""A user's model and metric, called on our arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from skshift._boosters import recorded_names
from skshift._data import Column, users_table
from skshift._scoring import Metric, Responses, Score, respond
from skshift._wrappers import first_step


@dataclass(frozen=True, eq=False)
class ScoredModel:
    """A fitted model with its metric, and the schemas of its outcome and of its inputs in order."""

    model: Any
    metric: Metric
    target: Column
    inputs: tuple[Column, ...]

    def respond(self, inputs: Sequence[NDArray[Any]]) -> Responses:
        """The model's answers on rows given as one flat array an input."""
        pairs = zip(self.inputs, inputs, strict=True)
        table = users_table([column.with_values(values) for column, values in pairs])
        return respond(
            self.model,
            table.to_numpy() if self._takes_array else table,
            self.metric.methods,
            in_task=True,
        )

    @property
    def _takes_array(self) -> bool:
        """Whether the user gave an array, or the model was fitted on one."""
        if self.inputs[0].library == "numpy":
            return True
        # scikit-learn records no names for a table whose names are not text, either.
        named = all(isinstance(column.name, str) for column in self.inputs)
        counted = hasattr(first_step(self.model), "n_features_in_")
        return named and counted and recorded_names(first_step(self.model)) is None

    def score(self, y: NDArray[Any], responses: Responses) -> Score:
        """The metric of these outcomes, none of them missing, as a function of row weights."""
        return self.metric.bind(self.target.with_values(y).as_given(), responses)
