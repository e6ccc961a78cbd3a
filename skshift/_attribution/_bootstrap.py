"""The paper's intervals: the bias-corrected and accelerated bootstrap."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtr, ndtri

from skshift._attribution._settings import Settings
from skshift._comparison import Study, Workers
from skshift._data import Floats
from skshift._parallel import spawn_seeds

#: The acceleration is a small correction, so it is estimated without each of this many parts of
#: the rows, and not without each row.
_JACKKNIFE_PARTS = 16


def _resample_counts(study: Study, seed: int) -> Floats:
    """How often each row is drawn when rows, or groups, are resampled within their sample."""
    units, strata = study.units()
    rng, counts = np.random.default_rng(seed), np.zeros(len(strata))
    for stratum in np.unique(strata[strata >= 0]):
        members = np.flatnonzero(strata == stratum)
        counts[members] = rng.multinomial(len(members), np.full(len(members), 1 / len(members)))
    return counts[units]


def _again(
    study: Study, estimate: Callable[[Study], Floats], seed: int, part: int | None
) -> Floats:
    """Estimate on a resample, or without one part of the folds.

    A repeated row is one row with more weight, so it never meets itself in cross-fitting.
    """
    if part is None:
        return estimate(study.reweighted(_resample_counts(study, seed), seed))
    kept = study.folds % _JACKKNIFE_PARTS != part
    if len(np.unique(study.samples.is_new[kept])) < 2:
        kept[:] = True
    return estimate(study.reweighted(kept.astype(float), study.seed))


def bca_limits(values: Floats, resampled: Floats, jackknifed: Floats, confidence: float) -> Floats:
    """Efron's limits, of shape (2, players), from estimates of shape (repeats, players).

    They are the resamples' quantiles at Φ(z₀ + (z₀ + z) / (1 − a (z₀ + z))), for the normal limits
    z. The bias z₀ is Φ⁻¹ of the share of resamples below the estimate, and the acceleration a is
    Σ u³ / (6 (Σ u²)^1.5) over jackknife deviations u (Efron, 1987).
    """
    n_resamples = len(resampled)
    below = np.sum(resampled < values, axis=0) + np.sum(resampled == values, axis=0) / 2
    bias = ndtri(np.clip(below, 0.5, n_resamples - 0.5) / n_resamples)
    influence = jackknifed.mean(axis=0) - jackknifed
    size = np.sum(influence**2, axis=0) ** 1.5
    acceleration = np.sum(influence**3, axis=0) / (6 * np.where(size > 0, size, 1))
    shifted = bias + ndtri((1 + confidence) / 2) * np.array([[-1], [1]])
    levels = ndtr(bias + shifted / np.maximum(1 - acceleration * shifted, 1e-3))
    by_player = zip(resampled.T, levels.T, strict=True)
    return np.array([np.quantile(x, at, method="weibull") for x, at in by_player]).T


def bootstrap_limits(
    study: Study,
    estimate: Callable[[Study], Floats],
    values: Floats,
    count_variances: Floats,
    least_widths: Floats,
    settings: Settings,
    workers: Workers,
) -> Floats:
    """Refit everything but the choice of players on each resample.

    Resamples keep the numbers of rows, so what those add to a total's variances comes on top.
    Resampled blocks of time miss what neighbouring ones share, and are too few for normal limits,
    so those intervals are stretched to ``least_widths``.
    """
    confidence, n_resamples = settings.confidence_level, settings.n_resamples
    seeds = spawn_seeds(study.seed, n_resamples)
    tasks = [(seed, None) for seed in seeds] + [(0, part) for part in range(_JACKKNIFE_PARTS)]
    repeats = np.array(workers.run(_again, tasks, (study, estimate), "Bootstrapping"))
    reach = bca_limits(values, repeats[:n_resamples], repeats[n_resamples:], confidence) - values
    counts = ndtri((1 + confidence) / 2) * np.sqrt(count_variances)
    reach = np.hypot(reach, counts)
    reach *= np.maximum(1, least_widths / np.maximum(reach.sum(axis=0), 1e-300))
    return values + np.array([[-1], [1]]) * reach
