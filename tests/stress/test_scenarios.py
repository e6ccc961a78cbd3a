"""Single scenarios, and the comparison of two rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from skshift import MeanStressExplainer


@pytest.fixture
def stress(people):
    X, y = people
    return MeanStressExplainer(n_taus=3).fit(X, y, y_pred=0.1 * X.age)


def test_means_variances_shares_and_held_means_are_met_at_once(people, stress):
    X, y = people
    scenario = stress.stress(
        {"age": 35, "region": {"north": 0.5, "south": 0.3, "west": 0.2}, "member": 0.4},
        variances={"age": 60},
        hold=["hours"],
    )
    terms = [X.age, (X.age - 35) ** 2, X.region == "north", X.region == "west", X.member, X.hours]
    means = np.array(terms) @ scenario.weights / len(X)
    np.testing.assert_allclose(means, [35, 60, 0.5, 0.2, 0.4, X.hours.mean()], rtol=1e-9)
    np.testing.assert_allclose(scenario.achieved, scenario.targets, rtol=1e-9)
    expected = r2_score(y, 0.1 * X.age, sample_weight=scenario.weights)
    assert scenario.performance["r2"] == pytest.approx(expected)
    assert scenario.ess == pytest.approx(len(X) ** 2 / (scenario.weights**2).sum())


def test_a_variance_alone_keeps_the_mean(people, stress):
    assert stress.stress(variances={"age": 50}).influence.item() == pytest.approx(
        0.1 * people[0].age.mean()
    )


def test_a_users_own_transform_is_stressed(people, stress):
    X = people[0]
    scenario = stress.stress({"old": 0.4}, phi=lambda rows: {"old": rows.age > 50})
    assert np.average(X.age > 50, weights=scenario.weights) == pytest.approx(0.4)
    scenario = stress.stress({"phi": 1500}, phi=lambda rows: rows.age * rows.hours)
    assert np.average(X.age * X.hours, weights=scenario.weights) == pytest.approx(1500)


def test_joint_means_are_met_among_the_rows_that_have_them(people):
    X, y = people
    X = X.assign(age=X.age.mask(X.index < 100), hours=X.hours.mask(X.index % 7 == 0))
    scenario = MeanStressExplainer(n_taus=3).fit(X, y).stress({"age": 45, "hours": 30})
    for name, target in (("age", 45), ("hours", 30)):
        known = X[name].notna().to_numpy()
        assert np.average(X[name][known], weights=scenario.weights[known]) == pytest.approx(target)
        assert scenario.weights[known].mean() == pytest.approx(1)
    assert scenario.influence.item() == pytest.approx(np.average(y, weights=scenario.weights))


def test_a_date_is_a_target():
    X = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=101)})
    scenario = MeanStressExplainer().fit(X, np.arange(101.0)).stress({"day": "2020-01-31"})
    assert scenario.influence.item() == pytest.approx(30)


def test_distributions_and_concentration_follow_the_weights(people, stress):
    X, scenario = people[0], stress.stress({"region": {"north": 0.8}})
    table = scenario.distribution("region")
    assert table.loc["north"].tolist() == pytest.approx([(X.region == "north").mean(), 0.8])
    expected = np.histogram(0.1 * X.age, 5, weights=scenario.weights)[0] / len(X)
    np.testing.assert_allclose(scenario.distribution(bins=5).stressed, expected)
    curve = scenario.concentration()
    assert np.interp(table.original["north"], curve.rows, curve.weight) == pytest.approx(0.8, 1e-2)


def test_compare_puts_each_mean_at_each_rows_value(people, stress):
    X = people[0]
    table = stress.compare(X.iloc[0], X.iloc[[1]].assign(hours=1e4)).set_index("feature")
    assert table.difference["age"] == pytest.approx(0.1 * (X.age[1] - X.age[0]))
    same_region = X.age[X.region == X.region[0]]
    assert table.influence_a["region"] == pytest.approx(0.1 * same_region.mean())
    assert not table.feasible_b["hours"]
    assert np.isnan(table.difference["hours"])


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"means": {"region": {"nort": 0.5}}}, "Did you mean 'north'"),
        ({"means": {"region": {"north": 0.7, "west": 0.7}}}, r"reachable range is 0 to 0\.3\."),
        ({"means": {"age": np.nan}}, "'age' must be a number"),
        ({"variances": {"region": 1}}, "categorical"),
        ({"variances": {"age": -1}}, "variance of age"),
        ({"means": {"age": 40}, "hold": ["age"]}, "cannot be in `hold`"),
        ({"means": {}}, "Nothing to stress"),
    ],
)
def test_bad_requests_are_refused_by_name(stress, request_, message):
    with pytest.raises(ValueError, match=message):
        stress.stress(**request_)


def test_a_scenario_cannot_be_changed(stress):
    with pytest.raises(AttributeError):
        stress.stress({"age": 35}).ess = 1.0
