"""The exact Shapley values of a game of tables, and what each row adds to their error.

Write h_S(s) = ∇f · (μ(s) − Σ P_S μ) for how a state's means differ from a coalition's, in the
statistic's units, and φ = Σ_S a_S v(S) for a Shapley value. To first order, a row of weight w moves

    log θ by w / (its outcome's weight) − w / (its cell's weight),   φ by Σ_S a_S P_S(s) h_S(s),
    μ by w × (its terms − μ) / (its cell's weight),                  φ by Σ_S a_S P_S(s) ∇f,

where the second column is per unit of the first, and is summed over the coalitions and states that
read the row's table. This is the delta method.
"""

from dataclasses import dataclass

import numpy as np

from skshift._attribution._cell_table import CellTable, NodeTable, sums_by_sample
from skshift._attribution._game import Game
from skshift._data import Bools, Floats, Ints, Samples
from skshift._numerics import chunks, totals_by
from skshift._shapley import CoalitionPlan

#: Coalitions times states that are valued at a time, which bounds memory.
_CHUNK_VALUES = 1_000_000
#: The step of the statistic's numerical slope, as a share of each term's spread.
_STEP = 1e-4
#: A row that holds more of its cell's weight than this is alone there.
_ALONE = 0.99


@dataclass(frozen=True, eq=False)
class CellValues:
    """Each coalition's value, and the Shapley values' derivatives.

    Those by log θ are (ancestors, 2 tables, players, states), and those by μ are (2 tables, terms,
    players, states).
    """

    values: Floats
    by_chance: Floats
    by_mean: Floats


def _slopes(table: CellTable, means: Floats) -> Floats:
    """∇f at each coalition's means, by central differences."""
    steps = _STEP * np.maximum(table.terms.std(axis=1), 1e-300)
    steps[0] = _STEP  # the share of present values, which may not vary
    renewed = np.ones(len(means), dtype=bool)
    up, down = (table.finish(means[:, None] + s * np.diag(steps), renewed) for s in (1, -1))
    return np.nan_to_num(up - down) / (2 * steps)


def _choices(game: Game, table: CellTable, plan: CoalitionPlan) -> Bools:
    """Which nodes take the new table, in each coalition. One that does not play is pooled."""
    choices = np.zeros((len(plan.coalitions), len(table.nodes)), dtype=bool)
    places = [list(table.nodes).index(player) for player in game.roles.players]
    choices[:, places] = plan.coalitions[:, : len(places)]
    return choices


def _state_shares(table: CellTable, choices: Bools) -> Floats:
    chances = table.state_chances(choices)
    return chances / np.maximum(chances.sum(axis=1, keepdims=True), 1e-300)


def reweighted_values(game: Game, table: CellTable, plan: CoalitionPlan) -> Floats:
    """Each coalition's value for any statistic: that of the rows, with each cell's weight P_S."""
    study, measure, target = game.question.study, game.question.measure, table.of_target
    values, summaries = study.columns[measure.columns[0]].values[None], []
    of_sources = np.take_along_axis(target.total(target.cell_weights), target.source, axis=0)
    within = study.samples.weights / of_sources[:, table.states]
    used = (target.source[:, table.states] == study.samples.is_new) | target.pooled
    for choice in _choices(game, table, plan):
        of_cells = sums_by_sample(target.cells, _state_shares(table, choice[None]))[0]
        rows = np.flatnonzero(used[int(choice[-1])] & (of_cells[table.states] > 0))
        weights = of_cells[table.states[rows]] * within[int(choice[-1]), rows]
        summaries.append(measure.summarise([values[:, rows]], weights[None] / weights.mean()))
    return game.values(np.array(summaries), plan.coalitions)[:, 0]


def state_contributions(game: Game, table: CellTable, plan: CoalitionPlan) -> Floats:
    """Each state's part in each node's Shapley value of a mean or a total: (players, states).

    Rates count by how far they lie from the mean of both samples, so that a state which grows
    at the usual rate has no effect of mix.
    """
    choices, sizes = _choices(game, table, plan), game.sizes(plan.coalitions)
    renewed, found = np.ones(2, dtype=bool), np.zeros((len(game.names), table.weights.shape[1]))
    rates = np.nan_to_num(table.finish(table.means.swapaxes(1, 2), renewed))
    present = np.ones(rates.shape) if game.question.measure.is_total else table.means[:, 0]
    level = np.sum(table.weights * present * rates) / np.sum(table.weights * present)
    for choice, size, coefficients in zip(choices, sizes, plan.coefficients.T, strict=True):
        shares = _state_shares(table, choice[None])[0] * present[int(choice[-1])]
        own = shares / shares.sum() * (rates[int(choice[-1])] - level)
        found += np.outer(coefficients, size * own)
    return found


