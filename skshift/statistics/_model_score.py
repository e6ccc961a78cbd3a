"""A fitted model's score as a statistic of the outcome and the model's inputs."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.validation import check_is_fitted

from skshift._data import Column, Samples
from skshift._scoring import read_metric
from skshift.statistics._base import Measure, Statistic
from skshift.statistics._scored import Scored
from skshift.statistics._scored_model import ScoredModel


@dataclass(frozen=True, eq=False)
class ModelScore(Statistic):
    """A fitted model's score, to ask why it changed between two samples.

    The attributor's ``target`` is the outcome column. The model is never refitted, and stays
    fitted when the attributor is cloned.

    Parameters
    ----------
    model : fitted estimator or pipeline
        Its inputs are its ``feature_names_in_``, which must all be in the graph. A model fitted
        on an array takes the graph's columns other than the outcome, in the table's order.
    scoring : str, scorer, metric function or None, default=None
        Anything that accepts ``sample_weight``. None is accuracy or R². Names and scorers keep
        scikit-learn's sign, so ``"neg_log_loss"`` falls when the model gets worse.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> from skshift import DistributionChangeAttributor
    >>> from skshift.datasets import make_quadratic
    >>> from skshift.statistics import ModelScore
    >>> data = make_quadratic(n_rows=2000, random_state=0)
    >>> old = data.X[data.y == 0]
    >>> model = LinearRegression().fit(old[["x1", "x2"]], old["y"])
    >>> score = ModelScore(model, "neg_mean_squared_error")
    >>> why = DistributionChangeAttributor(data.graph, target="y", statistic=score)
    >>> why.fit(data.X, data.y).attributions_.idxmin()
    'y'
    """

    model: Any
    scoring: Any = None

    @property
    def name(self) -> str:
        return read_metric(self.scoring, self.model).name

    @property
    def is_classifier(self) -> bool:
        return isinstance(self.model, BaseEstimator) and is_classifier(self.model)

    def _inputs(self, target: Column, columns: Mapping[Hashable, Column]) -> list[Hashable]:
        if hasattr(self.model, "feature_names_in_"):
            names = list(self.model.feature_names_in_)
            absent = [str(name) for name in names if name not in columns]
            if absent:
                raise ValueError(
                    f"The model reads {absent}, which the graph lacks. Add every input of the "
                    "model to the graph, or pass graph=None."
                )
            return [columns[name].name for name in names]
        names = [name for name in columns if name != target.name]
        expected = getattr(self.model, "n_features_in_", len(names))
        if expected != len(names):
            raise ValueError(
                f"The model was fitted on {expected} unnamed columns, but the graph has "
                f"{len(names)} besides the outcome: {names}. Fit it on a DataFrame, or make the "
                "graph hold exactly its inputs."
            )
        return names

    def bind(self, target: Column, columns: Mapping[Hashable, Column], samples: Samples) -> Measure:
        if isinstance(self.model, BaseEstimator):
            check_is_fitted(
                self.model, msg="ModelScore needs a fitted model; this %(name)s is not."
            )
        inputs = tuple(columns[name].schema() for name in self._inputs(target, columns))
        metric = read_metric(self.scoring, self.model)
        return Scored(
            ScoredModel(self.model, metric, target.schema(), inputs),
            [columns[c.name] for c in inputs],
        )
