"""Entropic tilting: the row weights nearest in KL to the given ones that meet targets on means.

With base weights bᵢ that sum to 1, quantities xᵢ and targets t, they are (Csiszár, 1975)

    wᵢ = bᵢ exp(ξ · (xᵢ − t)) / Z(ξ),    Z(ξ) = Σ bᵢ exp(ξ · (xᵢ − t)),

at the ξ that minimises the convex log Z. Its gradient is Σ wᵢ xᵢ − t, its Hessian the covariance of
x under w, and its minimum −KL(w ‖ b). ``MeanStressExplainer`` lists the references.

``_grid`` plans the targets and ``_sweep`` works them out: on a column's ``_bins`` by ``_curve``, or
on the ``_rows`` by ``_newton``. Both give a standard error, which ``_rows`` derives, and
``_intervals`` turns it into limits.
"""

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
