"""Rows in batches give what one fit gives, and a refused batch changes nothing."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

from skshift import MechanismChangeMonitor

MONITOR = MechanismChangeMonitor("g -> a -> b", reference=5, target="b")


@pytest.fixture(scope="module")
def table(weeks):
    """With a change, an empty week, a new category, missing values and ties in time."""
    X = weeks(11, 35, b=6 * (np.arange(11) >= 8)).sample(frac=1, random_state=0)
    X["g"] = np.where(X.index % 3 == 0, np.where(X.week > 8, "z", "x"), "y")
    X["b"] = X.b.mask(X.index % 29 == 0)
    return X[X.week != 6].sort_values("date", kind="stable")


@pytest.fixture(scope="module")
def whole(table):
    return clone(MONITOR).fit(table)


@settings(max_examples=10)
@given(cuts=st.sets(st.integers(1, 349), min_size=1, max_size=4), seed=st.integers(0, 9))
def test_any_batches_give_what_one_fit_gives(table, whole, assert_same, cuts, seed):
    monitor = clone(MONITOR)
    for rows in np.split(np.arange(len(table)), sorted(cuts)):
        monitor.partial_fit(table.iloc[rows].sample(frac=1, random_state=seed))
    assert len(whole.changes_)
    assert_same(monitor, whole)


def test_past_detections_stand_and_the_reference_is_fitted_once(weeks):
    X = weeks(24, b=0.9 * (np.arange(24) >= 11) * (np.arange(24) < 19), effect=0.1)
    monitor = MechanismChangeMonitor("a -> b").fit(X[X.week < 8])
    assert monitor.timeline_.empty
    reference, seen = monitor._stream.reference, []
    for k in range(8, 24):
        changes = monitor.partial_fit(X[X.week == k]).changes_
        rows = changes[["node", "start", "detected", "pvalue"]].to_numpy().tolist()
        assert rows[: len(seen)] == seen
        assert all(row[2] == X.date[X.week == k].min() for row in rows[len(seen) :])
        seen = rows
    assert seen
    assert monitor._stream.reference is reference


def test_a_running_period_waits_for_its_other_days(weeks, found):
    X = weeks(10, 700)
    X["b"] += 4 * (X.date.dt.day_of_week == 0)
    monitor = MechanismChangeMonitor("a -> b").fit(X[X.date <= "2024-03-04"])
    assert monitor.periods_.partial.tolist() == [False, True]
    assert monitor.timeline_.status.tolist() == ["not_detected"] * 2 + ["untestable"] * 2
    monitor.partial_fit(X[X.date > "2024-03-04"])
    assert not monitor.periods_.partial.any()
    assert found(monitor) == []


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X: X[X.week >= 7], "35 rows came late, or twice.*2024-02-19"),
        (lambda X: X[X.week >= 8], "35 rows came twice"),
        (lambda X: X[X.week == 8].tail(1), "1 rows came twice"),
        (lambda X: X[X.week > 8].drop(columns="a"), "`graph` names 'a'"),
        (lambda X: X[X.week > 8].assign(a="n/a"), "period of 2024-03-04.*'a' held numbers"),
        (lambda X: X[X.week > 8].assign(g="Y "), "spelled differently"),
        (lambda X: X[X.week > 8].assign(b=np.inf), "'b' holds infinity"),
        (lambda X: X[X.week > 8].assign(date=pd.Timestamp("2204-01-01")), "limit is 2,000"),
        (lambda X: X[X.week > 8].assign(date=pd.Timestamp("2025", tz="UTC")), "time zone"),
        (lambda X: X[:0], "no rows"),
    ],
)
def test_a_refused_batch_is_named_and_loses_nothing(table, whole, assert_same, spoil, message):
    monitor = clone(MONITOR).fit(table[table.week <= 8])
    with pytest.raises(ValueError, match=message):
        monitor.partial_fit(spoil(table))
    assert_same(monitor.partial_fit(table[table.week > 8]), whole)


def test_a_reference_is_collected_without_its_unreadable_batches(weeks, assert_same):
    X = weeks(5, 2)
    monitor = MechanismChangeMonitor("a -> b", reference=3).partial_fit(X[:2])
    with pytest.raises(ValueError, match="'a' holds infinity"):
        monitor.partial_fit(X[2:4].assign(a=np.inf))
    assert monitor.partial_fit(X[2:5]).reference_periods_.empty
    assert_same(monitor.partial_fit(X[5:]), clone(monitor).fit(X))


def test_rows_of_few_values_may_repeat_but_a_batch_may_not(weeks):
    X = weeks(9, 280).assign(a=lambda X: X.a > 0, b=lambda X: X.b > 0)
    first, second = X[X.week == 8][::2], X[X.week == 8][1::2]
    monitor = MechanismChangeMonitor("a -> b").fit(X[X.week < 8])
    assert monitor.partial_fit(first).partial_fit(second).periods_.n_rows.item() == 280
    with pytest.raises(ValueError, match="came twice"):
        monitor.partial_fit(second)


def test_rows_twice_in_one_table_count_with_a_warning(weeks):
    X = weeks(10)
    with pytest.warns(UserWarning, match="2024-02-26, 140 of 140 rows equal another"):
        monitor = MechanismChangeMonitor("a -> b").fit(pd.concat([X, X[X.week == 8]]))
    assert monitor.periods_.n_rows.tolist() == [140, 70]


def test_memory_does_not_grow_with_past_rows(weeks, assert_same):
    X = weeks(20, 2_100)
    monitor = MechanismChangeMonitor("a -> b", reference=3, target="b").fit(X[X.week < 5])
    early = pickle.dumps(monitor)
    monitor.partial_fit(X[X.week >= 5])
    assert len(pickle.dumps(monitor)) - len(early) < 15 * 2_000
    assert_same(pickle.loads(early).partial_fit(X[X.week >= 5]), monitor)
