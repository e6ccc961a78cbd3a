"""Estimates of a game's attributions, before any node is taken to be unchanged."""

from dataclasses import dataclass, replace

import numpy as np

from skshift._attribution._cell_table import CellTable
from skshift._attribution._cell_values import reweighted_values, row_scores, value_cells
from skshift._attribution._checks import check_nodes, corrections, own_effects
from skshift._attribution._game import Game, Roles
from skshift._attribution._network import Network
from skshift._attribution._robust import robust_estimate
from skshift._attribution._settings import Settings
from skshift._attribution._simulation import choose_effort, simulate
from skshift._attribution._totals import count_variances
from skshift._comparison import FitCache
from skshift._data import N_FOLDS, Floats, Name
from skshift._numerics import (
    MULTIPLIERS,
    Dependence,
    Estimate,
    FoldLayout,
    Replicated,
    dependence_of,
    estimate_each,
    strongest,
    totals_by,
)


@dataclass(frozen=True, eq=False)
class Estimates:
    """One estimate for each of a game's ``names``, and then for each of its other nodes.

    Attributes
    ----------
    unbalanced : Replicated
        The estimates if every one of them may have changed.
    unchecked : array
        What the players' mechanisms give before the check against the rows.
    passed : array of shape (players, others)
        Taking another node's effect to be less than its estimate hands these shares of the
        difference to the players above it.
    further : Estimate
        The variances that replicates do not show, with their degrees of freedom.
    count_variances : array
        The part of those that comes from the row counts of a total.
    layout : FoldLayout
        What the folds are.
    dependences : list
        How each estimate's own rows depend on each other in time.
    sampling : Estimate or None
        Their sampling error, where the rows' scores give it more precisely than replicates do.
    """

    unbalanced: Replicated
    unchecked: Floats
    passed: Floats
    further: Estimate
    count_variances: Floats
    layout: FoldLayout
    dependences: list[Dependence]
    sampling: Estimate | None = None

    def with_errors(self, coefficients: Floats | None = None) -> Estimate:
        """The estimates with all of their error, or these square combinations of them."""
        combined = (
            self.unbalanced if coefficients is None else self.unbalanced.combine(coefficients)
        )
        estimate = self.sampling or combined.estimate(self.layout, self.dependences)
        return estimate.widened(self.further.variances, self.further.freedom)

    def of_total(self, total: Replicated) -> Estimate:
        """The error of one quantity to which all nodes contribute."""
        return total.estimate(self.layout, [strongest(self.dependences)])

    @property
    def others_unchanged(self) -> Floats:
        """The coefficients that give the players' estimates if the others' effects are 0."""
        n_players, n_others = self.passed.shape
        return np.pad(np.hstack([np.eye(n_players), self.passed]), ((0, n_others), (0, 0)))


def _fallible_nodes(roles: Roles, network: Network) -> list[Name]:
    """The players and blind nodes whose mechanisms may misfit the rows."""
    modelled = {s.node for s in network.steps if not all(m.repeats_rows for m in s.mechanisms)}
    blind = [node for node in roles.nodes if node in roles.blind and roles.is_shifted(node)]
    return [node for node in roles.players if node in modelled] + blind


def _gather(
    game: Game,
    players: Replicated,
    further: Estimate,
    correction: Replicated | None = None,
    others: Replicated | None = None,
    passed: Floats | None = None,
) -> Estimates:
    """Put the players' values, the correction of those, and the others' effects in one vector."""
    n_players, n_others = len(game.names), len(game.roles.others)
    places = np.eye(n_players + n_others)
    of_players, of_others = places[:, :n_players], places[:, n_players:]
    passed = np.zeros((n_players, n_others)) if passed is None else passed
    unbalanced = players.combine(of_players)
    unchecked = unbalanced.values
    if correction is not None:
        unbalanced += correction.combine(of_players)
    if others is not None:
        # Without a correction, the players still hold what shared fits passed up to them.
        returned = of_players @ passed if correction is None else 0.0
        unbalanced += others.combine(of_others - returned)
    counts = count_variances(game, unbalanced.values)
    further = Estimate.exact(unbalanced.values).widened(
        np.pad(further.variances, (0, n_others)),
        np.pad(further.freedom, (0, n_others), constant_values=np.inf),
    )
    layout, dependences = (
        game.question.study.layout,
        game.dependences((*game.names, *game.roles.others)),
    )
    return Estimates(
        unbalanced, unchecked, passed, further.widened(counts), counts, layout, dependences
    )


