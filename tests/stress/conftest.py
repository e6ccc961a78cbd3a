import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def people():
    """A mixed table, and an outcome that grows with age and is higher in the north."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "age": rng.normal(40, 10, 600),
            "hours": rng.gamma(9, 4, 600),
            "region": rng.choice(["north", "south", "west"], 600),
            "member": rng.random(600) < 0.3,
        }
    )
    return X, (0.1 * X.age + (X.region == "north") + rng.normal(size=600)).rename("spend")
