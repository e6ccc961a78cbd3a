"""Getting predictions: from a fitted model, by cross-validation, or as given."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, StratifiedKFold, check_cv
from sklearn.utils.validation import check_is_fitted

from skshift._boundary import fit_copy, seeded_clone
from skshift._data import Ints, select_columns, take_rows
from skshift._parallel import run_tasks
from skshift._scoring import (
    DECISION,
    GIVEN,
    PREDICT,
    PROBA,
    Metric,
    Responses,
    read_metrics,
    respond,
)
from skshift._stress._arguments import FitArguments
from skshift._stress._features import flatten_images
from skshift._stress._outputs import (
    Outputs,
    model_outputs,
    plain_outputs,
    read_given,
    read_rows,
)

Methods = Sequence[Sequence[str]]


@dataclass(frozen=True, eq=False)
class Explained:
    """The fitted model if there is one, the outputs to follow, and the responses to score."""

    model: Any
    outputs: Outputs
    #: None if the outcome itself is explained.
    responses: Responses | None
    metrics: dict[str, Metric]


def metrics_of(settings: Any, scoring: Any, model: Any) -> dict[str, Metric]:
    """Read the metrics of an explainer's fitted model."""
    metrics = read_metrics(scoring, model)
    if not settings.prefit and any(metric.calls_model for metric in metrics.values()):
        raise ValueError(
            "`scoring` stands for the estimator's own `score` method, which cannot be given "
            "cross-validated predictions. Name the metric, or use prefit=True."
        )
    return metrics


def predict(
    settings: Any, model: Any, cv: Any, data: FitArguments, y_pred: Any, seed: int
) -> Explained:
    """Get each row's predictions, calling each of the model's methods at most once.

    ``settings`` is the explainer, of which only the parameters are read.
    """
    y = data.outcomes
    if y is None and (y_pred is None if model is None else not settings.prefit):
        raise ValueError(
            "MeanStressExplainer requires y to be passed, but the target y is None. Only a "
            "fitted `estimator`, or y_pred, can be explained without it."
        )
    if model is None:
        return _without_model(settings.scoring, data.n_rows, y, y_pred)
    # A stack with the default final estimator has `predict` only once it is fitted.
    if not hasattr(model if settings.prefit else type(model), "predict"):
        raise TypeError(
            f"`estimator` must have a predict method, which {type(model).__name__} lacks. Pass "
            "any other model's predictions to fit as y_pred."
        )
    cross_fit = None
    if settings.prefit or y is None:
        _require_fitted(model)
    else:
        cross_fit = CrossFit(model, data, seed)
        model = cross_fit.fit()
    metrics = metrics_of(settings, settings.scoring, model)
    methods: list[Sequence[str]] = [(PROBA, PREDICT)]
    if y is not None:
        methods += [(PREDICT,), *(one for metric in metrics.values() for one in metric.methods)]
    if cross_fit is None:
        responses = respond(model, model_input(model, data.X), methods)
    else:
        dispatch = {"n_jobs": settings.n_jobs, "verbose": settings.verbose}
        responses = cross_fit.cross_validate(cv, methods, **dispatch)
    return Explained(model, model_outputs(responses, data.n_rows), responses, metrics)


def _without_model(scoring: Any, n_rows: int, y: pd.DataFrame | None, y_pred: Any) -> Explained:
    if y_pred is None:
        metrics = read_metrics(scoring)
        return Explained(None, plain_outputs(y), None, metrics)
    asked = [] if scoring is None else list(read_metrics(scoring).values())
    as_numbers = any(metric.fast and GIVEN in metric.reads for metric in asked)
    outputs, responses = read_given(read_rows(y_pred, "y_pred", n_rows), y, as_numbers)
    if scoring is None and responses.classes is not None:
        scoring = "accuracy" if PREDICT in responses.answers else "roc_auc"
    return Explained(None, outputs, responses, read_metrics(scoring))


