"""A user's model and metric, called on our arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skshift._boundary import first_step, recorded_names
from skshift._data import Column, Floats, users_table
from skshift._scoring import (
    DECISION,
    PREDICT,
    PROBA,
    Metric,
    Responses,
    Score,
    respond,
)

#: Keeps the log odds of a model that is certain finite, and near those of its other rows.
_LEAST_CHANCE = 1e-4
#: The most classes whose log odds become inputs of the outcome's mechanism, which bounds time.
_MAX_CLASSES = 8


@dataclass(frozen=True, eq=False)
class ScoredModel:
    """A fitted model with its metric, and the schemas of its outcome and of its inputs in order."""

    model: Any
    metric: Metric
    target: Column
    inputs: tuple[Column, ...]

    def respond(self, inputs: Sequence[NDArray[Any]], methods: Sequence[str] = ()) -> Responses:
        """The model's answers on rows given as one flat array an input.

        It is asked by the first of ``methods`` that it has; by default, as the metric needs.
        """
        pairs = zip(self.inputs, inputs, strict=True)
        table = users_table([column.with_values(values) for column, values in pairs])
        return respond(
            self.model,
            table.to_numpy() if self._takes_array else table,
            [methods] if methods else self.metric.methods,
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

    def predictions(self, inputs: Sequence[NDArray[Any]]) -> list[Floats]:
        """A regressor's predictions, or a classifier's log odds against its first class."""
        responses = self.respond(inputs, (PROBA, DECISION, PREDICT))
        if (chances := responses.first([PROBA])) is not None:
            logs = np.log(np.maximum(chances, _LEAST_CHANCE), dtype=float)
            return list((logs[:, 1:] - logs[:, :1]).T[:_MAX_CLASSES])
        found = responses.first([DECISION, PREDICT])
        assert found is not None
        if responses.classes is not None and DECISION not in responses.answers:
            found = responses.codes(found)
        return list(found.astype(float).reshape(len(found), -1).T[:_MAX_CLASSES])
