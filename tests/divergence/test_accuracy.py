import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy

from benchmarks.divergence_cases import FAMILIES
from skshift import stack_samples
from skshift._divergence._counts import _series_tail

CASES = [
    ("gaussian", "root, mean +0.1"),
    ("gaussian", "root, mean +2"),
    ("gaussian", "root, sd x0.02"),
    ("gaussian", "mean +0.5"),
    ("gaussian", "mean +2.2"),
    ("gaussian", "slope +0.3"),
    ("gaussian", "noise x2, slope 100"),
    ("gaussian", "unchanged, curved"),
    ("gaussian", "square reversed"),
    ("gaussian", "sine appears"),
    ("gaussian", "step, mean +0.3"),
    ("gaussian", "subgroup"),
    ("gaussian", "noise turns uneven"),
    ("gaussian", "50 parents"),
    ("poisson", "root, 3 to 6"),
    ("poisson", "root, 0.2 to 0.6"),
    ("poisson", "rate x1.3"),
    ("poisson", "by category"),
    ("categorical", "root, 300 levels"),
    ("categorical", "cells"),
    ("categorical", "boolean"),
    ("categorical", "5 levels"),
    ("other", "lognormal"),
    ("other", "Cauchy"),
    ("other", "skew appears"),
    ("other", "zero-inflated"),
    ("other", "missing"),
]


@pytest.mark.parametrize(("family", "name"), CASES)
def test_divergence_is_near_the_truth_and_is_the_mean_log_ratio(fit, family, name):
    case = FAMILIES[family][name]
    fitted = fit(*case.table(0, 10_000))
    assert fitted.divergence == pytest.approx(case.truth(50_000), rel=0.15, abs=0.01)
    assert not fitted.lower_bound
    assert fitted.log_ratio(fitted.new).mean() == pytest.approx(fitted.divergence)


def test_hundreds_of_levels_follow_a_shifted_number(fit):
    case = FAMILIES["categorical"]["200 levels"]
    assert fit(*case.table(0, 10_000)).divergence == pytest.approx(case.truth(20_000), rel=0.25)


@pytest.mark.parametrize(
    ("family", "name"),
    [("gaussian", "slope +0.3"), ("poisson", "rate x1.3"), ("categorical", "boolean")],
)
def test_later_rows_get_their_true_log_ratio(fit, family, name):
    case = FAMILIES[family][name]
    later, _ = case.table(1, 500)
    truth = case.log_ratio(later.drop(columns="y").to_numpy().T, later["y"].to_numpy())
    errors = fit(*case.table(0, 10_000)).log_ratio(later) - truth
    assert np.sqrt(np.mean(errors**2)) < 0.25 * truth.std()


def test_full_cells_agree_with_plain_frequencies(fit):
    X, labels = FAMILIES["categorical"]["cells"].table(0, 50_000)
    old, new = (pd.crosstab(X["x0"][labels == s], X["y"][labels == s]) for s in (0, 1))
    plain = np.average(entropy(new, old, axis=1), weights=new.sum(axis=1))
    assert fit(X, labels).divergence == pytest.approx(plain, abs=1e-3)


@pytest.mark.parametrize("sizes", [(2_000, 2_000), (20_000, 1_000), (1_000, 20_000)])
def test_rare_levels_do_not_pass_for_divergence(fit, sizes):
    rng = np.random.default_rng(0)
    samples = [pd.DataFrame({"y": rng.integers(400, size=n).astype(str)}) for n in sizes]
    assert fit(*stack_samples(*samples)).divergence < 0.03  # plain frequencies give 0.2


@pytest.mark.parametrize("base", [0.05, 0.5, 0.99])
def test_series_tail_matches_its_sum(base):
    powers = np.arange(1.0, 5_000)
    sums = np.cumsum((base**powers / powers)[::-1])[::-1]
    np.testing.assert_allclose(_series_tail(powers[:50], np.full(50, base)), sums[:50], atol=3e-3)


def test_a_change_in_the_interaction_of_categories_is_found(fit, draw):
    def make(rng, x, s):
        a, b = rng.integers(3, size=(2, len(x)))
        return {"a": a.astype(str), "b": b.astype(str), "y": rng.normal(s * (-1) ** (a + b))}

    assert fit(*draw(make, 5_000)).divergence == pytest.approx(0.5, rel=0.15)


def test_one_wild_value_does_not_hide_a_shift(fit, draw):
    X, labels = draw(lambda rng, x, s: {"x": x, "y": rng.normal(x + s)}, 5_000)
    X.loc[7, "y"] = 1e6
    assert fit(X, labels).divergence == pytest.approx(0.5, rel=0.15)


@pytest.mark.parametrize("kind", ["number", "category"])
def test_weights_undo_a_biased_sample(fit, draw, kind):
    def make(rng, x, s):
        y = rng.normal(s, size=len(x))
        return {"x": x, "y": x + y if kind == "number" else y > 0}

    X, labels = draw(make, 20_000)
    truth = 0.5 if kind == "number" else entropy([0.8413, 0.1587], [0.5, 0.5])
    high = X["y"] > X["x"] if kind == "number" else X["y"]
    chance = np.where(high & (labels == 1), 0.25, 1.0)
    kept = np.random.default_rng(1).random(len(X)) < chance
    X, labels = X[kept], labels[kept]
    assert fit(X, labels, 1 / chance[kept]).divergence == pytest.approx(truth, rel=0.1)
    assert fit(X, labels).divergence < truth / 2


def test_a_formula_shows_a_change_that_no_regression_could(fit, draw):
    def formula(parents):
        return 20 * np.sin(500 * parents["x"])

    X, labels = draw(lambda rng, x, s: {"x": x, "y": rng.normal(formula({"x": x}) + s)})
    assert fit(X, labels, formula=formula).divergence == pytest.approx(0.5, rel=0.2)
    assert fit(X, labels).divergence < 0.1


def test_a_rule_for_a_category_shows_how_often_rows_depart_from_it(fit, draw):
    def rule(parents):
        return np.sin(500 * parents["x"]) > 0

    def make(rng, x, s):
        return {"x": x, "y": rule({"x": x}) ^ (rng.random(len(x)) < 0.1 + 0.2 * s)}

    fitted = fit(*draw(make, 5_000), formula=rule)
    assert fitted.divergence == pytest.approx(entropy([0.3, 0.7], [0.1, 0.9]), rel=0.2)
