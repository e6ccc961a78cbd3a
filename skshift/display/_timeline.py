"""Many periods: the target with stacked contributions, above a map of nodes by periods."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from skshift._types import LabelsLike
from skshift.display._base import Display, require_fitted
from skshift.display._captions import legend_below, set_title
from skshift.display._notation import Notation
from skshift.display._story import in_natural_sign, notation_for
from skshift.display._style import (
    INK,
    NEUTRAL,
    PALETTE,
    label_text,
    label_texts,
    require_matplotlib,
    theme,
    tidy_axes,
)
from skshift.display._terms import Wording, natural_sign
from skshift.display._wording import STATUS_WORDS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: The nodes that get a colour of their own in the stack. The palette's grey is left to the rest.
_COLOURED = len(PALETTE) - 1
#: The inches of the upper panel, of a row of the map, and of titles, ticks and legend together.
_PANEL, _ROW, _MARGINS = 3.0, 0.27, 1.7
#: The inches of a date's label, and the most periods that have lines between them.
_LABEL, _RULED = 1.1, 120


def _cells(ax: Any) -> dict[str, dict[str, Any]]:
    """How each status fills its cell. They differ in lightness or hatching, not in hue alone."""
    _, muted, faint, ground = theme(ax)
    return {
        "changed": {"facecolor": muted, "edgecolor": ground},
        "not_detected": {"facecolor": faint, "edgecolor": ground},
        "untestable": {"facecolor": ground, "edgecolor": NEUTRAL, "hatch": "////"},
        "invariant": {"facecolor": ground, "edgecolor": faint},
    }


class TimelineDisplay(Display):
    """A target by period with each mechanism's contribution, and a map of what changed when.

    Contributions are stacked on the reference's value, so that they lead to the line. In the map,
    a dot marks the period in which a change was detected. Without a target there is the map alone.

    Parameters
    ----------
    timeline, changes, periods : DataFrame
        A monitor's ``timeline_``, ``changes_`` and ``periods_``.
    reference_value : float, default=nan
        The statistic of the reference; NaN if there is no target.
    name : str, default="statistic"
        What was measured.
    max_nodes : int or None, default=20
        The most rows of the map. Nodes with a change come first. None shows all.
    title : str, default=None
        Replaces the picture's own.
    unit : str, default=None
        The statistic's unit; ``"%"`` for a share.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The frame that holds both panels.
    target_ax_, map_ax_ : matplotlib Axes
        The panels. The first is None without a target.
    figure_ : matplotlib Figure

    See Also
    --------
    WaterfallDisplay : One sample against another.
    """

    def __init__(
        self,
        timeline: pd.DataFrame,
        changes: pd.DataFrame,
        periods: pd.DataFrame,
        *,
        reference_value: float = np.nan,
        name: str = "statistic",
        max_nodes: int | None = 20,
        title: str | None = None,
        unit: str | None = None,
    ) -> None:
        if periods.empty:
            raise ValueError("No period follows the reference yet, so there is nothing to draw.")
        self.timeline = timeline
        self.changes = changes
        self.periods = periods
        self.reference_value = reference_value
        self.name = name
        self.max_nodes = max_nodes
        self.title = title
        self.unit = unit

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
        """Draw a fitted monitor's timeline.

        Parameters
        ----------
        estimator : MechanismChangeMonitor
            A fitted monitor.
        max_nodes : int or None, default=20
            The most rows of the map. Nodes with a change come first. None shows all.
        ax : matplotlib Axes, default=None
            Where to draw; a new figure by default.
        title, unit, labels
            As for :func:`write_attribution_report`.

        Returns
        -------
        TimelineDisplay
            The drawn display.
        """
        return cls._of(estimator, max_nodes, title, unit, Wording.of(labels)).plot(ax)

    @classmethod
    def _of(
        cls,
        monitor: Any,
        max_nodes: int | None,
        title: str | None,
        unit: str | None,
        terms: Wording,
    ) -> Self:
        require_fitted(monitor, "timeline_")
        name, sign = "statistic", 1
        if monitor.target_ is not None:
            name, sign = terms.quantity(monitor), natural_sign(monitor)
            unit = "%" if unit is None and name.startswith("share of ") else unit
        timeline, changes = (
            table.assign(node=[terms.words.get(node, node) for node in table["node"]])
            for table in (in_natural_sign(monitor.timeline_, sign), monitor.changes_)
        )
        periods = monitor.periods_.copy()
        periods[["value", "change", "unexplained"]] *= sign
        return cls(
            timeline,
            changes,
            periods,
            reference_value=sign * monitor.reference_value_,
            name=name,
            max_nodes=max_nodes,
            title=title,
            unit=unit,
        )

    @property
    def _notation(self) -> Notation:
        return notation_for(self.unit, False, self.reference_value, *self.periods["value"])

    @property
    def _nodes(self) -> list[Any]:
        return list(dict.fromkeys(self.timeline["node"]))

    def _grid(self, column: str, empty: Any) -> Any:
        """A column of the timeline as nodes by periods."""
        places = {node: k for k, node in enumerate(self._nodes)}
        grid = np.full((len(places), len(self.periods)), empty)
        rows = [places[node] for node in self.timeline["node"]]
        grid[rows, self._places(self.timeline["period"])] = self.timeline[column]
        return grid

    def _places(self, periods: pd.Series) -> Any:
        return pd.Index(self.periods["period"]).get_indexer(periods)

    def _mapped(self) -> list[int]:
        """The nodes in the map, in the timeline's order."""
        is_quiet = ~(self._grid("status", None) == "changed").any(axis=1)
        return sorted(np.argsort(is_quiet, kind="stable")[: self.max_nodes].tolist())

    def _heights(self) -> tuple[float, float]:
        return _PANEL * (not np.isnan(self.reference_value)), _ROW * max(len(self._mapped()), 2)

    def _size(self) -> tuple[float, float]:
        return self._width, sum(self._heights()) + _MARGINS

    def _draw(self, ax: Any) -> None:
        upper, lower = self._heights()
        self.target_ax_, self.map_ax_ = None, ax
        legend: dict[str, Any] = {}
        colours: dict[int, str] = {}
        title = "Which mechanisms changed, and when"
        if upper:
            share = lower / (upper + lower)
            ax.set_axis_off()
            self.map_ax_ = ax.inset_axes((0, 0, 1, share - 0.02))
            self.target_ax_ = ax.inset_axes((0, share + 0.02, 1, 0.98 - share), sharex=self.map_ax_)
            legend, colours = self._draw_target(self.target_ax_)
            title = f"What moved the {self.name} from the reference, and when"
        legend |= self._draw_map(self.map_ax_, colours)
        hidden = len(self._nodes) - len(self._mapped())
        set_title(
            ax, self.title or title, f"{hidden} more nodes are not in the map" if hidden else ""
        )
        legend_below(ax, legend, points=24)

    def _draw_target(self, ax: Any) -> tuple[dict[str, Any], dict[int, str]]:
        """Return the legend's entries, and the colour of each node that has one."""
        at, base = np.arange(len(self.periods)), self.reference_value
        parts = np.nan_to_num(self._grid("attribution", np.nan))
        sizes = np.abs(parts).sum(axis=1)
        largest = np.argsort(-sizes, kind="stable")[: min(_COLOURED, np.count_nonzero(sizes))]
        colours = dict(zip(largest.tolist(), PALETTE, strict=False))
        names = label_texts(self._nodes, 24)
        layers = [(names[k], parts[k], colour) for k, colour in colours.items()]
        rest = self.periods["change"].fillna(0).to_numpy() - parts[largest].sum(axis=0)
        if np.abs(rest).sum() > 1e-9 * sizes.sum():
            layers.append(("(other or unexplained)", rest, NEUTRAL))
        legend, ends = {}, np.full((2, len(at)), base)
        for name, values, colour in layers:
            side = (values < 0).astype(int)
            # A no-break space keeps a node's entry apart from a status of the same name.
            legend[f"{name}\u00a0"] = ax.bar(at, values, 0.85, ends[side, at], color=colour)
            ends[side, at] += values
        [legend["observed"]] = ax.plot(
            at, self.periods["value"], color=theme(ax).ink, linewidth=1.3, marker=".", markersize=4
        )
        legend["reference"] = ax.axhline(base, color=theme(ax).ink, linewidth=0.8, linestyle="--")
        tidy_axes(ax, "y")
        ax.use_sticky_edges = False
        ax.tick_params(labelbottom=False, bottom=False)
        self._notation.set_axis(ax.yaxis)
        ax.set_ylabel(label_text(self._notation.axis_label(self.name), 44), fontsize=9)
        return legend, colours

    def _draw_map(self, ax: Any, colours: dict[int, str]) -> dict[str, Any]:
        mapped, statuses, legend = self._mapped(), self._grid("status", None), {}
        width = 0.5 if len(self.periods) <= _RULED else 0.0
        for status, style in _cells(ax).items():
            for row, k in enumerate(mapped):
                cells = [(at - 0.5, 1) for at in np.flatnonzero(statuses[k] == status)]
                own = {"facecolor": colours[k]} if status == "changed" and k in colours else {}
                ax.broken_barh(cells, (row - 0.42, 0.84), linewidth=width, **(style | own))
            if (statuses[mapped] == status).any():
                words = STATUS_WORDS[status] + " (in colour)" * (
                    status == "changed" and bool(colours)
                )
                legend[words] = require_matplotlib("patches").Patch(**style)
        rows = {self._nodes[k]: row for row, k in enumerate(mapped)}
        found = zip(self.changes["node"], self._places(self.changes["detected"]), strict=True)
        dots = [(at, rows[node]) for node, at in found if node in rows and at >= 0]
        if dots:
            [legend["detected"]] = ax.plot(
                *zip(*dots, strict=True), "o", color="white", markeredgecolor=INK, markersize=5
            )
        ax.set_yticks(range(len(mapped)), label_texts([self._nodes[k] for k in mapped], 24))
        ax.set(xlim=(-0.5, len(self.periods) - 0.5), ylim=(len(mapped) - 0.5, -0.5))
        starts = pd.DatetimeIndex(self.periods["period"])
        has_hours = bool((starts.hour + starts.minute + starts.second).any())
        room = int(self.ax_.bbox.width / ax.figure.dpi / (_LABEL + _LABEL / 2 * has_hours))
        ticks = np.arange(0, len(starts), -(-len(starts) // max(room, 1)))
        ax.set_xticks(ticks, starts[ticks].strftime("%Y-%m-%d" + " %H:%M" * has_hours))
        ax.tick_params(color=NEUTRAL, labelsize=9, left=False)
        ax.spines[:].set_visible(False)
        return legend
