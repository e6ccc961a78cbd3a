"""One directed graph's attributions: choose the players, estimate, balance, and bound."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from skshift._attribution._balance import balance
from skshift._attribution._bootstrap import bootstrap_limits
from skshift._attribution._cell_table import CellTable, tabulate
from skshift._attribution._estimates import Estimates, count_game, estimate_game
from skshift._attribution._game import Game, Roles
from skshift._attribution._marks import Mark, find_marks
from skshift._attribution._players import choose_roles, clear_effects, needed_for_remainder
from skshift._attribution._question import Question
from skshift._attribution._robust import refuse_untestable
from skshift._attribution._settings import Settings
from skshift._comparison import Detection, FitCache, Study, Workers
from skshift._data import Floats, Name, Names
from skshift._measures import Measure
from skshift._numerics import FoldLayout, Replicated

#: A value below this share of all is the rounding error of a weighted sum, and is shown as 0.
_ROUNDING = 1e-13


@dataclass(frozen=True, eq=False)
class Attribution:
    """A value and two limits, which are NaN without an interval, for each of ``names``.

    ``added`` is the part of each value that the players' mechanisms do not give by themselves,
    or None where they were not fitted.
    ``table`` holds the mechanisms, where they are all tables of frequencies.
    """

    roles: Roles
    names: Names
    values: Floats
    limits: Floats
    added: dict[Name, float] | None
    marks: list[Mark]
    table: CellTable | None


def attribute(
    question: Question,
    change: Replicated,
    roles: Roles,
    detection: Detection,
    cache: FitCache,
    settings: Settings,
) -> Attribution:
    """Share out the observed ``change`` among the nodes of ``roles``, of which none plays yet."""
    # 1. The tests choose the players, unless the rows are totals.
    if settings.method == "robust":
        refuse_untestable(roles, detection)
    table = _cell_table(question, roles, detection, settings)
    if question.study.samples.summary or (table is not None and _plays_all(question)):
        settings = replace(settings, players="auto")
        game = Game(question, choose_roles(roles, detection, cache, "all"))
    else:
        game = Game(question, choose_roles(roles, detection, cache, settings.players))

    # 2. Estimate every node's effect. Nodes whose effects call for it join, and all is done again.
    in_time = question.study.blocks is not None
    with_errors = settings.interval == "auto" or settings.players != "all" or in_time
    estimate = partial(_estimate, table, cache, settings, with_errors)
    estimates = estimate(game)
    if joining := _joining(game, estimates, change, settings):
        game = Game(question, game.roles.with_players({*game.roles.players, *joining}))
        estimates = estimate(game)

    # 3. Make the table add up. What invariant nodes leave is the user's assumption, not a misfit.
    values: Floats = _reported(estimates, settings) @ estimates.unbalanced.values
    misfit = 0.0
    if settings.players == "auto" and len(values):
        values, left = balance(estimates, change, question.measure.gap)
        misfit = left if detection.findings.keys() >= roles.nodes.keys() else 0.0
    values[np.abs(values) < _ROUNDING * np.abs(values).sum()] = 0.0

    # 4. Intervals come from the estimates before balancing. A misfit may belong to any node, so
    #    each allows for it, and each is stretched to hold the value that is shown.
    low, high = _limits(game, estimates, cache, settings)
    low, high = np.minimum(low + min(misfit, 0), values), np.maximum(high + max(misfit, 0), values)

    names = (*game.names, *game.roles.others)
    added = dict(zip(names, (values - estimates.unchecked).tolist(), strict=True))
    shown = _shown(game, detection, names, values, np.array([low, high]), settings)
    return Attribution(game.roles, *shown, added, find_marks(game, detection, cache, table), table)


def _cell_table(
    question: Question, roles: Roles, detection: Detection, settings: Settings
) -> CellTable | None:
    """The game as tables, unless the user asked for a method, learner or rule that they lack.

    A summary has no other way.
    """
    study = question.study
    by_default = settings.method == "auto" and settings.players != "detected"
    if not (study.samples.summary or (by_default and study.learners.all_default)):
        return None
    pooled = [n for n in roles.nodes if n not in detection.findings or detection.is_exact(n)]
    return tabulate(question, roles, pooled) if len(pooled) < len(roles.nodes) else None


def _plays_all(question: Question) -> bool:
    """Weighted rows may be totals, whose tests have little power."""
    return question.per is not None or question.study.samples.weighted


def _estimate(
    table: CellTable | None, cache: FitCache, settings: Settings, with_errors: bool, game: Game
) -> Estimates:
    if table is None:
        return estimate_game(game, cache, settings, with_errors)
    return count_game(game, table, settings)


def _joining(game: Game, estimates: Estimates, change: Replicated, settings: Settings) -> set[Name]:
    if not game.roles.others:
        return set()
    if settings.players == "auto":
        return clear_effects(game, estimates)
    return needed_for_remainder(game, estimates, change)


def _reported(estimates: Estimates, settings: Settings) -> Floats:
    """The combinations of the estimates that intervals are about."""
    if settings.players == "detected":
        return estimates.others_unchanged
    return np.eye(len(estimates.unbalanced.values))


def _resampled_values(
    measure: Measure, name: str, roles: Roles, settings: Settings, study: Study
) -> Floats:
    study = replace(study, layout=FoldLayout(study.layout.n_filled), blocks=None)
    game = Game(Question.of(study, measure, name), roles)
    estimates = estimate_game(game, FitCache(study, Workers(1)), settings, with_errors=False)
    return _reported(estimates, settings) @ estimates.unbalanced.values


def _limits(game: Game, estimates: Estimates, cache: FitCache, settings: Settings) -> Floats:
    coefficients = _reported(estimates, settings)
    if settings.interval is None or not len(coefficients):
        return np.full((2, len(coefficients)), np.nan)
    if settings.interval == "auto":
        return estimates.with_errors(coefficients).limits(settings.confidence_level)
    question = game.question
    widths: Floats = np.zeros(len(coefficients))
    if question.study.blocks is not None:
        widths = 2 * estimates.with_errors(coefficients).margins(settings.confidence_level)
    return bootstrap_limits(
        cache.study,
        partial(_resampled_values, question.measure, question.name, game.roles, settings),
        coefficients @ estimates.unbalanced.values,
        estimates.count_variances,
        widths,
        settings,
        cache.workers,
    )


def _shown(
    game: Game,
    detection: Detection,
    names: Names,
    values: Floats,
    limits: Floats,
    settings: Settings,
) -> tuple[Names, Floats, Floats]:
    """With ``players="detected"``, the players alone; else all, and exact formulas with [0, 0]."""
    if settings.players == "detected":
        count = len(game.names)
        return game.names, values[:count], limits[:, :count]
    exact = [node for node in game.roles.nodes if detection.is_exact(node)]
    nothing = np.full((2, len(exact)), 0.0 if settings.interval else np.nan)
    return (*names, *exact), np.append(values, np.zeros(len(exact))), np.hstack([limits, nothing])
