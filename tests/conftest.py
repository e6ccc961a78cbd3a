from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("these data sets are not distributed with skshift; ../shared/data is absent")
    return folder


@pytest.fixture
def chain():
    """Return a maker of samples from a -> b -> c, with each mechanism shifted as asked."""

    def make(n_rows=600, shifts=(1.0, 0.0, 0.5), seed=0):
        y = np.repeat([0, 1], n_rows)
        noise = np.random.default_rng(seed).standard_normal((2 * n_rows, 3))
        return pd.DataFrame(np.cumsum(noise + np.outer(y, shifts), axis=1), columns=list("abc")), y

    return make
