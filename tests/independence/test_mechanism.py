import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2_contingency, norm

CHILDREN = {
    "curved": lambda x, mean, e: mean + e,
    "deterministic": lambda x, mean, e: np.sin(3 * x.a) + x.b * x.c**2,
    "stepped": lambda x, mean, e: 3.0 * (x.a > 0.5) + np.floor(x.b) + 0.1 * e,
    "fanning": lambda x, mean, e: mean + np.exp(x.a) * e,
    "zero-inflated": lambda x, mean, e: (x.a + e > 1) * np.exp(x.b + e),
    "categories": lambda x, mean, e: np.digitize(mean + e, [-2, 0, 1, 2, 6]).astype(str),
}


@pytest.mark.parametrize("child", CHILDREN.values(), ids=CHILDREN)
def test_a_shift_of_skewed_parents_is_not_a_change(compare, shifted, child):
    pvalues = []
    for seed in range(30):
        x, mean, noise, is_new = shifted(400, 2.0, seed)
        pvalues.append(compare(np.exp(x / 2).assign(y=child(x, mean, noise)), is_new).pvalue)
    assert not np.isnan(pvalues).any()
    assert np.mean(np.less(pvalues, 0.05)) <= 0.15
    assert min(pvalues) > 1e-4


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("location", lambda x, e: e + 0.5),
        ("location", lambda x, e: e + 10),
        ("scale", lambda x, e: e * 1.5),
        ("shape", lambda x, e: (e + 0.2 * (e**2 - 1)) / 1.04),
        ("dependence", lambda x, e: e + 0.5 * x.b),
        ("missingness", lambda x, e: np.where(np.arange(len(e)) % 20, e, np.nan)),
    ],
)
def test_a_change_is_found_and_named(compare, shifted, kind, change):
    x, mean, noise, is_new = shifted()
    found = compare(x.assign(y=mean + np.where(is_new, change(x, noise), noise)), is_new)
    assert found.pvalue < 1e-6
    assert found.kind == kind
    assert ("'b'" in found.detail) == (kind == "dependence")


def test_a_change_of_noise_is_found_under_a_steep_slope(compare, shifted):
    x, _, noise, is_new = shifted()
    found = compare(x.assign(y=1000 * x.a + noise * (1 + is_new)), is_new)
    assert (found.pvalue < 1e-20, found.kind) == (True, "scale")


def test_ten_rows_far_outside_the_old_range_are_enough(compare, shifted):
    x, mean, noise, is_new = shifted()
    found = compare(x.assign(y=mean + noise + 20 * is_new)[:1010], is_new[:1010])
    assert (found.pvalue < 1e-8, found.kind) == (True, "location")


def test_amounts_are_compared_apart_from_their_zeros(compare, shifted):
    x, _, noise, is_new = shifted()
    buys = np.random.default_rng(1).random(len(x)) < 0.2
    found = compare(x.assign(y=buys * np.exp(x.a + noise + 0.7 * is_new)), is_new)
    assert (found.pvalue < 1e-3, found.kind) == (True, "location")


def test_a_table_of_counts_gets_pearsons_statistic(compare):
    counts = np.array([[3000, 2000], [2850, 2150]])
    frame = {"y": np.repeat(["u", "v", "u", "v"], counts.ravel())}
    pearson = chi2_contingency(counts, correction=False).pvalue
    assert compare(frame, np.repeat([False, True], 5000)).pvalue == pytest.approx(pearson, rel=0.01)


@pytest.mark.parametrize("shift", [0.5, 1.0, 2.0, 3.0])
def test_overlap_is_the_area_that_the_densities_share(compare, shifted, shift):
    x, mean, noise, is_new = shifted(10_000, shift)
    found = compare(x.assign(y=mean + noise), is_new)
    assert found.overlap == pytest.approx(2 * norm.cdf(-shift / 2), abs=0.025)


@pytest.mark.parametrize("test", ["residual", "kci", lambda child, parents, is_new: 0.0])
def test_parents_that_left_their_range_are_untestable(compare, shifted, test):
    x, mean, noise, is_new = shifted(200, 0.0)
    found = compare(x.assign(b=x.b + 10 * is_new, y=mean + noise), is_new, test=test)
    assert (found.testable, found.overlap, found.kind) == (False, 0, None)
    assert np.isnan(found.pvalue)
    assert "'b'" in found.detail


def test_parents_that_part_only_jointly_are_untestable(compare, shifted):
    x, _, noise, is_new = shifted(500, 0.0)
    assert not compare(x.assign(b=x.a + 0.02 * x.b + 0.3 * is_new, y=noise), is_new).testable


def test_a_sample_within_a_corner_of_the_other_is_tested(compare):
    rng, is_new = np.random.default_rng(0), np.repeat([False, True], 1000)
    x = rng.random(2000) * np.where(is_new, 0.05, 1)
    assert compare({"x": x, "y": x + rng.normal(size=2000) + is_new}, is_new).pvalue < 1e-3


def test_every_row_of_a_long_table_counts(compare, shifted):
    x, mean, noise, is_new = shifted(60_000)
    assert compare(x.assign(y=mean + noise), is_new).pvalue > 0.01
    assert compare(x.assign(y=mean + noise + 0.04 * is_new), is_new).pvalue < 1e-4


