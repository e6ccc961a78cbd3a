"""Survey weights, overlap weights and density ratios, against counts and known densities."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.dummy import DummyRegressor

from skshift import DistributionChangeAttributor
from skshift._data import N_FOLDS, Column, read_samples
from skshift._learners import fit_mean
from skshift._numerics import FoldedRows
from skshift._overlap import SharedArea, measure_overlap


def folded(weights):
    return FoldedRows(weights, np.arange(len(weights)) * N_FOLDS // len(weights))


def overlap(parent, is_new, weights=None):
    rows = folded(np.ones(len(is_new)) if weights is None else weights)
    return measure_overlap([parent], is_new, rows, np.arange(len(is_new)), linear=False)


def test_survey_weights_keep_their_ratios_and_average_one_in_each_sample():
    """A fit to both samples then counts each by its rows, and a ridge is worth as many rows."""
    y, given = np.repeat([0, 1], [3, 4]), np.array([1, 2, 9, 100, 100, 200, 400])
    samples = read_samples(pd.DataFrame({"t": y}), y, sample_weight=given)
    np.testing.assert_allclose(samples.weights, given / np.where(y, 200, 4))


@pytest.mark.parametrize("weighted", [False, True])
def test_a_rare_level_is_reweighted_in_full_with_the_error_of_a_ratio(shapley, weighted):
    """A regressor that learns nothing leaves all to the density ratios, of which one is 12."""
    rng, y = np.random.default_rng(0), np.repeat([0, 1], 3000)
    x = rng.random(len(y)) < np.where(y, 0.6, 0.05)
    t = rng.normal(x, 0.2)
    weights = rng.choice([1.0, 1.0 + 2 * weighted], len(y))

    def mean_and_scores(coalition):
        s, r = int("x" in coalition), int("t" in coalition)
        shares = [np.bincount(x, weights * (y == k)) for k in (s, r)]
        ratios = weights * (y == r) * (shares[0] / shares[1])[1 * x]
        mean = np.average(t, weights=ratios)
        return np.append(mean, ratios / ratios.sum() * (t - mean))

    both = shapley(mean_and_scores, "xt")
    why = DistributionChangeAttributor(
        "x -> t", method="robust", players="all", regressor=DummyRegressor()
    ).fit(pd.DataFrame({"x": x, "t": t}), y, weights)
    np.testing.assert_allclose(why.attributions_, both[:, 0], atol=0.005)
    found = (why.intervals_.high - why.intervals_.low) / 2
    np.testing.assert_allclose(found, 1.96 * np.linalg.norm(both[:, 1:], axis=1), rtol=0.1)


def test_overlap_weights_give_unequal_weighted_samples_the_same_shared_density():
    """Under them, each sample's share of a level is in proportion to p q / (p + q)."""
    rng = np.random.default_rng(0)
    is_new = rng.random(1200) < 0.2
    codes = rng.binomial(2, np.where(is_new, 0.6, 0.3))
    weights = rng.uniform(0.5, 1.5, 1200) * (1 + codes * is_new)
    found = overlap(Column("x", codes, tuple("abc")), is_new, weights)
    p, q = (np.bincount(codes, weights * s) / (weights @ s) for s in (~is_new, is_new))
    np.testing.assert_allclose(found.chance.predict([np.arange(3)[None]])[0], q / (p + q))
    for sample in (~is_new, is_new):
        totals = np.bincount(codes, found.contrast * sample)
        np.testing.assert_allclose(totals / totals.sum(), p * q / (p + q) / sum(p * q / (p + q)))


@pytest.mark.parametrize(("shift", "is_partial"), [(0, False), (0.8, False), (1.8, True)])
def test_normal_samples_overlap_in_part_beyond_a_shift_of_about_one(shift, is_partial):
    is_new = np.arange(2000) % 2 == 1
    parent = Column("x", np.random.default_rng(0).normal(shift * is_new))
    assert overlap(parent, is_new).is_partial == is_partial


@pytest.mark.parametrize("in_small_sample", [False, True])
def test_a_level_is_stranded_only_if_chance_cannot_keep_it_in_one_sample(in_small_sample):
    """Twenty rows all fall among 90% of the rows one time in eight, and among 10% never."""
    is_new, codes = np.arange(1000) % 10 == 0, np.arange(1000) // 10 % 2
    codes[np.flatnonzero(is_new == in_small_sample)[:20]] = 2
    assert overlap(Column("x", codes, tuple("abc")), is_new).is_stranded == in_small_sample


def shared_area(p, q, sizes):
    """From exact chances at a grid of values, each weighing what both samples expect there."""
    old, new = sizes[0] * p / p.sum(), sizes[1] * q / q.sum()
    return SharedArea.of(new / (old + new), old + new, sizes, sum(sizes))


def test_the_shared_area_of_two_normals_does_not_depend_on_the_samples_sizes():
    p, q = stats.norm.pdf(np.linspace(-6, 7, 2000), [[0], [1]])
    for sizes in ((500, 500), (900, 100), (100, 900)):
        assert shared_area(p, q, sizes).area == pytest.approx(2 * stats.norm.cdf(-0.5), rel=1e-4)


def test_a_sample_within_the_other_can_be_tested_but_not_reweighted_into_it():
    whole, half = np.ones(2), np.array([1.0, 0.0])
    for p, q in ((whole, half), (half, whole)):
        found = shared_area(p, q, (500, 500))
        assert (found.allows_test, found.allows_reweighting) == (True, False)


def test_trees_find_a_pattern_that_only_the_weights_hold():
    rng = np.random.default_rng(0)
    a, b = rng.uniform(0, 3, (2, 4000))
    y, pattern = rng.choice([-1.0, 1.0], 4000), 0.8 * (-1) ** (a // 1 + b // 1)
    fit = fit_mean(
        [Column("a", a), Column("b", b)], y + rng.normal(0, 0.1, 4000), folded(1 + y * pattern)
    )
    assert np.mean((fit.fitted - pattern) ** 2) < 0.1


def test_a_block_of_columns_is_drawn_by_its_weights():
    rng, y = np.random.default_rng(0), np.repeat([0, 1], 500)
    a, b = rng.normal(size=(2, len(y)))
    weights = np.where((y == 1) & (a > 0), 5.0, 1.0)
    X = pd.DataFrame({"a": a, "b": b, "t": rng.normal(a + b, 0.1)})
    why = DistributionChangeAttributor(method="simulation", players="all").fit(X, y, weights)
    old, new = (np.average(a + b, weights=weights * (y == k)) for k in (0, 1))
    assert why.attributions_["(other columns)"] == pytest.approx(new - old, abs=0.02)


def test_groups_in_one_sample_and_groups_in_both_are_strata_of_their_own():
    rng, y = np.random.default_rng(0), np.repeat([0, 1], [100, 200])
    groups = np.append(np.arange(100), np.arange(200))
    t = rng.normal(size=300) + 5 * (groups >= 100)
    scores = np.where(y, (t - t[100:].mean()) / 200, (t[:100].mean() - t) / 100)
    variance = 100 * np.bincount(groups, scores).reshape(2, 100).var(axis=1, ddof=1).sum()
    why = DistributionChangeAttributor().fit(pd.DataFrame({"t": t}), y, groups=groups)
    assert np.ptp(why.change_interval_) / 2 == pytest.approx(1.98 * np.sqrt(variance), rel=0.01)
