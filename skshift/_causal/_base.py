"""What every mechanism offers.

A mechanism turns one uniform number a draw into a value of its node, given the parents. Arrays
have the shape (replicates, draws), or 1 in place of either. With ``n_replicates=1`` the answer is
that of the fit itself; with more, row ``r`` is that of the fit under replicate ``r``'s weights.
"""

from abc import ABC, abstractmethod
from typing import Any

from numpy.typing import NDArray

from skshift._data import Floats, Parents


class Mechanism(ABC):
    """The distribution of a node given its parents."""

    cost: float
    """Roughly the nanoseconds that one draw takes."""

    jumps: bool = False
    """Whether a small change of the fit makes a few draws jump, rather than all of them slide."""

    repeats_rows: bool = False
    """Whether it gives its training rows' own values at their parents, so that it cannot misfit."""

    @abstractmethod
    def draw(self, parents: Parents, u: Floats, n_replicates: int = 1) -> NDArray[Any]:
        """Return the node's values at the quantiles ``u``."""

    @abstractmethod
    def expect(
        self, parents: Parents, n_replicates: int = 1, numbers: Floats | None = None
    ) -> tuple[Floats, Floats | None]:
        """Return the mean where the node is present, and the chance of that (None if certain).

        ``numbers`` gives each level of a categorical node its value, with NaN for missing.
        """


class NumericMechanism(Mechanism):
    """A mechanism whose values are ordered, so that a row has a rank."""

    @abstractmethod
    def ranks(self, parents: Parents, y: Floats) -> tuple[Floats, Floats]:
        """Return the start and width of the quantiles at which ``draw`` gives ``y``.

        The width is 0 for a value without ties.
        """
