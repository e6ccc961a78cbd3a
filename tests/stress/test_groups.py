"""Intervals for rows that come in groups."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_pinball_loss

from skshift import MeanStressExplainer


@pytest.mark.parametrize("interval", ["auto", "subsample"])
def test_copies_of_a_row_in_one_group_are_no_further_evidence(people, interval):
    X, y = people[0][["age"]][:200], people[1][:200]
    scoring = ["r2", partial(mean_pinball_loss, alpha=0.3)][: 1 + (interval == "auto")]
    stress = MeanStressExplainer(n_taus=2, scoring=scoring, interval=interval)

    def widths(rows, groups):
        stress.fit(X.iloc[rows], y.iloc[rows], 0.1 * X.age.iloc[rows], groups=groups)
        table = stress.stress({"age": 42}).summary()
        return (table.high - table.low).dropna().to_numpy()

    copies = np.tile(np.arange(200), 9)
    np.testing.assert_allclose(widths(copies, copies), widths(np.arange(200), None), 0.25, 1e-9)


def test_intervals_cover_when_a_group_shares_its_noise():
    rng, groups, hits = np.random.default_rng(0), np.arange(400) // 25, []
    stress = MeanStressExplainer(n_taus=2, interval="auto")
    for _ in range(100):
        x = rng.normal(size=400)
        y = x + rng.normal(size=16)[groups]
        found = stress.fit(pd.DataFrame({"x": x}), y, groups=groups).stress({"x": 0.3}).summary()
        hits.append(found.low.item() <= 0.3 <= found.high.item())
    assert 0.9 <= np.mean(hits) < 1


def test_one_group_is_refused(people):
    with pytest.raises(ValueError, match="in one group"):
        MeanStressExplainer().fit(*people, groups=np.zeros(600))
