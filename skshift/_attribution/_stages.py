"""The robust method's view of a game: runs of columns in causal order, and their density ratios."""

from dataclasses import dataclass

import numpy as np

from skshift._attribution._game import Game
from skshift._comparison import Study
from skshift._data import Floats, Name, Names
from skshift._learners import cross_fit_probability
from skshift._overlap import SharedArea, fit_chance
from skshift.exceptions import OverlapError

#: No chance is less than this times its sample's share, so that one stage's odds stay finite.
#: Weights are truncated later, at a bound that matters more.
_LEAST_CHANCE = 1e-3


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
    for node in game.roles.nodes:
        if runs and node not in game.roles.players and runs[-1][0] not in game.roles.players:
            runs[-1].append(node)
        else:
            runs.append([node])
    stages, history = [], ()  # type: list[Stage], Names
    for k, run in enumerate(runs):
        later = {
            name for rest in runs[k:] for node in rest for name in game.roles.nodes[node].given
        }
        later.update(game.question.measure.columns)
        player = game.roles.players.index(run[0]) if run[0] in game.roles.players else None
        stages.append(Stage(tuple(run), player, history, tuple(n for n in history if n in later)))
        history = (*history, *(name for node in run for name in game.roles.nodes[node].members))
    return stages


def log_chances(study: Study, stage: Stage) -> Floats:
    """log P(old | history) and log P(new | history), cross-fitted, for rows sorted by fold."""
    index = study.index(None)
    rows, is_new = study.rows(index), study.samples.is_new[index]
    share = rows.mean(1.0 * is_new)
    if not stage.history:
        return np.log(np.outer([1 - share, share], np.ones(len(index))))
    columns, classifier = study.take(stage.history, index), study.learners.common.classifier
    if classifier is None:
        chance = fit_chance(columns, is_new, rows, boost=True).held_out
    else:
        chance = cross_fit_probability(classifier, columns, 1.0 * is_new, rows)
    chance = chance.clip(_LEAST_CHANCE * share, 1 - _LEAST_CHANCE * (1 - share))
    totals = np.bincount(is_new, rows.weights).tolist()
    shared = SharedArea.of(chance, rows.weights, totals, rows.effective_size())
    if not shared.allows_reweighting:
        raise no_overlap(stage.nodes[0], stage.history, shared.area)
    return np.log([1 - chance, chance])


def no_overlap(node: Name, columns: Names, overlap: float) -> OverlapError:
    return OverlapError(
        f"method='robust' reweights one sample into the other, but they overlap too little "
        f"({overlap:.0%}) in {list(columns)}, which come before {node!r}. Use "
        "method='simulation', which extrapolates and marks where it did."
    )