def _errors_of_scores(game: Game, values: Floats, scores: Floats) -> Estimates:
    """Estimates for a game's players and other nodes, from what each row adds to them."""
    study, names = game.question.study, (*game.names, *game.roles.others)
    dependences = [
        strongest([of_node, dependence_of(own, study.samples)])
        for own, of_node in zip(scores, game.dependences(names), strict=True)
    ]
    by_fold = np.array([totals_by(study.folds, own, N_FOLDS) for own in scores])
    moves = by_fold @ (MULTIPLIERS[1:] - 1).T
    counts = count_variances(game, values)
    return Estimates(
        unbalanced=Replicated(values, np.array([moves, moves]), np.zeros((len(names), 0))),
        unchecked=values,
        passed=np.zeros((len(game.names), len(game.roles.others))),
        further=Estimate.exact(values).widened(counts),
        count_variances=counts,
        layout=study.layout,
        dependences=dependences,
        sampling=estimate_each(values, scores, study.samples, dependences),
    )


def count_game(game: Game, table: CellTable, settings: Settings) -> Estimates:
    """The exact values of a game of tables, in which the other nodes play too."""
    samples, names = game.question.study.samples, (*game.names, *game.roles.others)
    whole = Game(game.question, game.roles.with_players(names))
    plan, order = whole.plan(settings.max_coalitions), [whole.names.index(n) for n in names]
    if samples.summary:
        coalitions = reweighted_values(whole, table, plan)
        scores: Floats = np.zeros((len(names), len(samples.is_new)))
    else:
        found = value_cells(whole, table, plan)
        coalitions, scores = found.values, row_scores(table, found, samples)
    estimates = _errors_of_scores(game, (plan.coefficients @ coalitions)[order], scores[order])
    further = estimates.further.widened(plan.sampling_variance(coalitions)[order])
    if not game.roles.others:
        return replace(estimates, further=further)
    unchecked, plan = np.zeros(len(names)), game.plan(settings.max_coalitions)
    if game.names:
        alone = value_cells(game, table.pooling(game.roles.others), plan)
        unchecked[: len(game.names)] = plan.coefficients @ alone.values
    return replace(estimates, further=further, unchecked=unchecked)


def estimate_game(game: Game, cache: FitCache, settings: Settings, with_errors: bool) -> Estimates:
    """Fit the mechanisms, value the coalitions, take Shapley values, and check against the rows."""
    roles, plan = game.roles, game.plan(settings.max_coalitions)
    further = Estimate.exact(np.zeros(len(game.names)))
    if settings.method == "robust" and game.names:
        further = robust_estimate(game, plan, cache.workers)
    if settings.method == "robust" and not roles.others:
        return _gather(game, Replicated.exact(further.values, N_FOLDS), further)

    # 1. Fit each player's old and new mechanism, and one for each other node.
    models = game.fit_models(cache, settings.mends_learners)
    network = Network.of(*models, roles.players)
    effort = choose_effort(game, network, plan.coalitions, settings.n_draws)
    effort = effort if with_errors else replace(effort, n_replicates=1)

    # 2. Draw the target under each coalition, and combine the values into Shapley values.
    players = Replicated.exact(further.values, effort.n_replicates)
    if settings.method != "robust" and game.names:
        summaries, values = simulate(game, network, plan.coalitions, effort, cache.workers)
        players = values.combine(plan.coefficients)
        further = further.widened(plan.sampling_variance(values.values))
        further = further.widened(game.rounding_variance(plan, values.spread))

    # 3. Measure what the mechanisms miss of the rows. That corrects the players, and estimates
    #    the effects of the other nodes.
    corrects = settings.method == "auto" and bool(roles.players)
    nodes = [*roles.others, *(_fallible_nodes(roles, network) if corrects else ())]
    checks = check_nodes(game, models, plan, nodes, cache, effort)
    correction = corrections(game, plan, summaries, checks) if corrects and checks else None
    if not roles.others:
        return _gather(game, players, further, correction)
    of_others = checks[: len(roles.others)]
    passed = np.column_stack([check.upstream * (1 - check.visible) for check in of_others])
    return _gather(game, players, further, correction, own_effects(game, of_others), passed)
