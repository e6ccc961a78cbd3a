"""What the public parameters accept."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
import pandas as pd
from narwhals.typing import IntoFrame, IntoSeries
from numpy.typing import ArrayLike, NDArray

#: A pandas or polars table, or a two-dimensional array.
TableLike: TypeAlias = pd.DataFrame | IntoFrame | ArrayLike
#: One value for each row.
ColumnLike: TypeAlias = pd.Series | IntoSeries | ArrayLike
#: One column's name, or several.
NamesLike: TypeAlias = Hashable | Iterable[Hashable]
SeedLike: TypeAlias = int | np.random.RandomState | None
Correction: TypeAlias = Literal["fdr_bh", "fdr_by", "holm"] | None
CountOrAuto: TypeAlias = int | Literal["auto"]


class UndefinedStatistic(ValueError):
    """A statistic has no value in some rows, although nothing is wrong with how it was asked."""


class Learner(Protocol):
    """An estimator with scikit-learn's interface, whether or not it inherits from its base."""

    def fit(self, X: Any, y: Any) -> Any: ...

    def get_params(self, deep: bool = True) -> dict[str, Any]: ...


#: For some nodes, a learner, or a formula of the parents' table.
MechanismsLike: TypeAlias = Mapping[Hashable, Learner | Callable[[Any], ColumnLike]]
#: A test's name, or a function from (child, parents, is_new) to a p-value.
TestLike: TypeAlias = Literal["residual", "kci"] | Callable[[Any, Any, NDArray[np.bool_]], float]


class FittedModel(Protocol):
    """A fitted model, which need not have the rest of scikit-learn's interface."""

    def predict(self, X: Any) -> Any: ...


class Splitter(Protocol):
    """A cross-validator with scikit-learn's interface."""

    def split(self, X: Any, y: Any, groups: Any) -> Iterable[tuple[ArrayLike, ArrayLike]]: ...


#: A number of folds, a splitter, or the (train, test) rows of each fold.
FoldsLike: TypeAlias = int | Splitter | Iterable[tuple[ArrayLike, ArrayLike]] | None
#: A scorer's name, a scorer or a metric function.
MetricLike: TypeAlias = str | Callable[..., float]
#: One metric, several, or several by name. None is the model's usual one.
MetricsLike: TypeAlias = MetricLike | Iterable[MetricLike] | Mapping[str, MetricLike] | None
#: One row: its values by column or in order, or a table of one row.
RowLike: TypeAlias = Mapping[Any, object] | pd.Series | TableLike
#: By column, a mean or, for a categorical column, a level or ``{level: share}``.
TargetsLike: TypeAlias = Mapping[Any, object] | pd.Series
#: From a table to new columns: by name, as a table, or one alone.
ColumnMaker: TypeAlias = Callable[[Any], Mapping[Any, ColumnLike] | TableLike | ColumnLike]
#: The reader's words for columns, categories and sample labels; or the names of the two samples.
LabelsLike: TypeAlias = Mapping[Any, str] | Sequence[str]
#: Whether to show progress bars; ``"auto"`` shows them once a call has run for a few seconds.
Verbose: TypeAlias = bool | Literal["auto"]
