"""Rounded targets, nearly sparse or constant columns, and fits that do not finish."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from skshift import MeanStressExplainer


@pytest.fixture(scope="module")
def census():
    """108 overlapping margins, and their shares under some weighting."""
    rng = np.random.default_rng(0)
    town, age = rng.integers(50, size=6000), rng.integers(40, size=6000)
    X = pd.DataFrame({"town": town, "region": town // 5, "age": age, "band": age // 5})
    weights = pd.Series(np.exp(0.02 * town - 0.01 * age))
    shares = {name: weights.groupby(X[name]).sum() / weights.sum() for name in X}
    stress = MeanStressExplainer(features=["band"], categorical=list(X), n_taus=3)
    return stress.fit(X, y_pred=1.0 * town), shares


@pytest.mark.parametrize("decimals", [2, 3, 5])
def test_rounded_margins_are_met_within_their_rounding(census, decimals):
    stress, shares = census
    asked = {name: share.round(decimals) for name, share in shares.items()}
    moved = stress.stress(asked).achieved.to_numpy() - np.concatenate(list(asked.values()))
    assert 0 < np.abs(moved).max() <= 0.5001 * 10.0**-decimals


def test_a_true_contradiction_among_rounded_margins_is_named(census):
    stress, shares = census
    asked = {name: share.round(3) for name, share in shares.items()}
    asked["band"].iloc[[2, 3]] += [0.03, -0.03]
    with pytest.raises(ValueError, match=r"brings band=2 to .*for town, region, age, band"):
        stress.stress(asked)


def test_thirds_are_thirds_beside_missing_values_and_as_indicators(people):
    X, y = people
    X = X.assign(region=X.region.mask(X.index < 50))
    stress = MeanStressExplainer(n_taus=3).fit(X, y)
    thirds = dict.fromkeys(["north", "south", "west"], 0.33)
    np.testing.assert_allclose(stress.stress({"region": thirds}).achieved, 1 / 3)
    dummies = pd.get_dummies(people[0].region, dtype=float)
    np.testing.assert_allclose(stress.stress(thirds, phi=lambda _: dummies).achieved, 1 / 3)
    with pytest.raises(ValueError, match="reachable range"):
        stress.stress({"region": {"north": 0.5, "south": 0.3, "west": 0.1}})


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("law", [lambda u: -np.log(u), lambda u: 10 + u, lambda u: u**-0.7])
def test_the_grids_end_moves_little_as_a_sparse_column_fills(law, sign):
    columns = {k: np.pad(law((np.arange(k) + 0.5) / k), (0, 4000 - k)) for k in range(180, 440, 2)}
    X = sign * pd.DataFrame(columns)
    table = MeanStressExplainer(n_taus=3, interval=None).fit(X, X[180]).influence_
    ends = sign * table.target[table.tau == sign].to_numpy()
    assert np.abs(np.diff(np.log(ends))).max() < 0.1


def test_a_column_that_is_constant_but_for_rounding_has_no_importance(people):
    X, y = people
    stress = MeanStressExplainer(n_taus=3).fit(X.assign(one=(X.age + 0.1) - X.age), y)
    assert stress.ranking_.importance["one"] == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("failure", [ValueError, KeyboardInterrupt])
def test_a_refit_that_does_not_finish_leaves_the_earlier_fit_whole(people, failure):
    def failing(y_true, y_pred, sample_weight):
        raise failure

    X, y = people[0][["age", "hours"]], people[1]
    stress = MeanStressExplainer(LinearRegression(), prefit=False, n_taus=3).fit(X, y)
    before, score = stress.summary(), stress.score(X, y)
    with pytest.raises(failure):
        stress.set_params(scoring=failing).fit(X[["hours"]], -y)
    pd.testing.assert_frame_equal(stress.summary(), before)
    assert stress.score(X, y) == score