def model_input(model: Any, X: Any) -> Any:
    """Return X as it is, but for what the model cannot read.

    Images are flattened for a model that was fitted on a table of pixels. Columns that a model does
    not know, such as that of ``by``, are left out if it names all those that it does.
    """
    known, given = getattr(model, "feature_names_in_", None), getattr(X, "columns", None)
    if known is not None and given is not None and set(known) < set(given):
        return select_columns(X, np.array([name in set(known) for name in given]))
    flat, image_shape = flatten_images(X)
    return flat if image_shape and getattr(model, "n_features_in_", 0) == flat.shape[1] else X


def check_gaps(model: Any, X: Any, frame: pd.DataFrame) -> None:
    """Refuse missing values if the model does. Only a trial tells: a pipeline's tags do not."""
    rows = np.flatnonzero(frame.isna().any(axis=1))
    if len(rows):
        model.predict(model_input(model, take_rows(X, rows[:1])))


def _require_fitted(estimator: Any) -> None:
    """Refuse a model that cannot predict yet, and name the ways out."""
    try:
        if hasattr(estimator, "fit") and hasattr(estimator, "__sklearn_tags__"):
            check_is_fitted(estimator)
    except NotFittedError as error:
        raise NotFittedError(
            f"The estimator, a {type(estimator).__name__}, is not fitted, and prefit=True never "
            "fits it. `clone`, as in a grid search, strips a fitted model: wrap it in "
            "sklearn.frozen.FrozenEstimator, or set prefit=False to have it fitted here."
        ) from error


@dataclass(frozen=True, eq=False)
class CrossFit:
    """An unfitted estimator and the data to fit copies of it on."""

    estimator: Any
    data: FitArguments
    seed: int

    def fit(self, rows: Ints | slice = slice(None)) -> Any:
        given = self.data.X, self.data.y, self.data.weights, self.data.groups
        model = seeded_clone(self.estimator, self.seed)
        return fit_copy(model, *(take_rows(one, rows) for one in given))

    def held_out(self, methods: Methods, train: Ints, test: Ints) -> Responses:
        return respond(self.fit(train), take_rows(self.data.X, test), methods, in_task=True)

    def folds(self, cv: Any) -> list[tuple[Ints, Ints]]:
        """Return the rows that each fold trains on, and those that it holds out."""
        X, y, groups = self.data.X, np.asarray(self.data.y), self.data.groups
        splitter = check_cv(cv, y, classifier=is_classifier(self.estimator))
        if groups is not None and isinstance(cv, Integral | None):
            grouped = StratifiedGroupKFold if isinstance(splitter, StratifiedKFold) else GroupKFold
            splitter = grouped(splitter.n_splits)
        return list(splitter.split(X, y, groups))

    def cross_validate(self, cv: Any, methods: Methods, **dispatch: Any) -> Responses:
        """Return each row's responses from the model that was fitted without it."""
        X, y, folds = self.data.X, np.asarray(self.data.y), self.folds(cv)
        tested = np.concatenate([test for _, test in folds])
        if not np.array_equal(np.sort(tested), np.arange(len(y))):
            raise ValueError("`cv` must hold out each row exactly once, as KFold does.")
        parts = run_tasks(
            CrossFit.held_out, folds, shared=(self, methods), description="folds", **dispatch
        )
        classes = None if parts[0].classes is None else np.unique(y)
        answers = {
            method: np.concatenate([_for_all_classes(part, method, classes) for part in parts])
            for method in parts[0].answers
        }
        order = np.argsort(tested)
        return Responses({name: answer[order] for name, answer in answers.items()}, classes, X)


def _for_all_classes(part: Responses, method: str, classes: Any) -> NDArray[Any]:
    """Give a class that a fold's model never saw the probability 0."""
    answer = part.answers[method]
    if method == PREDICT or part.classes is None or len(part.classes) == len(classes):
        return answer
    if method == DECISION:
        raise ValueError("A class is absent from a training fold. Use fewer folds in `cv`.")
    widened = np.zeros((len(answer), len(classes)), answer.dtype)
    widened[:, classes.searchsorted(part.classes)] = answer
    return widened
