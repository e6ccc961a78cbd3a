"""Models, learners, formulas, tests and metrics get the user's own data, or the user is told."""

from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from skshift import (
    CausalGraph,
    DistributionChangeAttributor,
    MeanStressExplainer,
    MechanismChangeDetector,
)
from skshift._scoring import read_metric, respond
from skshift.statistics import ModelScore

GRAPH, LABELS = "a -> t <- b", np.repeat([0, 1], 200)


@pytest.fixture(scope="module")
def X():
    rng = np.random.default_rng(0)
    a, b = rng.normal(0.7 * LABELS), rng.normal(size=400)
    return pd.DataFrame({"b": b, "t": rng.normal(2 * a - b), "a": a})


def explain(X, score, graph=GRAPH, **options):
    why = DistributionChangeAttributor(
        graph, statistic=score, interval=None, n_draws=256, **options
    )
    return why.fit(X, LABELS)


def baseline(model, scoring, X, y, **given):
    stress = MeanStressExplainer(model, scoring=scoring, n_taus=2, interval=None)
    return stress.fit(X, y, **given).baseline_performance_.item()


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_all_users_code_gets_the_users_library_dtypes_and_order(X, convert):
    start = pd.Timestamp("2024-03-01", tz="Asia/Tokyo")
    table = convert(X.assign(b=(start + pd.to_timedelta(X.b, "h")).dt.as_unit("ms")))
    called = set()

    def read(role, parents):
        called.add(role)
        assert type(parents) is type(table)
        assert list(parents.columns) == ["b", "a"]
        assert list(parents.dtypes) == list(table[["b", "a"]].dtypes)
        return np.asarray(parents["a"])[:, None]

    def test(child, parents, is_new):
        assert type(child) is type(table["t"])
        assert type(parents) is type(table)
        return 0.0 if parents.shape[1] == 0 else 0 * read("test", parents).size

    def metric(y_true, y_pred, sample_weight):
        called.add("metric")
        assert type(y_true) is type(table["t"])
        return np.average(np.abs(np.asarray(y_true) - y_pred), weights=sample_weight)

    def through(role):
        return make_pipeline(FunctionTransformer(partial(read, role)), LinearRegression())

    model = through("model").fit(table[["b", "a"]], X.t)
    called.clear()
    explain(table, ModelScore(model, metric), regressor=through("learner"), test=test)
    explain(table, "mean", mechanisms={"t": lambda p: 2 * read("formula", p)[:, 0]})
    stress = MeanStressExplainer(model, scoring=metric, n_taus=2).fit(table[["b", "a"]], table["t"])
    stress.stress({"phi0": 0.5}, phi=partial(read, "phi"))
    assert called == {"model", "learner", "test", "formula", "metric", "phi"}


@pytest.mark.parametrize("monotonic", [[-1, 1], {"a": 1, "b": -1}])
@pytest.mark.parametrize("seed", [0, 3])
def test_a_learners_settings_refer_to_the_parents_in_the_tables_order(X, monotonic, seed):
    rows = np.append(np.random.default_rng(seed).permutation(200), np.arange(200, 400))
    learner = HistGradientBoostingRegressor(monotonic_cst=monotonic, max_iter=15, learning_rate=0.4)
    why = explain(X.iloc[rows], "mean", mechanisms={"t": learner}, method="simulation")
    assert why.attributions_["a"] == pytest.approx(2 * np.diff(X.a.groupby(LABELS).mean())[0], 0.25)


