"""Why a scenario is infeasible: the range that one mean can take, given the others."""

import numpy as np
from scipy.optimize import linprog

from skshift._data import Floats
from skshift._tilting._grid import Grid
from skshift._tilting._rows import Rows

_PENALTY, _BATCH, _MAX_ROUNDS = 1e6, 50, 200


def _least(cost: Floats, offsets: Floats) -> float:
    """Return the least mean of ``cost`` over the weightings under which ``offsets`` average 0.

    The optimum rests on a handful of rows, so the linear programme starts small and takes in the
    rows that would improve it. Costly slack keeps it solvable until then.
    """
    constraints = np.vstack([np.ones(len(cost)), offsets])
    wanted = np.eye(len(constraints))[0]
    slack = np.hstack([np.eye(len(constraints)), -np.eye(len(constraints))])
    rows = np.array([cost.argmin()])
    for _ in range(_MAX_ROUNDS):
        costs = np.append(cost[rows], np.full(slack.shape[1], _PENALTY))
        best = linprog(costs, A_eq=np.hstack([constraints[:, rows], slack]), b_eq=wanted)
        gain = cost - best.eqlin.marginals @ constraints
        further = np.setdiff1d(np.argsort(gain)[:_BATCH], rows)
        if not (gain[further] < -1e-9).any():
            break
        rows = np.append(rows, further)
    return float(best.fun)


def why_infeasible(grid: Grid, values: list[Floats], base: Floats) -> str:
    """Name the first target that those before it put out of reach, and its reachable range."""
    for quantity, value in zip(grid.quantities, values, strict=True):
        if np.isnan(value[base > 0]).all():
            return f"{quantity.column!r} is missing in every row, so it cannot be stressed."
    rows, n_moved, targets = Rows(values, len(grid.moved), base), len(grid.moved), grid.targets[0]
    offsets = rows.offsets(targets)[:, base > 0]
    for j, quantity in enumerate(grid.moved):
        others = np.delete(offsets, slice(j, n_moved), axis=0)
        unit = rows.scales[j] / (rows.base @ ~rows.missing[j])
        low, high = _least(offsets[j], others) * unit, -_least(-offsets[j], others) * unit
        if low > 0 or high < 0:
            given = ", ".join(map(str, grid.moved[:j] + grid.held))
            # Rounding keeps the noise of the subtraction out of the message.
            low, high = np.round(targets[j] + np.array([low, high]), 9 - int(np.log10(unit)))
            return (
                f"No reweighting of these rows brings {quantity} to {targets[j]:.12g}. "
                f"{f'Given the targets for {given}, its' if given else 'Its'} reachable range is "
                f"{low + 0:.12g} to {high + 0:.12g}."
            )
    return "These targets lie on the very edge of the reachable range. Move them towards the means."
