import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skshift._data import Column
from skshift._learners import fit_identity

FORMULAS = [
    lambda a, b, c: 1.19 * a - b + 7,
    lambda a, b, c: a * b - c,
    lambda a, b, c: a * b / c,
    lambda a, b, c: 100 * a / (a + b),
    lambda a, b, c: np.minimum(np.minimum(a, b), c),
]


def find(y, parents):
    child, columns = Column("y", y), [Column(k, x) for k, x in enumerate(parents)]
    found = fit_identity(child, columns)
    return found if found is not None and found.holds(child, columns) else None


@given(st.integers(0, 1000), st.sampled_from(FORMULAS), st.sampled_from([60, 3000]), st.booleans())
def test_a_formula_is_recovered_and_holds_far_from_its_rows(seed, formula, n_rows, in_cents):
    near, far = np.random.default_rng(seed).lognormal([[[3]], [[4.5]]], 0.5, (2, 3, n_rows))
    found = find(formula(*near).round(2 if in_cents else 15), near)
    np.testing.assert_allclose(found.predict(far), formula(*far), rtol=2e-3, atol=0.1)


@pytest.mark.parametrize(
    "noise", [lambda rng: rng.normal(0, 0.01, 500), lambda rng: rng.random(500) < 0.2]
)
def test_small_noise_is_not_taken_for_rounding(noise):
    rng = np.random.default_rng(0)
    x = rng.poisson(rng.uniform(100, 5000, 500)).astype(float)
    assert find(x + noise(rng), [x]) is None


def test_a_few_distinct_rows_show_no_formula():
    x = np.tile([1.0, 2.0, 5.0], 100)
    assert find(np.tile([3.0, -1.0, 4.0], 100), [x]) is None


def test_a_flag_counts_as_a_number():
    rng = np.random.default_rng(0)
    price, sold = rng.uniform(1, 9, 200), Column("sold", rng.integers(2, size=200), (True, False))
    child = Column("paid", price * (sold.values == 0))
    assert fit_identity(child, [Column("price", price), sold]).holds(
        child, [Column("p", price), sold]
    )
