"""The attributions against their definition."""

from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from skshift import CausalGraph, DistributionChangeAttributor, datasets, stack_samples
from skshift.statistics import Exceedance, Quantile, Share

TRIANGLE = "a -> b -> c; a -> c"


def attribute(X, y, graph="a -> b -> c", **options):
    return DistributionChangeAttributor(graph, **options).fit(X, y)


def tables(seed, n_rows=1500):
    """Three categorical columns with a random joint distribution."""
    rng = np.random.default_rng(seed)
    cells = list(product("xyz", "pq", (0, 1, 5)))
    chosen = rng.choice(len(cells), n_rows, p=rng.dirichlet(np.full(len(cells), 8)))
    return pd.DataFrame([cells[k] for k in chosen], columns=list("abc"))


def brute_force(old, new, statistic):
    """Average each switch over every order, with mechanisms counted in cells."""

    def distribution(switched):
        a, b, c = (new if node in switched else old for node in "abc")
        first = a.a.value_counts(normalize=True)
        second = b.groupby("a").b.value_counts(normalize=True)
        third = c.groupby(["a", "b"]).c.value_counts(normalize=True)
        joint = pd.Series({k: first[k[0]] * second[k[:2]] * p for k, p in third.items()})
        return joint.groupby(level=2).sum()

    values = {}
    for switched in product((False, True), repeat=3):
        nodes = frozenset(node for node, on in zip("abc", switched, strict=True) if on)
        values[nodes] = statistic(distribution(nodes), distribution(()))
    shapley = pd.Series(0.0, list("abc"))
    for order in permutations("abc"):
        for k, node in enumerate(order):
            shapley[node] += (values[frozenset(order[: k + 1])] - values[frozenset(order[:k])]) / 6
    return shapley


def law(p):
    return stats.rv_discrete(values=(p.index, p / p.sum()))


@pytest.mark.parametrize("method", ["auto", "simulation", "robust"])
@pytest.mark.parametrize(
    ("statistic", "exact", "tolerance"),
    [
        ("mean", lambda p, _: law(p).mean(), 0.002),
        ("variance", lambda p, _: law(p).var(), 0.02),
        ("std", lambda p, _: law(p).std(), 0.005),
        ("skew", lambda p, _: law(p).stats(moments="s"), 0.01),
        ("kl", stats.entropy, 0.003),
        (Exceedance(0.5), lambda p, _: 1 - p[0], 0.002),
        (Share(5), lambda p, _: p[5], 0.002),
    ],
)
def test_attributions_agree_with_brute_force(method, statistic, exact, tolerance):
    old, new = tables(1), tables(2)
    why = attribute(
        *stack_samples(old, new), TRIANGLE, statistic=statistic, players="all", method=method
    )
    np.testing.assert_allclose(why.attributions_, brute_force(old, new, exact), atol=tolerance)


@settings(max_examples=8)
@given(st.integers(0, 10_000))
def test_attributions_sum_to_the_change_and_reverse_with_the_samples(seed):
    X, y = stack_samples(tables(seed), tables(seed + 1))
    forward = attribute(X, y, TRIANGLE, players="all", interval=None)
    assert forward.attributions_.sum() == pytest.approx(forward.observed_change_, abs=0.005)
    backward = attribute(X, y, TRIANGLE, players="all", interval=None, reference=1)
    np.testing.assert_allclose(backward.attributions_, -forward.attributions_, atol=1e-9)


def test_the_change_of_a_node_declared_invariant_stays_unexplained(chain):
    X, y = chain(2000, shifts=(0.3, 0, -0.8))
    own = X.c - X.b
    why = attribute(X, y, invariant=["a", "b"], players="all")
    assert why.attributions_["c"] == pytest.approx(
        own[y == 1].mean() - own[y == 0].mean(), abs=0.02
    )
    assert why.unexplained_ == pytest.approx(X.b[y == 1].mean() - X.b[y == 0].mean(), abs=0.02)


def test_a_node_that_does_not_reach_the_target_gets_nothing(chain):
    why = attribute(*chain(shifts=(1, 1, 1)), target="b", players="all")
    assert why.attributions_["c"] == 0
    assert why.intervals_.loc["c"].isna().all()
    assert why.detector_.changed_["c"]


def test_interchangeable_mechanisms_get_equal_shares():
    rng = np.random.default_rng(0)
    halves = [rng.normal(mean, 1, (2, 500)) for mean in (1, 2)]
    old, new = (pd.DataFrame({"a": np.r_[p, q], "b": np.r_[q, p]}) for p, q in halves)
    X, y = stack_samples(old, new)
    why = attribute(X.assign(c=X.a * X.b), y, "a -> c; b -> c")
    assert why.attributions_["a"] == pytest.approx(why.attributions_["b"], rel=2e-3)
    assert why.attributions_["c"] == 0


def test_attributions_add_across_statistics(chain):
    why = attribute(*chain(), statistic=np.mean, players="all", interval=None)
    both = why.explain(lambda values: np.mean(values) + 2 * np.var(values)).attributions_
    np.testing.assert_allclose(both, why.attributions_ + 2 * why.explain(np.var).attributions_)