def test_one_slope_among_fifty_parents_is_found(compare):
    rng, is_new = np.random.default_rng(0), np.repeat([False, True], 1500)
    x = pd.DataFrame(rng.normal(size=(3000, 50)) + 0.15 * is_new[:, None])
    y = x.sum(axis=1) + rng.normal(size=3000)
    assert compare(x.assign(y=y), is_new).pvalue > 0.01
    assert "on 17" in compare(x.assign(y=y + 0.4 * x[17] * is_new), is_new).detail


def test_parents_with_a_thousand_levels_are_allowed_for(compare):
    rng, is_new = np.random.default_rng(0), np.repeat([False, True], 6000)
    shop = (1000 * rng.random(12_000) ** np.where(is_new, 1.5, 1)).astype(int)
    item = (300 * rng.random(12_000) ** np.where(is_new, 1, 2)).astype(int)
    frame = pd.DataFrame({"shop": shop, "item": item}).astype(str)
    y = shop / 50 + 5 * np.sin(item) + rng.normal(size=12_000)
    assert compare(frame.assign(y=y), is_new).pvalue > 0.01
    assert compare(frame.assign(y=y + 0.15 * is_new), is_new).pvalue < 1e-4
    up_or_down = (item % 40 == 10) * 3.0 - (item % 40 == 30) * 3.0
    some_items = compare(frame.assign(y=y + up_or_down * is_new), is_new)
    assert some_items.pvalue < 0.01
    assert "'item'" in some_items.detail


def test_one_rare_level_among_hundreds_is_found(compare, shifted):
    x, _, _, is_new = shifted(5000)
    y = (300 * np.random.default_rng(1).random(10_000) ** 3).astype(int)
    assert compare(x.assign(y=y.astype(str)), is_new).pvalue > 0.01
    y[-45:] = 250
    found = compare(x.assign(y=y.astype(str)), is_new)
    assert (found.pvalue < 0.01, found.kind) == (True, "category mix")


def test_a_function_gets_the_users_columns_and_gives_the_pvalue(compare, shifted):
    x, _, noise, is_new = shifted(300)
    frame = x.assign(c=np.where(x.c > 0, "up", "down"), y=noise + is_new)

    def test(child, parents, label):
        pd.testing.assert_series_equal(child, frame["y"])
        pd.testing.assert_frame_equal(parents, frame[["a", "b", "c"]])
        np.testing.assert_array_equal(label, is_new)
        return 0.25

    found = compare(frame, is_new, test=test)
    assert (found.pvalue, found.kind) == (0.25, "location")


@pytest.mark.parametrize("result", [None, np.nan, -0.1, 2, "0.1", (1.0, 0.2), True])
def test_a_function_must_return_a_pvalue(compare, result):
    with pytest.raises(ValueError, match=r"`test` returned .* for 'y'"):
        compare({"y": np.arange(40.0)}, np.arange(40) % 2, test=lambda *args: result)


def test_an_unknown_test_is_refused(compare):
    with pytest.raises(ValueError, match="'residual', 'kci' or a function"):
        compare({"y": np.arange(40.0)}, np.arange(40) % 2, test="t")


def test_the_kernel_test_can_stand_in(compare, shifted):
    x, mean, noise, is_new = shifted(150)
    assert compare(x.assign(y=mean + noise), is_new, test="kci").pvalue > 0.01
    assert compare(x.assign(y=mean + noise + 2 * is_new), is_new, test="kci").pvalue < 1e-4


ODD_COLUMNS = [
    lambda rng, n: rng.normal(size=n),
    lambda rng, n: rng.lognormal(0, 6, n),
    lambda rng, n: rng.integers(3, size=n),
    lambda rng, n: rng.integers(2, size=n) * 1e12,
    lambda rng, n: np.arange(n, dtype=float),
    lambda rng, n: np.zeros(n),
    lambda rng, n: np.full(n, np.nan),
    lambda rng, n: np.where(rng.random(n) < 0.7, np.nan, rng.normal(size=n)),
    lambda rng, n: np.where(np.arange(n) % (n // 3) == 0, rng.normal(size=n), np.nan),
    lambda rng, n: np.where(np.arange(n) % (n // 3) == 0, rng.normal(size=n), 0.0),
    lambda rng, n: np.r_[1e15, rng.normal(size=n - 1)],
    lambda rng, n: rng.integers(max(n // 5, 2), size=n).astype(str),
    lambda rng, n: rng.choice(["u", "v", None], n, p=[0.9, 0.05, 0.05]),
    lambda rng, n: rng.random(n) < 0.02,
]


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from(ODD_COLUMNS), min_size=1, max_size=5),
    st.sampled_from([10, 20, 60, 400, 9000]),
    st.booleans(),
    st.booleans(),
    st.integers(0, 1000),
)
def test_odd_tables_give_a_pvalue_or_a_reason(
    compare, compare_lines, makers, n_rows, weighted, grouped, seed
):
    rng = np.random.default_rng(seed)
    frame = {name: make(rng, n_rows) for name, make in zip("yabcd", makers, strict=False)}
    is_new = rng.permutation(n_rows) < n_rows * rng.choice([0.2, 0.5])
    weights = rng.lognormal(size=n_rows) * (np.arange(n_rows) != 1) if weighted else None
    groups = rng.integers(n_rows // 2, size=n_rows) if grouped else None
    found = compare(frame, is_new, weights, groups)
    assert 0 <= found.overlap <= 1
    assert 1e-6 < found.pvalue <= 1 if found.testable else np.isnan(found.pvalue) and found.detail
    assert not compare_lines(frame, is_new, weights, groups) < 1e-6
