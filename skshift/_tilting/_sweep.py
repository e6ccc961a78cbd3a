"""One feature's scenarios from start to finish: solve, measure every score, and set intervals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from skshift._data import Floats, Ints
from skshift._scoring import Score
from skshift._tilting._budget import Budget
from skshift._tilting._chain import MechanismProduct
from skshift._tilting._grid import ColumnsByName, Grid
from skshift._tilting._intervals import ScoreSpread, limits, supported
from skshift._tilting._measure import measure, weightings
from skshift._tilting._reasons import explain
from skshift._tilting._resample import (
    N_PARTS,
    N_SUBSAMPLES,
    jackknife_sums,
    subsample_error,
    vital_rows,
)
from skshift._tilting._source import RowSource
from skshift._tilting._support import GroupSupport, Scope
from skshift._tilting._tilts import Tilts, greatest_factor

#: The taus of a curve at which a metric without a derivative is jackknifed. Each costs ten calls;
#: fewer follow the error less closely (tests/tilting/test_intervals.py checks the width).
_N_ANCHORS = 5
#: Ten parts give a noisy skewness, so this share of it counts. More would widen intervals at
#: random, and less would leave a heavy tail uncorrected. The same test checks the width.
_JACKKNIFE_SKEW = 0.5


@dataclass(frozen=True, eq=False)
class SweepInputs:
    """What all features share. ``base`` holds the rows' own weights, on a scale near 1.

    ``groups`` numbers the clusters of dependent rows: at least two, all with weight. ``by`` numbers
    the groups that are compared, and ``scopes`` says which of those each score is about.
    """

    base: Floats
    scores: Sequence[Score]
    scopes: Sequence[Scope]
    interval: str | None
    confidence_level: float
    seed: int
    groups: Ints | None = None
    by: Ints | None = None


@dataclass(frozen=True, eq=False)
class Sweep:
    """A solved grid. ``estimates`` has shape (scores, 3, scenarios): value, low and high.

    ``ess`` and ``reasons``, which are codes of ``REASONS``, are by score and scenario.
    """

    grid: Grid
    tilts: Tilts
    estimates: Floats
    ess: Floats
    reasons: Ints

    def weights(self, source: RowSource) -> Floats:
        """Return the first feasible scenario's weights of the rows that it was solved on."""
        return next(weightings(source, self.grid, self.tilts))[1]

    def factors(self, scenario: int, columns: ColumnsByName, fitted: RowSource) -> Floats:
        """Return what a scenario of the ``fitted`` rows multiplies other rows' weights by."""
        limit = greatest_factor(fitted.base)
        if self.grid.is_plain or not self.tilts.feasible[scenario]:
            values = [quantity.values(columns) for quantity in self.grid.quantities]
            return self.tilts.factors(scenario, values, limit)
        product = MechanismProduct(fitted, self.grid)
        return product.factors_of(self.tilts.xi[scenario] * product.scales, columns, limit)


def _replicate(
    source: RowSource, grids: Sequence[Grid], scores: Sequence[Score], base: Floats
) -> Floats:
    """Return values by grid, score and scenario, with xi solved again for these base weights."""
    results = measure(source.reweighted(base), grids, scores, spread=False)
    return np.array([[spread.value for spread in spreads] for _, spreads in results])


def _vital(source: RowSource, grids: Sequence[Grid]) -> list[int]:
    """Return the rows that resamples must keep. Budgets and mean ranks need none."""
    return [
        row
        for grid in grids
        for quantity, targets in zip(grid.moved, grid.targets.T, strict=True)
        if not isinstance(grid, Budget) and not (quantity.ranked and grid.taus is not None)
        for row in vital_rows(quantity.values(source.columns), targets, source.base)
    ]


