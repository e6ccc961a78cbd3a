"""What the public parameters accept."""

from collections.abc import Callable, Hashable, Iterable, Mapping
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


class Learner(Protocol):
    """An estimator with scikit-learn's interface, whether or not it inherits from its base."""

    def fit(self, X: Any, y: Any) -> Any: ...

    def get_params(self, deep: bool = True) -> dict[str, Any]: ...


class FittedModel(Protocol):
    """Anything fitted that predicts."""

    def predict(self, X: Any) -> Any: ...


#: For some nodes, a learner, or a formula of the parents' table.
MechanismsLike: TypeAlias = Mapping[Hashable, Learner | Callable[[Any], ColumnLike]]
#: A test's name, or a function from (child, parents, is_new) to a p-value.
TestLike: TypeAlias = Literal["residual", "kci"] | Callable[[Any, Any, NDArray[np.bool_]], float]
