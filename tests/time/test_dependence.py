"""Tests and intervals where rows depend on each other in time, against closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.fft import dct
from scipy.linalg import hadamard, toeplitz

from benchmarks.time_order import CHAIN, autoregression, two_weeks
from skshift import DistributionChangeAttributor, MechanismChangeDetector
from skshift._data import N_FOLDS
from skshift._numerics import FAY
from skshift._numerics._dependence import Dependence
from skshift._numerics._folds import FoldLayout, block_columns
from skshift._numerics._persistence import Persistence, _lengths, _shares, _spectra
from skshift._numerics._replicates import Replicated
from skshift.discovery import check_graph, learn_graph

pytestmark = pytest.mark.filterwarnings("ignore::skshift.exceptions.ExtrapolationWarning")


def covariance(size, share, length):
    return toeplitz(share * np.exp(-np.arange(size) / length)) + (1 - share) * np.eye(size)


def half_widths(why):
    return (why.intervals_.high - why.intervals_.low).to_numpy() / 2


@pytest.mark.parametrize(("share", "length"), [(10, 2), (9, 5), (4, 12), (1, 19)])
def test_the_model_agrees_with_its_covariance_matrix(share, length):
    size, point = 24, share * 20 + length
    matrix = covariance(size, _shares(_lengths(size))[share, length], _lengths(size)[length])
    cosines = dct(np.eye(size), norm="ortho", axis=0)
    starts, spectra = _spectra(size, size)
    by_band = np.split(np.diag(cosines @ matrix @ cosines.T)[1:], starts[1:])
    np.testing.assert_allclose(spectra[point], [band.mean() for band in by_band])

    known = Persistence((size, size), np.eye(220)[point], np.inf)
    blocks = np.kron(np.eye(4), np.full(6, 1 / 6))
    between = np.trace((np.eye(4) - 1 / 4) @ blocks @ matrix @ blocks.T) / (3 * 4)
    assert known.excess(4) == pytest.approx(matrix.mean() / between)
    assert known.inflation == pytest.approx(size * matrix.mean())


@pytest.mark.parametrize(("excesses", "count"), [((1, 1, 1, 1, 1), 16), ((9, 9, 9, 9, 2), 4)])
def test_replicates_of_blocks_give_the_variance_of_batch_means(excesses, count):
    effects = np.random.default_rng(0).normal(size=(2, 16))
    effects -= effects.mean(axis=1, keepdims=True)
    moves = FAY * hadamard(N_FOLDS)[1:, block_columns(2).ravel()] @ effects.ravel()
    quantity = Replicated(np.zeros(1), np.array([[moves]] * 2), np.zeros((1, 0)))
    layout = FoldLayout(16, np.ones((2, 16), dtype=bool))
    found = quantity.estimate(layout, [Dependence(5.0, True, excesses)])
    batches = effects.reshape(2, count, -1).sum(axis=2)
    assert found.variances[0] == pytest.approx(excesses[-1] * count * batches.var(1, ddof=1).sum())
    assert count < found.freedom[0] <= 2 * (count - 1)


@pytest.mark.parametrize("method", ["auto", "simulation", "robust"])
def test_widths_match_the_variance_of_an_autoregressions_mean(method):
    why = DistributionChangeAttributor(CHAIN, method=method, players="all")
    exact = 1.96 * np.sqrt(2 * covariance(3000, 1, -1 / np.log(0.9)).mean())
    ratios, changes, rows = [], [], []
    for seed in range(6):
        why.fit(*two_weeks("rho=0.9", 3000, seed))
        ratios.append(half_widths(why) / exact)
        changes.append(np.diff(why.change_interval_)[0] / 2 / (np.sqrt(3) * exact))
        rows.append(why.effective_rows_.mean())
    assert 0.95 < np.mean(ratios) < 1.35
    assert 0.92 < np.mean(changes) < 1.25
    assert np.mean(rows) == pytest.approx(6000 / 19, rel=0.2)


def test_the_bootstrap_is_as_wide():
    X, y = two_weeks("rho=0.9", 1000, 0)
    options = {"players": "all", "n_draws": 256, "n_resamples": 20}
    fits = [
        DistributionChangeAttributor(CHAIN, interval=i, **options).fit(X, y)
        for i in ("auto", "bca")
    ]
    assert (half_widths(fits[1]) > 0.99 * half_widths(fits[0])).all()
    assert (half_widths(fits[1]) < 2 * half_widths(fits[0])).all()


def test_days_with_effects_are_about_as_uncertain_as_a_t_test_of_the_days():
    ratios = []
    for seed in range(6):
        X, y = two_weeks("day_effects", 1400, seed, "days")
        daily = X.groupby("when").c.mean().to_numpy()
        theirs = stats.ttest_ind(daily[7:], daily[:7], equal_var=False).confidence_interval()
        why = DistributionChangeAttributor(CHAIN).fit(X, y)
        ratios.append(np.diff(why.change_interval_)[0] / (theirs.high - theirs.low))
    assert min(ratios) > 0.95
    assert np.median(ratios) < 1.35


@pytest.mark.parametrize("noise", ["rho=0.9", "day_effects"])
def test_dependence_alone_raises_few_alarms_and_a_large_change_still_does(noise):
    def flags(shift, **options):
        tables = (two_weeks(noise, 700, seed, None, (0, shift, 0)) for seed in range(12))
        return sum(MechanismChangeDetector(CHAIN, **options).fit(*t).changed_["b"] for t in tables)

    assert flags(0, time=None) >= 6
    assert flags(0) <= 1
    assert flags(3) >= 10


def test_each_node_has_the_dependence_of_its_own_residuals():
    rng, y = np.random.default_rng(0), np.repeat([0, 1], 2000)
    a, noise = autoregression(rng, 4000, 0.95), rng.normal(size=4000)
    X = pd.DataFrame({"a": a, "b": a + noise + 0.25 * y})
    X["c"] = 30 * np.sin(X.b) + autoregression(rng, 4000, 0.9)
    why = DistributionChangeAttributor(CHAIN, target="b").fit(X, y)
    assert why.detector_.changed_.to_dict() == {"a": False, "b": True, "c": False}
    assert (why.effective_rows_ > 1000).to_dict() == {"a": False, "b": True, "c": False}
    assert half_widths(why)[1] < 1.4 * 1.96 * np.sqrt(2 / 2000) < half_widths(why)[0] / 3


def test_independent_rows_give_the_results_of_no_order(chain):
    X, y = chain()
    fits = [DistributionChangeAttributor(CHAIN, time=time).fit(X, y) for time in ("auto", None)]
    pd.testing.assert_frame_equal(fits[0].summary(), fits[1].summary(), check_exact=True)
    assert (fits[0].effective_rows_ == len(y)).all()


def test_a_change_that_begins_within_the_new_sample_is_no_drift(chain):
    X, y = chain(1000, shifts=(0, 0, 0), seed=1)
    X.loc[1700:, "c"] += 1.5
    assert MechanismChangeDetector(CHAIN).fit(X, y).changed_.tolist() == [False, False, True]


def test_what_samples_of_the_same_days_share_cancels():
    rng = np.random.default_rng(0)
    day, y = rng.integers(14, size=4000), rng.integers(2, size=4000)
    X = pd.DataFrame({"day": day, "sales": rng.normal(rng.normal(0, 0.7, 14)[day] + 0.25 * y)})
    assert MechanismChangeDetector("sales", time="day").fit(X, y).changed_["sales"]


def test_customers_and_days_add_their_variances():
    widths = []
    for seed in range(6):
        rng, y = np.random.default_rng(seed), np.repeat([0, 1], 4000)
        day, customer = np.arange(8000) // 100, 40 * y + rng.integers(40, size=8000)
        sales = rng.normal(size=8000) + rng.normal(0, 0.5, (2, 80))[
            [[0], [1]], [day, customer]
        ].sum(0)
        why = DistributionChangeAttributor("sales", time="day")
        why.fit(pd.DataFrame({"day": day, "sales": sales}), y, groups=customer)
        widths.append([half_widths(why)[0], np.diff(why.change_interval_)[0] / 2])
    exact = 1.96 * np.sqrt(2 * (1 / 4000 + 2 * 0.25 / 40))
    np.testing.assert_allclose(np.mean(widths, axis=0) / exact, 1.1, atol=0.18)


def test_weights_count_along_time():
    first_quarter = np.tile(np.where(np.arange(3000) < 750, 1.0, 1e-3), 2)
    why = DistributionChangeAttributor("a")
    fits = (why.fit(*two_weeks("rho=0.9", 3000, seed), first_quarter) for seed in range(8))
    exact = 1.96 * np.sqrt(2 * covariance(750, 1, -1 / np.log(0.9)).mean())
    assert 0.95 < np.mean([half_widths(each) for each in fits]) / exact < 1.4


def test_days_of_uneven_volume_widen_the_row_count_of_a_total():
    rng = np.random.default_rng(0)
    volumes = rng.integers(100, 500, 28)
    day = np.repeat(np.arange(28), volumes)
    X = pd.DataFrame({"sales": rng.normal(10, 1, len(day)), "date": pd.to_datetime(day, unit="D")})
    why = DistributionChangeAttributor("sales", statistic="sum").fit(X, day >= 14)
    theirs = stats.ttest_ind(volumes[14:], volumes[:14]).confidence_interval()
    assert 2 * half_widths(why)[-1] == pytest.approx(14 * 10 * (theirs.high - theirs.low), rel=0.05)


def test_independent_series_get_no_edge_and_a_real_one_stays():
    def n_found(time):
        rng = np.random.default_rng(0)
        tables = (np.array([autoregression(rng, 600, 0.95) for _ in "ab"]).T for _ in range(20))
        return sum(len(check_graph("0; 1", table, time=time)) for table in tables)

    assert n_found("auto") <= 2 < 8 <= n_found(None)
    X, _ = two_weeks("rho=0.9", 1500, 0)
    assert learn_graph(X).undirected_edges == [("a", "b"), ("b", "c")]
