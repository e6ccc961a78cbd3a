"""The segments that stand out, beside the rest of the change."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skshift.display._bars import BAR_HEIGHT, label_rows, signed_bars
from skshift.display._base import Display
from skshift.display._captions import legend_below, set_title
from skshift.display._style import INK, NEUTRAL, format_number, label_text, literal, shorten
from skshift.display._wording import quantity, span

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def level_name(level: Any) -> str:
    """Write a level, a list of levels or a range."""
    if isinstance(level, list):
        return " or ".join(map(level_name, level))
    if not isinstance(level, pd.Interval):
        return "(missing)" if level is None or level is pd.NA or level != level else str(level)
    low, high = (
        f"{end:.12g}" if isinstance(end, float) else str(end).removesuffix(" 00:00:00")
        for end in (level.left, level.right)
    )
    if low == "-inf":
        return "any value" if high == "inf" else f"up to {high}"
    if high == "inf":
        return f"over {low}"
    return f"{low} to {high}" if level.closed_left else f"over {low} up to {high}"


def _conditions(segment: Mapping[Hashable, Any]) -> list[str]:
    return [
        f"{column}{' ' if isinstance(level, pd.Interval) else ' = '}{level_name(level)}"
        for column, level in segment.items()
    ]


def segment_name(segment: Mapping[Hashable, Any]) -> str:
    """Write a segment, such as "region = west, age over 40"."""
    return ", ".join(_conditions(segment))


def explained_quantity(explainer: Any) -> str:
    """Refuse all but a fitted explainer, and name what it explains."""
    check_is_fitted(explainer)
    if not hasattr(explainer, "segments_"):
        raise TypeError(f"estimator must be a SegmentExplainer; got {type(explainer).__name__}.")
    if explainer.per is None or explainer.statistic_.name == "sum":
        return quantity(explainer)
    return f"{shorten(explainer.target_)} per {shorten(explainer.per)}"


def contribution_text(row: Mapping[Any, Any]) -> str:
    text = format_number(row["contribution"], signed=True)
    return text if np.isnan(row["low"]) else f"{text}  ({span(row['low'], row['high'])})"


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
        self, segments: pd.DataFrame, change: float, *, name: str = "statistic", detail: str = ""
    ) -> None:
        self.segments = segments
        self.change = change
        self.name = name
        self.detail = detail

    @classmethod
    def from_estimator(cls, estimator: BaseEstimator, *, ax: Axes | None = None) -> Self:
        """Draw a fitted explainer's segments.

        Parameters
        ----------
        estimator : SegmentExplainer
            A fitted explainer.
        ax : matplotlib Axes, default=None
            Where to draw; a new figure by default.

        Returns
        -------
        SegmentDisplay
            The drawn display.
        """
        name = explained_quantity(estimator)
        change, detail = estimator.observed_change_, estimator.detail_
        return cls(estimator.segments_, change, name=name, detail=detail).plot(ax)

    def _size(self) -> tuple[float, float]:
        n_lines = max([2, *map(len, self.segments["segment"])])
        return 8.5, 1.5 + (len(self.segments) + 1) * (0.16 * n_lines + 0.16)

    def _draw(self, ax: Any) -> None:
        rows, count = self.segments, len(self.segments)
        bars = rows.assign(attribution=rows["contribution"], extrapolated=False)
        legend = signed_bars(ax, bars, np.arange(count), np.zeros(count))
        rest = self.change - rows["contribution"].sum()
        ax.barh(count, rest, BAR_HEIGHT, color=NEUTRAL)
        ax.axvline(0, color=INK, linewidth=0.8)
        notes = [f"{contribution_text(row)}\n{_movement(row)}" for row in rows.to_dict("records")]
        label_rows(ax, range(count + 1), [*notes, format_number(rest, signed=True)])
        names = ["\n".join(shorten(text, 36) for text in _conditions(s)) for s in rows["segment"]]
        names.append("rest of the change" if count else "whole change")
        ax.set_yticks(range(count + 1), [literal(name) for name in names])
        ax.locator_params(axis="x", nbins=6)
        ax.set_xlabel(label_text(f"change in the {self.name}", 70))
        set_title(ax, "Segments that stand out" if count else "No segment stands out", self.detail)
        legend_below(ax, legend)


def _movement(row: Mapping[Any, Any]) -> str:
    old, new = (format_number(row[end], beside=row["new"] - row["old"]) for end in ("old", "new"))
    return f"{old} → {new}" + ("" if row["kind"] == "rate" else f", in {row['kind']}")
