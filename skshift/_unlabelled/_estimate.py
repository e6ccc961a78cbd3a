"""The new sample's statistic without its outcomes, and how far that may lie from the real one.

With T the statistic, g the calibrated outcome, s the unlabelled share of the new rows, and w the
weights that make the labelled rows like those,

    estimate = T(new rows, outcomes from g) + s × (T_w(labelled, own outcomes) − T_w(labelled, g)).

The first term is PAPE (Białek et al., 2024, arXiv 2401.08348). The second removes what g
gets wrong, so that the estimate is right if either g or w is. The variance is that of the second
term, plus that of the outcomes which have not been seen.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skshift._accounts import Explanation, Undoing
from skshift._comparison import FitCache, Study
from skshift._data import Column, Floats, Ints, Name, Names, Samples
from skshift._measures import FixedRows, Measure, Scored, compare_rows
from skshift._numerics import Estimate, dependence_of, estimate_by_design
from skshift._unlabelled._calibration import calibrate
from skshift.statistics import ModelScore, Statistic

#: Labels are still to come if the target is missing more often by this many standard errors.
_MORE_MISSING = 3.0
#: New labels that stray from the old rule by more standard errors than this overrule it, and the
#: more so the further. Less would follow chance, and more would ignore a real change for longer.
_CONTRADICTS = 3.0
#: Fewer new labels than this cannot show their own error, and only count with the old ones.
_FEWEST_LABELS = 30


@dataclass(frozen=True, eq=False)
class Unlabelled:
    """The ``estimate`` of the new statistic, and the target with one draw in place of each gap.

    ``departure`` is the part of the estimate that comes from new labels against the old rule.
    ``apart`` names a column in which the new rows lie beyond the labelled ones.
    """

    estimate: Estimate
    completed: Column
    n_drawn: int
    departure: float
    apart: Name | None

    @property
    def value(self) -> float:
        return float(self.estimate.values[0])

    def limits(self, confidence: float) -> tuple[float, float]:
        """They also hold the value that the old rule alone would give."""
        low, high = self.estimate.limits(confidence)[:, 0].tolist()
        return low - max(self.departure, 0), high - min(self.departure, 0)


def lacks_labels(target: Column, samples: Samples) -> bool:
    """Whether the new rows miss the target wholly, or clearly more often than the old rows do."""
    sides = ~samples.is_new, samples.is_new
    old, new = (np.average(target.missing[s], weights=samples.weights[s]) for s in sides)
    inverse_size = sum(samples.squares[s].sum() / samples.weights[s].sum() ** 2 for s in sides)
    error = np.sqrt(old * (1 - old) * inverse_size)
    return bool(old < 1 and (new == 1 or new - old > _MORE_MISSING * error))


class _Valuation(NamedTuple):
    """The statistic of some rows, and its influence as (copies, rows)."""

    value: float
    influence: Floats


class _Scorer:
    """The statistic of any rows with any outcomes. A divergence is that from the old sample."""

    def __init__(self, measure: Measure, columns: Mapping[Name, Column], samples: Samples) -> None:
        self._measure, self._inputs = measure, [columns[n].values for n in measure.columns[1:]]
        old = np.flatnonzero(~samples.is_new)
        self._old = FixedRows(measure, [columns[name].values[old] for name in measure.columns])
        self._old_weights = samples.weights[old] / samples.weights[old].sum()

    def __call__(self, outcomes: NDArray[Any], rows: Ints, weights: Floats) -> _Valuation:
        values = [outcomes[:, rows].ravel(), *(values[rows] for values in self._inputs)]
        shares = np.tile(weights[rows] / weights[rows].sum() / len(outcomes), len(outcomes))
        sides = self._old, FixedRows(self._measure, values)
        found, influences = compare_rows(self._measure, sides, (self._old_weights, shares))
        return _Valuation(float(found[1]), influences[1].reshape(len(outcomes), -1))


def _as_one(samples: Samples) -> Samples:
    """For binding a score: the few new labels need not have one of their own."""
    return replace(samples, is_new=np.zeros_like(samples.is_new))


def _mean_error(
    value: float | np.floating, residuals: Floats, weights: Floats, samples: Samples
) -> Estimate:
    """The error of a weighted mean of residuals, in which rows without weight take no part."""
    shares = weights / weights.sum()
    scores = shares * (residuals - shares @ residuals)
    return estimate_by_design(
        np.array([value]), scores[None], samples, dependence_of(scores, samples)
    )


def _against_the_rule(
    correction: Estimate, residuals: Floats, weights: Floats, samples: Samples
) -> tuple[Estimate, float]:
    """Move toward the new labels' own correction by 1 − c² / z², where they stray by z > c."""
    if np.count_nonzero(weights * samples.is_new) < _FEWEST_LABELS:
        return correction, 0.0
    old, new = (
        _mean_error(
            np.average(residuals, weights=weights * side), residuals, weights * side, samples
        )
        for side in (~samples.is_new, samples.is_new)
    )
    square = max((new.values - old.values)[0] ** 2, 1e-300)
    part = 1 - min(_CONTRADICTS**2 * (old.variances + new.variances)[0] / square, 1)
    departure = part * float(new.values[0] - np.average(residuals, weights=weights))
    if not part:
        return correction, 0.0
    # The interval is then that of the new labels alone, around wherever they lie.
    return new._replace(
        values=correction.values + departure, variances=new.variances / part
    ), departure


