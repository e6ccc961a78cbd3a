"""The worst scenario within a divergence, and the nearest that breaks a metric."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats
from sklearn.metrics import r2_score

from skshift import MeanStressExplainer

MSE = "neg_mean_squared_error"


def fitted(expected_loss, X, scoring=MSE, **settings):
    """An explainer whose squared errors average this, with a little noise."""
    noise = np.random.default_rng(1).uniform(0.8, 1.2, len(X))
    y = np.sqrt(np.asarray(expected_loss) * noise)
    return MeanStressExplainer(scoring=scoring, n_taus=2, **settings).fit(X, y, np.zeros(len(X)))


@pytest.fixture(scope="module")
def X():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(6000, 3)), columns=["a", "b", "idle"])
    return X.assign(proxy=X.a + rng.normal(size=6000), kind=rng.choice(["u", "v", "w"], 6000))


@pytest.fixture(scope="module")
def linear(X):
    return fitted(30 + 4 * X.a - 3 * X.b, X)


def test_a_linear_loss_gives_the_gaussian_closed_form(linear):
    worst = linear.worst_case(kl=0.125)
    _, row = list(worst.summary().iterrows())[-1]
    assert row.stressed - row.original == pytest.approx(-5 * 0.5, rel=0.04)
    assert stats.entropy(worst.weights, np.ones(6000)) == pytest.approx(0.125) == worst.kl
    assert worst.moves["shift"][["a", "b", "idle"]].tolist() == pytest.approx(
        [0.4, -0.3, 0], abs=0.03
    )
    assert worst.moved_most == "a"


def test_only_the_named_features_are_searched(linear):
    drop = linear.worst_case(0.125, "b").performance - linear.baseline_performance_
    assert drop.item() == pytest.approx(-3 * 0.5, rel=0.1)


def test_the_breaking_point_is_the_worst_case_that_reaches_the_value(linear):
    broken = linear.breaking_point(-32)
    assert broken.performance.item() == pytest.approx(-32)
    assert (
        broken.kl_interval[0] < min(broken.kl, 0.08) <= max(broken.kl, 0.08) < broken.kl_interval[1]
    )
    np.testing.assert_allclose(linear.worst_case(broken.kl).weights, broken.weights, rtol=1e-8)


@pytest.mark.parametrize(("value", "reason"), [(-500, "No shift"), (-10, "already worse")])
def test_an_unreachable_breaking_point_gives_the_range(linear, value, reason):
    with pytest.raises(ValueError, match=rf"{reason}.*reachable range is -4\d\.\d+ to -\d\d"):
        linear.breaking_point(value)


def test_noise_is_not_chased(X):
    rng = np.random.default_rng(2)
    for _ in range(5):
        stress = fitted(rng.exponential(size=1000), X[:1000])
        worst = stress.worst_case(0.3)
        row = worst.summary().iloc[-1]
        assert row.low <= row.original <= row.high
        assert row.stressed <= row.original + 1e-12
        assert "No shift" in worst.detail or "may be chance" in worst.detail


def test_a_feature_that_spreads_out_has_moved_most(X):
    worst = fitted(1 + np.abs(X.b), X).worst_case(0.05)
    assert worst.moved_most == "b"
    assert abs(worst.moves["shift"]["b"]) < 0.1 < worst.moves.spread["b"] - 1


def test_a_large_budget_ends_on_the_worst_category(X):
    worst = fitted(1 + 2 * (X.kind == "v"), X).worst_case(5, ["kind"])
    assert worst.kl == pytest.approx(-np.log((X.kind == "v").mean()), abs=0.01)
    assert worst.moves.loc["kind", ["level", "stressed"]].tolist() == ["v", pytest.approx(1)]
    assert "before the divergence is spent" in worst.detail


def test_through_a_graph_a_proxy_can_do_no_harm_and_causes_stay_put(X):
    loss = 30 + 4 * X.a - 3 * X.b
    plain, causal = (fitted(loss, X, graph=graph) for graph in (None, "a -> proxy"))
    baseline = plain.baseline_performance_.item()
    assert plain.worst_case(0.125, ["proxy"]).performance.item() < baseline - 1
    assert causal.worst_case(0.125, ["proxy"]).performance.item() > baseline - 0.15
    both = causal.worst_case(0.125, ["proxy", "b"])
    assert both.performance.item() - baseline == pytest.approx(-1.5, rel=0.1)
    assert abs(both.moves["shift"]["a"]) < 0.03


def test_r2_is_as_bad_as_a_direct_search_makes_it(X):
    x = X.a.to_numpy()
    y = x + np.random.default_rng(3).choice([-0.7, 0.7], len(x))

    def r2_along(angle):
        direction = np.cos(angle) * x - np.sin(angle) * x**2
        strength = optimize.brentq(
            lambda s: np.log(len(x)) - stats.entropy(special.softmax(s * direction)) - 0.2, 0, 9
        )
        return r2_score(y, x, sample_weight=special.softmax(strength * direction))

    worst = MeanStressExplainer(n_taus=2).fit(X[["a"]], y, x).worst_case(0.2)
    least = min(r2_along(angle) for angle in np.linspace(0, np.pi, 13))
    assert worst.performance.item() == pytest.approx(least, abs=0.01)


def test_a_metric_of_ones_own_finds_what_its_fast_twin_does(X):
    def error(y_true, y_pred, sample_weight=None):
        return np.average((y_true - y_pred) ** 2, weights=sample_weight)

    loss = 30 + 4 * X.a
    own, twin = (fitted(loss, X, one, features=["a", "b"]).worst_case() for one in (error, MSE))
    assert own.performance.item() == pytest.approx(-twin.performance.item(), abs=0.05)
    assert own.summary().low.notna().all()


def test_bad_requests_are_refused_by_name(X, linear):
    for call, message in (
        (lambda: linear.worst_case(-1), "`kl` must be"),
        (lambda: linear.breaking_point("low"), "`value` must be"),
        (lambda: linear.worst_case(features=["idel"]), "Did you mean 'idle'"),
        (lambda: linear.worst_case(features=[]), "from 1 to"),
        (lambda: linear.worst_case(model="a"), "only one model"),
        (lambda: MeanStressExplainer(n_taus=2).fit(X, X.a).worst_case(), "needs y"),
    ):
        with pytest.raises(ValueError, match=message):
            call()
