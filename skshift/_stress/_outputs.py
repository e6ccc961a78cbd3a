"""What a stress test explains: a model's predictions, given ones, or the outcome itself."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skshift._data import Column, Floats, as_frame, as_series, read_columns
from skshift._scoring import (
    DECISION,
    GIVEN,
    PREDICT,
    PROBA,
    MeanScore,
    Responses,
)

#: Whole numbers in y and y_pred are class labels if y has at most this many values. More would read
#: counts as classes, and fewer would read classes as counts. It is a convention, stated in
#: doc/stress.rst, that no benchmark can settle; text labels or a regression metric overrule it.
_FEW_CLASSES = 20


@dataclass(frozen=True, eq=False)
class Outputs:
    """The numbers whose means are followed, of shape (labels, rows), and what kind they are."""

    labels: list[Hashable]
    values: Floats
    kind: str

    def title(self, label: Hashable) -> str:
        """Say in words what one output is."""
        return str(label) if self.kind == "mean" else f"{self.kind} of {label}"

    def scores(self) -> list[MeanScore]:
        bounds = (-np.inf, np.inf) if self.kind == "mean" else (0.0, 1.0)
        return [MeanScore(row[None], None, bounds) for row in self.values]


def read_rows(values: Any, role: str, n_rows: int) -> pd.DataFrame:
    """Return outcomes or predictions, which may have several columns, as a table."""
    values = values if hasattr(values, "shape") else np.asarray(values)
    if len(values.shape) > 2:
        raise ValueError(f"{role} must have one or two dimensions, but has shape {values.shape}.")
    if len(values.shape) == 2 and (values.shape[1] > 1 or hasattr(values, "columns")):
        frame = as_frame(values)
    else:
        name = getattr(values, "name", None)
        frame = as_series(values, role if name in (None, "") else name).to_frame()
    if len(frame) != n_rows:
        raise ValueError(
            f"Found inconsistent numbers of samples: {role} has {len(frame):,} values and X has "
            f"{n_rows:,} rows."
        )
    missing = frame.isna().to_numpy().any(axis=1)
    if missing.any():
        raise ValueError(f"{role} is missing (NaN) in row {missing.argmax()}. Leave such rows out.")
    return frame


def as_array(frame: pd.DataFrame) -> NDArray[Any]:
    """Return a copy as an array, which has one dimension for one column."""
    return np.asarray(frame.iloc[:, 0] if frame.shape[1] == 1 else frame).copy()


def _by_class(classes: list[Any], values: Floats, kind: str) -> Outputs:
    """Follow every class or, of two, the second: the first is its mirror image."""
    first = int(len(classes) == 2)
    return Outputs(classes[first:], np.array(values[first:], dtype=float, order="C"), kind)


def plain_outputs(frame: pd.DataFrame) -> Outputs:
    """Follow the mean of each numeric column, or the share of each class."""
    columns = list(read_columns(frame).values())
    if len(columns) == 1 and columns[0].levels is not None:
        classes: list[Any] = sorted(columns[0].levels)  # type: ignore[type-var]
        codes = np.array([columns[0].levels.index(label) for label in classes])
        return _by_class(classes, columns[0].values == codes[:, None], "share")
    return Outputs(list(frame.columns), np.array([_numbers(one) for one in columns]), "mean")


def _numbers(column: Column) -> Floats:
    if not column.is_categorical:
        return column.values
    numbers = column.level_numbers()
    if numbers is None:
        raise ValueError(f"Several outputs must all be numbers, but {column.name!r} holds text.")
    return numbers[column.values]


def model_outputs(responses: Responses, n_rows: int) -> Outputs:
    """Follow a classifier's probabilities or, failing those, its labels; or a prediction."""
    answer: Any = responses.first((PROBA, PREDICT))
    frame = read_rows(answer, "prediction", n_rows)
    if responses.classes is None:
        return plain_outputs(frame)
    classes = responses.classes.tolist()
    if PROBA in responses.answers:
        return _by_class(classes, answer.T, "probability")
    return _by_class(classes, responses.codes(answer) == np.arange(len(classes))[:, None], "share")


