"""One directed graph's attributions: choose the players, value coalitions, share out, bound."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from skshift._attribution._bootstrap import bootstrap_limits
from skshift._attribution._game import Estimate, Game
from skshift._attribution._players import candidates, first_players, widened, worth_checking
from skshift._attribution._robust import refuse_untestable, robust_estimate
from skshift._attribution._simulation import Outcome, Simulation
from skshift._data import Floats
from skshift._model import Library, Study, Tests


@dataclass(frozen=True)
class Settings:
    """The attributor's parameters that shape an answer."""

    method: str
    players: str
    interval: str | None
    confidence_level: float
    n_draws: int | str
    max_coalitions: int | str
    n_resamples: int


@dataclass(frozen=True, eq=False)
class Attribution:
    """A value and two limits, which are NaN without intervals, for each of the game's names."""

    game: Game
    values: Floats
    limits: Floats


def _simulate(
    game: Game, library: Library, settings: Settings, with_errors: bool
) -> tuple[Estimate, Outcome]:
    plan = game.plan(settings.max_coalitions)
    outcome = Simulation(game, library, plan.coalitions, settings.n_draws).run(with_errors)
    if not with_errors:
        return Estimate(plan.coefficients @ outcome.values, np.zeros(0), np.zeros(0)), outcome
    estimate = outcome.combine(plan.coefficients)
    variances = estimate.variances + plan.sampling_variance(outcome.values)
    variances += game.rounding_variance(plan, outcome.spread)
    return estimate._replace(variances=variances), outcome


def _estimate(
    game: Game, library: Library, settings: Settings, with_errors: bool
) -> tuple[Estimate, Outcome | None]:
    if not game.names:
        return Estimate(np.zeros(0), np.zeros(0), np.zeros(0)), None
    if settings.method == "robust":
        return robust_estimate(game, game.plan(settings.max_coalitions), library), None
    return _simulate(game, library, settings, with_errors)


def _values_alone(settings: Settings, game: Game, study: Study) -> Floats:
    return _estimate(game.on(study), Library(study, n_jobs=1), settings, False)[0].values


def attribute(
    game: Game,
    status: pd.Series,
    observed_change: float,
    tests: Tests,
    library: Library,
    settings: Settings,
) -> Attribution:
    """Share out the change among the mechanisms of ``game``, which has no players yet."""
    if settings.method == "robust":
        refuse_untestable(game, status, tests)
    game = first_players(game, status, tests, everyone=settings.players == "all")
    with_errors = settings.interval == "auto"
    estimate, outcome = _estimate(game, library, settings, with_errors)
    unexplained = observed_change - estimate.values.sum()
    undetected = candidates(game, status, tests)
    if undetected and worth_checking(unexplained, estimate.values):
        if game.names and (outcome is None or outcome.moves is None):
            outcome = _simulate(game, library, settings, with_errors=True)[1]
        wider = widened(game, outcome, unexplained, undetected, library, settings.n_draws)
        if wider.players != game.players:
            game, estimate = wider, _estimate(wider, library, settings, with_errors)[0]
    # A player that changes no coalition's value gets 0, not the rounding error of a weighted sum.
    estimate.values[np.abs(estimate.values) < 1e-13 * np.abs(estimate.values).sum()] = 0.0
    limits = np.full((2, len(game.names)), np.nan)
    if with_errors:
        limits = estimate.values + np.outer([-1, 1], estimate.margins(settings.confidence_level))
    elif settings.interval == "bca" and game.names:
        limits = bootstrap_limits(
            library.study,
            partial(_values_alone, settings, game.on(None)),
            estimate.values,
            settings.confidence_level,
            settings.n_resamples,
            library.n_jobs,
            library.verbose,
        )
    return Attribution(game, estimate.values, limits)
