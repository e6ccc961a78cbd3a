import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def weeks():
    """Return a maker of weeks from a -> b, from Monday 1 January 2024.

    ``a`` and ``b`` shift each mechanism: by one number, or by one for each week.
    """

    def make(n_weeks=14, n_rows=70, a=0.0, b=0.0, effect=0.0, seed=0):
        rng = np.random.default_rng(seed)
        day = np.arange(n_weeks * n_rows) * 7 // n_rows
        shifts = [(x + effect * rng.standard_normal(n_weeks))[day // 7] for x in (a, b)]
        first = shifts[0] + rng.standard_normal(len(day))
        second = 2 * first + shifts[1] + rng.standard_normal(len(day))
        date = pd.Timestamp("2024-01-01") + pd.to_timedelta(day, unit="D")
        return pd.DataFrame({"date": date, "a": first, "b": second, "week": day // 7})

    return make


@pytest.fixture(scope="session")
def found():
    """Return a reader of a monitor's changes as (node, start, end), with weeks as numbers."""

    def number(date):
        return (
            None if pd.isna(date) else (date.tz_localize(None) - pd.Timestamp(2024, 1, 1)).days // 7
        )

    return lambda m: [(c.node, number(c.start), number(c.end)) for c in m.changes_.itertuples()]


@pytest.fixture(scope="session")
def assert_same():
    def check(one, other):
        for name in ("timeline_", "changes_", "periods_"):
            pd.testing.assert_frame_equal(getattr(one, name), getattr(other, name), atol=1e-9)

    return check
