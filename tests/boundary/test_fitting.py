"""Users' estimators are fitted with the weights and groups, on one thread, and left unchanged."""

import os
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context, ensemble
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skshift import DistributionChangeAttributor, MeanStressExplainer
from skshift._boundary import call, fit_copy, last_step, seeded_clone, takes_weights

RNG = np.random.default_rng(0)
X = pd.DataFrame({"x": RNG.normal(size=200)})
RARE = np.arange(200) % 5 == 0
WEIGHTS = np.where(RARE, 36.0, 1.0)  # a fifth of the rows, and nine tenths of the weight


def scaled():
    return make_pipeline(StandardScaler(), Ridge())


@pytest.mark.filterwarnings("ignore:.*sample_weight")
@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        GridSearchCV(Ridge(), {"alpha": [1]}, cv=2),
        GridSearchCV(scaled(), {"ridge__alpha": [1]}, cv=2, scoring="r2"),
        make_pipeline(StandardScaler(), GridSearchCV(Ridge(), {"alpha": [1]}, cv=2)),
        TransformedTargetRegressor(),
        TransformedTargetRegressor(scaled()),
        ensemble.VotingRegressor([("a", Ridge()), ("b", "drop")]),
        ensemble.VotingRegressor([("a", GridSearchCV(scaled(), {}, cv=2, scoring="r2"))]),
        ensemble.StackingRegressor([("a", Ridge())], cv=2),
        ensemble.StackingRegressor([("a", scaled())], Ridge(), cv=2),
        ensemble.BaggingRegressor(scaled(), 3),
        OneVsRestClassifier(LogisticRegression()),
    ],
)
def test_weights_reach_a_meta_estimator(model, routing):
    before = joblib.hash(model)
    with config_context(enable_metadata_routing=routing):
        stress = MeanStressExplainer(model, prefit=False, cv=2, n_taus=2, interval=None)
        stress.fit(X, 1 * RARE, sample_weight=WEIGHTS)
    assert stress.baseline_influence_.item() == pytest.approx(0.9, abs=0.08)
    assert joblib.hash(model) == before


def test_a_users_own_requests_are_followed_and_frozen_steps_are_left_alone():
    with config_context(enable_metadata_routing=True):
        assert not takes_weights(make_pipeline(Ridge().set_fit_request(sample_weight=False)))
        frozen = FrozenEstimator(StandardScaler().fit(X))
        before = joblib.hash(frozen)
        scaler = StandardScaler().set_fit_request(sample_weight=True)
        last = Ridge().set_fit_request(sample_weight=True)
        model = fit_copy(seeded_clone(make_pipeline(scaler, last), 0), X, RARE, WEIGHTS)
        fit_copy(seeded_clone(make_pipeline(frozen, last), 0), X, RARE, WEIGHTS)
    assert model[0].mean_ == pytest.approx(np.average(X.x, weights=WEIGHTS))
    assert joblib.hash(frozen) == before


@pytest.mark.parametrize("cv", [3, GroupKFold(3)])
def test_groups_reach_the_folds(cv):
    groups = np.array(list("qwertyuiop"))[np.arange(200) % 10]
    y, inner = X.x + RARE, GridSearchCV(Ridge(), {"alpha": [1]}, cv=GroupKFold(2))
    predicted = cross_val_predict(Ridge(), X, y, cv=GroupKFold(3), groups=groups)
    expected = MeanStressExplainer(n_taus=2).fit(X, y, predicted, groups=groups).performance_
    for model in (inner, make_pipeline(inner)):
        stress = MeanStressExplainer(model, prefit=False, cv=cv, n_taus=2).fit(X, y, groups=groups)
        pd.testing.assert_frame_equal(stress.performance_, expected)


def booster(package, kind):
    module = pytest.importorskip(package)
    if package == "xgboost":
        return getattr(module, f"XGB{kind}")(n_estimators=15, max_depth=3, enable_categorical=True)
    if package == "lightgbm":
        return getattr(module, f"LGBM{kind}")(n_estimators=15, learning_rate=0.3, n_jobs=-1)
    return getattr(module, f"CatBoost{kind}")(iterations=15, depth=3, learning_rate=0.4)


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize("package", ["xgboost", "lightgbm", "catboost"])
def test_a_booster_is_a_quiet_learner(package, library, capfd, tmp_path, monkeypatch):
    rng, y = np.random.default_rng(0), np.repeat([0, 1], 400)
    size = rng.normal(size=800)
    code = np.digitize(size + rng.normal(y), [-0.3, 0.8])
    plan, bill = pd.Categorical.from_codes(code, list("cab")), rng.normal(size + 2 * code + y, 0.3)
    table = pd.DataFrame({"the size": size, "plan": plan, "bill": bill})
    regressor, classifier = booster(package, "Regressor"), booster(package, "Classifier")
    if library == "polars":
        if package == "xgboost":
            pytest.importorskip("xgboost", minversion="3.1")  # the first to read polars' categories
        table = pl.from_pandas(table).cast({"plan": pl.Enum(list("cab"))})
    elif package == "catboost":
        regressor.set_params(cat_features=["plan"])
    monkeypatch.chdir(tmp_path)
    graph = "the size -> plan -> bill <- the size"
    why = DistributionChangeAttributor(graph, classifier=classifier, mechanisms={"bill": regressor})
    why.set_params(interval=None, n_draws=1024).fit(table, y, sample_weight=rng.uniform(1, 2, 800))
    assert why.attributions_["bill"] == pytest.approx(1, abs=0.3)
    assert capfd.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("package", "setting", "argument"),
    [("lightgbm", "n_jobs", "num_threads"), ("catboost", "thread_count", "thread_count")],
)
def test_a_booster_fits_and_predicts_on_one_thread(package, setting, argument, monkeypatch):
    model = seeded_clone(make_pipeline(StandardScaler(), booster(package, "Regressor")), 0)
    assert model[-1].get_params()[setting] == 1
    search = GridSearchCV(model, {}, cv=2).fit(X, X.x)
    monkeypatch.setattr(type(last_step(search)), "predict", lambda self, X, **options: options)
    assert call(search, "predict", X) == {argument: 1}


def test_overlapping_fits_leave_the_thread_pools_as_they_were():
    """The first block to start ends first, while the second must stay on one thread."""
    code = """
import threading, threadpoolctl
from skshift._parallel import one_thread
def sizes():
    return [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
first_in, second_in, first_out = (threading.Event() for _ in range(3))
before, during = sizes(), []
def second():
    first_in.wait()
    with one_thread():
        second_in.set()
        first_out.wait()
        during.extend(sizes())
other = threading.Thread(target=second)
other.start()
with one_thread():
    first_in.set()
    second_in.wait()
first_out.set()
other.join()
assert set(during) == {1} and sizes() == before, (before, during, sizes())
"""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2", "OMP_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("backend", ["multiprocessing", "sequential"])
def test_backends_that_give_no_generator_work(backend):
    stress = MeanStressExplainer(Ridge(), prefit=False, n_taus=2, n_jobs=1)
    expected = stress.fit(X, X.x + RARE).performance_
    with joblib.parallel_config(backend=backend):
        found = stress.set_params(n_jobs=2).fit(X, X.x + RARE).performance_
    pd.testing.assert_frame_equal(found, expected, check_exact=True)
