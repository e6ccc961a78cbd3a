"""From the responses of rows to a period's scores, and how much those vary in the reference."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skshift._data import Column, Floats, Ints, Parents
from skshift._numerics import effective_count
from skshift._timeline._parents import ParentTerms
from skshift._timeline._responses import DEPENDENCE, SCALE, RowResponses, period_parts
from skshift._timeline._variation import Aspect, ScoreSeries, tail_scale

#: A period's own variance of row scores is averaged with the reference's, which counts as this many
#: rows. Fewer would blunt the test in small periods; more would miss that their noise has grown.
_PRIOR_ROWS = 10
#: Dependence on parents is tested for this many states of a column. Each takes a share of alpha.
_MODIFIED_STATES = 4
#: Each term's coefficient is shrunk as if this many rows had shown it to be 0, so that a level
#: which only the held-out period has leaves the fit defined.
_RIDGE_ROWS = 1e-3

#: An indicator whose variance is below this is a rare count, whatever its rows show of its tail.
_RARE = 0.1


class GaugeReading(NamedTuple):
    """What one period shows.

    The lines of ``table`` are the mean scores, their sampling variances, the effective count of
    rows, and the scores' trends within the period. ``loadings``, by modifier and term, say how an
    error in the reference's fit moves the scores.
    """

    table: Floats
    loadings: NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class GaugeRows:
    """Rows that a gauge is fitted on, sorted by period."""

    responses: RowResponses
    inputs: Sequence[Column]
    weights: Floats
    periods: Ints
    phases: Floats


class Gauge:
    """Scores each period on some responses, alone and times each modifier of the parents.

    The responses are first regressed on a basis b of the parents over the reference. That removes
    what their own fit got wrong wherever the parents may go, and leaves an error of known form: a
    score with modifier m is off by mean(m b)ᵀ δ, for the error δ of the coefficients. A reference
    period is scored by the regression on the others, times 1 − its share of the rows, which for a
    plain mean is just its deviation from the whole reference.
    """

    def __init__(
        self,
        rows: GaugeRows,
        kinds: Sequence[str],
        details: Sequence[str],
        centred: bool,
        optimism: Floats | None = None,
    ) -> None:
        values, n_rows = [column.values for column in rows.inputs], len(rows.weights)
        self._terms = ParentTerms(rows.inputs, rows.weights, rows.periods)
        self._centred, self._is_indicator = centred, rows.responses.variances is not None
        basis, modifiers = self._terms.basis(values, n_rows), self._terms.modifiers(values, n_rows)
        self.n_terms = len(basis)
        # Most numbers have one state only, and nothing to compute for as long as that holds.
        self._is_blank = self._is_indicator and not values and not rows.responses.values.any()

        # Each score is a pair of a response and a modifier, of which the first is the constant.
        n_modified = min(len(kinds) - 2, _MODIFIED_STATES) if self._is_indicator else 1
        pairs = [(k, 0) for k in range(len(kinds))]
        for m, name in enumerate(self._terms.modified_by, start=1):
            pairs += [(k, m) for k in range(n_modified) if name is not None]
        self._responses, self._modifiers = np.array(pairs).T

        parts = period_parts(rows.periods)
        residuals = self._regress(rows, basis, parts)
        lines = [
            self._row_scores(own, modifiers[:, part], rows.weights[part])[0]
            for own, part in zip(residuals, parts, strict=True)
        ]
        tails, floors = self._measure_rows(lines, [rows.weights[part] for part in parts])

        variances = rows.responses.variances
        self.reference = {
            int(rows.periods[p.start]): self._summarise(
                r,
                None if variances is None else variances[:, p],
                (basis[:, p], modifiers[:, p]),
                rows.weights[p],
                rows.phases[p],
            )
            for r, p in zip(residuals, parts, strict=True)
        }
        biases = np.zeros(len(kinds)) if optimism is None else optimism
        self.aspects = [
            Aspect(
                kind=DEPENDENCE if m else kinds[k],
                detail=f"on {self._terms.modified_by[m - 1]!r}" if m else details[k],
                row_tail=tail,
                floor_share=floor,
                bias=0.0 if m else abs(biases[k]),
                exposure=self._terms.exposure,
                follows_level=not centred and bool(m or kinds[k] == SCALE),
            )
            for k, m, tail, floor in zip(
                self._responses, self._modifiers, tails, floors, strict=True
            )
        ]
        own = self.series(max(self.reference) + 1, [])
        self._between = np.array([series.between for series in own])

    @staticmethod
    def _mean(lines: Floats, weights: Floats) -> Floats:
        return (lines @ weights / weights.sum())[:, None]

    def _regress(self, rows: GaugeRows, basis: Floats, parts: Sequence[slice]) -> list[Floats]:
        """Fit the responses on the basis, and return each period's held-out residuals."""
        design = np.vstack([np.ones(len(rows.weights)), basis])
        y, weights = rows.responses.values, rows.weights / rows.weights.mean()
        grams = np.array([design[:, p] * weights[p] @ design[:, p].T for p in parts])
        moments = np.array([design[:, p] * weights[p] @ y[:, p].T for p in parts])
        gram = grams.sum(axis=0) + _RIDGE_ROWS * np.diag(np.arange(len(design)) > 0)
        self._coefficients = np.linalg.solve(gram, moments.sum(axis=0)).T
        residuals = []
        for part, own_gram, own_moment in zip(parts, grams, moments, strict=True):
            others = np.linalg.solve(gram - own_gram, moments.sum(axis=0) - own_moment).T
            left = y[:, part] - others @ design[:, part]
            share = weights[part].sum() / weights.sum()
            residuals.append(left - share * self._mean(left, weights[part]))
        return residuals

    def _measure_rows(
        self, lines: Sequence[Floats], weights: Sequence[Floats]
    ) -> tuple[Floats, Floats]:
        """Set the variance of one row's scores; return their tails and floors, as in ``Aspect``."""
        whole = np.concatenate(weights)
        deviations = np.hstack([x - self._mean(x, w) for x, w in zip(lines, weights, strict=True)])
        within = np.sum(deviations**2, axis=1) / max(len(whole) - len(lines), 1)
        if not self._centred:
            deviations = np.hstack(lines) - self._mean(np.hstack(lines), whole)
        self._row_variances = within if self._centred else np.mean(deviations**2, axis=1)
        if not self._is_indicator:
            self._least = 1e-12
            floors = np.minimum(within / (self._row_variances + self._least), 1)
            return tail_scale(deviations), floors
        # What no row has shown may still have the chance 1 / rows. A rare count has the tail ½.
        self._least = 1 / effective_count(whole)
        return np.maximum(tail_scale(deviations), 0.5 * (within < _RARE)), np.ones(len(within))

    def _row_scores(
        self, residuals: Floats, modifiers: Floats, weights: Floats
    ) -> tuple[Floats, Floats]:
        """Each score by row, and the modifiers as they were used.

        Centring a modifier within the period keeps a change of level out of the dependence, and
        dividing by its mean square keeps a wider parent from magnifying it.
        """
        if self._centred:
            modifiers = modifiers - self._mean(modifiers, weights)
        modifiers = modifiers / np.maximum(self._mean(modifiers**2, weights), 1)
        used = np.vstack([np.ones(len(weights)), modifiers])
        lines = residuals[self._responses]
        if self._centred:
            lines = lines - self._mean(lines, weights) * (self._modifiers > 0)[:, None]
        return lines * used[self._modifiers], used

    def _summarise(
        self,
        residuals: Floats,
        expected: Floats | None,
        terms: tuple[Floats, Floats],
        weights: Floats,
        phases: Floats,
    ) -> GaugeReading:
        """The variance is that of one row over the effective count n = (Σ w)² / Σ w²."""
        basis, modifiers = terms
        lines, used = self._row_scores(residuals, modifiers, weights)
        scores, size = self._mean(lines, weights), effective_count(weights)
        usual = self._row_variances
        if expected is not None:
            own = self._mean(expected[self._responses] * used[self._modifiers] ** 2, weights)[:, 0]
            variances = usual = own + self._least
        else:
            own = self._mean((lines - scores) ** 2, weights)[:, 0] * size * self._centred
            pooled = (_PRIOR_ROWS * usual + own) / (_PRIOR_ROWS + size - 1)
            variances = np.maximum(usual, pooled) + self._least
        # The z-score of a slope in time, which tells that a change came within the period.
        course = weights * (phases - weights @ phases / weights.sum()) * (np.ptp(phases) > 0)
        trends = lines @ course / np.sqrt((usual + self._least) * (course @ course) + 1e-300)
        scores = scores[:, 0]
        if self._centred and not self._is_indicator and len(weights) == 1:
            scores = np.where(np.arange(len(scores)) == 0, scores, np.nan)  # one row has no spread
        loadings = (used * (weights / weights.sum())) @ basis.T
        sizes = np.full(len(scores), size)
        trends = trends * (self._modifiers == 0)
        table = np.array([scores, variances / size, sizes, trends])
        return GaugeReading(table, loadings.astype(np.float32))

    def read(
        self, responses: RowResponses, inputs: Parents, weights: Floats, phases: Floats
    ) -> GaugeReading:
        """Score the rows of a later period."""
        if self._is_blank and not responses.values.any():
            size = effective_count(weights)
            table = np.outer([0.0, self._least / size, size, 0.0], np.ones(len(self.aspects)))
            return GaugeReading(table, np.empty((1, 0), dtype=np.float32))
        basis = self._terms.basis(inputs, len(weights))
        fitted = self._coefficients[:, :1] + self._coefficients[:, 1:] @ basis
        terms = basis, self._terms.modifiers(inputs, len(weights))
        return self._summarise(
            responses.values - fitted, responses.variances, terms, weights, phases
        )

    def departure(self, reading: GaugeReading) -> float:
        """The most standard deviations of ordinary variation by which a score lies from 0."""
        scores, variances = reading.table[:2]
        return float(np.fmax.reduce(np.abs(scores) / np.sqrt(self._between + variances)))

    def surges(self, parents: Parents) -> list[NDArray[np.bool_]]:
        return self._terms.surges(parents)

    def series(self, n_reference: int, later: Sequence[GaugeReading | None]) -> list[ScoreSeries]:
        """Each score through the reference and these periods, with NaN where one has no rows."""
        shape = len(self._terms.modified_by) + 1, self.n_terms
        absent = GaugeReading(np.full((4, len(self.aspects)), np.nan), np.zeros(shape, np.float32))
        readings = [
            each or absent for each in (*map(self.reference.get, range(n_reference)), *later)
        ]
        tables, loadings = (np.array(field) for field in zip(*readings, strict=True))
        return [
            ScoreSeries.of(aspect, n_reference, tables[:, :, k].T, loadings[:, self._modifiers[k]])
            for k, aspect in enumerate(self.aspects)
        ]
