"""Targets for quantiles, and for the mean beyond them."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

from skshift import MeanStressExplainer


@pytest.fixture(scope="module")
def book():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"loss": rng.gamma(4, 250, 800), "age": rng.normal(40, 8, 800)})
    base = rng.uniform(0.5, 2, 800)
    stress = MeanStressExplainer(n_taus=2).fit(X, X.loss.rename("paid"), X.loss / 2 + X.age, base)
    return X, base / base.sum(), stress


def closed_form(x, base, level, cut, wanted=None):
    above = x > cut

    def upper(theta):
        return special.softmax(np.where(above, theta * x + np.log(base), -np.inf))

    theta = wanted and optimize.brentq(lambda t: upper(t) @ x - wanted, -1, 1, xtol=1e-16)
    return level * base * ~above / (base @ ~above) + (1 - level) * upper(theta or 0)


@pytest.mark.parametrize("wanted", [None, 2500])
def test_weights_match_the_closed_form(book, wanted):
    X, base, stress = book
    shortfalls = wanted and {"loss": {0.9: wanted}}
    scenario = stress.stress(quantiles={"loss": {0.9: 2000}}, shortfalls=shortfalls)
    expected = closed_form(X.loss.to_numpy(), base, 0.9, 2000, wanted)
    np.testing.assert_allclose(scenario.weights, 800 * expected, rtol=1e-9)
    assert scenario.achieved["0.9 quantile of loss"] == X.loss[X.loss <= 2000].max()
    assert scenario.targets.tolist() == pytest.approx([2000, wanted][: 1 + bool(wanted)])


def test_tails_and_means_together_match_a_general_optimiser(book):
    X, base, stress = book
    above = X.loss > 1900
    terms = np.array([above - 0.1, above * (X.loss - 2400) / 500, (X.age - 43) / 8])

    def weights(xi):
        return special.softmax(xi @ terms + np.log(base))

    xi = optimize.root(lambda xi: terms @ weights(xi), np.zeros(3), tol=1e-14).x
    scenario = stress.stress(
        {"age": 43}, quantiles={"loss": {0.9: 1900}}, shortfalls={"loss": {0.9: 2400}}
    )
    np.testing.assert_allclose(scenario.weights, 800 * weights(xi), rtol=1e-9)


def test_a_shortfall_alone_leaves_the_rows_below_its_quantile_alone(book):
    X, base, stress = book
    scenario = stress.stress(shortfalls={"loss": {0.9: 2300}})
    below = scenario.achieved["0.9 quantile of loss"] >= X.loss
    assert base @ below == pytest.approx(0.9, abs=0.003)
    np.testing.assert_allclose(scenario.weights[below], 800 * base[below], rtol=1e-9)
    assert np.average(X.loss[~below], weights=scenario.weights[~below]) == pytest.approx(2300)


def test_with_ties_the_quantile_reached_is_reported():
    X = pd.DataFrame({"claims": [0.0] * 70 + [1.0] * 20 + [5.0] * 10 + [np.nan] * 5})
    scenario = MeanStressExplainer().fit(X, np.arange(105)).stress(quantiles={"claims": {0.8: 3}})
    assert (scenario.targets.item(), scenario.achieved.item()) == (3, 1)
    np.testing.assert_allclose(scenario.weights[[0, 70, 90, 100]], [8 / 9, 8 / 9, 2, 1])


@pytest.mark.parametrize("name", ["prediction", "y_pred", "paid"])
def test_the_prediction_and_the_outcome_take_targets(book, name):
    X, _, stress = book
    values = X.loss if name == "paid" else X.loss / 2 + X.age
    weights = stress.stress(quantiles={name: {0.5: 700}}).weights
    assert np.average(values <= 700, weights=weights) == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"quantiles": {"loss": {0.9: 1e5}}}, r"reachable range is [\d.]+ to just below"),
        ({"shortfalls": {"loss": {0.9: 100}}}, r"shortfall of loss to 100\..*range is 1\d\d\d\."),
        ({"quantiles": {"loss": {0.5: 1500, 0.9: 900}}}, "reachable range"),
        ({"quantiles": {"loss": 2000}}, "by level"),
        ({"quantiles": {"loss": {90: 2000}}}, "between 0 and 1"),
        ({"quantiles": {"los": {0.9: 2000}}}, "Did you mean 'loss'"),
        ({"shortfalls": [1]}, "must map columns"),
    ],
)
def test_bad_tails_are_refused_by_name(book, asked, message):
    with pytest.raises(ValueError, match=message):
        book[2].stress(**asked)
