import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import get_scorer, roc_auc_score

from skshift import MechanismChangeMonitor
from skshift.statistics import ModelScore


def hidden(rows, labelled=0):
    return rows.assign(default=rows["default"].where(np.arange(len(rows)) < labelled))


def covers(why, real):
    return why.change_interval_[0] < real - why.old_value_ < why.change_interval_[1]


@pytest.fixture
def real(model):
    return lambda rows, metric: get_scorer(metric)(
        model, rows.drop(columns="default"), rows["default"]
    )


@pytest.mark.parametrize(("graph", "metric"), [("features", "accuracy"), (None, "roc_auc")])
def test_the_estimate_covers_the_real_score_after_a_shift(loans, blame, model, real, graph, metric):
    new = loans(1, richer=1)
    why = blame(
        loans(0), hidden(new), graph, statistic=ModelScore(model, metric), invariant=["default"]
    )
    assert why.is_estimate_
    assert covers(why, real(new, metric))
    assert np.diff(why.change_interval_) < 0.2
    assert why.attributions_["default"] == 0
    assert "estimated in 1,500 new rows" in why.summary().loc["default", "detail"]
    if graph == "features":
        assert why.attributions_["income"] == pytest.approx(why.observed_change_, rel=0.3)
        assert why.unexplained_ == pytest.approx(0, abs=1e-12)


def test_a_mean_is_estimated_too_and_on_a_graph(loans, blame):
    new = loans(1, richer=1)
    why = blame(loans(0), hidden(new), "income -> default", statistic="mean", invariant="default")
    assert covers(why, new["default"].mean())
    assert why.change_interval_[1] < -0.1


@pytest.mark.parametrize("is_logged", [False, True])
def test_a_spoiled_column_lowers_the_estimate(loans, blame, model, logged, is_logged):
    new = loans(1)
    new = logged(new.assign(home=new["home"].replace({"rent": "own", "own": "rent"})))
    score, dropped = ("score", []) if is_logged else (model, ["score"])
    tables = (rows.drop(columns=dropped) for rows in (logged(loans(0)), hidden(new)))
    why = blame(*tables, statistic=ModelScore(score, "roc_auc"), invariant=["default"])
    assert covers(why, roc_auc_score(new["default"], new["score"]))
    assert why.change_interval_[1] < -0.03
    assert why.summary().index[0] == "home"


def test_labels_that_are_in_narrow_the_interval(loans, blame, real):
    new = loans(1, richer=1)
    none, most = (blame(loans(0), hidden(new, n), invariant=["default"]) for n in (0, 1300))
    assert np.diff(most.change_interval_) < 0.5 * np.diff(none.change_interval_)
    assert covers(most, real(new, "neg_brier_score"))


def test_labels_that_contradict_the_rule_overrule_it(loans, blame, real):
    new = loans(1, debt_slope=-1)
    with pytest.warns(UserWarning, match="contradict the old rule"):
        why = blame(loans(0), hidden(new, 400), invariant=["default"])
    assert why.new_value_ == pytest.approx(real(new, "neg_brier_score"), abs=0.04)


def test_without_invariant_the_error_names_it(loans, blame):
    with pytest.raises(ValueError, match=r"invariant=\['default'\]"):
        blame(loans(0, 50), hidden(loans(1, 50)))


def test_outcomes_that_are_as_often_missing_as_before_are_skipped(loans, blame):
    why = blame(hidden(loans(0, 300), 270), hidden(loans(1, 300), 268), invariant=["default"])
    assert not why.is_estimate_


@pytest.fixture(scope="module")
def weeks(loans, logged):
    """Debt is in other units in the week of 4 March, and the last week is richer."""
    parts = [loans(week, 400, richer=1.0 * (week == 10)) for week in range(11)]
    parts[9]["debt"] *= 12
    dates = pd.date_range("2024-01-01", periods=11, freq="7D").repeat(400)
    return logged(pd.concat(parts, ignore_index=True)).assign(date=dates, id=np.arange(4400))


def test_the_monitor_names_features_and_estimates_the_weeks_without_labels(weeks):
    options = {
        "target": "default",
        "statistic": ModelScore("score", "roc_auc"),
        "invariant": ["default"],
    }
    monitor = MechanismChangeMonitor("features", **options).fit(hidden(weeks, 3600)[:4000])
    monitor.partial_fit(hidden(weeks, 3600)[4000:])
    changes, periods = monitor.changes_, monitor.periods_
    assert changes["node"].tolist() == ["debt", "income"]
    assert changes["start"].tolist() == periods["period"][1:].tolist()
    assert "spoiled measurement" in changes["detail"][0]
    assert periods["estimated"].tolist() == [False, True, True]
    scores = (
        weeks.groupby("date").apply(lambda r: roc_auc_score(r["default"], r["score"])).to_numpy()
    )
    assert periods["value"][0] == pytest.approx(scores[8])
    assert ((periods["low"] < scores[8:]) & (scores[8:] < periods["high"]))[1:].all()
    week = monitor.timeline_[monitor.timeline_["period"] == "2024-03-04"].set_index("node")
    assert week["attribution"].idxmin() == "debt"
    assert week.loc["id", "detail"].startswith("set aside")


def test_a_monitor_with_a_graph_estimates_too(weeks):
    rows = weeks[weeks["date"] != "2024-03-04"]
    monitor = MechanismChangeMonitor("income -> default", target="default", invariant=["default"])
    last = monitor.fit(hidden(rows, 3600)).periods_.iloc[-1]
    assert last["low"] < rows["default"][-400:].mean() < last["high"] < monitor.reference_value_


def test_a_monitor_without_a_graph_or_a_target_only_detects(weeks):
    monitor = MechanismChangeMonitor().fit(weeks.drop(columns=["default", "score"]))
    assert monitor.changes_["node"].tolist() == ["debt", "income"]


def test_without_invariant_the_monitor_names_it(weeks):
    monitor = MechanismChangeMonitor("income -> default", target="default")
    assert "invariant=['default']" in monitor.fit(hidden(weeks, 4000)).timeline_["detail"].iloc[-1]
