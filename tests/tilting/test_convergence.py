"""A solver that runs out of steps says so."""

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning

from skshift import MeanStressExplainer

X = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 2)), columns=["a", "b"])


@pytest.mark.parametrize(("solver", "feature"), [("_curve", "a"), ("_newton", ("a", "b"))])
def test_a_fit_warns_and_reports_no_value(monkeypatch, solver, feature):
    monkeypatch.setattr(f"skshift._tilting.{solver}._MAX_STEPS", 1)
    with pytest.warns(ConvergenceWarning, match="did not converge in .* scenarios for .*'a'"):
        table = MeanStressExplainer(features=[feature], n_taus=3).fit(X, X.b).influence_
    assert not table.feasible.all()
    assert table.influence[~table.feasible].isna().all()


def test_a_reachable_target_is_not_called_unreachable(monkeypatch):
    stress = MeanStressExplainer(n_taus=3).fit(X, X.b)
    monkeypatch.setattr("skshift._tilting._newton._MAX_STEPS", 1)
    with pytest.raises(ValueError, match="did not converge, although a can reach 1"):
        stress.stress({"a": 1})
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        stress.compare(X.iloc[0], X.iloc[1])


def test_an_unfinished_search_for_the_reachable_range_warns(monkeypatch):
    stress = MeanStressExplainer(n_taus=3).fit(X, X.b)
    monkeypatch.setattr("skshift._tilting._reach._MAX_ROUNDS", 1)
    with (
        pytest.warns(ConvergenceWarning, match="too narrow"),
        pytest.raises(ValueError, match="reachable range"),
    ):
        stress.stress({"a": 0, "b": 50})
