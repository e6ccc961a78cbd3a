import numpy as np
import pytest


def _sometimes(rng, x, chance, value):
    return np.where(rng.random(len(x)) < chance, value, rng.normal(x))


INFINITE = {
    "constant": lambda rng, x, s: {"y": 0 * x + s},
    "constant gains noise": lambda rng, x, s: {"x": x, "y": s * rng.normal(x)},
    "noise becomes constant": lambda rng, x, s: {"x": x, "y": (1 - s) * rng.normal(x)},
    "identity": lambda rng, x, s: {"x": x, "y": (2 + 0.01 * s) * x},
    "identity, in a few rows": lambda rng, x, s: {"x": x, "y": 2 * x + s * (x > 2.5)},
    "noise becomes identity": lambda rng, x, s: {"x": x, "y": rng.normal(x, 1 - s)},
    "disjoint": lambda rng, x, s: {"y": rng.random(len(x)) + 2 * s},
    "disjoint given the parent": lambda rng, x, s: {"x": x, "y": x + rng.random(len(x)) + 2 * s},
    "past an edge": lambda rng, x, s: {"y": rng.random(len(x)) + 0.04 * s},
    "new category": lambda rng, x, s: {"y": rng.choice(["a", "b", "c"][: 2 + s], len(x))},
    "rare new category": lambda rng, x, s: {
        "x": x,
        "y": np.where(np.arange(len(x)) < 3 * s, "c", rng.choice(["a", "b"], len(x))),
    },
    "new count": lambda rng, x, s: {"x": x, "y": rng.choice([0, 1, 3, 4, 2][: 4 + s], len(x))},
    "new missingness": lambda rng, x, s: {"x": x, "y": _sometimes(rng, x, 0.02 * s, np.nan)},
    "all missing": lambda rng, x, s: {"x": x, "y": _sometimes(rng, x, s, np.nan)},
    "new point mass": lambda rng, x, s: {"x": x, "y": _sometimes(rng, x, 0.02 * s, 0.0)},
    "threshold": lambda rng, x, s: {"x": x, "y": x > 0.2 * s},
    "lookup table": lambda rng, x, s: {"x": x > 0, "y": np.where((x > 0) == s, "a", "b")},
}


@pytest.mark.parametrize("name", INFINITE)
def test_an_infinite_divergence_is_a_finite_lower_bound(fit, draw, name):
    fitted = fit(*draw(INFINITE[name]))
    assert fitted.lower_bound
    assert 0 < fitted.divergence <= np.log(2_001)
    assert np.isfinite(fitted.log_ratio(fitted.X)).all()
    assert fitted.log_ratio(fitted.new).mean() == pytest.approx(fitted.divergence)


@pytest.mark.parametrize("n_rows", [2, 5, 10])
@pytest.mark.parametrize("name", INFINITE)
def test_a_handful_of_rows_claim_no_more_than_they_can_show(fit, draw, name, n_rows):
    X, labels = draw(INFINITE[name], n_rows)
    fitted = fit(X, labels)
    assert 0 <= fitted.divergence <= np.log1p(n_rows)
    assert fitted.log_ratio(fitted.new).mean() == pytest.approx(fitted.divergence)


def test_a_far_shift_is_a_true_lower_bound(fit, draw):
    fitted = fit(*draw(lambda rng, x, s: {"y": x + 5.5 * s}))
    assert fitted.lower_bound
    assert 5 < fitted.divergence < 6**2 / 2


def test_an_unchanged_identity_has_no_divergence(fit, draw):
    fitted = fit(*draw(lambda rng, x, s: {"x": x, "z": (z := rng.normal(x)), "y": x * z + 1e9}))
    assert (fitted.divergence, fitted.lower_bound) == (0, False)


def test_a_broken_rule_is_a_lower_bound(fit, draw):
    X, labels = draw(lambda rng, x, s: {"x": x, "y": (x > 0) & (s * x < 2.5)})
    fitted = fit(X, labels, formula=lambda parents: parents["x"] > 0)
    broken = (fitted.new["x"] >= 2.5).to_numpy()
    assert fitted.lower_bound
    assert fitted.log_ratio(fitted.new)[broken].min() > 2


def test_a_child_is_not_blamed_for_rows_of_a_parents_new_level(fit, draw):
    def make(rng, x, s):
        level = rng.integers(2 + s, size=len(x))
        return {"x": level.astype(str), "y": rng.normal(10 * level + s)}

    fitted = fit(*draw(make, 5_000))
    assert not fitted.log_ratio(fitted.new[fitted.new["x"] == "2"]).any()
    assert fitted.divergence == pytest.approx(0.5 * 2 / 3, rel=0.15)
    assert fitted.lower_bound
