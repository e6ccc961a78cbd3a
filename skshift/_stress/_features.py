"""The features of a stress test: which are moved and held, within what limits."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skshift._data import Column, Names, as_frame, as_names, read_columns, require_columns
from skshift._numerics import chunks
from skshift._parameters import check_choice, check_count, check_fraction
from skshift._tilting import level_quantities

#: The limits in doc/stress.rst. They bound only time and memory: work beyond them is refused.
MAX_TAUS = 1_001
MAX_LEVELS = 1_000
MAX_JOINT_CELLS = 20_000
MAX_CONSTRAINTS = 500
MAX_RESULT_ROWS = 20_000_000
#: The cells that are copied at a time. It changes only time.
_BLOCK_CELLS = 2**15


def check_parameters(settings: Any) -> None:
    """Refuse an explainer's parameter that is out of range."""
    check_count("n_taus", settings.n_taus, 2, MAX_TAUS)
    check_fraction("tail", settings.tail, below=0.5)
    check_fraction("confidence_level", settings.confidence_level)
    check_choice("interval", settings.interval, ("auto", "subsample", None))
    check_choice("scale", settings.scale, ("value", "rank"))
    check_choice("prefit", settings.prefit, (True, False))


def private_copy(X: Any) -> Any:
    """Return a copy, in X's own library, that later changes to X cannot reach."""
    if not hasattr(X, "__getitem__"):
        return np.array(np.asarray(X))
    if type(X) is np.ndarray and X.ndim == 2:
        return _by_column(X)
    return X.copy() if isinstance(X, pd.DataFrame) else deepcopy(X)


