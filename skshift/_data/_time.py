"""When each row happened: by a date, a named column, or its place in the table."""

import re
from collections.abc import Collection, Hashable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import infer_dtype

from skshift._data._arrays import Bools, Floats, Ints, Name
from skshift._data._column import has_order, read_column
from skshift._data._numbers import DATES, as_floats
from skshift._data._table import one_column, require_columns

#: Text that begins like this is read as a date. No other form says which number is the month.
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
#: A column that is in order in one sample alone needs this many values to count as sorted. A slow
#: series can pass through fewer in order.
_SORTED_VALUES = 5
#: Rows that show most columns to be out of order, before all are looked at. It only saves time.
_GLANCE = 32


class Times(NamedTuple):
    """Each row's time, or None if rows are independent, and in words where that comes from.

    ``column`` holds the times, if one does. They are ``dates`` in seconds, or else mere numbers.
    With ``orders_ties``, the table's own order also tells which of one date's rows came first.
    """

    values: Floats | None
    description: str
    column: Name | None = None
    are_dates: bool = False
    orders_ties: bool = False


def _as_dates(series: pd.Series) -> Floats | None:
    """Seconds, with NaN for missing, if the values are dates or ISO text; else None."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        levels = _as_dates(series.dtype.categories.to_series())
        return None if levels is None else np.append(levels, np.nan)[series.cat.codes]
    if series.dtype.kind not in "OMU":
        return None
    head = series.array[:_GLANCE].dropna()
    if not len(head):
        return None
    if not isinstance(head[0], str) and (kind := infer_dtype(series.dropna())) in DATES:
        return as_floats(series, kind)
    if isinstance(head[0], str) and _ISO_DATE.match(head[0]):
        codes, texts = pd.factorize(series)
        dates = pd.to_datetime(pd.Series(texts), format="ISO8601", errors="coerce", utc=True)
        return np.append(as_floats(dates, "datetime64"), np.nan)[codes]
    return None


def _index_levels(frame: pd.DataFrame) -> list[pd.Series]:
    return [pd.Series(frame.index.get_level_values(k)) for k in range(frame.index.nlevels)]


def named_time(frame: pd.DataFrame, name: Hashable) -> pd.Series:
    """The column, or else the index level, that ``time`` names."""
    levels = {level.name: level for level in _index_levels(frame) if level.name is not None}
    require_columns([name], [*frame.columns, *levels], "`time`")
    return one_column(frame, name) if name in frame.columns else levels[name]


def _named_times(frame: pd.DataFrame, name: Hashable) -> Times:
    series = named_time(frame, name)
    values = dates = _as_dates(series)
    if dates is None and isinstance(series.dtype, pd.CategoricalDtype) and series.dtype.ordered:
        values = series.cat.codes.mask(series.isna()).to_numpy(float)
    elif dates is None:
        values = read_column(name, series).values if has_order(series) else None
    if values is None or values.dtype.kind != "f":
        raise ValueError(
            f"`time` names {name!r}, whose values such as {series.iloc[0]!r} have no order in "
            "time. Convert them with pandas.to_datetime."
        )
    if (unknown := np.isnan(values)).any():
        row = int(unknown.argmax())
        raise ValueError(
            f"`time` names {name!r}, which is missing or no date in {unknown.sum():,} rows, first "
            f"in row {row}: {series.iloc[row]!r}. Fill in those times, or pass time=None."
        )
    return Times(values, f"the column {name!r}", name, dates is not None)


def _complete_dates(series: pd.Series, samples: list[Bools]) -> Floats | None:
    """Dates that order the rows: none is missing, and they are more than a sample's label."""
    dates = _as_dates(series)
    if dates is None or np.isnan(dates).any() or not any(np.ptp(dates[s]) for s in samples):
        return None
    return dates


def _may_be_sorted(first_rows: NDArray[Any]) -> bool:
    """Whether numbers only rise or only fall; or texts stand together, with several rows each."""
    if first_rows.dtype.kind in "biuf":
        return not (
            (first_rows[1:] > first_rows[:-1]).any() and (first_rows[1:] < first_rows[:-1]).any()
        )
    texts = [str(value) for value in first_rows]
    n_runs = 1 + sum(a != b for a, b in pairwise(texts))
    return n_runs == len(set(texts)) and 2 * (n_runs - 1) < len(texts)


