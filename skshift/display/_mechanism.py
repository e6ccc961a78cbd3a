"""One mechanism, old against new."""

from collections.abc import Hashable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from skshift._data import Column, as_frame, read_columns, read_samples, require_columns
from skshift._independence import NodeRows, read_node_rows
from skshift.display import _conditional
from skshift.display._bars import figure_size, label_rows
from skshift.display._base import Display, is_attributor, require_fitted
from skshift.display._captions import legend_below, set_title
from skshift.display._style import (
    NEW,
    OLD,
    label_text,
    literal,
    require_matplotlib,
    shorten,
    tidy_axes,
)
from skshift.display._wording import listing, sample_names

# The samples differ in line, marker and hatching as well as in colour.
_LOOKS = {
    "old": {"color": OLD, "linestyle": "--", "marker": "o", "markerfacecolor": "white"},
    "new": {"color": NEW, "linestyle": "-", "marker": "s"},
}
_OFFSETS = {"old": -0.19, "new": 0.19}


class MechanismDisplay(Display):
    """One node in the old and the new sample, given its parents.

    The picture is drawn from the rows, not from a fitted learner. Parents that are neither
    fixed nor on an axis are balanced: rows are weighted so that those parents are distributed
    alike in both samples. A change upstream then does not look like a change here.

    Parameters
    ----------
    table : DataFrame
        What is drawn, with a ``sample`` of ``"old"`` or ``"new"`` in each row. A distribution has
        a ``share`` by ``level``, or from ``left`` to ``right``. A profile has a ``mean``, perhaps
        with deciles ``low`` and ``high``, by a parent's ``level`` or ``at`` its value.
    name : str
        The node, or the share of it that is shown.
    parent : str, default=""
        A profile's parent.
    labels : pair, default=(0, 1)
        The labels of the old and the new sample.
    note : str, default=""
        A second line of the title.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from skshift import MechanismChangeDetector
    >>> from skshift.datasets import make_mediators
    >>> from skshift.display import MechanismDisplay
    >>> data = make_mediators()
    >>> detector = MechanismChangeDetector(data.graph).fit(data.X, data.y)
    >>> display = MechanismDisplay.from_estimator(
    ...     detector, data.X, data.y, "plan", given={"region": "west"}
    ... )
    >>> display.table.groupby("sample")["share"].sum().round(6).to_dict()
    {'new': 1.0, 'old': 1.0}
    """

    def __init__(
        self,
        table: pd.DataFrame,
        *,
        name: str,
        parent: str = "",
        labels: tuple[Hashable, Hashable] = (0, 1),
        note: str = "",
    ) -> None:
        self.table = table
        self.name = name
        self.parent = parent
        self.labels = labels
        self.note = note

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        node: Hashable,
        *,
        parent: Hashable | None = "auto",
        given: Mapping[Hashable, Any] | None = None,
        level: Hashable | None = None,
        sample_weight: Any = None,
        ax: Any = None,
    ) -> Self:
        """Draw one node's rows, given the parents that a fitted estimator tested it on.

        Parameters
        ----------
        estimator : MechanismChangeDetector or DistributionChangeAttributor
            A fitted estimator.
        X : DataFrame or array of shape (n_rows, n_columns)
            Rows of both samples.
        y : array-like of shape (n_rows,) or None
            Each row's sample label; None if the estimator's ``domain`` names a column.
        node : column name
            The node, or one column of a block.
        parent : column name, "auto" or None, default="auto"
            The parent to draw the node's mean along. None draws the node's distribution.
            ``"auto"`` is a numeric node's strongest parent, and None for a categorical node.
        given : dict, default=None
            Keeps the rows at which these parents have a value, or lie in a ``(low, high)`` range.
        level : category, default=None
            For a categorical node along a parent, the level whose share is drawn. By default
            the one that moved most.
        sample_weight : array-like of shape (n_rows,), default=None
            Survey weights.
        ax : matplotlib Axes, default=None
            Where to draw; a new figure by default.

        Returns
        -------
        MechanismDisplay
            The drawn display. Its ``table`` holds the figures.
        """
        require_fitted(estimator)
        given = dict(given or {})
        rows = _read(estimator, as_frame(X), y, node, given, sample_weight)
        along = _choose_parent(rows, parent, level)
        notes = [f"{shorten(name)} = {shorten(value)}" for name, value in given.items()]
        if others := [shorten(each.name) for each in rows.parents if each.name != along]:
            balanced = _conditional.balanced(rows)
            outcome = "balanced on" if balanced else "too little overlap to balance on"
            notes.append(f"{outcome} {listing(others, 3)}")
            rows = balanced or rows
        table, name = _tabulate(rows, along, level)
        shown = "" if along is None else str(along)
        note = "; ".join(notes + _missing_notes(rows, table, along))
        return cls(table, name=name, parent=shown, labels=estimator.labels_, note=note).plot(ax)

    def _levels(self) -> list[str]:
        return list(dict.fromkeys(self.table["level"])) if "level" in self.table else []

    def _size(self) -> tuple[float, float]:
        return 7.5, (0.4 + figure_size(len(self._levels()))[1] if self._levels() else 4.6)

    def _draw(self, ax: Any) -> None:
        levels, is_profile = self._levels(), "mean" in self.table
        draw = [[_histogram, _shares], [_curve, _dots]][is_profile][bool(levels)]
        legend = {}
        for sample, label in zip(_conditional.SAMPLES, sample_names(self.labels), strict=True):
            part = self.table[self.table["sample"] == sample]
            if levels:
                part = part.assign(
                    at=[levels.index(each) + _OFFSETS[sample] for each in part["level"]]
                )
            legend[literal(label)] = draw(ax, part, _LOOKS[sample])
        measure = self.name if is_profile else "share of rows"
        if "low" in self.table:
            measure = f"{shorten(self.name, 24)}: mean and middle 80%"
        across = self.parent if is_profile else self.name
        if levels:
            label_rows(ax, levels, [])
            measure, across = across, measure
        else:
            tidy_axes(ax, grid="y")
        dates = require_matplotlib("dates")
        if isinstance(ticks := ax.xaxis.get_major_locator(), dates.AutoDateLocator):
            ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(ticks, tz=ticks.tz))
        ax.set(xlabel=label_text(across, 60), ylabel=label_text(measure, 48))
        set_title(ax, f"{shorten(self.name, 60)}, old against new", self.note)
        legend_below(ax, legend)


