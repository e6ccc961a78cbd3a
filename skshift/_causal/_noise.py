"""Noise around a mean, with a size and a shape that follow the parents."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skshift._causal._quantiles import QuantileTable
from skshift._data import Column, Floats, Ints, Parents
from skshift._learners import MeanFit, fit_scale
from skshift._numerics import FoldedRows, quantile_bins

#: Fewer rows cannot show how the noise follows the parents.
_MIN_MODELLED_ROWS = 60
#: The rows of a stratum, which are all the values that it can draw. There are rows^0.3 strata, or
#: rows^0.4 for coarse values, up to a limit. More follow the shape closely but draw its tails
#: poorly (the 95th percentile in benchmarks.accuracy).
_ROWS_PER_STRATUM, _GROWTH, _COARSE_GROWTH, _MAX_STRATA = 50, 0.3, 0.4, 64
#: The shape follows a source if bands of the noise, cut at these levels, depend on this many of its
#: bins at this z-score, in this many rows. The z is high because every source is tried.
_BANDS, _CHECK_BINS, _CLEAR_Z, _CHECK_ROWS = (0.05, 0.2, 0.4, 0.6, 0.8, 0.95), 6, 4, 8_192
#: The size of additive noise is held above this quantile of its fit. Dividing by a size near 0
#: would make wild residuals, which other rows then draw.
_LEAST_SIZE = 0.01


@dataclass(frozen=True, eq=False)
class _Strata:
    """Rows with one shape of noise: bins of a number, or levels of a category."""

    source: int
    edges: Floats | None
    lookup: Ints | None = None

    @classmethod
    def of(cls, source: int, column: Column, n_strata: int) -> "_Strata":
        if not column.is_categorical:
            return cls(source, quantile_bins(column.values, n_strata))
        counts = np.bincount(column.values, minlength=column.n_levels + 1)
        # Rare and unseen levels share a stratum, with the smallest full level if they are few.
        own = counts >= _ROWS_PER_STRATUM
        if own.any() and counts[~own].sum() < _ROWS_PER_STRATUM:
            own[np.where(own, counts, counts.max() + 1).argmin()] = False
        return cls(source, None, np.where(own, np.cumsum(own), 0))

    def __call__(self, sources: Sequence[NDArray[Any]]) -> Ints:
        if self.lookup is not None:
            return self.lookup[sources[self.source]]
        assert self.edges is not None
        return np.searchsorted(self.edges, sources[self.source])


def _dependence(strata: Ints, bands: Ints) -> float:
    """The chi-squared statistic of strata against bands of the noise, as a z-score."""
    table = np.bincount(strata * 8 + bands, minlength=8 * (strata.max() + 1)).reshape(-1, 8)
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    freedom = max(1, (table.shape[0] - 1) * (table.shape[1] - 1))
    return float((np.sum((table - expected) ** 2 / expected) - freedom) / np.sqrt(2 * freedom))


def _shape_source(sources: Sequence[Column], standard: Floats, rows: FoldedRows) -> int | None:
    """Which of the sources the noise's shape follows most clearly, if any."""
    some = rows.thinned(_CHECK_ROWS)
    sample = standard[some]
    bands = np.searchsorted(np.quantile(sample, _BANDS), sample)
    scores = []
    for source in sources:
        column = source.take(some)
        scores.append(_dependence(_Strata.of(0, column, _CHECK_BINS)([column.values]), bands))
    return int(np.argmax(scores)) if max(scores) > _CLEAR_Z else None


class Noise:
    """``scale(parents, mean) * z``, with ``z`` drawn from the held-out residuals of like rows.

    Rows are alike if they share a stratum of whichever of the parents, the mean and the scale
    says most about the shape. With ``coarse`` values, such as small counts, that is the mean:
    a residual then moves only to a mean near its own, and lands near a possible value.
    """

    def __init__(
        self, parents: Sequence[Column], y: Floats, fit: MeanFit, rows: FoldedRows, coarse: bool
    ) -> None:
        residuals, self._origin = y - fit.held_out, fit.origin
        sources = [*parents, Column("mean", self._level(fit.fitted))]
        self._scale, self._strata = None, None
        strata: Ints = np.zeros(len(y), dtype=np.intp)
        if len(y) >= _MIN_MODELLED_ROWS:
            scale = fit_scale(sources, np.abs(residuals), rows)
            if scale is not None:
                self._scale = scale.predictor
                # Noise that multiplies shrinks with its mean; any other keeps a least size.
                least = np.quantile(scale.fitted, _LEAST_SIZE if fit.origin is None else 0.0)
                self._least = max(least, 1e-4 * scale.fitted.mean())
                sources.append(Column("scale", np.maximum(scale.fitted, self._least)))
                residuals = residuals / sources[-1].values
            source = len(parents) if coarse else _shape_source(sources, residuals, rows)
            if source is not None:
                n_strata = min(
                    len(y) // _ROWS_PER_STRATUM,
                    int(len(y) ** (_COARSE_GROWTH if coarse else _GROWTH)),
                )
                self._strata = _Strata.of(
                    source, sources[source], max(1, min(n_strata, _MAX_STRATA))
                )
                strata = self._strata([column.values for column in sources])
        self._table = QuantileTable(residuals, strata, rows)
        self._table.centre(same_size=self._scale is not None)
        self.cost = 5.0 + (10 + self._scale.cost if self._scale else 0) + 20 * bool(self._strata)

    def _level(self, mean: Floats) -> Floats:
        """The mean on its link's scale, where noise that is a power of it is linear."""
        if self._origin is None:
            return mean
        return np.log(np.maximum(np.abs(mean - self._origin), 1e-300))

    def _locate(self, parents: Parents, mean: Floats, n_replicates: int) -> tuple[Any, Ints | None]:
        sources = [*parents, self._level(mean)]
        scale: Floats | float = 1.0
        if self._scale is not None:
            sources.append(np.maximum(self._scale.predict(sources, n_replicates), self._least))
            scale = sources[-1]
        return scale, None if self._strata is None else self._strata(sources)

    def draw(self, parents: Parents, mean: Floats, u: Floats, n_replicates: int) -> Floats:
        scale, strata = self._locate(parents, mean, n_replicates)
        standard = self._table.draw(strata, u, n_replicates)
        return standard if self._scale is None else scale * standard

    def ranks(self, parents: Parents, mean: Floats, y: Floats, gap: float) -> tuple[Floats, Floats]:
        """A value on a lattice ties with all that would be rounded to it."""
        scale, strata = self._locate(parents, mean, 1)
        low, high = ((y - mean + side * gap / 2) / scale for side in (-1, 1))
        return self._table.ranks(strata, low, high)
