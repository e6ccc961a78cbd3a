import copy
import pickle

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest

from skshift.graph import CausalGraph, read_graph

PAIRS = [("a", "b"), ("b", "c"), ("a", "c")]
TABLE = pd.DataFrame(PAIRS, columns=["cause", "effect"])


@pytest.mark.parametrize(
    "form",
    [
        PAIRS,
        PAIRS + PAIRS,
        set(PAIRS),
        np.array(PAIRS),
        TABLE,
        TABLE[["effect", "cause"]],
        TABLE.set_axis(["from", "to"], axis=1),
        pl.DataFrame(TABLE.to_dict("list")),
        nx.DiGraph(PAIRS),
        nx.MultiDiGraph(PAIRS + PAIRS),
        "a -> b -> c; a -> c",
        "\n  a->b\r\n  b --> c;\n  c <- a\n",
        "a → b → c ← a",
        "ordered",
        CausalGraph(PAIRS),
    ],
)
def test_every_form_gives_the_same_graph(form):
    graph = read_graph(form, ["a", "b", "c"])
    assert graph.nodes == ("a", "b", "c")
    assert graph.edges == sorted(PAIRS)
    assert {type(node) for node in graph.nodes} == {str}


def test_text_keeps_spaces_hyphens_lone_nodes_and_undirected_edges():
    graph = CausalGraph("Auth Service -> hours-per-week -- net pay; lone one")
    assert graph.nodes == ("Auth Service", "hours-per-week", "net pay", "lone one")
    assert graph.edges == [("Auth Service", "hours-per-week")]
    assert graph.undirected_edges == [("hours-per-week", "net pay")]


def test_networkx_keeps_isolated_nodes():
    graph = nx.DiGraph(PAIRS)
    graph.add_node("lone")
    assert read_graph(graph, ["lone", *"abcd"]).nodes == ("a", "b", "c", "lone")


def test_digits_are_positions_only_when_the_columns_are_integers():
    written = CausalGraph("2 -> 0 -- rest", blocks={"rest": ["1", 3]})
    assert read_graph(written, range(4)) == CausalGraph(
        [(2, 0)], undirected_edges=[(0, "rest")], blocks={"rest": [1, 3]}
    )
    assert read_graph("2 -> 0", ["0", "2"]).edges == [("2", "0")]


def test_text_finds_a_column_with_outer_spaces():
    assert read_graph("a -> b", ["a", " b"]).edges == [("a", " b")]


def test_ordered_keeps_a_single_column():
    assert read_graph("ordered", ["a"]).nodes == ("a",)


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ("c -> income; a -> b -> c -> a", "cycle: c -> a -> b -> c"),
        ("a -> a", "cycle: a -> a"),
        ("a -> incme", "incme.*income"),
        (CausalGraph("k -> a", blocks={"k": ["b", "incom"]}), "incom.*income"),
        ("a -> ", "lacks a name"),
        ("a <-> b", "a -- b"),
        ("a -- a", "to itself"),
        ("a -> b; b -- a", "also directed"),
        ("", "no nodes"),
        ([], "no nodes"),
        (["ab"], "not a pair"),
        ([("a", "b", "c")], "not a pair"),
        ([{"a", "b"}], "not a pair"),
        ([("a", ["b", "c"])], "cannot be a column's name"),
        (pd.DataFrame([["a", "b"], ["c", None]]), "cannot be a column's name"),
        (pd.DataFrame(np.eye(3)), "two columns"),
        (nx.Graph(PAIRS), "undirected networkx"),
        ({"a": ["b"]}, "got a dict"),
        (3, "pairs"),
    ],
)
def test_a_bad_graph_is_refused_with_its_cause(form, message):
    with pytest.raises(ValueError, match=message):
        read_graph(form, ["a", "b", "c", "income"])


def test_a_block_is_one_node():
    graph = read_graph(CausalGraph("k -> y", blocks={"k": ["a", "b"]}), "yab")
    assert (graph.nodes, graph.columns) == (("k", "y"), ("a", "b", "y"))
    assert (graph.members("k"), graph.members("y")) == (("a", "b"), ("y",))
    with pytest.raises(ValueError, match="column of the block 'k'"):
        graph.parents("a")


@pytest.mark.parametrize(
    ("blocks", "message"),
    [
        ({"k": []}, "no columns"),
        ({"k": ["a", "y"]}, "'y' appears in the block 'k'"),
        ({"k": ["a"], "m": ["a"]}, "block 'm' and also in the block 'k'"),
        ({"k": ["k", "a"]}, "name of its own"),
        (["a", "b"], "must map"),
    ],
)
def test_a_column_belongs_to_one_node(blocks, message):
    with pytest.raises(ValueError, match=message):
        CausalGraph("k -> y", blocks=blocks)


def test_tiers_leave_the_order_within_a_tier_open():
    tiers = [["a", "b"], "mid", ("y",)]
    directed = "a -> mid; b -> mid; a -> y; b -> y; mid -> y"
    assert CausalGraph.from_tiers(tiers) == CausalGraph(f"{directed}; b -- a")
    assert CausalGraph.from_tiers(tiers, independent=True) == CausalGraph(directed)


def test_named_tiers_are_blocks():
    graph = CausalGraph.from_tiers({"k": pd.Index(["a", "b"]), "m": "c", "y": ["y"]})
    assert graph.edges == [("k", "m"), ("k", "y"), ("m", "y")]
    assert graph.blocks == {"k": ("a", "b"), "m": ("c",)}


@pytest.mark.parametrize(
    ("tiers", "options", "message"),
    [
        ([["a", "b"], "a"], {}, "'a' is in tiers twice"),
        ("a -> b", {}, "list of groups"),
        ({"a", "b"}, {}, "list of groups"),
        ({"k": ["a", "b"]}, {"independent": True}, "as a list"),
    ],
)
def test_bad_tiers_are_refused(tiers, options, message):
    with pytest.raises(ValueError, match=message):
        CausalGraph.from_tiers(tiers, **options)


@pytest.mark.parametrize(
    "trip",
    [
        copy.deepcopy,
        CausalGraph,
        lambda graph: pickle.loads(pickle.dumps(graph)),
        lambda graph: CausalGraph(graph.to_networkx()),
        lambda graph: eval(repr(graph)),
    ],
)
def test_a_graph_survives_a_round_trip(trip):
    graph = CausalGraph("k -> y -- z; lone", blocks={"k": ["a", "b"]})
    assert trip(graph) == graph
    assert hash(trip(graph)) == hash(graph)
    assert trip(graph).nodes == graph.nodes


def test_graphs_differ_by_content_and_not_by_the_order_of_writing():
    assert CausalGraph("a -> c; b -> c") == CausalGraph("b -> c; a -> c")
    texts = ["a -> b", "b -> a", "a -- b", "a; b", "a -> b; c"]
    graphs = [*map(CausalGraph, texts), CausalGraph("a -> b", blocks={"a": "x"})]
    assert len(set(graphs)) == len(graphs)


def test_a_graph_cannot_be_changed():
    graph = CausalGraph("k -> y", blocks={"k": ["a", "b"]})
    graph.edges.clear()
    graph.blocks.clear()
    with pytest.raises(AttributeError):
        graph.nodes = ()
    assert (graph.edges, graph.columns) == ([("k", "y")], ("a", "b", "y"))
