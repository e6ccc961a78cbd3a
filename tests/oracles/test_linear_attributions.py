"""Intervals of attributions in a linear chain, against least squares and the delta method."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from skshift import DistributionChangeAttributor

CHAIN = "a -> b -> c"
SEEDS = range(16)
#: Default intervals take their variance from 31 replicates.
T_31 = stats.t.ppf(0.975, 31)


def sample(seed, sizes=(400, 400), shifts=(0.4, 0.4, 0.4), weighted=False, group_sizes=None):
    """Rows, labels, weights and groups. A group lies in one sample, and shares some noise."""
    rng, y = np.random.default_rng(seed), np.repeat([0, 1], sizes)
    noise, weights, groups = rng.normal(size=(3, len(y))), None, None
    if group_sizes is not None:
        groups = np.repeat(np.arange(len(y)), np.resize(group_sizes, len(y)))[: len(y)]
        noise = 0.8 * noise + 0.6 * rng.normal(size=noise.shape)[:, groups]
    if weighted:
        weights = rng.choice([1.0, 6.0], len(y), p=[0.7, 0.3])
    noise += np.outer(shifts, y)
    a = noise[0]
    b = 0.7 * a + 1.5 * noise[1]
    c = 1.2 * b + 2.5 * noise[2]
    return pd.DataFrame({"a": a, "b": b, "c": c}), y, weights, groups


def least_squares(design, outcome, weights):
    """Coefficients and then the residual variance, with what each row adds to their errors.

    A row adds (X'WX)⁻¹ x w e to the coefficients, and w (e² − σ²) / Σw to the variance.
    """
    bread = np.linalg.inv(design.T @ (weights[:, None] * design))
    coefficients = bread @ design.T @ (weights * outcome)
    residuals = outcome - design @ coefficients
    variance = np.average(residuals**2, weights=weights)
    effects = (design * (weights * residuals)[:, None]) @ bread
    on_variance = weights * (residuals**2 - variance) / weights.sum()
    return np.append(coefficients, variance), np.column_stack([effects, on_variance])


def fit_chain(X, weights):
    """The eight parameters of one sample's three regressions, and each row's effects on them."""
    ones = np.ones((len(X), 1))
    designs = {"a": ones, "b": np.c_[ones, X.a], "c": np.c_[ones, X.b]}
    fits = [least_squares(designs[node], X[node].to_numpy(), weights) for node in "abc"]
    return np.concatenate([fit[0] for fit in fits]), np.hstack([fit[1] for fit in fits])


def moments(parameters, coalition):
    """The mean and variance of c, when the nodes of the coalition take their new parameters."""
    mean_a, noise_a = parameters[int("a" in coalition), :2]
    level_b, slope_b, noise_b = parameters[int("b" in coalition), 2:5]
    level_c, slope_c, noise_c = parameters[int("c" in coalition), 5:]
    return {
        "mean": level_c + slope_c * (level_b + slope_b * mean_a),
        "variance": noise_c + slope_c**2 * (noise_b + slope_b**2 * noise_a),
    }


@pytest.fixture
def delta_errors(shapley):
    """Return the sandwich standard errors of the three Shapley values."""

    def errors(X, y, weights, groups, statistic="mean"):
        weights = np.ones(len(y)) if weights is None else weights
        groups = np.arange(len(y)) if groups is None else groups
        fits = [fit_chain(X[y == s], weights[y == s]) for s in (0, 1)]
        parameters, variances = np.array([fit[0] for fit in fits]), 0.0

        def values(at):
            return shapley(lambda coalition: moments(at, coalition)[statistic], "abc")

        for s, (_, effects) in enumerate(fits):
            steps = [1e-6 * np.outer(np.eye(2)[s], unit) for unit in np.eye(8)]
            gradient = np.array([values(parameters + h) - values(parameters) for h in steps]) / 1e-6
            by_group = pd.DataFrame(effects @ gradient).groupby(groups[y == s]).sum().to_numpy()
            variances += len(by_group) * by_group.var(axis=0, ddof=1)
        return np.sqrt(variances)

    return errors


def half_widths(X, y, weights, groups, **options):
    why = DistributionChangeAttributor(CHAIN, **options).fit(X, y, weights, groups)
    assert why.attributions_.between(why.intervals_.low, why.intervals_.high).all()
    return (why.intervals_.high - why.intervals_.low).to_numpy() / 2


DESIGNS = {
    "plain": {},
    "unequal samples": {"sizes": (1000, 200)},
    "weights": {"weighted": True},
    "equal groups": {"sizes": (640, 640), "group_sizes": [5]},
    "unequal groups": {"sizes": (768, 768), "group_sizes": [1, 3, 8]},
}


@pytest.mark.parametrize(
    ("method", "design"),
    [*(("auto", design) for design in DESIGNS), ("simulation", "plain")],
)
def test_a_mean_has_the_sandwich_error(delta_errors, assert_widths, method, design):
    samples = [sample(seed, **DESIGNS[design]) for seed in SEEDS]
    assert_widths(
        [half_widths(*each, method=method, players="all") for each in samples],
        [T_31 * delta_errors(*each) for each in samples],
    )


def test_a_simulated_mean_has_the_sandwich_error_under_weights_and_groups(
    delta_errors, assert_widths
):
    samples = [sample(seed, weighted=True, **DESIGNS["equal groups"]) for seed in SEEDS]
    assert_widths(
        [half_widths(*each, method="simulation", players="all") for each in samples],
        [T_31 * delta_errors(*each) for each in samples],
    )


def test_the_childrens_shares_of_a_variance_have_the_error_of_the_delta_method(
    delta_errors, assert_widths
):
    # The root's estimate varies more than the lines' does, as its children's fits may bend.
    samples = [sample(seed) for seed in range(40)]
    options = {"statistic": "variance", "method": "simulation", "players": "all"}
    assert_widths(
        [half_widths(*each, **options)[1:] for each in samples],
        [T_31 * delta_errors(*each, "variance")[1:] for each in samples],
    )


@pytest.mark.parametrize("shifts", [(0, 0, 0), (0.6, 0, 0)], ids=["no player", "below a player"])
def test_a_node_that_does_not_play_has_the_error_it_would_have_as_a_player(
    delta_errors, assert_widths, shifts
):
    samples = [sample(seed, shifts=shifts) for seed in SEEDS]
    assert_widths(
        [half_widths(*each, alpha=1e-4) for each in samples],
        [T_31 * delta_errors(*each) for each in samples],
    )


@pytest.mark.parametrize("design", ["unequal samples", "weights", "unequal groups"])
def test_the_robust_method_has_the_sandwich_error_where_mechanisms_are_linear(
    delta_errors, assert_widths, design
):
    samples = [sample(seed, shifts=(0.2, 0.2, 0.2), **DESIGNS[design]) for seed in SEEDS]
    assert_widths(
        [half_widths(*each, method="robust", players="all") for each in samples],
        [1.96 * delta_errors(*each) for each in samples],
    )


@pytest.mark.parametrize("level", [0.5, 0.8, 0.99])
def test_the_confidence_level_sets_the_quantile_of_t(level):
    rows = sample(0)
    usual, other = (half_widths(*rows, players="all", confidence_level=c) for c in (0.95, level))
    # The degrees of freedom are estimated, and seldom fall below 8 for normal rows.
    ends = [stats.t.ppf((1 + level) / 2, df) / stats.t.ppf(0.975, df) for df in (8, 32)]
    assert (min(ends) < other / usual).all()
    assert (other / usual < max(ends)).all()
