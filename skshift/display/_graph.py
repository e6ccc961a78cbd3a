"""The causal graph, coloured by what changed and what it contributed."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from skshift._data import require_columns
from skshift._types import LabelsLike
from skshift.display._bars import swatch
from skshift.display._base import Display, is_attributor, require_fitted
from skshift.display._captions import legend_below, set_title
from skshift.display._graph_layout import Layout, NodePair, lay_out, needs_column
from skshift.display._graph_marks import NAME_LIMIT, Box, box_size, draw_box, draw_edges, wrap
from skshift.display._notation import Notation
from skshift.display._steps import direction_words
from skshift.display._story import Story, notation_for
from skshift.display._style import (
    DECREASE,
    FAINT,
    INCREASE,
    INK,
    MUTED,
    NEUTRAL,
    PALETTE,
    require_matplotlib,
    short_names,
    theme,
)
from skshift.display._terms import Wording
from skshift.display._wording import STATUS_WORDS, divergence_text
from skshift.graph import CausalGraph, GraphLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A status is told by the frame and the words, so that no one needs to tell colours apart.
_FRAMES: dict[str | None, dict[str, Any]] = {
    "changed": {"edgecolor": INK, "linewidth": 2.0},
    "not_detected": {"edgecolor": NEUTRAL, "linewidth": 0.9},
    "untestable": {"edgecolor": INK, "linewidth": 1.3, "linestyle": "--"},
    "invariant": {"edgecolor": MUTED, "linewidth": 1.0, "linestyle": ":"},
    None: {"edgecolor": MUTED, "linewidth": 1.0},
}
#: The kinds of edge, in the legend's words, and how each is drawn.
_CAUSES, _OPEN, _MISSING = "causes", "direction unknown", "missing edge, by the data"
_LINES: dict[str, dict[str, Any]] = {
    _CAUSES: {"color": MUTED, "linewidth": 0.9, "linestyle": "-"},
    _OPEN: {"color": INK, "linewidth": 1.2, "linestyle": "--"},
    _MISSING: {"color": PALETTE[2], "linewidth": 2.0, "linestyle": ":"},
}
#: The proposed edges that are drawn.
_MAX_FINDINGS = 10
# Inches across and down that the title and the legend take from a figure.
_MARGINS = (0.2, 1.3)


@dataclass(frozen=True)
class _DrawnEdge:
    start: int
    end: int
    kind: str
    directed: bool


class GraphDisplay(Display):
    """The causal graph, with each node's status and its contribution or divergence.

    A box's frame gives its status, and its fill the sign and size of its figure. The target's
    name is bold, and a block is a stack of boxes. Causes stand left of their effects; a very
    deep or dense graph is drawn as one column with arcs.

    Parameters
    ----------
    graph : CausalGraph, or anything that it reads
        The graph.
    summary : DataFrame, default=None
        An attributor's or a detector's ``summary()``. Without one the graph is drawn bare.
    target : node, default=None
        The node to stress.
    findings : DataFrame, default=None
        The table of :func:`skshift.discovery.check_graph`. The first ten edges that it
        proposes are drawn dotted.
    title : str, default=""
        The picture's title.
    labels : dict, default=None
        The reader's words for nodes.
    unit : str, default=None
        The statistic's unit; ``"%"`` for a share.
    better : {-1, 0, 1}, default=0
        For a model's score, the direction in which it improves.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from skshift.display import GraphDisplay
    >>> display = GraphDisplay("demand -> orders -> revenue; price -- demand").plot()
    >>> sorted(text.get_text() for text in display.ax_.texts)
    ['demand', 'orders', 'price', 'revenue']
    """

    def __init__(
        self,
        graph: GraphLike,
        summary: pd.DataFrame | None = None,
        *,
        target: Hashable | None = None,
        findings: pd.DataFrame | None = None,
        title: str = "",
        labels: Mapping[Any, str] | None = None,
        unit: str | None = None,
        better: int = 0,
    ) -> None:
        self.graph = CausalGraph(graph)
        if not self.graph.nodes:
            raise ValueError("graph has no nodes to draw.")
        self.summary = summary
        self.target = target
        self.findings = findings
        self.title = title
        self.labels = labels
        self.unit = unit
        self.better = better

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        *,
        findings: pd.DataFrame | None = None,
        ax: Axes | None = None,
        title: str | None = None,
        unit: str | None = None,
        labels: LabelsLike | None = None,
    ) -> Self:
        """Draw a fitted estimator's graph.

        Parameters
        ----------
        estimator : MechanismChangeDetector or DistributionChangeAttributor
            A fitted estimator.
        findings : DataFrame, default=None
            The table of :func:`skshift.discovery.check_graph`, to draw the edges it proposes.
        ax : matplotlib Axes, default=None
            Where to draw; a new figure by default.
        title, unit, labels
            As for :func:`write_attribution_report`.

        Returns
        -------
        GraphDisplay
            The drawn display.
        """
        return cls._of(estimator, findings, title, unit, labels).plot(ax)

    @classmethod
    def _of(
        cls,
        estimator: BaseEstimator,
        findings: pd.DataFrame | None,
        title: str | None,
        unit: str | None,
        labels: LabelsLike | None,
    ) -> Self:
        require_fitted(estimator)
        shared: dict[str, Any] = {"findings": findings, "labels": Wording.of(labels).words}
        if not is_attributor(estimator):
            title = title or "Changed mechanisms, with their divergences in nats"
            return cls(estimator.graph_, estimator.summary(), title=title, **shared)
        story = Story.of(estimator, unit, labels)
        return cls(
            estimator.graph_,
            story.summary,
            target=estimator.target_,
            title=title or f"Contributions to the {story.name}",
            unit="%" if story.notation.is_share else unit,
            better=story.better,
            **shared,
        )

    def _rows(self) -> list[Mapping[Any, Any]]:
        """Each node's results; ``value`` is the figure that colours it."""
        if self.summary is None:
            return [{"status": None, "value": 0.0}] * len(self.graph.nodes)
        require_columns(self.graph.nodes, self.summary.index, "`graph`")
        column = "attribution" if "attribution" in self.summary else "divergence"
        table = self.summary.assign(value=self.summary[column].fillna(0))
        by_node = dict(zip(table.index, table.to_dict("records"), strict=True))
        return [by_node[node] for node in self.graph.nodes]

    def _boxes(self) -> list[Box]:
        rows, blocks = self._rows(), self.graph.blocks
        largest = max((abs(row["value"]) for row in rows if math.isfinite(row["value"])), default=0)
        boxes, one_line = [], needs_column(len(rows), self._links())
        names = short_names(map(Wording.of(self.labels).name, self.graph.nodes), NAME_LIMIT)
        notation = notation_for(self.unit, False, largest)
        for node, name, row in zip(self.graph.nodes, names, rows, strict=True):
            count = len(blocks.get(node, ()))
            notes = [f"{count} column{'s' * (count > 1)}"] * (node in blocks) + _notes(
                row, notation
            )
            style = _FRAMES[row["status"]] | {"facecolor": _fill(row, largest)}
            lines = ([" · ".join([name, *notes])], []) if one_line else (wrap(name), notes)
            boxes.append(Box(*lines, style, node == self.target, node in blocks))
        return boxes

    def _edges(self) -> list[_DrawnEdge]:
        found = [(edge, _CAUSES, True) for edge in self.graph.edges]
        found += [(edge, _OPEN, False) for edge in self.graph.undirected_edges]
        if self.findings is not None:
            mends = self.findings.drop_duplicates("edge").head(_MAX_FINDINGS)
            ends = [node for edge in mends["edge"] for node in edge]
            require_columns(ends, self.graph.nodes, "`findings`")
            found += [(row.edge, _MISSING, row.directed) for row in mends.itertuples()]
        number = {node: k for k, node in enumerate(self.graph.nodes)}
        return [
            _DrawnEdge(number[a], number[b], kind, directed) for (a, b), kind, directed in found
        ]

    def _links(self) -> list[NodePair]:
        return [(min(edge.start, edge.end), max(edge.start, edge.end)) for edge in self._edges()]

    def _layout(self) -> Layout:
        return lay_out(len(self.graph.nodes), self._links(), box_size(self._boxes()))

    def _size(self) -> tuple[float, float]:
        width, height = self._layout().size
        return max(width + _MARGINS[0], self._width), height + _MARGINS[1]

    def _draw(self, ax: Any) -> None:
        boxes, layout, edges = self._boxes(), self._layout(), self._edges()
        scale = _fit(ax, layout.size)
        size = box_size(boxes)
        for box, centre in zip(boxes, layout.centres, strict=True):
            draw_box(ax, replace(box, style=_themed(box.style, ax)), centre, size, scale)
        legend = self._node_legend(ax)
        for kind, style in ((kind, _themed(style, ax)) for kind, style in _LINES.items()):
            chosen = [k for k, edge in enumerate(edges) if edge.kind == kind]
            if chosen:
                routes = [
                    layout.routes[k][:: np.sign(edges[k].end - edges[k].start)] for k in chosen
                ]
                legend[kind] = draw_edges(
                    ax, routes, [edges[k].directed for k in chosen], style, scale
                )
        legend.pop(_CAUSES, None)
        set_title(ax, self.title)
        legend_below(ax, legend, points=2)

    def _node_legend(self, ax: Any) -> dict[str, Any]:
        rows = self._rows()
        legend = {
            words: swatch(_fill({"status": status, "value": 0}, 0), **_themed(_FRAMES[status], ax))
            for status, words in STATUS_WORDS.items()
            if any(row["status"] == status for row in rows)
        }
        for words, sign in zip(direction_words(self.better), (1, -1), strict=True):
            if any(sign * row.get("attribution", 0) > 0 for row in rows):
                legend[words] = swatch(_fill({"value": sign}, 1))
        return legend


