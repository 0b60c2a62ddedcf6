"""Each cell's background: the fraction of its reads that does not follow copy number. Axes: N cells, W windows.

depth_nw = background_n + (1 - background_n) * copies_nw / ploidy_n
"""

from dataclasses import replace

import numpy as np

from copymix_cli.core.data import BoolArray, FloatArray
from copymix_cli.model.config import MODEL
from copymix_cli.model.data import WindowData
from copymix_cli.model.noise import compute_variance


def remove_background(depth: FloatArray, background: FloatArray) -> FloatArray:
    """Return the part of `depth` [N, any] that follows copy number, with a mean of 1. Noise may make it negative."""
    return (depth - background[:, None]) / (1 - background[:, None]) if background.any() else depth


def subtract_background(data: WindowData, background: FloatArray | None) -> WindowData:
    """Return `data` with `background` [N] subtracted, in place of what has been subtracted so far."""
    if background is None:
        return data
    increment = ((background - data.get_background()) / (1 - data.get_background())).astype(np.float32)
    variance_ratio = 1 / (1 - increment) ** 2
    return replace(
        data,
        depth=np.maximum(remove_background(data.depth, increment), 0),
        variance_coefficients=data.variance_coefficients * variance_ratio[:, None],
        poisson_variance=data.poisson_variance * variance_ratio,
        background=background.astype(np.float32),
    )


def estimate_background_sd(data: WindowData, expected_depth: FloatArray, matches_node: BoolArray) -> float:
    """Return the SD of the cells' backgrounds about those of `data`, by a robust method of moments."""
    if data.background is None:
        return 0.0
    residual, variance = _regress_residual_background(data, expected_depth, matches_node)
    is_informative = (variance < MODEL.max_background_error**2) & (
        data.get_background() + residual < MODEL.max_background
    )
    if not is_informative.any():
        return 0.0
    total_variance = (np.quantile(np.abs(residual[is_informative]), 0.8) / 1.28) ** 2  # 80% of a Gaussian is in 1.28 SD
    return float(np.sqrt(max(total_variance - np.median(variance[is_informative]), 0)))


def update_background(
    data: WindowData, expected_depth: FloatArray, matches_node: BoolArray, prior_sd: float
) -> WindowData:
    """Return `data` with each cell's posterior mean background subtracted. The prior is centred on the current one.

    The change is winsorised, so that a doublet with a normal cell cannot pass for a cell with much background.
    """
    if not prior_sd:
        return data
    residual, variance = _regress_residual_background(data, expected_depth, matches_node)
    limit = MODEL.outlier_z_score * prior_sd
    change = np.clip(residual * prior_sd**2 / (prior_sd**2 + variance), -limit, limit)
    return subtract_background(data, np.clip(data.get_background() + change, 0, MODEL.max_background))


def _regress_residual_background(
    data: WindowData, expected_depth: FloatArray, matches_node: BoolArray
) -> tuple[FloatArray, FloatArray]:
    """Return the [N] background that `data` still holds, and its variance, from the slope of depth on expected depth.

    Only windows where a cell `matches_node` [N, W] count: a private event that was decoded from noise is always too
    small. Deleted windows do not count either, as background may lack their sequence, as it lacks a woman's Y.
    """
    is_used = matches_node & (expected_depth > 2 * MODEL.variance_floor_depth) & ~np.isnan(data.depth)
    expected, depth = np.where(is_used, expected_depth, np.float32(1)), np.where(is_used, data.depth, np.float32(1))
    weight = is_used * data.exposure / compute_variance(data.variance_coefficients, expected)
    weight_sum = weight.sum(axis=1) + 1e-9
    contrast = expected - (np.einsum("nw,nw->n", weight, expected) / weight_sum)[:, None]
    weighted_contrast = weight * contrast
    information = np.einsum("nw,nw->n", weighted_contrast, contrast) + 1e-9
    slope_loss = np.einsum("nw,nw->n", weighted_contrast, expected - depth) / information
    # Bias that a whole segment shares does not average out over its windows.
    variance = (1 + MODEL.background_bias_sd**2 * weight_sum) / information
    signal_fraction = 1 - data.get_background()
    return slope_loss * signal_fraction, variance * signal_fraction**2
