"""A two-sample picture's title above, and its legend below."""

from textwrap import fill
from typing import Any

from skshift.display._style import literal, require_matplotlib, shorten, theme


def _inches(ax: Any) -> float:
    return ax.bbox.width / ax.figure.dpi


def set_title(ax: Any, *lines: str) -> None:
    """Write a title, wrapped to the axes' width."""
    width = max(24, int(11 * _inches(ax)))
    text = "\n".join(fill(shorten(line, 160), width) for line in lines if line)
    ax.set_title(literal(text), fontsize=10.5, color=theme(ax).ink, pad=8)


def legend_below(ax: Any, entries: dict[str, Any], points: float = 34) -> None:
    """Put a legend `points` under the axes, where it covers nothing."""
    if not entries:
        return
    shift = require_matplotlib("transforms").ScaledTranslation
    lowered = ax.transAxes + shift(0, -points / 72, ax.figure.dpi_scale_trans)
    widths = [0.45 + 0.06 * len(label) for label in entries]
    n_columns = len(widths) if sum(widths) < _inches(ax) else int(_inches(ax) / max(widths))
    ax.legend(
        list(entries.values()),
        list(entries),
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=lowered,
        ncols=max(2, n_columns),
        frameon=False,
        fontsize=8.5,
        labelcolor=theme(ax).ink,
        columnspacing=1.2,
    )
