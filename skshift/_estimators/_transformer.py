"""What scikit-learn asks of an estimator whose rows each have a sample label."""

from abc import ABCMeta
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import ClassifierTags, Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from skshift._data import as_frame
from skshift._types import TableLike


class SampleTransformer(TransformerMixin, BaseEstimator, metaclass=ABCMeta):
    """Once fitted, its ``_reading`` has the table's columns as its ``header``."""

    domain: Hashable | None
    _reading: Any

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = self.domain is None
        tags.classifier_tags = ClassifierTags(multi_class=False)  # y holds two labels
        return tags

    def _later_frame(self, X: TableLike) -> pd.DataFrame:
        """Check a table against the one seen in fit, but for ``domain``, and give it its names."""
        check_is_fitted(self)
        frame, header = as_frame(X), self._reading.header
        checked = frame
        if self.domain is not None and frame.shape[1] == len(header) - 1:
            unnamed = frame.columns.equals(pd.RangeIndex(frame.shape[1]))
            if unnamed or self.domain not in frame.columns:
                checked = frame.iloc[:1].copy()
                place = header.get_loc(self.domain)
                checked.insert(place, -1 if unnamed else self.domain, 0)
                header = header.delete(place)
        validate_data(self, checked, reset=False, skip_check_array=True)
        if len(frame) == 0:
            raise ValueError("X is empty: it has no rows.")
        frame = frame.copy(deep=False)
        frame.columns = header
        return frame

    def _names_in(self, input_features: Iterable[str] | None) -> np.ndarray:
        return OneToOneFeatureMixin.get_feature_names_out(self, input_features)
