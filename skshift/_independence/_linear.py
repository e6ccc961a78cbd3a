"""Comparing two samples' linear fits, which needs no overlap but leans on the linear form."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from skshift._data import Column, Floats, Samples, few_values
from skshift._independence._basis import CurveBasis, starting_basis
from skshift._independence._comparison import NodeRows, read_node_rows
from skshift._independence._growth import Model
from skshift._independence._identity import rounding_error
from skshift._independence._predictors import Categories, Line, read_predictors
from skshift._independence._rows import Index, WeightedRows, row_chunks
from skshift._independence._scores import Block, Lines, Scores, combine, cross_scores
from skshift._numerics import least_squares

# An adequate model is rejected about this often in each sample.
_ADEQUACY_LEVEL = 2e-4
_PAIRED_PARENTS = 8


def _linear_basis(table: NodeRows) -> CurveBasis:
    """The categories as factors, then each number as it is."""
    predictors = [each for parent in table.parents for each in read_predictors(parent, table.rows)]
    categories = [each for each in predictors if isinstance(each, Categories)]
    lines = [Line(each.name, each.values) for each in table.parents if few_values(each) is None]
    return starting_basis(categories, table.rows).extend(lines)


def _residuals(values: Floats, basis: CurveBasis, rows: WeightedRows) -> Floats:
    pieces = (
        (basis.design(index), rows.weights[index], values[None, index])
        for index in row_chunks(len(rows))
    )
    return values - Model(basis, least_squares(pieces)).predict(slice(0, len(rows)))[0]


def _scores(
    values: Floats, features: Lines, basis: CurveBasis, rows: WeightedRows, rng: np.random.Generator
) -> Scores:
    standard = values[None] / (values.std() or 1.0)
    return cross_scores(lambda index: standard[:, index], features, basis, rows, rng)


def _bends_pvalue(
    residuals: Floats,
    values: Floats,
    basis: CurveBasis,
    rows: WeightedRows,
    rng: np.random.Generator,
) -> float:
    """Whether curves or products of the parents, or curves of the fit, predict the residuals."""
    fitted = values - residuals
    lines = [each for each in basis.predictors if isinstance(each, Line)]
    slopes = [each for each in basis.predictors if isinstance(each, Categories)][:_PAIRED_PARENTS]
    if not lines or not np.ptp(fitted):
        return 1.0
    pairs = list(combinations(range(len(lines)), 2)) if len(lines) <= _PAIRED_PARENTS else []
    lines.append(Line(None, fitted))

    def features(index: Index) -> Floats:
        plain = np.concatenate([each.curves(index, 1) for each in lines])
        soft = plain / np.sqrt(1 + plain * plain / 4)
        crossed = [soft[i] * soft[k] for i, k in pairs]
        crossed += [soft[-1] * each.curves(index, 1)[0] for each in slopes]
        return np.vstack([soft * soft, soft**3, *crossed])

    size = len(lines)
    blocks = [Block([k, size + k], 1.0) for k in range(size)]
    blocks += [Block([2 * size + k], 0.5) for k in range(len(pairs) + len(slopes))]
    return combine(_scores(residuals, features, basis, rows, rng).test(blocks))


def _own_residuals(table: NodeRows, rng: np.random.Generator) -> Floats | None:
    """Residuals from each sample's own linear fit, or ``None`` if one of those is inadequate."""
    residuals = np.zeros(len(table.rows))
    for sample in (~table.is_new, table.is_new):
        part = table.where(sample)
        basis, values = _linear_basis(part), part.child.values
        size = 1 + sum(basis.depths) + basis.n_levels
        if len(part.rows) < size + 4:
            return None
        own = _residuals(values, basis, part.rows)
        if np.abs(own).max() <= rounding_error(values) + 1e-9:
            continue
        if _bends_pvalue(own, values, basis, part.rows, rng) < _ADEQUACY_LEVEL:
            return None
        residuals[sample] = own * np.sqrt(len(own) / (len(own) - size))
    return residuals


def _lines_meet_between(table: NodeRows, basis: CurveBasis) -> bool:
    """Whether the two fits cross well inside the gap, as tangents of one bent curve do."""
    values, rows = table.child.values, table.rows
    shares = [rows.weights * sample for sample in (~table.is_new, table.is_new)]
    old, new = (_residuals(values, basis, WeightedRows(weights)) for weights in shares)
    at_old, at_new = (np.average(old - new, weights=weights) for weights in shares)
    return bool(at_old * at_new < 0 and 0.2 < abs(at_old / at_new) < 5)


def _difference_pvalue(
    table: NodeRows, basis: CurveBasis, own: Floats, rng: np.random.Generator
) -> float:
    values, rows, label = table.child.values, table.rows, table.is_new - table.is_new.mean()
    apart = _residuals(label, basis, rows)
    if np.abs(apart).max() < 1e-6:
        return np.nan
    lines = [each for each in basis.predictors if isinstance(each, Line)]
    if not own.any():
        return np.nan if _lines_meet_between(table, basis) else 0.0

    def features(index: Index) -> Floats:
        return np.vstack([label[index], *(label[index] * each.curves(index, 1) for each in lines)])

    if _lines_meet_between(table, basis):
        level = basis.extend([Line(None, label)])
        slopes = _scores(_residuals(values, level, rows), features, level, rows, rng)
        if combine(slopes.test([Block(range(1, len(lines) + 1), 1.0)])) < _ADEQUACY_LEVEL:
            return np.nan
    bends = [Line(None, each.curves(slice(None), 1)[0] ** 2) for each in lines]
    curved = basis.extend([*bends, Line(None, (label - apart) ** 2)] if len(lines) > 1 else bends)
    means = _scores(_residuals(values, curved, rows), features, curved, rows, rng)
    evidence = means.test([Block([0], 0.7), Block(range(len(lines) + 1), 0.2)])
    smaller = min(table.is_new.sum(), (~table.is_new).sum())
    if 15 * (sum(basis.depths) + basis.n_levels) < smaller:
        # With more terms than that, the smaller sample's fit would distort its residuals.
        spreads = _scores(np.abs(own), lambda index: label[None, index], curved, rows, rng)
        evidence += spreads.test([Block([0], 0.1)])
    return combine(evidence)


def compare_linear_fits(child: Column, parents: Sequence[Column], samples: Samples) -> float:
    """The p-value that the samples' linear fits differ in level, slopes or noise.

    It is NaN unless a linear model is adequate in both. A bend that neither sample shows can
    still lie in the gap between them, so fits that one bend would join do not count as different.
    """
    if child.is_categorical:
        return np.nan
    table = read_node_rows(child, parents, samples)
    table = table.where(~table.child.missing)
    if table.shortage():
        return np.nan
    values, rng = table.child.values, np.random.default_rng(0)
    if not np.ptp(values):
        return 1.0
    table = replace(table, child=child.with_values((values - values.mean()) / values.std()))
    basis = _linear_basis(table)
    if np.abs(_residuals(table.child.values, basis, table.rows)).max() <= 1e-6:
        return 1.0
    if WeightedRows(table.child.values**2).n_effective() < min(len(values) / 8, 10):
        return np.nan  # a handful of outliers would decide the fits
    own = _own_residuals(table, rng)
    return np.nan if own is None else _difference_pvalue(table, basis, own, rng)
