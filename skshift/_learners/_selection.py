"""Forward selection of groups of terms by held-out loss."""

from collections.abc import Sequence

import numpy as np

from skshift._data import Floats
from skshift._learners._basis import Basis, Design, Term, evaluate_terms
from skshift._learners._glm import Problem, penalty, solve_splits
from skshift._numerics import chunks, improves

#: Rows that each term needs. With fewer, held-out loss is too noisy to refuse anything.
_ROWS_PER_TERM = 8
#: The most terms in one offer and in all, which bound the time of a fit and of each draw.
_MAX_GROUP, _MAX_TERMS = 64, 200
#: Larger offers are screened on this many rows, this many terms at a time.
_SCREEN_ROWS, _SCREEN_TERMS = 4_096, 128
#: A mean square below this share of the variance is rounding error: single precision, squared.
EXACT = 1e-13


class TermSelection:
    """Grows a basis by weighted least squares on the working response around a current fit.

    Each split keeps its own normal equations, so trying a group costs its cross-products alone.
    """

    def __init__(self, basis: Basis, problem: Problem, eta: Floats) -> None:
        mean = problem.link.mean(eta)
        variance = problem.link.variance(mean)
        self.basis, self._problem = basis, problem
        self._root = np.sqrt(problem.rows.weights * variance)
        self._weighted = bool((self._root != 1).any())
        self._response = self._root * (eta - problem.offset + (problem.y - mean) / variance)
        self._encoded = basis.inputs.encode(problem.parents)
        self._splits = problem.rows.splits()
        design = basis.design(self._encoded, len(eta)).scaled(self._root)
        self._pieces = [[design[split]] for split in self._splits]
        self._dense = [design.dense]
        self._grams = np.array([pieces[0].gram() for pieces in self._pieces])
        self._sides = np.array([p[0].times(self._response[s]) for p, s in self._by_split()])
        self._residuals = self._held_out(basis, self._grams, self._sides, None)
        self._losses = problem.rows.fold_sums(self._residuals**2)

    def _by_split(self) -> "zip[tuple[list[Design], slice]]":
        return zip(self._pieces, self._splits, strict=True)

    def _held_out(self, basis: Basis, grams: Floats, sides: Floats, new: Floats | None) -> Floats:
        ridge = penalty(basis, self._problem.link, len(self._root))
        residuals = self._response.copy()
        for beta, (pieces, split) in zip(
            solve_splits(grams, sides, ridge), self._by_split(), strict=True
        ):
            start, stop = 0, basis.n_wide
            for piece in pieces:
                stop += len(piece.dense)
                residuals[split] -= piece.combine(beta[start:stop])
                start = stop
            if new is not None:
                residuals[split] -= beta[start:] @ new[:, split]
        return residuals

    def offer(self, terms: Sequence[Term]) -> bool:
        """Add the terms if held-out loss improves, and say whether it did."""
        n_rows, old = len(self._root), self.basis.size
        room = min(n_rows // _ROWS_PER_TERM, _MAX_TERMS) - len(self.basis.terms)
        present = set(self.basis.terms)
        terms = [term for term in terms if term not in present]
        if room <= 0 or self._losses.sum() <= EXACT * n_rows:
            return False
        if len(terms) > min(room, _MAX_GROUP):
            terms = self._screen(terms, min(room, _MAX_GROUP))
        if not terms:
            return False
        new = evaluate_terms(terms, self._encoded, (n_rows,))
        if self._weighted:
            new *= self._root
        basis = self.basis.extended(terms)
        grams = np.empty((len(self._splits), basis.size, basis.size))
        sides = np.empty((len(self._splits), basis.size))
        grams[:, :old, :old], sides[:, :old] = self._grams, self._sides
        for gram, side, (pieces, split) in zip(grams, sides, self._by_split(), strict=True):
            part = new[:, split]
            gram[:, old:] = np.concatenate([*(p.times(part.T) for p in pieces), part @ part.T])
            side[old:] = part @ self._response[split]
        grams[:, old:, :old] = grams[:, :old, old:].transpose(0, 2, 1)
        residuals = self._held_out(basis, grams, sides, new)
        losses = self._problem.rows.fold_sums(residuals**2)
        if not improves(self._losses, losses):
            return False
        self.basis, self._grams, self._sides = basis, grams, sides
        self._residuals, self._losses = residuals, losses
        self._dense.append(new)
        for pieces, split in self._by_split():
            pieces.append(Design(None, new[:, split]))
        return True

    def _screen(self, terms: Sequence[Term], room: int) -> list[Term]:
        """Keep the terms most tied to the residuals, beyond what chance gives among so many.

        A term x, less its projection on the basis, scores (Σ x r)² / Σ x² r², which is χ²₁ by
        chance. The largest of m such scores is about 2 log m.
        """
        some = self._problem.rows.thinned(_SCREEN_ROWS)
        encoded = self.basis.inputs.encode([parent[some] for parent in self._problem.parents])
        residuals = self._residuals[some]
        known = np.linalg.qr(np.concatenate([dense[:, some] for dense in self._dense]).T)[0]
        residuals = residuals - known @ (residuals @ known)
        scores = np.empty(len(terms))
        for part in chunks(len(terms), _SCREEN_TERMS):
            new = evaluate_terms(terms[part], encoded, residuals.shape)
            new *= self._root[some]
            new -= (new @ known) @ known.T
            variances = new**2 @ residuals**2 + 1e-9 * residuals @ residuals
            scores[part] = (new @ residuals) ** 2 / (variances + 1e-300)
        best = np.argsort(-scores, kind="stable")[:room]
        return [terms[k] for k in np.sort(best[scores[best] > 2 * np.log(len(terms)) + 1])]
