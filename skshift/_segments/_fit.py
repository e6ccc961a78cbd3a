"""The cells' rates as a baseline, an even change, and a further change in each of some segments.

A cell has the old rate b, and the new rate μ = move(b, Σ θ) + Σ δ, with one θ or δ for all cells
and one for each segment that holds it. With weights W and e its expected share of new weight, its
*score* is

    s = W₁ (1 − e) (y₁ − μ) − W₀ e (y₀ − b),

and the changes are those at which the scores add up to 0 in every segment. A full cell is its own
baseline, which makes this the estimator of Mantel and Haenszel (1959). A sparse one leans on a
regression of b on its levels and segments, and e comes from another. The score has mean 0 if either
is right (Robinson, 1988), so a change of mix is not taken for one of rate.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from skshift._data import Bools, Floats
from skshift._segments._baseline import Weighting
from skshift._segments._cells import CellSums, quotient
from skshift._segments._scales import Scale

#: Newton's method stops when each segment's sum of scores is this share of their root sum of
#: squares, or after so many steps. The regression waits until that is under the last number.
_SETTLED, _MAX_STEPS, _NEAR = 0.03, 25, 2.0
#: An earlier fit's regression is kept unless the changes move by this share of the cells' variance.
_STALE = 0.02
#: The longest step in a log factor, and the largest log factor, which stands for infinity.
_LONGEST_STEP, _LARGEST = 2.0, 15.0
#: A regression of shares is kept this far from 0 and 1, where no odds ratio could move it.
_EDGE = 1e-3


@dataclass(frozen=True, eq=False)
class ChangeFit:
    """``masks`` (effects, cells) begin with all cells. An effect is a δ if it is one of ``shifts``.

    The regression is ``by_levels``, plus one of the ``offsets`` for each mask.
    """

    weighting: Weighting
    scale: Scale
    masks: Floats
    shifts: Bools
    effects: Floats
    by_levels: Floats
    offsets: Floats

    @property
    def table(self) -> CellSums:
        return self.weighting.table

    @property
    def regression(self) -> Floats:
        fitted = self.by_levels + self.offsets @ self.masks
        return fitted.clip(_EDGE, 1 - _EDGE) if self.scale.kind == "odds" else fitted

    @property
    def _changes(self) -> tuple[Floats, Floats | float]:
        """Each cell's exp Σ θ and Σ δ."""
        added = (self.effects * self.shifts) @ self.masks if self.shifts.any() else 0.0
        if self.shifts.all():
            return np.ones(self.masks.shape[1]), added
        return np.exp((self.effects * ~self.shifts) @ self.masks), added

    @cached_property
    def _moved(self) -> tuple[Floats, Floats, Floats, Floats]:
        """b, μ, ∂μ / ∂b and ∂μ / ∂θ. The regression counts in b as old rows of weight ``prior``."""
        (old, new), prior = self.weighting.weights, self.weighting.prior
        factors, added = self._changes
        total = self.weighting.totals - new * added + prior * self.regression
        baseline = self.scale.solve(old + prior, new, total, factors)
        moved, gains, slopes = self.scale.move(baseline, factors)
        return baseline, moved + added, gains, slopes

    @property
    def means(self) -> Floats:
        """b and μ."""
        return np.array(self._moved[:2])

    @cached_property
    def steady_means(self) -> Floats:
        """The same, but the regression's where a cell's own few records would show in them."""
        return self._means_from(np.where(self.weighting.is_own, self._moved[0], self.regression))

    @property
    def outer_means(self) -> Floats:
        """The regression's means, which leave a cell's few groups all of their noise."""
        return self._means_from(self.regression)

    def _means_from(self, baseline: Floats) -> Floats:
        if self.table.is_paired:
            return self.means
        factors, added = self._changes
        return np.array([baseline, self.scale.move(baseline, factors)[0] + added])

    @property
    def slopes(self) -> Floats:
        return self._moved[3]

    @property
    def _gained(self) -> Floats:
        """The new weight on the old rates' scale."""
        return self.weighting.weights[1] * self._moved[2]

    @cached_property
    def _chances(self) -> Floats:
        """The regression's e: the change multiplies the odds of being new by ∂μ / ∂b."""
        gained = self.weighting.chances * self._moved[2]
        return gained / (gained + 1 - self.weighting.chances)

    @property
    def _own(self) -> Floats:
        return self.weighting.weights[0] + self._gained

    @cached_property
    def _inverse_whole(self) -> Floats:
        return quotient(1.0, self._own + self.weighting.prior)

    @cached_property
    def contrasts(self) -> Floats:
        """The score falls by the first for a unit of y₀, and rises by the second for one of y₁."""
        (old, new), prior = self.weighting.weights, self.weighting.prior
        shares = (self._gained + prior * self._chances) * self._inverse_whole
        return np.array([old * shares, new * (1 - shares)])

    @cached_property
    def misses(self) -> Floats:
        """The weighted residuals that the regression leaves."""
        return self.weighting.prior * (self._moved[0] - self.regression)

    @cached_property
    def scores(self) -> Floats:
        own = self.weighting.weights[1] * (self.table.rates[1] - self._moved[1])
        return own - self._chances * self.misses

    @property
    def between(self) -> Floats:
        """Each cell's weight in the regression."""
        return self.weighting.prior * self._own * self._inverse_whole

    @property
    def surpluses(self) -> Floats:
        """Each cell's share of new weight, over e. The score holds this times its miss."""
        return quotient(self._gained, self._own) - self._chances

    def mix_bias(self, inside: Bools, coefficients: Floats) -> float:
        """What Σ q s owes to a segment's having both more new rows and a higher baseline than the
        regressions say."""
        between = self.between * inside
        if not between.any():
            return 0.0
        surplus = (coefficients * self.surpluses) @ between / between.sum()
        return float(surplus * (self.misses @ inside))

    def information(self, is_shift: bool) -> Floats:
        """How fast each cell's score falls with a δ, or with a θ."""
        return self.contrasts[1] if is_shift else self.contrasts[1] * self.slopes

    @property
    def _falls(self) -> Floats:
        """How fast each cell's score falls with each effect."""
        by_kind = {shift: self.information(shift) for shift in set(self.shifts.tolist())}
        return self.masks * np.array([by_kind[shift] for shift in self.shifts.tolist()])

    @cached_property
    def inverse(self) -> Floats:
        """The steps in the effects that would take the masks' sums of scores to 0."""
        return _inverse(self.masks @ self._falls.T)

    def leverages(self) -> Floats:
        """The share of each cell's score that the effects absorb."""
        return np.einsum("ij,ij->j", self._falls, self.inverse @ self.masks)

    def coefficients(self, inside: Bools) -> Floats:
        """The q for which Σ q s tests a segment: its indicator, less what the effects absorb."""
        return inside - (self._falls @ inside) @ self.inverse @ self.masks

    def imbalance(self) -> float:
        """The largest of the masks' sums of scores, or of misses, over its root sum of squares."""
        terms = [self.scores] if self.table.is_paired else [self.scores, self.misses]
        squares = self.masks @ np.square(terms).T
        sizes = np.sqrt(squares + 1e-4 * squares[0])
        return float(np.abs(quotient(self.masks @ np.transpose(terms), sizes)).max())

    def stepped(self) -> "ChangeFit":
        """One step of Newton's method, in which the offsets follow the effects."""
        sums, offsets = self.masks @ self.scores, self.offsets
        if self.table.is_paired:
            steps = self.inverse @ sums
        else:
            # Scores and misses fall with each effect, and with each offset, at these rates.
            leaning = self.weighting.prior * self._inverse_whole * self.weighting.weights[1]
            slopes = np.where(self.shifts[:, None], 1.0, self.slopes) * self.masks
            of_offsets = self.masks * self.between
            of_scores = np.vstack([self._falls, of_offsets * self.surpluses])
            of_misses = np.vstack([leaning * slopes, of_offsets])
            jacobian = np.vstack([self.masks @ of_scores.T, self.masks @ of_misses.T])
            both = _inverse(jacobian) @ np.concatenate([sums, self.masks @ self.misses])
            steps, offsets = both[: len(sums)], both[len(sums) :]
        share = 1 / max(np.abs(steps[~self.shifts]).max(initial=0) / _LONGEST_STEP, 1)
        effects = self.effects + share * steps
        effects = np.where(self.shifts, effects, effects.clip(-_LARGEST, _LARGEST))
        return replace(self, effects=effects, offsets=self.offsets + share * offsets)

    def regressed(self) -> "ChangeFit":
        """Regress each cell's own baseline, to first order, on its levels."""
        own = self.regression + quotient(self.misses, self.between)
        return replace(self, by_levels=self.weighting.regress(own - self.offsets @ self.masks))