@pytest.mark.parametrize(
    ("statistic", "function"),
    [
        ("median", np.median),
        (Quantile(0.9), lambda v: np.quantile(v, 0.9)),
        ("skew", stats.skew),
        ("std", np.std),
        (Exceedance(1), lambda v: np.mean(v > 1)),
    ],
)
def test_a_named_statistic_equals_its_function(chain, statistic, function):
    X, y = chain()
    named = attribute(X, y, statistic=statistic, players="all", method="simulation")
    assert named.observed_change_ == pytest.approx(function(X.c[y == 1]) - function(X.c[y == 0]))
    np.testing.assert_allclose(
        named.attributions_, named.explain(function).attributions_, atol=0.02
    )


@pytest.mark.parametrize("method", ["auto", "simulation", "robust"])
def test_the_row_count_plays_in_a_sum(chain, method):
    X, y = chain(1000, shifts=(1, 0, 0))
    X, y = X[400:] + 10, y[400:]
    why = attribute(X, y, statistic="sum", method=method)
    assert why.observed_change_ == pytest.approx(X.c[y == 1].sum() - X.c[y == 0].sum())
    assert why.attributions_["(row count)"] == pytest.approx(400 * 10.5, rel=0.02)
    assert why.attributions_["a"] == pytest.approx(800, rel=0.15)
    assert why.summary().status["(row count)"] == "changed"
    assert list(why.transform(X).columns) == list("abc")


def test_sampled_coalitions_are_close_and_keep_the_sum():
    data = datasets.make_random_graph(9, 7, n_rows=1000)
    options = {"players": "detected", "n_draws": 4096}
    exact = attribute(data.X, data.y, data.graph, interval=None, **options)
    sampled = attribute(data.X, data.y, data.graph, max_coalitions=40, **options)
    assert not sampled.attributions_.equals(exact.attributions_)
    assert sampled.attributions_.sum() == pytest.approx(exact.attributions_.sum())
    assert (sampled.attributions_ - exact.attributions_).abs().sum() < 0.02 * exact.observed_change_


@pytest.mark.parametrize("players", ["auto", "detected"])
def test_many_undetected_shifts_widen_the_players(players):
    rng, y = np.random.default_rng(0), np.repeat([0, 1], 1000)
    noise = rng.normal(size=(1000, 8))
    X = pd.DataFrame(np.vstack([noise, rng.permutation(noise) + 0.06])).add_prefix("x")
    graph = [(name, "total") for name in X]
    why = attribute(X.assign(total=X.sum(axis=1)), y, graph, players=players)
    assert not why.detector_.changed_.any()
    assert abs(why.unexplained_) < 0.3 * why.observed_change_


def test_a_known_formula_is_used_and_gets_nothing():
    rng, y = np.random.default_rng(0), np.repeat([0, 1], 2000)
    X = pd.DataFrame({"price": rng.uniform(1, 2 + y), "units": rng.poisson(3 + y)})
    X = X.assign(revenue=np.maximum(X.price**X.units, 4), big=lambda t: t.revenue > 10)
    rules = {"revenue": lambda p: np.maximum(p.price**p.units, 4), "big": lambda p: p.revenue > 10}
    graph = "price -> revenue -> big; units -> revenue"
    why = attribute(X, y, graph, mechanisms=rules, players="all")
    assert (why.attributions_[["revenue", "big"]] == 0).all()
    assert abs(why.unexplained_) < 0.02


def test_another_question_fits_nothing_again(chain):
    calls = []

    def formula(parents):
        calls.append(len(parents))
        return parents.a

    X, y = chain(601)
    why = attribute(X, y, mechanisms={"b": formula})
    calls.clear()
    other = why.explain("median", target="b")
    assert not {601, 1202} & set(calls)
    fresh = attribute(X, y, mechanisms={"b": formula}, statistic="median", target="b")
    pd.testing.assert_frame_equal(other.summary(), fresh.summary())
    assert (why.target_, why.statistic_.name) == ("c", "mean")


@pytest.mark.parametrize("method", ["auto", "simulation", "robust"])
def test_a_block_plays_as_one_mechanism(method):
    rng, y = np.random.default_rng(0), np.repeat([0, 1], 3000)
    root, shared = rng.normal(0.3 * y), rng.normal(size=len(y))
    # Only the dependence between p and q changes, which neither shows alone.
    p, q = root + shared, root + np.where(y, 0.6, -0.3) * shared
    q += np.where(y, 0.8, np.sqrt(0.91)) * rng.normal(size=len(y))
    X = pd.DataFrame({"root": root, "p": p, "q": q, "t": p * q + rng.normal(size=len(y))})
    graph = CausalGraph("root -> pair -> t", blocks={"pair": ["p", "q"]})
    found = attribute(X, y, graph, method=method).attributions_
    assert found.to_dict() == pytest.approx({"root": 0.09, "pair": 0.9, "t": 0}, abs=0.12)


def test_without_a_graph_the_other_columns_are_one_player(chain):
    X, y = chain(3000, shifts=(0.5, 0.5, 0.5))
    moved = X[y == 1].mean() - X[y == 0].mean()
    expected = {"(other columns)": moved.b, "c": moved.c - moved.b}
    assert attribute(X, y, None).attributions_.to_dict() == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize(
    "name", ["counts", "money", "products", "convex", "thresholds", "mediators"]
)
def test_generated_cases_are_recovered(name):
    data = getattr(datasets, f"make_{name}")(10_000)
    why, truth = attribute(data.X, data.y, data.graph), data.attributions()
    margins = (why.intervals_.high - why.intervals_.low).fillna(0) / 2
    assert (why.attributions_ - truth).abs().le(1.6 * margins).all()
    assert margins.sum() < 0.25 * truth.abs().sum()
