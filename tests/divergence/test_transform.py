import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import norm
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

from skshift import CausalGraph, MechanismChangeDetector, stack_samples

CHAIN = "a -> b -> c"


def chain(rng, x, s):
    b = rng.normal(x)
    return {"a": x, "b": b, "c": rng.normal((1 + 0.5 * s) * b)}


def joint_divergence(old, new):
    """KL(new ‖ old) of the normal laws with these samples' means and covariances."""
    ratio, shift = np.linalg.solve(old.cov(), new.cov()), new.mean() - old.mean()
    distance = shift @ np.linalg.solve(old.cov(), shift)
    return (np.trace(ratio) - len(ratio) - np.linalg.slogdet(ratio)[1] + distance) / 2


@pytest.mark.parametrize(
    "graph",
    [CHAIN, "c -> b -> a; c -> a", CausalGraph([("a", "rest")], blocks={"rest": ["b", "c"]})],
)
def test_divergences_sum_to_the_joint_divergence(draw, graph):
    X, y = draw(chain, 10_000)
    total = MechanismChangeDetector(graph).fit(X, y).divergences_.sum()
    assert total == pytest.approx(joint_divergence(X[y == 0], X[y == 1]), rel=0.05)


def test_a_block_of_correlated_columns_has_its_joint_divergence():
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(12, 12))
    old, new = (pd.DataFrame(rng.normal(s, 1, (4_000, 12)) @ mixing) for s in (0, 0.3))
    graph = CausalGraph(nodes=["all"], blocks={"all": list(old)})
    detector = MechanismChangeDetector(graph).fit(*stack_samples(old, new))
    assert detector.divergences_["all"] == pytest.approx(12 * 0.3**2 / 2, rel=0.1)


@pytest.mark.parametrize("weighted", [False, True])
def test_log_ratios_are_those_of_the_true_densities(draw, weighted):
    X, y = draw(chain, 8_000)
    weights = None
    if weighted:  # the new sample lacks most rows with a large c, and weights make up for them
        chance = np.where((y == 1) & (X.c > 1.5 * X.b), 0.3, 1.0)
        kept = np.random.default_rng(1).random(len(y)) < chance
        X, y, weights = X[kept], y[kept], 1 / chance[kept]
    detector = MechanismChangeDetector(CHAIN, alpha=1e-6).fit(X, y, sample_weight=weights)
    new = X[y == 1]
    logs = detector.transform(new)
    assert logs.index.equals(new.index)
    assert list(logs) == list(detector.get_feature_names_out()) == ["a", "b", "c"]
    assert not logs["b"].any()
    truths = {
        "a": norm.logpdf(new.a, 0.5) - norm.logpdf(new.a),
        "c": norm.logpdf(new.c, 1.5 * new.b) - norm.logpdf(new.c, new.b),
    }
    for node, truth in truths.items():
        assert np.sqrt(np.mean((logs[node] - truth) ** 2)) < 0.1 * truth.std()


def test_log_ratios_point_to_the_rows_behind_a_change(draw):
    def make(rng, x, s):
        shop = rng.choice(list("pqrs"), len(x))
        return {"shop": shop, "x": x, "y": rng.normal(x + 2 * s * (shop == "r"))}

    X, y = draw(make, 8_000)
    detector = MechanismChangeDetector("shop -> y; x -> y").fit(X, y)
    by_shop = detector.transform(X[y == 1])["y"].groupby(X["shop"]).mean()
    np.testing.assert_allclose(by_shop, [0, 0, 2, 0], atol=0.3)


def test_an_untestable_node_has_no_log_ratio_but_is_kept_as_stable(draw):
    X, y = draw(lambda rng, x, s: {"a": x + 50 * s, "b": rng.normal(x + 50 * s)}, 500)
    detector = MechanismChangeDetector("a -> b", domain="week").fit(X.assign(week=y))
    assert detector.summary()["lower_bound"].tolist() == [True, False]
    assert detector.transform(X).isna().mean().tolist() == [0, 1]
    assert np.isnan(detector.divergences_["b"])
    assert list(detector.set_params(output="stable").transform(X)) == ["b"]


def test_the_kind_of_table_workers_and_pickling_do_not_matter(draw):
    X, y = draw(chain, 1_000)
    detector = MechanismChangeDetector(CHAIN).fit(X, y)
    expected = detector.transform(X).to_numpy()
    from_polars = detector.transform(pl.from_pandas(X))
    from_array = MechanismChangeDetector("ordered", invariant=[1]).fit_transform(X.to_numpy(), y)
    assert isinstance(from_polars, pl.DataFrame)
    assert isinstance(from_array, np.ndarray)
    np.testing.assert_array_equal(from_polars.to_numpy(), expected)
    np.testing.assert_allclose(from_array[:, :2], expected[:, :2])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(detector)).transform(X), expected)
    np.testing.assert_array_equal(detector.set_params(n_jobs=2).fit_transform(X, y), expected)


def test_stable_output_drops_changed_columns_and_keeps_dtypes(draw):
    X, y = draw(chain)
    X = X.assign(b=X["b"].astype("Float32"), note=pd.Categorical(["ok"] * len(X)), week=y)
    detector = MechanismChangeDetector(CHAIN, alpha=1e-6, domain="week", output="stable").fit(X)
    for later in (X, X.drop(columns="week")):
        pd.testing.assert_frame_equal(detector.transform(later), X[["b", "note"]])
    assert detector.get_support().tolist() == [False, True, False, True, False]
    assert detector.get_feature_names_out().tolist() == ["b", "note"]


def test_stable_output_requires_domain(draw):
    with pytest.raises(ValueError, match="requires `domain`"):
        MechanismChangeDetector(CHAIN, output="stable").fit(*draw(chain, 50))


def test_a_pipeline_passes_its_outcome_by_and_predicts_without_the_label(draw):
    X, week = draw(chain)
    detector = MechanismChangeDetector(CHAIN, alpha=1e-6, domain="week", output="stable")
    model = make_pipeline(detector, LinearRegression()).fit(X.assign(week=week), 3 * X["b"])
    assert model[-1].feature_names_in_.tolist() == ["b"]
    np.testing.assert_allclose(model.predict(X), 3 * X["b"], atol=1e-9)
