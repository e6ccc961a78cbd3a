"""The variance behind every default interval: Fay's balanced repeated replication.

Let z_f be what fold f adds to an estimate's error. Replicate r multiplies that fold's weights by
1 + FAY × H[r, f], for a Hadamard matrix H, and so moves the estimate by m_r = FAY × Σ_f H[r, f]
z_f. The rows of H are orthogonal, so that the mean of m_r² / FAY² over r ≥ 1 is F / (F − 1) × Σ
(z_f − z̄)²: the usual variance of a sum over F independent folds (Judkins, 1990, "Fay's method for
variance estimation").
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import hadamard

from skshift._data import N_FOLDS, Bools, Floats
from skshift._numerics._block_errors import choose_blocks, merged
from skshift._numerics._dependence import Dependence, strongest
from skshift._numerics._estimate import Estimate, freedom_of
from skshift._numerics._folds import FAY, FoldLayout, block_columns

#: The degrees of freedom of simulation noise, which comes from four batches or more.
_NOISE_FREEDOM = 3
#: Taking noise out of a variance leaves at least this share, as the subtraction is noisy itself.
#: Less could give intervals of no width, and more would widen those of cheap simulations (the
#: columns "coverage" and "width" of benchmarks.coverage).
_LEAST_SIGNAL = 0.2


@dataclass(frozen=True, eq=False)
class Replicated:
    """Quantities whose errors follow them through any linear combination.

    ``moves[run, quantity, r]`` is how replicate r + 1 of the rows' weights moves a quantity, in
    two runs on independent draws. The squares of a row of ``noise`` add up to the variance that
    simulation gives the value itself.
    """

    values: Floats
    moves: Floats
    noise: Floats

    @classmethod
    def exact(cls, values: Floats, n_replicates: int) -> "Replicated":
        size = len(values)
        return cls(values, np.zeros((2, size, n_replicates - 1)), np.zeros((size, 0)))

    @classmethod
    def of_runs(cls, runs: Floats) -> "Replicated":
        """From two runs of shape (quantities, replicates), whose replicate 0 is the estimate."""
        noise = (runs[0, :, :1] - runs[1, :, :1]) / 2
        return cls(runs[:, :, 0].mean(axis=0), runs[:, :, 1:] - runs[:, :, :1], noise)

    @property
    def n_replicates(self) -> int:
        return self.moves.shape[2] + 1

    @property
    def spread(self) -> float:
        """The typical standard error of a quantity."""
        products = self.moves[0] * self.moves[1]
        return float(np.sqrt(abs(products.sum()) / max(products.size, 1)) / FAY)

    def combine(self, coefficients: Floats) -> "Replicated":
        return Replicated(*(coefficients @ x for x in (self.values, self.moves, self.noise)))

    def __add__(self, other: "Replicated") -> "Replicated":
        """Both share the rows, but not their draws."""
        noise = np.hstack([self.noise, other.noise])
        return Replicated(self.values + other.values, self.moves + other.moves, noise)

    def first(self, n_replicates: int) -> "Replicated":
        """The same with fewer replicates, counting the estimate itself."""
        return Replicated(self.values, self.moves[..., : n_replicates - 1], self.noise)

    def estimate(self, layout: FoldLayout, dependences: Sequence[Dependence]) -> Estimate:
        """The sampling variance plus simulation noise.

        Where the folds are blocks of time, ``dependences`` are those of the quantities' own rows.
        """
        if layout.blocks is None:
            sampling = self._sampling(min(layout.n_filled, self.n_replicates), 1)
        else:
            sampling = self._in_time(layout.blocks, dependences)
        return sampling.widened(np.sum(self.noise**2, axis=1), _NOISE_FREEDOM)

    def _in_time(self, filled: Bools, dependences: Sequence[Dependence]) -> Estimate:
        """Fewer replicates merge neighbouring blocks: see ``block_columns``."""
        n_stretches, moves = len(filled), self.moves.copy()
        # The first replicate weighs one stretch against the other, which is no sampling error.
        moves[..., : n_stretches - 1] = 0.0
        most = min(self.n_replicates, N_FOLDS) // n_stretches
        columns = block_columns(n_stretches)[:, :: filled.shape[1] // most]
        effects = (moves.mean(axis=0) @ hadamard(self.n_replicates)[1:])[:, columns]
        variances, freedom = np.empty((2, len(self.values)))
        worst = strongest(dependences)
        for k, dependence in enumerate(dependences):
            count, excess = choose_blocks(effects[k], merged(filled, most) > 0, dependence, worst)
            own = Replicated(self.values[k, None], moves[:, k, None], self.noise[k, None])
            n_filled = np.count_nonzero(merged(filled, count), axis=1).min()
            found = own.first(count * n_stretches)._sampling(n_filled, n_stretches)
            variances[k], freedom[k] = excess * found.variances[0], found.freedom[0]
        return Estimate(self.values, variances, freedom)

    def _sampling(self, n_filled: int, n_strata: int) -> Estimate:
        """The variance of a sum over strata, in each of which the replicates tell so many folds."""
        # Scaling keeps fourth powers finite in any units.
        unit = np.abs(self.moves).max(axis=(0, 2), initial=0.0)[:, None]
        first, second = self.moves / np.where(unit > 0, unit, 1)

        # 1. The two runs see the same moves m under independent noises, so the mean of their
        #    product, which is total − unshared, estimates the mean of m².
        total = np.mean((first + second) ** 2, axis=1) / 4
        unshared = np.mean((first - second) ** 2, axis=1) / 4
        signal = np.maximum(total - unshared, _LEAST_SIGNAL * total)

        # 2. R replicates give R / (R − 1) × Σ z², where a stratum of F folds calls for F / (F − 1).
        few = n_filled / max(n_filled - 1, 1) * (self.n_replicates - 1) / self.n_replicates
        variances = few * signal * (unit[:, 0] / FAY) ** 2

        # 3. Transforming back gives the folds' own effects z, and their degrees of freedom. Noise
        #    lowers those: var(total − unshared) is 2 (total² + unshared²) / ν, against 2 signal² /
        # ν.
        effects = (first + second) @ hadamard(self.n_replicates)[1:]
        most = max(1, n_strata * (n_filled - 1))
        freedom = np.minimum(freedom_of(effects**2), most)
        freedom *= signal**2 / np.maximum(total**2 + unshared**2, 1e-300)
        return Estimate(self.values, variances, np.maximum(freedom, min(most, 2)))
