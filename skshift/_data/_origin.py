"""What a column's floats and codes leave out, and the user's own code must get back."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_object_dtype

from skshift._data._arrays import Floats
from skshift._data._libraries import is_polars
from skshift._data._numbers import from_floats

#: Double precision holds every integer up to this one.
_EXACT_INTEGERS = 2**53


@dataclass(frozen=True, eq=False)
class Origin:
    """Where a column stood in the user's table, and how it was written there.

    ``library`` is "pandas", "polars" or "numpy". ``gaps`` has each way in which the column says
    that a value is missing, where its dtype allows several; the first is the one given back.
    ``cells`` has the distinct values by their floats, where floats cannot give them back exactly.
    ``aliases`` maps rounding errors to the values that stand for them.
    """

    position: int
    library: str
    polars_dtype: Any
    gaps: tuple[Any, ...]
    cells: pd.Series | None
    aliases: pd.Series | None

    @classmethod
    def of(
        cls,
        series: pd.Series,
        numbers: Floats | None,
        aliases: pd.Series | None,
        position: int,
        source: Any,
    ) -> "Origin":
        """Describe the column of the table ``source`` that was read as ``series``."""
        cells = None if numbers is None else _cells(series, numbers)
        if is_polars(source):
            native = source[series.name]
            nan = native.dtype.is_float() and native.is_nan().any()
            gaps = (None,) * bool(native.null_count()) + (np.nan,) * nan
            return cls(position, "polars", native.dtype, gaps, cells, aliases)
        missing = series[series.isna()] if series.dtype == object else ()
        gaps = tuple({type(gap): gap for gap in missing}.values())
        library = "pandas" if hasattr(source, "columns") else "numpy"
        return cls(position, library, None, gaps, cells, aliases)

    @property
    def example(self) -> Any:
        return None if self.cells is None or self.cells.empty else self.cells.iloc[0]

    def numbers(self, values: Floats, dtype: Any) -> pd.Series:
        """Return floats in ``dtype``: the user's own cell wherever a row held that float."""
        if self.cells is None:
            return from_floats(values, dtype, None)
        place = self.cells.index.get_indexer(values)
        drawn = (place < 0) & ~np.isnan(values)
        cells = self.cells
        if drawn.any():
            made = from_floats(values[drawn], dtype, self.example)
            if made.dtype != dtype:
                return pd.Series(values)
            place[drawn] = len(cells) + np.arange(len(made))
            cells = pd.concat([cells, made], ignore_index=True)
        taken = cells.array.take(place, allow_fill=True)
        return pd.Series(taken, dtype=object if is_object_dtype(dtype) else None)

    def with_gaps(self, series: pd.Series) -> pd.Series:
        """Write the missing values of an object series as the user did."""
        if not self.gaps or series.dtype != object:
            return series
        cells = series.to_numpy(copy=True)
        cells[pd.isna(cells)] = self.gaps[0]
        return pd.Series(cells, dtype=object)


def _cells(series: pd.Series, numbers: Floats) -> pd.Series | None:
    kind = series.dtype.kind
    if kind == "f" or (kind in "iu" and not (np.abs(numbers) >= _EXACT_INTEGERS).any()):
        return None
    first = ~pd.Index(numbers).duplicated() & ~np.isnan(numbers)
    return series[first].set_axis(numbers[first])
