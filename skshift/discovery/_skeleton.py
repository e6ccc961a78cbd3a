"""Which pairs are joined: the order-independent PC search of Colombo and Maathuis (2014)."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, combinations, count, islice, zip_longest

import networkx as nx

from skshift._parallel import run_tasks
from skshift.discovery._knowledge import Knowledge
from skshift.discovery._tests import LABEL, EdgeTests
from skshift.graph import Edge

Given = tuple[Hashable, ...]
Separators = dict[Edge, Given]

_FULL_SIZE = 3  # past this size of conditioning set, the number tried halves with each


@dataclass(frozen=True, eq=False)
class Search:
    """The settings of one search."""

    tests: EdgeTests
    knowledge: Knowledge
    alpha: float
    max_sets: int | None
    n_jobs: int | None
    verbose: bool

    def find_skeleton(self) -> tuple[nx.Graph, Separators]:
        """Return the links that no set explains away, and the set that removed each other one."""
        names = sorted(self.tests.columns, key=repr)
        skeleton = nx.empty_graph(names)
        skeleton.add_edges_from(e for e in combinations(names, 2) if self.knowledge.allows_link(*e))
        association = cache(self.tests.association)
        separators: Separators = {}
        for size in count():
            # All sets of one size are chosen before any link goes, so no order of columns matters.
            plans = {
                (a, b): self._plan(self._pools(a, b, piece, association) if size else [[]], size)
                for piece in _pieces(skeleton)
                for a, b in (sorted(edge, key=repr) for edge in piece.edges)
                if not self.knowledge.requires_link(a, b)
            }
            if not any(plans.values()):
                break
            found = self.separate(plans, f"Edges, given {size}")
            skeleton.remove_edges_from(found)
            separators |= found
        return skeleton, separators

    def find_unchanged(self, skeleton: nx.Graph, nodes: Iterable[Hashable]) -> Separators:
        """Return the sets that separate the sample label from those nodes that have one."""
        pools = {
            node: _ranked(
                (other for other in skeleton[node] if self.knowledge.allows(other, node)),
                lambda other, node=node: self.tests.association(other, node),  # type: ignore[misc]
            )
            for node in nodes
        }
        plans = {
            (LABEL, node): [s for size in range(len(pool) + 1) for s in self._plan([pool], size)]
            for node, pool in pools.items()
        }
        return self.separate(plans, "Changed mechanisms")  # type: ignore[arg-type]

    def separate(self, plans: dict[Edge, list[Given]], description: str) -> Separators:
        """Find, for each pair, the first of its planned sets that makes it independent."""
        batches = defaultdict(list)  # pairs that share a column also share work on it
        for pair, sets in plans.items():
            if sets:
                batches[pair[pair[0] is LABEL]].append((pair, sets))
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

    def _plan(self, pools: Sequence[Sequence[Hashable]], size: int) -> list[Given]:
        limit = self.max_sets and max(self.max_sets >> max(size - _FULL_SIZE, 0), 2)
        in_turn = chain(*zip_longest(*(islice(_subsets(pool, size), limit) for pool in pools)))
        distinct = {frozenset(given): given for given in in_turn if given is not None}
        return list(distinct.values())[:limit]


def _pieces(skeleton: nx.Graph) -> Iterator[nx.Graph]:
    """Split into biconnected parts: only a node on another path between two can separate them."""
    return map(nx.Graph, nx.biconnected_component_edges(skeleton))


def _ranked(nodes: Iterable[Hashable], promise: Callable[..., float]) -> list[Hashable]:
    return sorted(nodes, key=lambda node: (-promise(node), repr(node)))


def _subsets(pool: Sequence[Hashable], size: int) -> Iterator[Given]:
    """Yield every subset of the first few before any that holds a later one."""
    if not size:
        yield ()
        return
    for last, node in enumerate(pool):
        yield from ((*rest, node) for rest in combinations(pool[:last], size - 1))


def _first_separators(
    tests: EdgeTests, knowledge: Knowledge, alpha: float, batch: list[tuple[Edge, list[Given]]]
) -> list[tuple[Edge, Given]]:
    def separates(pair: Edge, given: Given) -> bool:
        pvalue = tests.pvalue(*pair, given)
        if pvalue == 1 and given and (fixed := [end for end in pair if tests.is_fixed(end, given)]):
            # A column that the set fixes exactly is independent of anything, its true neighbours
            # included. That counts only if the set is known to come before the column.
            return any(all(knowledge.precedes(c, end) for c in given) for end in fixed)
        return pvalue > alpha and tests.local_pvalue(*pair, given) > alpha

    firsts = ((pair, next((s for s in sets if separates(pair, s)), None)) for pair, sets in batch)
    return [(pair, given) for pair, given in firsts if given is not None]
