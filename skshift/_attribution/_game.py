"""The cooperative game of Budhathoki et al. (2021), whose players are mechanisms.

A coalition S takes the new mechanism for its players and the old one for the others. Its value
v(S) is the target's statistic under that mix, less that under the old mechanisms. Player j gets

    φ_j = Σ_{S ∌ j} |S|! (n − |S| − 1)! / n! × (v(S ∪ j) − v(S)),

which is linear in the values: φ = ``plan.coefficients`` @ v.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from skshift._attribution._question import Question
from skshift._causal import CausalModel, Hint
from skshift._comparison import Factorisation, FitCache, Study, fit_causal_models
from skshift._data import Bools, Column, Floats, Name, Names
from skshift._measures import Finish
from skshift._numerics import INDEPENDENT, Dependence, step_variance
from skshift._shapley import CoalitionPlan, plan_coalitions
from skshift._types import CountOrAuto
from skshift.graph import CausalGraph

#: Up to this many players every coalition is valued. Each one more doubles the cost.
_ALWAYS_EXACT = 10
#: Beyond, this many coalitions are sampled, or this many a player. The error of sampling is counted
#: in the intervals, and benchmarks.scale reports its size.
_SAMPLED, _SAMPLED_PER_PLAYER = 512, 8
#: The stated limit, at which a fit takes minutes.
_MAX_PLAYERS = 500


@dataclass(frozen=True, eq=False)
class Roles:
    """The part that each node takes.

    Attributes
    ----------
    nodes : dict
        The nodes that the statistic depends on, causes first, with their columns and parents.
    above : dict
        Each node's ancestors.
    players : tuple
        Nodes with an old and a new mechanism. Every other node has one, fitted on both samples.
    others : tuple
        Nodes that do not play but may have changed. Each gets a first-order estimate.
    linear : set
        Nodes whose samples do not overlap, and are compared by their linear fits.
    blind : set
        Nodes whose samples do not overlap and are not linear, so that nothing compares them.
    dependences : dict
        How each node's residuals depend on each other in time.
    """

    nodes: dict[Name, Factorisation]
    above: dict[Name, frozenset[Name]]
    players: Names = ()
    others: Names = ()
    linear: frozenset[Name] = frozenset()
    blind: frozenset[Name] = frozenset()
    dependences: dict[Name, Dependence] = field(default_factory=dict)

    @classmethod
    def of(cls, study: Study, graph: CausalGraph, columns: Names) -> "Roles":
        """The nodes that these columns depend on, none of which plays yet."""
        nodes = {node: study.factorisation(graph, node) for node in study.ancestry(graph, columns)}
        return cls(nodes, {node: frozenset(graph.ancestors(node)) for node in nodes})

    def with_players(self, players: Collection[Name]) -> "Roles":
        others = tuple(node for node in self.others if node not in players)
        return replace(self, players=tuple(n for n in self.nodes if n in players), others=others)

    def is_shifted(self, node: Name) -> bool:
        """Whether some player lies above the node, so that coalitions move its parents."""
        return not self.above[node].isdisjoint(self.players)


@dataclass(frozen=True, eq=False)
class Game:
    """A question, with the roles of its nodes."""

    question: Question
    roles: Roles

    @property
    def names(self) -> Names:
        """The players, and for a total its volume as one more."""
        return (*self.roles.players, *self.question.volume)

    def dependences(self, names: Names) -> list[Dependence]:
        return [self.roles.dependences.get(name, INDEPENDENT) for name in names]

    def plan(self, budget: CountOrAuto) -> CoalitionPlan:
        """The coalitions to value, the empty one first, and their Shapley coefficients."""
        n_players = len(self.names)
        if n_players > _MAX_PLAYERS:
            raise ValueError(
                f"There are {n_players} players and the limit is {_MAX_PLAYERS}. Join columns "
                "into blocks, or name unchanged nodes in `invariant`."
            )
        if budget == "auto":
            sampled = max(_SAMPLED, _SAMPLED_PER_PLAYER * n_players)
            budget = 2**n_players if n_players <= _ALWAYS_EXACT else sampled
        return plan_coalitions(n_players, budget, self.question.study.seed)

    def fit_models(self, cache: FitCache, mended: bool) -> tuple[CausalModel, CausalModel]:
        """The old and the new causal model, which differ in the players' mechanisms alone.

        With ``mended``, the default ladder fits what a user's regressor leaves.
        """
        measure, roles = self.question.measure, self.roles

        def hint(members: Names, parents: Sequence[Column]) -> Hint | None:
            return measure.hint(parents) if members == measure.columns[:1] else None

        return fit_causal_models(
            cache, roles.nodes, roles.players, linear=roles.linear, mended=mended, hint=hint
        )

    def rounding_variance(self, plan: CoalitionPlan, spread: float) -> Floats:
        """What steps in the statistic add to each player's variance, each value rounding alone."""
        each = step_variance(self.question.measure.gap, spread)
        return each * np.sum(plan.coefficients**2, axis=1)

    def renewed(self, coalitions: Bools) -> Bools:
        """Whether the target's own mechanism is the new one, in each coalition."""
        target = self.question.measure.columns[0]
        own = [target in self.roles.nodes[player].members for player in self.roles.players]
        return coalitions[:, np.flatnonzero(own)].sum(axis=1) > 0

    def sizes(self, coalitions: Bools) -> Floats:
        """What multiplies each coalition's mean: for a total its volume, and else 1."""
        if not self.question.measure.is_total:
            return np.ones(len(coalitions))
        return np.array(self.question.study.samples.totals)[1 * coalitions[:, -1]]

    def values(self, summaries: Floats, coalitions: Bools, finish: Finish | None = None) -> Floats:
        """Each coalition's value in each replicate, less that of the first, the empty one."""
        measure = self.question.measure
        values = (finish or measure.finish)(summaries, self.renewed(coalitions))
        values = values * self.sizes(coalitions)[:, None]
        if not np.isfinite(values).all():
            raise ValueError(
                f"`statistic` is not finite for {measure.columns[0]!r} under some mix of old and "
                "new mechanisms, so its change cannot be shared out. Choose one that always is."
            )
        return values - values[0]
