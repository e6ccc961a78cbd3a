"""The evidence that a score stood at another level in some window of periods.

Without a change, the scores are x = level + period effect + sampling error + the fit's error, with

    Cov(x) = c × (λ ρ^|s − t| + (1 − λ) diag(v / v̄) + G Λ Gᵀ),

for sampling variances v, loadings G, and the variances Λ of the reference's coefficients. The level
and the scale c are unknown, except that c (1 − λ) is no less than the sampling error v̄. The share λ
and the autocorrelation ρ have a prior. A change adds a normal amount to a window.

The Bayes factor integrates all of these out, so it honours few degrees of freedom as a t test does,
and gains more from every period. With the invariant priors on level and scale it is a martingale
while nothing changes (Pérez-Ortiz, Lardy, de Heide and Grünwald, 2024). It then ever reaches 1 / α
with a chance of at most α, however long one watches (Ville, 1939). That takes normal scores, well
above their floor, and holds on average over the prior of λ and ρ. benchmarks.monitor measures it.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from skshift._data import Bools, Floats, Ints
from skshift._timeline._variation import ScoreSeries

#: The shares λ that period effects may have, beside 0.
_SHARES = (0.5, 0.85, 0.98)
#: The autocorrelations ρ with their prior chances, which leave the rest to λ = 0. More weight on
#: high ones withstands slow wandering, and delays the finding of small steps (the designs with
#: autocorrelation in benchmarks.monitor).
_CORRELATIONS = {0.0: 0.35, 0.4: 0.2, 0.7: 0.08, 0.9: 0.01}
#: Each shape's λ, ρ and prior chance.
_SHARE, _RHO, _PRIOR = np.array(
    [(0.0, 0.0, 1 - sum(_CORRELATIONS.values()))]
    + [(s, rho, p / len(_SHARES)) for s in _SHARES for rho, p in _CORRELATIONS.items()]
).T
#: A change's standard deviation, in units of √c, and the prior chance of each. The long tail lets a
#: huge change count as such after few periods.
_SIZES, _SIZE_PRIOR = np.array([(2, 0.25), (5, 0.45), (20, 0.2), (200, 0.07), (1e4, 0.03)]).T


def log_sum(logs: Floats, axis: int | tuple[int, ...] | None = None) -> Floats:
    """log Σ exp, which is several times quicker than SciPy's on small arrays."""
    top = logs.max(axis=axis, keepdims=True)
    return np.log(np.exp(logs - top).sum(axis=axis)) + top.squeeze(axis)


def _whiten(columns: Floats, periods: Ints, white: Floats) -> tuple[Floats, Floats]:
    """Kalman's innovations of each column over their sd, for each shape, and log |Cov|.

    ``white`` is v / v̄. The result has the shape (shapes, periods, columns).
    """
    decays = _RHO[:, None] ** np.diff(periods, prepend=periods[0])
    noises = (1 - _SHARE[:, None]) * white
    whitened = np.empty((len(periods), len(_RHO), columns.shape[1]))
    totals = np.empty(noises.shape)
    effect, error = np.zeros(whitened.shape[1:]), _SHARE
    for t, row in enumerate(columns):
        effect *= decays[:, t, None]
        error = _SHARE + decays[:, t] ** 2 * (error - _SHARE)
        totals[:, t] = error + noises[:, t]
        gain = error / totals[:, t]
        effect += gain[:, None] * np.subtract(row, effect, out=whitened[t])
        error = error * (1 - gain)
    return whitened.swapaxes(0, 1) / np.sqrt(totals)[:, :, None], np.log(totals).sum(axis=1)


def _log_likelihood(squares: Floats, freedom: int, least: Floats) -> Floats:
    """−ν/2 log c − Q / 2c at its best c ≥ ``least``. Above that, it is as if c were integrated."""
    scale = np.maximum(squares / freedom, least)
    return -0.5 * (freedom * np.log(scale) + squares / scale)


