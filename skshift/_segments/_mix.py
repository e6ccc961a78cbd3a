"""The factors of the baseline: every column, and the combinations whose mix moved."""

import numpy as np

from skshift._data import Ints
from skshift._segments._baseline import Weighting
from skshift._segments._cells import CellSums, quotient
from skshift._segments._grid import LevelGrid, Tally
from skshift._segments._noise import MOST_PRIOR
from skshift._segments._scan import first_pass
from skshift._segments._space import members

#: At most so many combinations join the columns. Each costs a pass over the table.
_MOST_ADDED = 12
#: All levels of a combination join if they have so many records each on average, and else only the
#: one that moved. Each level takes one record's worth of information.
_RECORDS_PER_LEVEL = 50
#: A combination joins if its gain exceeds its penalty by this. It is far less than a segment needs,
#: so that no change of mix is both left out and large enough to pass for one of rate.
_MARGIN = -2.0


def _mix_tally(weighting: Weighting) -> Tally:
    """Scores of each cell's share of new weight, against the regression's."""
    chances, between = weighting.chances, weighting.between
    variances = quotient(between**2 * chances * (1 - chances), weighting.table.records)
    scores = between * (weighting.shares - chances)
    return Tally(np.array([scores, between, variances, scores**2, variances**2]), MOST_PRIOR)


def plain_weighting(table: CellSums, grid: LevelGrid) -> Weighting:
    """Weights by units, with factors enough to say which cells grew."""
    weighting = Weighting(table, table.plain_weights, table.codes)
    if table.is_paired or len(table.codes) < 2:
        return weighting
    added: list[Ints] = []
    while len(added) < _MOST_ADDED:
        merit, segment = next(iter(first_pass(grid, _mix_tally(weighting))), (-np.inf, ()))
        if not merit > _MARGIN:
            break
        levels = grid.siblings(segment)
        if _RECORDS_PER_LEVEL * levels.max() > table.records.sum():
            levels = 1 * members(segment, table.codes)
        if any(np.array_equal(levels, other) for other in added):
            break
        added.append(levels.astype(np.min_scalar_type(levels.max())))
        weighting = Weighting(table, table.plain_weights, [*table.codes, *added])
    return weighting
