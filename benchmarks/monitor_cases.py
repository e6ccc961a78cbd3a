"""Weekly timelines with known changes, for ``benchmarks.monitor``.

Every mechanism has an effect of its own in each period, on the scale on which its noise adds: the
value, its logarithm, or its log odds. A step is measured in between-period standard deviations,
which are those of a period's mean noise: √(effect² + sampling error²).
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

FIRST_DAY = pd.Timestamp("2024-01-01")  # a Monday
WEEK = pd.Timedelta(weeks=1)


def _chain(shift, noise, rng):
    a = shift["a"] + noise()
    b = 0.8 * a + shift["b"] + noise()
    return {"a": a, "b": b, "c": 1.5 * b + shift["c"] + noise()}


def _curved(shift, noise, rng):
    a, b = shift["a"] + noise(), shift["b"] + noise()
    c = a + 0.4 * a**2 + shift["c"] + noise()
    d = 2 * np.tanh(a) + 0.5 * a * b + shift["d"] + noise()
    return {"a": a, "b": b, "c": c, "d": d, "e": c - d + shift["e"] + noise()}


def _shop(shift, noise, rng):
    size = len(shift["channel"])
    ads = rng.random(size) < expit(2 * shift["channel"] - 0.4)
    channel = np.where(ads, "ads", rng.choice(["search", "mail"], size))
    items = rng.poisson(np.exp(np.where(ads, 1.2, 1.6) + 0.5 * shift["items"]))
    price = np.exp(3 - 0.3 * ads + 0.5 * (shift["price"] + noise()))
    return {"channel": channel, "items": items, "price": price, "revenue": items * price}


def _wide(shift, noise, rng):
    columns = {}
    for k in range(10):
        causes = [columns[f"x{j}"] for j in (k - 1, k - 3) if j >= 0]
        columns[f"x{k}"] = 0.5 * sum(causes) + shift[f"x{k}"] + noise()
    return columns


_WIDE = "; ".join(f"x{j} -> x{k}" for k in range(10) for j in (k - 1, k - 3) if j >= 0)
#: Each graph, its generator, the nodes that can change, and its target.
MODELS = {
    "chain": ("a -> b -> c", _chain, list("abc"), "c"),
    "curved": ("a -> c -> e; a -> d -> e; b -> d", _curved, list("abcde"), "e"),
    "shop": (
        "channel -> items -> revenue; channel -> price -> revenue",
        _shop,
        ["channel", "items", "price"],
        "revenue",
    ),
    "wide": (_WIDE, _wide, [f"x{k}" for k in range(10)], "x9"),
}


@dataclass(frozen=True)
class Design:
    """``effect`` is the periods' standard deviation, in that of a row's noise."""

    model: str = "chain"
    n_rows: int = 300
    reference: int = 8
    effect: float = 0.15
    autocorrelation: float = 0.0
    unequal: bool = False
    heavy_tails: bool = False
    n_periods: int = 52

    @property
    def graph(self):
        return MODELS[self.model][0]

    @property
    def nodes(self):
        return MODELS[self.model][2]

    @property
    def target(self):
        return MODELS[self.model][3]

    @property
    def between(self):
        return np.sqrt(self.effect**2 + 1 / self.n_rows)


DESIGNS = {
    "chain": Design(),
    "chain, no period effects": Design(effect=0.0),
    "chain, large effects": Design(effect=0.5),
    "chain, 3,000 rows": Design(n_rows=3_000, effect=0.1),
    "chain, 30 rows": Design(n_rows=30, effect=0.3),
    "chain, 7 rows": Design(n_rows=7, effect=0.3),
    "chain, 1 row": Design(n_rows=1, reference=20),
    "chain, reference 4": Design(n_rows=1_000, reference=4),
    "chain, reference 16": Design(reference=16),
    "chain, unequal sizes": Design(unequal=True),
    "chain, heavy tails": Design(n_rows=7, effect=0.3, heavy_tails=True),
    "chain, autocorrelation 0.5": Design(autocorrelation=0.5),
    "chain, autocorrelation 0.8": Design(autocorrelation=0.8),
    "curved": Design("curved"),
    "shop": Design("shop", n_rows=500, effect=0.1),
    "wide": Design("wide", n_rows=200, reference=12),
}


def _period_effects(design, rng):
    effects, rho = rng.standard_normal(design.n_periods), design.autocorrelation
    for k in range(1, design.n_periods):
        effects[k] = rho * effects[k - 1] + np.sqrt(1 - rho**2) * effects[k]
    return design.effect * effects


def timeline(design, seed, steps=()):
    """A table with a column "date". ``steps`` are (node, first period, period after, size)."""
    rng = np.random.default_rng(seed)
    factors = rng.lognormal(0, 0.8 * design.unequal, design.n_periods)
    sizes = np.maximum(np.rint(design.n_rows * factors).astype(int), 1)
    period = np.repeat(np.arange(design.n_periods), sizes)
    day = np.concatenate([np.arange(size) * 7 // size for size in sizes])
    shifts = {node: _period_effects(design, rng) for node in design.nodes}
    for node, start, end, size in steps:
        shifts[node][start:end] += size * design.between

    def noise():
        if design.heavy_tails:
            return rng.standard_t(3, len(period)) / np.sqrt(3)
        return rng.standard_normal(len(period))

    by_row = {node: shift[period] for node, shift in shifts.items()}
    columns = MODELS[design.model][1](by_row, noise, rng)
    dates = FIRST_DAY + pd.to_timedelta(7 * period + day, unit="D")
    return pd.DataFrame({"date": dates, **columns})


def random_step(design, seed, size=4.0):
    """A lasting step, up or down, in any node, from any period but the last eight."""
    rng = np.random.default_rng((seed, 1))
    start = int(rng.integers(design.reference, design.n_periods - 8))
    return str(rng.choice(design.nodes)), start, None, size * rng.choice([-1, 1])
