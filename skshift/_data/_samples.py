"""Which sample each row belongs to, what it weighs and which rows it depends on."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skshift._data._arrays import Bools, Floats, Ints
from skshift._data._column import has_order, read_date
from skshift._data._libraries import as_series
from skshift._data._table import one_column, require_columns
from skshift._data._ticks import TimeOrder


@dataclass(frozen=True, eq=False)
class Samples:
    """The sampling design of stacked rows.

    ``weights`` are survey weights with mean 1 in each sample, and ``totals`` their sums before
    that scaling. ``groups`` are codes of clusters, which may span both samples. ``order`` places
    the rows in time, and is None if they are independent. Where groups are blocks of time that are
    not quite independent, a variance between them is too small by the factor ``excess``.
    """

    is_new: Bools
    weights: Floats
    groups: Ints | None = None
    labels: tuple[Hashable, Hashable] = (0, 1)
    totals: tuple[float, float] = (1.0, 1.0)
    order: TimeOrder | None = None
    excess: float = 1.0

    @property
    def weighted(self) -> bool:
        return bool((self.weights != 1).any())

    def take(self, rows: NDArray[Any] | slice) -> "Samples":
        groups = None if self.groups is None else self.groups[rows]
        order = None if self.order is None else self.order.take(rows)
        return replace(
            self, is_new=self.is_new[rows], weights=self.weights[rows], groups=groups, order=order
        )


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


def read_weights(sample_weight: Any, n_rows: int) -> Floats:
    """Return checked weights, or ones."""
    if sample_weight is None:
        return np.ones(n_rows)
    series = _one_per_row(sample_weight, "sample_weight", n_rows)
    weights = pd.to_numeric(series, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if not np.isfinite(weights).all() or (weights < 0).any():
        raise ValueError("sample_weight must hold finite numbers that are not negative.")
    if not weights.any():
        raise ValueError("sample_weight is zero for all rows: at least one must be non-zero.")
    return weights


def read_groups(groups: Any, n_rows: int, sort: bool = False) -> Ints | None:
    """Return each row's group as a code, in order of first appearance or sorted."""
    if groups is None:
        return None
    series = _one_per_row(groups, "groups", n_rows)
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


def read_samples(
    frame: pd.DataFrame,
    y: Any,
    domain: Hashable | None = None,
    reference: Hashable | None = None,
    sample_weight: Any = None,
    groups: Any = None,
) -> Samples:
    """Read the sample label, from ``y`` or the ``domain`` column, with weights and groups."""
    if len(frame) == 0:
        raise ValueError("X is empty: it has no rows.")
    labels = _find_labels(_label_series(frame, y, domain), reference)
    is_new = read_labels(frame, y, domain, labels)
    given = read_weights(sample_weight, len(frame))
    weights, totals = np.zeros(len(frame)), []
    for label, rows in zip(labels, (~is_new, is_new), strict=True):
        part = given[rows]
        totals.append(float(part.sum()))
        if not totals[-1]:
            raise ValueError(f"sample_weight is zero for every row of the class {label!r}.")
        # Equal weights of any size become exactly 1.
        part = part / part.max()
        weights[rows] = part * (np.count_nonzero(part) / part.sum())
    return Samples(is_new, weights, read_groups(groups, len(frame)), labels, (totals[0], totals[1]))
