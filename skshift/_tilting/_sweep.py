"""One feature's scenarios from start to finish: solve, measure every score, and set intervals."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from skshift._data import Column, Floats, Ints
from skshift._scoring import MeanScore, Score
from skshift._tilting._bins import Bins, Sums, against_rest
from skshift._tilting._curve import Curve
from skshift._tilting._grid import Grid
from skshift._tilting._intervals import Spread, limits, supported
from skshift._tilting._resample import (
    N_PARTS,
    N_SUBSAMPLES,
    jackknife_sums,
    subsample_error,
    vital_rows,
)
from skshift._tilting._rows import TiltedRows
from skshift._tilting._tilts import Tilts, greatest_factor

Columns = Mapping[Hashable, Column]
_MAX_BINNED_TERMS = 3  # the sums for a spread grow with the cube of this
_N_ANCHORS = 5


@dataclass(frozen=True, eq=False)
class SweepInputs:
    """What all features share. ``base`` holds the rows' own weights, on a scale near 1.

    ``groups`` numbers the clusters of dependent rows: at least two, all with weight.
    """

    base: Floats
    scores: Sequence[Score]
    interval: str | None
    confidence_level: float
    seed: int
    groups: Ints | None = None


@dataclass(frozen=True, eq=False)
class Sweep:
    """A solved grid. ``estimates`` has shape (scores, 3, scenarios): value, low and high."""

    grid: Grid
    tilts: Tilts
    estimates: Floats

    def factors(self, scenario: int, columns: Columns, limit: float) -> Floats:
        """Return what a scenario multiplies these rows' weights by, up to ``limit``."""
        values = [quantity.values(columns) for quantity in self.grid.quantities]
        return self.tilts.factors(scenario, values, limit)


def _is_binned(score: Score) -> bool:
    terms = score.terms if isinstance(score, MeanScore) else None
    return isinstance(terms, np.ndarray) and len(terms) <= _MAX_BINNED_TERMS


