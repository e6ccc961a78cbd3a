"""A structural model with an old and a new version of some of its mechanisms."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass

from skshift.datasets._laws import Law, Values


@dataclass(frozen=True)
class Equation:
    """A node's law, ``law(new, *parents)``, where `new` picks the version."""

    node: str
    law: Callable[..., Law]
    parents: tuple[str, ...] = ()
    changed: bool = False


@dataclass(frozen=True)
class StructuralModel:
    """Equations in causal order; the last one is the target's."""

    equations: tuple[Equation, ...]

    @property
    def nodes(self) -> list[str]:
        return [equation.node for equation in self.equations]

    @property
    def edges(self) -> list[tuple[str, str]]:
        return [(parent, each.node) for each in self.equations for parent in each.parents]

    @property
    def changed(self) -> list[str]:
        return [equation.node for equation in self.equations if equation.changed]

    def simulate(
        self, coalitions: Iterable[Collection[str]], scores: Values
    ) -> Iterator[tuple[dict[str, Values], Law]]:
        """Yield every node's values and the target's law, for each set of new mechanisms.

        `scores` has a row of standard normal noise for each node. A node is drawn again
        only when its version or its parents differ from the previous coalition's.
        """
        values: dict[str, Values] = {}
        laws: dict[str, Law] = {}
        stale, previous = set(self.nodes), set[str]()
        for coalition in map(set, coalitions):
            stale |= coalition ^ previous
            for equation, noise in zip(self.equations, scores, strict=True):
                node, parents = equation.node, equation.parents
                if node in stale or stale.intersection(parents):
                    laws[node] = equation.law(node in coalition, *(values[p] for p in parents))
                    values[node] = laws[node].draw(noise)
                    stale.add(node)
            yield dict(values), laws[self.equations[-1].node]
            stale, previous = set(), coalition
