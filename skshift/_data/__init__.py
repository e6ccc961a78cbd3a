"""A user's table and labels to typed arrays and back: the only code that knows about dtypes."""

from skshift._data._arrays import Bools, Floats, Ints
from skshift._data._column import Column
from skshift._data._distinct import distinct_rows
from skshift._data._libraries import as_frame, as_series, like_input, select_columns, take_rows
from skshift._data._samples import Samples, read_groups, read_labels, read_samples, read_weights
from skshift._data._stack import stack_samples
from skshift._data._table import (
    as_names,
    in_table_order,
    parents_table,
    read_columns,
    require_columns,
    users_table,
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
    "in_table_order",
    "like_input",
    "parents_table",
    "read_columns",
    "read_groups",
    "read_labels",
    "read_samples",
    "read_weights",
    "require_columns",
    "select_columns",
    "stack_samples",
    "take_rows",
    "users_table",
]
