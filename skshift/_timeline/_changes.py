"""One node's changes, decided period by period from what was known at the time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from skshift._data import Bools, Floats, Ints
from skshift._timeline._evidence import WindowEvidence, log_sum, weigh_windows
from skshift._timeline._variation import ScoreSeries

#: A change starts in the k-th period after the reference with the chance h / ((k + h) (k + h + 1)),
#: which adds up to 1 over all time. Half of alpha goes to the first h periods.
_HORIZON = 40
#: The prior chance that a change lasts. Any other is m periods long with the chance 1 / m (m + 1).
_LASTS = 0.6
#: A change may be found so many periods after it ended, once more of them show what is ordinary.
_LAGS = (1, 2, 4, 8, 16)
#: The evidence rests on the reference and this many recent periods, which bounds a period's cost.
_MEMORY = 150
#: Windows whose plain t statistic is below this are not weighed, which saves nearly all the time.
#: Leaving windows out can only lower the evidence, and an alarm takes a t of about 5.
_PROMISING = 3.5
#: This share of alpha goes to t tests of each newest period alone. They find a sudden change at
#: two thirds of the size that the Bayes factor needs, which then waits a little longer for others.
_SUDDEN = 0.2
#: The prior chance that a change of at least so many periods is a steady drift, not a step. Without
#: drifts, a trend would pass for autocorrelation; more of them would misdate small steps.
_DRIFTS, _DRIFT_PERIODS = 0.05, 6
#: A change ends once a return is this many times as likely as its lasting. Less would cut a small
#: lasting change into pieces; more would be slow to close a spike.
_RETURN_ODDS = 20


class FoundChange(NamedTuple):
    """Periods are numbers. ``score`` is the position of the series that shows the change best."""

    start: int
    detected: int
    pvalue: float
    score: int
    is_drift: bool


@dataclass(frozen=True, eq=False)
class NodeSeries:
    """A node's scores, each with its share of the evidence, and where the node could be tested."""

    scores: Sequence[ScoreSeries]
    shares: Floats
    tested: Bools

    def pvalues(self) -> Floats:
        """Each period alone against the reference: the least p / share (weighted Bonferroni)."""
        each = np.array([score.pvalues() for score in self.scores]) / self.shares[:, None]
        each = np.nan_to_num(each, nan=np.inf)
        return np.where(self.tested, np.minimum(each.min(axis=0), 1), np.nan)


@dataclass(frozen=True, eq=False)
class NodeHistory:
    """Each period's level, which is 0 for the reference's and k for that of the k-th change."""

    levels: Ints
    changes: tuple[FoundChange, ...] = ()

    def end(self, position: int, tested: Bools) -> int | None:
        """The period after the last in which a change was seen; None while it lasts."""
        if self.levels[-1] == position + 1:
            return None
        return int(np.flatnonzero((self.levels == position + 1) & tested).max()) + 1


