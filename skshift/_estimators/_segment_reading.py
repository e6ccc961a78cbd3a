"""A user's table as the segment explainer reads it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from skshift._data import (
    Column,
    Floats,
    Samples,
    one_column,
    read_columns,
    read_denominators,
    read_records,
)
from skshift._segments import Ledger, read_ledger
from skshift.statistics import ModelScore, Statistic

#: A column that is refused, and has more than this many values, is taken for an identifier or free
#: text if the user did not name it. With fewer, the refusal says how to mend a real category.
_MANY_VALUES = 100


def read_order(
    frame: pd.DataFrame, samples: Samples, time: Hashable | None, names: Sequence[Hashable]
) -> tuple[pd.DataFrame, Samples, str]:
    """The rows that have weight, and their order in time in words. Counts stay as they are."""
    counts = None if samples.counts is None else samples.counts[samples.weights > 0]
    frame, samples, times = read_records(frame, replace(samples, counts=None), time, names, 0)
    samples = replace(samples, counts=counts)
    if counts is not None and not times.are_dates and time == "auto":
        return frame, replace(samples, order=None), "none: the rows are counts, without dates"
    return frame, samples, times.description


@dataclass(frozen=True, eq=False)
class ColumnReader:
    """Reads the columns of ``frame``, which was made from the user's table ``source``."""

    frame: pd.DataFrame
    source: Any
    samples: Samples
    categorical: list[Hashable]

    def read(self, name: Hashable) -> Column:
        return read_columns(self.frame, [name], self.categorical, self.samples.is_new, self.source)[
            name
        ]

    def try_to_read(self, name: Hashable) -> Column | None:
        """None for an identifier or free text."""
        try:
            return self.read(name)
        except ValueError:
            series = one_column(self.frame, name)
            if series.dtype.kind in "fc":
                raise
            n_values = series.astype(str).nunique()
            if n_values > _MANY_VALUES or 2 * n_values >= series.count() > 40:
                return None
            raise

    def ledger(
        self,
        statistic: Statistic,
        target: Hashable,
        per: Hashable | None,
        others: Sequence[Hashable],
    ) -> tuple[Ledger, Floats | None]:
        """The rows' amounts and units, and the values of ``per``. A model reads the ``others``."""
        is_model = isinstance(statistic, ModelScore)
        if per is not None and statistic.name not in ("mean", "sum"):
            raise ValueError(
                f"With `per`, `statistic` must be 'mean' or 'sum', but is {statistic.name!r}."
            )
        inputs = {name: self.try_to_read(name) for name in others} if is_model else {}
        columns = {name: column for name, column in inputs.items() if column is not None}
        is_class = isinstance(statistic, ModelScore) and statistic.is_classifier
        reader = replace(self, categorical=[*self.categorical, target]) if is_class else self
        columns[target] = reader.read(target)
        units = None if per is None else read_denominators(self.frame, per, target, self.samples)
        return read_ledger(statistic, columns[target], columns, self.samples, units), units
