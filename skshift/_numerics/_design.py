"""From each row's score to an estimate's error, under weights, counts, groups and time."""

from collections.abc import Sequence

import numpy as np

from skshift._data import Floats, Samples, independent_units
from skshift._numerics._codes import totals_by
from skshift._numerics._dependence import INDEPENDENT, Dependence, in_blocks
from skshift._numerics._estimate import Estimate, estimate_from_scores
from skshift._numerics._serial_tests import measure_dependence


def dependence_of(scores: Floats, samples: Samples) -> Dependence:
    """How one estimate's row scores, which add up to 0 in each sample, depend along time."""
    if samples.order is None:
        return INDEPENDENT
    return measure_dependence(
        scores[None], samples.weights, samples.groups, samples.order, samples.is_new, samples.counts
    )


def estimate_by_design(
    values: Floats, scores: Floats, samples: Samples, dependence: Dependence
) -> Estimate:
    """The error of ``values`` that move, to first order, by the sum of each row of ``scores``.

    A score includes its row's weight. Scores are summed within groups, or within blocks of time
    if the ``dependence`` calls for that.
    """
    samples = in_blocks(samples, dependence)
    units, strata = independent_units(samples)
    if samples.groups is None:
        return estimate_from_scores(values, scores, strata, samples.counts)
    totals = np.array([totals_by(units, each) for each in scores])
    estimate = estimate_from_scores(values, totals, strata)
    return estimate._replace(variances=samples.excess * estimate.variances)


def estimate_each(
    values: Floats, scores: Floats, samples: Samples, dependences: Sequence[Dependence]
) -> Estimate:
    """The same, where each value's scores have a dependence of their own."""
    each = zip(values[:, None], scores[:, None], dependences, strict=True)
    found = [estimate_by_design(value, own, samples, along) for value, own, along in each]
    return Estimate(*(np.concatenate(parts) for parts in zip(*found, strict=True)))
