"""Designs with known answers that the package's generators lack."""

from dataclasses import dataclass
from functools import cache
from itertools import permutations

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer

from skshift import datasets, stack_samples
from skshift.statistics import ModelScore

MODEL_GRAPH = "cause -> outcome; other -> outcome; outcome -> symptom"
MODEL_INPUTS = ["cause", "other", "symptom"]


@dataclass(frozen=True, eq=False)
class Design:
    X: pd.DataFrame
    y: np.ndarray
    graph: object
    target: str
    truth: pd.Series
    statistic: object = "mean"
    groups: np.ndarray | None = None


def outcomes(n_rows, seed, changed=()):
    """Rows where `cause` may have shifted, `symptom` been corrupted, or `outcome` changed."""
    rng = np.random.default_rng(seed)
    cause, other, noise = rng.standard_normal((3, n_rows))
    cause = cause * (0.6 if "cause" in changed else 1) + (0.2 if "cause" in changed else 0)
    outcome = rng.random(n_rows) < expit(2 * cause + (-0.3 if "outcome" in changed else 1) * other)
    symptom = (0.4 if "symptom" in changed else 1.2) * outcome + noise
    return pd.DataFrame({"cause": cause, "other": other, "symptom": symptom, "outcome": outcome})


@cache
def trained_model():
    rows = outcomes(5000, 12345)
    return LogisticRegression().fit(rows[MODEL_INPUTS], rows.outcome)


@cache
def true_score_changes(changed, scoring, n_rows=1_000_000):
    """Shapley values by their definition, from the true equations on common random numbers."""

    @cache
    def value(coalition):
        rows = outcomes(n_rows, 54321, coalition)
        return get_scorer(scoring)(trained_model(), rows[MODEL_INPUTS], rows.outcome)

    truth, orders = (
        pd.Series(0.0, ["cause", "other", "outcome", "symptom"]),
        list(permutations(changed)),
    )
    for order in orders:
        for k, node in enumerate(order):
            truth[node] += (value(frozenset(order[: k + 1])) - value(frozenset(order[:k]))) / len(
                orders
            )
    return truth


def model_score(n_rows, seed, changed=("cause", "outcome", "symptom"), scoring="neg_log_loss"):
    """Why a fixed classifier's score changed."""
    X, y = stack_samples(outcomes(n_rows, (seed, 0)), outcomes(n_rows, (seed, 1), changed))
    statistic = ModelScore(trained_model(), scoring)
    return Design(X, y, MODEL_GRAPH, "outcome", true_score_changes(changed, scoring), statistic)


def clusters(n_rows, seed, n_groups=50, shifts=(1.0, 0.0, 1.0)):
    """A chain whose noise at every node is one third shared within a group."""
    rng = np.random.default_rng(seed)
    y = np.repeat([0, 1], n_rows)
    groups = y * n_groups + rng.integers(n_groups, size=2 * n_rows)
    noise = (
        rng.standard_normal((3, 2 * n_rows))
        + 0.7 * rng.standard_normal((3, 2 * n_groups))[:, groups]
    )
    a, b, c = np.cumsum(noise + np.outer(shifts, y), axis=0)
    X, truth = pd.DataFrame({"a": a, "b": b, "c": c}), pd.Series(shifts, ["a", "b", "c"])
    return Design(X, y, "a -> b -> c", "c", truth, groups=groups)


def orientations(n_rows, seed):
    """A generator's graph without the directions of the edges that do not end in the target."""
    data = _ORIENTED[seed % len(_ORIENTED)](n_rows, random_state=seed)
    edges = [f"{a} {'->' if b == data.target else '--'} {b}" for a, b in data.graph]
    return Design(data.X, data.y, "; ".join(edges), data.target, _truth(seed % len(_ORIENTED)))


@cache
def _truth(number):
    return _ORIENTED[number](1).attributions()


# Each true graph is among the orientations, as it has no v-structure before the target.
_ORIENTED = [datasets.make_quadratic, datasets.make_products, datasets.make_counts]
