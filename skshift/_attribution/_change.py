"""The interval of the observed change, which rests on neither the graph nor any fit."""

import numpy as np

from skshift._attribution._game import Question
from skshift._attribution._totals import change_count_variance
from skshift._data import Floats, independent_units
from skshift._numerics import N_FOLDS, Estimate, freedom_of, step_variance


def _row_scores(question: Question) -> Floats | None:
    """What each row adds to the change, to first order; None if the measure cannot say."""
    study, measure = question.study, question.measure
    scores = np.zeros(study.n_rows)
    for sample, sign in ((0, -1), (1, 1)):
        index = study.index(sample)
        weights = study.samples.weights[index] / study.samples.weights[index].sum()
        found = measure.influence([c.values for c in study.take(measure.columns, index)], weights)
        if found is None:
            return None
        scores[index] = sign * study.samples.totals[sample] ** measure.is_total * weights * found
    return scores


def change_interval(question: Question, confidence: float) -> tuple[float, float]:
    """A t interval. With s the sums of scores by row or group, a sample adds n/(n − 1) Σ (s − s̄)².

    A statistic without row scores, such as a quantile, takes its variance from the replicates.
    """
    study, scores = question.study, _row_scores(question)
    if scores is None:
        change = question.change(N_FOLDS)
        steps = 2 * step_variance(question.measure.gap, change.spread)
        estimate = change.estimate(study.n_filled_folds).widened(steps)
    else:
        units, strata = independent_units(study.samples)
        sums = np.bincount(units, scores)
        estimate = Estimate(np.diff(question.observed), np.zeros(1), np.ones(1))
        for part in (sums[strata == stratum] for stratum in np.unique(strata[strata >= 0])):
            squares = (part - part.mean() * (len(part) > 1))[None] ** 2
            most = max(len(part) - 1, 1)
            freedom = np.clip(freedom_of(squares), 1, most)
            estimate = estimate.widened(squares.sum() * len(part) / most, freedom)
    low, high = estimate.widened(change_count_variance(question)).limits(confidence)[:, 0].tolist()
    return low, high
