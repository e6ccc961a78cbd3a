"""The types that the rest of the package works in."""

from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]

#: A column's or a node's name, and several of them.
Name: TypeAlias = Hashable
Names: TypeAlias = tuple[Hashable, ...]
#: The values of a node's parents, one array each: numbers, or codes of levels.
Parents: TypeAlias = Sequence[NDArray[Any]]
