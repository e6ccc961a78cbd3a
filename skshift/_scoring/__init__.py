"""Metrics under many row weightings, from a model that is called once.

>>> import numpy as np
>>> from sklearn.dummy import DummyRegressor
>>> X, y = np.zeros((3, 1)), np.array([0.0, 0.0, 3.0])
>>> model = DummyRegressor().fit(X, y)
>>> metric = read_metric("neg_mean_squared_error", model)
>>> score = metric.bind(y, respond(model, X, metric.methods))
>>> score.value(), score.values(np.array([[1, 1, 0], [0, 0, 1]]))
(-2.0, array([-1., -4.]))
>>> score.row_values
array([-1., -1., -4.])
"""

from skshift._scoring._logged import needs_classes, read_logged, read_probabilities
from skshift._scoring._metric import Metric
from skshift._scoring._read import read_metric, read_metrics
from skshift._scoring._responses import (
    DECISION,
    GIVEN,
    PREDICT,
    PROBA,
    Responses,
    classes_of,
    respond,
)
from skshift._scoring._score import MeanScore, Score

__all__ = [
    "DECISION",
    "GIVEN",
    "PREDICT",
    "PROBA",
    "MeanScore",
    "Metric",
    "Responses",
    "Score",
    "classes_of",
    "needs_classes",
    "read_logged",
    "read_metric",
    "read_metrics",
    "read_probabilities",
    "respond",
]
