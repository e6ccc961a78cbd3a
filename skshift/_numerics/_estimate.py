"""Estimates with their variances, and the variance of a sum of row scores."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from skshift._data import Floats, Ints


class Estimate(NamedTuple):
    """Values with their variances, and the degrees of freedom of those."""

    values: Floats
    variances: Floats
    freedom: Floats

    @classmethod
    def exact(cls, values: Floats) -> "Estimate":
        return cls(values, np.zeros(len(values)), np.full(len(values), np.inf))

    def margins(self, confidence: float) -> Floats:
        """t(ν, (1 + confidence) / 2) × √variance."""
        return stdtrit(self.freedom, (1 + confidence) / 2) * np.sqrt(self.variances)

    def limits(self, confidence: float) -> Floats:
        return self.values + np.outer([-1, 1], self.margins(confidence))

    def widened(self, variances: Floats | float, freedom: Floats | float = np.inf) -> "Estimate":
        """Add an independent error. ν is (Σ vᵢ)² / Σ (vᵢ² / νᵢ) (Satterthwaite, 1946)."""
        total = self.variances + variances
        share = np.divide(self.variances, total, out=np.ones(len(total)), where=total > 0)
        inverse = share**2 / self.freedom + (1 - share) ** 2 / freedom
        return Estimate(self.values, total, 1 / np.maximum(inverse, 1e-9))


def freedom_of(squares: Floats, counts: Floats | None = None) -> Floats:
    """The degrees of freedom of V = Σ z² along the last axis, as 2 V² / var(V).

    With var(V) estimated by Σ z⁴ − V² / n, they are about n for n normal z. They fall to 2 where a
    few, such as whales or rare events, make up the whole sum. With ``counts``, each of the
    ``squares`` is the sum of that many equal ones.
    """
    counts = np.ones(squares.shape[-1]) if counts is None else counts
    shares = squares / np.maximum(squares.sum(axis=-1, keepdims=True), 1e-300)
    return 2 / np.maximum(shares**2 @ (1 / counts) - 1 / counts.sum(), 1e-12)


def estimate_from_scores(
    values: Floats, scores: Floats, strata: Ints, counts: Floats | None = None
) -> Estimate:
    """The error of ``values`` that move, to first order, by the sum of each row of ``scores``.

    A column of ``scores`` is the total of one independent unit, or of ``counts`` equal ones, in one
    of ``strata`` (−1 for none). A stratum of n units adds the variance n / (n − 1) × Σ (s − s̄)², on
    at most n − 1 degrees of freedom. For a difference of two means, this is Welch's t interval.
    """
    estimate = Estimate.exact(values)
    for stratum in pd.unique(strata[strata >= 0]):
        within = scores.compress(strata == stratum, axis=1)
        repeats = np.ones(within.shape[1]) if counts is None else counts[strata == stratum]
        count = repeats.sum()
        # A lone unit has nothing to be compared with, and counts in full.
        mean = within.sum(axis=1, keepdims=True) / count * (count > 1)
        squares = (within - mean * repeats) ** 2 / repeats
        most = max(count - 1, 1)
        freedom = np.clip(freedom_of(squares, repeats), 1, most)
        estimate = estimate.widened(squares.sum(axis=1) * count / most, freedom)
    return estimate


def step_variance(step: float, spread: float) -> float:
    """What steps in a statistic add to its variance, given the ``spread`` of its smoothed value.

    A value near a step lands on either side of it, in the sample and in truth. Two independent
    roundings add 2 × step² / 12. With little spread they seldom differ, by about spread / step.
    """
    return min(step**2 / 6, step * spread)
