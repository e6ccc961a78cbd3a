"""Folds of rows, which serve both cross-fitting and replicate weights.

Rows (or whole groups) are dealt into 32 folds. Four neighbouring folds are held out together in
cross-fitting. Replicate ``r`` scales each fold's weights by ``MULTIPLIERS[r]``, a row of a
Hadamard matrix (Fay's balanced repeated replication). Replicate 0 is the data as it is. Every
row keeps some weight, so no replicate loses a category, and a replicate moves an estimate by
about one standard error, which stands well clear of simulation noise.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import hadamard

from skshift._data import N_FOLDS, Bools, Floats, Ints, Samples, independent_units
from skshift._numerics._codes import effective_count

#: Held-out fits use 7/8 of the rows, so their residuals are near those of the whole fit.
N_SPLITS = 8
FOLDS_PER_SPLIT = N_FOLDS // N_SPLITS
#: How far a replicate moves a weight. At 1 it would drop rows, and with them rare categories. Near
#: 0 its move would drown in simulation noise. The variance is rescaled, and does not depend on it.
FAY = 0.8
#: Dealing in this order fills every split before any gets a second fold.
_DEAL = np.arange(N_FOLDS).reshape(N_SPLITS, FOLDS_PER_SPLIT).T.ravel()
#: Replicates by folds.
MULTIPLIERS = np.ones((N_FOLDS, N_FOLDS))
MULTIPLIERS[1:, _DEAL] += FAY * hadamard(N_FOLDS)[1:]
#: Standard errors of held-out loss that a more flexible fit must gain. Less lets useless terms in,
#: and more misses real curves in small samples (benchmarks.accuracy).
USUAL_MARGIN = 0.5


def assign_folds(samples: Samples, seed: int, copies: bool = False) -> Ints:
    """Deal rows, or groups, evenly into folds within each sample.

    Each sample has a deal of its own: in two sorted tables, rows in the same place are alike, and
    their errors would cancel within a fold. Exact ``copies`` share one, so that all fits agree.
    """
    if samples.folds is not None and samples.groups is None:
        return samples.folds.astype(np.int8)
    units, strata = independent_units(samples)
    folds = np.zeros(len(strata), dtype=np.int8)
    for stratum in range(3):
        members = np.flatnonzero(strata == stratum)
        comes_later = not copies and stratum != samples.is_new[0]
        rng = np.random.default_rng((seed, 1) if comes_later else seed)
        folds[members] = _DEAL[rng.permutation(len(members)) % N_FOLDS]
    return folds[units]


@dataclass(frozen=True, eq=False)
class FoldLayout:
    """What the folds are: ``n_filled`` random parts of each sample, or blocks of time.

    Then ``blocks`` says which of them hold rows, by stretch and in time order.
    """

    n_filled: int
    blocks: Bools | None = None


def block_columns(n_stretches: int) -> Ints:
    """Each block's column of the Hadamard matrix, by stretch and in time order.

    The first R replicates cannot tell columns apart that are equal modulo R. With the bits of a
    block's number reversed, those are neighbours in one stretch. So taking half of the replicates
    merges the blocks in pairs, and what is held out together is one run of time.
    """
    n_blocks = N_FOLDS // n_stretches
    backwards = [
        int(f"{block:0{n_blocks.bit_length() - 1}b}"[::-1], 2) for block in range(n_blocks)
    ]
    return np.arange(n_stretches)[:, None] + n_stretches * np.array(backwards)


def folds_of_blocks(blocks: Ints, n_stretches: int) -> tuple[Ints, FoldLayout]:
    """Each row's fold, where ``N_FOLDS`` blocks of time are the folds."""
    filled = np.bincount(blocks, minlength=N_FOLDS).reshape(n_stretches, -1) > 0
    folds = _DEAL[block_columns(n_stretches).ravel()].astype(np.int8)[blocks]
    return folds, FoldLayout(int(filled.sum(axis=1).min()), filled)


@dataclass(frozen=True, eq=False)
class FoldedRows:
    """The weights and folds of training rows, which are sorted by fold.

    With ``counts``, each row stands for that many records.
    """

    weights: Floats
    folds: Ints
    seed: int = 0
    counts: Floats | None = None

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: NDArray[Any] | slice) -> "FoldedRows":
        counts = None if self.counts is None else self.counts[rows]
        return FoldedRows(self.weights[rows], self.folds[rows], self.seed, counts)

    def effective_size(self) -> float:
        return effective_count(self.weights, self.counts)

    def thinned(self, size: int) -> slice:
        """Evenly spaced rows, at most ``size`` of them. Their order in a fold is no pattern."""
        return slice(None, None, max(1, -(-len(self) // size)))

    def splits(self) -> list[slice]:
        """The rows that are held out together."""
        bounds = np.searchsorted(self.folds, np.arange(0, N_FOLDS + 1, FOLDS_PER_SPLIT)).tolist()
        return [slice(bounds[k], bounds[k + 1]) for k in range(N_SPLITS)]

    def mean(self, values: Floats) -> float:
        return float(self.weights @ values / self.weights.sum())

    def fold_sums(self, values: Floats) -> Floats:
        return np.bincount(self.folds, values, N_FOLDS).astype(float, copy=False)

    def cell_means(self, cells: Ints, n_cells: int, values: Floats) -> Floats:
        totals = np.bincount(cells, self.weights, n_cells)
        return np.bincount(cells, self.weights * values, n_cells) / totals

    def replicate_sums(self, cells: Ints, n_cells: int, values: Floats | float = 1.0) -> Floats:
        """Weighted sums of ``values`` by cell, one row a replicate."""
        keys = self.folds.astype(np.intp) * n_cells + cells
        sums = np.bincount(keys, self.weights * values, N_FOLDS * n_cells)
        return MULTIPLIERS @ sums.reshape(N_FOLDS, n_cells)


def improves(before: Floats, after: Floats, margin: float = USUAL_MARGIN) -> bool:
    """Whether held-out loss by fold fell by more than ``margin`` standard errors.

    With g the gain in each fold, that is Σ g > margin × √Σ (g − ḡ)².
    """
    gains = (before - after)[(before != 0) | (after != 0)]
    if len(gains) < 2:
        return False
    spread = np.sqrt(np.sum((gains - gains.mean()) ** 2))
    return bool(gains.sum() > margin * spread + 1e-9 * np.abs(before).sum())
