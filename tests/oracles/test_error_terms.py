"""Each term of an attribution's variance, in a case where it is large enough to be seen alone."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from skshift import DistributionChangeAttributor
from skshift._data import N_FOLDS, Column
from skshift._learners import fit_linear
from skshift._numerics import MULTIPLIERS, FoldedRows, FoldLayout, Replicated, step_variance


def margins(why):
    return (why.intervals_.high - why.intervals_.low) / 2


def replicated(effects, noise=0.0):
    """Two runs of sums, given what each fold adds to each sum."""
    sums = effects @ MULTIPLIERS.T
    return Replicated.of_runs(np.array([sums, sums]) + noise)


def variance_of_sum(effects):
    return N_FOLDS * effects.var(axis=1, ddof=1)


def test_steps_add_the_variance_of_two_independent_roundings():
    values = np.random.default_rng(0).normal(0, 20, (2, 50_000))
    errors = 2 * np.round(values / 2) - values
    assert step_variance(2, spread=20) == pytest.approx(np.var(errors[0] - errors[1]), rel=0.02)


def test_noise_in_the_replicates_is_not_taken_for_sampling_error():
    rng = np.random.default_rng(0)
    effects, noise = rng.normal(size=(400, N_FOLDS)), rng.normal(0, 4, (2, 400, N_FOLDS))
    noise[..., 0] = 0
    found = replicated(effects, noise).estimate(FoldLayout(N_FOLDS), []).variances
    assert found.mean() == pytest.approx(variance_of_sum(effects).mean(), rel=0.05)


def test_noise_in_the_estimate_adds_the_variance_of_a_mean_of_two_runs():
    rng = np.random.default_rng(0)
    effects, noise = rng.normal(size=(50, N_FOLDS)), rng.normal(0, 8, (2, 50, 1))
    expected = variance_of_sum(effects) + noise[..., 0].var(axis=0, ddof=1) / 2
    np.testing.assert_allclose(
        replicated(effects, noise).estimate(FoldLayout(N_FOLDS), []).variances, expected
    )


def test_a_sum_of_estimates_from_the_same_rows_counts_their_covariance():
    first, own = np.random.default_rng(0).normal(size=(2, 5, N_FOLDS))
    second = own - 0.7 * first
    found = (replicated(first) + replicated(second)).estimate(FoldLayout(N_FOLDS), []).variances
    np.testing.assert_allclose(found, variance_of_sum(first + second))


def test_sorted_samples_keep_welchs_interval():
    y, found = np.repeat([0, 1], 320), []
    for seed in range(12):
        t = np.sort(np.random.default_rng(seed).normal(size=(2, 320))).ravel()
        why = DistributionChangeAttributor(players="all", random_state=seed)
        found.append(margins(why.fit(pd.DataFrame({"t": t + y}), y))["t"])
    assert np.mean(found) == pytest.approx(stats.t.ppf(0.975, 31) * np.sqrt(2 / 320), rel=0.12)


def test_replicates_of_many_coefficients_have_the_true_variance():
    """With a term for every five rows, the fitted residuals would give a fifth too little."""
    rng, n_rows, n_parents, found, expected = np.random.default_rng(0), 128, 24, [], []
    rows = FoldedRows(np.ones(n_rows), np.arange(n_rows) // 4)
    for _ in range(40):
        X = rng.normal(size=(n_rows, n_parents))
        fit = fit_linear([Column(*each) for each in enumerate(X.T)], rng.normal(size=n_rows), rows)
        runs = fit.predictor.predict(list(X.T[:, None]), N_FOLDS).T
        found.append(
            Replicated.of_runs(np.array([runs, runs]))
            .estimate(FoldLayout(N_FOLDS), [])
            .variances.mean()
        )
        expected.append((n_parents + 1) / n_rows)  # the mean leverage, for noise of variance 1
    assert np.mean(found) == pytest.approx(np.mean(expected), rel=0.12)


def test_the_row_counts_pvalue_is_the_two_sided_binomial_one():
    y = np.repeat([0, 1], [470, 530])
    X = pd.DataFrame({"t": np.random.default_rng(0).normal(10, 1, len(y))})
    found = DistributionChangeAttributor(statistic="sum").fit(X, y).summary().pvalue["(row count)"]
    assert found == pytest.approx(stats.chisquare([470, 530]).pvalue)


def test_equally_many_groups_compare_their_sizes_by_welchs_statistic():
    sizes = np.array([[20, 35, 28, 41], [44, 30, 52, 39]])
    groups = np.repeat(np.arange(8), sizes.ravel())
    X = pd.DataFrame({"t": np.random.default_rng(0).normal(10, 1, len(groups))})
    why = DistributionChangeAttributor(statistic="sum").fit(X, groups // 4, groups=groups)
    statistic = stats.ttest_ind(*sizes, equal_var=False).statistic
    expected = 2 * stats.norm.sf(abs(statistic))
    assert why.summary().pvalue["(row count)"] == pytest.approx(expected)


def test_few_draws_widen_an_interval_by_their_own_noise():
    """Four batches give that noise three degrees of freedom."""
    rng, y = np.random.default_rng(0), np.repeat([0, 1], 3000)
    a, b, c = rng.normal(np.outer([1, 0, 0], y))
    X = pd.DataFrame({"a": a, "b": b, "c": c, "t": a * b * c})
    fits = [
        DistributionChangeAttributor(
            "a -> t; b -> t; c -> t",
            method="simulation",
            players="all",
            invariant=["b", "c", "t"],
            mechanisms={"t": lambda parents: parents.prod(axis=1)},
            n_draws=64,
            random_state=seed,
        ).fit(X, y)
        for seed in range(24)
    ]
    noise = np.std([why.attributions_["a"] for why in fits], ddof=1)
    found = np.sqrt(np.mean([margins(why)["a"] ** 2 for why in fits]))
    assert found == pytest.approx(stats.t.ppf(0.975, 3) * noise, rel=0.3)


@pytest.mark.filterwarnings("ignore::skshift.exceptions.ExtrapolationWarning")
def test_sampled_coalitions_widen_an_interval_by_their_own_error():
    rng, y, names = np.random.default_rng(0), np.repeat([0, 1], 300), list("abcdefg")
    X = pd.DataFrame(rng.normal(1 + y[:, None], 0.01, (len(y), 7)), columns=names)
    X["t"] = X.prod(axis=1)
    why = DistributionChangeAttributor(
        [(name, "t") for name in names],
        method="simulation",
        players="all",
        invariant=["t"],
        mechanisms={"t": lambda parents: parents.prod(axis=1)},
        n_draws=64,
        max_coalitions=60,
    )
    errors, found = [], []
    for seed in range(6):
        why.set_params(random_state=seed).fit(X, y)
        errors.append(why.attributions_[names] - (2**7 - 1) / 7)  # equal shares, by symmetry
        found.append(margins(why)[names])
    expected = 1.96 * np.sqrt(np.mean(np.square(errors)))
    assert np.sqrt(np.mean(np.square(found))) == pytest.approx(expected, rel=0.4)
