import pickle

import numpy as np
import pandas as pd
import pytest

from skshift._divergence import _ratio, _smooth

CHILDREN = {
    "normal": lambda rng, mean: rng.normal(mean),
    "skewed": lambda rng, mean: rng.lognormal(mean),
    "count": lambda rng, mean: rng.poisson(np.exp(mean / 2)).astype(float),
    "zeros": lambda rng, mean: np.maximum(rng.normal(mean), 0),
    "category": lambda rng, mean: np.digitize(rng.normal(mean), [0, 1, 2]).astype(str),
}


@pytest.fixture(params=CHILDREN)
def table(request, draw):
    def make(rng, x, s):
        level = rng.integers(3, size=len(x))
        y = CHILDREN[request.param](rng, x + level / 2 + s)
        return {"x": x, "level": level.astype(str), "y": y}

    return draw(make, 1_000)


@pytest.mark.parametrize(("unit", "offset"), [(1e-6, 0), (1e12, 0), (1, 1e9)])
def test_units_and_offsets_do_not_matter(fit, table, unit, offset):
    X, labels = table
    moved = X.assign(**{name: X[name] * unit + offset for name in X.select_dtypes("number")})
    np.testing.assert_allclose(
        fit(moved, labels).log_ratio(moved), fit(X, labels).log_ratio(X), atol=1e-3
    )


def test_names_and_order_of_categories_do_not_matter(fit, table):
    X, labels = table
    names = {"0": "z", "1": "b", "2": "q", "3": "a"}
    renamed = X.assign(
        **{name: pd.Categorical(X[name].map(names)) for name in X.select_dtypes(exclude="number")}
    )
    np.testing.assert_array_equal(
        fit(renamed, labels).log_ratio(renamed), fit(X, labels).log_ratio(X)
    )


def test_a_row_does_not_depend_on_the_others_or_on_pickling(fit, table, monkeypatch):
    fitted = fit(*table)
    whole = fitted.log_ratio(fitted.X)
    np.testing.assert_allclose(fitted.log_ratio(fitted.X[3:4]), whole[3:4], atol=1e-9)
    monkeypatch.setattr(_ratio, "_CHUNK", 300)
    restored = pickle.loads(pickle.dumps(fitted.ratio))
    np.testing.assert_allclose(restored.log_ratio(fitted.read(fitted.X[::-1])), whole[::-1], 1e-7)


def test_values_never_seen_give_finite_log_ratios(fit, table):
    fitted = fit(*table)
    later = fitted.X[:6].copy()
    later.loc[0, "level"], later.loc[1, "x"], later.loc[2, "y"] = "other", np.nan, np.nan
    later.loc[3, "x"], later.loc[4, "x"] = 1e300, -1e300
    later.loc[5, "y"] = -1e300 if later["y"].dtype == float else "other"
    logs = fitted.log_ratio(later)
    assert np.isfinite(logs).all()
    assert not logs[:3].any()


def test_a_model_of_some_rows_gives_all_their_log_ratios(fit, draw, monkeypatch):
    monkeypatch.setattr(_smooth, "MODEL_ROWS", 3_000)
    fitted = fit(*draw(lambda rng, x, s: {"x": x, "y": rng.normal(x + s)}, 10_000))
    assert fitted.divergence == pytest.approx(0.5, rel=0.15)
    truth = fitted.new.y - fitted.new.x - 0.5  # log N(y; x + 1, 1) − log N(y; x, 1)
    assert np.sqrt(np.mean((fitted.log_ratio(fitted.new) - truth) ** 2)) < 0.1 * truth.std()
