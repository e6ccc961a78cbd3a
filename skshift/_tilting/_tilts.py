"""Solved scenarios: the parameters of their weights, and how well the rows support them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from skshift._data import Bools, Floats

#: A target counts as reached within this many standard deviations.
TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class Tilts:
    """One row a scenario; the first four arrays have a column for each quantity.

    A row's weight is its base weight times ``exp(sum(xi * (value - target)) - offset)``. Where a
    value is missing, ``gaps`` stands in for its term; a gap of NaN leaves the row's weight at 1.
    """

    targets: Floats
    xi: Floats
    gaps: Floats
    achieved: Floats
    offset: Floats
    kl: Floats
    feasible: Bools
    ess: Floats
    #: The effective number of rows behind a variance under these weights.
    variance_ess: Floats
    #: The greatest leverage of a row in the weighted regression on the stressed quantities.
    leverage: Floats
    #: See ``describe_tail``.
    steepness: Floats
    heavy_weight: Floats

    @classmethod
    def blank(cls, targets: Floats) -> "Tilts":
        """Return scenarios of which none is feasible yet."""
        arrays = {
            field.name: np.full(targets.shape if position < 4 else len(targets), np.nan)
            for position, field in enumerate(fields(cls))
        }
        return cls(**{**arrays, "targets": targets, "feasible": np.zeros(len(targets), bool)})

    def record(self, scenarios: int | Bools, **values: float | Floats) -> None:
        """Fill in feasible scenarios."""
        self.feasible[scenarios] = True
        for name, value in values.items():
            getattr(self, name)[scenarios] = value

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
