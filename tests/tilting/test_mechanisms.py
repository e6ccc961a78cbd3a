"""Tilts through a graph and by ranks: sums against the rows, and errors against refits."""

import numpy as np
import pandas as pd
import pytest

from skshift import MeanStressExplainer


def draw(n):
    rng = np.random.default_rng(0)
    a, b, noise = rng.uniform(-1, 1, (3, n))
    kind = rng.integers(2, size=n)
    x = a**2 + b * kind + (1 + 0.3 * a) * noise
    X = pd.DataFrame({"a": a, "b": b, "kind": kind.astype(str), "x": x, "flag": 1.0 * (x > 0.3)})
    return X, 3 * a + 2 * b + x * (1 + a) + rng.normal(size=n)


@pytest.mark.parametrize(
    ("graph", "feature"),
    [
        ("a -> x", "x"),
        ("kind -> x", "x"),
        ("a -> x; b -> x; kind -> x", "x"),
        ("a -> flag", "flag"),
    ],
)
@pytest.mark.parametrize("awkward", [False, True])
def test_a_curve_from_sums_is_that_of_the_rows(graph, feature, awkward):
    X, y = draw(12_000)
    base = np.arange(len(X)) % 4.0 if awkward else None
    if awkward:
        X[feature] = X[feature].mask(X.index % 7 == 0)
    stress = MeanStressExplainer(graph=graph, features=[feature], n_taus=3, tail=0.25)
    stress.fit(X, y, 0.9 * y + X.b, base)
    curves = pd.concat(
        [stress.influence_.rename(columns={"influence": "value"}), stress.performance_]
    )
    for target, rows in curves.groupby("target"):
        scenario = stress.stress({feature: target})
        table = scenario.summary()
        np.testing.assert_allclose(rows.value, table.stressed, atol=1e-8)
        np.testing.assert_allclose(
            rows[["ess", "kl"]], [[scenario.ess, scenario.kl]] * 2, 1e-7, 1e-9
        )
        np.testing.assert_allclose(rows.high - rows.low, table.high - table.low, rtol=0.05)


@pytest.mark.parametrize(
    ("settings", "asked"),
    [
        ({"graph": "a -> x; b -> x"}, {"means": {"x": 0.6}}),
        ({"graph": "a -> flag; b -> flag"}, {"means": {"flag": 0.65}, "hold": ["kind"]}),
        ({"scale": "rank"}, {"means": {"x": 0.7}}),
        ({"scale": "rank", "graph": "kind -> x; a -> x"}, {"means": {"x": 0.6, "a": 0.2}}),
        ({}, {"shortfalls": {"x": {0.6: 1.2}}}),
    ],
)
def test_the_width_is_that_of_solving_again_on_half_the_rows(settings, asked):
    X, y = draw(1500)
    stress = MeanStressExplainer(features=["b"], n_taus=2, **settings)
    table = stress.fit(X, y).stress(**asked).summary()
    rng = np.random.default_rng(1)
    stress.set_params(interval=None)
    halves = [
        stress.fit(X, y, sample_weight=rng.random(len(X)) < 0.5).stress(**asked).influence.item()
        for _ in range(40)
    ]
    assert (table.high - table.low).item() == pytest.approx(2 * 1.96 * np.std(halves), rel=0.25)
