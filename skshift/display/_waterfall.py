"""From the old value to the new, one mechanism at a time."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from skshift.display._bars import BAR_HEIGHT, figure_size, label_rows, largest_rows, signed_bars
from skshift.display._base import Display, require_fitted
from skshift.display._captions import legend_below, set_title
from skshift.display._style import INK, NEUTRAL, format_number, label_text
from skshift.display._wording import quantity, remainder_text, sample_names, with_interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class WaterfallDisplay(Display):
    """A waterfall from a statistic's old value to its new one.

    Each mechanism that contributes is a step, with its interval drawn around the step's end.
    The last step is what the attributions leave unexplained.

    Parameters
    ----------
    summary : DataFrame
        An attributor's ``summary()``.
    old_value, new_value : float
        The statistic in each sample.
    name : str, default="statistic"
        What was measured.
    labels : pair, default=(0, 1)
        The labels of the old and the new sample.
    max_nodes : int or None, default=12
        Smaller contributions are summed in one step. None shows all.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    See Also
    --------
    AttributionDisplay : The contributions side by side, from a common zero.

    Examples
    --------
    >>> from skshift import DistributionChangeAttributor
    >>> from skshift.datasets import make_quadratic
    >>> from skshift.display import WaterfallDisplay
    >>> data = make_quadratic()
    >>> why = DistributionChangeAttributor(data.graph).fit(data.X, data.y)
    >>> WaterfallDisplay.from_estimator(why).ax_.get_xlabel()
    'mean of y'
    """

    def __init__(
        self,
        summary: pd.DataFrame,
        *,
        old_value: float,
        new_value: float,
        name: str = "statistic",
        labels: tuple[Hashable, Hashable] = (0, 1),
        max_nodes: int | None = 12,
    ) -> None:
        self.summary = summary
        self.old_value = old_value
        self.new_value = new_value
        self.name = name
        self.labels = labels
        self.max_nodes = max_nodes

    @classmethod
    def from_estimator(
        cls, estimator: BaseEstimator, *, max_nodes: int | None = 12, ax: Axes | None = None
    ) -> Self:
        """Draw a fitted attributor's waterfall.

        Parameters
        ----------
        estimator : DistributionChangeAttributor
            A fitted attributor.
        max_nodes : int or None, default=12
            Smaller contributions are summed in one step. None shows all.
        ax : matplotlib Axes, default=None
            Where to draw; a new figure by default.

        Returns
        -------
        WaterfallDisplay
            The drawn display.
        """
        return cls._of(estimator, max_nodes).plot(ax)

    @classmethod
    def _of(cls, estimator: BaseEstimator, max_nodes: int | None = 12) -> Self:
        require_fitted(estimator, "attributions_")
        return cls(
            estimator.summary(),
            old_value=estimator.old_value_,
            new_value=estimator.new_value_,
            name=quantity(estimator),
            labels=estimator.labels_,
            max_nodes=max_nodes,
        )

    def _steps(self) -> pd.DataFrame:
        table = self.summary
        playing = (table["attribution"] != 0) | table["low"].notna()
        return largest_rows(table[playing], "attribution", self.max_nodes)

    def _size(self) -> tuple[float, float]:
        return figure_size(len(self._steps()) + 3)

    def _draw(self, ax: Any) -> None:
        steps, old, new = self._steps(), self.old_value, self.new_value
        levels = np.cumsum([old, *steps["attribution"]])
        unexplained = new - levels[-1]
        at = np.arange(len(steps) + 3)
        legend = signed_bars(ax, steps, at[1:-2], levels[:-1])
        ax.barh(at[-2], unexplained, BAR_HEIGHT, levels[-1], color=NEUTRAL)
        ax.vlines([*levels, new], at[:-1], at[1:], color=NEUTRAL, linewidth=0.8, zorder=0.9)
        ax.plot([old, new], at[[0, -1]], "D", color=INK, markersize=7)
        first, last = sample_names(self.labels)
        notes = [
            format_number(old, beside=new - old),
            *map(with_interval, steps.to_dict("records")),
            remainder_text(unexplained, new - old),
            format_number(new, beside=new - old),
        ]
        label_rows(ax, [first, *steps["node"], "(unexplained)", last], notes)
        ticks = ax.get_yticklabels()
        for tick in (ticks[0], ticks[-1]):
            tick.set_fontweight("bold")
        ax.locator_params(axis="x", nbins=6)
        ax.set_xlabel(label_text(self.name, 70))
        set_title(ax, f"What moved the {self.name} by {format_number(new - old, signed=True)}")
        legend_below(ax, legend)
