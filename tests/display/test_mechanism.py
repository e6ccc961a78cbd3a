import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from skshift import MechanismChangeDetector
from skshift.display import MechanismDisplay
from skshift.graph import CausalGraph

GRAPH = "a -> sum; b -> sum; kind -> choice; a -> choice; a -> double"


@pytest.fixture(scope="module")
def shift():
    """`b`, `kind` and `double` change; `sum` and `choice` only inherit it."""
    rng, y = np.random.default_rng(0), np.repeat([0, 1], 4000)
    X = pd.DataFrame({"a": rng.normal(size=8000), "b": rng.normal(y)})
    X["sum"] = 3 * X.a + X.b + rng.normal(0, 0.1, 8000)
    X["double"] = (1 + y) * X.a
    X["kind"] = np.where(rng.random(8000) < 0.3 + 0.4 * y, r"$\bad{$", "plain")
    X["choice"] = np.where(rng.random(8000) < 0.1 + 0.7 * (X.kind == "plain"), "yes", "no")
    return MechanismChangeDetector(GRAPH).fit(X, y), X, y


def shares(display):
    return display.table.pivot(index="level", columns="sample", values="share")


def test_shares_at_fixed_parents_are_the_weighted_frequencies(shift):
    detector, X, y = shift
    detector = MechanismChangeDetector("kind -> choice").fit(X, y)
    weights, rows = 1 + (X.a > 0) + 3.0 * (X.choice == "yes"), X.kind == "plain"
    display = MechanismDisplay.from_estimator(
        detector, X, y, "choice", given={"kind": "plain"}, sample_weight=weights
    )
    expected = pd.crosstab(
        X.choice[rows], y[rows], weights[rows], aggfunc="sum", normalize="columns"
    )
    assert_allclose(shares(display)[["old", "new"]], expected)
    assert_allclose([bar.get_width() for bar in display.ax_.patches], display.table["share"])


def test_a_changed_slope_is_seen_along_the_parent(shift):
    table = MechanismDisplay.from_estimator(*shift, "double").table
    assert_allclose(table["mean"], table["at"] * np.where(table["sample"] == "new", 2, 1))
    assert table.eval("low < mean < high").all()


def test_a_shift_in_another_parent_does_not_look_like_a_change(shift):
    display = MechanismDisplay.from_estimator(*shift, "sum")
    offsets = display.table.eval("mean - 3 * at").groupby(display.table["sample"]).mean()
    assert display.parent == "a"
    assert offsets["new"] == pytest.approx(offsets["old"], abs=0.05)
    chosen = shares(MechanismDisplay.from_estimator(*shift, "choice"))
    assert_allclose(chosen["old"], chosen["new"], atol=0.03)


def test_a_levels_share_is_drawn_along_a_parent(shift):
    display = MechanismDisplay.from_estimator(
        *shift, "choice", parent="kind", level="yes", given={"a": (-1, 2)}
    )
    display.figure_.draw_without_rendering()
    expected = np.where(display.table["level"] == "plain", 0.8, 0.1)
    assert_allclose(display.table["mean"], expected, atol=0.04)


def test_a_root_is_a_histogram_that_tells_its_missing_rows(shift):
    detector, X, y = shift
    gappy = X.assign(b=X.b.mask((y == 1) & (X.index % 4 == 0)))
    display = MechanismDisplay.from_estimator(detector, gappy, y, "b")
    assert_allclose(display.table.groupby("sample")["share"].sum()[["old", "new"]], [1, 0.75])
    assert display.note == "b is missing in 0.0% of old rows, 25.0% of new"


def test_parents_that_do_not_overlap_are_said_to_be_unbalanced(shift):
    detector, X, y = shift
    display = MechanismDisplay.from_estimator(
        detector, X.assign(b=X.b + 50 * y), y, "sum", parent="a"
    )
    assert display.note == "too little overlap to balance on b"


def test_dates_are_drawn_as_dates():
    days = np.tile(np.arange(100), 2)
    X = pd.DataFrame({"day": pd.Timestamp("2024") + pd.to_timedelta(days, "D"), "sales": days % 7})
    y = np.repeat([0, 1], 100)
    detector = MechanismChangeDetector("day -> sales").fit(X, y)
    at = MechanismDisplay.from_estimator(detector, X, y, "sales").table["at"]
    assert at.between(X.day.min(), X.day.max()).all()


def test_many_levels_are_gathered_and_labels_come_from_the_domain_column():
    X = pd.DataFrame({"shop": np.arange(2000) % 100, "week": np.repeat(["w2", "w1"], 1000)})
    detector = MechanismChangeDetector(domain="week", reference="w1", categorical=["shop"]).fit(X)
    display = MechanismDisplay.from_estimator(detector, X, None, "shop")
    assert_allclose(shares(display).loc["(80 others)"], 0.8)
    assert [text.get_text() for text in display.ax_.get_legend().get_texts()] == [
        "old: w1",
        "new: w2",
    ]


@pytest.mark.parametrize(
    ("node", "options", "message"),
    [
        ("summ", {}, "Did you mean 'sum'"),
        ("sum", {"parent": "kind"}, "`parent` takes a free parent of 'sum'"),
        ("sum", {"given": {"kind": "plain"}}, "`given` takes parents of 'sum'"),
        ("sum", {"given": {"a": (50, 60)}}, "leaves no rows"),
        ("sum", {"level": 1}, "`level` applies to a categorical node"),
        ("choice", {"given": {"kind": "plan"}}, "Did you mean 'plain'"),
    ],
)
def test_bad_arguments_are_named(shift, node, options, message):
    with pytest.raises(ValueError, match=message):
        MechanismDisplay.from_estimator(*shift, node, **options)


def test_a_block_is_refused_by_naming_its_columns(shift):
    _, X, y = shift
    graph = CausalGraph("inputs -> sum", blocks={"inputs": ["a", "b"]})
    with pytest.raises(ValueError, match="one of its columns: 'a' and 'b'"):
        MechanismDisplay.from_estimator(MechanismChangeDetector(graph).fit(X, y), X, y, "inputs")
