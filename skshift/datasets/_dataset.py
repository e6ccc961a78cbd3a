"""Two generated samples, with their graph and their true attributions."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from skshift._data import stack_samples
from skshift._parallel import spawn_seeds
from skshift._parameters import check_count
from skshift._types import SeedLike
from skshift.datasets._laws import Values
from skshift.datasets._model import Equation, StructuralModel
from skshift.datasets._truth import TargetStatistic, true_attributions


@dataclass(frozen=True, eq=False)
class ShiftDataset:
    """An old and a new sample from a model whose changes are known.

    The ``make_*`` functions of :mod:`skshift.datasets` return it.

    Attributes
    ----------
    X : DataFrame
        The old rows, then the new rows, with columns in causal order.
    y : ndarray
        0 for an old row and 1 for a new one.
    graph : list of (str, str)
        The true ``(cause, effect)`` pairs.
    target : str
        The node to explain: the last column, and the graph's only sink.
    changed : list of str
        The nodes whose mechanisms differ between the samples.

    Examples
    --------
    >>> from skshift.datasets import make_quadratic
    >>> data = make_quadratic(n_rows=500)
    >>> data.X.shape, data.target
    ((1000, 3), 'y')
    >>> data.attributions("variance").round(1).to_dict()
    {'x1': 0.8, 'x2': -1.3, 'y': -1.4}
    """

    X: pd.DataFrame = field(repr=False)
    y: Values = field(repr=False)
    graph: list[tuple[str, str]]
    target: str
    changed: list[str]
    _model: StructuralModel = field(repr=False)
    _closed_forms: dict[str, Values] = field(repr=False)

    def attributions(self, statistic: TargetStatistic = "mean") -> pd.Series:
        """Compute each mechanism's true contribution to the change in a statistic.

        The answer belongs to the model, not to the rows that were drawn. Where no closed
        form is known it is integrated from the true equations, which takes seconds. The
        Shapley values are exact for up to ten changed nodes, and sampled beyond.

        Parameters
        ----------
        statistic : {"mean", "median", "variance", "std", "kl"} or callable, default="mean"
            What is measured on the target. ``"kl"`` is the divergence from the old
            distribution, in nats. A callable takes an array of the target's values.

        Returns
        -------
        Series
            By node, new minus old; exactly 0 for a node that did not change.
        """
        if isinstance(statistic, str) and statistic in self._closed_forms:
            values = self._closed_forms[statistic]
        else:
            values = true_attributions(self._model, statistic)
        known = pd.Series(values, index=self._model.changed, name="attribution", dtype=float)
        return known.reindex(self._model.nodes, fill_value=0.0)


def draw_dataset(
    equations: list[Equation], n_rows: int, random_state: SeedLike, **closed_forms: Values
) -> ShiftDataset:
    """Draw both samples. `closed_forms` are known attributions of the changed nodes."""
    check_count("n_rows", n_rows, 1, 100_000_000)
    model = StructuralModel(tuple(equations))
    frames = []
    for coalition, seed in zip([[], model.changed], spawn_seeds(random_state, 2), strict=True):
        scores = np.random.default_rng(seed).standard_normal((len(equations), n_rows))
        frames.append(pd.DataFrame(next(model.simulate([coalition], scores))[0]))
    X, y = stack_samples(*frames)
    return ShiftDataset(X, y, model.edges, model.nodes[-1], model.changed, model, closed_forms)
