"""Times, periods and tables as users write them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from joblib import parallel_config
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from skshift import MechanismChangeMonitor

MONITOR = MechanismChangeMonitor("a -> b", target="b")


@pytest.fixture(scope="module")
def table(weeks):
    return weeks(11, 35, b=5 * (np.arange(11) >= 9))


@pytest.fixture(scope="module")
def plain(table):
    return clone(MONITOR).fit(table)


@pytest.mark.parametrize(
    ("rewrite", "options"),
    [
        (lambda X: X.set_index("date"), {}),
        (lambda X: X.set_index("date").rename_axis(None), {}),
        (lambda X: X.set_index(["week", "date"]), {"time": "date"}),
        (lambda X: X.assign(date=X.date.dt.date), {}),
        (lambda X: X.assign(date=X.date.dt.to_period("D")), {}),
        (lambda X: X.assign(date=X.date.dt.strftime("%Y-%m-%d")), {"time": "date"}),
        (lambda X: X[::-1][["b", "a", "date"]].convert_dtypes(), {}),
        (lambda X: pl.from_pandas(X).with_columns(pl.col("date").cast(pl.Date)), {}),
        (lambda X: X, {"reference": "2024-02-25"}),
        (lambda X: X, {"reference": pd.Timestamp("2024-02-26")}),
        (lambda X: X, {"freq": "7D"}),
    ],
)
def test_every_way_to_write_the_same_gives_the_same(table, plain, assert_same, rewrite, options):
    assert_same(clone(MONITOR).set_params(**options).fit(rewrite(table)), plain)


def test_results_have_their_columns_and_the_table_is_left_alone(table, plain):
    assert list(plain.timeline_)[:7] == "period node status pvalue attribution low high".split()  # noqa: SIM905
    assert list(plain.changes_)[:5] == ["node", "start", "detected", "end", "pvalue"]
    copy = table.copy()
    clone(MONITOR).fit(copy)
    pd.testing.assert_frame_equal(copy, table)


def test_units_and_workers_change_nothing(table, plain, assert_same):
    with parallel_config(backend="threading"):
        assert_same(clone(MONITOR).set_params(n_jobs=2).fit(table), plain)
    other = clone(MONITOR).fit(table.assign(a=1e9 + 1e3 * table.a, b=1e-6 * table.b)).timeline_
    np.testing.assert_allclose(other.pvalue, plain.timeline_.pvalue, rtol=1e-3)
    np.testing.assert_allclose(other.high * 1e6, plain.timeline_.high, rtol=1e-3)


def test_periods_follow_the_wall_clock_through_summer_time():
    times = pd.date_range("2024-03-20", "2024-04-02 23:00", freq="h", tz="Europe/Berlin")
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(len(times), 2)), times, ["a", "b"])
    monitor = MechanismChangeMonitor("a -> b", freq="D").fit(X[:250])
    periods = monitor.partial_fit(X[250:].tz_convert("UTC")).periods_
    assert periods.n_rows.tolist() == [24, 24, 24, 23, 24, 24]
    assert periods.period.iloc[-1] == pd.Timestamp("2024-04-02", tz="Europe/Berlin")
    hours = MechanismChangeMonitor("a -> b", freq="h").fit(X["2024-03-30 12:00":"2024-03-31 06:00"])
    assert set(hours.periods_.n_rows) == {1}


def test_months_start_on_their_first_days(weeks):
    periods = MechanismChangeMonitor("a -> b", freq="MS", reference=3).fit(weeks(20, 7)).periods_
    assert periods.period.dt.strftime("%m-%d").tolist() == ["04-01", "05-01"]
    assert periods.partial.tolist() == [False, True]


def test_an_empty_period_has_its_rows_in_the_tables(table):
    monitor = clone(MONITOR).fit(table[~table.week.isin([2, 8])])
    assert monitor.periods_.n_rows.tolist() == [0, 35, 35]
    empty = monitor.timeline_.head(2)
    assert set(zip(empty.status, empty.detail, strict=True)) == {
        ("untestable", "the period has no rows")
    }
    assert empty.attribution.isna().all()


@pytest.mark.parametrize(
    ("rewrite", "options", "message"),
    [
        (lambda X: X.assign(date=X.date.mask(X.index == 5)), {}, "'date' is missing.*row 5"),
        (lambda X: X.assign(date="3/4/2024"), {"time": "date"}, "'3/4/2024' in row 0"),
        (lambda X: X, {"time": "week"}, "'week' must hold dates"),
        (lambda X: X, {"time": "data"}, "Did you mean 'date'"),
        (lambda X: X.assign(paid=X.date), {}, r"date columns \['date', 'paid'\]"),
        (lambda X: X, {"reference": 2}, "too short"),
        (lambda X: X, {"reference": "2023-01-01"}, "too short"),
        (lambda X: X[X.week.isin([0, 5, 9])], {}, "2 of its 8 periods hold rows"),
        (lambda X: X, {"reference": 12}, "span only 11"),
        (lambda X: X, {"reference": 8.5}, "whole number of periods"),
        (lambda X: X, {"freq": "weekly"}, "`freq` must be"),
        (lambda X: X, {"freq": "min"}, "limit is 2,000"),
        (lambda X: X, {"graph": "a -- b"}, "undirected"),
        (lambda X: X, {"target": "week"}, "`target` names 'week'"),
        (lambda X: X, {"invariant": "c"}, "`invariant` names 'c'"),
    ],
)
def test_an_error_names_its_cause_and_leaves_no_fit(table, rewrite, options, message):
    monitor = clone(MONITOR).set_params(**options)
    with pytest.raises(ValueError, match=message):
        monitor.fit(rewrite(table))
    with pytest.raises(NotFittedError):
        monitor.plot()
