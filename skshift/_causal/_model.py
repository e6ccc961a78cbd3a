"""A causal model of one sample: P(x) = Π P(node | parents), one fitted mechanism a factor."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from skshift._causal._base import Mechanism
from skshift._causal._block import RowBlock
from skshift._data import Floats, Name, Names, Parents


class Pending(NamedTuple):
    """A column that has not been drawn, so that a statistic can average over it exactly."""

    mechanism: Mechanism
    parents: Parents
    n_replicates: int


@dataclass(frozen=True, eq=False)
class Conditional:
    """One factor: the ``mechanism`` that makes ``members`` of ``node`` from ``parents``."""

    node: Name
    members: Names
    parents: Names
    mechanism: Mechanism | RowBlock


class Relatives(NamedTuple):
    """The positions of a model's factors, by how they stand to one node."""

    ancestors: list[int]
    own: list[int]
    descendants: list[int]
    unrelated: list[int]


@dataclass(frozen=True, eq=False)
class CausalModel:
    """The factors of a joint distribution, causes first."""

    conditionals: tuple[Conditional, ...]

    def relatives(self, node: Name) -> Relatives:
        factors = self.conditionals
        own = [k for k, factor in enumerate(factors) if factor.node == node]
        needed = {parent for k in own for parent in factors[k].parents}
        reached = {name for k in own for name in factors[k].members}
        ancestors, descendants = [], []
        for k in reversed(range(own[0])):
            if needed.intersection(factors[k].members):
                ancestors.append(k)
                needed.update(factors[k].parents)
        for k in range(own[-1] + 1, len(factors)):
            if reached.intersection(factors[k].parents):
                descendants.append(k)
                reached.update(factors[k].members)
        unrelated = sorted(set(range(len(factors))).difference(ancestors, own, descendants))
        return Relatives(ancestors, own, descendants, unrelated)

    def draw(
        self,
        given: Mapping[Name, Any],
        positions: Iterable[int],
        u: Floats,
        n_replicates: int = 1,
        pending: int | None = None,
    ) -> dict[Name, Any]:
        """Return the ``given`` columns and those of the factors at ``positions``, drawn in turn.

        Factor k turns the uniform numbers ``u[k]`` into values. The one at ``pending`` is not
        drawn.
        """
        columns = dict(given)
        for k in positions:
            members, mechanism = self.conditionals[k].members, self.conditionals[k].mechanism
            parents = [columns[name] for name in self.conditionals[k].parents]
            if isinstance(mechanism, RowBlock):
                columns.update(zip(members, mechanism.pick(u[k]), strict=True))
            elif k == pending:
                columns[members[0]] = Pending(mechanism, parents, n_replicates)
            else:
                columns[members[0]] = mechanism.draw(parents, u[k], n_replicates)
        return columns
