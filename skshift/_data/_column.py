"""One column as plain numbers or category codes, and the way back."""

from collections.abc import Hashable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import infer_dtype, is_integer_dtype

from skshift._data._arrays import Bools, Floats

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_DATES = {"datetime64", "datetime", "date", "period"}
_DURATIONS = {"timedelta64", "timedelta", "time"}
_CATEGORIES = {"string", "categorical", "boolean", "bytes", "interval"}
_SECOND = pd.Timedelta(seconds=1)


@dataclass(frozen=True, eq=False)
class Column:
    """A column's values: floats with NaN for missing, or codes into ``levels``.

    Levels stand in order of first appearance, so nothing depends on their names or on the order
    of a pandas category. Missing is a level of its own, ``None``, placed last. Dates and
    durations are seconds. ``dtype`` is what the user gave.
    """

    name: Hashable
    values: NDArray[Any]
    levels: tuple[Hashable, ...] | None = None
    dtype: Any = None

    @property
    def is_categorical(self) -> bool:
        return self.levels is not None

    @property
    def n_levels(self) -> int:
        return len(self.levels or ())

    @property
    def missing(self) -> Bools:
        if self.levels is None:
            return np.isnan(self.values)
        if self.levels[-1] is None:
            return self.values == len(self.levels) - 1
        return np.zeros(self.values.shape, dtype=bool)

    def take(self, rows: NDArray[Any] | slice) -> "Column":
        return self.with_values(self.values[rows])

    def with_values(self, values: NDArray[Any]) -> "Column":
        return Column(self.name, values, self.levels, self.dtype)

    def schema(self) -> "Column":
        """The column without its rows."""
        return self.with_values(self.values[:0].copy())

    def level_numbers(self) -> Floats | None:
        """Each level as a number (NaN for missing), if all are numbers or booleans."""
        levels = [np.nan if level is None else level for level in self.levels or ()]
        if levels and all(isinstance(level, Real | np.bool_) for level in levels):
            return np.array(levels, dtype=float)
        return None

    def decode(self) -> pd.Series:
        """Return the values as the user gave them, in their dtype where that can hold them."""
        if self.levels is not None:
            labels = pd.Series(
                list(self.levels), dtype=object if self.dtype is None else self.dtype
            )
            return pd.Series(labels.array.take(self.values, allow_fill=True), name=self.name)
        series = pd.Series(self.values, name=self.name)
        kind = getattr(self.dtype, "kind", "O")
        if kind == "M":
            dates = pd.to_datetime(series, unit="s", utc=True).dt.round("us")
            return dates.dt.tz_convert(getattr(self.dtype, "tz", None))
        if kind == "m":
            return pd.to_timedelta(series, unit="s")
        if kind == "O" or (is_integer_dtype(self.dtype) and not self._fits_integer_dtype()):
            return series
        return series.astype(self.dtype)

    def _fits_integer_dtype(self) -> bool:
        present = self.values[~self.missing]
        if isinstance(self.dtype, np.dtype) and len(present) < len(self.values):
            return False
        limits = np.iinfo(getattr(self.dtype, "numpy_dtype", self.dtype))
        return bool(np.all(present == np.clip(np.rint(present), limits.min, limits.max)))

    def read(self, series: pd.Series) -> "Column":
        """Read further rows of this column. A level that it never held gets the code -1."""
        other = read_column(self.name, series, as_category=self.is_categorical)
        if self.levels is None:
            if other.levels is None:
                return self.with_values(other.values)
            numbers = other.level_numbers()
            if numbers is None:
                raise ValueError(
                    f"Column {self.name!r} held numbers in fit, but now holds text such as "
                    f"{other.levels[0]!r}. Convert it to numbers."
                )
            return self.with_values(numbers[other.values])
        position = {level: code for code, level in enumerate(self.levels)}
        codes = np.array([position.get(level, -1) for level in other.levels or ()], dtype=np.intp)
        return self.with_values(codes[other.values])


def read_column(name: Hashable, series: pd.Series, as_category: bool = False) -> Column:
    """Read a series of any dtype as numbers or as categories."""
    kind = _kind(name, series)
    if as_category or kind in _CATEGORIES:
        codes, uniques = pd.factorize(series)
        levels = tuple(uniques.tolist())
        if (codes < 0).any():
            codes, levels = np.where(codes < 0, len(levels), codes), (*levels, None)
        return Column(name, codes.astype(np.intp, copy=False), levels, series.dtype)
    values = np.ascontiguousarray(_as_floats(series, kind))
    if np.isinf(values).any():
        raise ValueError(
            f"Column {name!r} holds infinity, first in row {np.isinf(values).argmax()}. "
            "Replace it with a finite number, or with NaN if the value is unknown."
        )
    return Column(name, values, None, series.dtype)


def has_order(series: pd.Series) -> bool:
    """Whether "smaller" means something for these values: not so for text."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        return bool(series.dtype.ordered) or has_order(series.dtype.categories.to_series())
    return _kind(series.name, series) in _NUMBERS | _DATES | _DURATIONS | {"boolean"}


def _kind(name: Hashable, series: pd.Series) -> str:
    kind = infer_dtype(series, skipna=True)
    if kind == "complex":
        raise ValueError(f"Complex data not supported: column {name!r} holds complex numbers.")
    if kind in _NUMBERS | _DATES | _DURATIONS | _CATEGORIES:
        return kind
    present = series.dropna().astype(object)
    kind = infer_dtype(present)
    if kind in _NUMBERS | _DATES | _DURATIONS | _CATEGORIES:
        return kind
    examples = {type(value): value for value in present}.values()
    if all(isinstance(value, Real | np.bool_) for value in examples):
        return "floating"
    shown = " and ".join(repr(value) for value in list(examples)[:3])
    if all(isinstance(value, Real | str | np.bool_) for value in examples):
        raise ValueError(
            f"Column {name!r} mixes numbers and text, such as {shown}. Give it one type in every "
            "row: convert the text with pandas.to_numeric, or the numbers with astype(str)."
        )
    raise TypeError(
        f"Column {name!r} holds values such as {shown}. Every value of the argument must be a "
        "string or a number, a boolean, a date or a duration, all of one kind."
    )


def _as_floats(series: pd.Series, kind: str) -> Floats:
    if kind == "period":
        series = pd.Series(pd.PeriodIndex(series).to_timestamp())
    if kind == "time":
        series = series.astype(object).map(str, na_action="ignore")
    if kind in _DATES:
        series = (pd.to_datetime(series, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")) / _SECOND
    elif kind in _DURATIONS:
        series = pd.to_timedelta(series) / _SECOND
    elif series.dtype == np.float64:
        return series.to_numpy()
    return series.to_numpy(dtype=float, na_value=np.nan)
