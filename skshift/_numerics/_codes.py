"""Codes of levels and of their combinations, and sums within them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skshift._data import Floats, Ints

#: An odd multiplier, 2⁶⁴ over the golden ratio, so that the order of the columns counts in a hash.
_MIX = np.uint64(0x9E3779B97F4A7C15)


def distinct_rows(columns: Sequence[NDArray[Any]]) -> tuple[Ints, Ints, NDArray[np.uint64]]:
    """A position for each distinct row, each row's number among those, and their hashes."""
    hashes = np.zeros(columns[0].size, dtype=np.uint64)
    for column in columns:
        hashes = hashes * _MIX + pd.util.hash_array(column.ravel())
    inverse, hashes = pd.factorize(hashes)
    first = np.zeros(len(hashes), dtype=np.intp)
    first[inverse] = np.arange(len(inverse))
    return first, inverse, hashes


def renumber(codes: Ints) -> Ints:
    """Close the gaps between codes, keeping their order."""
    if codes.max() > 8 * len(codes):  # counting every possible code would cost more than sorting
        return np.unique(codes, return_inverse=True)[1]
    present = np.bincount(codes) > 0
    return codes if present.all() else (np.cumsum(present) - 1)[codes]


def joint_codes(variables: Sequence[Ints]) -> Ints:
    """Number the combinations of codes that occur, in dictionary order."""
    cells = renumber(variables[0])
    for codes in variables[1:]:
        cells = renumber(cells * (int(codes.max()) + 1) + codes)
    return cells


def cells_of(codes: Sequence[Ints], n_rows: int) -> Ints:
    """Number the combinations of codes, of which there may be none."""
    return joint_codes([np.zeros(n_rows, dtype=np.intp), *codes])


def commonest_first(codes: Ints, weights: Floats | None = None) -> Ints:
    """The codes that have any weight, from the heaviest down. Ties keep their order."""
    totals = np.bincount(codes, weights)
    shares = (totals / max(totals.sum(), 1e-300)).round(12)  # rounding errors must not break ties
    return np.argsort(-shares, kind="stable")[: np.count_nonzero(totals)]


def even_cut(counts: Ints) -> int:
    """How many of two or more levels go first, to split their rows most evenly in two."""
    below = np.cumsum(counts)
    return 1 + int(np.abs(below[:-1] - below[-1] / 2).argmin())


def totals_by(codes: Ints, values: Floats, size: int = 0) -> Floats:
    """The sum of ``values`` for each code, of which there are at least ``size``."""
    return np.bincount(codes, values, size).astype(float, copy=False)


def effective_count(weights: Floats, counts: Floats | None = None) -> float:
    """(Σ w)² / Σ w²: how many equal weights would give a mean the same variance (Kish, 1965).

    With ``counts``, each weight is the sum of that many equal ones.
    """
    each = weights if counts is None else weights / counts
    return float(weights.sum() ** 2 / (weights @ each)) if weights.any() else 0.0
