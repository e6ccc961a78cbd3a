"""How long the errors of a series in time persist, read from its cosine transform.

The model is a lasting part plus independent noise: two values h steps apart correlate by
s × exp(−h / ℓ). That spans autocorrelation (s = 1), slow drift under noise (small s, long ℓ), and
roughly the effects of days. The orthonormal cosine coefficients c_k of a series are nearly
independent normals, whose variances f_k follow from s and ℓ. A few coefficients cannot pin those
two down, so whatever is wanted of them is averaged over a grid, by its likelihood (Whittle, 1953).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.fft import dct
from scipy.special import expit, logsumexp

from skshift._data import Floats, Ints

#: The grid, which is the prior: these lasting shares, and this many lengths from half a step to the
#: whole series. A longer one looks the same within the series, as a random walk does.
_SHARES = np.array([0.003, 0.01, 0.03, 0.1, 0.2, 0.4, 0.6, 0.8, 0.95, 1.0])
_N_LENGTHS = 20
#: Neighbouring frequencies are pooled in this many bands, even on a log scale. It only saves time.
_N_BANDS = 24


def _lengths(n_steps: int) -> Floats:
    return np.geomspace(0.5, max(n_steps, 1), _N_LENGTHS)


def _shares(lengths: Floats) -> Floats:
    """Shares by lengths. A last one, above 1, is that of values which each average over a step.

    With x = 1 / ℓ, the averages of such a process correlate by (cosh x − 1) / (x − 1 + e⁻ˣ) × e⁻ʰˣ.
    """
    x = 1 / lengths
    averaged = 2 * np.sinh(x / 2) ** 2 / (x + np.expm1(-x))
    return np.vstack([np.outer(_SHARES, np.ones(len(x))), averaged])


def _mean_variance(lengths: Floats, count: float) -> Floats:
    """The variance of the mean of m consecutive values of variance 1, at each point of the grid.

    For the lasting part, with ρ = exp(−1 / ℓ): (1 + ρ) / (m (1 − ρ)) − 2ρ (1 − ρᵐ) / (m (1 − ρ))².
    """
    rho = np.exp(-1 / lengths)
    span = count * (1 - rho)
    lasting = (1 + rho) / span - 2 * rho * (1 - rho**count) / span**2
    shares = _shares(lengths)
    return (shares * lasting + (1 - shares) / count).ravel()


@lru_cache(maxsize=64)
def _spectra(n_steps: int, longest: int) -> tuple[Ints, Floats]:
    """Where each band starts, and its mean f_k at each point of the grid.

    At ω = πk / n the lasting part has (1 − ρ²) / d, for d = 1 + ρ² − 2ρ cos ω, less a term for
    the series' ends: 4ρ (1 − ρ)² cos²(ω / 2) (1 − (−1)ᵏ ρⁿ) / (n d²).
    """
    k, rho = np.arange(1, n_steps), np.exp(-1 / _lengths(longest))[:, None]
    omega = np.pi * k / n_steps
    d = 1 + rho**2 - 2 * rho * np.cos(omega)
    ends = 4 * rho * ((1 - rho) * np.cos(omega / 2)) ** 2 * (1 - (-1) ** k * rho**n_steps)
    lasting = (1 - rho**2) / d - ends / (n_steps * d**2)
    starts = np.unique(np.geomspace(1, n_steps, _N_BANDS + 1)[:-1].astype(np.intp)) - 1
    by_band = np.add.reduceat(lasting, starts, axis=1) / np.diff(starts, append=n_steps - 1)
    shares = _shares(_lengths(longest))[..., None]
    return starts, (shares * by_band + 1 - shares).reshape(-1, len(starts))


@dataclass(frozen=True, eq=False)
class Persistence:
    """The chance of each point of the grid, given stretches of these ``sizes``.

    ``log_odds`` is the logarithm of the Bayes factor against independent values, which had an even
    chance beforehand. The chances add up to what that leaves.
    """

    sizes: tuple[int, ...]
    chances: Floats
    log_odds: float

    @classmethod
    def of(cls, stretches: Sequence[Floats]) -> "Persistence":
        """Each stretch has a mean and a scale of its own, and all share s and ℓ.

        With the scale at its best, a stretch's log likelihood is −½ Σ log(f_k × mean(c² / f)).
        """
        longest = max(map(len, stretches))
        gains = np.zeros((len(_SHARES) + 1) * _N_LENGTHS)
        for values in stretches:
            squares = dct(values, norm="ortho")[1:] ** 2
            if len(squares) > 1 and squares.sum() > 1e-20 * (values @ values):
                starts, spectra = _spectra(len(values), longest)
                sums, counts = (
                    np.add.reduceat(squares, starts),
                    np.diff(starts, append=len(squares)),
                )
                fit = len(squares) * np.log((sums / spectra).sum(axis=1) / sums.sum())
                gains -= (fit + np.log(spectra) @ counts) / 2
        total = logsumexp(gains)
        log_odds = float(total - np.log(len(gains)))
        return cls(tuple(map(len, stretches)), np.exp(gains - total) * expit(log_odds), log_odds)

    def _average(self, ratios: Floats) -> float:
        """Of ratios that are 1 for independent values."""
        return float(1 + self.chances @ (ratios - 1))

    @property
    def inflation(self) -> float:
        """The variance of the stretches' means, over that if their values were independent."""
        lengths = _lengths(max(self.sizes))
        whole = sum(_mean_variance(lengths, size) for size in self.sizes)
        return self._average(whole / np.sum(1 / np.array(self.sizes)))

    def excess(self, n_blocks: int) -> float:
        """The variance of the stretches' means, over what equal blocks of each show of it.

        With V(m) the variance of a mean of m values, G blocks show (V(n / G) − V(n)) / (G − 1).
        That is V(n) if they are independent, and less if they are alike.
        """
        lengths, whole, shown = _lengths(max(self.sizes)), np.zeros(()), np.zeros(())
        for size in self.sizes:
            count, own = min(n_blocks, size), _mean_variance(lengths, size)
            whole = whole + own
            shown = shown + (
                (_mean_variance(lengths, size / count) - own) / (count - 1) if count > 1 else own
            )
        return self._average(whole / shown)
