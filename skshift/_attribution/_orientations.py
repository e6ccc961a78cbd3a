"""Attributions across the orientations of a partly directed graph."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from skshift._attribution._attribute import Attribution
from skshift._data import Floats, Name
from skshift.graph import CausalGraph


@dataclass(frozen=True, eq=False)
class Orientations:
    """How the answer depends on the directions that the graph leaves open.

    Attributes
    ----------
    graphs : list of CausalGraph
        The orientations that were covered.
    exhaustive : bool
        Whether these are all of them, rather than a sample.
    attributions : DataFrame
        One row an orientation and one column a node.
    settle_first : tuple or None
        The undirected edge whose direction explains most of the disagreement, if there is any.
    """

    graphs: list[CausalGraph]
    exhaustive: bool
    attributions: pd.DataFrame
    settle_first: tuple[Name, Name] | None

    @property
    def n_orientations(self) -> int:
        return len(self.graphs)


def _by_node(answers: Sequence[Attribution], index: pd.Index) -> tuple[Floats, Floats]:
    """Values (orientations, nodes), 0 for bystanders, and limits (2, orientations, nodes)."""
    values = np.zeros((len(answers), len(index)))
    limits = np.full((2, *values.shape), np.nan)
    position = {node: k for k, node in enumerate(index)}
    for k, answer in enumerate(answers):
        columns = [position[name] for name in answer.names]
        values[k, columns], limits[:, k, columns] = answer.values, answer.limits
    return values, limits


def _settle_first(
    graph: CausalGraph, graphs: Sequence[CausalGraph], values: Floats
) -> tuple[Name, Name] | None:
    spread = values - values.mean(axis=0)
    best, most = None, 1e-12 * np.sum(values**2)
    for a, b in graph.undirected_edges:
        forward = np.array([a in each.parents(b) for each in graphs])
        if 0 < forward.sum() < len(graphs):
            explained = np.sum(spread[forward].sum(axis=0) ** 2) / (forward.var() * len(graphs))
            if explained > most:
                best, most = (a, b), explained
    return best


def across_orientations(
    graph: CausalGraph,
    graphs: list[CausalGraph],
    exhaustive: bool,
    answers: Sequence[Attribution],
    index: pd.Index,
) -> tuple[pd.DataFrame, Orientations | None]:
    """Return the mean attribution with limits that hold in every orientation, and the ranges."""
    values, limits = _by_node(answers, index)
    bounded = ~np.isnan(limits[0]).all(axis=0)
    low, high = np.where(np.isnan(limits), values, limits)
    table = pd.DataFrame(
        {
            "attribution": values.mean(axis=0),
            "low": np.where(bounded, low.min(axis=0), np.nan),
            "high": np.where(bounded, high.max(axis=0), np.nan),
        },
        index,
    )
    if not graph.undirected_edges:
        return table, None
    verdicts = (low > 0).astype(int) - (high < 0)
    table = table.assign(
        min=values.min(axis=0), max=values.max(axis=0), holds=(verdicts == verdicts[0]).all(axis=0)
    )
    each = pd.DataFrame(values, columns=index).rename_axis("orientation")
    return table, Orientations(graphs, exhaustive, each, _settle_first(graph, graphs, values))
