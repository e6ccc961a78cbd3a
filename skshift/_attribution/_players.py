"""Which mechanisms play, which get a first-order estimate, and which get none."""

from dataclasses import replace

import numpy as np
import pandas as pd

from skshift._attribution._estimates import Estimates
from skshift._attribution._game import Game
from skshift._comparison import CHANGED, INVARIANT, UNTESTABLE, Library, Tests
from skshift._data import Name
from skshift._numerics import Replicated

#: An effect whose interval at this level excludes 0 is worth a player's exact treatment.
_CLEAR = 0.998
#: With ``players="detected"``, nodes join only if the remainder exceeds this share of the
#: attributions, and its sampling error at this level.
_NEGLIGIBLE, _UNLIKELY = 0.02, 0.99


def cast(game: Game, status: pd.Series, tests: Tests, library: Library, players: str) -> Game:
    """Give each node of a game without players its part.

    Changed nodes play, as do untestable ones whose adequate linear fits differ. A node that is
    invariant or an exact formula takes no part. Nor does a blind one: its samples share no values
    of its parents, and no line carries over, so the change goes to the causes above it.
    """
    free = {n: way for n, way in game.nodes.items() if status[n] != INVARIANT}
    free = {node: way for node, way in free.items() if not tests.is_exact(way)}
    untestable = {node: way for node, way in free.items() if status[node] == UNTESTABLE}
    apart = {node: way for node, way in untestable.items() if tests.lacks_overlap(way)}
    differ = tests.compare_linearly(apart)
    curved = [node for node in apart if node not in differ]
    overlaps = library.overlaps([(free[node].given, False) for node in curved])
    blind = {
        node for node, overlap in zip(curved, overlaps, strict=True) if not overlap.can_compare
    }
    chosen = {node for node in free if status[node] == CHANGED or differ.get(node)}
    if players == "auto":
        chosen |= untestable.keys() - apart.keys()  # too few rows to test are no sign of no change
    elif players == "all":
        chosen = free.keys() - blind
    others = tuple(node for node in free if node not in blind)
    game = replace(game, others=others, linear=frozenset(differ), blind=frozenset(blind))
    return game.with_players(chosen)


def clear_effects(game: Game, estimates: Estimates) -> set[Name]:
    """The other nodes whose effect on the statistic is clear, although their test was not."""
    found = estimates.estimate()
    clear = (np.abs(found.values) > found.margins(_CLEAR))[len(game.names) :]
    return {node for node, flag in zip(game.others, clear, strict=True) if flag}


def needed_for_remainder(game: Game, estimates: Estimates, change: Replicated) -> set[Name]:
    """The other nodes that account for a remainder beyond sampling error, if any do.

    The clearest are taken until what remains is within a standard error.
    """
    players = estimates.free.combine(estimates.others_unchanged)
    total = players.combine(-np.ones((1, len(players.values))))
    remainder = (change + total).estimate(estimates.n_folds)
    unexplained, margin = remainder.values[0], remainder.margins(_UNLIKELY)[0]
    if abs(unexplained) <= max(margin, _NEGLIGIBLE * np.abs(players.values).sum()):
        return set()
    found, others = estimates.estimate(), slice(len(game.names), None)
    effects = np.sign(unexplained) * found.values[others]
    clarity = effects / np.maximum(np.sqrt(found.variances[others]), 1e-12 * abs(unexplained))
    gains = effects * (1 - estimates.passed.sum(axis=0))
    added, left = set(), abs(unexplained)
    for k in np.argsort(-clarity, kind="stable"):
        if left > np.sqrt(remainder.variances[0]) and gains[k] > left / 100:
            added.add(game.others[k])
            left -= gains[k]
    # What no node accounts for is the model's doing, and stays unexplained.
    return added if left <= max(margin, abs(unexplained) / 3) else set()
