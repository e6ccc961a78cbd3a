"""The ladder's last rung: XGBoost on what a smooth fit leaves, if a cheap check finds any."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from skshift._data import N_FOLDS, Floats, Ints, Parents
from skshift._learners._basis import Inputs
from skshift._learners._glm import IDENTITY, LOG, Problem
from skshift._numerics import quantile_bins

#: Boosters are tried if cells of the parents explain this share of the residuals, at this z-score.
#: They cost more than all other rungs together, so laxer values cost time on smooth data
#: (benchmarks.dowhy_speed), and stricter ones accuracy on steps (benchmarks.accuracy).
_EXPLAINED, _CLEAR_Z = 0.01, 4
#: The cells: this many bins of one number, or a grid of this many bins of each of two inputs.
_FINE_BINS, _COARSE_BINS = 48, 6
#: The check takes this many rows, enough to show that share, and pairs the most telling inputs.
_CHECK_ROWS, _PAIRED_INPUTS = 8_192, 6
#: Fewer rows cannot fill the cells.
_MIN_ROWS = 200
#: Bounds on a booster's rows and rounds, and so on its time.
_TRAINING_ROWS, _MAX_ROUNDS = 60_000, 150
#: Boosting stops after this many rounds that do not lower the held-out loss by this share.
_PATIENCE, _LEAST_GAIN = 6, 1e-3


def _structure(cells: Ints, scores: Floats, curvature: Floats) -> tuple[float, float]:
    """A z-score for residuals that differ by cell, and the share of them that cells explain.

    With S a cell's sum of scores and V its variance, Σ S² / V is χ² on k cells if they do not
    differ, and z is its excess over k, over √(2k).
    """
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
    fine = [np.searchsorted(quantile_bins(x, _FINE_BINS), x) for x in encoded.numbers]
    found = [_structure(cells, scores, curvature) for cells in (*fine, *encoded.codes)]
    coarse = [cells * _COARSE_BINS // (cells.max() + 1) for cells in fine]
    coarse += [code % 64 for code in encoded.codes]
    leading = np.argsort([-z for z, _ in found], kind="stable")[:_PAIRED_INPUTS]
    for a, b in combinations(leading, 2):
        found.append(_structure(coarse[a] * 64 + coarse[b], scores, curvature))
    return any(z > _CLEAR_Z and share > _EXPLAINED for z, share in found)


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
    # A Poisson loss has an arbitrary zero, so that no share of it means anything.
    loss = problem.rows.mean(problem.link.loss(problem.y, eta)) * (problem.link != LOG)
    # XGBoost reports the root of twice a squared loss, which falls by half the share.
    least_gain = _LEAST_GAIN * (np.sqrt(2 * loss) / 2 if problem.link == IDENTITY else loss)
    boosters, held_out = [], np.empty(len(eta))
    for own, other in ((0, 1), (1, 0)):
        stopping = xgboost.callback.EarlyStopping(
            rounds=_PATIENCE, min_delta=least_gain, save_best=True
        )
        evals = [(data[other], "held_out")]
        boosters.append(
            xgboost.train(
                settings,
                data[own],
                _MAX_ROUNDS,
                evals=evals,
                callbacks=[stopping],
                verbose_eval=False,
            )
        )
        held_out[halves[other]] = _margin(boosters[-1], features[halves[other]])
    return Boosters(inputs, (boosters[0], boosters[1])), held_out
