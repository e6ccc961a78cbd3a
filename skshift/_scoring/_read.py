"""From a user's ``scoring`` to metrics."""

import inspect
import re
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

from sklearn import metrics
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.dummy import DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from skshift._boundary import booster_of
from skshift._data import require_columns
from skshift._scoring._metric import FAST, LABELS, NUMBERS, RANKS, Metric, name_of
from skshift._scoring._responses import PROBA, classes_of

#: scikit-learn's metric functions that have a fast form, and the name of its scorer.
_FUNCTIONS = {
    "log_loss": "neg_log_loss",
    "brier_score_loss": "neg_brier_score",
    **{name[4:]: name for name in FAST if name.endswith("_error")},
    **{f"{name}_score": name for name in FAST if hasattr(metrics, f"{name}_score")},
}
#: The function and the response method in a scorer's text.
_MADE = re.compile(r"make_scorer\(([^,)]+).*?response_method=(\(.*?\)|\[.*?\]|'\w+')", re.S)


@cache
def _scorer_names() -> dict[str, str]:
    """Scorers do not say what they compute, except in their text."""
    return {repr(metrics.get_scorer(name)): name for name in metrics.get_scorer_names()}


def _read_scorer(scorer: Callable[..., float], name: str | None, certain: bool) -> Metric:
    if name in FAST:
        return Metric(name, scorer, True, FAST[name][1], name, certain)
    made = _MADE.match(repr(scorer))
    if made is None:
        return Metric(name or name_of(scorer), scorer, True, ())
    reads = tuple(re.findall(r"\w+", made[2].replace("_log_", "_")))
    fast, standard = _FUNCTIONS.get(made[1]), hasattr(metrics, made[1])
    return Metric(name or made[1], scorer, True, reads, fast, certain=False, standard=standard)


def _read_function(function: Callable[..., float], response_name: str) -> Metric:
    name = name_of(function)
    inner = getattr(function, "func", function)
    is_standard = inner is getattr(metrics, name, None)
    if is_standard and name in _FUNCTIONS:
        fast = _FUNCTIONS[name]
        reads = (PROBA,) if inner is not function and fast == "roc_auc" else FAST[fast][1]
        return Metric(name, function, False, reads, fast, inner is function, standard=True)
    if "prob" in response_name or "log_loss" in name:
        return Metric(name, function, False, (PROBA,))
    if "score" in response_name or "decision" in response_name:
        return Metric(name, function, False, RANKS if "decision" in response_name else RANKS[::-1])
    return Metric(name, function, False, LABELS if is_standard else NUMBERS, standard=is_standard)


def _score_by(model: Any, replay: Any, X: Any, y: Any, sample_weight: Any) -> float:
    return model.score(X, y, sample_weight=sample_weight)


def _read_own_score(model: Any, final: Any) -> Metric:
    """Read the model's ``score`` method, for which ``check_scoring(model)`` stands.

    ``final`` is the part of the model that this method has been followed to so far.
    """
    if isinstance(final, Pipeline | FrozenEstimator):
        return _read_own_score(model, final[-1] if isinstance(final, Pipeline) else final.estimator)
    if hasattr(final, "best_estimator_"):
        if final.scoring is None:
            return _read_own_score(model, final.best_estimator_)
        several = isinstance(final.scorer_, dict)
        return read_metric(final.scorer_[final.refit] if several else final.scorer_, model)
    usual = getattr(type(final), "score", None) in (ClassifierMixin.score, RegressorMixin.score)
    if usual or booster_of(final) == "catboost":  # which has the usual scores, without weights
        return read_metric(None, model)
    return Metric("score", partial(_score_by, model), True, LABELS, calls_model=True)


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
    if type(scoring) is type(metrics.check_scoring(DummyRegressor())):
        if model is None:
            raise ValueError("`scoring` calls a model's `score` method, but there is no model.")
        return _read_own_score(model, model)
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
