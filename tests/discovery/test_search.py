"""The search, with d-separation in a known graph in place of the statistical test."""

from itertools import combinations, product

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skshift.discovery._directions import find_directions
from skshift.discovery._knowledge import Knowledge
from skshift.discovery._skeleton import Search
from skshift.discovery._tests import LABEL
from skshift.graph import CausalGraph


class Oracle:
    def __init__(self, truth, changed=None, answers=()):
        self.columns, self.is_new, self.answers = dict.fromkeys(truth.nodes), changed, dict(answers)
        self.truth = truth.to_networkx()
        self.truth.add_node(LABEL)
        self.truth.add_edges_from((LABEL, node) for node in changed or ())
        self.n_tests = 0

    def pvalue(self, a, b, given):
        self.n_tests += 1
        separated = nx.is_d_separator(self.truth, {a}, {b}, {*given, LABEL} - {a, b})
        return self.answers.get((a, b, *given), 0.5 * separated)

    def depends_locally(self, a, b, given, alpha):
        return False

    def dependence(self, a, b, given):
        return 10

    def association(self, a, b):
        return 0


def search(oracle, max_sets=None, **known):
    plan = Search(oracle, Knowledge(list(oracle.columns), **known), 0.05, max_sets, None, False)
    return find_directions(plan, *plan.find_skeleton())


@st.composite
def dags(draw):
    order = draw(st.permutations("abcde"))
    return CausalGraph([e for e in combinations(order, 2) if draw(st.booleans())], nodes=order)


def v_structures(graph):
    return {
        (frozenset((a, b)), node)
        for node in graph
        for a, b in combinations(graph.pred[node], 2)
        if not graph.has_edge(a, b) and not graph.has_edge(b, a)
    }


def expected_pattern(oracle, truth, allows=lambda edges: True):
    """Direct the edges on which all the equivalent graphs agree, by trying every graph."""
    agreed, roots = set(truth.edges), list(oracle.truth.out_edges(LABEL))
    for edges in product(*[(edge, edge[::-1]) for edge in truth.edges]):
        other = nx.DiGraph([*edges, *roots])
        same = v_structures(other) == v_structures(oracle.truth)
        if same and nx.is_directed_acyclic_graph(other) and allows(edges):
            agreed &= set(edges)
    return CausalGraph(agreed, nodes=truth.nodes, undirected_edges=set(truth.edges) - agreed)


@settings(max_examples=80)
@given(dags(), st.none() | st.sets(st.sampled_from("abcde")))
def test_perfect_tests_give_exactly_what_can_be_identified(truth, changed):
    oracle = Oracle(truth, changed)
    assert search(oracle) == expected_pattern(oracle, truth)


@settings(max_examples=80)
@given(dags(), st.integers(0, 5), st.integers(0, 5), st.data())
def test_knowledge_settles_all_that_follows_from_it(truth, first, second, data):
    tiers = [
        truth.nodes[: min(first, second)],
        truth.nodes[min(first, second) : max(first, second)],
    ]
    tiers.append(truth.nodes[max(first, second) :])
    required = [edge for edge in truth.edges if data.draw(st.integers(0, 4)) == 1]
    forbidden = [edge[::-1] for edge in truth.edges if data.draw(st.integers(0, 4)) == 1]
    tier = {node: i for i, nodes in enumerate(tiers) for node in nodes}

    def allows(edges):
        in_order = all(tier[a] <= tier[b] for a, b in edges)
        return in_order and set(required) <= set(edges) and not set(forbidden) & set(edges)

    oracle = Oracle(truth)
    found = search(oracle, tiers=tiers, required=required, forbidden=forbidden)
    assert found == expected_pattern(oracle, truth, allows)


def test_colliders_that_contradict_each_other_leave_their_edge_undirected():
    oracle = Oracle(CausalGraph("a -> b <- hidden -> c <- d"))
    del oracle.columns["hidden"]
    assert search(oracle) == CausalGraph("a -> b -- c <- d")


def test_a_dependence_too_weak_to_see_makes_no_collider():
    oracle = Oracle(CausalGraph("a -> b -> c"), answers={("a", "c"): 0.5})
    assert search(oracle) == CausalGraph("a -- b -- c")


def test_a_column_outside_the_tiers_cannot_lead_back_to_an_earlier_tier():
    oracle = Oracle(CausalGraph("late -> free -> early"))
    with pytest.raises(ValueError, match="cycle"):
        search(oracle, tiers=["early", "late"], required="late -> free -> early")
    found = search(Oracle(CausalGraph("early -> free <- late")), tiers=["early", "late"])
    assert found == CausalGraph("early -> free <- late")


def test_a_hub_costs_few_tests():
    truth = CausalGraph([("hub", f"leaf{i}") for i in range(16)])
    oracle = Oracle(truth)
    assert search(oracle) == CausalGraph(undirected_edges=truth.edges)
    assert oracle.n_tests < 1000  # every subset of the hub's neighbours would be 500,000


def test_a_limit_on_the_sets_bounds_the_work_and_loses_no_edge():
    truth = CausalGraph.from_tiers([list("abcd"), list("efgh"), "i"], independent=True)
    limited, unlimited = Oracle(truth), Oracle(truth)
    found = search(limited, max_sets=4)
    assert search(unlimited) == truth
    assert limited.n_tests < unlimited.n_tests / 3
    assert set(map(frozenset, found.edges + found.undirected_edges)) >= set(
        map(frozenset, truth.edges)
    )
