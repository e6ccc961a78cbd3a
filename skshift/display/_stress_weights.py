"""Pictures of one scenario's weights: the distribution they give, and how few rows carry them."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from skshift._data import Floats
from skshift._types import TargetsLike
from skshift.display._stress_ranks import list_size
from skshift.display._stress_tables import StressResults
from skshift.display._style import (
    LINE_STYLES,
    NEW,
    OLD,
    PALETTE,
    label_text,
    label_texts,
    new_axes,
    theme,
    tidy_axes,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: The levels that get a bar; the rest share one.
_MAX_LEVELS = 20


class StressDistributionDisplay:
    """A column, or the prediction, before and after a stress.

    Parameters
    ----------
    table : pandas.DataFrame
        The result of :meth:`~skshift.StressScenario.distribution`.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from skshift import MeanStressExplainer
    >>> from skshift.display import StressDistributionDisplay
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> stress = MeanStressExplainer().fit(X, y)
    >>> StressDistributionDisplay.from_estimator(stress, {"age": 40}, column="bp").ax_.get_xlabel()
    'bp'
    """

    def __init__(self, table: pd.DataFrame) -> None:
        self.table = table

    @classmethod
    def from_estimator(
        cls,
        estimator: StressResults,
        means: TargetsLike,
        *,
        column: Hashable = None,
        label: Hashable = None,
        bins: int | Floats = 30,
        ax: Axes | None = None,
        **targets: Any,
    ) -> Self:
        """Draw the table ``estimator.stress(means, **targets).distribution(column)``.

        Parameters
        ----------
        estimator : MeanStressExplainer
            The fitted explainer.
        means : dict
            The targets, as in :meth:`~skshift.MeanStressExplainer.stress`.
        column, label, bins
            As in :meth:`~skshift.StressScenario.distribution`.
        ax : matplotlib Axes, default=None
            Where to draw.
        **targets
            The other arguments of ``stress``.

        Returns
        -------
        StressDistributionDisplay
            The drawn display.
        """
        scenario = estimator.stress(means, **targets)
        return cls(scenario.distribution(column, label=label, bins=bins)).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on ``ax``, or on a new figure."""
        if self.table.index.dtype == object:
            ax = new_axes(ax, list_size(min(len(self.table), _MAX_LEVELS + 1) + 2))
            self._draw_levels(ax)
        else:
            ax = new_axes(ax)
            self._draw_numbers(ax)
        ax.legend(frameon=False, fontsize=9)
        self.ax_, self.figure_ = ax, ax.figure
        return self

    def _draw_levels(self, ax: Any) -> None:
        names = ["(missing)" if pd.isna(level) else level for level in self.table.index]
        shares = self.table[["original", "stressed"]].to_numpy()
        if len(names) > _MAX_LEVELS + 1:
            order = np.argsort(-shares.max(axis=1), kind="stable")
            kept, rest = order[:_MAX_LEVELS], order[_MAX_LEVELS:]
            names = [*(names[at] for at in kept), f"({len(rest):,} more)"]
            shares = np.vstack([shares[kept], shares[rest].sum(axis=0)])
        positions = np.arange(len(names))
        ax.barh(positions - 0.2, shares[:, 0], 0.4, color=OLD, alpha=0.4, label="original")
        ax.barh(positions + 0.2, shares[:, 1], 0.4, color=NEW, label="stressed")
        ax.set_yticks(positions, label_texts(names))
        ax.set_ylim(len(names) - 0.4, -0.6)
        ax.set(xlabel="share of the weight", ylabel=label_text(self.table.index.name))
        tidy_axes(ax)

    def _draw_numbers(self, ax: Any) -> None:
        table = self.table[self.table.index.notna()]
        cells = table.index
        if isinstance(cells, pd.IntervalIndex):
            edges = np.append(cells.left, cells.right[-1])
            ax.stairs(table["original"], edges, fill=True, color=OLD, alpha=0.4, label="original")
            ax.stairs(table["stressed"], edges, color=NEW, linewidth=2, label="stressed")
        else:
            ax.vlines(cells, 0, table["original"], color=OLD, alpha=0.4, lw=8, label="original")
            ax.plot(cells, table["stressed"], "s", color=NEW, label="stressed")
        if len(table) < len(self.table):
            before, after = self.table.iloc[-1]
            note = f"missing: {before:.1%} originally, {after:.1%} stressed"
            ax.set_title(note, fontsize=9, color=theme(ax).muted, loc="right")
        ax.set(xlabel=label_text(cells.name, 60), ylabel="share of the weight", ylim=(0, None))
        tidy_axes(ax, "y")


class StressConcentrationDisplay:
    """The share of the weight that the heaviest rows carry. Equal weights give the diagonal.

    Parameters
    ----------
    table : pandas.DataFrame
        The result of :meth:`~skshift.StressScenario.concentration`.
    name : str, default="stressed"
        The curve's name in the legend.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.
    line_ : Line2D
        The curve.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from skshift import MeanStressExplainer
    >>> from skshift.display import StressConcentrationDisplay
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> stress = MeanStressExplainer().fit(X, y)
    >>> StressConcentrationDisplay.from_estimator(stress, {"age": 40}).name
    'age: 40'
    """

    def __init__(self, table: pd.DataFrame, name: str = "stressed") -> None:
        self.table, self.name = table, name

    @classmethod
    def from_estimator(
        cls, estimator: StressResults, means: TargetsLike, *, ax: Axes | None = None, **targets: Any
    ) -> Self:
        """Draw the table ``estimator.stress(means).concentration()``. Several can share axes.

        Parameters
        ----------
        estimator : MeanStressExplainer
            The fitted explainer.
        means : dict
            The targets, as in :meth:`~skshift.MeanStressExplainer.stress`.
        ax : matplotlib Axes, default=None
            Where to draw.
        **targets
            The other arguments of ``stress``.

        Returns
        -------
        StressConcentrationDisplay
            The drawn display.
        """
        scenario = estimator.stress(means, **targets)
        name = ", ".join(f"{name}: {value:.4g}" for name, value in scenario.targets.items())
        return cls(scenario.concentration(), name).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on ``ax``, or on a new figure."""
        ax = new_axes(ax, (6.5, 4.5))
        if not ax.lines:
            ax.plot([0, 1], [0, 1], color=theme(ax).muted, linewidth=0.8, label="equal weights")
        at, rows, weight = len(ax.lines) - 1, self.table["rows"], self.table["weight"]
        name = f"{label_text(self.name)} (half on {np.interp(0.5, weight, rows):.1%} of rows)"
        style = {"color": PALETTE[at % len(PALETTE)], "ls": LINE_STYLES[at % len(LINE_STYLES)]}
        (self.line_,) = ax.plot(rows, weight, linewidth=2, label=name, **style)
        ax.set(xlabel="share of the rows, heaviest first", ylabel="share of the weight")
        ax.legend(loc="lower right", frameon=False, fontsize=9)
        tidy_axes(ax, "both")
        self.ax_, self.figure_ = ax, ax.figure
        return self
