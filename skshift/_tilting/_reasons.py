"""Why a scenario has no value, or no interval."""

import numpy as np

from skshift._data import Bools, Floats, Ints
from skshift._tilting._intervals import doubts
from skshift._tilting._tilts import Tilts

#: By code. The first that applies is given.
REASONS = (
    "",
    "the solver did not converge",
    "no reweighting reaches the target",
    "the value is undefined under these weights",
    "a few rows carry the whole shift",
    "the effective sample size is too small",
    "a few rows decide the variance",
    "one row decides the tilt",
    "the weights rise too steeply into the tail",
    "too few rows with like parents carry the weight",
    "too few rows of the group carry the weight",
    "too few of the `groups` carry the weight",
    "a resample does not reach the target",
)


def explain(
    tilts: Tilts, scoped: Tilts, freedom: Floats, estimates: Floats, knows_skew: bool, wanted: bool
) -> Ints:
    """Return a code of ``REASONS`` by score and scenario, for scores about the same rows.

    ``scoped`` are the tilts as the scores' own group sees them. Where no intervals are ``wanted``,
    a shift that rests on a few rows is still pointed out.
    """
    value, low = estimates[:, 0], estimates[:, 1]
    few_carry, *others = doubts(tilts, knows_skew)
    conditions: list[Bools] = [tilts.unconverged, ~tilts.feasible, np.isnan(value), few_carry]
    if wanted:
        in_group = np.any(doubts(scoped, knows_skew), axis=0)
        conditions += [*others, in_group, freedom < 1, np.isnan(low)]
    return np.select(conditions, range(1, len(conditions) + 1))
