"""Which mechanisms play."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from skshift._attribution._game import Game
from skshift._attribution._simulation import Outcome, Simulation
from skshift._model import CHANGED, INVARIANT, NOT_DETECTED, UNTESTABLE, Library, Name, Tests
from skshift._regression import N_FOLDS
from skshift.graph import CausalGraph

_CONFIDENCE = 0.99
_NEGLIGIBLE = 0.02
_OVERLAP = 0.4


def first_players(game: Game, status: pd.Series, tests: Tests, everyone: bool) -> Game:
    """Changed nodes, and untestable ones whose adequate linear fits differ; or every node."""
    if everyone:
        return game.with_players({node for node in game.nodes if status[node] != INVARIANT})
    untestable = {node: way for node, way in game.nodes.items() if status[node] == UNTESTABLE}
    linear = frozenset(tests.differ_linearly(untestable))
    changed = {node for node in game.nodes if status[node] == CHANGED}
    return replace(game, linear=linear).with_players(changed | linear)


def extrapolated(game: Game, status: pd.Series, graph: CausalGraph) -> set[Name]:
    """Untestable nodes that play or lie below a player, with the players above them."""
    affected: set[Name] = set()
    for node in game.nodes:
        if status[node] == UNTESTABLE and game.nodes[node].given:
            above = set(game.players).intersection([node, *graph.ancestors(node)])
            affected |= {node, *above} if above else set()
    return affected


def candidates(game: Game, status: pd.Series, tests: Tests) -> list[Name]:
    """The nodes that might have changed undetected.

    Where parents overlap little, separate fits differ by how they extrapolate, not by a change.
    """
    idle = ((node, way) for node, way in game.nodes.items() if node not in game.players)
    return [n for n, way in idle if status[n] == NOT_DETECTED and tests.overlap(way) >= _OVERLAP]


def worth_checking(unexplained: float, attributions: np.ndarray) -> bool:
    return bool(abs(unexplained) > _NEGLIGIBLE * np.abs(attributions).sum())


def widened(
    game: Game,
    outcome: Outcome | None,
    unexplained: float,
    candidates: Collection[Name],
    library: Library,
    n_draws: int | str,
) -> Game:
    """Add undetected nodes if more is unexplained than sampling error allows.

    A shift too small to detect can still move the target. Each candidate is tried on top of the
    present players; the clearest are added until what remains is within a standard error.
    """
    if outcome is None:
        n_folds = min(N_FOLDS, *game.question.study.sizes)
        outcome = Outcome(np.zeros(1), np.zeros((1, 2)), np.zeros((2, 1, N_FOLDS - 1)), n_folds)
    assert outcome.moves is not None
    observed = np.diff(game.question.observed(outcome.moves.shape[2] + 1), axis=0)
    whole = -np.eye(len(outcome.values))[-1:]
    error = outcome.combine(whole, observed[:, 1:] - observed[:, :1])
    margin = error.margins(_CONFIDENCE)[0]
    if abs(unexplained) <= margin:
        return game
    wider = game.with_players({*game.players, *candidates})
    trials = [k for k, node in enumerate(wider.names) if node in candidates]
    coalitions = np.ones((2 + len(trials), len(wider.names)), dtype=bool)
    coalitions[0], coalitions[1:, trials] = False, False
    coalitions[2 + np.arange(len(trials)), trials] = True
    contrasts = np.eye(len(coalitions))[2:] - np.eye(len(coalitions))[1]
    effects = Simulation(wider, library, coalitions, n_draws).run(True).combine(contrasts)
    gains = np.sign(unexplained) * effects.values
    clarity = gains / np.maximum(np.sqrt(effects.variances), 1e-12 * abs(unexplained))
    added, left = set(), abs(unexplained)
    for k in np.argsort(-clarity, kind="stable"):
        if left > np.sqrt(error.variances[0]) and clarity[k] > 0.5 and gains[k] > left / 100:
            added.add(wider.names[trials[k]])
            left -= gains[k]
    # What no candidate accounts for is the model's doing, and stays unexplained.
    accounted = left <= max(margin, abs(unexplained) / 3)
    return game.with_players({*game.players, *added}) if accounted else game
