"""What intervals and weights leave as it is. Widths are derived in ``tests/oracles``."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from skshift import DistributionChangeAttributor
from skshift._attribution._bootstrap import bca_limits

CHAIN = "a -> b -> c"


@pytest.mark.parametrize(
    "options",
    [{}, {"method": "robust"}, {"interval": "bca", "n_resamples": 20, "n_draws": 1024}],
    ids=["auto", "robust", "bca"],
)
def test_an_estimate_lies_inside_its_interval(chain, options):
    why = DistributionChangeAttributor(CHAIN, players="all", **options)
    why.fit(*chain(1000, shifts=(0.2, 0.2, 0.2)))
    assert (why.intervals_.low < why.attributions_).all()
    assert (why.intervals_.high > why.attributions_).all()


def test_the_choice_of_interval_does_not_move_the_estimate(chain):
    fits = [
        DistributionChangeAttributor(CHAIN, **options).fit(*chain())
        for options in ({}, {"interval": None}, {"confidence_level": 0.5})
    ]
    assert all(why.attributions_.equals(fits[0].attributions_) for why in fits)
    assert fits[1].intervals_.isna().all(axis=None)


@pytest.mark.parametrize("method", ["auto", "simulation", "robust"])
def test_weights_undo_a_biased_sample_whatever_their_scale(chain, method):
    X, y = chain(6000, shifts=(0.5, 0, 0))
    chance = np.where((y == 1) & (X.c - X.b > 0), 0.2, 1.0)
    kept = np.random.default_rng(1).random(len(y)) < chance
    X, y, weights = X[kept], y[kept], 1 / chance[kept]
    why = DistributionChangeAttributor(CHAIN, method=method, players="all")
    assert why.fit(X, y).attributions_["c"] < -0.4
    why.fit(X, y, sample_weight=weights)
    np.testing.assert_allclose(why.attributions_, [0.5, 0, 0], atol=0.07)
    expected = why.summary()
    pd.testing.assert_frame_equal(why.fit(X, y, sample_weight=1024 * weights).summary(), expected)


def test_rows_of_zero_weight_count_for_nothing(chain):
    X, y = chain()
    kept = np.arange(len(y)) % 3 > 0
    weighted = DistributionChangeAttributor(CHAIN).fit(
        X.where(pd.Series(kept), 99, axis=0), y, kept
    )
    alone = DistributionChangeAttributor(CHAIN).fit(X[kept], y[kept])
    pd.testing.assert_frame_equal(weighted.summary(), alone.summary())


def test_bca_limits_agree_with_scipy():
    sample = np.random.default_rng(0).exponential(size=40)
    theirs = stats.bootstrap((sample,), np.mean, n_resamples=9999, rng=0)
    jackknifed = (sample.sum() - sample) / 39
    ours = bca_limits(
        sample.mean(keepdims=True),
        theirs.bootstrap_distribution[:, None],
        jackknifed[:, None],
        0.95,
    )
    np.testing.assert_allclose(ours[:, 0], theirs.confidence_interval, rtol=2e-3)
