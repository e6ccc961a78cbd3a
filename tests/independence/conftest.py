import numpy as np
import pandas as pd
import pytest

from skshift._data import read_columns, read_samples
from skshift._independence import compare_linear_fits, compare_mechanism


def _read(frame, is_new, weights=None, groups=None):
    frame = pd.DataFrame(frame)
    columns = read_columns(frame)
    samples = read_samples(frame, np.asarray(is_new), sample_weight=weights, groups=groups)
    return columns.pop("y"), list(columns.values()), samples


@pytest.fixture(scope="session")
def compare():
    """Test the column "y" given all the others."""

    def run(frame, is_new, weights=None, groups=None, **options):
        return compare_mechanism(*_read(frame, is_new, weights, groups), seed=0, **options)

    return run


@pytest.fixture(scope="session")
def compare_lines():
    return lambda *args, **kwargs: compare_linear_fits(*_read(*args, **kwargs))


@pytest.fixture(scope="session")
def shifted():
    """Three parents that shift by a given length, their curved mean, unit noise and the label."""

    def draw(n_rows=1000, shift=1.0, seed=0):
        rng = np.random.default_rng(seed)
        is_new = np.repeat([False, True], n_rows)
        values = rng.normal(size=(2 * n_rows, 3)) + shift / 3**0.5 * is_new[:, None]
        x = pd.DataFrame(values, columns=["a", "b", "c"])
        mean = (np.sin(x.a) + 0.5 * x.b**2 + x.c).to_numpy()
        return x, mean, rng.normal(size=2 * n_rows), is_new

    return draw
