"""Latent factors of depth bias, which the manual calls waves. Axes: N cells, W windows, U bins, J factors.

depth_nw = expected_depth_nw * exp(sum_j score_nj * loading_jw)
"""

from dataclasses import dataclass, replace

import numpy as np

from copymix_cli.core.arrays import compute_principal_axes, estimate_mad_sd
from copymix_cli.core.data import BoolArray, FloatArray
from copymix_cli.model.config import MODEL
from copymix_cli.model.data import WindowData
from copymix_cli.model.noise import compute_relative_variance, compute_variance, estimate_noise_from_differences


@dataclass(frozen=True)
class BiasFactors:
    """The first factors are the GC polynomials, and the rest are estimated from residuals."""

    loadings: FloatArray  # [J, W] log bias per unit of score
    score_variance: FloatArray  # [J] prior variance of a cell's scores
    bin_loadings: FloatArray | None = None  # [1 + latent factors, U] intercept and loadings, relative to the window's

    @classmethod
    def from_loadings(cls, loadings: FloatArray) -> BiasFactors:
        """Return the factors with a vague prior on their scores."""
        return cls(loadings, np.ones(len(loadings), np.float32))

    @property
    def is_strong(self) -> BoolArray:
        """[J] true for a factor that varies enough between cells to pass for events."""
        return self.score_variance * (self.loadings**2).mean(axis=1) > MODEL.min_strong_factor_sd**2

    def estimate_scores(self, data: WindowData, expected_depth: FloatArray) -> FloatArray:
        """Return the [N, J] posterior mean scores, from the residuals about `expected_depth` [N, W]."""
        return self._regress(*_compute_relative_residuals(data, expected_depth))[0]

    def remove_strong_factors(self, data: WindowData) -> tuple[WindowData, FloatArray]:
        """Return `data` without the strong factors, and the [N, J] scores; 0 for other factors.

        The scores are fitted to differences between adjacent windows, which need no copy-number profile.
        """
        scores = np.zeros((len(data), len(self.loadings)), np.float32)
        if not (is_strong := self.is_strong).any():
            return data, scores
        differences, precision = compute_log_differences(data)
        contrasts = BiasFactors(np.diff(self.loadings[is_strong]), self.score_variance[is_strong])
        for _ in range(MODEL.profile_free_iterations):
            fitted = scores[:, is_strong] @ contrasts.loadings
            residual, sd = winsorize_differences(differences - fitted, precision)
            scores[:, is_strong] = contrasts._regress(fitted + residual, precision / sd**2)[0]
        depth = self.remove_bias(data, scores).depth
        coefficients = estimate_noise_from_differences(depth, data.exposure, data.poisson_variance)
        return replace(data, depth=depth, variance_coefficients=coefficients), scores

    def remove_bias(self, data: WindowData, scores: FloatArray) -> WindowData:
        """Return `data` divided by the bias of `scores` [N, J], with a mean depth of 1 in each cell."""
        depth = data.depth * np.exp(-scores @ self.loadings)
        depth *= ((~np.isnan(depth) @ data.exposure) / (np.fmax(depth, 0) @ data.exposure + 1e-9))[:, None]
        return replace(data, depth=depth)

    def _regress(self, residual: FloatArray, precision: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the [N, J] means and variances of a weighted ridge regression on the loadings and an intercept."""
        design = np.vstack([self.loadings, np.ones(residual.shape[1], np.float32)])
        outer_products = (design[:, None] * design).reshape(-1, design.shape[1])
        prior_precision = np.diag(1 / np.append(self.score_variance, 1))
        information = (precision @ outer_products.T).reshape(-1, len(design), len(design)) + prior_precision
        covariance = np.linalg.inv(information)
        scores = np.einsum("nij,nj->ni", covariance, (precision * residual) @ design.T)
        return scores[:, :-1].astype(np.float32), np.einsum("nii->ni", covariance)[:, :-1]


def fit_bias_factors(
    known_loadings: FloatArray, data: WindowData, expected_depth: FloatArray, removed_log_bias: FloatArray
) -> BiasFactors:
    """Return `known_loadings` [D, W] and the principal components of the residuals that look like bias.

    `removed_log_bias` [N, W] has been divided out of `data`. It is added back after the residuals are winsorised.
    """
    residual, precision = _compute_relative_residuals(data, expected_depth)
    residual += removed_log_bias
    window_weight = np.sqrt(precision.mean(axis=0) / (precision.mean() + 1e-9) + 1e-3)
    whitened = residual * window_weight
    known_axes = np.linalg.qr((known_loadings * window_weight).T)[0]
    whitened -= whitened @ known_axes @ known_axes.T
    whitened -= whitened.mean(axis=0)
    whitened /= np.linalg.norm(whitened, axis=1, keepdims=True) + 1e-9
    axes = compute_principal_axes(whitened, MODEL.max_bias_factor_count)
    bias_axes = axes[:, are_bias_factors(axes, whitened @ axes)]
    new_loadings = bias_axes.T * np.sqrt(len(data.exposure)) / np.maximum(window_weight, 0.5)
    loadings = np.vstack([known_loadings, new_loadings]).astype(np.float32)
    scores, error_variance = BiasFactors.from_loadings(loadings)._regress(residual, precision)
    return BiasFactors(loadings, np.maximum((scores**2 - error_variance).mean(axis=0), 1e-8))


def compute_log_differences(data: WindowData) -> tuple[FloatArray, FloatArray]:
    """Return the [N, W - 1] differences of log depth between adjacent windows, and their relative precision.

    Both are 0 between contigs, and beside a deleted or missing window.
    """
    is_informative = data.depth > 2 * MODEL.variance_floor_depth
    depth = np.where(is_informative, data.depth, np.float32(1))
    is_pair = is_informative[:, 1:] & is_informative[:, :-1] & ~data.contigs.is_contig_start[1:]
    pair_depth = (depth[:, 1:] + depth[:, :-1]) / 2
    pair_exposure = 2 / (1 / data.exposure[1:] + 1 / data.exposure[:-1])
    precision = is_pair * pair_exposure * pair_depth**2 / compute_relative_variance(pair_depth)
    return np.where(is_pair, np.diff(np.log(depth)), np.float32(0)), precision


def winsorize_differences(differences: FloatArray, precision: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return `differences` [N, W - 1] with breakpoints clipped, and each cell's [N, 1] SD at unit `precision`."""
    root_precision = np.sqrt(precision)
    observed_fraction = np.maximum((precision > 0).mean(axis=1, dtype=np.float32), 1e-3)
    sd = np.maximum(estimate_mad_sd(differences * root_precision) / observed_fraction, MODEL.min_noise_sd)[:, None]
    limit = MODEL.outlier_z_score * sd / np.maximum(root_precision, 1e-3)
    return np.clip(differences, -limit, limit), sd


def are_bias_factors(axes: FloatArray, scores: FloatArray) -> BoolArray:
    """Return the [J] mask of `axes` [W, J] that exceed noise, occur in several cells, and cover the whole genome.

    `scores` [N, J] are the projections of residuals with unit norm.
    """
    window_count, cell_count = len(axes), len(scores)
    eigenvalues = (scores**2).sum(axis=0)
    noise_edge = (1 + np.sqrt(cell_count / window_count)) ** 2  # Marchenko-Pastur
    is_significant = eigenvalues > MODEL.min_factor_eigenvalue_ratio * noise_edge
    is_shared = eigenvalues**2 > MODEL.min_factor_cell_count * (scores**4).sum(axis=0)
    return is_significant & is_shared & are_dense(axes.T)


def are_dense(loadings: FloatArray) -> BoolArray:
    """Return the [J] mask of `loadings` [J, W] that cover the whole genome, as a clone's events do not."""
    return estimate_mad_sd(loadings) > MODEL.min_loading_density * np.sqrt((loadings**2).mean(axis=1))


def _compute_relative_residuals(data: WindowData, expected_depth: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the [N, W] winsorised depth / expected_depth - 1, and its precision, which is 0 in deleted windows."""
    is_informative = (expected_depth > 2 * MODEL.variance_floor_depth) & ~np.isnan(data.depth)
    expected = np.where(is_informative, expected_depth, np.float32(1))
    precision = is_informative * data.exposure * expected**2 / compute_variance(data.variance_coefficients, expected)
    limit = MODEL.outlier_z_score / np.sqrt(np.maximum(precision, 1e-3))
    return np.clip(np.where(is_informative, data.depth / expected - 1, np.float32(0)), -limit, limit), precision
