"""Stresses that change one mechanism, and stresses of ranks."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

from skshift import CausalGraph, MeanStressExplainer

GRAPH = "z -> x -> child; kind -> x; z -> proxy"


def draw(n, xi=0.0, seed=0):
    """Tilting a Gaussian mechanism by ξ moves its mean by ξ σ²."""
    rng = np.random.default_rng(seed)
    z, kind = rng.uniform(-2, 2, n), rng.integers(2, size=n)
    spread = 0.7 + 0.5 * kind
    x = z**2 + kind + xi * spread**2 + spread * rng.normal(size=n)
    child, proxy = np.tanh(x) + rng.normal(size=n), z**2 + rng.normal(size=n)
    X = pd.DataFrame({"z": z, "kind": np.array(["u", "v"])[kind], "x": x, "child": child})
    return X.assign(proxy=proxy), 2 * z**2 + x * (1 + kind) + child


@pytest.fixture(scope="module")
def causal():
    X, prediction = draw(8000)
    return X, prediction, MeanStressExplainer(graph=GRAPH, n_taus=5).fit(X, y_pred=prediction)


def test_a_stress_matches_the_changed_mechanism_and_leaves_its_causes(causal):
    X, _, stress = causal
    changed, prediction = draw(400_000, xi=0.6, seed=1)
    scenario = stress.stress({"x": changed.x.mean()})
    row = scenario.summary().iloc[0]
    assert row.low < prediction.mean() < row.high < row.low + 0.3
    assert np.average(X.kind == "u", weights=scenario.weights) == pytest.approx(
        (X.kind == "u").mean()
    )
    assert scenario.moves.kl["z"] < 1e-4
    assert scenario.moves.stressed["child"] == pytest.approx(changed.child.mean(), abs=0.04)


def test_a_feature_that_only_goes_with_a_cause_has_no_influence(causal):
    X, prediction, stress = causal
    plain = MeanStressExplainer(n_taus=5).fit(X, y_pred=prediction)
    assert stress.ranking_.importance["proxy"] < 0.05 * plain.ranking_.importance["proxy"]
    roots = "feature in ['z', 'kind']"
    pd.testing.assert_frame_equal(stress.influence_.query(roots), plain.influence_.query(roots))


def test_curves_scenarios_and_transform_agree(causal):
    X, prediction, stress = causal
    ends = stress.influence_.query("tau in [-1, 1]")
    weights = pickle.loads(pickle.dumps(stress)).transform(pl.from_pandas(X))
    np.testing.assert_allclose(prediction @ weights / len(X), ends.influence, rtol=1e-8)
    at = list(stress.get_feature_names_out()).index("x@+1")
    alone = stress.stress({"x": ends.target.iloc[at]})
    np.testing.assert_allclose(alone.weights, weights[:, at], rtol=1e-6)
    odd = X[:4].assign(kind="unseen", z=[1e9, np.nan, 0, 0], x=[0, 0, np.nan, 1e9])
    assert np.isfinite(stress.transform(odd)).all()


def test_several_targets_each_change_their_own_mechanism(causal):
    X, _, stress = causal
    scenario = stress.stress(
        {"x": 2.2, "kind": {"u": 0.6}}, quantiles={"proxy": {0.9: 4}}, hold=["child"]
    )
    terms = [X.x, X.kind == "u", X.proxy > 4, X.child]
    expected = [2.2, 0.6, 0.1, X.child.mean()]
    np.testing.assert_allclose(np.array(terms) @ scenario.weights / len(X), expected, rtol=1e-8)
    assert scenario.moves.kl["z"] < 1e-3


def test_shares_joint_grids_and_blocks_take_the_graph():
    X, prediction = draw(1500)
    X["band"] = pd.cut(X.x, [-9, 1, 2.5, 20], labels=["low", "mid", "high"])
    graph = CausalGraph("causes -> band; causes -> proxy", blocks={"causes": ["z", "kind"]})
    settings = {"features": ["band", ("band", "proxy")], "n_taus": 2, "tail": 0.3}
    stress = MeanStressExplainer(graph=graph, **settings).fit(X, y_pred=prediction)
    weights = stress.transform(X) / len(X)
    assert stress.influence_.feasible.all()
    np.testing.assert_allclose((X.kind == "u") @ weights, (X.kind == "u").mean(), atol=0.02)
    shares = {"low": 0.25, "mid": 0.45, "high": 0.3}
    found = stress.stress({"band": shares}).distribution("band").stressed
    assert found.to_dict() == pytest.approx(shares)


def test_a_feature_that_its_parents_determine_cannot_move():
    X, prediction = draw(500)
    X["total"] = X.z + 2 * X.x
    stress = MeanStressExplainer(graph="z -> total; x -> total", features=["total"], n_taus=3)
    stress.fit(X, y_pred=prediction)
    np.testing.assert_allclose(stress.influence_.influence, prediction.mean())
    with pytest.raises(ValueError, match=r"own mechanism, with z, x left alone.*reachable range"):
        stress.stress({"total": X.total.mean() + 1})


def test_the_reachable_range_through_a_graph_is_that_of_the_mechanism():
    X = pd.DataFrame({"site": ["a"] * 50 + ["b"] * 50, "x": [0, 1] * 25 + [10, 13] * 25})
    stress = MeanStressExplainer(graph="site -> x -> y").fit(X, X.x.rename("y"))
    with pytest.raises(ValueError, match=r"reachable range is 5 to 7\."):
        stress.stress({"x": 9})


@pytest.mark.parametrize(
    ("graph", "message"),
    [("z -> xx", "Did you mean 'x'"), ("z -- x", "Direct that edge"), ("y -> x", "Add it to X")],
)
def test_graphs_that_cannot_be_followed_are_refused(graph, message):
    with pytest.raises(ValueError, match=message):
        MeanStressExplainer(graph=graph).fit(*draw(50))


@pytest.fixture(scope="module")
def skewed():
    z = np.random.default_rng(0).normal(size=3000)
    return pd.DataFrame({"income": np.exp(3 * z), "log": z}), z


def test_a_shift_that_a_few_rows_carry_is_reported(skewed):
    X, z = skewed
    stress = MeanStressExplainer(n_taus=3).fit(X, y_pred=z)
    income, log = stress.influence_.query("tau == 1").itertuples()
    assert income.ess > 2000
    assert income.shift_rows < 4 < 15 < log.shift_rows
    assert income.detail == "a few rows carry the whole shift"
    scenario = stress.stress({"income": income.target})
    parts = np.abs((scenario.weights - 1) * (X.income - X.income.mean()))
    assert scenario.shift_rows == pytest.approx(parts.sum() ** 2 / (parts**2).sum())
    assert income.shift_rows == pytest.approx(scenario.shift_rows, rel=0.01)
    assert "few rows carry the whole shift" in scenario.detail
    assert (stress.influence_.low.isna() == (stress.influence_.detail != "")).all()


def test_ranks_give_one_curve_however_a_feature_is_scaled(skewed):
    X, z = skewed
    stress = MeanStressExplainer(scale="rank", n_taus=5).fit(X, y_pred=z)
    income, log = (rows for _, rows in stress.influence_.groupby("feature"))
    columns = ["mean_rank", "influence", "low", "high", "shift_rows"]
    np.testing.assert_allclose(income[columns], log[columns], atol=1e-8)
    assert income.influence.iloc[-1] > 1.5
    weights = stress.stress({"income": income.target.iloc[3]}).weights
    assert np.average(X.income, weights=weights) == pytest.approx(income.target.iloc[3])
    assert np.average(z, weights=weights) == pytest.approx(income.influence.iloc[3])
    assert np.corrcoef(np.log(weights), X.income.rank())[0, 1] == pytest.approx(1)
    np.testing.assert_allclose(z @ stress.transform(X)[:, :2] / len(z), income.influence[[0, 4]])


@pytest.mark.parametrize("kind", ["amount", "share"])
def test_parents_stay_put_among_many_small_strata(kind):
    rng = np.random.default_rng(0)
    shop, age = rng.integers(200, size=4000), rng.normal(size=4000)
    cause = 0.5 * np.sin(shop) + 0.6 * age
    amount = np.exp(cause) * rng.gamma(2, size=4000)
    X = pd.DataFrame({"shop": shop.astype(str), "age": age, "amount": amount, "share": amount > 2})
    stress = MeanStressExplainer(graph=f"shop -> {kind}; age -> {kind}", features=[kind], n_taus=5)
    middle = stress.fit(X, y_pred=cause).influence_.query("-1 < tau < 1")
    np.testing.assert_allclose(middle.influence, cause.mean(), atol=0.05 * cause.std())