def _themed(style: dict[str, Any], ax: Any) -> dict[str, Any]:
    """On a dark ground, boxes stay light, and a heavy frame takes a colour to show beside both."""
    greys = theme(ax)
    if greys.ink == INK:
        return style
    swaps = {"color": {INK: greys.ink, MUTED: greys.muted}, "edgecolor": {INK: PALETTE[4]}}
    return style | {k: swaps[k].get(style[k], style[k]) for k in swaps.keys() & style.keys()}


def _notes(row: Mapping[Any, Any], notation: Notation) -> list[str]:
    if row["value"] == 0:
        return [row["status"]] if row["status"] in ("changed", "untestable") else []
    if "attribution" not in row:
        return [divergence_text(row)]
    figure = notation.change(row["value"], (row.get("high", 0) - row.get("low", 0)) / 2)
    return [figure] + ["extrapolated"] * bool(row["extrapolated"])


def _fill(row: Mapping[Any, Any], largest: float) -> Any:
    """A tint that deepens with the figure, and stays light enough for dark text."""
    value = row["value"]
    if value == 0:
        return FAINT if row["status"] == "invariant" else "white"
    depth = 0.12 + 0.48 * (1 if abs(value) >= largest else abs(value) / largest)
    colour = require_matplotlib("colors").to_rgb(INCREASE if value > 0 else DECREASE)
    return tuple(1 - depth * (1 - np.array(colour)))


def _fit(ax: Any, size: tuple[float, float]) -> float:
    """Centre a drawing of `size` inches in the axes; return how much it had to shrink."""
    room = ax.bbox.size / ax.figure.dpi
    if len(ax.figure.axes) == 1 and ax.figure.get_layout_engine() is not None:
        # The layout engine will give these axes the whole figure, less title and legend.
        whole = ax.figure.bbox.size / ax.figure.dpi
        room = np.maximum(whole - _MARGINS, whole / 2)
    scale = min(1.0, *(room / size))
    spare = (room / scale - size) / 2
    ax.set(xlim=(-spare[0], size[0] + spare[0]), ylim=(size[1] + spare[1], -spare[1]))
    ax.set_axis_off()
    return scale
