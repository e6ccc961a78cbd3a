"""Tables and vectors of any library to pandas, in which they are read, and back."""

from collections.abc import Hashable, Mapping
from itertools import compress
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import check_array

from skshift._data._arrays import Bools


def _wrapped(values: Any) -> Any:
    """Return another library's table or series in narwhals, and anything else as it is."""
    if isinstance(values, pd.DataFrame | pd.Series):
        return values
    wrapped = nw.from_native(values, pass_through=True, allow_series=True)
    if isinstance(wrapped, nw.LazyFrame):
        raise TypeError(
            f"A {type(values).__name__} is a query, not a table: its rows could differ each time "
            "they are read. Call its collect() or compute(), and pass the result."
        )
    return wrapped


def is_polars(values: Any) -> bool:
    return nw.dependencies.is_polars_dataframe(values) or nw.dependencies.is_polars_series(values)


def _from_narwhals(series: nw.Series[Any]) -> pd.Series:
    """Convert without pyarrow, which polars does not require, and without losing a digit."""
    dtype = series.dtype
    if isinstance(dtype, nw.Enum):
        return pd.Series(pd.Categorical(series.to_numpy(), dtype.categories, ordered=True))
    if isinstance(dtype, nw.Datetime) and dtype.time_zone:
        return pd.Series(series.to_numpy()).dt.tz_localize("UTC").dt.tz_convert(dtype.time_zone)
    if dtype == nw.Date:
        return pd.Series(series.to_numpy().astype("datetime64[ms]"))
    if dtype.is_integer() and series.null_count():
        whole, gaps = series.fill_null(0).to_numpy(), series.is_null().to_numpy()
        return pd.Series(pd.arrays.IntegerArray(whole, gaps, copy=True))
    return pd.Series(series.to_list() if dtype.is_nested() else series.to_numpy())


def as_series(values: Any, name: Hashable) -> pd.Series:
    """Return a vector of any library as a pandas series, keeping what its dtype says."""
    values = _wrapped(values)
    if isinstance(values, nw.Series):
        values = _from_narwhals(values)
    elif isinstance(values, pd.MultiIndex):
        values = values.to_flat_index()
    elif not isinstance(values, pd.Series | pd.Index | pd.api.extensions.ExtensionArray | list):
        values = np.asarray(values)
        if values.ndim == 2 and values.shape[1] == 1:
            values = values[:, 0]
        if values.ndim != 1:
            raise ValueError(f"{name} must hold one value a row, but has shape {values.shape}.")
    return pd.Series(values, name=name)


def as_frame(X: Any) -> pd.DataFrame:
    """Return a table of any library, or an array, as a pandas table."""
    X = _wrapped(X)
    if isinstance(X, pd.DataFrame):
        return X
    if isinstance(X, nw.DataFrame):
        return pd.DataFrame({name: _from_narwhals(X[name]) for name in X.columns})
    if isinstance(X, list | tuple) and X and isinstance(X[0], list | tuple):
        return pd.DataFrame(X)
    return pd.DataFrame(check_array(X, dtype=None, ensure_all_finite=False), copy=False)


def to_polars(series: pd.Series, dtype: Any = None, nulls: bool = True) -> Any:
    """Return a polars series, of that polars ``dtype`` if one is given.

    Missing values become null or, in floats and without ``nulls``, stay NaN.
    """
    gaps, name = series.isna().to_numpy(), str(series.name)
    if isinstance(series.dtype, pd.DatetimeTZDtype):
        made = nw.new_series(name, series.dt.tz_convert(None).to_numpy(), backend="polars")
        made = made.cast(nw.Datetime(series.dt.unit, str(series.dt.tz)))  # type: ignore[arg-type]
    elif series.dtype.kind in "iu":
        whole = series.fillna(0).to_numpy(getattr(series.dtype, "numpy_dtype", None))
        made = nw.new_series(name, whole, backend="polars").scatter(np.flatnonzero(gaps), None)  # type: ignore[arg-type]
    elif series.dtype.kind == "f":
        made = nw.new_series(name, series.to_numpy(na_value=np.nan), backend="polars")
        made = made.fill_nan(None) if nulls else made
    elif series.dtype.kind in "mM":
        made = nw.new_series(name, series.to_numpy(), backend="polars")
    else:
        made = nw.new_series(
            name, series.astype(object).mask(gaps, None).tolist(), backend="polars"
        )
    return made.to_native() if dtype is None else made.to_native().cast(dtype)


def polars_table(columns: Mapping[Any, Any]) -> Any:
    named = {str(name): column for name, column in columns.items()}
    return nw.from_dict(named, backend="polars").to_native()


def like_input(table: pd.DataFrame, X: Any) -> Any:
    """Return a result with one row for each of X as the kind of table that X is."""
    if isinstance(X, pd.DataFrame):
        return table.set_axis(X.index)
    if is_polars(X):
        return polars_table({name: values.to_numpy() for name, values in table.items()})
    return table.to_numpy()


def select_columns(X: Any, keep: Bools) -> Any:
    """Return these columns of a table, in its own library and dtypes."""
    X = _wrapped(X)
    if isinstance(X, pd.DataFrame):
        return X.loc[:, keep]
    if isinstance(X, nw.DataFrame):
        return X.select(list(compress(X.columns, keep))).to_native()
    return np.asarray(X)[:, keep]


def take_rows(table: Any, rows: NDArray[Any] | slice) -> Any:
    """Return these rows of a table or vector of any library, in that library."""
    if table is None or (isinstance(rows, slice) and rows == slice(None)):
        return table
    table = _wrapped(table)
    if isinstance(table, nw.DataFrame | nw.Series):
        return table[np.arange(len(table))[rows]].to_native()
    if isinstance(table, list | tuple):
        return [table[row] for row in np.arange(len(table))[rows]]
    return getattr(table, "iloc", table)[rows]
