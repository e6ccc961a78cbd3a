"""The errors of thousands of levels' contributions, at the cost of one pass over the rows.

Level k has the total A_k in a sample, and a row with the amount a moves it by a × [in k] − m_k z.
For a mean, z is the row's units and m_k = A_k / Σ z, and all is divided by Σ z. For a total, z is
the row's weight, and the number of rows has an error of its own. Only the first term needs a sum
for each pair of a level and an independent unit, and few such pairs occur.
"""

import numpy as np
from scipy import sparse

from skshift._attribution import count_variance
from skshift._data import Floats, Ints, Samples, independent_units
from skshift._numerics import Estimate, in_blocks, measure_dependence, totals_by
from skshift._segments._cells import quotient
from skshift._segments._ledger import Ledger

#: Dependence in time is looked for in the whole change and in this many of the largest levels.
_LEVELS_FOLLOWED = 6


def _with_blocks(
    samples: Samples, levels: Ints, own: Floats, shared: Floats, means: Floats
) -> Samples:
    if samples.order is None:
        return samples
    sides = 1 * samples.is_new
    largest = np.argsort(-totals_by(levels, own**2), kind="stable")[:_LEVELS_FOLLOWED]
    series = [own - shared * means.sum(axis=1).take(sides)]
    series += [own * (levels == k) - shared * means[:, k].take(sides) for k in largest]
    design = samples.weights, samples.groups, samples.order, samples.is_new, samples.counts
    found = measure_dependence(np.array(series), *design)
    return in_blocks(samples, found)


def _of_stratum(own: sparse.coo_array, shared: Floats, means: Floats, repeats: Floats) -> Estimate:
    """n / (n − 1) × Σ (s − s̄)² for the units' scores s = ``own`` − ``shared`` @ ``means``.

    Each unit stands for ``repeats`` equal ones. The degrees of freedom are 2 V² / var(V), as in
    ``estimate_from_scores``, with the fourth powers of a level's own units alone.
    """
    count, n_levels = repeats.sum(), means.shape[1]
    units, levels = own.coords
    # The mean score joins the shared terms, as one more that every unit has.
    mean = (totals_by(levels, own.data, n_levels) - shared.sum(axis=0) @ means) / count
    shared, means = np.column_stack([shared, repeats]), np.vstack([means, mean])
    absent = np.einsum("ij,ji->i", shared[units], means[:, levels])
    squares = (own.data - absent) ** 2 / repeats[units]
    everywhere = np.einsum("ik,ij,jk->k", means, shared.T @ (shared / repeats[:, None]), means)
    sums = np.abs(everywhere + totals_by(levels, squares - absent**2 / repeats[units], n_levels))
    fourths = quotient(totals_by(levels, squares**2 / repeats[units], n_levels), sums**2)
    freedom = (2 / np.maximum(fourths - 1 / count, 1e-12)).clip(1, max(count - 1, 1))
    return Estimate(np.zeros(n_levels), sums * count / max(count - 1, 1), freedom)


def _count_variances(samples: Samples, means: Floats) -> Floats:
    """``count_variance`` is a quadratic form, which three values determine."""
    old, new, both = (count_variance(samples, *pair) for pair in ((1, 0), (0, 1), (1, -1)))
    variances = old * means[0] ** 2 + new * means[1] ** 2 + (both - old - new) * means.prod(axis=0)
    return variances.clip(min=0)


def contribution_errors(ledger: Ledger, levels: Ints, amounts: Floats, values: Floats) -> Estimate:
    """``amounts`` (2, levels) are the levels' totals, and ``values`` their contributions."""
    samples, sides = ledger.samples, 1 * ledger.samples.is_new
    shared = samples.weights if ledger.is_total else ledger.units
    sizes = np.bincount(sides, shared)
    # A calendar's periods are fixed, so a total is just a sum over them.
    is_fixed = ledger.is_total and samples.calendar
    means = amounts / sizes[:, None]
    signs = (np.array([-1, 1]) / (1 if ledger.is_total else sizes)).take(sides)
    own, shared = signs * ledger.amounts, signs * shared
    estimate = Estimate.exact(values)
    if ledger.is_total and not is_fixed:
        per_row = amounts / np.array(samples.totals)[:, None]
        estimate = estimate.widened(_count_variances(samples, per_row))

    samples = _with_blocks(samples, levels, own, shared, means)
    units, strata = independent_units(samples)
    pairs = sparse.csr_array((own, (units, levels)), shape=(len(strata), len(values)))
    by_unit = totals_by(2 * units + sides, shared * (not is_fixed), 2 * len(strata)).reshape(-1, 2)
    counts = samples.counts if samples.groups is None else None
    repeats = np.ones(len(strata)) if counts is None else counts
    for stratum in np.unique(strata[strata >= 0]):
        kept = np.flatnonzero(strata == stratum)
        if repeats[kept].sum() < 2 and stratum < 2 and not (strata == 2).any():
            return estimate._replace(variances=np.full(len(values), np.nan))
        part = _of_stratum(pairs[kept].tocoo(), by_unit[kept], means, repeats[kept])
        estimate = estimate.widened(samples.excess * part.variances, part.freedom)
    return estimate