def _with_faults(study: Study, explanation: Explanation, undone: Names) -> Study:
    """The study with the new rows' faults done to the old ones too."""
    undoing, columns = Undoing(study, replace(explanation, followers={})), {}
    parts = [undoing.sample(sample, undone, tuple(study.columns))[1] for sample in (0, 1)]
    for name, column in study.columns.items():
        values = column.values.copy()
        for part, side in zip(parts, (~study.samples.is_new, study.samples.is_new), strict=True):
            values[side] = part[name][: np.count_nonzero(side)]
        columns[name] = column.with_values(values)
    return replace(study, columns=columns)


def _estimate(cache: FitCache, statistic: Statistic, target: Name) -> Unlabelled:
    study = cache.study
    columns, samples, outcome = study.columns, study.samples, study.columns[target]
    wanted = samples.is_new & outcome.missing
    predictions = []
    if isinstance(statistic, ModelScore):
        scored = statistic.bind(outcome, columns, _as_one(samples))
        assert isinstance(scored, Scored)
        predictions = scored.predictions([columns[name].values for name in scored.columns[1:]])

    # 1. Draw outcomes for all rows, and take the statistic of the new ones with those they lack.
    key = target, statistic.logged, sha256(np.array(predictions).tobytes()).digest()
    [calibration] = cache.compute(calibrate, [key], None, lambda *_: (predictions,))
    filled = np.where(wanted, calibration.drawn, outcome.values)
    completed = outcome.with_values(filled[0])
    measure = statistic.bind(completed, {**columns, target: completed}, samples)
    score = _Scorer(measure, columns, samples)
    new, known = np.flatnonzero(samples.is_new), np.flatnonzero(~outcome.missing)
    expected = score(filled, new, samples.weights)

    # 2. On labelled rows like those, see what the draws miss.
    weights, residuals = calibration.weights, np.zeros(study.n_rows)
    own, drawn = (score(y, known, weights) for y in (outcome.values[None], calibration.drawn))
    residuals[known] = own.influence[0] - drawn.influence.mean(axis=0)
    correction = _mean_error(np.nan_to_num(own.value - drawn.value), residuals, weights, samples)
    correction, departure = _against_the_rule(correction, residuals, weights, samples)

    # 3. Unseen outcomes vary as the draws do, times the factor by which the seen ones vary more.
    #    Where those depend on each other, the unseen ones do too.
    total = samples.weights[new].sum()
    spread = weights[known] @ drawn.influence.var(axis=0)
    factor = weights @ residuals**2 / spread if spread else 1.0
    spreads = factor * expected.influence.var(axis=0)
    unseen = samples.squares[new] @ spreads / total**2
    alone = _mean_error(0.0, residuals, weights, replace(samples, groups=None, order=None))
    together = _mean_error(0.0, residuals, weights, samples).variances[0]
    unseen *= max(together / alone.variances[0], 1) if alone.variances[0] else 1

    # 4. What rows beyond the labelled ones add to the estimate rests on g alone, and may be off by
    #    as much again.
    far = samples.weights[new] * calibration.beyond[new] / total
    unseen += float(far @ expected.influence.mean(axis=0)) ** 2

    # 5. The correction's variance is the mean of thinness × spread over the rows to estimate. Those
    #    show tails that the labelled rows may lack by chance, so the larger of the two counts.
    share = samples.weights[wanted].sum() / total
    due = share * (samples.weights[new] * calibration.thinness[new]) @ spreads / total
    unseen += max(due - share**2 * correction.variances[0], 0)

    size = samples.totals[1] ** measure.is_total
    values, variances, freedom = correction
    estimate = Estimate(
        size * (expected.value + share * values), (size * share) ** 2 * variances, freedom
    )
    estimate = estimate.widened(size**2 * unseen)
    return Unlabelled(
        estimate, completed, int(wanted.sum()), size * share * departure, calibration.apart
    )


def _lost_by_stand_in(study: Study, explanation: Explanation, statistic: Statistic) -> float:
    """How much more logged predictions score in the old rows than the fit that stands in."""
    target, samples = study.columns[explanation.parts.target], study.samples
    measure = statistic.bind(target, study.columns, _as_one(samples))
    old = np.flatnonzero(~samples.is_new)
    real, fitted = (
        _Scorer(measure, each.columns, samples)(target.values[None], old, samples.weights).value
        for each in (study, _with_faults(study, explanation, explanation.parts.logged))
    )
    return real - fitted


def estimate_without_labels(
    cache: FitCache, statistic: Statistic, target: Name, explanation: Explanation | None = None
) -> Unlabelled:
    """Estimate the statistic of the new sample, in which the target is partly or wholly missing.

    The rule is about true values. Where an ``explanation`` has spoiled measurements, the outcome is
    therefore calibrated on old rows that were spoiled in the same way.
    """
    if explanation is None or not explanation.spoiled:
        return _estimate(cache, statistic, target)
    alike = _with_faults(cache.study, explanation, tuple(explanation.spoiled))
    found = _estimate(FitCache(alike, cache.workers), statistic, target)
    if not explanation.parts.logged:
        return found
    # The spoiled predictions have kept anything from none to all of what a stand-in lacks.
    half = _lost_by_stand_in(cache.study, explanation, statistic) / 2
    estimate = found.estimate._replace(values=found.estimate.values + half)
    return replace(found, estimate=estimate.widened(half**2))
