"""A user's table and labels to typed arrays and back: the only code that knows about dtypes."""

from skshift._data._arrays import Bools, Floats, Ints, Name, Names, Parents
from skshift._data._column import Column, read_column
from skshift._data._libraries import as_frame, as_series, like_input, select_columns, take_rows
from skshift._data._profile import Profile, few_values, sorted_sample, two_values, usual_range
from skshift._data._samples import (
    Samples,
    independent_units,
    read_groups,
    read_labels,
    read_samples,
    read_weights,
)
from skshift._data._stack import stack_samples
from skshift._data._support import MAX_LISTED, Support
from skshift._data._table import (
    as_names,
    in_table_order,
    one_column,
    parents_table,
    read_columns,
    require_columns,
    users_table,
)

__all__ = [
    "MAX_LISTED",
    "Bools",
    "Column",
    "Floats",
    "Ints",
    "Name",
    "Names",
    "Parents",
    "Profile",
    "Samples",
    "Support",
    "as_frame",
    "as_names",
    "as_series",
    "few_values",
    "in_table_order",
    "independent_units",
    "like_input",
    "one_column",
    "parents_table",
    "read_column",
    "read_columns",
    "read_groups",
    "read_labels",
    "read_samples",
    "read_weights",
    "require_columns",
    "select_columns",
    "sorted_sample",
    "stack_samples",
    "take_rows",
    "two_values",
    "users_table",
    "usual_range",
]