class ChangeFinder:
    """Extends a node's history. Each of ``n_nodes`` has an equal part of ``alpha``.

    The evidence E is the mean of the Bayes factors over scores and windows under their priors, and
    so is a martingale as each of them is: 1 / E is a p-value that allows for every period. So is
    the newest period's own p-value over its prior chance, as those chances add up to 1. The two
    share the node's part of alpha.
    """

    def __init__(self, node: NodeSeries, alpha: float, n_nodes: int) -> None:
        self._node, self._alpha, self._n_nodes = node, alpha, n_nodes
        self._n_reference = node.scores[0].n_reference
        values = np.array([score.values for score in node.scores])
        ordinary = np.array([score.ordinary for score in node.scores])
        self._values, self._precisions = np.nan_to_num(values), np.nan_to_num(1 / ordinary)
        self._precisions[np.isnan(values)] = 0
        self._floors = np.array(
            [s.aspect.floor_share * s.unit / (s.between + s.unit) for s in node.scores]
        )
        self._follow_level = np.array([score.aspect.follows_level for score in node.scores])
        self._split = np.any([score.split for score in node.scores], axis=0)

    def extend(self, history: NodeHistory, n_periods: int) -> NodeHistory:
        for now in range(len(history.levels), n_periods):
            history = replace(history, levels=np.append(history.levels, history.levels[-1]))
            # During a change, a period that moves midway may be its end: the next one will tell.
            if self._node.tested[now] and not (history.levels[now] and self._split[now]):
                history = self._with_new_change(self._with_return(history))
        return history

    def _usable(self, levels: Ints) -> Ints:
        """The periods that count as evidence. One that a change began or ended in has no level."""
        index, steps = np.arange(len(levels)), np.diff(levels) != 0
        at_edge = np.append(steps, False) | np.append(False, steps)
        has_others = np.bincount(levels[:-1], minlength=levels.max() + 1)[levels] > 1
        mixed = at_edge & has_others & self._split[index] & (index >= self._n_reference)
        in_memory = (index < self._n_reference) | (index >= len(levels) - _MEMORY)
        return np.flatnonzero(self._node.tested[index] & in_memory & ~mixed)

    def _evidence(
        self, score: int, periods: Ints, levels: Ints, windows: Bools | Floats
    ) -> WindowEvidence:
        seen = self._precisions[score, periods] > 0
        series = self._node.scores[score]
        return weigh_windows(series, periods[seen], levels[seen], windows[:, seen])

    def _with_return(self, history: NodeHistory) -> NodeHistory:
        """End the present change if its score is back at the reference's level, or the last one.

        A change that has lasted m periods ends next with the prior odds 1 / (m + 2).
        """
        levels, own = history.levels, history.levels[-1]
        if not own:
            return history
        change = history.changes[own - 1]
        index = np.arange(len(levels))
        periods = np.union1d(self._usable(levels), index[levels == own][-_MEMORY:])
        periods = periods[
            self._node.tested[periods] & (self._precisions[change.score, periods] > 0)
        ]
        values, codes = self._values[change.score, periods], levels[periods]
        inside = periods[codes == own]
        if len(inside) < 2 or inside[-1] != index[-1]:
            return history
        distances = {
            level: abs(values[-1] - np.median(values[:-1][codes[:-1] == level]))
            for level in (own, 0, levels[change.start - 1])
            if (codes[:-1] == level).any()
        }
        back = min(distances, key=distances.__getitem__)
        if back == own:
            return history
        windows = (codes == own) & (periods <= inside[:, None])
        undone = np.where(codes == own, back, codes)
        logs = self._evidence(change.score, periods, undone, windows).log_factors
        odds = logs[:-1] - logs[-1] - np.log(np.arange(1, len(inside)) + 2)
        if log_sum(odds) < np.log(_RETURN_ODDS):
            return history
        ended = (levels == own) & (index > inside[odds.argmax()])
        return replace(history, levels=np.where(ended, back, levels))

    def _windows(self, levels: Ints, periods: Ints) -> tuple[Ints, Ints, Floats]:
        """Each window's first and last place among ``periods``, and the log of its prior chance.

        They lie in the present run of one level. One that reaches the present stands for all that
        are at least as long.
        """
        since = np.flatnonzero(np.append(True, np.diff(levels) != 0))[-1]
        begin = np.searchsorted(periods, max(since, self._n_reference))
        if levels[-1] and not (levels[periods[:begin]] == levels[-1]).any():
            begin += 1  # a change keeps its own first period
        ends = len(periods) - 1 - np.array([0, *_LAGS])
        first, last = (x.ravel() for x in np.meshgrid(np.arange(begin, len(periods)), ends))
        first, last = first[first <= last], last[first <= last]
        k, m = periods[first] - self._n_reference + _HORIZON, last - first + 1
        length = np.where(last == ends[0], _LASTS + (1 - _LASTS) / m, (1 - _LASTS) / (m * (m + 1)))
        return first, last, np.log(_HORIZON / (k * (k + 1)) * length)

    def _promising(self, periods: Ints, codes: Ints, first: Ints, last: Ints) -> Bools:
        """By score and window, whether the t statistic for independent periods is large."""
        weights, values = self._precisions[:, periods], self._values[:, periods]
        members = codes[:, None] == np.arange(codes.max() + 1)
        masses = weights @ members
        residuals = values - ((weights * values) @ members / np.maximum(masses, 1e-300))[:, codes]
        running = np.zeros((2, len(values), len(periods) + 1))
        np.cumsum([weights, weights * residuals], axis=2, out=running[:, :, 1:])
        inside, sums = running[:, :, last + 1] - running[:, :, first]
        whole = np.maximum(masses[:, codes[-1], None], 1e-300)
        information = inside * (1 - inside / whole)
        gains = sums**2 / np.where(information > 1e-12 * whole, information, np.inf)
        freedom = np.count_nonzero(weights, axis=1) - np.count_nonzero(masses, axis=1) - 1
        left = np.sum(weights * residuals**2, axis=1, keepdims=True) - gains
        scales = np.maximum(left / np.maximum(freedom, 1)[:, None], self._floors[:, None])
        return gains > _PROMISING**2 * np.maximum(scales, 1e-12)

    def _has_left(self, score: int, period: int) -> bool:
        """Whether a score lies a standard deviation beyond all of the reference's periods.

        Half a season is a straight line too, but it stays where the reference has been.
        """
        series = self._node.scores[score]
        seen, value = series.values[series.in_reference], series.values[period]
        return bool(max(seen.min() - value, value - seen.max()) > np.sqrt(series.ordinary[period]))

    def _weigh(
        self, periods: Ints, codes: Ints, windows: tuple[Ints, Ints, Floats], promising: Bools
    ) -> tuple[Floats, Floats, float]:
        """By score and window, the log of prior × Bayes factor for a step and for a drift; and the
        newest period's least p-value over its share of alpha.

        A drift rises in a line from its start to the present, and is 1 on average.
        """
        (first, last, priors), places = windows, np.arange(len(periods))
        steps, drifts = np.full((2, *promising.shape), -1e300)
        newest, alone = int(np.flatnonzero(first == places[-1])[0]), np.inf
        is_open = last == places[-1]
        can_drift = is_open & (last - first >= _DRIFT_PERIODS - 1)
        ramps = np.maximum(periods - periods[first[can_drift], None] + 1, 0.0)
        ramps *= 2 / ramps[:, -1:]
        priors_of_steps = priors + np.log1p(-_DRIFTS * can_drift)
        for score in np.flatnonzero(promising.any(axis=1)).tolist():
            some, log_share = promising[score], np.log(self._node.shares[score])
            shapes = (places >= first[some, None]) & (places <= last[some, None])
            may_drift = can_drift & some[is_open].any() & self._has_left(score, periods[-1])
            found = self._evidence(
                score, periods, codes, np.vstack([shapes, ramps[may_drift[can_drift]]])
            )
            of_steps, of_drifts = np.split(found.log_factors + log_share, [len(shapes)])
            steps[score, some] = of_steps + priors_of_steps[some]
            drifts[score, may_drift] = of_drifts + priors[may_drift] + np.log(_DRIFTS)
            if some[newest]:
                chance = np.exp(log_share + priors[newest]) * _SUDDEN
                alone = min(alone, found.pvalues[np.count_nonzero(some[:newest])] / chance)
        return steps, drifts, alone

    def _with_new_change(self, history: NodeHistory) -> NodeHistory:
        levels, now = history.levels.copy(), len(history.levels) - 1
        periods = self._usable(levels)
        first, last, priors = self._windows(levels, periods)
        if not len(first):
            return history
        codes = levels[periods]
        promising = self._promising(periods, codes, first, last)
        if levels[-1]:
            promising[self._follow_level] = False
            present = history.changes[levels[-1] - 1]
            promising[present.score] &= not present.is_drift  # its going on is no news
        if not promising.any():
            return history
        logs, drifts, alone = self._weigh(periods, codes, (first, last, priors), promising)
        gradual = np.exp(min(-float(log_sum(np.array([logs, drifts]))), 0.0)) / (1 - _SUDDEN)
        pvalue = self._n_nodes * min(gradual, alone if periods[-1] == now else 1.0)
        if pvalue > self._alpha:
            return history

        is_drift = bool(log_sum(drifts) > log_sum(logs))
        logs = drifts if is_drift else logs
        best = log_sum(logs, axis=0).argmax()
        start, score = int(periods[first[best]]), int(logs[:, best].argmax())
        # A change of level that is likelier than not accounts for the scores that follow it.
        of_own = np.where(self._follow_level, -np.inf, logs[:, best])
        score = int(of_own.argmax()) if of_own.max() > 0 else score
        stop = now + 1 if last[best] == len(periods) - 1 else periods[last[best]] + 1
        changes, before = list(history.changes), levels[start - 1]
        if before and changes[before - 1].start == start - 1 and self._split[start - 1]:
            # That change began midway through its period, and this is the whole of it.
            changes[before - 1] = changes[before - 1]._replace(score=score)
            levels[start:stop] = before
        else:
            changes.append(FoundChange(start, now, float(pvalue), score, is_drift))
            levels[start:stop] = len(changes)
        return NodeHistory(levels, tuple(changes))
