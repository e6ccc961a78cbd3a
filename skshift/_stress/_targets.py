"""From the means, shares and variances that a user asks for to one scenario's targets."""

from collections.abc import Callable, Hashable, Mapping
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from skshift._data import Column, Floats, as_frame, as_names, as_series, require_columns
from skshift._stress._features import FeatureTable, check_constraints, private_copy
from skshift._tilting import Grid, Quantity, level_quantities, weighted_mean


def with_transform(table: FeatureTable, phi: Callable[[Any], Any]) -> FeatureTable:
    """Return the table with the columns that ``phi`` makes from it."""
    made = phi(private_copy(table.frame if table.source is None else table.source))
    if isinstance(made, Mapping):
        new = {name: as_series(values, name) for name, values in made.items()}
    elif np.ndim(made) == 1:
        new = {"phi": as_series(made, "phi")}
    else:
        named = hasattr(made, "columns")
        new = {name if named else f"phi{name}": values for name, values in as_frame(made).items()}
    for name, values in new.items():
        if len(values) != len(table.frame):
            raise ValueError(
                f"`phi` made {len(values):,} values of {name!r} from {len(table.frame):,} rows."
            )
    columns = {name: values.array for name, values in (*table.frame.items(), *new.items())}
    declared = [name for name in table.categorical if name not in new]
    return FeatureTable(pd.DataFrame(columns, copy=False), declared)


def _number(column: Column, value: Any) -> float:
    """Read a target in the column's own terms, such as a date."""
    is_plain = column.origin is None or isinstance(column.origin.example, Number | None)
    if (
        np.ndim(value)
        or isinstance(value, Mapping)
        or pd.isna(value)
        or (isinstance(value, str) and is_plain)
    ):
        raise ValueError(
            f"The target for {column.name!r} must be a number, not {value!r}. To set the shares "
            "of a numeric column's values, name it in `categorical`."
        )
    return column.read_value(value)


def _shares(column: Column, wanted: Any) -> dict[Quantity, float]:
    levels = {quantity.level: quantity for quantity in level_quantities(column)}
    if not isinstance(wanted, Mapping | pd.Series):
        is_share = set(levels) == {0, 1} and not isinstance(wanted, str)
        wanted = {1: wanted} if is_share else {wanted: 1}
    require_columns(wanted.keys(), levels, f"The target for {column.name!r}, as {{level: share}},")
    plain = Column(column.name, np.empty(0))
    return {levels[level]: _number(plain, share) for level, share in wanted.items()}


def read_scenario(
    table: FeatureTable, base: Floats, means: Any, variances: Any, hold: Any
) -> tuple[Grid, dict[Hashable, Column]]:
    """Return a grid of one scenario, and the columns that it reads."""
    for role, given in (("means", means), ("variances", variances)):
        if not isinstance(given, Mapping | pd.Series | None):
            raise ValueError(f"`{role}` must map columns to targets, such as {{'age': 30}}.")
        table.require([] if given is None else given.keys(), f"`{role}`")
    means, variances = (dict({} if given is None else given) for given in (means, variances))
    table.require(as_names(hold), "`hold`")
    columns = table.columns([*means, *variances, *as_names(hold)])
    targets: dict[Quantity, float] = {}
    for name, wanted in means.items():
        if columns[name].is_categorical:
            targets |= _shares(columns[name], wanted)
        else:
            targets[Quantity(name)] = _number(columns[name], wanted)
    for name, variance in variances.items():
        if columns[name].is_categorical:
            raise ValueError(f"`variances` names {name!r}, which is categorical and has none.")
        mean = targets.setdefault(Quantity(name), weighted_mean(columns[name].values, base))
        targets[Quantity(name, about=mean)] = _number(Column(name, np.empty(0)), variance)
    if not targets:
        raise ValueError("Nothing to stress: give at least one target in `means` or `variances`.")
    held = [one for name in as_names(hold) for one in level_quantities(columns[name])]
    for quantity in targets.keys() & held:
        raise ValueError(f"{quantity.column!r} has a target, so it cannot be in `hold` as well.")
    check_constraints(len(targets) + len(held))
    return Grid(tuple(targets), np.array([list(targets.values())]), None, tuple(held)), columns


def read_row(
    table: FeatureTable, row: Any, role: str, names: list[Hashable]
) -> dict[Hashable, Any]:
    """Return one row's value in each of the named columns."""
    if not isinstance(row, Mapping | pd.Series):
        if hasattr(row, "columns"):
            frame = as_frame(row)
        else:
            frame = pd.DataFrame(np.array(row, dtype=object).reshape(1, -1))
            if frame.shape[1] != table.frame.shape[1]:
                raise ValueError(f"`{role}` must be one row of {table.frame.shape[1]} values.")
            frame.columns = table.frame.columns
        if len(frame) != 1:
            raise ValueError(f"`{role}` must be one row, but has {len(frame):,}.")
        row = {name: values.iloc[0] for name, values in frame.items()}
    absent = [name for name in names if name not in row]
    if absent:
        raise ValueError(f"`{role}` has no value for the feature {absent[0]!r}.")
    return {name: row[name] for name in names}


def grid_at(column: Column, value: Any) -> Grid:
    """Return the scenario in which the column's mean is this value, or all rows have this level."""
    quantities = level_quantities(column)
    if pd.isna(value):
        return Grid((quantities[0],), np.full((1, 1), np.nan))
    if not column.is_categorical:
        return Grid((quantities[0],), np.full((1, 1), _number(column, value)))
    known = [quantity for quantity in quantities if quantity.level == value]
    return Grid(((known or quantities)[0],), np.full((1, 1), 1.0 if known else np.nan))
