"""Scenarios whose weights are a product of tilted mechanisms: through a graph, or by ranks.

    wᵢ ∝ bᵢ Πⱼ fⱼ,ᵢ(ξⱼ),

with a factor of ``_mechanism`` for each node that has a target. The weights are no longer
exponential in what has the targets, so nothing convex is minimised. Newton's method finds the root
of the gap Σ w z, where z is a row's distance from the targets. Its Jacobian is Cov_w(z, S), with S
the derivative of log f by ξ.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import xlogy

from skshift._data import Bools, Floats
from skshift._tilting._grid import Causes, ColumnsByName, Grid, weighted_mean
from skshift._tilting._intervals import LEVERAGE_CAP
from skshift._tilting._mechanism import TiltedMechanism
from skshift._tilting._rows import Linearised, RowScenarios, describe_weights, leverages
from skshift._tilting._source import RowSource
from skshift._tilting._tilts import TOLERANCE, Tilts

#: They bound time. A target on the edge of the range needs the most steps, and running out of
#: them is reported.
_MAX_STEPS, _MAX_HALVINGS = 100, 12
#: A step that closes less than this share of the gap shows that the target is out of reach.
_STALLED = 1e-4
#: A step changes no log weight, in root mean square, by more. It changes only the path.
_LONGEST_STEP = 2.0
#: Singular values below this share of the largest are ties, as between the shares of all levels.
_TIED = 1e-10
#: Steps end at this miss in standard deviations, well within `TOLERANCE`.
_EXACT = 1e-11
#: Mechanisms that favour different rows may leave no weight but this. It keeps divisions finite.
_NO_WEIGHT = 1e-200
#: The tilts, in standard units, at which the reachable range is sought. The last leaves weight on
#: the most extreme row of each cell alone. They change only a message's range.
_REACH_TILTS = (0.5, 1, 2, 3, 4, 6, 8, 16, 64, 1e3, 1e6)


@dataclass(frozen=True, eq=False)
class ChainLink:
    """A mechanism, the positions of its quantities in the grid, and its parents' names."""

    mechanism: TiltedMechanism
    positions: list[int]
    parents: tuple[Hashable, ...]


@dataclass(frozen=True, eq=False)
class ChainPoint:
    """A ξ in standard units, each mechanism's factors, and the weights with their raw total."""

    xi: Floats
    factors: list[Floats]
    weights: Floats
    total: float


class MechanismProduct:
    """The mechanisms that a grid changes, and the weights that they give together."""

    def __init__(self, source: RowSource, grid: Grid) -> None:
        self.source, self.quantities = source, grid.quantities
        self.base = source.base / source.base.sum()
        nodes: dict[Causes, list[int]] = {}
        for j, quantity in enumerate(grid.quantities):
            causes = grid.causes.get(quantity.column, Causes(quantity.column, ()))
            nodes.setdefault(causes, []).append(j)
        self.links = [
            ChainLink(
                source.mechanism(tuple(self.quantities[j] for j in own), c.parents), own, c.parents
            )
            for c, own in nodes.items()
        ]
        self.scales = np.empty(len(self.quantities))
        for link in self.links:
            self.scales[link.positions] = link.mechanism.scales

    def at(self, xi: Floats) -> ChainPoint:
        factors = [link.mechanism.factors(xi[link.positions]) for link in self.links]
        weights = self.base * factors[0]
        for further in factors[1:]:
            weights *= further
        total = float(weights.sum())
        total = total if total > _NO_WEIGHT else 0.0
        weights *= 1 / (total or 1.0)
        return ChainPoint(xi, factors, weights, total)

    def slopes(self, point: ChainPoint) -> Floats:
        """Return the derivative of each row's log weight by each ξ. Its weighted mean is 0."""
        slopes = np.empty((len(point.xi), len(self.base)))
        for link, factors in zip(self.links, point.factors, strict=True):
            slopes[link.positions] = link.mechanism.centred(factors)
        slopes -= (slopes @ point.weights)[:, None]
        return slopes

    def pull_back(self, point: ChainPoint, direct: Floats) -> tuple[Floats, Floats]:
        """Return each row's effect at a fixed ξ, and the derivative by each tilted variable.

        ``direct`` is a score's derivative by each row's log weight. A row that holds a share h of
        its cell's tilted weight hides that share of its own effect, which is restored as in HC3.
        """
        effects, sensitivity = direct.copy(), np.empty((len(point.xi), len(self.base)))
        for link, factors in zip(self.links, point.factors, strict=True):
            xi, mechanism = point.xi[link.positions], link.mechanism
            through, sensitivity[link.positions] = mechanism.pull_back(xi, factors, direct)
            effects += through
            if link.parents:
                within = direct - self.base * factors * mechanism.cell_means(direct)
                share = np.minimum(mechanism.shares(factors), LEVERAGE_CAP)
                effects += within * share / (1 - share)
        return effects, sensitivity

    def crowding(self, point: ChainPoint) -> float:
        """Return ``Tilts.crowding``, in the mechanism where it is greatest."""
        squares = np.square(point.weights)
        pairs = zip(self.links, point.factors, strict=True)
        found = [squares @ link.mechanism.shares(own) for link, own in pairs if link.parents]
        return float(max(found, default=np.nan) / squares.sum())

    def factors_of(self, xi: Floats, columns: ColumnsByName, limit: float) -> Floats:
        """Return what these ξ, in standard units, multiply further rows' weights by."""
        exponent: Any = -np.log(self.at(xi).total)
        for link in self.links:
            own = [self.quantities[j] for j in link.positions]
            values = [
                self.source.ranks(one.column).of(columns[one.column].values)
                if one.ranked
                else one.values(columns)
                for one in own
            ]
            parents = [columns[name] for name in link.parents]
            exponent = exponent + link.mechanism.log_factors_of(xi[link.positions], values, parents)
        return np.exp(np.minimum(exponent, np.log(limit)))


