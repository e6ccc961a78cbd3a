from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from skshift._shapley import plan_coalitions


def shapley(plan, game):
    return plan.coefficients @ game(plan.coalitions)


def brute_force(game, n_players):
    """Average each player's marginal contribution over every order of arrival."""
    orders = list(permutations(range(n_players)))
    total = np.zeros(n_players)
    for order in orders:
        present = np.zeros((1, n_players), dtype=bool)
        for player in order:
            before = game(present)[0]
            present[0, player] = True
            total[player] += game(present)[0] - before
    return total / len(orders)


def table_game(n_players, seed):
    table = np.random.default_rng(seed).normal(size=2**n_players)
    return lambda coalitions: table[coalitions @ 2 ** np.arange(n_players)]


def team_game(n_players, n_teams, largest):
    """A game in which complete teams earn a prize; they share it equally."""
    rng = np.random.default_rng(0)
    sizes = rng.integers(1, largest + 1, n_teams)
    teams = np.array([rng.permutation(n_players) < size for size in sizes], float)
    prizes = rng.normal(size=n_teams)
    return lambda c: (c @ teams.T == sizes) @ prizes, prizes / sizes @ teams


@pytest.mark.parametrize("n_players", range(1, 7))
def test_exact_values_agree_with_brute_force(n_players):
    plan, game = plan_coalitions(n_players, 2**n_players, 0), table_game(n_players, 1)
    assert plan.exact
    assert_allclose(shapley(plan, game), brute_force(game, n_players))
    assert_array_equal(plan.sampling_variance(game(plan.coalitions)), 0)


def test_no_players_share_nothing():
    plan = plan_coalitions(0, 100, 0)
    assert plan.coalitions.shape == (1, 0)
    assert (plan.coefficients @ np.array([3.0])).shape == (0,)
    assert plan.sampling_variance(np.array([3.0])).shape == (0,)


def test_null_player_gets_nothing_and_twins_get_the_same():
    def game(c):
        return np.exp(c[:, 0] + 1.0 * c[:, 1]) * (1 + c[:, 2])

    first, twin, _, null = shapley(plan_coalitions(4, 16, 0), game)
    assert first == pytest.approx(twin)
    assert null == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("budget", [60, 256])
def test_values_of_a_sum_of_games_add_up(budget):
    plan, a, b = plan_coalitions(8, budget, 0), table_game(8, 1), table_game(8, 2)
    both = shapley(plan, lambda c: a(c) + 2 * b(c) + 7)
    assert_allclose(both, shapley(plan, a) + 2 * shapley(plan, b))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(1, 14), st.integers(0, 600), st.integers(0, 100))
def test_plan_is_distinct_within_budget_and_efficient(n_players, spare, seed):
    budget = 4 * n_players + 2 + spare
    plan = plan_coalitions(n_players, budget, seed)
    coalitions = plan.coalitions
    assert len(np.unique(coalitions, axis=0)) == len(coalitions)
    assert min(budget - 1, 2**n_players) <= len(coalitions) <= budget
    assert not coalitions[0].any()
    assert coalitions[-1].all()
    values = np.random.default_rng(seed).normal(size=(len(coalitions), 3))
    assert_allclose((plan.coefficients @ values).sum(axis=0), values[-1] - values[0])
    assert (plan.sampling_variance(values[:, 0]) >= 0).all()


@pytest.mark.parametrize("n_players", [9, 40, 500])
def test_sampling_is_exact_for_pairwise_interactions(n_players):
    game, truth = team_game(n_players, 60, largest=2)
    plan = plan_coalitions(n_players, 4 * n_players + 2, 0)
    assert not plan.exact
    assert_allclose(shapley(plan, game), truth, atol=1e-9)
    assert_allclose(plan.sampling_variance(game(plan.coalitions)), 0, atol=1e-15)


def test_sampled_values_approach_the_exact_ones():
    game = table_game(10, 0)
    exact = shapley(plan_coalitions(10, 1024, 0), game)
    errors = [
        np.abs(shapley(plan_coalitions(10, budget, 0), game) - exact).max()
        for budget in (100, 500, 1022)
    ]
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] < 0.005


@pytest.mark.parametrize(
    ("n_players", "budget", "excess"),
    [(10, 42, 1.6), (10, 700, 1.2), (25, 102, 3), (25, 600, 1.3)],
)
def test_sampling_variance_covers_the_real_error(n_players, budget, excess):
    game, truth = team_game(n_players, 80, largest=5)
    errors, variances = [], []
    for seed in range(60):
        plan = plan_coalitions(n_players, budget, seed)
        errors.append(shapley(plan, game) - truth)
        variances.append(plan.sampling_variance(game(plan.coalitions)))
    assert 0.9 < np.mean(variances) / np.mean(np.square(errors)) < excess
    assert np.mean(np.abs(errors) < 1.96 * np.sqrt(variances)) > 0.9


def test_seed_alone_decides_the_sample():
    first, again, other = (plan_coalitions(20, 200, seed) for seed in (1, 1, 2))
    assert_array_equal(first.coefficients, again.coefficients)
    assert not np.array_equal(first.coalitions, other.coalitions)


@pytest.mark.parametrize(("n_players", "needed"), [(3, 8), (100, 402)])
def test_too_small_a_budget_is_refused_with_the_way_out(n_players, needed):
    with pytest.raises(ValueError, match=f"max_coalitions.*at least {needed}"):
        plan_coalitions(n_players, needed - 1, 0)
