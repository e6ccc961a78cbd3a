"""A model's score as a measure of drawn outcomes and inputs."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skshift._data import Bools, Column, Floats, Samples
from skshift._mechanisms import CategoricalMechanism
from skshift._scoring import MeanScore
from skshift.statistics._base import Means, Measure, Pending
from skshift.statistics._scored_model import ScoredModel

_MAX_AVERAGED_LEVELS = 4


def _combine(score: MeanScore, means: Floats, renewed: Bools) -> Floats:
    return score.combine(means[..., 1:] / means[..., :1])


class Scored(Measure):
    """A model's score of the target's values."""

    cost = 500.0

    def __init__(self, model: ScoredModel) -> None:
        self.columns = (model.target.name, *(column.name for column in model.inputs))
        self._model, self._target = model, model.target
        self.integrates = 0 < model.target.n_levels <= _MAX_AVERAGED_LEVELS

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

    def as_means(self, columns: Sequence[Column], samples: Samples) -> Means | None:
        present = np.flatnonzero(~columns[0].missing)
        responses = self._model.respond([column.values for column in columns[1:]])
        score = self._model.score(columns[0].values[present], responses.take(present))
        if not isinstance(score, MeanScore):
            return None
        terms = np.zeros((1 + score.terms.shape[0], len(samples.is_new)))
        terms[0, present] = 1.0
        terms[1:, present] = score.terms.toarray() if sparse.issparse(score.terms) else score.terms
        return Means(terms, partial(_combine, score))