def _on_bins(
    column: Column,
    grids: Sequence[Grid],
    base: Floats,
    scores: Mapping[int, Score],
    spread: bool,
    solved: Sequence[Tilts] | None,
) -> list[tuple[Tilts, dict[int, Spread]]]:
    bins = Bins(column, base)
    weight_sums = bins.weight_sums()
    summed = {}
    for key, score in scores.items():
        if isinstance(score, MeanScore):
            origin = np.median(score.terms[:, :: len(base) // 64 + 1], axis=1)
            summed[key] = score, origin, bins.score_sums(score.terms, origin, spread)
    results = []
    for position, grid in enumerate(grids):
        code = grid.moved[0].code

        def own(sums: Sums, code: int | None = code) -> Sums:
            return sums if code is None else against_rest(sums, code)

        centres = bins.centres if code is None else np.arange(2.0)
        xi = None if solved is None else solved[position].xi[:, 0]
        curve = Curve(centres, bins.scale, own(weight_sums), grid.targets[:, 0], xi)
        spreads = {
            key: curve.measure(score, origin, own(sums), spread)
            for key, (score, origin, sums) in summed.items()
        }
        results.append((curve.tilts if solved is None else solved[position], spreads))
    return results


def _on_rows(
    columns: Columns,
    grid: Grid,
    base: Floats,
    scores: Mapping[int, Score],
    spread: bool,
    tilts: Tilts | None,
    groups: Ints | None,
) -> tuple[Tilts, dict[int, Spread]]:
    values = [quantity.values(columns) for quantity in grid.quantities]
    if tilts is None:
        tilts = TiltedRows(values, len(grid.moved), base).solve(grid.targets)
    ordered = {key: score.in_best_order() for key, score in scores.items()}
    unsorted = [key for key, (order, _) in ordered.items() if isinstance(order, slice)]
    spreads: dict[int, Spread] = {}
    for keys in filter(None, [unsorted, *([key] for key in scores if key not in unsorted)]):
        order = ordered[keys[0]][0]
        rows = TiltedRows([value[order] for value in values], len(grid.moved), base[order])
        measured = rows.measure(
            tilts,
            [ordered[key][1] for key in keys],
            spread,
            None if groups is None else groups[order],
        )
        spreads.update(zip(keys, measured, strict=True))
    return tilts, spreads


def _measure(
    columns: Columns,
    grids: Sequence[Grid],
    base: Floats,
    scores: Sequence[Score],
    spread: bool,
    solved: Sequence[Tilts] | None = None,
    groups: Ints | None = None,
) -> list[tuple[Tilts, list[Spread]]]:
    """Take what bins can give from the bins, and the rest from the rows. Bins cut across groups."""
    rest = dict(enumerate(scores))
    partial: Sequence[tuple[Tilts | None, dict[int, Spread]]]
    partial = [(solved[at] if solved else None, {}) for at in range(len(grids))]
    if grids[0].taus is not None and len(grids[0].quantities) == 1:
        by_row = groups is None or not spread
        binned = {k: rest.pop(k) for k, score in enumerate(scores) if by_row and _is_binned(score)}
        partial = _on_bins(columns[grids[0].moved[0].column], grids, base, binned, spread, solved)
    results = []
    for grid, (tilts, spreads) in zip(grids, partial, strict=True):
        if rest or tilts is None:
            tilts, more = _on_rows(columns, grid, base, rest, spread, tilts, groups)
            spreads |= more
        results.append((tilts, [spreads[key] for key in range(len(scores))]))
    return results


def _replicate(
    columns: Columns, grids: Sequence[Grid], scores: Sequence[Score], base: Floats
) -> Floats:
    """Return values by grid, score and scenario, with xi solved again for these base weights."""
    results = _measure(columns, grids, base, scores, spread=False)
    return np.array([[spread.value for spread in spreads] for _, spreads in results])


def _vital(columns: Columns, grids: Sequence[Grid], base: Floats) -> list[int]:
    return [
        row
        for grid in grids
        for quantity, targets in zip(grid.moved, grid.targets.T, strict=True)
        for row in vital_rows(quantity.values(columns), targets, base)
    ]


def _jackknife(
    study: SweepInputs, columns: Columns, grid: Grid, tilts: Tilts, score: Score, value: Floats
) -> Spread:
    """Return the spread of a score that has no derivative.

    Each replicate is a call of the metric, so a curve gets them at a few taus only. Between those
    the error times the root of the effective sample size, which is nearly flat, is interpolated.
    """
    wanted = anchors = np.flatnonzero(supported(tilts, knows_skew=False))
    error, skew = np.full((2, len(value)), np.nan)
    if len(grid.moved) == 1 and len(wanted) > _N_ANCHORS:
        anchors = wanted[np.linspace(0, len(wanted) - 1, _N_ANCHORS).round().astype(int)]
    if len(anchors):
        squares, cubes = jackknife_sums(
            lambda base: _replicate(columns, [grid.take(anchors)], [score], base)[0, 0],
            study.base,
            study.groups,
            _vital(columns, [grid], study.base),
            study.seed,
        )
        found, root = Spread.from_sums(value[anchors], squares, cubes), np.sqrt(tilts.ess)
        error[wanted] = np.interp(wanted, anchors, found.error * root[anchors]) / root[wanted]
        # Ten parts give a noisy skewness, so it counts half.
        skew[wanted] = np.interp(wanted, anchors, found.skew) / 2
    return Spread(value, error, skew, N_PARTS - 1)


def _group_freedom(study: SweepInputs, columns: Columns, grid: Grid, tilts: Tilts) -> Floats:
    """Return the degrees of freedom that the groups leave each scenario; NaN if less than one.

    With W a group's stressed weight, they are (ΣW²)² / ΣW⁴ - 1: Satterthwaite's, for a variance
    that is a sum over groups whose effects grow with their weight.
    """
    freedom = np.full(len(tilts.feasible), np.inf)
    if study.groups is not None and study.interval:
        values = [quantity.values(columns) for quantity in grid.quantities]
        limit = greatest_factor(study.base)
        for scenario in np.flatnonzero(tilts.feasible).tolist():
            weights = study.base * tilts.factors(scenario, values, limit)
            squares = np.bincount(study.groups, weights) ** 2
            freedom[scenario] = squares.sum() ** 2 / (squares @ squares) - 1
    return np.where(freedom < 1, np.nan, freedom)


def sweep(
    study: SweepInputs,
    columns: Columns,
    grids: Sequence[Grid],
    solved: Sequence[Tilts] | None = None,
) -> list[Sweep]:
    """Work out the grids of one feature, using the tilts already ``solved`` if there are any."""
    measured = _measure(
        columns, grids, study.base, study.scores, bool(study.interval), solved, study.groups
    )
    if study.interval == "subsample":
        errors = subsample_error(
            lambda base: _replicate(columns, grids, study.scores, base),
            study.base,
            study.groups,
            _vital(columns, grids, study.base),
            study.seed,
        )
    sweeps = []
    for position, (grid, (tilts, spreads)) in enumerate(zip(grids, measured, strict=True)):
        estimates = np.full((len(spreads), 3, len(grid.targets)), np.nan)
        freedom = _group_freedom(study, columns, grid, tilts)
        for key, (score, spread) in enumerate(zip(study.scores, spreads, strict=True)):
            if study.interval and not score.has_derivative:
                spread = _jackknife(study, columns, grid, tilts, score, spread.value)
            if study.interval == "subsample":
                spread = replace(spread, error=errors[position, key], freedom=N_SUBSAMPLES - 1)
            estimates[key, 0] = value = np.clip(spread.value, *score.bounds)
            if study.interval:
                spread = replace(spread, value=value, freedom=np.minimum(spread.freedom, freedom))
                estimates[key, 1:] = limits(spread, tilts, score, study.confidence_level)
        sweeps.append(Sweep(grid, tilts, estimates))
    return sweeps
