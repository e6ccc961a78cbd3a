"""Two samples as one table, in their own library, dtypes and category codes."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from skshift._data._arrays import Ints
from skshift._data._libraries import as_frame, is_polars, polars_table, to_polars
from skshift._data._table import one_column


def stack_samples(old: Any, new: Any) -> tuple[Any, Ints]:
    """Stack two samples into the ``X`` and ``y`` that the two-sample estimators take.

    Parameters
    ----------
    old, new : DataFrame or array
        The reference sample and the new one, with the same columns in any order.

    Returns
    -------
    X : DataFrame or array
        The rows of ``old``, then those of ``new``: in polars or as an array if both samples are,
        and else in pandas. Categories keep their order and codes in ``old``, and those that only
        ``new`` has follow them. Dates keep their zone in ``old``. An index of dates is kept, and
        any other is replaced by a count.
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
        if hasattr(sample, "__len__") and len(sample) == 0:
            raise ValueError(f"The {role} sample is empty: it has no rows.")
    first, second = as_frame(old), as_frame(new)
    only_old = [name for name in first.columns if name not in second.columns]
    only_new = [name for name in second.columns if name not in first.columns]
    if only_old or only_new:
        raise ValueError(
            f"The samples have different columns: {only_old} only in the old one and {only_new} "
            "only in the new one. Rename or drop these."
        )
    y = np.repeat([0, 1], [len(first), len(second)])
    pairs = {name: (one_column(first, name), one_column(second, name)) for name in first.columns}
    if is_polars(old) and is_polars(new):
        return polars_table({n: _stack_polars(old[n], new[n], *pairs[n]) for n in pairs}), y
    X = pd.DataFrame({name: _stack(*pair) for name, pair in pairs.items()}, copy=False)
    if all(isinstance(each.index, pd.DatetimeIndex | pd.PeriodIndex) for each in (first, second)):
        X.index = pd.Index(_stack(first.index.to_series(), second.index.to_series()))
    both_arrays = isinstance(old, np.ndarray) and isinstance(new, np.ndarray)
    return (X.to_numpy() if both_arrays else X), y


def _stack(old: pd.Series, new: pd.Series) -> pd.Series:
    kinds = {old.dtype.kind, new.dtype.kind}
    zones = [isinstance(part.dtype, pd.DatetimeTZDtype) for part in (old, new)]
    if all(zones):
        new = new.dt.tz_convert(old.dt.tz)
    if old.dtype == new.dtype or all(zones):
        return pd.concat([old, new], ignore_index=True)
    # pandas would drop a category dtype that the samples do not share, and cast across kinds.
    stacked = pd.concat([old.astype(object), new.astype(object)], ignore_index=True)
    declared = [part.dtype for part in (old, new) if isinstance(part.dtype, pd.CategoricalDtype)]
    if declared and not _mixes_text(stacked):
        return stacked.astype(_all_categories(declared, stacked))
    if kinds <= set("iuf") and ("f" in kinds or stacked.isna().any()):
        return pd.Series(stacked.to_numpy(dtype=float, na_value=np.nan))
    return stacked.infer_objects()


def _mixes_text(values: pd.Series) -> bool:
    return values.dropna().map(type).eq(str).nunique() > 1


def _all_categories(dtypes: list[pd.CategoricalDtype], values: pd.Series) -> pd.CategoricalDtype:
    """The first dtype's categories, then the others; ordered if no sample's order is broken."""
    categories = dtypes[0].categories
    for more in (dtypes[-1].categories, pd.Index(values.dropna().unique().tolist())):
        if not more.isin(categories).all():
            categories = categories.append(more[~more.isin(categories)])
    ordered = all(
        dtype.ordered and (np.diff(categories.get_indexer(dtype.categories)) > 0).all()
        for dtype in dtypes
    )
    return pd.CategoricalDtype(categories, ordered)


def _stack_polars(old: Any, new: Any, old_read: pd.Series, new_read: pd.Series) -> Any:
    if old.dtype == new.dtype:
        return old.clone().append(new).rechunk()
    stacked = _stack(old_read, new_read).rename(old.name)
    if stacked.dtype == object and _mixes_text(stacked):
        raise ValueError(
            f"Column {old.name!r} is {old.dtype} in the old sample and {new.dtype} in the new one. "
            "Give it one type in both."
        )
    made = nw.from_native(to_polars(stacked), series_only=True)
    if isinstance(stacked.dtype, pd.CategoricalDtype):
        return made.cast(nw.Enum(stacked.dtype.categories.tolist())).to_native()
    if nw.from_native(old, series_only=True).dtype == nw.Categorical and made.dtype == nw.String:
        return made.to_native().cast(old.dtype)
    return made.to_native()
