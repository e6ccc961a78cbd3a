"""Estimates of a game's attributions by each method, before any node is taken to be unchanged."""

from dataclasses import dataclass, replace

import numpy as np

from skshift._attribution._checks import check_nodes, corrections, own_effects
from skshift._attribution._game import Game
from skshift._attribution._robust import robust_estimate
from skshift._attribution._settings import Settings
from skshift._attribution._simulation import Simulation
from skshift._attribution._totals import count_variances
from skshift._comparison import Library
from skshift._data import Floats
from skshift._numerics import Estimate, Replicated


@dataclass(frozen=True, eq=False)
class Estimates:
    """One estimate for each of a game's ``names`` and then each of its ``others``.

    ``free`` lets every one of them have changed, and ``drawn`` is what the players' mechanisms
    give before any check. Taking another node's effect to be less than its
    estimate hands some of the difference to the players above it: ``passed`` has one column for
    each such node. ``apart`` holds the variances, and their freedom, that replicates do not show;
    ``count_variances`` is the part of those that comes from the row counts of a total.
    """

    free: Replicated
    drawn: Floats
    passed: Floats
    apart: Estimate
    count_variances: Floats
    n_folds: int

    def estimate(self, coefficients: Floats | None = None) -> Estimate:
        """The free estimates with all of their error, or these square combinations of them."""
        combined = self.free if coefficients is None else self.free.combine(coefficients)
        return combined.estimate(self.n_folds).widened(self.apart.variances, self.apart.freedom)

    @property
    def others_unchanged(self) -> Floats:
        """The coefficients that give the players' estimates if the others' effects are 0."""
        n_players, n_others = self.passed.shape
        return np.pad(np.hstack([np.eye(n_players), self.passed]), ((0, n_others), (0, 0)))


def estimate_game(game: Game, library: Library, settings: Settings, with_errors: bool) -> Estimates:
    """Value the coalitions, and check the mechanisms that the method or the other nodes need."""
    plan, n_players, n_others = (
        game.plan(settings.max_coalitions),
        len(game.names),
        len(game.others),
    )
    places, n_folds = np.eye(n_players + n_others), library.study.n_filled_folds
    apart = Estimate(np.zeros(len(places)), np.zeros(len(places)), np.full(len(places), np.inf))
    simulation = None
    if settings.method != "robust" or game.others:
        simulation = Simulation(game, library, plan.coalitions, settings.n_draws, with_errors)
    n_replicates = simulation.effort.n_replicates if simulation else 2
    players = Replicated.exact(np.zeros(n_players), n_replicates)
    if game.names and settings.method == "robust":
        robust = robust_estimate(game, plan, library)
        players = replace(players, values=robust.values)
        apart.variances[:n_players], apart.freedom[:n_players] = robust.variances, robust.freedom
    elif game.names:
        assert simulation is not None
        summaries, values = simulation.run()
        players = values.combine(plan.coefficients)
        apart.variances[:n_players] = plan.sampling_variance(values.values)
        apart.variances[:n_players] += game.rounding_variance(plan, values.spread)
    free, passed = players.combine(places[:, :n_players]), np.zeros((n_players, n_others))
    drawn = free.values
    if simulation is not None:
        corrects = settings.method == "auto" and bool(game.players)
        nodes = [*game.others, *(simulation.fallible_nodes if corrects else ())]
        checks = check_nodes(game, simulation.network, plan, nodes, library, simulation.effort)
        for k, check in enumerate(checks[:n_others]):
            passed[:, k] = check.upstream * (1 - check.kept)
        if corrects and checks:
            free += corrections(game, plan, summaries, checks).combine(places[:, :n_players])
        if game.others:
            # Without corrections, the players still hold what shared fits passed up to them.
            returned = places[:, :n_players] @ passed * (not corrects)
            effects = own_effects(game, checks[:n_others])
            free += effects.combine(places[:, n_players:] - returned)
    counts = count_variances(game, free.values)
    return Estimates(free, drawn, passed, apart.widened(counts), counts, n_folds)
