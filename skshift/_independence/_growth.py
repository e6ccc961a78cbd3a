"""Fast regressions that add curves, steps and products while the residuals call for them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import log
from typing import NamedTuple

import numpy as np

from skshift._data import Floats, Ints
from skshift._independence._basis import Atom, AtomProduct, CurveBasis
from skshift._independence._predictors import Categories, Numbers
from skshift._independence._rows import Index, WeightedRows, row_chunks
from skshift._numerics import FactorDesign, LeastSquaresFit, least_squares, sum_by

MAX_LOGIT = 15.0
_PULL = 0.3
_ROUNDS = 5
_ITERATIONS = 10
_TERMS_PER_ROUND = 10
_PAIRED_ATOMS = 48


class WorkingResponse(NamedTuple):
    """The weights and targets of the next least-squares fit, and a cost that must not rise."""

    weights: Floats
    targets: Floats
    cost: float = 0.0


# Gives the step from the fitted values so far.
Loss = Callable[[Floats | None], WorkingResponse]


@dataclass(frozen=True, eq=False)
class Model:
    basis: CurveBasis
    fit: LeastSquaresFit

    def predict(self, rows: Index) -> Floats:
        """Fitted values of some rows, or of a slice that starts at the first."""
        if not isinstance(rows, slice):
            return self.fit.predict(self.basis.design(rows))
        fitted = np.empty((len(self.fit.slopes), rows.stop))
        for index in row_chunks(rows.stop):
            fitted[:, index] = self.fit.predict(self.basis.design(index))
        return fitted


def fitting_size(n_rows: int, basis: CurveBasis) -> int:
    """How many rows choose a model's terms. The test itself then uses every row."""
    return max(min(max(n_rows // 8, 4000), 60_000), min(40 * basis.n_levels, 300_000))


def squared_loss(targets: Floats, weights: Floats) -> Loss:
    return lambda fitted: WorkingResponse(weights, targets)


def huber_loss(target: Floats, weights: Floats) -> Loss:
    def step(fitted: Floats | None) -> WorkingResponse:
        if fitted is None:
            return WorkingResponse(weights, target[None])
        sizes = np.abs(target - fitted[0])
        position = int(0.9 * len(sizes))
        bound = 2.5 * np.partition(sizes, position)[position] + 1e-4
        return WorkingResponse(weights * (bound / np.maximum(sizes, bound)), target[None])

    return step


def logistic_loss(labels: Floats, weights: Floats) -> Loss:
    """Log loss, with a slight pull of the logits to their mean that keeps them finite.

    Unlike a ridge, the pull is the same in every direction, however collinear the predictors.
    """
    signs, share = 2 * labels - 1, weights @ labels / weights.sum()
    centre, pull = log(share / (1 - share)), _PULL / weights.sum()

    def step(fitted: Floats | None) -> WorkingResponse:
        if fitted is None:
            return WorkingResponse(weights / 4, (labels[None] - share) * 4 + centre, np.inf)
        margins, away = signs * fitted[0], fitted[0] - centre
        right = 1 / (1 + np.exp(-margins.clip(-MAX_LOGIT, MAX_LOGIT)))
        # The floor shortens Newton's step where a row is confidently misclassified.
        curvature = np.maximum(right, 0.02) * (1 - right) + pull
        slope = signs * (1 - right) - pull * away
        costs = pull / 2 * away**2 - np.log(right) - np.minimum(margins + MAX_LOGIT, 0)
        return WorkingResponse(weights * curvature, fitted + slope / curvature, weights @ costs)

    return step


def _converge(
    design: FactorDesign, loss: Loss, fitted: Floats | None, ridge: float
) -> tuple[LeastSquaresFit, Floats, Floats]:
    """Reweight until the weights settle: the fit, its values and its weighted residuals."""
    step = loss(fitted)
    for _ in range(_ITERATIONS):
        before, start = step, fitted
        fit = least_squares([(design, step.weights, step.targets)], level_ridge=ridge)
        fitted = fit.predict(design)
        step = loss(fitted)
        if start is not None and step.cost > before.cost + 1:
            while step.cost > before.cost + 1:
                fitted = (fitted + start) / 2
                step = loss(fitted)
            fit = least_squares([(design, np.ones(fitted.shape[1]), fitted)])
        values = fitted
        squares = np.minimum((step.targets[0] - values[0]) ** 2, 100)
        if np.abs(step.weights - before.weights) @ squares <= 0.08 * (step.weights @ squares):
            break
    return fit, values, (step.targets - values) * step.weights


class _Search:
    """Scores the terms that a basis lacks, by their squared z against the residuals."""

    def __init__(self, basis: CurveBasis, index: Index, rows: WeightedRows) -> None:
        self.index, self.rows = index, rows
        self.curves = [each.curves(index, each.n_curves) for each in basis.predictors]
        self.orders: dict[int, tuple[Ints, Ints]] = {}
        share = max(1, _PAIRED_ATOMS // len(basis.predictors))
        self.atoms: list[Atom] = []
        for j, each in enumerate(basis.predictors):
            depth = min(each.n_curves, share, share if isinstance(each, Categories) else 5)
            self.atoms += [Atom(j, k) for k in range(depth)]
            if isinstance(each, Numbers):
                values = each.values[index]
                order = np.argsort(values)
                self.orders[j] = order, np.flatnonzero(np.diff(values[order]) > 0)

    def line(self, basis: CurveBasis, term: AtomProduct) -> Floats:
        lines = [
            basis.atom(atom, self.index)
            if atom.curve < 0
            else self.curves[atom.predictor][atom.curve]
            for atom in term
        ]
        return lines[0] if len(lines) == 1 else np.prod(lines, axis=0)

    def singles(
        self, basis: CurveBasis, residuals: Floats, noise: Floats
    ) -> list[tuple[float, AtomProduct]]:
        """For each number, the best further curve and the best step."""
        found: list[tuple[float, AtomProduct]] = []
        for j, (order, edges) in self.orders.items():
            predictor, depth = basis.predictors[j], basis.depths[j]
            curves = self.curves[j][depth:]
            if len(curves):
                scores = (curves @ residuals) ** 2 / ((curves * curves) @ noise + 1e-100)
                found.append((scores.max(), (Atom(j, depth + int(scores.argmax())),)))
            if len(edges) and isinstance(predictor, Numbers):
                # Once k smooth curves are fitted, a partial sum keeps 1 / (k π²) of the variance.
                sums = np.abs(np.cumsum(residuals[order])[edges])
                score = sums.max() ** 2 / (noise.sum() + 1e-100) * np.pi**2 * (depth + 1) / 2
                best = edges[sums.argmax()]
                cut = predictor.values[self.index][order[best : best + 2]].mean()
                found.append((score, (Atom(j, -1, float(cut)),)))
        return found

    def pairs(
        self, basis: CurveBasis, residuals: Floats, noise: Floats
    ) -> list[tuple[float, AtomProduct]]:
        """The best products of an atom with another, or with a product already held."""
        if len(basis.predictors) == 1:
            return []
        terms: list[AtomProduct] = [(atom,) for atom in self.atoms]
        terms += [term for term in basis.products if len(term) == 1]
        n_atoms = len(terms)
        terms += [term for term in basis.products if len(term) == 2]
        lines = np.array([self.line(basis, term) for term in terms])
        scores = ((lines * residuals) @ lines[:n_atoms].T) ** 2
        lines *= lines
        scores /= (lines * noise) @ lines[:n_atoms].T + 1e-100
        first, second = np.nonzero(np.tril(scores, -1) > 2 * log(scores.size) + 2)
        return [
            (scores[i, k], tuple(sorted(terms[i] + terms[k])))
            for i, k in zip(first.tolist(), second.tolist(), strict=True)
            if all(atom.predictor != terms[k][0].predictor for atom in terms[i])
        ]

    def wanted(self, basis: CurveBasis, residuals: Floats) -> list[AtomProduct]:
        """Terms that stand out from chance for some line of residuals, the clearest first."""
        found: list[tuple[float, AtomProduct]] = []
        for line in residuals:
            noise = self.rows.noise(line)
            bar = 2 * log(len(basis.predictors)) + 9
            clear = [each for each in self.singles(basis, line, noise) if each[0] > bar]
            clear += self.pairs(basis, line, noise)
            clear = sorted(clear, reverse=True)[: 3 * _TERMS_PER_ROUND]
            found += [each for each in clear if self._holds_across_clusters(basis, each[1], line)]
        terms = dict.fromkeys(term for _, term in sorted(found, reverse=True))
        return [term for term in terms if term not in basis.products][:_TERMS_PER_ROUND]

    def _holds_across_clusters(
        self, basis: CurveBasis, term: AtomProduct, residuals: Floats
    ) -> bool:
        if self.rows.groups is None:
            return True
        sums = sum_by(self.rows.groups, (self.line(basis, term) * residuals)[None], 0)[:, 0]
        return bool(sums.sum() ** 2 > 8 * (sums @ sums))


def _add(basis: CurveBasis, terms: list[AtomProduct]) -> CurveBasis:
    depths, products = list(basis.depths), list(basis.products)
    for term in terms:
        if len(term) == 1 and term[0].curve >= 0:
            depths[term[0].predictor] = max(depths[term[0].predictor], term[0].curve + 1)
        else:
            products.append(term)
    return replace(basis, depths=tuple(depths), products=tuple(products))


def grow(
    basis: CurveBasis, index: Index, rows: WeightedRows, loss: Loss, ridge: float = 0.0
) -> Model:
    """Fit on the rows ``index``, which ``rows`` and ``loss`` describe, adding terms as needed.

    ``ridge`` shrinks the effects of the factors' levels.
    """
    fit, fitted, residuals = _converge(basis.design(index), loss, None, ridge)
    if basis.is_saturated:
        return Model(basis, fit)
    search = _Search(basis, index, rows)
    for _ in range(_ROUNDS):
        room = len(rows) // 16 - len(basis.products)
        if room <= 0 or np.abs(residuals).max() < 1e-7:
            break
        terms = search.wanted(basis, residuals)[:room]
        if not terms:
            break
        basis = _add(basis, terms)
        fit, fitted, residuals = _converge(basis.design(index), loss, fitted, ridge)
    return Model(basis, fit)


def fitted_curves(fitted: Floats, basis: CurveBasis, n_units: float) -> list[Numbers]:
    """Curves of a model's fitted values, which follow it across all its predictors at once."""
    if basis.is_saturated or n_units < 100:
        return []
    limit = 4 if n_units < 1000 else 6
    return [Numbers(None, line, limit) for line in fitted if np.ptp(line) > 1e-6]
