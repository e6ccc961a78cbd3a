import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def mixed(shifted):
    x, mean, noise, is_new = shifted(600)
    region = np.digitize(x.c, [-1, 0, 1]).astype(str)
    return x.assign(region=region, y=mean + noise + 0.15 * is_new), is_new


@pytest.mark.parametrize("copies", [1, 10])
@pytest.mark.parametrize("child", ["y", "region"])
def test_the_same_frame_twice_shows_nothing(compare, mixed, child, copies):
    frame = pd.concat([mixed[0].assign(y=mixed[0][child])[["a", "b", "y"]]] * 2 * copies)
    found = compare(frame, np.arange(len(frame)) >= len(frame) // 2)
    assert found.pvalue > 0.99
    assert found.overlap > 0.95


@pytest.mark.parametrize(("unit", "offset"), [(1e-6, 0), (2.0**35, 0), (1, 1e9), (-1, 0)])
def test_units_and_offsets_do_not_matter(compare, mixed, unit, offset):
    frame, is_new = mixed
    moved = frame.assign(**{name: frame[name] * unit + offset for name in "abcy"})
    assert compare(moved, is_new).pvalue == pytest.approx(compare(frame, is_new).pvalue, rel=1e-3)


@pytest.mark.parametrize("categorical", [False, True])
def test_order_and_names_of_parents_and_categories_do_not_matter(compare, mixed, categorical):
    frame, is_new = mixed
    if categorical:
        frame = frame.assign(y=np.digitize(frame.y, [0, 1, 2]).astype(str))
    renamed = frame.replace({"0": "z", "1": "m", "2": "b", "3": "a"})
    other = renamed.rename(columns={"a": "z"}).iloc[::-1, ::-1]
    expected = compare(frame, is_new).pvalue
    assert compare(other, is_new[::-1]).pvalue == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(("old", "new"), [(3.0, 4.0), ("on", "off"), (1.0, np.nan)])
@pytest.mark.parametrize("parents", [[], ["a", "region"]])
def test_a_constant_is_unchanged_unless_it_differs(compare, mixed, old, new, parents):
    frame, is_new = mixed[0][parents], mixed[1]
    assert compare(frame.assign(y=old), is_new).pvalue == 1
    assert compare(frame.assign(y=np.where(is_new, new, old)), is_new).pvalue < 1e-20


def test_a_constant_parent_changes_nothing(compare, mixed):
    frame, is_new = mixed
    assert compare(frame.assign(k=1.0, j="same"), is_new) == compare(frame, is_new)


@pytest.mark.parametrize("count", [15, 200])
def test_a_new_category_is_a_change_and_is_named(compare, mixed, count):
    frame, is_new = mixed
    y = np.where(np.arange(len(frame)) >= len(frame) - count, "north", frame.region)
    found = compare({"a": frame.a, "y": y}, is_new)
    assert found.pvalue < 0.01
    assert (found.kind, found.detail) == ("category mix", "new category 'north'")


def test_a_few_rows_of_a_new_category_are_enough_in_a_small_sample(compare):
    y = np.r_[np.tile(["u", "v"], 1048), ["w"] * 4]
    assert compare({"y": y}, np.arange(2100) >= 2000).pvalue < 0.01


@pytest.mark.parametrize(
    ("parent", "value"), [("region", "north"), ("region", None), ("a", np.nan)]
)
def test_a_child_is_not_blamed_for_rows_that_cannot_be_compared(compare, mixed, parent, value):
    frame, is_new = mixed
    odd = np.arange(len(frame)) >= 1000
    changed = frame.assign(y=frame.y + 50 * odd, **{parent: frame[parent].mask(odd, value)})
    found, without = compare(changed, is_new), compare(frame[~odd], is_new[~odd])
    assert found.pvalue == pytest.approx(without.pvalue, abs=0.2)
    assert found.overlap < without.overlap


def test_a_missing_category_is_named_missingness(compare, mixed):
    frame, is_new = mixed
    gaps = np.random.default_rng(0).random(len(frame)) < np.where(is_new, 0.2, 0.05)
    found = compare({"a": frame.a, "y": frame.region.mask(gaps)}, is_new)
    assert (found.pvalue < 1e-6, found.kind) == (True, "missingness")
    assert f"{gaps[is_new].mean():.1%} of new" in found.detail


def test_five_rows_are_untestable(compare, mixed):
    frame, is_new = mixed
    for columns in (["y"], ["a", "y"], ["region", "y"]):
        found = compare(frame[columns][:605], is_new[:605])
        assert not found.testable
        assert found.detail == "too few rows: in effect 5 in the new sample"


IDENTITIES = {
    "sum": lambda x: x.a + x.b - x.c,
    "product": lambda x: x.a * x.b,
    "triple product": lambda x: x.a * x.b * (1 - x.c),
    "ratio": lambda x: x.a / x.b,
    "maximum": lambda x: x.max(axis=1),
    "minimum plus": lambda x: np.minimum(x.a, x.b) + x.c,
}


@pytest.mark.parametrize("formula", IDENTITIES.values(), ids=IDENTITIES)
def test_an_identity_is_flagged_only_when_it_changes(compare, shifted, formula):
    for seed in range(5):
        x, _, noise, is_new = shifted(300, 2.0, seed)
        x = np.exp(x) if seed % 2 else x
        y = formula(x)
        assert compare(x.assign(y=y), is_new).pvalue == 1
        assert compare(x.assign(y=y.mask(is_new, y * 1.01)), is_new).pvalue < 1e-6
    assert compare(x.assign(y=y + 0.01 * is_new), is_new).kind == "location"
    assert compare(x.assign(y=y + 0.01 * noise * is_new), is_new).kind == "scale"


def test_an_identity_that_breaks_in_a_few_rows_is_flagged(compare, shifted):
    x, _, _, is_new = shifted()
    y = x.a + x.b + 0.5 * (np.arange(2000) >= 1975)
    assert compare(x.assign(y=y), is_new).pvalue < 0.01


def test_a_known_formula_is_checked_exactly(compare, shifted):
    x, mean, _, is_new = shifted()
    assert compare(x.assign(y=mean), is_new, expected=mean).pvalue == 1
    assert compare(x.assign(y=mean + 1e-4 * is_new), is_new, expected=mean).pvalue < 1e-20
