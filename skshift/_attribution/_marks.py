"""Which values rest on extrapolation or get no interval, and why."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from skshift._attribution._cell_table import CellTable
from skshift._attribution._game import Game
from skshift._comparison import NO_CHANCE, Detection, FitCache, Study, overlaps
from skshift._data import Name
from skshift.exceptions import ExtrapolationWarning


class Mark(NamedTuple):
    """A caveat on ``nodes``. ``column`` is one that does not overlap, if that is the cause."""

    nodes: frozenset[Name]
    text: str
    withholds: bool
    column: Name | None = None


def _of_lone_segments(game: Game, table: CellTable) -> list[Mark]:
    new, gone = table.n_lone_segments
    if not new + gone:
        return []
    text = f"segments that appear ({new:,}) or vanish ({gone:,}) count as mix, at their own rates"
    return [Mark(frozenset(game.roles.nodes), text, False)]


def lacks_chance(study: Study) -> str:
    """Why the rows show nothing of their sampling error, or an empty string."""
    if study.layout.n_filled < 2:
        unit = "row" if study.samples.groups is None else "group"
        return f"one {unit} in a sample shows nothing of its sampling error"
    return NO_CHANCE * study.samples.summary


def find_marks(
    game: Game, detection: Detection, cache: FitCache, table: CellTable | None
) -> list[Mark]:
    """Mark each mechanism that is used beyond the rows of a sample, with the players above it."""
    marks = []
    if reason := lacks_chance(cache.study):
        nodes = frozenset([*game.names, *game.roles.others])
        marks.append(Mark(nodes, f"no interval: {reason}", True))
    if table is not None:
        return marks + _of_lone_segments(game, table) * table.is_ledger
    for node, factorisation in game.roles.nodes.items():
        players = (game.roles.above[node] | {node}).intersection(game.roles.players)
        if (
            detection.is_exact(node)
            or not factorisation.given
            or not (players or node in game.roles.blind)
        ):
            continue
        [overlap] = overlaps(cache, [(factorisation.given, False)])
        nodes = frozenset({node, *players})
        values = f"values of {overlap.column!r}, on which {node!r} depends"
        if node in game.roles.blind:
            text = f"no interval: the samples share no {values}, and no line fits both"
            marks.append(Mark(nodes, text, True, overlap.column))
        elif overlap.is_stranded or detection.lacks_overlap(node):
            text = f"extrapolated: one sample lacks some {values}"
            marks.append(Mark(nodes, text, False, overlap.column))
    return marks


def with_marks(table: pd.DataFrame, marks: Sequence[Mark]) -> pd.DataFrame:
    """Withhold intervals, and add the columns ``extrapolated`` and ``detail``."""
    gravest_first = sorted(marks, key=lambda mark: not mark.withholds)
    own = [[mark for mark in gravest_first if node in mark.nodes] for node in table.index]
    table = table.assign(detail=[found[0].text if found else "" for found in own])
    table.loc[[bool(found) and found[0].withholds for found in own], ["low", "high"]] = np.nan
    table.insert(3, "extrapolated", [any(m.column is not None for m in found) for found in own])
    return table


def warn_of_extrapolation(table: pd.DataFrame, marks: Sequence[Mark]) -> None:
    if table["extrapolated"].any():
        apart = dict.fromkeys(mark.column for mark in marks if mark.column is not None)
        warnings.warn(
            f"The attributions of {table.index[table['extrapolated']].tolist()} rest on "
            f"extrapolation: one sample lacks values of {list(apart)} that the other has. See "
            "the columns `extrapolated` and `detail` of summary().",
            ExtrapolationWarning,
            stacklevel=5,
        )
