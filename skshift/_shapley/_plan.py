"""Which coalitions to value, and how their values become Shapley values."""

from dataclasses import dataclass
from math import comb

import numpy as np
from numpy.typing import NDArray

from skshift._data import Floats
from skshift._shapley._sampling import Pairs, sample_pairs


@dataclass(frozen=True, eq=False)
class CoalitionPlan:
    """Coalitions to value, and the linear map from their values to Shapley values.

    Attributes
    ----------
    coalitions : ndarray of bool, shape (n_coalitions, n_players)
        Distinct coalitions. The first is empty and the last is full.
    coefficients : ndarray of shape (n_players, n_coalitions)
        ``coefficients @ values`` gives the Shapley values. They sum to
        ``values[-1] - values[0]``, whether or not the plan is exact.
    pairs : Pairs or None
        The sample behind the plan; None when every coalition is listed.
    """

    coalitions: NDArray[np.bool_]
    coefficients: NDArray[np.float64]
    pairs: Pairs | None = None

    @property
    def exact(self) -> bool:
        """Whether every coalition is listed."""
        return self.pairs is None

    def sampling_variance(self, values: Floats) -> Floats:
        """Estimate each Shapley value's variance over the choice of coalitions.

        This is the jackknife over pairs, in closed form. A size counts only as far as its
        coalitions were left out. Near the smallest budget it errs on the large side.

        With cᵢₖ player i's coefficient on pair k, rₖ the pair's residual, hₖ its leverage and uₖ
        the unsampled share of its size, the variance is Σₖ uₖ (cᵢₖ rₖ / (1 − hₖ))².
        """
        if self.pairs is None:
            return np.zeros(self.coalitions.shape[1])
        halves = self.pairs.halves
        first, second = slice(1, len(halves) + 1), slice(len(halves) + 1, -1)
        signs = np.where(halves, 1.0, -1.0)
        shapley = self.coefficients @ (values - values[0])
        residuals = values[first] - values[second] - signs @ shapley
        influence = self.coefficients[:, first]
        leverage = np.einsum("kp,pk->k", signs, influence)
        return influence**2 @ (self.pairs.unsampled * (residuals / (1 - leverage)) ** 2)


def plan_coalitions(n_players: int, budget: int, seed: int) -> CoalitionPlan:
    """List all coalitions if `budget` allows, and otherwise a sample of that size."""
    if 2**n_players <= budget:
        return _exact_plan(n_players)
    # Twice as many pairs as unknowns leave enough residuals to judge the error by.
    needed = min(2**n_players, 4 * n_players + 2)
    if budget < needed:
        raise ValueError(
            f"max_coalitions={budget} is too small for {n_players} players. Raise it "
            f"to at least {needed}, or name unchanged nodes in `invariant`."
        )
    return _sampled_plan(sample_pairs(n_players, (budget - 2) // 2, seed))


def _exact_plan(n_players: int) -> CoalitionPlan:
    """φᵢ = Σ |S|! (n − |S| − 1)! / n! × (v(S + i) − v(S)), over S without i (Shapley, 1953)."""
    codes = np.arange(2**n_players)[:, None]
    coalitions = (codes >> np.arange(n_players) & 1).astype(bool)
    sizes = coalitions.sum(axis=1)
    # The chance that a player finds exactly one given coalition of each size before it.
    chance = [1 / (n_players * comb(n_players - 1, size)) for size in range(n_players)]
    joining, joined = np.array([*chance, 0.0]), np.array([0.0, *chance])
    coefficients = np.where(coalitions.T, joined[sizes], -joining[sizes])
    return CoalitionPlan(coalitions, coefficients)


def _sampled_plan(pairs: Pairs) -> CoalitionPlan:
    """Solve the weighted regression for the players' departures from an even split.

    The Shapley values minimise Σ k(S) (v(S) − v(∅) − Σ φᵢ over S)² among those that add up to the
    whole, for the kernel k(S) ∝ 1 / (C(n, |S|) |S| (n − |S|)) (Lundberg and Lee, 2017). A pair of
    complements enters only through the difference of its two values.
    """
    n_players = pairs.halves.shape[1]
    fractions = pairs.halves.mean(axis=1)
    design = pairs.halves - fractions[:, None]
    weighted = design.T * pairs.weights
    # Centred rows leave the sum free; the added constant pins it to zero.
    gram = weighted @ design + 1 / n_players**2
    of_half = np.linalg.solve(gram, weighted) / 2
    of_full = 1 / n_players - of_half @ (2 * fractions - 1)
    nobody = np.zeros((1, n_players), dtype=bool)
    return CoalitionPlan(
        np.vstack([nobody, pairs.halves, ~pairs.halves, ~nobody]),
        np.column_stack([-of_full, of_half, -of_half, of_full]),
        pairs,
    )
