"""The answer for ``graph="features"``: one account's contributions, and its rivals' range."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from skshift._accounts import Explanation, Explanations, listed
from skshift._attribution._answer import Answer, observed_interval
from skshift._attribution._attribute import Attribution
from skshift._attribution._change import RowScores
from skshift._attribution._game import Roles
from skshift._attribution._marks import Mark, lacks_chance, with_marks
from skshift._attribution._question import Question
from skshift._attribution._settings import Settings
from skshift._attribution._totals import count_variance
from skshift._attribution._undone import Shares, UndoneGame
from skshift._comparison import CHANGED, INVARIANT, FitCache
from skshift._data import Floats, Name, Names
from skshift._numerics import Estimate, dependence_of, estimate_each

#: Where the target's test found nothing, its part of the remainder is chance up to so many standard
#: errors. Beyond, it is taken for what undoing the players missed. Less would hand them noise.
_CHANCE = 3.0
#: Accounts differ in a column if they move it by this share of all contributions, and by more than
#: its margin of error. It changes only ``detail``.
_NOTABLE = 0.1


@dataclass(frozen=True, eq=False)
class Valued:
    """The ``values`` that are shown for ``names``, and the ``estimate`` that intervals are about.

    Intervals must also hold the ``other`` reading of what the target left.
    """

    names: Names
    values: Floats
    estimate: Estimate
    other: Floats
    players: Names
    apart: Names

    def limits(self, confidence: float) -> Floats:
        low, high = self.estimate.limits(confidence)
        shift = self.other - self.estimate.values
        return np.array(
            [
                np.minimum(low + shift.clip(max=0), self.values),
                np.maximum(high + shift.clip(0), self.values),
            ]
        )


def _with_errors(shares: Shares, question: Question) -> Estimate:
    samples = question.study.samples
    dependences = [dependence_of(own, samples) for own in shares.scores]
    return estimate_each(shares.values, shares.scores, samples, dependences)


def _handed(shares: Shares, giver: Name, takers: Names, part: float) -> Floats:
    """The matrix that hands this part of one value to some others, by the sizes of their own."""
    parts, k = np.eye(len(shares.names)), shares.names.index(giver)
    sizes = shares.marks(takers) * (np.abs(shares.values) + 1e-300)
    if sizes.any():
        parts[:, k] = (1 - part) * parts[:, k] + part * sizes / sizes.sum()
    return parts


def _without_chance(shares: Shares, changed: Names) -> Floats:
    """The values, once the changed columns have the part of the others' noise that they share.

    The others' sum N is 0 but for chance, so φ − N cov(φ, N) / var(N) has the least variance of
    all that add a multiple of it to φ (a control variate). The others keep the rest of N.
    """
    is_changed = shares.marks(changed)
    noise = shares.scores[~is_changed].sum(axis=0)
    slopes = (-shares.scores @ noise / max(noise @ noise, 1e-300)).clip(0) * is_changed
    slopes /= max(slopes.sum(), 1)
    total = shares.values[~is_changed].sum()
    return np.where(is_changed, shares.values + slopes * total, shares.values * (1 - slopes.sum()))


def _with_volume(valued: Valued, question: Question, levels: Floats) -> Valued:
    """A total is a mean m times a volume N, whose Shapley values are Δm × N̄ and ΔN × m̄."""
    samples = question.study.samples
    size, level = np.mean(samples.totals), levels.mean()
    volume = (samples.totals[1] - samples.totals[0]) * level
    values, variances, freedom = valued.estimate
    variances = variances * size**2 + values**2 * count_variance(samples, 0.5, 0.5)
    estimate = Estimate(
        np.append(values * size, volume),
        np.append(variances, count_variance(samples, -level, level)),
        np.append(freedom, np.inf),
    )
    shown, other = (np.append(each * size, volume) for each in (valued.values, valued.other))
    return replace(
        valued,
        names=(*valued.names, *question.volume),
        values=shown,
        estimate=estimate,
        other=other,
    )


def _play(
    question: Question, explanation: Explanation, settings: Settings
) -> tuple[UndoneGame, Shares, Floats]:
    """A changed rule cannot be undone, and is valued once the faults are in both samples.

    Its Shapley value is the mean of that and of its value once they are in neither.
    """
    game = UndoneGame(question, explanation, mends=False)
    shares, of_sampling = game.play(settings.max_coalitions)
    has_faults = any(fault.can_be_mended for fault in explanation.spoiled.values() if fault)
    if has_faults and explanation.detection.status(explanation.parts.target) == CHANGED:
        other = UndoneGame(question, explanation, mends=True).play(settings.max_coalitions)[0]
        shares = Shares(
            shares.names, (shares.values + other.values) / 2, (shares.scores + other.scores) / 2
        )
    return game, shares, of_sampling


def value_account(question: Question, explanation: Explanation, settings: Settings) -> Valued:
    """Play one account's game, and decide whose the target's part of the remainder is."""
    detection, target = explanation.detection, explanation.parts.target
    game, shares, of_sampling = _play(question, explanation, settings)
    players, place = (*game.players, *game.apart), shares.names.index(target)
    changed = (*players, *explanation.shifted, *detection.having(CHANGED))
    levels = (
        question.observed / np.array(question.study.samples.totals) ** question.measure.is_total
    )

    # 1. Drawn outcomes stand in for an estimate, and a formula has no rule of its own to change.
    is_drawn = not explanation.parts.is_labelled
    shares.values[place] += is_drawn * (levels[1] - levels[0] - shares.values.sum())
    if is_drawn or detection.is_exact(target):
        takers = players or tuple(name for name in shares.names if name != target)
        shares = shares.moved(_handed(shares, target, takers, 1.0))
    estimate = _with_errors(shares, question).widened(of_sampling)

    # 2. What an unchanged target leaves beyond chance, or beyond the other sample's reach, is the
    #    changed columns' doing.
    if detection.status(target) not in (CHANGED, INVARIANT):
        square = max(shares.values[place] ** 2, 1e-300)
        excess = 1 - min(_CHANCE**2 * estimate.variances[place] / square, 1)
        shares = shares.moved(
            _handed(shares, target, game.apart or players, 1.0 if game.apart else excess)
        )
    values = shares.values if settings.players == "all" else _without_chance(shares, changed)
    is_shown = ~shares.marks(detection.having(INVARIANT))
    if settings.players == "detected":
        is_shown &= shares.marks(changed)
    estimate = estimate._replace(variances=np.where(is_shown, estimate.variances, np.nan))
    valued = Valued(shares.names, values * is_shown, estimate, shares.values, players, game.apart)
    return _with_volume(valued, question, levels) if question.measure.is_total else valued


def _ranges(
    table: pd.DataFrame, found: Explanations, rivals: list[Valued], confidence: float
) -> pd.DataFrame:
    """Add each column's least and greatest value over the accounts, which its interval holds."""
    accounts = [table]
    for rival in rivals:
        low, high = rival.limits(confidence)
        own = pd.DataFrame({"attribution": rival.values, "low": low, "high": high})
        accounts.append(
            own.take([rival.names.index(name) for name in table.index]).set_axis(table.index)
        )
    shown, target = table["attribution"].to_numpy(), found.best.parts.target
    handovers = [((name,), other) for name, tied in found.columns.ties.items() for other in tied]
    for givers, taker in [*handovers, (found.leaks, target)]:
        given = shown * [name in givers for name in table.index]
        moves = given.sum() * np.array([name == taker for name in table.index]) - given
        accounts.append(table.add(moves, axis=0))
    values = np.array([account.to_numpy() for account in accounts])
    return table.assign(
        low=values[..., 1].min(axis=0),
        high=values[..., 2].max(axis=0),
        min=values[..., 0].min(axis=0),
        max=values[..., 0].max(axis=0),
    )


