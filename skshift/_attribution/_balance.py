"""From estimates to a table that adds up, without losing the precision of taking few changes."""

from typing import NamedTuple

import numpy as np

from skshift._attribution._estimates import Estimates
from skshift._data import Floats
from skshift._numerics import Replicated

#: A node that does not play keeps half of an effect of this many standard errors. Less would add
#: noise where few mechanisms changed (benchmarks.accuracy); more would hide small changes.
_HALF_KEPT = 2.5
#: A remainder within the first number of standard errors is chance, and one beyond the second is
#: the graph's doing. A right graph rarely passes the first (benchmarks.awkward).
_CHANCE, _REAL = 3.0, 5.0
#: A remainder is measured against at least this share of the change's own standard error, since
#: the replicates of smooth fits do not show all of the raw statistic's error.
_LEAST_ERROR = 0.3
#: Noise up to this share of the attributions' size stays unexplained. Sharing it out would cost
#: precision (benchmarks.accuracy) and change no conclusion.
_IMMATERIAL = 0.02


class Balance(NamedTuple):
    """The table's values, and what all the unbalanced estimates together fail to explain."""

    values: Floats
    misfit: float


def _by_chance(estimates: Estimates, change: Replicated, step: float) -> tuple[float, float]:
    """What the estimates leave of the change: the part that chance explains, and the rest."""
    change = change.first(estimates.unbalanced.n_replicates)
    remainder = change + estimates.unbalanced.combine(
        -np.ones((1, len(estimates.unbalanced.values)))
    )
    errors = [estimates.of_total(each).variances[0] for each in (remainder, change)]
    left, error = remainder.values[0], np.sqrt(errors[0] + _LEAST_ERROR**2 * errors[1] + step**2)
    share = np.clip((_REAL - abs(left) / error) / (_REAL - _CHANCE), 0, 1) if error else 0.0
    return share * left, (1 - share) * left


def balance(estimates: Estimates, change: Replicated, step: float) -> Balance:
    """Share out the observed ``change`` of a statistic that moves in steps of ``step``.

    1. A node that does not play keeps max(z⁴ − 1, 0) / (z⁴ + _HALF_KEPT⁴) of its estimated
       effect d, where z is d over its standard error.
    2. What that takes from the total is to go back to the nodes whose d points the same way, so
    that
       each still lies between 0 and its d. Effects of opposite signs, as noise has, stay shrunk.
    3. Even a right graph leaves a remainder, because columns that it calls independent never
       quite are in a sample. As far as chance explains that, it is to be shared in proportion to
       the variances. For independent errors, that is the least-squares way to balance accounts
       (Stone, Champernowne and Meade, 1942). The rest stays unexplained.
    4. Steps 2 and 3 are carried out but for _IMMATERIAL × Σ |values|, which stays unexplained too.

    So a lone node that does not play shows about its d, moved toward 0 by that much.
    """
    unbalanced, n_players = estimates.with_errors(), len(estimates.passed)
    effects, variances = unbalanced.values[n_players:], unbalanced.variances[n_players:]

    # 1. Taking 1 from a node's effect hands a part to the players above; the total loses the rest.
    taking = np.vstack([estimates.passed, -np.eye(len(effects))])
    loss = -taking.sum(axis=0)
    z2 = np.divide(effects**2, variances, out=np.full(len(effects), 1e30), where=variances > 0)
    dropped = effects * np.minimum(1, (1 + _HALF_KEPT**4) / (z2**2 + _HALF_KEPT**4))
    values, lost = unbalanced.values + taking @ dropped, loss @ dropped

    # 2.
    agreeing = dropped * (dropped * lost > 0)
    returned = -taking @ agreeing * (lost / (loss @ agreeing) if lost else 0.0)

    # 3.
    by_chance, misfit = _by_chance(estimates, change, step)
    shares = unbalanced.variances - estimates.count_variances
    if shares.sum() > 0:
        returned += by_chance * shares / shares.sum()

    # 4.
    gap = abs(returned.sum())
    needed = max(0.0, 1 - _IMMATERIAL * np.abs(values).sum() / gap) if gap else 0.0
    return Balance(values + needed * returned, misfit)
