"""Whether a period's rows reach as near to both of its ends as the reference's do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skshift._data import Floats

#: A gap at a period's end is usual up to the reference's widest, plus this many of their standard
#: deviations and this share of a period. Less would call whole periods of few rows partial.
_DEVIATIONS, _SLACK = 4.0, 0.03
#: A period that is over counts as partial if rows at random times would leave its gaps less often
#: than this. A few rows miss some days by chance, and are judged as they are.
_CHANCE = 1e-3


def _gaps(phases: Floats) -> Floats:
    return np.array([phases.min(), 1 - phases.max()])


@dataclass(frozen=True)
class Coverage:
    """The widest usual gaps before a period's first row and after its last, as shares of it."""

    before: float
    after: float

    @classmethod
    def of(cls, periods: Sequence[Floats]) -> "Coverage":
        """From the reference's phases. The data may begin within its first period."""
        gaps = np.array([_gaps(phases) for phases in periods])
        sides = gaps[1:, 0], gaps[:-1, 1]
        return cls(*(float(side.max() + _DEVIATIONS * side.std() + _SLACK) for side in sides))

    def begins_late(self, phases: Floats) -> bool:
        return bool(_gaps(phases)[0] > self.before)

    def is_unfinished(self, phases: Floats) -> bool:
        """Whether the rows stop early, as those of a period that is still running do."""
        return bool(_gaps(phases)[1] > self.after)

    def is_partial(self, phases: Floats) -> bool:
        """Whether (1 − g)ⁿ is small, for n rows that miss a share g more than is usual."""
        missed = np.maximum(_gaps(phases) - (self.before, self.after), 0).sum()
        return bool((1 - missed) ** len(phases) < _CHANCE)
