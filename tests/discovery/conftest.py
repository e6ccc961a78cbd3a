import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def shop():
    """Mixed columns with curved effects, and their graph."""
    rng, n = np.random.default_rng(0), 1500
    season = rng.choice(["low", "mid", "high"], n)
    ads = rng.normal(size=n)
    visits = rng.poisson(np.exp(2 + 0.5 * np.tanh(ads) + 0.5 * (season == "high")))
    sales = np.sqrt(visits) + 0.5 * rng.normal(size=n)
    sold_out = sales + 0.5 * rng.normal(size=n) > 3.5
    X = pd.DataFrame(
        {"season": season, "ads": ads, "visits": visits, "sales": sales, "sold_out": sold_out}
    )
    return X, "season -> visits; ads -> visits -> sales -> sold_out"


@pytest.fixture
def shifted():
    """Two unrelated columns that both move between the samples."""
    y = np.repeat([0, 1], 400)
    values = np.random.default_rng(0).normal(size=(800, 2)) + 2 * y[:, None]
    return pd.DataFrame(values, columns=["a", "b"]), y


@pytest.fixture
def identity():
    """An exact sum, with a cause of both its terms and an effect of its own."""
    weather, a, b, cost = np.random.default_rng(0).normal(size=(4, 3000))
    a, b = np.exp((weather + a) / 2), np.exp((weather + b) / 2)
    return pd.DataFrame({"weather": weather, "a": a, "b": b, "total": a + b, "cost": a + b + cost})


@pytest.fixture
def clustered():
    """Two unrelated columns, each row repeated thirty times."""
    groups = np.repeat(np.arange(60), 30)
    return pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2))[groups]), groups


@pytest.fixture
def flipped():
    """A switch that turns one column's effect on another around, so that it cancels overall."""
    rng = np.random.default_rng(0)
    switch, cause = rng.random((2, 1000)) < 0.5
    effect = switch ^ cause ^ (rng.random(1000) < 0.2)
    return pd.DataFrame({"switch": switch, "cause": cause, "effect": effect})
