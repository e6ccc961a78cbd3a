import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import rel_entr

from skshift.datasets import make_linear_shift, make_random_graph
from skshift.datasets._laws import Family, Normal, ZeroInflated
from skshift.datasets._model import Equation, StructuralModel
from skshift.datasets._truth import true_attributions


def normal_kl(shift, ratio):
    return (ratio**2 + shift**2 - 1) / 2 - np.log(ratio)


def divergence(root, child):
    equations = Equation("a", root, changed=True), Equation("b", child, ("a",))
    return true_attributions(StructuralModel(equations), "kl")[0]


def test_divergence_of_shifted_normals_matches_the_closed_form():
    data = make_linear_shift(1, shift=0.8, n_nodes=4, random_state=1)
    assert len(data.changed) > 1
    assert_allclose(
        true_attributions(data._model, "kl"), data.attributions("kl")[data.changed], rtol=3e-3
    )


def test_divergence_reaches_the_tails_of_a_wider_distribution():
    found = divergence(lambda new: Normal(0.0, 1 + 0.5 * new), lambda _, a: Normal(a, 0.1))
    assert found == pytest.approx(normal_kl(0, np.sqrt(2.26 / 1.01)), rel=5e-3)


def test_divergence_of_counts_is_that_of_their_probabilities():
    found = divergence(
        lambda new: Family(stats.poisson, 12 if new else 6),
        lambda _, a: Family(stats.binom, a, 0.5),
    )
    assert found == pytest.approx(6 * np.log(2) - 3, rel=3e-3)


def test_divergence_counts_an_atom_at_zero_and_the_amounts_beside_it():
    def spend(new):
        return ZeroInflated(0.3 if new else 0.5, Family(stats.lognorm, 1, scale=np.exp(0.5 * new)))

    found = true_attributions(StructuralModel((Equation("a", spend, changed=True),)), "kl")
    expected = rel_entr([0.3, 0.7], [0.5, 0.5]).sum() + 0.7 * normal_kl(0.5, 1)
    assert found[0] == pytest.approx(expected, rel=3e-3)


def test_reused_draws_equal_fresh_ones():
    model = make_random_graph(12, 5, n_rows=1)._model
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(12, 20))
    coalitions = [[node for node in model.changed if rng.random() < 0.5] for _ in range(20)]
    for coalition, (reused, _) in zip(coalitions, model.simulate(coalitions, scores), strict=True):
        fresh, _ = next(model.simulate([coalition], scores))
        assert_array_equal(list(reused.values()), list(fresh.values()))
