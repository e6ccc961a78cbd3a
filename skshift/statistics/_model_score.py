"""A fitted model's score as a statistic of the outcome and the model's inputs."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skshift._boundary import booster_of, first_step, is_estimator, recorded_names
from skshift._data import Column, Names, Samples, as_names, require_columns
from skshift._measures import Measure, Scored, ScoredModel
from skshift._scoring import classes_of, needs_classes, read_logged, read_metric, read_probabilities
from skshift._types import FittedModel
from skshift.statistics._base import Statistic


@dataclass(frozen=True, eq=False)
class ModelScore(Statistic):
    """The score of a fitted model, or of its logged predictions, to ask why it changed.

    The attributor's ``target`` is the outcome column. The model is never refitted, and stays
    fitted when the attributor is cloned.

    Parameters
    ----------
    model : fitted estimator, pipeline, column name or dict
        A name is that of a column of logged predictions: numbers, labels, or the probability or
        score of the later of two sorted classes. A dict maps each class to the column of its
        probability. A model's inputs must all be in the graph. It gets them as ``X`` has them: in
        the same library, dtypes, time zones and category codes. One that was fitted on an array
        gets an array.
    scoring : str, scorer, metric function or None, default=None
        Anything that accepts ``sample_weight``. None is accuracy or R². Names and scorers keep
        scikit-learn's sign, so ``"neg_log_loss"`` falls when the model gets worse.
    features : list of column names, default=None
        The model's inputs, in its order. Needed only where the model does not record their names,
        as when it was fitted on an array of several columns.
    threshold : float, default=None
        The logged score above which the later class is predicted. For probabilities it is 0.5.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> from skshift import DistributionChangeAttributor
    >>> from skshift.datasets import make_quadratic
    >>> from skshift.statistics import ModelScore
    >>> data = make_quadratic(n_rows=2000, random_state=0)
    >>> old = data.X[data.y == 0]
    >>> model = LinearRegression().fit(old[["x1", "x2"]], old["y"])
    >>> score = ModelScore(model, "neg_mean_squared_error")
    >>> why = DistributionChangeAttributor(data.graph, target="y", statistic=score)
    >>> why.fit(data.X, data.y).attributions_.idxmin()
    'y'
    """

    model: FittedModel | Hashable | Mapping[Any, Hashable]
    scoring: str | Callable[..., float] | None = None
    features: Sequence[Hashable] | None = None
    threshold: float | None = None

    def __post_init__(self) -> None:
        if self.threshold is None:
            return
        if len(self.logged) != 1:
            raise ValueError("`threshold` applies to one column of logged scores.")
        if not isinstance(self.threshold, Real) or not np.isfinite(float(self.threshold)):
            raise ValueError(f"threshold must be a finite number, but is {self.threshold!r}.")

    @property
    def logged(self) -> Names:
        """The columns of logged predictions, by their sorted classes; none for a model."""
        if isinstance(self.model, Mapping):
            return tuple(self.model[label] for label in sorted(self.model))
        return (self.model,) if isinstance(self.model, str | Integral) else ()

    @property
    def name(self) -> str:
        if self.logged and self.scoring is None:
            return "score"
        return read_metric(self.scoring, self.model).name

    @property
    def is_classifier(self) -> bool:
        if not self.logged:
            return classes_of(self.model) is not None
        if len(self.logged) > 1 or self.threshold is not None:
            return True
        return self.scoring is not None and needs_classes(read_metric(self.scoring))

    def reads(self, names: Sequence[Hashable]) -> Names:
        """Those of these columns that the model is known to read, or to have read."""
        known = as_names(self.features)
        if self.features is None and not self.logged:
            known = list(recorded_names(first_step(self.model)) or ())
        return tuple(
            name for name in names if name in known or _spellings(name).intersection(known)
        )

    def _logged_model(self, target: Column, columns: Mapping[Hashable, Column]) -> Any:
        require_columns(self.logged, columns, "ModelScore, whose columns must be in the graph,")
        if target.name in self.logged:
            raise ValueError(
                f"The target {target.name!r} holds the logged predictions. Name the outcome's "
                "column in `target`."
            )
        inputs = [columns[name] for name in self.logged]
        if isinstance(self.model, Mapping):
            return read_probabilities(inputs, sorted(self.model))
        metric = None if self.scoring is None else read_metric(self.scoring)
        return read_logged(inputs[0], target, metric, self.threshold)

    def _inputs(self, target: Column, columns: Mapping[Hashable, Column]) -> list[Hashable]:
        reader = first_step(self.model)
        recorded, count = recorded_names(reader), getattr(reader, "n_features_in_", None)
        others = [name for name in columns if name != target.name]
        if self.features is not None:
            names = as_names(self.features)
            require_columns(names, columns, "`features`, whose columns must be in the graph,")
            _check_features(names, recorded, count)
        elif recorded is not None:
            names = _match(recorded, list(columns), booster_of(reader) == "lightgbm")
        elif count == len(others) == 1:
            names = others
        else:
            raise ValueError(
                "The model does not record which columns it reads, or in which order. Name them, "
                f"in the order of its training data: ModelScore(model, scoring, features=[...]). "
                f"The graph's columns besides the target are {others}."
            )
        if target.name in names:
            raise ValueError(
                f"The target {target.name!r} is one of the model's inputs, so it is not the "
                "outcome that the model predicts. Name the outcome's column in `target`."
            )
        return names

    def _check_model(self) -> None:
        if not hasattr(self.model, "predict"):
            raise TypeError(
                f"ModelScore needs a predict method, which this {type(self.model).__name__} lacks."
            )
        if is_estimator(self.model):
            check_is_fitted(
                self.model, msg="ModelScore needs a fitted model; this %(name)s is not."
            )

    def bind(self, target: Column, columns: Mapping[Hashable, Column], samples: Samples) -> Measure:
        if self.logged:
            model, names = self._logged_model(target, columns), list(self.logged)
        else:
            self._check_model()
            model, names = self.model, self._inputs(target, columns)
        inputs = [columns[name] for name in names]
        metric = read_metric(self.scoring, model)
        scored = ScoredModel(model, metric, target.schema(), tuple(c.schema() for c in inputs))
        _check_gaps(scored, inputs)
        for label, in_sample in zip(samples.labels, (~samples.is_new, samples.is_new), strict=True):
            rows = np.flatnonzero(in_sample & ~target.missing)
            if len(rows):
                responses = scored.respond([column.values[rows] for column in inputs])
                y, weights = target.take(rows).as_given(), samples.weights[rows]
                metric.bind_sample(y, responses, weights, f"the sample {label!r}")
        return Scored(scored, inputs)


def _spellings(name: Hashable) -> set[str]:
    """How a model may record a column's name. LightGBM writes a space as an underscore."""
    return {str(name), str(name).replace(" ", "_")}


