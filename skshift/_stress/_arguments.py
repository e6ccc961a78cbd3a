"""What a stress test is given beside X, checked and copied."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from skshift._data import Floats, Ints, read_groups, read_weights
from skshift._stress._features import private_copy
from skshift._stress._outputs import as_array, read_rows


def read_outcomes(y: Any, n_rows: int) -> Any:
    """Return a checked copy of y for a model or a metric: in its own library, or as an array."""
    values = as_array(read_rows(y, "y", n_rows))
    return private_copy(y) if getattr(y, "shape", None) == values.shape else values


@dataclass(frozen=True, eq=False)
class FitArguments:
    """The arguments of ``fit``, but for ``y_pred``, which only their ``y`` gives a meaning.

    ``y`` is in the user's library and ``outcomes`` is the same as a pandas table.
    ``groups`` are numbered in sorted order, so a splitter deals them as it would their labels.
    """

    X: Any
    n_rows: int
    y: Any
    outcomes: pd.DataFrame | None
    weights: Floats | None
    groups: Ints | None

    @classmethod
    def read(cls, X: Any, n_rows: int, y: Any, sample_weight: Any, groups: Any) -> "FitArguments":
        return cls(
            X=X,
            n_rows=n_rows,
            y=None if y is None else read_outcomes(y, n_rows),
            outcomes=None if y is None else read_rows(y, "y", n_rows),
            weights=None if sample_weight is None else read_weights(sample_weight, n_rows),
            groups=read_groups(groups, n_rows, sort=True),
        )

    @property
    def outcome_names(self) -> list[Hashable]:
        return [] if self.outcomes is None else list(self.outcomes)

    @property
    def base(self) -> Floats:
        """The rows' weights, on a scale near 1."""
        return np.ones(self.n_rows) if self.weights is None else self.weights / self.weights.max()

    def clusters(self) -> Ints | None:
        """Number the groups that have weight. A row without weight may stand in any of them."""
        if self.groups is None:
            return None
        counted = np.bincount(self.groups, self.base) > 0
        if counted.sum() < 2:
            raise ValueError(
                "`groups` puts all rows that have weight in one group, so nothing shows how groups "
                "vary. Give at least two, or pass groups=None."
            )
        return np.maximum(np.cumsum(counted) - 1, 0)[self.groups]