def _inverse(matrix: Floats) -> Floats:
    """A generalised inverse that does not depend on the columns' units."""
    sizes = quotient(1.0, np.abs(matrix).max(axis=0))
    return sizes[:, None] * np.linalg.pinv(matrix * sizes, 1e-10)


def _starting(
    weighting: Weighting, scale: Scale, segments: Sequence[Bools], start: ChangeFit | None
) -> ChangeFit:
    masks = np.array([np.ones(weighting.table.layout.n_cells), *segments])
    shifts = np.array([scale.kind == "amount", *[scale.shifts_segments] * len(segments)])
    effects, offsets = np.zeros((2, len(masks)))
    if start is None:
        level = weighting.totals.sum() / weighting.weights.sum()
        fit = ChangeFit(weighting, scale, masks, shifts, effects, level * masks[0], offsets)
        return fit if weighting.table.is_paired else fit.regressed()
    for k, (mask, shift) in enumerate(zip(masks, shifts, strict=True)):
        for place in np.flatnonzero((start.masks == mask).all(axis=1)):
            offsets[k] = start.offsets[place]
            is_alike = start.shifts[place] == shift and (shift or start.scale.kind == scale.kind)
            effects[k] = start.effects[place] * is_alike
    return ChangeFit(weighting, scale, masks, shifts, effects, start.by_levels, offsets)


def fit_changes(
    weighting: Weighting, scale: Scale, segments: Sequence[Bools], start: ChangeFit | None = None
) -> ChangeFit:
    """Fit the even change and those of the ``segments``, from any earlier fit as a ``start``."""
    fit, is_stale = _starting(weighting, scale, segments, start), False
    for _ in range(_MAX_STEPS):
        imbalance = fit.imbalance()
        if imbalance**2 > max(_STALE * len(fit.scores), _NEAR**2):
            is_stale = not fit.table.is_paired
        if is_stale and imbalance < _NEAR:
            fit, is_stale = fit.regressed(), False
        elif imbalance < _SETTLED:
            break
        else:
            fit = fit.stepped()
    return fit
