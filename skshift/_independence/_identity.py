"""A child's departures from a formula: the user's, or an identity found in the rows."""

from collections.abc import Sequence

import numpy as np

from skshift._data import Bools, Column, Floats, spread_sample
from skshift._learners import Precision, fit_identity

#: Arithmetic may move a value by this share of its own size, beyond what ``Precision`` allows all.
#: More would hide a real departure, and less would test rounding errors (benchmarks.calibration,
#: "deterministic").
_OF_VALUE = 1e-12


def rounding_error(values: Floats) -> float:
    """The largest difference from these values that arithmetic alone can explain.

    Unlike ``Precision.allows``, it leaves no room for a last decimal digit. That serves a formula
    that was fitted to the rows. One that the user states is taken at its word, so that a change in
    how its result is rounded can show.
    """
    some = spread_sample(values)
    return Precision.of(some).floor if len(some) else 0.0


def deviations(values: Floats, expected: Floats) -> Floats:
    """Values less a formula's, and exactly 0 where they agree.

    Where the formula is undefined, the values' mean stands in for it.
    """
    observed = spread_sample(values)
    typical = observed.mean() if len(observed) else 0.0
    differences = values - np.where(np.isfinite(expected), expected, typical)
    tolerance = rounding_error(values) + _OF_VALUE * np.abs(values)
    differences[np.abs(differences) <= tolerance] = 0.0
    return differences


def find_identity(child: Column, parents: Sequence[Column], is_new: Bools) -> Floats | None:
    """The child's value by a formula that holds exactly in both samples or, failing that, one."""
    for sample in (~is_new, is_new):
        if (identity := fit_identity(child, parents, sample)) is not None:
            return identity.expected(child, parents)
    return None