def _shares(ax: Any, part: pd.DataFrame, look: dict[str, Any]) -> Any:
    hatch = "////" if look["linestyle"] == "--" else None
    style = {"color": look["color"], "hatch": hatch, "edgecolor": "white", "linewidth": 0}
    return ax.barh(part["at"], part["share"], 0.36, **style)


def _histogram(ax: Any, part: pd.DataFrame, look: dict[str, Any]) -> Any:
    steps = part["share"].to_numpy(), [*part["left"], part["right"].iloc[-1]]
    ax.stairs(*steps, fill=True, color=look["color"], alpha=0.15)
    return ax.stairs(*steps, color=look["color"], linestyle=look["linestyle"], linewidth=1.6)


def _curve(ax: Any, part: pd.DataFrame, look: dict[str, Any]) -> Any:
    if "low" in part:
        ax.fill_between(
            part["at"], part["low"], part["high"], color=look["color"], alpha=0.15, lw=0
        )
    return ax.plot(part["at"], part["mean"], markersize=4.5, **look)[0]


def _dots(ax: Any, part: pd.DataFrame, look: dict[str, Any]) -> Any:
    if "low" in part:
        ax.hlines(part["at"], part["low"], part["high"], color=look["color"], alpha=0.4, lw=3)
    return ax.plot(part["mean"], part["at"], **(look | {"linestyle": "none"}))[0]


