"""A question about a statistic, and the game that its players make of it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from skshift._comparison import Factorisation, Study
from skshift._data import Bools, Floats, Name, Names
from skshift._measures import Finish, Measure
from skshift._numerics import MULTIPLIERS, Replicated, step_variance
from skshift._shapley import CoalitionPlan, plan_coalitions
from skshift.graph import CausalGraph

ROW_COUNT = "(row count)"

_ALWAYS_EXACT = 10
_MAX_PLAYERS = 500
_REPLICATE_VALUES = 2_000_000


@dataclass(frozen=True, eq=False)
class Question:
    """A measure on a study, and what its statistic is called."""

    study: Study
    measure: Measure
    name: str

    def _observe(self, sample: int, multipliers: Floats | None) -> Floats:
        index = np.sort(self.study.index(sample))
        values = [column.values[None] for column in self.study.take(self.measure.columns, index)]
        rows = self.study.rows(index)
        if multipliers is None:
            return self.measure.summarise(
                values, rows.weights[None] if (rows.weights != 1).any() else None
            )
        n_parts = min(len(multipliers) // 2, 1 + len(index) * len(multipliers) // _REPLICATE_VALUES)
        parts = np.array_split(multipliers, n_parts)
        return np.vstack(
            [self.measure.summarise(values, rows.weights * m[:, rows.folds]) for m in parts]
        )

    @cached_property
    def summaries(self) -> Floats:
        """The measure's summaries of the raw old and new samples, of shape (2, k)."""
        return np.array([self._observe(sample, None)[0] for sample in (0, 1)])

    @cached_property
    def _replicates(self) -> Floats:
        return self._finish(np.array([self._observe(sample, MULTIPLIERS) for sample in (0, 1)]))

    def _finish(self, summaries: Floats) -> Floats:
        values = self.measure.finish(summaries, np.array([False, True]))
        return values * np.array(self.study.samples.totals)[:, None] ** self.measure.is_total

    @property
    def observed(self) -> Floats:
        """The statistic of the raw old and new samples."""
        return self._finish(self.summaries[:, None])[:, 0]

    def change(self, n_replicates: int) -> Replicated:
        """The observed change, with its moves."""
        changes = np.diff(self._replicates[:, :n_replicates], axis=0)
        return replace(Replicated.of_runs(np.array([changes] * 2)), values=np.diff(self.observed))


@dataclass(frozen=True, eq=False)
class Game:
    """The ``players`` take the old or the new mechanism; the other ``nodes`` a pooled one.

    ``nodes`` are those that the measure depends on, causes first, with the nodes ``above`` each.
    The players are in that order, and a total has the row count as one more. ``others`` do not
    play, but may have changed. Where samples do not overlap, a node is compared as ``linear``, or
    is ``blind``. With ``mended``, the default ladder fits what a user's regressor leaves.
    """

    question: Question
    nodes: dict[Name, Factorisation]
    above: dict[Name, frozenset[Name]]
    mended: bool
    players: Names = ()
    others: Names = ()
    linear: frozenset[Name] = frozenset()
    blind: frozenset[Name] = frozenset()

    @classmethod
    def of(cls, question: Question, graph: CausalGraph, mended: bool) -> "Game":
        study = question.study
        ancestry = study.ancestry(graph, question.measure.columns)
        nodes = {node: study.factorisation(graph, node) for node in ancestry}
        return cls(question, nodes, {n: frozenset(graph.ancestors(n)) for n in nodes}, mended)

    def with_players(self, players: set[Name]) -> "Game":
        others = tuple(node for node in self.others if node not in players)
        return replace(self, players=tuple(n for n in self.nodes if n in players), others=others)

    def on(self, study: Any) -> "Game":
        """The same game on other rows; with None, on none, for a worker that has them already."""
        return replace(self, question=replace(self.question, study=study))

    @property
    def names(self) -> Names:
        return (*self.players, ROW_COUNT) if self.question.measure.is_total else self.players

    def plan(self, budget: int | str) -> CoalitionPlan:
        n_players = len(self.names)
        if n_players > _MAX_PLAYERS:
            raise ValueError(
                f"There are {n_players} players and the limit is {_MAX_PLAYERS}. Join columns "
                "into blocks, or name unchanged nodes in `invariant`."
            )
        if isinstance(budget, str):
            budget = 2**n_players if n_players <= _ALWAYS_EXACT else max(512, 8 * n_players)
        return plan_coalitions(n_players, budget, self.question.study.seed)

    def rounding_variance(self, plan: CoalitionPlan, spread: float) -> Floats:
        """What steps in the statistic add to each player's variance."""
        each = step_variance(self.question.measure.gap, spread)
        return each * np.sum(plan.coefficients**2, axis=1)

    def renewed(self, coalitions: Bools) -> Bools:
        """Whether the target's own mechanism is the new one, in each coalition."""
        target = self.question.measure.columns[0]
        own = [target in self.nodes[player].members for player in self.players]
        return coalitions[:, np.flatnonzero(own)].sum(axis=1) > 0

    def values(self, summaries: Floats, coalitions: Bools, finish: Finish | None = None) -> Floats:
        """Each coalition's value in each replicate, less that of the first, the empty one."""
        measure = self.question.measure
        values = (finish or measure.finish)(summaries, self.renewed(coalitions))
        if measure.is_total:
            totals = np.array(self.question.study.samples.totals)
            values = values * totals[coalitions[:, -1].astype(int), None]
        if not np.isfinite(values).all():
            raise ValueError(
                f"`statistic` is not finite for {measure.columns[0]!r} under some mix of old and "
                "new mechanisms, so its change cannot be shared out. Choose one that always is."
            )
        return values - values[0]
