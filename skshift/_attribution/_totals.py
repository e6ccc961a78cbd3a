"""The sampling error of the row counts in a total."""

import numpy as np
from scipy.special import ndtr

from skshift._attribution._game import Game
from skshift._attribution._question import Question
from skshift._data import Floats, Samples, independent_units


def count_variance(samples: Samples, old: float, new: float) -> float:
    """The variance of ``old × N₀ + new × N₁``, where N is a sample's number of rows, or weight.

    Independent units, which are rows or groups, arrive at random, so that this is the sum over
    units of the square of what each adds (Campbell's theorem). Equally many groups in both
    samples, such as seven days, were fixed by design: only their sizes then vary.
    """
    units, strata = independent_units(samples)
    sizes = np.bincount(samples.is_new, samples.weights)
    factors = (np.array([old, new]) * samples.totals / sizes)[1 * samples.is_new]
    added = np.bincount(units, factors * samples.weights)
    counts = np.bincount(strata[strata >= 0], minlength=3)
    if samples.groups is None or counts[0] != counts[1]:
        return float(added @ added)
    parts = (added[strata == stratum] for stratum in range(3))
    return float(sum(len(part) * part.var(ddof=1) for part in parts if len(part) > 1))


def count_pvalue(samples: Samples) -> float:
    """The two-sided p-value that both samples have the same expected number of rows."""
    gap, error = samples.totals[1] - samples.totals[0], np.sqrt(count_variance(samples, -1, 1))
    return float(2 * ndtr(-abs(gap) / error)) if error else float(gap == 0)


def _means(question: Question) -> Floats:
    return question.observed / question.study.samples.totals


def change_count_variance(question: Question) -> float:
    """What the counts add to the variance of the observed change, N₁ m₁ − N₀ m₀."""
    if not question.measure.is_total:
        return 0.0
    old, new = _means(question)
    return count_variance(question.study.samples, -old, new)


def count_variances(game: Game, values: Floats) -> Floats:
    """What the counts add to the variance of each attribution.

    The row count's is about (N₁ − N₀) (m₀ + m₁) / 2, and the others grow with N₀ + N₁.
    """
    if not game.question.measure.is_total:
        return np.zeros(len(values))
    samples, level = game.question.study.samples, _means(game.question).mean()
    variances = values**2 * count_variance(samples, 1, 1) / sum(samples.totals) ** 2
    variances[len(game.roles.players)] = count_variance(samples, -level, level)
    return variances
