"""What one mechanism's change looks like in the rows themselves."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from skshift._comparison._detection import Detection
from skshift._comparison._tabulation import (
    NodeSamples,
    balance_parents,
    distribution_table,
    matching_rows,
    most_changed_level,
    profile_along,
    strongest_parent,
    with_dates,
)
from skshift._data import Column, Name, Names, Samples, require_columns


@dataclass(frozen=True, eq=False)
class MechanismDescription:
    """One node in the old and the new sample, given its parents.

    Attributes
    ----------
    table : DataFrame
        The figures, with a ``sample`` of ``"old"`` or ``"new"`` in each row. A distribution has a
        ``share`` by ``level``, or from ``left`` to ``right``. A profile has a ``mean``, perhaps
        with deciles ``low`` and ``high``, by a parent's ``level`` or ``at`` its value.
    name : str
        The node, or the share of it that is measured.
    parent : column name or None
        The parent of a profile.
    others : tuple
        The parents that are neither fixed nor that of the profile.
    is_balanced : bool
        Whether rows are weighted so that those are alike in both samples. That needs overlap.
    missing : dict
        For each number that has no place in the table where it is missing, its missing share of
        the old rows and of the new.
    """

    table: pd.DataFrame
    name: str
    parent: Name | None
    others: Names
    is_balanced: bool
    missing: dict[Name, tuple[float, float]]


def parents_to_describe(
    detection: Detection, node: Name, given: Mapping[Name, Any], further: Iterable[Name] = ()
) -> Names:
    """The parents that a column was tested on, among which those ``given`` must be.

    Without a graph any other column may stand as one, and those among ``further`` do.
    """
    parents_of = {name: each.given for each in detection.nodes.values() for name in each.members}
    if node in detection.nodes and node not in parents_of:
        *first, last = sorted(map(repr, detection.nodes[node].members))
        members = " and ".join(filter(None, [", ".join(first), last]))
        raise ValueError(f"`node` names the block {node!r}. Name one of its columns: {members}.")
    require_columns([node], parents_of, "`node`")
    others = (name for name in further if name in parents_of and name != node)
    parents = tuple(dict.fromkeys([*parents_of[node], *others]))
    require_columns(given, parents, f"`given` takes parents of {node!r}, but")
    return parents


def describe_mechanism(
    child: Column,
    parents: Mapping[Name, Column],
    samples: Samples,
    parent: Name | None,
    given: Mapping[Name, Any],
    level: Hashable | None,
) -> MechanismDescription:
    """The parameters are those of ``MechanismChangeDetector.describe``."""
    kept = matching_rows(parents, given, len(child.values)) & (samples.weights > 0)
    if len(np.unique(samples.is_new[kept])) < 2:
        raise ValueError(f"given={given!r} leaves no rows of one sample. Widen it.")
    # A parent that is held within a range still varies.
    free = [p for name, p in parents.items() if isinstance(given.get(name, ()), tuple | list)]
    rows = NodeSamples(child, tuple(sorted(free, key=lambda p: repr(p.name))), samples).take(kept)
    along = _choose_parent(rows, parent, level)
    others = tuple(each.name for each in rows.parents if each.name != along)
    balanced = balance_parents(rows) if others else None
    rows = balanced or rows
    table, name = _tabulate(rows, along, level)
    missing = {} if "share" in table and "level" in table else _missing_shares(rows, along)
    return MechanismDescription(table, name, along, others, balanced is not None, missing)


def _choose_parent(
    rows: NodeSamples, parent: Hashable | None, level: Hashable | None
) -> Hashable | None:
    child, names = rows.child, [each.name for each in rows.parents]
    if parent == "auto" and parent not in names:
        numeric = not child.is_categorical
        parent = strongest_parent(child, rows.parents).name if numeric and names else None
    if parent is not None:
        require_columns([parent], names, f"`parent` takes a free parent of {child.name!r}, but")
    if level is not None and (parent is None or not child.is_categorical):
        raise ValueError("`level` applies to a categorical node drawn along a named `parent`.")
    return parent


def _tabulate(
    rows: NodeSamples, along: Hashable | None, level: Hashable | None
) -> tuple[pd.DataFrame, str]:
    """The figures to draw, and the name of what they measure."""
    child = rows.child
    if along is None:
        table = distribution_table(rows)
        return with_dates(table, child, "left", "right"), str(child.name)
    parent: Column = next(each for each in rows.parents if each.name == along)
    values, name = child.values, str(child.name)
    if child.levels is not None:
        level = most_changed_level(rows) if level is None else level
        require_columns([level], child.levels, "`level`")
        values = (child.values == child.levels.index(level)).astype(float)
        name = f"share of {'missing' if level is None else level} in {name}"
    table = profile_along(rows, values, parent)
    if table.empty:
        raise ValueError(
            f"There are too few rows to draw {child.name!r} along {along!r}. Pass parent=None to "
            "draw its distribution."
        )
    table = with_dates(table, parent, "at")
    table = with_dates(table, child, "mean", "low", "high")
    return (table.drop(columns=["low", "high"]) if child.is_categorical else table), name


def _missing_shares(rows: NodeSamples, along: Name | None) -> dict[Name, tuple[float, float]]:
    weights, is_new = rows.samples.weights, rows.samples.is_new
    shares = {}
    for column in (rows.child, *(each for each in rows.parents if each.name == along)):
        if not column.is_categorical and column.missing.any():
            old, new = np.bincount(is_new, weights * column.missing) / np.bincount(is_new, weights)
            shares[column.name] = float(old), float(new)
    return shares
