"""One node's rows as a small table: its distribution in each sample, given its parents."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from skshift._data import Bools, Column, Floats, Ints, Samples, require_columns
from skshift._numerics import FoldedRows, assign_folds, effective_count, weighted_quantiles
from skshift._overlap import SharedArea, comparable_rows, fit_chance

#: What the column ``sample`` holds.
SAMPLES = ("old", "new")
#: As many levels and bins as a picture has room for, and the fewest rows that make a point.
_MAX_LEVELS, _MAX_BINS, _MIN_ROWS = 20, 20, 5
#: The name of the missing level.
_MISSING = "(missing)"


@dataclass(frozen=True, eq=False)
class NodeSamples:
    """A node's column and those of its parents, in both samples."""

    child: Column
    parents: tuple[Column, ...]
    samples: Samples

    def take(self, rows: Bools | Ints) -> "NodeSamples":
        parents = tuple(parent.take(rows) for parent in self.parents)
        return NodeSamples(self.child.take(rows), parents, self.samples.take(rows))


def matching_rows(
    columns: Mapping[Hashable, Column], given: Mapping[Hashable, Any], n_rows: int
) -> Bools:
    """The rows at which each named parent has a value, or lies in a (low, high) range."""
    kept = np.ones(n_rows, dtype=bool)
    for name, wanted in given.items():
        column = columns[name]
        if column.levels is not None:
            require_columns([wanted], column.levels, f"`given`, for {name!r},")
            kept &= column.values == column.levels.index(wanted)
        elif wanted is None:
            kept &= column.missing
        else:
            ends = list(wanted) if isinstance(wanted, tuple | list) else [wanted, wanted]
            if len(ends) != 2:
                raise ValueError(
                    f"`given` needs a value or (low, high) for {name!r}; got {wanted!r}."
                )
            low, high = column.read(pd.Series(ends)).values
            kept &= (low <= column.values) & (column.values <= high)
    return kept


def balance_parents(table: NodeSamples) -> NodeSamples | None:
    """Weigh each row by the chance that the other sample holds its parents' values.

    Both samples then have the same parents, and what still differs is the mechanism. None if
    the parents overlap too little for that.
    """
    totals = np.bincount(table.samples.is_new, table.samples.weights).tolist()
    shared = table.take(comparable_rows(table.parents, table.samples.is_new)[0])
    if len(np.unique(shared.samples.is_new)) < 2:
        return None
    folds = assign_folds(shared.samples, 0)
    shared = shared.take(np.argsort(folds, kind="stable"))
    is_new, weights = shared.samples.is_new, shared.samples.weights
    chances = fit_chance(shared.parents, is_new, FoldedRows(weights, np.sort(folds))).fitted
    if not SharedArea.of(chances, weights, totals, effective_count(weights)).allows_test:
        return None
    samples = replace(shared.samples, weights=weights * np.where(is_new, 1 - chances, chances))
    return replace(shared, samples=samples)


def strongest_parent(child: Column, parents: Sequence[Column]) -> Column:
    """The parent whose bins explain most of a numeric child's ranks."""
    ranks = pd.Series(child.values).rank().fillna(0).to_numpy()

    def explained(parent: Column) -> float:
        codes = group_values(parent, _MAX_BINS)[0] + 1
        return np.sum(np.bincount(codes, ranks) ** 2 / np.bincount(codes).clip(1))

    return max(parents, key=explained)


def distribution_table(table: NodeSamples) -> pd.DataFrame:
    """Each sample's ``share`` of each ``level``, or of each bin from ``left`` to ``right``."""
    child = table.child
    if _has_few_values(child, 12):
        codes, levels = group_values(child, _MAX_BINS)
        places = pd.DataFrame({"level": levels})
    else:
        edges = _histogram_edges(child.values[~child.missing], table.samples.is_new[~child.missing])
        codes = np.searchsorted(edges[1:-1], child.values, side="right")
        codes[child.missing] = -1
        places = pd.DataFrame({"left": edges[:-1], "right": edges[1:]})
    parts = []
    for sample, rows in zip(SAMPLES, (~table.samples.is_new, table.samples.is_new), strict=True):
        totals = np.bincount(codes[rows] + 1, table.samples.weights[rows], len(places) + 1)
        parts.append(places.assign(sample=sample, share=totals[1:] / totals.sum()))
    return pd.concat(parts, ignore_index=True)


def most_changed_level(table: NodeSamples) -> Hashable:
    child, weights = table.child, table.samples.weights
    old, new = (
        np.bincount(child.values, weights * rows, child.n_levels) / (weights @ rows)
        for rows in (~table.samples.is_new, table.samples.is_new)
    )
    # Of two levels that moved alike, the one that rose.
    return (child.levels or ())[np.lexsort([new - old, np.abs(new - old).round(9)])[-1]]


