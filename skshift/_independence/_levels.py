"""Tests level by level, for variables with more levels than can each have a feature."""

from math import exp, log, sqrt

import numpy as np
from scipy.special import chdtrc

from skshift._data import Bools, Floats, Ints
from skshift._independence._rows import WeightedRows
from skshift._independence._scores import PartialTest, chi_strength, simes
from skshift._numerics import renumber, totals_by


def _cluster_variances(codes: Ints, terms: Floats, groups: Ints) -> Floats:
    pairs = renumber(codes * (int(groups.max()) + 1) + groups)
    sums = np.bincount(pairs, terms)
    return totals_by(codes, terms * sums[pairs])


def levelwise(
    codes: Ints, terms: Floats, expected: Floats, rows: WeightedRows, inflation: float
) -> tuple[float, float]:
    """P-value and strength that ``terms`` have a mean other than zero in one level or in many.

    ``expected`` is each row's variance if the noise is even.
    """
    sums, even = np.bincount(codes, terms), np.bincount(codes, expected)
    variances = np.maximum(even, np.bincount(codes, rows.noise(terms)))
    if rows.groups is not None:
        variances = np.maximum(variances, _cluster_variances(codes, terms, rows.groups))
    present = variances > 1e-10 * rows.noise(rows.weights).mean()
    if not present.any():
        return 1.0, 0.0
    squares = sums[present] ** 2 / (variances[present] * inflation)
    pvalue = simes(chdtrc(1, squares), np.ones(len(squares)))
    strength = sqrt(max(squares.max() - 2 * log(len(squares)), 0)) - sqrt(0.5)
    if rows.groups is None:
        # Clusters would correlate the levels, which only the test of the largest allows for.
        pvalue = min(1.0, 2 * min(pvalue, float(chdtrc(len(squares), squares.sum()))))
        strength = max(strength, float(chi_strength(squares.sum(), len(squares))))
    return pvalue, strength


def one_sided_level(
    codes: Ints, is_new: Bools, chances: Floats, rows: WeightedRows, prior: float
) -> tuple[PartialTest, int] | None:
    """The level that is least likely to have fallen in one sample only, if any did.

    Such a level may have too few rows for a normal approximation, but its chance is a product:
    that of each of its independent units' falling in the sample where it was seen.
    """
    size = int(codes.max()) + 1
    counts, new = np.bincount(codes, minlength=size), np.bincount(codes, is_new, size)
    one_sided = (counts > 0) & ((new == 0) | (new == counts))
    if not one_sided.any():
        return None
    index = np.flatnonzero(one_sided[codes])
    codes, rows = codes[index], rows.take(index)
    own = np.where(is_new[index], chances[index], 1 - chances[index])
    totals = np.bincount(codes, rows.weights, size)
    if rows.groups is None:
        squares = totals_by(codes, rows.noise(rows.weights))
    else:
        squares = _cluster_variances(codes, rows.weights, rows.groups)
    squares = np.pad(squares, (0, size - len(squares))) + 1e-100
    n_units = np.minimum(totals**2 / squares, totals)
    surprise = -n_units * np.bincount(codes, rows.weights * np.log(own), size) / (totals + 1e-100)
    level = int(surprise.argmax())
    excess = max(surprise[level] - log(2 * np.count_nonzero(counts)), 0)
    return PartialTest(exp(-excess), sqrt(2 * excess) - 1, prior), level
