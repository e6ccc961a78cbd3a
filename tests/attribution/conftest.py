import numpy as np
import pandas as pd
import pytest

from skshift import DistributionChangeAttributor


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def y():
    return np.repeat([0, 1], 2000)


@pytest.fixture
def explain(y):
    """Return a function that fits an attributor to a dict of columns, the first half being old."""

    def fit(graph, columns, groups=None, **options):
        why = DistributionChangeAttributor(graph, **options)
        return why.fit(pd.DataFrame(columns), y, groups=groups)

    return fit
