"""The kernel test from kernel matrices, for columns that include numbers.

The kernels, their widths and the ridge are those of Zhang et al. (2011). Pivoted Cholesky factors
stand in for the paper's eigendecompositions: the null's moments need only traces.
"""

from bisect import bisect
from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack
from scipy.spatial.distance import cdist

from skshift._data import Column, Floats, Ints
from skshift._independence._kernel_null import (
    Traces,
    gamma_pvalue,
    permutation_moments,
    totals_by_group,
)

#: The paper's ridge, and the one used if that leaves under the third share of the degrees of
#: freedom. A weak ridge then loses power, and a strong one leaves bias (benchmarks.kernel).
_RIDGE, _STRONG_RIDGE, _FREEDOM_LEFT = 1e-3, 1e-1, 0.3
#: Gaussian widths in standard deviations, with and without given columns, for rows below, between
#: and above the two counts. Narrower kernels see finer dependences and need more rows. Other values
#: would part from causal-learn's decisions (benchmarks.kernel).
_GIVEN_WIDTHS, _PLAIN_WIDTHS, _WIDTH_ROWS = (1.2, 0.7, 0.4), (0.8, 0.5, 0.3), (200, 1200)
#: How much the given columns count in the first column's kernel. With more, evidence adds up less
#: across their values; with less, a dependence that changes sign cancels (benchmarks.kernel).
_CONTEXT_SCALE = 0.5
#: A Cholesky factor stops at a pivot this small. It trades only digits for time.
_FACTOR_TOLERANCE = 1e-7
#: The others fix a column if they leave under this share of its variation. Less would test the
#: ridge's own bias (tests/independence/test_kernel.py); more would pass over faint noise.
_DETERMINED = 1e-5
#: Squared distances are capped, to keep clear of denormal numbers, which are slow.
_MAX_DISTANCE = 100


def gram_pvalue(
    a: Column, b: Column, given: Sequence[Column], weights: Floats | None, groups: Ints | None
) -> float:
    """Compare what is left of the two columns' features after kernel ridge regression.

    With features F and G, the statistic is ‖F'G‖². Let P = FF' ∘ GG', summed within clusters if
    there are any. The null mean is trace(P), and the variance 2 ‖P‖².
    """
    n_rows = len(a.values)
    independent_rows = weights is None and groups is None
    weights = np.ones(n_rows) if weights is None else weights
    width = _width(n_rows, given)
    features_a = _features(_gram([a], width, context=given), weights)
    features_b = _features(_gram([b], width), weights)
    if given:
        statistic, features_a, features_b = _regress_out(
            features_a, features_b, _residual_maker(given, width, weights)
        )
    else:
        statistic = _squared_norm(features_a.T @ features_b)
        if independent_rows:
            sizes = np.array([float(n_rows)])
            moments = permutation_moments(_traces(features_a), _traces(features_b), sizes)
            return gamma_pvalue(statistic, *moments)
    products = features_a @ features_a.T
    products *= features_b @ features_b.T
    if groups is not None:
        members = totals_by_group(groups, np.arange(n_rows), np.ones(n_rows))
        products = members @ (members @ products).T
    mean = np.trace(products)
    if not mean:
        return 1.0
    # In units of the mean, as a near-exact fit leaves very small residuals.
    return gamma_pvalue(statistic / mean, 1.0, 2 * _squared_norm(products) / mean**2)


def _regress_out(a: Floats, b: Floats, maker: Floats) -> tuple[float, Floats, Floats]:
    """Return the statistic, and the two factors of each row's score under the null.

    The paper takes the residuals as independent, which gives false alarms once the regression
    spends many degrees of freedom (five parents, or numbers within categories). The statistic is a
    quadratic form in the noise of `b`, so its matrix is taken here as it is, and the noise is
    estimated by residuals corrected for their leverage.
    """
    left_a, left_b = maker @ a, maker @ b
    pairs = ((left_a, a), (left_b, b))
    if all(_squared_norm(left) < _DETERMINED * _squared_norm(whole) for left, whole in pairs):
        return 0.0, left_a, left_b
    shrinkage = np.sqrt(np.einsum("ij,ij->i", maker, maker))
    return _squared_norm(left_a.T @ left_b), maker @ left_a, left_b / shrinkage[:, None]


def _residual_maker(given: Sequence[Column], width: float, weights: Floats) -> Floats:
    """(I + K / ridge)⁻¹, which leaves ridge residuals. The ridge grows if the fit is too close."""
    gram = _centre(_centre(_gram(given, width), weights).T, weights)
    for ridge in (_RIDGE, _STRONG_RIDGE):
        system = np.divide(gram, ridge, order="F")
        system[np.diag_indices_from(system)] += 1
        factor = lapack.dpotrf(system, overwrite_a=True)[0]
        inverse = lapack.dpotri(factor, overwrite_c=True)[0]  # its upper triangle
        if np.trace(inverse) > _FREEDOM_LEFT * len(weights):
            break
    inverse += np.triu(inverse, 1).T
    return inverse


def _width(n_rows: int, given: Sequence[Column]) -> float:
    widths = _GIVEN_WIDTHS if given else _PLAIN_WIDTHS
    n_numeric = sum(not column.is_categorical for column in given)
    return widths[bisect(_WIDTH_ROWS, n_rows)] * max(n_numeric, 1) ** 0.5


def _gram(columns: Sequence[Column], width: float, context: Sequence[Column] = ()) -> Floats:
    """Multiply the columns' kernels. Columns of the `context` count by half.

    Rows in different categories of the context stay half alike, so that evidence adds up across
    the categories.
    """
    scaled = [(column, 1.0) for column in columns] + [
        (column, _CONTEXT_SCALE) for column in context
    ]
    points = [scale * _standardise(c.values) for c, scale in scaled if not c.is_categorical]
    stacked = np.column_stack(points or [np.zeros(len(columns[0].values))]) / width
    gram = cdist(stacked, stacked, "sqeuclidean")
    np.minimum(gram, _MAX_DISTANCE, out=gram)
    gram *= -0.5
    np.exp(gram, out=gram)
    for column, scale in scaled:
        codes = column.values if column.is_categorical else column.missing
        if codes.any():
            np.multiply(gram, 1 - scale, out=gram, where=codes[:, None] != codes)
    return gram


def _standardise(values: Floats) -> Floats:
    centred = np.nan_to_num(values - np.nanmean(values))
    spread = np.sqrt(centred @ centred / max(np.count_nonzero(~np.isnan(values)) - 1, 1))
    return centred / (spread or 1.0)


def _features(gram: Floats, weights: Floats) -> Floats:
    """Factor a kernel matrix into centred features, with as few columns as its rank allows."""
    factor, pivots, rank, _ = lapack.dpstrf(
        gram.T, tol=_FACTOR_TOLERANCE, lower=True, overwrite_a=True
    )
    return _centre(np.tril(factor[:, :rank])[np.argsort(pivots)], weights)


def _centre(matrix: Floats, weights: Floats) -> Floats:
    """Remove each column's weighted mean and scale rows by the root of their weight, in place."""
    matrix -= weights @ matrix / weights.sum()
    matrix *= np.sqrt(weights)[:, None]
    return matrix


def _traces(features: Floats) -> Traces:
    diagonal = np.einsum("ij,ij->i", features, features)
    sums = diagonal.sum(), diagonal @ diagonal, _squared_norm(features.T @ features)
    return Traces(*np.array(sums)[:, None])


def _squared_norm(matrix: Floats) -> float:
    return float(np.einsum("ij,ij->", matrix, matrix))