def _by_column(X: NDArray[Any]) -> NDArray[Any]:
    """Copy an array so that each column is contiguous, by blocks of rows that fit in the cache."""
    copy = np.empty(X.shape, X.dtype, order="F")
    for rows in chunks(len(X), _BLOCK_CELLS // max(X.shape[1], 1)):
        copy[rows] = X[rows]
    return copy


def flatten_images(X: Any) -> tuple[Any, tuple[int, ...] | None]:
    """Return images as a table of pixels, and an image's shape; any other table as it is."""
    if not isinstance(X, list | tuple) and len(getattr(X, "shape", ())) < 3:
        return X, None
    if np.ndim(X[0] if len(X) else 0) < 2:
        return X, None
    images = np.asarray(X)
    if images.ndim > 4:
        raise ValueError(
            f"X has shape {images.shape}, but images must be (n, height, width[, channels])."
        )
    return images.reshape(len(images), -1), images.shape[1:]


@dataclass(frozen=True, eq=False)
class TablePart:
    """Some columns of a table, of which some may have been read already."""

    columns: dict[Hashable, Column | pd.Series]
    categorical: Sequence[Hashable]

    def read(self) -> dict[Hashable, Column]:
        read = {name: one for name, one in self.columns.items() if isinstance(one, Column)}
        if rest := {name: one for name, one in self.columns.items() if name not in read}:
            read |= read_columns(pd.DataFrame(rest, copy=False), categorical=self.categorical)
        return read


@dataclass(frozen=True, eq=False)
class FeatureTable:
    """Rows, read column by column when needed, so that narrow dtypes stay narrow."""

    frame: pd.DataFrame
    categorical: Sequence[Hashable]
    #: The user's own table, for their functions; None for an array or a part of the table.
    source: Any = None
    #: The columns that have been read and are views of ``frame``, so that keeping them is free.
    views: dict[Hashable, Column] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle would hold each view as a copy."""
        return {**vars(self), "views": {}}

    @classmethod
    def read(cls, X: Any, categorical: Any) -> "FeatureTable":
        frame = as_frame(X)
        if frame.empty:
            raise ValueError(f"X is empty: it has shape {frame.shape}.")
        if frame.columns.has_duplicates:
            name = frame.columns[frame.columns.duplicated()][0]
            raise ValueError(f"X has several columns named {name!r}. Rename or drop some.")
        require_columns(as_names(categorical), frame.columns, "`categorical`")
        return cls(frame, as_names(categorical), X if hasattr(X, "columns") else None)

    def require(self, names: Iterable[Hashable], role: str) -> None:
        absent = [n for n in names if not isinstance(n, Hashable) or n not in self.frame]
        if absent:
            require_columns(absent, self.frame.columns, role)

    def subset(self, names: Iterable[Hashable]) -> "TablePart":
        """Return a view of these columns, which is all that a worker needs to be sent."""
        own = {name: self.views[name] if name in self.views else self.frame[name] for name in names}
        return TablePart(own, [name for name in self.categorical if name in own])

    def columns(self, names: Iterable[Hashable]) -> dict[Hashable, Column]:
        part = self.subset(names)
        columns = part.read()
        for name, given in part.columns.items():
            is_plain = isinstance(given, pd.Series) and given.dtype == np.float64
            if is_plain and np.may_share_memory(columns[name].values, given):
                self.views[name] = columns[name]
        return columns

    def with_columns(self, new: Mapping[Hashable, pd.Series]) -> "FeatureTable":
        """Return a view with further columns, which replace any of the same name."""
        columns = {name: values.array for name, values in (*self.frame.items(), *new.items())}
        declared = [name for name in self.categorical if name not in new]
        return FeatureTable(pd.DataFrame(columns, copy=False), declared)


@dataclass(frozen=True)
class StressedFeature:
    """One column, or several on a joint grid, and the columns held meanwhile."""

    moved: Names
    held: Names

    @property
    def name(self) -> Hashable:
        return self.moved if len(self.moved) > 1 else self.moved[0]

    @property
    def names(self) -> Names:
        return self.moved + self.held


def read_features(table: FeatureTable, features: Any, hold: Any) -> list[StressedFeature]:
    """Read the ``features`` and ``hold`` parameters."""
    held = list(dict.fromkeys(as_names(hold)))
    table.require(held, "`hold`")
    result = []
    entries: Any = table.frame.columns if features is None else as_names(features)
    for entry in entries:
        # A tuple is a joint grid, unless it is a column's name.
        is_joint = isinstance(entry, tuple) and features is not None and entry not in table.frame
        moved = tuple(entry) if is_joint or isinstance(entry, list) else (entry,)
        table.require(moved, "`features`")
        if len(set(moved)) < max(len(moved), 1):
            raise ValueError(f"A joint grid in `features` needs distinct columns, not {entry!r}.")
        result.append(StressedFeature(moved, tuple(name for name in held if name not in moved)))
    if not result:
        raise ValueError("`features` is empty. Name at least one column, or pass None for all.")
    return list(dict.fromkeys(result))


def inspect_columns(
    table: FeatureTable, names: Iterable[Hashable]
) -> tuple[dict[Hashable, Column], pd.Series]:
    """Read every column once, to refuse bad ones early. Return their schemas and missing counts."""
    schemas, missing = {}, {}
    for name in dict.fromkeys(names):
        column = table.columns([name])[name]
        schemas[name] = column.take(np.arange(0))
        missing[name] = int(column.missing.sum())
    return schemas, pd.Series(list(missing.values()), index_of(missing), name="n_missing")


def index_of(names: Iterable[Hashable], title: str = "feature") -> pd.Index:
    """Return an index in which a tuple is one name."""
    return pd.Index(list(names), name=title, tupleize_cols=False)


def check_constraints(count: int) -> None:
    if count > MAX_CONSTRAINTS:
        raise ValueError(
            f"A scenario would fix {count:,} means and shares, and the limit is {MAX_CONSTRAINTS}. "
            "Hold fewer columns, or merge their rare categories."
        )


def check_size(
    features: Sequence[StressedFeature], schemas: dict[Hashable, Column], n_taus: int, n_scores: int
) -> None:
    """Refuse work beyond the stated limits before any of it is done."""
    sizes = {name: len(level_quantities(column)) for name, column in schemas.items()}
    n_scenarios = 0
    for feature in features:
        check_constraints(len(feature.moved) + sum(sizes[name] for name in feature.held))
        levels = [sizes[name] for name in feature.moved]
        if len(levels) == 1 and levels[0] > MAX_LEVELS:
            raise ValueError(
                f"Column {feature.name!r} has {levels[0]:,} categories and the limit is "
                f"{MAX_LEVELS:,}. Merge the rare ones, or leave the column out of `features`."
            )
        cells = prod(n_taus * (1 if len(levels) > 1 and size == 2 else size) for size in levels)
        if len(levels) > 1 and cells > MAX_JOINT_CELLS:
            raise ValueError(
                f"The joint grid {feature.name!r} has {cells:,} cells and the limit is "
                f"{MAX_JOINT_CELLS:,}. Lower `n_taus`, or call `stress` for single scenarios."
            )
        n_scenarios += cells
    if n_scenarios * n_scores > MAX_RESULT_ROWS:
        raise ValueError(
            f"The results would have {n_scenarios * n_scores:,} rows and the limit is "
            f"{MAX_RESULT_ROWS:,}. Lower `n_taus` (3 is enough for image maps), or choose fewer "
            "`features`."
        )
