"""A question about a statistic, and the game that its players make of it."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from skshift._data import Bools, Floats
from skshift._model import Factorisation, Name, Names, Study
from skshift._regression import MULTIPLIERS
from skshift._shapley import CoalitionPlan, plan_coalitions
from skshift.graph import CausalGraph
from skshift.statistics._base import Finish, Measure

ROW_COUNT = "(row count)"

_ALWAYS_EXACT = 10
_MAX_PLAYERS = 500
_REPLICATE_VALUES = 2_000_000


class Estimate(NamedTuple):
    """Values with their variances, and the degrees of freedom of those."""

    values: Floats
    variances: Floats
    freedom: Floats

    def margins(self, confidence: float) -> Floats:
        return stdtrit(self.freedom, (1 + confidence) / 2) * np.sqrt(self.variances)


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

    def observed(self, n_replicates: int = 1) -> Floats:
        """The statistic of the raw old and new samples, of shape (2, replicates)."""
        multipliers = MULTIPLIERS[:n_replicates] if n_replicates > 1 else None
        summaries = np.array([self._observe(sample, multipliers) for sample in (0, 1)])
        values = self.measure.finish(summaries, np.array([False, True]))
        return values * np.array(self.study.samples.totals)[:, None] ** self.measure.is_total


@dataclass(frozen=True, eq=False)
class Game:
    """The ``players`` take the old or the new mechanism; the other ``nodes`` a pooled one.

    ``nodes`` are those that the measure depends on, causes first, and the players are in that
    order. A total has the row count as one more player. ``linear`` players are fitted linearly.
    """

    question: Question
    nodes: dict[Name, Factorisation]
    players: Names = ()
    linear: frozenset[Name] = frozenset()

    @classmethod
    def of(
        cls, question: Question, graph: CausalGraph, linear: frozenset[Name] = frozenset()
    ) -> "Game":
        study = question.study
        ancestry = study.ancestry(graph, question.measure.columns)
        return cls(
            question, {node: study.factorisation(graph, node) for node in ancestry}, (), linear
        )

    def with_players(self, players: set[Name]) -> "Game":
        return replace(self, players=tuple(node for node in self.nodes if node in players))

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
        """What steps in the statistic add, given the ``spread`` of its smoothed values.

        A value that lies near a step lands on either side of it, in the sample and in truth.
        """
        gap = self.question.measure.gap
        return min(gap**2 / 6, gap * spread) * np.sum(plan.coefficients**2, axis=1)

    def values(self, summaries: Floats, coalitions: Bools, finish: Finish | None = None) -> Floats:
        """Each coalition's value in each replicate, less that of the first, the empty one."""
        measure = self.question.measure
        own = [measure.columns[0] in self.nodes[player].members for player in self.players]
        renewed = coalitions[:, np.flatnonzero(own)].sum(axis=1) > 0
        values = (finish or measure.finish)(summaries, renewed)
        if measure.is_total:
            totals = np.array(self.question.study.samples.totals)
            values = values * totals[coalitions[:, -1].astype(int), None]
        if not np.isfinite(values).all():
            raise ValueError(
                f"`statistic` is not finite for {measure.columns[0]!r} under some mix of old and "
                "new mechanisms, so its change cannot be shared out. Choose one that always is."
            )
        return values - values[0]
