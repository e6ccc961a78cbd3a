"""Pairs of mechanisms whose densities, and so whose divergences, are known."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, softmax
from scipy.stats import bernoulli, expon, gamma, lognorm, norm, poisson, skewnorm, t

from skshift import stack_samples


class Levels:
    """A category with these log odds, one row of them for each row of parents."""

    def __init__(self, logits):
        self.chances = softmax(np.atleast_2d(logits), axis=1)

    def rvs(self, size, random_state):
        return (random_state.random((size, 1)) > self.chances.cumsum(axis=1)[:, :-1]).sum(axis=1)

    def logpdf(self, y):
        return np.log(self.chances[np.arange(len(y)) % len(self.chances), y])


class Inflated:
    """A law that gives way to ``value`` with some chance."""

    def __init__(self, value, chance, law):
        self.value, self.chance, self.law = value, chance, law

    def rvs(self, size, random_state):
        y = self.law.rvs(size, random_state=random_state)
        return np.where(random_state.random(size) < self.chance, self.value, y)

    def logpdf(self, y):
        special = np.isnan(y) | (y == self.value)
        return np.where(special, np.log(self.chance), np.log1p(-self.chance) + self.law.logpdf(y))


@dataclass(frozen=True)
class Case:
    """``law(x, s)`` is the child's distribution given parents ``x`` in sample ``s`` (0 or 1).

    The new parents are shifted by the Mahalanobis length ``shift``. With ``parent_levels``, the
    first parent is cut into that many categories.
    """

    law: Callable
    n_parents: int = 0
    shift: float = 0.0
    parent_levels: int = 0
    old_rows: float = 1.0
    new_rows: float = 1.0

    def draw(self, rng, n_rows, sample):
        x = rng.normal(size=(self.n_parents, n_rows))
        x += sample * self.shift / max(self.n_parents, 1) ** 0.5
        if self.parent_levels:
            x[0] = np.floor(norm.cdf(x[0]) * self.parent_levels)
        return x, self.law(x, sample).rvs(size=n_rows, random_state=rng)

    def log_ratio(self, x, y):
        laws = [self.law(x, sample) for sample in (0, 1)]
        old, new = (law.logpmf(y) if _is_count(law) else law.logpdf(y) for law in laws)
        return new - old

    def truth(self, n_rows=200_000):
        """The mean of the exact log ratio over many new rows."""
        rng = np.random.default_rng(0)
        return np.mean([self.log_ratio(*self.draw(rng, n_rows // 10, 1)) for _ in range(10)])

    def table(self, seed, n_rows):
        """Return ``X`` with the child as ``y``, and the sample labels."""
        rng, frames = np.random.default_rng(seed), []
        for sample, share in enumerate((self.old_rows, self.new_rows)):
            x, y = self.draw(rng, int(n_rows * share), sample)
            frame = pd.DataFrame({f"x{j}": values for j, values in enumerate(x)} | {"y": y})
            coded = ["y"] * isinstance(self.law(x, 0), Levels) + ["x0"] * bool(self.parent_levels)
            frames.append(frame.astype(dict.fromkeys(coded, str)))
        return stack_samples(*frames)


def _is_count(law):
    return hasattr(getattr(law, "dist", None), "pmf")


_EFFECTS = np.random.default_rng(0).normal(size=(4, 300))


def _levels(x, n_levels, change):
    """Log odds that follow the first parent, and move by ``change`` times a fixed pattern."""
    base, slope, pattern, _ = _EFFECTS[:, :n_levels]
    follows = np.outer(x[0], slope) if len(x) else 0.0
    return Levels(0.5 * (base + follows) + change * pattern)


def _cells(x, n_levels, change):
    places = (7 * x[0].astype(int)[:, None] + np.arange(n_levels)) % 300
    return Levels(0.5 * _EFFECTS[0, places] + change * _EFFECTS[3, places])


def _curve(x):
    return np.sin(2 * x[0]) + 0.5 * x[1] ** 2 + x[0] * x[2]


GAUSSIAN = {
    "root, mean +0.1": Case(lambda x, s: norm(0.1 * s)),
    "root, mean +1": Case(lambda x, s: norm(s)),
    "root, mean +2": Case(lambda x, s: norm(2 * s)),
    "root, mean +3": Case(lambda x, s: norm(3 * s)),
    "root, sd x2": Case(lambda x, s: norm(0, 1 + s)),
    "root, sd x3": Case(lambda x, s: norm(0, 1 + 2 * s)),
    "root, sd x0.02": Case(lambda x, s: norm(0, 0.02**s)),
    "root, 10:1 rows": Case(lambda x, s: norm(0.5 * s, 1 + 0.3 * s), old_rows=10),
    "unchanged, curved": Case(lambda x, s: norm(_curve(x), 0.5), 3, 2),
    "mean +0.1": Case(lambda x, s: norm(x.sum(0) + 0.1 * s), 2, 1),
    "mean +0.5": Case(lambda x, s: norm(x.sum(0) + 0.5 * s), 2, 2),
    "mean +2.2": Case(lambda x, s: norm(x.sum(0) + 2.2 * s), 2, 1),
    "slope +0.3": Case(lambda x, s: norm((1 + 0.3 * s) * x[0] + x[1]), 2, 1),
    "slope reversed": Case(lambda x, s: norm((1 - 2 * s) * x[0]), 1, 0.5),
    "noise x2, slope 100": Case(lambda x, s: norm(100 * x[0], 1 + s), 1, 1),
    "noise x0.5": Case(lambda x, s: norm(x[0], 0.5**s), 1, 2),
    "curved, mean +0.3": Case(lambda x, s: norm(_curve(x) + 0.3 * s, 0.5), 3, 1),
    "curved, noise x1.5": Case(lambda x, s: norm(_curve(x), 0.5 + 0.25 * s), 3, 2),
    "sine, far parents": Case(lambda x, s: norm(np.sin(2 * x[0]) + 0.2 * s, 0.3), 1, 2),
    "square reversed": Case(lambda x, s: norm(x[0] + (0.25 - 0.5 * s) * x[1] ** 2), 2, 1),
    "product appears": Case(lambda x, s: norm(x[0] + 0.5 * s * x[0] * x[1]), 2, 1),
    "sine appears": Case(lambda x, s: norm(x[0] + s * np.sin(4 * x[0])), 1, 0.5),
    "cubic x1.2": Case(lambda x, s: norm(x[0] ** 3 * (1 + 0.2 * s)), 1, 0.5),
    "step, mean +0.3": Case(lambda x, s: norm(3 * (x[0] > 0.3) + 0.3 * s, 0.5), 2, 1),
    "subgroup": Case(lambda x, s: norm(x[1] + s * (x[0] == 2)), 2, 1, 5),
    "uneven noise": Case(lambda x, s: norm(x[0] + 0.4 * s, np.exp(0.4 * x[0])), 1, 1),
    "noise turns uneven": Case(lambda x, s: norm(x[0], np.exp(0.25 * s * x[0])), 1, 0.5),
    "10:1 rows": Case(lambda x, s: norm((1 + 0.5 * s) * x[0]), 2, 1, new_rows=0.1),
    "1:10 rows": Case(lambda x, s: norm((1 + 0.5 * s) * x[0]), 2, 1, old_rows=0.1),
    "50 parents": Case(lambda x, s: norm(x.sum(0) / 4 + 0.3 * s * x[0]), 50, 1),
}
POISSON = {
    "root, 3 to 3.2": Case(lambda x, s: poisson(3 + 0.2 * s)),
    "root, 3 to 6": Case(lambda x, s: poisson(3 + 3 * s)),
    "root, 6 to 3": Case(lambda x, s: poisson(6 - 3 * s)),
    "root, 3 to 8": Case(lambda x, s: poisson(3 + 5 * s)),
    "root, 0.2 to 0.6": Case(lambda x, s: poisson(0.2 + 0.4 * s)),
    "root, 100 to 110": Case(lambda x, s: poisson(100 + 10 * s)),
    "unchanged": Case(lambda x, s: poisson(np.exp(0.5 * x[0])), 1, 2),
    "rate x1.3": Case(lambda x, s: poisson(np.exp(1 + 0.5 * x[0]) * 1.3**s), 2, 1),
    "rate x2": Case(lambda x, s: poisson(np.exp(1 + 0.5 * x[0]) * 2**s), 1, 1),
    "rare, rate x2": Case(lambda x, s: poisson(np.exp(0.5 * x[0] - 1.5) * 2**s), 1, 1),
    "slope": Case(lambda x, s: poisson(np.exp(1 + (0.3 + 0.3 * s) * x[0])), 1, 0.5),
    "by category": Case(lambda x, s: poisson((1 + x[0]) * 1.5**s), 1, 1, 5),
}
CATEGORICAL = {
    "root, small": Case(lambda x, s: _levels(x, 5, 0.1 * s)),
    "root, large": Case(lambda x, s: Levels(np.array([4.0, 0, 0]) - 6 * s * np.eye(3)[0])),
    "root, 300 levels": Case(lambda x, s: _levels(x, 300, 0.3 * s)),
    "root, 300 levels, 10:1": Case(lambda x, s: _levels(x, 300, 0.5 * s), new_rows=0.1),
    "cells": Case(lambda x, s: _cells(x, 4, 0.5 * s), 1, 1, 6),
    "cells, 200 levels": Case(lambda x, s: _cells(x, 200, 0.5 * s), 1, 0.5, 4),
    "boolean": Case(lambda x, s: bernoulli(expit(x[0] + 0.7 * s)), 2, 1),
    "boolean, reversed": Case(lambda x, s: bernoulli(expit((3 - 6 * s) * x[0])), 1, 1),
    "boolean, curved": Case(lambda x, s: bernoulli(expit(x[0] ** 2 * (1 - s) - 1)), 2, 1),
    "unchanged": Case(lambda x, s: _levels(x, 5, 0.0), 2, 2),
    "5 levels": Case(lambda x, s: _levels(x, 5, 0.6 * s), 2, 1),
    "200 levels": Case(lambda x, s: _levels(x, 200, 0.5 * s), 1, 1),
}
OTHER = {
    "root, lognormal": Case(lambda x, s: lognorm(2, scale=np.exp(s))),
    "root, exponential x3": Case(lambda x, s: expon(scale=1 + 2 * s)),
    "root, Cauchy": Case(lambda x, s: t(1, s)),
    "lognormal": Case(lambda x, s: lognorm(1, scale=np.exp(x[0] + 0.5 * s)), 1, 1),
    "gamma": Case(lambda x, s: gamma(2, scale=np.exp(0.5 * x[0] + 0.5 * s)), 1, 1),
    "heavy tails": Case(lambda x, s: t(2, x[0] + s), 1, 1),
    "Cauchy": Case(lambda x, s: t(1, 3 * x[0] + s), 1, 1),
    "skew appears": Case(lambda x, s: skewnorm(4 * s, x[0] - 1.2 * s, 1 + 0.6 * s), 1, 1),
    "zero-inflated": Case(
        lambda x, s: Inflated(0, expit(x[0] - s), lognorm(1, scale=np.exp(x[0] + 0.5 * s))), 1, 1
    ),
    "missing": Case(lambda x, s: Inflated(np.nan, 0.05 + 0.15 * s, norm(x[0] + 0.3 * s)), 1, 1),
}
FAMILIES = {"gaussian": GAUSSIAN, "poisson": POISSON, "categorical": CATEGORICAL, "other": OTHER}
