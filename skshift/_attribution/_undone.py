"""Contributions without a graph, from a game in which changes are undone.

A coalition keeps its players' changes and has the others undone. Its value is what the statistic
then still differs by, between the new rows and the old. With all of them kept that is the observed
change, and with none it is a *remainder*: chance, and any change in the target's rule.

The remainder is the difference in the mean of the statistic's influence ψ. A regression of ψ on
the columns, one after another, splits it: with h_j what column j adds to that fit, its part is
mean_new(h_j) − mean_old(h_j), and the target's is what no column takes. This corrects the players
for what undoing them missed, and gives every other column an estimate.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular

from skshift._accounts import ColumnTerms, Explanation, Undoing
from skshift._attribution._question import Question
from skshift._comparison import CHANGED
from skshift._data import Floats, Ints, Name, Names
from skshift._measures import FixedRows, compare_rows
from skshift._numerics import chunks, totals_by
from skshift._shapley import plan_coalitions
from skshift._types import CountOrAuto

#: The coalitions that are valued: all if they are no more than the first number, and else the
#: second number a player. Each may cost a call of the model.
_COALITIONS, _PER_PLAYER = 32, 5
#: The rows of each sample that the regression is fitted on, and that it is applied to at a time.
#: What a worse fit misses goes to the target, so this costs no more than some width there.
_FITTING_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Shares:
    """A value for each of ``names``, and what each row of the study adds to its error."""

    names: Names
    values: Floats
    scores: Floats

    def moved(self, parts: Floats) -> "Shares":
        """``parts[i, j]`` is the share of j's value that goes to i."""
        return replace(self, values=parts @ self.values, scores=parts @ self.scores)

    def marks(self, names: Any) -> NDArray[np.bool_]:
        return np.array([name in names for name in self.names])


@dataclass(frozen=True, eq=False)
class _Side:
    """One sample in one coalition: its rows, with their values, weights and influence."""

    rows: Ints
    values: Mapping[Name, NDArray[Any]]
    weights: Floats
    influence: Floats


