"""Tables of any library to named columns."""

import sys
from collections.abc import Hashable, Iterable
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from skshift._data._arrays import Bools, Ints
from skshift._data._column import Column, read_column
from skshift._data._spelling import check_categories


def _is_polars(value: Any, kind: str) -> bool:
    return "polars" in sys.modules and isinstance(value, getattr(sys.modules["polars"], kind))


def as_series(values: Any, name: Hashable) -> pd.Series:
    """Return a vector of any library as a pandas series, keeping what its dtype says."""
    if _is_polars(values, "Series"):
        polars = sys.modules["polars"]
        if isinstance(values.dtype, polars.Enum):
            order = values.dtype.categories.to_list()
            return pd.Series(pd.Categorical(values.to_numpy(), order, ordered=True), name=name)
        values = values.to_list() if values.dtype.is_nested() else values.to_numpy()
    elif not isinstance(values, pd.Series | pd.Index | pd.api.extensions.ExtensionArray | list):
        values = np.asarray(values)
        if values.ndim == 2 and values.shape[1] == 1:
            values = values[:, 0]
        if values.ndim != 1:
            raise ValueError(f"{name} must hold one value a row, but has shape {values.shape}.")
    return pd.Series(values, name=name)


def as_frame(X: Any) -> pd.DataFrame:
    """Return a pandas or polars table, or an array, as a pandas table."""
    if isinstance(X, pd.DataFrame):
        return X
    if _is_polars(X, "DataFrame"):
        return pd.DataFrame({name: as_series(X[name], name) for name in X.columns})
    if isinstance(X, list | tuple) and X and isinstance(X[0], list | tuple):
        return pd.DataFrame(X)
    return pd.DataFrame(check_array(X, dtype=None, ensure_all_finite=False), copy=False)


def like_input(table: pd.DataFrame, X: Any) -> Any:
    """Return a result with one row for each of X as the kind of table that X is."""
    if isinstance(X, pd.DataFrame):
        return table.set_axis(X.index)
    if _is_polars(X, "DataFrame"):
        return type(X)({str(name): table[name].to_numpy() for name in table.columns})
    return table.to_numpy()


def select_columns(X: Any, keep: Bools) -> Any:
    """Return these columns of a table, in its own library and dtypes."""
    if isinstance(X, pd.DataFrame):
        return X.loc[:, keep]
    if _is_polars(X, "DataFrame"):
        return X.select(np.array(X.columns)[keep].tolist())
    return np.asarray(X)[:, keep]


def require_columns(names: Iterable[Hashable], available: Iterable[Hashable], role: str) -> None:
    """Refuse a name that is not available, and offer the nearest one."""
    known = dict.fromkeys(available)
    for name in names:
        if name not in known:
            by_text = {str(other).strip().casefold(): other for other in known}
            nearest = get_close_matches(str(name).strip().casefold(), by_text, n=1)
            listed = ", ".join(map(repr, list(known)[:12])) + (", ..." if len(known) > 12 else "")
            hint = f" Did you mean {by_text[nearest[0]]!r}?" if nearest else ""
            raise ValueError(f"{role} names {name!r}, which is not among {listed}.{hint}")


def as_names(names: Any) -> list[Hashable]:
    """Read a parameter that holds no name, one name or several."""
    if names is None:
        return []
    return [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)


def one_column(frame: pd.DataFrame, name: Hashable) -> pd.Series:
    """Return the column of that name, which must be the only one."""
    series = frame[name]
    if isinstance(series, pd.DataFrame):
        raise ValueError(f"X has {series.shape[1]} columns named {name!r}. Rename or drop some.")
    return series


def read_columns(
    frame: pd.DataFrame,
    names: Iterable[Hashable] | None = None,
    categorical: Iterable[Hashable] | None = None,
    is_new: Bools | None = None,
) -> dict[Hashable, Column]:
    """Read the named columns, and no others. With ``is_new``, compare the samples' spellings."""
    declared = as_names(categorical)
    require_columns(declared, frame.columns, "`categorical`")
    columns = {}
    for name in frame.columns if names is None else names:
        columns[name] = column = read_column(name, one_column(frame, name), name in declared)
        if column.is_categorical:
            check_categories(column, name in declared, is_new)
    return columns


def stack_samples(old: Any, new: Any) -> tuple[Any, Ints]:
    """Stack two samples into the ``X`` and ``y`` that the two-sample estimators take.

    Parameters
    ----------
    old, new : DataFrame or array
        The reference sample and the new one, with the same columns in any order.

    Returns
    -------
    X : pandas.DataFrame, or an array if both samples are arrays
        The rows of ``old``, then those of ``new``.
    y : ndarray
        0 for the reference sample and 1 for the new one.

    Examples
    --------
    >>> import pandas as pd
    >>> from skshift import stack_samples
    >>> X, y = stack_samples(pd.DataFrame({"a": [1, 2]}), pd.DataFrame({"a": [3]}))
    >>> y
    array([0, 0, 1])
    """
    for role, sample in (("old", old), ("new", new)):
        if len(sample) == 0:
            raise ValueError(f"The {role} sample is empty: it has no rows.")
    first, second = as_frame(old), as_frame(new)
    only_old = [name for name in first.columns if name not in second.columns]
    only_new = [name for name in second.columns if name not in first.columns]
    if only_old or only_new:
        raise ValueError(
            f"The samples have different columns: {only_old} only in the old one and {only_new} "
            "only in the new one. Rename or drop these."
        )
    X = pd.DataFrame({name: _stack(first, second, name) for name in first.columns}, copy=False)
    y = np.repeat([0, 1], [len(first), len(second)])
    both_arrays = isinstance(old, np.ndarray) and isinstance(new, np.ndarray)
    return (X.to_numpy() if both_arrays else X), y


def _stack(first: pd.DataFrame, second: pd.DataFrame, name: Hashable) -> pd.Series:
    parts = [one_column(first, name), one_column(second, name)]
    if parts[0].dtype == parts[1].dtype:
        return pd.concat(parts, ignore_index=True)
    # pandas would drop a category dtype that the samples do not share, and cast across kinds.
    categorical = any(isinstance(part.dtype, pd.CategoricalDtype) for part in parts)
    stacked = pd.concat([part.astype(object) for part in parts], ignore_index=True)
    if categorical and stacked.dropna().map(type).eq(str).nunique() < 2:
        return stacked.astype("category")
    return stacked.infer_objects()
