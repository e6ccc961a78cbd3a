"""Each mechanism's contribution to each row's target value.

A row is taken as new. Its noise is recovered under the new mechanisms and replayed under each
coalition.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skshift._attribution._answer import Answer
from skshift._attribution._game import ROW_COUNT, Game, Roles
from skshift._attribution._network import Network
from skshift._attribution._question import Question
from skshift._attribution._replay import replay_of
from skshift._attribution._simulation import Pass, summarise_pass, uniforms
from skshift._causal import RowBlock
from skshift._comparison import FitCache, Workers
from skshift._data import Column, Floats, Name
from skshift._measures import Moments, as_numbers
from skshift._numerics import chunks, distinct_rows
from skshift._shapley import CoalitionPlan
from skshift.statistics import Statistic

#: Replays of a row whose noise is left open, as a category's is. A row's error from them is at
#: most a sixth of one replay's, and averages out over a segment.
_COUPLINGS = 32
#: Values that are replayed at a time, which keeps them in the processor's cache.
_CHUNK_VALUES = 32_768
#: Draws that find how often a coalition's target is present, within 0.4 points.
_PRESENCE_DRAWS = 16_384


def explain_rows(
    answer: Answer, statistic: Statistic, columns: Mapping[Name, Column], cache: FitCache
) -> Floats:
    """Each node's contribution to each row's target value, averaged over orientations.

    What the rows' check added to an attribution of the mean is spread evenly over the rows.
    """
    cache = cache.with_folds(in_time=answer.question.study.blocks is not None)
    study, nodes = cache.study, [node for node in answer.table.index if node != ROW_COUNT]
    target = study.columns[answer.question.measure.columns[0]]
    numbers = statistic.numbers(target)
    of_mean = Question.of(study, Moments("mean", target, numbers), "mean")
    total = np.zeros((len(columns[target.name].values), len(nodes)), order="F")
    for fitted in dict.fromkeys(answer.attributions):
        graph = answer.graphs[answer.attributions.index(fitted)]
        roles = replace(Roles.of(study, graph, (target.name,)), linear=fitted.roles.linear)
        roles = roles.with_players(fitted.roles.players)
        share = answer.attributions.count(fitted) / len(answer.attributions)
        if roles.players:
            game = Game(of_mean, roles)
            models = game.fit_models(cache, answer.settings.mends_learners)
            plan = game.plan(answer.settings.max_coalitions)
            replays = _Replays(game, Network.of(*models, roles.players), plan, numbers)
            places = [nodes.index(node) for node in roles.players]
            total[:, places] += share * replays.shapley_values(columns, cache.workers)
        if answer.question.measure.is_mean:
            total += share * np.array([fitted.added.get(node, 0.0) for node in nodes])
    return total


class _Replays:
    """The Shapley values of rows, in a game whose measure is the target's mean."""

    def __init__(
        self, game: Game, network: Network, plan: CoalitionPlan, numbers: Floats | None
    ) -> None:
        study, self._network, self._numbers = game.question.study, network, numbers
        self._target, self._seed = game.question.measure.columns[0], study.seed
        masks = self._network.masks(plan.coalitions)
        order = sorted(range(len(masks)), key=masks.__getitem__)
        self._masks, self._coefficients = [masks[k] for k in order], plan.coefficients[:, order]
        target = study.columns[self._target]
        self._centre = float(np.nanmean(as_numbers(target.values, numbers)))
        # A missing target counts for nothing, so present ones count for more.
        self._present: Floats = np.ones(len(masks))
        if target.missing.any():
            spec = Pass(1, _PRESENCE_DRAWS, (self._seed, 2))
            summaries = summarise_pass(self._network, game.question.measure, spec, self._masks)
            self._present = summaries[:, 0, 0]
        random = any(
            isinstance(mechanism, RowBlock) or mechanism.jumps
            for step in self._network.steps
            for mechanism in step.mechanisms
        )
        self._n_couplings = _COUPLINGS if random else 1

    def shapley_values(self, columns: Mapping[Name, Column], workers: Workers) -> Floats:
        """Return an array of shape (rows, players)."""
        names = [name for step in self._network.steps for name in step.members]
        # Randomness comes from a row's own values, so other rows cannot affect it.
        first, inverse, hashes = distinct_rows([columns[name].values for name in names])
        widest = max(1, *(columns[name].n_levels // 16 for name in names))
        step = max(16, _CHUNK_VALUES // (self._n_couplings * widest))
        pieces = chunks(len(first), step)
        tasks = [({n: columns[n].values[first[p]] for n in names}, hashes[p]) for p in pieces]
        small = len(tasks) * len(self._masks) < 64
        parts = workers.run(_Replays._of_rows, tasks, (self,), "Explaining rows", small)
        return np.concatenate(parts)[inverse]

    def _streams(self, hashes: NDArray[np.uint64]) -> Floats:
        """One stratified set of couplings, shifted at random for each row and step."""
        n_steps = len(self._network.steps)
        odd = np.random.default_rng(self._seed).integers(2**63, size=(n_steps, 1), dtype=np.uint64)
        shifts = (hashes * (2 * odd + 1) >> np.uint64(24)) / 2.0**40
        points = uniforms(n_steps, self._n_couplings, (self._seed, 3))
        return ((points + shifts[..., None]) % 1).reshape(n_steps, 1, -1).clip(1e-12, 1 - 1e-12)

    def _of_rows(self, rows: dict[Name, NDArray[Any]], hashes: NDArray[np.uint64]) -> Floats:
        steps, everyone, u = self._network.steps, self._masks[-1], self._streams(hashes)
        owners = np.repeat(np.arange(len(hashes)), self._n_couplings)
        seen = {name: values[None, owners] for name, values in rows.items()}
        replays = {
            k: replay_of(new, [rows[p] for p in step.parents], rows[step.members[0]], owners, u[k])
            for k, step in enumerate(steps)
            if not isinstance(new := step.mechanism(everyone), RowBlock)
        }

        def advance(k: int, mechanism: Any, parents: list[Any]) -> list[Any]:
            step = steps[k]
            is_target = step.members == (self._target,)
            untouched = all(p is seen[name] for p, name in zip(parents, step.parents, strict=True))
            if untouched and mechanism is step.mechanism(everyone) and not is_target:
                return [seen[name] for name in step.members]
            if isinstance(mechanism, RowBlock):
                return mechanism.pick(u[k])
            return [replays[k](mechanism, parents, self._numbers if is_target else None)]

        shapley = np.zeros((len(hashes), len(self._coefficients)))
        for k, columns in enumerate(self._network.run(self._masks, advance, u.shape[2])):
            value = self._value(columns[self._target]).reshape(len(hashes), -1).mean(axis=1)
            shapley += np.outer(value, self._coefficients[:, k] / self._present[k])
        return shapley

    def _value(self, target: Any) -> Floats:
        if isinstance(target, tuple):
            total, chance = target
            return total - self._centre * chance
        return np.nan_to_num(as_numbers(target, self._numbers) - self._centre)
