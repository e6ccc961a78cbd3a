import numpy as np
import pytest
from matplotlib import pyplot

from skshift import MechanismChangeMonitor


def test_the_stack_leads_from_the_reference_to_each_periods_value(weeks):
    monitor = MechanismChangeMonitor("a -> b", target="b").fit(weeks(11, b=4 * (np.arange(11) > 8)))
    display = monitor.plot()
    heights = [[bar.get_height() for bar in layer] for layer in display.target_ax_.containers]
    np.testing.assert_allclose(np.sum(heights, axis=0), monitor.periods_.change)
    [dots] = display.map_ax_.lines
    assert dots.get_xydata().tolist() == [[1, 1]]


@pytest.mark.parametrize("target", [None, r"$\oops{$"])
def test_users_names_stay_text(weeks, target):
    X = weeks(10).rename(columns={"a": "_a", "b": r"$\oops{$"}).query("week != 8")
    monitor = MechanismChangeMonitor([("_a", r"$\oops{$")], target=target).fit(X)
    ax = pyplot.subplots()[1]
    display = monitor.plot(ax)
    ax.figure.canvas.draw()
    assert display.ax_ is ax
    assert [label.get_text() for label in display.map_ax_.get_yticklabels()] == [
        " _a",
        r"\$\oops{\$",
    ]


def test_a_reference_alone_has_nothing_to_draw(weeks):
    with pytest.raises(ValueError, match="No period follows the reference"):
        MechanismChangeMonitor("a -> b").fit(weeks(8)).plot()