class UndoneGame:
    """The game of one explanation. ``apart`` are the shifts that nothing can undo.

    ``mends`` is as in ``Undoing``.
    """

    def __init__(self, question: Question, explanation: Explanation, mends: bool) -> None:
        self._question, self._explanation = question, explanation
        self._undoing = undoing = Undoing(question.study, explanation, mends)
        parts, read = explanation.parts, set(question.measure.columns)
        read.update(explanation.features if parts.logged else ())
        self._recorded = [n for n in explanation.spoiled if read.intersection(undoing.group(n))]
        self._recorded += [n for n in parts.logged if explanation.detection.status(n) == CHANGED]
        self.players, self.apart = (*undoing.weighed, *self._recorded), undoing.apart
        # A column after the target can move only a statistic that reads it.
        self._fitted = tuple(
            n for n in explanation.stillest_first if n in read or n not in explanation.after
        )
        self._fixed = cache(self._fix)

    def _fix(self, sample: int, undone: Names) -> tuple[Ints, FixedRows]:
        measure = self._question.measure
        rows, values = self._undoing.sample(sample, undone, measure.columns)
        return rows, FixedRows(measure, [values[name] for name in measure.columns])

    def _compare(self, undone: Names) -> tuple[float, list[_Side]]:
        """What the statistic differs by once these players are undone."""
        recorded = tuple(name for name in undone if name in self._recorded)
        rows, fixed = zip(*(self._fixed(sample, recorded) for sample in (0, 1)), strict=True)
        weights = self._undoing.weights(undone)
        shares = [weights[own] / weights[own].sum() for own in rows]
        values, influences = compare_rows(self._question.measure, fixed, shares)
        if not np.isfinite(values).all():
            raise ValueError(
                f"`statistic` is not finite once the changes in {list(undone)} are undone, so its "
                "change cannot be shared out. Choose one that always is."
            )
        sides = [_Side(own, {}, *rest) for own, *rest in zip(rows, shares, influences, strict=True)]
        return float(values[1] - values[0]), sides

    def _by_row(self, sides: list[_Side], terms: list[Floats]) -> Floats:
        """The scores of new mean less old mean, for centred ``terms`` of each side's rows."""
        size = self._question.study.n_rows
        old, new = (
            totals_by(s.rows, s.weights * t, size) for s, t in zip(sides, terms, strict=True)
        )
        return new - old

    def _terms(self, side: _Side, rows: slice | Ints, encoded: ColumnTerms) -> Floats:
        return np.vstack([e(side.values[name][rows]) for name, e in encoded.encoders.items()])

    def _increments(self, sides: list[_Side]) -> tuple[ColumnTerms, Floats]:
        """The columns' encoders, and the slopes on all terms that give each column's h_j.

        With LL′ the terms' covariance within the samples, e = L⁻¹x are uncorrelated and in the
        columns' order, so h_j = Σ e_k cov(e_k, ψ) over the terms k of column j.
        """
        study = self._question.study
        some = [slice(None, None, 1 + len(side.rows) // _FITTING_ROWS) for side in sides]
        stacked = (
            study.columns[name].with_values(
                np.concatenate([s.values[name][r] for s, r in zip(sides, some, strict=True)])
            )
            for name in self._fitted
        )
        terms = ColumnTerms.of(stacked)
        covariance, with_influence = np.zeros((len(terms.values),) * 2), np.zeros(len(terms.values))
        parts = np.split(terms.values, [len(sides[0].rows[some[0]])], axis=1)
        for side, rows, values in zip(sides, some, parts, strict=True):
            weights = side.weights[rows] / side.weights[rows].sum()
            rooted = (values - (values @ weights)[:, None]) * np.sqrt(weights / 2)
            covariance += rooted @ rooted.T
            with_influence += rooted @ (side.influence[rows] * np.sqrt(weights / 2))
        # The ridge is that of a prior in which all terms together explain about half of ψ.
        ridge = len(covariance) * study.samples.squares.sum() / study.samples.weights.sum() ** 2
        lower = np.linalg.cholesky(covariance + (ridge + 1e-9) * np.eye(len(covariance)))
        inverse = solve_triangular(lower, np.eye(len(lower)), lower=True)
        members = terms.owners(self._fitted) == np.arange(len(self._fitted))[:, None]
        return terms, (members * (inverse @ with_influence)) @ inverse

    def _split(self, sides: list[_Side]) -> Shares:
        """Each fitted column's part of the remainder."""
        recorded = tuple(self._recorded)
        sides = [
            replace(side, values=self._undoing.sample(sample, recorded, self._fitted)[1])
            for sample, side in enumerate(sides)
        ]
        terms, slopes = self._increments(sides)
        increments = [
            np.hstack(
                [slopes @ self._terms(s, r, terms) for r in chunks(len(s.rows), _FITTING_ROWS)]
            )
            for s in sides
        ]
        means = [h @ side.weights for h, side in zip(increments, sides, strict=True)]
        scores = [
            self._by_row(sides, [h[k] - mean[k] for h, mean in zip(increments, means, strict=True)])
            for k in range(len(self._fitted))
        ]
        return Shares(self._fitted, means[1] - means[0], np.array(scores))

    def play(self, budget: CountOrAuto) -> tuple[Shares, Floats]:
        """Every column's value, and the variance that sampling the coalitions adds to each."""
        names, study = self._explanation.order, self._question.study
        values, variances = np.zeros((2, len(names)))
        scores = np.zeros((len(names), study.n_rows))

        # 1. The remainder goes to the columns that explain it, and the rest of it to the target.
        remainder, sides = self._compare(self.players)
        target = names.index(self._explanation.parts.target)
        values[target], scores[target] = (
            remainder,
            self._by_row(sides, [s.influence for s in sides]),
        )
        if self._fitted:
            split = self._split(sides)
            places = [names.index(name) for name in split.names]
            values[places], scores[places] = split.values, split.scores
            values[target] -= split.values.sum()
            scores[target] -= split.scores.sum(axis=0)

        # 2. The players share what undoing them takes away.
        if self.players:
            count = len(self.players)
            budget = max(_COALITIONS, _PER_PLAYER * count) if budget == "auto" else budget
            plan = plan_coalitions(count, budget, study.seed)
            places, worths = [names.index(name) for name in self.players], []
            for kept, coefficients in zip(plan.coalitions, plan.coefficients.T, strict=True):
                worth, sides = self._compare(
                    tuple(n for n, k in zip(self.players, kept, strict=True) if not k)
                )
                scores[places] += np.outer(
                    coefficients, self._by_row(sides, [s.influence for s in sides])
                )
                worths.append(worth)
            values[places] += plan.coefficients @ worths
            variances[places] = plan.sampling_variance(np.array(worths))
        return Shares(names, values, scores), variances
