"""Learn a causal graph from data, or check a graph against them."""

from skshift.discovery._check import check_graph
from skshift.discovery._learn import learn_from_columns, learn_graph

__all__ = ["check_graph", "learn_from_columns", "learn_graph"]
