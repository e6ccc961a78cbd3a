"""The cells' rates as a baseline, an even change, and a further change in each of some segments.

A cell has the old rate b, and the new rate μ = move(b, Σ θ) + Σ δ, with one θ or δ for all cells
and one for each segment that holds it. With weights W and e its expected share of new weight, its
*score* is

    s = W₁ (1 − e) (y₁ − μ) − W₀ e (y₀ − b),

and the changes are those at which the scores add up to 0 in every segment. A full cell is its own
baseline, which makes this the estimator of Mantel and Haenszel (1959). A sparse one leans on a
regression of b on its levels, and e comes from another. The score has mean 0 if either is right
(Robinson, 1988), so a change of mix is not taken for one of rate.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skshift._data import Bools, Floats
from skshift._segments._baseline import Weighting
from skshift._segments._cells import CellTable, quotient
from skshift._segments._scales import Scale

#: Newton's method stops when each segment's sum of scores is this share of their root sum of
#: squares, or after so many steps. The regression waits until it is under the last share.
_SETTLED, _MAX_STEPS, _UNSETTLED = 0.02, 25, 2.0
#: The regression is kept unless the changes have moved by this share of the cells' variance.
_STALE = 0.02
#: The longest step in a log factor, and the largest log factor, which stands for infinity.
_LONGEST_STEP, _LARGEST = 2.0, 15.0


@dataclass(frozen=True, eq=False)
class ChangeFit:
    """``masks`` (effects, cells) begin with all cells. An effect is a δ if it is one of ``shifts``.

    ``means`` are b and μ, ``gains`` is ∂μ / ∂b and ``slopes`` ∂μ / ∂θ. The score moves by
    ``contrasts``[1] for a unit of y₁, and by −``contrasts``[0] for one of y₀. The part of it that
    rests on the ``regression`` is ``surpluses`` (of new weight) × ``misses`` (of weighted rate).
    """

    table: CellTable
    weighting: Weighting
    scale: Scale
    masks: Bools
    shifts: Bools
    effects: Floats
    regression: Floats
    means: Floats
    gains: Floats
    slopes: Floats
    contrasts: Floats
    scores: Floats
    surpluses: Floats
    misses: Floats

    def mix_bias(self, inside: Bools, coefficients: Floats) -> float:
        """What Σ q s owes to a segment's having both more new rows and a higher baseline than the
        regressions say."""
        between = self.weighting.between * inside
        if not between.any():
            return 0.0
        return float((coefficients * self.surpluses) @ between * (self.misses @ inside) / between.sum())

    def information(self, is_shift: bool) -> Floats:
        """How fast each cell's score falls with a δ, or with a θ."""
        return self.contrasts[1] if is_shift else self.contrasts[1] * self.slopes

    @cached_property
    def jacobian(self) -> Floats:
        """How fast each segment's sum of scores (a row) falls with each effect (a column)."""
        pairs = zip(self.masks, self.shifts, strict=True)
        return self.masks @ np.array([mask * self.information(shift) for mask, shift in pairs]).T

    @cached_property
    def inverse(self) -> Floats:
        sizes = quotient(1.0, np.abs(self.jacobian).max(axis=0))
        return sizes[:, None] * np.linalg.pinv(self.jacobian * sizes, 1e-10)

    def leverages(self) -> Floats:
        """The share of each cell's score that the effects absorb."""
        leverages = np.zeros(len(self.scores))
        for mask, shift, row in zip(self.masks, self.shifts, self.inverse, strict=True):
            leverages += mask * self.information(shift) * (row @ self.masks)
        return leverages

    def coefficients(self, inside: Bools) -> Floats:
        """The q for which Σ q s tests a segment: its indicator, less what the effects absorb."""
        pairs = zip(self.masks, self.shifts, strict=True)
        shared = np.array([self.information(shift) @ (mask & inside) for mask, shift in pairs])
        return inside - shared @ self.inverse @ self.masks


