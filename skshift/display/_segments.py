"""The segments that stand out, beside the rest of the change."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from skshift._types import LabelsLike
from skshift.display._bars import BAR_HEIGHT, label_rows, signed_bars
from skshift.display._base import Display, require_fitted
from skshift.display._captions import legend_below, set_title
from skshift.display._notation import Notation
from skshift.display._segment_words import conditions, own_figures, segments_of
from skshift.display._steps import direction_words
from skshift.display._story import notation_for
from skshift.display._style import NEUTRAL, label_text, literal, shorten, theme
from skshift.display._terms import Wording, natural_sign
from skshift.display._wording import with_interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def explainer_notation(explainer: Any, unit: str | None) -> Notation:
    require_fitted(explainer, "segments_")
    is_share = explainer.statistic_.name.startswith("share ")
    return notation_for(unit, is_share, explainer.old_value_, explainer.new_value_)


class SegmentDisplay(Display):
    """Bars of the segments' contributions with their intervals, and of the rest of the change.

    Parameters
    ----------
    segments : DataFrame
        An explainer's ``segments_``.
    change : float
        The whole change.
    name : str, default="statistic"
        What was measured.
    detail : str, default=""
        A line to add to the title.
    title : str, default=None
        Replaces the picture's own.
    unit : str, default=None
        The statistic's unit; ``"%"`` for a share.
    labels : dict, default=None
        The reader's words for columns and categories.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    See Also
    --------
    BreakdownDisplay : Every level's volume, mix and rate.

    Examples
    --------
    >>> from skshift import SegmentExplainer
    >>> from skshift.datasets import make_quadratic
    >>> from skshift.display import SegmentDisplay
    >>> data = make_quadratic()
    >>> where = SegmentExplainer("y").fit(data.X, data.y)
    >>> SegmentDisplay.from_estimator(where).ax_.get_xlabel()
    'change in the mean of y'
    """

    def __init__(
        self,
        segments: pd.DataFrame,
        change: float,
        *,
        name: str = "statistic",
        detail: str = "",
        title: str | None = None,
        unit: str | None = None,
        labels: LabelsLike | None = None,
    ) -> None:
        self.segments = segments
        self.change = change
        self.name = name
        self.detail = detail
        self.title = title
        self.unit = unit
        self.labels = labels

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        *,
        ax: Axes | None = None,
        title: str | None = None,
        unit: str | None = None,
        labels: LabelsLike | None = None,
    ) -> Self:
        """Draw a fitted explainer's segments.

        Parameters
        ----------
        estimator : SegmentExplainer
            A fitted explainer.
        ax : matplotlib Axes, default=None
            Where to draw; a new figure by default.
        title, unit, labels
            As for :func:`write_attribution_report`.

        Returns
        -------
        SegmentDisplay
            The drawn display.
        """
        is_share, table = explainer_notation(estimator, unit).is_share, segments_of(estimator)
        return cls(
            table.assign(contribution=table["attribution"]),
            natural_sign(estimator) * estimator.observed_change_,
            name=Wording.of(labels).quantity(estimator),
            detail=estimator.detail_,
            title=title,
            unit="%" if is_share else unit,
            labels=labels,
        ).plot(ax)

    def _size(self) -> tuple[float, float]:
        n_lines = max([2, *map(len, self.segments["segment"])])
        return 8.5, 1.5 + (len(self.segments) + 1) * (0.16 * n_lines + 0.16)

    def _draw(self, ax: Any) -> None:
        rows, count, terms = self.segments, len(self.segments), Wording.of(self.labels)
        notation = notation_for(self.unit, False, self.change, *rows["old"], *rows["new"])
        bars = rows.assign(attribution=rows["contribution"], extrapolated=False, status="")
        legend = signed_bars(ax, bars, np.arange(count), np.zeros(count), direction_words(0))
        rest = self.change - rows["contribution"].sum()
        ax.barh(count, rest, BAR_HEIGHT, color=NEUTRAL)
        ax.axvline(0, color=theme(ax).ink, linewidth=0.8)
        notes = [
            f"{with_interval(row, notation)}\n{' → '.join(own_figures(row, notation)[:2])}"
            + ("" if row["kind"] == "rate" else f", in {row['kind']}")
            for row in bars.to_dict("records")
        ]
        label_rows(ax, range(count + 1), [*notes, notation.change(rest)])
        names = ["\n".join(shorten(c, 36) for c in conditions(s, terms)) for s in rows["segment"]]
        names.append("rest of the change" if count else "whole change")
        ax.set_yticks(range(count + 1), [literal(name) for name in names])
        ax.locator_params(axis="x", nbins=6)
        notation.set_axis(ax.xaxis, of_changes=True)
        ax.set_xlabel(label_text(notation.axis_label(f"change in the {self.name}", True), 70))
        title = "Segments that stand out" if count else "No segment stands out"
        set_title(ax, self.title or title, self.detail)
        legend_below(ax, legend)
