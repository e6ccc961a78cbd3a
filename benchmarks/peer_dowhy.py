"""DoWhy's ``distribution_change``, as its guide uses it. Runs in the peers' environment."""

import warnings

import networkx as nx
import numpy as np
import pandas as pd
from dowhy import gcm
from dowhy.gcm.ml import SklearnClassificationModel, SklearnRegressionModel
from dowhy.gcm.util.general import is_categorical, is_discrete, set_random_seed
from sklearn.base import BaseEstimator
from xgboost import XGBClassifier, XGBRegressor

warnings.simplefilter("ignore")
gcm.config.disable_progress_bars()
gcm.config.set_default_n_jobs(1)


def attribute_mean(old, new, edges, target, level=None, *, learner="default", seed=0):
    """Attribute the change in the target's mean, or in the share of its `level`."""

    def mean(values):
        return np.mean(values if level is None else values == level)

    set_random_seed(seed)
    old, new = pd.DataFrame(old), pd.DataFrame(new)
    model = gcm.ProbabilisticCausalModel(nx.DiGraph(edges))
    if learner == "default":
        gcm.auto.assign_causal_mechanisms(model, old)
    else:
        for node, n_parents in model.graph.in_degree:
            model.set_causal_mechanism(node, _boosted_mechanism(old[node].to_numpy(), n_parents))
    found = gcm.distribution_change(
        model, old, new, target, difference_estimation_func=lambda a, b: mean(b) - mean(a)
    )
    return {node: float(value) for node, value in found.items()}


def _boosted_mechanism(values, n_parents):
    """The kind of mechanism that DoWhy would choose, with XGBoost as its learner."""
    if n_parents == 0:
        return gcm.EmpiricalDistribution()
    if is_categorical(values):
        return gcm.ClassifierFCM(SklearnClassificationModel(_TextLabelXGBoost()))
    kind = gcm.DiscreteAdditiveNoiseModel if is_discrete(values) else gcm.AdditiveNoiseModel
    return kind(SklearnRegressionModel(XGBRegressor()))


class _TextLabelXGBoost(BaseEstimator):
    """DoWhy passes text labels, and XGBoost takes only 0 to k - 1."""

    def fit(self, X, y):
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.model_ = XGBClassifier().fit(X, codes)
        return self

    def predict_proba(self, X):
        return self.model_.predict_proba(X)
