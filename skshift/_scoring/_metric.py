"""From a user's ``scoring`` to metrics that can be bound to outcomes and responses."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import metrics

from skshift._data import require_columns, take_rows
from skshift._scoring import _means
from skshift._scoring._ranking import AveragePrecision, RocAuc, ranking
from skshift._scoring._responses import (
    DECISION,
    GIVEN,
    PREDICT,
    PROBA,
    Replay,
    Responses,
    classes_of,
)
from skshift._scoring._score import CalledScore, Score

_LABELS, _NUMBERS, _PROBA, _RANKS = (PREDICT,), (GIVEN, PREDICT), (PROBA,), (DECISION, PROBA)

#: Scorer names with a fast form: its builder, and the response that it reads.
_FAST: dict[str, tuple[_means.Builder, tuple[str, ...]]] = {
    "accuracy": (_means.accuracy, _LABELS),
    "balanced_accuracy": (partial(_means.confusion, "recall", "balanced"), _LABELS),
    "neg_log_loss": (_means.log_loss, _PROBA),
    "neg_brier_score": (_means.brier, _PROBA),
    "neg_mean_absolute_error": (partial(_means.mean_error, 1), _NUMBERS),
    "neg_mean_squared_error": (partial(_means.mean_error, 2), _NUMBERS),
    "neg_root_mean_squared_error": (_means.root_error, _NUMBERS),
    "r2": (_means.r2, _NUMBERS),
    "roc_auc": (partial(ranking, RocAuc, False), _RANKS),
    "roc_auc_ovr": (partial(ranking, RocAuc, True), _PROBA),
    "average_precision": (partial(ranking, AveragePrecision, True), _RANKS),
    **{
        kind + suffix: (partial(_means.confusion, kind, suffix[1:] or "binary"), _LABELS)
        for kind in ("precision", "recall", "f1", "jaccard")
        for suffix in ("", "_macro", "_weighted")
    },
}
_FUNCTIONS = {
    "log_loss": "neg_log_loss",
    "brier_score_loss": "neg_brier_score",
    **{name[4:]: name for name in _FAST if name.endswith("_error")},
    **{f"{name}_score": name for name in _FAST if hasattr(metrics, f"{name}_score")},
}


@dataclass(frozen=True)
class Metric:
    """A scorer ``(estimator, X, y)``, or a function ``(y_true, y_pred)`` of the response ``reads``.

    ``fast`` names the scorer whose fast form this is, or, if not ``certain``, seems to be.
    """

    name: str
    function: Callable[..., float]
    is_scorer: bool
    reads: tuple[str, ...] = _LABELS
    fast: str | None = None
    certain: bool = True

    @property
    def methods(self) -> tuple[tuple[str, ...], ...]:
        """What to ask of the model, in the form that ``respond`` takes."""
        if self.is_scorer and self.fast is None:
            return (PREDICT,), (PROBA,), (DECISION,)
        return (self.reads,)

    def bind(self, y: Any, responses: Responses) -> Score:
        """Return this metric of those outcomes and responses, as a function of row weights."""
        y = _read_outcomes(y, responses)
        response = responses.first(self.reads)
        if response is None and (self.fast or not self.is_scorer):
            raise ValueError(
                f"scoring={self.name!r} needs a classifier's {' or '.join(self.reads)}, which "
                "these predictions lack. Choose another metric, or give class probabilities."
            )
        score = None
        if self.fast and response is not None:
            is_loss = self.fast.startswith("neg_") and not self.is_scorer
            score = _FAST[self.fast][0](y, response, responses, 1.0 if is_loss else -1.0)
            if score is not None:
                score.greater_is_better = not is_loss
                if self.certain:
                    return score
        called = self._called(y, responses)
        weights = np.random.default_rng(0).uniform(0.5, 1.5, len(y))
        value = self._try(called, weights)
        if score is not None and np.isclose(score.value(weights), value, rtol=1e-6, atol=0):
            return score
        if not self.is_scorer:
            called.greater_is_better = self._rewards_truth(
                y, called.arguments(slice(None))[1], responses
            )
        return called

    def _called(self, y: NDArray[Any], responses: Responses) -> CalledScore:
        if self.is_scorer:
            return CalledScore(self.function, partial(_scorer_arguments, y, responses), len(y))
        response: Any = responses.first(self.reads)
        if responses.classes is not None and response.shape[1:] == (2,):
            response = response[:, 1]
        return CalledScore(self.function, partial(_rows_of, (y, response)), len(y))

    def _try(self, score: Score, weights: NDArray[Any]) -> float:
        try:
            return score.value(weights)
        except TypeError as error:
            if "sample_weight" not in str(error):
                raise
            raise ValueError(
                f"scoring={self.name!r} takes no sample_weight, so it cannot be computed on "
                "reweighted rows. Choose a metric that does, or add that parameter to yours."
            ) from error

    def _rewards_truth(self, y: NDArray[Any], response: Any, responses: Responses) -> bool:
        """Find a function's direction: whether perfect answers score above shuffled ones."""
        name = _name_of(self.function)
        if hasattr(metrics, name) and name.endswith(("_loss", "_error", "_deviance")):
            return False
        perfect = y
        if responses.classes is not None and response is not responses.answers.get(PREDICT):
            hits = responses.codes(y)[:, None] == np.arange(len(responses.classes))
            if response.dtype.kind == "f":
                soft = 0.99 * hits + 0.01 / hits.shape[1]
                perfect = soft if response.ndim == 2 else soft[:, -1]
        shuffled = np.random.default_rng(0).permutation(perfect)
        best, worse = (
            CalledScore(self.function, partial(_rows_of, (y, p)), len(y))
            for p in (perfect, shuffled)
        )
        with np.errstate(all="ignore"):
            return not best.value() < worse.value()


