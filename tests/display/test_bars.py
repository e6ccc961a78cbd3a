from itertools import pairwise

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError

from skshift import DistributionChangeAttributor, MechanismChangeDetector
from skshift.datasets import make_quadratic
from skshift.display import AttributionDisplay, DivergenceDisplay, WaterfallDisplay


def attributions(values, **columns):
    values = pd.Series(values, dtype=float)
    margin = np.where(values == 0, np.nan, 0.5)
    status = np.where(values == 0, "not_detected", "changed")
    table = {"attribution": values, "low": values - margin, "high": values + 2 * margin}
    return pd.DataFrame(table | {"status": status, "extrapolated": False} | columns)


def names(display):
    return [label.get_text() for label in display.ax_.get_yticklabels()]


def notes(display):
    return [text.get_text() for text in display.ax_.texts]


def spans(display):
    return [(bar.get_x(), bar.get_x() + bar.get_width()) for bar in display.ax_.patches]


def test_waterfall_steps_from_the_old_value_through_the_unexplained_part_to_the_new():
    table = attributions({"a": -1, "b": 3, "idle": 0}, high=[-0.25, 4, np.nan])
    display = WaterfallDisplay(table, old_value=10, new_value=12.5, labels=("w1", "w2")).plot()
    assert names(display) == ["old: w1", "b", "a", "(unexplained)", "new: w2"]
    assert_allclose(spans(display), [(10, 13), (13, 12), (12, 12.5)])
    whiskers = display.ax_.containers[1].lines[2][0].get_segments()
    assert_allclose([whisker[:, 0] for whisker in whiskers], [(12.5, 14), (11.5, 12.75)])


def test_waterfall_resolves_a_small_change_of_a_large_value():
    display = WaterfallDisplay(attributions({"a": 2}), old_value=1e9, new_value=1e9 + 2).plot()
    assert np.ptp(display.ax_.get_xlim()) < 5
    assert notes(display)[-1] == "1,000,000,002.0"


def test_waterfall_of_no_change_has_only_its_ends():
    display = WaterfallDisplay(attributions({"a": 0}), old_value=1, new_value=1).plot()
    assert notes(display) == ["1.00", "0", "1.00"]


@pytest.mark.parametrize("max_nodes", [20, None])
def test_a_hundred_long_names_stay_readable_and_add_up(max_nodes):
    table = attributions({f"{'long_' * 9}{k}{'_name' * 9}": k + 1 for k in range(100)})
    display = AttributionDisplay(table, max_nodes=max_nodes).plot()
    display.figure_.draw_without_rendering()
    assert sum(end for _, end in spans(display)) == 5050
    assert len(set(names(display))) == (21 if max_nodes else 100)
    boxes = [label.get_window_extent() for label in display.ax_.get_yticklabels()]
    assert not any(upper.overlaps(lower) for upper, lower in pairwise(boxes))
    assert min(box.x0 for box in boxes) >= 0
    assert display.ax_.get_position().width > 0.35


def test_a_zero_says_why_and_extrapolation_is_hatched():
    table = attributions(
        {"same": 0, "unknown": 0, "far": 2},
        status=["not_detected", "untestable", "changed"],
        extrapolated=[False, True, True],
    )
    display = AttributionDisplay(table).plot()
    assert notes(display)[1:] == ["0  (untestable)", "0  (no change detected)"]
    assert [bool(bar.get_hatch()) for bar in display.ax_.patches] == [True, True, False]


def test_ranges_across_orientations_are_drawn_where_they_differ():
    table = attributions({"a": 2, "b": 1}, min=[1.5, 1], max=[2.75, 1])
    (segment,) = AttributionDisplay(table).plot().ax_.collections[-1].get_segments()
    assert_allclose(segment[:, 0], [1.5, 2.75])


def test_divergences_show_bounds_kinds_and_what_is_untestable():
    table = pd.DataFrame(
        {
            "status": ["untestable", "changed", "changed", "changed"],
            "divergence": [np.nan, 0.5, 2.0, np.inf],
            "lower_bound": [False, False, True, True],
            "kind": [None, "scale", "location", "category mix"],
        },
        index=[("a", 1), 7, "c", "d"],
    )
    display = DivergenceDisplay(table).plot()
    assert names(display) == ["d", "c", "7", "('a', 1)"]
    assert notes(display) == [
        "∞  (category mix)",
        "≥ 2.00  (location)",
        "0.500  (scale)",
        "untestable",
    ]
    assert_allclose([end for _, end in spans(display)], [2.2, 2, 0.5, 0])


def test_drawing_uses_the_given_axes_and_changes_nothing_else():
    _, ax = plt.subplots()
    settings, table = dict(matplotlib.rcParams), attributions({r"$\bad{$": 1, "<script>": -1})
    before = table.copy()
    display = WaterfallDisplay(table, old_value=0, new_value=0, name=r"$\bad{$").plot(ax=ax)
    display.figure_.draw_without_rendering()
    assert display.ax_ is ax
    assert len(plt.get_fignums()) == 1
    assert dict(matplotlib.rcParams) == settings
    assert table.equals(before)


def test_wrong_arguments_are_named():
    data = make_quadratic(100)
    with pytest.raises(NotFittedError):
        WaterfallDisplay.from_estimator(DistributionChangeAttributor())
    with pytest.raises(TypeError, match="must be a DistributionChangeAttributor"):
        AttributionDisplay.from_estimator(MechanismChangeDetector(data.graph).fit(data.X, data.y))
    with pytest.raises(ValueError, match="max_nodes"):
        AttributionDisplay(attributions({"a": 1}), max_nodes=0).plot()
