"""Several models, and groups of rows, on the same scenarios."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold

from skshift import MeanStressExplainer
from skshift.display import StressComparisonDisplay, StressRankingDisplay

SCORING = ["accuracy", "roc_auc"]


@pytest.fixture
def rivals(people):
    X, y = people[0], people[1] > 4.3
    inputs = X[["age", "hours"]]
    models = {"old": LogisticRegression(C=1e-3), "new": LogisticRegression()}
    return X, y, {name: model.fit(inputs, y) for name, model in models.items()}


def test_each_model_gets_what_it_would_alone_and_differences_are_paired(rivals):
    X, y, models = rivals
    settings = {"scoring": SCORING, "n_taus": 3, "tail": 0.3, "features": ["age", "member"]}
    both = MeanStressExplainer(models, **settings).fit(X, y)
    alone = {name: MeanStressExplainer(one, **settings).fit(X, y) for name, one in models.items()}
    for name, own in alone.items():
        rows = both.performance_[both.performance_.model == name].drop(columns="model")
        pd.testing.assert_frame_equal(rows.reset_index(drop=True), own.performance_)
        pd.testing.assert_series_equal(both.baseline_influence_[name], own.baseline_influence_)
    old, new = (one.performance_.query("metric == 'accuracy'") for one in alone.values())
    found = both.differences_.query("metric == 'accuracy'")
    np.testing.assert_allclose(found.difference, new.value - old.value, atol=1e-12)
    unpaired = np.hypot(old.high - old.low, new.high - new.low)
    assert ((found.high - found.low).to_numpy() < 0.5 * unpaired).all()
    assert set(zip(found.model, found.reference, strict=True)) == {("new", "old")}
    assert both.estimator_ == models
    pd.testing.assert_frame_equal(both.performance(SCORING), both.performance_)


def test_groups_are_measured_under_the_weights_of_all_rows(rivals):
    X, y, models = rivals
    X = X.assign(region=X.region.mask(X.index < 60))
    stress = MeanStressExplainer(models, by="region", features=["age"], scoring=SCORING, n_taus=3)
    weights = stress.fit(X, y).transform(X)[:, 1]
    chances = models["new"].predict_proba(X[["age", "hours"]])[:, 1]
    expected = {
        group: roc_auc_score(y[rows], chances[rows], sample_weight=weights[rows])
        for group, rows in X.groupby(X.region.fillna("zz")).indices.items()
    }
    query = "tau == 1 and model == 'new' and metric == 'roc_auc'"
    found = stress.performance_.query(query)
    assert found.group.tolist() == ["north", "south", "west", None]
    np.testing.assert_allclose(found.value, list(expected.values()))
    gap = stress.gaps_.query(f"{query} and group == 'west' and reference == 'south'")
    assert gap.difference.item() == pytest.approx(expected["west"] - expected["south"])
    whole = clone(stress).set_params(estimator=models, by=None).fit(X, y)
    pd.testing.assert_frame_equal(stress.overall_.differences_, whole.differences_)


def test_a_small_group_gets_a_reason_in_place_of_an_interval(people):
    X, y = people
    stress = MeanStressExplainer(by=np.arange(600) < 8, features=["age"], n_taus=3).fit(X, y)
    large, small = stress.influence_.query("tau == 0").itertuples()
    assert (large.detail, small.ess) == ("", pytest.approx(8))
    assert np.isnan(small.low)
    assert "of the group" in small.detail
    assert stress.gaps_.low.isna().all()


def test_unfitted_models_share_their_folds(people):
    X, y = people[0][["age", "hours"]], people[1]
    cv = KFold(3, shuffle=True, random_state=np.random.RandomState(0))
    twins = {"a": LinearRegression(), "b": LinearRegression()}
    stress = MeanStressExplainer(twins, prefit=False, cv=cv, n_taus=3).fit(X, y)
    assert (stress.differences_.difference.abs() < 1e-12).all()


@pytest.mark.parametrize("interval", ["auto", "subsample"])
def test_everything_at_once_meets_its_targets_and_makes_a_report(people, tmp_path, interval):
    pytest.importorskip("matplotlib")
    X, y = people
    base, clusters = np.arange(600) % 3 + 0.0, np.arange(600) // 4
    predictions = {"<a>": 0.1 * X.age, "b": (0.09 * X.age + 0.5).rename("other")}
    stress = MeanStressExplainer(
        features=["hours"],
        graph="age -> hours; region -> hours",
        by="member",
        scale="rank",
        n_taus=2,
        tail=0.3,
        interval=interval,
    ).fit(pl.from_pandas(X), y, predictions, base, clusters)
    scenario = stress.stress({"hours": 38})
    assert np.average(X.hours, weights=scenario.weights) == pytest.approx(38)
    expected = np.average(predictions["b"], weights=scenario.weights * X.member)
    assert scenario.influence["b", True, "y_pred"] == pytest.approx(expected)
    for table in (stress.differences_, stress.gaps_, scenario.differences, scenario.gaps):
        assert ((table.low <= table.difference) & (table.difference <= table.high)).all()
    if interval == "auto":
        worst = stress.worst_case(features=["age", "region"], model="b")
        assert not worst.weights[base == 0].any()
        stress.to_html(tmp_path / "page.html", {"<long>": scenario, "worst": worst})
        page = (tmp_path / "page.html").read_text(encoding="utf-8")
        for text in ("b − &lt;a&gt;", "True − False", "Scenario: &lt;long&gt;", "one mechanism"):
            assert text in page


def test_pictures_show_each_model_and_group(rivals):
    plt = pytest.importorskip("matplotlib.pyplot")
    X, y, models = rivals
    stress = MeanStressExplainer(models, by="member", features=["age", "region"], n_taus=3).fit(
        X, y
    )
    lines = stress.plot(features=["age"], metric="accuracy", of="differences").lines_
    assert [line.get_label() for line in lines] == ["new − old, False", "new − old, True"]
    expected = stress.differences_.query("feature == 'age' and metric == 'accuracy' and group")
    np.testing.assert_allclose(lines[1].get_ydata(), expected.difference)
    assert len(stress.plot(features=["region"]).lines_) == 4
    assert stress.plot(model="new", group=True).ax_.get_ylabel().endswith("(new, True)")
    ranking = StressRankingDisplay.from_estimator(stress, model="new").ranking
    pd.testing.assert_frame_equal(ranking, stress.overall_.ranking_.query("model == 'new'"))
    scenario = stress.stress({"age": 45})
    assert scenario.plot().ax_.get_yticklabels()[0].get_text() == "age"
    assert len(StressComparisonDisplay.from_scenario(scenario, of="gaps").table) == 2
    assert len(StressComparisonDisplay.from_estimator(stress, X.iloc[0], X.iloc[1]).table) == 2
    plt.close("all")


@pytest.mark.parametrize(
    ("settings", "y_pred", "message"),
    [
        ({"by": "regoin"}, None, "Did you mean 'region'"),
        ({"by": "age"}, None, "600 groups.*pandas.cut"),
        ({"by": ["region", "member"]}, None, "must name one column"),
        ({"scale": "log"}, None, "`scale` must be"),
        ({}, {}, "from 1 to 50 models"),
        ({}, {"a": np.zeros(600), "b": np.zeros(5)}, "the model 'b'"),
    ],
)
def test_bad_settings_are_refused_by_name(people, settings, y_pred, message):
    with pytest.raises(ValueError, match=message):
        MeanStressExplainer(**settings).fit(*people, y_pred)
