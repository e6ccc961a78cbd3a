"""The chance that a row is new, given some columns: the propensity score."""

from collections.abc import Sequence
from dataclasses import dataclass

from skshift._data import Bools, Column, Floats, Parents
from skshift._learners import MeanFit, fit_probability
from skshift._numerics import Cells, FoldedRows


@dataclass(frozen=True, eq=False)
class _CellShares:
    """The share of new rows in each cell. It has no replicates."""

    cells: Cells
    shares: Floats
    cost = 10.0

    def predict(self, parents: Parents, n_replicates: int = 1) -> Floats:
        return self.shares[self.cells(parents)]

    def predict_both(self, parents: Parents, n_replicates: int) -> tuple[Floats, Floats]:
        return (shares := self.predict(parents)), shares


def fit_chance(
    columns: Sequence[Column], is_new: Bools, rows: FoldedRows, boost: bool = False
) -> MeanFit:
    """Count the new rows in cells of categories where those are full; else climb the ladder.

    Wherever the chance is used, its error only multiplies that of a regression. A smooth fit is
    therefore enough, unless an estimate rests on the weights alone.
    """
    label = is_new.astype(float)
    cells = Cells.of(columns, label)
    if cells is None:
        return fit_probability(columns, label, rows, boost)
    codes = cells.of_rows(columns, len(rows))
    shares = rows.cell_means(codes, cells.n_cells, label)
    return MeanFit(_CellShares(cells, shares), shares[codes], shares[codes])
