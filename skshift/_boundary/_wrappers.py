"""The estimators inside a fitted model that read its input, and that give its answers."""

from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from skshift._boundary._boosters import one_thread_arguments


def unwrapped(model: Any) -> Any:
    """Return the model to which a frozen estimator or a search hands every call."""
    if isinstance(model, FrozenEstimator):
        return unwrapped(model.estimator)
    return unwrapped(model.best_estimator_) if hasattr(model, "best_estimator_") else model


def _steps(pipeline: Pipeline) -> list[Any]:
    return [step for _, step in pipeline.steps if not isinstance(step, str | None)]


def first_step(model: Any) -> Any:
    """Return the estimator that is handed the model's input."""
    model = unwrapped(model)
    return first_step(_steps(model)[0]) if isinstance(model, Pipeline) else model


def last_step(model: Any) -> Any:
    """Return the estimator that gives the model's answers."""
    model = unwrapped(model)
    return last_step(model.steps[-1][1]) if isinstance(model, Pipeline) else model


def call(model: Any, method: str, X: Any) -> Any:
    """Call a prediction method inside a task, which holds a booster at its end to one thread."""
    arguments, inner = one_thread_arguments(last_step(model)), unwrapped(model)
    if arguments and type(inner) is Pipeline:
        # Neither a search nor a pipeline hands arguments on from every one of its methods.
        for step in _steps(inner)[:-1]:
            X = step.transform(X)
        return call(inner[-1], method, X)
    if arguments and not isinstance(inner, Pipeline):
        return getattr(inner, method)(X, **arguments)
    return getattr(model, method)(X)
