"""Causal graphs: the ways to write one, and its structure."""

from skshift.graph._graph import CausalGraph
from skshift.graph._read import read_graph

__all__ = ["CausalGraph", "read_graph"]
