"""Random non-linear graphs of numbers, counts and categories, with a shift between two samples."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

EDGES_PER_NODE = 1.5
MAX_PARENTS = 4
LINKS = (lambda x: x, np.tanh, np.abs, lambda x: np.sin(2 * x), lambda x: np.maximum(x, 0))


@dataclass(frozen=True)
class Case:
    X: pd.DataFrame
    y: np.ndarray
    weights: dict  # each edge's effect, in standard deviations of its child's noise

    @property
    def edges(self):
        return list(self.weights)


def standardise(values):
    return (values - values.mean()) / values.std()


def effect_of(parent, rng):
    if parent.dtype.kind == "U":
        levels, codes = np.unique(parent, return_inverse=True)
        return standardise(rng.permutation(len(levels))[codes])
    return standardise(LINKS[rng.integers(len(LINKS))](standardise(parent)))


def draw_node(signal, rng):
    kind = rng.choice(["normal", "skewed", "count", "category"], p=[0.4, 0.2, 0.15, 0.25])
    n_levels = rng.integers(2, 5)
    if kind == "count":
        return rng.poisson(4 * np.exp(0.5 * np.clip(signal, -4, 4)))
    if kind == "skewed":
        return signal + (rng.gamma(4, size=len(signal)) - 4) / 2
    latent = signal + rng.normal(size=len(signal))
    if kind == "normal":
        return latent
    cuts = np.quantile(latent, np.arange(1, n_levels) / n_levels)
    return rng.permutation(list("abcd"))[np.searchsorted(cuts, latent)]


def make_case(seed, n_nodes=10, n_rows=1000):
    """Draw a graph and `n_rows` rows of each sample. Three nodes in ten shift."""
    rng = np.random.default_rng(seed)
    y = np.repeat([0, 1], n_rows)
    names = [f"x{i}" for i in rng.permutation(n_nodes)]
    changed = rng.choice(names, round(0.3 * n_nodes), replace=False)
    columns, weights = {}, {}
    for name in names:
        parents = [other for other in columns if rng.random() < 2 * EDGES_PER_NODE / (n_nodes - 1)]
        signal = (name in changed) * rng.uniform(0.4, 1) * y
        for parent in rng.permutation(parents)[:MAX_PARENTS].tolist():
            weights[parent, name] = weight = rng.uniform(0.4, 1)
            signal = signal + rng.choice([-1, 1]) * weight * effect_of(columns[parent], rng)
        columns[name] = draw_node(signal, rng)
    return Case(pd.DataFrame(columns).sort_index(axis=1), y, weights)


def skeleton_f1(found, true):
    found, true = set(map(frozenset, found)), set(map(frozenset, true))
    return 2 * len(found & true) / (len(found) + len(true))
