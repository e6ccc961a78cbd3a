"""The interval of the observed change, which rests on neither the graph nor any fit."""

import numpy as np

from skshift._attribution._question import Question
from skshift._attribution._totals import change_count_variance
from skshift._data import Floats, independent_units
from skshift._numerics import (
    Replicated,
    estimate_from_scores,
    step_variance,
    totals_by,
)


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


def change_interval(
    question: Question, change: Replicated, confidence: float
) -> tuple[float, float]:
    """A t interval from the rows' scores, summed within groups.

    A statistic without row scores, such as a quantile, takes its variance from the replicates.
    """
    study, scores = question.study, _row_scores(question)
    if scores is None:
        steps = 2 * step_variance(question.measure.gap, change.spread)  # one for each sample
        estimate = change.estimate(study.n_filled_folds).widened(steps)
    else:
        units, strata = independent_units(study.samples)
        estimate = estimate_from_scores(change.values, totals_by(units, scores)[None], strata)
    low, high = estimate.widened(change_count_variance(question)).limits(confidence)[:, 0].tolist()
    return low, high
