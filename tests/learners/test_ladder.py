import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression

from skshift._data import Column, Samples
from skshift._learners import _glm, fit_linear, fit_mean, fit_probability
from skshift._numerics import MULTIPLIERS, FoldedRows, assign_folds, quantile_bins


def problem(n_rows, n_parents=2, seed=0):
    rng = np.random.default_rng(seed)
    weights, X = rng.uniform(0.5, 1.5, n_rows), rng.normal(size=(n_rows, n_parents))
    rows = FoldedRows(weights, np.sort(assign_folds(Samples(np.zeros(n_rows, bool), weights), 0)))
    return rng, X, [Column(k, x) for k, x in enumerate(X.T)], rows


def test_held_out_predictions_and_replicates_match_refits():
    rng, X, parents, rows = problem(2000)
    y = X @ [1, -2] + rng.normal(size=2000)
    fit = fit_linear(parents, y, rows)
    for split in rows.splits():
        weights = rows.weights.copy()
        weights[split] = 0
        expected = LinearRegression().fit(X, y, weights).predict(X[split])
        np.testing.assert_allclose(fit.held_out[split], expected, atol=1e-7)
    refits = [LinearRegression().fit(X, y, rows.weights * m[rows.folds]) for m in MULTIPLIERS]
    expected = np.array([refit.predict(X[:5]) for refit in refits])
    np.testing.assert_allclose(
        fit.predictor.predict(list(X[:5].T[:, None]), 32), expected, atol=0.01
    )
    assert expected.std(axis=0).min() > 0.015


def test_a_logistic_fit_matches_scikit_learn():
    rng, X, parents, rows = problem(3000)
    y = (rng.random(3000) < expit(X @ [1, -2])).astype(float)
    # Heavy weights drown the penalty, whose parameter differs between versions.
    expected = LogisticRegression().fit(X, y, 1e6 * rows.weights).predict_proba(X)[:, 1]
    np.testing.assert_allclose(fit_probability(parents, y, rows).fitted, expected, atol=1e-3)


def test_a_wide_category_gets_an_effect_for_each_level():
    rng, X, parents, rows = problem(8000, 1)
    codes, effects = rng.integers(200, size=8000), rng.normal(size=200)
    y = X[:, 0] + effects[codes] + rng.normal(0, 0.3, 8000)
    fit = fit_mean([*parents, Column("shop", codes, tuple(range(200)))], y, rows)
    found = fit.predictor.predict([np.zeros((1, 200)), np.arange(200)[None]])[0]
    np.testing.assert_allclose(found, effects, atol=0.2)


def test_a_fit_in_chunks_equals_one_in_memory(monkeypatch):
    rng, X, parents, rows = problem(3000)
    y = X[:, 0] * X[:, 1] + rng.normal(size=3000)
    expected = fit_mean(parents, y, rows)
    monkeypatch.setattr(_glm, "_KEPT_VALUES", 0)
    monkeypatch.setattr(_glm, "_CHUNK", 100)
    np.testing.assert_allclose(fit_mean(parents, y, rows).held_out, expected.held_out, atol=1e-9)


@pytest.mark.parametrize(
    ("truth", "boosted", "error"),
    [
        (lambda a, b: a - b, False, 0.02),
        (lambda a, b: a**2 + a * b, False, 0.03),
        (lambda a, b: np.sin(2 * a) + np.abs(b), False, 0.08),
        (lambda a, b: 3.0 * ((a > 0.4) ^ (b > -0.2)), True, 0.35),
    ],
)
def test_the_ladder_climbs_as_far_as_the_truth_needs(truth, boosted, error):
    rng, X, parents, rows = problem(6000)
    fit = fit_mean(parents, truth(*X.T) + rng.normal(0, 0.5, 6000), rows)
    fresh = rng.normal(size=(2, 1, 2000))
    assert np.sqrt(np.mean((fit.predictor.predict(list(fresh)) - truth(*fresh)) ** 2)) < error
    assert (fit.predictor.boosters is not None) == boosted


def test_a_product_is_found_among_many_parents():
    rng, X, parents, rows = problem(4000, 30)
    y = X[:, 7] * X[:, 22] + rng.normal(size=4000)
    assert np.var(y - fit_mean(parents, y, rows).held_out) < 1.1


def test_folds_keep_groups_whole_and_both_samples_even():
    rng = np.random.default_rng(0)
    groups = rng.integers(128, size=5000)
    folds = assign_folds(Samples(groups >= 64, np.ones(5000), groups), 0)
    assert all(len(set(folds[groups == g])) == 1 for g in range(128))
    assert all(len(set(groups[(folds == f) & (groups >= 64)])) == 2 for f in range(32))


@given(
    st.lists(st.sampled_from([0.0, 0.3, 0.1 + 0.2, 1, 2.5, 1e9]), min_size=1), st.integers(1, 20)
)
def test_no_bin_is_empty(values, n_bins):
    values = np.array(values)
    edges = quantile_bins(values, n_bins)
    assert np.bincount(np.searchsorted(edges, values), minlength=len(edges) + 1).all()
