import inspect

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_regressor
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import all_estimators
from xgboost import XGBClassifier, XGBRegressor

from skshift import DistributionChangeAttributor

GRAPH = [("size[m]", "plan"), ("size[m]", "bill"), ("plan", "bill")]
# Each of these is refused, for the reason given.
REFUSED = {
    "CCA": "n_components",
    "PLSCanonical": "n_components",
    "IsotonicRegression": "1d array|1 feature",
    "ClassifierChain": "several outputs",
    "RegressorChain": "several outputs",
    "MultiOutputClassifier": "several outputs",
    "MultiOutputRegressor": "several outputs",
    **dict.fromkeys(
        [f"MultiTask{n}" for n in ("ElasticNet", "ElasticNetCV", "Lasso", "LassoCV")],
        "several outputs",
    ),
    "OutputCodeClassifier": "neither predict_proba nor decision_function",
    "VotingClassifier": "neither predict_proba nor decision_function",
    "NuSVC": "nu is infeasible",
    "QuadraticDiscriminantAnalysis": "not full rank|gives no probabilities",
    "RadiusNeighborsRegressor": "predicts NaN",
    "FixedThresholdClassifier": "binary",
    "TunedThresholdClassifierCV": "binary",
}
QUICK = {"n_estimators": 5, "max_subpopulation": 50}


@pytest.fixture(scope="module")
def data():
    rng, y = np.random.default_rng(0), np.repeat([0, 1], 150)
    size = rng.uniform(1, 4, len(y))
    plan = np.digitize(size + rng.normal(y, 0.7), [2, 3.3])
    bill = 5 + size + 2 * plan + rng.normal(y, 0.3)
    names = np.array(["basic", "plus<", "top"])[plan]
    return pd.DataFrame(
        {"size[m]": np.where(rng.random(len(y)) < 0.05, np.nan, size), "plan": names, "bill": bill}
    ), y


def build(kind, role):
    inner = Ridge() if role == "regressor" else LogisticRegression()
    parameters = inspect.signature(kind).parameters
    options = {name: value for name, value in QUICK.items() if name in parameters}
    if kind.__name__.startswith(("MLP", "HistGradient")):
        options["max_iter"] = 20
    if kind.__name__ == "GaussianProcessRegressor":
        options["alpha"] = 0.1  # its default interpolates the noise, so rounding decides the fit
    if "estimators" in parameters:
        options["estimators"] = [("inner", inner)]
    elif kind.__name__.endswith("Chain"):
        return kind(inner)
    elif "estimator" in parameters and (
        parameters["estimator"].default is inspect.Parameter.empty
        or "SelfTraining" in kind.__name__
    ):
        options["estimator"] = inner
    return kind(**options)


@pytest.mark.filterwarnings("ignore")  # the learners' own, about convergence and deprecation
@pytest.mark.parametrize(
    ("role", "name", "kind"),
    [(role, *pair) for role in ("regressor", "classifier") for pair in all_estimators(role)],
)
def test_every_learner_works_or_is_refused_for_a_true_reason(data, role, name, kind):
    why = DistributionChangeAttributor(
        GRAPH, players="all", interval=None, n_draws=256, **{role: build(kind, role)}
    )
    weights = np.linspace(0.5, 1.5, len(data[1]))
    if name in REFUSED:
        with pytest.raises(ValueError, match=REFUSED[name]):
            why.fit(*data, sample_weight=weights)
    else:
        assert np.isfinite(why.fit(*data, sample_weight=weights).attributions_).all()
        if role == "regressor":
            assert abs(why.unexplained_) < 0.4 * why.observed_change_


def by_name():
    encode = make_column_transformer((OneHotEncoder(), ["plan"]), remainder="passthrough")
    return make_pipeline(encode, DecisionTreeRegressor(min_samples_leaf=5))


@pytest.mark.parametrize(
    "options",
    [
        {"regressor": XGBRegressor(n_estimators=20), "classifier": XGBClassifier(n_estimators=20)},
        {"regressor": GridSearchCV(Ridge(), {"alpha": [0.1, 1]}, cv=2)},
        {"mechanisms": {"bill": by_name(), "plan": DecisionTreeClassifier(max_depth=3)}},
        {"regressor": GridSearchCV(by_name(), {"decisiontreeregressor__max_depth": [4, 6]}, cv=2)},
    ],
)
def test_boosters_pipelines_and_searches_agree_with_the_default(data, options):
    expected = DistributionChangeAttributor(GRAPH).fit(*data)
    found = DistributionChangeAttributor(GRAPH, **options).fit(*data)
    np.testing.assert_allclose(found.attributions_, expected.attributions_, atol=0.25)
    np.testing.assert_allclose(found.intervals_, expected.intervals_, atol=0.4)
    assert not any(hasattr(learner, "n_features_in_") for learner in options.values())


def test_a_pipeline_sees_the_parents_own_names_and_dtypes(data):
    X, y = data[0].astype({"plan": "category"}), data[1]

    def numbers(parents):
        assert parents.dtypes.to_dict() == X.dtypes[:2].to_dict()
        return np.column_stack([parents["size[m]"].fillna(2.5), parents.plan.cat.codes])

    learner = make_pipeline(FunctionTransformer(numbers), LinearRegression())
    why = DistributionChangeAttributor(GRAPH, regressor=learner).fit(X, y)
    assert why.attributions_["bill"] == pytest.approx(1, abs=0.15)


def test_weights_reach_a_learner_that_takes_none():
    rng, y = np.random.default_rng(0), np.repeat([0, 1], 1000)
    counted = rng.random(len(y)) < 0.5
    a = rng.normal(size=len(y))
    X = pd.DataFrame({"a": a, "b": a + 2 * y * counted * (a > 0) + rng.normal(0, 0.2, len(y))})
    why = DistributionChangeAttributor("a -> b", regressor=KNeighborsRegressor(20))
    why.fit(X, y, sample_weight=np.where(counted, 1, 0.01))
    assert why.transform(X)[(y == 1) & (a > 0.5) & counted].b.mean() == pytest.approx(2, abs=0.15)


def test_a_frozen_or_mismatched_learner_is_refused(data):
    frozen = FrozenEstimator(LinearRegression().fit([[0], [1]], [0, 1]))
    assert is_regressor(frozen)
    with pytest.raises(ValueError, match="hide every change"):
        DistributionChangeAttributor(GRAPH, regressor=frozen).fit(*data)
    with pytest.raises(ValueError, match="`classifier` must be a scikit-learn classifier"):
        DistributionChangeAttributor(GRAPH, classifier=Ridge()).fit(*data)
    with pytest.raises(ValueError, match="name the column in `categorical`"):
        DistributionChangeAttributor(GRAPH, mechanisms={"bill": LogisticRegression()}).fit(*data)


@pytest.mark.parametrize(("unit", "offset"), [(1e-6, 0), (1, 1e9)])
def test_extreme_units_do_not_break_a_single_precision_learner(chain, unit, offset):
    X, y = chain()
    why = DistributionChangeAttributor("a -> b -> c", regressor=XGBRegressor(n_estimators=20))
    expected = why.fit(X, y).attributions_
    np.testing.assert_allclose(
        why.fit(X * unit + offset, y).attributions_ / unit, expected, atol=0.03
    )
