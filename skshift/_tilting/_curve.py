"""All targets for one quantity at once, from binned sums: no step here touches the rows.

Throughout, a row's distance from a target is its bin's ``offset`` plus its own ``d``, and a sum of
b exp(ξ d) f over a bin's rows is the series Σₖ ξᵏ / k! × (the bin's sum of b dᵏ f).
"""

import numpy as np

from skshift._data import Bools, Floats
from skshift._scoring import MeanScore
from skshift._tilting._bins import NEAREST
from skshift._tilting._intervals import LEVERAGE_CAP, TAIL_ROWS, ScoreSpread, describe_tail
from skshift._tilting._sums import BinSums, by_power, power_sums, powers_of, series, taylor
from skshift._tilting._tilts import NO_VARIANCE, TOLERANCE, Tilts, shift_rows

#: It bounds time. A target that is missed for want of steps is reported as unconverged.
_MAX_STEPS = 100
#: Newton's error squares with each step, so one taken from this many standard deviations away needs
#: no check. Much more would leave misses beyond `TOLERANCE` (tests/tilting/test_solver.py).
_LAST_STEP = 1e-7
#: A tilt of less than this across the whole range is rounding, and is reported as 0.
_NO_TILT = 1e-13


def _tilt(xi: Floats, offsets: Floats) -> tuple[Floats, Floats]:
    """Return ``exp(xi * offsets - top)``, and the ``top`` that keeps it from overflowing."""
    exponent = xi[:, None] * offsets
    top = exponent.max(axis=1)
    exponent -= top[:, None]
    return np.exp(exponent, out=exponent), top


def _moments(xi: Floats, offsets: Floats, tilt: Floats, sums: Floats) -> tuple[Floats, ...]:
    """Return the total weight, and the mean and variance of the distance from the target."""
    moved = tilt * offsets
    zero, one, two = tilt @ sums, moved @ sums, (moved * offsets) @ sums
    powers = taylor(xi)
    total = series(powers, zero)
    mean = (series(powers, one) + series(powers, zero[:, 1:])) / total
    square = (
        series(powers, two) + 2 * series(powers, one[:, 1:]) + series(powers, zero[:, 2:])
    ) / total
    return total, mean, np.maximum(square - mean**2, 0)


def _solve(offsets: Floats, sums: Floats) -> tuple[Floats, Bools]:
    """Find each ξ at which the mean distance from the target is 0, and where the steps ran out.

    That mean rises with ξ, and its derivative is the variance. So the root is bracketed on a ladder
    of powers of two, and found by Newton's steps, or by bisection where one leaves the bracket.
    """
    # The top rung is at least 64 / the least distance from a target to an end of the range.
    nearest_end = min(-offsets.min(axis=1).max(), offsets.max(axis=1).min())
    rungs = 2.0 ** np.arange(-1, 7 - np.log2(max(nearest_end, NEAREST)))
    ladder = np.concatenate([-rungs[::-1], [0], rungs])
    means = _moments(ladder, offsets[:1], _tilt(ladder, offsets[:1])[0], sums)[1]
    means = np.maximum.accumulate(means)
    wanted = offsets[0, 0] - offsets[:, 0]
    xi = np.interp(wanted, means, ladder)
    rung = means.searchsorted(wanted)
    low, high = ladder.take([rung - 2, rung + 1], mode="clip")
    active = np.arange(len(xi))
    for _ in range(_MAX_STEPS):
        at, away = xi[active], offsets[active]
        _, gap, variance = _moments(at, away, _tilt(at, away)[0], sums)
        low[active[gap < 0]] = at[gap < 0]
        high[active[gap > 0]] = at[gap > 0]
        newton = at - gap / np.maximum(variance, 1e-300)
        inside = (newton >= low[active]) & (newton <= high[active])
        xi[active] = np.where(inside, newton, (low + high)[active] / 2)
        active = active[~inside | (gap**2 > _LAST_STEP**2 * variance)]
        if not len(active):
            break
    unfinished = np.zeros(len(xi), bool)
    unfinished[active] = True
    return np.where(np.abs(xi) < _NO_TILT, 0, xi), unfinished


