"""Pictures of a stress test's grids: curves with bands, and the map of a joint grid."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from skshift._data import as_names, require_columns
from skshift._types import NamesLike
from skshift.display._stress_tables import (
    Contrast,
    StressResults,
    curve_name,
    number_curves,
    one_a_feature,
    owner_name,
    ranked_curves,
    rows_of,
    select,
    split_owners,
    stressed_name,
)
from skshift.display._style import (
    NEUTRAL,
    PALETTE,
    label_text,
    label_texts,
    new_axes,
    theme,
    tidy_axes,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: They tell the named curves apart without colour.
_MARKERS = "osD^vP*X"
#: The grey curves that are drawn. It bounds time, and the size of a page.
_MAX_BACKGROUND = 200


class StressCurveDisplay:
    """Influence or performance against the stress, with a band where an interval holds.

    The curves that move most are named, and others are grey. A line is dotted where it has no
    interval. One feature is drawn against its own mean, with a curve for each model and group.
    Several are drawn against tau, for one model.

    Parameters
    ----------
    table : pandas.DataFrame
        The rows of ``performance_`` for one metric, or of ``influence_`` for one label with
        ``influence`` renamed to ``value``.
    title : str
        What the values are.
    baseline : float
        The unstressed value.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.
    lines_ : list of Line2D
        The named curves.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from skshift import MeanStressExplainer
    >>> from skshift.display import StressCurveDisplay
    >>> stress = MeanStressExplainer().fit(*load_diabetes(return_X_y=True, as_frame=True))
    >>> StressCurveDisplay.from_estimator(stress, features=["bmi"]).ax_.get_xlabel()
    'mean of bmi'
    """

    def __init__(self, table: pd.DataFrame, title: str, baseline: float) -> None:
        self.table, self.title, self.baseline = table, title, baseline

    @classmethod
    def from_estimator(
        cls,
        estimator: StressResults,
        *,
        features: NamesLike = None,
        label: Hashable = None,
        metric: str | None = None,
        model: Hashable = None,
        group: Hashable = None,
        by_group: bool = True,
        of: Contrast = "values",
        max_curves: int = 6,
        ax: Axes | None = None,
    ) -> Self:
        """Draw a fitted explainer's curves.

        Parameters
        ----------
        estimator : MeanStressExplainer
            The fitted explainer.
        features : list, default=None
            The features to draw; all by default. A categorical feature alone shows its levels.
        label : default=None
            The output to draw; the last by default.
        metric : str, default=None
            A metric to draw instead of the influence.
        model, group : default=None
            Whose curves to draw. By default one feature shows every model and group, and several
            show the first model over all rows.
        by_group : bool, default=True
            Whether one feature shows each group, or all rows together.
        of : {"values", "differences", "gaps"}, default="values"
            Whether to draw the values, the ``differences_`` of models, or the ``gaps_`` of groups.
        max_curves : int, default=6
            How many curves to name.
        ax : matplotlib Axes, default=None
            Where to draw.

        Returns
        -------
        StressCurveDisplay
            The drawn display.
        """
        known = select(estimator, label, metric, every_model=True).curves()["feature"].unique()
        names = list(known) if features is None else as_names(features)
        require_columns(names, known, "`features`")
        if not names:
            raise ValueError("There are no curves to draw. For joint grids, use StressMapDisplay.")
        alone = len(names) == 1
        selection = select(estimator, label, metric, model, group, of, alone, alone and by_group)
        table = selection.curves()
        table = table[table["feature"].isin(names)]
        selection = replace(selection, table=table if alone else split_owners(table)[0])
        return cls(selection.table, selection.full_title, selection.baseline).plot(
            ax, max_curves=max_curves
        )

    def plot(self, ax: Axes | None = None, *, max_curves: int = 6) -> Self:
        """Draw on ``ax``, or on a new figure, naming up to ``max_curves`` curves."""
        ax = new_axes(ax, (8.5, 4.5))
        owners = split_owners(self.table)
        curves = ranked_curves(owners[0], self.baseline)
        alone = self.table["feature"].nunique() == 1
        curves = curves if alone else one_a_feature(curves)
        first, name_of = curves[0].iloc[0], curve_name
        own = f"{'mean of' if first['level'] is None else 'share in'} {first['feature']}"
        if len(owners) > 1:  # Each gets the one level that moves the first most.
            curves = [rows_of(rows, "level", first["level"]) for rows in owners]
            own, name_of = stressed_name(first["feature"], first["level"]), owner_name
        named, others = curves[:max_curves], curves[max_curves:]
        x = "target" if alone else "tau"
        names = label_texts(
            (name_of(curve.iloc[0]) for curve in named), 32 + 16 * (len(owners) > 1)
        )
        self.lines_ = [_draw(ax, c, x, at, names[at]) for at, c in enumerate(named)]
        for at, curve in enumerate(others[:_MAX_BACKGROUND]):
            name = None if at else f"{len(others):,} more"
            ax.plot(
                curve[x], curve["value"], color=NEUTRAL, lw=0.6, alpha=0.6, zorder=1, label=name
            )
        if "reference" in self.table:
            ax.axhline(0, color=theme(ax).muted, linewidth=0.8, label="no difference")
        elif len(owners) == 1:
            ax.axhline(
                self.baseline, color=theme(ax).muted, linewidth=0.8, ls="--", label="unstressed"
            )
        else:
            middle = np.interp(0, curves[0]["tau"], curves[0][x])
            ax.axvline(
                middle, color=theme(ax).muted, linewidth=0.8, linestyle="--", label="unstressed"
            )
        if any((curve["low"].isna() & curve["feasible"]).any() for curve in named):
            ax.plot([], [], color=theme(ax).muted, linestyle=":", label="no interval")
        ax.set_xlabel(label_text(own, 60) if alone else "tau (−1: low, 0: as observed, +1: high)")
        ax.set_ylabel(label_text(self.title, 56))
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
        tidy_axes(ax, "y")
        self.ax_, self.figure_ = ax, ax.figure
        return self


def _draw(ax: Any, curve: pd.DataFrame, x: str, position: int, name: str) -> Any:
    colour = PALETTE[position % len(PALETTE)]
    ax.fill_between(curve[x], curve["low"], curve["high"], color=colour, alpha=0.18, linewidth=0)
    ax.plot(curve[x], curve["value"].where(curve["low"].notna()), color=colour, linewidth=2)
    marker = {"marker": _MARKERS[position % len(_MARKERS)], "markevery": max(len(curve) // 4, 1)}
    (line,) = ax.plot(curve[x], curve["value"], ":", color=colour, ms=5, label=name, **marker)
    return line


class StressMapDisplay:
    """Influence or performance over a joint grid of two features.

    Grey cells are infeasible, and dotted ones have no interval.

    Parameters
    ----------
    table : pandas.DataFrame
        One joint grid's rows, in the form that :class:`StressCurveDisplay` takes.
    title : str
        What the values are.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.
    mesh_ : QuadMesh
        The coloured cells.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from skshift import MeanStressExplainer
    >>> from skshift.display import StressMapDisplay
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> stress = MeanStressExplainer(features=[("bmi", "bp")], n_taus=5).fit(X, y)
    >>> StressMapDisplay.from_estimator(stress).ax_.get_ylabel()
    'mean of bp'
    """

    def __init__(self, table: pd.DataFrame, title: str) -> None:
        self.table, self.title = table, title

    @classmethod
    def from_estimator(
        cls,
        estimator: StressResults,
        *,
        features: tuple[Hashable, Hashable] | None = None,
        level: tuple[Hashable, Hashable] | None = None,
        label: Hashable = None,
        metric: str | None = None,
        model: Hashable = None,
        group: Hashable = None,
        of: Contrast = "values",
        ax: Axes | None = None,
    ) -> Self:
        """Draw a fitted explainer's joint grid.

        Parameters
        ----------
        estimator : MeanStressExplainer
            The fitted explainer.
        features, level : tuple, default=None
            The pair, as in the explainer's ``features``, and its levels. The first by default.
        label, metric, model, group, of
            As in :meth:`StressCurveDisplay.from_estimator` for several features.
        ax : matplotlib Axes, default=None
            Where to draw.

        Returns
        -------
        StressMapDisplay
            The drawn display.
        """
        selection = select(estimator, label, metric, model, group, of)
        selection = replace(selection, table=split_owners(selection.table)[0])
        table = selection.table[selection.is_joint]
        table = table[np.array([len(tau) == 2 for tau in table["tau"]], dtype=bool)]
        if table.empty:
            raise ValueError("There is no grid of two features. Fit with features=[('a', 'b')].")
        for column, role, wanted in (
            ("feature", "`features`", features),
            ("level", "`level`", level),
        ):
            if wanted is not None:
                require_columns([tuple(wanted)], table[column], role)
                table = table[[value == tuple(wanted) for value in table[column]]]
        return cls(table[number_curves(table) == 0], selection.full_title).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on ``ax``, or on a new figure."""
        ax, table = new_axes(ax, (7.0, 5.2)), self.table
        side = round(len(table) ** 0.5)
        x, y = np.array(table["target"].tolist()).T.reshape(2, side, side)
        values = np.ma.masked_invalid(table["value"].to_numpy().reshape(side, side))
        x, y = np.nan_to_num(x), np.nan_to_num(y)
        ax.set_facecolor(theme(ax).faint)
        self.mesh_ = ax.pcolormesh(x, y, values, cmap="cividis", shading="nearest", rasterized=True)
        ax.figure.colorbar(self.mesh_, ax=ax, label=label_text(self.title, 45))
        if table["low"].notna().any():
            bare = (table["low"].isna() & table["feasible"]).to_numpy().reshape(side, side)
            ax.scatter(x[bare], y[bare], s=6, color="white", edgecolors="black", linewidths=0.3)
            notes = ["dotted: no interval"] * bool(bare.any())
        else:
            notes = ["no intervals"]
        notes += ["grey: infeasible"] * (not table["feasible"].all())
        ax.set_title("; ".join(notes), fontsize=9, color=theme(ax).muted, loc="right")
        first = table.iloc[0]
        pairs = zip(first["feature"], first["level"] or (None, None), strict=True)
        across, up = (label_text(stressed_name(*pair), 50) for pair in pairs)
        ax.set(xlabel=across, ylabel=up)
        self.ax_, self.figure_ = ax, ax.figure
        return self
