"""Which links have a direction: from knowledge, colliders, the shift and Meek's (1995) rules."""

from collections.abc import Hashable, Iterable, Iterator
from itertools import combinations

import networkx as nx

from skshift.discovery._skeleton import Search, Separators
from skshift.discovery._tests import LABEL
from skshift.graph import CausalGraph, Edge

#: An end, the middle, and the other end.
Triple = tuple[Hashable, Hashable, Hashable]


def find_directions(
    search: Search, skeleton: nx.Graph, separators: Separators, by_shift: bool = True
) -> CausalGraph:
    """Direct each link on which the evidence agrees, and leave the others undirected."""
    knowledge = search.knowledge
    pattern = _Pattern(skeleton.copy(), knowledge.order.copy(), knowledge.directed)
    pattern.accept(link for link in pattern.open_links() if not knowledge.allows(*link[::-1]))
    if by_shift and search.tests.is_new is not None and pattern.open_links():
        # The label is a cause of each changed mechanism, which gives further triples to read.
        unchanged = search.find_unchanged(skeleton, skeleton)
        pattern.add_root(LABEL, [node for node in skeleton if (LABEL, node) not in unchanged])
        separators = separators | unchanged
    colliders, through = _read_triples(search, pattern, separators)
    pattern.accept((end, middle) for a, middle, b in colliders for end in (a, b))
    while implied := [link for link in pattern.open_links() if pattern.implies(*link, through)]:
        pattern.accept(implied)
    directed = [edge for edge in pattern.arrows.edges if edge[0] is not LABEL]
    undirected = [edge for edge in skeleton.edges if pattern.is_undirected(*edge)]
    return CausalGraph(directed, nodes=list(search.tests.columns), undirected_edges=undirected)


def _read_triples(
    search: Search, pattern: "_Pattern", separators: Separators
) -> tuple[list[Triple], set[Triple]]:
    """Sort the triples a - middle - b with separated ends into colliders and non-colliders.

    A collider needs positive evidence: its ends must become dependent once the middle is given.
    Ends that are independent with and without the middle leave the triple in neither list.
    """
    through: set[Triple] = set()
    candidates: dict[Edge, list[Hashable]] = {}
    for (a, b), given in separators.items():
        for middle in sorted(nx.common_neighbors(pattern.links, a, b), key=repr):
            if middle in given:
                through |= {(a, middle, b), (b, middle, a)}
            elif middle is not LABEL and pattern.could_collide(a, middle, b):
                candidates.setdefault((a, b), []).append(middle)
    colliders = []
    while candidates:
        middles = {pair: pending.pop() for pair, pending in candidates.items()}
        plans = {pair: [(*separators[pair], middle)] for pair, middle in middles.items()}
        still_apart = search.separate(plans, "Directions")
        colliders += [(a, m, b) for (a, b), m in middles.items() if (a, b) not in still_apart]
        candidates = {pair: pending for pair, pending in candidates.items() if pending}
    return colliders, through


class _Pattern:
    """A skeleton that gains arrows in rounds, so that no order of the nodes decides a conflict."""

    def __init__(self, links: nx.Graph, order: nx.DiGraph, required: list[Edge]) -> None:
        self.links, self._order = links, order
        self.arrows = nx.empty_graph(links, create_using=nx.DiGraph)
        self.arrows.add_edges_from(required)
        self._contested = nx.Graph()

    def add_root(self, root: Hashable, children: list[Hashable]) -> None:
        for graph in (self.links, self.arrows):
            graph.add_node(root)
            graph.add_edges_from((root, child) for child in children)

    def is_undirected(self, a: Hashable, b: Hashable) -> bool:
        directed = self.arrows.has_edge(a, b) or self.arrows.has_edge(b, a)
        return self.links.has_edge(a, b) and not directed

    def open_links(self) -> list[Edge]:
        """List, both ways round, the links that may yet get an arrow."""
        links = (link for link in self.links.edges if not self._contested.has_edge(*link))
        undirected = [link for link in links if self.is_undirected(*link)]
        return [edge for a, b in undirected for edge in ((a, b), (b, a))]

    def could_collide(self, a: Hashable, middle: Hashable, b: Hashable) -> bool:
        """Whether a collider here would be news, and would contradict nothing known."""
        is_news = self.is_undirected(a, middle) or self.is_undirected(b, middle)
        return is_news and not any(self.arrows.has_edge(middle, end) for end in (a, b))

    def accept(self, proposals: Iterable[Edge]) -> None:
        """Add the arrows, but for any that oppose each other or would close a cycle."""
        arrows = set(proposals).intersection(self.open_links())
        trial = nx.DiGraph([*self._order.edges, *arrows])
        components = nx.strongly_connected_components(trial)
        component = {node: i for i, nodes in enumerate(components) for node in nodes}
        for a, b in arrows:
            if component[a] == component[b]:
                self._contested.add_edge(a, b)
            else:
                self.arrows.add_edge(a, b)
                self._order.add_edge(a, b)

    def implies(self, a: Hashable, b: Hashable, through: set[Triple]) -> bool:
        """Whether b -> a would force a cycle, or a collider where the data show none.

        These are Meek's four rules, in order. ``through`` holds the triples known not to collide.
        """
        into_b = [c for c in self.arrows.pred[b] if self.links.has_edge(a, c)]
        return (
            any((c, a, b) in through for c in self.arrows.pred[a])
            or nx.has_path(self._order, a, b)
            or any((c, a, d) in through for c, d in combinations(into_b, 2))
            or any((c, a, b) in through for c in self._two_steps_before(b))
        )

    def _two_steps_before(self, node: Hashable) -> Iterator[Hashable]:
        return (c for parent in self.arrows.pred[node] for c in self.arrows.pred[parent])
