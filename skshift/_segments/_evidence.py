"""The test of one segment, under weights, counts, groups and time."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr

from skshift._data import Bools, Floats, Samples, independent_units
from skshift._numerics import INDEPENDENT, dependence_of, estimate_by_design, in_blocks
from skshift._segments._cells import quotient
from skshift._segments._fit import ChangeFit
from skshift._segments._noise import Noise

#: Groups may lower a variance, as far as their estimate plus so many of its standard errors.
_CAUTION = 4.0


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


def moderated(modelled: Floats, own: Floats, freedom: Floats, prior: float) -> Floats:
    """(d × modelled + ν × own) / (d + ν) (Smyth, 2004), but no less than the model's variance.

    With skewed values, a sum that is too high comes with a high variance of its own, and one that
    is too low is judged by the model's. Either way the tail is no heavier than Student's.
    """
    return np.maximum(modelled, (prior * modelled + freedom * own) / (prior + freedom))


def by_cells(
    fit: ChangeFit, noise: Noise, coefficients: Floats, means: Floats | None = None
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
            freedom = shown / variance / quotient((credits * modelled / shown) ** 2, sight.freedom).sum()
            variance = moderated(variance, variance * own / shown, freedom, noise.prior)
        verdicts.append(Verdict(total, float(variance), min(noise.prior + freedom, noise.freedom)))
    return min(verdicts, key=lambda verdict: (verdict.pvalue, verdict.variance))


def _row_scores(fit: ChangeFit, coefficients: Floats, means: Floats) -> Floats:
    """What each row adds to Σ q s, beyond the ``means``."""
    table = fit.table
    ledger, atoms = table.ledger, table.layout.atoms(table.ledger.samples)
    loads = quotient(coefficients * fit.contrasts * np.array([[-1], [1]]), table.units)
    scores = ledger.amounts - ledger.units * means.take(atoms)
    scores *= loads.take(atoms)
    is_new, weights = ledger.samples.is_new, ledger.samples.weights
    old, new = np.bincount(is_new, scores) / np.bincount(is_new, weights)
    scores -= weights * np.where(is_new, new, old)
    return scores


def _has_several_groups(samples: Samples) -> Bools:
    """For each sample. One group alone shows nothing of how groups vary."""
    units = independent_units(samples)[0]
    return np.array([np.ptp(units[samples.is_new == sample]) > 0 for sample in (0, 1)])


def by_design(
    verdict: Verdict, fit: ChangeFit, noise: Noise, coefficients: Floats, means: Floats
) -> Verdict:
    """Add what groups, or blocks of time, vary beyond their records.

    Only that excess rests on the groups' few degrees of freedom. A sample with one group is taken
    to have the other's excess.
    """
    samples = fit.table.ledger.samples
    if samples.groups is None and samples.order is None:
        return verdict
    scores = _row_scores(fit, coefficients, means)
    samples = in_blocks(samples, dependence_of(scores, samples))
    if samples.groups is None:
        return verdict
    shown = _has_several_groups(samples)
    parts = (fit.contrasts**2 * noise.model.at(fit.means)) @ coefficients**2
    if not parts @ shown > 0:
        return verdict
    scores *= shown[1 * samples.is_new]
    estimate = estimate_by_design(np.zeros(1), scores[None], samples, INDEPENDENT)
    ratio = estimate.variances[0] * parts.sum() / (parts @ shown) / verdict.variance
    freedom = estimate.freedom[0]
    if ratio <= 1:
        least = min(ratio * (1 + _CAUTION * np.sqrt(2 / freedom)), 1)
        return replace(verdict, variance=least * verdict.variance)
    excess = 1 - 1 / ratio
    freedom = 1 / (excess**2 / freedom + (1 - excess) ** 2 / verdict.freedom)
    return Verdict(verdict.total, ratio * verdict.variance, freedom)
