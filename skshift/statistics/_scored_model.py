"""A user's model and metric, called on our arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import r2_score

from skshift._data import Column, Floats
from skshift._regression import as_table
from skshift._scoring import (
    DECISION,
    PREDICT,
    PROBA,
    Metric,
    Responses,
    Score,
    read_metric,
    respond,
)

_PREDICTIONS = replace(read_metric(r2_score), reads=(PROBA, DECISION, PREDICT))
#: Keeps the log odds of a model that is certain finite, and near those of its other rows.
_LEAST_CHANCE = 1e-4
_MAX_CLASSES = 8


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

    def predictions(self, inputs: Sequence[NDArray[Any]]) -> list[Floats]:
        """A regressor's predictions, or a classifier's log odds against its first class."""
        responses = replace(self, metric=_PREDICTIONS).respond(inputs)
        if (chances := responses.first([PROBA])) is not None:
            logs = np.log(np.maximum(chances, _LEAST_CHANCE), dtype=float)
            return list((logs[:, 1:] - logs[:, :1]).T[:_MAX_CLASSES])
        found = responses.first([DECISION, PREDICT])
        assert found is not None
        if responses.classes is not None and DECISION not in responses.answers:
            found = responses.codes(found)
        return list(found.astype(float).reshape(len(found), -1).T[:_MAX_CLASSES])
