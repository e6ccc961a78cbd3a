"""The result of one stress scenario."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from skshift._data import Column, Floats
from skshift._stress._features import FeatureTable, index_of
from skshift._stress._outputs import Outputs
from skshift._tilting import Sweep, level_quantities

#: The points of a concentration curve, evenly spaced and crowded among the heaviest rows. Each is
#: exact, so they bound only the table's size.
_CURVE_POINTS, _HEAVIEST_POINTS = 500, 50


@dataclass(frozen=True, eq=False, repr=False)
class StressScenario:
    """The rows reweighted to meet some targets, as :meth:`MeanStressExplainer.stress` returns them.

    Attributes
    ----------
    weights : ndarray of shape (n_samples,)
        Each row's weight, base weight included, with mean 1. Use it as ``sample_weight``.
    influence : pandas.Series
        The stressed mean of each output, by label.
    performance : pandas.Series
        The stressed value of each metric. Empty without ``y`` and predictions.
    targets, achieved, xi : pandas.Series
        For each mean, share or variance that was moved or held: what was asked, what was reached,
        and the coefficient of the tilt in the column's own units.
    ess : float
        The effective sample size: ``sum(weights) ** 2 / sum(weights ** 2)``.
    kl : float
        The KL divergence of the stressed rows from the original ones, in nats.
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
    ess: float
    kl: float
    feasible: bool
    _estimates: Floats
    _table: FeatureTable
    _base: Floats
    _outputs: Outputs

    def __repr__(self) -> str:
        targets = ", ".join(f"{name}: {value:.6g}" for name, value in self.targets.items())
        return f"StressScenario({targets}; ess={self.ess:.0f}, kl={self.kl:.3g})"

    def summary(self) -> pd.DataFrame:
        """Return each output and metric, unstressed and stressed, with its interval.

        Returns
        -------
        pandas.DataFrame
            ``original``, ``stressed``, ``low`` and ``high``, by kind and name.
        """
        rows = [("influence", label) for label in self.influence.index]
        rows += [("performance", metric) for metric in self.performance.index]
        index = pd.MultiIndex.from_tuples(rows, names=["kind", "name"])
        return pd.DataFrame(
            self._estimates, index, ["original", "stressed", "low", "high"], copy=True
        )

    def distribution(
        self, column: Hashable = None, *, label: Hashable = None, bins: int | Floats = 30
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

        Returns
        -------
        pandas.DataFrame
            The ``original`` and ``stressed`` share of the weight, by level, value or interval.
            Missing values have a row of their own.
        """
        if column is None:
            labels = self._outputs.labels
            if label is not None and label not in labels:
                raise ValueError(f"`label` must be one of {labels}, not {label!r}.")
            position = -1 if label is None else labels.index(label)
            read = Column(self._outputs.title(labels[position]), self._outputs.values[position])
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


def describe_scenario(
    solved: Sweep,
    weights: Floats,
    table: FeatureTable,
    base: Floats,
    outputs: Outputs,
    metrics: Sequence[str],
    original: Floats,
) -> StressScenario:
    """Label a solved grid of one scenario. ``original`` holds its scores without the stress."""
    tilts, estimates = solved.tilts, solved.estimates[:, :, 0]
    influence, performance = np.split(estimates[:, 0], [len(outputs.labels)])
    names = index_of(
        one.column if one.code is None and one.about is None else str(one)
        for one in solved.grid.quantities
    )
    return StressScenario(
        weights=weights / weights.mean(),
        influence=pd.Series(influence, index_of(outputs.labels, "label"), name="influence"),
        performance=pd.Series(performance, index_of(metrics, "metric"), name="value"),
        targets=pd.Series(tilts.targets[0], names, name="target"),
        achieved=pd.Series(tilts.achieved[0], names, name="achieved"),
        xi=pd.Series(tilts.xi[0], names, name="xi"),
        ess=float(tilts.ess[0]),
        kl=float(tilts.kl[0]),
        feasible=True,
        _estimates=np.column_stack([original, estimates]),
        _table=table,
        _base=base,
        _outputs=outputs,
    )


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
