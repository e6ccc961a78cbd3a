"""Solved scenarios: the parameters of their weights, and how well the rows support them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skshift._data import Bools, Floats

#: A target counts as reached within this many standard deviations. Less would let the rounding of
#: long sums pass for infeasibility, and more would accept targets just out of range.
#: tests/tilting/test_solver.py checks both sides.
TOLERANCE = 1e-9
#: A variance below this is none. It only keeps divisions finite.
NO_VARIANCE = 1e-200
#: A mean that moves by less than this many standard deviations has not moved. It lies well above
#: `TOLERANCE`, so that the solver's last digits are not described as a shift.
_NO_SHIFT = 1e-7


@dataclass(frozen=True, eq=False)
class Tilts:
    """One row a scenario; the first four arrays have a column for each quantity.

    In a plain grid, a row's weight is its base weight times
    ``exp(sum(xi * (value - target)) - offset)``. Where a value is missing, ``gaps`` stands in for
    its term; a gap of NaN leaves the row's weight at 1.
    """

    targets: Floats
    xi: Floats
    gaps: Floats
    achieved: Floats
    #: log Z(ξ).
    offset: Floats
    kl: Floats
    #: The effective sample size, (Σ w)² / Σ w².
    ess: Floats
    #: The effective number of rows behind a variance under these weights, (Σ w²)² / Σ w⁴.
    variance_ess: Floats
    #: See ``shift_rows``. Of several quantities that move, the least.
    shift_rows: Floats
    #: The greatest leverage of a row in the weighted regression on the stressed quantities.
    leverage: Floats
    #: See ``describe_tail``.
    steepness: Floats
    heavy_weight: Floats
    #: Through a graph, Σ w² s / Σ w² for a row's share s of its cell's weight. Otherwise NaN.
    crowding: Floats
    feasible: Bools
    #: Where the solver ran out of steps, neither reaching the targets nor ruling them out.
    unconverged: Bools

    @classmethod
    def of(
        cls, targets: Floats, feasible: Bools, unconverged: Bools, found: Mapping[str, Floats]
    ) -> "Tilts":
        """Build from what was ``found`` for the feasible scenarios, by field. The rest is NaN."""
        by_quantity = ("xi", "gaps", "achieved")
        by_scenario = ["offset", "kl", "ess", "variance_ess", "shift_rows", "leverage"]
        by_scenario += ["steepness", "heavy_weight", "crowding"]
        arrays: dict[str, Floats] = {name: np.full(targets.shape, np.nan) for name in by_quantity}
        arrays |= {name: np.full(len(targets), np.nan) for name in by_scenario}
        for name, values in found.items():
            arrays[name][feasible] = values
        return cls(targets=targets, feasible=feasible, unconverged=unconverged, **arrays)

    @classmethod
    def stacked(
        cls, targets: Floats, feasible: Bools, unconverged: Bools, found: Sequence[dict[str, Any]]
    ) -> "Tilts":
        """Build from what was ``found`` for each feasible scenario in turn."""
        names = found[0] if found else ()
        by_field = {name: np.array([one[name] for one in found]) for name in names}
        return cls.of(targets, feasible, unconverged, by_field)

    def factors(self, scenario: int, values: Sequence[Floats], limit: float) -> Floats:
        """Return what the scenario multiplies each row's weight by, up to ``limit``."""
        exponent = np.full(len(values[0]), -self.offset[scenario])
        parameters = self.xi[scenario], self.targets[scenario], self.gaps[scenario]
        for value, xi, target, gap in zip(values, *parameters, strict=True):
            term = value - target
            term *= xi
            exponent += term if np.isnan(gap) else np.where(np.isnan(value), gap, term)
        exponent[np.isnan(exponent)] = 0
        return np.exp(np.minimum(exponent, np.log(limit), out=exponent), out=exponent)


def greatest_factor(base: Floats) -> float:
    """Return the factor that gives the lightest row all of the weight: no tilt can exceed it."""
    return float(base.sum() / base.min(where=base > 0, initial=np.inf))


def shift_rows(shift: Floats, squares: Floats, spread: Floats) -> Floats:
    """Return how many rows carry the move of a mean; NaN if it does not move.

    Row i contributes cᵢ = |wᵢ − bᵢ| |xᵢ − x̄| to the ``shift`` Σ c. As many equal contributions as
    (Σ c)² / Σ c² would have the same sum and sum of ``squares``. The effective sample size looks at
    w alone, and stays near n where a little weight on a huge value meets the target.
    """
    moves = (shift > _NO_SHIFT * spread) & (squares > 0)
    count = np.divide(shift**2, squares, out=np.full(len(shift), np.nan), where=moves)
    return np.maximum(count, 1)
