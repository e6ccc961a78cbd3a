"""Which sample each row belongs to, what it weighs and which rows it depends on."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_scalar

from skshift._data._arrays import Bools, Floats, Ints
from skshift._data._column import has_order, read_date
from skshift._data._libraries import as_series
from skshift._data._table import one_column, require_columns
from skshift._data._ticks import TimeOrder

#: The stated limit on the rows that a table stands for. Double precision counts that far exactly.
MAX_COUNT = 1e15
#: A count within this share of a whole number is one, but for rounding error.
_WHOLE = 1e-9
_BY_ROW = ("is_new", "weights", "groups", "counts", "folds")


@dataclass(frozen=True, eq=False)
class Samples:
    """The sampling design of stacked rows.

    ``weights`` are survey weights with mean 1 in each sample, and ``totals`` their sums before
    that scaling. ``groups`` are codes of clusters, which may span both samples. ``order`` places
    the rows in time, and is None if they are independent. Where groups are blocks of time that are
    not quite independent, a variance between them is too small by the factor ``excess``. Where
    they are ``calendar`` periods, their number is no matter of chance.

    With ``counts``, a row stands for that many identical records, and weighs their sum. Once those
    have been dealt, ``folds`` says where. In a ``summary`` the rows are totals, one for each cell,
    and show nothing of chance.
    """

    is_new: Bools
    weights: Floats
    groups: Ints | None = None
    labels: tuple[Hashable, Hashable] = (0, 1)
    totals: tuple[float, float] = (1.0, 1.0)
    order: TimeOrder | None = None
    excess: float = 1.0
    counts: Floats | None = None
    folds: Ints | None = None
    calendar: bool = False
    summary: bool = False

    @property
    def given_weights(self) -> Floats:
        """The weights on the user's own scale, on which each sample's add up to its total."""
        scales = np.array(self.totals) / np.bincount(self.is_new, self.weights)
        return self.weights * scales[1 * self.is_new]

    @property
    def squares(self) -> Floats:
        """The sum of the squared weights of each row's records."""
        return self.weights**2 if self.counts is None else self.weights**2 / self.counts

    @property
    def weighted(self) -> bool:
        """Whether the records of a sample weigh differently."""
        if self.counts is None:
            return bool((self.weights != 1).any())
        sides = ((self.weights / self.counts)[self.is_new == sample] for sample in (0, 1))
        return any(len(each) and np.ptp(each) > _WHOLE * each.max() for each in sides)

    def take(self, rows: NDArray[Any] | slice) -> "Samples":
        by_row = {name: getattr(self, name) for name in _BY_ROW}
        taken = {name: values[rows] for name, values in by_row.items() if values is not None}
        return replace(self, order=None if self.order is None else self.order.take(rows), **taken)


def independent_units(samples: Samples) -> tuple[Ints, Ints]:
    """Each row's unit (itself or its group), and each unit's stratum.

    The strata are old (0), new (1), in both samples (2), and -1 for a group without rows.
    """
    if samples.groups is None:
        return np.arange(len(samples.is_new)), samples.is_new.astype(np.int8)
    counts, new = np.bincount(samples.groups), np.bincount(samples.groups, samples.is_new)
    return samples.groups, np.select([counts == 0, new == 0, new == counts], [-1, 0, 1], 2)


def _one_per_row(values: Any, name: str, n_rows: int) -> pd.Series:
    series = as_series(values, name)
    if len(series) != n_rows:
        raise ValueError(
            f"Found inconsistent numbers of samples: {name} has {len(series):,} values and X has "
            f"{n_rows:,} rows."
        )
    if series.isna().any():
        raise ValueError(f"{name} is missing (NaN) in row {series.isna().to_numpy().argmax()}.")
    return series


def _is_name(argument: Any, frame: pd.DataFrame) -> bool:
    if isinstance(argument, tuple):
        return argument in frame.columns
    return argument is not None and is_scalar(argument)


def named_columns(frame: pd.DataFrame, *arguments: Any) -> list[Hashable]:
    """Of arguments that may each hold values or name a column, the names."""
    return [argument for argument in arguments if _is_name(argument, frame)]


def _argument(frame: pd.DataFrame, argument: Any, parameter: str) -> tuple[Any, str]:
    """An argument's values, which it may give by a column's name, and what messages call it."""
    if not _is_name(argument, frame):
        return argument, parameter
    require_columns([argument], frame.columns, f"`{parameter}`")
    return one_column(frame, argument), f"{parameter} (the column {argument!r})"


