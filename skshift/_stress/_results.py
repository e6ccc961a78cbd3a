"""Solved grids to the tables that users read."""

import warnings
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from skshift._data import Floats
from skshift._stress._features import index_of
from skshift._stress._panel import Kind, Panel, Role
from skshift._tilting import REASONS, Sweep

#: Each feature's sweeps: one, or one a level.
Sweeps = dict[Hashable, list[Sweep]]


def warn_if_unconverged(sweeps: Sweeps) -> None:
    """Say where the solver gave up. Here, since a worker's warning would not reach the caller."""
    counts = {
        name: sum(int(one.tilts.unconverged.sum()) for one in group)
        for name, group in sweeps.items()
    }
    names = [name for name, count in counts.items() if count]
    if names:
        others = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
        warnings.warn(
            f"The solver did not converge in {sum(counts.values()):,} of the scenarios for "
            f"{names[0]!r}{others}. They are marked as not feasible. Call `stress` with such a "
            "scenario's targets to see whether they are out of reach.",
            ConvergenceWarning,
            stacklevel=3,
        )


def _objects(values: Sequence[Any]) -> NDArray[Any]:
    return np.fromiter(values, dtype=object, count=len(values))


def _cells(values: Floats, n_moved: int) -> NDArray[Any]:
    """Return a number a scenario or, on a joint grid, a tuple of them."""
    if n_moved == 1:
        return values[:, 0]
    return _objects([tuple(row) for row in values[:, :n_moved].tolist()])


def _level(one: Sweep) -> Hashable:
    levels = tuple(quantity.level for quantity in one.grid.moved)
    return levels if len(levels) > 1 and any(level is not None for level in levels) else levels[0]


def _mean_ranks(one: Sweep) -> Floats:
    return np.where([quantity.ranked for quantity in one.grid.moved], one.grid.targets, np.nan)


def _targets(one: Sweep) -> Floats:
    """Return the targets in the columns' own units: for a mean rank, the mean that it brings."""
    ranked = [quantity.ranked for quantity in one.grid.moved]
    return np.where(ranked, one.tilts.achieved[:, : len(ranked)], one.grid.targets)


def labelled(values: Sequence[Any], positions: NDArray[Any]) -> pd.Series:
    """Return a column of users' names, in which None stays None."""
    dtype = object if any(value is None for value in values) else None
    index = pd.Index(list(values), dtype=dtype, tupleize_cols=False)
    return pd.Series(index.take(positions).array, dtype=index.dtype)


def by_score(
    panel: Panel, values: Floats, kind: Kind, overall: bool, name: str | None
) -> pd.Series:
    """Index values of a panel's scores by any model and group, and by label or metric."""
    positions = panel.positions("value", kind, overall)
    keys = panel.owners(positions, "value", overall) | panel.subjects(positions, kind)
    levels = [index_of(names, title) for title, names in keys.items()]
    index = levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)
    return pd.Series(values[positions], index, name=name)


@dataclass(frozen=True, eq=False)
class LongTables:
    """Tables with a row for each feature, level, tau and score."""

    sweeps: Sweeps
    panel: Panel

    @cached_property
    def _flat(self) -> list[Sweep]:
        return [one for group in self.sweeps.values() for one in group]

    @cached_property
    def _scenarios(self) -> dict[str, Any]:
        """Return the columns that describe a scenario, whatever is measured in it."""
        flat = self._flat
        sizes = [len(one.grid.targets) for one in flat]
        features = index_of(name for name, group in self.sweeps.items() for _ in group)
        columns: dict[str, Any] = {
            "feature": features.repeat(sizes).array,
            "level": _objects([_level(one) for one in flat]).repeat(sizes),
        }
        by_quantity: dict[str, list[Any]] = {
            "tau": [one.grid.taus for one in flat],
            "target": [_targets(one) for one in flat],
            "achieved": [one.tilts.achieved for one in flat],
            "xi": [one.tilts.xi for one in flat],
        }
        if any(quantity.ranked for one in flat for quantity in one.grid.moved):
            by_quantity["mean_rank"] = [_mean_ranks(one) for one in flat]
        for title, arrays in by_quantity.items():
            cells = [_cells(a, len(one.grid.moved)) for a, one in zip(arrays, flat, strict=True)]
            columns[title] = np.concatenate(cells)
        return columns

    def _table(
        self, positions: list[int], keys: Mapping[str, list[Any]], value: str
    ) -> pd.DataFrame:
        flat = self._flat
        scenario, score = np.indices((len(self._scenarios["tau"]), len(positions))).reshape(2, -1)
        table = {title: column.take(scenario) for title, column in self._scenarios.items()}
        table["level"] = pd.Series(table["level"], dtype=object)
        table |= {title: labelled(names, score) for title, names in keys.items()}
        estimates = np.concatenate([one.estimates[positions] for one in flat], axis=2)
        for position, title in enumerate((value, "low", "high")):
            table[title] = estimates[:, position].T.ravel()
        table["ess"] = np.hstack([one.ess[positions] for one in flat]).T.ravel()
        for title in ("kl", "feasible", "shift_rows"):
            table[title] = np.concatenate([getattr(one.tilts, title) for one in flat])[scenario]
        reasons = np.hstack([one.reasons[positions] for one in flat]).T.ravel()
        table["detail"] = labelled(REASONS, reasons)
        return pd.DataFrame(table, copy=False)

    def values(self, kind: Kind, overall: bool = False) -> pd.DataFrame:
        """Return a table like ``influence_``, or like ``performance_``."""
        positions = self.panel.positions("value", kind, overall)
        keys = self.panel.owners(positions, "value", overall) | self.panel.subjects(positions, kind)
        return self._table(positions, keys, "influence" if kind == "influence" else "value")

    def contrasts(self, role: Role, overall: bool = False) -> pd.DataFrame:
        """Return a table like ``differences_``, or like ``gaps_``."""
        positions = self.panel.positions(role, None, overall)
        if not positions:
            return pd.DataFrame()
        keys = self.panel.owners(positions, role, overall) | self.panel.subjects(positions, None)
        keys["original"] = self.panel.baseline[positions].tolist()
        return self._table(positions, keys, "difference")


