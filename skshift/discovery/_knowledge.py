"""What the user knows of the graph before any test."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import pairwise, product
from typing import TypeAlias

import networkx as nx

from skshift._data import require_columns
from skshift._types import NamesLike
from skshift.graph import Edge, GraphLike, read_edges, read_tiers

#: Groups of columns, earliest first, as a list or as a dict's values.
TiersLike: TypeAlias = Iterable[NamesLike] | Mapping[Hashable, NamesLike]


class Knowledge:
    """Tiers, required edges and forbidden edges, checked against each other.

    `order` has a path from each node to all those that are known to come after it.
    """

    def __init__(
        self,
        names: Sequence[Hashable],
        tiers: TiersLike | None = None,
        required: GraphLike | None = None,
        forbidden: GraphLike | None = None,
    ) -> None:
        groups = [] if tiers is None else [group for group in read_tiers(tiers) if group]
        require_columns([name for group in groups for name in group], names, "`tiers`")
        directed, undirected = read_edges(() if required is None else required, names, "`required`")
        arrows, links = read_edges(() if forbidden is None else forbidden, names, "`forbidden`")
        self._required = {frozenset(edge) for edge in directed + undirected}
        self._forbidden = {*arrows, *links, *((b, a) for a, b in links)}
        self.directed = directed
        self.order = nx.DiGraph()
        self.order.add_nodes_from(names)
        self.order.add_edges_from(edge for pair in pairwise(groups) for edge in product(*pair))
        self.order.add_edges_from(directed)
        self._earlier = {name: nx.ancestors(self.order, name) for name in names}
        self._refuse_contradictions(undirected)

    def precedes(self, a: Hashable, b: Hashable) -> bool:
        return a in self._earlier[b]

    def allows(self, cause: Hashable, effect: Hashable) -> bool:
        return (cause, effect) not in self._forbidden and not self.precedes(effect, cause)

    def allows_link(self, a: Hashable, b: Hashable) -> bool:
        return a != b and (self.allows(a, b) or self.allows(b, a))

    def requires_link(self, a: Hashable, b: Hashable) -> bool:
        return frozenset((a, b)) in self._required

    def _refuse_contradictions(self, undirected: list[Edge]) -> None:
        if not nx.is_directed_acyclic_graph(self.order):
            nodes = [cause for cause, _ in nx.find_cycle(self.order)]
            raise ValueError(
                "The required edges, with the order of any tiers, form a cycle: "
                f"{' -> '.join(map(str, [*nodes, nodes[0]]))}."
            )
        clashes = [f"{a} -> {b}" for a, b in self.directed if not self.allows(a, b)]
        clashes += [f"{a} -- {b}" for a, b in undirected if not self.allows_link(a, b)]
        if clashes:
            raise ValueError(f"The edge {clashes[0]} is both required and forbidden.")
