"""Quantiles, exactly from draws or by interpolation from a binned distribution."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from skshift._data import Bools, Column, Floats, Samples, Support
from skshift._measures._base import Means, Measure, as_numbers, by_replicate
from skshift._numerics import weighted_quantiles

#: Where each sample's distribution function is estimated, in log odds around the level. It is
#: dense where a small change puts a coalition's quantile, and wide enough for a large one.
_GRID = np.array([-4.5, -2.4, -1.2, -0.5, 0.0, 0.5, 1.2, 2.4, 3.4, 4.5])


#: A replicate has few draws, so it averages the quantiles at levels within this share of the nearer
#: tail, and at most this far. Wider windows bias its move, and narrower ones leave it noisy
#: (benchmarks.coverage --statistics q95).
_WINDOW, _MAX_WINDOW = 0.3, 0.05


def _invert(edges: Floats, level: float, steps: bool, means: Floats, renewed: Bools) -> Floats:
    """Where a distribution function, known at ``edges``, reaches the level."""
    below = np.maximum.accumulate(means[..., 1:] / means[..., :1], axis=-1)
    upper = np.sum(below < level, axis=-1).clip(max=len(edges) - 1)
    if steps or len(edges) == 1:
        return edges[upper]
    upper = np.maximum(upper, 1)
    odds = logit(below.clip(1e-3 * level, 1 - 1e-3 * (1 - level)))
    low, high = (np.take_along_axis(odds, at[..., None], -1)[..., 0] for at in (upper - 1, upper))
    share = np.clip((logit(level) - low) / np.maximum(high - low, 1e-12), 0, 1)
    return edges[upper - 1] + share * (edges[upper] - edges[upper - 1])


def _spacing(y: Floats, level: float, values: Floats, rows: Bools) -> Floats:
    """The distance between neighbouring ``rows`` around each of ``values``.

    With m rows beyond a value, it is about s / (m + 1), where s is the quantile's slope in the log
    odds of its level. That is exact for an exponential tail (Rényi, 1953).
    """
    ordered = np.sort(y[rows & ~np.isnan(y)])
    slope = np.ptp(weighted_quantiles(ordered, None, expit(logit(level) + np.array([-1, 1])))) / 2
    below, above = np.searchsorted(ordered, values, "right"), np.searchsorted(ordered, values)
    return slope / (1 + np.minimum(below, len(ordered) - above))


class QuantileMeasure(Measure):
    appetite = 4

    def __init__(self, target: Column, numbers: Floats | None, level: float) -> None:
        self.columns, self._numbers, self._level = (target.name,), numbers, level
        self.gap = Support.of(as_numbers(target.values, numbers)).gap

    def summarise(self, values: Sequence[NDArray[Any]], weights: Floats | None) -> Floats:
        rows = by_replicate(as_numbers(values[0], self._numbers), weights)
        reach = min(_WINDOW * self._level, _WINDOW * (1 - self._level), _MAX_WINDOW)
        levels = self._level + reach * (np.linspace(-1, 1, 33) if len(rows) > 1 else np.zeros(1))
        return np.array([[weighted_quantiles(y, w, levels).mean()] for y, w in rows])

    def as_means(self, columns: Sequence[Column], samples: Samples) -> Means:
        y = as_numbers(columns[0].values, self._numbers)
        levels = expit(logit(self._level) + _GRID)
        halves = (~samples.is_new, samples.is_new)
        edges = np.unique(
            [weighted_quantiles(y[rows], samples.weights[rows], levels) for rows in halves]
        )
        between = np.unique(y[(y >= edges[0]) & (y <= edges[-1])])
        steps = bool(self.gap) and len(between) <= 4 * len(_GRID)
        edges = between if steps else edges
        terms = np.vstack([~np.isnan(y), y <= edges[:, None]]).astype(float)
        finish = partial(_invert, edges, self._level, steps)
        return Means(terms, finish, partial(_spacing, y, self._level))
