"""What "evenly" may mean: by one amount, by one factor, or by one odds ratio."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from skshift._data import Floats
from skshift._segments._cells import CellSums, quotient

#: A factor needs both samples' means to be this many standard errors from 0. Nearer to it, a huge
#: factor on next to nothing would pass for any change.
_CLEAR_OF_ZERO = 4.0
#: Below this rate in both samples, an odds ratio is as good as a factor, and is not tried.
_RARE = 0.02


@dataclass(frozen=True)
class Scale:
    """How a change θ turns an old rate b into a new one.

    Where amounts have both signs, the change of all is a factor but that of a segment an amount:
    the scale then ``shifts_segments``.
    """

    kind: Literal["amount", "factor", "odds"]
    shifts_segments: bool = False

    def move(self, old: Floats, factors: Floats) -> tuple[Floats, Floats, Floats]:
        """The new rate for ``factors`` of exp θ, and its derivatives by b and by θ."""
        if self.kind != "odds":
            new = old * factors
            return new, factors, new
        whole = 1 + old * (factors - 1)
        new = old * factors / whole
        return new, factors / whole**2, new * (1 - new)

    def solve(self, old: Floats, new: Floats, total: Floats, factors: Floats) -> Floats:
        """The b for which ``old`` × b + ``new`` × (the new rate) is the ``total``.

        For odds that is the root of W₀ (k − 1) b² + (W₀ + W₁ k − A (k − 1)) b − A.
        """
        if self.kind != "odds":
            return quotient(total, old + new * factors)
        total = total.clip(0, old + new)
        middle = old + new * factors - total * (factors - 1)
        root = np.sqrt(np.maximum(middle**2 + 4 * old * (factors - 1) * total, 0))
        return quotient(2 * total, middle + root).clip(0, 1)


AMOUNT = Scale("amount", shifts_segments=True)


def _is_clear_of_zero(table: CellSums) -> bool:
    totals = table.units * table.rates
    errors = np.sqrt((totals**2 * table.per_record + table.units**2 * table.spread).sum(axis=1))
    scores = quotient(totals.sum(axis=1), errors)
    return bool(scores.min() > _CLEAR_OF_ZERO or scores.max() < -_CLEAR_OF_ZERO)


def possible_scales(table: CellSums, lowest: float, highest: float) -> list[Scale]:
    """The scales that suit rows whose rates lie between these two."""
    if table.arrivals:
        return [Scale("factor")]
    if lowest < 0 < highest:
        return [AMOUNT, Scale("factor", True)] if _is_clear_of_zero(table) else [AMOUNT]
    totals = (table.units * table.rates).sum(axis=1)
    if not totals.all():
        return [AMOUNT]
    is_share = lowest >= 0 and highest <= 1 and (totals / table.units.sum(axis=1)).max() > _RARE
    return [Scale("factor"), AMOUNT, *[Scale("odds")] * bool(is_share)]