def _rows_of(tables: tuple[Any, ...], rows: Any) -> tuple[Any, ...]:
    return tuple(take_rows(table, rows) for table in tables)


def _scorer_arguments(y: Any, responses: Responses, rows: Any) -> tuple[Any, ...]:
    responses = responses.take(rows)
    return Replay(responses), responses.table, take_rows(y, rows)


def _read_outcomes(y: Any, responses: Responses) -> NDArray[Any]:
    y = np.array(y)
    y = y[:, 0] if y.shape[1:] == (1,) else y
    missing = pd.isna(y).reshape(len(y), -1).any(axis=1)
    if missing.any():
        raise ValueError(
            f"y is missing (NaN) in row {missing.argmax()}. Performance needs every outcome: "
            "leave out the rows that have none."
        )
    if y.dtype == object:
        y = pd.Series(y.ravel()).infer_objects().to_numpy().reshape(y.shape)
    if y.dtype.kind == "f" and np.isinf(y).any():
        raise ValueError("y holds infinity. Replace it with a finite number.")
    classes = responses.classes
    if classes is not None and y.ndim == 1 and responses.codes(y).min() >= len(classes):
        raise ValueError(
            f"y holds labels such as {y[:1].tolist()[0]!r}, and none of the model's classes "
            f"{classes.tolist()[:10]}. Spell them as they were spelled in training."
        )
    return y


@cache
def _scorer_names() -> dict[str, str]:
    """Scorers do not say what they compute, except in their text."""
    return {repr(metrics.get_scorer(name)): name for name in metrics.get_scorer_names()}


def _read_scorer(scorer: Callable[..., float], name: str | None, certain: bool) -> Metric:
    if name in _FAST:
        return Metric(name, scorer, True, _FAST[name][1], name, certain)
    made = re.match(r"make_scorer\(([^,)]+)", repr(scorer))
    return Metric(name or (made[1] if made else _name_of(scorer)), scorer, True)


def _name_of(function: Any) -> str:
    return getattr(getattr(function, "func", function), "__name__", type(function).__name__)


def _read_function(function: Callable[..., float], response_name: str) -> Metric:
    name = _name_of(function)
    inner = getattr(function, "func", function)
    is_standard = inner is getattr(metrics, name, None)
    if is_standard and name in _FUNCTIONS:
        fast = _FUNCTIONS[name]
        reads = _PROBA if hasattr(function, "keywords") and fast == "roc_auc" else _FAST[fast][1]
        return Metric(name, function, False, reads, fast if inner is function else None)
    if "prob" in response_name or "log_loss" in name:
        return Metric(name, function, False, _PROBA)
    if "score" in response_name or "decision" in response_name:
        return Metric(
            name, function, False, _RANKS if "decision" in response_name else _RANKS[::-1]
        )
    return Metric(name, function, False, _LABELS if is_standard else _NUMBERS)


def read_metric(scoring: Any, model: Any = None) -> Metric:
    """Read a scorer's name, a scorer or a metric function.

    None is accuracy if the fitted ``model`` has classes, and else R². Names and scorers keep
    scikit-learn's sign, so "neg_log_loss" is negative; a function keeps its own.
    """
    if scoring is None:
        scoring = "r2" if classes_of(model) is None else "accuracy"
    if isinstance(scoring, str):
        require_columns([scoring], metrics.get_scorer_names(), "`scoring`")
        return _read_scorer(metrics.get_scorer(scoring), scoring, certain=True)
    if not callable(scoring):
        raise ValueError(
            f"`scoring` must be a scorer's name, a scorer or a metric function, not {scoring!r}."
        )
    parameters = [
        parameter
        for parameter in inspect.signature(scoring).parameters.values()
        if parameter.name != "sample_weight" and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
    ]
    if sum(parameter.default is parameter.empty for parameter in parameters) > 2:
        return _read_scorer(scoring, _scorer_names().get(repr(scoring)), certain=False)
    return _read_function(scoring, parameters[1].name if len(parameters) > 1 else "")


def read_metrics(scoring: Any, model: Any = None) -> dict[str, Metric]:
    """Read one metric, a list of them or a dict of them, by name."""
    if isinstance(scoring, Mapping):
        named = {str(name): read_metric(one, model) for name, one in scoring.items()}
    else:
        several = sorted(scoring, key=str) if isinstance(scoring, set) else scoring
        several = several if isinstance(several, list | tuple) else [several]
        named = {metric.name: metric for metric in (read_metric(one, model) for one in several)}
        if len(named) < len(several):
            raise ValueError("Two metrics in `scoring` share a name. Name them in a dict.")
    if not named:
        raise ValueError("`scoring` is empty. Give at least one metric, or None for the default.")
    return named
