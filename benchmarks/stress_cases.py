"""Populations whose stressed values are known, for ``stress_validation``.

Each mechanism is a family that its own exponential tilt keeps: a Gaussian's mean moves by ξ σ², a
logit by ξ, a Poisson rate by the factor exp(ξ), and a gamma's rate by −ξ.
So the changed mechanism can be drawn directly.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit


def curved(rng, n, xi):
    z = rng.normal(size=n)
    x = np.sin(2 * z) + 0.5 * z**2 + xi + rng.normal(size=n)
    return {"z": z, "x": x}, 2 * z + z**2


def categories(rng, n, xi):
    code = rng.choice(4, n, p=[0.4, 0.3, 0.2, 0.1])
    spread = np.array([0.6, 1.0, 1.3, 0.8])[code]
    x = np.array([0, 2, -1, 1])[code] + xi * spread**2 + spread * rng.normal(size=n)
    return {"c": np.array(list("abcd"))[code], "x": x}, np.array([0, 3, 1, -2])[code]


def mixed(rng, n, xi):
    """Two numbers and a category interact, and the noise grows with one of the numbers."""
    root, code = rng.normal(size=n), rng.integers(3, size=n)
    a, b = 0.7 * root + 0.7 * rng.normal(size=n), rng.uniform(-2, 2, n)
    spread = 1 + 0.2 * b
    x = a * b / 2 + np.abs(a) + (code - 1) * b / 2 + xi * spread**2 + spread * rng.normal(size=n)
    columns = {"root": root, "a": a, "b": b, "c": np.array(list("abc"))[code], "x": x}
    return columns, root + a + b + a * b + code


def binary(rng, n, xi):
    a, b, code = rng.normal(size=n), rng.normal(size=n), rng.integers(2, size=n)
    x = 1.0 * (rng.random(n) < expit(a + 0.7 * b**2 - code - 0.5 + xi))
    return {"a": a, "b": b, "c": np.array(list("ab"))[code], "x": x}, a + 0.5 * b**2 - code


def counts(rng, n, xi):
    z, code = rng.uniform(-2, 2, n), rng.integers(3, size=n)
    rate = np.exp(0.5 + np.sin(z) / 2 + 0.3 * code + xi / 2)
    return {"z": z, "c": np.array(list("abc"))[code], "x": 1.0 * rng.poisson(rate)}, 2 * z + code


def amounts(rng, n, xi):
    """A skewed amount whose parents set its scale θ. A tilt by ξ divides that by 1 − ξ θ."""
    a, b = rng.uniform(-1.5, 1.5, (2, n))
    scale = np.exp(0.4 * a + 0.3 * np.abs(b) - 1)
    rate = -np.expm1(-xi) * 0.8
    return {"a": a, "b": b, "x": rng.gamma(2, size=n) * scale / (1 - rate * scale)}, a + b**2


@dataclass(frozen=True)
class Mechanism:
    """``causes`` draws x, its ancestors, and what they add to the prediction."""

    causes: Callable
    graph: str

    def draw(self, rng, n, xi=0.0):
        """Return the rows, outcomes and predictions. The column "child" is an effect of x."""
        columns, through_parents = self.causes(rng, n, xi)
        x = columns["x"]
        child = np.tanh(x) + 0.5 * rng.normal(size=n)
        prediction = through_parents + x + child + 0.2 * x * through_parents
        y = prediction + 0.3 * x + 0.2 * through_parents + rng.normal(size=n)
        return pd.DataFrame({**columns, "child": child}), y, prediction


MECHANISMS = {
    "curved": Mechanism(curved, "z -> x -> child"),
    "categories": Mechanism(categories, "c -> x -> child"),
    "mixed": Mechanism(mixed, "root -> a -> x; b -> x; c -> x -> child"),
    "binary": Mechanism(binary, "a -> x; b -> x; c -> x -> child"),
    "amounts": Mechanism(amounts, "a -> x; b -> x -> child"),
    "counts": Mechanism(counts, "z -> x; c -> x -> child"),
}


def two_models(rng, n, shift=0.0):
    """Two similar classifiers, and a group that goes with x. The mean of x is ``shift``."""
    x, other = shift + rng.normal(size=n), rng.normal(size=n)
    group = np.where(rng.random(n) < expit(0.5 * x - 0.7), "b", "a")
    logit = x + other + 0.3 * x**2 - 0.5 * (group == "b")
    y = (rng.random(n) < expit(logit)).astype(int)
    models = {"champion": expit(x + other), "challenger": expit(x + other + 0.15 * x**2)}
    return pd.DataFrame({"x": x, "group": group}), y, models


def losses(rng, n):
    """A skewed loss, and a prediction of it that falls short in the tail."""
    loss = rng.gamma(4, size=n)
    prediction = 2 + 0.5 * loss + rng.normal(size=n)
    return pd.DataFrame({"loss": loss}), loss + 0.5 * rng.normal(size=n), prediction
