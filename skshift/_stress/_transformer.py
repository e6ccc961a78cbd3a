"""The explainer as a scikit-learn transformer: its scenarios, applied to any rows."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from skshift._data import Floats, as_frame, read_weights
from skshift._scoring import respond
from skshift._stress._arguments import read_outcomes
from skshift._stress._ends import GridEnds
from skshift._stress._features import flatten_images
from skshift._stress._predictions import check_gaps, model_input
from skshift._stress._sample import StressSample
from skshift._types import ColumnLike, TableLike


def _has_estimator(explainer: Any) -> bool:
    if explainer.estimator is None:
        raise AttributeError("`score` needs an `estimator` to make predictions on new rows.")
    return True


class WeightsMixin(TransformerMixin):
    """The methods of ``MeanStressExplainer`` that take new rows."""

    _sample: StressSample
    _ends: GridEnds

    def _new_rows(self, X: TableLike) -> pd.DataFrame:
        check_is_fitted(self)
        frame = as_frame(flatten_images(X)[0]).copy(deep=False)
        validate_data(self, frame, reset=False, skip_check_array=True)
        fitted = self._sample.table.frame.columns
        if set(frame.columns) != set(fitted):
            frame.columns = fitted
        return frame

    def transform(self, X: TableLike) -> Floats:
        """Return each row's weight with each feature, or level, at tau -1 and at tau +1.

        Parameters
        ----------
        X : DataFrame or array
            Any rows with the fitted columns.

        Returns
        -------
        ndarray of shape (n_samples, n_scenarios)
            Weights that average 1 on the fitted rows; multiply them by any survey weights. A row
            that lacks the feature has weight 1.
        """
        frame = self._new_rows(X)
        if not get_tags(self).input_tags.allow_nan:
            check_gaps(self._sample.models.first.model, X, frame)
        return self._ends.weights(frame)

    def get_feature_names_out(self, input_features: ColumnLike | None = None) -> NDArray[Any]:
        """Name the scenarios of ``transform``, as in ``"age@-1"`` and ``"sex=Male@+1"``.

        Parameters
        ----------
        input_features : list of str, default=None
            The names of the columns, which must be those seen in fit if it saw any.

        Returns
        -------
        ndarray of str
            A name for each scenario.
        """
        check_is_fitted(self)
        given = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        titles = dict(zip(self._sample.table.frame.columns, given, strict=True))
        return np.array(self._ends.names(titles), dtype=object)

    @available_if(_has_estimator)
    def score(self, X: TableLike, y: TableLike, sample_weight: ColumnLike | None = None) -> float:
        """Return the estimator's worst score over the scenarios of ``transform``.

        Parameters
        ----------
        X : DataFrame or array
            The rows to score on.
        y : array-like
            Their outcomes.
        sample_weight : array-like, default=None
            Their survey weights.

        Returns
        -------
        float
            The worst value of the first metric in ``scoring``, negated if it is a loss. Of several
            models, the first is scored.
        """
        frame = self._new_rows(X)
        first = self._sample.models.first
        metric = next(iter(first.metrics.values()))
        responses = respond(first.model, model_input(first.model, X), metric.methods)
        score = metric.bind(read_outcomes(y, len(frame)), responses)
        return self._ends.worst(score, frame, read_weights(sample_weight, len(frame)))
