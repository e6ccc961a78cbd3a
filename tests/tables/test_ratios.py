from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from skshift import DistributionChangeAttributor, MechanismChangeMonitor
from skshift.display import MechanismDisplay

NESTED = "region -> product -> revenue; region -> revenue"


def why(graph="product -> revenue", **parameters):
    return DistributionChangeAttributor(graph, domain="week", **{"per": "units"} | parameters)


def by_hand(table, total):
    """Mix, rate and volume, each switched in every order."""
    sums = table.groupby(["product", "week"])[["units", "revenue"]].sum().unstack(fill_value=0)
    units = sums["units"].to_numpy()
    rates = (sums["revenue"] / sums["units"]).ffill(axis=1).bfill(axis=1).fillna(0).to_numpy()
    volumes, effects = units.sum(axis=0), np.zeros(3)

    def value(mix, rate, volume):
        return units[:, mix] @ rates[:, rate] / volumes[mix] * volumes[volume] ** total

    for order in permutations(range(3)):
        state = [0, 0, 0]
        for player in order:
            before, state[player] = value(*state), 1
            effects[player] += (value(*state) - before) / 6
    return effects[: 2 + total]


def products(n_products, seed=0):
    rng = np.random.default_rng(seed)
    units = rng.integers(1, 1000, 2 * n_products)
    prices = np.tile(rng.normal(5, 20, n_products), 2) * rng.uniform(0.9, 1.2, 2 * n_products)
    names = np.tile([f"p{k}" for k in range(n_products)], 2)
    week = np.repeat([0, 1], n_products)
    return pd.DataFrame({"week": week, "product": names, "units": units, "revenue": units * prices})


@pytest.mark.parametrize("n_products", [3, 60, 5000])
@pytest.mark.parametrize("statistic", ["mean", "sum"])
def test_one_row_a_segment_is_exact_and_has_no_interval(n_products, statistic):
    table = products(n_products)
    fitted = why(statistic=statistic).fit(table)
    assert_allclose(fitted.attributions_, by_hand(table, statistic == "sum"), rtol=1e-9)
    assert (
        fitted.attributions_.index.tolist()
        == ["product", "revenue", "units"][: 2 + (statistic == "sum")]
    )
    assert fitted.intervals_.isna().all(axis=None)
    assert np.isnan(fitted.change_interval_).all()
    assert fitted.summary()["detail"].str.contains("one row a segment").all()


@given(st.integers(0, 10**6), st.integers(4, 12), st.booleans())
def test_segments_that_appear_or_vanish_count_as_mix(seed, n_products, total):
    table = products(n_products, seed)
    table.loc[0, ["units", "revenue"]] = 0
    table = table.drop(index=len(table) - 1).sample(frac=1, random_state=seed)
    fitted = why(statistic="sum" if total else "mean").fit(table)
    assert_allclose(fitted.attributions_, by_hand(table, total), rtol=1e-9, atol=1e-9)
    rows = fitted.transform(table.query("week == 1"))
    assert_allclose(rows.sum() if total else rows.mean(), fitted.attributions_[:2], atol=1e-7)


@pytest.mark.parametrize("method", ["simulation", "robust"])
def test_prices_weighted_by_units_and_numbered_products_give_the_same_split(method):
    table = products(60)
    prices = table.assign(revenue=table["revenue"] / table["units"], product=table.index % 60)
    fitted = why(per=None, method=method).fit(prices, sample_weight="units")
    assert_allclose(fitted.attributions_, by_hand(table, False), rtol=1e-9)


def test_a_summary_has_the_median_of_its_units():
    table = products(9)
    units = table.loc[table.index.repeat(table["units"])]
    medians = (units["revenue"] / units["units"]).groupby(units["week"]).median()
    fitted = why(statistic="median").fit(table)
    assert fitted.attributions_.sum() == pytest.approx(medians[1] - medians[0], rel=1e-6)


@pytest.mark.parametrize("statistic", ["mean", "sum"])
def test_event_rows_equal_their_totals_also_with_amounts_that_have_no_units(orders, statistic):
    rows = orders()
    rows.loc[::3, "units"] = 0
    rows.loc[::7, "revenue"] *= -1
    fitted = why(statistic=statistic).fit(rows)
    assert_allclose(fitted.attributions_, by_hand(rows, statistic == "sum"), rtol=1e-9)
    assert (fitted.intervals_["low"] < fitted.attributions_).all()


@pytest.mark.parametrize("graph", ["product -> revenue", NESTED, "size -> revenue", None])
def test_a_fee_without_units_reconciles(orders, graph):
    fee = pd.DataFrame(
        {"week": [1], "region": "north", "product": "fee", "units": 0, "revenue": 900.0}
    )
    rows = pd.concat([orders(), fee], ignore_index=True)
    rows["size"] = np.random.default_rng(0).normal(size=len(rows))
    fitted = why(graph, statistic="sum", target="revenue").fit(rows)
    totals = rows.groupby("week")["revenue"].sum()
    assert_allclose([fitted.old_value_, fitted.new_value_], totals)
    assert abs(fitted.unexplained_) < 0.021 * fitted.attributions_.abs().sum()


