"""One column as plain numbers or category codes, and the way back."""

import datetime
from collections.abc import Hashable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import infer_dtype, is_object_dtype

from skshift._data._arrays import Bools, Floats
from skshift._data._libraries import to_polars
from skshift._data._numbers import DATES, DURATIONS, NUMBERS, as_floats
from skshift._data._origin import Origin
from skshift._data._rounding import replace_aliases

_CATEGORIES = {"string", "categorical", "boolean", "bytes", "interval"}
_KINDS = NUMBERS | DATES | DURATIONS | _CATEGORIES


@dataclass(frozen=True, eq=False)
class Column:
    """A column's values: floats with NaN for missing, or codes into ``levels``.

    Levels stand in order of first appearance, so nothing depends on their names or on the order
    of a pandas category. Missing is a level of its own, ``None``, placed last. Dates and
    durations are seconds. ``dtype`` is what the user gave, as pandas reads it, and ``origin``
    the rest of what it takes to give the values back; a column that was made here has neither.
    """

    name: Hashable
    values: NDArray[Any]
    levels: tuple[Hashable, ...] | None = None
    dtype: Any = None
    origin: Origin | None = None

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
        return Column(self.name, values, self.levels, self.dtype, self.origin)

    def schema(self) -> "Column":
        """The column without its rows."""
        return self.with_values(self.values[:0].copy())

    def level_numbers(self) -> Floats | None:
        """Each level as a number (NaN for missing), if all are numbers or booleans."""
        levels = [np.nan if level is None else level for level in self.levels or ()]
        if levels and all(isinstance(level, Real | np.bool_) for level in levels):
            return np.array(levels, dtype=float)
        return None

    @property
    def library(self) -> str | None:
        """What the user's table was: "pandas", "polars" or "numpy"."""
        return None if self.origin is None else self.origin.library

    def decode(self) -> pd.Series:
        """Return the values in pandas as the user gave them, in a dtype that can hold them."""
        if self.levels is not None:
            dtype = object if self.dtype is None else self.dtype
            labels = pd.Series(list(self.levels), dtype=dtype).array
            taken = labels.take(self.values, allow_fill=True)
            series = pd.Series(taken, dtype=object if is_object_dtype(dtype) else None)
        elif self.origin is None:
            series = pd.Series(self.values)
        else:
            series = self.origin.numbers(self.values, self.dtype)
        series = series if self.origin is None else self.origin.with_gaps(series)
        series.name = self.name
        return series

    def in_polars(self) -> Any:
        """Return the values in polars as the user gave them, in a dtype that can hold them."""
        if self.levels is not None and len(self.values) > len(self.levels) + 1:
            codes, present = pd.factorize(self.values)
            return self.with_values(present).in_polars().gather(codes)
        series = self.decode()
        if self.origin is None:
            return to_polars(series)
        dtype = self.origin.polars_dtype if series.dtype == self.dtype else None
        return to_polars(series, dtype, nulls=not self.origin.gaps or self.origin.gaps[0] is None)

    def as_given(self) -> Any:
        """Return the values as a series of the user's own library."""
        return self.in_polars() if self.library == "polars" else self.decode()

    def read_value(self, value: Any) -> float:
        """Read one value of a numeric column, such as a date or a duration given as text."""
        example = None if self.origin is None else self.origin.example
        if isinstance(example, datetime.date | pd.Period):
            value = read_date(value, example, f"Column {self.name!r}")
        elif isinstance(value, str) and isinstance(example, datetime.timedelta | datetime.time):
            value = pd.Timedelta(value)
        return float(self.read(pd.Series([value])).values[0])

    def read(self, series: pd.Series) -> "Column":
        """Read further rows of this column. A level that it never held gets the code -1."""
        series = replace_aliases(series, None if self.origin is None else self.origin.aliases)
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
    values = np.ascontiguousarray(as_floats(series, kind))
    if np.isinf(values).any():
        raise ValueError(
            f"Column {name!r} holds infinity, first in row {np.isinf(values).argmax()}. "
            "Replace it with a finite number, or with NaN if the value is unknown."
        )
    return Column(name, values, None, series.dtype)


def read_date(value: Any, example: Any, role: str) -> Any:
    """Read a date that may be text. Without a zone of its own, it is in that of ``example``."""
    if not isinstance(value, str | datetime.date | np.datetime64):
        return value
    try:
        date = pd.Timestamp(value)
        return date if date.tzinfo else date.tz_localize(getattr(example, "tzinfo", None))
    except ValueError as error:
        raise ValueError(f"{role} holds dates, but {value!r} is not one: {error}") from error


def has_order(series: pd.Series) -> bool:
    """Whether "smaller" means something for these values: not so for text."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        return bool(series.dtype.ordered) or has_order(series.dtype.categories.to_series())
    return _kind(series.name, series) in NUMBERS | DATES | DURATIONS | {"boolean"}


def _kind(name: Hashable, series: pd.Series) -> str:
    kind = infer_dtype(series, skipna=True)
    if kind == "complex":
        raise ValueError(f"Complex data not supported: column {name!r} holds complex numbers.")
    if kind in _KINDS:
        return kind
    present = series.dropna().astype(object)
    kind = infer_dtype(present)
    if kind in _KINDS:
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
