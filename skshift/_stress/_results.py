"""Solved grids to the tables that users read."""

import warnings
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from skshift._data import Floats
from skshift._stress._features import index_of
from skshift._tilting import Sweep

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


def long_table(
    sweeps: Sweeps, scores: slice, names: Sequence[Hashable], key: str, value: str
) -> pd.DataFrame:
    """Return a row for each feature, level, tau and score, under the headings given."""
    flat = [one for group in sweeps.values() for one in group]
    sizes = [len(one.grid.targets) * len(names) for one in flat]
    features = index_of(name for name, group in sweeps.items() for _ in group)
    table: dict[str, Any] = {
        "feature": features.repeat(sizes).array,
        "level": pd.Series(_objects([_level(one) for one in flat]).repeat(sizes), dtype=object),
    }
    by_quantity: dict[str, list[Any]] = {
        "tau": [one.grid.taus for one in flat],
        "target": [one.grid.targets for one in flat],
        "achieved": [one.tilts.achieved for one in flat],
        "xi": [one.tilts.xi for one in flat],
    }
    for title, arrays in by_quantity.items():
        cells = [_cells(a, len(one.grid.moved)) for a, one in zip(arrays, flat, strict=True)]
        table[title] = np.concatenate(cells).repeat(len(names))
    table[key] = index_of(names).take(np.arange(sum(sizes)) % max(len(names), 1)).array
    estimates = np.concatenate([one.estimates[scores] for one in flat], axis=2)
    for position, title in enumerate((value, "low", "high")):
        table[title] = estimates[:, position].T.ravel()
    for title in ("ess", "kl", "feasible"):
        by_scenario = np.concatenate([getattr(one.tilts, title) for one in flat])
        table[title] = by_scenario.repeat(len(names))
    return pd.DataFrame(table, copy=False)


def _importance(group: list[Sweep], baseline: Floats) -> float:
    """Return the mean distance from the unstressed influence; levels count by their share.

    That is Σ share × mean |influence − baseline| / Σ share over a feature's curves, where the mean
    is over outputs and feasible taus, and a level's share is its target at tau 0.
    """
    distances, shares = [], []
    for one in group:
        if one.tilts.feasible.any() and one.grid.taus is not None:
            values = one.estimates[: len(baseline), 0][:, one.tilts.feasible]
            distances.append(np.abs(values - baseline[:, None]).mean())
            is_level = len(one.grid.moved) == 1 and len(group) > 1
            share = np.interp(0, one.grid.taus[:, 0], one.grid.targets[:, 0]) if is_level else 1
            shares.append(share)
    return float(np.average(distances, weights=shares)) if distances else np.nan


def ranking(sweeps: Sweeps, baseline: Floats, metrics: Sequence[str]) -> pd.DataFrame:
    """Return each feature's importance and range of performance, most important first."""
    rows = []
    for group in sweeps.values():
        values = np.concatenate([one.estimates[len(baseline) :, 0] for one in group], axis=1)
        ranges = np.column_stack([np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)])
        rows.append([_importance(group, baseline), *ranges.ravel()])
    titles = ["importance", *(f"{end}_{metric}" for metric in metrics for end in ("min", "max"))]
    table = pd.DataFrame(rows, index_of(sweeps), titles)
    return table.sort_values("importance", ascending=False, kind="stable")


def image_maps(
    sweeps: Sweeps, shape: tuple[int, ...], labels: Sequence[Hashable]
) -> dict[Hashable, Floats]:
    """Return, for each output, each pixel's influence at tau +1 less that at tau -1."""
    maps = np.full((len(labels), np.prod(shape)), np.nan)
    for pixel, group in sweeps.items():
        if not isinstance(pixel, tuple):
            values = group[-1].estimates[: len(labels), 0]
            maps[:, pixel] = values[:, -1] - values[:, 0]  # type: ignore[call-overload, index]
    return dict(zip(labels, maps.reshape(-1, *shape), strict=True))
