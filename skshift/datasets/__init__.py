"""The Adult census table, and generated shifts whose true attributions are known."""

from skshift.datasets._adult import load_adult
from skshift.datasets._dataset import ShiftDataset
from skshift.datasets._published import make_linear_shift, make_quadratic
from skshift.datasets._random_graph import make_random_graph
from skshift.datasets._scenarios import (
    make_convex,
    make_counts,
    make_mediators,
    make_money,
    make_products,
    make_thresholds,
)

__all__ = [
    "ShiftDataset",
    "load_adult",
    "make_convex",
    "make_counts",
    "make_linear_shift",
    "make_mediators",
    "make_money",
    "make_products",
    "make_quadratic",
    "make_random_graph",
    "make_thresholds",
]
