"""From estimates to a table that adds up, without losing the precision of taking few changes."""

from typing import NamedTuple

import numpy as np

from skshift._attribution._errors import Replicated
from skshift._attribution._estimates import Estimates
from skshift._data import Floats

#: A node that does not play keeps half of an effect of this many standard errors. Less would add
#: noise where few mechanisms changed (benchmarks.accuracy); more would hide small changes.
_HALF_KEPT = 2.5
#: A remainder within the first number of standard errors is chance, and one beyond the second is
#: the graph's doing. A right graph rarely passes the first (benchmarks.awkward).
_CHANCE, _REAL = 3.0, 5.0
#: A remainder is measured against at least this share of the change's own standard error, since
#: the replicates of smooth fits do not show all of the raw statistic's error.
_LEAST_ERROR = 0.3


class Balance(NamedTuple):
    """The table's values, and what all the free estimates together fail to explain."""

    values: Floats
    misfit: float


def _supported(effects: Floats, variances: Floats, kept: Floats) -> Floats:
    """The values of nodes that do not play: each lies between 0 and its estimated effect d.

    A node first keeps z⁴ / (z⁴ + _HALF_KEPT⁴) of d, where z is d over its standard error. What
    that leaves of the change goes back to the nodes whose d points the same way.
    """
    z2 = np.divide(effects**2, variances, out=np.full(len(effects), 1e30), where=variances > 0)
    dropped = effects / (1 + (z2 / _HALF_KEPT**2) ** 2)
    remainder = kept @ dropped
    agreeing = dropped * (dropped * remainder > 0)
    returned = agreeing * remainder / (kept @ agreeing) if remainder else 0.0
    return effects - dropped + returned


def balance(estimates: Estimates, change: Replicated, step: float) -> Balance:
    """Share out the observed ``change`` of a statistic that moves in steps of ``step``.

    Even a right graph leaves a remainder, because columns that it calls independent never quite
    are in a sample. As far as chance explains it, that is shared in proportion to the estimates'
    variances, which is the least-squares way to balance accounts (Stone, Champernowne and Meade,
    1942). The rest stays unexplained.
    """
    free, n_players = estimates.estimate(), len(estimates.passed)
    effects = free.values[n_players:]
    supported = _supported(effects, free.variances[n_players:], 1 - estimates.passed.sum(axis=0))
    values = np.append(
        free.values[:n_players] + estimates.passed @ (effects - supported), supported
    )

    remainder = change + estimates.free.combine(-np.ones((1, len(values))))
    errors = [each.estimate(estimates.n_folds).variances[0] for each in (remainder, change)]
    error = np.sqrt(errors[0] + _LEAST_ERROR**2 * errors[1] + step**2)
    left, shares = remainder.values[0], estimates.free.estimate(estimates.n_folds).variances
    shares = shares if shares.any() else free.variances
    if not error or not shares.any():
        return Balance(values, left)
    by_chance = left * np.clip((_REAL - abs(left) / error) / (_REAL - _CHANCE), 0, 1)
    return Balance(values + by_chance * shares / shares.sum(), left - by_chance)