def test_intervals_are_those_of_the_jackknife(orders):
    rows = orders(150)
    fitted = why(time=None).fit(rows)
    left_out = np.array([by_hand(rows.drop(index=k), False) for k in rows.index])
    errors = np.sqrt(149 * sum(part.var(axis=0) for part in np.split(left_out, 2)))
    assert_allclose(np.ptp(fitted.intervals_.to_numpy(), axis=1), 2 * 1.98 * errors, rtol=0.03)


def test_nested_mix_is_that_of_the_simulation(orders):
    rows = orders(4000)
    exact, drawn = (why(NESTED, method=m, players="all").fit(rows) for m in ("auto", "simulation"))
    assert abs(exact.unexplained_) < 1e-12
    assert_allclose(exact.attributions_, drawn.attributions_, atol=0.02)
    assert_allclose(exact.intervals_, drawn.intervals_, atol=0.15)
    held = why(NESTED, invariant=["product"]).fit(rows)
    assert held.attributions_["product"] == 0
    assert held.unexplained_ == pytest.approx(exact.attributions_["product"], rel=0.05)


def test_in_a_table_by_day_and_segment_the_days_are_what_varies(orders):
    rows = orders(20_000)
    days = np.random.default_rng(0).integers(10, size=len(rows)) + 10 * rows["week"]
    rows["day"] = pd.Timestamp("2026-03-02") + pd.to_timedelta(days, "D")
    table = rows.groupby(["week", "day", "product"], as_index=False)[["units", "revenue"]].sum()
    of_rows, of_days = (why(statistic="sum").fit(each) for each in (rows, table))
    assert_allclose(of_days.attributions_, of_rows.attributions_, rtol=1e-9)
    widths = [np.ptp(each.intervals_.to_numpy(), axis=1) for each in (of_days, of_rows)]
    assert_allclose(*widths, rtol=0.6)


def test_the_other_calls_read_the_target_as_a_rate(orders, tmp_path):
    rows = orders()
    fitted = why(NESTED).fit(rows)
    assert fitted.explain("sum").observed_change_ == pytest.approx(
        rows.groupby("week")["revenue"].sum().diff()[1]
    )
    prices = rows.assign(revenue=rows["revenue"] / rows["units"])
    weighted = why(NESTED, per=None).fit(prices, sample_weight="units")
    assert fitted.score(rows) == pytest.approx(weighted.score(prices, sample_weight="units"))
    display = MechanismDisplay.from_estimator(fitted, rows, None, "revenue", parent="product")
    assert max(display.ax_.get_xlim()[1], display.ax_.get_ylim()[1]) < 70
    fitted.to_html(tmp_path / "page.html")
    assert "revenue per units" in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("edit", "parameters", "message"),
    [
        (
            {"units": lambda t: t["units"] * t["week"]},
            {},
            "'units'.* adds up to zero in the sample 0",
        ),
        ({"units": lambda t: t["units"] - 500}, {}, "'units'.* not negative"),
        ({"units": lambda t: t["units"].mask(t.index == 1)}, {}, "'units'.* missing"),
        ({}, {"graph": "features"}, "one row a segment"),
        ({}, {"per": "unit"}, "Did you mean 'units'"),
        ({}, {"graph": "product -> units -> revenue"}, "'units', which is also a node"),
        ({}, {"graph": "revenue -> product"}, "'product' holds categories"),
    ],
)
def test_a_bad_denominator_is_named(edit, parameters, message):
    with pytest.raises(ValueError, match=message):
        why(**parameters).fit(products(5).assign(**edit))


def test_names_that_the_samples_do_not_share_are_still_an_identifier():
    table = products(60).assign(product=lambda t: "order " + t.index.astype(str))
    with pytest.raises(ValueError, match="identifier"):
        why().fit(table)


def test_the_monitor_follows_a_total_over_units(orders):
    rows = pd.concat(
        [orders(300, seed).query("week == 0") for seed in range(12)], ignore_index=True
    )
    rows["date"] = pd.date_range("2026-01-05", periods=12, freq="7D").repeat(300)
    rows.loc[rows["date"] >= "2026-03-16", ["units", "revenue"]] *= 2
    monitor = MechanismChangeMonitor(NESTED, target="revenue", per="units", statistic="sum").fit(
        rows
    )
    assert monitor.changes_["node"].tolist() == ["units"]
    assert_allclose(monitor.periods_["value"], rows.groupby("date")["revenue"].sum()[8:])
    assert "the volume of “units” changed" in monitor.to_text()
    with pytest.raises(ValueError, match="no 'units'"):
        monitor.fit(rows.assign(units=rows["units"] - 1))
