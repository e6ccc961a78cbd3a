"""Fast metrics against scikit-learn's own, under uneven weights."""

import pickle
from functools import partial

import numpy as np
import pytest
from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.tree import DecisionTreeClassifier

from skshift._scoring import read_metric, read_metrics, respond

COUNTS = [
    kind + average
    for kind in ("precision", "recall", "f1", "jaccard")
    for average in ("_macro", "_weighted")
]
ANY_CLASSES = ["accuracy", "balanced_accuracy", "neg_log_loss", "roc_auc_ovr", *COUNTS]
TWO_CLASSES = ["roc_auc", "average_precision", "neg_brier_score", "f1", "precision", "recall"]
ERRORS = [f"neg_{kind}_error" for kind in ("mean_squared", "mean_absolute", "root_mean_squared")]
WEIGHTS = np.random.default_rng(0).exponential(size=(2, 150))


def problem(kind):
    n_classes = 3 if kind == "three" else 2
    X, y = make_classification(150, 5, n_informative=3, n_classes=n_classes, random_state=0)
    if kind == "numbers":
        y = 1e9 + X[:, 0] ** 2 + X[:, 1]
        return LinearRegression().fit(X, y), X, y
    model = DecisionTreeClassifier(max_depth=2) if kind == "ties" else LogisticRegression()
    return model.fit(X, y), X, y


def bind(scoring, model, X, y):
    metric = read_metric(scoring, model)
    return metric.bind(y, respond(model, X, metric.methods))


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("two", ANY_CLASSES + TWO_CLASSES),
        ("ties", ["roc_auc", "average_precision", "neg_log_loss"]),
        ("three", ANY_CLASSES),
        ("numbers", [*ERRORS, "r2"]),
    ],
)
def test_fast_scores_and_their_derivatives_match_scikit_learn(kind, names):
    model, X, y = problem(kind)
    weights = WEIGHTS[0] / WEIGHTS[0].sum()
    step = 1e-6 * (WEIGHTS[1] / WEIGHTS[1].sum() - weights)
    for name in names:
        score = pickle.loads(pickle.dumps(bind(name, model, X, y)))
        expected = [metrics.get_scorer(name)(model, X, y, sample_weight=w) for w in WEIGHTS]
        np.testing.assert_allclose(score.values(WEIGHTS), expected, rtol=1e-10, err_msg=name)
        value, derivative = score.linearise(weights)
        change = (score.value(weights + step) - score.value(weights - step)) / 2
        assert derivative @ step == pytest.approx(change, rel=1e-4), name
        assert derivative @ weights == pytest.approx(0, abs=1e-10), name
        order, ordered = score.in_best_order()
        assert ordered.value(weights[order]) == pytest.approx(value)


@pytest.mark.parametrize(
    "scoring",
    [
        "matthews_corrcoef",
        metrics.make_scorer(metrics.fbeta_score, beta=2),
        metrics.get_scorer("roc_auc"),
        lambda model, X, y, sample_weight: np.average(X[:, 0] * model.predict(X), 0, sample_weight),
    ],
)
def test_any_scorer_is_replayed_without_the_model(scoring):
    model, X, y = problem("two")
    expected = metrics.get_scorer(scoring)(model, X, y, sample_weight=WEIGHTS[0])
    assert bind(scoring, model, X, y).value(WEIGHTS[0]) == pytest.approx(expected)


def cost(y_true, y_pred, sample_weight):
    return np.average(5 * (y_true > y_pred) + (y_true < y_pred), weights=sample_weight)


@pytest.mark.parametrize(
    ("function", "uses_probabilities", "greater_is_better"),
    [
        (metrics.log_loss, True, False),
        (metrics.roc_auc_score, True, True),
        (metrics.cohen_kappa_score, False, True),
        (metrics.zero_one_loss, False, False),
        (partial(metrics.f1_score, pos_label=0), False, True),
        (cost, False, False),
    ],
)
def test_a_function_keeps_its_sign_and_its_direction_is_found(
    function, uses_probabilities, greater_is_better
):
    model, X, y = problem("two")
    response = model.predict_proba(X)[:, 1] if uses_probabilities else model.predict(X)
    score = bind(function, model, X, y)
    assert score.value(WEIGHTS[0]) == pytest.approx(function(y, response, sample_weight=WEIGHTS[0]))
    assert score.greater_is_better is greater_is_better


def test_a_scorer_that_only_looks_like_a_standard_one_is_called():
    def accuracy_score(y_true, y_pred, sample_weight):
        return 7.0

    assert bind(metrics.make_scorer(accuracy_score), *problem("two")).value() == 7


def test_row_values_exist_only_for_a_mean_of_losses():
    model, X, y = problem("two")
    np.testing.assert_array_equal(bind(None, model, X, y).row_values, model.predict(X) == y)
    assert bind("roc_auc", model, X, y).row_values is None


def test_unusable_metrics_and_outcomes_are_refused_by_name():
    model, X, y = problem("two")
    with pytest.raises(ValueError, match="Did you mean 'accuracy'"):
        read_metric("acuracy")
    with pytest.raises(ValueError, match=r"neg_max_error.*takes no sample_weight"):
        bind("neg_max_error", *problem("numbers"))
    with pytest.raises(ValueError, match="predict_proba"):
        bind("neg_log_loss", RidgeClassifier().fit(X, y), X, y)
    with pytest.raises(ValueError, match="none of the model's classes"):
        bind(None, model, X, y.astype(str))
    with pytest.raises(ValueError, match="missing"):
        bind(None, model, X, np.where(y, 1, np.nan))
    with pytest.raises(ValueError, match="share a name"):
        read_metrics([cost, cost])


@pytest.mark.parametrize(
    "scoring", ["f1_macro", "jaccard_macro", partial(metrics.fbeta_score, beta=2, average="macro")]
)
def test_a_class_without_weight_is_not_in_a_macro_average(scoring):
    model, X, y = problem("three")
    expected = bind(scoring, model, X[20:], y[20:]).value()
    score = bind(scoring, model, X, np.where(np.arange(150) < 20, 7, y))
    assert score.value(1.0 * (np.arange(150) >= 20)) == pytest.approx(expected)
    assert score.value() < 0.8 * expected
