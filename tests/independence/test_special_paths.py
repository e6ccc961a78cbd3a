"""Cases that a rule of the residual test exists for, and that the benchmarks do not hold."""

import numpy as np

IS_NEW = np.repeat([False, True], 1000)


def power(pvalue_of, repeats, level=0.05):
    return np.mean([pvalue_of(np.random.default_rng(seed)) <= level for seed in range(repeats)])


def test_a_mostly_missing_child_keeps_residuals_to_test(compare):
    def pvalue(rng):
        x = rng.normal(size=(4, 2000)) + 0.25 * IS_NEW
        y = x.sum(axis=0) + rng.normal(size=2000) + 1.5 * IS_NEW
        y[rng.random(2000) > 0.02] = np.nan
        return compare(dict(zip("abcd", x, strict=True), y=y), IS_NEW).pvalue

    assert power(pvalue, 30) > 0.55


def test_a_shift_between_a_floor_and_a_cap_is_one_of_location(compare):
    rng = np.random.default_rng(0)
    found = compare({"y": (rng.normal(size=2000) + IS_NEW - 0.5).clip(-0.3, 0.3)}, IS_NEW)
    assert found.kind == "location"


def test_a_segment_ten_times_dearer_is_tested_by_itself(compare):
    def pvalue(rng):
        dear = rng.random(2000) < 0.03
        noise = rng.normal(size=2000) + 2 * dear * IS_NEW
        return compare({"y": np.where(dear, 200, 20) * np.exp(0.1 * noise)}, IS_NEW).pvalue

    assert power(pvalue, 10) == 1


def test_rows_in_a_daily_cycle_show_every_hour(compare):
    hour, is_new = np.arange(96_000) % 24.0, np.repeat([False, True], 48_000)
    y = 2 * np.sin(hour / 2) + np.random.default_rng(0).normal(size=96_000)
    weights = np.where(is_new, 1 + 0.8 * np.sin(hour / 2), 1)
    assert compare({"hour": hour, "y": y}, is_new, weights).pvalue > 0.05


def test_groups_that_nearly_balance_between_the_samples_keep_their_power(compare):
    def pvalue(rng):
        groups, is_new = np.arange(360) % 6, np.arange(360) >= 180
        y = rng.normal(size=6)[groups] + rng.normal(size=360) + 0.7 * is_new
        kept = rng.random(360) > 0.03
        return compare({"y": y[kept]}, is_new[kept], groups=groups[kept]).pvalue

    assert power(pvalue, 60, level=0.01) > 0.6


def test_a_few_values_beyond_all_those_of_a_large_sample_are_a_change(compare):
    y = np.random.default_rng(0).normal(size=2030)
    y[-3:] += 8
    assert compare({"y": y}, np.arange(2030) >= 2000).pvalue < 0.001
