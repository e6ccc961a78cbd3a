"""The detector's p-values, against t tests, the uniform law and the corrections' definitions."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from skshift import MechanismChangeDetector


def pair(seed, shift, n_rows=200):
    """x -> t, where x moves by half a standard deviation and t's own mechanism by ``shift``."""
    rng, y = np.random.default_rng(seed), np.repeat([0, 1], n_rows)
    x = rng.normal(0.5 * y)
    return pd.DataFrame({"x": x, "t": rng.normal(x + shift * y)}), y


def label_pvalue(outcome, y, *covariates):
    """The t test of the label's coefficient in a least-squares fit."""
    design = np.column_stack([y, np.ones(len(y)), *covariates])
    coefficients, [squares], *_ = np.linalg.lstsq(design, outcome, rcond=None)
    freedom = len(y) - design.shape[1]
    error = np.sqrt(squares / freedom * np.linalg.inv(design.T @ design)[0, 0])
    return 2 * stats.t.sf(abs(coefficients[0]) / error, freedom)


def test_a_plain_shift_has_the_t_tests_pvalue_times_the_price_of_looking_elsewhere(record_property):
    found, expected = [], []
    for seed in range(20):
        X, y = pair(seed, 0.35)
        found.append(MechanismChangeDetector("x -> t").fit(X, y).pvalues_)
        expected.append([label_pvalue(X.x, y), label_pvalue(X.t, y, X.x)])
    factors = np.median(np.divide(found, expected), axis=0)
    record_property("factors", factors.round(2).tolist())
    assert (factors > 2).all()
    assert (factors < 10).all()


@pytest.mark.parametrize("design", ["plain", "weights", "groups"])
def test_pvalues_of_unchanged_mechanisms_are_nearly_uniform_and_err_upward(record_property, design):
    rng, y, pvalues = np.random.default_rng(0), np.repeat([0, 1], 300), []
    groups = np.arange(600) // 5 if design == "groups" else None
    names = [f"t{k}" for k in range(20)]
    detector = MechanismChangeDetector([("x", name) for name in names], invariant=["x"])
    for _ in range(15):
        x, noise = rng.normal(0.5 * y), rng.normal(size=(600, 20))
        if groups is not None:
            noise += rng.normal(size=(120, 20))[groups]
        weights = rng.uniform(0.2, 2, 600) if design == "weights" else None
        X = pd.DataFrame(x[:, None] + noise, columns=names).assign(x=x)
        pvalues.extend(detector.fit(X, y, weights, groups).pvalues_[names])
    levels = np.array([0.01, 0.05, 0.1, 0.25, 0.5])
    rates = np.mean(np.array(pvalues)[:, None] <= levels, axis=0)
    record_property("rates", rates.tolist())
    errors = np.sqrt(levels * (1 - levels) / len(pvalues))
    assert (rates < levels + 2 * errors).all()
    # The test takes the least favourable of several variances, which costs up to a fifth.
    assert (rates > 0.8 * levels - 2 * errors).all()


def holm(pvalues, alpha):
    """Reject from the smallest up, while the k-th of m is at most α / (m − k + 1)."""
    m, rejected = len(pvalues), set()
    for k, (node, p) in enumerate(pvalues.sort_values().items(), start=1):
        if p > alpha / (m - k + 1):
            break
        rejected.add(node)
    return rejected


def benjamini_hochberg(pvalues, alpha):
    """Reject up to the last k at which the k-th smallest of m is at most α k / m."""
    ordered, m = pvalues.sort_values(), len(pvalues)
    last = max((k for k in range(1, m + 1) if ordered.iloc[k - 1] <= alpha * k / m), default=0)
    return set(ordered.index[:last])


def benjamini_yekutieli(pvalues, alpha):
    return benjamini_hochberg(pvalues, alpha / sum(1 / k for k in range(1, len(pvalues) + 1)))


def uncorrected(pvalues, alpha):
    return set(pvalues.index[pvalues <= alpha])


@pytest.mark.parametrize(
    ("correction", "rule"),
    [
        ("holm", holm),
        ("fdr_bh", benjamini_hochberg),
        ("fdr_by", benjamini_yekutieli),
        (None, uncorrected),
    ],
)
def test_corrections_reject_as_defined_and_count_only_tested_nodes(correction, rule):
    given = pd.Series([0.031, 0.0011, 0.21, 0.0123, 0.0131, 0.0047], list("abcdef"))
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 7)), columns=[*given.index, "fixed"])
    detector = MechanismChangeDetector(
        [(name, "fixed") for name in given.index],
        invariant=["fixed"],
        test=lambda child, parents, is_new: given[child.name],
        correction=correction,
    )
    for alpha in np.geomspace(0.005, 0.1, 16):
        changed = detector.set_params(alpha=alpha).fit(X, np.arange(60) % 2).changed_
        assert set(changed.index[changed]) == rule(given, alpha)
    np.testing.assert_array_equal(detector.pvalues_[given.index], given)
