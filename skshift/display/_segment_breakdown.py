"""Each level's volume, mix and rate."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from skshift._parameters import check_count
from skshift._types import LabelsLike, NamesLike
from skshift.display._bars import BAR_HEIGHT, figure_size, label_rows, swatch
from skshift.display._base import Display
from skshift.display._captions import legend_below, set_title
from skshift.display._segment_words import level_name
from skshift.display._segments import explainer_notation
from skshift.display._story import in_natural_sign, notation_for
from skshift.display._style import PALETTE, label_text, theme
from skshift.display._terms import Wording, natural_sign
from skshift.display._wording import listing, with_interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: The parts' colours, none of which stands for a direction elsewhere.
_COLOURS = {"volume": PALETTE[5], "mix": PALETTE[4], "rate": PALETTE[2]}


class BreakdownDisplay(Display):
    """Stacked bars of each level's volume, mix and rate, with a dot for their sum.

    Parameters
    ----------
    breakdown : DataFrame
        An explainer's ``breakdown(by)``.
    name : str, default="statistic"
        What was measured.
    max_levels : int or None, default=20
        The levels with smaller parts are summed in one bar. None shows all.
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
    SegmentDisplay : The segments that stand out.

    Examples
    --------
    >>> from skshift import SegmentExplainer
    >>> from skshift.datasets import make_quadratic
    >>> from skshift.display import BreakdownDisplay
    >>> data = make_quadratic()
    >>> where = SegmentExplainer("y").fit(data.X, data.y)
    >>> BreakdownDisplay.from_estimator(where, "x1").ax_.get_title()
    'The change by x1'
    """

    def __init__(
        self,
        breakdown: pd.DataFrame,
        *,
        name: str = "statistic",
        max_levels: int | None = 20,
        title: str | None = None,
        unit: str | None = None,
        labels: LabelsLike | None = None,
    ) -> None:
        self.breakdown = breakdown
        self.name = name
        self.max_levels = max_levels
        self.title = title
        self.unit = unit
        self.labels = labels

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        by: NamesLike,
        *,
        max_levels: int | None = 20,
        ax: Axes | None = None,
        title: str | None = None,
        unit: str | None = None,
        labels: LabelsLike | None = None,
    ) -> Self:
        """Draw a fitted explainer's breakdown.

        Parameters
        ----------
        estimator : SegmentExplainer
            A fitted explainer.
        by : column name or list of them
            As for :meth:`~skshift.SegmentExplainer.breakdown`.
        max_levels : int or None, default=20
            The levels with smaller parts are summed in one bar. None shows all.
        ax : matplotlib Axes, default=None
            Where to draw; a new figure by default.
        title, unit, labels
            As for :func:`write_attribution_report`.

        Returns
        -------
        BreakdownDisplay
            The drawn display.
        """
        unit = "%" if explainer_notation(estimator, unit).is_share else unit
        table, sign = estimator.breakdown(by), natural_sign(estimator)
        parts = table.columns.intersection([*_COLOURS, "contribution"])
        table = in_natural_sign(table, sign).assign(**{part: sign * table[part] for part in parts})
        name = Wording.of(labels).quantity(estimator)
        options: dict[str, Any] = {"title": title, "unit": unit, "labels": labels}
        return cls(table, name=name, max_levels=max_levels, **options).plot(ax)

    def _parts(self) -> list[str]:
        return [part for part in _COLOURS if part in self.breakdown]

    def _rows(self) -> pd.DataFrame:
        """The levels in words, those with the largest parts first."""
        table, parts = self.breakdown, self._parts()
        if self.max_levels is not None:
            check_count("max_levels", self.max_levels, 1, 10_000)
        levels = table.index.to_frame().itertuples(index=False)
        name = partial(level_name, terms=Wording.of(self.labels))
        rows = table.assign(level=[", ".join(map(name, each)) for each in levels])
        rows = rows.iloc[np.argsort(-table[parts].abs().sum(axis=1).to_numpy(), kind="stable")]
        if self.max_levels is None or len(rows) <= self.max_levels + 1:
            return rows
        shown, rest = rows.iloc[: self.max_levels], rows.iloc[self.max_levels :]
        summed = {"level": f"({len(rest):,} others)", **rest[[*parts, "contribution"]].sum()}
        return pd.DataFrame([*shown.to_dict("records"), summed])

    def _size(self) -> tuple[float, float]:
        return figure_size(len(self._rows()))

    def _draw(self, ax: Any) -> None:
        rows, legend = self._rows(), {}
        at, (below, above) = np.arange(len(rows)), np.zeros((2, len(rows)))
        for part in self._parts():
            values = rows[part].to_numpy()
            ax.barh(
                at, values, BAR_HEIGHT, np.where(values < 0, below, above), color=_COLOURS[part]
            )
            below, above = below + values.clip(max=0), above + values.clip(min=0)
            legend[part] = swatch(_COLOURS[part])
        margins = ((rows["high"] - rows["low"]) / 2).fillna(0).to_numpy()
        legend["contribution"] = ax.errorbar(
            rows["contribution"].to_numpy(), at, xerr=margins if margins.any() else None,
            fmt="o", color=theme(ax).ink, markersize=4, elinewidth=1.2,
        )  # fmt: skip
        ax.axvline(0, color=theme(ax).ink, linewidth=0.8)
        notation = notation_for(self.unit, False, *rows["contribution"])
        figures = rows.assign(attribution=rows["contribution"], status="").to_dict("records")
        label_rows(ax, list(rows["level"]), [with_interval(row, notation) for row in figures])
        ax.locator_params(axis="x", nbins=6)
        notation.set_axis(ax.xaxis, of_changes=True)
        ax.set_xlabel(label_text(notation.axis_label(f"change in the {self.name}", True), 70))
        names = listing([Wording.of(self.labels).name(name) for name in self.breakdown.index.names])
        set_title(ax, self.title or f"The change by {names}")
        legend_below(ax, legend)
