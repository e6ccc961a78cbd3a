"""The rows of a test: what they weigh, which depend on each other, and how to visit them."""

from dataclasses import dataclass

import numpy as np

from skshift._data import Floats, Ints
from skshift._numerics import chunks, renumber, totals_by

Index = slice | Ints

CHUNK = 8192
# Fewer rows in a sample cannot show a change in a bounded feature. Fewer groups leave one or two
# degrees of freedom, at which a p-value rests wholly on the groups' effects being normal.
MIN_ROWS = 8
MIN_GROUPS = 4
MAX_GROUPS = 4096


@dataclass(frozen=True, eq=False)
class WeightedRows:
    """Positive weights, and codes of clusters.

    Identical records may share one row. It then weighs their sum, and ``squares`` holds the sum
    of their squared weights.
    """

    weights: Floats
    groups: Ints | None = None
    squares: Floats | None = None

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def is_weighted(self) -> bool:
        """Whether the records' weights, which average 1, differ."""
        if self.squares is None:
            return bool(np.ptp(self.weights) > 1e-9)
        return not np.allclose(self.squares, self.weights)

    def take(self, index: Index) -> "WeightedRows":
        return WeightedRows(
            self.weights[index],
            None if self.groups is None else self.groups[index],
            None if self.squares is None else self.squares[index],
        )

    def noise(self, terms: Floats, index: Index = slice(None)) -> Floats:
        """The variance that each row adds to a sum of weighted ``terms`` with mean zero."""
        if self.squares is None:
            return terms * terms
        return (terms / self.weights[index]) ** 2 * self.squares[index]

    def n_effective(self) -> float:
        """Kish's effective number of records."""
        squares = self.weights @ self.weights if self.squares is None else self.squares.sum()
        return float(self.weights.sum() ** 2 / squares) if len(self) else 0.0

    def n_units(self) -> float:
        """The effective number of independent units: clusters if there are any, else records."""
        if self.groups is None or not len(self):
            return self.n_effective()
        return WeightedRows(totals_by(self.groups, self.weights)).n_effective()


def read_rows(weights: Floats, groups: Ints | None) -> WeightedRows:
    """Bound the number of clusters by joining some: a union of clusters is a cluster too."""
    if groups is not None and len(groups):
        groups = renumber(groups) % MAX_GROUPS
    return WeightedRows(weights, groups)


def row_chunks(n_rows: int) -> list[slice]:
    return chunks(n_rows, CHUNK)


def subsample(n_rows: int, size: int, rng: np.random.Generator) -> Index:
    if n_rows <= 1.25 * size:
        return slice(0, n_rows)
    return np.sort(rng.choice(n_rows, size, replace=False, shuffle=False))
