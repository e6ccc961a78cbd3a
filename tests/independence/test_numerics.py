import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import ConvergenceWarning

from skshift._independence import adjust_pvalues
from skshift._independence._basis import CurveBasis
from skshift._independence._predictors import StraightLine
from skshift._independence._rows import WeightedRows
from skshift._independence._scores import cross_scores
from skshift._numerics import FactorDesign, least_squares


@pytest.mark.parametrize("sizes", [(), (7,), (7, 30), (300, 200, 5)])
def test_absorbed_factors_give_the_fit_of_their_indicators(sizes):
    rng, n_rows = np.random.default_rng(0), 1500
    terms = np.vstack([np.ones(n_rows), rng.normal(size=(2, n_rows))])
    terms = np.vstack([terms, terms[1] + terms[2]])
    factors = [rng.integers(size, size=n_rows) + sum(sizes[:k]) for k, size in enumerate(sizes)]
    weights, targets = rng.uniform(0.1, 2, n_rows), rng.normal(size=(2, n_rows))

    def design(rows):
        return FactorDesign(terms[:, rows], tuple(codes[rows] for codes in factors), sum(sizes))

    halves = slice(600), slice(600, None)
    fit = least_squares((design(rows), weights[rows], targets[:, rows]) for rows in halves)
    indicators = [codes == np.unique(codes)[:, None] for codes in factors]
    full, root = np.vstack([terms, *indicators]), np.sqrt(weights)
    slopes, _, rank, _ = np.linalg.lstsq((full * root).T, (targets * root).T, rcond=1e-10)
    np.testing.assert_allclose(fit.predict(design(slice(None))), slopes.T @ full, atol=1e-4)
    assert fit.rank == pytest.approx(rank, abs=1.01)


def test_scores_summed_in_chunks_are_those_of_plain_residuals():
    rng, n_rows = np.random.default_rng(0), 40_000
    z, weights = rng.normal(size=n_rows), rng.uniform(0.5, 2, n_rows)
    groups = rng.integers(2000, size=n_rows)
    features = rng.normal(size=(5, n_rows)) + z
    basis, rows = CurveBasis((StraightLine("z", z),), (1,)), WeightedRows(weights, groups)
    scores = cross_scores(lambda i: features[:2, i], lambda i: features[2:, i], basis, rows, rng)
    left = [values - np.polyval(np.polyfit(z, values, 1, w=weights**0.5), z) for values in features]
    products = np.array([weights * a * b for a in left[:2] for b in left[2:]])
    by_group = np.array([np.bincount(groups, values) for values in products])
    np.testing.assert_allclose(scores.sums, products.sum(axis=1), rtol=1e-6)
    np.testing.assert_allclose(scores.covariances[1], products @ products.T, rtol=1e-3)
    information = np.bincount(groups, weights * left[0] ** 2)
    errors = by_group - np.outer(scores.sums, information / information.sum())
    np.testing.assert_allclose(scores.clusters.covariance, errors @ errors.T, rtol=1e-2)


@pytest.mark.parametrize(
    ("correction", "expected"),
    [
        (None, [0.04, 0.01, np.nan, 0.03]),
        ("holm", [0.06, 0.03, np.nan, 0.06]),
        ("fdr_bh", [0.04, 0.03, np.nan, 0.04]),
        ("fdr_by", np.array([0.04, 0.03, np.nan, 0.04]) * 11 / 6),
    ],
)
def test_corrections_skip_what_was_not_tested(correction, expected):
    adjusted = adjust_pvalues(np.array([0.04, 0.01, np.nan, 0.03]), correction)
    np.testing.assert_allclose(adjusted, expected)
    assert np.isnan(adjust_pvalues(np.array([np.nan]), correction)).all()


@given(st.lists(st.floats(0, 1), max_size=8), st.sampled_from(["holm", "fdr_bh", "fdr_by"]))
def test_corrections_raise_pvalues_and_keep_their_order(pvalues, correction):
    pvalues = np.sort(pvalues)
    adjusted = adjust_pvalues(pvalues, correction)
    assert ((pvalues <= adjusted) & (adjusted <= 1)).all()
    assert (np.diff(adjusted) >= 0).all()


def test_an_unknown_correction_is_refused():
    with pytest.raises(ValueError, match=r"correction must be one of .*'holm'"):
        adjust_pvalues(np.array([0.1]), "bonferroni")


def test_factors_that_do_not_converge_say_so():
    # Each level meets only the next one, so an effect must travel the length of a chain.
    first, second = np.arange(6000) // 2, 3000 + np.arange(1, 6001) // 2
    design = FactorDesign(np.ones((1, 6000)), (first, second), 6001)
    targets = np.random.default_rng(0).normal(size=(1, 6000))
    with pytest.warns(ConvergenceWarning, match="6,001 categories did not converge"):
        least_squares([(design, np.ones(6000), targets)])


def test_nested_factors_converge_on_targets_that_they_do_not_explain():
    rng = np.random.default_rng(0)
    stores, noise = rng.integers(500, size=5000), rng.normal(size=5000)
    design = FactorDesign(np.ones((1, 5000)), (stores, 500 + stores // 20), 525)
    noise -= (np.bincount(stores, noise) / np.bincount(stores))[stores]
    fit = least_squares([(design, np.ones(5000), np.array([noise, np.zeros(5000)]))])
    np.testing.assert_allclose(fit.predict(design), 0, atol=1e-9)
