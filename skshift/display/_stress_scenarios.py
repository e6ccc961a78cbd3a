"""One scenario's results, as the tables and bars that the stress displays draw."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from skshift._data import require_columns
from skshift.display._stress_tables import (
    Contrast,
    ScenarioResults,
    contrast_table,
    owner_name,
    rows_of,
)
from skshift.display._style import DECREASE, INCREASE, format_number, label_text, theme


def scenario_rows(
    scenario: ScenarioResults,
    of: Contrast,
    label: Hashable,
    metric: str | None,
    overall: bool = False,
) -> tuple[pd.DataFrame, str]:
    """Return the rows for one metric or label, with the stressed ``value``; and what that is.

    By default that is the first metric or, without any, the last label.
    """
    summary = scenario.summary(overall=overall).reset_index()
    labels, metrics = (
        summary.loc[summary["kind"] == k, "name"] for k in ("influence", "performance")
    )
    if metric is None and label is None and len(metrics):
        metric = metrics.iloc[0]
    key, known = ("label", labels) if metric is None else ("metric", metrics)
    name = metric if metric is not None else labels.iloc[-1] if label is None else label
    require_columns([name], known, f"`{key}`")
    title = str(name) if metric is not None else f"mean of the output {name}"
    if of == "values":
        return rows_of(summary.loc[known.index], "name", name).rename(
            columns={"stressed": "value"}
        ), title
    table = contrast_table(scenario.differences, scenario.gaps, of)
    return rows_of(table, key, name).rename(
        columns={"difference": "value"}
    ), f"{of[:-1]} in {title}"


def as_two_sides(rows: pd.DataFrame) -> pd.DataFrame:
    """Return a scenario's rows as the table of a comparison: unstressed, then stressed."""
    names = [owner_name(row) or "all rows" for _, row in rows.iterrows()]
    sides = {"original": "influence_a", "value": "influence_b", "low": "low_b", "high": "high_b"}
    table = rows[list(sides)].rename(columns=sides)
    return table.assign(feature=names, low_a=np.nan, high_a=np.nan)


def move_text(move: pd.Series) -> str:
    """Say from what to what a row of a scenario's ``moves`` went."""
    if move["level"] is not None:
        return f"{move['level']}: {move['original']:.1%} → {move['stressed']:.1%}"
    apart = move["stressed"] - move["original"]
    before, after = (format_number(move[side], beside=apart) for side in ("original", "stressed"))
    return f"{before} → {after}, spread ×{move['spread']:.2f}"


def draw_moves(ax: Any, moves: pd.DataFrame) -> None:
    """Draw a bar for each feature's divergence, with its move in words beside it."""
    colours = np.where(moves["shift"] < 0, DECREASE, INCREASE)
    bars = ax.barh(np.arange(len(moves)), moves["kl"].fillna(0), 0.65, color=colours)
    texts = [label_text(move_text(move), 44) for _, move in moves.iterrows()]
    ax.bar_label(bars, texts, padding=4, fontsize=8, color=theme(ax).muted)
    ax.set_xlim(0, 1.7 * (moves["kl"].max() or 1))
    ax.set_xlabel("how far the feature moved: its own KL divergence")
