"""Standard errors from leaving rows out and solving again."""

from collections.abc import Callable, Iterator

import numpy as np

from skshift._data import Bools, Floats

N_SUBSAMPLES, N_GROUPS = 100, 10
_KEPT = 0.8
_ENOUGH_BEYOND = 8  # so many rows are all left out of 3 subsamples in a million


def vital_rows(values: Floats, targets: Floats, base: Floats) -> list[int]:
    """Return the extreme rows without which a subsample might not reach these targets.

    Others must be free to drop out: extreme rows carry much of the variance.
    """
    rows = []
    for sign in (1, -1):
        beyond = np.flatnonzero((sign * values >= np.fmax.reduce(sign * targets)) & (base > 0))
        if 0 < len(beyond) < _ENOUGH_BEYOND:
            rows.append(int(beyond[(sign * values[beyond]).argmax()]))
    return rows


def _subsamples(n_rows: int, rng: np.random.Generator) -> Iterator[Bools]:
    for _ in range(N_SUBSAMPLES):
        yield rng.random(n_rows) < _KEPT


def _without_each_group(n_rows: int, rng: np.random.Generator) -> Iterator[Bools]:
    groups = rng.permutation(n_rows) % N_GROUPS
    for group in range(N_GROUPS):
        yield groups != group


def _deviations(
    measure: Callable[[Floats], Floats], base: Floats, masks: Iterator[Bools], always: list[int]
) -> Floats:
    """Return each replicate's distance from their mean. One infeasible replicate makes all NaN."""
    replicates = []
    for kept in masks:
        kept[always] = True
        replicates.append(measure(base * kept))
    return np.array(replicates) - np.mean(replicates, axis=0)


def subsample_error(
    measure: Callable[[Floats], Floats], base: Floats, always: list[int], seed: int
) -> Floats:
    """Return standard errors from random subsamples of 80% of the rows.

    Subsamples share most of their rows, so they vary only a quarter as much as fresh samples would.
    """
    masks = _subsamples(len(base), np.random.default_rng(seed))
    variance = np.var(_deviations(measure, base, masks, always), axis=0, ddof=1)
    return np.sqrt(variance * _KEPT / (1 - _KEPT))


def jackknife_sums(
    measure: Callable[[Floats], Floats], base: Floats, always: list[int], seed: int
) -> tuple[Floats, Floats]:
    """Return the sums of squares and of cubes of the effects of ten random groups of rows."""
    masks = _without_each_group(len(base), np.random.default_rng(seed))
    effects = -_deviations(measure, base, masks, always) * np.sqrt(1 - 1 / N_GROUPS)
    return (effects**2).sum(axis=0), (effects**3).sum(axis=0)
