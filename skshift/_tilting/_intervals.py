"""From a standard error to an interval, or to none where too few rows carry the weight.

A stressed value leans on the rows in a feature's tail. A sample that happens to lack the most
extreme ones has both its estimate and its standard error too small, so a symmetric interval misses
on one side. The limit on that side is moved out by the Cornish-Fisher term for the estimate's
skewness, and further the more steeply the weights rise into the tail.

Whether an interval is given depends on the weights alone. A rule that looked at the outcomes would
pass just those samples that lack the extreme rows. The constants come from simulation; see
``benchmarks/stress_coverage.py``.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from skshift._data import Bools, Floats
from skshift._scoring import Score
from skshift._tilting._tilts import Tilts

#: How many of the heaviest rows ``describe_tail`` reads, and how many of them it passes over.
#: Reading the most extreme would tie the rule to the rows whose absence it guards against; reading
#: many more would describe the body and not the tail (benchmarks.stress_coverage --feature skewed).
TAIL_ROWS, _EXTREME_ROWS = 41, 10
#: An interval needs this many effective rows behind the estimate, and behind its variance.
MIN_ESS, _MIN_VARIANCE_ESS = 20, 6
#: It needs as many behind the shift. With fewer, the scenario is about those rows and about no
#: population (benchmarks.stress_validation, the skewed feature).
_MIN_SHIFT_ROWS = _MIN_VARIANCE_ESS
#: It is withheld if one row has more leverage, or the tail more steepness. These four trade the
#: share of intervals withheld against the coverage of the rest: benchmarks.stress_coverage prints
#: both.
_MAX_LEVERAGE, _MAX_STEEPNESS = 0.5, 0.04
#: It is withheld if the heavy rows hold more of their own cells' weight. A cell's weight is capped,
#: so steepness no longer shows the rows that are lacking (benchmarks.stress_validation, "amounts").
_MAX_CROWDING = 0.25
#: The far limit's correction grows by this much for a unit of steepness, up to the second. They
#: trade width against coverage near tau ±1, where benchmarks.stress_coverage would show them wrong.
_STEEPNESS_GAIN, _MAX_GAIN = 110, 2
#: The near limit moves in by only this share of the correction, as a sample's skewness is noisy,
#: and keeps this share of its distance. Moving it further trades width for misses on that side
#: (benchmarks.stress_coverage, at the middle taus).
_NEAR_SHARE, _MIN_NEAR = 0.25, 0.5
#: The jackknife sees only part of a small cell's bias, as the rest is in the heavy rows that the
#: sample lacks. More would widen the ends of curves through a graph (benchmarks.stress_validation).
_DRIFT_GAIN = 2
#: Σ e³ / (Σ e²)^1.5 cannot exceed 1 in size, but for the rounding of sums taken over bins.
_MAX_SKEW = 1
#: The most leverage that an effect is corrected for, which keeps 1 / (1 − h) finite. Rows this
#: heavy get no interval, so it acts on groups: a higher cap widens the interval of a scenario that
#: one group dominates (tests/stress/test_groups.py checks the coverage with groups).
LEVERAGE_CAP = 0.9


@dataclass(frozen=True, eq=False)
class ScoreSpread:
    """A score in each scenario, with the standard error and skewness of that estimate."""

    value: Floats
    error: Floats
    skew: Floats
    #: The degrees of freedom of an error that comes from resampling, or from groups of rows.
    freedom: float | Floats = np.inf
    #: What the jackknife would add to the value for the bias of small cells. It is the sum of the
    #: effects, which is otherwise 0.
    drift: float | Floats = 0.0

    @classmethod
    def from_sums(
        cls, value: Floats, squares: Floats, cubes: Floats, drift: float | Floats = 0.0
    ) -> "ScoreSpread":
        """Build from the sums of the squares and the cubes of the rows' effects on the value.

        With effects eᵢ, the standard error is √Σ eᵢ² and the skewness Σ eᵢ³ / (Σ eᵢ²)^1.5.
        """
        error = np.sqrt(np.maximum(squares, 0))
        with np.errstate(all="ignore"):
            skew = np.minimum(np.maximum(cubes / error**3, -_MAX_SKEW), _MAX_SKEW)
        return cls(value, error, np.where(np.isnan(skew), 0, skew), drift=drift)

    @classmethod
    def stacked(cls, spreads: Sequence["ScoreSpread"]) -> "ScoreSpread":
        """Join, with a row for each, the spreads of scores that have the same freedom."""
        value, error, skew = (
            np.array([getattr(one, name) for one in spreads]) for name in ("value", "error", "skew")
        )
        drift = np.array([one.drift + np.zeros(value.shape[1]) for one in spreads])
        return cls(value, error, skew, spreads[0].freedom, drift)


def describe_tail(heaviest: Floats) -> dict[str, Floats]:
    """Describe the weights of the heaviest rows, given in falling order on the last axis.

    ``steepness`` is the weight that the 11th to 40th hold above the level of the 41st. It leaves
    out the extreme rows, and is 0 where the weights end in a plateau, as a category's do.
    ``heavy_weight`` is that of the 10th.
    """
    heavy = heaviest[..., :_EXTREME_ROWS][..., -1]
    excess = (heaviest[..., _EXTREME_ROWS:] - heaviest[..., -1:]).sum(axis=-1)
    return {"steepness": excess * (heaviest[..., 0] > heavy), "heavy_weight": heavy}


def doubts(tilts: Tilts, knows_skew: bool = True) -> list[Bools]:
    """Return the scenarios that fail each condition for an interval, in the order of ``REASONS``.

    An estimate whose skewness is known only roughly is allowed half the steepness.
    """
    return [
        tilts.shift_rows < _MIN_SHIFT_ROWS,
        tilts.ess < MIN_ESS,
        tilts.variance_ess < _MIN_VARIANCE_ESS,
        tilts.leverage > _MAX_LEVERAGE,
        tilts.steepness > (_MAX_STEEPNESS if knows_skew else _MAX_STEEPNESS / 2),
        tilts.crowding > _MAX_CROWDING,
    ]


def supported(tilts: Tilts, knows_skew: bool = True) -> Bools:
    """Return the scenarios in which enough rows carry the weight for an interval to hold."""
    return tilts.feasible & ~np.any(doubts(tilts, knows_skew), axis=0)


def limits(
    spread: ScoreSpread, tilts: Tilts, scores: Sequence[Score], level: float
) -> tuple[Floats, Floats]:
    """Return the intervals, by score and scenario, of a ``stacked`` spread; NaN if none is claimed.

    Let q be Student's quantile on the effective rows behind the variance, and γ the skewness. The
    Cornish-Fisher term of a studentised mean is c = |γ| (2q² + 1) / 6 (Hall, 1992). In standard
    errors, the limit on the side of the skew lies q + c (1 + |γ| + gain) away, where the gain grows
    with the steepness, and the other q − c / 4. The factors on c are ours, and not from theory.
    The limit toward which the value has a drift moves out by that.
    """
    freedom = np.where(supported(tilts), np.minimum(tilts.variance_ess, spread.freedom), np.nan)
    quantile = stdtrit(freedom, (1 + level) / 2)
    shift = np.abs(spread.skew) * (2 * quantile**2 + 1) / 6
    gain = np.minimum(_STEEPNESS_GAIN * tilts.steepness, _MAX_GAIN)
    far = quantile + shift * (1 + np.abs(spread.skew) + gain)
    near = np.maximum(quantile - _NEAR_SHARE * shift, _MIN_NEAR * quantile)
    down = spread.error * np.where(spread.skew < 0, far, near)
    up = spread.error * np.where(spread.skew < 0, near, far)
    drift = _DRIFT_GAIN * spread.drift
    down, up = down + np.maximum(-drift, 0), up + np.maximum(drift, 0)
    lowest, highest = np.transpose([score.bounds for score in scores])[..., None]
    if rates := [at for at, score in enumerate(scores) if score.is_rate]:
        # The rule of three: heavy rows that all agree may hide a few that would not. Seeing
        # none among rows of weight w allows a rate of −log(1 − level) w, which is 3 / n at 95%.
        unseen = -np.log1p(-level) * tilts.heavy_weight
        down[rates] = np.maximum(down[rates], unseen * (spread.value - lowest)[rates])
        up[rates] = np.maximum(up[rates], unseen * (highest - spread.value)[rates])
    return np.maximum(spread.value - down, lowest), np.minimum(spread.value + up, highest)
