import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from skshift import DistributionChangeAttributor, stack_samples
from skshift.statistics import ModelScore


def value(outcomes, statistic, **answers):
    rows = pd.DataFrame({"y": outcomes, **answers})
    graph = [(name, "y") for name in answers]
    why = DistributionChangeAttributor(
        graph, statistic=statistic, interval=None, method="simulation"
    )
    return why.fit(*stack_samples(rows, rows)).old_value_


RNG = np.random.default_rng(0)
CHANCES = RNG.random(60)
Y = 1 * (RNG.random(60) < CHANCES)
WORDS = np.array(["no", "yes"])


@pytest.mark.parametrize(
    ("outcomes", "answers", "options", "expected"),
    [
        (Y, CHANCES, {"scoring": "roc_auc"}, metrics.roc_auc_score(Y, CHANCES)),
        (Y, 9 * CHANCES - 4, {"scoring": "roc_auc"}, metrics.roc_auc_score(Y, CHANCES)),
        (WORDS[Y], CHANCES, {"scoring": "neg_log_loss"}, -metrics.log_loss(Y, CHANCES)),
        (Y > 0, CHANCES, {"scoring": "f1"}, metrics.f1_score(Y, CHANCES > 0.5)),
        (
            Y,
            9 * CHANCES,
            {"scoring": "recall", "threshold": 3},
            metrics.recall_score(Y, 9 * CHANCES > 3),
        ),
        (Y, 1 * (CHANCES > 0.5), {}, metrics.accuracy_score(Y, CHANCES > 0.5)),
        (
            WORDS[Y],
            WORDS[1 * (CHANCES > 0.5)],
            {"scoring": "f1_macro"},
            metrics.f1_score(Y, CHANCES > 0.5, average="macro"),
        ),
        (Y + CHANCES, CHANCES, {}, metrics.r2_score(Y + CHANCES, CHANCES)),
        (Y, CHANCES, {"scoring": metrics.mean_squared_error}, np.mean((Y - CHANCES) ** 2)),
    ],
)
def test_a_logged_score_is_scikit_learns(outcomes, answers, options, expected):
    assert value(outcomes, ModelScore("p", **options), p=answers) == pytest.approx(expected)


def test_each_class_may_have_its_column_of_probabilities():
    chances, outcomes = RNG.dirichlet([1, 1, 1], 60), np.array(list("abc") * 20)
    score = ModelScore({"c": "pc", "a": "pa", "b": "pb"}, "neg_log_loss")
    found = value(outcomes, score, **dict(zip(["pa", "pb", "pc"], chances.T, strict=True)))
    assert found == pytest.approx(-metrics.log_loss(outcomes, chances))


@pytest.mark.parametrize(
    ("outcomes", "answers", "statistic", "message"),
    [
        (Y, CHANCES, ModelScore("q", "roc_auc"), "names 'q'"),
        (Y, CHANCES, ModelScore("y", "roc_auc"), "holds the logged predictions"),
        (Y, np.where(Y, np.nan, CHANCES), ModelScore("p", "roc_auc"), "'p' are missing"),
        (Y, 9 * CHANCES, ModelScore("p", "accuracy"), "`threshold`"),
        (np.arange(60) % 3, CHANCES, ModelScore("p", "roc_auc"), "dict from each class"),
        (Y, WORDS[Y], ModelScore("p", "accuracy"), "not the classes"),
    ],
)
def test_predictions_that_cannot_be_scored_are_refused(outcomes, answers, statistic, message):
    with pytest.raises(ValueError, match=message):
        value(outcomes, statistic, p=answers)


def test_logged_predictions_name_the_same_features_as_the_model(loans, blame, logged):
    new = loans(1)
    new = new.assign(home=new["home"].replace({"rent": "own", "own": "rent"}), debt=2 * new["debt"])
    expected = blame(loans(0), new).attributions_
    found = blame(logged(loans(0)), logged(new), statistic=ModelScore("score", "neg_brier_score"))
    names = ["home", "debt"]
    assert found.attributions_[names].tolist() == pytest.approx(expected[names].tolist(), abs=0.02)
    assert found.attributions_["score"] == 0


def test_a_new_model_is_the_logged_columns_own_change(loans, blame, logged):
    new = logged(loans(1))
    new["score"] = new["score"] ** 4
    summary = blame(
        logged(loans(0)), new, statistic=ModelScore("score", "neg_brier_score")
    ).summary()
    assert summary.index[0] == "score"
    assert summary.loc["score", "detail"].startswith("changed model")
