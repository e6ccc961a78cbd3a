"""A model's score as a measure of drawn outcomes and inputs."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skshift._causal import CategoricalMechanism, Hint, Pending
from skshift._data import Bools, Column, Floats, Ints, Parents, Samples
from skshift._measures._base import Means, Measure
from skshift._measures._scored_model import ScoredModel
from skshift._scoring import MeanScore, Score

#: An outcome with up to this many levels is averaged over exactly. More cost more than drawing it.
_MAX_AVERAGED_LEVELS = 4
#: The nanoseconds that a model is taken to need for a row, whichever it is.
_MODEL_COST = 500.0


def _combine(score: MeanScore, means: Floats, renewed: Bools) -> Floats:
    return score.combine(means[..., 1:] / means[..., :1])


@dataclass(frozen=True)
class _Predictions:
    """A model's predictions from the outcome's parents. Its other inputs stand at one value.

    Without them, a mechanism less sharp than the model would draw outcomes that the model seems
    to miss. ``places`` holds each input's position among the parents, or None.
    """

    model: ScoredModel
    places: tuple[int | None, ...]
    typical: tuple[Any, ...]
    cost = _MODEL_COST

    def __call__(self, parents: Parents) -> list[Floats]:
        whole = np.broadcast_arrays(*parents)
        inputs = [
            np.full(whole[0].size, value) if place is None else whole[place].ravel()
            for place, value in zip(self.places, self.typical, strict=True)
        ]
        return [line.reshape(whole[0].shape) for line in self.model.predictions(inputs)]


def _typical(column: Column) -> Any:
    """The commonest level, or the median of the present values."""
    if column.is_categorical:
        return np.bincount(column.values).argmax()
    return np.sort(column.values)[np.count_nonzero(~column.missing) // 2]


class Scored(Measure):
    """A model's score of the target's values."""

    cost = _MODEL_COST

    def __init__(self, model: ScoredModel, inputs: Sequence[Column]) -> None:
        self._typical = tuple(_typical(column) for column in inputs)
        self.columns = (model.target.name, *(column.name for column in model.inputs))
        self._model, self._target = model, model.target
        self.integrates = 0 < model.target.n_levels <= _MAX_AVERAGED_LEVELS

    def hint(self, parents: Sequence[Column]) -> Hint | None:
        position = {parent.name: k for k, parent in enumerate(parents)}
        places = tuple(position.get(name) for name in self.columns[1:])
        if all(place is None for place in places):
            return None
        return _Predictions(self._model, places, self._typical)

    def _scores(self, y: NDArray[Any], inputs: Sequence[NDArray[Any]], weights: Floats) -> Floats:
        """Score outcomes of shape (1 or replicates, copies × m); the copies share their inputs."""
        whole = np.broadcast_arrays(*inputs)
        responses, depth = self._model.respond([values.ravel() for values in whole]), len(whole[0])
        width, scores = inputs[0].shape[1], []
        n_distinct = max(depth, len(y))
        weights = np.broadcast_to(weights, (max(n_distinct, len(weights)), y.shape[1]))
        for r, part in enumerate(np.split(weights, n_distinct)):
            present = np.flatnonzero(~self._target.with_values(y[r % len(y)]).missing)
            rows = r % depth * width + present % width
            score = self._model.score(y[r % len(y), present], responses.take(rows))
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

    def of_rows(self, values: Sequence[NDArray[Any]]) -> tuple[Score, Ints]:
        """The score of the rows that have an outcome, and which those are.

        There may be several copies of the outcomes, which share their inputs.
        """
        present = np.flatnonzero(~self._target.with_values(values[0]).missing)
        responses = self._model.respond(values[1:]).take(present % len(values[1]))
        return self._model.score(values[0][present], responses), present

    def direction(self, columns: Mapping[Hashable, Column]) -> int:
        """1 if a greater score is better, and else −1."""
        score, _ = self.of_rows([columns[name].values for name in self.columns])
        return 1 if score.greater_is_better else -1

    def influence(self, values: Sequence[NDArray[Any]], weights: Floats) -> Floats | None:
        return self.influence_of(*self.of_rows(values), weights)

    def predictions(self, inputs: Sequence[NDArray[Any]]) -> list[Floats]:
        """As ``ScoredModel.predictions``."""
        return self._model.predictions(inputs)

    @staticmethod
    def influence_of(score: Score, present: Ints, weights: Floats) -> Floats | None:
        if not score.has_derivative:
            return None
        share, derivatives = weights[present].sum(), np.zeros(len(weights))
        derivatives[present] = score.linearise(weights[present] / share)[1]
        return derivatives / share

    def as_means(self, columns: Sequence[Column], samples: Samples) -> Means | None:
        score, present = self.of_rows([column.values for column in columns])
        if not isinstance(score, MeanScore):
            return None
        terms = np.zeros((1 + score.terms.shape[0], len(samples.is_new)))
        terms[0, present] = 1.0
        terms[1:, present] = score.terms.toarray() if sparse.issparse(score.terms) else score.terms
        return Means(terms, partial(_combine, score))
