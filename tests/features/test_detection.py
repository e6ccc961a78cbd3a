import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2

from skshift import MechanismChangeDetector, stack_samples
from skshift._accounts._screen import TwoSides, surprise
from skshift._data import Samples


def detect(old, new, **options):
    return MechanismChangeDetector(alpha=0.001, **options).fit(*stack_samples(old, new))


def flagged(detector):
    return sorted(detector.changed_.index[detector.changed_])


def correlated(seed, n_columns=12, n_rows=1500):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n_rows, 1)) + rng.normal(5, 1, (n_rows, n_columns))
    return pd.DataFrame(values).add_prefix("x")


def test_a_broken_column_hides_no_other_and_leaves_none_untestable():
    new = correlated(1)
    detector = detect(correlated(0), new.assign(x1=100 * new["x1"], x2=new["x2"].to_numpy()[::-1]))
    summary = detector.summary()
    assert flagged(detector) == ["x1", "x2"]
    assert "untestable" not in summary["status"].tolist()
    assert summary.index[summary["moved"]].tolist() == ["x1"]


def test_columns_that_follow_a_shift_have_moved_but_not_changed(loans):
    detector = detect(loans(0), loans(1, richer=1))
    summary = detector.summary()
    assert flagged(detector) == ["income"]
    assert summary.index[~summary["moved"]].tolist() == ["age"]
    assert not detector.graph_.edges


def test_a_shift_in_the_middle_of_a_chain_is_flagged_alone(chain):
    X, y = chain(1500, shifts=(0, 1, 0))
    assert flagged(MechanismChangeDetector().fit(X, y)) == ["b"]


@pytest.mark.parametrize("combine", [np.add, np.multiply])
def test_a_total_and_its_parts_are_flagged_together(combine):
    old, new = correlated(0, 4), correlated(1, 4)
    old, new = (
        r.assign(total=combine(r["x0"], r["x1"])) for r in (old, new.assign(x0=0.6 * new["x0"]))
    )
    assert flagged(detect(old, new)) == ["total", "x0", "x1"]


def test_a_part_that_breaks_its_total_is_flagged_alone():
    old, new = (r.assign(total=r["x0"] + r["x1"]) for r in (correlated(0, 4), correlated(1, 4)))
    assert flagged(detect(old, new.assign(x0=0.6 * new["x0"]))) == ["x0"]


def test_an_invariant_column_is_not_blamed(loans):
    summary = detect(loans(0), loans(1, richer=1), invariant=["income"]).summary()
    assert summary.loc["income", "status"] == "invariant"
    assert summary.loc["income", "moved"]


def test_too_many_columns_are_refused():
    with pytest.raises(ValueError, match="500 columns"):
        detect(correlated(0, 501, 10), correlated(1, 501, 10))


def test_the_screen_agrees_with_plain_formulas():
    values, is_new = np.random.default_rng(0).normal(size=(3, 800)), np.arange(800) >= 400
    contrast = TwoSides.of(Samples(is_new, np.ones(800)))
    old, new = values[:, :400], values[:, 400:]
    gap, variance = new.mean(1) - old.mean(1), (np.cov(old, ddof=0) + np.cov(new, ddof=0)) / 400
    assert contrast.of_means(values) == pytest.approx(
        gap @ np.linalg.solve(variance, gap), rel=1e-3
    )
    centred = contrast.centred(values)
    products = np.split(centred[0] * centred[1], 2)
    square = (products[1].mean() - products[0].mean()) ** 2 / sum(p.var() / 400 for p in products)
    assert contrast.of_products(centred, centred)[0, 1] == pytest.approx(square, rel=1e-3)
    assert surprise(np.array(30.0), np.array(8)) == pytest.approx(-chi2.logsf(30, 8), rel=0.02)


def test_a_formula_and_a_description_may_use_any_other_column():
    old, new = (r.assign(total=r["x0"] + r["x1"]) for r in (correlated(0, 3), correlated(1, 3)))
    detector = detect(old, new, mechanisms={"total": lambda rows: rows["x0"] + rows["x1"]})
    assert detector.pvalues_["total"] == 1
    for parent in ("x1", "x2"):
        assert detector.describe(*stack_samples(old, new), "x0", parent=parent).parent == parent


def test_columns_without_overlap_do_not_keep_a_source_from_being_found(loans):
    old, new = loans(0, 500), loans(1, 500, richer=0.7)
    old, new = (
        old.assign(a="x", b=old["age"] ** 2),
        new.assign(a="y", b=np.nan, debt=10 * new["debt"]),
    )
    assert flagged(detect(old, new)) == ["a", "b", "debt", "income"]
