"""A fit does its work in ``fit``, once, and later calls change nothing."""

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, Ridge

from skshift import DistributionChangeAttributor, MechanismChangeDetector
from skshift.statistics import Statistic

CHAIN = "a -> b -> c"


class CountedRegression(LinearRegression):
    n_fits = 0

    def fit(self, X, y, sample_weight=None):
        CountedRegression.n_fits += 1
        return super().fit(X, y, sample_weight)


@pytest.mark.parametrize(
    "estimator",
    [
        MechanismChangeDetector(CHAIN, regressor=Ridge(alpha=-1)),
        DistributionChangeAttributor(CHAIN, target="a", regressor=Ridge(alpha=-1)),
        DistributionChangeAttributor(CHAIN, target="b", mechanisms={"c": Ridge(alpha=-1)}),
        DistributionChangeAttributor(
            CHAIN, method="robust", players="all", mechanisms={"c": Ridge(alpha=-1)}
        ),
    ],
    ids=["detector", "below the target", "one node", "robust"],
)
def test_a_broken_learner_fails_in_fit(chain, estimator):
    with pytest.raises(ValueError, match=r"Ridge of the node .* could not be fitted"):
        estimator.fit(*chain())


def test_other_questions_reuse_the_fitted_mechanisms(chain):
    X, y = chain()
    why = DistributionChangeAttributor(CHAIN, regressor=CountedRegression()).fit(X, y)
    before, n_fits = why.summary(), CountedRegression.n_fits
    why.explain("variance").transform(X)
    assert CountedRegression.n_fits == n_fits > 0
    pd.testing.assert_frame_equal(why.summary(), before)


def test_the_attributors_detector_is_the_one_that_its_own_fit_gives(chain):
    X, y = chain()
    inner = DistributionChangeAttributor(CHAIN, alpha=0.01).fit(X, y).detector_
    alone = MechanismChangeDetector(CHAIN, alpha=0.01).fit(X, y)
    pd.testing.assert_frame_equal(inner.summary(), alone.summary())
    assert vars(inner).keys() == vars(alone).keys()
    assert list(inner.feature_names_in_) == ["a", "b", "c"]


def test_a_statistic_of_ones_own_gets_values_and_weights(chain):
    class Mean(Statistic):
        def compute(self, values, weights):
            return np.average(values, weights=weights)

    X, y = chain(2000)
    weights = np.exp(0.3 * X.a)
    why = DistributionChangeAttributor(CHAIN, statistic=Mean()).fit(X, y, weights)
    assert why.new_value_ == pytest.approx(np.average(X.c[y == 1], weights=weights[y == 1]))
    np.testing.assert_allclose(why.attributions_, why.explain("mean").attributions_, atol=0.01)


def test_a_regression_that_does_not_converge_says_so(chain, monkeypatch):
    monkeypatch.setattr("skshift._learners._glm._MAX_STEPS", 1)
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        DistributionChangeAttributor(CHAIN).fit(*chain())
