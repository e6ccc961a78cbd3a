"""The independences that a graph implies."""

from collections.abc import Hashable, Iterable
from itertools import combinations, product
from typing import NamedTuple

import networkx as nx

from skshift.graph import CausalGraph

#: Where orientations imply different independences, this many must agree on one. More cost time;
#: with fewer, a claim that some orientation does not make may be tested, and falsely reported.
_ORIENTATIONS = 32


class Claim(NamedTuple):
    """Two columns are independent given others; `nodes` are the nodes that hold the two."""

    first: Hashable
    second: Hashable
    given: tuple[Hashable, ...]
    nodes: tuple[Hashable, Hashable]


def claims_between(
    graph: CausalGraph, a: Hashable, b: Hashable, also: Iterable[Hashable] = ()
) -> list[Claim]:
    """State, column by column, that two nodes are independent given the parents of both."""
    nodes = dict.fromkeys((*graph.parents(a), *graph.parents(b), *also))
    given = tuple(column for node in nodes for column in graph.members(node))
    return [Claim(*pair, given, (a, b)) for pair in product(graph.members(a), graph.members(b))]


def is_linked(graph: CausalGraph, a: Hashable, b: Hashable) -> bool:
    return a in (*graph.parents(b), *graph.children(b), *graph.neighbors(b))


def implied_claims(graph: CausalGraph) -> list[Claim]:
    """State one independence for each pair of nodes without an edge (Shipley, 2000).

    Orientations with the same v-structures imply the same independences, so one stands for all.
    Where they differ, only what they all imply is stated.
    """
    directed = graph.orientations(1)[0][0]
    parents = {node: set(directed.parents(node)) for node in directed.nodes}
    pairs = [(a, b) for a, b in combinations(directed.nodes, 2) if a not in parents[b]]
    if _adds_v_structure(graph, directed):
        options = [each.to_networkx() for each in graph.orientations(_ORIENTATIONS)[0]]
        pairs = [
            (a, b)
            for a, b in pairs
            if all(nx.is_d_separator(g, {a}, {b}, parents[a] | parents[b]) for g in options)
        ]
    return [claim for pair in pairs for claim in claims_between(directed, *pair)]


def _adds_v_structure(graph: CausalGraph, directed: CausalGraph) -> bool:
    links = nx.Graph(directed.edges)
    return any(
        other != parent and not links.has_edge(other, parent)
        for node in graph.nodes
        for parent in set(graph.neighbors(node)).intersection(directed.parents(node))
        for other in directed.parents(node)
    )
