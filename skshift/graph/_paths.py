"""Directed paths between numbered nodes, by networkx: causal order, cycles and ancestry."""

from collections.abc import Callable, Iterator, Sequence

import networkx as nx

from skshift.graph._masks import Masks, transpose

NumberedEdges = Sequence[tuple[int, int]]


def causal_order(edges: NumberedEdges, n_nodes: int) -> list[int]:
    """Put causes first and break ties by number; nodes on or past a cycle are left out."""
    if all(cause < effect for cause, effect in edges):
        return list(range(n_nodes))
    graph = nx.empty_graph(n_nodes, nx.DiGraph)
    graph.add_edges_from(edges)
    order = []
    try:
        for node in nx.lexicographical_topological_sort(graph):
            order.append(node)
    except nx.NetworkXUnfeasible:
        return order
    return order


def find_cycle(edges: NumberedEdges, left_out: set[int]) -> list[int]:
    """Return a cycle among the nodes that ``causal_order`` left out, from its first node back."""
    # Each of them has a parent among them, so a walk against the edges must come round.
    against = nx.DiGraph((effect, cause) for cause, effect in sorted(edges) if cause in left_out)
    cycle = [effect for effect, _ in reversed(nx.find_cycle(against, min(left_out)))]
    start = cycle.index(min(cycle))
    return cycle[start:] + cycle[: start + 1]


class Ancestry:
    """The ancestors and descendants in a graph without cycles, as bit masks.

    A search costs a step for each edge that it meets, and tiers have very many. So it runs without
    the shortcuts, and once for all the nodes that have the same parents, or the same children.
    """

    def __init__(self, parents: Masks) -> None:
        self.parents = parents
        self.children = transpose(parents)
        self._graph = nx.empty_graph(len(parents), nx.DiGraph)
        self._graph.add_edges_from(_without_shortcuts(parents))
        self._cache: dict[tuple[str, int], int] = {}

    def ancestors(self, node: int) -> int:
        return self._search(nx.ancestors, node, ("parents", self.parents[node]))

    def descendants(self, node: int) -> int:
        return self._search(nx.descendants, node, ("children", self.children[node]))

    def _search(self, search: Callable[..., set[int]], node: int, key: tuple[str, int]) -> int:
        if key not in self._cache:
            self._cache[key] = sum(1 << found for found in search(self._graph, node))
        return self._cache[key]


def _without_shortcuts(parents: Masks) -> Iterator[tuple[int, int]]:
    """Yield edges that keep every path: a -> c is passed over once a -> b -> c is known."""
    for effect, left in enumerate(parents):
        while left:
            cause = left.bit_length() - 1
            yield cause, effect
            left &= ~(parents[cause] | 1 << cause)
