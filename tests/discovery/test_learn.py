import numpy as np
import pandas as pd
import polars as pl
import pytest

from skshift._data import read_columns, read_samples
from skshift.datasets import load_adult
from skshift.discovery import learn_from_columns, learn_graph
from skshift.graph import CausalGraph


def links(graph):
    return set(map(frozenset, graph.edges + graph.undirected_edges))


@pytest.mark.parametrize("test", ["residual", "kci"])
def test_adult_gives_the_papers_skeleton_and_with_tiers_its_graph(test):
    names = ["education", "occupation", "income"]
    adult = load_adult().dropna(subset="occupation")[[*names, "sex"]]
    options = {"domain": "sex", "reference": "Female", "test": test}
    paper = CausalGraph("education -> occupation -> income; education -> income")
    assert learn_graph(adult[names], test=test) == CausalGraph(undirected_edges=paper.edges)
    assert learn_graph(adult, **options) == CausalGraph(undirected_edges=paper.edges)
    assert learn_graph(adult, tiers=names, **options) == paper


def test_learns_mixed_columns_in_any_order_with_any_jobs(shop):
    X, truth = shop
    assert learn_graph(X) == CausalGraph(truth)
    # A lax level puts many tests near their threshold, where an order would show.
    lax = learn_graph(X, alpha=0.5)
    assert learn_graph(X.iloc[:, ::-1], alpha=0.5) == lax
    assert learn_graph(X, alpha=0.5, n_jobs=2) == lax


def test_uses_rows_with_missing_values(shop):
    X, truth = shop
    holes = np.random.default_rng(1).random(len(X)) < 0.2
    X = X.assign(sold_out=X["sold_out"].astype("boolean").mask(holes), empty=np.nan, one=1)
    assert learn_graph(X) == CausalGraph(f"{truth}; empty; one")


def test_a_shift_does_not_pass_for_an_edge(shifted):
    X, y = shifted
    assert learn_graph(X) == CausalGraph("a -- b")
    assert learn_graph(X, y) == CausalGraph("a; b")
    assert learn_graph(X, y, test="kci") == CausalGraph("a; b")
    assert learn_graph(pl.DataFrame(X.assign(week=y).to_dict("list")), domain="week").nodes == (
        "a",
        "b",
    )
    learned = learn_from_columns(read_columns(X), read_samples(X, y), test=min, seed=0)
    assert learned == CausalGraph("a; b")
    assert learn_from_columns(read_columns(X), None, seed=0) == CausalGraph("a -- b")


@pytest.mark.parametrize(("cause", "effect"), [(1, 0), (0, 1)])
def test_a_change_in_one_mechanism_directs_its_edge(cause, effect):
    y = np.repeat([0, 1], 500)
    a, noise = np.random.default_rng(0).normal(size=(2, 1000))
    a += cause * y
    X = np.c_[a, a + noise + effect * y]
    assert learn_graph(X, y).edges == [(0, 1)]
    assert learn_graph(X, y, orient_by_shift=False).undirected_edges == [(0, 1)]


def test_knowledge_overrides_the_data(shop):
    X, _ = shop
    graph = learn_graph(X, required="ads -> season; ads -- sold_out", forbidden="sales -- visits")
    assert ("ads", "season") in graph.edges
    assert {"ads", "sold_out"} in links(graph)
    assert {"sales", "visits"} not in links(graph)


def test_an_exact_identity_hides_no_edge(identity):
    truth = CausalGraph("weather -> a -> total -> cost; weather -> b -> total")
    assert links(learn_graph(identity)) >= links(truth)
    found = learn_graph(identity, tiers=["weather", ["a", "b"], "total", "cost"])
    assert ("weather", "total") not in found.edges
    assert {("weather", "a"), ("weather", "b"), ("a", "total"), ("b", "total")} <= set(found.edges)


def test_a_duplicated_column_hides_no_edge(shop):
    X = shop[0][["season", "visits"]].assign(copy=shop[0]["season"] + " season")
    assert {"season", "visits"} in links(learn_graph(X))


def test_groups_and_weights_reach_the_tests(clustered):
    X, groups = clustered
    assert links(learn_graph(X, time=None))
    assert not links(learn_graph(X, groups=groups, time=None))
    values = np.random.default_rng(0).normal(size=(1000, 2))
    values[500:, 1] += 3 * values[500:, 0]
    assert links(learn_graph(values))
    assert not links(learn_graph(values, sample_weight=np.arange(1000) < 500))


def test_few_rows_bring_a_warning(shop):
    with pytest.warns(UserWarning, match="10 rows are too few") as caught:
        learn_graph(shop[0].head(10))
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tiers": ["ads", "sale"]}, "`tiers` names 'sale'.*Did you mean 'sales'"),
        ({"required": "ad -> sales"}, "`required` names 'ad'"),
        ({"forbidden": [("ads", "sale")]}, "`forbidden` names 'sale'"),
        ({"required": "ads -> sales -> ads"}, "cycle: ads -> sales -> ads"),
        ({"required": "sales -> ads", "tiers": ["ads", "sales"]}, "cycle"),
        ({"required": "ads -> sales", "forbidden": "ads -> sales"}, "both required and forbidden"),
        ({"required": "ads -- sales", "forbidden": "ads -- sales"}, "both required and forbidden"),
        ({"alpha": 0}, "alpha"),
        ({"max_sets": 0}, "max_sets"),
        ({"test": "fisherz"}, "test must be"),
        ({"reference": "old"}, "neither y nor domain"),
        ({"domain": "seson"}, "Did you mean 'season'"),
        ({"groups": [1, 2]}, "groups has 2 values"),
    ],
)
def test_bad_options_are_named(shop, options, message):
    with pytest.raises(ValueError, match=message):
        learn_graph(shop[0], **options)


def test_an_empty_table_is_refused(shop):
    with pytest.raises(ValueError, match="no rows"):
        learn_graph(shop[0].head(0))
    with pytest.raises(ValueError, match="no columns"):
        learn_graph(pd.DataFrame(index=range(100)))


def test_an_effect_that_turns_around_between_the_samples_is_an_edge(flipped):
    assert links(learn_graph(flipped, domain="switch")) == {frozenset(("cause", "effect"))}
