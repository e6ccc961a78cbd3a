"""A user's scikit-learn learner, fitted on parents and given the input it expects."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from skshift._boundary import (
    booster_of,
    call,
    fit_copy,
    is_estimator,
    parts_of,
    seeded_clone,
    takes_weights,
)
from skshift._data import Column, Floats, Ints, Parents, Profile, in_table_order, parents_table
from skshift._numerics import (
    FoldedRows,
    chunks,
    commonest_first,
    distinct_rows,
    joint_codes,
    resample,
)

#: The levels of one category that a bare learner can tell apart: a stated limit.
_MAX_INDICATORS = 256
#: Input values that a learner predicts on at a time, which bounds memory.
_CHUNK_VALUES = 4_000_000
#: The fewest splits that calibrate a classifier without probabilities on most of its rows.
_CALIBRATION_SPLITS = 3
#: Parameters of scikit-learn's and the other boosters that can name or number the input's columns.
_CONSTRAINTS = ("monotonic_cst", "monotone_constraints")
_CATEGORY_LISTS = ("categorical_features", "cat_features")


def _parts(learner: Any) -> list[Any]:
    return [learner, *learner.get_params(deep=True).values()]


def check_learner(learner: Any, parameter: str, kind: str) -> None:
    """Refuse what cannot serve as a ``kind`` ("regressor" or "classifier") of a mechanism."""
    is_kind = is_regressor if kind == "regressor" else is_classifier
    if not is_estimator(learner) or not is_kind(learner):
        raise ValueError(f"{parameter} must be a scikit-learn {kind}, but is {learner!r}.")
    final = learner.steps[-1][1] if isinstance(learner, Pipeline) else learner
    if any(isinstance(p, FrozenEstimator) and hasattr(p, "predict") for p in _parts(final)):
        raise ValueError(
            f"{parameter} is a FrozenEstimator, which is never refitted and so would hide every "
            "change. Pass the learner itself."
        )
    tags = get_tags(learner)
    if not tags.target_tags.single_output:
        raise ValueError(f"{parameter} needs several outputs, but a mechanism has one.")
    if tags.input_tags.pairwise:
        raise ValueError(f"{parameter} needs a precomputed matrix, but gets the parents' values.")


def as_table(schema: Sequence[Column], parents: Parents) -> Any:
    """The parents as the user's table has them: its library, order, names and dtypes."""
    return parents_table([p.with_values(values) for p, values in zip(schema, parents, strict=True)])


def _reads_tables(learner: Any, parents: Sequence[Column]) -> bool:
    """Whether the learner encodes its input itself, or has settings that refer to its columns."""
    for part in parts_of(learner):
        settings = part.get_params(deep=False)
        by_name = any(isinstance(settings.get(name), Mapping) for name in _CONSTRAINTS)
        listed = (settings.get(name) for name in _CATEGORY_LISTS)
        if isinstance(part, Pipeline) or by_name or any(np.ndim(one) for one in listed):
            return True
        if settings.get("enable_categorical") and booster_of(part) == "xgboost":
            dtypes = [parent.dtype for parent in parents]
            declared = [isinstance(dtype, pd.CategoricalDtype) for dtype in dtypes]
            plain = [isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes]
            return any(declared) and all(np.logical_or(declared, plain))
    return False


def _units(profile: Profile) -> tuple[float, float]:
    """An origin and a unit: the user's own, unless those would break single precision."""
    far = abs(profile.center) > 1e3 * profile.scale
    extreme = not 1e-2 < profile.scale < 1e6
    return (profile.low - profile.scale if far else 0.0), (profile.scale if extreme else 1.0)


def _indicated(codes: Ints) -> Ints:
    """The levels that get a column. The commonest is the baseline, so that none is redundant."""
    seen = commonest_first(codes)
    return np.sort(seen[1:_MAX_INDICATORS] if len(seen) > 1 else seen)


