"""Which values rest on extrapolation or get no interval, and why."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from skshift._attribution._game import Game
from skshift._comparison import INVARIANT, UNTESTABLE, Library, Tests
from skshift._data import Name


class Mark(NamedTuple):
    """A doubt about ``nodes``. ``column`` is one that does not overlap, if that is the cause."""

    nodes: frozenset[Name]
    text: str
    withholds: bool
    column: Name | None = None


def find_marks(game: Game, status: pd.Series, tests: Tests, library: Library) -> list[Mark]:
    """Mark each mechanism that is used beyond the rows of a sample, with the players above it."""
    marks = []
    if library.study.n_filled_folds < 2:
        unit = "row" if library.study.samples.groups is None else "group"
        text = f"no interval: one {unit} in a sample shows nothing of its sampling error"
        marks.append(Mark(frozenset([*game.names, *game.others]), text, True))
    for node, way in game.nodes.items():
        players = (game.above[node] | {node}).intersection(game.players)
        known = status[node] != INVARIANT and tests.is_exact(way)
        if known or not way.given or not (players or node in game.blind):
            continue
        [overlap] = library.overlaps([(way.given, False)])
        nodes = frozenset({node, *players})
        values = f"values of {overlap.column!r}, on which {node!r} depends"
        if node in game.blind:
            text = f"no interval: the samples share no {values}, and no line fits both"
            marks.append(Mark(nodes, text, True, overlap.column))
        elif overlap.is_stranded or (status[node] == UNTESTABLE and tests.lacks_overlap(way)):
            text = f"extrapolated: one sample lacks some {values}"
            marks.append(Mark(nodes, text, False, overlap.column))
    return marks


def about(node: Name, marks: Iterable[Mark]) -> list[Mark]:
    """The marks of one node, those that withhold its interval first."""
    return sorted((mark for mark in marks if node in mark.nodes), key=lambda m: not m.withholds)
