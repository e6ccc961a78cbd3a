"""Fast regressions that add curves, steps and products while the residuals call for them.

A term x is wanted if its score test, z² = (Σ x r)² / Σ x² r² for weighted residuals r, stands out
from chance. The largest of m chance values of z² is about 2 log m.
"""

from dataclasses import dataclass
from math import log

import numpy as np

from skshift._data import Floats, Ints
from skshift._independence._basis import BasisTerm, CurveBasis, TermPart
from skshift._independence._irls import WorkingLoss, reweighted_fit
from skshift._independence._predictors import Categories, Numbers
from skshift._independence._rows import RowIndex, WeightedRows, row_chunks
from skshift._numerics import LeastSquaresFit, totals_by

#: One row in this many chooses the terms, but no fewer and no more than the next two numbers.
#: Fewer save time, and miss terms that the test on all rows then feels as a false alarm
#: (benchmarks.calibration at 20,000 rows and more).
_ROWS_PER_FITTED, _FEWEST_FITTED, _MOST_FITTED = 8, 4000, 60_000
#: Factors get this many rows for each level, up to the second number, on the same trade
#: (benchmarks.calibration, "100 levels, parent").
_ROWS_PER_LEVEL, _MOST_FOR_LEVELS = 40, 300_000
#: Rounds of the search, terms added in each, and terms short-listed for each target. More cost
#: time; fewer leave a misfit (benchmarks.calibration, "stepped" and "deterministic").
_ROUNDS, _TERMS_PER_ROUND, _SHORT_LIST = 5, 10, 30
#: Products are sought among this many curves in all, and at most the second number for one number.
#: Time grows with the square; fewer miss joint effects (benchmarks.calibration, "curved").
_PAIRED_CURVES, _PAIRED_DEPTH = 48, 5
#: By how much z² must pass 2 log m: for a curve or a step, with m predictors, and for a product,
#: with m pairs. Less fits noise and costs power; more leaves a misfit (benchmarks.calibration:
#: power against false alarms).
_SINGLE_MARGIN, _PRODUCT_MARGIN = 9, 2
#: With clusters, z² between them must pass this too. Without it the fits follow single clusters,
#: and more nodes look untestable (benchmarks.few_groups, "parent of the group").
_CLUSTER_BAR = 8
#: Rows for each step or product. Fewer overfit small tables (benchmarks.calibration at 200 rows).
_ROWS_PER_TERM = 16
#: Targets have a spread near 1, so a residual under this is rounding error, and fitted values that
#: span less than the second number are constant (benchmarks.calibration, "deterministic").
EXACT_RESIDUAL, _CONSTANT_FIT = 1e-7, 1e-6
#: From so many independent units on, the fitted values give so many curves. More remove more bias,
#: and spend degrees of freedom (benchmarks.calibration, "curved, ridge" against power).
_FITTED_CURVES = ((100, 4), (1000, 6))

#: A term's z², and the term.
_ScoredTerm = tuple[float, BasisTerm]


@dataclass(frozen=True, eq=False)
class CurveFit:
    """A basis and its coefficients."""

    basis: CurveBasis
    fit: LeastSquaresFit

    def predict(self, rows: RowIndex) -> Floats:
        """Fitted values of some rows, or of a slice that starts at the first."""
        if not isinstance(rows, slice):
            return self.fit.predict(self.basis.design(rows))
        fitted = np.empty((len(self.fit.slopes), rows.stop))
        for index in row_chunks(rows.stop):
            fitted[:, index] = self.fit.predict(self.basis.design(index))
        return fitted