@dataclass(frozen=True, eq=False)
class _Encoder:
    """A pipeline gets the parents as a table; a bare learner gets finite numbers.

    Either way they stand as in the user's table. Indicators of missing values come last.
    """

    schema: tuple[Column, ...]
    details: tuple[Profile | Ints, ...] | None
    non_negative: bool

    @classmethod
    def of(cls, learner: Any, parents: Sequence[Column]) -> "_Encoder":
        schema = tuple(parent.schema() for parent in parents)
        if _reads_tables(learner, parents):
            return cls(schema, None, False)
        details = tuple(
            _indicated(p.values) if p.is_categorical else Profile.of(p.values) for p in parents
        )
        return cls(schema, details, get_tags(learner).input_tags.positive_only)

    def __call__(self, parents: Parents) -> Any:
        if self.details is None:
            return as_table(self.schema, parents)
        columns, gaps = [], []
        for k in in_table_order(self.schema):
            detail, values = self.details[k], parents[k]
            if not isinstance(detail, Profile):
                columns.append(values[:, None] == detail)
                continue
            origin, unit = _units(detail)
            missing = np.isnan(values)
            filled = np.where(missing, detail.center, values)
            if self.non_negative:
                columns.append(np.clip(filled, detail.low, detail.high) - detail.low)
            else:
                columns.append((filled - origin) / unit)
            gaps += [missing] if detail.has_missing else []
        return np.column_stack(columns + gaps).astype(float, copy=False)

    def apply(self, method: Callable[[Any], Any], parents: Parents) -> Floats:
        """Call a prediction method in bounded chunks, and once for each cell of categories."""
        flat = [values.ravel() for values in np.broadcast_arrays(*parents)]
        sizes = [parent.n_levels + 1 for parent in self.schema]
        inverse: Any = slice(None)
        if all(parent.is_categorical for parent in self.schema):
            inverse = joint_codes([codes + 1 for codes in flat])  # an unseen level is -1
            examples = np.zeros(inverse.max() + 1, dtype=np.intp)
            examples[inverse] = np.arange(len(inverse))
            flat = [codes[examples] for codes in flat]
        step = _CHUNK_VALUES // sum(min(size, _MAX_INDICATORS) for size in sizes)
        parts = [
            method(self([values[part] for values in flat])) for part in chunks(len(flat[0]), step)
        ]
        return np.concatenate([np.asarray(part, dtype=float) for part in parts])[inverse]


def is_linear_in_outcome(learner: Any) -> bool:
    """Whether one fit to several outcomes gives each its own fit, in any units."""
    from sklearn.linear_model import LinearRegression, Ridge

    return type(learner) in (LinearRegression, Ridge)


def _adds_rows_up(learner: Any) -> bool:
    """XGBoost sees rows only through weighted sums, unless it samples them."""
    return booster_of(learner) == "xgboost" and learner.subsample in (None, 1)


def _train(
    learner: Any, encoder: _Encoder, parents: Parents, y: Any, rows: FoldedRows, name: str
) -> Any:
    """Fit with the weights or, where the learner takes none, on rows repeated by weight."""
    keep: Any = slice(None)
    taken, weights = None, rows.weights / rows.weights.mean()
    if _adds_rows_up(learner) and all(parent.is_categorical for parent in encoder.schema):
        keep, sets, _ = distinct_rows([*parents, y])
        taken = np.bincount(sets, weights).astype(float)
    elif (rows.weights != 1).any() and takes_weights(learner):
        taken = weights
    elif (rows.weights != 1).any():
        keep = resample(weights, len(y))
        if is_classifier(learner):
            keep = np.concatenate([keep, np.flatnonzero(~np.isin(y, y[keep]))])
    try:
        return fit_copy(learner, encoder([values[keep] for values in parents]), y[keep], taken)
    except (ValueError, TypeError, KeyError, np.linalg.LinAlgError) as error:
        given = "numbers" if encoder.details is not None else "a DataFrame in their own dtypes"
        names = [encoder.schema[k].name for k in in_table_order(encoder.schema)]
        raise ValueError(
            f"{name} could not be fitted on the parents {names}, given as {given}: {error}"
        ) from error


