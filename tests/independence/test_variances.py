"""Each statistic, variance and degree of freedom again, by loops over rows and dense matrices."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import chi2, chi2_contingency, f

from skshift._data import Column
from skshift._independence._basis import CurveBasis
from skshift._independence._clusters import ClusterSums, agreement_in_clusters
from skshift._independence._comparison import NodeRows, prepare
from skshift._independence._levels import levelwise, one_sided_level
from skshift._independence._predictors import StraightLine
from skshift._independence._residual_test import child_features, residual_evidence
from skshift._independence._rows import WeightedRows
from skshift._independence._scores import Block, cross_scores
from skshift._independence._simes import simes

N_ROWS, N_TERMS = 120, 9
IS_NEW = np.arange(N_ROWS) >= 50


def kish(weights):
    return sum(weights) ** 2 / sum(weight**2 for weight in weights)


class Case:
    """Features that depend on eight parents and on each other, with their plain residuals."""

    def __init__(self, weights=None, groups=None, noise=1.0, n_left=2, seed=0):
        rng = np.random.default_rng(seed)
        self.weights = np.ones(N_ROWS) if weights is None else weights
        self.groups, self.parents = groups, rng.normal(size=(N_TERMS - 1, N_ROWS))
        if groups is not None:
            self.parents[0] = rng.normal(size=groups.max() + 1)[groups]
        self.left = np.array([IS_NEW, rng.normal(size=N_ROWS) + self.parents[1]])[:n_left]
        self.right = noise * rng.normal(size=(3, N_ROWS)) + self.parents[:3] + 0.5 * IS_NEW
        if groups is not None:
            self.right += rng.normal(size=(3, groups.max() + 1))[:, groups]
        self.a, self.b = self.residuals(self.left), self.residuals(self.right)
        self.terms = np.array(
            [w * np.kron(a, b) for w, a, b in zip(self.weights, self.a, self.b, strict=True)]
        )
        n_rows = max(kish(self.weights), N_ROWS / 2)
        self.inflation = n_rows / (n_rows - N_TERMS)

    def residuals(self, features):
        x, w = np.column_stack([np.ones(N_ROWS), *self.parents]), np.diag(self.weights)
        return features.T - x @ np.linalg.inv(x.T @ w @ x) @ x.T @ w @ features.T

    def by_rows(self):
        return self.inflation * sum(np.outer(term, term) for term in self.terms)

    def even(self):
        """Pair each row's left features with every row's right ones, drawn by weight."""
        total, chances = 0, self.weights / self.weights.sum()
        for i, j in product(range(N_ROWS), repeat=2):
            term = self.weights[i] * np.outer(self.a[i], self.b[j]).ravel()
            total += chances[j] * np.outer(term, term)
        return self.inflation * total

    def scores(self, **options):
        predictors = tuple(StraightLine(None, parent) for parent in self.parents)
        return cross_scores(
            lambda index: self.left[:, index],
            lambda index: self.right[:, index],
            CurveBasis(predictors, (1,) * len(predictors)),
            WeightedRows(self.weights, self.groups),
            np.random.default_rng(0),
            **options,
        )


def statistic(case, covariance, block):
    total = case.terms.sum(axis=0)[block]
    return total @ np.linalg.inv(covariance[np.ix_(block, block)]) @ total


def uneven(sigma):
    return np.random.default_rng(1).lognormal(0, sigma, N_ROWS)


@pytest.mark.parametrize("sigma", [0, 0.5, 1.5])
def test_covariances_by_rows_and_for_even_noise(sigma):
    case = Case(uneven(sigma))
    scores = case.scores()
    assert scores.inflation == pytest.approx(case.inflation)
    np.testing.assert_allclose(scores.sums, case.terms.sum(axis=0), rtol=1e-6)
    np.testing.assert_allclose(scores.covariances, [case.even(), case.by_rows()], rtol=1e-5)


def test_a_block_is_judged_by_the_less_favourable_covariance():
    deciding = set()
    for noise in (np.where(IS_NEW, 0.3, 2), np.where(IS_NEW, 2, 0.3)):
        case = Case(noise=noise)
        covariances = case.even(), case.by_rows()
        for block in ([0], [0, 1, 2], [1, 4]):
            both = [statistic(case, covariance, block) for covariance in covariances]
            deciding.add(np.argmin(both))
            (found,) = case.scores().test([Block(block, 1.0)])
            assert found.pvalue == pytest.approx(chi2.sf(min(both), len(block)), rel=1e-5)
    assert deciding == {0, 1}


def test_repeated_and_explained_features_add_no_degree_of_freedom():
    case = Case(n_left=1)
    (alone,) = case.scores().test([Block([0], 1.0)])
    case.right[1:] = 2 * case.right[0], case.parents[0]
    (together,) = case.scores().test([Block([0, 1, 2], 1.0), Block([2], 1.0)])
    assert together.pvalue == pytest.approx(alone.pvalue, rel=1e-5)


def test_weights_that_follow_a_feature_widen_its_variance():
    weights = np.exp(0.4 * abs(Case(n_left=1).b[:, 0]))
    case = Case(weights, n_left=1)
    t = weights * case.a[:, 0]

    def typical(x):
        return sum((t**2 * x)[side].sum() / (abs(t) * x)[side].sum() for side in (t > 0, t <= 0))

    ratios = np.array([max(1, typical(b**2) / typical(1)) for b in case.b.T])
    assert ratios[0] > 1.2
    expected = case.even() * np.sqrt(np.outer(ratios, ratios))
    np.testing.assert_allclose(case.scores(weighted_label=True).covariances[0], expected, rtol=1e-5)


@pytest.mark.parametrize("agreement", [0.0, 0.6])
@pytest.mark.parametrize("n_groups", [8, 24])
def test_covariance_between_clusters_and_hotellings_test(n_groups, agreement):
    groups = (n_groups * (np.arange(N_ROWS) / N_ROWS) ** 1.2).astype(int)
    case = Case(uneven(0.3), groups, n_left=1)
    members = [groups == group for group in range(n_groups)]
    t, total = case.weights * case.a[:, 0], case.terms.sum(axis=0)

    def between(effects):
        return sum((t * effects)[rows].sum() ** 2 for rows in members)

    if n_groups == 8:  # as many as the probes, which then stand for each cluster's own effect
        after = sum(map(between, case.residuals(np.array(members, dtype=float)).T))
    else:
        probes = ClusterSums(groups, np.random.default_rng(0)).probes[:, groups]
        after = np.mean([between(probe) for probe in case.residuals(probes).T])
    restoring = (between(1) + 0.1 * t @ t) / (after + 0.1 * t @ t)
    assert restoring > case.inflation
    count = kish([t[rows].sum() ** 2 + t[rows] @ t[rows] for rows in members])
    freedom = count / restoring - 1
    covariance = agreement * np.outer(total, total) / count
    for rows in members:
        share = (t * case.a[:, 0])[rows].sum() / (t * case.a[:, 0]).sum()
        error = case.terms[rows].sum(axis=0) - share * total
        covariance += np.outer(error, error) * restoring * (freedom + 1) / freedom

    scores = case.scores(cluster_agreement=agreement)
    assert scores.clusters.freedom == pytest.approx(freedom)
    np.testing.assert_allclose(scores.clusters.covariance, covariance, rtol=1e-5)
    ratio = statistic(case, covariance, [0, 1]) * (freedom - 1) / (2 * freedom)
    (found,) = scores.test([Block([0, 1], 1.0)])
    assert found.pvalue == pytest.approx(f.sf(ratio, 2, freedom - 1), rel=1e-5)


def test_clusters_of_one_row_keep_the_inflation():
    case = Case(groups=np.arange(N_ROWS), n_left=1)
    sums = ClusterSums(case.groups, np.random.default_rng(0))
    sums.add(slice(None), case.weights, case.a.T, case.b.T, sums.probes)  # nothing projected
    count = kish(case.a[:, 0] ** 2)
    assert sums.between(inflation=1.5, agreement=0).freedom == pytest.approx(count / 1.5 - 1)


def test_agreement_is_the_square_of_goodman_and_kruskals_tau():
    codes, groups = np.array([0, 0, 0, 1, 1, 1, 1, 1]), np.repeat([0, 1], 4)
    overall, within = 8 * 2 * 3 / 8 * 5 / 8, 4 * 2 * 3 / 4 * 1 / 4
    found = agreement_in_clusters(codes, WeightedRows(np.ones(8), groups))
    assert found == pytest.approx((1 - within / overall) ** 2)


def test_a_categorical_root_gets_pearsons_test_on_one_row_fewer():
    # Equal samples with mirrored shares, so that the variance by rows is the even one.
    counts = np.array([[50, 30, 20], [20, 30, 50]])
    is_new, codes = np.divmod(np.repeat(np.arange(6), counts.ravel()), 3)
    table = NodeRows(Column("y", codes, tuple("abc")), (), is_new == 1, WeightedRows(np.ones(200)))
    expected = chi2.sf(chi2_contingency(counts).statistic * 199 / 200, 2)
    rng = np.random.default_rng(0)
    comparison = prepare(table, rng)
    (found,) = residual_evidence(comparison, child_features(comparison, rng), rng)
    assert found.pvalue == pytest.approx(expected, rel=1e-5)


def plain_simes(pvalues, priors):
    """The least level at which some p-value is within the share of those as small as it."""
    pairs = list(zip(pvalues, priors, strict=True))
    return min(p * sum(priors) / sum(prior for q, prior in pairs if q <= p) for p in pvalues)


def test_simes_by_hand_and_by_its_definition():
    assert simes(np.array([0.5, 0.03, 0.02]), np.array([1.0, 2, 1])) == pytest.approx(0.04)
    for pvalues, priors in np.random.default_rng(0).random((20, 2, 6)):
        assert simes(pvalues, priors) == pytest.approx(plain_simes(pvalues, priors))


def test_simes_is_uniform_for_independent_tests():
    draws, priors = np.random.default_rng(0).random((10_000, 4)), np.array([0.6, 0.3, 0.1, 0.02])
    combined = np.array([simes(pvalues, priors) for pvalues in draws])
    assert np.mean(combined <= 0.2) == pytest.approx(0.2, abs=0.012)  # three standard errors


@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize("means", [np.r_[3.0, np.zeros(19)], np.full(20, 0.4)], ids=["one", "all"])
def test_levelwise_takes_each_levels_largest_variance(means, clustered):
    rng, codes = np.random.default_rng(0), np.arange(600) % 20
    groups = np.arange(600) // 60 if clustered else None
    terms, expected = rng.normal(size=600) + means[codes], np.full(600, 1.1)
    squares = []
    for level in range(20):
        own = codes == level
        variances = [expected[own].sum(), terms[own] @ terms[own]]
        if clustered:
            variances.append(sum(terms[own & (groups == g)].sum() ** 2 for g in range(10)))
        squares.append(terms[own].sum() ** 2 / (1.2 * max(variances)))
    pvalue = plain_simes(chi2.sf(squares, 1), np.ones(20))
    if not clustered:
        pvalue = 2 * min(pvalue, chi2.sf(sum(squares), 20))
    found, _ = levelwise(codes, terms, expected, WeightedRows(np.ones(600), groups), 1.2)
    assert found == pytest.approx(pvalue, rel=1e-6, abs=0)


@pytest.mark.parametrize(("groups", "n_units"), [(None, 12), (np.arange(N_ROWS) // 2, 6)])
def test_a_level_in_one_sample_has_the_product_of_its_units_chances(groups, n_units):
    codes = np.r_[np.arange(N_ROWS - 12) % 2, np.full(12, 2)]
    chances, rows = np.linspace(0.2, 0.5, N_ROWS), WeightedRows(np.ones(N_ROWS), groups)
    found, level = one_sided_level(codes, IS_NEW, chances, rows, 1.0)
    assert level == 2
    assert found.pvalue == pytest.approx(2 * 3 * chances[-12:].prod() ** (n_units / 12))
