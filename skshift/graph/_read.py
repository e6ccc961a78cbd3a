"""A user's `graph` argument, matched to the columns of a table."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from itertools import combinations

from skshift._data import require_columns
from skshift.graph._graph import CausalGraph, GraphLike, as_parts
from skshift.graph._parse import Edge


def read_graph(graph: GraphLike, columns: Iterable[Hashable]) -> CausalGraph:
    """Read a graph in any of its forms, and check it against a table's columns.

    Parameters
    ----------
    graph : str, pairs, DataFrame, networkx.DiGraph or CausalGraph
        Anything that `CausalGraph` reads, or ``"ordered"``, which gives each column
        all earlier ones as parents.
    columns : sequence
        The table's column names. Where they are integers, digits in text name them.

    Returns
    -------
    CausalGraph
        A graph whose columns are all among `columns`.

    Examples
    --------
    >>> from skshift.graph import read_graph
    >>> read_graph("2 -> 0", columns=range(3)).edges
    [(2, 0)]
    >>> read_graph("ordered", columns=["a", "b", "c"])
    CausalGraph('a -> b; a -> c; b -> c')
    """
    columns = list(columns)
    if isinstance(graph, str) and graph == "ordered":
        graph = CausalGraph(combinations(columns, 2), nodes=columns)
    elif not isinstance(graph, CausalGraph):
        graph = CausalGraph(graph)
    if not graph.nodes:
        raise ValueError("graph has no nodes. Write edges such as 'a -> b -> c'.")
    matched = _match_columns(graph.columns, columns, "`graph`")
    return _rename(graph, matched) if matched else graph


def read_edges(
    edges: GraphLike, columns: Iterable[Hashable], role: str
) -> tuple[list[Edge], list[Edge]]:
    """Read the directed and the undirected edges between columns; cycles are allowed."""
    parts = as_parts(edges, role)
    matched = _match_columns(dict.fromkeys(parts.nodes), list(columns), role)
    return _rename_edges(parts.edges, matched), _rename_edges(parts.undirected_edges, matched)


def _match_columns(
    names: Iterable[Hashable], columns: list[Hashable], role: str
) -> dict[Hashable, Hashable]:
    """Find the columns that text cannot spell: numbers, and names with outer spaces."""
    known = set(columns)
    spelled: dict[Hashable, Hashable] = {str(name).strip(): name for name in columns}
    absent = [name for name in names if name not in known]
    require_columns([name for name in absent if name not in spelled], columns, role)
    return {name: spelled[name] for name in absent}


def _rename_edges(edges: list[Edge], names: dict[Hashable, Hashable]) -> list[Edge]:
    return [(names.get(a, a), names.get(b, b)) for a, b in edges]


def _rename(graph: CausalGraph, names: dict[Hashable, Hashable]) -> CausalGraph:
    return CausalGraph(
        _rename_edges(graph.edges, names),
        nodes=[names.get(node, node) for node in graph.nodes],
        undirected_edges=_rename_edges(graph.undirected_edges, names),
        blocks={
            block: [names.get(column, column) for column in columns]
            for block, columns in graph.blocks.items()
        },
    )