def _describe(learner: Any, node: Hashable) -> str:
    kind = "classifier" if is_classifier(learner) else "regressor"
    return f"The {kind} {type(learner).__name__} of the node {node!r}"


def _cost(learner: Any) -> float:
    """Nanoseconds a row, by kind of learner: a measured time would make results vary by run."""
    final = learner.steps[-1][1] if isinstance(learner, Pipeline) else learner
    return 40.0 if hasattr(final, "coef_") or hasattr(final, "tree_") else 600.0


class Regressor:
    """A user's regressor, fitted on some rows. Several outcomes are the columns of ``y``."""

    def __init__(
        self, learner: Any, node: Hashable, parents: Sequence[Column], y: Floats, rows: FoldedRows
    ) -> None:
        self._encoder, self._name = _Encoder.of(learner, parents), _describe(learner, node)
        self._origin, self._unit = _units(Profile.of(y.ravel()))
        self._outputs = y.shape[1:]
        values, scaled = [parent.values for parent in parents], (y - self._origin) / self._unit
        learner = seeded_clone(learner, rows.seed)
        self._learner = _train(learner, self._encoder, values, scaled, rows, self._name)
        self.cost = _cost(self._learner)

    def predict(self, parents: Parents) -> Floats:
        shape = np.broadcast_shapes(*(values.shape for values in parents))
        predicted = self._encoder.apply(partial(call, self._learner, "predict"), parents)
        if not np.isfinite(predicted).all():
            raise ValueError(f"{self._name} predicts NaN or infinity for some of its inputs.")
        return self._origin + self._unit * predicted.reshape(shape + self._outputs)


class Classifier:
    """A user's classifier, fitted on some rows, giving a probability for each of all levels."""

    def __init__(
        self, learner: Any, child: Column, parents: Sequence[Column], rows: FoldedRows
    ) -> None:
        self._encoder, self._name = _Encoder.of(learner, parents), _describe(learner, child.name)
        self._seen, y = np.unique(child.values, return_inverse=True)
        self._n_levels, self._learner = child.n_levels, None
        values = [parent.values for parent in parents]
        if len(self._seen) > 1:
            learner = seeded_clone(learner, rows.seed)
            if not hasattr(learner, "predict_proba") and hasattr(learner, "decision_function"):
                learner, keep = _calibrated(learner, y)
                values, y, rows = [x[keep] for x in values], y[keep], rows.take(keep)
            self._learner = _train(learner, self._encoder, values, y, rows, self._name)
            if not hasattr(self._learner, "predict_proba"):
                raise ValueError(f"{self._name} has neither predict_proba nor decision_function.")
        self.cost = _cost(self._learner) * max(1, len(self._seen) // 2)

    def probabilities(self, parents: Parents) -> Floats:
        """Return an array of shape (levels, *parents' shape)."""
        shape = np.broadcast_shapes(*(values.shape for values in parents))
        out = np.zeros((self._n_levels, *shape))
        if self._learner is None:
            out[self._seen] = 1.0
            return out
        found = self._encoder.apply(partial(call, self._learner, "predict_proba"), parents)
        if not (np.isfinite(found).all() and (found.sum(axis=1) > 0).all()):
            raise ValueError(f"{self._name} gives no probabilities for some of its inputs.")
        out[self._seen] = (found / found.sum(axis=1, keepdims=True)).T.reshape(-1, *shape)
        return out


def _calibrated(learner: Any, y: Ints) -> tuple[Any, Ints]:
    """Wrap the learner to give probabilities, and repeat levels too rare for every split."""
    from sklearn.calibration import CalibratedClassifierCV

    repeats = -(-_CALIBRATION_SPLITS // np.bincount(y)[y])
    wrapped = CalibratedClassifierCV(learner, cv=_CALIBRATION_SPLITS, ensemble=False)
    return wrapped, np.repeat(np.arange(len(y)), repeats)
