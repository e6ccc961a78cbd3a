"""A user's table and labels to typed arrays: the only code that knows about dtypes."""

from skshift._data._arrays import Bools, Floats, Ints
from skshift._data._column import Column
from skshift._data._distinct import distinct_rows
from skshift._data._samples import Samples, read_groups, read_labels, read_samples, read_weights
from skshift._data._table import (
    as_frame,
    as_names,
    as_series,
    like_input,
    read_columns,
    require_columns,
    select_columns,
    stack_samples,
)

__all__ = [
    "Bools",
    "Column",
    "Floats",
    "Ints",
    "Samples",
    "as_frame",
    "as_names",
    "as_series",
    "distinct_rows",
    "like_input",
    "read_columns",
    "read_groups",
    "read_labels",
    "read_samples",
    "read_weights",
    "require_columns",
    "select_columns",
    "stack_samples",
]
