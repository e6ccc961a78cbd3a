"""Partial tests, and their combination in one p-value."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from skshift._data import Floats


@dataclass(frozen=True)
class PartialTest:
    """One test among several: its p-value, and what it looks for.

    ``prior`` is its weight in ``simes``, and so its share of the level. ``strength`` is close to
    the z-score of the p-value, and still ranks those that underflow. It names the kind of change,
    and has no part in the p-value.
    """

    pvalue: float
    strength: float
    prior: float
    kind: str | None = None
    detail: str = ""


def chi_strength(statistic: Floats | float, freedom: Floats | float) -> Floats:
    """√χ² − √(d − ½): Fisher's normal approximation on d degrees of freedom, over √2."""
    return np.sqrt(statistic) - np.sqrt(np.subtract(freedom, 0.5))


def simes(pvalues: Floats, priors: Floats) -> float:
    """The p-value that all the hypotheses hold: min over k of p₍ₖ₎ Σ π / (π₍₁₎ + … + π₍ₖ₎).

    p₍ₖ₎ is the kth smallest p-value and π₍ₖ₎ its prior. This is the test of Simes (1986) with the
    weights of Benjamini and Hochberg (1997). It is exact for independent tests, and conservative
    under positive dependence (Sarkar, 1998). That is not proved for blocks that share scores;
    ``benchmarks.calibration`` measures the level.
    """
    if not len(pvalues):
        return 1.0
    order = np.argsort(pvalues, kind="stable")
    ratios = pvalues[order] / np.cumsum(priors[order])
    return min(1.0, float(ratios.min() * priors.sum()))


def combine(evidence: Sequence[PartialTest]) -> float:
    pvalues = np.array([each.pvalue for each in evidence])
    return simes(pvalues, np.array([each.prior for each in evidence]))


def with_excess(pvalue: float, excess: float) -> float:
    """The p-value of the same z-score, were its variance ``excess`` times as large."""
    return pvalue if excess == 1 else float(2 * ndtr(ndtri(pvalue / 2) / np.sqrt(excess)))
