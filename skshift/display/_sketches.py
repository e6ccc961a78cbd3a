"""Small pictures in the page's own markup, whose text wraps and stays legible at any width.

Every function takes plain text, and escapes it.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import NamedTuple

import numpy as np

from skshift._data import Floats

#: A curve's box, in the units of its view. It is stretched to the picture's width.
_WIDTH, _HEIGHT = 300, 100


@dataclass(frozen=True)
class Sketch:
    """Finished markup."""

    html: str


class Bar(NamedTuple):
    """A mark from ``start`` to ``end``, whose ``kind`` is a class of the page's style."""

    start: float
    end: float
    kind: str


class BarRow(NamedTuple):
    """A name, its figures, and its marks. Those of the samples lie one above the other."""

    name: str
    note: str
    bars: Sequence[Bar]
    is_bold: bool = False


def _figure(title: str, body: str, legend: Mapping[str, str], kind: str) -> Sketch:
    caption = f"<figcaption>{escape(title)}</figcaption>" if title else ""
    keys = "".join(f'<span><i class="{k}"></i>{escape(text)}</span>' for k, text in legend.items())
    return Sketch(f'<figure class="{kind}">{caption}{body}<p class="legend">{keys}</p></figure>')


def bar_sketch(
    rows: Sequence[BarRow], legend: Mapping[str, str], title: str = "", kind: str = "steps"
) -> Sketch:
    """Rows of marks on one scale, which spans them all. ``legend`` names kinds of mark."""
    ends = [end for row in rows for bar in row.bars for end in bar[:2] if math.isfinite(end)]
    low, high = min(ends, default=0.0), max(ends, default=0.0)
    scale = 100 / (high - low or 1)

    def mark(bar: Bar) -> str:
        left, width = scale * (min(bar[:2]) - low), scale * abs(bar.end - bar.start)
        return f'<i class="{bar.kind}" style="left:{left:.1f}%;width:{width:.1f}%"></i>'

    lines = []
    for row in rows:
        marks = "".join(mark(bar) for bar in row.bars if math.isfinite(bar.end - bar.start))
        name = f"<b>{escape(row.name)}</b>" if row.is_bold else escape(row.name)
        lines.append(
            f'<div class="row"><span class="name">{name}</span> <span class="track">{marks}</span> '
            f'<span class="figures">{escape(row.note)}</span></div>'
        )
    return _figure(title, "\n".join(lines), legend, kind)


def curve_sketch(
    curves: Mapping[str, tuple[Floats, Floats]],
    legend: Mapping[str, str],
    title: str,
    across: str,
    write_x: Callable[[float, float], tuple[str, str]],
    write_y: Callable[[float, float], tuple[str, str]] | None,
) -> Sketch:
    """Curves by their kind. The two functions write the ends of an axis."""
    xs, ys = (np.concatenate(parts) for parts in zip(*curves.values(), strict=True))
    lines = []
    for kind, (x, y) in curves.items():
        left = _WIDTH * (x - xs.min()) / (np.ptp(xs) or 1)
        down = _HEIGHT * (ys.max() - y) / (np.ptp(ys) or 1)
        # A point is repeated so that a curve of one still shows, as a dot.
        points = [f"{a:.1f},{b:.1f}" for a, b in zip(left, down, strict=True)]
        lines.append(f'<polyline class="{kind}" points="{" ".join(points[:1] + points)}"/>')
    bottom, top = map(escape, write_y(ys.min(), ys.max())) if write_y else ("", "")
    first, last = map(escape, write_x(xs.min(), xs.max()))
    body = (
        f'<div class="plot"><div class="y"><span>{top}</span> <span>{bottom}</span></div>'
        f'<svg role="img" aria-label="{escape(title)}" viewBox="0 0 {_WIDTH} {_HEIGHT}" '
        f'preserveAspectRatio="none">{"".join(lines)}</svg>'
        f'<div class="x"><span>{first}</span> <span>{escape(across)}</span> '
        f"<span>{last}</span></div></div>"
    )
    return _figure(title, body, legend, "small")
