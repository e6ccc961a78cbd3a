"""Each statistic as arithmetic on draws: summaries that average, and a value made from them."""

from skshift._measures._base import Finish, Means, Measure
from skshift._measures._called import Called
from skshift._measures._fixed import FixedRows, compare_rows
from skshift._measures._histogram import Histogram
from skshift._measures._moments import ORDERS, Moments
from skshift._measures._quantile import QuantileMeasure
from skshift._measures._scored import Scored
from skshift._measures._scored_model import ScoredModel

__all__ = [
    "ORDERS",
    "Called",
    "Finish",
    "FixedRows",
    "Histogram",
    "Means",
    "Measure",
    "Moments",
    "QuantileMeasure",
    "Scored",
    "ScoredModel",
    "compare_rows",
]
