"""One directed graph's attributions: choose the players, value coalitions, share out, bound."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from skshift._attribution._balance import balance
from skshift._attribution._bootstrap import bootstrap_limits
from skshift._attribution._estimates import Estimates, estimate_game
from skshift._attribution._game import Game
from skshift._attribution._marks import Mark, find_marks
from skshift._attribution._players import cast, clear_effects, needed_for_remainder
from skshift._attribution._robust import refuse_untestable
from skshift._attribution._settings import Settings
from skshift._comparison import INVARIANT, Library, Study, Tests
from skshift._data import Floats, Name, Names


@dataclass(frozen=True, eq=False)
class Attribution:
    """A value and two limits, which are NaN without an interval, for each of ``names``.

    ``added`` is the part of each value that the players' mechanisms do not give by themselves.
    """

    game: Game
    names: Names
    values: Floats
    limits: Floats
    added: dict[Name, float]
    marks: list[Mark]


def _reported(estimates: Estimates, settings: Settings) -> Floats:
    """The combinations of the estimates that intervals are about."""
    if settings.players == "detected":
        return estimates.others_unchanged
    return np.eye(len(estimates.free.values))


def _resampled_values(settings: Settings, game: Game, study: Study) -> Floats:
    estimates = estimate_game(game.on(study), Library(study, n_jobs=1), settings, False)
    return _reported(estimates, settings) @ estimates.free.values


def _settle_players(game: Game, library: Library, settings: Settings) -> tuple[Game, Estimates]:
    """Estimate, let the nodes join whose effects call for it, and if any did, estimate again."""
    with_errors = settings.interval == "auto" or settings.players != "all"
    estimates = estimate_game(game, library, settings, with_errors)
    if not game.others:
        return game, estimates
    if settings.players == "auto":
        joining = clear_effects(game, estimates)
    else:
        change = game.question.change(estimates.free.n_replicates)
        joining = needed_for_remainder(game, estimates, change)
    if not joining:
        return game, estimates
    game = game.with_players({*game.players, *joining})
    return game, estimate_game(game, library, settings, with_errors)


def _limits(
    game: Game, estimates: Estimates, misfit: float, library: Library, settings: Settings
) -> Floats:
    """``misfit`` is a remainder that may belong to any node, so each interval allows for it."""
    coefficients = _reported(estimates, settings)
    if settings.interval is None or not len(coefficients):
        return np.full((2, len(coefficients)), np.nan)
    if settings.interval == "auto":
        limits = estimates.estimate(coefficients).limits(settings.confidence_level)
    else:
        limits = bootstrap_limits(
            library.study,
            partial(_resampled_values, settings, game.on(None)),
            coefficients @ estimates.free.values,
            estimates.count_variances,
            settings,
            library.n_jobs,
            library.verbose,
        )
    return limits + np.array([[min(misfit, 0)], [max(misfit, 0)]])


def attribute(
    game: Game, status: pd.Series, tests: Tests, library: Library, settings: Settings
) -> Attribution:
    """Share out the change among the mechanisms of ``game``, which has no players yet."""
    if settings.method == "robust":
        refuse_untestable(game, status, tests)
    game = cast(game, status, tests, library, settings.players)
    game, estimates = _settle_players(game, library, settings)
    values: Floats = _reported(estimates, settings) @ estimates.free.values
    misfit = 0.0
    tested = [node for node in game.nodes if status[node] != INVARIANT]
    if settings.players == "auto" and len(values):
        change = game.question.change(estimates.free.n_replicates)
        values, left = balance(estimates, change, game.question.measure.gap)
        # What invariant nodes leave is the user's own assumption, and no error of the others.
        misfit = left if len(tested) == len(game.nodes) else 0.0
    # A player that changes no coalition's value gets 0, not the rounding error of a weighted sum.
    values[np.abs(values) < 1e-13 * np.abs(values).sum()] = 0.0
    low, high = _limits(game, estimates, misfit, library, settings)
    limits = np.array([np.minimum(low, values), np.maximum(high, values)])
    names, marks = (*game.names, *game.others), find_marks(game, status, tests, library)
    added = dict(zip(names, (values - estimates.drawn).tolist(), strict=True))
    if settings.players == "detected":
        count = len(game.names)
        return Attribution(game, game.names, values[:count], limits[:, :count], added, marks)
    exact = [node for node in tested if tests.is_exact(game.nodes[node])]
    nothing = np.full((2, len(exact)), 0.0 if settings.interval else np.nan)
    values, limits = np.append(values, np.zeros(len(exact))), np.hstack([limits, nothing])
    return Attribution(game, (*names, *exact), values, limits, added, marks)
