"""All targets for one mechanism at once, from sums over bins of the residual within each cell.

It gives the weights of ``_chain`` for one quantity, and touches the rows only to sum them. Bins are
even, and as narrow as the strongest tilt needs for the Taylor series of ``_sums``. Where that would
take too many, the rows are left to do the work.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from skshift._data import Floats, Ints
from skshift._numerics import totals_by
from skshift._scoring import MeanScore
from skshift._tilting._grid import Grid, weighted_mean
from skshift._tilting._intervals import LEVERAGE_CAP, TAIL_ROWS, ScoreSpread, describe_tail
from skshift._tilting._mechanism import TiltedMechanism
from skshift._tilting._source import RowSource
from skshift._tilting._sums import (
    N_TERMS,
    BinnedRows,
    BinSums,
    Terms,
    by_power,
    power_sums,
    powers_of,
    series,
    sorted_base,
    taylor,
)
from skshift._tilting._tilts import NO_VARIANCE, Tilts, shift_rows

#: The most that ξ × a bin's width may be. The series is then right to 1e-8 at a bin's edge, and much
#: better on average (tests/tilting/test_mechanisms.py compares it with the rows).
_WIDEST = 0.5
#: The tilts, in standard units, that bins may be made for, and the margin on the one that some rows
#: show to be enough. They change only time.
_STRENGTHS, _MARGIN = 1.5 * 1.3 ** np.arange(16), 1.25
#: The most bins across the residuals, which keeps exp(ξ r) within range; the most in all cells, so
#: that keys fit 16 bits; and the most of those for all targets together, which bounds memory.
_MAX_ACROSS, _MAX_BINS, _MAX_ENTRIES = 1_200, 60_000, 5_000_000
#: The rungs of the ladder that Newton's steps start from, and the most steps. They bound time.
_RUNGS, _MAX_STEPS = 25, 8
#: A target is met within this many standard deviations of the residual, which is stricter than the
#: rows' `TOLERANCE`.
_MET = 1e-10
#: The rows that show how strong a tilt is needed, and how much the parents explain within cells.
#: With this many the latter, which is under two fifths of a variance, is known to a few percent.
_SOME_ROWS = 8_192
#: So that an outlier among those rows cannot pass for precision, no more than this is taken off.
_MOST_EXPLAINED = 0.5


@dataclass(frozen=True, eq=False)
class _CellBins:
    """The bins that hold rows: the cell of each, and its place among the ``centres``."""

    rows: BinnedRows
    cells: Ints
    places: Ints
    centres: Floats
    #: The cells of the mechanism that hold weight, which are numbered anew here.
    kept: Ints
    strongest: float

    @classmethod
    def of(cls, mechanism: TiltedMechanism, base: Floats, shifts: Floats) -> "_CellBins | None":
        residuals, n_cells = mechanism.residuals[0], len(mechanism.mass)
        strongest = _MARGIN * _strength(mechanism, shifts)
        counted = base > 0
        residuals = residuals if counted.all() else np.where(counted, residuals, 0)
        width, low = _WIDEST / strongest, residuals.min()
        across = (residuals.max() - low) / width + 1 if width else np.inf
        if across > _MAX_ACROSS or across * n_cells > min(_MAX_BINS, _MAX_ENTRIES / len(shifts)):
            return None
        across = int(across) + 1
        keys = ((residuals - low) * (1 / width)).astype(np.uint16)
        keys += (mechanism.cells * across).astype(np.uint16)
        keys[~counted] = n_cells * across
        order = np.argsort(keys, kind="stable")
        counts = np.bincount(keys, minlength=n_cells * across + 1)
        used = np.flatnonzero(counts[:-1])
        counts = np.append(counts[used], counts[-1])
        kept, cells = np.unique(used // across, return_inverse=True)
        filled, places = np.unique(used % across, return_inverse=True)
        centres = low + (filled + 0.5) * width
        distances = residuals.take(order) - np.repeat(np.append(centres[places], 0), counts)
        rows = BinnedRows(order, counts, distances, sorted_base(base, order), first=1)
        return cls(rows, cells, places, centres, kept, strongest)

    def table(self, sums: list[Floats]) -> Floats:
        """Lay sums by bin and power out by place, cell, variable and power."""
        table = np.zeros((len(self.centres), len(self.kept), len(sums), N_TERMS - 1))
        for variable, own in enumerate(sums):
            table[self.places, self.cells, variable] = own[:, : N_TERMS - 1]
        return table

    def tilted(self, xi: Floats, table: Floats) -> tuple[Floats, Floats, Floats]:
        """Return exp(ξ centre) by place; and by cell the tilted sums of each variable v, and of v r."""
        exponent = xi[:, None] * self.centres
        tilt = np.exp(exponent - exponent.max(axis=1, keepdims=True))
        flat, shape = table.reshape(len(table), -1), (len(xi), *table.shape[1:])
        plain, moved = ((one @ flat).reshape(shape) for one in (tilt, tilt * self.centres))
        powers = taylor(xi)
        return tilt, series(powers, plain), series(powers, moved) + series(powers, plain[..., 1:])


def _some_rows(n_rows: int) -> slice:
    return slice(None, None, n_rows // _SOME_ROWS + 1)


def _strength(mechanism: TiltedMechanism, shifts: Floats) -> float:
    """Return a tilt under which some of the rows, each within its cell, pass the furthest shifts."""
    some = _some_rows(len(mechanism.base))
    residuals, cells, base = (
        mechanism.residuals[0, some],
        mechanism.cells[some],
        mechanism.base[some],
    )
    mass, needed = totals_by(cells, base / (base.sum() or 1)), []
    for sign, shift in ((-1, -shifts.min()), (1, shifts.max())):
        rise = sign * residuals
        for strength in _STRENGTHS:
            weights = base * np.exp(strength * (rise - rise.max()))
            means = totals_by(cells, weights * rise) / np.maximum(totals_by(cells, weights), 1e-300)
            if mass @ means >= shift:
                break
        needed.append(strength)
    return float(max(needed))


class CellCurve:
    """The tilts of one mechanism to many targets, and any mean score under them.

    ``shifts`` are the targets for the mean of ``moved``: the quantity less its own mean, in the
    residuals' units, and 0 where it is missing.
    """

    def __init__(self, bins: _CellBins, sums: BinSums, origin: float, shifts: Floats) -> None:
        self._bins, self._sums, self._origin, self._shifts = bins, sums, origin, shifts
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
        self._spread = totals_by(bins.cells, weight * position**2) / self._mass
        parts = np.abs((factors - 1) * position)
        carrying = shift_rows(parts @ weight, parts**2 @ squares[:, 0] / self._total**2, np.ones(1))
        top = np.maximum(xi * bins.centres[0], xi * bins.centres[-1])
        logs = top[:, None] - np.log(scaled)
        factor_squares = factors * factors
        second = factor_squares @ squares[:, 0]
        return {
            "xi": xi[:, None],
            "kl": np.maximum((xi[:, None] * self._of_residual - logs) @ self._mass, 0),
            "ess": self._total**2 / second,
            "variance_ess": second**2 / (factor_squares**2 @ sums[4, ()][:-1]),
            "leverage": leverage.max(axis=1),
            "shift_rows": np.where(xi == 0, np.nan, carrying),
            **describe_tail(_heaviest(factors, counts) / counts.sum()),
        }

    def measure(
        self, score: MeanScore, origin: Floats, sums: BinSums, present: Floats, spread: bool
    ) -> tuple[ScoreSpread, Floats]:
        """Return the score at each target, and the coefficients of its terms in a row's effect.

        The first term is the quantity. With y = gradient · terms − β × the quantity, and ȳ its
        tilted mean in the cell, ``ChainRows`` gives a row the effect b [f (y − ȳ) + ȳ − overall].
        Rows that lack the quantity have no target: their cells are not ``present``.
        """
        bins, terms = self._bins, range(2, len(origin) + 2)
        sums = {**self._sums, **sums}
        table = bins.table([by_power(sums, 1, (term,)) for term in terms])
        _, plain, moved = bins.tilted(self._xi, table)
        in_cells = plain / self._normaliser[..., None]
        means = self._mass @ in_cells + origin
        value, blank = score.combine(means), np.full(len(means), np.nan)
        if not spread:
            return ScoreSpread(value, blank, blank), blank
        gradient = score.gradient(means)
        covariances = moved / self._normaliser[..., None] - in_cells * self._of_residual[..., None]
        beta = (gradient * (self._mass @ covariances)).sum(axis=1) / self._slope
        level = np.einsum("tcj,tj->tc", in_cells, gradient) - beta[:, None] * self._of_moved
        between = level + (beta * self._shifts / (self._mass @ present))[:, None] * present
        between -= (between @ self._mass)[:, None]
        level = level[:, bins.cells]
        constant = between[:, bins.cells] * self._inflation - level * self._scale[1]
        coefficients = np.column_stack([-beta, gradient])
        sums = {monomial: of_bins[:-1] for monomial, of_bins in sums.items()}
        squares, cubes = power_sums(constant, self._scale, coefficients, sums, first=1)
        linear = np.array([sums[1, (term,)] for term in (1, *terms)]).T
        drift = (self._hidden @ linear * coefficients).sum(axis=1) - self._hidden * level @ sums[
            1, ()
        ]
        return ScoreSpread.from_sums(value, squares, cubes, drift), coefficients

    def gain_of_regression(
        self, mechanism: TiltedMechanism, terms: Floats, coefficients: Floats
    ) -> Floats:
        """Return the variance that fitting the parents' regression takes off a score's.

        The fit adds −b ξ r h to a row's effect, where h is what the parents explain of y within its
        cell under the tilt. To first order h = h₀ + ξ k, with h₀ the regression of y and k that of
        y r. This lowers the variance by Σ b² [h² (2 ξ E_f[r] − ξ² E[r²]) + 2 ξ h k].
        """
        some, xi = _some_rows(len(mechanism.base)), self._xi[:, None]
        centred = terms - (terms @ mechanism.base)[:, None]
        explained = mechanism.explained(
            np.vstack([centred, centred * mechanism.residuals[0]]), some
        )
        weights = mechanism.base[some] ** 2
        weights *= mechanism.base @ mechanism.base / (weights.sum() or 1)
        cells, size = mechanism.cells[some], len(mechanism.mass)
        products = np.array(
            [[totals_by(cells, a * b, size) for b in explained] for a in weights * explained]
        )
        products = products[..., self._bins.kept]
        h, k = (
            np.hstack([coefficients, xi * coefficients]),
            np.hstack([0 * coefficients, coefficients]),
        )
        squares, crossed = (np.einsum("ti,tj,ijc->tc", h, other, products) for other in (h, k))
        return (
            squares * (2 * xi * self._of_residual - xi**2 * self._spread) + 2 * xi * crossed
        ).sum(axis=1)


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
    bins = _CellBins.of(mechanism, source.base, shifts)
    if bins is None:
        return solved, {}
    terms = Terms([[moved], *([moved, *score.terms] for score in scores.values())])
    of_weights, of_moved, *of_scores = bins.rows.sums(terms, spread)
    curve = CellCurve(bins, of_weights | of_moved, terms.origins[0], shifts)
    if not curve.solve(None if solved is None else solved.xi[:, 0] * scale):
        return solved, {}
    found = curve.describe()
    found |= {"xi": found["xi"] / scale, "achieved": grid.targets}
    everywhere = np.ones(len(shifts), bool)
    has_value = 1.0 * (totals_by(mechanism.cells, mechanism.base * missing)[bins.kept] == 0)
    spreads = {}
    for at, (key, score) in enumerate(scores.items()):
        origin = terms.origin(at + 1)[1:]
        own, coefficients = curve.measure(score, origin, of_scores[at], has_value, spread)
        if spread and not mechanism.cells_suffice:
            gain = curve.gain_of_regression(
                mechanism, np.vstack([moved, score.terms]), coefficients
            )
            variance = own.error**2
            own = replace(
                own, error=np.sqrt(variance - np.minimum(gain, _MOST_EXPLAINED * variance))
            )
        spreads[key] = own
    return solved or Tilts.of(grid.targets, everywhere, ~everywhere, found), spreads