def profile_along(table: NodeSamples, values: Floats, parent: Column) -> pd.DataFrame:
    """Each sample's ``mean`` of `values` and their ``low`` and ``high`` deciles, along a parent.

    A row has the parent's ``level``, or its mean ``at`` in a bin. Bins with under five rows of
    a sample are left out, unless those are totals.
    """
    found = []
    for sample, rows in zip(SAMPLES, (~table.samples.is_new, table.samples.is_new), strict=True):
        if parent.is_categorical:
            codes, levels = group_values(parent, _MAX_BINS)
            codes = codes[rows]
        else:
            # Each sample has bins of its own, so that either is seen wherever it lies.
            n_bins = int(
                np.clip(effective_count(table.samples.weights[rows]) ** (1 / 3), 3, _MAX_BINS)
            )
            codes = _bins(parent.values[rows], n_bins)
        frame = pd.DataFrame(
            {
                "y": values[rows],
                "x": parent.values[rows],
                "w": table.samples.weights[rows],
                "code": codes,
            }
        )
        for code, part in frame.dropna().groupby("code"):
            if table.samples.summary or effective_count(part["w"].to_numpy()) >= _MIN_ROWS - 1e-9:
                place = {"at": np.average(part["x"], weights=part["w"])}
                if parent.is_categorical:
                    place = {"level": levels[code]}
                found.append({"sample": sample, **place, **_describe(part)})
    return pd.DataFrame(found)


def with_dates(table: pd.DataFrame, column: Column, *names: str) -> pd.DataFrame:
    """Turn a date column's figures, which are seconds, back into dates."""
    if getattr(column.dtype, "kind", None) != "M" or column.is_categorical:
        return table
    present = [name for name in names if name in table]
    return table.assign(**{n: column.with_values(table[n].to_numpy()).decode() for n in present})


def _describe(part: pd.DataFrame) -> dict[str, float]:
    y, weights = part["y"].to_numpy(float), part["w"].to_numpy()
    low, high = weighted_quantiles(y, weights, np.array([0.1, 0.9]))
    return {"mean": np.average(y, weights=weights), "low": low, "high": high}


def _has_few_values(column: Column, limit: int) -> bool:
    return column.is_categorical or len(pd.unique(column.values)) <= limit


def _bins(values: Floats, n_bins: int) -> Ints:
    """Codes of distinct values if they are few, and else of quantile bins; -1 for missing."""
    present = values[~np.isnan(values)]
    edges = np.unique(present)
    if len(edges) > 2 * _MAX_BINS:
        edges = np.unique(np.quantile(present, np.arange(1, n_bins + 1) / n_bins))
    return np.where(np.isnan(values), -1, np.searchsorted(edges, values))


def group_values(column: Column, n_bins: int) -> tuple[Ints, list[str]]:
    """Codes and names: of levels from the commonest down, or of numbers in their order."""
    if column.levels is None:
        codes = _bins(column.values, n_bins)
        tops = column.decode().groupby(codes).max().drop(-1, errors="ignore")
        names = [f"{top:.12g}" if isinstance(top, float) else str(top) for top in tops]
        if column.missing.any():
            return np.where(codes < 0, codes.max() + 1, codes), [*names, _MISSING]
        return codes, names
    counts = np.bincount(column.values, minlength=column.n_levels)
    order = np.argsort(-counts, kind="stable")
    shown = [column.levels[code] for code in order[: np.count_nonzero(counts)]]
    names = [_MISSING if level is None else str(level) for level in shown]
    if len(names) > _MAX_LEVELS + 1:
        names = [*names[:_MAX_LEVELS], f"({len(names) - _MAX_LEVELS} others)"]
    return np.minimum(np.argsort(order)[column.values], len(names) - 1), names


def _histogram_edges(values: Floats, is_new: Bools) -> Floats:
    """Even bins, whole ones for whole numbers. The outer two also take what lies beyond."""
    samples = [values[rows] for rows in (~is_new, is_new) if rows.any()]
    ends = [np.quantile(sample, [0.002, 0.998], method="nearest") for sample in samples]
    low, high = np.min(ends), np.max(ends)
    if low == high:
        low, high = values.min(), values.max()
    n_bins = int(np.clip(np.sqrt(len(values)) / 2, 8, 40))
    if (values == np.rint(values)).all():
        width = np.ceil((high - low + 1) / n_bins)
        return np.arange(low - 0.5, high + width, width)
    return np.linspace(low, high, n_bins + 1)
