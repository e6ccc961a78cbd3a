"""Columns that determine each other, such as a total and its parts, or a code and its name."""

from collections.abc import Sequence

import numpy as np

from skshift._data import Column, Names
from skshift._learners import fit_identity
from skshift._numerics import joint_codes, renumber

#: The rows that are looked at. An exact relation shows in far fewer.
_ROWS = 4_000
#: Values must be shared by this many rows on average for a match between them to mean anything.
_ROWS_PER_VALUE = 10


def _codes(column: Column) -> np.ndarray:
    return renumber(np.unique(column.values, return_inverse=True)[1])


def determines(cause: Column, effect: Column) -> bool:
    """Whether rows that share a value of the one always share a value of the other."""
    first, second = _codes(cause), _codes(effect)
    if not second.max() or (first.max() + 1) * _ROWS_PER_VALUE > len(first):
        return False
    return bool(joint_codes([first, second]).max() == first.max())


def _in_formula(child: Column, parents: Sequence[Column]) -> Names:
    found = fit_identity(child, parents) if parents else None
    if found is None:
        return ()
    used = sorted({k for expression in found.expressions for k in expression.sources})
    complete = ~np.any([parents[k].missing for k in used], axis=0)
    if child.missing[complete].any():
        return ()
    holds = found.holds(child.take(complete), [parent.take(complete) for parent in parents])
    return tuple(parents[k].name for k in used) if holds else ()


def _completes_shares(column: Column, others: Sequence[Column]) -> Names:
    """The other indicators of a category that was written as one column for each level."""
    flags = [each for each in (column, *others) if np.isin(each.values, (0, 1)).all()]
    if len(flags) < 3 or flags[0] is not column:
        return ()
    design = np.array([np.ones(len(column.values)), *(each.values for each in flags[1:])]).T
    slopes = np.linalg.lstsq(design, column.values, rcond=None)[0]
    if not np.allclose(design @ slopes, column.values):
        return ()
    return tuple(
        f.name for f, slope in zip(flags[1:], slopes[1:], strict=True) if abs(slope) > 1e-6
    )


def tied_columns(column: Column, nearest: Sequence[Column], others: Sequence[Column]) -> Names:
    """The columns with which this one obeys an exact relation in both samples.

    Products and ratios are sought among the ``nearest``, and sums among all ``others``.
    """
    rows = slice(None, None, 1 + len(column.values) // _ROWS)
    column = column.take(rows)
    nearest, others = ([each.take(rows) for each in some] for some in (nearest, others))
    twins = [n.name for n in nearest if determines(column, n) and determines(n, column)]
    numbers = [each for each in nearest if not each.is_categorical and each.name not in twins]
    whole = [n for n in others if not (n.is_categorical or n.missing.any() or n.name in twins)]
    for some in (numbers[:3], numbers, whole):
        if found := _in_formula(column, some):
            return (*twins, *found)
    return (*twins, *_completes_shares(column, [n for n in others if n.name not in twins]))
