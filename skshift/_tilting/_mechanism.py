"""The tilt of one mechanism: exp(ξ · x) over its mean given the parents of x.

That ratio is the same for x and for its residual r = x − m(parents), whatever m is. With m the
regression of x on its parents, E[exp(ξ · r) | parents] is constant under additive noise, and
otherwise follows the noise's size or, for a share, m itself. It is taken as constant within cells
of that index and of the parents' levels, so that the factor of a row is

    fᵢ = exp(ξ · rᵢ) / (the weighted mean of exp(ξ · r) in its cell).

Each cell thus keeps its weight exactly. What the regression misses between cells does no harm, nor
does what the cells miss if the regression holds. Where noise multiplies, m is the cell's mean, and
finer cells do all of the work: see ``_trend``.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skshift._data import Bools, Column, Floats, Ints
from skshift._numerics import totals_by
from skshift._tilting._cells import CellMarks, ParentCells, fill_strata
from skshift._tilting._grid import weighted_mean
from skshift._tilting._regression import Projection
from skshift._tilting._trend import Trend

#: A numeric parent with at most this many values is treated level by level, which is exact.
_FEW_VALUES = 12
#: A residual below this many standard deviations of the variable is rounding: the parents
#: determine it. Less would tilt the noise of the regression's arithmetic.
_DETERMINED = 1e-6
#: The variables that get an index. Each further one would coarsen the bins of all.
_MAX_INDICES = 2
#: The first rows show most columns to have many values, without sorting them all.
_FIRST_ROWS = 256


def _is_discrete(column: Column) -> bool:
    if column.is_categorical:
        return True
    parts = column.values[:_FIRST_ROWS], column.values
    return all(len(np.unique(part)) <= _FEW_VALUES for part in parts)


class TiltedMechanism:
    """Variables of one node, as ``residuals`` in units of their ``scales``; 0 where missing.

    ``project`` gives the regression on the parents among the rows that are not missing.
    """

    def __init__(
        self,
        values: Sequence[Floats],
        parents: Sequence[Column],
        base: Floats,
        project: Callable[[Bools], Projection],
    ) -> None:
        self.base = base / base.sum()
        self.missing = np.isnan(values)
        self._discrete = [_is_discrete(parent) for parent in parents]
        self._has_gaps = [bool(parent.missing.any()) for parent in parents]
        self._means = np.nan_to_num([weighted_mean(value, base) for value in values])
        self.residuals = np.subtract(values, self._means[:, None])
        self.residuals[self.missing] = 0
        spreads = np.sqrt(np.square(self.residuals) @ self.base)
        #: Whether the cells tell all about the parents, so that the regression adds nothing.
        self.cells_suffice = all(self._discrete) and (
            not parents or fill_strata(self._labels(parents), base > 0)
        )
        self._has_one_number = self._discrete == [False] and not self._has_gaps[0]
        indexed, smooth = not self._has_one_number, not self.cells_suffice
        self.trends = [
            Trend.fit(project(missing), centred, missing, indexed, smooth) if parents else None
            for centred, missing in zip(self.residuals, self.missing, strict=True)
        ]
        self._patterns = self._distinct_gaps()
        self._most_gaps = self.missing[self._patterns].sum(axis=0).max() if self._patterns else 0
        is_fine = not all(trend is None or trend.is_taken_off for trend in self.trends)
        self._cells = ParentCells(self._marks(parents, self.missing, True), base > 0, is_fine)
        self.cells = self._cells.codes
        self.mass = totals_by(self.cells, self.base, self._cells.size)
        self._per_mass = np.divide(1, self.mass, out=0 * self.mass, where=self.mass > 0)
        self._weightless = np.flatnonzero(base == 0)
        self._centres = np.zeros((len(values), len(self.mass)))
        self.scales = np.array([self._standardise(j, spread) for j, spread in enumerate(spreads)])

    def _standardise(self, j: int, spread: float) -> float:
        """Take a variable's trend off, or else its cells' means. Return the residuals' scale."""
        trend, residuals = self.trends[j], self.residuals[j]
        if trend is not None and trend.is_taken_off:
            residuals[:] = trend.errors
        elif trend is not None:
            self._centres[j] = (
                totals_by(self.cells, self.base * residuals, len(self.mass)) * self._per_mass
            )
            residuals -= self._centres[j, self.cells]
        residuals[self.missing[j]] = 0
        scale = float(np.sqrt(self.base @ np.square(residuals)))
        scale = scale if scale > _DETERMINED * spread else 0.0
        residuals *= 1 / scale if scale else 0.0
        return scale

    def _labels(self, parents: Sequence[Column]) -> list[NDArray[Any]]:
        """Return what marks the strata: discrete parents, and the gaps in a lone other one."""
        kinds = zip(parents, self._discrete, self._has_gaps, strict=True)
        is_lone = self._discrete.count(False) == 1
        return [
            parent.values if discrete else parent.missing
            for parent, discrete, has_gaps in kinds
            if discrete or (has_gaps and is_lone)
        ]

    def _marks(self, parents: Sequence[Column], missing: Bools, is_fitted: bool) -> CellMarks:
        """Return what places rows in cells. A lone continuous parent is the best index there is."""
        numbers = [p.values for p, few in zip(parents, self._discrete, strict=True) if not few]
        pooled = numbers
        if not self._has_one_number:
            trends = [trend for trend in self.trends[:_MAX_INDICES] if trend is not None]
            pooled = [trend.index(None if is_fitted else parents) for trend in trends]
        own = numbers if len(numbers) < 2 else pooled
        labels, patterns = self._labels(parents), self._pattern_of(missing)
        return CellMarks(missing.shape[1], labels, own, pooled, patterns)

    def _distinct_gaps(self) -> list[int]:
        """Return one variable for each distinct set of rows that lack some."""
        return list({row.tobytes(): j for j, row in enumerate(self.missing) if row.any()}.values())

    def _pattern_of(self, missing: Bools) -> Ints | None:
        """Rows that lack a value have cells of their own, and so keep their weight."""
        if not self._patterns:
            return None
        return np.minimum(missing[self._patterns].sum(axis=0), self._most_gaps)

    def cell_means(self, weighted: Floats) -> Floats:
        """Return, for each row, its cell's sum of ``weighted`` over the cell's base weight."""
        return (totals_by(self.cells, weighted, len(self.mass)) * self._per_mass)[self.cells]

    def _greatest(self, values: Floats) -> Floats:
        """Return each cell's greatest value among the rows that have weight; 0 if none has."""
        values[self._weightless] = -np.inf
        top = np.full(len(self.mass), -np.inf)
        np.maximum.at(top, self.cells, values)
        return np.where(self.mass > 0, top, 0)

    def typical(self) -> Floats:
        """Return the first residuals as they would be if each cell's were of the average size."""
        residuals, present = self.residuals[0], self.base @ ~self.missing[0]
        sizes = (
            totals_by(self.cells, self.base * np.abs(residuals), len(self.mass)) * self._per_mass
        )
        factors = np.divide(sizes @ self.mass / present, sizes, out=0 * sizes, where=sizes > 0)
        typical = residuals * factors[self.cells]
        typical[self.missing[0]] = np.nan
        return typical

    def room(self) -> Floats:
        """Return how far down and up any tilt can move the mean of the first residual."""
        present = self.base @ ~self.missing[0]
        ends = [self._greatest(sign * self.residuals[0]) @ self.mass for sign in (-1, 1)]
        return np.maximum(ends, 0) / present

    def _exponentials(self, xi: Floats) -> tuple[Floats, Floats, Floats]:
        """Return exp(ξ · r − top), each cell's top, and the cell's mean of that exponential."""
        exponent = xi.dot(self.residuals)
        top = self._greatest(exponent)
        exponent -= top[self.cells]
        factors = np.exp(exponent, out=exponent)
        means = totals_by(self.cells, self.base * factors, len(top)) * self._per_mass
        return factors, top, np.where(self.mass > 0, means, 1)

    def factors(self, xi: Floats) -> Floats:
        factors, _, means = self._exponentials(xi)
        factors *= (1 / means)[self.cells]
        return factors

    def shares(self, factors: Floats) -> Floats:
        """Return each row's share of its cell's tilted weight."""
        return self.base * factors * self._per_mass[self.cells]

    def centred(self, factors: Floats) -> Floats:
        """Return the derivative of log f by ξ: each residual less its tilted mean in the cell."""
        tilted = self.base * factors
        return np.array([one - self.cell_means(tilted * one) for one in self.residuals])

    def log_factors_of(
        self, xi: Floats, values: Sequence[Floats], parents: Sequence[Column]
    ) -> Floats:
        """Return log f for further rows. A row that lacks every value, or has no cell, gets 0."""
        missing = np.isnan(values)
        exponent = np.zeros(missing.shape[1])
        cells = self._cells.of(self._marks(parents, missing, False))
        for j in np.flatnonzero(self.scales).tolist():
            trend, residuals = self.trends[j], values[j] - self._means[j] - self._centres[j, cells]
            if trend is not None:
                residuals -= trend.mean(parents)
            exponent += np.where(missing[j], 0, xi[j] / self.scales[j] * residuals)
        _, top, means = self._exponentials(xi)
        normalisers = top + np.log(means)
        # A cell that the fitted rows did not fill takes the mean of the others.
        normalisers = np.where(self.mass > 0, normalisers, normalisers @ self.mass)
        return np.where(missing.all(axis=0), 0, exponent - normalisers[cells])

    def pull_back(self, xi: Floats, factors: Floats, direct: Floats) -> tuple[Floats, Floats]:
        """Follow a score's dependence on this mechanism back to the rows.

        ``direct`` is its derivative by each row's log weight. Return each row's effect through the
        cells' means and the regressions, and the score's derivative by each variable's values.

        With V a cell's sum of ``direct`` over its base weight, a row's effect through the cell's
        mean is −b (f − 1) V. The derivative by its residual is s = ξ (direct − b f V), and its
        effect through the regression is −b r × (the regression of s / b on the parents). A
        regression that only makes the cells acts alike, with its ``Trend.slope`` in the place of ξ.
        """
        shared = self.base * self.cell_means(direct)
        within = direct - factors * shared
        effects = shared * (1 - factors)
        sensitivity = np.zeros(self.residuals.shape)
        projected: dict[Projection, Floats] = {}
        for j in np.flatnonzero(self.scales).tolist():
            own, trend = np.where(self.missing[j], 0, within), self.trends[j]
            if trend is not None:
                projection = trend.projection
                if projection not in projected:
                    projected[projection] = projection.effects(own)
                if trend.is_taken_off:
                    effects -= xi[j] * self.residuals[j] * projected[projection]
                    own -= projected[projection]
                elif j < _MAX_INDICES:
                    slope = trend.slope(self.base * factors, trend.errors)
                    effects -= slope * trend.errors * projected[projection]
            sensitivity[j] = xi[j] / self.scales[j] * own
        return effects, sensitivity
