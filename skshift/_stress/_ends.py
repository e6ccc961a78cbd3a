"""The scenarios at the ends of each grid, applied to rows that fit never saw."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from skshift._data import Column, Floats
from skshift._scoring import Score
from skshift._stress._results import Sweeps
from skshift._stress._sample import StressSample
from skshift._tilting import Quantity, Sweep

#: The weights that one `transform` returns. It bounds only memory, at 8 GB.
MAX_WEIGHTS = 1_000_000_000


def _ends(group: list[Sweep]) -> Iterator[tuple[Sweep, int, tuple[int, ...]]]:
    """Yield each grid's ends or corners, stepping back along the diagonal from infeasible ones."""
    for one, signs in product(group, product((-1, 1), repeat=len(group[0].grid.moved))):
        reach = np.asarray(one.grid.taus) * signs
        usable = one.tilts.feasible & (np.ptp(reach, axis=1) == 0)
        yield one, int(np.where(usable, reach[:, 0], -np.inf).argmax()), signs


def _name(moved: Sequence[Quantity], signs: Sequence[int], titles: Mapping[Hashable, str]) -> str:
    """Name an end or a corner, as in ``"age@-1,sex=Male@+1"``."""
    parts = []
    for quantity, sign in zip(moved, signs, strict=True):
        level = "" if quantity.code is None else f"={quantity.level}"
        parts.append(f"{titles[quantity.column]}{level}@{sign:+d}")
    return ",".join(parts)


@dataclass(frozen=True, eq=False)
class GridEnds:
    """Solved grids, the fitted columns without their values, and the sample they were solved on."""

    sweeps: Sweeps
    schemas: Mapping[Hashable, Column]
    sample: StressSample

    def names(self, titles: Mapping[Hashable, str]) -> list[str]:
        return [
            _name(one.grid.moved, signs, titles)
            for group in self.sweeps.values()
            for one, _, signs in _ends(group)
        ]

    def _factors(self, frame: pd.DataFrame) -> Iterator[Floats]:
        for group in self.sweeps.values():
            grid = group[0].grid
            columns = {name: self.schemas[name].read(frame[name]) for name in grid.reads}
            # Ranks and mechanisms are those of the fitted rows, which a plain tilt has no need of.
            fitted = self.sample.source(() if grid.is_plain else grid.reads)
            for one, scenario, _ in _ends(group):
                yield one.factors(scenario, columns, fitted)

    def weights(self, frame: pd.DataFrame) -> Floats:
        """Return rows by scenarios."""
        count = sum(len(group) * 2 ** len(group[0].grid.moved) for group in self.sweeps.values())
        if len(frame) * count > MAX_WEIGHTS:
            raise ValueError(
                f"{len(frame):,} rows by {count:,} scenarios exceed the limit of {MAX_WEIGHTS:,} "
                "weights. Transform in batches, or choose fewer `features`."
            )
        weights = np.empty((len(frame), count), order="F")
        for column, factors in zip(weights.T, self._factors(frame), strict=True):
            column[:] = factors
        return weights

    def worst(self, score: Score, frame: pd.DataFrame, base: Floats) -> float:
        """Return the worst score, greater being better, holding one scenario at a time."""
        weightings = (base * factors for factors in self._factors(frame))
        values = [score.value(weights) if weights.any() else np.nan for weights in weightings]
        return float(np.fmin.reduce(np.array(values) * (1 if score.greater_is_better else -1)))
