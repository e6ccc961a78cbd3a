"""The default table adds up, and says how sure each value is."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.base import clone
from sklearn.linear_model import LinearRegression

from skshift import DistributionChangeAttributor, MechanismChangeDetector
from skshift.statistics import ModelScore


def unexplained_share(why):
    return abs(why.unexplained_) / max(abs(why.observed_change_), why.attributions_.abs().sum())


@settings(max_examples=10)
@given(st.integers(0, 10_000), st.sampled_from([0, 0.08, 0.5]))
def test_a_right_graph_adds_up_with_an_interval_for_every_ancestor(seed, shift):
    rng, y = np.random.default_rng(seed), np.repeat([0, 1], [700, 400])
    a, b = rng.normal(1 + shift * y), rng.normal(1, 1, len(y))
    m = rng.normal(a * b + shift * y)
    X = pd.DataFrame({"a": a, "b": b, "m": m, "t": rng.normal(m + b), "beside": rng.normal(a)})
    why = DistributionChangeAttributor("a -> m <- b -> t <- m; a -> beside", target="t").fit(X, y)
    table = why.summary().drop("beside")
    assert unexplained_share(why) <= 0.021
    assert ((table.low <= table.attribution) & (table.attribution <= table.high)).all()
    assert (table.low < table.high).all()
    assert why.intervals_.loc["beside"].isna().all()


def test_small_changes_are_covered_whether_or_not_they_are_detected():
    y, hits, detected = np.repeat([0, 1], 500), [], []
    for seed in range(15):
        steps = np.random.default_rng(seed).normal(0.1 * y[:, None], size=(len(y), 4))
        X = pd.DataFrame(steps.cumsum(axis=1), columns=list("abcd"))
        why = DistributionChangeAttributor("a -> b -> c -> d").fit(X, y)
        hits += list((why.intervals_.low < 0.1) & (why.intervals_.high > 0.1))
        detected += list(why.detector_.changed_)
    assert np.mean(detected) < 0.3
    assert np.mean(hits) >= 0.87


@pytest.mark.parametrize("noise", [0, 0.3])
def test_a_missing_edge_stays_unexplained(explain, rng, y, noise):
    a = rng.normal(size=len(y))
    b = 0.6 * y * a + rng.normal(0, 1 - 0.2 * y)
    why = explain("a -> t <- b", {"a": a, "b": b, "t": rng.normal(a * b, noise)})
    assert why.unexplained_ == pytest.approx(0.6, abs=0.1)
    assert why.intervals_.high["b"] > 0.5


def test_whales_that_no_test_sees_still_count(explain, rng, y):
    big = rng.random(len(y)) < 0.3
    spend = (1 + big) * rng.lognormal(size=len(y))
    spend[-3:] *= 1000
    why = explain("big -> spend", {"big": big, "spend": spend})
    assert why.attributions_["spend"] == pytest.approx(why.observed_change_, rel=0.1)
    assert why.intervals_.low["spend"] < 0


def test_few_groups_give_wide_intervals_and_one_gives_none(explain, rng, y):
    x = rng.normal(y)
    columns = {"x": x, "t": rng.normal(x)}
    by_row, by_three, by_one = (
        explain("x -> t", columns, groups) for groups in (None, 3 * y + np.arange(len(y)) % 3, y)
    )
    assert by_three.attributions_["x"] == pytest.approx(1, abs=0.1)
    assert np.ptp(by_three.change_interval_) > 0.5 * np.ptp(by_row.change_interval_)
    assert by_three.intervals_.notna().all(axis=None)
    assert by_one.attributions_["x"] == pytest.approx(1, abs=0.1)
    assert by_one.intervals_.isna().all(axis=None)
    assert np.isnan(by_one.change_interval_).all()
    assert by_one.summary().detail.str.contains("one group").all()


def test_the_change_interval_is_welchs(chain):
    X, y = chain(400)
    why = DistributionChangeAttributor("a -> b -> c", confidence_level=0.9).fit(X[150:], y[150:])
    welch = stats.ttest_ind(X.c[400:], X.c[150:400], equal_var=False).confidence_interval(0.9)
    np.testing.assert_allclose(why.change_interval_, welch, rtol=1e-3)


@pytest.mark.parametrize(("statistic", "function"), [("std", np.std), ("median", np.median)])
def test_the_change_interval_agrees_with_a_bootstrap(chain, statistic, function):
    X, y = chain(1500)
    why = DistributionChangeAttributor("a -> b -> c", statistic=statistic).fit(X, y)
    again = stats.bootstrap(
        (X.c[y == 0], X.c[y == 1]),
        lambda old, new, axis: function(new, axis=axis) - function(old, axis=axis),
        n_resamples=500,
        method="basic",
        rng=0,
    )
    assert np.ptp(why.change_interval_) == pytest.approx(3.92 * again.standard_error, rel=0.25)


@pytest.mark.parametrize("options", [{}, {"interval": "bca", "n_resamples": 20}])
def test_a_row_count_has_the_error_of_random_arrivals(rng, options):
    y = np.repeat([0, 1], [480, 520])
    X = pd.DataFrame({"t": rng.normal(10, 1, len(y))})
    why = DistributionChangeAttributor(statistic="sum", **options).fit(X, y)
    count = why.summary().loc["(row count)"]
    assert (count.high - count.low) / 2 == pytest.approx(1.96 * 10 * np.sqrt(1000), rel=0.03)
    assert count.status == "not_detected"
    assert np.ptp(why.change_interval_) / 2 == pytest.approx(1.96 * np.sqrt(101_000), rel=0.03)


def test_equally_many_groups_are_a_fixed_count(explain, rng, y):
    why = explain(None, {"t": rng.normal(10, 1, len(y))}, np.arange(len(y)) // 200, statistic="sum")
    assert np.ptp(why.intervals_.loc["(row count)"]) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(("shift", "verdict"), [(0, "show no change"), (0.8, "changed too")])
def test_late_labels_are_told_from_a_changed_rule(explain, rng, y, shift, verdict):
    X = pd.DataFrame({"x": rng.normal(size=len(y))})
    X["t"] = rng.normal(X.x + shift * y)
    score = ModelScore(LinearRegression().fit(X[["x"]][:2000], X.t[:2000]), "r2")
    late = X.assign(t=X.t.mask(rng.random(len(y)) < 0.5 * y))
    row = explain("x -> t", late, statistic=score).summary().loc["t"]
    assert (row.kind, row.detail.endswith(verdict)) == ("missingness", True)
    assert (row.high < 0) == bool(shift)


def test_rows_average_to_the_values_of_nodes_that_do_not_play(chain):
    X, y = chain(shifts=(0, 0, 0), seed=3)
    why = DistributionChangeAttributor("a -> b -> c").fit(X, y)
    assert why.attributions_.any()
    np.testing.assert_allclose(why.transform(X[y == 1]).mean(), why.attributions_, atol=1e-9)


def interrupt(child, parents, is_new):
    raise KeyboardInterrupt


@pytest.mark.parametrize("estimator", [DistributionChangeAttributor(), MechanismChangeDetector()])
def test_an_interrupted_refit_leaves_the_earlier_fit_whole(chain, estimator):
    X, y = chain()
    fitted = clone(estimator).fit(X, y)
    summary, rows = fitted.summary(), fitted.transform(X)
    with pytest.raises(KeyboardInterrupt):
        fitted.set_params(test=interrupt).fit(X[["c", "a"]], 1 - y)
    pd.testing.assert_frame_equal(fitted.summary(), summary)
    pd.testing.assert_frame_equal(fitted.transform(X), rows)
