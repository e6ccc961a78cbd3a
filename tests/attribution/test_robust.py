import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression

from skshift import DistributionChangeAttributor, datasets
from skshift._attribution._robust import _reach
from skshift._numerics import estimate_from_scores
from skshift.exceptions import OverlapError
from skshift.statistics import Quantile

CHAIN = "a -> b -> c"


def robust(X, y, graph=CHAIN, **options):
    return DistributionChangeAttributor(graph, method="robust", **options).fit(X, y)


@pytest.mark.parametrize(
    ("regressor", "classifier", "holds"),
    [
        (LinearRegression(), LogisticRegression(), True),
        (DummyRegressor(), LogisticRegression(), True),
        (LinearRegression(), DummyClassifier(), True),
        (DummyRegressor(), DummyClassifier(), False),
    ],
)
def test_either_model_may_be_wrong_but_not_both(chain, regressor, classifier, holds):
    X, y = chain(15_000, shifts=(0.5, -0.3, 0.3))
    found = robust(X, y, regressor=regressor, classifier=classifier).attributions_
    assert np.allclose(found, [0.5, -0.3, 0.3], atol=0.06) == holds


class OneAtATime(LinearRegression):
    """Not known to regress several outcomes at once."""


@pytest.mark.parametrize("statistic", ["mean", "variance"])
def test_outcomes_regressed_together_or_apart_agree(monkeypatch, statistic):
    data = datasets.make_random_graph(5, 2, n_rows=400)

    def fit(regressor):
        options = {"statistic": statistic, "regressor": regressor, "players": "all"}
        return robust(data.X, data.y, data.graph, **options).intervals_

    together = fit(LinearRegression())
    np.testing.assert_allclose(fit(OneAtATime()), together, atol=1e-9)
    monkeypatch.setattr("skshift._attribution._robust._CHUNK_VALUES", 1000)
    np.testing.assert_allclose(fit(LinearRegression()), together, atol=1e-9)


def test_a_changed_variance_acts_through_a_convex_child():
    data = datasets.make_convex(10_000)
    found = robust(data.X, data.y, data.graph, players="all").attributions_
    np.testing.assert_allclose(found, data.attributions(), atol=0.08)


@pytest.mark.parametrize("statistic", ["median", Quantile(0.95)])
def test_quantiles_come_from_a_binned_distribution(chain, statistic):
    found = robust(*chain(10_000, shifts=(0.5, 0, 0.4)), statistic=statistic).attributions_
    np.testing.assert_allclose(found, [0.5, 0, 0.4], atol=0.1)


def test_a_function_is_refused_by_name(chain):
    with pytest.raises(ValueError, match=r"function of means.*'ptp' is neither"):
        robust(*chain(), statistic=np.ptp)


@pytest.mark.parametrize("players", ["detected", "all"])
def test_samples_without_overlap_are_refused_by_name(chain, players):
    with pytest.raises(OverlapError, match=r"overlap too little.*\['a'\].*'b'"):
        robust(*chain(shifts=(5, 0, 0)), players=players)


def test_a_far_quantile_does_not_blame_a_target_whose_parents_spread():
    """The new 95th percentile lies where the old sample has a handful of rows."""
    found = []
    for seed in range(24):
        data = datasets.make_convex(2000, random_state=seed)
        why = robust(data.X, data.y, data.graph, statistic=Quantile(0.95), players="all")
        found.append(why.attributions_["latency"])
    assert np.sqrt(np.mean(np.square(found))) < 0.16


def test_a_quantile_skips_missing_targets(chain):
    X, y = chain(5000, shifts=(0.5, 0, 0.4))
    X["c"] = X["c"].mask(np.arange(len(X)) % 5 == 0)
    found = robust(X, y, statistic=Quantile(0.8)).attributions_
    np.testing.assert_allclose(found, [0.5, 0, 0.4], atol=0.12)


def test_a_heavy_bucket_moves_a_mean_by_two_standard_errors_at_most():
    scores = np.r_[np.full(399, 0.05), 1.0][None, :, None]
    moves = _reach(scores) * scores.ravel() / np.linalg.norm(scores)
    np.testing.assert_allclose(moves[[0, -1]], [0.5**0.5, 2], rtol=0.01)


def test_a_variance_made_by_a_few_buckets_has_few_degrees_of_freedom():
    even = np.random.default_rng(0).normal(size=256)
    scores = np.array([even, even + 40 * (np.arange(256) < 2)])
    found = estimate_from_scores(np.zeros(2), scores, np.zeros(256))
    assert found.freedom == pytest.approx([255, 5], rel=0.25)


def test_a_quantile_is_found_beyond_those_of_both_samples(rng):
    """The two changes cancel, so each alone moves the quantile where neither sample has it."""
    y = np.repeat([0, 1], 20_000)
    a = rng.normal(1.5 * y)
    X = pd.DataFrame({"a": a, "c": a - 1.5 * y + rng.normal(0, 0.3, len(y))})
    why = robust(X, y, "a -> c", statistic=Quantile(0.95), players="all")
    np.testing.assert_allclose(why.attributions_, [1.5, -1.5], atol=0.1)
