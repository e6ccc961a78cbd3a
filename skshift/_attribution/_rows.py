"""Each mechanism's contribution in each row.

A row is taken as new. Its noise is recovered under the new mechanisms and replayed under each
coalition.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skshift._attribution._answer import Answer
from skshift._attribution._cell_table import CellTable
from skshift._attribution._cell_values import state_contributions
from skshift._attribution._game import Game, Roles
from skshift._attribution._network import Network
from skshift._attribution._question import Question
from skshift._attribution._replay import replay_of
from skshift._attribution._simulation import Pass, summarise_pass, uniforms
from skshift._causal import RowBlock
from skshift._comparison import FitCache, Workers
from skshift._data import Column, Floats, Name, Samples
from skshift._measures import Measure, Moments, Scored
from skshift._numerics import cells_of, chunks, distinct_rows, totals_by
from skshift._shapley import CoalitionPlan
from skshift.statistics import Statistic

#: Replays of a row whose noise is left open, as a category's is. A row's error from them is at
#: most a sixth of one replay's, and averages out over a segment.
_COUPLINGS = 32
#: Values that are replayed at a time, which keeps them in the processor's cache.
_CHUNK_VALUES = 32_768
#: Draws that find how often a coalition's target is present, within 0.4 points.
_PRESENCE_DRAWS = 16_384


def _row_values(measure: Measure, columns: Sequence[Column]) -> Floats:
    """The statistic of each row alone, which is NaN if it has none."""
    n_rows = len(columns[0].values)
    means = measure.as_means(columns, Samples(np.ones(n_rows, dtype=bool), np.ones(n_rows)))
    if means is None:
        return np.full(n_rows, np.nan)
    with np.errstate(all="ignore"):
        return means.finish(means.terms.T[None], np.ones(1, dtype=bool))[0]


def is_mean_of_rows(question: Question) -> bool:
    """Whether the statistic is the mean or the total of a value that each row has by itself."""
    study, measure = question.study, question.measure
    if measure.is_mean or measure.is_total:
        return True
    if not isinstance(measure, Moments | Scored):
        return False
    values = _row_values(measure, study.take(measure.columns, slice(None)))
    weights, is_new = study.samples.weights * ~np.isnan(values), 1 * study.samples.is_new
    sums, sizes = totals_by(is_new, weights * np.nan_to_num(values)), totals_by(is_new, weights)
    observed = replace(question, estimated=None).observed
    return bool(sizes.all() and np.allclose(sums, sizes * observed, rtol=1e-6, atol=0))


def explain_rows(
    answer: Answer, statistic: Statistic, columns: Mapping[Name, Column], cache: FitCache
) -> Floats:
    """Each node's contribution in each row, averaged over orientations.

    What the rows' check added to an attribution is spread evenly over the rows.
    """
    cache = cache.with_folds(in_time=answer.question.study.blocks is not None)
    question, volume = answer.question, _new_volume(answer.question)
    graph_nodes = set(answer.graphs[0].nodes)
    nodes = [node for node in answer.table.index if node in graph_nodes]
    follows = is_mean_of_rows(question)
    if not follows:
        target = cache.study.columns[question.measure.columns[0]]
        of_mean = Moments("mean", target, statistic.numbers(target))
        question = replace(Question.of(cache.study, of_mean, "mean"), per=question.per)
    total = np.zeros((len(columns[question.measure.columns[0]].values), len(nodes)), order="F")
    for fitted in dict.fromkeys(answer.attributions):
        graph = answer.graphs[answer.attributions.index(fitted)]
        share = answer.attributions.count(fitted) / len(answer.attributions)
        roles = Roles.of(cache.study, graph, question.measure.columns)
        roles = replace(roles, linear=fitted.roles.linear).with_players(fitted.roles.players)
        game, table = Game(question, roles), fitted.table
        if roles.players:
            plan = game.plan(answer.settings.max_coalitions)
            if follows and table is not None and (table.is_ledger or question.measure.is_total):
                found = _of_segments(game, table.pooling(fitted.roles.others), plan, columns)
            else:
                models = game.fit_models(cache, answer.settings.mends_learners)
                replays = _Replays(game, Network.of(*models, roles.players), plan, statistic)
                found = replays.shapley_values(columns, cache.workers)
            places = [nodes.index(node) for node in roles.players]
            total[:, places] += share * found[:, : len(places)]
        if follows:
            added = (
                _beyond_replays(answer, statistic, cache) if fitted.added is None else fitted.added
            )
            total += share * np.array([added.get(n, 0.0) for n in nodes]) / volume
    return total


def _beyond_replays(answer: Answer, statistic: Statistic, cache: FitCache) -> dict[Name, float]:
    """What attributions that were found in another way have beyond the new rows' replays."""
    study, [fitted], [graph] = cache.study, answer.attributions, answer.graphs
    rows = np.flatnonzero(study.samples.is_new)
    columns = {column.name: column for column in study.take(graph.columns, rows)}
    plain = replace(answer, attributions=[replace(fitted, added={})])
    replays = explain_rows(plain, statistic, columns, cache)
    means = np.average(replays, axis=0, weights=study.samples.weights[rows])
    values = answer.table["attribution"].to_numpy()[: len(means)]
    return dict(zip(graph.nodes, values - means * _new_volume(answer.question), strict=True))