def fitting_size(n_rows: int, basis: CurveBasis) -> int:
    """How many rows choose a model's terms. The test itself then uses every row."""
    for_curves = min(max(n_rows // _ROWS_PER_FITTED, _FEWEST_FITTED), _MOST_FITTED)
    for_levels = min(_ROWS_PER_LEVEL * basis.n_levels, _MOST_FOR_LEVELS)
    return max(for_curves, for_levels)


class _TermSearch:
    """Scores the terms that a basis lacks. ``variances`` are the rows' squared ``residuals``."""

    def __init__(self, basis: CurveBasis, index: RowIndex, rows: WeightedRows) -> None:
        self.index, self.rows = index, rows
        self.curves = [each.curves(index, each.n_curves) for each in basis.predictors]
        # For each number, its rows in order, and the places in that order where a step can go.
        self.orders: dict[int, tuple[Ints, Ints]] = {}
        self.parts: list[TermPart] = []
        share = max(1, _PAIRED_CURVES // len(basis.predictors))
        for j, each in enumerate(basis.predictors):
            limit = share if isinstance(each, Categories) else min(share, _PAIRED_DEPTH)
            self.parts += [TermPart(j, k) for k in range(min(each.n_curves, limit))]
            if isinstance(each, Numbers):
                values = each.values[index]
                order = np.argsort(values)
                self.orders[j] = order, np.flatnonzero(np.diff(values[order]) > 0)

    def values_of(self, basis: CurveBasis, term: BasisTerm) -> Floats:
        parts = [
            basis.part_values(part, self.index)
            if part.is_step
            else self.curves[part.predictor][part.curve]
            for part in term
        ]
        return parts[0] if len(parts) == 1 else np.prod(parts, axis=0)

    def singles(self, basis: CurveBasis, residuals: Floats, variances: Floats) -> list[_ScoredTerm]:
        """For each number, the best further curve and the best step, if they stand out."""
        found: list[_ScoredTerm] = []
        for j, (order, edges) in self.orders.items():
            predictor, depth = basis.predictors[j], basis.depths[j]
            curves = self.curves[j][depth:]
            if len(curves):
                scores = (curves @ residuals) ** 2 / ((curves * curves) @ variances + 1e-100)
                found.append((scores.max(), (TermPart(j, depth + int(scores.argmax())),)))
            if len(edges) and isinstance(predictor, Numbers):
                # Once k smooth curves are fitted, a partial sum keeps about 1 / (k π²) of the
                # variance. Twice that is taken, as the best of many partial sums is chosen.
                sums = np.abs(np.cumsum(residuals[order])[edges])
                variance = 2 * (variances.sum() + 1e-100) / ((depth + 1) * np.pi**2)
                best = edges[sums.argmax()]
                cut = predictor.values[self.index][order[best : best + 2]].mean()
                found.append((sums.max() ** 2 / variance, (TermPart(j, -1, float(cut)),)))
        bar = 2 * log(len(basis.predictors)) + _SINGLE_MARGIN
        return [(score, term) for score, term in found if score > bar]

    def pairs(self, basis: CurveBasis, residuals: Floats, variances: Floats) -> list[_ScoredTerm]:
        """The products that stand out: of a curve or step with another, or with a pair held."""
        if len(basis.predictors) == 1:
            return []
        terms: list[BasisTerm] = [(part,) for part in self.parts]
        terms += [term for term in basis.products if len(term) == 1]
        n_singles = len(terms)
        terms += [term for term in basis.products if len(term) == 2]
        values = np.array([self.values_of(basis, term) for term in terms])
        scores = ((values * residuals) @ values[:n_singles].T) ** 2
        squares = np.square(values, out=values)
        scores /= (squares * variances) @ squares[:n_singles].T + 1e-100
        bar = 2 * log(scores.size) + _PRODUCT_MARGIN
        return [
            (scores[i, k], tuple(sorted(terms[i] + terms[k])))
            for i, k in np.argwhere(np.tril(scores, -1) > bar).tolist()
            if all(part.predictor != terms[k][0].predictor for part in terms[i])
        ]

    def wanted(self, basis: CurveBasis, residuals: Floats) -> list[BasisTerm]:
        """Terms that stand out for some target's residuals, the clearest first."""
        found: list[_ScoredTerm] = []
        for own in residuals:
            variances = self.rows.squared(own)
            clear = self.singles(basis, own, variances) + self.pairs(basis, own, variances)
            for score, term in sorted(clear, reverse=True)[:_SHORT_LIST]:
                if self._holds_across_clusters(basis, term, own):
                    found.append((score, term))
        terms = dict.fromkeys(term for _, term in sorted(found, reverse=True))
        return [term for term in terms if term not in basis.products][:_TERMS_PER_ROUND]

    def _holds_across_clusters(self, basis: CurveBasis, term: BasisTerm, residuals: Floats) -> bool:
        if self.rows.groups is None:
            return True
        sums = totals_by(self.rows.groups, self.values_of(basis, term) * residuals)
        return bool(sums.sum() ** 2 > _CLUSTER_BAR * (sums @ sums))


def grow(
    basis: CurveBasis, index: RowIndex, rows: WeightedRows, loss: WorkingLoss, ridge: float = 0.0
) -> CurveFit:
    """Fit on the rows ``index``, which ``rows`` and ``loss`` describe, adding terms as needed.

    ``ridge`` shrinks the effects of the factors' levels.
    """
    fit, fitted, residuals = reweighted_fit(basis.design(index), loss, None, ridge)
    if basis.is_saturated:
        return CurveFit(basis, fit)
    search = _TermSearch(basis, index, rows)
    for _ in range(_ROUNDS):
        room = len(rows) // _ROWS_PER_TERM - len(basis.products)
        if room <= 0 or np.abs(residuals).max() < EXACT_RESIDUAL:
            break
        terms = search.wanted(basis, residuals)[:room]
        if not terms:
            break
        basis = basis.with_terms(terms)
        fit, fitted, residuals = reweighted_fit(basis.design(index), loss, fitted, ridge)
    return CurveFit(basis, fit)


def fitted_curves(fitted: Floats, basis: CurveBasis, n_units: float) -> list[Numbers]:
    """Curves of a model's fitted values, which follow it across all its predictors at once."""
    limit = max((count for least, count in _FITTED_CURVES if n_units >= least), default=0)
    if basis.is_saturated or not limit:
        return []
    return [Numbers(None, values, limit) for values in fitted if np.ptp(values) > _CONSTANT_FIT]