def _jackknife(
    inputs: SweepInputs,
    source: RowSource,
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
            lambda base: _replicate(source, [grid.take(anchors)], [score], base)[0, 0],
            inputs.base,
            inputs.groups,
            _vital(source, [grid]),
            inputs.seed,
        )
        found = ScoreSpread.from_sums(value[anchors], squares, cubes)
        root = np.sqrt(tilts.ess)
        error[wanted] = np.interp(wanted, anchors, found.error * root[anchors]) / root[wanted]
        skew[wanted] = np.interp(wanted, anchors, found.skew) * _JACKKNIFE_SKEW
    return ScoreSpread(value, error, skew, N_PARTS - 1)


def _with_limits(
    inputs: SweepInputs,
    source: RowSource,
    grid: Grid,
    tilts: Tilts,
    spreads: list[ScoreSpread],
    subsampled: Floats | None,
) -> Sweep:
    """Set each score's limits or, where it gets none, the reason."""
    shape = len(spreads), len(grid.targets)
    estimates = np.full((shape[0], 3, shape[1]), np.nan)
    ess, reasons = np.empty(shape), np.empty(shape, np.int8)
    clusters = inputs.groups if inputs.interval else None
    support = GroupSupport.of(weightings(source, grid, tilts), shape[1], inputs.by, clusters)
    alike: dict[tuple[Scope, bool], list[int]] = {}
    for key, (scope, score) in enumerate(zip(inputs.scopes, inputs.scores, strict=True)):
        alike.setdefault((scope, score.has_derivative), []).append(key)
    for (scope, has_derivative), keys in alike.items():
        scoped, freedom = support.of_scope(tilts, scope)
        scores, own = [inputs.scores[key] for key in keys], [spreads[key] for key in keys]
        if inputs.interval and not has_derivative:
            pairs = zip(scores, own, strict=True)
            own = [_jackknife(inputs, source, grid, scoped, s, one.value) for s, one in pairs]
        spread = ScoreSpread.stacked(own)
        if subsampled is not None:
            spread = replace(spread, error=subsampled[keys], freedom=N_SUBSAMPLES - 1)
        elif scope and has_derivative:
            # A row's leverage on its group's own mean is about 1 / the group's effective rows.
            spread = replace(spread, error=spread.error / (1 - 1 / np.maximum(scoped.ess, 2)))
        bounds = np.transpose([score.bounds for score in scores])[..., None]
        estimates[keys, 0] = value = np.clip(spread.value, *bounds)
        if inputs.interval:
            left = np.where(supported(tilts) & (freedom >= 1), freedom, np.nan)
            spread = replace(spread, value=value, freedom=np.minimum(spread.freedom, left))
            estimates[keys, 1], estimates[keys, 2] = limits(
                spread, scoped, scores, inputs.confidence_level
            )
        ess[keys] = scoped.ess
        reasons[keys] = explain(
            tilts, scoped, freedom, estimates[keys], has_derivative, bool(inputs.interval)
        )
    return Sweep(grid, tilts, estimates, ess, reasons)


def sweep(
    inputs: SweepInputs,
    source: RowSource,
    grids: Sequence[Grid],
    solved: Sequence[Tilts] | None = None,
) -> list[Sweep]:
    """Work out the grids of one feature, using the tilts already ``solved`` if there are any."""
    # 1. Solve each scenario, and measure each score with its closed-form spread, if it has one.
    measured = measure(source, grids, inputs.scores, bool(inputs.interval), solved, inputs.groups)
    # 2. Resample where that was asked for.
    errors: Sequence[Floats | None] = [None] * len(grids)
    if inputs.interval == "subsample":
        errors = list(
            subsample_error(
                lambda base: _replicate(source, grids, inputs.scores, base),
                inputs.base,
                inputs.groups,
                _vital(source, grids),
                inputs.seed,
            )
        )
    # 3. Set limits.
    return [
        _with_limits(inputs, source, grid, tilts, spreads, error)
        for grid, (tilts, spreads), error in zip(grids, measured, errors, strict=True)
    ]
