"""One feature's scenarios from start to finish: solve, measure every score, and set intervals."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from skshift._data import Column, Floats, Ints
from skshift._numerics import effective_count, totals_by
from skshift._scoring import MeanScore, Score
from skshift._tilting._bins import Bins, BinSums, against_rest
from skshift._tilting._curve import BinnedCurve
from skshift._tilting._grid import Grid
from skshift._tilting._intervals import ScoreSpread, limits, supported
from skshift._tilting._resample import (
    N_PARTS,
    N_SUBSAMPLES,
    jackknife_sums,
    subsample_error,
    vital_rows,
)
from skshift._tilting._rows import TiltedRows
from skshift._tilting._tilts import Tilts, greatest_factor

ColumnsByName = Mapping[Hashable, Column]

#: A score of more terms is measured on the rows: the sums for a spread grow with the cube of this.
#: It decides only time.
_MAX_BINNED_TERMS = 3
#: Rows whose median a score's terms are taken from, so that their powers lose no digits to an
#: offset. Any central value gives the same answer.
_ORIGIN_ROWS = 64
#: The taus of a curve at which a metric without a derivative is jackknifed. Each costs ten calls;
#: fewer follow the error less closely (tests/tilting/test_intervals.py checks the width).
_N_ANCHORS = 5
#: Ten parts give a noisy skewness, so this share of it counts. More would widen intervals at
#: random, and less would leave a heavy tail uncorrected. The same test checks the width.
_JACKKNIFE_SKEW = 0.5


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

    def factors(self, scenario: int, columns: ColumnsByName, limit: float) -> Floats:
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
) -> list[tuple[Tilts, dict[int, ScoreSpread]]]:
    """Solve and measure the curve of a numeric column, or of each level, from one set of bins."""
    bins = Bins(column, base)
    weight_sums = bins.weight_sums()
    summed = {}
    for key, score in scores.items():
        if isinstance(score, MeanScore):
            origin = np.median(score.terms[:, :: len(base) // _ORIGIN_ROWS + 1], axis=1)
            summed[key] = score, origin, bins.score_sums(score.terms, origin, spread)
    results = []
    for position, grid in enumerate(grids):
        code = grid.moved[0].code

        def own(sums: BinSums, code: int | None = code) -> BinSums:
            return sums if code is None else against_rest(sums, code)

        centres = bins.centres if code is None else np.arange(2.0)
        xi = None if solved is None else solved[position].xi[:, 0]
        curve = BinnedCurve(centres, bins.scale, own(weight_sums), grid.targets[:, 0], xi)
        spreads = {
            key: curve.measure(score, origin, own(sums), spread)
            for key, (score, origin, sums) in summed.items()
        }
        results.append((curve.tilts if solved is None else solved[position], spreads))
    return results


def _on_rows(
    columns: ColumnsByName,
    grid: Grid,
    base: Floats,
    scores: Mapping[int, Score],
    spread: bool,
    tilts: Tilts | None,
    groups: Ints | None,
) -> tuple[Tilts, dict[int, ScoreSpread]]:
    """Solve a grid unless its ``tilts`` are given, and measure each score in its best row order."""
    values = [quantity.values(columns) for quantity in grid.quantities]
    if tilts is None:
        tilts = TiltedRows(values, len(grid.moved), base).solve(grid.targets)
    ordered = {key: score.in_best_order() for key, score in scores.items()}
    unsorted = [key for key, (order, _) in ordered.items() if isinstance(order, slice)]
    spreads: dict[int, ScoreSpread] = {}
    # Scores that take the rows as they come share a pass. Each of the others needs its own.
    passes = [[key] for key in scores if key not in unsorted]
    for keys in [unsorted, *passes] if unsorted else passes:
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
    columns: ColumnsByName,
    grids: Sequence[Grid],
    base: Floats,
    scores: Sequence[Score],
    spread: bool,
    solved: Sequence[Tilts] | None = None,
    groups: Ints | None = None,
) -> list[tuple[Tilts, list[ScoreSpread]]]:
    """Take what bins can give from the bins, and the rest from the rows. Bins cut across groups."""
    rest = dict(enumerate(scores))
    partial: Sequence[tuple[Tilts | None, dict[int, ScoreSpread]]]
    partial = [(solved[at] if solved else None, {}) for at in range(len(grids))]
    if grids[0].taus is not None and len(grids[0].quantities) == 1:
        binned = {}
        if groups is None or not spread:
            binned = {key: score for key, score in rest.items() if _is_binned(score)}
        rest = {key: score for key, score in rest.items() if key not in binned}
        partial = _on_bins(columns[grids[0].moved[0].column], grids, base, binned, spread, solved)
    results = []
    for grid, (tilts, spreads) in zip(grids, partial, strict=True):
        if rest or tilts is None:
            tilts, more = _on_rows(columns, grid, base, rest, spread, tilts, groups)
            spreads |= more
        results.append((tilts, [spreads[key] for key in range(len(scores))]))
    return results


def _replicate(
    columns: ColumnsByName, grids: Sequence[Grid], scores: Sequence[Score], base: Floats
) -> Floats:
    """Return values by grid, score and scenario, with xi solved again for these base weights."""
    results = _measure(columns, grids, base, scores, spread=False)
    return np.array([[spread.value for spread in spreads] for _, spreads in results])


def _vital(columns: ColumnsByName, grids: Sequence[Grid], base: Floats) -> list[int]:
    return [
        row
        for grid in grids
        for quantity, targets in zip(grid.moved, grid.targets.T, strict=True)
        for row in vital_rows(quantity.values(columns), targets, base)
    ]


def _jackknife(
    inputs: SweepInputs,
    columns: ColumnsByName,
    grid: Grid,
    tilts: Tilts,
    score: Score,
    value: Floats,
) -> ScoreSpread:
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
            inputs.base,
            inputs.groups,
            _vital(columns, [grid], inputs.base),
            inputs.seed,
        )
        found = ScoreSpread.from_sums(value[anchors], squares, cubes)
        root = np.sqrt(tilts.ess)
        error[wanted] = np.interp(wanted, anchors, found.error * root[anchors]) / root[wanted]
        skew[wanted] = np.interp(wanted, anchors, found.skew) * _JACKKNIFE_SKEW
    return ScoreSpread(value, error, skew, N_PARTS - 1)


def _group_freedom(inputs: SweepInputs, columns: ColumnsByName, grid: Grid, tilts: Tilts) -> Floats:
    """Return the degrees of freedom that the groups leave each scenario; NaN if less than one.

    With W a group's stressed weight, they are (ΣW²)² / ΣW⁴ - 1: Satterthwaite's (1946), for a
    variance that is a sum over groups whose effects grow with their weight.
    """
    freedom = np.full(len(tilts.feasible), np.inf)
    if inputs.groups is not None and inputs.interval:
        values = [quantity.values(columns) for quantity in grid.quantities]
        limit = greatest_factor(inputs.base)
        for scenario in np.flatnonzero(tilts.feasible).tolist():
            weights = inputs.base * tilts.factors(scenario, values, limit)
            freedom[scenario] = effective_count(totals_by(inputs.groups, weights) ** 2) - 1
    return np.where(freedom < 1, np.nan, freedom)


def sweep(
    inputs: SweepInputs,
    columns: ColumnsByName,
    grids: Sequence[Grid],
    solved: Sequence[Tilts] | None = None,
) -> list[Sweep]:
    """Work out the grids of one feature, using the tilts already ``solved`` if there are any."""
    # 1. Solve each scenario, and measure each score with its closed-form spread, if it has one.
    measured = _measure(
        columns, grids, inputs.base, inputs.scores, bool(inputs.interval), solved, inputs.groups
    )
    # 2. Resample where that was asked for, or where a score has no closed form. 3. Set limits.
    if inputs.interval == "subsample":
        errors = subsample_error(
            lambda base: _replicate(columns, grids, inputs.scores, base),
            inputs.base,
            inputs.groups,
            _vital(columns, grids, inputs.base),
            inputs.seed,
        )
    sweeps = []
    for position, (grid, (tilts, spreads)) in enumerate(zip(grids, measured, strict=True)):
        estimates = np.full((len(spreads), 3, len(grid.targets)), np.nan)
        freedom = _group_freedom(inputs, columns, grid, tilts)
        for key, (score, spread) in enumerate(zip(inputs.scores, spreads, strict=True)):
            if inputs.interval and not score.has_derivative:
                spread = _jackknife(inputs, columns, grid, tilts, score, spread.value)
            if inputs.interval == "subsample":
                spread = replace(spread, error=errors[position, key], freedom=N_SUBSAMPLES - 1)
            value = np.clip(spread.value, *score.bounds)
            estimates[key, 0] = value
            if inputs.interval:
                spread = replace(spread, value=value, freedom=np.minimum(spread.freedom, freedom))
                estimates[key, 1:] = limits(spread, tilts, score, inputs.confidence_level)
        sweeps.append(Sweep(grid, tilts, estimates))
    return sweeps
