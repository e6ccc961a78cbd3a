"""A metric, bound to outcomes and responses: in a fast form where one gives the same value."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import metrics

from skshift._data import Floats, take_rows
from skshift._numerics import distinct_rows
from skshift._scoring import _means
from skshift._scoring._ranking import AveragePrecision, RocAuc, ranking
from skshift._scoring._responses import (
    DECISION,
    GIVEN,
    PREDICT,
    PROBA,
    RecordedModel,
    Responses,
)
from skshift._scoring._score import CalledScore, Score
from skshift._types import UndefinedStatistic

#: The responses that each kind of metric can read, in order of preference.
LABELS = (PREDICT,)
NUMBERS = (GIVEN, PREDICT)
_PROBA = (PROBA,)
RANKS = (DECISION, PROBA)
#: A fast form stands in for a metric that it matches this closely under random weights. Single
#: precision, in which some models answer, allows no closer match; a looser one would take a
#: scorer that only looks standard for one (tests/scoring/test_metrics.py).
_SAME_VALUE = 1e-6
#: Perfect probabilities keep this share for all classes, so that logarithms stay finite. Only their
#: order against shuffled ones is used.
_SMOOTHING = 0.01
#: The way out of an error about `pos_label`.
_NAME_THE_CLASS = "Name the positive class, as in make_scorer(f1_score, pos_label='yes')."

#: Scorer names with a fast form: its builder, and the response that it reads.
FAST: dict[str, tuple[_means.ScoreBuilder, tuple[str, ...]]] = {
    "accuracy": (_means.accuracy, LABELS),
    "balanced_accuracy": (partial(_means.confusion, "recall", "balanced"), LABELS),
    "neg_log_loss": (_means.log_loss, _PROBA),
    "neg_brier_score": (_means.brier, _PROBA),
    "neg_mean_absolute_error": (partial(_means.mean_error, 1), NUMBERS),
    "neg_mean_squared_error": (partial(_means.mean_error, 2), NUMBERS),
    "neg_root_mean_squared_error": (_means.root_error, NUMBERS),
    "r2": (_means.r2, NUMBERS),
    "roc_auc": (partial(ranking, RocAuc, False), RANKS),
    "roc_auc_ovr": (partial(ranking, RocAuc, True), _PROBA),
    "average_precision": (partial(ranking, AveragePrecision, True), RANKS),
    **{
        kind + suffix: (partial(_means.confusion, kind, suffix[1:] or "binary"), LABELS)
        for kind in ("precision", "recall", "f1", "jaccard")
        for suffix in ("", "_macro", "_weighted")
    },
}


@dataclass(frozen=True)
class Metric:
    """A scorer ``(estimator, X, y)``, or a function ``(y_true, y_pred)`` of the response ``reads``.

    ``reads`` is empty for a scorer that does not say. ``fast`` names the scorer whose fast form
    this is, or, if not ``certain``, seems to be. One that ``calls_model`` cannot be replayed.
    """

    name: str
    function: Callable[..., float]
    is_scorer: bool
    reads: tuple[str, ...] = LABELS
    fast: str | None = None
    certain: bool = True
    calls_model: bool = False
    #: Whether it is one of scikit-learn's own metrics.
    standard: bool = False

    @property
    def methods(self) -> tuple[tuple[str, ...], ...]:
        """What to ask of the model, in the form that ``respond`` takes."""
        return (self.reads,) if self.reads else ((PREDICT,), (PROBA,), (DECISION,))

    def bind(self, y: Any, responses: Responses) -> Score:
        """Return this metric of those outcomes and responses, as a function of row weights.

        A user's scorer or function is given ``y`` in the library that it comes in here.
        """
        outcomes = _read_outcomes(y, responses)
        if self.reads and responses.first(self.reads) is None:
            raise ValueError(
                f"scoring={self.name!r} needs a classifier's {' or '.join(self.reads)}, which "
                "these predictions lack. Choose another metric, or give class probabilities."
            )
        fast_forms = self._fast_forms(outcomes, responses)
        if self.certain and (score := next(fast_forms, None)):
            return score
        given = _as_given(y, outcomes)
        called = self._called(given, responses)
        weights = np.random.default_rng(0).uniform(0.5, 1.5, len(outcomes))
        value = self._try(called, weights)
        for score in fast_forms:
            if np.isclose(score.value(weights), value, rtol=_SAME_VALUE, atol=0):
                return score
        if not self.is_scorer:
            called.greater_is_better = self._rewards_truth(given, outcomes, responses)
        return called

    def bind_sample(self, y: Any, responses: Responses, weights: Floats, rows: str) -> Score:
        """Bind to real ``rows``, and refuse a score that scikit-learn refuses or cannot give.

        Drawn rows may lack a class by chance, so ``bind`` alone lets that pass.
        """
        score, outcomes = self.bind(y, responses), _read_outcomes(y, responses)
        if np.isnan(score.value(weights)):
            raise UndefinedStatistic(
                f"scoring={self.name!r} is undefined on {rows}: "
                f"{_why_undefined(outcomes[weights > 0], responses)}."
            )
        is_fast = not isinstance(score, CalledScore)
        if is_fast and responses.classes is not None and GIVEN not in self.reads:
            # What scikit-learn refuses or warns of depends on which labels occur, so one row for
            # each pair of a true and a predicted label tells, however many rows there are.
            labels = [outcomes, responses.answers.get(PREDICT, outcomes)]
            few = distinct_rows([responses.codes(one) for one in labels])[0].repeat(2)
            self._try(
                self._called(take_rows(_as_given(y, outcomes), few), responses.take(few)),
                np.ones(len(few)),
            )
        return score

    def _fast_forms(self, y: NDArray[Any], responses: Responses) -> Iterator[Score]:
        """Yield the fast form or, if it is not certain, one for each choice of ``pos_label``."""
        if self.fast is None:
            return
        build, reads = FAST[self.fast]
        response, classes = responses.first(self.reads), responses.classes
        if response is None or not any(response is responses.answers.get(name) for name in reads):
            return
        is_loss = self.fast.startswith("neg_") and not self.is_scorer
        sign = 1.0 if is_loss else -1.0
        for positive in [1] if self.certain or classes is None else classes[:2].tolist():
            score = build(y, response, replace(responses, positive=positive), sign)
            if score is not None:
                score.greater_is_better = not is_loss
                yield score

    def _called(self, y: Any, responses: Responses) -> CalledScore:
        if self.is_scorer:
            arguments = partial(_scorer_arguments, y, responses)
        else:
            arguments = partial(_rows_of, (y, self._response(responses)))
        return CalledScore(self.function, arguments, len(y), self.standard)

    def _response(self, responses: Responses) -> NDArray[Any]:
        """Return a function's second argument: of two classes, that of its ``pos_label``.

        This is what ``sklearn.metrics.make_scorer`` would give it.
        """
        method = next(name for name in self.reads if name in responses.answers)
        response, classes = responses.answers[method], responses.classes
        if classes is None or len(classes) != 2 or method == PREDICT:
            return response
        parameter = inspect.signature(self.function).parameters.get("pos_label")
        positive = None if parameter is None else parameter.default
        if positive is not None and positive not in classes.tolist():
            raise ValueError(
                f"scoring={self.name!r} has pos_label={positive!r}, but the classes are "
                f"{classes.tolist()}. {_NAME_THE_CLASS}"
            )
        code = 1 if positive is None else classes.tolist().index(positive)
        if response.ndim == 2:
            return response[:, code]
        if code == 1:
            return response
        return 1 - response if method == GIVEN and PROBA in responses.answers else -response

    def _try(self, score: Score, weights: NDArray[Any]) -> float:
        try:
            return score.value(weights)
        except TypeError as error:
            if "sample_weight" not in str(error):
                raise
            raise ValueError(
                f"scoring={self.name!r} takes no sample_weight, so it cannot be computed on "
                "reweighted rows. Choose a metric that does, or add that parameter to yours."
            ) from error
        except ValueError as error:
            hint = f" {_NAME_THE_CLASS}" if "pos_label" in str(error) else ""
            raise ValueError(f"scoring={self.name!r} refuses these rows: {error}{hint}") from error

    def _rewards_truth(self, given: Any, y: NDArray[Any], responses: Responses) -> bool:
        """Find a function's direction: whether perfect answers score above shuffled ones."""
        name = name_of(self.function)
        if hasattr(metrics, name) and name.endswith(("_loss", "_error", "_deviance")):
            return False
        perfect, classes = y, responses.classes
        reads_labels = responses.first(self.reads) is responses.answers.get(PREDICT)
        if classes is not None and not reads_labels:
            is_true = responses.codes(y)[:, None] == np.arange(len(classes))
            soft = (1 - _SMOOTHING) * is_true + _SMOOTHING / len(classes)
            perfect = replace(self, reads=(PROBA,))._response(Responses({PROBA: soft}, classes))
        shuffled = np.random.default_rng(0).permutation(perfect)
        with np.errstate(all="ignore"):
            best, worse = (
                self.function(given, answer, sample_weight=np.ones(len(y)))
                for answer in (perfect, shuffled)
            )
        return not best < worse


