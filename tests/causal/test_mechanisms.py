"""Fitted mechanisms against the distributions that made their rows."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit, softmax

from skshift._causal import Learners, fit_mechanism, row_losses
from skshift._causal._quantiles import QuantileTable
from skshift._data import Column, Samples, Support
from skshift._numerics import MULTIPLIERS, FoldedRows, assign_folds

N = 12_000
U = (np.arange(4096)[None] + 0.5) / 4096


def rows_of(n_rows, weights=None):
    weights = np.ones(n_rows) if weights is None else weights
    return FoldedRows(weights, np.sort(assign_folds(Samples(np.zeros(n_rows, bool), weights), 0)))


def fit(y, *parents, levels=None):
    columns = [Column(k, x) for k, x in enumerate(parents)]
    support = Support() if levels else Support.of(y)
    return fit_mechanism(Column("y", y, levels), columns, rows_of(len(y)), support, Learners())


def draws(mechanism, *at):
    return mechanism.draw([np.full(U.shape, float(x)) for x in at], U)[0]


LAWS = {
    "heteroscedastic": lambda x: stats.norm(x, np.exp(0.5 * x)),
    "skewed money": lambda x: stats.lognorm(0.8, scale=np.exp(x)),
    "small counts": lambda x: stats.poisson(np.exp(0.8 * x)),
    "bounded counts": lambda x: stats.binom(5, expit(x)),
    "shape": lambda x: stats.gamma(np.exp(1.5 + 0.8 * x)),
    "step": lambda x: stats.norm(4 * (x > 0.3)),
}


@pytest.mark.parametrize("law", LAWS.values(), ids=LAWS)
def test_draws_follow_the_conditional_distribution(law):
    rng = np.random.default_rng(0)
    x = rng.normal(size=N)
    mechanism = fit(law(x).rvs(random_state=rng).astype(float), x)
    for at in (-1.0, 0.0, 1.0):
        drawn, truth = draws(mechanism, at), law(at)
        grid = truth.ppf(np.linspace(0.02, 0.98, 25))
        assert np.abs((drawn[:, None] <= grid).mean(axis=0) - truth.cdf(grid)).max() < 0.075
        assert drawn.min() >= truth.support()[0]
        assert drawn.max() <= truth.support()[1]
        assert (drawn == np.rint(drawn)).all() == hasattr(truth, "pmf")


@pytest.mark.parametrize("sign", [1, -1])
def test_amounts_keep_their_sign_and_their_small_quantiles(sign):
    rng = np.random.default_rng(0)
    x = rng.normal(size=N)
    drawn = sign * draws(fit(sign * rng.lognormal(1.5 * x), x), -1.5)
    assert drawn.min() > 0
    expected = stats.lognorm(1, scale=np.exp(-2.25)).ppf([0.1, 0.5, 0.9])
    np.testing.assert_allclose(np.quantile(drawn, [0.1, 0.5, 0.9]), expected, rtol=0.3)


def test_zeros_and_missing_values_have_their_own_chances():
    rng = np.random.default_rng(0)
    x = rng.normal(size=N)
    y = np.where(rng.random(N) < expit(-x), 0, rng.lognormal(0.5 * x, 0.5))
    mechanism = fit(np.where(rng.random(N) < expit(x - 2), np.nan, y), x)
    drawn = draws(mechanism, 1)
    assert np.isnan(drawn).mean() == pytest.approx(expit(-1), abs=0.03)
    assert np.mean(drawn[~np.isnan(drawn)] == 0) == pytest.approx(expit(-1), abs=0.03)
    mean, present = mechanism.expect([np.ones((1, 1))])
    assert mean.item() == pytest.approx(np.nanmean(drawn), rel=0.01)
    assert present.item() == pytest.approx(1 - np.isnan(drawn).mean(), abs=1e-3)


@pytest.mark.parametrize("rule", [lambda a, b: a + 2 * b, lambda a, b: a * b])
def test_an_identity_has_no_noise_even_beyond_the_data(rule):
    a, b = np.random.default_rng(0).poisson([[0.2], [3]], (2, 500)).astype(float)
    np.testing.assert_array_equal(draws(fit(rule(a, b), a, b), 20, 30), rule(20, 30))


def test_a_price_list_is_never_left():
    rng = np.random.default_rng(0)
    x, prices = rng.normal(size=2000), np.array([4.99, 9.99, 12.5, 49.0])
    drawn = draws(fit(prices[np.digitize(x + rng.normal(size=2000), [-1, 0, 1])], x), 0.5)
    assert set(drawn) == set(prices)


def test_categories_follow_a_numeric_parent():
    rng = np.random.default_rng(0)
    x, slopes = rng.normal(size=N), np.array([0, 1, -1, 0.5, 2])
    codes = np.argmax(np.outer(x, slopes) + rng.gumbel(size=(N, 5)), axis=1)
    mechanism = fit(codes, x, levels=tuple("abcde"))
    chances = mechanism.probabilities([np.array([[0.7]])]).ravel()
    np.testing.assert_allclose(chances, softmax(0.7 * slopes), atol=0.03)
    np.testing.assert_allclose(np.bincount(draws(mechanism, 0.7)) / U.size, chances, atol=1e-3)


def test_a_rank_draws_its_own_value_again():
    rng = np.random.default_rng(0)
    x = rng.normal(size=3000)
    y = x + rng.normal(0, np.exp(0.4 * x))
    mechanism = fit(y, x)
    ranks, widths = mechanism.ranks([x[None]], y[None])
    assert not widths.any()
    assert stats.kstest(ranks[0], "uniform").statistic < 0.02
    assert np.median(np.abs(mechanism.draw([x[None]], ranks) - y)) < 0.02


@given(st.integers(0, 1000), st.integers(5, 300), st.integers(1, 4))
def test_a_replicate_table_has_its_weighted_means(seed, n_rows, n_strata):
    rng = np.random.default_rng(seed)
    values, strata = rng.standard_cauchy(n_rows), np.arange(n_rows) % n_strata
    rows = rows_of(n_rows, rng.uniform(0.1, 3, n_rows))
    found = QuantileTable(values, strata, rows).means(np.arange(n_strata)[None], 32)
    for r, k in [(0, 0), (7, n_strata - 1), (31, 0)]:
        weights = rows.weights * MULTIPLIERS[r, rows.folds] * (strata == k)
        assert found[r, k] == pytest.approx(np.average(values, weights=weights), abs=1e-8)


def test_the_loss_of_a_number_is_its_crps():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=N), np.linspace(-2, 2, 9)
    mechanism = fit(x + rng.normal(size=N), x)
    exact = y * (2 * stats.norm.cdf(y) - 1) + 2 * stats.norm.pdf(y) - np.pi**-0.5
    found = row_losses(mechanism, [np.zeros(9)], Column("y", y), 1.0)
    np.testing.assert_allclose(found, exact, atol=0.03)
