"""Real and published cases."""

import numpy as np
import pytest
from xgboost import XGBRegressor

from benchmarks import cases
from skshift import DistributionChangeAttributor, MechanismChangeDetector, datasets
from skshift.exceptions import ExtrapolationWarning


def attribute(case, groups=None, **options):
    why = DistributionChangeAttributor(case.graph, **case.options, **options)
    return why.fit(case.X, case.y, sample_weight=case.sample_weight, groups=groups)


@pytest.mark.parametrize("method", ["auto", "simulation", "robust"])
def test_adult_gives_both_answers(method):
    case = cases.adult()
    why = attribute(case, method=method)
    assert why.observed_change_ == pytest.approx(0.2003, abs=1e-4)
    assert why.attributions_.to_dict() == pytest.approx(case.truth, abs=0.002)
    held = attribute(case, method=method, invariant=["income"])
    expected = {"education": 0.013, "occupation": 0.040, "income": 0}
    assert held.attributions_.to_dict() == pytest.approx(expected, abs=0.002)
    assert held.unexplained_ == pytest.approx(0.148, abs=0.003)
    assert held.summary().status["income"] == "invariant"


def test_supply_chain_blames_demand_and_confirmation():
    case = cases.supply_chain()
    with pytest.warns(ExtrapolationWarning, match=r"values of \['confirmed'\]"):
        why = attribute(case, players="detected")
    assert case.error(why.attributions_) <= 0.3
    assert (why.attributions_.drop(case.changed) == 0).all()


@pytest.mark.parametrize("regressor", [None, XGBRegressor()])
def test_microservices_blames_the_cache_and_marks_extrapolation(regressor):
    case = cases.microservices()
    with pytest.warns(ExtrapolationWarning, match="Product Service"):
        table = attribute(case, regressor=regressor).summary()
    assert table.share["Caching Service"] >= 0.95
    assert table.extrapolated[["Caching Service", "Product Service"]].all()
    assert not table.extrapolated["Order DB"]


def test_an_exact_sum_gets_nothing():
    why = attribute(cases.bike())
    assert why.attributions_["cnt"] == 0
    assert abs(why.unexplained_) < 0.05 * why.observed_change_


def test_uncleaned_flights_are_explained():
    why = attribute(cases.flights(), interval=None)
    assert abs(why.unexplained_) < 0.05 * why.observed_change_


def test_flights_grouped_by_day_are_as_uncertain_as_the_days():
    case = cases.flights()
    why = attribute(
        case, case.groups, players="all", invariant=["origin", "hour", "carrier", "dest"], time=None
    )
    errors = (why.intervals_.high - why.intervals_.low).dropna() / 4
    assert 2.5 < np.sqrt(np.sum(errors**2)) < 7
    assert 4 < errors.sum() < 12


@pytest.mark.parametrize("method", ["auto", "simulation", "robust"])
def test_cps_with_survey_weights_matches_the_published_estimates(method):
    case = cases.cps2015()
    fits = [attribute(case, method=method, random_state=seed) for seed in range(4)]
    widths = sum(why.intervals_.high - why.intervals_.low for why in fits) / len(fits)
    for node, error in case.standard_errors.items():
        assert fits[0].attributions_[node] == pytest.approx(case.truth[node], abs=error)
        assert widths[node] / 3.92 == pytest.approx(error, rel=0.3)


def test_light_tunnel_flags_each_changed_sensor():
    false_flags = 0
    for experiment in cases.LIGHT_TUNNEL_EXPERIMENTS:
        case = cases.light_tunnel(experiment)
        changed = MechanismChangeDetector(case.graph).fit(case.X, case.y).changed_
        assert changed[case.changed].all()
        if experiment.startswith("red"):
            assert not changed[[effect for cause, effect in case.graph if cause == "red"]].any()
        else:
            false_flags += changed.sum() - 1
    assert false_flags <= 2


@pytest.mark.filterwarnings("ignore::skshift.exceptions.ExtrapolationWarning")
def test_the_papers_simulation_holds_far_outside_the_old_range():
    drawn = [datasets.make_linear_shift(1000, shift=5, random_state=seed) for seed in range(12)]
    found = [DistributionChangeAttributor(d.graph, interval=None).fit(d.X, d.y) for d in drawn]
    errors = [
        (w.attributions_ - d.attributions()).abs().sum() for w, d in zip(found, drawn, strict=True)
    ]
    assert np.mean(errors) <= 0.35


@pytest.mark.parametrize("method", ["auto", "simulation", "robust"])
def test_quadratic_variance_attributions(method):
    data = datasets.make_quadratic(50_000)
    why = DistributionChangeAttributor(data.graph, statistic="variance", method=method)
    found = why.fit(data.X, data.y).attributions_
    np.testing.assert_allclose(found, [0.811, -1.343, -1.397], atol=0.15)
