"""Causal graphs: the ways to write one, and its structure."""

from skshift.graph._graph import CausalGraph, GraphLike
from skshift.graph._parse import Edge, read_tiers
from skshift.graph._read import read_edges, read_graph

__all__ = ["CausalGraph", "Edge", "GraphLike", "read_edges", "read_graph", "read_tiers"]
