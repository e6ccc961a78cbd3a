"""How a node's residuals depend on each other along time."""

import numpy as np

from skshift._data import Bools, Floats
from skshift._independence._basis import starting_basis
from skshift._independence._comparison import Comparison, NodeRows, Obstacle
from skshift._independence._features import Features, read_features
from skshift._independence._predictors import read_predictors
from skshift._numerics import (
    INDEPENDENT,
    Dependence,
    commonest_first,
    contrast_scores,
    joint_codes,
    measure_dependence,
    totals_by,
)

#: The commonest levels of a category whose runs are looked for. More cost time and false findings.
_LEVELS = 3


def _most_changed(series: Floats, is_new: Bools) -> int:
    centred = series - series.mean(axis=1, keepdims=True)
    return int(np.argmax((centred @ is_new) ** 2 / (np.sum(centred**2, axis=1) + 1e-300)))


def _of_features(features: Features, is_new: Bools) -> Floats:
    """Those that stand for the variable, its spread, point mass and gaps, and what changed most."""
    if not features.roles:
        return np.empty((0, 0))
    series = features.read(slice(None))
    wanted = [*features.leads, *features.having("scale", "spike", "missing")]
    return series[list(dict.fromkeys([*wanted, _most_changed(series, is_new)]))]


def _of_tallied(table: NodeRows) -> Floats:
    """Indicators of levels, less their shares in each cell of the parents and each sample."""
    codes, is_new = table.child.values, table.is_new
    records = np.ones(len(codes)) if table.rows.counts is None else table.rows.counts
    totals, new = np.bincount(codes, records), np.bincount(codes, records * is_new)
    most_changed = np.argmax((new - totals * new.sum() / totals.sum()) ** 2 / np.maximum(totals, 1))
    levels = commonest_first(codes, records)[:-1][:_LEVELS].tolist()
    levels += [int(most_changed)] * (len(levels) > 1 and most_changed not in levels)
    cells = joint_codes([1 * is_new, *(parent.values for parent in table.parents)])
    indicators, counts = codes == np.array(levels)[:, None], np.bincount(cells, records)
    shares = np.array([totals_by(cells, records * each) / counts for each in indicators])
    return indicators - shares.reshape(len(levels), len(counts)).take(cells, axis=1)


def node_dependence(
    table: NodeRows, comparison: Comparison | Obstacle, features: Features | None
) -> Dependence:
    """Measure it on the ``features`` that the test compares, where those are of single rows."""
    if table.order is None or table.shortage():
        return INDEPENDENT
    if isinstance(comparison, Obstacle) or features is None:
        predictors = [each for p in table.parents for each in read_predictors(p, table.rows)]
        basis, rng = starting_basis(predictors, table.rows), np.random.default_rng(0)
        series = _of_features(
            read_features(table.child, basis, table.rows, rng, 1 + _LEVELS), table.is_new
        )
    elif comparison.table.order is None:
        series = _of_tallied(table)
    else:
        table, series = comparison.table, _of_features(features, comparison.table.is_new)
    assert table.order is not None
    if not len(series):
        return INDEPENDENT
    rows = table.rows
    scores = contrast_scores(series, rows.weights, table.is_new)
    return measure_dependence(
        scores, rows.weights, rows.groups, table.order, table.is_new, rows.counts
    )
