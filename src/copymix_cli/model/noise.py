"""Each cell's depth noise, estimated from its own windows. Axes: N cells, W windows.

The variance of a window at exposure 1 is c0 + c1 * mean + c2 * mean**2, in units of relative depth.
"""

import numpy as np

from copymix_cli.core.arrays import estimate_mad_sd
from copymix_cli.core.data import FloatArray
from copymix_cli.model.config import MODEL

LARGE_DIFFERENCE = 9  # exceeds every real difference of square-root depth


def compute_variance(coefficients: FloatArray, mean: FloatArray) -> FloatArray:
    """Return the [N, W] variance at `mean` [N, W] or [W], given the cells' `coefficients` [N, 3]."""
    return coefficients[..., :1] + mean * (coefficients[..., 1:2] + mean * coefficients[..., 2:])


def compute_relative_variance(mean: FloatArray) -> FloatArray:
    """Return Var(mean) / Var(1) for a typical cell, whose variance is half linear and half quadratic in the mean."""
    return (MODEL.variance_floor_depth + mean * (1 + mean)) / (2 + MODEL.variance_floor_depth)


def estimate_noise_from_differences(
    depth: FloatArray, exposure: FloatArray, poisson_variance: FloatArray
) -> FloatArray:
    """Return [N, 3] variance coefficients from the MAD of adjacent windows' differences, which needs no profile."""
    differences = np.diff(np.sqrt(depth + MODEL.variance_floor_depth / 2), axis=1)  # the root stabilises the variance
    differences *= np.sqrt(4 / (1 / exposure[1:] + 1 / exposure[:-1]))
    if (is_missing := np.isnan(differences)).any():
        # Missing values alternate between zero and a large value, which leaves the median unchanged.
        differences[is_missing] = LARGE_DIFFERENCE * (np.cumsum(is_missing, axis=1)[is_missing] % 2 == 0)
    total_variance = estimate_mad_sd(differences, axis=1) ** 2 if differences.size else poisson_variance
    return _get_variance_coefficients(total_variance, poisson_variance)


def estimate_noise_from_residuals(
    depth: FloatArray, expected_depth: FloatArray, exposure: FloatArray, poisson_variance: FloatArray
) -> FloatArray:
    """Return [N, 3] variance coefficients from the residuals about `expected_depth` [N, W]; NaN entries are skipped."""
    residual = (depth - expected_depth) * np.sqrt(exposure / compute_relative_variance(expected_depth))
    return _get_variance_coefficients(estimate_long_run_variance(residual, 2 * poisson_variance), poisson_variance)


def estimate_long_run_variance(residual: FloatArray, clip_margin: FloatArray | float = 0.0) -> FloatArray:
    """Return the [N] Newey-West variance of the winsorised `residual` [N, W], which is NaN where missing.

    Autocorrelated noise counts as the independent noise whose sum has the same variance. `clip_margin` [N] widens the
    winsorising limit, for the skewed residuals of small counts.
    """
    is_observed = ~np.isnan(residual)
    residual = np.where(is_observed, residual, np.float32(0))
    observed_count = np.maximum(is_observed.sum(axis=1), 1).astype(np.float32)
    variance = np.einsum("nw,nw->n", residual, residual) / observed_count
    for _ in range(2):
        limit = (MODEL.outlier_z_score * np.sqrt(variance) + clip_margin).astype(np.float32)[:, None]
        np.clip(residual, -limit, limit, out=residual)
        variance = np.einsum("nw,nw->n", residual, residual) / observed_count
    autocovariance_sum = np.zeros_like(variance)
    for lag in range(1, MODEL.max_autocorrelation_lag + 1):
        lag_weight = 2 - lag / MODEL.max_autocorrelation_lag
        autocovariance_sum += lag_weight * np.einsum("nw,nw->n", residual[:, lag:], residual[:, :-lag])
    return variance + np.maximum(autocovariance_sum, 0) / observed_count


def _get_variance_coefficients(total_variance: FloatArray, poisson_variance: FloatArray) -> FloatArray:
    """Return [N, 3] coefficients from two [N] variances at mean 1. c1 and c2 each get half of the overdispersion."""
    half_overdispersion = np.maximum(total_variance - poisson_variance - MODEL.min_noise_sd**2, 0) / 2
    constant = np.full_like(half_overdispersion, MODEL.min_noise_sd**2)
    linear = poisson_variance + half_overdispersion + 1e-9
    return np.column_stack([constant, linear, half_overdispersion]).astype(np.float32)
