"""Places for a graph's boxes and routes for its edges, in inches, with y growing downward.

Nodes are numbered in causal order and every link runs from a lower number to a higher one.
A route is the control points of cubic Bézier curves, joined end to end.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.optimize import isotonic_regression

from skshift._data import Floats, Ints

NodePair = tuple[int, int]

#: A graph may have a layer for every three nodes, but within these bounds; a deeper is a column.
_FEW_LAYERS, _MAX_LAYERS = 9, 20
#: Inches between layers, between boxes, and for an edge that passes a layer.
_LAYER_GAP, _ROW_GAP, _LANE = 0.55, 0.14, 0.07
#: Passes that move boxes toward their neighbours. It bounds time.
_SWEEPS = 12


@dataclass(frozen=True, eq=False)
class Layout:
    """The centre of each box and a route for each link, within (0, 0) to `size`."""

    centres: Floats
    routes: list[Floats]
    size: tuple[float, float]


def needs_column(n_nodes: int, links: Sequence[NodePair]) -> bool:
    """Whether layers would be a tangle, or a strip too long to read."""
    layers = _layers(n_nodes, links)
    crossings = sum(layers[b] - layers[a] - 1 for a, b in links)
    depth = layers.max() + 1
    return depth > np.clip(n_nodes / 3, _FEW_LAYERS, _MAX_LAYERS) or crossings > 30 + 6 * n_nodes


def lay_out(n_nodes: int, links: Sequence[NodePair], box: tuple[float, float]) -> Layout:
    """Arrange nodes in layers from left to right, or else in one column."""
    if needs_column(n_nodes, links):
        centres, routes = _column(n_nodes, links, box)
    else:
        centres, routes = _layered(_layers(n_nodes, links), links, box)
    half = np.array(box) / 2 + 0.06
    points = np.vstack([centres - half, centres + half, *routes])
    corner, size = points.min(axis=0), np.ptp(points, axis=0)
    return Layout(centres - corner, [route - corner for route in routes], (size[0], size[1]))


def _layers(n_nodes: int, links: Sequence[NodePair]) -> Ints:
    """Put each node after its causes; then next to its effects, if it has more of those."""
    before, after = _neighbours(n_nodes, links)
    layers = np.zeros(n_nodes, dtype=np.intp)
    for node in range(n_nodes):
        layers[node] = layers[before[node]].max(initial=-1) + 1
    for node in reversed(range(n_nodes)):
        if after[node] and len(after[node]) >= len(before[node]):
            layers[node] = layers[after[node]].min() - 1
    return layers


def _neighbours(n_nodes: int, links: Sequence[NodePair]) -> tuple[list[list[int]], list[list[int]]]:
    before: list[list[int]] = [[] for _ in range(n_nodes)]
    after: list[list[int]] = [[] for _ in range(n_nodes)]
    for a, b in links:
        before[b].append(a)
        after[a].append(b)
    return before, after


def _column(
    n_nodes: int, links: Sequence[NodePair], box: tuple[float, float]
) -> tuple[Floats, list[Floats]]:
    """One node under another, with arcs beside them: no edge can cross a box."""
    rows = np.arange(n_nodes) * (box[1] + _ROW_GAP / 2)
    routes = []
    for a, b in links:
        start, end = rows[a] + box[1] / 4, rows[b] - box[1] / 4
        reach = 0.2 + 0.8 * np.sqrt(end - start)
        routes.append(np.array([(0, start), (-reach, start), (-reach, end), (0, end)]))
    return np.column_stack([np.full(n_nodes, box[0] / 2), rows]), routes


def _layered(
    layers: Ints, links: Sequence[NodePair], box: tuple[float, float]
) -> tuple[Floats, list[Floats]]:
    """A long link keeps a lane of its own in each layer that it passes, so it avoids boxes."""
    n_nodes, places, chains = len(layers), layers.tolist(), []
    for a, b in links:
        passed = range(layers[a] + 1, layers[b])
        chains.append([a, *range(len(places), len(places) + len(passed)), b])
        places.extend(passed)
    columns = np.array(places)
    heights = np.where(np.arange(len(places)) < n_nodes, box[1] + _ROW_GAP, _LANE)
    steps = [step for chain in chains for step in pairwise(chain)]
    linked = np.isin(np.arange(len(places)), steps)
    y = _heights(np.where(linked, columns, -1), heights, steps)
    x = columns * (box[0] + _LAYER_GAP)
    # Nodes without links fill a grid underneath.
    lone = np.flatnonzero(~linked)
    across = max(int(x.max() / (box[0] + _ROW_GAP)) + 1, int(np.sqrt(len(lone) / 2)) + 1, 4)
    row, column = np.divmod(np.arange(len(lone)), across)
    x[lone], y[lone] = column * (box[0] + _ROW_GAP), y.max() + (row + 1) * (box[1] + _ROW_GAP)
    return np.column_stack([x, y])[:n_nodes], _routes(chains, x, y, box)


def _heights(columns: Ints, heights: Floats, steps: Sequence[NodePair]) -> Floats:
    """Move each layer's members toward their neighbours, as far as they fit side by side."""
    before, after = _neighbours(len(columns), steps)
    both = [a + b for a, b in zip(before, after, strict=True)]
    members = [np.flatnonzero(columns == layer) for layer in np.unique(columns[columns >= 0])]
    y = np.zeros(len(columns))
    sweeps = [(before, 1), (after, -1)] * (_SWEEPS // 3) + [(both, 1), (both, -1)] * (_SWEEPS // 6)
    for neighbours, direction in sweeps:
        for layer in members[::direction]:
            wished = np.array([y[neighbours[each] or [each]].mean() for each in layer.tolist()])
            order = np.lexsort([y[layer], wished])
            stacked = heights[layer[order]].cumsum() - heights[layer[order]] / 2
            y[layer[order]] = stacked + isotonic_regression(wished[order] - stacked).x
    return y


def _routes(
    chains: list[list[int]], x: Floats, y: Floats, box: tuple[float, float]
) -> list[Floats]:
    arrivals: dict[int, list[int]] = {}
    for chain in sorted(chains, key=lambda chain: y[chain[-2]]):
        arrivals.setdefault(chain[-1], []).append(chain[-2])
    routes = []
    for chain in chains:
        # Arrowheads are spread along the side of their box.
        rivals = arrivals[chain[-1]]
        port = (rivals.index(chain[-2]) + 0.5) / len(rivals) - 0.5
        levels = [*y[chain[:-1]], y[chain[-1]] + 0.85 * box[1] * port]
        points = [(x[chain[0]] + box[0] / 2, levels[0])]
        for node, (start, end) in zip(chain[1:], pairwise(levels), strict=True):
            left, right = x[node] - box[0] / 2, x[node] + box[0] / 2
            bend = left - 0.6 * _LAYER_GAP
            points += [(bend, start), (bend, end), (left, end)]
            if node != chain[-1]:
                points += [(left, end), (right, end), (right, end)]
        routes.append(np.array(points))
    return routes
