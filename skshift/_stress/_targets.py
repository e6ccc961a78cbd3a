"""From the means, shares, variances and tails that a user asks for to one scenario's targets."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from numbers import Number, Real
from typing import Any

import numpy as np
import pandas as pd

from skshift._data import Column, as_frame, as_names, as_series, require_columns
from skshift._stress._features import FeatureTable, check_constraints, private_copy
from skshift._stress._tails import tail_targets
from skshift._tilting import (
    Grid,
    GridSettings,
    Quantity,
    RowSource,
    level_quantities,
    weighted_mean,
)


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
    return table.with_columns(new)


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


@dataclass(frozen=True, eq=False)
class StressRequest:
    """The arguments of ``stress``: targets by column, and the columns to hold."""

    means: dict[Hashable, Any]
    variances: dict[Hashable, Any]
    quantiles: dict[Hashable, Any]
    shortfalls: dict[Hashable, Any]
    hold: list[Hashable]

    @classmethod
    def read(cls, hold: Any, **targets: Any) -> "StressRequest":
        for role, given in targets.items():
            if not isinstance(given, Mapping | pd.Series | None):
                example = "30" if role in ("means", "variances") else "{0.9: 60}"
                raise ValueError(
                    f"`{role}` must map columns to targets, such as {{'age': {example}}}."
                )
        found = {role: dict({} if given is None else given) for role, given in targets.items()}
        return cls(hold=as_names(hold), **found)

    @property
    def by_role(self) -> dict[str, list[Hashable]]:
        return {role: list(names) for role, names in vars(self).items()}

    @property
    def names(self) -> list[Hashable]:
        return [name for names in self.by_role.values() for name in names]


def _moments(request: StressRequest, source: RowSource, ranked: bool) -> dict[Quantity, float]:
    """Return the targets for means, shares and variances."""
    columns = source.columns
    targets: dict[Quantity, float] = {}
    for name, wanted in request.means.items():
        if columns[name].is_categorical:
            targets |= _shares(columns[name], wanted)
        else:
            # With a target for its spread or its tail, extreme values are what is asked about.
            alone = all(name not in other for other in (request.variances, request.shortfalls))
            targets[Quantity(name, ranked=ranked and alone)] = _number(columns[name], wanted)
    for name, variance in request.variances.items():
        _require_numbers(columns[name], "variances")
        mean = targets.setdefault(Quantity(name), weighted_mean(columns[name].values, source.base))
        targets[Quantity(name, about=mean)] = _number(Column(name, np.empty(0)), variance)
    return targets


def _require_numbers(column: Column, role: str) -> None:
    if column.is_categorical:
        raise ValueError(f"`{role}` names {column.name!r}, which is categorical and has none.")


def _by_level(column: Column, wanted: Any, role: str) -> dict[float, float]:
    """Read ``{level: value}`` for the quantiles, or the shortfalls, of one column."""
    _require_numbers(column, role)
    if not isinstance(wanted, Mapping | pd.Series):
        raise ValueError(
            f"`{role}` must give {column.name!r} its targets by level, such as {{0.9: {wanted!r}}}."
        )
    for level in dict(wanted):
        if not isinstance(level, Real) or not 0 < float(level) < 1:
            raise ValueError(
                f"`{role}` gives {column.name!r} the level {level!r}, but a level must lie "
                "strictly between 0 and 1, such as 0.9."
            )
    return {float(level): _number(column, value) for level, value in wanted.items()}


def read_scenario(request: StressRequest, source: RowSource, settings: GridSettings) -> Grid:
    """Return a grid of one scenario."""
    columns = source.columns
    targets = _moments(request, source, settings.ranked)
    held = [one for name in request.hold for one in level_quantities(columns[name])]
    for name in dict.fromkeys([*request.quantiles, *request.shortfalls]):
        quantiles, shortfalls = (
            _by_level(columns[name], given[name], role) if name in given else {}
            for role, given in (
                ("quantiles", request.quantiles),
                ("shortfalls", request.shortfalls),
            )
        )
        moved, fixed = tail_targets(columns[name], source.base, quantiles, shortfalls)
        targets |= moved
        held += fixed
    if not targets:
        raise ValueError(
            "Nothing to stress: give at least one target in `means`, `variances`, `quantiles` or "
            "`shortfalls`."
        )
    for quantity in {replace(one, ranked=False) for one in targets} & set(held):
        raise ValueError(f"{quantity.column!r} has a target, so it cannot be in `hold` as well.")
    check_constraints(len(targets) + len(held))
    wanted = np.array([list(targets.values())])
    return Grid(tuple(targets), wanted, None, tuple(held), settings.causes)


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


def grid_at(column: Column, value: Any, settings: GridSettings) -> Grid:
    """Return the scenario in which the column's mean is this value, or all rows have this level."""
    quantities = settings.quantities(column)
    if pd.isna(value):
        target = np.nan
    elif not column.is_categorical:
        target = _number(column, value)
    else:
        known = [quantity for quantity in quantities if quantity.level == value]
        quantities, target = known or quantities, 1.0 if known else np.nan
    return Grid((quantities[0],), np.full((1, 1), target), causes=settings.causes)
