"""Named columns from a user's table, and the user's kind of table from columns."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import pandas as pd

from skshift._data._arrays import Bools
from skshift._data._column import Column, read_column
from skshift._data._libraries import polars_table, to_polars
from skshift._data._origin import Origin
from skshift._data._rounding import find_aliases, replace_aliases
from skshift._data._spelling import check_categories


def require_columns(names: Iterable[Hashable], available: Iterable[Hashable], role: str) -> None:
    """Refuse a name that is not available, and offer the nearest one."""
    known = dict.fromkeys(available)
    for name in names:
        if not isinstance(name, Hashable):
            raise ValueError(f"{role} takes a single name, not the {type(name).__name__} {name!r}.")
        if name not in known:
            by_text = {str(other).strip().casefold(): other for other in known}
            nearest = get_close_matches(str(name).strip().casefold(), by_text, n=1)
            listed = ", ".join(map(repr, list(known)[:12])) + (", ..." if len(known) > 12 else "")
            hint = f" Did you mean {by_text[nearest[0]]!r}?" if nearest else ""
            raise ValueError(f"{role} names {name!r}, which is not among {listed}.{hint}")


def as_names(names: Any) -> list[Hashable]:
    """Read a parameter that holds no name, one name or several.

    A set is sorted, since its order would differ from one process to the next.
    """
    if names is None:
        return []
    if isinstance(names, str | bytes) or not isinstance(names, Iterable):
        return [names]
    return sorted(names, key=repr) if isinstance(names, set | frozenset) else list(names)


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
    source: Any = None,
) -> dict[Hashable, Column]:
    """Read the named columns, and no others. With ``is_new``, compare the samples' spellings.

    ``source`` is the user's table, if ``frame`` was made from it by ``as_frame``. Their models and
    functions are then given its kind of table.
    """
    declared = as_names(categorical)
    require_columns(declared, frame.columns, "`categorical`")
    source = frame if source is None else source
    positions = {name: position for position, name in enumerate(frame.columns)}
    columns = {}
    for name in frame.columns if names is None else names:
        series = one_column(frame, name)
        aliases = find_aliases(series, is_new)
        column = read_column(name, replace_aliases(series, aliases), name in declared)
        numbers = None if column.is_categorical else column.values
        origin = Origin.of(series, numbers, aliases, positions[name], source)
        columns[name] = column = replace(column, dtype=series.dtype, origin=origin)
        if column.is_categorical:
            check_categories(column, name in declared, is_new)
    return columns


def users_table(columns: Sequence[Column], further: Mapping[Any, pd.Series] | None = None) -> Any:
    """Return these columns, in this order, as the user would have written them; then any others."""
    others = dict(further or {})
    if any(column.library == "polars" for column in columns):
        others = {name: to_polars(series) for name, series in others.items()}
        return polars_table({column.name: column.in_polars() for column in columns} | others)
    return pd.DataFrame({column.name: column.decode() for column in columns} | others)


def parents_table(parents: Sequence[Column], child: Column | None = None) -> Any:
    """Return parents in the order of the user's table. A root's has the kind of its ``child``."""
    if child is not None and not parents:
        is_polars = child.library == "polars"
        return polars_table({}) if is_polars else pd.DataFrame(index=range(len(child.values)))
    return users_table([parents[k] for k in in_table_order(parents)])


def in_table_order(columns: Sequence[Column]) -> list[int]:
    """Sort columns as they stand in the user's table, before any that were made here."""
    places = [float("inf") if one.origin is None else one.origin.position for one in columns]
    return sorted(range(len(columns)), key=places.__getitem__)
