"""What the detector does with its tests: groups reach them, and their number is allowed for."""

import numpy as np
import pandas as pd
import pytest

from skshift import MechanismChangeDetector
from skshift._comparison import compare_linearly
from skshift._data import read_columns, read_samples
from skshift._independence import compare_linear_fits
from skshift.graph import CausalGraph


def test_the_kernel_test_takes_a_group_of_near_copies_for_one_row():
    rng, groups, pvalues = np.random.default_rng(0), np.arange(240) // 8, []
    for _ in range(20):
        X = pd.DataFrame({"t": rng.normal(rng.normal(size=30)[groups], 0.1)})
        detector = MechanismChangeDetector(CausalGraph(nodes=["t"]), test="kci")
        pvalues.append(detector.fit(X, groups % 2, groups=groups).pvalues_["t"])
    assert np.mean(pvalues) == pytest.approx(0.5, abs=0.2)  # three standard errors, if uniform


@pytest.mark.parametrize("names", ["ab", "abcd"])
def test_a_block_has_bonferronis_pvalue_over_all_the_tests_that_it_makes(names):
    given = []

    def test(child, parents, is_new):
        given.append(0.01 + 0.001 * len(given))
        return given[-1]

    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, len(names))), columns=list(names))
    graph = CausalGraph(nodes=["block"], blocks={"block": list(names)})
    detector = MechanismChangeDetector(graph, test=test).fit(X, np.arange(200) % 2)
    assert detector.pvalues_["block"] == pytest.approx(len(given) * min(given))


def test_linear_fits_of_samples_that_do_not_overlap_are_corrected_for_their_number():
    rng, y, names = np.random.default_rng(0), np.repeat([0, 1], 200), list("abcd")
    x = rng.normal(10 * y)
    X = pd.DataFrame({"x": x} | {name: rng.normal(x + 2 * y * (name == "a")) for name in names})
    columns, samples = read_columns(X), read_samples(X, y)
    least = min(compare_linear_fits(columns[name], [columns["x"]], samples) for name in names)
    for factor, n_changed in ((3.9, 0), (4.1, 1)):
        detector = MechanismChangeDetector(
            [("x", name) for name in names], alpha=factor * least, correction="holm"
        ).fit(X, y)
        differ = compare_linearly(detector._cache, detector._detection, names)
        assert sum(differ.values()) == n_changed
