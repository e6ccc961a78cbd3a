"""The robust method on x -> t, against its multiply-robust scores written out by hand."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression

from skshift import DistributionChangeAttributor


def sample(seed, sizes):
    rng, y = np.random.default_rng(seed), np.repeat([0, 1], sizes)
    x = rng.normal(0.6 * y)
    t = rng.normal((1 + 0.5 * y) * x + 0.3 * y, 1 + y)
    return pd.DataFrame({"x": x, "t": t}), y, rng.uniform(0.2, 2, len(y))


def mixed_mean(X, y, weights, coalition):
    """The mean of t with x from sample s and t | x from sample r; then each row's score.

    With g(x) = E_r[t | x] and the density ratio α = p_s(x) / p_r(x), that mean is
    E_s[g(x)] + E_r[α (t − g(x))] (Quintas-Martinez et al., 2024).
    """
    x, t = X.x.to_numpy(), X.t.to_numpy()
    s, r = int("x" in coalition), int("t" in coalition)
    fitted = np.polyval(np.polyfit(x[y == r], t[y == r], 1, w=np.sqrt(weights[y == r])), x)
    chances = LogisticRegression(C=1e6).fit(x[:, None], y, weights).predict_proba(x[:, None])
    value, scores = 0.0, np.zeros(len(y))
    for term, shares in [
        (fitted, weights * (y == s)),
        (t - fitted, weights * (y == r) * chances[:, s] / chances[:, r]),
    ]:
        average = np.average(term, weights=shares)
        value += average
        scores += shares / shares.sum() * (term - average)
    return np.append(value, scores)


@pytest.mark.parametrize(
    ("sizes", "weighted", "level"),
    [((1000, 1000), False, 0.95), ((1600, 500), False, 0.8), ((1000, 1000), True, 0.95)],
    ids=["plain", "unequal samples at 80%", "weights"],
)
def test_values_and_widths_are_those_of_the_scores(shapley, assert_widths, sizes, weighted, level):
    def by_hand(X, y, weights):
        both = shapley(lambda coalition: mixed_mean(X, y, weights, coalition), "xt")
        return both[:, 0], np.sqrt(np.sum(both[:, 1:] ** 2, axis=1))

    why = DistributionChangeAttributor(
        "x -> t", method="robust", players="all", confidence_level=level
    )
    found, expected = [], []
    for seed in range(4):
        X, y, weights = sample(seed, sizes)
        weights = weights if weighted else np.ones(len(y))
        values, errors = by_hand(X, y, weights)
        why.fit(X, y, weights)
        assert (np.abs(why.attributions_ - values) < 0.3 * errors).all()
        found.append((why.intervals_.high - why.intervals_.low) / 2)
        expected.append(stats.norm.ppf((1 + level) / 2) * errors)
    assert_widths(found, expected)
