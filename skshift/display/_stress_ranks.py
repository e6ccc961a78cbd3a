"""Pictures with a line for each feature: rankings, and two rows side by side."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skshift._types import RowLike
from skshift.display._stress_scenarios import as_two_sides, draw_moves, scenario_rows
from skshift.display._stress_tables import (
    Contrast,
    ScenarioResults,
    SelectedRows,
    StressResults,
    first_model,
    owned_rows,
    owner_name,
    pick_label,
    rows_of,
    select,
    split_owners,
)
from skshift.display._style import (
    NEUTRAL,
    NEW,
    OLD,
    format_number,
    label_text,
    label_texts,
    new_axes,
    short_names,
    shorten,
    theme,
    tidy_axes,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def list_size(n_lines: int) -> tuple[float, float]:
    """Return the figure size that gives this many lines room."""
    return 8.0, 1.4 + 0.3 * n_lines


def _name_lines(ax: Any, names: list[str], n_all: int) -> None:
    ax.set_yticks(np.arange(len(names)), names)
    ax.set_ylim(len(names) - 0.4, -0.6)
    if n_all > len(names):
        note = f"{len(names)} of {n_all:,} features"
        ax.set_title(note, fontsize=9, color=theme(ax).muted, loc="right")
    tidy_axes(ax)


class StressRankingDisplay:
    """Features by importance, or by the range of a metric under their stress, worst first.

    Parameters
    ----------
    ranking : pandas.DataFrame
        One model's and group's rows of an explainer's ``ranking_``, or a scenario's ``moves``.
    metric : str, default=None
        The metric whose range to draw instead of the importance.
    baseline : float, default=nan
        The metric's unstressed value.
    greater_is_better : bool, default=True
        The metric's direction.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from skshift import MeanStressExplainer
    >>> from skshift.display import StressRankingDisplay
    >>> stress = MeanStressExplainer().fit(*load_diabetes(return_X_y=True, as_frame=True))
    >>> len(StressRankingDisplay.from_estimator(stress, max_features=4).ax_.patches)
    4
    """

    def __init__(
        self,
        ranking: pd.DataFrame,
        metric: str | None = None,
        baseline: float = np.nan,
        greater_is_better: bool = True,
    ) -> None:
        self.ranking, self.metric = ranking, metric
        self.baseline, self.greater_is_better = baseline, greater_is_better

    @classmethod
    def from_estimator(
        cls,
        estimator: StressResults,
        *,
        metric: str | None = None,
        model: Hashable = None,
        group: Hashable = None,
        max_features: int = 20,
        ax: Axes | None = None,
    ) -> Self:
        """Draw a fitted explainer's ranking.

        Parameters
        ----------
        estimator : MeanStressExplainer
            The fitted explainer.
        metric : str, default=None
            The metric whose range to draw instead of the importance.
        model, group : default=None
            Whose ranking to draw. By default the first model's, over all rows.
        max_features : int, default=20
            How many features to show.
        ax : matplotlib Axes, default=None
            Where to draw.

        Returns
        -------
        StressRankingDisplay
            The drawn display.
        """
        check_is_fitted(estimator)
        model = first_model(estimator) if model is None else model
        tables = estimator.overall_ if group is None else estimator
        ranking = owned_rows(tables.ranking_, model, group, every_model=False)
        scale: list[Any] = []
        if metric is not None:
            baseline = select(estimator, None, metric, model, group).baseline
            scale = [baseline, estimator.greater_is_better_[metric]]
        return cls(ranking, metric, *scale).plot(ax, max_features=max_features)

    @classmethod
    def from_scenario(
        cls, scenario: ScenarioResults, *, max_features: int = 20, ax: Axes | None = None
    ) -> Self:
        """Draw how far each feature moved in one scenario.

        Parameters
        ----------
        scenario : StressScenario
            The result of ``stress``, ``worst_case`` or ``breaking_point``.
        max_features : int, default=20
            How many features to show.
        ax : matplotlib Axes, default=None
            Where to draw.

        Returns
        -------
        StressRankingDisplay
            The drawn display.
        """
        return cls(scenario.moves).plot(ax, max_features=max_features)

    def plot(self, ax: Axes | None = None, *, max_features: int = 20) -> Self:
        """Draw up to ``max_features`` features on ``ax``, or on a new figure."""
        ax = new_axes(ax, list_size(min(len(self.ranking), max_features)))
        shown = self.ranking.head(max_features)
        if "importance" not in shown:
            draw_moves(ax, shown)
        elif self.metric is None:
            ax.barh(np.arange(len(shown)), shown["importance"].fillna(0), 0.65, color=OLD)
            ax.set_xlabel("importance: mean change of the influence under stress")
        else:
            ends = [f"min_{self.metric}", f"max_{self.metric}"]
            worst, best = ends if self.greater_is_better else ends[::-1]
            shown = self.ranking.sort_values(worst, ascending=bool(self.greater_is_better))
            shown = shown.head(max_features)
            positions = np.arange(len(shown))
            ax.hlines(positions, shown[worst], shown[best], color=NEUTRAL, linewidth=2)
            ax.plot(shown[worst], positions, "s", color=NEW, label="worst")
            ax.plot(shown[best], positions, "o", color=OLD, label="best")
            ax.axvline(
                self.baseline, color=theme(ax).muted, lw=0.8, linestyle="--", label="unstressed"
            )
            ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
            ax.set_xlabel(label_text(self.metric, 60))
        ax.set_title(label_text(owner_name(shown.iloc[0]), 60), fontsize=9, loc="left")
        _name_lines(ax, label_texts(shown.index), len(self.ranking))
        self.ax_, self.figure_ = ax, ax.figure
        return self


def _value_text(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return f"{value:,.0f}" if value.is_integer() else format_number(float(value))
    return shorten(value, 16)


class StressComparisonDisplay:
    """Two rows, feature by feature: the influence with the mean at each row's value.

    It also shows one scenario's results beside the unstressed ones.

    Parameters
    ----------
    table : pandas.DataFrame
        One label's rows from :meth:`~skshift.MeanStressExplainer.compare`.
    title : str
        What the influence is.
    names : pair of str, default=("a", "b")
        What to call the two rows.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from skshift import MeanStressExplainer
    >>> from skshift.display import StressComparisonDisplay
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> stress = MeanStressExplainer().fit(X, y)
    >>> len(StressComparisonDisplay.from_estimator(stress, X.iloc[0], X.iloc[1]).table)
    10
    """

    def __init__(
        self, table: pd.DataFrame, title: str, names: tuple[str, str] = ("a", "b")
    ) -> None:
        self.table, self.title, self.names = table, title, names

    @classmethod
    def from_estimator(
        cls,
        estimator: StressResults,
        a: RowLike,
        b: RowLike,
        *,
        names: tuple[str, str] = ("a", "b"),
        label: Hashable = None,
        model: Hashable = None,
        group: Hashable = None,
        max_features: int = 20,
        ax: Axes | None = None,
    ) -> Self:
        """Draw the table ``estimator.compare(a, b)``.

        Parameters
        ----------
        estimator : MeanStressExplainer
            The fitted explainer.
        a, b : Series, dict, one-row DataFrame or array
            The two rows.
        names : pair of str, default=("a", "b")
            What to call them.
        label : default=None
            The output to draw; the last by default.
        model, group : default=None
            Whose influence to draw; the first's by default.
        max_features : int, default=20
            How many features to show, largest difference first.
        ax : matplotlib Axes, default=None
            Where to draw.

        Returns
        -------
        StressComparisonDisplay
            The drawn display.
        """
        label = pick_label(estimator, label)
        table = owned_rows(rows_of(estimator.compare(a, b), "label", label), model, group, False)
        selection = SelectedRows(split_owners(table)[0], estimator.output_names_[label], np.nan)
        return cls(selection.table, selection.full_title, names).plot(ax, max_features=max_features)

    @classmethod
    def from_scenario(
        cls,
        scenario: ScenarioResults,
        *,
        label: Hashable = None,
        metric: str | None = None,
        of: Contrast = "values",
        ax: Axes | None = None,
    ) -> Self:
        """Draw a scenario's result for each model and group, unstressed and stressed.

        Parameters
        ----------
        scenario : StressScenario
            The result of ``stress``, ``worst_case`` or ``breaking_point``.
        label, metric : default=None
            The output or the metric to draw. By default the first metric, or the last output.
        of : {"values", "differences", "gaps"}, default="values"
            Whether to draw the values, the differences of models, or the gaps of groups.
        ax : matplotlib Axes, default=None
            Where to draw.

        Returns
        -------
        StressComparisonDisplay
            The drawn display.
        """
        rows, title = scenario_rows(scenario, of, label, metric)
        return cls(as_two_sides(rows), title, ("unstressed", "stressed")).plot(ax)

    def plot(self, ax: Axes | None = None, *, max_features: int = 20) -> Self:
        """Draw up to ``max_features`` features on ``ax``, or on a new figure."""
        shown, of_rows = self.table, "value_a" in self.table
        if of_rows:
            shown = shown.sort_values("difference", key=np.abs, ascending=False)
        shown = shown.head(max_features)
        ax = new_axes(ax, (9.0, list_size(len(shown))[1]))
        positions = np.arange(len(shown))
        ax.hlines(positions, shown["influence_a"], shown["influence_b"], color=NEUTRAL, linewidth=1)
        styles = zip("ab", self.names, (OLD, NEW), "os", (-0.1, 0.1), strict=True)
        for side, name, colour, marker, nudge in styles:
            ax.hlines(positions + nudge, shown[f"low_{side}"], shown[f"high_{side}"], color=colour)
            points = shown[f"influence_{side}"], positions + nudge
            ax.plot(*points, marker, color=colour, label=label_text(name))
        names = list(shown["feature"])
        if of_rows:
            sides = zip(short_names(names, 24), shown["value_a"], shown["value_b"], strict=True)
            names = [f"{name}: {_value_text(a)} | {_value_text(b)}" for name, a, b in sides]
        _name_lines(ax, label_texts(names, 70), len(self.table))
        ax.set_xlabel(label_text(self.title, 50))
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
        self.ax_, self.figure_ = ax, ax.figure
        return self
