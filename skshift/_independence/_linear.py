"""Comparing two samples' linear fits, which needs no overlap but leans on the linear form."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from skshift._data import Column, Floats, Samples, few_values
from skshift._independence._basis import CurveBasis, starting_basis
from skshift._independence._comparison import NodeRows, read_node_rows
from skshift._independence._growth import CurveFit
from skshift._independence._identity import rounding_error
from skshift._independence._predictors import Categories, StraightLine, read_predictors
from skshift._independence._rows import RowIndex, WeightedRows, row_chunks
from skshift._independence._scores import Block, FeatureReader, Scores, cross_scores
from skshift._independence._simes import combine
from skshift._numerics import effective_count, least_squares

#: An adequate model is rejected about this often in each sample. More gives up on linear nodes,
#: and less trusts a bent one. tests/independence/test_linear_fits.py has both kinds, and is also
#: where a bad value of the constants below would show.
_ADEQUACY_LEVEL = 2e-4
#: Up to this many parents, their products are tried as bends. More cost time with their square.
_PAIRED_PARENTS = 8
#: Bends are powers of z / √(1 + z² / this²), which stays within ± this. More lets a few far rows
#: decide; less hides a bend in the tails.
_SOFT_BOUND = 2
#: The prior of a product, against 1 for a parent's own bend; and those of a difference in level, in
#: level and slopes, and in noise. Any priors keep the level, and these only share out the power.
_PRODUCT_PRIOR = 0.5
_LEVEL_PRIOR, _SLOPES_PRIOR, _NOISE_PRIOR = 0.7, 0.2, 0.1
#: Rows that each sample needs beyond its terms. Fewer could not show that the fit is inadequate.
_SPARE_ROWS = 4
#: The noise is compared only if the smaller sample has this many rows for each term. With fewer,
#: its fit would distort its residuals and raise false alarms.
_ROWS_PER_TERM = 15
#: Two fits cross well inside the gap if their distances at the two samples are within this factor.
#: More explains more real changes away as a bend; less takes bends for changes.
_LOPSIDED = 5
#: A handful of outliers would decide the fits if Kish's count of the squared values is under both
#: this share of the rows and the second number. It is a third of the rows for normal values.
_FEW_SHARE, _FEW_VALUES = 1 / 8, 10
#: For values of spread 1, residuals under this are an exact fit. Within one sample, where the
#: values may be constant, the bound is their rounding error plus the second number.
_EXACT_FIT, _LEAST_ERROR = 1e-6, 1e-9


def _linear_basis(table: NodeRows) -> CurveBasis:
    """The categories as factors, then each number as it is."""
    predictors = [each for parent in table.parents for each in read_predictors(parent, table.rows)]
    categories = [each for each in predictors if isinstance(each, Categories)]
    numbers = [
        StraightLine(each.name, each.values) for each in table.parents if few_values(each) is None
    ]
    return starting_basis(categories, table.rows).extend(numbers)


def _residuals(values: Floats, basis: CurveBasis, rows: WeightedRows) -> Floats:
    pieces = (
        (basis.design(index), rows.weights[index], values[None, index])
        for index in row_chunks(len(rows))
    )
    return values - CurveFit(basis, least_squares(pieces)).predict(slice(0, len(rows)))[0]


def _scores(
    values: Floats,
    features: FeatureReader,
    basis: CurveBasis,
    rows: WeightedRows,
    rng: np.random.Generator,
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
    numbers = [each for each in basis.predictors if isinstance(each, StraightLine)]
    slopes = [each for each in basis.predictors if isinstance(each, Categories)][:_PAIRED_PARENTS]
    if not numbers or not np.ptp(fitted):
        return 1.0
    pairs = list(combinations(range(len(numbers)), 2)) if len(numbers) <= _PAIRED_PARENTS else []
    numbers.append(StraightLine(None, fitted))

    def features(index: RowIndex) -> Floats:
        plain = np.concatenate([each.curves(index, 1) for each in numbers])
        soft = plain / np.sqrt(1 + plain * plain / _SOFT_BOUND**2)
        crossed = [soft[i] * soft[k] for i, k in pairs]
        crossed += [soft[-1] * each.curves(index, 1)[0] for each in slopes]
        return np.vstack([soft * soft, soft**3, *crossed])

    size = len(numbers)
    blocks = [Block([k, size + k], 1.0) for k in range(size)]
    blocks += [Block([2 * size + k], _PRODUCT_PRIOR) for k in range(len(pairs) + len(slopes))]
    return combine(_scores(residuals, features, basis, rows, rng).test(blocks))


def _own_residuals(table: NodeRows, rng: np.random.Generator) -> Floats | None:
    """Residuals from each sample's own linear fit, or ``None`` if one of those is inadequate.

    They are scaled by √(n / (n − p)), for n rows and p terms, to have the variance of the noise.
    """
    residuals = np.zeros(len(table.rows))
    for sample in (~table.is_new, table.is_new):
        part = table.where(sample)
        basis, values = _linear_basis(part), part.child.values
        size = 1 + sum(basis.depths) + basis.n_levels
        if len(part.rows) < size + _SPARE_ROWS:
            return None
        own = _residuals(values, basis, part.rows)
        if np.abs(own).max() <= rounding_error(values) + _LEAST_ERROR:
            continue
        if _bends_pvalue(own, values, basis, part.rows, rng) < _ADEQUACY_LEVEL:
            return None
        residuals[sample] = own * np.sqrt(len(own) / (len(own) - size))
    return residuals


def _fits_cross_between(table: NodeRows, basis: CurveBasis) -> bool:
    """Whether the two fits cross well inside the gap, as tangents of one bent curve do."""
    values, rows = table.child.values, table.rows
    shares = [rows.weights * sample for sample in (~table.is_new, table.is_new)]
    old, new = (_residuals(values, basis, WeightedRows(weights)) for weights in shares)
    at_old, at_new = (np.average(old - new, weights=weights) for weights in shares)
    return bool(at_old * at_new < 0 and 1 / _LOPSIDED < abs(at_old / at_new) < _LOPSIDED)


def _difference_pvalue(
    table: NodeRows, basis: CurveBasis, own: Floats, rng: np.random.Generator
) -> float:
    """Score tests of the label, and of its products with the numbers, beyond a bent fit.

    This is the hypothesis of Chow (1960), with robust variances. ``own`` holds each sample's own
    residuals. The p-value is NaN if the parents fix the label, or if the fits are two tangents of
    one curve.
    """
    values, rows = table.child.values, table.rows
    label = table.is_new - table.is_new.mean()
    apart = _residuals(label, basis, rows)
    if np.abs(apart).max() < _EXACT_FIT:
        return np.nan
    numbers = [each for each in basis.predictors if isinstance(each, StraightLine)]
    if not own.any():
        return np.nan if _fits_cross_between(table, basis) else 0.0

    def features(index: RowIndex) -> Floats:
        products = [label[index] * each.curves(index, 1) for each in numbers]
        return np.vstack([label[index], *products])

    if _fits_cross_between(table, basis):
        level = basis.extend([StraightLine(None, label)])
        slopes = _scores(_residuals(values, level, rows), features, level, rows, rng)
        if combine(slopes.test([Block(range(1, len(numbers) + 1), 1.0)])) < _ADEQUACY_LEVEL:
            return np.nan
    bends = [StraightLine(None, each.curves(slice(None), 1)[0] ** 2) for each in numbers]
    if len(numbers) > 1:  # also a bend along the direction that parts the samples
        bends.append(StraightLine(None, (label - apart) ** 2))
    curved = basis.extend(bends)
    means = _scores(_residuals(values, curved, rows), features, curved, rows, rng)
    evidence = means.test([Block([0], _LEVEL_PRIOR), Block(range(len(numbers) + 1), _SLOPES_PRIOR)])
    smaller = min(table.is_new.sum(), (~table.is_new).sum())
    if _ROWS_PER_TERM * (sum(basis.depths) + basis.n_levels) < smaller:
        # Levene's (1960) test: do the absolute residuals depend on the sample?
        spreads = _scores(np.abs(own), lambda index: label[None, index], curved, rows, rng)
        evidence += spreads.test([Block([0], _NOISE_PRIOR)])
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
    if np.abs(_residuals(table.child.values, basis, table.rows)).max() <= _EXACT_FIT:
        return 1.0
    if effective_count(table.child.values**2) < min(_FEW_SHARE * len(values), _FEW_VALUES):
        return np.nan
    own = _own_residuals(table, rng)
    return np.nan if own is None else _difference_pvalue(table, basis, own, rng)
