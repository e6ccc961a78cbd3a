"""The worst scenario within a divergence, and the nearest one that is bad enough."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from skshift._data import Column, Floats, Ints, Names, Samples
from skshift._numerics import FOLDS_PER_SPLIT, assign_folds, effective_count
from skshift._scoring import Score
from skshift._tilting._budget import Budget, BudgetRows
from skshift._tilting._expected_loss import ExpectedLoss, derivative_by_cells
from skshift._tilting._grid import Causes, ColumnsByName, Quantity
from skshift._tilting._intervals import MIN_ESS
from skshift._tilting._source import RowSource
from skshift._tilting._sweep import SweepInputs

#: A metric that is no mean of row losses is linearised again at the scenario found: at most this
#: often, and not if its derivative still correlates this closely with the last one. Each time costs
#: a fit, and what is lost by stopping is of the second order (tests/stress/test_worst_cases.py).
_MAX_REFITS, _ALIKE = 2, 0.995


class _Made:
    """The name of a column that is made here, which no column of a user's can equal."""


@dataclass(frozen=True)
class FeatureRun:
    """Features that move jointly, given the ``parents`` that must stay as they are."""

    features: Names
    parents: Names


@dataclass(frozen=True, eq=False)
class Direction:
    """A path of scenarios toward the rows with a high expected ``loss``."""

    source: RowSource
    grid: Budget
    rows: BudgetRows
    loss: Floats

    def within(self, kl: float) -> Budget:
        return replace(self.grid, targets=np.full((1, len(self.grid.moved)), kl))

    def signal_share(self) -> float:
        """Return the share of the direction's variance that is not noise of its fit.

        That is the slope of the held-out rows' losses on their expectations.
        """
        slope = self.rows.slope(self.rows.at(0))
        expected = self.rows.size * (self.rows.base @ slope**2)
        return (
            float(np.clip(self.rows.base @ (slope * self.loss) / expected, 0, 1)) if expected else 0
        )


class AdverseSearch:
    """Directions in which a score gets worse. ``harm`` is the score, signed so that more is worse.

    ``alike`` gives cells of rows that a score without a derivative can hardly tell apart.
    """

    def __init__(
        self,
        inputs: SweepInputs,
        columns: ColumnsByName,
        stages: Sequence[FeatureRun],
        score: Score,
        alike: Callable[[], Ints],
    ) -> None:
        self._inputs, self._columns, self._stages = inputs, columns, stages
        self._score, self._alike = score, alike
        self.sign = -1 if score.greater_is_better else 1
        self._base = inputs.base / inputs.base.sum()
        one_sample = Samples(np.zeros(len(self._base), bool), inputs.base, inputs.groups)
        self._folds = assign_folds(one_sample, inputs.seed)
        self.unstressed = self.harm(self._base)

    def harm(self, weights: Floats) -> float:
        return self.sign * self._score.value(weights)

    def _loss(self, weights: Floats) -> Floats:
        """Return each row's loss: the derivative of the harm by its weight."""
        derivative = self._score.linearise(weights)[1]
        if derivative is None:
            derivative = derivative_by_cells(self._score, weights, self._alike())
        return self.sign * derivative

    def _direction(self, loss: Floats) -> Direction:
        """Fit the expected loss for each stage.

        A stage without parents is tilted within each held-out split. Otherwise weight would flow to
        the split whose fit, made on the other rows, runs highest.
        """
        split: Hashable = _Made()
        splits = (self._folds // FOLDS_PER_SPLIT).astype(np.intp)
        columns = {**self._columns, split: Column(split, splits, tuple(range(splits.max() + 1)))}
        causes: dict[Hashable, Causes] = {}
        losses = []
        for stage in self._stages:
            features = [self._columns[name] for name in stage.features + stage.parents]
            expected = ExpectedLoss.fit(loss, features, self._base, self._folds, self._inputs.seed)
            name = _Made()
            columns[name] = Column(name, expected.values)
            causes[name] = Causes(name, stage.parents or (split,))
            losses.append(expected)
        moved = tuple(Quantity(name) for name in causes)
        grid = Budget(moved, np.zeros((1, len(moved))), causes=causes, losses=tuple(losses))
        source = RowSource(columns, self._inputs.base)
        return Direction(source, grid, BudgetRows(source, grid), loss)

    def first(self) -> Direction:
        return self._direction(self._loss(self._base))

    def _refitted(self, direction: Direction, kl: float) -> Direction | None:
        """Return the direction for the losses at this divergence, unless they are as they were."""
        if self._score.row_values is not None or not self._score.has_derivative:
            return None
        loss = self._loss(direction.rows.spend(kl).weights)
        (a, b), (_, c) = np.cov(loss, direction.loss, aweights=self._base, ddof=0)
        return self._direction(loss) if b < _ALIKE * np.sqrt(a * c) else None

    def worst(self, kl: float) -> tuple[Direction, float]:
        """Return the worst direction, and the divergence to spend on it.

        That is none if the held-out rows fare no worse along it than they do unstressed.
        """
        best = self.first()
        harm = self.harm(best.rows.spend(kl).weights)
        if not harm > self.unstressed:
            return best, 0.0
        for _ in range(_MAX_REFITS):
            rival = self._refitted(best, kl)
            if rival is None or not (further := self.harm(rival.rows.spend(kl).weights)) > harm:
                break
            best, harm = rival, further
        return best, kl

    def nearest(self, direction: Direction, harm: float) -> tuple[Direction, float]:
        """Return the direction that reaches this harm soonest, starting from one, and where."""
        kl = self.distance(direction, harm)
        for _ in range(_MAX_REFITS if 0 < kl < np.inf else 0):
            rival = self._refitted(direction, kl)
            if rival is None or not (sooner := self.distance(rival, harm)) < kl:
                break
            direction, kl = rival, sooner
        return direction, kl

    def _harms(self, direction: Direction) -> Iterator[tuple[float, float]]:
        """Yield tilts and their harm, while enough rows carry the weight to be a population."""
        for strength, point, _ in direction.rows.path():
            harm = self.harm(point.weights)
            if effective_count(point.weights) < MIN_ESS or np.isnan(harm):
                return
            yield strength, harm

    def distance(self, direction: Direction, harm: float) -> float:
        """Return the least divergence along a direction with this much harm; infinity if none."""
        rows, last = direction.rows, 0.0
        if harm <= self.harm(rows.at(0).weights):
            return 0.0
        for strength, found in self._harms(direction):
            if found >= harm:
                crossing = rows.crossing(lambda p: self.harm(p.weights) - harm, last, strength)
                return rows.kl(rows.at(crossing))
            last = strength
        return np.inf

    def reach(self, direction: Direction) -> float:
        """Return the most harm along a direction."""
        return max([self.unstressed, *(harm for _, harm in self._harms(direction))])
