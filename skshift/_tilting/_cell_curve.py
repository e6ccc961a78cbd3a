"""All targets for one mechanism at once, from sums over bins of the residual within each cell.

It gives the weights of ``_chain`` for one quantity, and touches the rows only to sum them. Where
bins cannot reach the targets, the rows are left to do the work.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from skshift._data import Floats
from skshift._numerics import totals_by
from skshift._scoring import MeanScore
from skshift._tilting._cell_bins import CellBins
from skshift._tilting._grid import Grid, weighted_mean
from skshift._tilting._intervals import LEVERAGE_CAP, TAIL_ROWS, ScoreSpread, describe_tail
from skshift._tilting._mechanism import TiltedMechanism
from skshift._tilting._probe import RegressionProbe
from skshift._tilting._source import RowSource
from skshift._tilting._sums import (
    N_TERMS,
    BinSums,
    Terms,
    by_power,
    power_sums,
    powers_of,
    taylor,
)
from skshift._tilting._tilts import NO_VARIANCE, Tilts, shift_rows

#: The rungs of the ladder that Newton's steps start from, and the most steps. They bound time.
_RUNGS, _MAX_STEPS = 25, 8
#: A target is met within this many standard deviations of the residual, which is stricter than the
#: rows' `TOLERANCE`.
_MET = 1e-10


class CellCurve:
    """The tilts of one mechanism to many targets, and any mean score under them.

    ``shifts`` are the targets for the mean of ``moved``: the quantity less its own mean, in the
    residuals' units, and 0 where it is missing. It comes with the origin of its ``sums``.
    """

    def __init__(
        self,
        mechanism: TiltedMechanism,
        bins: CellBins,
        sums: BinSums,
        moved: tuple[Floats, float],
        shifts: Floats,
    ) -> None:
        self._mechanism, self._bins, self._sums, self._shifts = mechanism, bins, sums, shifts
        self._moved, self._origin = moved
        lacking = totals_by(
            mechanism.cells[mechanism.missing[0]],
            mechanism.base[mechanism.missing[0]],
            len(mechanism.mass),
        )
        self._present = 1.0 * (lacking[bins.kept] == 0)
        self._table = bins.table([by_power(sums, 1), by_power(sums, 1, (1,))])
        self._total = sums[1, ()].sum()
        self._mass = self._table[:, :, 0, 0].sum(axis=0) / self._total

    def _at(self, xi: Floats) -> tuple[Floats, Floats]:
        """Set the tilts. Return the mean of the quantity under each, and its derivative by ξ."""
        self._xi = xi
        self._tilt, plain, moved = self._bins.tilted(xi, self._table)
        self._normaliser = plain[..., 0]
        self._of_moved = plain[..., 1] / self._normaliser
        self._of_residual = moved[..., 0] / self._normaliser
        covariances = moved[..., 1] / self._normaliser - self._of_moved * self._of_residual
        self._slope = covariances @ self._mass
        return self._of_moved @ self._mass + self._origin, self._slope

    def solve(self, xi: Floats | None) -> bool:
        """Find each ξ, unless they are given. Return whether the bins could do so."""
        strongest = self._bins.strongest
        if xi is not None:
            self._at(np.nan_to_num(xi).clip(-strongest, strongest))
            return bool((np.abs(xi) <= strongest).all())
        ladder = np.linspace(-strongest, strongest, _RUNGS)
        means, slopes = self._at(ladder)
        if (np.diff(means) <= 0).any() or (slopes <= 0).any():
            return False
        xi = CubicHermiteSpline(means, ladder, 1 / slopes)(self._shifts.clip(means[0], means[-1]))
        xi[self._shifts == 0] = 0
        for _ in range(_MAX_STEPS):
            means, slopes = self._at(xi.clip(-strongest, strongest))
            if np.abs(means - self._shifts).max() <= _MET:
                return True
            xi = self._xi - (means - self._shifts) / np.maximum(slopes, NO_VARIANCE)
        return False

    def describe(self) -> dict[str, Floats]:
        """Return the fields of ``Tilts``, in standard units, and prepare what every spread needs.

        A bin's rows count as equally heavy, at the root of their factors' mean square.
        """
        bins, xi, sums = self._bins, self._xi, self._sums
        counts, weight = sums[0, ()][:-1], sums[1, ()][:-1] / self._total
        squares = by_power(sums, 2)[:, :N_TERMS]
        scaled = self._total * self._mass / self._normaliser
        factors = np.sqrt(taylor(2 * xi) @ (squares / squares[:, :1]).T)
        factors *= self._tilt[:, bins.places] * scaled[:, bins.cells]
        position = bins.centres[bins.places] + sums[1, (0,)][:-1] / sums[1, ()][:-1]
        away = np.square(position - self._of_residual[:, bins.cells])
        variance = np.maximum((factors * away) @ weight, NO_VARIANCE)
        row_weight = factors * (weight / counts)
        leverage = row_weight * (1 + away / variance[:, None])
        share = np.minimum(row_weight / self._mass[bins.cells], LEVERAGE_CAP)
        self._inflation = 1 / (1 - np.minimum(leverage, LEVERAGE_CAP)) / self._total
        self._hidden = factors * share / (1 - share) / self._total
        self._scale = powers_of(factors / (1 - share) * self._inflation)
        parts = np.abs((factors - 1) * position)
        carrying = shift_rows(parts @ weight, parts**2 @ squares[:, 0] / self._total**2, np.ones(1))
        top = np.maximum(xi * bins.centres[0], xi * bins.centres[-1])
        self._logs = logs = top[:, None] - np.log(scaled)
        factor_squares = factors * factors
        second = factor_squares @ squares[:, 0]
        return {
            "xi": xi[:, None],
            "kl": np.maximum((xi[:, None] * self._of_residual - logs) @ self._mass, 0),
            "ess": self._total**2 / second,
            "variance_ess": second**2 / (factor_squares**2 @ sums[4, ()][:-1]),
            "crowding": (factor_squares * share) @ squares[:, 0] / second,
            "leverage": leverage.max(axis=1),
            "shift_rows": np.where(xi == 0, np.nan, carrying),
            **describe_tail(_heaviest(factors, counts) / counts.sum()),
        }

    def measure(self, score: MeanScore, origin: Floats, sums: BinSums, spread: bool) -> ScoreSpread:
        """Return the score at each target, from the sums of its terms taken from ``origin``.

        The first term is the quantity. With y = gradient · terms − β × the quantity, and ȳ its
        tilted mean in the cell, ``ChainRows`` gives a row the effect b [f (y − ȳ) + ȳ − overall].
        Rows that lack the quantity have no target: their cells are not present.
        """
        bins, terms = self._bins, range(2, len(origin) + 2)
        sums = {**self._sums, **sums}
        table = bins.table([by_power(sums, 1, (term,)) for term in terms])
        _, plain, moved = bins.tilted(self._xi, table)
        in_cells = plain / self._normaliser[..., None]
        means = self._mass @ in_cells + origin
        value, blank = score.combine(means), np.full(len(means), np.nan)
        if not spread:
            return ScoreSpread(value, blank, blank)
        gradient = score.gradient(means)
        covariances = moved / self._normaliser[..., None] - in_cells * self._of_residual[..., None]
        beta = (gradient * (self._mass @ covariances)).sum(axis=1) / self._slope
        level = np.einsum("tcj,tj->tc", in_cells, gradient) - beta[:, None] * self._of_moved
        between = (
            level + (beta * self._shifts / (self._mass @ self._present))[:, None] * self._present
        )
        between -= (between @ self._mass)[:, None]
        of_bins = level[:, bins.cells]
        constant = between[:, bins.cells] * self._inflation - of_bins * self._scale[1]
        coefficients = np.column_stack([-beta, gradient])
        sums = {monomial: own[:-1] for monomial, own in sums.items()}
        squares, cubes = power_sums(constant, self._scale, coefficients, sums, first=1)
        linear = self._hidden @ np.array([sums[1, (term,)] for term in (1, *terms)]).T
        drift = (linear * coefficients).sum(axis=1) - (self._hidden * of_bins) @ sums[1, ()]
        found = ScoreSpread.from_sums(value, squares, cubes, drift)
        if self._mechanism.cells_suffice:
            return found
        rows = self._probe.rows
        variables = np.vstack(
            [
                self._moved[rows] - self._origin,
                np.array([term[rows] for term in score.terms]) - origin[:, None],
            ]
        )
        kept = self._probe.variance_kept(variables, coefficients, level, between, squares)
        return replace(found, error=found.error * np.sqrt(kept))

    @cached_property
    def _probe(self) -> RegressionProbe:
        return RegressionProbe(self._mechanism, self._bins.kept, self._xi, self._logs)


def _heaviest(factors: Floats, counts: Floats) -> Floats:
    """Return the factors of the heaviest rows in falling order, given those of bins by target."""
    size = min(TAIL_ROWS, factors.shape[1])
    found = np.empty((len(factors), min(TAIL_ROWS, int(counts.sum()))))
    repeats = np.minimum(counts, TAIL_ROWS).astype(int)
    for row, own, top in zip(
        found, factors, np.argpartition(factors, -size)[:, -size:], strict=True
    ):
        row[:] = np.sort(own[top].repeat(repeats[top]))[::-1][: len(row)]
    return found


def curve_in_cells(
    source: RowSource,
    grid: Grid,
    scores: Mapping[int, MeanScore],
    spread: bool,
    solved: Tilts | None,
) -> tuple[Tilts | None, dict[int, ScoreSpread]]:
    """Solve and measure a curve through a graph; or do nothing, if bins cannot."""
    (quantity,) = grid.moved
    mechanism = source.mechanism(grid.moved, grid.causes[quantity.column].parents)
    values, scale, missing = (
        quantity.values(source.columns),
        mechanism.scales[0],
        mechanism.missing[0],
    )
    if not scale or np.isnan(grid.targets).any():
        return solved, {}
    mean, present = weighted_mean(values, source.base), mechanism.base @ ~missing
    moved = (values - mean) / scale
    moved[missing] = 0
    shifts = (grid.targets[:, 0] - mean) / scale * present
    shifts[np.abs(shifts) < _MET] = 0
    bins = CellBins.of(mechanism, source.base, shifts)
    if bins is None:
        return solved, {}
    terms = Terms([[moved], *([moved, *score.terms] for score in scores.values())])
    of_weights, of_moved, *of_scores = bins.rows.sums(terms, spread)
    curve = CellCurve(mechanism, bins, of_weights | of_moved, (moved, terms.origins[0]), shifts)
    if not curve.solve(None if solved is None else solved.xi[:, 0] * scale):
        return solved, {}
    found = curve.describe()
    found |= {"xi": found["xi"] / scale, "achieved": grid.targets}
    everywhere = np.ones(len(shifts), bool)
    spreads = {
        key: curve.measure(score, terms.origin(at + 1)[1:], of_scores[at], spread)
        for at, (key, score) in enumerate(scores.items())
    }
    return solved or Tilts.of(grid.targets, everywhere, ~everywhere, found), spreads