class ChainRows(RowScenarios):
    """A grid's targets, met by a ``MechanismProduct``. A mean is over the rows that have it."""

    def __init__(self, source: RowSource, grid: Grid) -> None:
        self.product = MechanismProduct(source, grid)
        self.base, self._n_moved = self.product.base, len(grid.moved)
        self._own = [one.values(source.columns) for one in grid.quantities]
        on_ranks = [one.ranked and grid.taus is not None for one in grid.quantities]
        self._on_ranks = np.array(on_ranks)
        self._values = [
            source.tilted_values(one) if ranks else own
            for one, ranks, own in zip(grid.quantities, on_ranks, self._own, strict=True)
        ]
        self.means = np.array([weighted_mean(value, self.base) for value in self._values])
        pairs = zip(self._values, self.means, strict=True)
        spread = np.sqrt([weighted_mean((value - mean) ** 2, self.base) for value, mean in pairs])
        self._spread = np.where(spread > 0, spread, np.where(self.means == 0, 1, abs(self.means)))

    def _offsets(self, targets: Floats) -> Floats:
        """Return each row's distance from the targets, in standard deviations; 0 where missing."""
        offsets = (np.array(self._values) - targets[:, None]) / self._spread[:, None]
        offsets[np.isnan(offsets)] = 0
        return offsets

    def _with_held(self, targets: Floats) -> Floats:
        return np.hstack([targets, np.tile(self.means[self._n_moved :], (len(targets), 1))])

    def _newton(
        self, offsets: Floats, start: Floats, free: Bools
    ) -> tuple[ChainPoint | None, bool]:
        """Meet the ``free`` targets by their own ξ, or give None. Say whether steps ran out."""
        point = self.product.at(start)
        gap = (offsets @ point.weights)[free]
        for _ in range(_MAX_STEPS):
            if np.abs(gap).max(initial=0) <= _EXACT:
                break
            slopes = self.product.slopes(point)
            jacobian = (offsets * point.weights) @ slopes.T
            step = np.zeros(len(start))
            step[free] = -np.linalg.lstsq(jacobian[np.ix_(free, free)], gap, _TIED)[0]
            size = np.sqrt(point.weights @ step.dot(slopes) ** 2)
            step *= _LONGEST_STEP / max(size, _LONGEST_STEP)
            further = self._step(point, step, offsets[free], float(np.linalg.norm(gap)))
            if further is None:
                break
            point = further
            gap = (offsets @ point.weights)[free]
        else:
            return None, True
        reached = point.total > 0 and np.abs(gap).max(initial=0) <= TOLERANCE
        return (point if reached else None), False

    def _step(
        self, point: ChainPoint, step: Floats, offsets: Floats, miss: float
    ) -> ChainPoint | None:
        """Go as far along the step as narrows the gap; None if nothing does."""
        for halving in range(_MAX_HALVINGS):
            trial = self.product.at(point.xi + step / 2**halving)
            narrower = (1 - _STALLED / 2**halving) * miss
            if trial.total > 0 and np.linalg.norm(offsets @ trial.weights) < narrower:
                return trial
        return None

    def solve(self, targets: Floats) -> Tilts:
        """Tilt to each row of targets, outward from the means, starting at the nearest solution."""
        targets = self._with_held(targets)
        feasible, unconverged = np.zeros((2, len(targets)), bool)
        standard = (targets - self.means) / self._spread
        known: list[Floats] = [np.zeros(len(self.means))]
        solutions = known.copy()
        described = {}
        for scenario in np.argsort(np.square(standard).sum(axis=1), kind="stable").tolist():
            if np.isnan(standard[scenario]).any():
                continue
            offsets = self._offsets(targets[scenario])
            nearest = int(np.square(np.array(known) - standard[scenario]).sum(axis=1).argmin())
            free = np.ones(len(offsets), bool)
            point, unconverged[scenario] = self._newton(offsets, solutions[nearest], free)
            if point is not None:
                known.append(standard[scenario])
                solutions.append(point.xi)
                feasible[scenario], described[scenario] = True, self._describe(point)
        found = [described[scenario] for scenario in sorted(described)]
        return Tilts.stacked(targets, feasible, unconverged, found)

    def _describe(self, point: ChainPoint) -> dict[str, Any]:
        scales, weights = self.product.scales, point.weights
        moved = self.product.slopes(point)[: self._n_moved]
        return {
            "xi": np.divide(point.xi, scales, out=np.zeros(len(scales)), where=scales > 0),
            "achieved": [weighted_mean(values, weights) for values in self._own],
            "kl": divergence(weights, self.base),
            "crowding": self.product.crowding(point),
            **describe_weights(weights, self.base, moved),
        }

    def _point(self, tilts: Tilts, scenario: int) -> ChainPoint:
        return self.product.at(tilts.xi[scenario] * self.product.scales)

    def weights(self, tilts: Tilts, scenario: int) -> Floats:
        return self._point(tilts, scenario).weights

    def linearise(self, tilts: Tilts, scenario: int) -> Linearised:
        """Follow a score back to the rows, through all that was estimated from them.

        The targets absorb β · z of its derivative u, where β solves Cov_w(S, u − β · z) = 0. What
        is left, w (u − β · z), is each row's direct effect. To it come the effects through the
        mechanisms, through any ranks, and through the means at which columns are held.
        """
        point, offsets = self._point(tilts, scenario), self._offsets(tilts.targets[scenario])
        slopes = self.product.slopes(point)
        weighted = slopes * point.weights
        inverse = np.linalg.pinv(weighted @ offsets.T, _TIED)
        held = slice(self._n_moved, None)

        def of_rows(derivative: Floats) -> Floats:
            absorbed = inverse @ (weighted @ derivative)
            direct = point.weights * (derivative - absorbed.dot(offsets))
            effects, sensitivity = self.product.pull_back(point, direct)
            if len(offsets) > self._n_moved:
                effects += self.base * absorbed[held].dot(offsets[held])
            for j, quantity in enumerate(self.product.quantities):
                if self._on_ranks[j]:
                    sensitivity[j] -= absorbed[j] / self._spread[j] * point.weights
                if quantity.ranked:
                    effects += self.product.source.ranks(quantity.column).effects(sensitivity[j])
            return effects

        return Linearised(point.weights, leverages(point.weights, slopes[: self._n_moved]), of_rows)

    def reach(self, targets: Floats, position: int) -> tuple[float, float]:
        """Return the least and greatest mean of one quantity, with the other targets met."""
        offsets = self._offsets(self._with_held(targets[None])[0])
        means = [
            weighted_mean(self._values[position], point.weights)
            for sign in (-1, 1)
            for point in self._outward(offsets, position, sign)
        ]
        return min(means, default=np.nan), max(means, default=np.nan)

    def _outward(self, offsets: Floats, position: int, sign: int) -> Iterator[ChainPoint]:
        """Yield ever stronger tilts of one quantity, for as long as the others can keep up."""
        xi: Floats = np.zeros(len(offsets))
        free = np.arange(len(offsets)) != position
        for strength in (0, *_REACH_TILTS):
            point = self._newton(offsets, np.where(free, xi, sign * strength), free)[0]
            if point is None:
                return
            xi = point.xi
            yield point


def divergence(weights: Floats, base: Floats) -> float:
    """Return KL(w ‖ b) = Σ w log(w / b), for weights that each sum to 1."""
    ratios = np.divide(weights, base, out=np.ones(len(base)), where=base > 0)
    return max(float(xlogy(weights, ratios).sum()), 0.0)
