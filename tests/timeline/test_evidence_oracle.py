"""The evidence and the p-values, derived again with dense matrices and plain t tests."""

import numpy as np
import pytest
from scipy import stats

from skshift._timeline import _evidence as evidence
from skshift._timeline._variation import Aspect, ScoreSeries, normalised

N_REFERENCE = 6


def series_of(scores, sampling, loadings, floor, bias=0.0):
    aspect = Aspect("location", "", 0.0, floor, bias, np.array([0.02, 0.1])[: loadings.shape[1]])
    table = np.array([scores, sampling, 1 / sampling, 0 * scores])
    return ScoreSeries.of(aspect, N_REFERENCE, table, loadings.astype(np.float32))


def integrated_likelihood(x, levels, covariance, least):
    """Of x ~ N(levels × β, c × covariance), flat in β, at the best c on a fine grid."""
    precision = np.linalg.inv(covariance)
    information = levels.T @ precision @ levels
    residual = x - levels @ np.linalg.solve(information, levels.T @ precision @ x)
    scales = least * np.exp(np.linspace(0, 12, 6_000))
    by_scale = (len(x) - levels.shape[1]) * np.log(
        scales
    ) + residual @ precision @ residual / scales
    return np.exp(-by_scale.min() / 2) / np.sqrt(
        np.linalg.det(covariance) * np.linalg.det(information)
    )


@pytest.mark.parametrize("floor", [1.0, 0.01])
def test_the_bayes_factor_equals_that_of_dense_covariances(floor):
    rng = np.random.default_rng(0)
    scores = rng.standard_normal(16) + 4 * (np.arange(16) >= 12)
    series = series_of(scores, rng.uniform(0.2, 1, 16), rng.normal(size=(16, 2)), floor, 0.3)
    periods = np.delete(np.arange(16), [3, 9])
    codes, later = 1 * (periods == 7), 1.0 * (periods >= N_REFERENCE)
    windows = np.array([periods >= 12, periods == 15, (periods >= 10) & (periods < 13)])

    x, white = series.values[periods] / np.sqrt(series.unit), series.sampling[periods] / series.unit
    levels, loadings = np.eye(2)[codes], series.loadings[periods]
    unchanged, changed = 0.0, np.zeros(len(windows))
    for share, rho, prior in zip(evidence._SHARE, evidence._RHO, evidence._PRIOR, strict=True):
        by_term = (1 - share) / np.sum((1 - later) / white)
        by_term += share * min((1 + rho) / (1 - rho), 5) * series.aspect.exposure
        covariance = share * rho ** np.abs(periods[:, None] - periods) + (1 - share) * np.diag(
            white
        )
        covariance += loadings * by_term @ loadings.T
        covariance += np.outer(later, later) * 0.3**2 / (series.between + series.unit)
        unchanged += prior * integrated_likelihood(x, levels, covariance, floor / (1 - share))
        for k, window in enumerate(windows):
            for size, chance in zip(evidence._SIZES, evidence._SIZE_PRIOR, strict=True):
                wider = covariance + size**2 * np.outer(window, window)
                changed[k] += (
                    prior * chance * integrated_likelihood(x, levels, wider, floor / (1 - share))
                )
    found = evidence.weigh_windows(series, periods, codes, windows).log_factors
    np.testing.assert_allclose(found, np.log(changed / unchanged), atol=1e-3)


def test_without_autocorrelation_a_windows_pvalue_is_the_two_sample_t_tests(monkeypatch):
    for name, value in (("_SHARE", 0.5), ("_RHO", 0.0), ("_PRIOR", 1.0)):
        monkeypatch.setattr(evidence, name, np.array([value]))
    scores, window = np.random.default_rng(1).standard_normal(12), np.arange(12) >= 9
    series = series_of(scores, np.full(12, 1e-4), np.empty((12, 0)), 1.0)
    found = evidence.weigh_windows(series, np.arange(12), np.zeros(12, dtype=int), window[None])
    assert found.pvalues[0] == pytest.approx(
        stats.ttest_ind(scores[window], scores[~window]).pvalue, 1e-4
    )


def test_a_periods_pvalue_is_that_of_a_prediction_interval():
    scores = np.random.default_rng(2).standard_normal(10)
    series = series_of(scores, np.full(10, 1e-4), np.empty((10, 0)), 1.0)
    old = scores[:N_REFERENCE]
    t = (scores[N_REFERENCE:] - old.mean()) / (old.std(ddof=1) * np.sqrt(1 + 1 / N_REFERENCE))
    np.testing.assert_allclose(series.pvalues()[N_REFERENCE:], 2 * stats.t.sf(abs(t), 5), rtol=1e-4)


@pytest.mark.parametrize("shape", [4, 100])
def test_a_gamma_tail_is_shrunk_to_about_its_normal_quantile(shape):
    x = stats.gamma.isf(stats.norm.sf(5), shape) - shape
    assert normalised(x, shape, 1.0) / np.sqrt(shape) == pytest.approx(5, abs=0.2)
