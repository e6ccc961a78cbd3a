"""Shares that contradict each other only because they were rounded.

The shares of a column's levels add up to 1, and those of a region's towns to the region's. Such
ties hold in every row, so they hold under any weights, and rounded targets break them.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import lsq_linear

from skshift._data import Floats
from skshift._tilting._grid import Grid, Tail
from skshift._tilting._rows import TiltedRows
from skshift._tilting._tilts import TOLERANCE

#: A share counts as rounded to whole percents at worst, so that 0.5, 0.3 and 0.1 stay a mistake.
#: Beyond seven decimals, which single precision holds, it counts as exact. See the rounded
#: margins and the true contradiction in tests/stress/test_awkward_requests.py.
_DECIMALS = range(2, 8)
#: How much more a broken tie costs than a moved target. Much less would leave ties broken by more
#: than `_AGREED`; much more would lose the smallest move to rounding. The same tests show it.
_STIFFNESS = 1e6
#: Targets agree if they break no tie by more: well within what the solver counts as reached.
_AGREED = TOLERANCE / 10
#: A direction is a tie if its variance, in standard units, is below this for each quantity. It lies
#: above the rounding of an eigenvalue, and below what one row in a billion would give.
_TIED = 1e-12


def _half_unit(shares: Floats) -> float:
    """Return half a unit in the last decimal place that any of these shares uses."""
    exact = 10.0 ** -_DECIMALS[-1]
    used = (places for places in _DECIMALS if np.abs(shares.round(places) - shares).max() < exact)
    return 0.5 * 10.0 ** -next(used, _DECIMALS[-1])


def _leeway(grid: Grid, values: list[Floats]) -> Floats:
    """Return how far each target may be from the share that was meant; 0 if it is no share."""
    targets, leeway = grid.targets[0], np.zeros(len(grid.moved))
    for j, (quantity, value) in enumerate(zip(grid.moved, values, strict=False)):
        if isinstance(quantity, Tail):
            continue
        if 0 < targets[j] < 1 and ((value == 0) | (value == 1) | np.isnan(value)).all():
            leeway[j] = _half_unit(targets[[q.column == quantity.column for q in grid.moved]])
    return leeway


def reconcile(grid: Grid, values: list[Floats], base: Floats) -> Grid:
    """Move rounded shares, by no more than their rounding, to the nearest that agree.

    The ties are the null space N of the quantities' covariance. Targets t agree if
    N'(t - mean) = 0. This minimises sum((d / leeway)²) subject to N'(t + d - mean) = 0 and
    |d| <= leeway. If no such d is found, the grid is returned as it is, to be refused by name.
    """
    leeway = _leeway(grid, values)
    targets = grid.targets[0]
    free = np.flatnonzero(leeway)
    if len(values) < 2 or not len(free):
        return grid
    rows = TiltedRows(values, len(grid.moved), base)
    if np.isnan(rows.means).any():
        return grid
    centred = rows.offsets(rows.means)
    spread, directions = np.linalg.eigh((centred * rows.base) @ centred.T)
    ties = directions[:, spread < _TIED * len(spread)].T
    # A target applies to the rows that have the value, whose share of the weight is held.
    present = np.array([rows.base @ ~rows.missing[j] for j in range(len(targets))])
    effect = ties[:, : len(targets)] * present / rows.scales[: len(targets)]
    broken = effect @ (targets - rows.means[: len(targets)])
    if np.abs(broken).max(initial=0) <= _AGREED:
        return grid
    effect = effect[:, free] * leeway[free]
    stiffness = _STIFFNESS / max(np.abs(effect).max(), TOLERANCE)
    steps = lsq_linear(
        np.vstack([stiffness * effect, np.eye(len(free))]),
        np.append(-stiffness * broken, np.zeros(len(free))),
        bounds=(-1, 1),
        method="bvls",
    ).x
    if np.abs(broken + effect @ steps).max() > _AGREED:
        return grid
    moved = targets.copy()
    moved[free] += steps * leeway[free]
    return replace(grid, targets=moved[None])