class BinnedCurve:
    """The tilts of one quantity to many targets, and any mean score under them.

    Rows that lack the quantity keep their weight, and the others share the rest among themselves.
    """

    def __init__(
        self,
        centres: Floats,
        scale: float,
        sums: BinSums,
        targets: Floats,
        xi: Floats | None = None,
    ) -> None:
        nowhere = np.zeros(len(targets), bool)
        self._used = np.append(sums[0, ()][:-1] > 0, True)
        self._sums = sums = self._select(sums)
        centres = centres[self._used[:-1]]
        if not len(centres) or np.isnan(targets).any():
            self.tilts = Tilts.of(targets[:, None], nowhere, nowhere, {})
            return
        self._offsets = offsets = (centres - targets[:, None]) / scale
        weights = by_power(sums, 1)
        self._xi: Floats
        if len(centres) == 1:
            self._xi, unfinished = np.zeros(len(targets)), nowhere
        elif xi is None:
            self._xi, unfinished = _solve(offsets, weights)
        else:
            self._xi, unfinished = np.nan_to_num(xi) * scale, nowhere
        self._tilt, top = _tilt(self._xi, offsets)
        self._taylor = taylor(self._xi)
        total, gap, self._variance = _moments(self._xi, offsets, self._tilt, weights)
        # The base weight of all rows, and of those that have the quantity.
        self._mass = sums[1, ()].sum()
        self._present = weights[:, 0].sum()
        self._tilt *= (self._present / total)[:, None]
        # KL = Σ w log(w / b) = ξ × gap − log Z among the rows that have the quantity.
        offset = top + np.log(total / self._present)
        found = {
            "xi": self._xi[:, None] / scale,
            "achieved": (targets + gap * scale)[:, None],
            "offset": offset,
            "kl": np.maximum(self._xi * gap - offset, 0) * self._present / self._mass,
            **self._support(weights),
        }
        unstressed = _moments(np.zeros(1), offsets[:1], np.ones((1, len(centres))), weights)[2]
        reached = np.abs(gap) <= TOLERANCE * np.sqrt(unstressed)
        found = {name: values[reached] for name, values in found.items()}
        self.tilts = Tilts.of(targets[:, None], reached, unfinished & ~reached, found)

    def _select(self, sums: BinSums) -> BinSums:
        return sums if self._used.all() else {m: s[self._used] for m, s in sums.items()}

    def _support(self, weights: Floats) -> dict[str, Floats]:
        """Describe how many rows carry the weight, and prepare what every score's spread needs.

        Apart from the effective sample size, a bin's rows count as equally heavy here. A row's
        leverage is h = w (1 + z² / var z), with z its distance from the target.
        """
        sums, counts = self._sums, self._sums[0, ()]
        squares = series(taylor(2 * self._xi), self._tilt**2 @ by_power(sums, 2)) + sums[2, ()][-1]
        middle = weights[:, 1] / weights[:, 0]
        factors = np.ones((len(self._xi), len(counts)))
        # ξ × middle is large only in a bin that has no weight left; the cap stops an overflow.
        factors[:, :-1] = self._tilt * np.exp(np.minimum(self._xi[:, None] * middle, 1))
        distance = self._offsets + middle
        precision = self._mass / self._present / np.maximum(self._variance, NO_VARIANCE)
        leverage = factors * (sums[1, ()] / np.maximum(counts, 1) / self._mass)
        leverage[:, :-1] *= 1 + distance * distance * precision[:, None]
        self._inflation = 1 / (1 - np.minimum(leverage, LEVERAGE_CAP)) / self._mass
        self._factors = factors * self._inflation
        self._tilted_offsets = self._tilt * self._offsets
        self._distances = np.column_stack([self._offsets, np.zeros(len(self._xi))])
        self._factor_powers = powers_of(self._factors)
        carrying = self._shift_rows(factors[:, :-1], distance[0], weights)
        rising = np.argsort(distance[0])
        rows = np.repeat(rising, np.minimum(counts[rising], TAIL_ROWS).astype(int))
        heaviest = np.where(
            self._xi[:, None] > 0, factors[:, rows[::-1][:TAIL_ROWS]], factors[:, rows[:TAIL_ROWS]]
        )
        return {
            "ess": self._mass**2 / squares,
            "variance_ess": squares**2 / (np.square(factors * factors) @ sums[4, ()]),
            "leverage": leverage.max(axis=1),
            "shift_rows": np.where(self._xi == 0, np.nan, carrying),
            **describe_tail(heaviest / counts.sum()),
        }

    def _shift_rows(self, factors: Floats, positions: Floats, weights: Floats) -> Floats:
        """Count the rows that carry each shift, given each bin's factors and its mean position."""
        rise = positions - positions @ weights[:, 0] / self._present
        spread = np.sqrt(rise**2 @ weights[:, 0] / self._present)
        parts = np.abs(factors - 1) * (np.abs(rise) / self._present)
        squares = np.square(parts) @ self._sums[2, ()][:-1]
        return shift_rows(parts @ weights[:, 0], squares, spread)

    def measure(self, score: MeanScore, origin: Floats, sums: BinSums, spread: bool) -> ScoreSpread:
        """Return the score at each target, from the sums of its terms taken from ``origin``.

        The score is a function of the terms' stressed means. Its variance is Σ eᵢ², with the
        effects of ``TiltedRows`` written for one quantity:

            eᵢ = bᵢ [fᵢ (uᵢ − level − slope × zᵢ) + level − overall] / (1 − hᵢ).

        Here b sums to 1, f is the tilt's factor, and u the score's gradient times the row's terms.
        Under the tilt, ``level`` is the mean of u and ``slope`` its regression on z among the rows
        that have the quantity, and ``overall`` its mean among all. Other rows have f = 1, z = 0.
        """
        blank = np.full(len(self.tilts.feasible), np.nan)
        if not self.tilts.feasible.any():
            return ScoreSpread(blank, blank, blank)
        sums = {**self._sums, **self._select(sums)}
        terms = range(1, len(origin) + 1)
        of_terms = np.hstack([by_power(sums, 1, (term,)) for term in terms])
        shape = len(self._xi), len(terms), -1
        tilted = (self._tilt @ of_terms).reshape(shape)
        present = series(self._taylor, tilted)
        means = (present + [sums[1, (term,)][-1] for term in terms]) / self._mass
        value = np.where(self.tilts.feasible, score.combine(means + origin), np.nan)
        if not spread:
            return ScoreSpread(value, blank, blank)
        moved = (self._tilted_offsets @ of_terms).reshape(shape)
        covariances = series(self._taylor, moved) + series(self._taylor, tilted[..., 1:])
        gradient = score.gradient(means + origin)
        slope = (gradient * covariances).sum(axis=1) / self._present
        slope = np.divide(slope, self._variance, out=0 * slope, where=self._variance > NO_VARIANCE)
        level = (gradient * present).sum(axis=1) / self._present
        overall = (gradient * means).sum(axis=1)
        # Within a bin, an effect is base * (constant + factor * coefficients @ (d, *terms)).
        constant = -slope[:, None] * self._distances
        constant -= level[:, None]
        constant *= self._factors
        if self._present < self._mass:
            constant += (level - overall)[:, None] * self._inflation
        coefficients = np.column_stack([-slope, gradient])
        squares, cubes = power_sums(constant, self._factor_powers, coefficients, sums)
        return ScoreSpread.from_sums(value, squares, cubes)
