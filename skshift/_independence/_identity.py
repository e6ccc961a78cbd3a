"""Exact identities: a child that is a sum, product, ratio or extreme of its parents."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from skshift._data import Bools, Column, Floats, Ints
from skshift._independence._predictors import pilot
from skshift._independence._rows import Index, chunks

_TRIAL_ROWS = 40
_PAIRED_PARENTS = 6


def rounding_error(values: Floats) -> float:
    """The largest difference from these values that arithmetic alone can explain."""
    some = pilot(values)
    if not len(some):
        return 0.0
    return float(1e-6 * np.abs(some - some.mean()).mean() + 1e-14 * np.abs(some).max())


def deviations(values: Floats, expected: Floats) -> Floats:
    """Values less a formula's, and exactly 0 where they agree. It may be NaN for some rows."""
    observed = pilot(values)
    typical = observed.mean() if len(observed) else 0.0
    differences = values - np.where(np.isfinite(expected), expected, typical)
    differences[np.abs(differences) <= rounding_error(values) + 1e-12 * np.abs(values)] = 0.0
    return differences


def _candidates(parents: Sequence[Floats], index: Index) -> Floats:
    values = np.array([parent[index] for parent in parents])
    lines = [np.ones(values.shape[1]), *values]
    with np.errstate(all="ignore"):
        if len(values) > 2:
            lines += [values.prod(axis=0), values.max(axis=0), values.min(axis=0)]
        if len(values) <= _PAIRED_PARENTS:
            for a, b in combinations(values, 2):
                lines += [a * b, np.maximum(a, b), a / b, b / a]
            lines += [*(values * values), *np.log(values)]
    return np.array(lines)


def _exact_formula(child: Floats, parents: Sequence[Floats], index: Ints) -> Floats | None:
    """The formula's value for every row, if a sum of candidates gives the rows ``index``."""
    lines, target = _candidates(parents, index), child[index]
    usable = np.flatnonzero((np.abs(lines) < 1e150).all(axis=1))[1:]
    centres = lines[usable].mean(axis=1, keepdims=True)
    lines = lines[usable] - centres
    sizes = np.sqrt((lines * lines).sum(axis=1)) + 1e-150
    lines /= sizes[:, None]
    centred = target - target.mean()
    products = lines @ lines.T + 1e-13 * np.eye(len(lines))
    slopes = np.linalg.solve(products, lines @ centred)
    slopes += np.linalg.solve(products, lines @ (centred - slopes @ lines))
    if np.ptp(target) == 0 or np.abs(centred - slopes @ lines).max() > rounding_error(target):
        return None
    # Candidates that play no part must not spoil rows where they are huge or undefined.
    needed = np.abs(slopes) > 1e-4 * np.abs(slopes).max()
    fewer = np.linalg.lstsq(lines[needed].T, centred, rcond=1e-10)[0]
    if np.abs(centred - fewer @ lines[needed]).max() <= rounding_error(target):
        slopes, usable, centres, sizes = fewer, usable[needed], centres[needed], sizes[needed]
    expected = np.empty(len(child))
    with np.errstate(all="ignore"):
        for rows in chunks(len(child)):
            expected[rows] = (slopes / sizes) @ (_candidates(parents, rows)[usable] - centres)
    return expected + target.mean()


def _spread(index: Ints, count: int) -> Ints:
    return index[np.linspace(0, len(index) - 1, min(count, len(index))).astype(np.intp)]


def find_identity(child: Column, parents: Sequence[Column], is_new: Bools) -> Floats | None:
    """The child's value by a formula that holds exactly in both samples or, failing that, one."""
    numbers = [parent.values for parent in parents if not parent.is_categorical]
    if child.is_categorical or not numbers:
        return None
    complete = ~np.isnan(sum(numbers, child.values))
    n_candidates = len(_candidates(numbers, slice(0, 1)))
    for sample in (~is_new, is_new):
        index = _spread(np.flatnonzero(sample & complete), _TRIAL_ROWS + 2 * n_candidates)
        if len(index) < n_candidates + 4:
            continue
        expected = _exact_formula(child.values, numbers, index)
        if expected is None:
            continue
        # A few rows may leave the formula open, as where one argument of a maximum always won.
        misses = np.flatnonzero(complete & (deviations(child.values, expected) != 0))
        if len(misses):
            wider = _exact_formula(child.values, numbers, np.r_[index, _spread(misses, len(index))])
            return expected if wider is None else wider
        return expected
    return None
