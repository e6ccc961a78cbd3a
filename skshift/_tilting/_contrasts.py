"""Scores made of other scores: one within a group of rows, and the difference of two.

Each is a function of the same row weights, so its interval is paired: what the two sides share,
of the rows and of the tilt, cancels row by row.
"""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skshift._data import Bools, Floats
from skshift._scoring import MeanScore, Score


def _is_dense(score: Score) -> bool:
    return isinstance(score, MeanScore) and isinstance(score.terms, np.ndarray)


class _Derived(Score):
    """What a score made of ``parts`` inherits from them."""

    def __init__(self, *parts: Score) -> None:
        self.parts = parts
        self.n_rows, self.bounds = parts[0].n_rows, parts[0].bounds
        self.greater_is_better, self.is_rate = parts[0].greater_is_better, parts[0].is_rate

    @property
    def has_derivative(self) -> bool:
        return all(part.has_derivative for part in self.parts)


class _Within(_Derived):
    def __init__(self, score: Score, inside: Bools) -> None:
        super().__init__(score)
        self._inside = inside

    def _value(self, weights: Floats) -> float:
        own = weights * self._inside
        return self.parts[0].value(own) if own.any() else np.nan

    def linearise(self, weights: Floats) -> tuple[float, Floats | None]:
        """With W the group's weight, the derivative is 1{inside} / W × that among its rows."""
        own = weights * self._inside
        total = own.sum()
        if not total:
            return np.nan, None
        value, derivative = self.parts[0].linearise(own / total)
        return value, None if derivative is None else derivative * self._inside / total


class _Difference(_Derived):
    def _value(self, weights: Floats) -> float:
        return self.parts[0].value(weights) - self.parts[1].value(weights)

    def linearise(self, weights: Floats) -> tuple[float, Floats | None]:
        (a, of_a), (b, of_b) = (part.linearise(weights) for part in self.parts)
        return a - b, None if of_a is None or of_b is None else of_a - of_b


def _plain_mean(means: NDArray[Any]) -> NDArray[Any]:
    return means[..., 0]


def _among(formula: Any, means: NDArray[Any]) -> NDArray[Any]:
    """Apply a formula to the means within a group, whose share of the weight is the last mean."""
    share = means[..., -1:]
    empty = share.real <= 0
    return np.where(empty[..., 0], np.nan, formula(means[..., :-1] / np.where(empty, 1, share)))


def within(score: Score, inside: Bools) -> Score:
    """Return a score among some rows alone. Means stay means, which bins can measure."""
    if not isinstance(score, MeanScore) or not _is_dense(score):
        return _Within(score, inside)
    terms = np.vstack([np.where(inside, score.terms, 0), inside])
    result = MeanScore(
        terms, partial(_among, score.formula or _plain_mean), score.bounds, score.is_rate
    )
    result.greater_is_better = score.greater_is_better
    return result


class _MeanDifference(_Difference, MeanScore):
    """The difference of two functions of means. Its ``terms`` are a list of theirs, not a copy.

    A term that the two share, such as the outcome's square in R², is listed once.
    """

    def __init__(self, a: MeanScore, b: MeanScore) -> None:
        _Difference.__init__(self, a, b)
        terms: list[Floats] = list(a.terms)
        of_b = []
        for term in b.terms:
            same = (at for at, other in enumerate(terms) if np.array_equal(term, other))
            of_b.append(next(same, len(terms)))
            terms += [term] * (of_b[-1] == len(terms))
        self._sides = (a, list(range(len(a.terms)))), (b, of_b)

    @property
    def terms(self) -> list[Floats]:  # type: ignore[override]
        found = {
            at: row for side, own in self._sides for at, row in zip(own, side.terms, strict=True)
        }
        return [found[at] for at in range(len(found))]

    @property
    def row_values(self) -> None:
        return None

    def linearise(self, weights: Floats) -> tuple[float, Floats]:
        (a, of_a), (b, of_b) = (side.linearise(weights) for side, _ in self._sides)
        return a - b, of_a - of_b

    def values(self, weights: Floats) -> Floats:
        return self.parts[0].values(weights) - self.parts[1].values(weights)

    def combine(self, means: NDArray[Any]) -> NDArray[Any]:
        first, second = (side.combine(means[..., own]) for side, own in self._sides)
        return first - second


def difference(a: Score, b: Score, is_rate: bool) -> Score:
    """Return the score a − b. It ``is_rate`` if rows that were not seen may tell the two apart."""
    result: Score = _Difference(a, b)
    if isinstance(a, MeanScore) and isinstance(b, MeanScore) and _is_dense(a) and _is_dense(b):
        result = _MeanDifference(a, b)
    result.bounds = a.bounds[0] - b.bounds[1], a.bounds[1] - b.bounds[0]
    result.greater_is_better, result.is_rate = a.greater_is_better, is_rate
    return result
