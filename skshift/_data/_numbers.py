"""Numbers, dates and durations of every dtype as floats, and floats in those dtypes."""

import datetime
from decimal import Decimal
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from skshift._data._arrays import Floats

#: The kinds, as ``pandas.api.types.infer_dtype`` names them, that are read as floats.
NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
DATES = {"datetime64", "datetime", "date", "period"}
DURATIONS = {"timedelta64", "timedelta", "time"}
#: Dates and durations are counted in seconds.
_SECOND, _DAY = pd.Timedelta(seconds=1), 86_400


def as_floats(series: pd.Series, kind: str) -> Floats:
    """Return the values, with NaN for missing. Dates and durations are seconds."""
    if kind == "period":
        series = pd.Series(pd.PeriodIndex(series).to_timestamp())
    if kind == "time":
        series = series.astype(object).map(str, na_action="ignore")
    if kind in DATES:
        series = (pd.to_datetime(series, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")) / _SECOND
    elif kind in DURATIONS:
        series = pd.to_timedelta(series) / _SECOND
    elif series.dtype == np.float64:
        return series.to_numpy()
    return series.to_numpy(dtype=float, na_value=np.nan)


def _ticks(seconds: Floats, kind: str) -> pd.Series:
    """Seconds as dates in UTC ("M") or as durations ("m"), as finely as a float resolves them."""
    gaps = np.isnan(seconds)
    seconds = np.where(gaps, 0, seconds)
    unit, rate = ("ns", 1e9) if np.abs(seconds).max(initial=0) < 2**53 / 1e9 else ("us", 1e6)
    ticks = np.rint(seconds * rate).astype(np.int64).view(f"{kind}8[{unit}]")
    ticks[gaps] = "NaT"
    return pd.Series(ticks)


def _holds(dtype: Any, values: Floats) -> bool:
    """Whether an integer dtype can hold these values."""
    present = values[~np.isnan(values)]
    if isinstance(dtype, np.dtype) and len(present) < len(values):
        return False
    limits = np.iinfo(getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype)))
    return bool(np.all((present % 1 == 0) & (present >= limits.min) & (present < limits.max + 1.0)))


def _like(values: Floats, example: Any) -> pd.Series:
    """Return the values as the sort of thing that ``example`` is."""
    if isinstance(example, pd.Period):
        return _ticks(values, "M").dt.to_period(example.freq)
    if isinstance(example, datetime.datetime | np.datetime64):
        zone = getattr(example, "tzinfo", None)
        return _ticks(values, "M").dt.tz_localize("UTC").dt.tz_convert(zone)
    if isinstance(example, datetime.date):
        return _ticks(np.rint(values / _DAY) * _DAY, "M").dt.date
    if isinstance(example, datetime.time):
        return _ticks(values % _DAY, "M").dt.time
    if isinstance(example, datetime.timedelta | np.timedelta64):
        return _ticks(values, "m")
    if isinstance(example, Decimal):
        places = max(0, -int(example.as_tuple().exponent))
        return pd.Series(
            [Decimal(f"{value:.{places}f}") for value in values.tolist()], dtype=object
        )
    whole = isinstance(example, Integral) and _holds(pd.Int64Dtype(), values)
    return pd.Series(values, dtype="Int64" if whole else float)


def from_floats(values: Floats, dtype: Any, example: Any) -> pd.Series:
    """Return floats in ``dtype``, of which ``example`` is a value.

    Dates and decimals are brought to its resolution. Integers are never rounded, which would move
    their mean: values that an integer dtype cannot hold stay floats.
    """
    if dtype.kind in "iu" and not _holds(dtype, values):
        return pd.Series(values)
    if dtype.kind in "iuf":
        return pd.Series(values).astype(dtype)
    series = _like(values, example)
    if series.dtype.kind in "mM" and dtype.kind in "mM":
        # Casts to a coarser unit truncate, or refuse to.
        naive = series.dt.tz_convert("UTC") if getattr(series.dtype, "tz", None) else series
        series = naive.dt.round(getattr(example, "unit", "us"))
    elif series.dtype == object:
        series = series.mask(np.isnan(values), None)
    return series.astype(dtype)
