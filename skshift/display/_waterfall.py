"""From the old value to the new, one mechanism at a time."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from skshift._types import LabelsLike
from skshift.display._bars import BAR_HEIGHT, figure_size, label_rows, signed_bars
from skshift.display._base import Display
from skshift.display._captions import legend_below, set_title
from skshift.display._notation import Notation
from skshift.display._steps import direction_words, waterfall_steps
from skshift.display._story import Story, notation_for
from skshift.display._style import NEUTRAL, label_text, theme
from skshift.display._wording import remainder_text, sample_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class WaterfallDisplay(Display):
    """A waterfall from a statistic's old value to its new one.

    Each contribution that stands out from noise is a step, with its interval drawn around the
    step's end. The others are one grey step, and the last is what is left unexplained.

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
    title : str, default=None
        Replaces the picture's own.
    unit : str, default=None
        The statistic's unit; ``"%"`` for a share.
    better : {-1, 0, 1}, default=0
        For a model's score, the direction in which it improves.
    as_groups : bool, default=False
        Whether the samples are two groups, and not a before and an after.
    confidence_level : float, default=0.95
        That of the intervals.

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
        title: str | None = None,
        unit: str | None = None,
        better: int = 0,
        as_groups: bool = False,
        confidence_level: float = 0.95,
    ) -> None:
        self.summary = summary
        self.old_value = old_value
        self.new_value = new_value
        self.name = name
        self.labels = labels
        self.max_nodes = max_nodes
        self.title = title
        self.unit = unit
        self.better = better
        self.as_groups = as_groups
        self.confidence_level = confidence_level

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        *,
        max_nodes: int | None = 12,
        ax: Axes | None = None,
        title: str | None = None,
        unit: str | None = None,
        labels: LabelsLike | None = None,
        as_groups: bool | None = None,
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
        title, unit, labels, as_groups
            As for :func:`write_attribution_report`.

        Returns
        -------
        WaterfallDisplay
            The drawn display.
        """
        story = Story.of(estimator, unit, labels, as_groups)
        return cls(
            story.terms.renamed(story.summary),
            old_value=story.old,
            new_value=story.new,
            name=story.name,
            labels=story.terms.samples(estimator),
            max_nodes=max_nodes,
            title=title,
            unit="%" if story.notation.is_share else unit,
            better=story.better,
            as_groups=story.as_groups,
            confidence_level=estimator.confidence_level,
        ).plot(ax)

    @property
    def _notation(self) -> Notation:
        return notation_for(self.unit, False, self.old_value, self.new_value)

    def _steps(self) -> pd.DataFrame:
        return waterfall_steps(self.summary, self.max_nodes, self._notation, self.confidence_level)

    def _size(self) -> tuple[float, float]:
        return figure_size(len(self._steps()) + 3)

    def _draw(self, ax: Any) -> None:
        steps, old, new, notation = self._steps(), self.old_value, self.new_value, self._notation
        levels = np.cumsum([old, *steps["attribution"]])
        unexplained, margin = (
            new - levels[-1],
            (self.summary["high"] - self.summary["low"]).max() / 2,
        )
        at = np.arange(len(steps) + 3)
        words = direction_words(self.better, self.as_groups)
        legend = signed_bars(ax, steps, at[1:-2], levels[:-1], words)
        ax.barh(at[-2], unexplained, BAR_HEIGHT, levels[-1], color=NEUTRAL)
        ax.vlines([*levels, new], at[:-1], at[1:], color=NEUTRAL, linewidth=0.8, zorder=0.9)
        ax.plot([old, new], at[[0, -1]], "D", color=theme(ax).ink, markersize=7)
        first, last = sample_names(self.labels, self.as_groups)
        before, after = notation.levels(old, new, margin)
        left = remainder_text(unexplained, new - old, margin, notation)
        names = [first, *steps["node"], "(unexplained)", last]
        label_rows(ax, names, [before, *steps["note"], left, after])
        ticks = ax.get_yticklabels()
        for tick in (ticks[0], ticks[-1]):
            tick.set_fontweight("bold")
        ax.locator_params(axis="x", nbins=5)
        notation.set_axis(ax.xaxis)
        ax.set_xlabel(label_text(notation.axis_label(self.name), 70))
        change = notation.change(new - old, margin)
        title = f"What moved the {self.name} by {change}"
        title = f"What makes the gap of {change} in the {self.name}" if self.as_groups else title
        set_title(ax, self.title or title)
        legend_below(ax, legend)
