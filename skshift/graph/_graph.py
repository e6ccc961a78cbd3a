"""The graph that every estimator works from."""

from __future__ import annotations

import json
from collections.abc import Hashable, Iterable, Mapping, Sequence
from difflib import get_close_matches
from functools import cached_property
from itertools import combinations, product
from numbers import Integral
from typing import Any, TypeAlias

import networkx as nx
import pandas as pd

from skshift._data import Names
from skshift._types import NamesLike
from skshift.graph._masks import bits, to_masks, to_pairs
from skshift.graph._orientations import orient
from skshift.graph._parse import Edge, Parts, parse, read_names, read_tiers
from skshift.graph._paths import Ancestry, causal_order, find_cycle

#: The edges and lone nodes that a `repr` lists.
_MAX_SHOWN = 12


class CausalGraph:
    """Which columns cause which: an immutable graph without cycles.

    Parameters
    ----------
    edges : str, pairs, DataFrame, networkx.DiGraph or CausalGraph, default=()
        The (cause, effect) edges. Text such as ``"a -> b -> c; c -- d; e"`` holds
        chains of edges and lone nodes, separated by semicolons or new lines.
    nodes : sequence, default=()
        Nodes to include even if no edge mentions them.
    undirected_edges : pairs, default=()
        Edges whose direction is unknown, written ``a -- b`` in text.
    blocks : dict, default=None
        Maps a name to several columns. The name is then one node, with one mechanism.

    See Also
    --------
    skshift.discovery.learn_graph : Learn a graph from data.
    skshift.discovery.check_graph : Test a graph against data.

    Examples
    --------
    >>> from skshift.graph import CausalGraph
    >>> graph = CausalGraph("person -> job -> wage", blocks={"person": ["age", "sex"]})
    >>> graph.ancestors("wage")
    ('person', 'job')
    >>> graph.columns
    ('age', 'sex', 'job', 'wage')
    """

    def __init__(
        self,
        edges: GraphLike = (),
        *,
        nodes: Iterable[Hashable] = (),
        undirected_edges: GraphLike = (),
        blocks: Mapping[Any, NamesLike] | None = None,
    ) -> None:
        if not isinstance(blocks, Mapping | None):
            raise ValueError(f"blocks must map names to columns; got {blocks!r}.")
        parts = as_parts(edges, "graph")
        loose = as_parts(undirected_edges, "undirected_edges")
        blocks = {**parts.blocks, **(blocks or {})}
        mentioned = [*read_names(nodes, "nodes"), *parts.nodes, *loose.nodes, *blocks]
        self._nodes = _order_nodes(list(dict.fromkeys(mentioned)), parts.edges)
        self._position = {node: i for i, node in enumerate(self._nodes)}
        self._blocks = _read_blocks(blocks, self._nodes)
        self._parents = to_masks(_numbered(parts.edges, self._nodes), len(self._nodes))
        links = [*parts.undirected_edges, *loose.edges, *loose.undirected_edges]
        links += [(b, a) for a, b in links]
        self._neighbors = to_masks(_numbered(links, self._nodes), len(self._nodes))
        self._check_undirected_edges()

    @classmethod
    def from_tiers(
        cls, tiers: Iterable[NamesLike] | Mapping[Any, NamesLike], *, independent: bool = False
    ) -> CausalGraph:
        """Build a graph from an order of groups of columns.

        Parameters
        ----------
        tiers : list or dict
            Groups of columns, or single names, earliest first. Each has all earlier
            tiers as parents. In a list, each column is a node, and the columns of a
            tier are joined by undirected edges. In a dict, each tier is a named block.
        independent : bool, default=False
            Leave out the undirected edges: the columns of a tier are independent
            given the earlier tiers.

        Returns
        -------
        CausalGraph
            The graph with every edge that the order allows.

        Examples
        --------
        >>> from skshift.graph import CausalGraph
        >>> CausalGraph.from_tiers([["age", "sex"], "wage"])
        CausalGraph('age -> wage; sex -> wage; age -- sex')
        >>> CausalGraph.from_tiers({"person": ["age", "sex"], "wage": "wage"})
        CausalGraph('person -> wage', blocks={'person': ('age', 'sex')})
        """
        groups = read_tiers(tiers)
        if isinstance(tiers, Mapping):
            if independent:
                raise ValueError(
                    "independent=True needs tiers as a list: a dict makes each tier "
                    "one block, whose columns share a mechanism."
                )
            blocks = dict(zip(tiers, groups, strict=True))
            return cls(combinations(blocks, 2), blocks=blocks)
        within = [] if independent else groups
        return cls(
            [edge for pair in combinations(groups, 2) for edge in product(*pair)],
            nodes=[name for group in groups for name in group],
            undirected_edges=[e for group in within for e in combinations(group, 2)],
        )

    @property
    def nodes(self) -> Names:
        """The nodes, causes first; ties keep the order in which they were written."""
        return self._nodes

    @property
    def edges(self) -> list[Edge]:
        """The directed edges, as (cause, effect) pairs."""
        return self._named(to_pairs(self._parents))

    @property
    def undirected_edges(self) -> list[Edge]:
        """The edges whose direction is unknown, each listed once."""
        return self._named((i, j) for i, j in to_pairs(self._neighbors) if i < j)

    @property
    def blocks(self) -> dict[Hashable, Names]:
        """The columns of each block, by its name."""
        return dict(self._blocks)

    @property
    def columns(self) -> Names:
        """The columns that the graph reads, in the order of its nodes."""
        return tuple(name for node in self._nodes for name in self.members(node))

    @property
    def sinks(self) -> Names:
        """The nodes without children."""
        children = self._ancestry.children
        return tuple(node for i, node in enumerate(self._nodes) if not children[i])

    def members(self, node: Hashable) -> Names:
        """Return a block's columns, or the node alone if it is a column."""
        self._locate(node)
        return self._blocks.get(node, (node,))

    def parents(self, node: Hashable) -> Names:
        """Return the direct causes of `node`, in causal order."""
        return self._select(self._parents[self._locate(node)])

    def children(self, node: Hashable) -> Names:
        """Return the direct effects of `node`, in causal order."""
        return self._select(self._ancestry.children[self._locate(node)])

    def neighbors(self, node: Hashable) -> Names:
        """Return the nodes joined to `node` by an undirected edge."""
        return self._select(self._neighbors[self._locate(node)])

    def ancestors(self, node: Hashable) -> Names:
        """Return the nodes with a directed path to `node`, in causal order."""
        return self._select(self._ancestry.ancestors(self._locate(node)))

    def descendants(self, node: Hashable) -> Names:
        """Return the nodes with a directed path from `node`, in causal order."""
        return self._select(self._ancestry.descendants(self._locate(node)))

    def orientations(self, limit: int = 64, seed: int = 0) -> tuple[list[CausalGraph], bool]:
        """Direct the undirected edges in every possible way, or in a sample of ways.

        No orientation has a cycle. None adds a v-structure, ``a -> c <- b`` with no
        edge between ``a`` and ``b``, unless that cannot be avoided, in which case
        every orientation without a cycle counts.

        Parameters
        ----------
        limit : int, default=64
            The most graphs to return.
        seed : int, default=0
            Picks the sample when there are more. Every orientation can be drawn,
            though not all with the same probability.

        Returns
        -------
        graphs : list of CausalGraph
            Distinct, fully directed graphs.
        exhaustive : bool
            Whether these are all the orientations.

        Examples
        --------
        >>> from skshift.graph import CausalGraph
        >>> CausalGraph("a -> b -- c").orientations()
        ([CausalGraph('a -> b; b -> c')], True)
        """
        if not isinstance(limit, Integral) or limit < 1:
            raise ValueError(f"limit must be a positive integer; got {limit!r}.")
        if not any(self._neighbors):
            return [self], True
        found, exhaustive = orient(self._parents, self._neighbors, limit, int(seed))
        edges = (self._named(to_pairs(parents)) for parents in found)
        graphs = [CausalGraph(e, nodes=self._nodes, blocks=self._blocks) for e in edges]
        return graphs, exhaustive

    def to_networkx(self) -> nx.DiGraph:
        """Return a networkx copy, which `CausalGraph` can read back.

        An undirected edge becomes two opposite edges with ``directed=False``. A block's node has
        the attribute ``"columns"``, a JSON list, so that formats such as GraphML can hold it.
        """
        graph = nx.DiGraph()
        graph.add_nodes_from(self._nodes)
        for block, columns in self._blocks.items():
            names = [name if isinstance(name, int | float) else str(name) for name in columns]
            graph.nodes[block]["columns"] = json.dumps(names)
        graph.add_edges_from(self.edges, directed=True)
        graph.add_edges_from(self._named(to_pairs(self._neighbors)), directed=False)
        return graph

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CausalGraph) and self._content() == other._content()

    def __hash__(self) -> int:
        return hash(self._content())

    def __repr__(self) -> str:
        directed, undirected = self.edges, self.undirected_edges
        linked = {node for edge in directed + undirected for node in edge}
        terms = [f"{a} -> {b}" for a, b in directed]
        terms += [f"{a} -- {b}" for a, b in undirected]
        terms += [str(node) for node in self._nodes if node not in linked]
        if len(terms) > _MAX_SHOWN:
            terms[_MAX_SHOWN:] = [f"... and {len(terms) - _MAX_SHOWN} more"]
        blocks = f", blocks={self._blocks!r}" if self._blocks else ""
        return f"CausalGraph({'; '.join(terms)!r}{blocks})"

    @cached_property
    def _ancestry(self) -> Ancestry:
        """The graph's only cache."""
        return Ancestry(self._parents)

    def _content(self) -> tuple[frozenset[Any], ...]:
        return (
            frozenset((node, frozenset(self.members(node))) for node in self._nodes),
            frozenset(self.edges),
            frozenset(map(frozenset, self.undirected_edges)),
        )

    def _locate(self, node: Hashable) -> int:
        if node in self._position:
            return self._position[node]
        owners = [name for name, columns in self._blocks.items() if node in columns]
        nearest = get_close_matches(str(node), [str(name) for name in self._nodes], 1)
        hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
        if owners:
            hint = f" It is a column of the block {owners[0]!r}."
        raise ValueError(f"{node!r} is not a node of the graph.{hint}")

    def _select(self, mask: int) -> Names:
        return tuple(self._nodes[i] for i in bits(mask))

    def _named(self, pairs: Iterable[tuple[int, int]]) -> list[Edge]:
        return [(self._nodes[i], self._nodes[j]) for i, j in sorted(pairs)]

    def _check_undirected_edges(self) -> None:
        for j, b in enumerate(self._nodes):
            for i in bits(self._neighbors[j] & (self._parents[j] | 1 << j)):
                a = self._nodes[i]
                fault = "joins a node to itself" if i == j else "is also directed"
                raise ValueError(f"The undirected edge {a} -- {b} {fault}.")


