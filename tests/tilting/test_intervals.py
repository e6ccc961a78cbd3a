"""Intervals: their width against slow oracles, and when none is claimed."""

import numpy as np
import pandas as pd
import pytest

from skshift import MeanStressExplainer


def sample(n, gaps=False):
    rng = np.random.default_rng(0)
    x, other, noise = rng.normal(size=(3, n))
    X = pd.DataFrame({"x": x, "other": other, "kind": np.where(x + other > 0, "a", "b")})
    if gaps:
        X = X.mask(np.tile(other[:, None] > 0.8, 3) & [True, False, True])
    return X, np.tanh(x) + other + noise, np.tanh(x) + other


def width(table):
    return (table["high"] - table["low"]).to_numpy()


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_binned_intervals_match_those_from_the_rows(gaps, weighted):
    X, y, predicted = sample(3000, gaps)
    weights = np.random.default_rng(1).uniform(0, 2, 3000).round(1) if weighted else None
    stress = MeanStressExplainer(n_taus=7).fit(X, y, predicted, weights)
    for row in (2, 5, 15):
        at = stress.influence_.iloc[row]
        target = at.target if at.level is None else {at.level: at.target}
        slow = stress.stress({at.feature: target}).summary()
        fast = pd.DataFrame([at, stress.performance_.iloc[row]])
        np.testing.assert_allclose(slow.stressed, [at.influence, fast.value.iloc[1]], atol=1e-9)
        np.testing.assert_allclose(width(slow), width(fast), rtol=0.01)


@pytest.mark.parametrize("settings", [{}, {"hold": ["other"]}])
def test_subsampling_agrees_with_the_closed_form(settings):
    X, y, predicted = sample(2000, gaps=True)
    closed, resampled = (
        MeanStressExplainer(features=["x"], n_taus=3, tail=0.3, interval=interval, **settings).fit(
            X, y, predicted
        )
        for interval in ("auto", "subsample")
    )
    np.testing.assert_array_equal(closed.influence_.influence, resampled.influence_.influence)
    np.testing.assert_allclose(width(resampled.influence_), width(closed.influence_), rtol=0.2)
    np.testing.assert_allclose(width(resampled.performance_), width(closed.performance_), rtol=0.2)


def test_subsampling_counts_the_variance_of_the_most_extreme_row():
    x = np.append(np.random.default_rng(0).normal(size=999), 4)
    closed, resampled = (
        MeanStressExplainer(n_taus=3, tail=0.4, interval=interval).fit(x[:, None], x**6).influence_
        for interval in ("auto", "subsample")
    )
    np.testing.assert_allclose(width(resampled), width(closed), rtol=0.2)


def test_a_metric_without_a_derivative_gets_an_interval_of_the_right_size():
    def own(y_true, y_pred, sample_weight):
        return np.average(np.abs(y_true - y_pred), weights=sample_weight)

    stress = MeanStressExplainer(scoring=[own, "neg_mean_absolute_error"], n_taus=9, tail=0.2)
    ratio = np.divide(*width(stress.fit(*sample(4000)).performance_).reshape(-1, 2).T)
    assert 0.8 < np.nanmedian(ratio) < 1.6


def test_the_width_at_the_mean_is_that_of_a_regression_estimate():
    X, y, _ = sample(20_000)
    table = MeanStressExplainer(features=["x"]).fit(X, y).influence_
    residuals = y - np.polyval(np.polyfit(X.x, y, 1), X.x)
    assert width(table)[20] == pytest.approx(2 * 1.96 * residuals.std() / 20_000**0.5, rel=0.01)
    assert table.query("abs(tau) <= 0.5").low.notna().all()


def test_no_interval_is_claimed_where_few_rows_carry_the_weight():
    X, y, _ = sample(300)
    table = MeanStressExplainer(features=["x"], n_taus=3).fit(X, y).influence_
    assert table.low.isna().tolist() == [True, False, True]
    assert table.influence.notna().all()
    X.loc[0, "x"] = 1e6
    assert np.isnan(MeanStressExplainer(features=["x"]).fit(X, y).influence_.low.iloc[-1])


def test_a_perfect_accuracy_is_not_claimed_to_be_certain():
    X, y, _ = sample(300)
    table = MeanStressExplainer(features=["x"], n_taus=3).fit(X, y > 0, y > 0).performance_
    assert table.loc[1, ["value", "low", "high"]].tolist() == pytest.approx([1, 0.99, 1], abs=1e-3)
