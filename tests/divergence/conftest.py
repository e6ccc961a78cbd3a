import numpy as np
import pandas as pd
import pytest

from skshift import CausalGraph, stack_samples
from skshift._comparison import FitCache, LearnerChoice, Study, Workers
from skshift._data import read_columns, read_samples
from skshift._divergence import fit_ratios


class Fitted:
    """The ratio of ``y`` given all other columns, whether or not a test would find a change."""

    def __init__(self, X, labels, weights=None, formula=None):
        graph = CausalGraph([(name, "y") for name in X.columns.drop("y")], nodes=["y"])
        columns, samples = read_columns(X), read_samples(X, labels, sample_weight=weights)
        learners = LearnerChoice.read(None, None, formula and {"y": formula}, graph, columns)
        self.study = Study.of(columns, samples, graph, learners, 0)
        [self.ratio] = fit_ratios(
            FitCache(self.study, Workers()), [self.study.factorisation(graph, "y")]
        )
        self.X, self.new = X, X[samples.is_new]
        self.divergence, self.lower_bound = self.ratio.divergence, self.ratio.lower_bound

    def read(self, frame):
        return {name: column.read(frame[name]) for name, column in self.study.columns.items()}

    def log_ratio(self, frame):
        return self.ratio.log_ratio(self.read(frame))


@pytest.fixture
def fit():
    return Fitted


@pytest.fixture
def draw():
    """Stack ``make(rng, x, s)`` for samples 0 and 1; ``x`` is normal with mean ``s / 2``."""

    def stacked(make, n_rows=2_000, seed=0):
        rng = np.random.default_rng(seed)
        return stack_samples(
            *(pd.DataFrame(make(rng, rng.normal(s / 2, size=n_rows), s)) for s in (0, 1))
        )

    return stacked
