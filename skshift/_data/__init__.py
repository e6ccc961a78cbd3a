"""A user's table and labels to typed arrays and back: the only code that knows about dtypes."""

from skshift._data._arrays import Bools, Floats, Ints, Name, Names, Parents
from skshift._data._column import Column, read_column
from skshift._data._counts import N_FOLDS, read_records, refuse_blind_test
from skshift._data._libraries import as_frame, as_series, like_input, select_columns, take_rows
from skshift._data._numbers import DATES
from skshift._data._profile import (
    GOLDEN,
    Profile,
    few_values,
    sorted_sample,
    spread_sample,
    two_values,
    usual_range,
)
from skshift._data._samples import (
    Samples,
    independent_units,
    named_columns,
    read_amounts,
    read_design,
    read_groups,
    read_labels,
    read_row_weights,
    read_samples,
    read_weights,
    scale_weights,
)
from skshift._data._stack import stack_samples
from skshift._data._summary import by_periods, has_one_row_a_cell, read_denominators, read_units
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
from skshift._data._ticks import MAX_TICKS, TimeOrder, without_time
from skshift._data._time import Times, named_time

__all__ = [
    "DATES",
    "GOLDEN",
    "MAX_LISTED",
    "MAX_TICKS",
    "N_FOLDS",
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
    "TimeOrder",
    "Times",
    "as_frame",
    "as_names",
    "as_series",
    "by_periods",
    "few_values",
    "has_one_row_a_cell",
    "in_table_order",
    "independent_units",
    "like_input",
    "named_columns",
    "named_time",
    "one_column",
    "parents_table",
    "read_amounts",
    "read_column",
    "read_columns",
    "read_denominators",
    "read_design",
    "read_groups",
    "read_labels",
    "read_records",
    "read_row_weights",
    "read_samples",
    "read_units",
    "read_weights",
    "refuse_blind_test",
    "require_columns",
    "scale_weights",
    "select_columns",
    "sorted_sample",
    "spread_sample",
    "stack_samples",
    "take_rows",
    "two_values",
    "users_table",
    "usual_range",
    "without_time",
]
