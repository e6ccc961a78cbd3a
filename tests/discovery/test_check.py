from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skshift.discovery import check_graph
from skshift.discovery._implied import implied_claims
from skshift.graph import CausalGraph


@given(st.lists(st.sampled_from("  ->"), min_size=10, max_size=10))
def test_each_claim_holds_in_every_orientation(kinds):
    pairs = list(zip(combinations(range(5), 2), kinds, strict=True))
    directed, undirected = ([pair for pair, kind in pairs if kind == k] for k in ">-")
    graph = CausalGraph(directed, nodes=range(5), undirected_edges=undirected)
    claims = implied_claims(graph)
    for each in graph.orientations(200)[0]:
        oracle = each.to_networkx()
        assert all(nx.is_d_separator(oracle, {a}, {b}, set(given)) for a, b, given, _ in claims)
    if not undirected:
        assert len(claims) == kinds.count(" ")


def test_a_true_graph_gives_an_empty_table_with_its_columns(shop):
    X, truth = shop
    table = check_graph(truth, X.assign(unread=[[]] * len(X)))
    assert table.empty
    assert list(table) == [
        "first",
        "second",
        "given",
        "pvalue",
        "adjusted_pvalue",
        "edge",
        "directed",
    ]
    assert table.attrs["n_tests"] == 6
    assert check_graph("ordered", X).attrs["n_tests"] == 0


@pytest.mark.parametrize("removed", range(4))
def test_every_finding_points_to_the_removed_edge(shop, removed):
    X, truth = shop
    edges = CausalGraph(truth).edges
    edge = edges.pop(removed)
    table = check_graph(CausalGraph(edges, nodes=X.columns), X)
    assert {table["first"][0], table["second"][0]} == set(edge)
    assert all(set(found) == set(edge) for found in table["edge"])
    assert table["edge"][0] == edge or not table["directed"][0]
    assert table["pvalue"].is_monotonic_increasing
    assert table["adjusted_pvalue"][0] == pytest.approx(
        table.attrs["n_tests"] * table["pvalue"][0], abs=0
    )


def test_a_mend_is_directed_only_when_something_settles_it(shop, shifted):
    table = check_graph("season -> visits; ads", shop[0])
    assert (table["edge"][0], table["directed"][0]) == (("ads", "visits"), True)
    table = check_graph("sales; season -> visits <- ads", shop[0])
    assert (table["edge"][0], table["directed"][0]) == (("visits", "sales"), True)
    assert not check_graph("a; b", shifted[0])["directed"][0]


def test_the_mend_is_the_direct_cause_even_where_a_remoter_one_shows_more():
    root, a, b = np.random.default_rng(0).normal(size=(3, 3000))
    a = root + 0.2 * a
    table = check_graph("0 -> 1; 2", np.c_[root, a, a + b])
    assert (table["first"][0], table["second"][0]) == (0, 2)
    assert [set(edge) for edge in table["edge"]] == [{1, 2}, {1, 2}]


def test_findings_past_the_smallest_float_are_still_ranked():
    X = np.random.default_rng(0).normal(size=(20_000, 4))
    X[:, 1] += 0.6 * X[:, 0]
    X[:, 3] += 2 * X[:, 2]
    table = check_graph("0; 1; 2; 3", X)
    assert table["pvalue"].tolist() == [0, 0]
    assert table["edge"].tolist() == [(2, 3), (0, 1)]


def test_a_changed_mechanism_is_no_finding(shifted):
    X, y = shifted
    assert len(check_graph("a; b", X)) == 1
    assert check_graph("a; b", X, y).empty
    assert check_graph("a; b", X.assign(week=y), domain="week", test="kci").empty


def test_an_exact_identity_is_no_finding(identity):
    assert check_graph("weather -> a -> total -> cost; weather -> b -> total", identity).empty


def test_groups_reach_the_tests(clustered):
    X, groups = clustered
    assert len(check_graph("0; 1", X, time=None)) == 1
    assert check_graph("0; 1", X, groups=groups, time=None).empty


def test_blocks_are_tested_by_column_and_mended_by_node(shop):
    blocks = {"market": ["season", "ads"]}
    assert check_graph(CausalGraph("market -> visits -> sales", blocks=blocks), shop[0]).empty
    table = check_graph(CausalGraph("market -> sales -> visits", blocks=blocks), shop[0])
    assert set(table["first"]) == {"season", "ads"}
    assert set(table["edge"]) == {("market", "visits")}


def test_undirected_edges_are_checked_as_any_of_their_orientations(shop):
    assert check_graph("ads -- visits -- sales", shop[0]).empty
    table = check_graph("ads -- visits -- season", shop[0])
    assert set(table["edge"][0]) == {"ads", "season"}


def test_jobs_do_not_change_the_table(shop):
    graph = "season -> visits; ads; sales -> sold_out"
    pd.testing.assert_frame_equal(
        check_graph(graph, shop[0], n_jobs=2), check_graph(graph, shop[0])
    )


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        ("ads -> sale", {}, "Did you mean 'sales'"),
        ("ads -> sales", {"alpha": 2}, "alpha"),
        ("ads -> sales", {"correction": "sidak"}, "correction"),
    ],
)
def test_bad_input_is_named(shop, graph, options, message):
    with pytest.raises(ValueError, match=message):
        check_graph(graph, shop[0], **options)


def test_a_dependence_that_cancels_over_all_rows_is_found(flipped):
    assert set(check_graph("switch -> effect; cause", flipped)["edge"][0]) == {"cause", "effect"}
    assert len(check_graph("cause; effect", flipped, domain="switch")) == 1
