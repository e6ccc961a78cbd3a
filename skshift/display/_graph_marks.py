"""A graph's boxes and lines, drawn where a layout puts them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from unicodedata import east_asian_width

import numpy as np

from skshift._data import Floats
from skshift.display._style import INK, literal, require_matplotlib

#: Points, inches a line, and characters a line.
_FONT_SIZE, _LINE_HEIGHT, _WRAP = 9, 0.155, 18
#: A name has at most two lines.
NAME_LIMIT = 2 * _WRAP


@dataclass(frozen=True)
class Box:
    """A node: its name in one or two lines, notes under it, and the look of its frame."""

    name: list[str]
    notes: list[str]
    style: dict[str, Any]
    bold: bool
    stacked: bool


def wrap(name: str) -> list[str]:
    """Break a long name in two, at a separator if there is one near the middle."""
    if len(name) <= _WRAP:
        return [name]
    middle = len(name) // 2
    breaks = [at for at in range(middle - 4, middle + 5) if name[at - 1] in " _-./…"]
    cut = min(breaks, key=lambda at: abs(at - middle), default=middle)
    return [name[:cut].rstrip(), name[cut:]]


def _ems(text: str) -> float:
    """About how wide a text is. The reader's font is not known, so this errs on the wide side."""
    wide = sum(c in "mwMW@%…" or east_asian_width(c) in "WF" for c in text)
    narrow = sum(c in "fijlrt .,:;()" for c in text)
    return 0.64 * len(text) + 0.38 * wide - 0.25 * narrow + 0.07 * sum(map(str.isupper, text))


def box_size(boxes: Sequence[Box]) -> tuple[float, float]:
    """The inches that hold any of these boxes."""
    names = (_ems(line) * (1.13 if box.bold else 1) for box in boxes for line in box.name)
    notes = (0.9 * _ems(line) for box in boxes for line in box.notes)
    n_lines = max(len(box.name) + len(box.notes) for box in boxes)
    return max(3, *names, *notes) * _FONT_SIZE / 72 + 0.16, n_lines * _LINE_HEIGHT + 0.1


def draw_box(ax: Any, box: Box, centre: Floats, size: tuple[float, float], scale: float) -> None:
    patch = require_matplotlib("patches").FancyBboxPatch
    corner = centre - np.array(size) / 2
    for offset in ([(0.045, -0.045)] if box.stacked else []) + [(0, 0)]:
        frame = patch(corner + offset, *size, "round,pad=0,rounding_size=0.06", **box.style)
        frame.set(linewidth=frame.get_linewidth() * scale, zorder=3, in_layout=False)
        ax.add_artist(frame)
    lines = [*box.name, *box.notes]
    for row, line in enumerate(lines):
        is_name = row < len(box.name)
        ax.text(
            centre[0],
            centre[1] + (row - (len(lines) - 1) / 2) * _LINE_HEIGHT,
            literal(line),
            ha="center",
            va="center_baseline",
            color=INK,
            fontsize=_FONT_SIZE * scale * (1 if is_name else 0.9),
            fontweight="bold" if box.bold and is_name else "normal",
            zorder=4,
            in_layout=False,
        )


def draw_edges(
    ax: Any, routes: Sequence[Floats], headed: Sequence[bool], style: dict[str, Any], scale: float
) -> Any:
    """Draw routes, with an arrowhead at the end of some; return a line for the legend."""
    path, collections = require_matplotlib("path").Path, require_matplotlib("collections")
    curves = [path(route, [path.MOVETO, *[path.CURVE4] * (len(route) - 1)]) for route in routes]
    # Among very many edges, each is fainter.
    alpha = float(np.clip(np.sqrt(150 / len(routes)), 0.15, 1))
    lines = collections.PathCollection(
        curves,
        facecolors="none",
        edgecolors=style["color"],
        linestyles=style["linestyle"],
        linewidths=style["linewidth"] * scale,
        alpha=alpha,
    )
    ax.add_collection(lines, autolim=False)
    head = np.array([(0, 0), (-0.085, 0.032), (-0.085, -0.032)])
    tips = [route for route, has_head in zip(routes, headed, strict=True) if has_head]
    heads = [route[-1] + head * np.sign(route[-1, 0] - route[-2, 0]) for route in tips]
    shapes = collections.PolyCollection(heads, facecolors=style["color"], linewidths=0, zorder=2)
    ax.add_collection(shapes, autolim=False)
    return require_matplotlib("lines").Line2D([], [], **style)
