"""What a model answered on one table, and a stand-in that repeats those answers to a scorer."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from skshift._boundary import call
from skshift._data import Ints, take_rows

#: The model's methods, which name their answers.
PREDICT, PROBA, DECISION = "predict", "predict_proba", "decision_function"
#: Predictions exactly as the user passed them, where there is no model.
GIVEN = "given"


@dataclass(frozen=True, eq=False)
class Responses:
    """A model's answers by method name. ``classes`` is None for a regressor.

    ``table`` is the model's input, which only a user's own scorer reads. ``positive`` is the
    class that a metric of two classes is about: scikit-learn's ``pos_label``.
    """

    answers: Mapping[str, NDArray[Any]]
    classes: NDArray[Any] | None = None
    table: Any = None
    positive: Hashable = 1

    def take(self, rows: NDArray[Any] | slice) -> "Responses":
        answers = {method: answer[rows] for method, answer in self.answers.items()}
        return replace(self, answers=answers, table=take_rows(self.table, rows))

    def first(self, methods: Iterable[str]) -> NDArray[Any] | None:
        """Return the answer of the first of these methods that the model has."""
        return next((self.answers[name] for name in methods if name in self.answers), None)

    def codes(self, labels: NDArray[Any]) -> Ints:
        """Return each label's position in ``classes``; further labels follow on from there."""
        known = [] if self.classes is None else self.classes.tolist()
        position = {label: code for code, label in enumerate(known)}
        codes, found = pd.factorize(labels)
        return np.array([position.setdefault(label, len(position)) for label in found])[codes]


def classes_of(model: Any) -> NDArray[Any] | None:
    """Return the classes of a classifier with one output; None for any other model."""
    classes = getattr(model, "classes_", None)
    # A CatBoost regressor has an empty `classes_`.
    if classes is None or not len(classes) or np.ndim(classes[0]):
        return None
    return np.asarray(classes)


def respond(
    model: Any, X: Any, methods: Iterable[Iterable[str]], in_task: bool = False
) -> Responses:
    """Call the model once for each group of ``methods``: by the first one that it has."""
    classes = classes_of(model)
    answers: dict[str, NDArray[Any]] = {}
    for choices in methods:
        usable = (name for name in choices if classes is not None or name == PREDICT)
        method = next((name for name in usable if hasattr(model, name)), None)
        if method is not None and method not in answers:
            answer = np.array(call(model, method, X) if in_task else getattr(model, method)(X))
            one_column = method == PREDICT and answer.shape[1:] == (1,)
            answers[method] = answer[:, 0] if one_column else answer
    return Responses(answers, classes, X)


def _has(method: str) -> Callable[["RecordedModel"], bool]:
    return lambda replay: method in replay.responses.answers


class RecordedModel(BaseEstimator):
    """An estimator that gives recorded answers, so that any scorer runs without the model."""

    def __init__(self, responses: Responses) -> None:
        self.responses = responses

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor" if self.responses.classes is None else "classifier"
        return tags

    @property
    def classes_(self) -> NDArray[Any] | None:
        return self.responses.classes

    def _answer(self, method: str, X: Any) -> NDArray[Any]:
        if X is not self.responses.table:
            raise ValueError(
                "`scoring` calls the model on a table of its own, but the model is only called "
                "once. Predict on the X that the scorer is given, and select rows afterwards."
            )
        return self.responses.answers[method].copy()

    @available_if(_has(PREDICT))
    def predict(self, X: Any) -> NDArray[Any]:
        return self._answer(PREDICT, X)

    @available_if(_has(PROBA))
    def predict_proba(self, X: Any) -> NDArray[Any]:
        return self._answer(PROBA, X)

    @available_if(_has(PROBA))
    def predict_log_proba(self, X: Any) -> NDArray[Any]:
        with np.errstate(divide="ignore"):
            return np.log(self._answer(PROBA, X))

    @available_if(_has(DECISION))
    def decision_function(self, X: Any) -> NDArray[Any]:
        return self._answer(DECISION, X)
