"""Which mechanisms play, which get a first-order estimate, and which get none."""

from dataclasses import replace

import numpy as np

from skshift._attribution._estimates import Estimates
from skshift._attribution._game import Game, Roles
from skshift._comparison import (
    CHANGED,
    UNTESTABLE,
    Detection,
    FitCache,
    compare_linearly,
    overlaps,
)
from skshift._data import Name
from skshift._numerics import Replicated

#: An effect whose interval at this level excludes 0 is worth a player's exact treatment. A lower
#: level would let noise play among many nodes, at a cost in time and error (benchmarks.accuracy).
_CLEAR = 0.998
#: With ``players="detected"``, nodes join only if the remainder exceeds this share of the
#: attributions, and its sampling error at this level. Laxer ones would cost exact zeros by chance.
_NEGLIGIBLE, _UNLIKELY = 0.02, 0.99
#: A node must then explain the first share of what is left, and all together all but the second.
_WORTH_JOINING, _STILL_LEFT = 0.01, 1 / 3


def choose_roles(roles: Roles, detection: Detection, cache: FitCache, players: str) -> Roles:
    """Give each node its part, by the attributor's parameter ``players``.

    Changed nodes play, as do untestable ones whose adequate linear fits differ. A node that is
    invariant or an exact formula takes no part. Nor does a blind one: its samples share no values
    of its parents, and no line carries over, so the change goes to the causes above it.
    """
    eligible = [n for n in roles.nodes if n in detection.findings and not detection.is_exact(n)]
    apart = [node for node in eligible if detection.lacks_overlap(node)]
    lines_differ = compare_linearly(cache, detection, apart)
    curved = [node for node in apart if node not in lines_differ]
    found = overlaps(cache, [(roles.nodes[node].given, False) for node in curved])
    blind = {node for node, overlap in zip(curved, found, strict=True) if not overlap.can_compare}
    others = tuple(node for node in eligible if node not in blind)

    chosen = {n for n in eligible if detection.status(n) == CHANGED or lines_differ.get(n)}
    if players == "auto":
        # Too few rows to test are no sign of no change.
        chosen |= {n for n in eligible if detection.status(n) == UNTESTABLE and n not in apart}
    elif players == "all":
        chosen = set(others)
    roles = replace(roles, others=others, linear=frozenset(lines_differ), blind=frozenset(blind))
    dependences = {node: detection.dependence(node) for node in roles.nodes}
    return replace(roles, dependences=dependences).with_players(chosen)


def clear_effects(game: Game, estimates: Estimates) -> set[Name]:
    """The other nodes whose effect on the statistic is clear, although their test was not."""
    found = estimates.with_errors()
    clear = (np.abs(found.values) > found.margins(_CLEAR))[len(game.names) :]
    return {node for node, flag in zip(game.roles.others, clear, strict=True) if flag}


def needed_for_remainder(game: Game, estimates: Estimates, change: Replicated) -> set[Name]:
    """The other nodes that account for a remainder beyond sampling error, if any do.

    The clearest are taken until what remains is within a standard error.
    """
    players = estimates.unbalanced.combine(estimates.others_unchanged)
    total = players.combine(-np.ones((1, len(players.values))))
    remainder = estimates.of_total(change.first(total.n_replicates) + total)
    unexplained, margin = remainder.values[0], remainder.margins(_UNLIKELY)[0]
    if abs(unexplained) <= max(margin, _NEGLIGIBLE * np.abs(players.values).sum()):
        return set()
    found, others = estimates.with_errors(), slice(len(game.names), None)
    effects = np.sign(unexplained) * found.values[others]
    clarity = effects / np.maximum(np.sqrt(found.variances[others]), 1e-12 * abs(unexplained))
    gains = effects * (1 - estimates.passed.sum(axis=0))
    added, left = set(), abs(unexplained)
    for k in np.argsort(-clarity, kind="stable"):
        if left > np.sqrt(remainder.variances[0]) and gains[k] > _WORTH_JOINING * left:
            added.add(game.roles.others[k])
            left -= gains[k]
    # What no node accounts for is the model's doing, and stays unexplained.
    return added if left <= max(margin, _STILL_LEFT * abs(unexplained)) else set()
