"""Intervals of one column's change, against Welch's t and its weighted and clustered forms."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from skshift import DistributionChangeAttributor


def fit(t, y, weights=None, groups=None, **options):
    return DistributionChangeAttributor(**options).fit(pd.DataFrame({"t": t}), y, weights, groups)


def sample(seed, sizes=(300, 500), group_sizes=(1,)):
    """Values, labels and groups. The new values spread further, and a group shares some noise."""
    rng, y = np.random.default_rng(seed), np.repeat([0, 1], sizes)
    groups = np.repeat(np.arange(len(y)), np.resize(group_sizes, len(y)))[: len(y)]
    noise = 0.8 * rng.normal(size=len(y)) + 0.6 * rng.normal(size=len(y))[groups]
    return 2 + 0.5 * y + (1 + 0.5 * y) * noise, y, groups


def welch_margin(t, y, weights, groups):
    """Each sample's mean has the variance G / (G − 1) Σ_g (Σ_i w (t − t̄))² / (Σ w)²."""
    variances, freedoms = np.zeros(2), np.zeros(2)
    for s in (0, 1):
        own, shares = t[y == s], weights[y == s] / weights[y == s].sum()
        sums = pd.Series(shares * (own - shares @ own)).groupby(groups[y == s]).sum()
        variances[s], freedoms[s] = len(sums) * sums.var(), len(sums) - 1
    freedom = variances.sum() ** 2 / np.sum(variances**2 / freedoms)
    return stats.t.ppf(0.975, freedom) * np.sqrt(variances.sum())


def margin(why):
    return np.ptp(why.change_interval_) / 2


@pytest.mark.parametrize("level", [0.5, 0.95, 0.99])
@pytest.mark.parametrize("sizes", [(300, 500), (40, 400)])
def test_the_change_of_a_mean_has_welchs_interval(sizes, level):
    t, y, _ = sample(0, sizes)
    welch = stats.ttest_ind(t[y == 1], t[y == 0], equal_var=False).confidence_interval(level)
    found = fit(t, y, confidence_level=level).change_interval_
    assert found == pytest.approx(welch, abs=0.01 * np.ptp(welch))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("group_sizes", [(1,), (5,), (1, 2, 7)], ids=["rows", "equal", "unequal"])
def test_the_change_of_a_mean_has_the_clustered_error(assert_widths, group_sizes, weighted):
    t, y, groups = sample(0, group_sizes=group_sizes)
    weights = np.random.default_rng(1).choice([1.0, 1.0 + 5 * weighted], len(y))
    assert_widths(margin(fit(t, y, weights, groups)), welch_margin(t, y, weights, groups))


def test_groups_that_span_both_samples_give_the_paired_interval(assert_widths):
    rng, y, groups = np.random.default_rng(0), np.repeat([0, 1], 200), np.arange(400) % 200
    t = 3 * rng.normal(size=200)[groups] + rng.normal(0.3 * y)
    paired = stats.ttest_rel(t[y == 1], t[y == 0]).confidence_interval()
    assert_widths(margin(fit(t, y, groups=groups)), np.ptp(paired) / 2)


def margins_of_groups(seed, counts, method):
    """The half-widths of the change, of the only node, and of Welch's t of the groups' means."""
    t, y, groups = sample(seed, 10 * np.array(counts), group_sizes=(10,))
    why = fit(t, y, groups=groups, players="all", method=method)
    means = t.reshape(-1, 10).mean(axis=1)
    welch = stats.ttest_ind(means[: counts[0]], means[counts[0] :], equal_var=False)
    limits = [why.change_interval_, why.intervals_.loc["t"], welch.confidence_interval()]
    return np.ptp(limits, axis=1) / 2


@pytest.mark.parametrize("counts", [(4, 4), (6, 6), (5, 20)], ids=str)
def test_few_groups_give_the_change_and_the_robust_method_welchs_interval(counts):
    change, node, welch = margins_of_groups(0, counts, "robust")
    assert [change, node] == pytest.approx([welch, welch], rel=0.02)


@pytest.mark.parametrize("counts", [(4, 4), (5, 20)], ids=str)
def test_replicates_of_few_groups_are_no_narrower_than_welchs_interval(counts):
    _, node, welch = np.transpose([margins_of_groups(seed, counts, "auto") for seed in range(32)])
    assert np.mean(node**2) > np.mean(welch**2)


def test_replicates_of_twenty_groups_give_welchs_interval(assert_widths):
    margins = np.array([margins_of_groups(seed, (20, 20), "auto") for seed in range(48)])
    assert_widths(margins[:, [1]], margins[:, [2]])


@pytest.mark.parametrize("weighted", [False, True])
def test_the_change_of_a_total_has_the_compound_poisson_error(assert_widths, weighted):
    """Rows that arrive at random give Σ w t the variance Σ (w t)²."""
    t, y, _ = sample(0)
    weights = np.random.default_rng(1).choice([1.0, 1.0 + 5 * weighted], len(y))
    why = fit(t, y, weights, statistic="sum")
    assert_widths(margin(why), 1.96 * np.sqrt(np.sum((weights * t) ** 2)))


def test_the_change_of_a_total_over_equally_many_groups_is_that_of_their_sums(assert_widths):
    t, y, groups = sample(0, (400, 400), group_sizes=(10,))
    sums = np.bincount(groups, t)
    welch = stats.ttest_ind(sums[:40], sums[40:], equal_var=False).confidence_interval()
    assert_widths(margin(fit(t, y, groups=groups, statistic="sum")), 40 * np.ptp(welch) / 2)


def test_the_change_of_a_variance_has_the_error_of_the_squared_deviations(assert_widths):
    t, y, _ = sample(0)
    variances = [np.var((own - own.mean()) ** 2) / len(own) for own in (t[y == 0], t[y == 1])]
    assert_widths(margin(fit(t, y, statistic="variance")), 1.96 * np.sqrt(sum(variances)))


def test_the_change_of_a_median_has_its_asymptotic_error(assert_widths):
    """The median of n normal values has the variance π σ² / (2 n). It takes 31 replicates."""
    sizes, spreads = np.array([1000, 1500]), np.array([1, 1.5])
    fits = [fit(*sample(seed, sizes)[:2], statistic="median") for seed in range(48)]
    expected = stats.t.ppf(0.975, 31) * np.sqrt(np.sum(np.pi * spreads**2 / (2 * sizes)))
    assert_widths([[margin(why)] for why in fits], expected)
