import pickle

import numpy as np
import pandas as pd
import pytest

from skshift._data import read_columns
from skshift._independence import IndependenceTester

FORMS = {
    "number": lambda values: values,
    "skewed": np.exp,
    "count": lambda values: np.floor(values).clip(0),
    "category": lambda values: np.digitize(values, [-1, 0, 1]).astype(str),
    "gappy": lambda values: np.where(values > 2, np.nan, values),
}


def fork(seed, link=0.0, first="number", second="number"):
    z, w, e, f = np.random.default_rng(seed).normal(size=(4, 600))
    a, b = np.sin(2 * z) + z * w + e, np.sin(2 * z) + z * w + f + link * e
    return read_columns(pd.DataFrame({"a": FORMS[first](a), "b": FORMS[second](b), "z": z, "w": w}))


def pvalue(columns, given="zw", **options):
    return IndependenceTester(columns, seed=0, **options).pvalue("a", "b", list(given))


@pytest.mark.parametrize("first", FORMS)
@pytest.mark.parametrize("second", ["number", "category"])
def test_common_causes_explain_a_dependence_but_not_a_direct_link(first, second):
    nulls = [pvalue(fork(seed, 0, first, second)) for seed in range(12)]
    assert np.sum(np.less(nulls, 0.05)) <= 2
    assert pvalue(fork(0, 0, first, second), given="") < 1e-4
    assert pvalue(fork(0, 0.6, first, second)) < 1e-4


def test_dependence_without_correlation_is_found():
    a, noise = np.random.default_rng(0).normal(size=(2, 600))
    for b in (a**2 + noise, a * noise):
        assert pvalue(read_columns(pd.DataFrame({"a": a, "b": b})), given="") < 1e-6


def test_a_variable_that_the_others_fix_is_independent_of_everything():
    columns = fork(0, 1.0)
    columns["a"] = columns["a"].with_values(columns["z"].values + 2 * columns["w"].values)
    assert pvalue(columns) == 1


def test_a_tester_gives_the_same_results_in_any_order_and_after_pickling():
    columns = fork(0, 0.1, second="category")
    tester = IndependenceTester(columns, seed=0)
    tester.pvalue("a", "z", ["w"])
    expected = pvalue(columns)
    assert tester.pvalue("a", "b", ["z", "w"]) == expected
    assert pickle.loads(pickle.dumps(tester)).pvalue("b", "a", ["w", "z"]) == expected


def test_groups_and_zero_weights_are_honoured():
    rng, groups = np.random.default_rng(3), np.arange(1200) // 30
    a, b = rng.normal(size=(2, 40))[:, groups] + 0.2 * rng.normal(size=(2, 1200))
    columns = read_columns(pd.DataFrame({"a": a, "b": b}))
    assert pvalue(columns, "") < 1e-4 < 0.05 < pvalue(columns, "", groups=groups)
    half = {name: column.take(slice(600)) for name, column in columns.items()}
    assert pvalue(columns, "", weights=5.0 * (groups < 20)) == pvalue(half, "")


def test_the_kernel_test_is_an_option():
    assert pvalue(fork(0, 0.8), test="kci") < 1e-4
    with pytest.raises(ValueError, match="'residual' or 'kci'"):
        pvalue(fork(0), test="fisher")
