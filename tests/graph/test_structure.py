from itertools import combinations, pairwise, product

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skshift.graph import CausalGraph


@st.composite
def mixed_graphs(draw):
    order = draw(st.permutations(range(draw(st.integers(1, 5)))))
    kinds = {pair: draw(st.sampled_from(" ->")) for pair in combinations(order, 2)}
    return CausalGraph(
        [pair for pair, kind in kinds.items() if kind == ">"],
        nodes=sorted(order),
        undirected_edges=[pair for pair, kind in kinds.items() if kind == "-"],
    )


def v_structures(graph):
    linked = set(map(frozenset, graph.edges + graph.undirected_edges))
    return {
        (frozenset(pair), node)
        for node in graph.nodes
        for pair in combinations(graph.parents(node), 2)
        if frozenset(pair) not in linked
    }


def orientations_by_brute_force(graph):
    choices = product(*[(edge, edge[::-1]) for edge in graph.undirected_edges])
    acyclic = {
        CausalGraph(edges, nodes=graph.nodes)
        for edges in (graph.edges + list(choice) for choice in choices)
        if nx.is_directed_acyclic_graph(nx.DiGraph(edges))
    }
    return {g for g in acyclic if v_structures(g) == v_structures(graph)} or acyclic


@settings(max_examples=60, derandomize=True, deadline=None)
@given(mixed_graphs())
def test_queries_agree_with_networkx_and_come_in_causal_order(graph):
    oracle = nx.DiGraph(graph.edges)
    oracle.add_nodes_from(graph.nodes)

    def ordered(nodes):
        return tuple(sorted(nodes, key=graph.nodes.index))

    assert all(ordered(edge) == edge for edge in graph.edges)
    assert graph.sinks == ordered(n for n in oracle if not oracle.out_degree(n))
    for node in graph.nodes:
        assert graph.parents(node) == ordered(oracle.predecessors(node))
        assert graph.children(node) == ordered(oracle.successors(node))
        assert graph.ancestors(node) == ordered(nx.ancestors(oracle, node))
        assert graph.descendants(node) == ordered(nx.descendants(oracle, node))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(mixed_graphs(), st.integers(1, 8))
def test_orientations_agree_with_brute_force(graph, limit):
    expected = orientations_by_brute_force(graph)
    everything, exhaustive = graph.orientations(len(expected))
    assert exhaustive
    assert set(everything) == expected
    some, exhaustive = graph.orientations(limit, seed=limit)
    assert exhaustive == (len(expected) <= limit)
    assert len(some) == len(set(some) & expected) == min(limit, len(expected))


@pytest.mark.parametrize(
    ("text", "count"),
    [("a -- b -- c", 3), ("a -- b -- c -- d -- a", 14), ("a -> b -- c <- d", 2)],
)
def test_a_v_structure_is_added_only_where_it_cannot_be_avoided(text, count):
    assert len(CausalGraph(text).orientations()[0]) == count


def test_large_tiers_give_a_seeded_sample_that_turns_every_edge():
    graph = CausalGraph.from_tiers([range(50), range(50, 100)])
    sample, exhaustive = graph.orientations(24, seed=1)
    assert not exhaustive
    assert len(set(sample)) == 24
    assert {edge for each in sample for edge in each.edges} == {
        *graph.edges,
        *graph.undirected_edges,
        *(edge[::-1] for edge in graph.undirected_edges),
    }
    assert graph.orientations(2, seed=1) == graph.orientations(2, seed=1)
    assert graph.orientations(2, seed=1) != graph.orientations(2, seed=2)


def test_orientations_keep_blocks_and_lone_nodes():
    blocks = {"k": ["a", "b"]}
    found, _ = CausalGraph("k -- y; z", blocks=blocks).orientations()
    assert set(found) == {CausalGraph(text, blocks=blocks) for text in ("k -> y; z", "y -> k; z")}


def test_a_chain_of_thousands_needs_no_recursion():
    graph = CausalGraph(pairwise(range(3000)))
    assert graph.ancestors(2999) == tuple(range(2999))
    assert graph.descendants(0) == tuple(range(1, 3000))


def test_an_unknown_node_or_limit_is_named():
    with pytest.raises(ValueError, match="Did you mean 'wage'"):
        CausalGraph("job -> wage").parents("wages")
    with pytest.raises(ValueError, match="limit"):
        CausalGraph("job -- wage").orientations(0)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.permutations(range(7)), st.sets(st.sampled_from(list(combinations(range(7), 2)))))
def test_the_next_node_is_the_first_written_whose_parents_are_placed(written, edges):
    placed = []
    while len(placed) < 7:
        waiting = {effect for cause, effect in edges if cause not in placed}
        placed.append(next(node for node in written if node not in {*placed, *waiting}))
    assert CausalGraph(edges, nodes=written).nodes == tuple(placed)


def test_ancestry_in_dense_tiers_is_every_earlier_or_later_tier():
    graph = CausalGraph.from_tiers([range(k, k + 30) for k in range(0, 150, 30)], independent=True)
    for node in graph.nodes:
        first = node - node % 30
        assert graph.ancestors(node) == tuple(range(first))
        assert graph.descendants(node) == tuple(range(first + 30, 150))
