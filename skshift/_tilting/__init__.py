"""Entropic tilting: the row weights nearest in KL to the given ones that meet targets on means."""

from skshift._tilting._grid import Grid, Quantity, level_quantities, plan_grids, weighted_mean
from skshift._tilting._margins import reconcile
from skshift._tilting._reach import why_infeasible
from skshift._tilting._sweep import Sweep, SweepInputs, sweep
from skshift._tilting._tilts import Tilts, greatest_factor

__all__ = [
    "Grid",
    "Quantity",
    "Sweep",
    "SweepInputs",
    "Tilts",
    "greatest_factor",
    "level_quantities",
    "plan_grids",
    "reconcile",
    "sweep",
    "weighted_mean",
    "why_infeasible",
]
