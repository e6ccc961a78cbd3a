"""The rows' times, and the periods that they fall in."""

import datetime
import re
from collections.abc import Hashable
from dataclasses import dataclass
from numbers import Integral
from typing import TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from skshift._data import DATES, Floats, Ints, named_time

#: A number of leading periods, or the date on which they end.
ReferenceLike: TypeAlias = int | str | datetime.date | np.datetime64

#: The stated limit, counting the reference and empty periods: over five years of days. The tables
#: are rebuilt at every call, so their cost grows with it.
MAX_PERIODS = 2_000
_FREQUENCY = re.compile(
    r"(?P<count>[1-9]\d*)?(?:(?P<long>[MQY])[SE]?|(?P<unit>[MQYW]-[A-Z]{3}|W|D|h|min|s))"
)


def read_frequency(freq: str) -> tuple[int, str]:
    """Split a frequency such as "2W" into a count and a unit of ``pandas.Period``."""
    found = _FREQUENCY.fullmatch(freq) if isinstance(freq, str) else None
    problem = ValueError(
        "`freq` must be a length of period such as 'h', 'D', 'W', 'W-SAT', '2W', 'M', 'Q' or "
        f"'Y', but is {freq!r}."
    )
    if found is None:
        raise problem
    unit = found["long"] or found["unit"]
    try:
        pd.Period(ordinal=0, freq=unit)
    except ValueError as error:
        raise problem from error
    return int(found["count"] or 1), unit


def find_time(frame: pd.DataFrame, time: Hashable) -> Hashable:
    """The name of the column or index level that ``time`` stands for; None for a nameless index."""
    if time is not None and (time != "auto" or time in frame.columns):
        return time
    if infer_dtype(frame.index, skipna=True) in DATES:
        return frame.index.name
    dated = [name for name, values in frame.items() if infer_dtype(values) in DATES]
    if len(dated) != 1:
        held = f"the date columns {dated}" if dated else "no date column"
        raise ValueError(f"X has no date index and {held}. Name the rows' times in `time`.")
    return dated[0]


def _time_series(frame: pd.DataFrame, time: Hashable) -> tuple[pd.Series, str]:
    """The values of that name, and what messages call them."""
    if time is None:
        return frame.index.to_series(), "The index"
    role = "The time column" if time in frame.columns else "The index"
    return named_time(frame, time), f"{role} {time!r}"


def _parse(series: pd.Series, role: str) -> pd.DatetimeIndex:
    """Read text in ISO 8601, the one form in which a day cannot be taken for a month."""
    in_utc = pd.to_datetime(series, format="ISO8601", errors="coerce", utc=True)
    unread = in_utc.isna().to_numpy()
    if unread.any():
        raise ValueError(
            f"{role} holds text that is no date in ISO 8601 in {unread.sum():,} rows, first "
            f"{series.iloc[unread.argmax()]!r} in row {unread.argmax()}. Mend it, or convert the "
            "column with pandas.to_datetime and its `format`."
        )
    has_zone = series.str.contains(r"\d:\d\d.*(?:Z|[-+]\d\d(?::?\d\d)?)$").to_numpy(bool)
    if has_zone.any() and not has_zone.all():
        raise ValueError(f"{role} holds times with a zone and without. Give all of them one.")
    return pd.DatetimeIndex(in_utc).tz_convert("UTC" if has_zone.any() else None)


def read_dates(frame: pd.DataFrame, time: Hashable) -> pd.DatetimeIndex:
    """Return each row's time, from a column or the index."""
    series, role = _time_series(frame, time)
    missing = series.isna().to_numpy()
    if missing.any():
        raise ValueError(
            f"{role} is missing in {missing.sum():,} rows, first in row {missing.argmax()}. Give "
            "those rows a time, or leave them out."
        )
    if isinstance(series.dtype, pd.CategoricalDtype):
        series = series.astype(series.dtype.categories.dtype)
    kind = infer_dtype(series)
    if kind == "string":
        return _parse(series, role).as_unit("us")
    if kind == "period":
        return pd.PeriodIndex(series).to_timestamp().as_unit("us")
    if kind not in DATES:
        raise ValueError(
            f"{role} must hold dates, but holds values such as {series.iloc[:1].tolist()[0]!r}. "
            "Convert it with pandas.to_datetime."
        )
    try:
        return pd.DatetimeIndex(series).as_unit("us")
    except (ValueError, TypeError) as error:
        raise ValueError(
            f"{role} mixes time zones. Convert it with pandas.to_datetime(..., utc=True)."
        ) from error


