import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def shop():
    """Return a maker of orders with normal noise, to which a test adds its own change."""

    def make(n_rows=4_000, seed=0):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(
            {
                "region": rng.choice(list("ABCDEF"), n_rows),
                "device": rng.choice(["phone", "tablet", "desktop"], n_rows),
                "paid": rng.random(n_rows) < 0.5,
            }
        )
        X["value"] = rng.normal(10 + 4 * X.paid + 2 * (X.region < "C"))
        return X, np.arange(n_rows) >= n_rows // 2

    return make


@pytest.fixture
def days():
    """Return a maker of clicks and views for each day, region and device."""

    def make(n_old=7, n_new=7, seed=0):
        rng = np.random.default_rng(seed)
        levels = [pd.date_range("2026-03-02", periods=n_old + n_new), list("ABCDEF"), list("wxyz")]
        X = pd.MultiIndex.from_product(levels, names=["day", "region", "device"]).to_frame(False)
        X["views"] = rng.poisson(np.tile(rng.uniform(2_000, 9_000, 24), n_old + n_new))
        X["clicks"] = rng.binomial(X.views, 0.05 * rng.lognormal(0, 0.05, len(X)))
        return X, (X.day >= levels[0][n_old]).to_numpy()

    return make
