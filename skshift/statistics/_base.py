"""A statistic as the user names it."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skshift._data import Column, Floats, Names, Samples
from skshift._measures import Called, Measure


class Statistic:
    """The base of the statistics that ``DistributionChangeAttributor`` takes.

    For one of your own that can use weights, subclass it and define :meth:`compute`. One that
    cannot may be a plain function of the values.

    Attributes
    ----------
    name : str
        What the statistic is called in tables and plots. By default its class's name.

    Examples
    --------
    >>> import numpy as np
    >>> from skshift import DistributionChangeAttributor
    >>> from skshift.datasets import make_quadratic
    >>> from skshift.statistics import Statistic
    >>> class RootMeanSquare(Statistic):
    ...     def compute(self, values, weights):
    ...         return np.sqrt(np.average(values**2, weights=weights))
    >>> data = make_quadratic()
    >>> why = DistributionChangeAttributor(data.graph, statistic=RootMeanSquare())
    >>> why.fit(data.X, data.y).statistic_.name
    'RootMeanSquare'
    """

    @property
    def name(self) -> str:
        return type(self).__name__

    def compute(self, values: NDArray[Any], weights: NDArray[np.floating] | None) -> float:
        """Return the statistic of some values. The built-in ones have quicker ways of their own.

        Parameters
        ----------
        values : ndarray of shape (n,)
            The target's values, none of them missing. Dates and durations are seconds.
        weights : ndarray of shape (n,) or None
            Their weights, or None if those are equal. Neither n nor the weights' sum may matter.

        Returns
        -------
        float
            The statistic.
        """
        raise NotImplementedError(
            f"{type(self).__name__} does not define compute(values, weights)."
        )

    def bind(self, target: Column, columns: Mapping[Hashable, Column], samples: Samples) -> Measure:
        """The attributor calls this, to turn the statistic into arithmetic on its own arrays."""
        return Called(self.compute, target)

    @property
    def logged(self) -> Names:
        """The columns of a model's logged predictions, if it is a score of such."""
        return ()

    def reads(self, names: Sequence[Hashable]) -> Names:
        """Those of these columns that are a model's inputs, if it is a model's score."""
        return ()

    def numbers(self, target: Column) -> Floats | None:
        """Each level's value in a mean, with NaN for missing; None for a numeric target."""
        if not target.is_categorical:
            return None
        numbers = target.level_numbers()
        if numbers is None:
            example = next(level for level in target.levels or () if level is not None)
            raise ValueError(
                f"The target {target.name!r} holds categories, which have no value to average. "
                f"Pass statistic=Share({example!r}) from skshift.statistics for the share of one "
                "category, or statistic='kl' for a change in all of them."
            )
        return numbers

    def __sklearn_clone__(self) -> Self:
        return self
