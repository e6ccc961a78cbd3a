"""Each mechanism's contribution, from a common zero."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from skshift._types import LabelsLike
from skshift.display._bars import figure_size, label_rows, largest_rows, signed_bars
from skshift.display._base import Display
from skshift.display._captions import legend_below, set_title
from skshift.display._steps import direction_words
from skshift.display._story import Story, notation_for
from skshift.display._style import PALETTE, label_text, theme
from skshift.display._wording import with_interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class AttributionDisplay(Display):
    """Bars of the attributions, largest first, with their intervals.

    With a partly directed graph, a line under each bar is its range across the orientations.

    Parameters
    ----------
    summary : DataFrame
        An attributor's ``summary()``.
    name : str, default="statistic"
        What was measured.
    max_nodes : int or None, default=20
        Smaller contributions are summed in one bar. None shows all.
    title : str, default=None
        Replaces the picture's own.
    unit : str, default=None
        The statistic's unit; ``"%"`` for a share.
    better : {-1, 0, 1}, default=0
        For a model's score, the direction in which it improves.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    See Also
    --------
    WaterfallDisplay : The contributions as steps from the old value to the new.

    Examples
    --------
    >>> from skshift import DistributionChangeAttributor
    >>> from skshift.datasets import make_quadratic
    >>> from skshift.display import AttributionDisplay
    >>> data = make_quadratic()
    >>> why = DistributionChangeAttributor(data.graph).fit(data.X, data.y)
    >>> AttributionDisplay.from_estimator(why).ax_.get_yticklabels()[0].get_text()
    'y'
    """

    def __init__(
        self,
        summary: pd.DataFrame,
        *,
        name: str = "statistic",
        max_nodes: int | None = 20,
        title: str | None = None,
        unit: str | None = None,
        better: int = 0,
    ) -> None:
        self.summary = summary
        self.name = name
        self.max_nodes = max_nodes
        self.title = title
        self.unit = unit
        self.better = better

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        *,
        max_nodes: int | None = 20,
        ax: Axes | None = None,
        title: str | None = None,
        unit: str | None = None,
        labels: LabelsLike | None = None,
    ) -> Self:
        """Draw a fitted attributor's contributions.

        Parameters
        ----------
        estimator : DistributionChangeAttributor
            A fitted attributor.
        max_nodes : int or None, default=20
            Smaller contributions are summed in one bar. None shows all.
        ax : matplotlib Axes, default=None
            Where to draw; a new figure by default.
        title, unit, labels
            As for :func:`write_attribution_report`.

        Returns
        -------
        AttributionDisplay
            The drawn display.
        """
        return cls._of(Story.of(estimator, unit, labels), max_nodes, title).plot(ax)

    @classmethod
    def _of(cls, story: Story, max_nodes: int | None = 20, title: str | None = None) -> Self:
        return cls(
            story.terms.renamed(story.summary),
            name=story.name,
            max_nodes=max_nodes,
            title=title,
            unit="%" if story.notation.is_share else story.notation.unit,
            better=story.better,
        )

    def _rows(self) -> pd.DataFrame:
        return largest_rows(self.summary, "attribution", self.max_nodes)

    def _size(self) -> tuple[float, float]:
        return figure_size(len(self._rows()))

    def _draw(self, ax: Any) -> None:
        rows = self._rows()
        at, notation = np.arange(len(rows)), notation_for(self.unit, False, *rows["attribution"])
        legend = signed_bars(ax, rows, at, np.zeros(len(rows)), direction_words(self.better))
        if "min" in rows:
            varies = (rows["min"] < rows["max"]).to_numpy()
            ends = rows["min"][varies], rows["max"][varies]
            lines = ax.hlines(at[varies] + 0.43, *ends, color=PALETTE[2], linewidth=3)
            legend["range across orientations"] = lines
        ax.axvline(0, color=theme(ax).ink, linewidth=0.8)
        label_rows(
            ax,
            list(rows["node"]),
            [with_interval(row, notation) for row in rows.to_dict("records")],
        )
        ax.locator_params(axis="x", nbins=6)
        notation.set_axis(ax.xaxis, of_changes=True)
        ax.set_xlabel(label_text(notation.axis_label(f"change in the {self.name}", True), 70))
        set_title(ax, self.title or "Contribution of each mechanism")
        legend_below(ax, legend)