class WindowEvidence(NamedTuple):
    """For each window, its log Bayes factor, and its p-value were it the only one looked at."""

    log_factors: Floats
    pvalues: Floats


def weigh_windows(
    series: ScoreSeries, periods: Ints, levels: Ints, windows: Bools | Floats
) -> WindowEvidence:
    """The evidence for a change in each of ``windows``, which are shapes over these ``periods``.

    Periods with the same code in ``levels`` share an unknown level.
    """
    aspect, white = series.aspect, series.sampling[periods] / series.unit
    known = levels[:, None] == np.unique(levels)
    later = periods >= series.n_reference
    scores = series.values[periods] / np.sqrt(series.unit)
    columns = np.column_stack([known, series.loadings[periods], later, scores, windows.T])
    n_levels, n_nuisance = known.shape[1], known.shape[1] + len(aspect.exposure) + 1
    freedom = len(periods) - n_levels
    if freedom < 2:
        return WindowEvidence(np.zeros(len(windows)), np.ones(len(windows)))

    # 1. Take out the autocorrelation. The fit's errors, scaled to variance 1, are further terms.
    whitened, log_volume = _whiten(columns, periods, white)
    of_rows = (1 - _SHARE) / np.sum(1 / white[~later])
    of_periods = _SHARE * np.minimum((1 + _RHO) / (1 - _RHO), np.sum(~later))
    errors = np.sqrt(of_rows[:, None] + np.outer(of_periods, aspect.exposure))
    whitened[:, :, n_levels : n_nuisance - 1] *= errors[:, None]
    whitened[:, :, n_nuisance - 1] *= aspect.bias / np.sqrt(series.between + series.unit)

    # 2. Regress the scores and the windows on the levels, which are free, and on those terms.
    terms, rest = whitened[:, :, :n_nuisance], whitened[:, :, n_nuisance:]
    gram = terms.swapaxes(1, 2) @ terms + np.diag(np.arange(n_nuisance) >= n_levels)
    coefficients = np.linalg.solve(gram, terms.swapaxes(1, 2) @ rest)
    left = np.concatenate([rest - terms @ coefficients, coefficients[:, n_levels:]], axis=1)
    log_weights = np.log(_PRIOR) - 0.5 * (log_volume + np.linalg.slogdet(gram)[1])

    # 3. A change of sd g in a window with information I and score u lowers the sum of squares Q
    #    by u² / (I + 1 / g²), and multiplies |Cov| by 1 + g² I.
    squares = np.sum(left**2, axis=1)
    total, information = squares[:, :1, None], squares[:, 1:, None]
    fit = np.einsum("st,stw->sw", left[:, :, 0], left[:, :, 1:])[:, :, None]
    remaining = np.maximum(total - fit**2 / (information + _SIZES**-2), 1e-13 * total)
    least = (max(aspect.floor_share, 1e-12) / (1 - _SHARE))[:, None, None]
    changed = _log_likelihood(remaining, freedom, least) - 0.5 * np.log1p(_SIZES**2 * information)
    changed += log_weights[:, None, None] + np.log(_SIZE_PRIOR)
    unchanged = _log_likelihood(total, freedom, least)[:, 0, 0] + log_weights
    log_factors = log_sum(changed, axis=(0, 2)) - log_sum(unchanged)

    # 4. Each shape gives t = u / √(I c), with c fitted beside a free level for the window. The
    #    p-value averages over the shapes, by their posterior chances beside that level.
    information = np.maximum(information, 1e-300)
    gains = np.minimum(fit**2 / information, (1 - 1e-13) * total)
    logs = _log_likelihood(total - gains, freedom - 1, least) - 0.5 * np.log(information)
    logs += log_weights[:, None, None]
    t = np.sqrt(gains / np.maximum((total - gains) / (freedom - 1), least))
    pvalues = np.sum(np.exp(logs - log_sum(logs, axis=0)) * 2 * stdtr(freedom - 1, -t), axis=0)
    return WindowEvidence(log_factors, pvalues[:, 0])
