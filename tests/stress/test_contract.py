"""The explainer among scikit-learn's tools."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from joblib import parallel_config
from sklearn import config_context
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import mean_absolute_error
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.utils import estimator_checks

from skshift import MeanStressExplainer


@pytest.mark.parametrize("estimator", [None, Ridge()])
def test_scikit_learn_checks(estimator):
    stress = MeanStressExplainer(estimator, prefit=estimator is None, cv=2, n_taus=3)
    results = estimator_checks.check_estimator(stress, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        "dataframe_column_names_consistency",
        "get_feature_names_out_error",
        "transformer_get_feature_names_out",
        "transformer_get_feature_names_out_pandas",
        "set_output_transform",
        "set_output_transform_pandas",
        "global_output_transform_pandas",
        "set_output_transform_polars",
        "global_set_output_transform_polars",
    ],
)
def test_feature_name_and_output_checks(check):
    getattr(estimator_checks, f"check_{check}")(
        "MeanStressExplainer", MeanStressExplainer(n_taus=3)
    )


@pytest.fixture
def curved():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 2)), columns=["a", "b"])
    return X, X.a + 0.5 * X.a**2 + 0.3 * rng.normal(size=400)


def test_transform_names_its_scenarios_and_weighs_new_rows_one_by_one(people):
    X, y = people
    stress = MeanStressExplainer(features=["age", "region"]).set_output(transform="polars")
    weights = pickle.loads(pickle.dumps(stress.fit(X, y))).transform(pl.from_pandas(X))
    assert weights.columns[:4] == ["age@-1", "age@+1", "region=north@-1", "region=north@+1"]
    np.testing.assert_allclose(stress.transform(X[:3]), weights[:3])
    assert np.isfinite(stress.transform(X.assign(age=1e9, region="east")).to_numpy()).all()


def test_score_is_the_worst_scenario_and_greater_is_better(curved):
    X, y = curved
    model = LinearRegression().fit(X, y)
    stress = MeanStressExplainer(model, scoring=mean_absolute_error).fit(X[:200], y[:200])
    losses = [
        mean_absolute_error(y[200:], model.predict(X[200:]), sample_weight=weights)
        for weights in stress.transform(X[200:]).T
    ]
    assert stress.score(X[200:], y[200:]) == pytest.approx(-max(losses))


def test_a_grid_search_picks_the_model_that_holds_up(curved):
    model = make_pipeline(PolynomialFeatures(), Ridge())
    stress = MeanStressExplainer(model, prefit=False, cv=2, n_taus=3)
    search = GridSearchCV(stress, {"estimator__polynomialfeatures__degree": [1, 2]}, cv=2)
    assert list(search.fit(*curved).best_params_.values()) == [2]


def test_a_frozen_model_survives_cloning_and_cross_validation(curved):
    stress = MeanStressExplainer(FrozenEstimator(LinearRegression().fit(*curved)), n_taus=3)
    X, y = curved
    first = clone(stress).fit(X[200:], y[200:]).score(X[:200], y[:200])
    assert cross_validate(stress, X, y, cv=2)["test_score"][0] == first


@pytest.mark.parametrize("routing", [False, True])
def test_weights_and_predictions_reach_it_after_preprocessing(curved, routing):
    (X, y), weights = curved, np.linspace(1, 5, 400)
    with config_context(enable_metadata_routing=routing):
        scaler, stress = StandardScaler(), MeanStressExplainer(n_taus=3)
        extra = {"sample_weight": weights, "y_pred": X.a}
        if routing:
            scaler.set_fit_request(sample_weight=False)
            stress.set_fit_request(sample_weight=True, y_pred=True)
        else:
            extra = {f"meanstressexplainer__{name}": value for name, value in extra.items()}
        make_pipeline(scaler, stress).fit(X, y, **extra)
    expected = MeanStressExplainer(n_taus=3).fit(X, y, X.a, weights)
    np.testing.assert_allclose(stress.performance_.value, expected.performance_.value)


@pytest.mark.parametrize("routing", [False, True])
def test_a_pipeline_fitted_here_gets_the_weights(curved, routing):
    weights = np.linspace(0, 5, 400)
    with config_context(enable_metadata_routing=routing):
        last = Ridge().set_fit_request(sample_weight=True) if routing else Ridge()
        stress = MeanStressExplainer(make_pipeline(last), prefit=False, n_taus=3)
        stress.fit(*curved, sample_weight=weights)
    np.testing.assert_allclose(stress.estimator_[0].coef_, Ridge().fit(*curved, weights).coef_)


def test_workers_give_the_same_result_and_show_progress(people, capsys):
    settings = {"n_taus": 3, "features": ["age", "member"], "interval": "subsample"}
    alone = MeanStressExplainer(**settings).fit(*people)
    with parallel_config(backend="threading"):
        shared = MeanStressExplainer(n_jobs=2, verbose=True, **settings).fit(*people)
    pd.testing.assert_frame_equal(shared.influence_, alone.influence_, check_exact=True)
    assert "2/2" in capsys.readouterr().err


def test_memory_stays_under_three_times_the_input():
    X = np.random.default_rng(0).normal(size=(200_000, 10))
    model = LinearRegression().fit(X[:100], X[:100, 0])
    tracemalloc.start()
    MeanStressExplainer(model).fit(X, X[:, 1]).score(X, X[:, 1])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * X.nbytes
