"""One mechanism, old against new."""

from collections.abc import Hashable, Mapping
from typing import Any, Self

import pandas as pd
from sklearn.base import BaseEstimator

from skshift._types import ColumnLike, TableLike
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

#: The samples differ in line, marker and hatching as well as in colour.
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
        What is drawn: the ``table`` of :meth:`skshift.MechanismChangeDetector.describe`.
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
        estimator: BaseEstimator,
        X: TableLike,
        y: ColumnLike | None,
        node: Hashable,
        *,
        parent: Hashable | None = "auto",
        given: Mapping[Hashable, Any] | None = None,
        level: Hashable | None = None,
        sample_weight: ColumnLike | None = None,
        ax: Any = None,
    ) -> Self:
        """Draw one node's rows, given the parents that a fitted estimator tested it on.

        Parameters
        ----------
        estimator : MechanismChangeDetector or DistributionChangeAttributor
            A fitted estimator.
        X, y, node, parent, given, level, sample_weight
            As for :meth:`skshift.MechanismChangeDetector.describe`.
        ax : matplotlib Axes, default=None
            Where to draw; a new figure by default.

        Returns
        -------
        MechanismDisplay
            The drawn display. Its ``table`` holds the figures.
        """
        require_fitted(estimator)
        detector = estimator.detector_ if is_attributor(estimator) else estimator
        found = detector.describe(
            X, y, node, parent=parent, given=given, level=level, sample_weight=sample_weight
        )
        notes = [f"{shorten(name)} = {shorten(value)}" for name, value in (given or {}).items()]
        if found.others:
            outcome = "balanced on" if found.is_balanced else "too little overlap to balance on"
            notes.append(f"{outcome} {listing([shorten(name) for name in found.others], 3)}")
        notes += [
            f"{shorten(name)} is missing in {old:.1%} of old rows, {new:.1%} of new"
            for name, (old, new) in found.missing.items()
        ]
        shown, note = "" if found.parent is None else str(found.parent), "; ".join(notes)
        display = cls(
            found.table, name=found.name, parent=shown, labels=detector.labels_, note=note
        )
        return display.plot(ax)

    def _levels(self) -> list[str]:
        return list(dict.fromkeys(self.table["level"])) if "level" in self.table else []

    def _size(self) -> tuple[float, float]:
        return 7.5, (0.4 + figure_size(len(self._levels()))[1] if self._levels() else 4.6)

    def _draw(self, ax: Any) -> None:
        levels, is_profile = self._levels(), "mean" in self.table
        draw = [[_histogram, _shares], [_curve, _dots]][is_profile][bool(levels)]
        legend = {}
        for sample, label in zip(_LOOKS, sample_names(self.labels), strict=True):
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
