"""The metrics of a ranking: rows are sorted once, and each weighting costs a few running sums."""

from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skshift._data import Bools, Floats, Ints
from skshift._scoring._means import positive_code
from skshift._scoring._responses import Responses
from skshift._scoring._score import Score

#: Less weight than this is none. It only keeps divisions finite.
_NO_WEIGHT = 1e-300


def _running(weights: Floats) -> Floats:
    """Return the weight before each position, and the total last."""
    sums = np.empty(len(weights) + 1)
    sums[0] = 0
    np.cumsum(weights, out=sums[1:])
    return sums


class _Ranking(Score):
    """A score of rows put in the order: negatives by rising response, then positives likewise."""

    bounds = (0.0, 1.0)
    is_rate = True

    def __init__(self, positive: Bools, response: Floats) -> None:
        self.n_rows = len(positive)
        self.n_negative = int(np.count_nonzero(~positive))
        self.order: Ints | slice = np.lexsort((response, positive))
        self._locate(*np.split(response[self.order], [self.n_negative]))

    def _locate(self, negatives: Floats, positives: Floats) -> None:
        raise NotImplementedError

    def _linearise(self, negatives: Floats, positives: Floats) -> tuple[float, Floats]:
        raise NotImplementedError

    def _value(self, weights: Floats) -> float:
        return self.linearise(weights / weights.sum())[0]

    def linearise(self, weights: Floats) -> tuple[float, Floats]:
        value, derivative = self._linearise(*np.split(weights[self.order], [self.n_negative]))
        if isinstance(self.order, slice):
            return value, derivative
        restored = np.empty(self.n_rows)
        restored[self.order] = derivative
        return value, restored

    def in_best_order(self) -> tuple[Ints | slice, Score]:
        ordered = copy(self)
        ordered.order = slice(None)
        return self.order, ordered


class RocAuc(_Ranking):
    """The chance that a positive outranks a negative, ties counting half.

    With P and N the classes' weights, and Bᵢ the weight of the other class ranked below row i,
    AUC = Σ wᵢ Bᵢ / (P N) over the positives. Its derivative by a positive's weight is
    (Bᵢ / N − AUC) / P, and by a negative's (1 − Bᵢ / P − AUC) / N: the placement values of DeLong,
    DeLong and Clarke-Pearson (1988).
    """

    def _locate(self, negatives: Floats, positives: Floats) -> None:
        self.places = []
        for rows, others in ((negatives, positives), (positives, negatives)):
            before, through = others.searchsorted(rows, "left"), others.searchsorted(rows, "right")
            self.places.append((before, through if (before != through).any() else None))

    def _linearise(self, negatives: Floats, positives: Floats) -> tuple[float, Floats]:
        derivative = np.zeros(self.n_rows)
        of_negatives, of_positives = parts = np.split(derivative, [self.n_negative])
        totals = []
        for part, others, places in zip(parts, (positives, negatives), self.places, strict=True):
            running = _running(others)
            before, through = places
            running.take(before, out=part, mode="clip")
            if through is not None:
                part += running.take(through, mode="clip")
                part *= 0.5
            totals.append(running[-1])
        pairs = totals[0] * totals[1]
        if pairs < _NO_WEIGHT:
            return np.nan, np.full(self.n_rows, np.nan)
        value = positives @ of_positives / pairs
        of_negatives -= totals[0] * (1 - value)
        of_negatives *= -1 / pairs
        of_positives -= totals[1] * value
        of_positives *= 1 / pairs
        return float(value), derivative


class AveragePrecision(_Ranking):
    """The mean, over positives, of the precision among the rows ranked at least as high.

    With Hⱼ the positives' weight at or above the positive j, Cⱼ that of all rows there, and P that
    of all positives, AP = Σ wⱼ (Hⱼ / Cⱼ) / P. Row i adds to Cⱼ for each j at or below it, so P
    times the derivative by wᵢ is −Σ wⱼ Hⱼ / Cⱼ² over those j. A positive adds to Hⱼ and P too,
    which gives a further Σ wⱼ / Cⱼ + Hᵢ / Cᵢ − AP.
    """

    def _locate(self, negatives: Floats, positives: Floats) -> None:
        self.above = [len(rows) - rows.searchsorted(positives) for rows in (negatives, positives)]
        self.reached = positives.searchsorted(np.concatenate([negatives, positives]), "right")

    def _linearise(self, negatives: Floats, positives: Floats) -> tuple[float, Floats]:
        total = positives.sum()
        if total < _NO_WEIGHT:
            return np.nan, np.full(self.n_rows, np.nan)
        hits = _running(positives[::-1])[self.above[1]]
        called = np.maximum(hits + _running(negatives[::-1])[self.above[0]], _NO_WEIGHT)
        precision, share = hits / called, positives / called
        value = positives @ precision / total
        derivative = -_running(share * precision)[self.reached]
        own = slice(self.n_negative, None)
        derivative[own] += _running(share)[self.reached[own]] + precision - value
        return float(value), derivative / total


class MacroAverage(Score):
    """The mean of several rankings' scores: one for each class against the rest."""

    bounds = (0.0, 1.0)
    is_rate = True

    def __init__(self, parts: Sequence[_Ranking]) -> None:
        self.parts = parts
        self.n_rows = parts[0].n_rows

    def _value(self, weights: Floats) -> float:
        return self.linearise(weights / weights.sum())[0]

    def linearise(self, weights: Floats) -> tuple[float, Floats]:
        total, derivatives = 0.0, np.zeros(self.n_rows)
        for part in self.parts:
            value, derivative = part.linearise(weights)
            total += value
            derivatives += derivative
        return total / len(self.parts), derivatives / len(self.parts)


def ranking(
    kind: type[_Ranking],
    multiclass: bool,
    y: NDArray[Any],
    response: Floats,
    responses: Responses,
    sign: float,
) -> Score | None:
    """Build a ranking's score for two classes or, if ``multiclass``, each against the rest."""
    if responses.classes is None or len(responses.classes) < 2 or y.ndim > 1:
        return None
    codes, n_classes = responses.codes(y), len(responses.classes)
    if codes.max() >= n_classes or (n_classes > 2 and not multiclass):
        return None
    if n_classes > 2:
        return MacroAverage([kind(codes == code, response[:, code]) for code in range(n_classes)])
    positive = 1 if kind is RocAuc else positive_code(responses)
    if positive is None:
        return None
    if response.ndim == 1:
        return kind(codes == positive, response if positive else -response)
    return kind(codes == positive, response[:, positive])