def test_a_models_inputs_come_from_the_model_or_from_features(X):
    inputs = X[["a", "b"]]
    unnamed = LinearRegression().fit(inputs.to_numpy(), X.t)
    behind = Pipeline([("none", "passthrough"), ("fit", LinearRegression())]).fit(inputs, X.t)
    expected = pytest.approx(behind.score(inputs[:200], X.t[:200]), abs=1e-12)
    assert explain(X, ModelScore(behind)).old_value_ == expected
    assert explain(X, ModelScore(unnamed, features=["a", "b"])).old_value_ == expected
    by_position = ModelScore(unnamed, features=[2, 0])
    assert explain(X.to_numpy(), by_position, [(0, 1), (2, 1)]).old_value_ == expected
    for score, message in [
        (ModelScore(unnamed), r"does not record which columns.*features=\["),
        (ModelScore(unnamed, features=["a"]), "each of the model's 2 inputs"),
        (ModelScore(unnamed, features=["a", "c"]), "`features`.*'c'"),
        (ModelScore(behind, features=["b", "a"]), r"was fitted on \['a', 'b'\]"),
        (ModelScore(LinearRegression().fit(X, X.t)), "target 't' is one of the model's inputs"),
    ]:
        with pytest.raises(ValueError, match=message):
            explain(X, score)


def test_two_kinds_of_missing_value_are_refused_if_the_model_tells_them_apart(X):
    X = X.assign(
        b=pd.Series(np.resize(np.array(["u", None, "v", np.nan], object), 400), dtype=object)
    )
    inputs = X[["b"]]
    model = make_pipeline(SimpleImputer(strategy="constant"), OneHotEncoder(), LinearRegression())
    with pytest.raises(ValueError, match=r"'b' writes a missing value in several ways"):
        explain(X, ModelScore(model.fit(inputs, X.t)))
    assert explain(X, ModelScore(DummyRegressor().fit(inputs, X.t))).old_value_ < 0


@pytest.fixture(scope="module")
def churn(X):
    y = pd.Series(np.where(X.t > 1.5, "churn", "stay"))
    return LogisticRegression().fit(X[["a"]], y), X[["a"]], y


def hits(y_true, y_prob, sample_weight=None, pos_label="churn"):
    return np.average((y_true == pos_label) * y_prob, weights=sample_weight)


@pytest.mark.parametrize(
    ("function", "method"),
    [
        (partial(metrics.average_precision_score, pos_label="churn"), "decision_function"),
        (partial(metrics.brier_score_loss, pos_label="churn"), "predict_proba"),
        (partial(metrics.f1_score, pos_label="churn"), "predict"),
        (partial(metrics.log_loss, labels=["churn", "stay"]), "predict_proba"),
        (hits, "predict_proba"),
    ],
)
def test_a_metric_is_about_its_pos_label_and_keeps_its_fast_form(churn, function, method):
    model, inputs, y = churn
    options = getattr(function, "keywords", {})
    inner = getattr(function, "func", function)
    sign = -1 if inner.__name__.endswith("loss") else 1
    scorer = metrics.make_scorer(
        inner, response_method=method, greater_is_better=sign > 0, **options
    )
    for scoring, expected in ((function, sign * scorer(*churn)), (scorer, scorer(*churn))):
        assert baseline(model, scoring, inputs, y) == pytest.approx(expected, abs=1e-12)
        metric = read_metric(scoring, model)
        score = metric.bind(y, respond(model, inputs, metric.methods))
        assert score.has_derivative == (function is not hits)


def test_a_scorer_may_ask_for_log_probabilities(churn):
    scorer = metrics.make_scorer(hits, response_method=["predict_log_proba"])
    assert baseline(churn[0], scorer, *churn[1:]) == pytest.approx(scorer(*churn))


@pytest.mark.parametrize("scoring", ["f1", "average_precision", metrics.average_precision_score])
def test_text_labels_need_a_pos_label(churn, scoring):
    with pytest.raises(ValueError, match="Name the positive class"):
        baseline(churn[0], scoring, *churn[1:])


def test_an_undefined_score_names_its_cause(X, churn):
    model, inputs, y = churn
    with pytest.raises(ValueError, match="undefined on the sample 1: no row has the class 'churn'"):
        explain(X.assign(t=y.mask(LABELS == 1, "stay")), ModelScore(model, "roc_auc"))
    with pytest.raises(ValueError, match="undefined on these rows: no row has the class 'stay'"):
        baseline(model, "roc_auc", inputs, y, sample_weight=1.0 * (y == "churn"))


