"""Contributions without a graph, from a game in which changes are undone.

A coalition keeps its players' changes and has the others undone. Its value is what the statistic
then still differs by, between the new rows and the old. With all of them kept that is the observed
change, and with none it is a *remainder*: chance, and any change in the target's rule.

A regression splits the remainder among the columns, and the target gets what none of them takes.
That corrects the players for what undoing them missed, and gives every other column an estimate.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache
from itertools import compress

import numpy as np

from skshift._accounts import Explanation, Undoing
from skshift._attribution._question import Question
from skshift._attribution._remainder import WeighedSample, difference_scores, split_difference
from skshift._comparison import CHANGED
from skshift._data import Bools, Floats, Ints, Name, Names
from skshift._measures import FixedRows, compare_rows
from skshift._shapley import plan_coalitions
from skshift._types import CountOrAuto

#: The coalitions that are valued: all if they are no more than the first number, and else the
#: second number a player. Each may cost a call of the model.
_COALITIONS, _PER_PLAYER = 32, 5


@dataclass(frozen=True, eq=False)
class Shares:
    """A value for each of ``names``, and what each row of the study adds to its error."""

    names: Names
    values: Floats
    scores: Floats

    def moved(self, parts: Floats) -> "Shares":
        """``parts[i, j]`` is the share of j's value that goes to i."""
        return replace(self, values=parts @ self.values, scores=parts @ self.scores)

    def marks(self, names: Collection[Name]) -> Bools:
        return np.array([name in names for name in self.names])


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

    def _compare(self, undone: Names) -> tuple[float, list[WeighedSample]]:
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
        sides = [WeighedSample(*each) for each in zip(rows, shares, influences, strict=True)]
        return float(values[1] - values[0]), sides

    def _scores(self, sides: list[WeighedSample]) -> Floats:
        influences = [side.influence for side in sides]
        return difference_scores(sides, influences, self._question.study.n_rows)

    def _split(self, sides: list[WeighedSample]) -> tuple[Floats, Floats]:
        study, columns = self._question.study, []
        for sample in (0, 1):
            values = self._undoing.sample(sample, self._recorded, self._fitted)[1]
            columns.append([study.columns[n].with_values(values[n]) for n in self._fitted])
        return split_difference(sides, columns, study.samples)

    def play(self, budget: CountOrAuto) -> tuple[Shares, Floats]:
        """Every column's value, and the variance that sampling the coalitions adds to each."""
        names, study = self._explanation.order, self._question.study
        values, variances = np.zeros((2, len(names)))
        scores = np.zeros((len(names), study.n_rows))

        # 1. The remainder goes to the columns that explain it, and the rest of it to the target.
        remainder, sides = self._compare(self.players)
        if self._fitted:
            places = [names.index(name) for name in self._fitted]
            values[places], scores[places] = self._split(sides)
        target = names.index(self._explanation.parts.target)
        values[target] = remainder - values.sum()
        scores[target] = self._scores(sides) - scores.sum(axis=0)

        # 2. The players share what undoing them takes away.
        if count := len(self.players):
            budget = max(_COALITIONS, _PER_PLAYER * count) if budget == "auto" else budget
            plan = plan_coalitions(count, budget, study.seed)
            places, worths = [names.index(name) for name in self.players], []
            for kept, coefficients in zip(plan.coalitions, plan.coefficients.T, strict=True):
                worth, sides = self._compare(tuple(compress(self.players, ~kept)))
                scores[places] += np.outer(coefficients, self._scores(sides))
                worths.append(worth)
            values[places] += plan.coefficients @ worths
            variances[places] = plan.sampling_variance(np.array(worths))
        return Shares(names, values, scores), variances
