"""A measure of rows whose values stay as they are, while their weights change."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skshift._data import Floats, Ints
from skshift._measures._base import Measure
from skshift._measures._scored import Scored
from skshift._numerics import joint_codes, totals_by

#: Where a measure has no derivative, rows are pooled into this many cells by their values, and each
#: cell's weight is moved by this share. More cells and a smaller share follow the measure more
#: closely, but cost time and feel the steps of a quantile.
_CELLS, _STEP = 24, 0.5


def _cells(values: NDArray[Any], count: int) -> Ints:
    """Bins of ranks that are narrow in the tails, where most statistics move most."""
    ranks = pd.Series(values).rank(pct=True, na_option="bottom").to_numpy()
    return (count * np.arccos(1 - 2 * ranks) / np.pi).astype(np.intp)


class FixedRows:
    """The summaries of these rows under any weights. A model is called only once."""

    def __init__(self, measure: Measure, values: Sequence[NDArray[Any]]) -> None:
        self._measure, self._values = measure, values
        self._scored = measure.of_rows(values) if isinstance(measure, Scored) else None

    def summary(self, weights: Floats) -> Floats:
        if self._scored is not None:
            score, present = self._scored
            return np.array([score.value(weights[present])])
        given = weights[None] if np.ptp(weights) else None
        return self._measure.summarise([values[None] for values in self._values], given)[0]

    def influence(self, weights: Floats) -> Floats | None:
        """As ``Measure.influence``."""
        if isinstance(self._measure, Scored) and self._scored is not None:
            return self._measure.influence_of(*self._scored, weights)
        return self._measure.influence(self._values, weights)

    def cells(self) -> Ints:
        if not isinstance(self._measure, Scored):
            return joint_codes([_cells(self._values[0], _CELLS)])
        outcomes, *inputs = self._values
        pair = outcomes, np.resize(self._measure.predictions(inputs)[0], len(outcomes))
        return joint_codes([_cells(values, round(_CELLS**0.5)) for values in pair])


def compare_rows(
    measure: Measure, sides: Sequence[FixedRows], weights: Sequence[Floats]
) -> tuple[Floats, list[Floats]]:
    """The statistic of the old and the new rows, and its derivative by each row's weight in each.

    Each side's ``weights`` add up to 1. Where the measure does not know its derivative, that is a
    central difference in the weight of the row's cell.
    """

    def finish(summaries: Sequence[Floats]) -> Floats:
        return measure.finish(np.array(summaries)[:, None], np.array([False, True]))[:, 0]

    summaries = [side.summary(own) for side, own in zip(sides, weights, strict=True)]
    derivatives = []
    for k, (side, own) in enumerate(zip(sides, weights, strict=True)):
        if (found := side.influence(own)) is None:
            cells = side.cells()
            masses, slopes = totals_by(cells, own), np.zeros(cells.max() + 1)
            for cell in np.flatnonzero(masses):
                for step in (-_STEP, _STEP):
                    moved = list(summaries)
                    moved[k] = side.summary(own * (1 + step * (cells == cell)))
                    slopes[cell] += np.diff(finish(moved))[0] / (2 * step * masses[cell])
            slopes = np.nan_to_num(slopes) * (1 if k else -1)
            found = slopes[cells] - slopes @ masses
        derivatives.append(np.nan_to_num(found))
    return finish(summaries), derivatives