def value_cells(game: Game, table: CellTable, plan: CoalitionPlan) -> CellValues:
    """Value the coalitions of a statistic that is a function of means."""
    choices, sizes = _choices(game, table, plan), game.sizes(plan.coalitions)
    n_states = table.weights.shape[1]
    summaries = np.empty((len(choices), len(table.terms)))
    by_chance = np.zeros((len(table.chances), 2, len(game.names), n_states))
    by_mean = np.zeros((2, len(table.terms), len(game.names), n_states))
    for renewed in (0, 1):
        members = np.flatnonzero(choices[:, -1] == renewed)
        for part in (members[p] for p in chunks(len(members), _CHUNK_VALUES // n_states + 1)):
            chances = _state_shares(table, choices[part])
            summaries[part] = means = chances @ table.means[renewed].T
            slopes, shares = _slopes(table, means), plan.coefficients[:, part] * sizes[part]
            by_mean[renewed] += (slopes.T[:, None] * shares) @ chances
            gaps = slopes @ table.means[renewed] - np.sum(slopes * means, axis=1, keepdims=True)
            for node, choice in enumerate(choices[part, :-1].T):
                by_chance[node] += np.array([shares * ~choice, shares * choice]) @ (chances * gaps)
    values = game.values(summaries[:, None], plan.coalitions, table.finish)[:, 0]
    return CellValues(values, by_chance, by_mean)


def _by_source(node: NodeTable, codes: Ints, derivatives: Floats) -> Floats:
    """Sum derivatives (2 tables, players, states) by code, for the sample whose rows make them."""
    of_samples = [np.sum(derivatives * (node.source == k)[:, None], axis=0) for k in (0, 1)]
    return node.total(np.array([[totals_by(codes, d)[codes] for d in own] for own in of_samples]))


def _over(sums: Floats, weights: Floats) -> Floats:
    """Sums (samples, players, states) over weights, as (players, samples × states)."""
    return np.hstack(list(sums / np.where(weights > 0, weights, np.inf)[:, None]))


def _residuals(table: CellTable, samples: Samples) -> Floats:
    """The rows' terms less their cell's means, over √(1 − h) for a row's share h of the cell.

    That undoes the pull of a row on its own mean (HC2: MacKinnon and White, 1985). A row that is
    alone takes instead how its cell's change differs from the mean change, halved in variance.
    """
    node, sample = table.of_target, 1 * samples.is_new
    own = table.means[sample, :, table.states].T
    records = samples.weights if samples.counts is None else samples.weights / samples.counts
    leverage = records / node.total(node.cell_weights)[sample, table.states]
    changes = table.means[1] - table.means[0]
    changes -= (changes @ table.weights.sum(axis=0) / table.weights.sum())[:, None]
    alone = changes[:, table.states] * (2 * sample - 1) / np.sqrt(2)
    corrected = (table.terms - own) / np.sqrt(1 - np.minimum(leverage, _ALONE))
    return np.where(leverage > _ALONE, alone, corrected)


def row_scores(table: CellTable, found: CellValues, samples: Samples) -> Floats:
    """What each row adds to each player's Shapley value, as (players, rows)."""
    *ancestors, target = table.nodes.values()
    keys = table.states + table.weights.shape[1] * samples.is_new
    of_states = np.zeros((found.by_mean.shape[2], table.weights.size))
    for node, derivatives in zip(ancestors, found.by_chance, strict=True):
        of_outcomes = node.total(sums_by_sample(node.outcomes, table.weights))
        of_states += _over(_by_source(node, node.outcomes, derivatives), of_outcomes)
        of_states -= _over(_by_source(node, node.cells, derivatives), node.total(node.cell_weights))
    scores = of_states.take(keys, axis=1)
    for term, residuals in enumerate(_residuals(table, samples)):
        sums = _by_source(target, target.cells, found.by_mean[:, term])
        scores += _over(sums, target.total(target.cell_weights)).take(keys, axis=1) * residuals
    return scores * samples.weights
