"""Standard errors from leaving rows, or whole groups of them, out and solving again."""

from collections.abc import Callable, Iterator

import numpy as np

from skshift._data import Bools, Floats, Ints

N_SUBSAMPLES, N_PARTS = 100, 10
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
    measure: Callable[[Floats], Floats],
    base: Floats,
    groups: Ints | None,
    always: list[int],
    seed: int,
) -> Floats:
    """Return standard errors from random subsamples of a share f, about 80%, of the rows or groups.

    Subsamples share most of their rows, so they vary only (1 - f) / f as much as fresh ones would.
    """
    rng, draws = np.random.default_rng(seed), range(N_SUBSAMPLES)
    if groups is None:
        share, masks = _KEPT, (rng.random(len(base)) < _KEPT for _ in draws)
    else:
        n_groups = int(groups.max()) + 1
        n_kept = int(_KEPT * n_groups)
        share, masks = (
            n_kept / n_groups,
            (rng.permutation(n_groups)[groups] < n_kept for _ in draws),
        )
    variance = np.var(_deviations(measure, base, masks, always), axis=0, ddof=1)
    return np.sqrt(variance * share / (1 - share))


def jackknife_sums(
    measure: Callable[[Floats], Floats],
    base: Floats,
    groups: Ints | None,
    always: list[int],
    seed: int,
) -> tuple[Floats, Floats]:
    """Return the sums of squares and of cubes of the effects of up to ten random parts."""
    units = np.arange(len(base)) if groups is None else groups
    parts = (np.random.default_rng(seed).permutation(int(units.max()) + 1) % N_PARTS)[units]
    n_parts = int(parts.max()) + 1
    masks = (parts != part for part in range(n_parts))
    effects = -_deviations(measure, base, masks, always) * np.sqrt(1 - 1 / n_parts)
    return (effects**2).sum(axis=0), (effects**3).sum(axis=0)
