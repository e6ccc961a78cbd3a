"""Variances where the folds are blocks of time: each quantity merges as many as it must."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skshift._data import Bools, Floats
from skshift._numerics._dependence import Dependence, strongest
from skshift._numerics._estimate import Estimate, estimate_from_scores
from skshift._numerics._serial_tests import persists


def choose_blocks(
    effects: Floats, filled: Bools, own: Dependence, worst: Dependence
) -> tuple[int, float]:
    """The number of blocks a stretch for one quantity, and the factor on their variance.

    They follow the dependence of its ``own`` node's rows. But ``effects``, what each block adds to
    its error by stretch and in time order, may show that another node's reaches it: then the
    ``worst``.
    """
    stretches = [stretch[kept] for stretch, kept in zip(effects, filled, strict=True)]
    count, excess = (worst if worst != own and persists(stretches) else own).blocks(filled.size)
    return count // len(filled), excess


def merged(by_block: NDArray[Any], count: int) -> NDArray[Any]:
    """The sums of neighbouring blocks, so that ``count`` are left along the last axis."""
    return by_block.reshape(*by_block.shape[:-1], count, -1).sum(axis=-1)


def estimate_from_blocks(
    values: Floats, effects: Floats, filled: Bools, dependences: Sequence[Dependence]
) -> Estimate:
    """The error of ``values``, from ``effects`` of shape (values, stretches, blocks)."""
    variances, freedom = np.empty((2, len(values)))
    worst = strongest(dependences)
    for k, (own, dependence) in enumerate(zip(effects, dependences, strict=True)):
        count, excess = choose_blocks(own, filled, dependence, worst)
        strata = np.where(merged(filled, count), np.arange(len(filled))[:, None], -1)
        found = estimate_from_scores(
            values[k, None], merged(own, count).reshape(1, -1), strata.ravel()
        )
        variances[k], freedom[k] = excess * found.variances[0], found.freedom[0]
    return Estimate(values, variances, freedom)
