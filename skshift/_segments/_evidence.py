"""The test of one segment, if records are independent."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from skshift._data import Floats
from skshift._segments._cells import quotient
from skshift._segments._fit import ChangeFit
from skshift._segments._noise import CellNoise


@dataclass(frozen=True)
class Verdict:
    """A sum of scores, with its variance on some degrees of freedom."""

    total: float
    variance: float
    freedom: float

    @property
    def pvalue(self) -> float:
        if not (self.variance > 0 and self.freedom > 0):
            return 1.0
        return float(2 * stdtr(self.freedom, -abs(self.total) / np.sqrt(self.variance)))


def moderated(
    modelled: Floats | float, own: Floats, freedom: Floats | float, prior: float
) -> Floats:
    """(d × modelled + ν × own) / (d + ν) (Smyth, 2004), but no less than the model's variance.

    With skewed values, a sum that is too high comes with a high variance of its own, and one that
    is too low is judged by the model's. Either way the tail is no heavier than Student's.
    """
    return np.maximum(modelled, (prior * modelled + freedom * own) / (prior + freedom))


def by_cells(
    fit: ChangeFit, noise: CellNoise, coefficients: Floats, means: Floats | None = None
) -> Verdict:
    """Judge Σ q s if records are independent, on Satterthwaite's (1946) degrees of freedom.

    Each sight holds all of the noise, and perhaps some change besides, so the clearest is taken.
    """
    modelled = coefficients**2 * noise.modelled(fit, means)
    as_seen = coefficients**2 * noise.modelled(fit, noise.means)
    total, verdicts = float(coefficients @ fit.scores), []
    for sight in noise.sights:
        credits, variance, freedom = sight.freedom.clip(max=1), modelled.sum(), 0.0
        if (shown := credits @ modelled) > 0:
            own = (credits * sight.ratios) @ (modelled if sight.portable else as_seen)
            freedom = (
                shown / variance / quotient((credits * modelled / shown) ** 2, sight.freedom).sum()
            )
            variance = moderated(variance, variance * own / shown, freedom, noise.prior)
        verdicts.append(Verdict(total, float(variance), min(noise.prior + freedom, noise.freedom)))
    return min(verdicts, key=lambda verdict: (verdict.pvalue, verdict.variance))
