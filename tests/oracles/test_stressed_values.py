"""The stress explainer, against a tilt found by bisection and a jackknife that solves it again."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from skshift import MeanStressExplainer

N_ROWS = 600


def sample(weighted, grouped):
    """A feature, outcomes, predictions, weights and groups of five rows that share some noise."""
    rng, groups = np.random.default_rng(0), np.arange(N_ROWS) // (5 if grouped else 1)
    other, noise = 0.6 * rng.normal(size=(2, N_ROWS)) + rng.normal(size=(2, N_ROWS))[:, groups]
    x = rng.uniform(-2, 2, N_ROWS)
    weights = rng.choice([1.0, 1.0 + 3 * weighted], N_ROWS)
    predicted = 1.5 * x + other
    return x, predicted + noise, predicted, weights, groups


def tilt(x, weights, target):
    """The weights ∝ w exp(ξ x) under which x has the target for its mean, and ξ."""
    xi = optimize.brentq(lambda xi: weights * np.exp(xi * x) @ (x - target), -5, 5, xtol=1e-13)
    return weights * np.exp(xi * x) / (weights @ np.exp(xi * x)), xi


def regression_values(y, predicted, shares):
    """The influence, R² and the negative absolute error."""
    unexplained = shares @ (y - predicted) ** 2 / (shares @ (y - shares @ y) ** 2)
    return [shares @ predicted, 1 - unexplained, -shares @ np.abs(y - predicted)]


def classification_values(y, chances, shares):
    """The influence, the accuracy and the negative Brier score."""
    return [shares @ chances, shares @ (y == (chances > 0.5)), -shares @ (y - chances) ** 2]


def jackknife(values, x, weights, groups, target):
    """The stressed values, and their errors from leaving out each group in turn."""
    left_out = [values(tilt(x, weights * (groups != g), target)[0]) for g in np.unique(groups)]
    errors = np.sqrt((len(left_out) - 1) * np.var(left_out, axis=0))
    return values(tilt(x, weights, target)[0]), errors


@pytest.mark.parametrize("weighted", [False, True])
def test_weights_are_the_exponential_tilt(weighted):
    x, y, predicted, weights, _ = sample(weighted, grouped=False)
    stress = MeanStressExplainer(n_taus=5).fit(pd.DataFrame({"x": x}), y, predicted, weights)
    for row in stress.influence_.itertuples():
        shares, xi = tilt(x, weights, row.target)
        divergence = stats.entropy(shares, weights)
        expected = [xi, shares @ predicted, 1 / (shares @ shares), divergence]
        assert [row.xi, row.influence, row.ess, row.kl] == pytest.approx(expected, 1e-5, 1e-7)
        found = np.asarray(stress.stress({"x": row.target}).weights)
        np.testing.assert_allclose(found / found.sum(), shares, rtol=1e-5)


@pytest.mark.parametrize("task", ["regression", "classification"])
@pytest.mark.parametrize(
    ("weighted", "grouped", "level"),
    [(False, False, 0.95), (False, False, 0.8), (True, False, 0.95), (True, True, 0.95)],
    ids=["plain", "at 80%", "weights", "weights and groups"],
)
def test_curves_and_scenarios_have_the_jackknifes_error(
    assert_widths, task, weighted, grouped, level
):
    x, y, predicted, weights, groups = sample(weighted, grouped)
    by_hand, scoring = regression_values, ["r2", "neg_mean_absolute_error"]
    if task == "classification":
        y, predicted = y > 0, stats.norm.cdf(predicted / 2)
        by_hand, scoring = classification_values, ["accuracy", "neg_brier_score"]
    stress = MeanStressExplainer(n_taus=3, tail=0.35, scoring=scoring, confidence_level=level)
    stress.fit(pd.DataFrame({"x": x}), y, predicted, weights, groups if grouped else None)
    curves = pd.concat(
        [stress.influence_.rename(columns={"influence": "value"}), stress.performance_]
    ).query("tau == 1")
    target = curves.target.iloc[0]
    scenario = stress.stress({"x": target}).summary().rename(columns={"stressed": "value"})
    values, errors = jackknife(lambda w: by_hand(y, predicted, w), x, weights, groups, target)
    for table in (curves, scenario):
        np.testing.assert_allclose(table.value, values, rtol=1e-6)
        assert_widths((table.high - table.low) / 2, stats.norm.ppf((1 + level) / 2) * errors)


@pytest.mark.parametrize("grouped", [False, True])
def test_subsampled_intervals_have_the_jackknifes_error(assert_widths, grouped):
    x, y, predicted, weights, groups = sample(True, grouped)
    stress = MeanStressExplainer(
        n_taus=2, scoring=["r2", "neg_mean_absolute_error"], interval="subsample"
    )
    found = []
    for seed in range(3):
        stress.set_params(random_state=seed)
        stress.fit(pd.DataFrame({"x": x}), y, predicted, weights, groups if grouped else None)
        table = stress.stress({"x": 0.5}).summary()
        found.append((table.high - table.low) / 2)
    _, errors = jackknife(lambda w: regression_values(y, predicted, w), x, weights, groups, 0.5)
    assert_widths(found, 1.96 * errors)
