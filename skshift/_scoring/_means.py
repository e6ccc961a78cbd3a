"""The metrics that are functions of a few means over rows.

Each builder takes the outcomes, the one response that it needs, all responses, and the sign of the
result. It returns None for a shape that it does not handle, which scikit-learn then scores.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skshift._data import Floats, Ints
from skshift._numerics import renumber
from skshift._scoring._responses import Responses
from skshift._scoring._score import MeanScore, Score

Array = NDArray[Any]
ScoreBuilder = Callable[[Array, Array, Responses, float], Score | None]

#: Outcomes are constant if their variance is below this share of their mean square, which is the
#: rounding of that subtraction. Less would divide by noise, and more would deny R² to a scenario
#: whose outcomes barely vary. tests/scoring/test_metrics.py compares R² with scikit-learn's.
_CONSTANT = 1e-14


def _loss(rows: Floats, sign: float, formula: Callable[[Array], Array] | None = None) -> MeanScore:
    bounds = (0.0, np.inf) if sign > 0 else (-np.inf, 0.0)
    return MeanScore((rows if formula else sign * rows)[None], formula, bounds)


def _ratio(top: Array, bottom: Array) -> Array:
    """Divide, with scikit-learn's 0 where there is nothing to divide by."""
    empty = bottom.real == 0
    return np.where(empty, 0, top / np.where(empty, 1, bottom))


def _errors(y: Array, predicted: Array) -> Floats | None:
    if y.shape != predicted.shape or not {y.dtype.kind, predicted.dtype.kind} <= set("biuf"):
        return None
    return np.subtract(y, predicted, dtype=float)


def mean_error(
    power: int, y: Array, predicted: Array, responses: Responses, sign: float
) -> Score | None:
    errors = _errors(y, predicted)
    if errors is None:
        return None
    losses = np.abs(errors) ** power
    return _loss(losses if losses.ndim == 1 else losses.mean(axis=1), sign)


def _root(sign: float, means: Array) -> Array:
    return sign * np.sqrt(np.where(means[..., 0].real > 0, means[..., 0], 0))


def root_error(y: Array, predicted: Array, responses: Responses, sign: float) -> Score | None:
    errors = _errors(y, predicted)
    if errors is None or errors.ndim > 1:
        return None
    return _loss(errors**2, sign, partial(_root, sign))


def _explained(means: Array) -> Array:
    """R² = 1 − E[error²] / (E[y²] − E[y]²); for a constant y, 1 or 0 as in scikit-learn."""
    error, mean, square = np.moveaxis(means, -1, 0)
    variance = square - mean**2
    constant = variance.real <= _CONSTANT * square.real
    return np.where(constant, error.real == 0, 1 - error / np.where(constant, 1, variance))


def r2(y: Array, predicted: Array, responses: Responses, sign: float) -> Score | None:
    errors = _errors(y, predicted)
    if errors is None or errors.ndim > 1:
        return None
    centred = y - np.median(y.astype(float))
    # R² has no units. Unit scale keeps the cubes of its terms, which intervals need, in range.
    scale = np.abs(centred).max() or 1.0
    terms = np.stack([errors, centred, centred]) / scale
    terms[::2] **= 2
    return MeanScore(terms, _explained, (-np.inf, 1.0))


def _true_class(y: Array, proba: Array, responses: Responses) -> Ints:
    codes = responses.codes(y)
    if codes.max() >= proba.shape[1]:
        label = y[codes >= proba.shape[1]].tolist()[0]
        raise ValueError(f"y holds the class {label!r}, for which the model gives no probability.")
    return codes


def log_loss(y: Array, proba: Array, responses: Responses, sign: float) -> Score | None:
    codes = _true_class(y, proba, responses)
    if proba.shape[1] == 2:
        given = np.where(codes == 1, proba[:, 1], 1 - proba[:, 1])
    else:
        given = proba[np.arange(len(y)), codes]
    smallest = np.finfo(np.result_type(proba.dtype, np.float32)).eps
    return _loss(-np.log(np.clip(given, smallest, 1 - smallest), dtype=float), sign)


def brier(y: Array, proba: Array, responses: Responses, sign: float) -> Score | None:
    if proba.shape[1] != 2:
        return None
    return _loss(np.subtract(proba[:, 1], _true_class(y, proba, responses)) ** 2, sign)


def _label_codes(y: Array, predicted: Array, responses: Responses) -> tuple[Ints, Ints] | None:
    if responses.classes is None or y.ndim > 1 or predicted.ndim > 1:
        return None
    return responses.codes(y), responses.codes(predicted)


def accuracy(y: Array, predicted: Array, responses: Responses, sign: float) -> Score | None:
    codes = _label_codes(y, predicted, responses)
    if codes is None:
        return None
    return MeanScore(np.equal(*codes).astype(float)[None], None, (0.0, 1.0), is_rate=True)


def positive_code(responses: Responses) -> int | None:
    """Return the position of the positive class among two; None if it is not one of them."""
    classes = [] if responses.classes is None else responses.classes.tolist()
    found = len(classes) == 2 and responses.positive in classes
    return classes.index(responses.positive) if found else None


def _from_counts(kind: str, average: str, means: Array) -> Array:
    """Score from each class's shares of hits, of true labels and of predictions.

    A macro average is over the classes that have weight, as true labels or as predictions: those
    that scikit-learn would find in a sample drawn with these weights.
    """
    hit, true, called = np.split(means, 3, axis=-1)
    if kind == "precision":
        by_class = _ratio(hit, called)
    elif kind == "recall":
        by_class = _ratio(hit, true)
    elif kind == "f1":
        by_class = _ratio(2 * hit, true + called)
    else:
        by_class = _ratio(hit, true + called - hit)
    if average == "weighted":
        return _ratio((by_class * true).sum(axis=-1), true.sum(axis=-1))
    if average == "balanced":
        return _ratio(by_class.sum(axis=-1), (true.real > 0).sum(axis=-1))
    return _ratio(by_class.sum(axis=-1), ((true + called).real > 0).sum(axis=-1))


def confusion(
    kind: str, average: str, y: Array, predicted: Array, responses: Responses, sign: float
) -> Score | None:
    codes = _label_codes(y, predicted, responses)
    if codes is None:
        return None
    true, called = codes
    if average == "binary":
        positive = positive_code(responses)
        if positive is None or max(true.max(), called.max()) > 1:
            return None
        is_true, is_called = true == positive, called == positive
        terms: Any = np.array([is_true & is_called, is_true, is_called], dtype=float)
    else:
        # A row has three entries: in the hits, the true labels and the predictions of its classes.
        seen = renumber(np.concatenate(codes))
        n_classes = int(seen.max()) + 1
        true, called = np.split(seen, 2)
        positions = np.stack([true, true + n_classes, called + 2 * n_classes], axis=1)
        entries = np.ones(positions.shape)
        entries[:, 0] = true == called
        starts = np.arange(0, positions.size + 1, 3)
        terms = sparse.csc_array(
            (entries.ravel(), positions.ravel(), starts), shape=(3 * n_classes, len(y))
        )
    return MeanScore(terms, partial(_from_counts, kind, average), (0.0, 1.0), is_rate=True)
