"""How a column happens to be stored must not read as a change."""

import numpy as np
import pandas as pd
import pytest

from skshift import MechanismChangeDetector, stack_samples
from skshift._data import read_columns

IS_NEW = np.repeat([False, True], 400)


def read(values, is_new=IS_NEW, **options):
    return read_columns(pd.DataFrame({"x": values}), is_new=is_new, **options)["x"]


@pytest.mark.parametrize("prices", [[0.1, 0.2, 0.7], [1 / 3, np.e, 5], [19_999_999.99, 3e7 + 1]])
@pytest.mark.parametrize("single", [slice(400), slice(400, None), slice(600, None)])
@pytest.mark.parametrize("categorical", [None, ["x"]])
def test_rows_in_single_precision_hold_the_same_values(prices, single, categorical):
    exact = np.resize(prices, 800)
    mixed = exact.copy()
    mixed[single] = mixed[single].astype(np.float32)
    column = read(mixed, categorical=categorical)
    np.testing.assert_array_equal(column.decode(), exact)
    np.testing.assert_array_equal(column.read(pd.Series(mixed)).values, column.values)


def test_a_sample_in_single_precision_has_not_changed():
    old = pd.DataFrame({"price": np.resize([0.1, 0.3, np.nan, 0.7], 400)})
    found = MechanismChangeDetector("price").fit(*stack_samples(old.astype("Float32"), old))
    assert not found.changed_.any()


def test_a_constant_or_a_list_is_read_without_its_rounding_errors():
    noise = np.random.default_rng(0).uniform(1, 9, 800)
    for is_new in (None, IS_NEW):
        assert np.ptp(read((0.7 + noise) - noise, is_new).values) == 0
        single = noise.astype(np.float32)
        assert np.ptp(read((0.7 * single / single).astype(float), is_new).values) == 0
    tenths = np.resize([1, 3, 7], 800)
    assert len(set(read(np.where(IS_NEW, tenths * 0.1, tenths / 10)).values)) == 3


@pytest.mark.parametrize(
    "values",
    [
        1e9 + IS_NEW,
        1e6 + IS_NEW / 4,
        1e15 + np.arange(800) % 3,
        1e9 + np.random.default_rng(0).normal(size=800) / 100,
        1e-20 * (1 + IS_NEW),
        np.round(1e6 + np.random.default_rng(0).uniform(0, 50, 800), 2),
    ],
)
def test_small_true_differences_are_kept(values):
    np.testing.assert_array_equal(read(values).values, values)


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%A, %B %d, %Y", "%Y%m%d", "%Y-%m"]
)
def test_a_few_dates_as_text_are_refused_unless_both_samples_hold_them_all(form):
    days = pd.Timestamp("2024-01-05") + pd.to_timedelta(np.arange(800) % 3 * 31, "D")
    assert read(days.strftime(form)).n_levels == 3
    with pytest.raises(ValueError, match="'x' holds dates as text"):
        read((days + pd.to_timedelta(100 * IS_NEW, "D")).strftime(form))


@pytest.mark.parametrize("mean", [2, 100])
@pytest.mark.parametrize("cell", ["#DIV/0!", "n/a", "error"])
def test_a_spoiled_cell_in_a_count_is_named(mean, cell):
    counts = np.random.default_rng(0).poisson(mean, 800).astype(str).tolist()
    assert read(counts).is_categorical
    with pytest.raises(ValueError, match=f"'x' holds numbers as text.*beside '{cell}'"):
        read([cell, *counts[1:]])


@pytest.mark.parametrize(
    "levels",
    [["1", "2", "3", "other"], ["1"] * 300 + ["2", "5+"], ["01", "02"] * 100 + ["2A"]],
)
def test_codes_stay_categories(levels):
    assert read(np.resize(levels, 800)).n_levels == len(set(levels))


def test_version_numbers_are_not_dates():
    assert read(np.where(IS_NEW, "1.2.10", "1.1.12")).n_levels == 2
