"""How far each mechanism moved."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from skshift._data import Floats
from skshift.display._bars import BAR_HEIGHT, figure_size, label_rows, largest_rows
from skshift.display._base import Display, is_attributor, require_fitted
from skshift.display._captions import legend_below, set_title
from skshift.display._sketches import Bar, BarRow, Sketch, bar_sketch
from skshift.display._style import NEW, shorten, theme
from skshift.display._wording import STATUS_WORDS, divergence_text, listing

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class DivergenceDisplay(Display):
    """Bars of each mechanism's divergence, largest first, with the kind of its change.

    Parameters
    ----------
    summary : DataFrame
        A detector's ``summary()``.
    max_nodes : int or None, default=20
        Smaller divergences are summed in one bar. None shows all.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    See Also
    --------
    MechanismDisplay : What one mechanism's change looks like.

    Examples
    --------
    >>> from skshift import MechanismChangeDetector
    >>> from skshift.datasets import make_quadratic
    >>> from skshift.display import DivergenceDisplay
    >>> data = make_quadratic()
    >>> detector = MechanismChangeDetector(data.graph).fit(data.X, data.y)
    >>> DivergenceDisplay.from_estimator(detector).ax_.get_yticklabels()[0].get_text()
    'y'
    """

    def __init__(self, summary: pd.DataFrame, *, max_nodes: int | None = 20) -> None:
        self.summary = summary
        self.max_nodes = max_nodes

    @classmethod
    def from_estimator(
        cls, estimator: BaseEstimator, *, max_nodes: int | None = 20, ax: Axes | None = None
    ) -> Self:
        """Draw a fitted detector's divergences.

        Parameters
        ----------
        estimator : MechanismChangeDetector or DistributionChangeAttributor
            A fitted detector, or an attributor whose ``detector_`` is drawn.
        max_nodes : int or None, default=20
            Smaller divergences are summed in one bar. None shows all.
        ax : matplotlib Axes, default=None
            Where to draw; a new figure by default.

        Returns
        -------
        DivergenceDisplay
            The drawn display.
        """
        require_fitted(estimator)
        detector = estimator.detector_ if is_attributor(estimator) else estimator
        return cls(detector.summary(), max_nodes=max_nodes).plot(ax)

    def _rows(self) -> pd.DataFrame:
        return largest_rows(self.summary, "divergence", self.max_nodes)

    def _size(self) -> tuple[float, float]:
        return figure_size(len(self._rows()))

    def _draw(self, ax: Any) -> None:
        rows = self._rows()
        (lengths, longest), at = _lengths(rows), np.arange(len(rows))
        ax.barh(at, lengths, BAR_HEIGHT, color=NEW)
        legend = {}
        if (bounded := rows["lower_bound"].to_numpy(dtype=bool)).any():
            (legend["at least this far"],) = ax.plot(
                lengths[bounded], at[bounded], ">", color=theme(ax).ink
            )
        label_rows(ax, list(rows["node"]), [_note(row) for row in rows.to_dict("records")])
        ax.set_xlim(0, 1.03 * longest)
        ax.set_xlabel("KL divergence of new from old, in nats")
        set_title(ax, "How far each mechanism moved")
        legend_below(ax, legend)


def _note(row: Mapping[Any, Any]) -> str:
    if row["status"] != "changed" and row["status"] in STATUS_WORDS:
        return STATUS_WORDS[row["status"]]
    kind = f"  ({row['kind']})" if isinstance(row["kind"], str) else ""
    return divergence_text(row) + kind


def divergence_sketch(summary: pd.DataFrame) -> Sketch:
    """The same bars for a page, where the nodes without a detected change share one line."""
    is_quiet = summary["status"] == "not_detected"
    rows = DivergenceDisplay(summary[~is_quiet])._rows()
    pairs = zip(rows.to_dict("records"), _lengths(rows)[0], strict=True)
    bars = [BarRow(str(row["node"]), _note(row), [Bar(0, size, "up")]) for row, size in pairs]
    if is_quiet.any():
        names = listing([shorten(name) for name in summary.index[is_quiet]], 2)
        bars.append(BarRow(names, STATUS_WORDS["not_detected"], []))
    return bar_sketch(bars, {})


def _lengths(rows: pd.DataFrame) -> tuple[Floats, float]:
    """Each bar's length, and that of an infinite one."""
    values = rows["divergence"].to_numpy()
    longest = 1.1 * values[np.isfinite(values)].max(initial=0) or 1.0
    return np.nan_to_num(values, posinf=longest), longest
