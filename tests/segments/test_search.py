from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LinearRegression

from skshift import SegmentExplainer
from skshift._data import Column
from skshift._segments import Dimension, Space
from skshift.statistics import Exceedance, ModelScore


def found(X, y, target="value", groups=None, **options):
    return SegmentExplainer(target, **options).fit(X, y, groups=groups).segments_.segment.tolist()


def test_a_segments_row_agrees_with_pandas(shop):
    X, y = shop()
    inside = (X.region == "D") & (X.device == "phone")
    X["value"] += 2 * (y & inside) + 0.5 * y
    where = SegmentExplainer("value").fit(X, y)
    [row] = where.segments_.itertuples()
    assert row.segment == {"region": "D", "device": "phone"}
    assert (row.old_size, row.new_size) == ((inside & ~y).sum(), (inside & y).sum())
    assert row.new == pytest.approx(X.value[inside & y].mean())
    assert row.contribution == pytest.approx(inside[y].mean() * (row.new - row.expected))
    assert 0 < row.low < 2 * inside[y].mean() < row.high
    assert where.transform(X).columns.tolist() == ["region = D, device = phone"]
    assert where.transform(X).iloc[:, 0].equals(inside)


def test_several_segments_come_largest_first(shop):
    X, y = shop()
    X["value"] += y * (1.0 * (X.region == "E") - 2.0 * ((X.device == "tablet") & X.paid))
    assert found(X, y) == [{"device": "tablet", "paid": True}, {"region": "E"}]


@pytest.mark.parametrize("level", [True, False])
def test_of_two_levels_the_one_that_moved_is_named(shop, level):
    X, y = shop()
    X["value"] -= y & (X.paid == level)
    assert found(X, y) == [{"paid": level}]


@pytest.mark.parametrize("size", [1, 50])
def test_levels_that_changed_alike_are_one_list(shop, size):
    X, y = shop()
    X["store"] = np.random.default_rng(1).choice(list("abcdefghijkl"), len(X))
    X["value"] += size * (y & X.store.isin(list("bdhk")))
    assert found(X, y) == [{"store": list("bdhk")}]


def test_a_number_is_cut_where_it_changed(shop):
    X, y = shop(8_000)
    X["age"] = np.random.default_rng(1).uniform(18, 80, len(X))
    X["value"] += 2 * (y & (X.age > 60) & (X.device == "phone"))
    where = SegmentExplainer("value").fit(X, y)
    [segment] = where.segments_.segment
    assert segment == {"device": "phone", "age": pd.Interval(60, np.inf)}
    assert where.transform(X).iloc[:, 0].equals((X.age > 60) & (X.device == "phone"))


@pytest.mark.parametrize("change", ["none", "amount", "factor", "odds", "mix"])
def test_an_even_change_has_no_segments(shop, change):
    X, y = shop(8_000)
    rng, grown = np.random.default_rng(2), (X.region == "A") & X.paid
    X["value"] += 5 * grown
    if change == "odds":
        X["value"] = rng.random(len(X)) < expit(X.value / 2 - 7 + y)
    elif change == "mix":
        y = rng.random(len(X)) < np.where(grown, 0.9, 0.4)
    else:
        X["value"] = X.value * np.where(y & (change == "factor"), 1.5, 1) + 3 * y * (
            change == "amount"
        )
    assert found(X, y) == []


def test_a_number_that_moved_is_no_change_of_rate(shop):
    X, y = shop(8_000)
    X["income"] = np.random.default_rng(1).lognormal(0.5 * y)
    X["value"] += 5 * X.income
    assert found(X, y, by=["income"]) == []


def test_a_volume_that_vanished_is_found_in_a_total_but_not_in_a_mean(shop):
    X, y = shop()
    gone = y & (X.region == "D") & (X.device == "phone")
    lost, X, y = X.value[gone].sum(), X[~gone], y[~gone]
    assert found(X, y) == []
    [row] = SegmentExplainer("value", statistic="sum").fit(X, y).segments_.itertuples()
    assert (row.segment, row.kind, row.new) == ({"region": "D", "device": "phone"}, "volume", 0)
    assert row.low < -lost < row.high < 0


