"""The rows of a test: what they weigh, which depend on each other, and how to visit them."""

from dataclasses import dataclass

import numpy as np

from skshift._data import Floats, Ints
from skshift._numerics import chunks, effective_count, renumber, totals_by

#: Some of the rows.
RowIndex = slice | Ints

#: Rows whose features are in memory at once. It bounds only memory.
_CHUNK = 8192
#: Fewer rows in a sample cannot show a change in a bounded feature. Fewer groups leave one or two
#: degrees of freedom, at which a p-value rests wholly on the groups' effects being normal
#: (benchmarks.few_groups, "skewed effects"). More would leave such nodes untestable.
MIN_ROWS, MIN_GROUPS = 8, 4
#: More clusters are joined, to bound memory. So many leave ample degrees of freedom.
_MAX_GROUPS = 4096
#: A subsample is drawn only from this many times its size. Below that it saves too little time.
WORTH_SAMPLING = 1.25
#: Weights that average 1 and differ by less are equal but for rounding.
_EQUAL_WEIGHTS = 1e-9


@dataclass(frozen=True, eq=False)
class WeightedRows:
    """Positive weights, and codes of clusters.

    Identical records may share one row. It weighs their sum, and ``squares`` holds the sum of their
    squared weights. In a *tally* they all do, and no cell is thin. A variance between the clusters
    is too small by the factor ``excess``, where they are blocks of time.
    """

    weights: Floats
    groups: Ints | None = None
    squares: Floats | None = None
    excess: float = 1.0
    is_tally: bool = False

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def is_weighted(self) -> bool:
        """Whether the records' weights, which average 1, differ."""
        if self.squares is None:
            return bool(np.ptp(self.weights) > _EQUAL_WEIGHTS)
        return not np.allclose(self.squares, self.weights)

    def take(self, index: RowIndex) -> "WeightedRows":
        return WeightedRows(
            self.weights[index],
            None if self.groups is None else self.groups[index],
            None if self.squares is None else self.squares[index],
            self.excess,
            self.is_tally,
        )

    @property
    def counts(self) -> Floats | None:
        """How many equal records each row is worth, if not one."""
        return None if self.squares is None else self.weights**2 / self.squares

    def squared(self, terms: Floats, index: RowIndex = slice(None)) -> Floats:
        """Σ (w x)² over each row's records, from ``terms`` = Σ w x.

        It is the variance that the row adds to a sum of terms with mean zero.
        """
        if self.squares is None:
            return terms * terms
        return (terms / self.weights[index]) ** 2 * self.squares[index]

    def n_effective(self) -> float:
        """Kish's effective number of records, (Σ w)² / Σ w²."""
        return effective_count(self.weights, self.counts)

    def n_units(self) -> float:
        """The effective number of independent units: clusters if there are any, else records."""
        if self.groups is None or not len(self):
            return self.n_effective()
        return effective_count(totals_by(self.groups, self.weights))


def read_rows(
    weights: Floats, groups: Ints | None, counts: Floats | None, excess: float = 1.0
) -> WeightedRows:
    """Scale the records' weights to average 1, and bound the number of clusters by joining some.

    A union of clusters is a cluster too.
    """
    if not len(weights):
        return WeightedRows(weights, groups)
    weights = weights / weights.mean() * (1 if counts is None else counts.mean())
    groups = None if groups is None else renumber(groups) % _MAX_GROUPS
    return WeightedRows(weights, groups, None if counts is None else weights**2 / counts, excess)


def row_chunks(n_rows: int) -> list[slice]:
    return chunks(n_rows, _CHUNK)


def subsample(n_rows: int, size: int, rng: np.random.Generator) -> RowIndex:
    if n_rows <= WORTH_SAMPLING * size:
        return slice(0, n_rows)
    return np.sort(rng.choice(n_rows, size, replace=False, shuffle=False))
