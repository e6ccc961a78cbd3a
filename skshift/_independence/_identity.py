"""A child's departures from a formula: the user's, or an identity found in the rows."""

from collections.abc import Sequence

import numpy as np

from skshift._data import Bools, Column, Floats
from skshift._independence._predictors import pilot
from skshift._learners import fit_identity


def rounding_error(values: Floats) -> float:
    """The largest difference from these values that arithmetic alone can explain."""
    some = pilot(values)
    if not len(some):
        return 0.0
    return float(1e-6 * np.abs(some - some.mean()).mean() + 1e-14 * np.abs(some).max())


def deviations(values: Floats, expected: Floats) -> Floats:
    """Values less a formula's, and exactly 0 where they agree. It may be NaN for some rows."""
    observed = pilot(values)
    typical = observed.mean() if len(observed) else 0.0
    differences = values - np.where(np.isfinite(expected), expected, typical)
    differences[np.abs(differences) <= rounding_error(values) + 1e-12 * np.abs(values)] = 0.0
    return differences


def find_identity(child: Column, parents: Sequence[Column], is_new: Bools) -> Floats | None:
    """The child's value by a formula that holds exactly in both samples or, failing that, one."""
    for sample in (~is_new, is_new):
        if (identity := fit_identity(child, parents, sample)) is not None:
            return identity.expected(child, parents)
    return None
