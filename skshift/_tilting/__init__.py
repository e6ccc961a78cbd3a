"""Entropic tilting: the row weights nearest in KL to the given ones that meet targets on means.

With base weights bᵢ that sum to 1, quantities xᵢ and targets t, they are (Csiszár, 1975)

    wᵢ = bᵢ exp(ξ · (xᵢ − t)) / Z(ξ),    Z(ξ) = Σ bᵢ exp(ξ · (xᵢ − t)),

at the ξ that minimises the convex log Z. Its gradient is Σ wᵢ xᵢ − t, its Hessian the covariance of
x under w, and its minimum −KL(w ‖ b). ``MeanStressExplainer`` lists the references.

``_grid`` says what is stressed, ``_plan`` sets a curve's targets, and ``_sweep`` works them out.
``_measure`` chooses how: on a column's ``_bins`` by ``_curve``, or on the ``_rows`` by ``_newton``.
Through a graph or by ranks, ``_chain`` multiplies the tilts of one ``_mechanism`` a node. Its
curves come from sums too, by ``_cell_curve``. For a worst case, ``_search`` fits an
``_expected_loss`` and ``_budget`` tilts by it. Each gives every row's effect on a score, and
``_intervals`` sets limits.
"""

from skshift._tilting._contrasts import difference, within
from skshift._tilting._grid import (
    Causes,
    Grid,
    Quantity,
    Shortfall,
    Tail,
    level_quantities,
    present_rows,
    weighted_mean,
)
from skshift._tilting._margins import reconcile
from skshift._tilting._plan import GridSettings, plan_grids
from skshift._tilting._reach import why_infeasible
from skshift._tilting._reasons import REASONS
from skshift._tilting._search import AdverseSearch, Direction, FeatureRun
from skshift._tilting._source import RowSource
from skshift._tilting._sweep import Sweep, SweepInputs, sweep

__all__ = [
    "REASONS",
    "AdverseSearch",
    "Causes",
    "Direction",
    "FeatureRun",
    "Grid",
    "GridSettings",
    "Quantity",
    "RowSource",
    "Shortfall",
    "Sweep",
    "SweepInputs",
    "Tail",
    "difference",
    "level_quantities",
    "plan_grids",
    "present_rows",
    "reconcile",
    "sweep",
    "weighted_mean",
    "why_infeasible",
    "within",
]
