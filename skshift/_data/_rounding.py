"""Floats that are one number, rounded in different ways."""

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from skshift._data._arrays import Bools, Floats

#: Floats this close, relative to their size, differ by rounding, by the bytes that one takes.
#: In double precision that allows for a long sum or three cancelled digits, and keeps a spread
#: of 1 about 1e12. Single precision has no digits to spare, and gets four in its last place.
_ROUNDING = {8: 2.0**-42, 4: 2.0**-21}
#: How many times further apart than that all other values must lie. Among densely packed values,
#: two are close by chance.
_CLEARANCE = 1_000


def find_aliases(series: pd.Series, is_new: Bools | None) -> pd.Series | None:
    """Map each value that is another one's rounding error to that other one.

    In one sample, only a constant is sought. Between two, any such pair would look like a value
    that vanished and one that appeared.
    """
    if not _holds_floats(series):
        return None
    values = _floats(series)
    low, high = np.fmin.reduce(values, initial=np.nan), np.fmax.reduce(values, initial=np.nan)
    loosest = max(_ROUNDING.values()) * abs(high)
    if not -np.inf < low < high < np.inf or (is_new is None and high - low > loosest):
        return None
    n_bytes = getattr(series.dtype, "itemsize", 8)
    n_bytes = 4 if n_bytes == 8 and _was_single(values) else n_bytes
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    meant = _without_noise(distinct, counts, _ROUNDING.get(n_bytes, 0.0))
    if is_new is not None and n_bytes == 8:
        one_is_single = any(_is_single(values[rows]).all() for rows in (is_new, ~is_new))
        meant = _without_singles(meant, counts, one_is_single)
    changed = meant != distinct
    return pd.Series(meant[changed], distinct[changed]) if changed.any() else None


def replace_aliases(series: pd.Series, aliases: pd.Series | None) -> pd.Series:
    """Return the series with each alias replaced by the value that it stands for."""
    if aliases is None or not _holds_floats(series):
        return series
    return pd.Series(_replaced(_floats(series), aliases))


def _holds_floats(series: pd.Series) -> bool:
    return infer_dtype(series, skipna=True) == "floating"


def _floats(series: pd.Series) -> Floats:
    return series.to_numpy() if series.dtype == float else series.to_numpy(float, na_value=np.nan)


def _replaced(values: Floats, aliases: pd.Series) -> Floats:
    place = aliases.index.get_indexer(values)
    return np.where(place < 0, values, aliases.to_numpy()[place])


def _without_noise(distinct: Floats, counts: np.ndarray, tolerance: float) -> Floats:
    """Give each tight cluster of sorted values its commonest one, as for 0.3 and 0.1 + 0.2."""
    slack, gaps = tolerance * np.abs(distinct), np.diff(distinct)
    apart = gaps > slack[1:]
    # Whole numbers are exact, however large.
    if apart.all() or not (distinct % 1).any() or (gaps < _CLEARANCE * slack[1:])[apart].any():
        return distinct
    starts, cluster = np.flatnonzero(np.append(True, apart)), np.append(0, np.cumsum(apart))
    if (distinct - distinct[starts][cluster] > slack).any():
        return distinct
    return distinct[np.lexsort((-counts, cluster))[starts]][cluster]


def _to_single(values: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return values.astype(np.float32).astype(float)


def _is_single(values: Floats) -> Bools:
    return (_to_single(values) == values) | np.isnan(values)


def _was_single(values: Floats) -> bool:
    """Whether doubles were widened from float32. Short decimals, such as 0.25, fit it by nature."""
    return bool(_is_single(values).all() and (np.abs(values.round(6) - values) > 0).any())


def _without_singles(values: Floats, counts: np.ndarray, one_is_single: bool) -> Floats:
    """Replace float32(v) by v, among sorted values, where some rows were stored in float32.

    The two are twins if no third value rounds alike. Twins can also meet by chance, as 1e9 and
    1e9 + 1 do. So either a whole sample must fit single precision, or most rows that do not fit
    must have a twin; and whole numbers count only if there are several twins of that second kind.
    """
    rounded = _to_single(values)
    is_double = rounded != values
    if is_double.all() or not is_double.any():
        return values
    doubles = np.unique(values[is_double])
    singles, first, n_doubles = np.unique(
        _to_single(doubles), return_index=True, return_counts=True
    )
    paired = (n_doubles == 1) & np.isin(singles, values[~is_double])
    if not paired.any():
        return values
    twins = pd.Series(doubles[first[paired]], singles[paired])
    most = 2 * counts[np.isin(values, twins)].sum() > counts[is_double].sum()
    stored = (most or one_is_single) if (singles[paired] % 1).any() else most and len(twins) > 1
    return _replaced(values, twins) if stored else values
