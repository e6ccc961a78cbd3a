"""Whether a table's rows are records, or totals by segment."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from skshift._data import Column, Ints, Samples, by_periods, few_values, has_one_row_a_cell
from skshift._numerics import cells_of

#: Why a summary has no test and no interval.
NO_CHANCE = (
    "the table has one row a segment, which shows nothing of chance; pass the rows, a row for "
    "each day, or `counts`"
)


def level_codes(column: Column) -> Ints:
    """Number a column's distinct values, of which missing is one."""
    if column.is_categorical:
        return column.values
    return pd.factorize(column.values, use_na_sentinel=False)[0]


def _names_segments(column: Column, sized: bool) -> bool:
    return few_values(column) is not None or (sized and not (column.values % 1 > 0).any())


def _is_summary(columns: Sequence[Column], samples: Samples, sized: bool) -> bool:
    """Whether each cell has one row in a sample, and most cells are in both.

    Records that are all distinct, as those of many columns are, would seldom recur. The levels of
    a single category are segments even if they do not.
    """
    if not all(_names_segments(column, sized) for column in columns):
        return False
    cells = cells_of([level_codes(column) for column in columns], len(samples.is_new))
    n_shared = len(cells) - (cells.max() + 1)
    recur = 2 * n_shared > min(np.bincount(samples.is_new))
    is_list = sized and [column.is_categorical for column in columns] == [True]
    return has_one_row_a_cell(samples, cells) and (recur or is_list)


def read_layout(keys: Sequence[Column], last: Column, samples: Samples, sized: bool) -> Samples:
    """Mark a table with one row a segment, or give one with a row a day its days as groups.

    The segments are the combinations of ``keys``. If rows are ``sized``, by weights or a
    denominator, whole numbers may name segments too, and the ``last`` column may be one more key,
    as the outcome is in a table of frequencies.
    """
    if _is_summary(keys, samples, sized) or (
        sized and samples.weighted and _is_summary([*keys, last], samples, sized)
    ):
        return replace(samples, summary=True, order=None)
    if not sized:
        return samples
    codes = [key.values for key in (*keys, last) if key.is_categorical]
    return by_periods(samples, cells_of(codes, len(samples.is_new)))
