"""The interval of the observed change, which rests on neither the graph nor any fit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from skshift._attribution._question import Question
from skshift._attribution._totals import change_count_variance
from skshift._data import Floats
from skshift._numerics import (
    INDEPENDENT,
    Dependence,
    Replicated,
    contrast_scores,
    dependence_of,
    estimate_by_design,
    step_variance,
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


def _rank_scores(question: Question) -> Floats:
    """The scores of the target's mean rank, which stand in for those that a measure lacks."""
    samples, target = question.study.samples, question.study.columns[question.measure.columns[0]]
    ranks = pd.Series(target.values).rank(na_option="top").to_numpy()
    return contrast_scores(ranks[None], samples.weights, samples.is_new)[0]


@dataclass(frozen=True, eq=False)
class RowScores:
    """What each row adds to the change, or None, and how that depends on the rows around it."""

    scores: Floats | None
    dependence: Dependence

    @classmethod
    def of(cls, question: Question, nodes_depend: bool) -> "RowScores":
        """A date that is a node explains the target's trend along it, unless ``nodes_depend``."""
        study, samples, scores = question.study, question.study.samples, _row_scores(question)
        if samples.order is None or (
            samples.order.times.column in study.columns and not nodes_depend
        ):
            return cls(scores, INDEPENDENT)
        series = _rank_scores(question) if scores is None else scores
        return cls(scores, dependence_of(series, samples))


def change_interval(
    question: Question, change: Replicated, rows: RowScores, confidence: float
) -> tuple[float, float]:
    """A t interval from the rows' scores, summed within groups or blocks of time.

    A statistic without row scores, such as a quantile, takes its variance from the replicates.
    """
    study = question.study
    if rows.scores is None:
        steps = 2 * step_variance(question.measure.gap, change.spread)  # one for each sample
        estimate = change.estimate(study.layout, [rows.dependence]).widened(steps)
    else:
        scores = rows.scores[None]
        estimate = estimate_by_design(change.values, scores, study.samples, rows.dependence)
    low, high = estimate.widened(change_count_variance(question)).limits(confidence)[:, 0].tolist()
    return low, high
