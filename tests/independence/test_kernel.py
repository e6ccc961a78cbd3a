from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from skshift._data import read_columns
from skshift._independence._kernel import kernel_pvalue
from skshift._independence._kernel_null import MAX_ROWS


def pvalue(a, b, *given, **options):
    columns = list(read_columns(pd.DataFrame(dict(enumerate((a, b, *given))))).values())
    return kernel_pvalue(columns[0], columns[1], columns[2:], seed=0, **options)


def gaussian(points, width):
    return np.exp(-((points[:, None] - points) ** 2).sum(axis=2) / 2 / width**2)


def centred(gram):
    centring = np.eye(len(gram)) - 1 / len(gram)
    return centring @ gram @ centring


def gamma_tail(statistic, mean, variance):
    return stats.gamma.sf(statistic, mean**2 / variance, scale=variance / mean)


def shifted_parents(rng, n_rows, n_parents, effect=0.0):
    label = np.arange(n_rows) >= n_rows / 2
    parents = rng.normal(size=(n_parents, n_rows)) + label / n_parents**0.5
    signal = np.sin(parents).sum(axis=0) / n_parents**0.5
    return signal + 0.5 * rng.normal(size=n_rows) + effect * label, label, *parents


def test_agrees_with_the_formulas_on_full_matrices():
    child, label, *parents = shifted_parents(np.random.default_rng(0), 150, 2, effect=0.15)
    z, width = stats.zscore(np.column_stack(parents), ddof=1), 1.2 * 2**0.5
    maker = 1e-3 * np.linalg.inv(centred(gaussian(z, width)) + 1e-3 * np.eye(150))
    gram = centred(gaussian(np.column_stack([stats.zscore(child, ddof=1), z / 2]), width))
    left_a, left_b = maker @ gram @ maker, maker @ (label - label.mean())
    noise = left_b / np.sqrt(np.diag(maker @ maker))
    null = maker @ left_a @ maker * np.outer(noise, noise)
    expected = gamma_tail(left_b @ left_a @ left_b, np.trace(null), 2 * (null**2).sum())
    assert pvalue(child, label, *parents) == pytest.approx(expected, rel=1e-3)


def test_a_root_has_the_moments_of_all_permutations():
    values, label = np.array([0.1, 0.5, -1, 2, 2.4, 1.1]), np.arange(6) >= 4
    gram = centred(gaussian(stats.zscore(values, ddof=1)[:, None], 0.8))
    null = [np.array(shuffled) @ gram @ shuffled for shuffled in permutations(label * 1.0)]
    expected = gamma_tail(null[0], np.mean(null), np.var(null))
    assert pvalue(values, label) == pytest.approx(expected, rel=1e-5)


def test_cell_counts_have_the_moments_of_all_permutations_within_strata():
    strata = [("xxyzz", "ppqqr"), ("xyy", "pqq"), ("xy", "qp"), ("x", "p"), ("xx", "pq")]

    def statistic(a, b):
        deltas = [centred(np.equal.outer(list(v), list(v)) * 1.0) for v in (a, b)]
        return (deltas[0] * deltas[1]).sum()

    by_stratum = [[statistic(a, shuffled) for shuffled in permutations(b)] for a, b in strata]
    null = [sum(choice) for choice in product(*by_stratum)]
    rows = [(x, y, f"s{i}") for i, pair in enumerate(strata) for x, y in zip(*pair, strict=True)]
    expected = gamma_tail(null[0], np.mean(null), np.var(null))
    assert pvalue(*zip(*rows, strict=True)) == pytest.approx(expected)


def test_a_binary_root_gets_the_exact_test():
    label = np.arange(10) >= 5
    assert pvalue(label, label) == pytest.approx(2 / 252)


@pytest.mark.parametrize("n_parents", [1, 3, 6])
def test_tells_a_changed_mechanism_from_shifted_parents(n_parents):
    rng = np.random.default_rng(n_parents)
    null = np.array([pvalue(*shifted_parents(rng, 220, n_parents)) for _ in range(30)])
    assert (null < 0.05).sum() <= 4
    assert pvalue(*shifted_parents(rng, 400, n_parents, effect=0.8)) < 1e-3