def _new_volume(question: Question) -> float:
    return question.study.samples.totals[1] ** question.measure.is_total


def _of_segments(
    game: Game, table: CellTable, plan: CoalitionPlan, columns: Mapping[Name, Column]
) -> Floats:
    """A row has its segment's contribution, for each unit of the new sample there.

    That of segments which vanished, and so have no new rows, is spread evenly.
    """
    study, contributions = game.question.study, state_contributions(game, table, plan)
    shares = table.weights[1] / table.weights[1].sum()
    by_unit = np.pad(contributions / np.where(shares > 0, shares, np.inf), ((0, 0), (0, 1)))
    by_unit += contributions[:, shares == 0].sum(axis=1, keepdims=True)
    names = [name for node in game.roles.nodes.values() for name in node.members][:-1]
    n_rows = len(columns[game.question.measure.columns[0]].values)
    both = (np.concatenate([study.columns[n].values, columns[n].values]) for n in names)
    codes = [pd.factorize(values, use_na_sentinel=False)[0] for values in both]
    cells = cells_of(codes, study.n_rows + n_rows)
    states = np.full(cells.max() + 1, -1)  # the padding, for a segment that fit never saw
    states[cells[: study.n_rows]] = table.states
    return by_unit.T[states[cells[study.n_rows :]]] / _new_volume(game.question)


class _Replays:
    """The Shapley values of rows, in a game whose statistic is a mean or a total of rows."""

    def __init__(
        self, game: Game, network: Network, plan: CoalitionPlan, statistic: Statistic
    ) -> None:
        study, measure = game.question.study, game.question.measure
        self._network, self._measure, self._seed = network, measure, study.seed
        self._schemas = [study.columns[name].schema() for name in measure.columns]
        target = study.columns[measure.columns[0]]
        # A category's own number is averaged over exactly, in place of being drawn.
        is_plain = isinstance(measure, Moments) and measure.integrates
        self._numbers = statistic.numbers(target) if is_plain else None
        self._centre = 0.0 if measure.is_total else float(game.question.observed.mean())
        masks = network.masks(plan.coalitions)
        order = sorted(range(len(masks)), key=masks.__getitem__)
        self._masks, self._coefficients = [masks[k] for k in order], plan.coefficients[:, order]
        self._coefficients *= game.sizes(plan.coalitions)[order] / _new_volume(game.question)
        if target.missing.any() and not measure.is_total:
            # A missing target counts for nothing, so present ones count for more.
            levels = np.array([np.nan if x is None else 0.0 for x in target.levels or ()])
            presence = Moments("mean", target, levels if target.is_categorical else None)
            spec = Pass(1, _PRESENCE_DRAWS, (self._seed, 2))
            self._coefficients /= summarise_pass(network, presence, spec, self._masks)[:, 0, 0]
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
            is_target = step.members == self._measure.columns[:1]
            untouched = all(p is seen[name] for p, name in zip(parents, step.parents, strict=True))
            if untouched and mechanism is step.mechanism(everyone) and not is_target:
                return [seen[name] for name in step.members]
            if isinstance(mechanism, RowBlock):
                return mechanism.pick(u[k])
            return [replays[k](mechanism, parents, self._numbers if is_target else None)]

        shapley = np.zeros((len(hashes), len(self._coefficients)))
        for k, columns in enumerate(self._network.run(self._masks, advance, u.shape[2])):
            value = self._value([columns[name] for name in self._measure.columns])
            shapley += np.outer(
                value.reshape(len(hashes), -1).mean(axis=1), self._coefficients[:, k]
            )
        return shapley

    def _value(self, values: list[Any]) -> Floats:
        if isinstance(values[0], tuple):
            total, chance = values[0]
            return total - self._centre * chance
        drawn = [c.with_values(v.ravel()) for c, v in zip(self._schemas, values, strict=True)]
        return np.nan_to_num(_row_values(self._measure, drawn) - self._centre)
