"""A stand-in for a model whose answers were logged: it reads them from the table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.metaestimators import available_if

from skshift._data import Column, Floats
from skshift._scoring._metric import LABELS, NUMBERS, Metric
from skshift._scoring._responses import DECISION, PREDICT, PROBA

#: scikit-learn's metrics of a classifier's labels have one of these words in their names.
_OF_LABELS = (
    *("accuracy", "precision", "recall", "f1", "fbeta", "jaccard", "matthews", "kappa"),
    *("likelihood_ratio", "zero_one", "hamming"),
)
#: The probabilities of all classes add up to 1 within this, which allows for logs that round them.
_ADDS_UP = 0.02


def needs_classes(metric: Metric) -> bool:
    """Whether this is known to be a metric of a classifier."""
    if metric.reads and metric.reads not in (LABELS, NUMBERS):
        return True
    return any(word in metric.name for word in _OF_LABELS)


@dataclass(frozen=True, eq=False)
class LoggedAnswers:
    """``method`` is what the columns hold. A ``threshold`` turns one score into a label."""

    method: str
    classes_: NDArray[Any] | None = None
    threshold: float = 0.5

    def _scores(self, X: Any) -> Floats:
        return np.asarray(X, dtype=float)

    @available_if(lambda self: self.method == PROBA)
    def predict_proba(self, X: Any) -> Floats:
        chances = self._scores(X).clip(0, 1)
        if chances.shape[1] == 1:
            return np.hstack([1 - chances, chances])
        return chances / np.maximum(chances.sum(axis=1, keepdims=True), 1e-300)

    @available_if(lambda self: self.method == DECISION)
    def decision_function(self, X: Any) -> Floats:
        return self._scores(X)[:, 0]

    def predict(self, X: Any) -> NDArray[Any]:
        if self.classes_ is None:
            return self._scores(X)[:, 0]
        if self.method == PREDICT:
            return np.array(np.asarray(X)[:, 0].tolist())
        if len(self.classes_) > 2 or self._scores(X).shape[1] > 1:
            return self.classes_[self._scores(X).argmax(axis=1)]
        return self.classes_[1 * (self._scores(X)[:, 0] > self.threshold)]


def _present(column: Column) -> list[Any]:
    if column.levels is None:
        return np.unique(column.values[~column.missing]).tolist()
    return sorted(level for level in column.levels if level is not None)  # type: ignore[type-var]


def _refuse_gaps(columns: Sequence[Column]) -> None:
    for column in columns:
        if column.missing.any():
            raise ValueError(
                f"The logged predictions {column.name!r} are missing in {column.missing.sum():,} "
                "rows. Leave out the rows that the model did not score."
            )


def read_probabilities(columns: Sequence[Column], classes: Sequence[Any]) -> LoggedAnswers:
    """One column of probabilities for each class, in the order of the sorted ``classes``."""
    _refuse_gaps(columns)
    numbers = not any(column.is_categorical for column in columns)
    if not numbers or np.abs(sum(column.values for column in columns) - 1).max() > _ADDS_UP:
        raise ValueError(
            f"The columns {[column.name for column in columns]} must hold probabilities that add "
            "up to 1 in each row. Name one column for every class."
        )
    return LoggedAnswers(PROBA, np.array(classes))


def read_logged(
    column: Column, target: Column, metric: Metric | None, threshold: float | None
) -> LoggedAnswers:
    """Whether a column holds numbers, labels, or scores of the later of two sorted classes."""
    _refuse_gaps([column])
    classes = _present(target)
    is_class = target.is_categorical or column.is_categorical
    if not is_class and (len(classes) > 2 or (metric is not None and not needs_classes(metric))):
        return LoggedAnswers(PREDICT)
    values = _present(column)
    wants_labels = metric is None or PREDICT in (metric.reads or LABELS)
    if column.is_categorical or (
        wants_labels and (len(classes) > 2 or set(values) <= set(classes))
    ):
        if len(values) > 2 * len(classes) + 2 or not set(values) & set(classes):
            raise ValueError(
                f"The logged predictions {column.name!r} hold values such as {values[:3]}, which "
                f"are not the classes {classes[:10]} of {target.name!r}. For the probabilities of "
                "several classes, give ModelScore a dict from each class to its column."
            )
        return LoggedAnswers(PREDICT, np.array(sorted({*classes, *values})))
    if len(classes) != 2:
        raise ValueError(
            f"One column of scores needs two classes, but {target.name!r} holds {classes[:10]}. "
            "Give ModelScore a dict from each class to the column of its probability."
        )
    if values[0] >= 0 and values[-1] <= 1:
        return LoggedAnswers(PROBA, np.array(classes), 0.5 if threshold is None else threshold)
    if threshold is None and wants_labels:
        raise ValueError(
            f"The logged predictions {column.name!r} run from {values[0]:g} to {values[-1]:g}, so "
            "they are neither labels nor probabilities. Give ModelScore a `threshold`."
        )
    return LoggedAnswers(DECISION, np.array(classes), threshold or 0.0)
