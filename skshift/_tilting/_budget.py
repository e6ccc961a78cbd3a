"""Scenarios that spend a budget of divergence on one direction: w ∝ b exp(λ ℓ), with KL = budget.

ℓ is an expected loss. Through a graph there is one for each stage of the features, and each tilts
its own mechanism by the same λ.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from skshift._data import Floats
from skshift._tilting._chain import ChainPoint, MechanismProduct, divergence
from skshift._tilting._expected_loss import ExpectedLoss
from skshift._tilting._grid import Grid
from skshift._tilting._rows import Linearised, RowScenarios, describe_weights, leverages
from skshift._tilting._source import RowSource
from skshift._tilting._tilts import Tilts

#: The first tilt of a path, in standard deviations of ℓ, the factor between its tilts, and their
#: number. A smaller factor would find a level that a metric touches only briefly, at more cost.
_FIRST_TILT, _GROWTH, _N_TILTS = 0.125, 2**0.5, 60
#: A path ends where a step adds less divergence: all weight is then on the worst rows. A budget
#: counts as spent if no more is left of it.
_SPENT = 1e-9


@dataclass(frozen=True, eq=False, kw_only=True)
class Budget(Grid):
    """A grid that moves expected ``losses``. Every target of a scenario is its divergence."""

    losses: tuple[ExpectedLoss, ...]

    @property
    def is_plain(self) -> bool:
        return False


class BudgetRows(RowScenarios):
    """The path of ever stronger tilts, and the points on it that spend each budget."""

    def __init__(self, source: RowSource, grid: Budget) -> None:
        self._product, self._losses = MechanismProduct(source, grid), grid.losses
        self.base = self._product.base
        self.size = float(np.linalg.norm(self._product.scales))
        self._direction = self._product.scales / (self.size or 1)

    def at(self, strength: float) -> ChainPoint:
        return self._product.at(strength * self._direction)

    def kl(self, point: ChainPoint) -> float:
        return divergence(point.weights, self.base)

    def path(self) -> Iterator[tuple[float, ChainPoint, float]]:
        """Yield ever stronger tilts, with their divergence, until it stops growing."""
        last = 0.0
        for strength in _FIRST_TILT * _GROWTH ** np.arange(_N_TILTS):
            point = self.at(strength)
            kl = self.kl(point)
            if kl < last + _SPENT or not point.total:
                return
            last = kl
            yield strength, point, kl

    def crossing(self, excess: Callable[[ChainPoint], float], low: float, high: float) -> float:
        """Return the tilt between these two at which ``excess`` is 0."""
        return brentq(lambda strength: excess(self.at(strength)), low, high, xtol=1e-13)

    def spend(self, budget: float) -> ChainPoint:
        """Return the point with this divergence or, if there is none, the end of the path."""
        last = 0.0
        for strength, _, kl in self.path() if budget > _SPENT else ():
            if kl >= budget:
                return self.at(self.crossing(lambda p: self.kl(p) - budget, last, strength))
            last = strength
        return self.at(last)

    def solve(self, targets: Floats) -> Tilts:
        found = []
        for point in (self.spend(budget) for budget in targets[:, 0]):
            strength = float(np.linalg.norm(point.xi))
            found.append(
                {
                    "xi": np.full(targets.shape[1], strength / (self.size or 1)),
                    "kl": self.kl(point),
                    **describe_weights(point.weights, self.base, self.slope(point)[None]),
                }
            )
        everywhere = np.ones(len(targets), bool)
        return Tilts.stacked(targets, everywhere, ~everywhere, found)

    def slope(self, point: ChainPoint) -> Floats:
        """Return the derivative of each row's log weight along the path."""
        return self._direction.dot(self._product.slopes(point))

    def _point(self, tilts: Tilts, scenario: int) -> ChainPoint:
        return self._product.at(tilts.xi[scenario] * self._product.scales)

    def weights(self, tilts: Tilts, scenario: int) -> Floats:
        return self._point(tilts, scenario).weights

    def linearise(self, tilts: Tilts, scenario: int) -> Linearised:
        """Follow a score back to the rows, with the divergence fixed.

        The divergence has the derivative k = w (log(w / b) − KL) by the log weights, and row i
        lowers it by a further wᵢ − bᵢ through its own base weight. With β the score's slope against
        the divergence along the path, a row's direct effect is w u − β k + β (w − b). To it come
        the effects through the mechanisms, and through the fit of the expected loss.
        """
        point = self._point(tilts, scenario)
        weights, slope, kl = point.weights, self.slope(point), tilts.kl[scenario]
        ratios = np.divide(weights, self.base, out=np.ones(len(weights)), where=weights > 0)
        of_kl = weights * (np.log(ratios) - kl)
        binds = kl > _SPENT and tilts.targets[scenario, 0] - kl < _SPENT

        def of_rows(derivative: Floats) -> Floats:
            direct = weights * derivative
            if not binds:
                return self._product.pull_back(point, direct)[0]
            beta = (direct @ slope) / (of_kl @ slope)
            effects, sensitivity = self._product.pull_back(point, direct - beta * of_kl)
            for loss, by_row in zip(self._losses, sensitivity, strict=True):
                effects += loss.effects(by_row)
            return effects + beta * (weights - self.base)

        return Linearised(weights, leverages(weights, slope[None]), of_rows)
