"""Fitting a copy of a user's estimator: seeded, on one thread, and with the rows' weights."""

import inspect
from collections.abc import Iterator
from itertools import product
from typing import Any

from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import get_scorer
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from skshift._boundary._boosters import booster_of, task_settings

#: The name under which scikit-learn's estimators take weights.
_WEIGHT = "sample_weight"


def is_estimator(value: Any) -> bool:
    """Whether it has scikit-learn's interface. Not all that do inherit from ``BaseEstimator``."""
    needed = ("fit", "get_params", "__sklearn_tags__")
    return not isinstance(value, type) and all(hasattr(value, name) for name in needed)


def parts_of(estimator: Any) -> list[Any]:
    """Return an estimator and those inside it, but no frozen one: a clone shares those."""
    parts = [estimator, *filter(is_estimator, estimator.get_params(deep=True).values())]
    frozen = [part for part in parts if isinstance(part, FrozenEstimator)]
    shared = {id(one) for part in frozen for one in (part, part.estimator)}
    return [part for part in parts if id(part) not in shared]


def unfitted_copy(estimator: Any) -> Any:
    """Return a clone. ``clone`` refuses CatBoost, which copies lists such as ``cat_features``."""
    if booster_of(estimator) == "catboost":
        return type(estimator)(**estimator.get_params())
    if type(estimator) is Pipeline and any(map(booster_of, parts_of(estimator))):
        steps = [(n, unfitted_copy(s) if is_estimator(s) else s) for n, s in estimator.steps]
        return Pipeline(**estimator.get_params(deep=False) | {"steps": steps})
    return clone(estimator)


def seeded_clone(learner: Any, seed: int) -> Any:
    """Return an unfitted copy that gives the same fit in any worker."""
    learner = unfitted_copy(learner)
    settings = learner.get_params(deep=True)
    unset = (name for name, value in settings.items() if value is None)
    learner.set_params(**{name: seed for name in unset if name.endswith("random_state")})
    for part in filter(booster_of, parts_of(learner)):
        part.set_params(**task_settings(part))
    return learner


def _is_search(estimator: Any) -> bool:
    return hasattr(estimator, "_run_search")  # the method that every search must implement


def _inner(estimator: Any) -> list[Any]:
    """Return the predictors that a meta-estimator fits."""
    settings = estimator.get_params(deep=False)
    named = settings.get("steps", ())[-1:] or settings.get("estimators") or ()
    members = [member[1] for member in named]
    members += [settings.get(name) for name in ("estimator", "regressor", "final_estimator")]
    return [one for one in members if is_estimator(one) and not isinstance(one, FrozenEstimator)]


def _predictors(estimator: Any) -> Iterator[Any]:
    inner = _inner(estimator)
    if not inner:
        yield estimator
    for member in inner:
        yield from _predictors(member)


def _weight_parameter(estimator: Any) -> str | None:
    """Return the name under which weights reach every predictor inside, with routing off."""
    inner = [_weight_parameter(member) for member in _inner(estimator)]
    if isinstance(estimator, Pipeline):
        return f"{estimator.steps[-1][0]}__{inner[0]}" if any(inner) else None
    if _is_search(estimator) or isinstance(estimator, TransformedTargetRegressor):
        return inner[0] if inner else _WEIGHT  # these hand on whatever they are given
    if hasattr(type(estimator), "named_estimators"):  # a vote or a stack
        return _WEIGHT if set(inner) <= {_WEIGHT} else None
    # Bagging and calibration take weights, but only routing gets them into a pipeline inside.
    hidden = set(inner) - {_WEIGHT, None} and has_fit_parameter(estimator, "fit_params")
    return _WEIGHT if has_fit_parameter(estimator, _WEIGHT) and not hidden else None


def _weight_request(owner: Any, method: str = "fit") -> Any:
    """Return what was asked for: True, False or an alias; None if nothing was said."""
    routing = get_routing_for_object(owner)
    if isinstance(routing, MetadataRouter):
        return None
    return getattr(routing, method).requests.get(_WEIGHT)


def _request_weights(estimator: Any) -> None:
    """Where nothing was said, ask for weights for predictors and scorers, but not transformers."""
    owners = parts_of(estimator)
    for search in filter(_is_search, list(owners)):
        if isinstance(search.scoring, str):
            search.set_params(scoring=get_scorer(search.scoring))
        owners.append(search.scoring)
    for owner, method in product(owners, ("fit", "score")):
        request = getattr(owner, f"set_{method}_request", None)
        is_scorer = not is_estimator(owner)
        if request is None or not (is_scorer or _WEIGHT in inspect.signature(request).parameters):
            continue
        if _weight_request(owner, method) is None:
            request(sample_weight=is_scorer or hasattr(owner, "predict"))


def _weight_route(estimator: Any) -> tuple[bool, str] | None:
    """Return whether weights need routing and their name; None if the estimator takes none.

    They go where the user routed them. Otherwise they go to every predictor inside: by name, or by
    routing where a meta-estimator knows no other way.
    """
    predictors = list(_predictors(estimator))
    is_meta = predictors[0] is not estimator
    if get_config()["enable_metadata_routing"]:
        requests = [_weight_request(one) for one in predictors]
        if all(request is False for request in requests):
            return None
        if is_meta and any(request is not None for request in requests):
            return True, next((one for one in requests if isinstance(one, str)), _WEIGHT)
    if name := _weight_parameter(estimator):
        return False, name
    routable = all(hasattr(one, "set_fit_request") and _weight_parameter(one) for one in predictors)
    return (True, _WEIGHT) if is_meta and routable else None


def takes_weights(estimator: Any) -> bool:
    return _weight_route(estimator) is not None


def _splits_by_group(estimator: Any) -> bool:
    splitter = getattr(estimator, "cv", None)
    return hasattr(splitter, "split") and bool(
        get_routing_for_object(splitter).consumes("split", ["groups"])
    )


def fit_copy(estimator: Any, X: Any, y: Any, weights: Any = None, groups: Any = None) -> Any:
    """Fit our own copy of an estimator, with the weights and groups if it has a use for them."""
    route = None if weights is None else _weight_route(estimator)
    routing, name = route or (False, _WEIGHT)
    arguments = {}
    if groups is not None and any(map(_splits_by_group, parts_of(estimator))):
        arguments["groups"] = groups
        if not routing and not (_is_search(estimator) and _splits_by_group(estimator)):
            routing, name = True, _WEIGHT
    if route is None and not arguments:
        estimator.fit(X, y)
        return estimator
    with config_context(enable_metadata_routing=routing):
        if route is not None:
            arguments[name] = weights
            if routing:
                _request_weights(estimator)
        estimator.fit(X, y, **arguments)
    return estimator
