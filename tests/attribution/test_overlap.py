"""Samples that share only some values of a parent, or none."""

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor

from skshift.exceptions import ExtrapolationWarning

pytestmark = pytest.mark.filterwarnings("ignore::skshift.exceptions.ExtrapolationWarning")


@pytest.mark.parametrize("regressor", [None, HistGradientBoostingRegressor(max_iter=40)])
@pytest.mark.parametrize("share", [0.03, 0.5])
def test_a_launch_keeps_its_effect_and_the_childs_change(explain, rng, y, share, regressor):
    coupon = y * (rng.random(len(y)) < share) * rng.uniform(2, 6, len(y))
    columns = {"coupon": coupon, "other": rng.normal(size=len(y)), "t": rng.normal(3 * coupon - y)}
    with pytest.warns(ExtrapolationWarning, match=r"values of \['coupon'\]"):
        table = explain("coupon -> t <- other", columns, regressor=regressor).summary()
    assert table.attribution["t"] == pytest.approx(-1, abs=0.12)
    assert table.extrapolated.to_dict() == {"coupon": True, "t": True, "other": False}
    assert "'coupon'" in table.detail["t"]


@pytest.mark.parametrize("sign", [1, -1], ids=["launched", "retired"])
def test_a_level_in_one_sample_does_not_dilute_the_childs_change(explain, rng, y, sign):
    alone = (rng.random(len(y)) < 0.4) & (y == (sign > 0))
    plan = np.where(alone, "gold", rng.choice(["basic", "plus"], len(y)))
    why = explain("plan -> t", {"plan": plan, "t": rng.normal(500 * alone + y)})
    assert why.attributions_["t"] == pytest.approx(1, abs=0.1)
    assert why.attributions_["plan"] == pytest.approx(sign * 1000 * alone.mean(), rel=0.01)


@pytest.mark.parametrize("power", [1, 2])
def test_a_parent_that_was_constant_is_compared_where_it_stood(explain, rng, y, power):
    x = rng.normal(5, 1.0 * y)
    why = explain("x -> t", {"x": x, "t": rng.normal(2 * (x - 5) ** power + y)})
    assert why.attributions_.to_dict() == pytest.approx({"x": 2 * (power - 1), "t": 1}, abs=0.2)
    assert why.summary().extrapolated.all()


def test_intervals_widen_as_overlap_fades_until_there_are_none(explain, rng, y):
    noise, widths = rng.normal(size=(2, len(y))), []
    for shift in (0.5, 2, 3.5, 4.5, 9):
        x = noise[0] + shift * y
        table = explain("x -> t", {"x": x, "t": x + np.cos(2 * x) + y + noise[1] / 2}).summary()
        widths.append(table.high["t"] - table.low["t"])
        assert shift == 9 or abs(table.attribution["t"] - 1) < widths[-1]
    assert widths[0] < widths[2] < widths[3]
    assert table[["low", "high"]].isna().all(axis=None)
    assert table.detail.str.contains("no interval: the samples share no values of 'x'").all()
    assert table.attribution["t"] == 0


FORMULAS = {
    "sum": lambda a, b, c: a + 2 * b - c,
    "product": lambda a, b, c: a * b * (1 - c),
    "ratio": lambda a, b, c: 100 * b / a,
    "maximum": lambda a, b, c: np.maximum(a, b) + a * c,
    "capped": lambda a, b, c: np.clip(a * b, 120, 650),
}


@pytest.mark.parametrize("digits", [15, 2])
@pytest.mark.parametrize("formula", FORMULAS.values(), ids=FORMULAS)
def test_an_identity_holds_without_overlap(explain, rng, y, formula, digits):
    a, b, c = rng.uniform(5, 9, len(y)) + 10 * y, rng.normal(25 + 8 * y, 5), rng.random(len(y))
    columns = {"a": a, "b": b, "c": c, "t": formula(a, b, c).round(digits)}
    table = explain("a -> t <- b; c -> t", columns, players="all").summary()
    halves = [y == 0, y == 1]
    v = [[formula(a[i], b[j], c[j]).mean() for j in halves] for i in halves]
    assert table.attribution["a"] == pytest.approx(
        (v[1][0] - v[0][0] + v[1][1] - v[0][1]) / 2, 0.02
    )
    assert table.loc["t", ["attribution", "low", "high", "pvalue"]].tolist() == [0, 0, 0, 1]
    assert not table.extrapolated.any()


def test_a_formula_that_changed_is_exact_in_each_sample(explain, rng, y):
    paid = rng.uniform(10, 50, len(y)) + 20 * y
    why = explain("paid -> fee", {"paid": paid, "fee": paid * (0.02 + 0.01 * y)})
    expected = 0.01 * (paid[y == 0].mean() + paid[y == 1].mean()) / 2
    assert why.attributions_["fee"] == pytest.approx(expected, rel=1e-3)


def test_a_launch_is_not_shared_with_a_slope_that_changed_beside_it(explain, rng, y):
    coupon, x = y * rng.choice([0, 3, 4, 5], len(y)), rng.normal(size=len(y))
    kind = np.where((rng.random(len(y)) < 0.2) & (y == 1), "gold", "basic")
    t = rng.normal(2 * coupon + 30 * (kind == "gold") + (1 + y) * x)
    why = explain("coupon -> t <- x; kind -> t", {"coupon": coupon, "x": x, "kind": kind, "t": t})
    expected = {"coupon": 6, "kind": 6, "x": 0, "t": 0}
    assert why.attributions_.to_dict() == pytest.approx(expected, abs=0.6)
