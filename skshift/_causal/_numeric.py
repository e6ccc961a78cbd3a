"""Mechanisms of numbers: values seen in a cell, a mean with noise, and point masses."""

from collections.abc import Sequence

import numpy as np

from skshift._causal._base import NumericMechanism
from skshift._causal._categorical import CategoricalMechanism
from skshift._causal._noise import Noise
from skshift._causal._quantiles import QuantileTable
from skshift._data import Column, Floats, Parents, Support
from skshift._learners import MeanFit, is_exact
from skshift._numerics import Cells, FoldedRows

#: The highest quantile that is drawn, since 1 itself would index past a table's end.
BELOW_ONE = 1 - 2.0**-40


def _is_coarse(support: Support, deviations: Floats) -> bool:
    """Whether neighbouring values lie about as far apart as the noise is wide."""
    return bool(support.gap and np.median(np.abs(deviations)) < 2 * support.gap)


class Empirical(NumericMechanism):
    """The values seen in each cell of the parents; for a root, all of its values."""

    cost = 10.0
    repeats_rows = True

    def __init__(
        self, y: Floats, parents: Sequence[Column], rows: FoldedRows, cells: Cells, support: Support
    ) -> None:
        self._cells, self._support = cells, support
        self._table = QuantileTable(y, cells.of_rows(parents, len(y)), rows)
        self.jumps = _is_coarse(support, y - y.mean())

    def draw(self, parents: Parents, u: Floats, n_replicates: int = 1) -> Floats:
        values = self._table.draw(self._cells(parents), u, n_replicates)
        return values if n_replicates == 1 else self._support.snap(values, u)

    def expect(
        self, parents: Parents, n_replicates: int = 1, numbers: Floats | None = None
    ) -> tuple[Floats, None]:
        return self._table.means(self._cells(parents), n_replicates), None

    def ranks(self, parents: Parents, y: Floats) -> tuple[Floats, Floats]:
        return self._table.ranks(self._cells(parents), y, y)


class Regression(NumericMechanism):
    """A fitted mean plus noise, kept in the support. An exact identity has no noise."""

    def __init__(
        self, y: Floats, parents: Sequence[Column], rows: FoldedRows, fit: MeanFit, support: Support
    ) -> None:
        self._mean, self._support = fit.predictor, support
        self._noise = None
        if is_exact(y, fit.held_out):
            # An identity holds beyond the values seen. Rounding to the lattice only tidies it.
            self._support = Support(origin=support.origin, step=support.step)
            self.repeats_rows = True
        else:
            self.jumps = _is_coarse(support, y - fit.held_out)
            self._noise = Noise(parents, y, fit, rows, self.jumps)
        self.cost = 5.0 + self._mean.cost + (self._noise.cost if self._noise else 0.0)

    def draw(self, parents: Parents, u: Floats, n_replicates: int = 1) -> Floats:
        if self._noise is None:
            return self._support.snap(self._mean.predict(parents, n_replicates), u)
        # The noise was fitted against the fit's own mean, so that is what it reads in a replicate.
        own, means = self._mean.predict_both(parents, n_replicates)
        return self._support.snap(means + self._noise.draw(parents, own, u, n_replicates), u)

    def expect(
        self, parents: Parents, n_replicates: int = 1, numbers: Floats | None = None
    ) -> tuple[Floats, Floats | None]:
        mean = self._mean.predict(parents, n_replicates)
        undefined = np.isnan(mean)  # a formula of a missing parent
        if undefined.any():
            return np.where(undefined, 0.0, mean), 1.0 - undefined
        return mean, None

    def ranks(self, parents: Parents, y: Floats) -> tuple[Floats, Floats]:
        if self._noise is None:
            return np.zeros(y.shape), np.ones(y.shape)
        return self._noise.ranks(parents, self._mean.predict(parents), y, self._support.gap)


class Spiked(NumericMechanism):
    """A mechanism whose most extreme draws also carry the wild values' excess."""

    def __init__(
        self, inner: Regression, excess: Floats, rows: FoldedRows, support: Support
    ) -> None:
        self._inner, self._support = inner, support
        self._excess = QuantileTable(excess, np.zeros(len(excess), dtype=np.intp), rows)
        self.cost, self.jumps = inner.cost + 5.0, inner.jumps

    def draw(self, parents: Parents, u: Floats, n_replicates: int = 1) -> Floats:
        values = self._inner.draw(parents, u, n_replicates)
        return self._support.snap(values + self._excess.draw(None, u, n_replicates), u)

    def expect(
        self, parents: Parents, n_replicates: int = 1, numbers: Floats | None = None
    ) -> tuple[Floats, Floats | None]:
        mean, chance = self._inner.expect(parents, n_replicates)
        return mean + self._excess.means(np.zeros((1, 1), dtype=np.intp), n_replicates), chance

    def ranks(self, parents: Parents, y: Floats) -> tuple[Floats, Floats]:
        return self._inner.ranks(parents, y)


class Gated(NumericMechanism):
    """A number that may take ``special`` values: NaN, or point masses such as zero.

    The ``gate`` picks one of them or, as its last level, leaves the value to ``inner``. Special
    values take the low quantiles, so that a draw that leaves zero becomes a small amount.
    """

    def __init__(
        self, gate: CategoricalMechanism, special: Floats, inner: NumericMechanism | None
    ) -> None:
        self._gate, self._special, self._inner = gate, special, inner
        self.cost = 15.0 + gate.cost + (inner.cost if inner else 0.0)
        self.jumps = True
        self.repeats_rows = gate.repeats_rows and (inner is None or inner.repeats_rows)

    def draw(self, parents: Parents, u: Floats, n_replicates: int = 1) -> Floats:
        below = self._gate.cumulative(parents, n_replicates)
        values = self._special[-1]
        if self._inner is not None:
            rest = (u - below[-2]) / np.maximum(1 - below[-2], 1e-12)
            values = self._inner.draw(parents, np.clip(rest, 0, BELOW_ONE), n_replicates)
        for value, edge in zip(self._special[::-1], below[: len(self._special)][::-1], strict=True):
            values = np.where(u < edge, value, values)
        return values

    def expect(
        self, parents: Parents, n_replicates: int = 1, numbers: Floats | None = None
    ) -> tuple[Floats, Floats | None]:
        if self._inner is None:
            return self._gate.expect(parents, n_replicates, self._special)
        present = np.append(~np.isnan(self._special), False)
        values = np.array([np.append(np.nan_to_num(self._special), 0), present, 0.0 * present])
        values[2, -1] = 1.0
        total, chance, ordinary = self._gate.level_sums(parents, n_replicates, values)
        mean, defined = self._inner.expect(parents, n_replicates)
        ordinary = ordinary if defined is None else ordinary * defined
        chance = chance + ordinary
        return (total + ordinary * mean) / np.maximum(chance, 1e-300), chance

    def ranks(self, parents: Parents, y: Floats) -> tuple[Floats, Floats]:
        below = self._gate.cumulative(parents, 1)
        starts, widths = np.zeros(y.shape), np.ones(y.shape)
        if self._inner is not None:
            starts, widths = (side * (1 - below[-2]) for side in self._inner.ranks(parents, y))
            starts = starts + below[-2]
        for level, value in enumerate(self._special):
            start = below[level - 1] if level else 0.0
            matches = np.isnan(y) if np.isnan(value) else y == value
            starts = np.where(matches, start, starts)
            widths = np.where(matches, below[level] - start, widths)
        return starts, widths
