"""A mechanism that misfits the rows does not carry the answer with it."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge

from skshift import DistributionChangeAttributor, stack_samples
from skshift.statistics import ModelScore, Quantile


def covers(why, truth):
    limits = why.intervals_.loc[list(truth)]
    return ((limits.low <= list(truth.values())) & (limits.high >= list(truth.values()))).all()


def test_an_undetected_effect_is_the_overlap_weighted_difference_of_residuals(explain, rng, y):
    x = rng.normal(0.8 * y)
    t = rng.normal(2 * x + 0.03 * y)
    why = explain("x -> t", {"x": x, "t": t}, regressor=LinearRegression())
    assert not why.detector_.changed_["t"]

    chance = LogisticRegression(C=1e6).fit(x[:, None], y).predict_proba(x[:, None])[:, 1]
    residuals = t - np.polyval(np.polyfit(x, t, 1), x)
    effect = (y - chance) @ residuals / ((y - chance) @ y)
    error = np.linalg.norm((y - chance) * residuals) / ((y - chance) @ y)
    low, high = why.intervals_.loc["t"]
    assert (low + high) / 2 == pytest.approx(effect, abs=0.15 * error)
    assert (high - low) / 2 == pytest.approx(2.04 * error, rel=0.25)


@pytest.mark.parametrize("players", ["auto", "all"])
def test_a_regressor_that_learns_nothing_is_mended(explain, rng, y, players):
    x = rng.normal(y)
    m = rng.normal(x**2)
    columns = {"x": x, "m": m, "t": rng.normal(m + 0.5 * y)}
    options = {"regressor": DummyRegressor(), "players": players}
    truth = {"x": 1, "m": 0, "t": 0.5}
    found = explain("x -> m -> t", columns, **options).attributions_
    assert found.to_dict() == pytest.approx(truth, abs=0.2)
    alone = explain("x -> m -> t", columns, method="simulation", **options).attributions_
    assert abs(alone["x"] - 1) > 0.4


@pytest.mark.parametrize("players", ["auto", "detected", "all"])
def test_a_classifier_that_learns_nothing_is_corrected_by_weights(explain, rng, y, players):
    x = rng.normal(y)
    m = rng.random(len(y)) < expit(x - 0.5)
    columns = {"x": x, "m": m, "t": rng.normal(3 * m)}
    why = explain("x -> m -> t", columns, classifier=DummyClassifier(), players=players)
    assert why.attributions_.to_dict() == pytest.approx({"x": 0.61, "m": 0, "t": 0}, abs=0.13)


def test_a_misfit_goes_to_the_player_that_shifted_the_parents(explain, rng, y):
    a, b = rng.normal(y), rng.normal(0, 1 + 0.3 * y)
    columns = {"a": a, "b": b, "t": rng.random(len(y)) < expit(a - 0.5)}
    why = explain("a -> t <- b", columns, classifier=DummyClassifier())
    assert why.attributions_["a"] == pytest.approx(0.2, abs=0.04)


def test_levels_beyond_a_learners_indicators_keep_their_effects(rng):
    y, effects = np.repeat([0, 1], 6000), np.linspace(-2, 2, 400)
    tilt = np.exp(0.4 * effects) / np.exp(0.4 * effects).sum()
    store = np.r_[rng.integers(400, size=6000), rng.choice(400, 6000, p=tilt)]
    X = pd.DataFrame({"store": pd.Categorical(store), "t": rng.normal(effects[store], 0.3)})
    why = DistributionChangeAttributor("store -> t", regressor=Ridge(0.01), players="all")
    assert abs(why.fit(X, y).attributions_["t"]) < 0.03


class Ripples(RegressorMixin, BaseEstimator):
    """A model that knows a pattern too fine for a mechanism to learn from these rows."""

    def fit(self, X, y):
        self.feature_names_in_ = np.array(X.columns, dtype=object)
        return self

    def predict(self, X):
        return 3 * np.sin(9 * X["a"] * X["b"]).to_numpy()


def test_a_models_score_uses_what_the_model_knows(explain, rng, y):
    X = pd.DataFrame({"a": rng.normal(0.5 * y), "b": rng.normal(size=len(y))})
    model = Ripples().fit(X, y)
    X["t"] = model.predict(X) + rng.normal(0, 0.3 + 0.2 * y)
    why = explain("a -> t <- b", X, statistic=ModelScore(model, "neg_mean_squared_error"))
    assert why.attributions_.to_dict() == pytest.approx({"a": 0, "b": 0, "t": -0.16}, abs=0.02)
    assert (why.intervals_.high - why.intervals_.low).max() < 0.06


def test_a_relative_error_is_not_blown_up_by_draws_near_zero(explain, rng, y):
    x = rng.normal(0.4 * y)
    X = pd.DataFrame({"x": x, "t": rng.gamma(5, np.exp(0.6 * x))})
    score = ModelScore(LinearRegression().fit(X[["x"]], X.t), "neg_mean_absolute_percentage_error")
    why = explain("x -> t", X, statistic=score, players="all")
    assert abs(why.attributions_["t"]) < 0.08
    assert why.attributions_["x"] == pytest.approx(why.observed_change_, abs=0.08)


@pytest.mark.parametrize("size", [1e4, 1e9])
def test_a_rare_cause_keeps_its_large_effect(explain, rng, y, size):
    fault, load = rng.random(len(y)) < 0.005 + 0.02 * y, rng.normal(size=len(y))
    columns = {"fault": fault, "load": load, "t": rng.normal(load + size * fault)}
    why = explain("fault -> t <- load", columns)
    assert why.attributions_["fault"] == pytest.approx(why.observed_change_, rel=0.02)


@pytest.mark.parametrize("row", [3, -3])
@pytest.mark.parametrize("code", [-999, 99_999_999])
def test_one_code_in_a_parent_moves_nothing(explain, rng, y, row, code):
    x = rng.normal(20, 2, len(y))
    t = rng.normal(3 * x + y)
    x[row] = code
    assert explain("x -> t", {"x": x, "t": t}).attributions_["t"] == pytest.approx(1, abs=0.12)


def test_a_count_below_a_shifted_parent_is_covered(explain, rng, y):
    price = rng.lognormal(3 - 0.4 * y, 0.2)
    sold = rng.poisson(np.exp(2 - 0.05 * price))
    prices = np.exp(3 + 0.2 * rng.normal(size=10**6)) * np.exp([[0], [-0.4]])
    truth = np.diff(np.mean(prices * np.exp(2 - 0.05 * prices), axis=1)).item()
    with pytest.warns(UserWarning, match="extrapolation"):
        why = explain("p -> n -> t <- p", {"p": price, "n": sold, "t": price * sold}, players="all")
    assert covers(why, {"p": truth, "n": 0, "t": 0})


def test_units_do_not_move_a_quantile(explain, rng, y):
    a = rng.uniform(0, 1, len(y)) + 0.2 * y
    t = a + 1 - 0.5 * y + rng.uniform(0, 0.2, len(y))
    found = [
        explain("a -> t", {"a": a, "t": t * unit}, statistic=Quantile(0.95)).attributions_ / unit
        for unit in (0.95 / t.max(), 40.0)
    ]
    np.testing.assert_allclose(*found, atol=1e-6)


def test_explain_reads_a_classifiers_outcome_as_fit_does(chain):
    X, y = chain(800, shifts=(0.5, 0, 0.5))
    X["c"] = np.array([2, 0, 1])[np.digitize(X.c, [-1, 1])]
    score = ModelScore(LogisticRegression().fit(X[["b"]], X.c), "neg_log_loss")
    mean, scored = (
        DistributionChangeAttributor("a -> b -> c", statistic=s).fit(X, y) for s in ("mean", score)
    )
    pd.testing.assert_frame_equal(mean.explain(score).summary(), scored.summary())
    pd.testing.assert_frame_equal(scored.explain("mean").summary(), mean.summary())


def test_the_same_rows_twice_give_zeros(chain):
    rows = chain()[0]
    why = DistributionChangeAttributor("a -> b -> c").fit(*stack_samples(rows, rows))
    assert (why.attributions_ == 0).all()


def test_sorted_samples_get_the_intervals_of_shuffled_ones(chain):
    X, y = chain(1000)
    ordered = X.iloc[np.lexsort([X.a, y])]
    low, high = DistributionChangeAttributor("a -> b -> c").fit(ordered, y).intervals_.loc["a"]
    assert (high - low) / 4 == pytest.approx(np.sqrt(2 / 1000), rel=0.3)