def _doubts(table: pd.DataFrame, margins: Floats) -> list[Mark]:
    """Say which columns the accounts disagree on."""
    spans = table["max"] - table["min"]
    is_open = spans > np.fmax(margins, _NOTABLE * table["attribution"].abs().sum())
    marks, names = [], tuple(table.index[is_open])
    for name, low, high in table.loc[is_open, ["min", "max"]].itertuples(name=None):
        others = tuple(other for other in names if other != name)
        text = f"the data cannot choose between accounts, which give it {low:.3g} to {high:.3g}"
        marks.append(
            Mark(frozenset([name]), text + (f" (see {listed(others)})" if others else ""), False)
        )
    return marks


def feature_table(
    question: Question, found: Explanations, settings: Settings
) -> tuple[pd.DataFrame, list[Mark], Valued]:
    """The table of ``Answer``, with ``min`` and ``max`` over the accounts that the data allow."""
    best, *rivals = (
        value_account(question, each, settings) for each in (found.best, *found.rivals)
    )
    index = pd.Index(best.names, name="node", tupleize_cols=False)
    low, high = best.limits(settings.confidence_level)
    table = pd.DataFrame({"attribution": best.values, "low": low, "high": high}, index)
    table = _ranges(table, found, rivals, settings.confidence_level)
    marks, target = [], found.best.parts.target
    if reason := lacks_chance(question.study):
        marks.append(Mark(frozenset(index), f"no interval: {reason}", True))
    marks += _doubts(table, best.estimate.margins(settings.confidence_level))
    if found.best.detection.status(target) == CHANGED:
        for name, fault in found.best.spoiled.items():
            if name in best.players and (fault is None or not fault.can_be_mended):
                text = f"the true values of {name!r} are lost, so the rule is valued without them"
                marks.append(Mark(frozenset([name, target]), text, False))
    for name in best.apart:
        text = (
            f"extrapolated: the samples share few values of {name!r}, on which {target!r} depends"
        )
        marks.append(Mark(frozenset([name, target]), text, False, name))
    if settings.interval is None:
        table[["low", "high"]] = np.nan
    return with_marks(table, marks), marks, best


def answer_by_features(
    question: Question, found: Explanations, cache: FitCache, settings: Settings
) -> Answer:
    """The answer on the best account's graph."""
    table, marks, best = feature_table(question, found, settings)
    graph, detection = found.best.graph, found.best.detection
    roles = Roles.of(question.study, graph, question.measure.columns)
    roles = roles.with_players({*best.players, *detection.having(CHANGED)})
    limits = best.limits(settings.confidence_level)
    fitted = Attribution(roles, best.names, best.values, limits, None, marks, None)
    table = table.iloc[[best.names.index(name) for name in (*graph.nodes, *question.volume)]]
    rows = RowScores.of(question, detection.depends_in_time(graph.nodes))
    folded = replace(question, study=cache.with_folds(rows.dependence.in_time).study)
    interval = observed_interval(folded, folded.replicate_change(), rows, settings)
    return Answer(question, table, interval, marks, None, settings, [graph], [fitted])


def with_set_aside(answer: Answer, aside: Mapping[Name, str]) -> Answer:
    """Give each column that takes no part a row of 0, with the reason."""
    if not aside:
        return answer
    index = pd.Index(list(aside), name="node", tupleize_cols=False)
    rows = pd.DataFrame(
        {"attribution": 0.0, "extrapolated": False, "detail": list(aside.values())}, index
    )
    return replace(answer, table=pd.concat([answer.table, rows]))