#: Text such as ``"a -> b"``, (cause, effect) pairs, a table of edges, or a graph.
GraphLike: TypeAlias = str | Iterable[Sequence[Hashable]] | pd.DataFrame | nx.DiGraph | CausalGraph


def as_parts(graph: Any, role: str) -> Parts:
    """Take apart a graph in any written form, or a `CausalGraph`."""
    if isinstance(graph, CausalGraph):
        return Parts(list(graph.nodes), graph.edges, graph.undirected_edges, graph.blocks)
    return parse(graph, role)


def _numbered(edges: list[Edge], nodes: Iterable[Hashable]) -> list[tuple[int, int]]:
    position = {node: i for i, node in enumerate(nodes)}
    return [(position[a], position[b]) for a, b in edges]


def _order_nodes(nodes: list[Hashable], edges: list[Edge]) -> Names:
    numbered = _numbered(edges, nodes)
    order = causal_order(numbered, len(nodes))
    if left_out := set(range(len(nodes))).difference(order):
        cycle = " -> ".join(str(nodes[i]) for i in find_cycle(numbered, left_out))
        raise ValueError(
            f"The graph has a cycle: {cycle}. Remove one of these edges, or write "
            "'a -- b' for an edge whose direction is unknown."
        )
    return tuple(nodes[i] for i in order)


def _read_blocks(blocks: Mapping[Hashable, Any], nodes: Names) -> dict[Hashable, Names]:
    """Check that each column has one node; a block of just its namesake is a column."""
    read = {name: tuple(read_names(group, "blocks")) for name, group in blocks.items()}
    read = {name: columns for name, columns in read.items() if columns != (name,)}
    places = dict.fromkeys(nodes, "as a node's name")
    for name, columns in read.items():
        if not columns:
            raise ValueError(f"The block {name!r} has no columns.")
        for column in columns:
            if column in places:
                raise ValueError(
                    f"{column!r} appears in the block {name!r} and also "
                    f"{places[column]}. A column belongs to one node, and a block "
                    "needs a name of its own."
                )
            places[column] = f"in the block {name!r}"
    return read
