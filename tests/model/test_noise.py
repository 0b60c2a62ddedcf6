"""Tests of the estimates of a cell's noise, on simulated depth whose variance is known."""

import numpy as np
import pytest

from copymix_cli.model.config import MODEL
from copymix_cli.model.noise import (
    compute_variance,
    estimate_long_run_variance,
    estimate_noise_from_differences,
    estimate_noise_from_residuals,
)

WINDOW_COUNT, SD = 4000, 0.15
EXPOSURE, POISSON_VARIANCE = np.ones(WINDOW_COUNT), np.array([0.005])


def draw_noise():
    return np.random.default_rng(0).standard_normal((1, WINDOW_COUNT))


def estimate_difference_sd(depth, exposure=EXPOSURE):
    return np.sqrt(estimate_noise_from_differences(depth, exposure, POISSON_VARIANCE).sum())


def test_difference_estimate_is_independent_of_poisson_segments_at_other_depths():
    mean = np.repeat([0.5, 3, 4, 3], WINDOW_COUNT // 4)
    assert estimate_difference_sd(mean + SD * np.sqrt(mean) * draw_noise()) == pytest.approx(SD, rel=0.08)


def test_both_estimates_refer_to_an_exposure_of_one():
    exposure = np.repeat([0.25, 1], [3000, 1000])
    depth = 1 + 0.1 * draw_noise() / np.sqrt(exposure)
    assert estimate_difference_sd(depth, exposure) == pytest.approx(0.1, rel=0.08)
    coefficients = estimate_noise_from_residuals(depth, np.ones_like(depth), exposure, POISSON_VARIANCE)
    assert np.sqrt(coefficients.sum()) == pytest.approx(0.1, rel=0.08)


def test_missing_windows_do_not_bias_the_difference_estimate():
    depth = 1 + SD * draw_noise()
    depth[:, :1500] = np.nan
    assert estimate_difference_sd(depth) == pytest.approx(SD, rel=0.08)


@pytest.mark.parametrize("window_count", [1, 50])
def test_noise_free_cell_has_at_least_poisson_noise_and_the_floor(window_count):
    coefficients = estimate_noise_from_differences(
        np.ones((1, window_count)), EXPOSURE[:window_count], POISSON_VARIANCE
    )
    variance = compute_variance(coefficients, np.array([0, 1]))[0]
    assert variance[0] == pytest.approx(MODEL.min_noise_sd**2)
    assert variance[0] > 0
    assert variance[1] >= POISSON_VARIANCE[0]


def test_variance_grows_faster_than_the_mean_only_with_overdispersion():
    depth = 1 + np.array([[0.01], [0.2]]) * draw_noise()
    coefficients = estimate_noise_from_differences(depth, EXPOSURE, np.full(2, 0.01))
    poisson_ratio, overdispersed_ratio = np.divide(*compute_variance(coefficients, np.array([4, 1])).T)
    assert poisson_ratio <= 4
    assert 6 < overdispersed_ratio < 16


def test_residual_estimate_refers_to_a_depth_of_one():
    expected = np.full((1, WINDOW_COUNT), 2.0)
    depth = expected + SD * np.sqrt(3) * draw_noise()  # between Poisson noise and a constant coefficient of variation
    coefficients = estimate_noise_from_residuals(depth, expected, EXPOSURE, POISSON_VARIANCE)
    assert np.sqrt(coefficients.sum()) == pytest.approx(SD, rel=0.1)


def test_skewed_residuals_of_small_counts_are_not_winsorised():
    mean_count = 0.1
    depth = np.random.default_rng(0).negative_binomial(0.3, 0.3 / (0.3 + mean_count), (1, WINDOW_COUNT)) / mean_count
    coefficients = estimate_noise_from_residuals(depth, np.ones_like(depth), EXPOSURE, np.array([1 / mean_count]))
    assert coefficients.sum() == pytest.approx(depth.var(), rel=0.1)


def test_long_run_variance_is_robust_to_outliers_and_skips_missing_values():
    residual = draw_noise()
    residual[:, ::100], residual[:, :2000] = 30, np.nan
    assert estimate_long_run_variance(residual) == pytest.approx(1, abs=0.35)


def test_long_run_variance_of_autocorrelated_noise_is_that_of_its_sum():
    residual = np.repeat(draw_noise(), 2, axis=1)  # the sum of n values has variance 2 n
    assert estimate_long_run_variance(residual) == pytest.approx(2, rel=0.15)


def test_negative_autocorrelation_does_not_lower_the_variance():
    assert estimate_long_run_variance(np.diff(draw_noise())) == pytest.approx(2, rel=0.1)
