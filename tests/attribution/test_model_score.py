import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import get_scorer, make_scorer, matthews_corrcoef
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from benchmarks import designs
from skshift import DistributionChangeAttributor, datasets
from skshift.statistics import ModelScore


def attribute(case, statistic=None, **options):
    options = {"graph": case.graph, "statistic": statistic or case.statistic} | options
    return DistributionChangeAttributor(target=case.target, **options).fit(case.X, case.y)


@pytest.mark.parametrize("method", ["auto", "simulation", "robust"])
@pytest.mark.parametrize("changed", [("cause",), ("symptom",), ("cause", "outcome", "symptom")])
def test_shift_corruption_and_a_new_rule_are_told_apart(changed, method):
    case = designs.model_score(10_000, 0, changed)
    why = attribute(case, method=method, players="detected")
    margins = (why.intervals_.high - why.intervals_.low).fillna(0) / 2
    tolerance = np.maximum(0.1 * abs(case.truth.sum()), 1.3 * margins)
    assert ((why.attributions_ - case.truth).abs() <= tolerance).all()
    assert set(why.attributions_[why.attributions_ != 0].index) == set(changed)


@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc", "f1", make_scorer(matthews_corrcoef)])
def test_any_scorer_is_explained(scoring):
    case, model = designs.model_score(3000, 0), designs.trained_model()
    why = attribute(case, ModelScore(model, scoring), interval=None)
    old, new = (case.X[case.y == k] for k in (0, 1))
    scores = [get_scorer(scoring)(model, t[designs.MODEL_INPUTS], t.outcome) for t in (old, new)]
    assert [why.old_value_, why.new_value_] == pytest.approx(scores)
    assert abs(why.unexplained_) < 0.1 * abs(why.observed_change_)


def test_the_robust_method_refuses_a_ranking_score():
    with pytest.raises(ValueError, match="'roc_auc' is neither"):
        attribute(
            designs.model_score(500, 0),
            ModelScore(designs.trained_model(), "roc_auc"),
            method="robust",
        )


def test_without_a_graph_covariate_and_concept_shift_are_split():
    rng, y = np.random.default_rng(0), np.repeat([0, 1], 4000)
    features = rng.normal(size=(len(y), 50)) + rng.normal(size=(len(y), 1))
    features[:, 0] *= 1 + 0.5 * y
    X = pd.DataFrame(features).add_prefix("x")
    outcome = X.x0 + X.x1 + rng.normal(0, 1 + 0.5 * y)
    model = LinearRegression().fit(X[y == 0], X.x1[y == 0])  # it misses x0, of variance 2 then 4.5
    score = ModelScore(model, "neg_mean_squared_error")
    why = DistributionChangeAttributor(target="t", statistic=score).fit(X.assign(t=outcome), y)
    expected = {"(other columns)": -2.5, "t": -1.25}
    assert why.attributions_.to_dict() == pytest.approx(expected, abs=0.35)
    assert (why.intervals_.high - why.intervals_.low).between(0.1, 1).all()


def test_a_pipeline_with_text_inputs_and_labels_survives_cloning():
    data = datasets.make_mediators(1500)
    encode = make_column_transformer((OneHotEncoder(), ["region"]), remainder="passthrough")
    old = data.X[data.y == 0]
    model = make_pipeline(encode, LogisticRegression(max_iter=500)).fit(
        old[["region", "age"]], old.plan
    )
    coefficients = model[-1].coef_.copy()
    why = DistributionChangeAttributor(
        data.graph, target="plan", statistic=ModelScore(model, "neg_log_loss")
    )
    found = clone(why).fit(data.X, data.y)
    assert abs(found.unexplained_) < 0.02
    assert (found.attributions_[["support", "bill"]] == 0).all()
    np.testing.assert_array_equal(model[-1].coef_, coefficients)


def test_several_models_give_one_table():
    case = designs.model_score(2000, 0)
    blind = DummyClassifier().fit(case.X[["cause"]], case.X.outcome)
    why = attribute(case)
    table = why.compare({"logistic": case.statistic, "blind": ModelScore(blind, "neg_log_loss")})
    assert table.logistic[why.attributions_.index].equals(why.attributions_)
    assert table.blind["symptom"] == 0
    np.testing.assert_allclose(table.iloc[:-1].sum(), table.loc["(observed change)"], atol=1e-12)


def test_a_missing_input_or_an_unfitted_model_is_refused():
    case = designs.model_score(200, 0)
    with pytest.raises(ValueError, match=r"reads \['other'\], which the graph lacks"):
        attribute(case, graph="cause -> outcome -> symptom")
    with pytest.raises(ValueError, match="needs a fitted model"):
        attribute(case, ModelScore(LogisticRegression()))
