"""The ladder's last rung: XGBoost on what a smooth fit leaves, if a cheap check finds any."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from skshift._data import Floats, Ints, Parents
from skshift._learners._basis import Inputs
from skshift._learners._glm import Problem
from skshift._numerics import N_FOLDS, quantile_bins

_CHECK_ROWS = 8_192
_TRAINING_ROWS = 60_000
_PAIRED_INPUTS = 6
_MIN_ROWS = 200
_MAX_ROUNDS = 150


def _structure(cells: Ints, scores: Floats, curvature: Floats) -> tuple[float, float]:
    """A z-score for residuals that differ by cell, and the share of them that cells explain."""
    sums, squares = np.bincount(cells, scores), np.bincount(cells, scores**2)
    weights = np.bincount(cells, curvature)
    # The larger of two variances, so that a cell of equal, tiny residuals shows nothing.
    noise = scores @ scores / curvature.sum()
    variances = np.maximum(squares, 0.25 * noise * weights)[weights > 0]
    sums, squares, weights = sums[weights > 0], squares[weights > 0], weights[weights > 0]
    excess = np.sum(sums**2 / variances) - len(sums)
    explained = np.sum((sums**2 - squares) / (weights + 0.1 * weights.mean()))
    return excess / np.sqrt(2 * len(sums)), explained / (noise * len(scores))


def structure_remains(inputs: Inputs, problem: Problem, eta: Floats) -> bool:
    """Whether residuals still differ across bins of one parent, or a grid of two."""
    if len(eta) < _MIN_ROWS:
        return False
    some = problem.rows.thinned(_CHECK_ROWS)
    problem, eta = problem.take(some), eta[some]
    mean = problem.link.mean(eta)
    scores = problem.rows.weights * (problem.y - mean)
    curvature = problem.rows.weights * problem.link.variance(mean)
    if scores @ scores <= 1e-4 * len(scores) * problem.y.var():
        return False
    encoded = inputs.encode(problem.parents)
    fine = [np.searchsorted(quantile_bins(x, 48), x) for x in encoded.numbers]
    found = [_structure(cells, scores, curvature) for cells in (*fine, *encoded.codes)]
    coarse = [cells * 6 // (cells.max() + 1) for cells in fine]
    coarse += [code % 64 for code in encoded.codes]
    leading = np.argsort([-z for z, _ in found], kind="stable")[:_PAIRED_INPUTS]
    for a, b in combinations(leading, 2):
        found.append(_structure(coarse[a] * 64 + coarse[b], scores, curvature))
    return any(z > 4 and share > 0.01 for z, share in found)


def _features(inputs: Inputs, parents: Parents) -> Floats:
    encoded = inputs.encode(np.broadcast_arrays(*parents))
    columns = [*encoded.numbers, *(np.where(code < 0, np.nan, code) for code in encoded.codes)]
    return np.stack([column.ravel() for column in columns], axis=1, dtype=np.float32)


def _margin(booster: Any, features: Floats) -> Floats:
    zeros = np.zeros(len(features), dtype=np.float32)
    return booster.inplace_predict(features, predict_type="margin", base_margin=zeros)


@dataclass(frozen=True, eq=False)
class Boosters:
    """Two boosters, each trained on half of the folds and stopped early on the other half."""

    inputs: Inputs
    halves: tuple[Any, Any]

    @property
    def cost(self) -> float:
        return 30.0 + 5.0 * sum(booster.num_boosted_rounds() for booster in self.halves)

    def predict(self, parents: Parents) -> Floats:
        features = _features(self.inputs, parents)
        total = _margin(self.halves[0], features) + _margin(self.halves[1], features)
        return total.reshape(-1, parents[0].shape[1]) / 2


def fit_boosters(inputs: Inputs, problem: Problem, eta: Floats) -> tuple[Boosters, Floats]:
    """Return the boosters, and for each row the margin of the one that did not train on it."""
    import xgboost

    features = _features(inputs, problem.parents)
    kinds = ["q"] * len(inputs.numeric) + ["c"] * len(inputs.levels)
    middle = int(np.searchsorted(problem.rows.folds, N_FOLDS // 2))
    halves = (slice(0, middle), slice(middle, len(eta)))
    data = []
    for half in halves:
        some = slice(half.start, half.stop, 1 + (half.stop - half.start) // _TRAINING_ROWS)
        data.append(
            xgboost.DMatrix(
                features[some],
                problem.y[some],
                weight=problem.rows.weights[some],
                base_margin=eta[some],
                feature_types=kinds,
                enable_categorical=True,
                nthread=1,
            )
        )
    settings = {
        "objective": problem.link.objective,
        "max_depth": 5,
        "eta": 0.3,
        "min_child_weight": 5 * float(problem.link.variance(problem.link.mean(eta)).mean()),
        "max_delta_step": 0,
        "max_bin": 256 if len(eta) < 20_000 else 1024,
        "nthread": 1,
        "seed": problem.rows.seed,
    }
    boosters, held_out = [], np.empty(len(eta))
    for own, other in ((0, 1), (1, 0)):
        booster, best, kept = xgboost.Booster(settings, data), np.inf, 1
        y, weights = data[other].get_label(), data[other].get_weight()
        for done in range(1, _MAX_ROUNDS + 1):
            booster.update(data[own], done)
            if done % 3:
                continue
            margin = booster.predict(data[other], output_margin=True, validate_features=False)
            loss = float(weights @ problem.link.loss(y, margin.astype(float)))
            if loss < best - 1e-3 * abs(loss) * (problem.link.name != "log"):
                best, kept = loss, done
            elif done - kept >= 6:
                break
        boosters.append(booster[:kept])
        held_out[halves[other]] = _margin(boosters[-1], features[halves[other]])
    return Boosters(inputs, (boosters[0], boosters[1])), held_out
