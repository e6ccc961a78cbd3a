import pickle
from functools import partial

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats

from skshift import datasets
from skshift.datasets import load_adult, make_linear_shift, make_quadratic, make_random_graph

GENERATORS = [getattr(datasets, name) for name in datasets.__all__ if name.startswith("make_")]


def test_adult_is_whole_with_unknown_values_missing():
    adult = load_adult()
    assert adult.shape == (32561, 15)
    assert not adult.isin(["?"]).any().any()
    known = adult.dropna(subset="occupation")
    rich = (known.income == ">50K").groupby(known.sex).mean()
    assert rich["Male"] - rich["Female"] == pytest.approx(0.2003, abs=5e-5)


@pytest.mark.parametrize("make", GENERATORS)
def test_samples_fit_their_graph_and_follow_the_seed(make):
    data = make(n_rows=50, random_state=3)
    graph = nx.DiGraph(data.graph)
    assert data.y.tolist() == [0] * 50 + [1] * 50
    assert nx.is_directed_acyclic_graph(graph)
    assert nx.ancestors(graph, data.target) | {data.target} == set(data.X)
    assert data.X.notna().all().all()
    assert_frame_equal(pickle.loads(pickle.dumps(data)).X, make(n_rows=50, random_state=3).X)
    assert not data.X.equals(make(n_rows=50, random_state=4).X)


@pytest.mark.parametrize("make", GENERATORS)
def test_true_attributions_add_up_to_the_change_between_samples(make, monkeypatch):
    monkeypatch.setattr("skshift.datasets._truth._WORK", 2**19)
    data = make(n_rows=10_000)
    old, new = (data.X[data.target][data.y == label] for label in (0, 1))
    truth = data.attributions()
    assert truth.index.tolist() == data.X.columns.tolist()
    assert truth.index[truth != 0].tolist() == data.changed
    assert truth.sum() == pytest.approx(
        new.mean() - old.mean(), abs=4 * np.hypot(old.sem(), new.sem())
    )


def test_quadratic_has_the_published_answers():
    data = make_quadratic(10)
    assert_allclose(data.attributions("mean"), [0.0543, -0.2982, -0.6508], atol=5e-5)
    assert_allclose(data.attributions("variance"), [0.811, -1.343, -1.397], atol=5e-3)


@pytest.mark.parametrize("make", [make_quadratic, partial(make_linear_shift, n_nodes=4)])
def test_integration_agrees_with_closed_forms(make):
    data = make(10)
    assert_allclose(data.attributions(np.mean), data.attributions("mean"), atol=1e-4)
    assert_allclose(data.attributions(np.var), data.attributions("variance"), atol=2e-3)


def test_a_shift_moves_every_quantile_by_itself():
    data = make_linear_shift(10, random_state=1)
    assert_allclose(data.attributions(partial(np.quantile, q=0.95)), data.attributions())


def test_linear_shift_draws_the_papers_design():
    drawn = [make_linear_shift(1, random_state=seed).attributions() for seed in range(60)]
    assert {len(truth) for truth in drawn} == {2, 3, 4, 5}
    assert all(truth[truth != 0].nunique() == 1 and 1 <= truth.max() <= 5 for truth in drawn)
    assert make_linear_shift(5, shift=0).changed == []


def test_counts_are_integers_and_spend_is_skewed_with_zeros():
    assert all(dtype.kind == "i" for dtype in datasets.make_counts(20).X.dtypes)
    spend = datasets.make_money(1000).X.spend
    assert spend.min() == 0
    assert 0.2 < (spend == 0).mean() < 0.6
    assert stats.skew(spend) > 2


def test_a_large_random_graph_stays_tame():
    data = make_random_graph(200, 40, n_rows=1000)
    assert len(data.changed) == 40
    assert set(data.changed) <= nx.ancestors(nx.DiGraph(data.graph), data.target)
    assert data.X.groupby(data.y).std().stack().between(0.5, 2).all()
    assert data.X.abs().max().max() < 15
    assert data.graph == make_random_graph(200, 40, n_rows=1).graph


def test_nothing_changed_gives_zeros():
    assert make_random_graph(3, 0, n_rows=5).attributions("kl").tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: make_quadratic(0), "n_rows"),
        (lambda: make_quadratic(10.5), "n_rows"),
        (lambda: make_quadratic(5).attributions("mode"), "statistic"),
        (lambda: make_linear_shift(shift=np.inf), "shift"),
        (lambda: make_linear_shift(n_nodes=1), "n_nodes"),
        (lambda: make_random_graph(5, 5), "n_changed"),
    ],
)
def test_bad_arguments_are_named(call, name):
    with pytest.raises(ValueError, match=name):
        call()
