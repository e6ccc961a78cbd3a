"""Variances where the folds are blocks of time: each quantity merges as many as it must."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skshift._data import Bools, Floats
from skshift._numerics._dependence import Dependence, dependence_of_blocks
from skshift._numerics._estimate import Estimate, estimate_from_scores


def choose_blocks(effects: Floats, filled: Bools, dependence: Dependence) -> tuple[int, float]:
    """The number of blocks a stretch for one quantity, and the factor on their variance.

    ``effects`` is what each block adds to its error, by stretch and in time order. They can show
    a persistence that reaches it from other nodes than its own, whose rows gave ``dependence``.
    """
    seen = dependence_of_blocks([own[kept] for own, kept in zip(effects, filled, strict=True)])
    options = dependence.blocks(filled.size), seen.blocks(filled.size)
    count, excess = min(options, key=lambda option: (option[0], -option[1]))
    return count // len(filled), excess


def merged(by_block: NDArray[Any], count: int) -> NDArray[Any]:
    """The sums of neighbouring blocks, so that ``count`` are left along the last axis."""
    return by_block.reshape(*by_block.shape[:-1], count, -1).sum(axis=-1)


def estimate_from_blocks(
    values: Floats, effects: Floats, filled: Bools, dependences: Sequence[Dependence]
) -> Estimate:
    """The error of ``values``, from ``effects`` of shape (values, stretches, blocks)."""
    variances, freedom = np.empty((2, len(values)))
    for k, (own, dependence) in enumerate(zip(effects, dependences, strict=True)):
        count, excess = choose_blocks(own, filled, dependence)
        strata = np.where(merged(filled, count), np.arange(len(filled))[:, None], -1)
        found = estimate_from_scores(
            values[k, None], merged(own, count).reshape(1, -1), strata.ravel()
        )
        variances[k], freedom[k] = excess * found.variances[0], found.freedom[0]
    return Estimate(values, variances, freedom)