def _read(
    estimator: Any,
    frame: pd.DataFrame,
    y: Any,
    node: Hashable,
    given: Mapping[Hashable, Any],
    sample_weight: Any,
) -> NodeRows:
    """The rows that match `given`, with the parents that still vary among them."""
    detector = estimator.detector_ if is_attributor(estimator) else estimator
    parents_of = {name: way.given for way in detector._nodes.values() for name in way.members}
    if node in estimator.graph_.blocks and node not in parents_of:
        members = listing([repr(name) for name in estimator.graph_.members(node)])
        raise ValueError(f"`node` names the block {node!r}. Name one of its columns: {members}.")
    require_columns([node], parents_of, "`node`")
    require_columns(given, parents_of[node], f"`given` takes parents of {node!r}, but")
    names = [node, *parents_of[node]]
    require_columns(names, frame.columns, "The graph")
    samples = read_samples(frame, y, estimator.domain, estimator.labels_[0], sample_weight)
    categorical = [name for name in names if detector._evidence.study.columns[name].is_categorical]
    columns = read_columns(frame, names, categorical)
    kept = _conditional.matching(columns, given, len(frame)) & (samples.weights > 0)
    if len(np.unique(samples.is_new[kept])) < 2:
        raise ValueError(f"given={given!r} leaves no rows of one sample. Widen it.")
    free = [name for name in parents_of[node] if isinstance(given.get(name, ()), tuple | list)]
    parents = [columns[name].take(kept) for name in free]
    return read_node_rows(columns[node].take(kept), parents, samples.take(kept))


def _choose_parent(
    rows: NodeRows, parent: Hashable | None, level: Hashable | None
) -> Hashable | None:
    child, names = rows.child, [each.name for each in rows.parents]
    if parent == "auto" and parent not in names:
        numeric = not child.is_categorical
        parent = (
            _conditional.strongest_parent(child, rows.parents).name if numeric and names else None
        )
    if parent is not None:
        require_columns([parent], names, f"`parent` takes a free parent of {child.name!r}, but")
    if level is not None and (parent is None or not child.is_categorical):
        raise ValueError("`level` applies to a categorical node drawn along a named `parent`.")
    return parent


def _tabulate(
    rows: NodeRows, along: Hashable | None, level: Hashable | None
) -> tuple[pd.DataFrame, str]:
    """The figures to draw, and the name of what they measure."""
    child = rows.child
    if along is None:
        table = _conditional.distribution(rows)
        return _conditional.with_dates(table, child, "left", "right"), str(child.name)
    parent: Column = next(each for each in rows.parents if each.name == along)
    values, name = child.values, str(child.name)
    if child.levels is not None:
        level = _conditional.most_changed_level(rows) if level is None else level
        require_columns([level], child.levels, "`level`")
        values = (child.values == child.levels.index(level)).astype(float)
        name = f"share of {'missing' if level is None else level} in {name}"
    table = _conditional.profile(rows, values, parent)
    if table.empty:
        raise ValueError(
            f"There are too few rows to draw {child.name!r} along {along!r}. Pass parent=None to "
            "draw its distribution."
        )
    table = _conditional.with_dates(table, parent, "at")
    table = _conditional.with_dates(table, child, "mean", "low", "high")
    return (table.drop(columns=["low", "high"]) if child.is_categorical else table), name


def _missing_notes(rows: NodeRows, table: pd.DataFrame, along: Hashable | None) -> list[str]:
    """Say how many rows have no place on a numeric axis."""
    if "share" in table and "level" in table:
        return []
    notes, weights = [], rows.rows.weights
    for column in (rows.child, *(each for each in rows.parents if each.name == along)):
        if not column.is_categorical and column.missing.any():
            sides = weights * ~rows.is_new, weights * rows.is_new
            old, new = (np.average(column.missing, weights=side) for side in sides)
            notes.append(
                f"{shorten(column.name)} is missing in {old:.1%} of old rows, {new:.1%} of new"
            )
    return notes
