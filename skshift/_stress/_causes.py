"""What a user's graph says about the columns that a stress test moves."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from skshift._data import MAX_LISTED
from skshift._tilting import Causes, FeatureRun
from skshift.graph import CausalGraph, read_graph


@dataclass(frozen=True, eq=False)
class StressGraph:
    """The graph, if there is one. ``causes`` has the columns that have parents in it."""

    graph: CausalGraph | None = None
    causes: dict[Hashable, Causes] = field(default_factory=dict)

    @classmethod
    def read(
        cls, graph: Any, columns: Sequence[Hashable], outcomes: Sequence[Hashable]
    ) -> "StressGraph":
        """The graph may name the outcome too, as one written for the attributor does."""
        if graph is None:
            return cls()
        outside = [name for name in outcomes if name not in columns]
        read = read_graph(graph, [*columns, *outside])
        causes: dict[Hashable, Causes] = {}
        for node in read.nodes:
            parents = tuple(name for parent in read.parents(node) for name in read.members(parent))
            members = [name for name in read.members(node) if name not in outside]
            for name in set(parents) & set(outside) if members else ():
                raise ValueError(
                    f"`graph` makes the outcome {name!r} a cause of {node!r}. Add it to X as a "
                    "column, so that it can be held in place."
                )
            causes |= dict.fromkeys(members if parents else (), Causes(node, parents))
        return cls(read, causes)

    def parents(self, names: Iterable[Hashable]) -> list[Hashable]:
        """Return the parents of any of these columns."""
        found = (self.causes[name].parents for name in names if name in self.causes)
        return list(dict.fromkeys(parent for parents in found for parent in parents))

    def absent(self, names: Iterable[Hashable]) -> list[Hashable]:
        """Return the columns about which a graph is given, and says nothing."""
        known = None if self.graph is None else set(self.graph.columns)
        return [] if known is None else [name for name in names if name not in known]

    def require_directed(self, names: Iterable[Hashable]) -> None:
        """Refuse to move a column whose parents the graph leaves open."""
        if self.graph is None:
            return
        moved = set(names)
        for edge in self.graph.undirected_edges:
            for node, other in (edge, edge[::-1]):
                if moved & set(self.graph.members(node)):
                    raise ValueError(
                        f"`graph` does not say whether {other!r} is a cause or an effect of "
                        f"{node!r}, so it is unknown whether it should follow. Direct that edge, "
                        f"or leave {node!r} out of what is stressed."
                    )

    def stages(self, names: Sequence[Hashable]) -> list[FeatureRun]:
        """Split columns, in causal order, into runs that have the same parents outside the run."""
        ordered = list(names)
        if self.graph is not None:
            ordered = self.absent(names) + [name for name in self.graph.columns if name in names]
        stages: list[FeatureRun] = []
        for name in ordered:
            parents = tuple(self.parents([name]))
            last = stages[-1] if stages else None
            if last and set(parents) - set(last.features) == set(last.parents):
                stages[-1] = FeatureRun((*last.features, name), last.parents)
            else:
                stages.append(FeatureRun((name,), parents))
        return stages


def absence_note(names: Sequence[Hashable]) -> str:
    """Say what is assumed of columns that a graph leaves out."""
    listed = ", ".join(map(str, names[:MAX_LISTED])) + (" and others" * (len(names) > MAX_LISTED))
    return f"Not in the graph, so taken to have no causes: {listed}."
