"""Whether one node's mechanism differs between two samples."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from skshift._data import Column, Floats, Samples, parents_table
from skshift._independence._comparison import NodeRows, Obstacle, prepare, read_node_rows
from skshift._independence._identity import deviations, find_identity
from skshift._independence._kernel import kernel_pvalue
from skshift._independence._residual_test import child_features, residual_evidence
from skshift._independence._serial import node_dependence
from skshift._independence._simes import PartialTest, combine, with_excess
from skshift._numerics import INDEPENDENT, Dependence, in_blocks
from skshift._types import TestLike

#: The most new categories that ``detail`` names.
_NAMED_LEVELS = 3
#: The p-value below which ``detail`` says that more than missingness changed.
_ALSO_CHANGED = 0.01
#: Departures from a formula are a change of location if their mean sign passes this, so that three
#: in four lie on one side, and otherwise of scale. It changes only ``kind``.
_ONE_SIDED = 0.5
#: Strengths that agree to this many decimals are tied, so that rounding errors choose no ``kind``.
_STRENGTH_DECIMALS = 6


@dataclass(frozen=True)
class Finding:
    """What a test of one mechanism found.

    ``overlap`` is the area that the two samples' densities of the parents share. ``kind`` is the
    change with the most evidence, however little that is. ``detail`` names a new category or the
    parent depended on, or says why the mechanism is untestable, in which case ``pvalue`` is NaN.
    An ``exact`` mechanism is one formula of the parents in every row of both samples.
    ``dependence`` is that of the child's residuals, which the p-value allows for.
    """

    pvalue: float
    testable: bool
    overlap: float
    kind: str | None = None
    detail: str = ""
    exact: bool = False
    dependence: Dependence = INDEPENDENT


def _call(test: Callable, child: Column, parents: Sequence[Column], samples: Samples) -> float:
    pvalue = test(child.as_given(), parents_table(parents, child), samples.is_new.copy())
    if isinstance(pvalue, np.ndarray) and pvalue.shape == ():
        pvalue = pvalue.item()
    if isinstance(pvalue, bool) or not isinstance(pvalue, Real) or not 0 <= float(pvalue) <= 1:
        raise ValueError(
            f"The function given as `test` returned {pvalue!r} for {child.name!r}. It must return "
            "a p-value: one number from 0 to 1."
        )
    return float(pvalue)


def _kernel(table: NodeRows, seed: int) -> float:
    label = Column("sample", table.is_new.astype(np.intp), (False, True))
    weights, groups = table.rows.weights, table.rows.groups
    pvalue = kernel_pvalue(
        table.child, label, table.parents, weights=weights, groups=groups, seed=seed
    )
    return with_excess(pvalue, table.rows.excess)


def _new_levels(table: NodeRows) -> str:
    """Name the commonest of the child's categories that only the new sample holds."""
    child = table.child
    if child.levels is None:
        return ""
    old = np.bincount(child.values, ~table.is_new, child.n_levels)
    totals = np.bincount(child.values, table.rows.weights, child.n_levels) * (old == 0)
    order = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
    names = [repr(child.levels[code]) for code in order if child.levels[code] is not None]
    if not names:
        return ""
    more = f" and {len(names) - _NAMED_LEVELS:,} more" if len(names) > _NAMED_LEVELS else ""
    noun = "category" if len(names) == 1 else "categories"
    return f"new {noun} {', '.join(names[:_NAMED_LEVELS])}{more}"


def _missingness(evidence: list[PartialTest], table: NodeRows) -> str:
    """Say how often the child is missing, and whether its present values changed too."""
    weights, missing = table.rows.weights, table.child.missing
    old = np.average(missing, weights=weights * ~table.is_new)
    new = np.average(missing, weights=weights * table.is_new)
    others = [each for each in evidence if each.kind != "missingness"]
    values = "changed too" if combine(others) < _ALSO_CHANGED else "show no change"
    return f"missing in {old:.1%} of old rows and {new:.1%} of new; the values present {values}"


def _describe(
    evidence: list[PartialTest], table: NodeRows, has_formula: bool
) -> tuple[str | None, str]:
    """The kind and the detail of the strongest partial test that has a kind."""
    named = [each for each in evidence if each.kind is not None]
    if not named:
        return None, ""
    clearest = max(named, key=lambda each: round(each.strength, _STRENGTH_DECIMALS))
    kind, values = clearest.kind, table.child.values
    if kind == "category mix" and not table.child.is_categorical:
        kind = "location"
    if kind == "shape" and has_formula and (values == 0).any():
        # Rows left an exact formula: to one side of it, or to both.
        signs = np.sign(values[np.abs(values) > 0])
        kind = "location" if abs(signs.mean()) > _ONE_SIDED else "scale"
    detail = _missingness(named, table) if kind == "missingness" else clearest.detail
    return kind, "; ".join(filter(None, [detail, _new_levels(table)]))


def _less_formula(child: Column, expected: Floats | None) -> Column:
    if expected is None or child.is_categorical:
        return child
    return child.with_values(deviations(child.values, expected))


def _follows_formula(departures: Column, expected: Floats) -> bool:
    """Whether the formula gives every value, and is undefined just where the value is missing."""
    if departures.is_categorical:
        return bool((departures.values == expected).all())
    return bool(np.where(departures.missing, np.isnan(expected), departures.values == 0).all())


def compare_mechanism(
    child: Column,
    parents: Sequence[Column],
    samples: Samples,
    *,
    test: TestLike | str = "residual",
    seed: int,
    expected: Floats | None = None,
) -> Finding:
    """Test whether the child's distribution given its parents is the same in both samples.

    ``expected`` is a known formula's value of the child for each row. Whatever the ``test``,
    samples whose parents barely overlap are untestable, and the residual test gives the kind.
    """
    if not callable(test) and test not in ("residual", "kci"):
        raise ValueError(f"test must be 'residual', 'kci' or a function, not {test!r}.")
    rng, formula = np.random.default_rng(seed), expected
    # Read the rows, and take from the child any formula that it follows.
    table = read_node_rows(_less_formula(child, expected), parents, samples)
    if expected is None:
        expected = find_identity(table.child, table.parents, table.is_new)
        table = replace(table, child=_less_formula(table.child, expected))
    else:
        expected = expected[samples.weights > 0]
    # Fit the propensity, and see whether the samples can be compared.
    tally = table.tally() if test == "residual" else table
    comparison = prepare(tally, rng)
    if expected is not None and _follows_formula(table.child, expected):
        return Finding(1.0, True, comparison.overlap, exact=True)
    features = None if isinstance(comparison, Obstacle) else child_features(comparison, rng)
    # Rows that depend on each other in time are tested again, with blocks of time as their groups.
    dependence = node_dependence(table, comparison, features)
    if dependence.in_time:
        blocks = in_blocks(samples, dependence)
        again = compare_mechanism(child, parents, blocks, test=test, seed=seed, expected=formula)
        return replace(again, dependence=dependence)
    if isinstance(comparison, Obstacle):
        return Finding(
            np.nan, False, comparison.overlap, None, comparison.reason, False, dependence
        )
    # Make the partial tests, and combine them.
    assert features is not None
    evidence = residual_evidence(comparison, features, rng)
    if callable(test):
        pvalue = _call(test, child, parents, samples)
    elif test == "kci":
        pvalue = _kernel(comparison.table, seed)
    else:
        pvalue = combine(evidence)
    has_formula = expected is not None and not child.is_categorical
    kind, detail = _describe(evidence, tally, has_formula)
    return Finding(pvalue, True, comparison.overlap, kind, detail, False, dependence)
