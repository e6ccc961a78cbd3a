"""Which mechanism changed, and when, on timelines with known answers."""

import numpy as np
import pandas as pd
import pytest

from skshift import CausalGraph, MechanismChangeMonitor

WEEK = np.arange(24)


def fit(X, graph="a -> b", **options):
    return MechanismChangeMonitor(graph, **options).fit(X)


@pytest.mark.parametrize(
    ("shift", "expected"),
    [
        (0 * WEEK, []),
        (3 * (WEEK >= 14), [("b", 14, None)]),
        (4 * (WEEK == 14), [("b", 14, 15)]),
        (3 * (WEEK >= 12) * (WEEK < 17), [("b", 12, 17)]),
        (3 * (WEEK >= 12) + 3 * (WEEK >= 18), [("b", 12, 18), ("b", 18, None)]),
        (6 * (WEEK >= 12) - 3 * (WEEK >= 18), [("b", 12, 18), ("b", 18, None)]),
        (3 * (WEEK == 12) - 3 * (WEEK >= 18), [("b", 12, 13), ("b", 18, None)]),
        (3 * (WEEK >= 12) + 4 * (WEEK == 18), [("b", 12, None), ("b", 18, 19)]),
    ],
    ids=["none", "step", "spike", "ends", "second", "half back", "twice", "spike on a step"],
)
def test_each_course_of_a_change_is_reported(weeks, found, shift, expected):
    monitor = fit(weeks(24, b=shift, effect=0.1))
    assert found(monitor) == expected
    changed = monitor.timeline_.query("node == 'b'").status == "changed"
    assert changed.tolist() == (shift[8:] != 0).tolist()
    assert monitor.timeline_.attribution.isna().all()


def test_a_change_that_begins_and_ends_midweek_is_one_change(weeks, found):
    X = weeks(24, 280)
    X["b"] += 5 * X.date.between("2024-03-28", "2024-05-08")
    [(node, start, end)] = found(fit(X))
    assert (node, start) == ("b", 12)
    assert end in (18, 19)


def test_a_steady_drift_is_found_and_its_going_on_is_no_news(weeks, found):
    monitor = fit(weeks(40, b=0.15 * np.maximum(np.arange(40) - 14, 0)))
    assert len(monitor.changes_) <= 2
    assert 13 <= found(monitor)[0][1] <= 18
    assert monitor.changes_.detail.iloc[-1] == "a gradual drift"


def test_a_season_that_the_reference_has_seen_is_no_drift(weeks, found):
    X = weeks(104, 7)
    X["a"] = np.cos(2 * np.pi * (X.date.dt.day_of_year - 200) / 365)
    assert found(fit(X, CausalGraph(nodes=["a"]), reference=52)) == []


def test_large_period_effects_are_ordinary(weeks, found):
    assert found(fit(weeks(24, 700, effect=0.5))) == []


def test_a_period_is_never_held_to_less_than_sampling_error(weeks, found):
    X = weeks(16, 140).assign(a=lambda X: X.a - X.groupby("week").a.transform("mean"))
    X["a"] += 0.1 * (X.week == 12)
    assert found(fit(X, CausalGraph(nodes=["a"]))) == []


def test_a_small_period_is_allowed_its_sampling_error(weeks, found):
    X = weeks(16, 1400)
    assert found(fit(X[(X.week < 10) | (X.index % 200 == 0)])) == []


@pytest.mark.parametrize(
    ("kind", "edit"),
    [
        ("scale", lambda X, rng: X.b + 2 * rng.standard_normal(len(X))),
        ("dependence", lambda X, rng: X.b - 0.6 * X.a),
        ("shape", lambda X, rng: X.b.mask(rng.random(len(X)) < 0.04, 999_999)),
        ("missingness", lambda X, rng: X.b.mask(rng.random(len(X)) < 0.2)),
    ],
)
def test_each_kind_of_change_is_found_and_named(weeks, found, kind, edit):
    X = weeks(18, 210)
    X["b"] = X.b.where(X.week < 12, edit(X, np.random.default_rng(1)))
    monitor = fit(X)
    assert found(monitor) == [("b", 12, None)]
    assert monitor.changes_.kind.tolist() == [kind]


