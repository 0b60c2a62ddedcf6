"""Comparisons of cells with profiles at unknown scales. Axes: N or n cells, K profiles, W windows."""

import numpy as np

from copymix_cli.core.arrays import get_row_blocks
from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.model.config import MODEL
from copymix_cli.model.data import WindowData


def compute_scale_free_distances(data: WindowData, means: FloatArray) -> FloatArray:
    """Return the [N, K] weighted squared distance from each cell to each of `means` [K, W], scaled to mean 1."""
    relative_means = means / data.average_windows(means)[:, None]
    weight = data.exposure / (relative_means.mean(axis=0) + 2 * MODEL.variance_floor_depth)
    max_depth = 2 * relative_means.max(axis=0) + 3  # so that one cell's amplicon cannot dominate its distances
    distances = np.empty((len(data), len(means)), np.float32)
    for rows in get_row_blocks(*data.depth.shape):
        depth = np.minimum(np.fmax(data.depth[rows], 0), max_depth)
        is_observed = ~np.isnan(data.depth[rows])
        cross_term = 2 * depth @ (relative_means * weight).T
        distances[rows] = (depth**2 @ weight)[:, None] - cross_term + is_observed @ (relative_means**2 * weight).T
    return distances


def fit_robust_scales(data: WindowData, rows: IntArray, means: FloatArray, max_copy_number: int) -> FloatArray:
    """Return the [n] scale that matches the cells `rows` to their `means` [n, W], in copies.

    It is a ratio estimate with Geman-McClure weights, so that private events do not shift it.
    """
    depth = data.depth[rows]
    base_weight = data.exposure * ((means < max_copy_number) & ~np.isnan(depth))
    depth = np.fmax(depth, 0)
    weight, floor = base_weight, MODEL.variance_floor_depth
    unit_variance = data.variance_coefficients[rows].sum(axis=1, keepdims=True)
    for _ in range(MODEL.scale_iterations):
        scale = (np.einsum("nw,nw->n", weight, means) + 1e-6) / (np.einsum("nw,nw->n", weight, depth) + 1e-6)
        residual = depth * scale[:, None] - means
        squared_tolerance = 4 * (unit_variance + floor**2 / 4) * scale[:, None] * (means + floor)
        weight = base_weight / (1 + residual**2 / squared_tolerance) ** 2
    return np.clip(scale, MODEL.min_scale, max_copy_number)
