import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def berkeley():
    """Admissions in 1973 (Bickel, Hammel and O'Connell, 1975)."""
    men = [512, 313, 353, 207, 120, 205, 138, 279, 53, 138, 22, 351]
    women = [89, 19, 17, 8, 202, 391, 131, 244, 94, 299, 24, 317]
    levels = {"woman": [False, True], "department": list("ABCDEF"), "admitted": [True, False]}
    index = pd.MultiIndex.from_product(levels.values(), names=list(levels))
    return pd.Series(men + women, index, name="n").reset_index()


@pytest.fixture
def orders():
    """Return a maker of two weeks of order lines, in which both mix and prices move."""

    def make(n_rows=1500, seed=0):
        rng, week = np.random.default_rng(seed), np.repeat([0, 1], n_rows)
        region = 1 * (rng.random(2 * n_rows) < 0.4 + 0.1 * week)
        product = rng.binomial(2, 0.3 + 0.2 * region + 0.1 * week)
        units = 1 + rng.poisson(1.5, 2 * n_rows)
        price = (10 + 15 * product + 4 * region) * (1 + 0.1 * week)
        return pd.DataFrame(
            {
                "week": week,
                "region": np.array(["north", "south"])[region],
                "product": np.array(["basic", "plus", "pro"])[product],
                "units": units,
                "revenue": units * rng.normal(price, 3),
            }
        )

    return make
