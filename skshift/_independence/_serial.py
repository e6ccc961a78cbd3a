"""How a node's residuals depend on each other along time."""

import numpy as np

from skshift._data import Floats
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


def _of_features(features: Features) -> Floats:
    """Those that stand for the variable, then for its spread, its point mass and its gaps."""
    wanted = dict.fromkeys([*features.leads, *features.having("scale", "spike", "missing")])
    return features.read(slice(None))[list(wanted)] if wanted else np.empty((0, 0))


def _of_tallied(table: NodeRows) -> Floats:
    """Indicators of the commonest levels, less their shares in each cell and sample."""
    levels = commonest_first(table.child.values)[:-1][:_LEVELS]
    cells = joint_codes([1 * table.is_new, *(parent.values for parent in table.parents)])
    indicators, counts = table.child.values == levels[:, None], np.bincount(cells)
    shares = np.array([totals_by(cells, each) / counts for each in indicators])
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
        series = _of_features(read_features(table.child, basis, table.rows, rng, 1 + _LEVELS))
    elif comparison.table.order is None:
        series = _of_tallied(table)
    else:
        table, series = comparison.table, _of_features(features)
    assert table.order is not None
    if not len(series):
        return INDEPENDENT
    scores = contrast_scores(series, table.rows.weights, table.is_new)
    return measure_dependence(
        scores, table.rows.weights, table.rows.groups, table.order, table.is_new
    )
