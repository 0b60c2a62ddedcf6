"""The bias factors that are strong enough to split a clone, estimated before there is a tree.

A difference between adjacent windows cancels copy number except at a breakpoint, and a bias factor changes nearly all
of them. So the differences give each cell's scores, and a regression of depth on the scores gives the loadings.
Axes: N cells, W windows, J factors.
"""

import numpy as np

from copymix_cli.core.arrays import compute_principal_axes, estimate_mad_sd, subsample_indices, subtract_cluster_means
from copymix_cli.core.data import FloatArray
from copymix_cli.inference.config import SEARCH
from copymix_cli.inference.k_means import embed_cells, run_k_means
from copymix_cli.model.bias_factors import (
    BiasFactors,
    are_bias_factors,
    are_dense,
    compute_log_differences,
    winsorize_differences,
)
from copymix_cli.model.config import MODEL
from copymix_cli.model.data import WindowData


def fit_initial_bias_factors(data: WindowData) -> BiasFactors:
    """Return the factors whose scores vary within clusters of cells; there may be none.

    Variation between clusters is not used, because clones from different libraries differ in bias and in copy number.
    """
    data = data[subsample_indices(len(data), SEARCH.max_factor_cell_count)]
    factors = BiasFactors.from_loadings(np.empty((0, len(data.exposure)), np.float32))
    scores, score_errors = _estimate_scores(data)
    if not scores.size:
        return factors
    rng = np.random.default_rng(0)
    score_labels = run_k_means(scores, scores.shape[1] + 1, rng)
    cluster_count = int(np.clip(len(data) // SEARCH.min_regression_cluster_size, 1, SEARCH.initial_cluster_count))
    log_depth = np.log(np.nan_to_num(data.depth, nan=1) + MODEL.variance_floor_depth / 2)
    labels = np.zeros(len(data), int)
    loadings: FloatArray = np.linalg.lstsq(scores, subtract_cluster_means(log_depth, labels))[0]
    for _ in range(SEARCH.factor_regression_iterations):
        corrected = BiasFactors.from_loadings(loadings).remove_bias(data, scores)
        depth_labels = run_k_means(embed_cells(corrected.depth, data.exposure), cluster_count, rng)
        labels = depth_labels * len(data) + score_labels
        centered_scores = subtract_cluster_means(scores, labels)
        rotation = _find_reliable_axes(centered_scores, subtract_cluster_means(score_errors, labels))
        if not rotation.size:
            return factors
        scores, score_errors = scores @ rotation, score_errors @ rotation
        loadings = np.linalg.lstsq(centered_scores @ rotation, subtract_cluster_means(log_depth, labels))[0]
    is_dense = are_dense(loadings)  # false if a cluster mixed clones, whose differences are then in the loadings
    return BiasFactors(loadings[is_dense].astype(np.float32), scores.var(axis=0)[is_dense])


def _estimate_scores(data: WindowData) -> tuple[FloatArray, FloatArray]:
    """Return the [N, J] scores on the principal components of adjacent differences that look like bias, and an error.

    The error is the difference between the scores of two halves of the genome, so it has the variance of their noise.
    """
    differences, precision = compute_log_differences(data)
    is_observed = precision > 0
    if len(data) < MODEL.min_factor_cell_count or not is_observed.any():
        return np.empty((len(data), 0)), np.empty((len(data), 0))
    differences -= is_observed * differences.sum(axis=0) / np.maximum(is_observed.sum(axis=0, dtype=np.float32), 1)
    differences, sd = winsorize_differences(differences, precision)
    column_weight = np.sqrt(precision.mean(axis=0))
    differences = (differences * column_weight)[:, column_weight > 0]
    for _ in range(SEARCH.breakpoint_removal_iterations):
        axes = compute_principal_axes(differences / sd, MODEL.max_bias_factor_count)
        is_breakpoint = np.abs(axes) > MODEL.outlier_z_score * estimate_mad_sd(axes, axis=0) + 1e-9
        differences = differences.compress(~is_breakpoint.any(axis=1), axis=1)
        if not differences.size:
            return np.empty((len(data), 0)), np.empty((len(data), 0))
    whitened = differences / (np.linalg.norm(differences, axis=1, keepdims=True) + 1e-9)
    axes = compute_principal_axes(whitened, MODEL.max_bias_factor_count)
    axes = axes[:, are_bias_factors(axes, whitened @ axes)]
    signs = np.where((axes**2).sum(axis=1).cumsum() < axes.shape[1] / 2, np.float32(1), np.float32(-1))
    scores = differences @ axes
    scores -= scores.mean(axis=0)
    errors = (differences * signs) @ axes
    return scores, errors - scores @ np.linalg.lstsq(scores, errors)[0]


def _find_reliable_axes(scores: FloatArray, errors: FloatArray) -> FloatArray:
    """Return the [J, reliable] principal axes of `scores` [N, J] whose variance is well above that of `errors`."""
    sums_of_squares, axes = np.linalg.eigh(scores.T @ scores)
    is_reliable = sums_of_squares > (1 + SEARCH.min_score_signal_to_noise) * ((errors @ axes) ** 2).sum(axis=0) + 1e-9
    return axes[:, is_reliable]
