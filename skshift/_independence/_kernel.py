"""The kernel conditional independence test of Zhang et al. (2011): ``test="kci"``.

The statistic is trace(AB), for A and B the two columns' centred kernel matrices once the given
columns are regressed out. ``_kernel_gram`` computes it from those matrices, ``_kernel_cells`` from
counts if all columns are categories, and ``_kernel_null`` gives its p-value.

References
----------
K. Zhang, J. Peters, D. Janzing and B. Schölkopf (2011). Kernel-based conditional independence test
and application in causal discovery. Uncertainty in Artificial Intelligence 27.
"""

from collections.abc import Sequence

import numpy as np

from skshift._data import Column, Floats, Ints
from skshift._independence._kernel_cells import cell_pvalue, weighted_cell_pvalue
from skshift._independence._kernel_gram import gram_pvalue
from skshift._independence._kernel_null import MAX_ROWS


def kernel_pvalue(
    a: Column,
    b: Column,
    given: Sequence[Column],
    *,
    weights: Floats | None = None,
    groups: Ints | None = None,
    seed: int = 0,
) -> float:
    """Return the p-value that `a` and `b` are independent given the other columns.

    Numbers get a Gaussian kernel and categories a delta kernel; a missing number matches other
    missing ones and nothing else. With any numeric column the time is cubic in the rows, so more
    than ``MAX_ROWS`` are refused. The test draws nothing: `seed` only gives it the signature of
    the other tests.
    """
    columns = [a, b, *given]
    if weights is not None:
        rows = weights > 0
        columns = [column.take(rows) for column in columns]
        groups = None if groups is None else groups[rows]
        weights = weights[rows] / weights[rows].mean() if np.ptp(weights[rows]) else None
    a, b, *given = columns
    if _is_constant(a) or _is_constant(b):
        return 1.0
    given = [column for column in given if not _is_constant(column)]
    numeric = [column.name for column in (a, b, *given) if not column.is_categorical]
    if not numeric:
        if weights is None and groups is None:
            return cell_pvalue(a, b, given)
        return weighted_cell_pvalue(a, b, given, weights, groups)
    if len(a.values) > MAX_ROWS:
        raise ValueError(
            f"test='kci' takes at most {MAX_ROWS:,} rows in all when a column is numeric, as "
            f"{numeric[0]!r} is, because its time is cubic; got {len(a.values):,}. Use the "
            "default, test='residual', which reads any number of rows."
        )
    return gram_pvalue(a, b, given, weights, groups)


def _is_constant(column: Column) -> bool:
    return bool(column.missing.all() or (column.values == column.values[0]).all())
