"""Standard errors from leaving rows, or whole groups of them, out and solving again."""

from collections.abc import Callable, Iterator

import numpy as np

from skshift._data import Bools, Floats, Ints

#: Each costs a fit. A standard error from this many is itself uncertain by 1 / √198, or 7%.
N_SUBSAMPLES = 100
#: The jackknife's parts, each a call of the metric. Fewer leave fewer degrees of freedom, and so
#: wider intervals: tests/tilting/test_intervals.py compares them with the closed form's.
N_PARTS = 10
#: The share that a subsample keeps. Smaller ones more often cannot reach a target; larger ones
#: differ too little for a metric that moves in steps (benchmarks.stress_coverage --interval
#: subsample).
_KEPT = 0.8
#: With this many rows beyond a target, none is kept by force: 0.2⁸, or 3 subsamples in a million,
#: lose them all. Forcing more often would hide the variance of the extreme rows
#: (tests/tilting/test_intervals.py).
_ENOUGH_BEYOND = 8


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
    The variance is f / (1 − f) × that of the subsamples' values: the delete-d jackknife (Shao and
    Wu, 1989).
    """
    rng = np.random.default_rng(seed)
    if groups is None:
        share = _KEPT
        masks = (rng.random(len(base)) < _KEPT for _ in range(N_SUBSAMPLES))
    else:
        n_groups = int(groups.max()) + 1
        n_kept = int(_KEPT * n_groups)
        share = n_kept / n_groups
        masks = (rng.permutation(n_groups)[groups] < n_kept for _ in range(N_SUBSAMPLES))
    variance = np.var(_deviations(measure, base, masks, always), axis=0, ddof=1)
    return np.sqrt(variance * share / (1 - share))


def jackknife_sums(
    measure: Callable[[Floats], Floats],
    base: Floats,
    groups: Ints | None,
    always: list[int],
    seed: int,
) -> tuple[Floats, Floats]:
    """Return the sums of squares and of cubes of the effects of up to ten random parts.

    With θₖ the value without part k of K, the effect is eₖ = √((K − 1) / K) × (mean θ − θₖ), so
    that Σ eₖ² is the grouped jackknife's variance, on K − 1 degrees of freedom.
    """
    units = np.arange(len(base)) if groups is None else groups
    parts = (np.random.default_rng(seed).permutation(int(units.max()) + 1) % N_PARTS)[units]
    n_parts = int(parts.max()) + 1
    masks = (parts != part for part in range(n_parts))
    effects = -_deviations(measure, base, masks, always) * np.sqrt(1 - 1 / n_parts)
    return (effects**2).sum(axis=0), (effects**3).sum(axis=0)
