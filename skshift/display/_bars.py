"""Rows of horizontal bars: which nodes get one, and the marks and labels around them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from skshift._parameters import check_count
from skshift.display._style import (
    DECREASE,
    INCREASE,
    MUTED,
    NEUTRAL,
    label_texts,
    literal,
    require_matplotlib,
    theme,
    tidy_axes,
)

#: A bar's share of its row, and a row's height in points.
BAR_HEIGHT = 0.62
_POINTS_PER_ROW = 23


def figure_size(n_rows: int) -> tuple[float, float]:
    return 8.5, 1.4 + n_rows * _POINTS_PER_ROW / 72


def largest_rows(table: pd.DataFrame, column: str, max_nodes: int | None) -> pd.DataFrame:
    """Order nodes by the size of a column, and sum those beyond `max_nodes` in a last row.

    The result has their names in ``node``. Where the size is 0, nodes that changed or could not
    be tested come first.
    """
    if max_nodes is not None:
        check_count("max_nodes", max_nodes, 1, 10_000)
    settled = table["status"].isin(["not_detected", "invariant"]).to_numpy()
    order = np.lexsort([settled, -table[column].abs().fillna(0).to_numpy()])
    rows = table.iloc[order].reset_index(drop=True)
    rows["node"] = pd.Series(list(table.index[order]), dtype=object)
    if max_nodes is None or len(rows) <= max_nodes + 1:
        return rows
    rest = rows.iloc[max_nodes:]
    summed = {"node": f"({len(rest)} others)", column: rest[column].sum()}
    summed |= {flag: rest[flag].any() for flag in rest.select_dtypes(bool)}
    return pd.DataFrame([*rows.iloc[:max_nodes].to_dict("records"), summed])


def signed_bars(
    ax: Any, rows: pd.DataFrame, at: Any, starts: Any, words: tuple[str, str]
) -> dict[str, Any]:
    """Draw attributions from `starts`, with their intervals; return the legend's entries.

    ``words`` name a rise and a fall. A row that ``is_noise`` is grey.
    """
    values, extrapolated = rows["attribution"].to_numpy(), rows["extrapolated"].to_numpy()
    is_noise = np.broadcast_to(rows.get("is_noise", False), len(rows))
    colours = np.select([is_noise, values > 0], [NEUTRAL, INCREASE], DECREASE).tolist()
    bars = ax.barh(at, values, BAR_HEIGHT, starts, color=colours, edgecolor="white", linewidth=0)
    for bar in np.flatnonzero(extrapolated):
        bars[bar].set_hatch("////")
    legend = {}
    if (values[~is_noise] > 0).any():
        legend[words[0]] = swatch(INCREASE)
    if (values[~is_noise] < 0).any():
        legend[words[1]] = swatch(DECREASE)
    if (extrapolated & (values != 0)).any():
        legend["extrapolated"] = swatch(MUTED, hatch="////", edgecolor="white")
    known = rows["low"].notna().to_numpy()
    if known.any():
        low, high = ((starts + rows[limit].to_numpy())[known] for limit in ("low", "high"))
        middle, margin = (low + high) / 2, (high - low) / 2
        legend["interval"] = ax.errorbar(
            middle,
            at[known],
            xerr=margin,
            fmt="none",
            ecolor=theme(ax).ink,
            elinewidth=1.2,
            capsize=3,
        )
    return legend


def swatch(colour: str, **style: Any) -> Any:
    """A legend's patch."""
    return require_matplotlib("patches").Patch(facecolor=colour, **style)


def label_rows(ax: Any, names: Sequence[object], notes: Sequence[str]) -> None:
    """Name rows 0, 1, ... downward on the left, and write their figures on the right."""
    tidy_axes(ax)
    room = 72 * ax.bbox.height / ax.figure.dpi / len(names)
    size = min(9, max(4, 0.85 * room))
    ax.set_yticks(range(len(names)), label_texts(names, 36))
    ax.tick_params(axis="y", length=0, labelsize=size)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.use_sticky_edges = False
    for row, note in enumerate(notes):
        ax.annotate(
            literal(note),
            (1, row),
            (8, 0),
            xycoords=ax.get_yaxis_transform(),
            textcoords="offset points",
            va="center",
            fontsize=size,
            color=theme(ax).ink,
        )