def read_amounts(values: Any, name: str, n_rows: int) -> Floats:
    """Return finite numbers that are not negative."""
    series = _one_per_row(values, name, n_rows)
    amounts = pd.to_numeric(series, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    bad = ~np.isfinite(amounts) | (amounts < 0) | (series.dtype.kind in "mM")
    if bad.any():
        raise ValueError(
            f"{name} must hold finite numbers that are not negative, but row {bad.argmax()} holds "
            f"{series.iloc[[bad.argmax()]].tolist()[0]!r}."
        )
    return amounts


def read_weights(sample_weight: Any, n_rows: int, name: str = "sample_weight") -> Floats:
    """Return checked weights, or ones."""
    if sample_weight is None:
        return np.ones(n_rows)
    weights = read_amounts(sample_weight, name, n_rows)
    if not weights.any():
        raise ValueError(f"{name} is zero for all rows: at least one must be non-zero.")
    return weights


def _read_counts(values: Any, name: str, n_rows: int) -> Floats:
    counts = read_weights(values, n_rows, name)
    if (broken := np.abs(counts - np.rint(counts)) > _WHOLE * counts).any():
        raise ValueError(
            f"{name} must hold whole numbers of rows, but row {broken.argmax()} holds "
            f"{counts[broken.argmax()]}. Pass other amounts as sample_weight, or in `per`."
        )
    if counts.sum() > MAX_COUNT:
        raise ValueError(f"{name} adds up to {counts.sum():.3g}, and the limit is {MAX_COUNT:.0e}.")
    return np.rint(counts)


def read_row_weights(frame: pd.DataFrame, sample_weight: Any, counts: Any) -> Floats:
    """What each row weighs: its survey weight times its count. Either may name a column."""
    values, name = _argument(frame, sample_weight, "sample_weight")
    weights = read_weights(values, len(frame), name)
    if counts is None:
        return weights
    return weights * _read_counts(*_argument(frame, counts, "counts"), len(frame))


def read_groups(groups: Any, n_rows: int, sort: bool = False, name: str = "groups") -> Ints | None:
    """Return each row's group as a code, in order of first appearance or sorted."""
    if groups is None:
        return None
    series = _one_per_row(groups, name, n_rows)
    return pd.factorize(series.to_numpy(), sort=True)[0] if sort else pd.factorize(series)[0]


def _label_series(frame: pd.DataFrame, y: Any, domain: Hashable | None) -> pd.Series:
    if domain is not None:
        require_columns([domain], frame.columns, "`domain`")
        return _one_per_row(one_column(frame, domain), f"The column {domain!r}", len(frame))
    if y is None:
        raise ValueError(
            "This estimator requires y to be passed, but the target y is None. Give each row's "
            "sample label as y (see stack_samples), or name the label's column in `domain`."
        )
    return _one_per_row(y, "y", len(frame))


def read_labels(
    frame: pd.DataFrame, y: Any, domain: Hashable | None, labels: tuple[Hashable, Hashable]
) -> Bools:
    """Return which rows are new, given the fitted labels. One of the samples may be absent."""
    series = _label_series(frame, y, domain)
    codes, found = pd.factorize(series)
    unknown = [label for label in found.tolist() if label not in labels]
    if unknown:
        raise ValueError(f"{series.name} holds the label {unknown[0]!r}, but fit saw {labels}.")
    return np.array([label == labels[1] for label in found.tolist()], dtype=bool)[codes]


def _find_labels(series: pd.Series, reference: Hashable | None) -> tuple[Hashable, Hashable]:
    distinct = series.drop_duplicates()
    labels = distinct.tolist()
    if len(labels) != 2:
        found = "one class only" if len(labels) == 1 else f"{len(labels):,} labels"
        raise ValueError(
            f"{series.name} must hold exactly two sample labels, old and new, but holds {found}: "
            f"{labels[:5]}. Neither sample may be empty, and the rows of other samples must be "
            "left out. To use y as a model's outcome, name the label's column in `domain`."
        )
    if reference is None:
        if not has_order(distinct):
            raise ValueError(
                f"The sample labels {labels} are text, which does not say which is older. Name "
                f"the old sample with `reference`, such as reference={labels[0]!r}."
            )
        labels = distinct.sort_values().tolist()
        return labels[0], labels[1]
    if isinstance(labels[0], pd.Timestamp):
        reference = read_date(reference, labels[0], "The sample label")
    require_columns([reference], labels, "`reference`")
    return (labels[0], labels[1]) if labels[0] == reference else (labels[1], labels[0])


def scale_weights(
    given: Floats, is_new: Bools, counts: Floats | None = None
) -> tuple[Floats, tuple[float, float]]:
    """Weights whose positive ones average 1 in each sample, and each sample's sum before that.

    With ``counts`` they average 1 over both, and the samples weigh as their records do.
    """
    weights = np.zeros(len(given))
    for rows in filter(np.any, (~is_new, is_new)):
        part = given[rows] / given[rows].max()  # equal weights of any size become exactly 1
        size = (
            np.count_nonzero(part) if counts is None else counts[rows] @ (part > 0) / counts.mean()
        )
        weights[rows] = part * (size / part.sum())
    return weights, (float(given[~is_new].sum()), float(given[is_new].sum()))


def read_design(
    frame: pd.DataFrame,
    is_new: Bools,
    labels: tuple[Hashable, Hashable],
    sample_weight: Any,
    groups: Any,
    counts: Any,
) -> Samples:
    """Read the last three arguments, each of which may name a column."""
    values, name = _argument(frame, sample_weight, "sample_weight")
    given, repeats = read_weights(values, len(frame), name), None
    if counts is not None:
        values, of_counts = _argument(frame, counts, "counts")
        repeats = _read_counts(values, of_counts, len(frame))
        given = given * repeats
        name = of_counts if sample_weight is None else f"{name} or {of_counts}"
    for label, rows in zip(labels, (~is_new, is_new), strict=True):
        if rows.any() and not given[rows].any():
            raise ValueError(f"{name} is zero for every row of the class {label!r}.")
    weights, totals = scale_weights(given, is_new)
    values, name = _argument(frame, groups, "groups")
    codes = read_groups(values, len(frame), name=name)
    return Samples(is_new, weights, codes, labels, totals, counts=repeats)


def read_samples(
    frame: pd.DataFrame,
    y: Any,
    domain: Hashable | None = None,
    reference: Hashable | None = None,
    sample_weight: Any = None,
    groups: Any = None,
    counts: Any = None,
) -> Samples:
    """Read the sample label, from ``y`` or the ``domain`` column, and the sampling design."""
    if len(frame) == 0:
        raise ValueError("X is empty: it has no rows.")
    labels = _find_labels(_label_series(frame, y, domain), reference)
    is_new = read_labels(frame, y, domain, labels)
    return read_design(frame, is_new, labels, sample_weight, groups, counts)
