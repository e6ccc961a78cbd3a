import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import estimator_checks

from skshift import DistributionChangeAttributor, MechanismChangeDetector, SegmentExplainer

CHAIN = "a -> b -> c"
BOTH = [MechanismChangeDetector, DistributionChangeAttributor]
FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)
SURVEY_WEIGHTS = {
    "check_sample_weight_equivalence_on_dense_data": "A survey weight of 2 is not two rows."
}
pytestmark = pytest.mark.filterwarnings("ignore::skshift.exceptions.ExtrapolationWarning")


@pytest.mark.parametrize("kind", [*BOTH, SegmentExplainer])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_the_estimator_checks_pass(kind):
    results = estimator_checks.check_estimator(
        kind(), expected_failed_checks=SURVEY_WEIGHTS, on_fail=None
    )
    assert len(results) > 40
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


@pytest.mark.parametrize("kind", [*BOTH, SegmentExplainer])
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_global_output_transform_pandas",
        "check_global_set_output_transform_polars",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
    ],
)
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
def test_the_output_and_feature_name_checks_pass(kind, check):
    getattr(estimator_checks, check)(kind.__name__, kind())


@pytest.mark.parametrize("kind", BOTH)
def test_results_come_in_the_table_that_was_given(kind, chain):
    X, y = chain()
    X.index += 100
    fitted = kind(CHAIN).fit(X, y)
    expected = fitted.transform(X)
    assert expected.index.equals(X.index)
    assert list(expected.columns) == list("abc")
    np.testing.assert_array_equal(fitted.transform(pl.from_pandas(X)).to_numpy(), expected)
    again = pickle.loads(pickle.dumps(fitted))
    pd.testing.assert_frame_equal(again.transform(X), expected)
    pd.testing.assert_frame_equal(again.summary(), fitted.summary())


@pytest.mark.parametrize("kind", BOTH)
def test_after_preprocessing(kind, chain):
    X, y = chain()
    tidy = make_column_transformer(
        (SimpleImputer(), ["a", "b"]), remainder="passthrough", verbose_feature_names_out=False
    )
    named = make_pipeline(tidy, kind(CHAIN)).set_output(transform="pandas").fit(X, y)
    by_position = make_pipeline(StandardScaler(), kind([(0, 1), (1, 2)])).fit(X, y)
    for pipeline in (named, by_position):
        changed = pipeline[-1].summary().sort_index().status == "changed"
        assert changed.tolist() == [True, False, True]
        assert pipeline.transform(X).shape == X.shape


def test_the_detector_drops_changed_features_before_a_model(chain):
    X, week = chain(shifts=(0, 0, 2))
    outcome = X.pop("b")
    detector = MechanismChangeDetector("a -> c", domain="week", output="stable")
    model = make_pipeline(detector, LinearRegression()).fit(X.assign(week=week), outcome)
    assert model[-1].feature_names_in_.tolist() == ["a"]
    np.testing.assert_array_equal(model.predict(X), model.predict(X.assign(week=week)))


@pytest.mark.parametrize("kind", BOTH)
@pytest.mark.parametrize("stepped", [False, True])
def test_a_grid_search_picks_the_learner_that_suits_the_data(kind, stepped):
    rng, y = np.random.default_rng(0), np.repeat([0, 1], 600)
    a = rng.normal(0.3 * y)
    b = 2 * (np.floor(1.5 * a) % 2) if stepped else 2 * a
    X = pd.DataFrame({"a": a, "b": b + rng.normal(0.3 * y, 0.5)})
    boosted = HistGradientBoostingRegressor(max_iter=30, learning_rate=0.2)
    learners = [LinearRegression(), boosted, DecisionTreeRegressor(max_depth=1)]
    search = GridSearchCV(kind("a -> b"), {"regressor": learners}, cv=FOLDS).fit(X, y)
    assert search.best_index_ == int(stepped)


def test_a_grid_search_reaches_a_learners_parameters(chain):
    why = DistributionChangeAttributor(CHAIN, regressor=Ridge(), interval=None)
    search = GridSearchCV(why, {"regressor__alpha": [1e5, 1.0]}, cv=FOLDS).fit(*chain())
    assert search.best_params_ == {"regressor__alpha": 1.0}


@pytest.mark.parametrize("kind", BOTH)
def test_score_ignores_units_and_accepts_one_sample(kind, chain):
    (X, y), (later, labels) = chain(), chain(seed=1)
    fitted = kind(CHAIN).fit(X, y)
    score = fitted.score(later, labels)
    # CRPS of unit noise over that of the pooled marginal, for b and c; the root gains a little.
    assert score == pytest.approx((0.1 + 0.33 + 0.47) / 3, abs=0.03)
    assert kind(CHAIN).fit(X * 1e4, y).score(later * 1e4, labels) == pytest.approx(score)
    halves = [fitted.score(later[labels == k], labels[labels == k]) for k in (0, 1)]
    assert np.mean(halves) == pytest.approx(score)
    assert fitted.score(later, labels, sample_weight=labels) == pytest.approx(halves[1])


@pytest.mark.parametrize("kind", BOTH)
def test_weights_and_groups_are_routed(kind, chain):
    X, y = chain()
    rng = np.random.default_rng(0)
    weights, groups = rng.uniform(0.5, 2, len(y)), rng.integers(90, size=len(y))
    expected = kind(CHAIN).fit(X, y, weights, groups).summary()
    step = kind.__name__.lower()
    unrouted = make_pipeline(kind(CHAIN))
    unrouted.fit(X, y, **{f"{step}__sample_weight": weights, f"{step}__groups": groups})
    pd.testing.assert_frame_equal(unrouted[-1].summary(), expected)
    with sklearn.config_context(enable_metadata_routing=True):
        asking = kind(CHAIN).set_fit_request(sample_weight=True, groups=True)
        asking.set_score_request(sample_weight=True)
        params = {"sample_weight": weights, "groups": groups}
        pd.testing.assert_frame_equal(
            make_pipeline(asking).fit(X, y, **params)[-1].summary(), expected
        )
        scores = cross_validate(asking, X, y, cv=GroupKFold(2), params=params)["test_score"]
    assert (scores > 0.2).all()


def test_importing_loads_neither_xgboost_nor_matplotlib():
    code = "import skshift, sys; print({'xgboost', 'matplotlib'} & set(sys.modules))"
    printed = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert printed.stdout.strip() == "set()"