def _sort_ranks(series: pd.Series, samples: list[Bools], glances: Sequence[Ints]) -> Floats | None:
    """Numbers for a column by which the samples are sorted, rising or falling; else None.

    ``glances`` are each sample's first rows.
    """
    is_number = series.dtype.kind in "biuf"
    if not is_number and series.dtype.kind not in "OU":
        return None
    first_rows = (series.array.take(rows) for rows in glances)
    if not any(
        _may_be_sorted(
            each.to_numpy(float, na_value=np.nan) if is_number else each.to_numpy(object)
        )
        for each in first_rows
    ):
        return None
    if is_number:
        values = series.to_numpy(float, na_value=np.nan)
        values = np.where(np.isinf(values), np.nan, values)
    else:
        values = pd.factorize(series.astype(str))[0].astype(float)
    n_values = []
    for sample in samples:
        own = values[sample & ~np.isnan(values)]
        rises, falls = np.count_nonzero(own[1:] > own[:-1]), np.count_nonzero(own[1:] < own[:-1])
        n_values.append(0 if rises and falls else 1 + rises + falls)
    return values if min(n_values) > 1 or max(n_values) >= _SORTED_VALUES else None


def _tells_time(values: Floats, samples: list[Bools]) -> bool:
    """Whether a sorted column counts the rows, or has moved on between the samples."""
    if all(len(np.unique(np.diff(values[sample]))) == 1 for sample in samples):
        return True
    ranges = sorted((np.nanmin(values[s]), np.nanmax(values[s])) for s in samples)
    return len(ranges) == 2 and bool(ranges[0][1] <= ranges[1][0])


def _row_order(frame: pd.DataFrame, names: Collection[Name], samples: list[Bools]) -> Times:
    """The order of the rows, unless that only comes from sorting them.

    Sorting by a column that is compared makes it, and its causes, look like a trend. Sorting by
    another column orders both samples alike, so that what follows that column cancels.
    """
    found = Times(np.arange(len(frame), dtype=float), "the order of the rows")
    glances = [np.flatnonzero(sample)[:_GLANCE] for sample in samples]
    for name, series in frame.items():
        if (ranks := _sort_ranks(series, samples, glances)) is None:
            continue
        if name not in names:
            is_shared = len(samples) == 2 and not _tells_time(ranks, samples)
            if is_shared and found.column is None:
                ranks = np.nan_to_num(ranks, nan=float(np.nanmax(ranks)))
                found = Times(ranks, f"the column {name!r}, by which the rows are sorted", name)
        elif _tells_time(ranks, samples):
            return Times(np.arange(len(frame), dtype=float), "the order of the rows", name)
        else:
            return Times(None, f"none: the rows are sorted by {name!r}")
    return found


def _find_dates(frame: pd.DataFrame, samples: list[Bools]) -> Times | None:
    """A date index, else the only date column."""
    if not isinstance(frame.index, pd.RangeIndex):
        for level in _index_levels(frame):
            if (dates := _complete_dates(level, samples)) is not None:
                return Times(dates, "the index", None, True)
    columns = [(name, _complete_dates(series, samples)) for name, series in frame.items()]
    found = [Times(d, f"the column {name!r}", name, True) for name, d in columns if d is not None]
    return found[0] if len(found) == 1 else None


def _orders_ties(
    frame: pd.DataFrame, times: Floats, names: Collection[Name], samples: list[Bools]
) -> bool:
    """Whether the table is in time order, and no column sorts the rows of a middle date."""
    if not all((np.diff(times[sample]) >= 0).all() for sample in samples):
        return False
    rows = np.flatnonzero(times == times[len(times) // 4])
    whole, glance = [np.ones(len(rows), dtype=bool)], [np.arange(len(rows))[:_GLANCE]]
    compared = (series for name, series in frame.iloc[rows].items() if name in names)
    return len(rows) > 1 and all(_sort_ranks(series, whole, glance) is None for series in compared)


def read_times(
    frame: pd.DataFrame,
    time: Hashable | None,
    names: Collection[Name],
    is_new: Bools | None,
    counted: bool = False,
) -> Times:
    """Read the parameter ``time``. ``names`` are the columns that are compared or searched.

    The order of ``counted`` rows, which each stand for many, says nothing of those records'.
    """
    if time is None:
        return Times(None, "none: time=None")
    samples = [np.ones(len(frame), dtype=bool)] if is_new is None else [~is_new, is_new]
    is_auto = isinstance(time, str) and time == "auto"
    times = _find_dates(frame, samples) if is_auto else _named_times(frame, time)
    if counted:
        return times or Times(None, "none: the rows are counts, without dates")
    if times is None or times.values is None:
        return _row_order(frame, names, samples)
    return times._replace(orders_ties=_orders_ties(frame, times.values, names, samples))
