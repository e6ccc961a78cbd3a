"""Each period's contributions: against cell frequencies, known answers and the attributor."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

from skshift import DistributionChangeAttributor, MechanismChangeMonitor
from skshift.datasets import make_quadratic
from skshift.statistics import ModelScore, Share


def dated(X, is_new):
    """Eight weeks of the old rows, and one of the new."""
    week = np.where(is_new, 8, np.arange(len(X)) % 8)
    return X.assign(date=pd.Timestamp("2024-01-01") + pd.to_timedelta(7 * week, unit="D"))


def by_node(monitor):
    return monitor.timeline_.groupby("node", sort=False).last()


def test_a_table_of_counts_gives_the_mix_and_rate_of_its_cells():
    men = [512, 313, 353, 207, 120, 205, 138, 279, 53, 138, 22, 351]
    women = [89, 19, 17, 8, 202, 391, 131, 244, 94, 299, 24, 317]
    cell = np.random.default_rng(0).permutation(np.repeat(np.arange(24), men + women))
    X = pd.DataFrame({"unit": np.array(list("ABCDEF"))[cell % 12 // 2], "admitted": cell % 2 == 0})
    (old, new), (mix_old, mix_new) = (
        [function(rows) for _, rows in X.groupby(cell >= 12)]
        for function in (
            lambda rows: rows.groupby("unit").admitted.mean(),
            lambda rows: rows.unit.value_counts(normalize=True),
        )
    )
    monitor = MechanismChangeMonitor("unit -> admitted", target="admitted")
    expected = [(mix_new - mix_old) @ (old + new) / 2, (new - old) @ (mix_old + mix_new) / 2]
    found = by_node(monitor.fit(dated(X, cell >= 12))).attribution
    np.testing.assert_allclose(found, expected, atol=0.008)


@pytest.mark.parametrize("statistic", ["mean", "variance", "median"])
def test_contributions_agree_with_the_attributors(statistic):
    data = make_quadratic(n_rows=3_000)
    why = DistributionChangeAttributor(data.graph, statistic=statistic).fit(data.X, data.y)
    monitor = MechanismChangeMonitor(data.graph, target="y", statistic=statistic)
    found = by_node(monitor.fit(dated(data.X, data.y == 1))).attribution
    assert ((why.intervals_.low <= found) & (found <= why.intervals_.high)).all()
    assert found.sum() == pytest.approx(why.observed_change_)


@pytest.mark.parametrize(
    ("statistic", "compute"),
    [
        ("mean", lambda X: np.average(X.b, weights=X.w)),
        ("sum", lambda X: X.b @ X.w / X.week.nunique()),
        ("std", lambda X: np.sqrt(np.cov(X.b, aweights=X.w, ddof=0))),
    ],
)
def test_weighted_contributions_add_up_to_each_periods_change(weeks, statistic, compute):
    X = weeks(11, a=1.0 * (np.arange(11) == 9)).sample(frac=0.9, random_state=0)
    X["w"] = np.random.default_rng(0).uniform(1, 3, len(X))
    monitor = MechanismChangeMonitor("a -> b", target="b", statistic=statistic)
    totals = monitor.fit(X, sample_weight="w").timeline_.groupby("period").attribution.sum()
    expected = [compute(X[X.week == k]) - compute(X[X.week < 8]) for k in (8, 9, 10)]
    np.testing.assert_allclose(totals, expected)
    np.testing.assert_allclose(monitor.periods_.change, expected)


def test_intervals_cover_and_are_as_wide_as_periods_vary(weeks):
    X = weeks(50, 140, b=1.0 * (np.arange(50) >= 30), effect=0.2)
    table = MechanismChangeMonitor("a -> b", target="b", reference=20).fit(X).timeline_
    truth = 1.0 * (table.node == "b") * (table.period >= X.date[X.week == 30].min())
    assert ((table.low <= truth) & (truth <= table.high)).mean() >= 0.9
    noise = (X.b - 2 * X.a)[X.week < 20].groupby(X.week).mean()
    width = 2 * 2.093 * noise.std() * np.sqrt(1 + 1 / 20)
    assert (table.high - table.low)[table.node == "b"].median() == pytest.approx(width, rel=0.15)


def test_a_total_has_the_row_count_as_a_node(weeks, found):
    X = weeks(14, 350).assign(b=lambda X: X.b + 50)
    X = X[((X.week < 11) | (X.index % 2 == 0)) & (X.date >= "2024-01-05")]
    monitor = MechanismChangeMonitor("a -> b", target="b", statistic="sum").fit(X)
    assert found(monitor) == [("(row count)", 11, None)]
    assert monitor.reference_value_ == pytest.approx(350 * 50, rel=0.01)
    assert by_node(monitor).attribution["(row count)"] == pytest.approx(-175 * 50, rel=0.02)


def test_a_line_is_carried_beyond_the_reference_and_marked(weeks):
    last = np.arange(9) == 8
    X = weeks(9, 700, a=8 * last, b=2 * last)
    table = by_node(MechanismChangeMonitor("a -> b", target="b").fit(X))
    np.testing.assert_allclose(table.attribution, [16, 2], atol=0.4)
    assert table.extrapolated.all()


def test_a_share_counts_a_new_category_as_another(weeks):
    X = weeks(9).assign(b=lambda X: np.where(X.b > 0, "yes", np.where(X.week == 8, "new", "no")))
    monitor = MechanismChangeMonitor("a -> b", target="b", statistic=Share("yes")).fit(X)
    assert monitor.periods_.value.item() == pytest.approx((X.b[X.week == 8] == "yes").mean())


def test_a_models_score_falls_through_the_outcomes_mechanism(weeks):
    X = weeks(10, 350)
    X["b"] = np.where(X.week == 8, X.b - 2 * X.a > 0, (X.b > 0) | (X.week == 9))
    score = ModelScore(LogisticRegression().fit(X[["a"]][:999], X.b[:999]), "roc_auc")
    monitor = MechanismChangeMonitor("a -> b", target="b", statistic=score).fit(X)
    np.testing.assert_allclose(monitor.timeline_.attribution[:2], [0, -0.45], atol=0.07)
    assert monitor.timeline_.attribution[2:].isna().all()  # one class has no ROC AUC


@pytest.mark.parametrize(
    "options", [{"regressor": LinearRegression()}, {"mechanisms": {"b": lambda X: 2 * X.a}}]
)
def test_users_learners_and_formulas_serve(weeks, found, options):
    X = weeks(11, 140, a=1.5 * (np.arange(11) >= 9))
    monitor = MechanismChangeMonitor("a -> b", target="b", **options).fit(X)
    assert found(monitor) == [("a", 9, None)]
    np.testing.assert_allclose(by_node(monitor).attribution, [3, 0], atol=0.5)