def _importance(group: list[Sweep], outputs: list[int], baseline: Floats) -> float:
    """Return the mean distance from the unstressed influence; levels count by their share.

    That is Σ share × mean |influence − baseline| / Σ share over a feature's curves, where the mean
    is over outputs and feasible taus, and a level's share is its target at tau 0.
    """
    distances, shares = [], []
    for one in group:
        away = np.abs(one.estimates[outputs, 0] - baseline[outputs, None])
        away = away[~np.isnan(away)]
        if len(away) and one.grid.taus is not None:
            distances.append(away.mean())
            is_level = len(one.grid.moved) == 1 and len(group) > 1
            share = np.interp(0, one.grid.taus[:, 0], one.grid.targets[:, 0]) if is_level else 1
            shares.append(share)
    return float(np.average(distances, weights=shares)) if distances else np.nan


def ranking(sweeps: Sweeps, panel: Panel, overall: bool) -> pd.DataFrame:
    """Return each feature's importance and range of performance, most important first.

    Each model, and each group, has a row of its own for each feature.
    """
    owned: dict[tuple[Any, ...], dict[str, list[int]]] = {}
    for at in panel.positions("value", None, overall):
        entry = panel.entries[at]
        kinds = owned.setdefault((entry.model, entry.scope), {"influence": [], "performance": []})
        kinds[entry.kind].append(at)
    rows = []
    for group in sweeps.values():
        values = np.hstack([one.estimates[:, 0] for one in group])
        ranges = np.column_stack([np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)])
        for own in owned.values():
            importance = _importance(group, own["influence"], panel.baseline)
            rows.append([importance, *ranges[own["performance"]].ravel()])
    metrics = [panel.entries[at].name for at in next(iter(owned.values()))["performance"]]
    titles = ["importance", *(f"{end}_{metric}" for metric in metrics for end in ("min", "max"))]
    table = pd.DataFrame(rows, index_of(sweeps).repeat(len(owned)), titles)
    owners = panel.owners([own["influence"][0] for own in owned.values()], "value", overall)
    for place, (title, names) in enumerate(owners.items()):
        table.insert(place, title, labelled(names, np.arange(len(table)) % len(owned)).array)
    return table.sort_values("importance", ascending=False, kind="stable")


@dataclass(frozen=True, eq=False)
class StressTables:
    """An explainer's tables, under the names of its attributes."""

    influence_: pd.DataFrame
    performance_: pd.DataFrame
    differences_: pd.DataFrame
    ranking_: pd.DataFrame
    baseline_influence_: pd.Series
    baseline_performance_: pd.Series

    @classmethod
    def of(cls, tables: LongTables, overall: bool) -> "StressTables":
        """Tabulate by any groups or, if ``overall``, for all rows together."""
        panel = tables.panel
        return cls(
            influence_=tables.values("influence", overall),
            performance_=tables.values("performance", overall),
            differences_=tables.contrasts("difference", overall),
            ranking_=ranking(tables.sweeps, panel, overall),
            baseline_influence_=by_score(panel, panel.baseline, "influence", overall, None),
            baseline_performance_=by_score(panel, panel.baseline, "performance", overall, None),
        )


def image_maps(
    sweeps: Sweeps, shape: tuple[int, ...], labels: Sequence[Hashable]
) -> dict[Hashable, Floats]:
    """Return, by output of the first model, the influence at tau +1 less that at tau -1."""
    maps = np.full((len(labels), np.prod(shape)), np.nan)
    for pixel, group in sweeps.items():
        if not isinstance(pixel, tuple):
            values = group[-1].estimates[: len(labels), 0]
            maps[:, pixel] = values[:, -1] - values[:, 0]  # type: ignore[call-overload, index]
    return dict(zip(labels, maps.reshape(-1, *shape), strict=True))
