"""A fit that takes on groups of terms while its held-out loss improves."""

from collections.abc import Callable, Sequence

from skshift._data import Floats
from skshift._learners._basis import Basis, Term
from skshift._learners._glm import Glm, Problem, fit_glm
from skshift._learners._rungs import SPLINE_DEPTHS
from skshift._learners._selection import TermSelection
from skshift._numerics import improves

#: Terms are chosen on at most this many rows, and then fitted on all. A term that these rows cannot
#: show explains under 0.01% of the variance.
SELECTION_ROWS = 50_000


def offer_splines(offer: Callable[[list[Term]], bool], terms: Callable[[int], list[Term]]) -> None:
    """Offer the ``terms`` of ever finer splines, until one depth is refused."""
    for depth in range(SPLINE_DEPTHS):
        if not offer(terms(depth)):
            break


class Growth:
    """Refits after each group that it takes, so that the next is judged around the new fit.

    ``glm`` is the latest fit, and None until a group has been taken.
    """

    def __init__(
        self, basis: Basis, problem: Problem, eta: Floats, coefficients: Floats | None
    ) -> None:
        self.basis, self.eta, self.coefficients, self._problem = basis, eta, coefficients, problem
        self.glm: Glm | None = None
        self._selection: TermSelection | None = None

    @classmethod
    def around(cls, glm: Glm, problem: Problem) -> "Growth":
        growth = cls(glm.basis, problem, glm.fitted, glm.coefficients[0])
        growth.glm = glm
        return growth

    def offer(self, terms: Sequence[Term], margin: float | None = None) -> bool:
        """Take the terms if a step from the present fit says that they help.

        With a ``margin``, the refit must also gain that many standard errors of held-out loss.
        """
        problem, some = self._problem, self._problem.rows.thinned(SELECTION_ROWS)
        if self._selection is None:
            self._selection = TermSelection(self.basis, problem.take(some), self.eta[some])
        if not self._selection.offer(terms):
            return False
        glm = fit_glm(self._selection.basis, problem, self.coefficients)
        self._selection = None
        if margin is not None:
            before = self.glm or fit_glm(self.basis, problem, self.coefficients)
            if not improves(
                problem.fold_losses(before.held_out), problem.fold_losses(glm.held_out), margin
            ):
                return False
        self.glm, self.basis = glm, glm.basis
        self.eta, self.coefficients = glm.fitted, glm.coefficients[0]
        return True
