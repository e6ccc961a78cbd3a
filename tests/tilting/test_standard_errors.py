"""The intervals, derived again slowly: by leaving each row or group out and solving anew."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

from skshift import MeanStressExplainer


def tilt(columns, base, targets):
    offsets = columns - targets

    def weights(xi):
        return special.softmax(offsets @ xi + np.log(base))

    return weights(optimize.root(lambda xi: weights(xi) @ offsets, 0 * targets).x)


def left_out_effects(value_of, units):
    """How far the value falls without each unit."""
    whole = value_of(np.ones(len(units), bool))
    return whole, np.array([whole - value_of(units != unit) for unit in np.unique(units)])


@pytest.mark.parametrize("case", ["plain", "weighted", "held", "missing", "grouped"])
def test_the_width_is_that_of_the_jackknife(case):
    rng, n = np.random.default_rng(0), 600
    x, other, noise = rng.uniform(-1, 1, (3, n))
    units = np.arange(n) // 3 if case == "grouped" else np.arange(n)
    y = x + 2 * other + noise[units]
    base = rng.uniform(0.5, 2, n) if case == "weighted" else np.ones(n)
    has_x = other < 0.5 if case == "missing" else np.ones(n, bool)
    stress = MeanStressExplainer(
        features=["x"], hold=["other"] if case == "held" else None, n_taus=3, tail=0.35
    )
    X = pd.DataFrame({"x": np.where(has_x, x, np.nan), "other": other})
    stress.fit(X, y, sample_weight=base, groups=units if case == "grouped" else None)
    found = stress.influence_.iloc[-1]

    def value_of(kept):
        moved, weights = kept & has_x, base * kept
        columns, targets = x[moved, None], np.array([found.target])
        if case == "held":
            columns = np.column_stack([x, other])[moved]
            targets = np.append(targets, np.average(other, weights=weights))
        weights[moved] = tilt(columns, base[moved], targets) * base[moved].sum()
        return np.average(y, weights=weights)

    value, effects = left_out_effects(value_of, units)
    assert found.influence == pytest.approx(value)
    assert found.high - found.low == pytest.approx(2 * 1.96 * np.linalg.norm(effects), rel=0.03)


def test_the_limits_of_a_skewed_mean_follow_the_stated_formula():
    rng, n = np.random.default_rng(0), 400
    x, y = rng.uniform(size=n), rng.lognormal(0, 1, n)
    found = MeanStressExplainer(n_taus=3).fit(x[:, None], y).influence_.iloc[1]

    def value_of(kept):
        return tilt(x[kept, None], np.ones(kept.sum()), np.array([found.target])) @ y[kept]

    value, effects = left_out_effects(value_of, np.arange(n))
    error = np.linalg.norm(effects)
    skew = (effects**3).sum() / error**3
    quantile = stats.t.ppf(0.975, n)
    shift = skew * (2 * quantile**2 + 1) / 6
    assert skew > 0.1
    assert found.high - value == pytest.approx(error * (quantile + shift * (1 + skew)), rel=0.005)
    assert value - found.low == pytest.approx(error * (quantile - shift / 4), rel=0.005)