def _column_classes(columns: pd.Index, labels: list[Any]) -> list[Any]:
    """Return the class of each column of probabilities: by name or, without names, sorted."""
    names = columns.tolist()
    if isinstance(columns, pd.RangeIndex):
        if len(labels) == len(names):
            return sorted(labels)
        if set(labels) <= set(names) and {names[0], names[-1]} <= set(labels):
            return names  # whole numbers from the first to the last leave no other reading
        raise ValueError(
            f"y_pred has {len(names)} columns, but y has {len(labels):,} distinct values. For "
            "class probabilities, pass a DataFrame whose columns are named by class."
        )
    spelled = {str(label): label for label in labels}
    classes = [name if name in labels else spelled.get(str(name), name) for name in names]
    if not set(labels) <= set(classes) or len({isinstance(one, str) for one in classes}) > 1:
        raise ValueError(
            f"y_pred has the columns {names}, which do not say which of the classes {labels[:20]} "
            "each is for. Name them by class, or pass an array with the classes in sorted order."
        )
    return classes


def _one_columns_class(name: Hashable, labels: list[Any]) -> int:
    """Return which of two classes a single column scores: the one it is named, or the second."""
    if name == "y_pred":  # what an unnamed vector is called, which must not pass for the class "y"
        return 1
    first, second = (
        isinstance(label, str) and label in (name, *re.split(r"[\W_]+", str(name)))
        for label in labels
    )
    if first and not second and name != labels[0]:
        raise ValueError(
            f"y_pred is named {name!r}, but one column is for the second class, {labels[1]!r}. "
            f"If it is for {labels[0]!r}, give it exactly that name."
        )
    return 0 if first and name == labels[0] else 1


def _class_probabilities(given: pd.DataFrame, labels: list[Any]) -> tuple[Responses, list[Any]]:
    names = _column_classes(given.columns, labels)
    order = np.argsort(names)
    classes, proba = np.array(names)[order], given.to_numpy(dtype=float)[:, order]
    if (proba < 0).any() or (proba > 1).any():
        raise ValueError("y_pred has a column for each class, so it must hold probabilities.")
    answers = {PROBA: proba, PREDICT: classes[proba.argmax(axis=1)]}
    return Responses({**answers, GIVEN: proba}, classes), names


def read_given(
    given: pd.DataFrame, y: pd.DataFrame | None, as_numbers: bool
) -> tuple[Outputs, Responses]:
    """Read ``y_pred``. The outcomes tell labels and probabilities from plain numbers.

    A few whole numbers are labels, unless a regression metric asks for them ``as_numbers``.
    """
    outputs, values = plain_outputs(given), as_array(given.infer_objects())
    if y is None or y.shape[1] > 1:
        return outputs, Responses({PREDICT: values})
    truth = as_array(y.infer_objects())
    found = pd.unique(truth)
    labels = np.sort(found).tolist() if len(found) <= max(_FEW_CLASSES, given.shape[1]) else None
    if values.ndim == 2:
        responses, names = _class_probabilities(given, labels or found.tolist())
        if isinstance(given.columns, pd.RangeIndex):
            return _by_class(names, outputs.values, "probability"), responses
        return Outputs(names, outputs.values, "probability"), responses
    if truth.dtype.kind == "f" and (found % 1).any():
        labels = None
    if labels in ([0], [1]) and truth.dtype.kind in "biuf":
        labels = np.arange(2).astype(truth.dtype).tolist()
    whole = not as_numbers and {truth.dtype.kind, values.dtype.kind} <= set("biu")
    are_labels = labels and (whole or (len(labels) == 2 and np.isin(values, labels).all()))
    if outputs.kind == "share" or are_labels:
        classes = np.array(sorted({*pd.unique(values).tolist(), *(labels or ())}))
        ranks = {DECISION: 1.0 * (values == classes[-1])} if len(classes) == 2 else {}
        responses = Responses({PREDICT: values, **ranks}, classes)
        return model_outputs(responses, len(values)), responses
    if labels is None or len(labels) != 2:
        return outputs, Responses({PREDICT: values})
    # One column of numbers for two classes: a decision function, or else a probability.
    classes = np.array(labels)
    code = _one_columns_class(given.columns[0], labels)
    if values.min() < 0 or values.max() > 1:
        ranks = {GIVEN: values, DECISION: values if code else -values}
        return outputs, Responses(ranks, classes)
    proba = np.column_stack([1 - values, values] if code else [values, 1 - values])
    answers = {GIVEN: proba[:, 1], PROBA: proba, PREDICT: classes[proba.argmax(axis=1)]}
    return Outputs([labels[code]], outputs.values, "probability"), Responses(answers, classes)
