"""A fitted model's score as a statistic of the outcome and the model's inputs."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.validation import check_is_fitted

from skshift._data import Bools, Column, Floats, Samples
from skshift._mechanisms import CategoricalMechanism
from skshift._regression import as_table
from skshift._scoring import MeanScore, Metric, Responses, Score, read_metric, respond
from skshift.statistics._base import Means, Measure, Pending, Statistic

_MAX_AVERAGED_LEVELS = 4


def _combine(score: MeanScore, means: Floats, renewed: Bools) -> Floats:
    return score.combine(means[..., 1:] / means[..., :1])


class _Scored(Measure):
    cost = 500.0

    def __init__(self, model: Any, metric: Metric, target: Column, inputs: list[Column]) -> None:
        self.columns = (target.name, *(column.name for column in inputs))
        self._model, self._metric = model, metric
        self._target, self._inputs = target.schema(), [column.schema() for column in inputs]
        self.integrates = 0 < target.n_levels <= _MAX_AVERAGED_LEVELS

    def _respond(self, inputs: Sequence[NDArray[Any]]) -> tuple[Responses, int]:
        """The model's answers on every distinct replicate of its inputs, and how many that is."""
        whole = np.broadcast_arrays(*inputs)
        table: Any = as_table(self._inputs, [values.ravel() for values in whole])
        if not hasattr(self._model, "feature_names_in_"):
            table = table.to_numpy()
        return respond(self._model, table, self._metric.methods), len(whole[0])

    def _score(self, y: NDArray[Any], responses: Responses, rows: NDArray[Any]) -> Score:
        return self._metric.bind(self._target.with_values(y).decode(), responses.take(rows))

    def _scores(self, y: NDArray[Any], inputs: Sequence[NDArray[Any]], weights: Floats) -> Floats:
        """Score outcomes of shape (1 or replicates, copies × m); the copies share their inputs."""
        responses, depth = self._respond(inputs)
        width, scores = inputs[0].shape[1], []
        n_distinct = max(depth, len(y))
        weights = np.broadcast_to(weights, (max(n_distinct, len(weights)), y.shape[1]))
        for r, part in enumerate(np.split(weights, n_distinct)):
            present = np.flatnonzero(~self._target.with_values(y[r % len(y)]).missing)
            rows = r % depth * width + present % width
            score = self._score(y[r % len(y), present], responses, rows)
            scores.append(score.values(part[:, present]))
        return np.concatenate(scores)[:, None]

    def summarise(self, values: Sequence[NDArray[Any]], weights: Floats | None) -> Floats:
        return self._scores(values[0], values[1:], np.ones((1, 1)) if weights is None else weights)

    def summarise_pending(
        self, target: Pending, others: Sequence[NDArray[Any]], weights: Floats | None
    ) -> Floats:
        """Give each draw every outcome, weighted by its chance, rather than drawing one."""
        assert isinstance(target.mechanism, CategoricalMechanism)
        width = others[0].shape[1]
        chances = target.mechanism.probabilities(target.parents, target.n_replicates)
        chances = chances * (np.ones(width) if weights is None else weights)
        y = np.repeat(np.arange(len(chances)), width)[None]
        return self._scores(y, others, np.hstack(list(chances)))

    def as_means(self, columns: Sequence[Column], samples: Samples) -> Means | None:
        present = np.flatnonzero(~columns[0].missing)
        responses, _ = self._respond([column.values[None] for column in columns[1:]])
        score = self._score(columns[0].values[present], responses, present)
        if not isinstance(score, MeanScore):
            return None
        terms = np.zeros((1 + score.terms.shape[0], len(samples.is_new)))
        terms[0, present] = 1.0
        terms[1:, present] = score.terms.toarray() if sparse.issparse(score.terms) else score.terms
        return Means(terms, partial(_combine, score))


@dataclass(frozen=True, eq=False)
class ModelScore(Statistic):
    """A fitted model's score, to ask why it changed between two samples.

    The attributor's ``target`` is the outcome column. The model is never refitted, and stays
    fitted when the attributor is cloned.

    Parameters
    ----------
    model : fitted estimator or pipeline
        Its inputs are its ``feature_names_in_``, which must all be in the graph. A model fitted
        on an array takes the graph's columns other than the outcome, in the table's order.
    scoring : str, scorer, metric function or None, default=None
        Anything that accepts ``sample_weight``. None is accuracy or R². Names and scorers keep
        scikit-learn's sign, so ``"neg_log_loss"`` falls when the model gets worse.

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

    model: Any
    scoring: Any = None

    @property
    def name(self) -> str:
        return read_metric(self.scoring, self.model).name

    @property
    def is_classifier(self) -> bool:
        return isinstance(self.model, BaseEstimator) and is_classifier(self.model)

    def _inputs(self, target: Column, columns: Mapping[Hashable, Column]) -> list[Hashable]:
        if hasattr(self.model, "feature_names_in_"):
            names = list(self.model.feature_names_in_)
            absent = [str(name) for name in names if name not in columns]
            if absent:
                raise ValueError(
                    f"The model reads {absent}, which the graph lacks. Add every input of the "
                    "model to the graph, or pass graph=None."
                )
            return [columns[name].name for name in names]
        names = [name for name in columns if name != target.name]
        expected = getattr(self.model, "n_features_in_", len(names))
        if expected != len(names):
            raise ValueError(
                f"The model was fitted on {expected} unnamed columns, but the graph has "
                f"{len(names)} besides the outcome: {names}. Fit it on a DataFrame, or make the "
                "graph hold exactly its inputs."
            )
        return names

    def bind(self, target: Column, columns: Mapping[Hashable, Column], samples: Samples) -> Measure:
        if isinstance(self.model, BaseEstimator):
            check_is_fitted(
                self.model, msg="ModelScore needs a fitted model; this %(name)s is not."
            )
        inputs = [columns[name] for name in self._inputs(target, columns)]
        return _Scored(self.model, read_metric(self.scoring, self.model), target, inputs)
