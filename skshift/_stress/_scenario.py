"""The result of one stress scenario."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from skshift._data import Column, Floats
from skshift._stress._features import FeatureTable
from skshift._stress._models import Models
from skshift._stress._moves import describe_moves
from skshift._tilting import level_quantities
from skshift.display import StressRankingDisplay

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: The points of a concentration curve, evenly spaced and crowded among the heaviest rows. Each is
#: exact, so they bound only the table's size.
_CURVE_POINTS, _HEAVIEST_POINTS = 500, 50
#: A divergence below this is rounding.
_NO_MOVE = 1e-12


@dataclass(frozen=True, eq=False, repr=False)
class StressScenario:
    """The rows reweighted to meet some targets, or to be as bad as they can.

    :meth:`MeanStressExplainer.stress`, :meth:`~MeanStressExplainer.worst_case` and
    :meth:`~MeanStressExplainer.breaking_point` return one.

    Attributes
    ----------
    weights : ndarray of shape (n_samples,)
        Each row's weight, base weight included, with mean 1. Use it as ``sample_weight``.
    influence : pandas.Series
        The stressed mean of each output, by any model and group, and by label.
    performance : pandas.Series
        The stressed value of each metric. Empty without ``y`` and predictions.
    targets, achieved, xi : pandas.Series
        For each thing that was moved or held: what was asked, what was reached, and the
        coefficient of the tilt in the column's own units.
    differences, gaps : pandas.DataFrame
        Each model less the first, and each group less its ``reference``, with paired intervals.
        Empty without several models, or without ``by``.
    moves : pandas.DataFrame
        How every column of ``X`` moved, most first: its ``original`` and ``stressed`` mean or, for
        the ``level`` that moved most, share; that ``shift`` in standard deviations; the ratio of
        its stressed standard deviation to the original one, ``spread``; and its own ``kl``.
    moved_most : column name
        The first of those. None if nothing moved.
    ess : float
        The effective sample size: ``sum(weights) ** 2 / sum(weights ** 2)``.
    kl : float
        The KL divergence of the stressed rows from the original ones, in nats.
    kl_interval : pair of float
        For a breaking point, the interval of ``kl``. Otherwise NaN.
    shift_rows : float
        How many rows carry the shift; of several targets, the fewest. NaN if nothing moved.
    detail : str
        Why any interval is withheld, and what else qualifies the result. Often empty.
    feasible : bool
        Always true: ``stress`` raises for targets that cannot be met.

    Examples
    --------
    >>> import pandas as pd
    >>> from skshift import MeanStressExplainer
    >>> X = pd.DataFrame({"member": [0, 0, 0, 1]})
    >>> stress = MeanStressExplainer().fit(X, y_pred=[10.0, 10.0, 10.0, 30.0])
    >>> scenario = stress.stress({"member": 0.5})
    >>> scenario.weights.round(2)
    array([0.67, 0.67, 0.67, 2.  ])
    >>> scenario.summary()[["original", "stressed"]]
                      original  stressed
    kind      name
    influence y_pred      15.0      20.0
    """

    weights: Floats
    influence: pd.Series
    performance: pd.Series
    targets: pd.Series
    achieved: pd.Series
    xi: pd.Series
    differences: pd.DataFrame
    gaps: pd.DataFrame
    ess: float
    kl: float
    kl_interval: tuple[float, float]
    shift_rows: float
    detail: str
    feasible: bool
    _summaries: tuple[pd.DataFrame, pd.DataFrame]
    _features: FeatureTable
    _table: FeatureTable
    _base: Floats
    _models: Models

    def __repr__(self) -> str:
        targets = ", ".join(f"{name}: {value:.6g}" for name, value in self.targets.items())
        return f"StressScenario({targets}; ess={self.ess:.0f}, kl={self.kl:.3g})"

    @cached_property
    def moves(self) -> pd.DataFrame:
        return describe_moves(self._features, self._base, self.weights)

    @property
    def moved_most(self) -> Hashable:
        return self.moves.index[0] if self.moves["kl"].iloc[0] > _NO_MOVE else None

    def summary(self, *, overall: bool = False) -> pd.DataFrame:
        """Return each output and metric, unstressed and stressed, with its interval.

        Parameters
        ----------
        overall : bool, default=False
            Whether to take all rows together, where ``by`` names groups.

        Returns
        -------
        pandas.DataFrame
            Any ``model`` and ``group``, and ``original``, ``stressed``, ``low`` and ``high``, by
            kind and name.
        """
        return self._summaries[bool(overall)].copy()

    def plot(self, *, ax: "Axes | None" = None, **options: Any) -> StressRankingDisplay:
        """Draw how far each feature moved.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw.
        **options
            Passed to :meth:`~skshift.display.StressRankingDisplay.from_scenario`.

        Returns
        -------
        StressRankingDisplay
            The drawn display.
        """
        return StressRankingDisplay.from_scenario(self, ax=ax, **options)

    def distribution(
        self,
        column: Hashable = None,
        *,
        label: Hashable = None,
        bins: int | Floats = 30,
        model: Hashable = None,
    ) -> pd.DataFrame:
        """Return the original and the stressed distribution of a column, or of the prediction.

        Parameters
        ----------
        column : column name, default=None
            Any column of the fitted ``X``. None is the explained output.
        label : default=None
            Which output, where there are several. None is the last.
        bins : int or array, default=30
            The number of bins, or their edges. A column with no more distinct values than bins is
            counted value by value.
        model : default=None
            Whose output, where there are several models. None is the first.

        Returns
        -------
        pandas.DataFrame
            The ``original`` and ``stressed`` share of the weight, by level, value or interval.
            Missing values have a row of their own.
        """
        if column is None:
            outputs = self._models.explained[self._models.position(model)].outputs
            labels = outputs.labels
            if label is not None and label not in labels:
                raise ValueError(f"`label` must be one of {labels}, not {label!r}.")
            position = -1 if label is None else labels.index(label)
            read = Column(outputs.title(labels[position]), outputs.values[position])
        else:
            self._table.require([column], "`column`")
            read = self._table.columns([column])[column]
        codes, cells = _cells(read, bins)
        shares = {
            title: np.bincount(codes, weights / weights.sum(), len(cells) + 1)
            for title, weights in (("original", self._base), ("stressed", self.weights))
        }
        index = pd.Index([*cells, np.nan], dtype=cells.dtype, name=read.name, tupleize_cols=False)
        table = pd.DataFrame(shares, index)
        return table if read.missing.any() else table.iloc[:-1]

    def concentration(self) -> pd.DataFrame:
        """Return how much of the weight the heaviest rows carry.

        Returns
        -------
        pandas.DataFrame
            ``rows``, a share of the rows taken heaviest first, and the share of the ``weight``
            that they carry. Equal weights give the diagonal.
        """
        carried = np.append(0, np.cumsum(np.sort(self.weights)[::-1]))
        n_rows = len(self.weights)
        even = np.linspace(0, n_rows, _CURVE_POINTS + 1)
        heaviest = np.geomspace(1, n_rows, _HEAVIEST_POINTS)
        rows = np.unique(np.append(even, heaviest).round().astype(int))
        return pd.DataFrame({"rows": rows / n_rows, "weight": carried[rows] / carried[-1]})


def _cells(column: Column, bins: int | Floats) -> tuple[np.ndarray, pd.Index]:
    """Return each row's cell, and the cells. Rows without a value come after the last cell."""
    if column.is_categorical:
        levels = [one for one in level_quantities(column) if one.level is not None]
        positions = np.full(column.n_levels, len(levels))
        positions[np.array([one.code for one in levels], int)] = np.arange(len(levels))
        return positions[column.values], pd.Index([one.level for one in levels], dtype=object)
    present = column.values[~column.missing]
    distinct = np.unique(present)
    if np.ndim(bins) == 0 and len(distinct) <= bins:
        return distinct.searchsorted(column.values), pd.Index(distinct)
    edges = np.histogram_bin_edges(present, bins)
    if np.ndim(bins) == 0 and not (distinct % 1).any():
        # Bins that held unequal numbers of whole values would show bumps that are not there.
        width = np.ceil((distinct[-1] - distinct[0] + 1) / bins)
        edges = distinct[0] - 0.5 + width * np.arange(len(edges))
    if edges[0] > distinct[0] or edges[-1] < distinct[-1]:
        raise ValueError(f"`bins` must span the values, from {distinct[0]} to {distinct[-1]}.")
    codes = np.where(
        column.missing, len(edges) - 1, edges[1:-1].searchsorted(column.values, "right")
    )
    return codes, pd.IntervalIndex.from_breaks(edges, closed="left")
