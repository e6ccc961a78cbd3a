"""From a standard error to an interval, or to none where too few rows carry the weight.

A stressed value leans on the rows in a feature's tail. A sample that happens to lack the most
extreme ones has both its estimate and its standard error too small, so a symmetric interval misses
on one side. The limit on that side is moved out by the Cornish-Fisher term for the estimate's
skewness, and further the more steeply the weights rise into the tail.

Whether an interval is given depends on the weights alone. A rule that looked at the outcomes would
pass just those samples that lack the extreme rows. The constants come from simulation; see
``benchmarks/stress_coverage.py``.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from skshift._data import Bools, Floats
from skshift._scoring import Score
from skshift._tilting._tilts import Tilts

#: How many of the heaviest rows ``describe_tail`` reads, and how many of them it passes over.
TAIL_ROWS, _EXTREME_ROWS = 41, 10
_MIN_ESS, _MIN_VARIANCE_ESS, _MAX_LEVERAGE, _MAX_STEEPNESS = 20, 6, 0.5, 0.04


@dataclass(frozen=True, eq=False)
class Spread:
    """A score in each scenario, with the standard error and skewness of that estimate."""

    value: Floats
    error: Floats
    skew: Floats
    #: The degrees of freedom of an error that comes from resampling, or from groups of rows.
    freedom: float | Floats = np.inf

    @classmethod
    def from_sums(cls, value: Floats, squares: Floats, cubes: Floats) -> "Spread":
        """Build from the sums of the squares and the cubes of the rows' effects on the value."""
        error = np.sqrt(np.maximum(squares, 0))
        with np.errstate(all="ignore"):
            return cls(value, error, np.clip(np.nan_to_num(cubes / error**3), -1, 1))


def describe_tail(heaviest: Floats) -> dict[str, Floats]:
    """Describe the weights of the heaviest rows, given in falling order on the last axis.

    ``steepness`` is the weight that the 11th to 40th hold above the level of the 41st. It leaves
    out the extreme rows, and is 0 where the weights end in a plateau, as a category's do.
    ``heavy_weight`` is that of the 10th.
    """
    heavy = heaviest[..., :_EXTREME_ROWS][..., -1]
    excess = (heaviest[..., _EXTREME_ROWS:] - heaviest[..., -1:]).sum(axis=-1)
    return {"steepness": excess * (heaviest[..., 0] > heavy), "heavy_weight": heavy}


def supported(tilts: Tilts, knows_skew: bool = True) -> Bools:
    """Return the scenarios in which enough rows carry the weight for an interval to hold."""
    return (
        (tilts.ess >= _MIN_ESS)
        & (tilts.variance_ess >= _MIN_VARIANCE_ESS)
        & (tilts.leverage <= _MAX_LEVERAGE)
        & (tilts.steepness <= (_MAX_STEEPNESS if knows_skew else _MAX_STEEPNESS / 2))
    )


def limits(spread: Spread, tilts: Tilts, score: Score, level: float) -> tuple[Floats, Floats]:
    """Return the interval in each scenario; NaN where none is claimed."""
    freedom = np.where(supported(tilts), np.minimum(tilts.variance_ess, spread.freedom), np.nan)
    quantile = stdtrit(freedom, (1 + level) / 2)
    shift = np.abs(spread.skew) * (2 * quantile**2 + 1) / 6
    far = quantile + shift * (1 + np.abs(spread.skew) + np.minimum(110 * tilts.steepness, 2))
    near = np.maximum(quantile - shift / 4, quantile / 2)
    down = spread.error * np.where(spread.skew < 0, far, near)
    up = spread.error * np.where(spread.skew < 0, near, far)
    lowest, highest = score.bounds
    if score.is_rate:
        # The rule of three: heavy rows that all agree may hide a few that would not.
        unseen = -np.log1p(-level) * tilts.heavy_weight
        down = np.maximum(down, unseen * (spread.value - lowest))
        up = np.maximum(up, unseen * (highest - spread.value))
    return np.maximum(spread.value - down, lowest), np.minimum(spread.value + up, highest)
