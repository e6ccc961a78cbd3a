"""Conditional distributions of one node, with a parameter value for each row.

Every law turns standard normal scores into draws by a rising function, so the same
scores can drive the old and the new version of a mechanism.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri, softmax

Values = NDArray[Any]

#: Levels stay this far from 0 and 1, where quantiles are infinite. It moves 2 draws in 10¹².
_EDGE = 1e-12


def _uniform(scores: Values) -> Values:
    return np.clip(ndtr(scores), _EDGE, 1 - _EDGE)


@dataclass(frozen=True)
class Normal:
    """A normal distribution."""

    mean: Values | float
    sd: Values | float = 1.0

    def draw(self, scores: Values) -> Values:
        return self.mean + self.sd * scores

    def cdf(self, value: float) -> Values:
        return ndtr((value - self.mean) / self.sd)


class Family:
    """A member of a SciPy family: ``Family(scipy.stats.poisson, rate)``."""

    def __init__(self, family: Any, *shapes: Values | float, **position: Values | float) -> None:
        self.family, self.shapes, self.position = family, shapes, position

    def draw(self, scores: Values) -> Values:
        values = self.family.ppf(_uniform(scores), *self.shapes, **self.position)
        return values.astype(np.int64) if hasattr(self.family, "pmf") else values

    def cdf(self, value: float) -> Values:
        return self.family.cdf(value, *self.shapes, **self.position)


@dataclass(frozen=True)
class ZeroInflated:
    """Zero with probability `zero`, and otherwise a positive `amount`."""

    zero: Values | float
    amount: Family

    def draw(self, scores: Values) -> Values:
        above = (_uniform(scores) - self.zero) / (1 - self.zero)
        return np.where(above > 0, self.amount.draw(ndtri(above.clip(0))), 0.0)

    def cdf(self, value: float) -> Values:
        return self.zero * (value >= 0) + (1 - self.zero) * self.amount.cdf(value)


@dataclass(frozen=True)
class Categorical:
    """Named levels, each with its log odds."""

    log_odds: dict[str, Values | float]

    def draw(self, scores: Values) -> Values:
        log_odds = np.column_stack(np.broadcast_arrays(*self.log_odds.values()))
        bounds = softmax(log_odds, axis=1).cumsum(axis=1)[:, :-1]
        return np.array(list(self.log_odds))[(ndtr(scores)[:, None] > bounds).sum(axis=1)]


NumericLaw = Normal | Family | ZeroInflated
Law = NumericLaw | Categorical
