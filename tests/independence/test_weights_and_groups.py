import numpy as np
import pytest
from scipy.stats import ttest_ind

from skshift._independence._basis import CurveBasis
from skshift._independence._rows import WeightedRows
from skshift._independence._scores import Block, cross_scores


def test_weights_undo_a_biased_sampling(compare, shifted):
    x, mean, noise, is_new = shifted(3000)
    chance = np.where(is_new & (noise > 0), 0.4, 1.0)
    kept = np.random.default_rng(1).random(len(x)) < chance
    frame = x.assign(y=mean + noise)[kept]
    assert compare(frame, is_new[kept]).pvalue < 1e-10
    assert compare(frame, is_new[kept], 1 / chance[kept]).pvalue > 0.05


def test_the_scale_of_weights_does_not_matter_and_zero_drops_a_row(compare, shifted):
    x, mean, noise, is_new = shifted(500)
    weights = np.random.default_rng(1).integers(4, size=len(x))
    frame, kept = x.assign(y=mean + noise + 100 * (weights == 0) * is_new), weights > 0
    expected = compare(frame[kept], is_new[kept], weights[kept]).pvalue
    assert compare(frame, is_new, weights * 1e6).pvalue == pytest.approx(expected)


def test_weights_on_one_sample_raise_no_alarm(compare, shifted):
    pvalues = []
    for seed in range(40):
        x, mean, noise, is_new = shifted(200, seed=seed)
        weights = np.where(is_new, 1, np.random.default_rng(seed + 99).lognormal(size=400))
        pvalues.append(compare(x.assign(y=mean + noise), is_new, weights).pvalue)
    assert np.mean(np.less(pvalues, 0.05)) <= 0.125


def test_counting_identical_records_changes_nothing(compare):
    rng, is_new = np.random.default_rng(0), np.repeat([False, True], 1500)
    a = rng.binomial(3, 0.4 + 0.2 * is_new)
    frame = {"a": a.astype(str), "y": rng.binomial(2, 0.2 + 0.1 * a + 0.04 * is_new).astype(str)}
    weights = rng.uniform(0.5, 2, 3000)
    # Groups of one row are the same test, but keep the rows apart.
    by_rows = compare(frame, is_new, weights, groups=np.arange(3000))
    assert compare(frame, is_new, weights).pvalue == pytest.approx(by_rows.pvalue, rel=0.1)


@pytest.mark.parametrize("spanning", [False, True])
def test_groups_keep_correlated_days_from_raising_alarms(compare, shifted, spanning):
    days = np.arange(1200) // 20
    groups = np.where(spanning & (days % 2 == 0), days % 30, days)
    naive, robust = [], []
    for seed in range(30):
        x, mean, noise, is_new = shifted(600, seed=seed)
        weather, mood = np.random.default_rng(seed + 99).normal(size=(2, 60))
        frame = x.assign(weather=weather[days], y=mean + weather[days] + mood[groups] + noise)
        naive.append(compare(frame, is_new).pvalue)
        robust.append(compare(frame, is_new, groups=groups).pvalue)
    assert np.mean(np.less(naive, 0.05)) > 0.5
    assert np.mean(np.less(robust, 0.05)) <= 0.1
    assert compare(frame.assign(y=frame.y + 2 * is_new), is_new, groups=groups).pvalue < 0.01


def test_a_new_category_in_one_group_is_one_observation(compare):
    y, groups = np.r_[np.tile(["u", "v"], 590), ["w"] * 20], np.arange(1200) // 20
    assert compare({"y": y}, groups >= 30).pvalue < 0.001
    assert compare({"y": y}, groups >= 30, groups=groups).pvalue > 0.1


def test_too_few_groups_are_untestable(compare, shifted):
    x, mean, noise, is_new = shifted(300)
    found = compare(x.assign(y=mean + noise), is_new, groups=np.arange(600) // 100)
    assert (found.testable, found.detail) == (
        False,
        "too few groups: in effect 3 in the old sample",
    )


def days(n_old, n_new, seed):
    """Forty rows a day: each row's day, whether it is new, the day's effect and the row's noise."""
    rng, day = np.random.default_rng(seed), np.repeat(np.arange(n_old + n_new), 40)
    return day, day >= n_old, rng.normal(size=day[-1] + 1)[day], rng.normal(size=len(day))


@pytest.mark.parametrize("counts", [(4, 4), (7, 7), (4, 30), (12, 5)])
def test_a_clear_change_shows_in_a_few_groups(compare, counts):
    day, is_new, effect, noise = days(*counts, seed=0)
    found = compare({"y": 0.3 * effect + noise + 3 * is_new}, is_new, groups=day)
    assert found.pvalue < 0.01
    assert found.kind == "location"


@pytest.mark.parametrize("counts", [(4, 4), (4, 30)])
@pytest.mark.parametrize("child", [np.add, lambda effect, _: effect > 0], ids=["number", "flag"])
def test_a_few_unusual_groups_raise_no_alarm(compare, counts, child):
    samples = (days(*counts, seed) for seed in range(150))
    pvalues = [compare({"y": child(*rest)}, new, groups=day).pvalue for day, new, *rest in samples]
    assert np.mean(np.less(pvalues, 0.05)) <= 0.07  # one standard error over the level


def test_equal_groups_are_compared_as_by_students_test():
    day, is_new, effect, noise = days(4, 4, seed=1)
    y, rows = effect + noise + is_new, WeightedRows(np.ones(len(day)), day)
    means = np.bincount(day, y) / 40
    rng = np.random.default_rng(0)
    scores = cross_scores(
        lambda i: 1.0 * is_new[None, i], lambda i: y[None, i], CurveBasis((), ()), rows, rng
    )
    expected = ttest_ind(means[:4], means[4:]).pvalue
    assert scores.test([Block([0], 1.0)])[0].pvalue == pytest.approx(expected, rel=0.01)
