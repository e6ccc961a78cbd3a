"""Which pairs are joined: the order-independent PC search of Colombo and Maathuis (2014)."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, combinations, count

import networkx as nx

from skshift._parallel import run_tasks
from skshift._types import Verbose
from skshift.discovery._knowledge import Knowledge
from skshift.discovery._plans import ConditioningSet, Planner
from skshift.discovery._tests import LABEL, EdgeTests
from skshift.graph import Edge

#: For each pair without a link, the set that made it independent.
Separators = dict[Edge, ConditioningSet]


@dataclass(frozen=True, eq=False)
class Search:
    """The settings of one search."""

    tests: EdgeTests
    knowledge: Knowledge
    alpha: float
    max_sets: int | None
    n_jobs: int | None
    verbose: Verbose

    def find_skeleton(self) -> tuple[nx.Graph, Separators]:
        """Return the links that no set explains away, and the set that removed each other one."""
        names = sorted(self.tests.columns, key=repr)
        skeleton = nx.empty_graph(names)
        skeleton.add_edges_from(e for e in combinations(names, 2) if self.knowledge.allows_link(*e))
        association = cache(self.tests.association)
        separators: Separators = {}
        planner = Planner(self.tests, self.max_sets)
        for size in count():
            # All sets of one size are chosen before any link goes, so no order of columns matters.
            pools = {}
            for piece in _pieces(skeleton):
                for edge in piece.edges:
                    a, b = sorted(edge, key=repr)
                    if not self.knowledge.requires_link(a, b):
                        pools[a, b] = self._pools(a, b, piece, association) if size else [[]]
            plans = planner.plans(pools, size)
            if not any(plans.values()):
                break
            found = self.separate(plans, f"Edges, given {size}")
            skeleton.remove_edges_from(found)
            separators |= found
        return skeleton, separators

    def find_unchanged(self, skeleton: nx.Graph, nodes: Iterable[Hashable]) -> Separators:
        """Return the sets that separate the sample label from those nodes that have one."""
        pools: dict[Edge, list[list[Hashable]]] = {}
        for node in nodes:
            parents = (other for other in skeleton[node] if self.knowledge.allows(other, node))
            pools[LABEL, node] = [_ranked(parents, partial(self.tests.association, b=node))]
        planner, separators = Planner(self.tests, self.max_sets), Separators()
        for size in count():
            plans = planner.plans({p: own for p, own in pools.items() if p not in separators}, size)
            if not any(plans.values()):
                break
            separators |= self.separate(plans, f"Changed mechanisms, given {size}")
        return separators

    def separate(self, plans: dict[Edge, list[ConditioningSet]], description: str) -> Separators:
        """Find, for each pair, the first of its planned sets that makes it independent."""
        batches = defaultdict(list)  # pairs that share a column also share work on it
        for pair, sets in plans.items():
            if sets:
                column = pair[1] if pair[0] is LABEL else pair[0]
                batches[column].append((pair, sets))
        found = run_tasks(
            _first_separators,
            [(batch,) for batch in batches.values()],
            shared=(self.tests, self.knowledge, self.alpha),
            n_jobs=self.n_jobs,
            verbose=self.verbose,
            description=description,
        )
        return dict(chain.from_iterable(found))

    def _pools(
        self, a: Hashable, b: Hashable, piece: nx.Graph, association: Callable[..., float]
    ) -> list[list[Hashable]]:
        """List the possible parents of each end that may be the later one, likeliest first."""
        return [
            _ranked(
                (c for c in piece[late] if c != early and self.knowledge.allows(c, late)),
                lambda c: min(association(c, a), association(c, b)),
            )
            for early, late in ((a, b), (b, a))
            if not self.knowledge.precedes(late, early)
        ]


def _pieces(skeleton: nx.Graph) -> Iterator[nx.Graph]:
    """Split into biconnected parts: only a node on another path between two can separate them."""
    return map(nx.Graph, nx.biconnected_component_edges(skeleton))


def _ranked(nodes: Iterable[Hashable], promise: Callable[..., float]) -> list[Hashable]:
    return sorted(nodes, key=lambda node: (-promise(node), repr(node)))


def _first_separators(
    tests: EdgeTests,
    knowledge: Knowledge,
    alpha: float,
    batch: list[tuple[Edge, list[ConditioningSet]]],
) -> list[tuple[Edge, ConditioningSet]]:
    def separates(pair: Edge, given: ConditioningSet) -> bool:
        pvalue = tests.pvalue(*pair, given)
        if pvalue == 1 and given and (fixed := [end for end in pair if tests.is_fixed(end, given)]):
            # A column that the set fixes exactly is independent of anything, its true neighbours
            # included. That counts only if the set is known to come before the column.
            return any(all(knowledge.precedes(c, end) for c in given) for end in fixed)
        return pvalue > alpha and not tests.depends_locally(*pair, given, alpha)

    found = []
    for pair, sets in batch:
        separator = next((given for given in sets if separates(pair, given)), None)
        if separator is not None:
            found.append((pair, separator))
    return found
