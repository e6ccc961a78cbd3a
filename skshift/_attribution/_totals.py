"""The sampling error of the row counts in a total."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr, ndtri, stdtrit

from skshift._attribution._game import Game
from skshift._attribution._question import Question
from skshift._data import Bools, Floats, Ints, Samples, Times, independent_units
from skshift._numerics import renumber, totals_by

#: A sample's days, or its other times, show how its volume varies if it has this many.
_MIN_PERIODS = 4
#: They must then vary more than random arrivals would, at this level, to count.
_UNEVEN_LEVEL = 0.02
#: In seconds.
_DAY = 86_400


def _periods(times: Times, rows: Bools) -> Ints:
    """Each row's day since its sample began, or its time if that is no date; −1 in a part day."""
    assert times.values is not None
    own = times.values[rows]
    if not times.are_dates:
        return pd.factorize(own)[0]
    days = ((own - own.min()) // _DAY).astype(np.intp)
    is_whole = not ((own - own.min()) % _DAY).any() or (own.max() - own.min()) % _DAY > 0.9 * _DAY
    return days if is_whole else np.where(days == days.max(), -1, days)


def _uneven_volume(samples: Samples) -> Floats:
    """For each sample, how many times more its periods' volumes vary than random arrivals would.

    That is their variance over their mean sum of squared weights: Fisher's index of dispersion.
    """
    factors = np.ones(2)
    if samples.order is None or samples.groups is not None:
        return factors
    for k, rows in enumerate((~samples.is_new, samples.is_new)):
        periods = _periods(samples.order.times, rows)
        weights, squares = (each[rows][periods >= 0] for each in (samples.weights, samples.squares))
        volumes = totals_by(renumber(periods[periods >= 0]), weights) if len(weights) else weights
        if len(volumes) >= _MIN_PERIODS:
            index = volumes.var(ddof=1) / (squares.sum() / len(volumes))
            freedom = len(volumes) - 1
            if chdtrc(freedom, freedom * index) < _UNEVEN_LEVEL:
                # Its few degrees of freedom are allowed for as at the usual 95%.
                factors[k] = index * (stdtrit(2 * freedom, 0.975) / ndtri(0.975)) ** 2
    return factors


def count_variance(samples: Samples, old: float, new: float) -> float:
    """The variance of ``old × N₀ + new × N₁``, where N is a sample's number of rows, or weight.

    Independent units, which are rows or groups, arrive at random, so that this is the sum over
    units of the square of what each adds (Campbell's theorem). Equally many groups in both
    samples, such as seven days, were fixed by design, as a calendar's periods are: only their sizes
    then vary. Days of uneven volume widen it too.
    """
    units, strata = independent_units(samples)
    sizes = np.bincount(samples.is_new, samples.weights)
    scales = np.array([old, new]) * samples.totals / sizes * np.sqrt(_uneven_volume(samples))
    factors = scales[1 * samples.is_new]
    if samples.groups is None:
        return float(factors**2 @ samples.squares)
    added = np.bincount(units, factors * samples.weights)
    counts = np.bincount(strata[strata >= 0], minlength=3)
    if counts[0] != counts[1] and not samples.calendar:
        return float(added @ added)
    parts = (added[strata == stratum] for stratum in range(3))
    return float(sum(len(part) * part.var(ddof=1) for part in parts if len(part) > 1))


def count_pvalue(samples: Samples) -> float:
    """The two-sided p-value that both samples have the same expected number of rows."""
    if samples.summary:
        return np.nan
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