def name_of(function: Any) -> str:
    return getattr(getattr(function, "func", function), "__name__", type(function).__name__)


def _as_given(y: Any, outcomes: NDArray[Any]) -> Any:
    """Return the user's own vector or table, unless scikit-learn could not read it.

    Labels that once stood beside a missing one are objects, which it refuses.
    """
    was_object = (
        isinstance(y, pd.Series | np.ndarray) and y.dtype == object and outcomes.dtype != object
    )
    return y if getattr(y, "shape", None) == outcomes.shape and not was_object else outcomes


def _rows_of(tables: tuple[Any, ...], rows: Any) -> tuple[Any, ...]:
    return tuple(take_rows(table, rows) for table in tables)


def _scorer_arguments(y: Any, responses: Responses, rows: Any) -> tuple[Any, ...]:
    responses = responses.take(rows)
    return RecordedModel(responses), responses.table, take_rows(y, rows)


def _why_undefined(y: NDArray[Any], responses: Responses) -> str:
    for method, answer in responses.answers.items():
        if answer.dtype.kind == "f" and not np.isfinite(answer).all():
            return f"the model's {method} gives NaN or infinity"
    if responses.classes is not None and y.ndim == 1:
        absent = np.setdiff1d(np.arange(len(responses.classes)), responses.codes(y))
        if len(absent):
            return f"no row has the class {responses.classes.tolist()[absent[0]]!r}"
    return "there is only one row" if len(y) < 2 else "it gives NaN"


def _read_outcomes(y: Any, responses: Responses) -> NDArray[Any]:
    y = np.array(y)
    y = y[:, 0] if y.shape[1:] == (1,) else y
    missing = pd.isna(y).reshape(len(y), -1).any(axis=1)
    if missing.any():
        raise ValueError(
            f"y is missing (NaN) in row {missing.argmax()}. Performance needs every outcome: "
            "leave out the rows that have none."
        )
    if y.dtype == object:
        y = pd.Series(y.ravel()).infer_objects().to_numpy().reshape(y.shape)
    if y.dtype.kind == "f" and np.isinf(y).any():
        raise ValueError("y holds infinity. Replace it with a finite number.")
    classes = responses.classes
    if classes is not None and y.ndim == 1 and responses.codes(y).min() >= len(classes):
        raise ValueError(
            f"y holds labels such as {y[:1].tolist()[0]!r}, and none of the model's classes "
            f"{classes.tolist()[:10]}. Spell them as they were spelled in training."
        )
    return y
