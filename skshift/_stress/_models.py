"""One model, or several by name, with their predictions on the same rows."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from skshift._data import require_columns
from skshift._stress._arguments import FitArguments
from skshift._stress._predictions import CrossFit, Explained, predict

#: A limit in doc/stress.rst. It bounds only time and memory.
MAX_MODELS = 50


@dataclass(frozen=True, eq=False)
class Models:
    """What is explained of each model. ``names`` is None for one that was given without a name."""

    names: list[Hashable] | None
    explained: list[Explained]

    @classmethod
    def predict(cls, settings: Any, data: FitArguments, y_pred: Any, seed: int) -> "Models":
        """Get each model's predictions. ``settings`` is the explainer; only parameters are read."""
        estimator, cv = settings.estimator, settings.cv
        role, given = ("y_pred", y_pred) if estimator is None else ("`estimator`", estimator)
        if not isinstance(given, Mapping):
            return cls(None, [predict(settings, estimator, cv, data, y_pred, seed)])
        if not 0 < len(given) <= MAX_MODELS or any(one is None for one in given.values()):
            raise ValueError(
                f"As a dict, {role} must name from 1 to {MAX_MODELS} models, none None."
            )
        if estimator is not None and not settings.prefit and data.y is not None:
            # A splitter that shuffles would give each model folds of its own.
            cv = CrossFit(next(iter(given.values())), data, seed).folds(cv)
        explained = []
        for name, one in given.items():
            model, predictions = (None, one) if estimator is None else (one, None)
            try:
                explained.append(predict(settings, model, cv, data, predictions, seed))
            except (ValueError, TypeError) as error:
                error.add_note(f"This is about the model {name!r}.")
                raise
        if data.y is not None:
            _require_same_metrics(list(given), explained)
        return cls(list(given), _with_shared_label(explained))

    @property
    def first(self) -> Explained:
        return self.explained[0]

    @property
    def fitted(self) -> Any:
        """The fitted models, in the form in which they were given; None for given predictions."""
        if self.names is None or self.first.model is None:
            return self.first.model
        return {name: one.model for name, one in zip(self.names, self.explained, strict=True)}

    def position(self, name: Hashable) -> int:
        """Return where the model of this name stands. None is the first."""
        if name is None:
            return 0
        if self.names is None:
            raise ValueError(f"`model` is {name!r}, but there is only one model, without a name.")
        require_columns([name], self.names, "`model`")
        return self.names.index(name)


def _require_same_metrics(names: list[Hashable], explained: list[Explained]) -> None:
    first = list(explained[0].metrics)
    for name, one in zip(names, explained, strict=True):
        if list(one.metrics) != first:
            raise ValueError(
                f"The model {names[0]!r} would be scored by {first}, and {name!r} by "
                f"{list(one.metrics)}. Name in `scoring` a metric that suits both."
            )


def _with_shared_label(explained: list[Explained]) -> list[Explained]:
    """Give single numeric predictions one label, whatever their columns were called."""
    outputs = [one.outputs for one in explained]
    are_numbers = all(one.kind == "mean" and len(one.labels) == 1 for one in outputs)
    if not are_numbers or len({one.labels[0] for one in outputs}) == 1:
        return explained
    return [replace(one, outputs=replace(one.outputs, labels=["y_pred"])) for one in explained]
