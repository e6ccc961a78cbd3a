"""How bad each row is expected to be for a metric, given some features and learnt from other rows.

Among the reweightings by those features within a divergence, the worst is exponential in this
expectation. A row's own loss would do more harm on the sample, but its noise belongs to no
population.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skshift._data import Column, Floats, Ints
from skshift._learners import Ladder, fit_mean
from skshift._numerics import FOLDS_PER_SPLIT, FoldedRows, totals_by
from skshift._scoring import Score
from skshift._tilting._regression import Projection

#: A cell's weight is raised and lowered by this share to find a metric's slope. A metric that moves
#: in steps, as a median does, would show nothing of a much smaller one.
_NUDGE = 0.5


def derivative_by_cells(score: Score, weights: Floats, cells: Ints) -> Floats:
    """Return a score's derivative by each weight, taken as equal within cells of like rows."""
    mass = totals_by(cells, weights)
    slopes = np.zeros(len(mass))
    for cell in np.flatnonzero(mass).tolist():
        up, down = (
            score.value(weights * (1 + step * (cells == cell))) for step in (_NUDGE, -_NUDGE)
        )
        slopes[cell] = np.nan_to_num(up - down) / (2 * _NUDGE * mass[cell])
    return slopes[cells]


@dataclass(frozen=True, eq=False)
class ExpectedLoss:
    """Each row's held-out expectation, and what that leaves of its loss.

    ``projection`` is the fit's smooth part.
    """

    values: Floats
    errors: Floats
    projection: Projection | None = None

    @classmethod
    def fit(
        cls, loss: Floats, features: Sequence[Column], base: Floats, folds: Ints, seed: int
    ) -> "ExpectedLoss":
        """Fit the default learner, holding out one split at a time. ``base`` sums to 1."""
        order = np.argsort(folds, kind="stable")
        order = order[base[order] > 0]
        values = np.zeros(len(loss))
        if np.ptp(loss[order]) == 0 or folds[order[0]] == folds[order[-1]]:
            return cls(values, values)
        rows = FoldedRows(base[order] * len(order), folds[order], seed)
        found = fit_mean([column.take(order) for column in features], loss[order], rows)
        # A fit without a split is too high just where that split's own losses are low.
        splits = rows.folds // FOLDS_PER_SPLIT
        drift = totals_by(splits, rows.weights * (found.held_out - found.fitted))
        values[order] = found.held_out - drift[splits] / totals_by(splits, rows.weights)[splits]
        errors = np.where(base > 0, loss - values, 0)
        if not isinstance(found.predictor, Ladder):
            return cls(values, errors)
        gains = np.ones(len(loss))
        if found.origin is not None:
            gains[order] = np.abs(found.fitted - found.origin)
        return cls(values, errors, Projection(found.predictor.basis, features, base, gains))

    def effects(self, sensitivity: Floats) -> Floats | float:
        """Return each row's effect on a number whose derivative by each expectation is given."""
        return (
            0.0 if self.projection is None else self.errors * self.projection.effects(sensitivity)
        )
