"""How one node moved, as one figure and a small table: what a report says of a driver."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from skshift._comparison._study import Factorisation, Study
from skshift._comparison._tabulation import (
    NodeSamples,
    balance_parents,
    distribution_table,
    group_values,
    profile_along,
    strongest_parent,
    with_dates,
)
from skshift._data import GOLDEN, Column, Floats, Ints, Name, few_values
from skshift._numerics import cells_of, totals_by

#: Rows that the fit of a like-for-like comparison takes in. More would cost time, and not show.
_BALANCED_ROWS = 10_000
#: Parents are matched cell by cell if that keeps this share of the weight, and else by a fit.
_MATCHED = 0.8
#: The bins by which the columns of a block are compared.
_BINS = 8


@dataclass(frozen=True, eq=False)
class Movement:
    """How a node differs between the samples.

    Attributes
    ----------
    column : column name
        The node or, of a block, the column whose shift matters most to the target.
    measure : {"share", "mean", "spread", "missing"}
        What ``old`` and ``new`` are: the share of ``level``, the mean, the standard deviation, or
        the share of missing values.
    level : object
        The category whose share is given, or None.
    old, new : float or Timestamp
        That figure in each sample.
    like_for_like : bool
        Whether rows are weighted so that the node's causes are alike in both samples.
    table : DataFrame
        As in :class:`MechanismDescription`.
    parent : column name or None
        The cause that the table follows, if it is a profile.
    """

    column: Name
    measure: str
    level: Hashable
    old: float | pd.Timestamp
    new: float | pd.Timestamp
    like_for_like: bool
    table: pd.DataFrame
    parent: Name | None


def _shares(rows: NodeSamples, codes: Ints) -> Floats:
    size, samples = codes.max() + 1, rows.samples
    totals = totals_by(codes + size * samples.is_new, samples.weights, 2 * size).reshape(2, -1)
    return totals / totals.sum(axis=1, keepdims=True)


def _like_for_like(rows: NodeSamples) -> NodeSamples | None:
    """Overlap weights: by the parents' cells where the samples share those, and else by a fit."""
    codes, n_rows = [few_values(parent) for parent in rows.parents], len(rows.child.values)
    if all(each is not None for each in codes):
        cells = cells_of([each for each in codes if each is not None], n_rows)
        shares = _shares(rows, cells)
        if shares[:, shares.all(axis=0)].sum() > 2 * _MATCHED or len(codes) == 1:
            others = (shares / shares.sum(axis=0).clip(1e-300))[1 - rows.samples.is_new, cells]
            samples = replace(rows.samples, weights=rows.samples.weights * others)
            return replace(rows, samples=samples).take(others > 0) if others.any() else None
    if n_rows > _BALANCED_ROWS:
        rows = rows.take(np.arange(n_rows) * GOLDEN % 1 < _BALANCED_ROWS / n_rows)
    return balance_parents(rows)


def _effects(rows: NodeSamples, codes: Ints, outcomes: Floats | None) -> Floats:
    """Each code's change in share, times how far its mean outcome lies from the usual one."""
    moves, weights = np.diff(_shares(rows, codes), axis=0)[0], rows.samples.weights
    if outcomes is None:
        return np.abs(moves)
    weights = weights * ~np.isnan(outcomes)
    gaps = np.nan_to_num(outcomes - np.nansum(weights * outcomes) / weights.sum())
    return moves * totals_by(codes, weights * gaps) / totals_by(codes, weights).clip(1e-300)


def _telling_level(rows: NodeSamples, outcomes: Floats | None) -> Hashable:
    """The level whose move matters most to the outcomes; of two, True or the one that rose."""
    levels, codes = rows.child.levels or (), rows.child.values
    moves = np.diff(_shares(rows, codes), axis=0)[0]
    if set(levels) == {False, True}:
        return levels[levels.index(True)]
    effects = _effects(rows, codes, outcomes)
    return levels[np.argmax(moves if len(levels) == 2 else effects * np.sign(effects.sum()))]


def _figures(rows: NodeSamples, values: Floats, spread: bool) -> Floats:
    is_new, weights = 1 * rows.samples.is_new, rows.samples.weights * ~np.isnan(values)
    sizes, values = totals_by(is_new, weights), np.nan_to_num(values)
    sizes = np.where(sizes > 0, sizes, np.nan)
    means = totals_by(is_new, weights * values) / sizes
    if not spread:
        return means
    return np.sqrt(totals_by(is_new, weights * np.nan_to_num(values - means[is_new]) ** 2) / sizes)


def measure_movement(
    study: Study, node: Factorisation, kind: str | None, target: Column, outcomes: Floats | None
) -> Movement:
    """``kind`` is what the test found, and ``outcomes`` the target's values as numbers, if any."""
    parents = tuple(study.columns[name] for name in node.given)
    members = [NodeSamples(study.columns[name], parents, study.samples) for name in node.members]

    def importance(rows: NodeSamples) -> float:
        return abs(_effects(rows, group_values(rows.child, _BINS)[0], outcomes).sum())

    raw = max(members, key=importance) if len(members) > 1 else members[0]
    child, is_target = raw.child, raw.child.name == target.name
    balanced = _like_for_like(raw) if parents and kind != "missingness" else None
    rows, level, measure = balanced or raw, None, "spread" if kind == "scale" else "mean"
    values = rows.child.values
    if kind == "missingness":
        measure, values = "missing", 1.0 * child.missing
    elif child.levels is not None:
        measure, level = "share", _telling_level(rows, outcomes if rows is raw else None)
        if is_target and outcomes is not None and np.nanmax(outcomes) == 1:
            level = child.levels[child.values[np.nanargmax(outcomes)]]
        values = 1.0 * (values == child.levels.index(level))
    figures = pd.DataFrame({"value": _figures(rows, values, measure == "spread")})
    old, new = with_dates(figures, child, *["value"] * (measure == "mean"))["value"]

    table, along = pd.DataFrame(), None
    if parents and measure != "missing" and (is_target or not child.is_categorical):
        along = strongest_parent(rows.child.with_values(values), rows.parents)
        table = with_dates(profile_along(rows, values, along), along, "at")
    if table.empty:
        table, along = with_dates(distribution_table(rows), child, "left", "right"), None
    return Movement(
        child.name, measure, level, old, new, balanced is not None, table, along and along.name
    )
