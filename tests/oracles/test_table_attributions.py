"""Intervals of attributions below categories, against a bootstrap of the brute-force values."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression

from skshift import DistributionChangeAttributor
from skshift.statistics import ModelScore, Quantile, Share

TRIANGLE = "a -> b -> t; a -> t"
SEEDS = range(16)
#: Default intervals take their variance from 31 replicates.
T_31 = stats.t.ppf(0.975, 31)


def sample(seed, sizes=(450, 550)):
    """Two flags and a number, each with a changed mechanism."""
    rng, y = np.random.default_rng(seed), np.repeat([0, 1], sizes)
    a = 1 * (rng.random(len(y)) < 0.4 + 0.15 * y)
    b = 1 * (rng.random(len(y)) < 0.3 + 0.2 * a + 0.15 * y)
    return pd.DataFrame({"a": a, "b": b, "t": rng.normal(1 + a + 1.5 * b + 0.3 * y)}), y


def mixed_weights(X, y, counts, coalition):
    """Weights that give the rows the coalition's law, P(a) P(b | a) P(t | a, b).

    ``counts`` has a row for each resample, which says how often it holds each row of ``X``.
    """
    cell = (2 * X.a + X.b).to_numpy()
    tables = [((counts * (y == s)) @ np.eye(4)[cell]).reshape(-1, 2, 2) for s in (0, 1)]
    for_a, for_b, for_t = (tables[node in coalition] for node in "abt")
    chance_of_a = for_a.sum(axis=2, keepdims=True) / for_a.sum(axis=(1, 2), keepdims=True)
    chance_of_b = for_b / for_b.sum(axis=2, keepdims=True)
    per_row = (chance_of_a * chance_of_b / for_t).reshape(-1, 4)[:, cell]
    return per_row * counts * (y == ("t" in coalition))


def resamples(y, seed, n_resamples=100):
    rng = np.random.default_rng((seed, 1))  # a stream apart from the one that made the rows
    return np.hstack([rng.multinomial(n, np.full(n, 1 / n), n_resamples) for n in np.bincount(y)])


@pytest.fixture
def bootstrap_errors(shapley):
    """Return the spread of the Shapley values of ``statistic(X, weights)`` over resamples."""

    def errors(X, y, statistic, seed, n_resamples=100):
        counts = resamples(y, seed, n_resamples)
        values = shapley(lambda members: statistic(X, mixed_weights(X, y, counts, members)), "abt")
        return values.std(axis=1, ddof=1)

    return errors


def half_widths(X, y, **options):
    why = DistributionChangeAttributor(TRIANGLE, players="all", **options).fit(X, y)
    return (why.intervals_.high - why.intervals_.low).to_numpy() / 2


def mean(X, weights):
    return weights @ X.t.to_numpy()


def variance(X, weights):
    return weights @ X.t.to_numpy() ** 2 - mean(X, weights) ** 2


def upper_tercile(X, weights):
    order = np.argsort(X.t.to_numpy())
    return X.t.to_numpy()[order][np.argmax(weights[:, order].cumsum(axis=1) >= 2 / 3, axis=1)]


@pytest.mark.parametrize(
    ("statistic", "by_hand"),
    [("mean", mean), ("variance", variance), (Quantile(2 / 3), upper_tercile)],
    ids=["mean", "variance", "quantile"],
)
def test_a_statistic_has_the_bootstraps_error(bootstrap_errors, assert_widths, statistic, by_hand):
    assert_widths(
        [half_widths(*sample(seed), statistic=statistic) for seed in SEEDS],
        [T_31 * bootstrap_errors(*sample(seed), by_hand, seed) for seed in SEEDS],
    )


def test_the_share_of_a_category_has_the_bootstraps_error(bootstrap_errors, assert_widths):
    def share(X, weights):
        return weights @ (X.t == "high").to_numpy()

    found, expected = [], []
    for seed in SEEDS:
        X, y = sample(seed)
        X["t"] = np.array(["low", "middle", "high"])[np.digitize(X.t, [1.5, 2.5])]
        found.append(half_widths(X, y, statistic=Share("high")))
        expected.append(T_31 * bootstrap_errors(X, y, share, seed))
    assert_widths(found, expected)


def test_a_models_score_has_the_bootstraps_error(bootstrap_errors, assert_widths):
    training, _ = sample(100)
    model = LinearRegression().fit(training[["a"]], training.t - 1)

    def score(X, weights):
        return -weights @ (X.t.to_numpy() - model.predict(X[["a"]])) ** 2

    statistic = ModelScore(model, "neg_mean_squared_error")
    assert_widths(
        [half_widths(*sample(seed), statistic=statistic) for seed in SEEDS],
        [T_31 * bootstrap_errors(*sample(seed), score, seed) for seed in SEEDS],
    )


def test_a_total_and_its_row_count_have_the_error_of_rows_that_arrive_at_random(
    shapley, assert_widths
):
    def poisson_errors(X, y, seed):
        counts = np.random.default_rng((seed, 1)).poisson(size=(100, len(y)))

        def total(coalition):
            n_rows = counts @ (y == ("rows" in coalition))
            return n_rows * mean(X, mixed_weights(X, y, counts, coalition))

        return shapley(total, ["a", "b", "t", "rows"]).std(axis=1, ddof=1)

    found = np.array([half_widths(*sample(seed), statistic="sum") for seed in SEEDS])
    errors = np.array([poisson_errors(*sample(seed), seed) for seed in SEEDS])
    assert_widths(found[:, :3], T_31 * errors[:, :3])
    assert_widths(found[:, 3:], 1.96 * errors[:, 3:])  # a count's variance needs no replicates


def test_bca_intervals_are_as_wide_as_a_plain_bootstraps(bootstrap_errors, assert_widths):
    # A few hundred resamples place the limits of an 80% interval well, but not those of a 95% one.
    X, y = sample(0)
    options = {"interval": "bca", "n_resamples": 300, "confidence_level": 0.8}
    assert_widths(
        half_widths(X, y, method="simulation", n_draws=2048, **options),
        stats.norm.ppf(0.9) * bootstrap_errors(X, y, mean, 0, n_resamples=2000),
    )