def _evaluate(
    table: CellTable,
    weighting: Weighting,
    scale: Scale,
    masks: Bools,
    shifts: Bools,
    effects: Floats,
    regression: Floats,
) -> ChangeFit:
    """b minimises the cell's weighted squares, plus κ (b − regression)² for the ``prior`` κ."""
    (old, new), prior = weighting.weights, weighting.prior
    factors = np.ones(len(old)) if shifts.all() else np.exp(effects[~shifts] @ masks[~shifts])
    added = effects[shifts] @ masks[shifts] if shifts.any() else 0.0
    total = weighting.totals - new * added + prior * regression
    baseline = scale.solve(old + prior, new, total, factors)
    moved, gains, slopes = scale.move(baseline, factors)
    means = np.array([baseline, moved + added])
    # The change multiplies the odds of being new by the gain.
    expected = weighting.chances * gains
    expected /= expected + 1 - weighting.chances
    gained = new * gains
    shares = quotient(gained + prior * expected, old + gained + prior)
    contrasts = np.array([old * shares, new * (1 - shares)])
    left = prior * (baseline - regression)
    scores = new * (table.rates[1] - means[1]) - expected * left
    surpluses = quotient(gained, old + gained) - expected
    return ChangeFit(
        table, weighting, scale, masks, shifts, effects, regression, means, gains, slopes,
        contrasts, scores, surpluses, left,
    )  # fmt: skip


def _regression(fit: ChangeFit) -> Floats:
    """Regress each cell's own baseline, to first order, on its levels."""
    (old, new), prior = fit.weighting.weights, fit.weighting.prior
    own = old + new * fit.gains
    gaps = quotient((own + prior) * (fit.means[0] - fit.regression), own)
    fitted = fit.weighting.regress(fit.regression + gaps)
    return fitted.clip(1e-4, 1 - 1e-4) if fit.scale.kind == "odds" else fitted


def _imbalance(fit: ChangeFit, sums: Floats) -> float:
    squares = fit.masks @ fit.scores**2
    return float(np.abs(quotient(sums, np.sqrt(squares + 1e-4 * squares[0]))).max())


def fit_changes(
    weighting: Weighting,
    scale: Scale,
    segments: Sequence[Bools],
    start: ChangeFit | None = None,
) -> ChangeFit:
    """Fit the even change and those of the ``segments``, from any earlier fit."""
    table = weighting.table
    masks = np.array([np.ones(table.layout.n_cells, dtype=bool), *segments])
    shifts = np.array([scale.kind == "amount", *[scale.shifts_segments] * len(segments)])
    effects = np.zeros(len(masks))
    if start is None:
        regression = np.full(masks.shape[1], weighting.totals.sum() / weighting.weights.sum())
    else:
        regression = start.regression
        for k, (mask, shift) in enumerate(zip(masks, shifts, strict=True)):
            same = (start.masks == mask).all(axis=1) & (start.shifts == shift)
            same &= start.scale.kind == scale.kind
            effects[k] = start.effects[same.argmax()] * same.any()
    if scale.kind == "odds":
        regression = regression.clip(1e-4, 1 - 1e-4)
    is_stale = start is None
    for step in range(_MAX_STEPS):
        fit = _evaluate(table, weighting, scale, masks, shifts, effects, regression)
        sums = masks @ fit.scores
        imbalance = _imbalance(fit, sums)
        is_stale |= imbalance**2 > _STALE * len(fit.scores) and imbalance > _UNSETTLED
        is_due = imbalance < _UNSETTLED or (start is None and step == 0)
        if is_stale and is_due and not table.is_paired:
            regression, is_stale = _regression(fit), imbalance >= _UNSETTLED
        elif imbalance < _SETTLED:
            break
        steps = fit.inverse @ sums
        steps /= max(np.abs(steps[~shifts]).max(initial=0) / _LONGEST_STEP, 1)
        effects = np.where(shifts, effects + steps, (effects + steps).clip(-_LARGEST, _LARGEST))
    return fit
