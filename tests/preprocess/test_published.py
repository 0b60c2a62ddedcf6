"""The regressions of the published GC corrections, against independent implementations."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog
from statsmodels.nonparametric.smoothers_lowess import lowess as statsmodels_lowess

from copymix_cli.preprocess.published.quantile_regression import fit_quadratic_quantiles
from copymix_cli.preprocess.published.smoothers import fit_loess, fit_lowess


def simulate_points(seed, point_count, depth):
    """Return sorted Gaussian x, and Poisson y whose mean is `depth` * exp(0.2 x) times a copy number of 1 to 3."""
    rng = np.random.default_rng(seed)
    x = np.sort(rng.normal(size=point_count))
    return x, rng.poisson(depth * rng.integers(1, 4, point_count) * np.exp(0.2 * x)).astype(float)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(0, 1000), st.integers(10, 300), st.sampled_from([0.5, 20, 1000]), st.sampled_from([1, 6]))
def test_quantile_regression_loss_equals_linear_program_optimum(seed, point_count, depth, decimals):
    x, y = simulate_points(seed, point_count, depth)
    x = x.round(decimals)
    design, quantiles = np.vander(x, 3, increasing=True), np.array([0.1, 0.37, 0.5, 0.9])
    for quantile, coefficients in zip(quantiles, fit_quadratic_quantiles(x, y, quantiles), strict=True):
        residuals = y - design @ coefficients
        dual = linprog(-y, A_eq=design.T, b_eq=np.zeros(3), bounds=(quantile - 1, quantile))
        assert residuals @ (quantile - (residuals < 0)) == pytest.approx(-dual.fun, rel=1e-4)


@pytest.mark.parametrize(("point_count", "span"), [(76, 0.2), (2000, 2 / 3)])
def test_lowess_agrees_with_statsmodels(point_count, span):
    x, y = simulate_points(0, point_count, 100)
    x = np.linspace(0, 1, point_count) if point_count < 100 else x
    expected = statsmodels_lowess(y, x, frac=span, return_sorted=False)
    assert np.interp(x, *fit_lowess(x, y, span)) == pytest.approx(expected, rel=2e-3)


def test_loess_equals_tricube_weighted_quadratic_fit():
    x, y = simulate_points(1, 400, 100)
    query_points = np.linspace(x[0], x[-1], 15)
    for query_point, fitted in zip(query_points, fit_loess(x, y, query_points, span=0.1), strict=True):
        distance = np.abs(x - query_point) / np.sort(np.abs(x - query_point))[39]  # the span covers 40 points
        weights = np.maximum(1 - distance**3, 0) ** 3
        assert fitted == pytest.approx(np.polyfit(x - query_point, y, 2, w=np.sqrt(weights))[-1], rel=1e-3)
