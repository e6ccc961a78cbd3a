from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skshift import DistributionChangeAttributor, SegmentExplainer


def products(n_products, seed):
    """One row a product and year, with refunds, and products that appear, vanish or sell none."""
    rng = np.random.default_rng(seed)
    table = pd.MultiIndex.from_product([[0, 1], range(n_products)], names=["year", "product"])
    table = table.to_frame(False).assign(units=rng.integers(1, 500, 2 * n_products).astype(float))
    table["revenue"] = table.units * rng.normal(20, 15, len(table))
    extra = (table["product"] > 2).to_numpy()
    table.loc[extra & (rng.random(len(table)) < 0.05), ["units", "revenue"]] = 0.0
    return table[~extra | (rng.random(len(table)) < 0.9)].astype({"product": str})


def by_every_order(table, is_total):
    wide = table.pivot(index="product", columns="year").fillna(0)
    rates = (wide.revenue / wide.units).to_numpy().T
    factors = {
        "volume": wide.units.sum().to_numpy() if is_total else np.ones(2),
        "mix": (wide.units / wide.units.sum()).to_numpy().T,
        "rate": np.nan_to_num(np.where(np.isnan(rates), rates[::-1], rates)),
    }

    def value(renewed):
        volume, mix, rate = (pair[int(name in renewed)] for name, pair in factors.items())
        return volume * mix * rate

    parts = dict.fromkeys(factors, 0.0)
    for order in permutations(factors):
        for k, name in enumerate(order):
            parts[name] = parts[name] + (value(order[: k + 1]) - value(order[:k])) / 6
    return pd.DataFrame(parts, index=wide.index)


def check_exact(table, statistic):
    where = SegmentExplainer("revenue", per="units", statistic=statistic, domain="year").fit(table)
    found, expected = where.breakdown("product"), by_every_order(table, statistic == "sum")
    parts = ["volume", "mix", "rate"][statistic == "mean" :]
    assert found.index.tolist() == expected.index.tolist()
    np.testing.assert_allclose(found[parts], expected[parts], rtol=1e-9, atol=1e-9)
    np.testing.assert_allclose(found[parts].sum(axis=1), found.contribution, rtol=1e-9, atol=1e-9)
    assert found.contribution.sum() == pytest.approx(where.observed_change_, rel=1e-9)
    assert found[["low", "high"]].isna().all(axis=None)


@given(st.integers(3, 40), st.integers(0, 1_000), st.sampled_from(["mean", "sum"]))
def test_the_parts_are_the_mean_over_every_order(n_products, seed, statistic):
    check_exact(products(n_products, seed), statistic)


def test_five_thousand_segments_are_exact():
    check_exact(products(5_000, 0), "sum")


@pytest.mark.parametrize("statistic", ["mean", "sum"])
@pytest.mark.filterwarnings("ignore::skshift.exceptions.ExtrapolationWarning")
def test_the_attributor_agrees_even_on_a_fee_without_units(statistic):
    fee = pd.DataFrame({"year": [0, 1], "product": "fee", "units": 0.0, "revenue": [300.0, 900.0]})
    table = pd.concat([products(12, 1), fee])
    options = {"per": "units", "statistic": statistic, "domain": "year"}
    why = DistributionChangeAttributor("product -> revenue", **options).fit(table).attributions_
    parts = SegmentExplainer("revenue", **options).fit(table).breakdown("product")
    why = why.rename({"product": "mix", "revenue": "rate", "units": "volume"})
    np.testing.assert_allclose(parts[why.index].sum(), why, rtol=1e-9)


def test_berkeley_is_a_matter_of_mix():
    men = [512, 313, 353, 207, 120, 205, 138, 279, 53, 138, 22, 351]
    women = [89, 19, 17, 8, 202, 391, 131, 244, 94, 299, 24, 317]
    table = pd.MultiIndex.from_product(
        [[0, 1], list("ABCDEF"), [1, 0]], names=["sex", "dept", "in"]
    )
    table = table.to_frame(False).assign(n=men + women)
    where = SegmentExplainer("in", domain="sex").fit(table, counts="n")
    assert where.breakdown("dept")[["mix", "rate"]].sum().round(3).tolist() == [-0.178, 0.036]
    assert where.segments_.segment.tolist() == [{"dept": "A"}]


def test_a_means_interval_is_that_of_each_levels_own_rows(shop):
    X, y = shop(600)
    table = SegmentExplainer("value", time=None).fit(X, y).breakdown("region")
    for level, row in table.iterrows():
        old, new = ((X.value * (X.region == level))[y == sample] for sample in (0, 1))
        assert row.contribution == pytest.approx(new.mean() - old.mean())
        margin = 1.96 * np.sqrt(old.var() / len(old) + new.var() / len(new))
        assert (row.high - row.low) / 2 == pytest.approx(margin, rel=0.02)


def test_a_totals_interval_in_a_table_of_days_is_that_of_the_days(days):
    X, y = days(20, 20)
    where = SegmentExplainer("clicks", per="views", statistic="sum", by=["region", "device"])
    row = where.fit(X, y).breakdown("region").loc["C"]
    daily = X[X.region == "C"].groupby("day").clicks.sum()
    error = np.sqrt(20 * (daily[:20].var() + daily[20:].var()))
    assert (row.high - row.low) / 2 == pytest.approx(2.05 * error, rel=0.1)


def test_any_columns_can_be_broken_down_and_missing_is_a_level(shop):
    X, y = shop(1_000)
    X["age"] = np.random.default_rng(1).uniform(18, 80, len(X))
    X.loc[::7, ["age", "device"]] = None
    where = SegmentExplainer("value", by="region").fit(X, y)
    X["value"] = 0.0  # the fit has its own copy
    table = where.breakdown(["device", "age"])
    assert table.index.names == ["device", "age"]
    assert isinstance(table.index[0][1], pd.Interval)
    assert pd.isna(table.index[-1][0])
    assert table.old_size.sum() == table.new_size.sum() == 500
    assert table.contribution.sum() == pytest.approx(where.observed_change_)