def in_zone(times: pd.DatetimeIndex, zone: datetime.tzinfo | None) -> pd.DatetimeIndex:
    """Return later times in the zone of the earlier ones."""
    if (times.tz is None) != (zone is None):
        raise ValueError(
            f"Earlier rows had the time zone {zone}, and these have {times.tz}. Use tz_localize, "
            "so that all rows have a zone or none has."
        )
    return times if zone is None else times.tz_convert(zone)


@dataclass(frozen=True)
class Calendar:
    """Periods of ``count`` units, numbered from the one that holds the earliest row.

    Days and longer units follow the wall clock of ``zone``. Shorter ones follow a ``clock`` that
    keeps the earliest row's offset, so that summer time neither skips nor repeats one.
    """

    count: int
    unit: str
    zone: datetime.tzinfo | None
    clock: datetime.tzinfo | None
    first: int

    @classmethod
    def of(cls, freq: str, earliest: pd.Timestamp) -> "Calendar":
        count, unit = read_frequency(freq)
        clock = earliest.tz
        if clock is not None and unit.islower():
            clock = datetime.timezone(earliest.utcoffset())
        first = earliest.tz_localize(None).to_period(unit).ordinal
        return cls(count, unit, earliest.tz, clock, first)

    def _wall(self, times: pd.DatetimeIndex) -> pd.DatetimeIndex:
        return times if self.clock is None else times.tz_convert(self.clock).tz_localize(None)

    def _wall_starts(self, numbers: Ints) -> pd.DatetimeIndex:
        ordinals = self.first + self.count * np.asarray(numbers, dtype=np.int64)
        return pd.PeriodIndex.from_ordinals(ordinals, freq=self.unit).start_time.as_unit("us")

    def numbers(self, times: pd.DatetimeIndex) -> Ints:
        return (self._wall(times).to_period(self.unit).asi8 - self.first) // self.count

    def starts(self, numbers: Ints) -> pd.DatetimeIndex:
        """The first moment of each of these periods."""
        starts = self._wall_starts(numbers)
        if self.clock is None:
            return starts
        earlier = np.ones(len(starts), dtype=bool)
        starts = starts.tz_localize(self.clock, ambiguous=earlier, nonexistent="shift_forward")
        return starts.tz_convert(self.zone)

    def name(self, number: int) -> str:
        """What messages call a period."""
        start = self._wall_starts(np.array([number]))[0]
        return str(start) if self.unit.islower() else str(start.date())

    def phases(self, times: pd.DatetimeIndex, numbers: Ints) -> Floats:
        """How far into its period each time lies, from 0 to 1."""
        edges = self._wall_starts(np.arange(numbers.min(), numbers.max() + 2)).asi8
        place = numbers - numbers.min()
        return (self._wall(times).asi8 - edges[place]) / np.diff(edges)[place]

    def require_within_limit(self, last: int) -> None:
        if last >= MAX_PERIODS:
            raise ValueError(
                f"The rows span {last + 1:,} periods, from {self.name(0)} to {self.name(last)}, "
                f"and the limit is {MAX_PERIODS:,}. Look for a wrong date, choose a longer `freq`, "
                "or start a new monitor."
            )

    def n_reference(self, reference: ReferenceLike) -> int:
        """The number given, or that of the periods which are over by the end of a date."""
        if isinstance(reference, Integral):
            return int(reference)
        end = read_end(reference)
        if end.tz is not None and self.zone is None:
            raise ValueError(f"`reference` is {reference!r}, but the rows' times have no zone.")
        if end.tz is not None:
            end = end.tz_convert(self.clock).tz_localize(None)
        if end == end.normalize():
            end += pd.Timedelta(days=1)
        return max(0, (end.to_period(self.unit).ordinal - self.first) // self.count)


def read_end(reference: ReferenceLike) -> pd.Timestamp:
    """Read ``reference`` as a date."""
    problem = ValueError(
        "`reference` must be a whole number of periods, or the date on which they end, but is "
        f"{reference!r}."
    )
    if not isinstance(reference, str | datetime.date | np.datetime64):
        raise problem
    try:
        end = pd.Timestamp(reference)
    except ValueError as error:
        raise problem from error
    if end is pd.NaT:
        raise problem
    return end
