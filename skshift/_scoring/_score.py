"""A metric bound to outcomes and responses: a function of the row weights alone."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skshift._data import Floats, Ints

#: A complex step has no cancellation, so it can be this small, and its size changes no answer.
_STEP = 1e-100


class Score(ABC):
    """A number that depends on how the rows are weighted, but not on the weights' scale."""

    n_rows: int
    bounds: tuple[float, float] = (-np.inf, np.inf)
    greater_is_better: bool = True
    #: Whether it counts successes, so that seeing no failure does not prove that there is none.
    is_rate: bool = False

    @abstractmethod
    def _value(self, weights: Floats) -> float:
        """Return the value under weights of any scale."""

    def value(self, weights: Floats | None = None) -> float:
        """Return the value under one weighting; by default, equal weights."""
        weights = np.ones(self.n_rows) if weights is None else weights
        return self._value(weights)

    def values(self, weights: Floats) -> Floats:
        """Return the value under each row of ``weights``, of shape (weightings, rows)."""
        return np.array([self.value(row) for row in weights])

    def linearise(self, weights: Floats) -> tuple[float, Floats | None]:
        """Return the value under weights that sum to 1, and its derivative by each weight.

        The derivative has a weighted mean of 0. It is None unless ``has_derivative``.
        """
        return self._value(weights), None

    @property
    def has_derivative(self) -> bool:
        return type(self).linearise is not Score.linearise

    @property
    def row_values(self) -> Floats | None:
        """Each row's own score, where the metric is the weighted mean of these; else None."""
        return None

    def in_best_order(self) -> tuple[Ints | slice, "Score"]:
        """Return the row order in which this is quickest, and the score of rows in that order."""
        return slice(None), self


@dataclass(eq=False)
class MeanScore(Score):
    """A function of a few weighted means.

    ``terms`` has shape (terms, rows) and may be sparse. ``formula`` maps means, on the last axis,
    to the score, and must take complex numbers; None stands for the only term's own mean.
    """

    terms: Any
    formula: Callable[[NDArray[Any]], NDArray[Any]] | None = None
    bounds: tuple[float, float] = (-np.inf, np.inf)
    is_rate: bool = False

    def __post_init__(self) -> None:
        self.n_rows = self.terms.shape[1]

    def combine(self, means: NDArray[Any]) -> NDArray[Any]:
        """Return the score for the means on the last axis."""
        return means[..., 0] if self.formula is None else self.formula(means)

    def gradient(self, means: Floats) -> Floats:
        """Return the score's derivative by each of the means.

        For a real-analytic f, f'(m) = Im f(m + ih) / h up to h² (Squire and Trapp, 1998).
        """
        steps = 1j * _STEP * np.eye(means.shape[-1])
        return self.combine(means[..., None, :] + steps).imag / _STEP

    def _value(self, weights: Floats) -> float:
        return float(self.combine(self.terms @ weights / weights.sum()))

    def values(self, weights: Floats) -> Floats:
        return self.combine((self.terms @ weights.T / weights.sum(axis=1)).T)

    def linearise(self, weights: Floats) -> tuple[float, Floats]:
        """By the chain rule, a row's derivative is gradient · (its terms − their means)."""
        means = self.terms @ weights
        gradient = self.gradient(means)
        return float(self.combine(means)), self.terms.T.dot(gradient) - gradient @ means

    @property
    def row_values(self) -> Floats | None:
        return self.terms[0] if self.formula is None else None


@dataclass(eq=False)
class CalledScore(Score):
    """Any scorer or metric function, called once for each weighting.

    ``arguments`` gives what it is called with, for some of the rows. Those without weight are left
    out, or a class that only they hold would count in a macro average. A ``standard`` metric,
    one of scikit-learn's, gets no weights if they are equal: its weighted median is not always the
    plain one.
    """

    function: Callable[..., float]
    arguments: Callable[[Ints | slice], tuple[Any, ...]]
    n_rows: int
    standard: bool

    def _value(self, weights: Floats) -> float:
        rows = slice(None) if weights.all() else np.flatnonzero(weights)
        weights = weights[rows]
        plain = self.standard and len(weights) and np.ptp(weights) == 0
        given = None if plain else weights / weights.mean()
        return float(self.function(*self.arguments(rows), sample_weight=given))
