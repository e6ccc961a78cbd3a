"""Which rows of some columns are equal."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skshift._data._arrays import Ints

_MIX = np.uint64(0x9E3779B97F4A7C15)


def distinct_rows(columns: Sequence[NDArray[Any]]) -> tuple[Ints, Ints, NDArray[np.uint64]]:
    """A position for each distinct row, each row's number among those, and their hashes."""
    hashes = np.zeros(columns[0].size, dtype=np.uint64)
    for column in columns:
        hashes = hashes * _MIX + pd.util.hash_array(column.ravel())
    inverse, hashes = pd.factorize(hashes)
    first = np.zeros(len(hashes), dtype=np.intp)
    first[inverse] = np.arange(len(inverse))
    return first, inverse, hashes
