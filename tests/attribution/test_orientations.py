import numpy as np
import pytest

from skshift import CausalGraph, DistributionChangeAttributor, MechanismChangeDetector


def test_ranges_span_the_fits_of_each_orientation(chain):
    X, y = chain(2000, shifts=(1, 0, 1))
    why = DistributionChangeAttributor("a -- b; a -> c; b -> c").fit(X, y)
    found = why.orientations_
    assert (found.n_orientations, found.exhaustive) == (2, True)
    assert set(found.settle_first) == {"a", "b"}
    alone = [DistributionChangeAttributor(g).fit(X, y).attributions_ for g in found.graphs]
    table = why.summary().loc[list("abc")]
    np.testing.assert_allclose(
        table["min"], np.min([a[list("abc")] for a in alone], axis=0), atol=0.01
    )
    np.testing.assert_allclose(
        table["max"], np.max([a[list("abc")] for a in alone], axis=0), atol=0.01
    )
    assert table.holds[["b", "c"]].tolist() == [False, True]
    assert ((table.low <= [1, 0, 1]) & (table.high >= [1, 0, 1])).all()
    np.testing.assert_allclose(why.transform(X[y == 1]).mean(), why.attributions_, atol=0.03)


def test_a_node_counts_as_changed_only_if_it_did_in_every_orientation(chain):
    changed = MechanismChangeDetector("a -- b; b -> c").fit(*chain(shifts=(1, 0, 0))).changed_
    assert changed.to_dict() == {"a": True, "b": False, "c": False}


def test_a_large_tier_is_covered_by_a_stated_sample(chain):
    X, y = chain(300)
    X = X.assign(d=X.a[::-1].to_numpy(), e=X.b.sample(frac=1, random_state=0).to_numpy())
    graph = CausalGraph.from_tiers([["a", "b", "d", "e"], "c"])
    found = DistributionChangeAttributor(graph, max_orientations=4).fit(X, y).orientations_
    assert (found.n_orientations, found.exhaustive) == (4, False)


def test_a_learned_graph_attributes_the_change(chain):
    why = DistributionChangeAttributor("learn", target="c").fit(*chain(3000))
    assert why.graph_.to_networkx().to_undirected().number_of_edges() == 2
    assert why.attributions_.to_dict() == pytest.approx({"a": 1, "b": 0, "c": 0.5}, abs=0.1)