def test_probability_columns_are_matched_by_name_or_refused(churn):
    model, inputs, y = churn
    proba = pd.DataFrame(model.predict_proba(inputs), columns=model.classes_)
    expected = pytest.approx(metrics.get_scorer("roc_auc")(*churn))
    for given in (proba[["stay", "churn"]], proba.to_numpy(), proba["churn"], proba["stay"]):
        assert baseline(None, "roc_auc", inputs, y, y_pred=given) == expected
    as_text = pl.DataFrame({"1": proba["stay"], "0": proba["churn"]})
    assert baseline(None, "roc_auc", inputs, 1 * (y == "stay"), y_pred=as_text) == expected
    for given in (proba.add_prefix("p_"), proba["churn"].rename("p_churn")):
        with pytest.raises(ValueError, match="p_churn"):
            baseline(None, "roc_auc", inputs, y, y_pred=given)
    with pytest.raises(ValueError, match="named by class"):
        baseline(None, "accuracy", inputs, 1 + (y == "stay"), y_pred=np.full((400, 3), 1 / 3))


@pytest.mark.parametrize(
    "convert", [pd.DataFrame, pl.from_pandas, lambda t: t.convert_dtypes(dtype_backend="pyarrow")]
)
def test_a_date_without_a_zone_is_in_its_columns_zone(convert):
    when = pd.date_range("2024-01-01", periods=48, freq="h", tz="America/Lima")
    stress = MeanStressExplainer(n_taus=2).fit(convert(when.to_frame(name="t")), np.arange(48.0))
    for target in ("2024-01-01 20:00", pd.Timestamp("2024-01-01 20:00"), "2024-01-02 01:00Z"):
        assert stress.stress({"t": target}).influence.item() == pytest.approx(20)
    with pytest.raises(ValueError, match="'t' holds dates, but 'soon' is not one"):
        stress.stress({"t": "soon"})


def test_a_reference_given_as_text_is_in_the_labels_zone(X):
    week = pd.date_range("2024-01-01", periods=2, freq="7D", tz="Asia/Tokyo")[LABELS]
    detector = MechanismChangeDetector("a", domain="week", reference="2024-01-08")
    assert detector.fit(X.assign(week=week)).labels_ == (week[-1], week[0])


def test_sparse_columns_and_a_multi_index_of_groups_are_read(X):
    X = X.assign(b=X.b.clip(lower=0), t=X.t.round().astype(int))
    codes, why = np.arange(400) // 4, DistributionChangeAttributor(GRAPH)
    expected = why.fit(X, LABELS, groups=codes).summary()
    sparse = X.astype({"b": pd.SparseDtype(float, 0), "t": pd.SparseDtype(int, 0)})
    groups = pd.MultiIndex.from_arrays([codes // 10, (codes % 10).astype(str)])
    pd.testing.assert_frame_equal(why.fit(sparse, LABELS, groups=groups).summary(), expected)
    plain, found = (MeanStressExplainer(n_taus=2).fit(t, t.t, groups=groups) for t in (X, sparse))
    pd.testing.assert_frame_equal(found.influence_, plain.influence_)


def test_a_lazy_table_and_a_list_of_targets_are_refused(X):
    for estimator in (MechanismChangeDetector(GRAPH), MeanStressExplainer()):
        with pytest.raises(TypeError, match=r"LazyFrame.*collect\(\)"):
            estimator.fit(pl.from_pandas(X).lazy(), LABELS)
    with pytest.raises(ValueError, match="`target` takes a single name, not the list"):
        explain(X, "mean", target=["t"])


def test_a_graph_survives_graphml(tmp_path):
    graph = CausalGraph("k -> y -- z; lone", blocks={"k": ["a, b", 3]})
    nx.write_graphml(graph.to_networkx(), tmp_path / "graph.xml")
    assert CausalGraph(nx.read_graphml(tmp_path / "graph.xml")) == graph
