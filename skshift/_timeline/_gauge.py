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
#: Dependence on parents is tested for this many states of a column. Each takes a share of the level.
_MODIFIED_STATES = 4
#: Each term's coefficient is shrunk as if this many rows had shown it to be 0, so that a level which
#: only the held-out period has leaves the fit defined.
_RIDGE_ROWS = 1e-3


class GaugeReading(NamedTuple):
    """One period's mean ``scores``, their sampling ``variances``, and their ``trends`` within it.

    ``loadings``, by modifier and term, say how an error in the reference's fit moves the scores.
    """

    scores: Floats
    variances: Floats
    sizes: Floats
    trends: Floats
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

        # Each score is a pair of a response and a modifier, of which the first is the constant.
        n_modified = min(len(kinds) - 1, _MODIFIED_STATES) if self._is_indicator else 1
        named = [(k, m) for m, name in enumerate(self._terms.modified_by, 1) if name is not None
                 for k in range(n_modified)]  # fmt: skip
        self._responses, self._modifiers = np.array([(k, 0) for k in range(len(kinds))] + named).T

        parts = period_parts(rows.periods)
        residuals = self._regress(rows, basis, parts)
        lines = [self._row_scores(r, modifiers[:, p], rows.weights[p])[0] for r, p in
                 zip(residuals, parts, strict=True)]  # fmt: skip
        deviations = np.hstack([x - self._mean(x, rows.weights[p]) for x, p in
                                zip(lines, parts, strict=True)])  # fmt: skip
        within = np.sum(deviations**2, axis=1) / max(n_rows - len(parts), 1)
        if not centred:
            deviations = np.hstack(lines) - self._mean(np.hstack(lines), rows.weights)
        self._row_variances = within if centred else np.mean(deviations**2, axis=1)
        tails = tail_scale(deviations)
        floors = np.minimum(within / np.maximum(self._row_variances, 1e-300), 1)
        if self._is_indicator:
            # What no row has shown may still have the chance 1 / rows, and comes in jumps of 1.
            self._row_variances = np.zeros(len(within))
            self._least = 1 / effective_count(rows.weights)
            tails, floors = np.maximum(tails, 0.5 * (within < 0.1)), np.ones(len(floors))
        else:
            self._least = 1e-12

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
        return GaugeReading(scores, variances / size, sizes, trends, loadings.astype(np.float32))

    def read(
        self, responses: RowResponses, inputs: Parents, weights: Floats, phases: Floats
    ) -> GaugeReading:
        """Score the rows of a later period."""
        basis = self._terms.basis(inputs, len(weights))
        fitted = self._coefficients[:, :1] + self._coefficients[:, 1:] @ basis
        terms = basis, self._terms.modifiers(inputs, len(weights))
        return self._summarise(
            responses.values - fitted, responses.variances, terms, weights, phases
        )

    def departure(self, reading: GaugeReading) -> float:
        """The most standard deviations of ordinary variation by which a score lies from 0."""
        return float(np.nanmax(np.abs(reading.scores) / np.sqrt(self._between + reading.variances)))

    def surges(self, parents: Parents) -> list[NDArray[np.bool_]]:
        return self._terms.surges(parents)

    def series(self, n_reference: int, later: Sequence[GaugeReading | None]) -> list[ScoreSeries]:
        """Each score through the reference and these periods, with NaN where one has no rows."""
        gap = np.full(len(self.aspects), np.nan)
        shape = len(self._terms.modified_by) + 1, self.n_terms
        absent = GaugeReading(gap, gap, gap, gap, np.zeros(shape, dtype=np.float32))
        readings = [*map(self.reference.get, range(n_reference)), *later]
        scores, variances, sizes, trends, loadings = (
            np.array(field) for field in zip(*(each or absent for each in readings), strict=True)
        )
        return [
            ScoreSeries.of(
                aspect,
                n_reference,
                scores[:, k],
                variances[:, k],
                sizes[:, k],
                trends[:, k],
                loadings[:, self._modifiers[k]],
            )
            for k, aspect in enumerate(self.aspects)
        ]
