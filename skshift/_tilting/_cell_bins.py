"""A mechanism's rows by cell and by bin of the residual.

Bins are even, and as narrow as the strongest tilt needs for the Taylor series of ``_sums``.
"""

from dataclasses import dataclass

import numpy as np

from skshift._data import Floats, Ints
from skshift._numerics import totals_by
from skshift._tilting._mechanism import TiltedMechanism
from skshift._tilting._sums import N_TERMS, BinnedRows, series, sorted_base, taylor

#: The most that ξ × a bin's width may be. The series is then right to 1e-8 at a bin's edge, and
#: much better on average (tests/tilting/test_mechanisms.py compares it with the rows).
_WIDEST = 0.5
#: The tilts, in standard units, that bins may be made for, and the margin on the one that some rows
#: show to be enough. They change only time.
_STRENGTHS, _MARGIN = 1.5 * 1.3 ** np.arange(16), 1.25
#: The most bins across the residuals, which keeps exp(ξ r) within range; the most in all cells, so
#: that keys fit 16 bits; and the most of those for all targets together, which bounds memory.
_MAX_ACROSS, _MAX_BINS, _MAX_ENTRIES = 1_200, 60_000, 5_000_000
#: The rows that show how strong a tilt is needed. It changes only time.
_SOME_ROWS = 8_192


@dataclass(frozen=True, eq=False)
class CellBins:
    """The bins that hold rows: the cell of each, and its place among the ``centres``."""

    rows: BinnedRows
    cells: Ints
    places: Ints
    centres: Floats
    #: The cells of the mechanism that hold weight, which are numbered anew here.
    kept: Ints
    strongest: float

    @classmethod
    def of(cls, mechanism: TiltedMechanism, base: Floats, shifts: Floats) -> "CellBins | None":
        """Bin the rows for these shifts of the mean residual; None if that takes too many bins."""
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
        """Return exp(ξ centre) by place, and by cell the tilted sums of each v and of v r."""
        exponent = xi[:, None] * self.centres
        tilt = np.exp(exponent - exponent.max(axis=1, keepdims=True))
        flat, shape = table.reshape(len(table), -1), (len(xi), *table.shape[1:])
        plain, moved = ((one @ flat).reshape(shape) for one in (tilt, tilt * self.centres))
        powers = taylor(xi)
        return tilt, series(powers, plain), series(powers, moved) + series(powers, plain[..., 1:])


def _strength(mechanism: TiltedMechanism, shifts: Floats) -> float:
    """Return a tilt under which some rows, each within its cell, pass the furthest shifts."""
    some = slice(None, None, len(mechanism.base) // _SOME_ROWS + 1)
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
