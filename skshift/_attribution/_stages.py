"""The robust method's view of a game: runs of columns in causal order, and their density ratios."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skshift._attribution._game import Game
from skshift._data import Column, Floats
from skshift._mechanisms import Cells
from skshift._model import Name, Names, Study
from skshift._regression import Rows, cross_fit_probability, fit_probability
from skshift.exceptions import OverlapError

_LEAST_CHANCE = 1e-3
_MIN_OVERLAP = 0.15
_ONE_SIDED = 50.0
_MAX_ONE_SIDED_SHARE = 0.25


@dataclass(frozen=True)
class Stage:
    """A player, or a run of nodes that do not play and so come from both samples.

    ``history`` is every column before it, and ``frontier`` those of them that still matter.
    """

    nodes: Names
    player: int | None
    history: Names
    frontier: Names


def stages_of(game: Game) -> list[Stage]:
    runs: list[list[Name]] = []
    for node in game.nodes:
        if runs and node not in game.players and runs[-1][0] not in game.players:
            runs[-1].append(node)
        else:
            runs.append([node])
    stages, history = [], ()  # type: list[Stage], Names
    for k, run in enumerate(runs):
        later = {name for rest in runs[k:] for node in rest for name in game.nodes[node].given}
        later.update(game.question.measure.columns)
        player = game.players.index(run[0]) if run[0] in game.players else None
        stages.append(Stage(tuple(run), player, history, tuple(n for n in history if n in later)))
        history = (*history, *(name for node in run for name in game.nodes[node].members))
    return stages


def cell_means(cells: np.ndarray, y: Floats, rows: Rows, n_cells: int) -> Floats:
    totals = np.bincount(cells, rows.weights, n_cells)
    return np.bincount(cells, rows.weights * y, n_cells) / totals


def _chance_of_new(study: Study, columns: Sequence[Column], is_new: Floats, rows: Rows) -> Floats:
    classifier = study.learners.common.classifier
    if classifier is not None:
        return cross_fit_probability(classifier, columns, is_new, rows)
    cells = Cells.of(columns, is_new)
    if cells is None:
        return fit_probability(columns, is_new, rows).held_out
    cell = cells.of_rows(columns, len(rows))
    return cell_means(cell, is_new, rows, cells.n_cells)[cell]


def log_chances(study: Study, stage: Stage) -> Floats:
    """log P(old | history) and log P(new | history), cross-fitted, for rows sorted by fold."""
    index = study.index(None)
    rows, is_new = study.rows(index), study.samples.is_new[index].astype(float)
    share = rows.mean(is_new)
    chance = np.full(len(index), share)
    if stage.history:
        chance = _chance_of_new(study, study.take(stage.history, index), is_new, rows)
        chance = chance.clip(_LEAST_CHANCE * share, 1 - _LEAST_CHANCE * (1 - share))
        _require_overlap(chance / share, (1 - chance) / (1 - share), rows, stage)
    return np.log([1 - chance, chance])


def _require_overlap(new: Floats, old: Floats, rows: Rows, stage: Stage) -> None:
    """``new`` and ``old`` are each sample's density over that of both together."""
    overlap = rows.mean(np.minimum(new, old))
    alone = max(rows.mean(a * (a > _ONE_SIDED * b)) for a, b in ((new, old), (old, new)))
    if overlap < _MIN_OVERLAP or alone > _MAX_ONE_SIDED_SHARE:
        raise no_overlap(stage.nodes[0], stage.history, overlap)


def no_overlap(node: Name, columns: Names, overlap: float) -> OverlapError:
    return OverlapError(
        f"method='robust' reweights one sample into the other, but they overlap too little "
        f"({overlap:.0%}) in {list(columns)}, which come before {node!r}. Use "
        "method='simulation', which extrapolates and marks where it did."
    )
