"""Targets are reached, by the weights nearest to the original ones."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.spatial import Delaunay
from scipy.special import softmax, xlogy

from skshift import MeanStressExplainer

HARD_COLUMNS = {
    "gaussian": lambda rng, n: rng.normal(size=n),
    "lognormal": lambda rng, n: rng.lognormal(0, 3, n),
    "mirrored lognormal": lambda rng, n: -rng.lognormal(0, 3, n),
    "outlier": lambda rng, n: np.append(rng.normal(size=n - 1), 1e6),
    "two outliers": lambda rng, n: np.append(rng.normal(size=n - 2), [-1e6, 1e6]),
    "cauchy": lambda rng, n: rng.standard_cauchy(n),
    "sparse": lambda rng, n: rng.exponential(size=n) * (np.arange(n) % 20 == 0),
    "rare": lambda rng, n: 1.0 * (np.arange(n) % 125 == 0),
    "counts": lambda rng, n: 1.0 * rng.poisson(2, n),
    "tiny": lambda rng, n: 1e-6 * rng.normal(size=n),
    "huge": lambda rng, n: 2.0**40 * rng.normal(size=n),
}


@pytest.mark.parametrize("kind", HARD_COLUMNS)
def test_curves_match_weights_worked_out_row_by_row(kind):
    rng = np.random.default_rng(0)
    x, y = HARD_COLUMNS[kind](rng, 5000), rng.normal(size=5000)
    y += x > np.median(x)
    stress = MeanStressExplainer().fit(x[:, None], y)
    table = stress.influence_
    assert table.feasible.all()
    assert (np.diff(table.target) > 0).all()
    weights = softmax(table.xi.to_numpy()[:, None] * (x - table.target.to_numpy()[:, None]), axis=1)
    np.testing.assert_allclose(weights @ x, table.target, atol=1e-9 * x.std(), rtol=0)
    np.testing.assert_allclose(weights @ y, table.influence, atol=1e-9, rtol=0)
    np.testing.assert_allclose(1 / (weights**2).sum(axis=1), table.ess, rtol=1e-8)
    np.testing.assert_allclose(xlogy(weights, weights * len(x)).sum(axis=1), table.kl, atol=1e-9)
    for end in (0, 40):
        alone = stress.stress({0: table.target[end]})
        np.testing.assert_allclose(alone.weights, len(x) * weights[end], rtol=1e-6, atol=1e-12)


@given(
    st.lists(st.floats(-1e6, 1e6).map(lambda value: round(value, 4)), min_size=2, max_size=30),
    st.integers(0, 100),
)
def test_every_grid_target_is_reached_under_any_base_weights(values, seed):
    x, base = np.array(values), np.random.default_rng(seed).lognormal(0, 2, len(values))
    stress = MeanStressExplainer(n_taus=3).fit(x[:, None], x, sample_weight=base)
    weights = base[:, None] * stress.transform(x[:, None]) / base.sum()
    slack = 1e-8 * x.std() + 1e-14 * np.abs(x).max()
    np.testing.assert_allclose(x @ weights, stress.influence_.target[::2], atol=slack, rtol=0)


@pytest.mark.filterwarnings("ignore:Values in x were outside bounds")
def test_joint_weights_match_a_general_constrained_optimiser():
    rng = np.random.default_rng(1)
    X, base = rng.normal(size=(25, 2)), rng.uniform(0.5, 2, 25)
    base /= base.sum()
    terms = np.vstack([np.ones(25), X.T, (X[:, 0] - 0.3) ** 2])
    best = minimize(
        lambda w: xlogy(w, w / base).sum(),
        base,
        jac=lambda w: np.log(w / base) + 1,
        bounds=[(1e-9, 1)] * 25,
        constraints={"type": "eq", "fun": lambda w: terms @ w - [1, 0.3, -0.2, 0.5]},
        tol=1e-14,
    )
    stress = MeanStressExplainer().fit(X, X[:, 0], sample_weight=base)
    scenario = stress.stress({0: 0.3, 1: -0.2}, variances={0: 0.5})
    np.testing.assert_allclose(scenario.weights / 25, best.x, atol=1e-6)
    assert scenario.kl == pytest.approx(best.fun)


def test_correlated_gaussians_match_the_closed_form():
    covariance, target = np.array([[1, 0.95], [0.95, 1]]), np.array([0.5, 0.3])
    X = np.random.default_rng(0).multivariate_normal([0, 0], covariance, 200_000)
    scenario = MeanStressExplainer(n_taus=3).fit(X, X[:, 0] ** 2).stress(dict(enumerate(target)))
    xi = np.linalg.solve(covariance, target)
    np.testing.assert_allclose(scenario.weights @ X / len(X), target, atol=1e-10)
    np.testing.assert_allclose(scenario.xi, xi, rtol=0.02)
    assert scenario.kl == pytest.approx(xi @ target / 2, rel=0.02)
    assert scenario.influence.item() == pytest.approx(1.25, rel=0.02)


@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (2.0**32, 0), (1, 1e9)])
def test_units_do_not_matter(scale, offset):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 2))
    y = np.sin(X[:, 0]) + X[:, 1]
    plain, moved = (
        MeanStressExplainer(features=[0, (0, 1)], n_taus=3).fit(data, y).influence_
        for data in (X, X * scale + offset)
    )
    columns = ["influence", "low", "high", "kl"]
    np.testing.assert_allclose(moved[columns], plain[columns], atol=1e-5)


def test_tau_runs_between_the_quantiles_and_weights_act_as_repeats():
    rng = np.random.default_rng(0)
    x, counts = rng.gamma(3, size=300), rng.integers(0, 4, 300)
    stress = MeanStressExplainer(n_taus=3, tail=0.1).fit(x[:, None], x, sample_weight=0.37 * counts)
    repeated = x.repeat(counts)
    expected = [np.quantile(repeated, 0.1), repeated.mean(), np.quantile(repeated, 0.9)]
    np.testing.assert_allclose(stress.influence_.target, expected)


def test_a_rare_level_is_stressed_both_ways():
    X = pd.DataFrame({"kind": np.where(np.arange(1000) < 8, "rare", "common")})
    table = MeanStressExplainer(n_taus=3).fit(X, np.arange(1000.0)).influence_
    np.testing.assert_allclose(table.query("level == 'rare'").achieved, [0.0004, 0.008, 0.16])
    np.testing.assert_allclose(table.query("level == 'common'").achieved, [0.84, 0.992, 0.9996])


def test_joint_cells_are_feasible_exactly_inside_the_convex_hull():

    X = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.95], [0.95, 1]], 1000)
    table = MeanStressExplainer(features=[(0, 1)], n_taus=11).fit(X, X[:, 0]).influence_
    targets = np.array(table.target.tolist())
    inside = Delaunay(X).find_simplex(targets) >= 0
    np.testing.assert_array_equal(table.feasible, inside)
    assert table.influence[~inside].isna().all()
    np.testing.assert_allclose(table.influence[inside], targets[inside, 0], atol=1e-8)


def test_an_unreachable_target_is_refused_with_the_reachable_range():
    X = pd.DataFrame({"a": [0.0, 4, 0, 1], "b": [0.0, 0, 4, 1]})
    stress = MeanStressExplainer().fit(X, X.a)
    with pytest.raises(ValueError, match=r"a to 5\. Its reachable range is 0 to 4\."):
        stress.stress({"a": 5})
    with pytest.raises(ValueError, match=r"targets for a, its reachable range is 0 to 1\."):
        stress.stress({"a": 3, "b": 3})
    np.testing.assert_allclose(stress.stress({"a": 4}).weights, [0, 4, 0, 0], atol=1e-8)
