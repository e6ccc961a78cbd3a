"""The written forms of a graph, reduced to lists of nodes and edges."""

from __future__ import annotations

import json
import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from skshift._data import as_frame, as_names

Edge = tuple[Hashable, Hashable]

#: An edge in text. Splitting on it keeps it, to read its direction from.
_LINK = re.compile(r"(<-+>|-+>|<-+|--+|→|←)")
#: What errors offer instead.
_FORMS = (
    "(cause, effect) pairs, a two-column DataFrame, a networkx DiGraph, "
    "a string such as 'a -> b -> c; a -> c', or a CausalGraph"
)


@dataclass(frozen=True)
class Parts:
    """What a written graph says, unchecked; nodes are in order of first mention."""

    nodes: list[Hashable] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    undirected_edges: list[Edge] = field(default_factory=list)
    blocks: Mapping[Hashable, Any] = field(default_factory=dict)


def parse(graph: Any, role: str) -> Parts:
    """Read text, a table, a networkx graph or pairs; `role` names it in errors."""
    if isinstance(graph, str):
        return _parse_text(graph, role)
    if isinstance(graph, nx.Graph):
        return _parse_networkx(graph, role)
    if hasattr(graph, "columns"):
        graph = _table_rows(as_frame(graph), role)
    if isinstance(graph, Mapping) or not isinstance(graph, Iterable):
        raise ValueError(f"{role} must be {_FORMS}; got a {type(graph).__name__}.")
    edges = [_read_pair(pair, role) for pair in as_names(graph)]
    return Parts([node for edge in edges for node in edge], edges)


def read_names(names: Any, role: str) -> list[Hashable]:
    """Read one name or a group of names, each of which could be a column's: None cannot."""
    group = [None] if names is None else as_names(names)
    return [_read_name(name, role) for name in group]


def read_tiers(tiers: Any) -> list[list[Hashable]]:
    """Read ordered groups of columns, given as a list or as a dict's values."""
    if not _is_group(tiers) or isinstance(tiers, set | frozenset):
        raise ValueError(
            "tiers must be a list of groups of columns, earliest first, such as "
            f"[['age', 'sex'], 'job', 'wage'], or a dict of such groups; got {tiers!r}."
        )
    groups = tiers.values() if isinstance(tiers, Mapping) else tiers
    read = [read_names(group, "tiers") for group in groups]
    seen = set()
    for name in (name for group in read for name in group):
        if name in seen:
            raise ValueError(f"{name!r} is in tiers twice; give each column one tier.")
        seen.add(name)
    return read


def _is_group(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _read_name(name: Any, role: str) -> Hashable:
    if type(name) in (str, int):
        return name
    if not isinstance(name, Hashable) or pd.isna(name) is True:
        raise ValueError(f"{role} holds {name!r}, which cannot be a column's name.")
    return name.item() if isinstance(name, np.number | np.str_) else name


def _read_pair(pair: Any, role: str) -> Edge:
    is_ordered = _is_group(pair) and not isinstance(pair, set | frozenset | Mapping)
    ends = tuple(pair) if is_ordered else ()
    if len(ends) != 2:
        raise ValueError(f"{role} holds {pair!r}, which is not a pair. Give {_FORMS}.")
    return _read_name(ends[0], role), _read_name(ends[1], role)


def _table_rows(table: pd.DataFrame, role: str) -> Iterable[Any]:
    if table.shape[1] != 2:
        raise ValueError(
            f"A DataFrame given as {role} must have two columns, cause and effect, "
            f"and one row per edge; this one has {table.shape[1]} columns."
        )
    if list(table.columns) == ["effect", "cause"]:
        table = table[["cause", "effect"]]
    return table.itertuples(index=False, name=None)


def _parse_networkx(graph: nx.Graph, role: str) -> Parts:
    if not graph.is_directed():
        raise ValueError(
            f"{role} is an undirected networkx graph. Give a DiGraph or, if no "
            "direction is known, CausalGraph(undirected_edges=graph.edges)."
        )
    listed = {node: text for node, text in graph.nodes(data="columns") if isinstance(text, str)}
    blocks = {node: json.loads(text) for node, text in listed.items() if text.startswith("[")}
    parts = Parts(read_names(graph, role), blocks=blocks)
    for a, b, directed in graph.edges(data="directed", default=True):
        edges = parts.edges if directed else parts.undirected_edges
        edges.append(_read_pair((a, b), role))
    return parts


def _parse_text(text: str, role: str) -> Parts:
    parts = Parts()
    for statement in filter(None, map(str.strip, re.split(r"[;\r\n]", text))):
        tokens = _LINK.split(statement)
        names = [name.strip() for name in tokens[::2]]
        if not all(names):
            raise ValueError(f"In {role}, {statement!r} lacks a name on one side of an edge.")
        parts.nodes.extend(names)
        for (a, b), link in zip(pairwise(names), tokens[1::2], strict=True):
            forward, backward = link[-1] in ">→", link[0] in "<←"
            if forward and backward:
                raise ValueError(
                    f"In {role}, {statement!r} has a two-headed arrow. Write "
                    f"'{a} -- {b}' for an edge whose direction is unknown."
                )
            edges = parts.edges if forward or backward else parts.undirected_edges
            edges.append((b, a) if backward else (a, b))
    return parts
