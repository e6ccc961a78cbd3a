"""Which of a table's columns describe segments, where the user names none."""

from collections.abc import Mapping

import numpy as np

from skshift._data import Name, Samples
from skshift._numerics import totals_by
from skshift._segments._layout import CellLayout
from skshift._segments._rows import Coded

#: A column whose two distributions share less than this only tells the samples apart, as a week or
#: a running number does. Cells would then have no counterparts.
_LEAST_SHARED = 0.02


def _tells_samples_apart(column: Coded, samples: Samples) -> bool:
    if column.numbers is not None:
        old, new = (column.numbers[samples.is_new == sample] for sample in (0, 1))
        if not np.isnan(column.numbers).any() and (
            old.max() <= new.min() or new.max() <= old.min()
        ):
            return True
    size = int(column.keys.max()) + 1
    old, new = (
        totals_by(column.keys, samples.weights * (samples.is_new == k), size) for k in (0, 1)
    )
    return bool(np.minimum(old / old.sum(), new / new.sum()).sum() < _LEAST_SHARED)


def _are_totals(labels: list[Coded], samples: Samples) -> bool:
    """Whether these columns alone make one row a cell, or a cell and period."""
    layout = CellLayout.of([column.keys for column in labels], samples)
    return layout.lacks_repeats or (layout.is_regular and layout.design(samples).calendar)


def usable_columns(columns: Mapping[Name, Coded], samples: Samples) -> dict[Name, str]:
    """For each column, why it is left out, or an empty text."""
    reasons = dict.fromkeys(columns, "")
    for name, column in columns.items():
        if _tells_samples_apart(column, samples):
            reasons[name] = "it only tells the samples apart"
    kept = {name: column for name, column in columns.items() if not reasons[name]}
    numbers = [name for name, column in kept.items() if not column.dimension.is_nominal]
    labels = [column for name, column in kept.items() if name not in numbers]
    if numbers and labels and _are_totals(labels, samples):
        reasons |= dict.fromkeys(numbers, "it is another measure of a table of totals")
    return reasons
