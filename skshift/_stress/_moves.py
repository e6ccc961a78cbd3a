"""How each column's distribution differs under a scenario's weights."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from skshift._data import Column, Floats, Ints, read_column
from skshift._numerics import quantile_bins, totals_by
from skshift._stress._features import FeatureTable, index_of
from skshift._tilting import level_quantities, weighted_mean

#: The bins, or levels, in which a column's divergence is taken. More would see more of a move in
#: the far tail, and credit a column that did not move with more of the weights' noise.
_CELLS = 20
_COLUMNS = ["level", "original", "stressed", "shift", "spread", "kl"]


def _divergence(cells: Ints, base: Floats, weights: Floats) -> float:
    """Return Σ q log(q / p) over the largest cells, and one more for all the others."""
    before, after = totals_by(cells, base), totals_by(cells, weights)
    pooled = np.full(len(before), 2 * _CELLS)
    largest = np.argsort(-np.maximum(before, after), kind="stable")[: 2 * _CELLS]
    pooled[largest] = np.arange(len(largest))
    return max(float(rel_entr(totals_by(pooled, after), totals_by(pooled, before)).sum()), 0.0)


def _of_numbers(column: Column, base: Floats, weights: Floats) -> list[Any]:
    values = column.values
    means = [weighted_mean(values, one) for one in (base, weights)]
    before, after = (
        np.sqrt(weighted_mean((values - mean) ** 2, one))
        for mean, one in zip(means, (base, weights), strict=True)
    )
    shift, spread = ((means[1] - means[0]) / before, after / before) if before else (0.0, 1.0)
    edges = quantile_bins(values, _CELLS)
    cells = np.where(column.missing, len(edges) + 1, edges.searchsorted(values))
    return [None, *means, shift, spread, _divergence(cells, base, weights)]


def _of_levels(column: Column, base: Floats, weights: Floats) -> list[Any]:
    levels = level_quantities(column)
    codes = np.array([one.code for one in levels])
    totals = [
        totals_by(column.values, w * ~column.missing, column.n_levels) for w in (base, weights)
    ]
    before, after = (total[codes] / (total.sum() or np.nan) for total in totals)
    deviations = np.sqrt([np.abs(share * (1 - share)) for share in (before, after)])
    varies = deviations[0] > 0
    shifts = np.divide(after - before, deviations[0], out=np.zeros(len(codes)), where=varies)
    # Of two levels, each moves as far as the other: the second is named, as elsewhere.
    most = 1 if len(codes) == 2 else int(np.abs(shifts).argmax())
    spread = deviations[1, most] / deviations[0, most] if varies[most] else 1.0
    kl = _divergence(column.values, base, weights)
    return [levels[most].level, before[most], after[most], shifts[most], spread, kl]


def _move(table: FeatureTable, name: Hashable, base: Floats, weights: Floats) -> list[Any]:
    try:
        column = read_column(name, table.frame[name], name in table.categorical)
    except (ValueError, TypeError):  # A column that nothing stresses may hold anything.
        return [None, *np.full(len(_COLUMNS) - 1, np.nan)]
    return (_of_levels if column.is_categorical else _of_numbers)(column, base, weights)


def describe_moves(table: FeatureTable, base: Floats, weights: Floats) -> pd.DataFrame:
    """Return a row for each column, by falling divergence.

    The divergence also sees a column that spreads out, or gathers, around an unchanged mean.
    """
    base, weights = base / base.sum(), weights / weights.sum()
    rows = [_move(table, name, base, weights) for name in table.frame.columns]
    moves = pd.DataFrame(rows, index_of(table.frame.columns), _COLUMNS, dtype=object)
    moves = moves.astype(dict.fromkeys(_COLUMNS[1:], float))
    return moves.sort_values("kl", ascending=False, kind="stable")
