"""Why a scenario is infeasible: the range that one mean can take, given the others."""

import warnings
from bisect import bisect_left
from dataclasses import replace

import numpy as np
from scipy.optimize import linprog
from sklearn.exceptions import ConvergenceWarning

from skshift._data import Floats
from skshift._numerics import distinct_rows, totals_by
from skshift._tilting._chain import ChainRows
from skshift._tilting._grid import Grid, Quantity
from skshift._tilting._margins import reconcile
from skshift._tilting._rows import TiltedRows
from skshift._tilting._source import RowSource
from skshift._tilting._tilts import TOLERANCE

#: The cost of missing another target by a standard deviation. Too little would buy range with such
#: misses, and too much would drown the costs in rounding. It changes only a message's range, which
#: tests/tilting/test_solver.py checks.
_PENALTY = 1e6
#: Rows taken in at a time, and how often. They bound time, and running out of rounds warns.
_BATCH, _MAX_ROUNDS = 200, 200
#: The other targets that a message names.
_MAX_NAMED = 6
#: The digits of a range that was found by trial.
_DIGITS = 5


def _least(cost: Floats, offsets: Floats) -> float:
    """Return the least mean of ``cost`` over the weightings under which ``offsets`` average 0.

    The optimum rests on a handful of rows, so the linear programme starts small and takes in the
    rows that would improve it: those whose cost is below what the dual prices pay for them (column
    generation). Costly slack keeps it solvable until then.
    """
    constraints = np.vstack([np.ones(len(cost)), offsets])
    wanted = np.eye(len(constraints))[0]
    slack = np.hstack([np.eye(len(constraints)), -np.eye(len(constraints))])
    rows = np.array([cost.argmin()])
    for _ in range(_MAX_ROUNDS):
        costs = np.append(cost[rows], np.full(slack.shape[1], _PENALTY))
        best = linprog(costs, A_eq=np.hstack([constraints[:, rows], slack]), b_eq=wanted)
        if not best.success:
            raise ValueError(
                "No reweighting was found that meets these targets, and the search for their "
                f"reachable range failed: {best.message}"
            )
        reduced_cost = cost - best.eqlin.marginals @ constraints
        further = np.setdiff1d(np.argsort(reduced_cost)[:_BATCH], rows)
        if not (reduced_cost[further] < -TOLERANCE).any():
            break
        rows = np.append(rows, further)
    else:
        warnings.warn(
            f"The search for the reachable range did not converge in {_MAX_ROUNDS} rounds, so the "
            "range that is reported may be too narrow.",
            ConvergenceWarning,
            stacklevel=2,
        )
    return float(best.fun)


def _first(count: int, grid: Grid, values: list[Floats], base: Floats) -> tuple[Floats, TiltedRows]:
    """Return the first ``count`` targets, and the rows of these and of the held quantities."""
    values = values[:count] + values[len(grid.moved) :]
    part = Grid(grid.moved[:count], grid.targets[:, :count], None, grid.held)
    return reconcile(part, values, base).targets, TiltedRows(values, count, base)


def _beyond_plain_reach(grid: Grid, values: list[Floats], base: Floats) -> str:
    """Find the first target that fails, and its range under any weights at all."""
    used = [value[base > 0] for value in values]
    kept, sets, _ = distinct_rows(used)
    values = [value[kept] for value in used]
    base = totals_by(sets, base[base > 0])

    def fails(last: int) -> bool:
        targets, rows = _first(last + 1, grid, values, base)
        return not rows.solve(targets).feasible[0]

    # A further target never makes the others easier, so the first to fail is found by bisection.
    j = bisect_left(range(len(grid.moved) - 1), True, key=fails)
    before = _first(j, grid, values, base)[0][0]
    rows = _first(j + 1, grid, values, base)[1]
    target = grid.targets[0, j]
    offsets = rows.offsets(np.append(before, target))
    others = np.delete(offsets, j, axis=0)
    unit = rows.scales[j] / (rows.base @ ~rows.missing[j])
    low = _least(offsets[j], others) * unit
    high = -_least(-offsets[j], others) * unit
    if low <= 0 <= high:
        return _at_the_edge(grid, j, rows.solve(np.append(before, target)[None]).unconverged[0])
    # Rounding keeps the noise of the subtraction out of the message.
    ends = np.round(grid.moved[j].stated(target + np.array([low, high])), 9 - int(np.log10(unit)))
    return _out_of_range(
        grid, j, "reweighting of these rows", f"{ends[0] + 0:.12g} to {ends[1] + 0:.12g}"
    )


def _beyond_chain_reach(source: RowSource, grid: Grid) -> str:
    """Find the first target that fails, and its range under ever stronger tilts of its own."""

    def first(count: int) -> Grid:
        return replace(grid, moved=grid.moved[:count], targets=grid.targets[:, :count])

    def fails(last: int) -> bool:
        part = first(last + 1)
        return not ChainRows(source, part).solve(part.targets).feasible[0]

    j = bisect_left(range(len(grid.moved) - 1), True, key=fails)
    part = first(j + 1)
    rows = ChainRows(source, part)
    low, high = rows.reach(part.targets[0], j)
    if not (grid.targets[0, j] < low or grid.targets[0, j] > high):
        return _at_the_edge(grid, j, rows.solve(part.targets).unconverged[0])
    low, high = grid.moved[j].stated(np.array([low, high]))
    means = "reweighting of these rows"
    if grid.moved[j].column in grid.causes:
        parents = ", ".join(map(str, grid.causes[grid.moved[j].column].parents))
        means = f"change of its own mechanism, with {parents} left alone,"
    digits = _DIGITS + int(np.log10(max(abs(low) / (high - low), 1))) if high > low else 12
    return _out_of_range(grid, j, means, f"{low:.{digits}g} to {high:.{digits}g}")


def _stated(grid: Grid, j: int) -> tuple[Quantity, float]:
    return grid.moved[j], float(grid.moved[j].stated(grid.targets[0, j]))


def _at_the_edge(grid: Grid, j: int, unconverged: bool) -> str:
    quantity, target = _stated(grid, j)
    if unconverged:
        return (
            f"The solver did not converge, although {quantity} can reach {target:.12g}. "
            "Move the targets inwards, or drop one that others nearly determine."
        )
    return "These targets lie on the very edge of the reachable range. Move them inwards."


def _out_of_range(grid: Grid, j: int, means: str, reachable: str) -> str:
    quantity, target = _stated(grid, j)
    names = [str(other) for other in grid.moved[:j] + grid.held]
    if len(names) > _MAX_NAMED:
        names = list(dict.fromkeys(str(one.column) for one in grid.moved[:j] + grid.held))
    given = ", ".join(names[:_MAX_NAMED]) + (" and others" if len(names) > _MAX_NAMED else "")
    lead = f"Given the targets for {given}, its" if given else "Its"
    return f"No {means} brings {quantity} to {target:.12g}. {lead} reachable range is {reachable}."


def why_infeasible(source: RowSource, grid: Grid) -> str:
    """Name the first target that those before it put out of reach, and its reachable range."""
    values = [quantity.values(source.columns) for quantity in grid.quantities]
    for quantity, value in zip(grid.quantities, values, strict=True):
        if np.isnan(value[source.base > 0]).all():
            return f"{quantity.column!r} is missing in every row, so it cannot be stressed."
    if grid.is_plain:
        return _beyond_plain_reach(grid, values, source.base)
    return _beyond_chain_reach(source, grid)
