"""The variation of bias factors within windows, which the search ignores but a cell's calls in bins would show.

Axes: N cells (n in a sample), U usable bins, D coefficients of a GC curve, J bias factors, L = J - D latent factors.
"""

from dataclasses import replace

import numpy as np

from copymix_cli.core.arrays import estimate_mad_sd, subsample_indices, subtract_cluster_means
from copymix_cli.core.data import BoolArray, Cohort, FloatArray, IntArray
from copymix_cli.model.bias_factors import BiasFactors
from copymix_cli.model.config import MODEL
from copymix_cli.model.posterior import CellPosterior
from copymix_cli.preprocess.normalization import NormalizationModel, get_max_sample_cell_count


def fit_bin_loadings(
    cohort: Cohort,
    rows: IntArray,
    gc_coefficients: FloatArray,
    posterior: CellPosterior,
    is_assigned: BoolArray,
    normalization: NormalizationModel,
    factors: BiasFactors,
) -> BiasFactors:
    """Return `factors` with `bin_loadings`, if a latent factor is strong, fitted to the cells `rows[is_assigned]`.

    Each bin's depth relative to its window's is regressed on the cells' scores within nodes, so that breakpoints
    cancel. Each factor's slopes are shrunk by the fraction of their variance that is noise.
    """
    gc_count, windows = gc_coefficients.shape[1], normalization.windows
    if not (factors.is_strong[gc_count:].any() and is_assigned.any()):
        return factors
    assigned, bias_scores, labels = np.flatnonzero(is_assigned), posterior.bias_scores, posterior.labels
    sample = assigned[subsample_indices(len(assigned), get_max_sample_cell_count(len(windows.bin_exposure)))]
    depth = normalization.normalize_bins(cohort, rows[sample], gc_coefficients[sample], bias_scores[sample], factors)
    window_depth = windows.expand_to_bins(windows.average_bins(depth))
    residual = np.nan_to_num((depth - window_depth) / np.maximum(window_depth, 2 * MODEL.variance_floor_depth))
    residual = subtract_cluster_means(residual, labels[sample])
    scores = bias_scores[sample, gc_count:]
    centered_scores = subtract_cluster_means(scores, labels[sample])
    covariance = np.linalg.pinv(centered_scores.T @ centered_scores)
    slopes = covariance @ centered_scores.T @ residual
    residual -= centered_scores @ slopes
    degrees_of_freedom = max(len(sample) - len(np.unique(labels[sample])) - len(slopes), 1)
    error_variance = np.outer(np.diag(covariance), np.einsum("nu,nu->u", residual, residual) / degrees_of_freedom)
    prior_variance = np.maximum(estimate_mad_sd(slopes) ** 2 - np.median(error_variance, axis=1), 0)[:, None]
    slopes *= prior_variance / (prior_variance + error_variance + 1e-12)
    intercept = -scores.mean(axis=0) @ slopes  # the shared bias already has the pattern of the mean cell
    return replace(factors, bin_loadings=np.vstack([intercept, slopes]).astype(np.float32))
