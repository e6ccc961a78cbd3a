"""Tests level by level, for variables with more levels than can each have a feature."""

from math import exp, log, sqrt

import numpy as np
from scipy.special import chdtrc

from skshift._data import Bools, Floats, Ints
from skshift._independence._rows import WeightedRows
from skshift._independence._scores import NO_VARIANCE
from skshift._independence._simes import PartialTest, chi_strength, simes
from skshift._numerics import joint_codes, totals_by


def _cluster_variances(codes: Ints, terms: Floats, groups: Ints) -> Floats:
    """For each level, Σ over clusters of the squared sum of the cluster's terms in that level."""
    pairs = joint_codes([codes, groups])
    sums = np.bincount(pairs, terms)
    return totals_by(codes, terms * sums[pairs])


def levelwise(
    codes: Ints, terms: Floats, expected: Floats, rows: WeightedRows, inflation: float
) -> tuple[float, float]:
    """P-value and strength that ``terms`` have a mean other than zero in one level or in many.

    Each of the L levels has z² = (Σ terms)² / (``inflation`` × V). V is the largest of Σ terms²,
    the same by clusters, and Σ ``expected``, which is each row's variance if the noise is even.
    Simes's test of the z² finds a change in one level, and Σ z² on L degrees of freedom finds one
    in many. The p-value is twice the smaller of the two (Bonferroni).
    """
    sums = np.bincount(codes, terms)
    variances = np.maximum(np.bincount(codes, expected), np.bincount(codes, rows.squared(terms)))
    if rows.groups is not None:
        variances = np.maximum(
            variances, rows.excess * _cluster_variances(codes, terms, rows.groups)
        )
    present = variances > NO_VARIANCE * rows.squared(rows.weights).mean()
    if not present.any():
        return 1.0, 0.0
    squares = sums[present] ** 2 / (variances[present] * inflation)
    n_levels = len(squares)
    in_one = simes(chdtrc(1, squares), np.ones(n_levels))
    # By chance alone, the largest of L squares is about 2 log L.
    strength = float(chi_strength(max(squares.max() - 2 * log(n_levels), 0), 1))
    if rows.groups is not None:
        # Clusters correlate the levels, which the test of their sum does not allow for.
        return in_one, strength
    in_many = float(chdtrc(n_levels, squares.sum()))
    strength = max(strength, float(chi_strength(squares.sum(), n_levels)))
    return min(1.0, 2 * min(in_one, in_many)), strength


def one_sided_level(
    codes: Ints, is_new: Bools, chances: Floats, rows: WeightedRows, prior: float
) -> tuple[PartialTest, int] | None:
    """The level that is least likely to have fallen in one sample only, if any did.

    Such a level may have too few rows for a normal approximation, but its chance is a product:
    that of each of its independent units' falling in the sample where it was seen. With weights
    or clusters it is exp(m × the weighted mean of the rows' log chances), for m Kish's count of
    the level's units, or its weight if that is less. The p-value is 2 L times the least such
    chance, for L levels and two samples (Bonferroni).
    """
    size = int(codes.max()) + 1
    counts, new = np.bincount(codes, minlength=size), np.bincount(codes, is_new, size)
    one_sided = (counts > 0) & ((new == 0) | (new == counts))
    if not one_sided.any():
        return None
    index = np.flatnonzero(one_sided[codes])
    codes, rows = codes[index], rows.take(index)
    own_chances = np.where(is_new[index], chances[index], 1 - chances[index])
    totals = np.bincount(codes, rows.weights, size)
    if rows.groups is None:
        squares = totals_by(codes, rows.squared(rows.weights))
    else:
        squares = rows.excess * _cluster_variances(codes, rows.weights, rows.groups)
    squares = np.pad(squares, (0, size - len(squares))) + 1e-100
    n_units = np.minimum(totals**2 / squares, totals)
    log_sums = np.bincount(codes, rows.weights * np.log(own_chances), size)
    log_chances = n_units * log_sums / (totals + 1e-100)
    level = int(log_chances.argmin())
    log_pvalue = min(log_chances[level] + log(2 * np.count_nonzero(counts)), 0)
    return PartialTest(exp(log_pvalue), sqrt(-2 * log_pvalue) - 1, prior), level
