"""From the ``statistic`` parameter to a statistic."""

from collections.abc import Callable
from typing import Any, TypeAlias

from numpy.typing import NDArray

from skshift._data import require_columns
from skshift._measures import ORDERS
from skshift.statistics._base import Statistic
from skshift.statistics._function import Function
from skshift.statistics._kl import Divergence
from skshift.statistics._moments import Moment
from skshift.statistics._quantile import Quantile

#: A statistic's name, a statistic, or a function of an array of the target's values.
StatisticLike: TypeAlias = str | Statistic | Callable[[NDArray[Any]], float]
#: The statistics that have a name.
_NAMED = {**{kind: Moment(kind) for kind in ORDERS}, "median": Quantile(0.5), "kl": Divergence()}


def read_statistic(statistic: StatisticLike) -> Statistic:
    """Read a word, a statistic or a function."""
    if isinstance(statistic, Statistic):
        return statistic
    if isinstance(statistic, str):
        require_columns([statistic], _NAMED, "`statistic`")
        return _NAMED[statistic]
    if isinstance(statistic, type) or not callable(statistic):
        raise ValueError(
            f"`statistic` must be one of {list(_NAMED)}, an object such as Quantile(0.95), or a "
            f"function of the target's values, but is {statistic!r}."
        )
    return Function(statistic)