def _match(recorded: list[str], columns: list[Hashable], loses_spaces: bool) -> list[Hashable]:
    """Find the column for each of the names that a model recorded."""
    found: dict[str, list[Hashable]] = {name: [] for name in recorded}
    for column in columns:
        for name in _spellings(column) & found.keys():
            found[name].append(column)
    absent = [name for name, matches in found.items() if not matches]
    if absent:
        raise ValueError(
            f"The model reads {absent}, which the graph lacks. Add every input of the "
            "model to the graph, or pass graph='features'."
        )
    for name, matches in found.items():
        if len(matches) > 1 and (loses_spaces or name not in matches):
            raise ValueError(
                f"The model's input {name!r} could be any of the columns {matches}. Name its "
                "inputs in ModelScore's `features`."
            )
    return [name if name in found[name] else found[name][0] for name in recorded]


def _check_features(names: list[Hashable], recorded: list[str] | None, count: int | None) -> None:
    if not names or len(set(names)) < len(names) or (count and count != len(names)):
        wanted = f"the model's {count} inputs" if count else "the model's inputs"
        raise ValueError(f"`features` must name each of {wanted} once, but is {names}.")
    if recorded and not all(r in _spellings(n) for r, n in zip(recorded, names, strict=True)):
        raise ValueError(f"`features` is {names}, but the model was fitted on {recorded}.")


def _check_gaps(scored: ScoredModel, inputs: Sequence[Column]) -> None:
    """Refuse an input with several kinds of missing value, if the model tells them apart.

    They are one value here, so the model would be given only the first kind.
    """
    for k, column in enumerate(inputs):
        if column.origin is None or len(column.origin.gaps) < 2:
            continue
        values, answers = [one.values[column.missing] for one in inputs], []
        for gap in column.origin.gaps:
            schemas = list(scored.inputs)
            schemas[k] = replace(schemas[k], origin=replace(column.origin, gaps=(gap,)))
            answers.append(replace(scored, inputs=tuple(schemas)).respond(values).answers)
        if not all(np.array_equal(a[m], answers[0][m]) for a in answers for m in a):
            raise ValueError(
                f"Column {column.name!r} writes a missing value in several ways, "
                f"{list(column.origin.gaps)}, which the model tells apart. Use one of them, or "
                "make the others categories of their own."
            )
