"""The groups of ``by``, which are reported apart and compared."""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from skshift._data import Floats, Ints, as_series, read_columns
from skshift._stress._features import FeatureTable
from skshift._tilting import level_quantities

#: A limit in doc/stress.rst. It bounds only time and memory.
MAX_GROUPS = 50
#: Up to this many groups, every pair has a gap; beyond, each has one to the first. It bounds time.
_ALL_PAIRS = 6


@dataclass(frozen=True, eq=False)
class ComparedGroups:
    """Each row's group, as a position in ``names``. Rows without one are the group None, last."""

    names: list[Hashable]
    codes: Ints

    @classmethod
    def read(cls, by: Any, table: FeatureTable, base: Floats) -> "ComparedGroups | None":
        """Read a column's name, or a value for each row. Groups without weight are left out."""
        if by is None:
            return None
        if np.isscalar(by) or (isinstance(by, Hashable) and not hasattr(by, "shape")):
            table.require([by], "`by`")
            series = table.frame[by]
        else:
            series = as_series(by, "`by`")
            if len(series) != len(base):
                raise ValueError(
                    f"`by` must name one column, or hold a group for each of the {len(base):,} "
                    f"rows, but has {len(series):,} values."
                )
        if series.nunique() > MAX_GROUPS:
            raise ValueError(
                f"`by` has {series.nunique():,} groups and the limit is {MAX_GROUPS}. Merge the "
                "rare ones, or cut numbers into ranges with pandas.cut."
            )
        (column,) = read_columns(
            pd.DataFrame({series.name: series}), categorical=[series.name]
        ).values()
        levels = column.levels or ()
        weights = np.bincount(column.values, base, len(levels))
        known = [one.code for one in level_quantities(column) if one.level is not None]
        order = [code for code in dict.fromkeys([*known, len(levels) - 1]) if code is not None]
        order = [code for code in order if weights[code] > 0]
        positions = np.zeros(len(levels), np.intp)
        positions[order] = np.arange(len(order))
        return cls([levels[code] for code in order], positions[column.values])

    def pairs(self) -> list[tuple[int, int]]:
        """Return each group and the earlier one that it is compared with."""
        pairs = [(later, earlier) for earlier, later in combinations(range(len(self.names)), 2)]
        return pairs if len(self.names) <= _ALL_PAIRS else pairs[: len(self.names) - 1]
