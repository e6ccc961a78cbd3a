"""The rows on which two samples' mechanisms can be compared, and whether they are enough."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, prod

import numpy as np

from skshift._data import Bools, Column, Samples, TimeOrder
from skshift._independence._basis import CurveBasis, starting_basis
from skshift._independence._predictors import read_predictors
from skshift._independence._propensity import Propensity, fit_propensity
from skshift._independence._rows import MIN_GROUPS, MIN_ROWS, RowIndex, WeightedRows, read_rows
from skshift._numerics import totals_by
from skshift._overlap import ROWS_PER_CELL, SharedArea, comparable_rows

#: A refusal names the parent that strands the most rows if at most this share of the weight is
#: kept. It changes only the message.
_MOSTLY_KEPT = 0.5


@dataclass(frozen=True, eq=False)
class NodeRows:
    """A child, its parents the sample label, and the rows' order in time if they have one."""

    child: Column
    parents: tuple[Column, ...]
    is_new: Bools
    rows: WeightedRows
    order: TimeOrder | None = None

    def take(self, index: RowIndex) -> "NodeRows":
        parents = tuple(parent.take(index) for parent in self.parents)
        order = None if self.order is None else self.order.take(index)
        return NodeRows(
            self.child.take(index), parents, self.is_new[index], self.rows.take(index), order
        )

    def where(self, mask: Bools) -> "NodeRows":
        return self if mask.all() else self.take(np.flatnonzero(mask))

    def shortage(self) -> str:
        """Which sample has too few independent units for a test, or an empty string."""
        for name, sample in (("old", ~self.is_new), ("new", self.is_new)):
            rows = self.rows.take(np.flatnonzero(sample))
            if (count := round(rows.n_effective())) < MIN_ROWS:
                return f"too few rows: in effect {count} in the {name} sample"
            # Rounded up: four groups of unequal sizes count as a little over three.
            if (count := ceil(round(rows.n_units(), 1))) < MIN_GROUPS:
                return f"too few groups: in effect {count} in the {name} sample"
        return ""

    def tally(self) -> "NodeRows":
        """One row for each distinct record, where all are categories and that is far fewer."""
        columns = (self.child, *self.parents)
        if self.rows.groups is not None or not all(each.is_categorical for each in columns):
            return self
        shape = (2, *(each.n_levels for each in columns))
        n_cells = prod(parent.n_levels for parent in self.parents)
        if n_cells * ROWS_PER_CELL > len(self.rows) or prod(shape) > len(self.rows):
            return self
        keys = self.is_new.astype(np.intp)
        for column in columns:
            keys *= column.n_levels
            keys += column.values
        weights = totals_by(keys, self.rows.weights)
        present = np.flatnonzero(weights)
        squares = totals_by(keys, self.rows.squared(self.rows.weights))
        rows = WeightedRows(weights[present], None, squares[present], is_tally=True)
        label, *codes = np.unravel_index(present, shape)
        child, *parents = (each.with_values(v) for each, v in zip(columns, codes, strict=True))
        return NodeRows(child, tuple(parents), label == 1, rows)


def read_node_rows(child: Column, parents: Sequence[Column], samples: Samples) -> NodeRows:
    """The rows with any weight, and the parents in an order that does not depend on the graph's."""
    ordered = tuple(sorted(parents, key=lambda parent: repr(parent.name)))
    if not samples.weights.all():
        used = np.flatnonzero(samples.weights)
        child, samples = child.take(used), samples.take(used)
        ordered = tuple(parent.take(used) for parent in ordered)
    rows = read_rows(samples.weights, samples.groups, samples.counts, samples.excess)
    return NodeRows(child, ordered, samples.is_new, rows, samples.order)


@dataclass(frozen=True, eq=False)
class Comparison:
    """The comparable rows, with a basis of their parents and their propensity."""

    table: NodeRows
    basis: CurveBasis
    propensity: Propensity
    overlap: float


@dataclass(frozen=True)
class Obstacle:
    """Why two samples cannot be compared."""

    reason: str
    overlap: float


def _apart(parent: Column | None, parents: Sequence[Column]) -> str:
    if len(parents) == 1:
        parent = parents[0]
    subject = "the parents' values" if parent is None else f"the values of {parent.name!r}"
    return f"{subject} barely overlap between the samples"


def prepare(table: NodeRows, rng: np.random.Generator) -> Comparison | Obstacle:
    """Leave out the rows that only one sample could hold, and fit the others' propensity."""
    weights = table.rows.weights
    totals = float(weights @ ~table.is_new), float(weights @ table.is_new)
    kept, worst = comparable_rows(table.parents, table.is_new, table.rows.is_tally)
    shortage = table.shortage()
    if weights @ kept > _MOSTLY_KEPT * weights.sum():
        worst = None
    inner = table.where(kept)
    if inner.is_new.all() or not inner.is_new.any():
        return Obstacle(shortage or _apart(worst, table.parents), 0.0)
    rows = inner.rows
    predictors = [each for parent in inner.parents for each in read_predictors(parent, rows)]
    basis = starting_basis(predictors, rows)
    propensity = fit_propensity(basis, inner.is_new, rows, rng)
    overlap = SharedArea.of(propensity.chances, rows.weights, totals, rows.n_effective())
    if shortage:
        return Obstacle(shortage, overlap.area)
    if not overlap.allows_test or (inner is not table and inner.shortage()):
        return Obstacle(_apart(worst, table.parents), overlap.area)
    return Comparison(inner, basis, propensity, overlap.area)
