"""Quantiles, exactly from draws or by interpolation from a binned distribution."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from skshift._data import Bools, Column, Floats, Samples
from skshift._mechanisms import Support
from skshift.statistics._base import Means, Measure, Statistic, as_numbers, by_replicate

#: Where each sample's distribution function is estimated, in log odds around the level. It is
#: dense where a small change puts a coalition's quantile, and wide enough for a large one.
_GRID = np.array([-4.5, -2.4, -1.2, -0.5, 0.0, 0.5, 1.2, 2.4, 3.4, 4.5])


def _quantiles(values: Floats, weights: Floats | None, levels: Floats) -> Floats:
    """Quantiles of the present values; with equal weights, those of ``numpy.quantile``."""
    present = ~np.isnan(values)
    if not present.any():
        return np.full(len(levels), np.nan)
    if weights is None:
        ordered = np.sort(values[present])
        return np.interp(levels * (len(ordered) - 1), np.arange(len(ordered)), ordered)
    count = np.count_nonzero(present)
    if not (values[1:count] >= values[: count - 1]).all() or not present[0]:
        order = np.argsort(values)
        values, weights = values[order], weights[order]
    reached = np.cumsum(weights[:count])
    return values[np.searchsorted(reached, levels * reached[-1]).clip(max=count - 1)]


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
    slope = np.ptp(_quantiles(ordered, None, expit(logit(level) + np.array([-1, 1])))) / 2
    below, above = np.searchsorted(ordered, values, "right"), np.searchsorted(ordered, values)
    return slope / (1 + np.minimum(below, len(ordered) - above))


class _QuantileMeasure(Measure):
    appetite = 4

    def __init__(self, target: Column, numbers: Floats | None, level: float) -> None:
        self.columns, self._numbers, self._level = (target.name,), numbers, level
        self.gap = Support.of(as_numbers(target.values, numbers)).gap

    def summarise(self, values: Sequence[NDArray[Any]], weights: Floats | None) -> Floats:
        rows = by_replicate(as_numbers(values[0], self._numbers), weights)
        # A replicate has few draws, so it averages the order statistics around the level.
        reach = min(0.3 * self._level, 0.3 * (1 - self._level), 0.05)
        levels = self._level + reach * (np.linspace(-1, 1, 33) if len(rows) > 1 else np.zeros(1))
        return np.array([[_quantiles(y, w, levels).mean()] for y, w in rows])

    def as_means(self, columns: Sequence[Column], samples: Samples) -> Means:
        y = as_numbers(columns[0].values, self._numbers)
        levels = expit(logit(self._level) + _GRID)
        halves = (~samples.is_new, samples.is_new)
        edges = np.unique([_quantiles(y[rows], samples.weights[rows], levels) for rows in halves])
        between = np.unique(y[(y >= edges[0]) & (y <= edges[-1])])
        steps = bool(self.gap) and len(between) <= 4 * len(_GRID)
        edges = between if steps else edges
        terms = np.vstack([~np.isnan(y), y <= edges[:, None]]).astype(float)
        finish = partial(_invert, edges, self._level, steps)
        return Means(terms, finish, partial(_spacing, y, self._level))


@dataclass(frozen=True)
class Quantile(Statistic):
    """A quantile of the target's values.

    Parameters
    ----------
    q : float
        The level, between 0 and 1.

    Examples
    --------
    >>> from skshift.statistics import Quantile
    >>> Quantile(0.95).name
    '0.95 quantile'
    """

    q: float

    def __post_init__(self) -> None:
        if not isinstance(self.q, Real) or not 0 < float(self.q) < 1:
            raise ValueError(f"q must lie strictly between 0 and 1, but is {self.q!r}.")

    @property
    def name(self) -> str:
        return "median" if self.q == 0.5 else f"{self.q:g} quantile"

    def bind(self, target: Column, columns: Mapping[Hashable, Column], samples: Samples) -> Measure:
        return _QuantileMeasure(target, self.numbers(target), float(self.q))
