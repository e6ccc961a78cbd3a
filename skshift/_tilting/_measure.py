"""Solving grids and measuring scores under them, each by the quickest way that is exact."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeGuard

import numpy as np

from skshift._data import Column, Floats, Ints
from skshift._scoring import MeanScore, Score
from skshift._tilting._bins import against_rest, bin_levels, bin_numbers
from skshift._tilting._budget import Budget, BudgetRows
from skshift._tilting._cell_curve import curve_in_cells
from skshift._tilting._chain import ChainRows
from skshift._tilting._curve import BinnedCurve
from skshift._tilting._cuts import SampleCut
from skshift._tilting._grid import Grid, Tail
from skshift._tilting._intervals import ScoreSpread
from skshift._tilting._rows import RowScenarios, TiltedRows
from skshift._tilting._source import RowSource
from skshift._tilting._sums import BinSums, Terms
from skshift._tilting._tilts import Tilts, greatest_factor

#: A score of more terms is measured on the rows: the sums for a spread grow with the cube of this.
#: It decides only time.
_MAX_BINNED_TERMS = 5


def rows_of(source: RowSource, grid: Grid) -> RowScenarios:
    """Return the kind of weights that a grid calls for."""
    if isinstance(grid, Budget):
        return BudgetRows(source, grid)
    rows: RowScenarios
    if grid.is_plain:
        values = [quantity.values(source.columns) for quantity in grid.quantities]
        rows = TiltedRows(values, len(grid.moved), source.base)
    else:
        rows = ChainRows(source, grid)
    tails = [quantity for quantity in grid.held if isinstance(quantity, Tail)]
    rows.cuts = [SampleCut(source.columns[one.column].values, rows.base, one.cut) for one in tails]
    return rows


def weightings(source: RowSource, grid: Grid, tilts: Tilts) -> Iterator[tuple[int, Floats]]:
    """Yield each feasible scenario's position, and its weights on a scale of their own."""
    scenarios = np.flatnonzero(tilts.feasible).tolist()
    if grid.is_plain:
        values = [quantity.values(source.columns) for quantity in grid.quantities]
        limit = greatest_factor(source.base)
        yield from ((at, source.base * tilts.factors(at, values, limit)) for at in scenarios)
    else:
        rows = rows_of(source, grid)
        yield from ((at, rows.weights(tilts, at)) for at in scenarios)


def _is_binned(score: Score) -> TypeGuard[MeanScore]:
    terms = score.terms if isinstance(score, MeanScore) else None
    return isinstance(terms, np.ndarray | list) and len(terms) <= _MAX_BINNED_TERMS


def _on_bins(
    column: Column,
    grids: Sequence[Grid],
    base: Floats,
    scores: Mapping[int, MeanScore],
    spread: bool,
    solved: Sequence[Tilts] | None,
) -> list[tuple[Tilts, dict[int, ScoreSpread]]]:
    """Solve and measure the curve of a numeric column, or of each level, from one set of bins."""
    if column.is_categorical:
        bins, centres, scale = bin_levels(column, base), np.arange(2.0), 1.0
    else:
        bins, centres, scale = bin_numbers(column, base)
    terms = Terms(score.terms for score in scores.values())
    weight_sums, *score_sums = bins.sums(terms, spread)
    summed = {
        key: (score, terms.origin(at), score_sums[at])
        for at, (key, score) in enumerate(scores.items())
    }
    results = []
    for position, grid in enumerate(grids):
        code = grid.moved[0].code

        def own(sums: BinSums, code: int | None = code) -> BinSums:
            return sums if code is None else against_rest(sums, code)

        xi = None if solved is None else solved[position].xi[:, 0]
        curve = BinnedCurve(centres, scale, own(weight_sums), grid.targets[:, 0], xi)
        spreads = {
            key: curve.measure(score, origin, own(sums), spread)
            for key, (score, origin, sums) in summed.items()
        }
        results.append((curve.tilts if solved is None else solved[position], spreads))
    return results


def _on_rows(
    source: RowSource,
    grid: Grid,
    scores: Mapping[int, Score],
    spread: bool,
    tilts: Tilts | None,
    groups: Ints | None,
) -> tuple[Tilts, dict[int, ScoreSpread]]:
    """Solve a grid unless its ``tilts`` are given, and measure each score on the rows."""
    rows = rows_of(source, grid)
    tilts = rows.solve(grid.targets) if tilts is None else tilts
    spreads: dict[int, ScoreSpread] = {}
    # A score that is quicker in an order of its own gets a pass in that order, if the weights can
    # be had in it without fitting anything. The others share a pass.
    for key, score in scores.items() if grid.is_plain else ():
        order, ordered = score.in_best_order()
        if not isinstance(order, slice):
            columns = {name: source.columns[name].take(order) for name in grid.reads}
            in_order = rows_of(RowSource(columns, source.base[order]), grid)
            clusters = None if groups is None else groups[order]
            (spreads[key],) = in_order.measure(tilts, [ordered], spread, clusters)
    rest = {key: score for key, score in scores.items() if key not in spreads}
    if rest:
        measured = rows.measure(tilts, list(rest.values()), spread, groups)
        spreads.update(zip(rest, measured, strict=True))
    return tilts, spreads


def measure(
    source: RowSource,
    grids: Sequence[Grid],
    scores: Sequence[Score],
    spread: bool,
    solved: Sequence[Tilts] | None = None,
    groups: Ints | None = None,
) -> list[tuple[Tilts, list[ScoreSpread]]]:
    """Take what bins can give from the bins, and the rest from the rows. Bins cut across groups."""
    first = grids[0]
    partial: Iterable[tuple[Tilts | None, dict[int, ScoreSpread]]]
    partial = [(solved[at] if solved else None, {}) for at in range(len(grids))]
    if first.taus is not None and len(first.quantities) == 1:
        binned = {}
        if groups is None or not spread:
            binned = {key: score for key, score in enumerate(scores) if _is_binned(score)}
        if first.is_plain:
            column = source.columns[first.moved[0].column]
            partial = _on_bins(column, grids, source.base, binned, spread, solved)
        elif not first.moved[0].ranked:
            # A generator, so that a level's mechanism is still at hand when its rows are needed.
            partial = (
                curve_in_cells(source, grid, binned, spread, tilts)
                for grid, (tilts, _) in zip(grids, list(partial), strict=True)
            )
    results = []
    for grid, (tilts, spreads) in zip(grids, partial, strict=True):
        rest = {key: score for key, score in enumerate(scores) if key not in spreads}
        if rest or tilts is None:
            tilts, more = _on_rows(source, grid, rest, spread, tilts, groups)
            spreads |= more
        results.append((tilts, [spreads[key] for key in range(len(scores))]))
    return results