def test_a_new_category_is_named_and_its_children_are_not_blamed(weeks, found):
    X, rng = weeks(16, 210), np.random.default_rng(1)
    X["a"] = np.where((X.week >= 12) & (X.a > 0.5), "app", rng.choice(["web", "shop"], len(X)))
    X["b"] = X.a.map({"web": 0, "shop": 1, "app": 9}) + rng.standard_normal(len(X))
    monitor = fit(X, target="b")
    assert found(monitor) == [("a", 12, None)]
    assert monitor.changes_.kind.item() == "category mix"
    assert "'app'" in monitor.changes_.detail.item()
    assert monitor.timeline_.query("node == 'b'").attribution.abs().max() < 0.5


@pytest.mark.parametrize(("shift", "status"), [(1.5, "not_detected"), (9, "untestable")])
def test_a_shifted_parent_does_not_flag_its_child(weeks, found, shift, status):
    X = weeks(20, 210, a=shift * (np.arange(20) >= 10))
    X["b"] += 4 * np.tanh(X.a) - 2 * X.a
    monitor = fit(X, target="b")
    assert found(monitor) == [("a", 10, None)]
    child = monitor.timeline_.query("node == 'b'").tail(10)
    assert set(child.status) == {status}
    assert child.attribution.abs().max() < 0.4


def test_an_identity_holds_anywhere_until_it_breaks(weeks, found):
    X = weeks(18, a=9 * (np.arange(18) >= 10))
    X["c"] = X.a * X.b + 1.0 * (X.week >= 15)
    monitor = fit(X, "a -> b -> c; a -> c", target="c")
    assert found(monitor) == [("a", 10, None), ("c", 15, None)]
    assert (monitor.timeline_.query("node == 'c'").attribution.head(7) == 0).all()


@pytest.mark.parametrize(("n_rows", "reference"), [(1, 16), (7, 8), (1400, 3)])
def test_few_rows_or_few_reference_periods_will_do(weeks, found, n_rows, reference):
    X = weeks(30, n_rows, b=12 / np.sqrt(n_rows) * (np.arange(30) >= 22))
    assert found(fit(X, reference=reference)) == [("b", 22, None)]


def test_single_rows_with_a_long_tail_are_judged_by_their_logarithms(weeks, found):
    X = weeks(40, 1)
    assert found(fit(X.assign(a=np.exp(X.a), b=np.exp(X.b / 2)), reference=16)) == []
    X = weeks(40, 1, b=12 * (np.arange(40) >= 34))
    assert found(fit(X.assign(a=np.exp(X.a), b=np.exp(X.b / 2)), reference=16)) == [("b", 34, None)]


def test_a_missing_parent_is_not_held_against_an_identity(weeks, found):
    X = weeks(14)
    X["a"] = X.a.mask((X.week >= 10) & (X.index % 2 == 0))
    assert found(fit(X.assign(c=X.a + X.b), "a -> b -> c; a -> c")) == [("a", 10, None)]


def test_a_block_is_one_node_and_an_invariant_node_is_not_tested(weeks, found):
    X = weeks(16, a=2 * (np.arange(16) >= 11), b=3 * (np.arange(16) >= 13))
    X["c"] = np.random.default_rng(1).choice(["x", "y"], len(X))
    graph = CausalGraph([("inputs", "b")], blocks={"inputs": ["c", "a"]})
    monitor = fit(X, graph, target="b", invariant="b")
    assert found(monitor) == [("inputs", 11, None)]
    own = monitor.timeline_.query("node == 'b'")
    assert (set(own.status), set(own.attribution)) == ({"invariant"}, {0})
    assert monitor.periods_.unexplained.iloc[-1] == pytest.approx(3, abs=0.8)


def test_the_light_tunnels_interventions_have_their_node_and_day(shared_data):
    names = ["reference", "t_ir_1_weak", "t_ir_1_strong", "red_mid"]
    files = [pd.read_csv(shared_data / f"light_tunnel/uniform_{name}.csv.gz") for name in names]
    X = pd.concat([files[0].head(5_000), *files[1:]], ignore_index=True)
    X["date"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(X.index // 500, unit="D")
    graph = [(cause, "ir_1") for cause in ("red", "green", "blue", "l_11", "l_12")]
    changes = fit(X, graph, freq="D").changes_
    assert list(zip(changes.node, changes.start.dt.day, strict=True)) == [
        ("ir_1", 11),
        ("ir_1", 13),
        ("red", 15),
    ]
