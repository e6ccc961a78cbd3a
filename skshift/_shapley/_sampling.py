"""Choose pairs of complementary coalitions by leverage, without repeats.

In the regression whose solution is the Shapley value, a coalition's leverage is one
over the number of coalitions of its size (Musco and Witter, arXiv:2410.01917). Every
size therefore deserves the same number of draws. A pair is named by its smaller half.
"""

from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Pairs:
    """Sampled pairs, with what the regression needs to know about each."""

    halves: NDArray[np.bool_]
    """The smaller coalition of each pair: pairs by players."""
    weights: NDArray[np.float64]
    """The Shapley kernel over the chance of being drawn."""
    unsampled: NDArray[np.float64]
    """The share of pairs of the same size that were left out."""


def sample_pairs(n_players: int, n_pairs: int, seed: int) -> Pairs:
    """Draw `n_pairs` distinct pairs, at least one of every size."""
    rng = np.random.default_rng(seed)
    halves, weights, unsampled = [], [], []
    for size, count in _allocate(n_players, n_pairs).items():
        halves.append(_draw(n_players, size, count, rng))
        kernel = _sizes_covered(n_players, size) / (size * (n_players - size))
        weights.append(np.full(count, kernel / count))
        unsampled.append(np.full(count, 1 - count / _available(n_players, size)))
    return Pairs(np.vstack(halves), np.concatenate(weights), np.concatenate(unsampled))


def _sizes_covered(n_players: int, size: int) -> int:
    return 1 if 2 * size == n_players else 2


def _available(n_players: int, size: int) -> int:
    return comb(n_players, size) * _sizes_covered(n_players, size) // 2


def _allocate(n_players: int, n_pairs: int) -> dict[int, int]:
    """Share the pairs evenly among sizes, passing on what a small size cannot use."""
    # All single players come first: they alone give the regression full rank.
    counts = {1: n_players}
    left = n_pairs - n_players
    for size in range(2, n_players // 2 + 1):
        sizes_left = n_players - 2 * size + 1
        fair = left * _sizes_covered(n_players, size) // sizes_left
        counts[size] = min(fair, _available(n_players, size))
        left -= counts[size]
    return counts


def _draw(n_players: int, size: int, count: int, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Draw `count` distinct pairs whose smaller half has `size` players."""
    # Of two equal halves, the one that lacks the last player names the pair.
    pool = n_players - (2 * size == n_players)
    if _available(n_players, size) <= 2 * count:
        members = rng.permutation(list(combinations(range(pool), size)))[:count]
    else:
        found: dict[bytes, NDArray[np.int64]] = {}
        while len(found) < count:
            row = np.sort(rng.choice(pool, size, replace=False))
            found[row.tobytes()] = row
        members = np.array(list(found.values()))
    halves = np.zeros((count, n_players), dtype=bool)
    np.put_along_axis(halves, members, True, axis=1)
    return halves
