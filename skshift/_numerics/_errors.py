"""Estimates with their sampling error and simulation noise, and the variance of both."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import hadamard
from scipy.special import stdtrit

from skshift._data import Floats
from skshift._numerics._folds import FAY, N_FOLDS

#: The degrees of freedom of simulation noise, which comes from four batches or more.
_NOISE_FREEDOM = 3
#: Taking noise out of a variance leaves at least this share, as the subtraction is noisy itself.
_LEAST_SIGNAL = 0.2


def step_variance(step: float, spread: float) -> float:
    """What steps in a statistic add to its variance, given the ``spread`` of its smoothed value.

    A value that lies near a step lands on either side of it, in the sample and in truth.
    """
    return min(step**2 / 6, step * spread)


def freedom_of(squares: Floats) -> Floats:
    """The degrees of freedom of Σ z² along the last axis: 2 (Σ z²)² / (Σ z⁴ − (Σ z²)² / n).

    They are about n for n normal z, and fall to 2 where a few, such as whales or rare events,
    make up the whole sum.
    """
    shares = squares / np.maximum(squares.sum(axis=-1, keepdims=True), 1e-300)
    return 2 / np.maximum(np.sum(shares**2, axis=-1) - 1 / squares.shape[-1], 1e-12)


class Estimate(NamedTuple):
    """Values with their variances, and the degrees of freedom of those."""

    values: Floats
    variances: Floats
    freedom: Floats

    def margins(self, confidence: float) -> Floats:
        return stdtrit(self.freedom, (1 + confidence) / 2) * np.sqrt(self.variances)

    def limits(self, confidence: float) -> Floats:
        return self.values + np.outer([-1, 1], self.margins(confidence))

    def widened(self, variances: Floats | float, freedom: Floats | float = np.inf) -> "Estimate":
        """Add an independent error. Satterthwaite's ν is (Σ vᵢ)² / Σ (vᵢ² / νᵢ)."""
        total = self.variances + variances
        share = np.divide(self.variances, total, out=np.ones(len(total)), where=total > 0)
        inverse = share**2 / self.freedom + (1 - share) ** 2 / freedom
        return Estimate(self.values, total, 1 / np.maximum(inverse, 1e-9))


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

    def estimate(self, n_folds: int) -> Estimate:
        """Fay's variance, mean(move²) / FAY², times F / (F − 1) for F filled folds (Judkins, 1990).

        The two runs' product stands for move², because their noises are independent. Replicates
        are a Hadamard transform of the folds' own effects z, which give the degrees of freedom.
        """
        unit = np.abs(self.moves).max(axis=(0, 2), initial=0.0)[:, None]
        first, second = self.moves / np.where(unit > 0, unit, 1)
        size = self.n_replicates
        squares = ((first + second) @ hadamard(size)[1:]) ** 2
        total = np.mean((first + second) ** 2, axis=1) / 4
        noise = np.mean((first - second) ** 2, axis=1) / 4
        signal = np.maximum(total - noise, _LEAST_SIGNAL * total)
        most = max(1, min(size, n_folds) - 1)
        freedom = np.minimum(freedom_of(squares), most)
        freedom *= signal**2 / np.maximum(total**2 + noise**2, 1e-300)
        few = n_folds / max(n_folds - 1, 1) * (N_FOLDS - 1) / N_FOLDS
        sampling = few * signal * (unit[:, 0] / FAY) ** 2
        rows = Estimate(self.values, sampling, np.maximum(freedom, min(most, 2)))
        return rows.widened(np.sum(self.noise**2, axis=1), _NOISE_FREEDOM)
