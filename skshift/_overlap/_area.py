"""How much two samples' parents share, and what that is enough for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skshift._data import Floats

#: Samples whose densities share this area can be tested, however few the rows. Two normals share
#: it at 2.6 sd apart. Less gives false alarms, and more leaves nodes untestable that could be
#: tested (benchmarks.calibration reports both).
AMPLE_AREA = 0.2
#: A sample is covered where the other one's density is no more than this many times rarer.
_RARER = 100
#: A test can also do with one sample that lies within the other, by this share, and with this much
#: information: that of 40 rows from equal samples.
_WITHIN, _WITHIN_INFORMATION = 0.6, 10
#: Or with a thin area, down to this one, where area × information is at least the second number.
_THIN_AREA, _THIN_INFORMATION = 0.02, 4
#: Reweighting one whole sample into the other needs this area, and this coverage of each. Beyond,
#: a few rows carry the weights and intervals are too narrow (benchmarks.coverage, "linear_far").
_REWEIGHTED_AREA, _REWEIGHTED_COVERAGE = 0.15, 0.75


@dataclass(frozen=True)
class SharedArea:
    """How far two samples' parents take the same values. Let p and q be their densities.

    ``area`` is ∫ min(p, q): 1 if they are equal, and 0 if apart. ``coverage`` is each sample's
    share that lies where the other is not much rarer. ``information`` is Σ e (1 − e) over rows,
    for chances e of being new: a quarter of the rows if two equal samples agree.
    """

    area: float
    coverage: tuple[float, float]
    information: float

    @classmethod
    def of(
        cls, chances: Floats, weights: Floats, totals: Sequence[float], n_rows: float
    ) -> "SharedArea":
        """``totals`` are the old and the new sample's weights, and ``n_rows`` the effective count.

        By Bayes' rule a row of weight w stands for w (1 − e) / total₀ of p, and w e / total₁ of q.
        Rows that were left out count in the totals, as shared by neither.
        """
        old, new = (1 - chances) / totals[0], chances / totals[1]
        area = min(round(float(weights @ np.minimum(old, new)), 12), 1.0)
        coverage = weights @ (old * (old < _RARER * new)), weights @ (new * (new < _RARER * old))
        information = weights @ (chances * (1 - chances)) * n_rows / weights.sum()
        return cls(area, (float(coverage[0]), float(coverage[1])), float(information))

    @property
    def allows_test(self) -> bool:
        """A large area will do, as will one sample within the other, or many rows in common."""
        within = max(self.coverage) >= _WITHIN and self.information >= _WITHIN_INFORMATION
        many = self.area >= _THIN_AREA and self.area * self.information >= _THIN_INFORMATION
        return self.area >= AMPLE_AREA or within or many

    @property
    def allows_reweighting(self) -> bool:
        return self.area >= _REWEIGHTED_AREA and min(self.coverage) >= _REWEIGHTED_COVERAGE