@pytest.mark.parametrize("periods", [(7, 7), (4, 1), (1, 1)])
@pytest.mark.parametrize("statistic", ["mean", "sum"])
def test_one_cell_of_a_table_of_days_is_found(days, periods, statistic):
    X, y = days(*periods)
    assert found(X, y, "clicks", per="views", statistic=statistic) == []
    X.loc[y & (X.region == "B") & (X.device == "x"), "clicks"] *= 3
    assert found(X, y, "clicks", per="views", statistic=statistic) == [
        {"region": "B", "device": "x"}
    ]


def test_missing_rows_of_a_table_of_days_are_lost_volume(days):
    X, y = days()
    kept = ~(y & (X.region == "B"))
    assert found(X[kept], y[kept], "clicks", per="views", statistic="sum") == [{"region": "B"}]


def test_what_a_day_does_to_a_region_is_chance(shop):
    X, y = shop(8_000)
    day = np.arange(len(X)) // 400
    X["value"] += np.random.default_rng(3).normal(size=(20, 6))[day, pd.factorize(X.region)[0]]
    assert found(X, y, time=None) != []
    assert found(X, y, time=None, groups=day) == []
    assert found(X.assign(day=day), y, time="day") == []


def test_counts_give_what_their_rows_give(shop):
    X, y = shop()
    X["value"] = 1 * (X.value + 2 * (y & (X.region == "D")) > 13)
    rows = SegmentExplainer("value", domain="new", time=None).fit(X.assign(new=y))
    table = X.assign(new=y).value_counts().reset_index()
    short = SegmentExplainer("value", domain="new").fit(table, counts="count")
    assert len(short.segments_)
    pd.testing.assert_frame_equal(short.segments_, rows.segments_, rtol=1e-4)
    pd.testing.assert_frame_equal(short.breakdown("region"), rows.breakdown("region"), rtol=1e-6)


def test_shares_and_a_models_loss_are_means_over_rows(shop):
    X, y = shop()
    model = LinearRegression().fit(X[["paid"]], X.value)
    X["value"] += 3 * (y & (X.device == "phone"))
    loss = ModelScore(model, "neg_mean_squared_error")
    where = SegmentExplainer("value", statistic=loss).fit(X, y)
    assert where.new_value_ == pytest.approx(
        -np.mean((X.value - model.predict(X[["paid"]]))[y] ** 2)
    )
    assert where.segments_.segment[0] == {"device": "phone"}
    assert found(X, y, statistic=Exceedance(13), by=["device"]) == [{"device": "phone"}]


def test_score_says_whether_the_segments_hold_on_other_rows(shop):
    (X, y), (later, _) = shop(), shop(seed=1)
    where = SegmentExplainer("value").fit(X.assign(value=X.value + 4 * (y & (X.region == "D"))), y)
    step = 4.0 * (y & (later.region == "D"))
    assert where.score(later.assign(value=later.value + step), y) > 0.8
    assert where.score(later.assign(value=later.value - step), y) < -0.8
    assert abs(where.score(later.assign(value=later.value + y), y)) < 0.1


def test_the_parts_of_all_segments_add_up_to_at_most_one():
    def number(values):
        return Dimension(Column("x", np.empty(0)), np.arange(4.0), values, True)

    category = Dimension(Column("c", np.empty(0, dtype=int), tuple("abcd")))
    space = Space((category, number(np.arange(5.0)), number(None)), 2)
    conditions = [
        [(k, c) for m in range(1, each.n_levels) for c in combinations(range(each.n_levels), m)]
        for k, each in enumerate(space.dimensions)
    ]
    sets = [each for depth in (1, 2) for each in combinations(conditions, depth)]
    assert 0.8 < sum(np.exp(-space.price(s)) for each in sets for s in product(*each)) <= 1 + 1e-9
