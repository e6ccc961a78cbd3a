"""Stressed intervals from so few rows or groups that leverage and degrees of freedom show.

Each sample is its own mirror image, so that no skewness moves the limits.
"""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from skshift import MeanStressExplainer


def at_the_mean(x, y, groups=None, **options):
    """The summary of a scenario that holds x at its mean of 0, for predictions of y."""
    stress = MeanStressExplainer(n_taus=3, tail=0.4, **options)
    return (
        stress.fit(pd.DataFrame({"x": x}), 0 * y + x, y, groups=groups).stress({"x": 0}).summary()
    )


def grouped(n_groups):
    """Groups of 20 rows with the same values of x, and the mean of y in each."""
    half = np.random.default_rng(0).normal(size=n_groups // 2)
    means, groups = np.append(half, -half), np.arange(20 * n_groups) // 20
    x = np.tile(np.linspace(-1, 1, 20), n_groups)
    return x, x + means[groups], groups, means


def test_thirty_rows_have_the_error_of_leaving_each_out_of_a_regression():
    half = np.random.default_rng(0).normal(size=(2, 15))
    x, y = np.hstack([half, -half])
    intercepts = [np.polyfit(np.delete(x, k), np.delete(y, k), 1)[1] for k in range(30)]
    expected = stats.t.ppf(0.975, 30) * np.linalg.norm(intercepts)
    assert at_the_mean(x, y).high.iloc[0] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("n_groups", [6, 10])
def test_equal_groups_leave_one_degree_of_freedom_fewer_than_their_number(n_groups):
    x, y, groups, _ = grouped(n_groups)
    wide, narrow = (at_the_mean(x, y, groups, confidence_level=p).high.iloc[0] for p in (0.99, 0.5))
    quantiles = stats.t.ppf([0.995, 0.75], n_groups - 1)
    assert wide / narrow == pytest.approx(quantiles[0] / quantiles[1], rel=1e-4)


def test_the_jackknife_of_a_mean_over_ten_groups_gives_students_interval():
    def bias(y_true, y_pred, sample_weight):
        return np.average(y_pred - y_true, weights=sample_weight)

    x, y, groups, means = grouped(10)
    found = at_the_mean(x, y, groups, scoring=bias).iloc[-1]
    expected = stats.ttest_1samp(means, 0).confidence_interval()
    assert (found.low, found.high) == pytest.approx(expected, rel=1e-4)