def test_numbers_within_many_categories_raise_few_false_alarms():
    rng = np.random.default_rng(0)

    def trial(effect):
        child, label, parent = shifted_parents(rng, 300, 1, effect)
        level = rng.integers(20, size=300)
        return pvalue(child + level % 2, label, parent, level.astype(str))

    assert sum(trial(0) < 0.05 for _ in range(30)) <= 4
    assert trial(1) < 1e-3


def test_missing_is_a_value():
    rng = np.random.default_rng(0)
    label = np.arange(400) >= 200
    parent = np.where(rng.random(400) < 0.1 + 0.4 * label, np.nan, rng.normal(size=400))
    child = np.nan_to_num(parent, nan=3) + rng.normal(size=400)
    assert pvalue(parent, label) < 1e-6
    assert pvalue(child, label) < 1e-3
    assert pvalue(child, label, parent) > 0.05


def test_units_do_not_matter():
    child, label, parent = shifted_parents(np.random.default_rng(0), 200, 1)
    expected = pvalue(child, label, parent)
    assert pvalue(child * 1e-6, label, parent + 1e9) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("options", [{}, {"weights": np.linspace(1, 2, 60)}])
def test_columns_that_cannot_vary_give_one(options):
    label, level = np.arange(60) >= 30, (np.arange(60) // 10).astype(str)
    for constant in (np.ones(60), np.full(60, np.nan), np.full(60, "x")):
        assert pvalue(constant, label, **options) == 1
    assert pvalue(label, label, level, **options) == 1
    assert pvalue(label * 1.0, label, level, **options) == 1


@pytest.mark.parametrize(
    "read", [lambda x: x, lambda x: np.sign(x.round()).astype(int).astype(str)]
)
def test_weights_undo_a_biased_sample_and_zero_weight_leaves_a_row_out(read):
    rng = np.random.default_rng(0)
    values, label = rng.normal(size=900), rng.random(900) < 0.5
    chance = np.where(label & (values < 0), 0.25, 1.0)
    kept = rng.random(900) < chance
    values = read(values)
    assert pvalue(values[kept], label[kept]) < 1e-4
    assert pvalue(values[kept], label[kept], weights=1 / chance[kept]) > 0.05
    assert pvalue(values, label, weights=kept * 3.0) == pytest.approx(
        pvalue(values[kept], label[kept])
    )


@pytest.mark.parametrize("read", [lambda x: x, lambda x: x > 0])
@pytest.mark.parametrize("n_given", [0, 1])
def test_copies_within_groups_are_not_taken_for_evidence(read, n_given):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 5)
    label = groups >= 20

    def trial(effect=0.0, **options):
        child = rng.normal(size=40)[groups] + effect * label - effect / 2
        return pvalue(read(child), label, *read(rng.normal(size=(n_given, 200))), **options)

    assert sum(trial() < 0.05 for _ in range(30)) >= 8
    assert sum(trial(groups=groups) < 0.05 for _ in range(30)) <= 4
    assert trial(3, groups=groups) < 0.01


def test_only_numeric_columns_have_a_row_limit():
    rng = np.random.default_rng(0)
    label = rng.random(20 * MAX_ROWS) < 0.5
    parent = rng.binomial(6, 0.4 + 0.1 * label)
    child = rng.binomial(3, parent / 6).astype(str)
    assert pvalue(child, label) < 1e-10
    assert pvalue(child, label, parent.astype(str)) > 1e-3
    with pytest.raises(ValueError, match=r"5,000 rows.*test='residual'"):
        pvalue(child, label, parent)


def test_too_many_weighted_cells_are_refused_by_name():
    a, b, given = np.random.default_rng(0).integers(20, size=(3, 30_000)).astype(str)
    assert pvalue(a, b, given) > 0.05
    with pytest.raises(ValueError, match="sample_weight or groups"):
        pvalue(a, b, given, weights=np.linspace(1, 2, 30_000))
