"""Each row as an amount over some units, which is all that segments need of a statistic."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from skshift._data import Column, Floats, Name, Samples
from skshift._measures import Measure
from skshift._numerics import totals_by
from skshift.statistics import Statistic

#: A statistic is the mean of its rows' own values if the two agree to this share of their size.
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Ledger:
    """The ``amounts`` and ``units`` of each row, times its weight and count as the user gave them.

    A rate is a sum of amounts over a sum of units. The statistic is that, or ``is_total``.
    """

    amounts: Floats
    units: Floats
    samples: Samples
    is_total: bool = False

    @property
    def observed(self) -> Floats:
        """The statistic of the old and of the new sample."""
        totals, sizes = (totals_by(1 * self.samples.is_new, x) for x in (self.amounts, self.units))
        return totals if self.is_total else totals / sizes


def _row_values(
    measure: Measure, columns: Mapping[Name, Column], samples: Samples
) -> Floats | None:
    """The statistic of each row alone, or NaN; None unless their mean is the statistic of all."""
    means = measure.as_means([columns[name] for name in measure.columns], samples)
    if means is None or len(means.terms) != 2:
        return None
    present = means.terms[0] > 0
    terms, renewed = means.terms[:, present], np.zeros(1, dtype=bool)
    values = np.full(len(present), np.nan)
    values[present] = own = means.finish(terms.T[None], renewed)[0]
    whole = means.finish(terms.mean(axis=1)[None, None], renewed).item()
    return values if abs(own.mean() - whole) <= _ROUNDING * np.abs(own).max() else None


def read_ledger(
    statistic: Statistic,
    target: Column,
    columns: Mapping[Name, Column],
    samples: Samples,
    denominators: Floats | None,
) -> Ledger:
    """A row without a target is left out of a mean, and adds its units but nothing to a total."""
    for sample, label in enumerate(samples.labels):
        if target.missing[samples.is_new == sample].all():
            raise ValueError(
                f"The target {target.name!r} is missing in every row of sample {label!r}."
            )
    measure = statistic.bind(target, columns, samples)
    values = _row_values(measure, columns, samples)
    if values is None:
        raise ValueError(
            f"`statistic` is {statistic.name!r}, which is not a sum over rows, so segments have no "
            "part of it. Use 'mean', 'sum', Share, Exceedance, or a ModelScore that averages a "
            "loss over rows, such as accuracy, log loss or the mean squared error."
        )
    units = samples.given_weights
    missing = np.isnan(values)
    values[missing] = 0.0
    values *= units
    if denominators is not None:
        units *= denominators
    if not measure.is_total:
        units[missing] = 0.0
    for label, size in zip(samples.labels, np.bincount(samples.is_new, units), strict=True):
        if not size:
            raise ValueError(f"`per` is zero wherever the sample {label!r} has a {target.name!r}.")
    return Ledger(values, units, samples, measure.is_total)
