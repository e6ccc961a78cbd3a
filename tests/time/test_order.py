"""Which order in time a table is taken to have."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from benchmarks.time_order import CHAIN, two_weeks
from skshift import MechanismChangeDetector, stack_samples
from skshift.discovery import check_graph, learn_graph


def detect(X, y, graph=CHAIN, **options):
    return MechanismChangeDetector(graph, **options).fit(X, y)


@pytest.fixture(scope="module")
def days():
    return two_weeks("day_effects", 700, 0, "days")


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X.assign(when=X.when.dt.date),
        lambda X: X.assign(when=X.when.dt.strftime("%Y-%m-%d")),
        lambda X: X.assign(when=X.when.dt.strftime("%Y-%m-%d").astype("category")),
        lambda X: X.assign(when=X.when.dt.to_period("D")),
        lambda X: X.assign(when=X.when.dt.tz_localize("Asia/Tokyo")),
        lambda X: X.assign(left=X.when.where(X.a > 0)),
        lambda X: X.set_index("when"),
        lambda X: X.assign(shop=1).set_index(["shop", "when"]),
        lambda X: stack_samples(X.set_index("when")[:700], X.set_index("when")[700:])[0],
        pl.from_pandas,
    ],
    ids=[
        "date",
        "text",
        "category",
        "period",
        "zone",
        "gappy",
        "index",
        "level",
        "stacked",
        "polars",
    ],
)
def test_dates_are_found_however_they_are_written(days, convert):
    X, y = days
    found = detect(convert(X), y)
    assert found.time_ in ("the column 'when'", "the index")
    pd.testing.assert_series_equal(found.pvalues_, detect(X, y).pvalues_)
    assert found.effective_rows_.max() < 400


def test_a_named_column_may_hold_numbers_and_is_no_node_without_a_graph(days):
    X, y = days
    numbered = X.assign(when=X.when.dt.day)
    pd.testing.assert_series_equal(detect(numbered, y, time="when").pvalues_, detect(X, y).pvalues_)
    assert list(detect(numbered, y, None, time="when").changed_.index) == list("abc")
    assert list(detect(X, y, None).changed_.index) == list("abc")
    assert set(learn_graph(X, y).nodes) == set("abc")


def test_rows_are_in_their_own_order_without_one_date_column(days):
    X, y = days
    week = pd.Timestamp("2026-01-05") + pd.to_timedelta(7 * y, "D")
    for table in (X.drop(columns="when"), X.assign(paid=X.when), X.assign(when=week)):
        assert detect(table, y).time_ == "the order of the rows"


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (lambda X: X.when.mask(X.index == 3), "missing or no date in 1 rows, first in row 3"),
        (lambda X: X.when.astype(str).mask(X.index == 5, "soon"), "first in row 5: 'soon'"),
        (lambda X: X.when.dt.strftime("%d/%m/%Y"), "no order in time"),
    ],
)
def test_unusable_times_are_refused_by_name(days, values, message):
    X, y = days
    with pytest.raises(ValueError, match=f"`time` names 'when'.*{message}"):
        detect(X.assign(when=values(X)), y, time="when")
    with pytest.raises(ValueError, match="Did you mean 'when'"):
        detect(X, y, time="When")


@pytest.mark.parametrize("key", ["a", "c", "shop"])
@pytest.mark.parametrize("within_samples", [True, False])
def test_a_sorted_table_is_no_time_series(chain, key, within_samples):
    X, y = chain()
    X["shop"] = np.where(X.b > 0.5, "north", "south")
    rows = X.assign(y=y).sort_values(["y", key] if within_samples else key, ascending=False).index
    graph = CHAIN + "; b -> shop"
    found = detect(X.loc[rows], y[rows], graph)
    assert found.time_ == f"none: the rows are sorted by {key!r}"
    assert found.pvalues_.equals(detect(X.loc[rows], y[rows], graph, time=None).pvalues_)


def test_a_column_outside_the_graph_that_sorts_both_samples_cancels(chain):
    X, y = chain(2000, shifts=(0, 0, 0.2))
    rows = np.lexsort([X.a, y])
    found = detect(X.iloc[rows], y, "b -> c")
    assert found.time_ == "the column 'a', by which the rows are sorted"
    assert (found.effective_rows_ > 3000).all()
    assert found.changed_.to_dict() == {"b": False, "c": True}


@pytest.mark.parametrize("counter", [np.arange(1400), np.tile(np.arange(700), 2)])
def test_a_row_number_does_not_hide_the_order(counter):
    X, y = two_weeks("rho=0.9", 700, 0)
    found = detect(X.assign(step=counter), y)
    assert found.time_ == "the order of the rows"
    assert (found.effective_rows_ < 200).all()


def test_check_graph_says_which_order_it_used(days):
    assert check_graph(CHAIN, *days).attrs["time"] == "the column 'when'"
