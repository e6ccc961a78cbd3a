"""What fitting the parents' regression does to the variances along a curve.

Its effect, derived in ``TiltedMechanism.pull_back``, is no polynomial in a score's terms, so bins
cannot give it. It is worked out on some rows at a few targets, and interpolated between those.
"""

import numpy as np

from skshift._data import Floats, Ints
from skshift._tilting._mechanism import TiltedMechanism

#: About how many rows, and how many targets. These give the width of an interval to a few percent,
#: which tests/tilting/test_mechanisms.py checks against the rows.
_ROWS, _TARGETS = 10_000, 7
#: No row is more than this many times as likely to be taken, so outliers leave room for others.
_MOST_SIZE = 50


def _draw(sizes: Floats) -> tuple[Ints, Floats]:
    """Return rows taken evenly in proportion to their sizes, and how many each stands for."""
    if len(sizes) <= _ROWS:
        return np.arange(len(sizes)), np.ones(len(sizes))
    chances = np.minimum(sizes * (_ROWS / sizes.sum()), 1)
    passed = np.cumsum(chances).astype(np.intp)
    rows = np.flatnonzero(passed[1:] > passed[:-1]) + 1
    return rows, 1 / chances[rows]


class RegressionProbe:
    """Some ``rows`` of a mechanism under tilts ξ, with the logarithms of its cells' normalisers.

    Rows with far parents or large residuals hold much of the effect, and are taken more often.
    """

    def __init__(self, mechanism: TiltedMechanism, cells: Ints, xi: Floats, logs: Floats) -> None:
        (trend,) = mechanism.trends
        assert trend is not None
        self._projection, residuals = trend.projection, mechanism.residuals[0]
        sizes = np.minimum(1 + np.square(residuals) + self._projection.remoteness(), _MOST_SIZE)
        self.rows, self._counts = _draw(sizes * mechanism.base)
        self._at = np.unique(np.linspace(0, len(xi) - 1, _TARGETS).round().astype(int))
        self._cells = cells.searchsorted(mechanism.cells[self.rows]).clip(max=len(cells) - 1)
        self._base, self._present = mechanism.base[self.rows], ~mechanism.missing[0, self.rows]
        exponent = xi[self._at, None] * residuals[self.rows]
        log_factors = np.where(self._base > 0, exponent - self._by_row(logs), 0)
        self._tilted = self._base * np.exp(log_factors)
        self._pull = exponent
        if not trend.is_taken_off:
            errors = trend.errors[self.rows]
            self._pull = np.outer(trend.slope(self._tilted * self._counts, errors), errors)

    def _by_row(self, by_cell: Floats) -> Floats:
        return by_cell[self._at].take(self._cells, axis=1)

    def variance_kept(
        self,
        variables: Floats,
        coefficients: Floats,
        level: Floats,
        between: Floats,
        variance: Floats,
    ) -> Floats:
        """Return the share of each target's ``variance`` that is left with the regression's effect.

        Without it, a row's effect is b [f (coefficients · variables − level) + between], where the
        last two are by target and cell.
        """
        within = self._tilted * (coefficients[self._at] @ variables - self._by_row(level))
        effects = within + self._base * self._by_row(between)
        within *= self._present * self._counts
        through = self._pull * self._projection.effects(within, self.rows)
        before, after = (np.square(one) @ self._counts for one in (effects, effects - through))
        # Rows that were passed over may hold much of the variance, and are taken to keep it.
        whole = np.maximum(np.maximum(before, variance[self._at]), np.finfo(float).tiny)
        return np.interp(np.arange(len(variance)), self._at, 1 - (before - after) / whole)
