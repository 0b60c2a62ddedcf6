"""Correction of read counts for the bias that all cells share, and for each cell's GC curve.

Axes: n cells, M bins, U usable bins, D coefficients of a GC curve.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from copymix_cli.core.arrays import get_row_blocks, sum_runs
from copymix_cli.core.data import Bins, BoolArray, Cohort, FloatArray, IntArray
from copymix_cli.genome.layout import GenomeLayout
from copymix_cli.preprocess.config import PREPROCESS
from copymix_cli.preprocess.masking import get_usable_tracks
from copymix_cli.runtime.executor import Executor

GC_DECIMALS = 4  # GC fractions that agree to this precision count as one value


@dataclass(frozen=True)
class BiasCorrection:
    """The bias parameters that are learnt from a cohort. They suffice to correct further cells in the same way."""

    is_usable: BoolArray  # [M]
    shared_bias: FloatArray  # [U] multiplicative, and common to all cells
    gc_basis: FloatArray  # [U, D] polynomials of GC; D is zero if no curve is fitted
    mean_depth_profile: FloatArray  # [U] the cohort's mean relative depth, divided by `shared_bias`
    gc_coefficient_prior: FloatArray  # [2, D] the mean and variance of the cells' coefficients

    @cached_property
    def exposure(self) -> FloatArray:
        """[U] the expected reads in each bin, relative to the mean bin."""
        return (self.shared_bias / self.shared_bias.mean()).astype(np.float32)

    def extract_counts(self, cohort: Cohort, rows: IntArray | slice) -> FloatArray:
        """Return the [n, U] read counts of the cells `rows`, divided only by `cohort.bias`, if there is one."""
        counts = cohort.reads[rows].compress(self.is_usable, axis=1)
        if cohort.bias is not None:
            bias = np.fmax(cohort.bias[rows].compress(self.is_usable, axis=1), 0)
            mean_bias = bias.sum(axis=1, keepdims=True) / np.maximum((bias > 0).sum(axis=1, keepdims=True), 1)
            counts *= mean_bias / np.where(bias > 0, bias, np.nan)  # the unit stays reads, for the Poisson variance
        return counts

    def correct_counts(
        self, counts: FloatArray, gc_coefficients: FloatArray, extra_log_bias: FloatArray | None = None
    ) -> FloatArray:
        """Return [n, U] relative depth, with a mean of 1 in each cell.

        `counts` are divided by the shared bias, by the curves of `gc_coefficients` [n, D], and by
        exp(`extra_log_bias`) [n, U].
        """
        depth = counts / self.exposure
        if gc_coefficients.size or extra_log_bias is not None:
            log_factor = -gc_coefficients.astype(np.float32) @ self.gc_basis.T
            if extra_log_bias is not None:
                log_factor -= extra_log_bias
            depth *= np.exp(log_factor, out=log_factor)
        depth /= np.maximum(compute_weighted_nanmean(depth, self.exposure), 1e-30)[:, None]
        return depth

    def fit_gc_coefficients(self, cohort: Cohort, rows: IntArray, executor: Executor) -> tuple[FloatArray, FloatArray]:
        """Return the [n, D] coefficients of each cell's log bias on `gc_basis`, and their sampling variance.

        Only deviations from `mean_depth_profile` within a neighbourhood of bins count, so that copy number does not
        confound the curve. The fit takes Newton steps with a fixed information matrix.
        """
        if not self.gc_basis.size:
            return np.empty((len(rows), 0)), np.empty((len(rows), 0))
        bin_count, coefficient_count = self.gc_basis.shape
        offsets = cohort.bins[self.is_usable].contigs.offsets
        starts = np.flatnonzero(offsets % PREPROCESS.neighbourhood_bin_count == 0)
        lengths = np.diff(starts, append=bin_count)
        neighbourhood_means = sum_runs(self.gc_basis.T.copy(), starts).T / lengths[:, None]
        design = self.gc_basis - np.repeat(neighbourhood_means, lengths, axis=0)
        inverse_information = np.linalg.inv(design.T @ design + np.eye(coefficient_count))
        design = design.astype(np.float32)

        def compute_newton_step(depth: FloatArray) -> tuple[FloatArray, FloatArray]:
            """Return the [n, D] change of the coefficients, and the [n] sum of squared residuals."""
            is_missing, profile = np.isnan(depth), self.mean_depth_profile
            if is_missing.any():
                depth = np.where(is_missing, np.float32(0), depth)
                profile = np.where(is_missing, np.float32(0), profile)
            depth_sums = sum_runs(depth, starts)
            scale = depth_sums / (sum_runs(profile, starts) + 1e-9)
            # Residuals are relative to the neighbourhood's depth, so that one information matrix serves every cell.
            depth_offset = PREPROCESS.neighbourhood_depth_offset
            weight = (1 + depth_offset) / (depth_sums / lengths.astype(np.float32) + depth_offset)
            residual = np.repeat(weight, lengths, axis=1) * depth - np.repeat(weight * scale, lengths, axis=1) * profile
            step = np.clip(residual.dot(design) @ inverse_information, -PREPROCESS.max_gc_step, PREPROCESS.max_gc_step)
            return step, np.einsum("nm,nm->n", residual, residual)

        def fit_block(block: slice) -> FloatArray:
            """Return the [2, n, D] coefficients and variance of one block of `rows`."""
            counts = self.extract_counts(cohort, rows[block])
            coefficients, variance = np.zeros((2, len(counts), coefficient_count))
            active = np.arange(len(counts))
            for _ in range(PREPROCESS.max_gc_iterations):
                step, squared_error = compute_newton_step(self.correct_counts(counts[active], coefficients[active]))
                coefficients[active] += step
                variance[active] = squared_error[:, None] / bin_count * np.diag(inverse_information)
                active = active[np.abs(step).sum(axis=1) > PREPROCESS.gc_step_tolerance]
                if not len(active):
                    break
            return np.array([coefficients, variance])

        block_results = executor.map_threads(fit_block, get_row_blocks(len(rows), bin_count))
        coefficients, variance = np.concatenate(block_results, axis=1)
        return coefficients, variance

    def shrink_gc_coefficients(self, coefficients: FloatArray, variance: FloatArray) -> FloatArray:
        """Return the [n, D] posterior mean of `coefficients` under the cohort's Gaussian prior (empirical Bayes)."""
        prior_mean, prior_variance = self.gc_coefficient_prior
        return prior_mean + (coefficients - prior_mean) * prior_variance / (prior_variance + variance)

    def select_bins(self, is_kept: BoolArray, extra_bias: FloatArray) -> BiasCorrection:
        """Return the correction of the bins `is_kept` [U], with its shared bias multiplied by `extra_bias` [U]."""
        is_usable = self.is_usable.copy()
        is_usable[is_usable] = is_kept
        shared_bias = (self.shared_bias * extra_bias)[is_kept]
        profile = (self.mean_depth_profile / extra_bias)[is_kept].astype(np.float32)
        return BiasCorrection(is_usable, shared_bias, self.gc_basis[is_kept], profile, self.gc_coefficient_prior)


def get_correction_status(cohort: Cohort) -> str:
    """Return "corrected", "with bias" (counts with a bias matrix) or "raw"."""
    if cohort.is_corrected:
        return "corrected"
    return "raw" if cohort.bias is None else "with bias"


def fit_bias_correction(
    cohort: Cohort, layout: GenomeLayout, is_usable: BoolArray, rows: IntArray, executor: Executor
) -> tuple[BiasCorrection, FloatArray]:
    """Return the correction fitted to the cells `rows`, and their [n, D] GC coefficients.

    It is the identity unless the counts are raw.
    """
    tracks = get_usable_tracks(cohort.tracks, is_usable)
    is_raw = get_correction_status(cohort) == "raw"
    ones = np.ones(is_usable.sum(), np.float32)
    gc_basis = build_gc_basis(tracks["gc"]) if is_raw and "gc" in tracks else np.empty((len(ones), 0), np.float32)
    correction = BiasCorrection(is_usable, ones, gc_basis, ones, np.zeros((2, gc_basis.shape[1])))
    if not is_raw:
        return correction, np.empty((len(rows), 0))

    mean_depth = _compute_mean_depth(cohort, correction, rows, executor)
    shared_bias = fit_covariate_bias(mean_depth, cohort.bins[is_usable], layout[is_usable], gc_basis, tracks)
    profile = (mean_depth / shared_bias).astype(np.float32)
    correction = replace(correction, shared_bias=shared_bias, mean_depth_profile=profile)
    coefficients, variance = correction.fit_gc_coefficients(cohort, rows, executor)
    correction = replace(correction, gc_coefficient_prior=_estimate_gc_prior(coefficients, variance))
    return correction, correction.shrink_gc_coefficients(coefficients, variance)


def compute_weighted_nanmean(values: FloatArray, weights: FloatArray) -> FloatArray:
    """Return the [n] mean of each row of `values` [n, U], weighted by `weights` [U]; NaN entries are skipped."""
    mean = values.dot(weights) / weights.sum()
    if (has_missing := np.isnan(mean)).any():
        observed_weight = ~np.isnan(values[has_missing]) @ weights
        mean[has_missing] = np.nan_to_num(values[has_missing]) @ weights / np.maximum(observed_weight, 1e-9)
    return mean


def build_gc_basis(gc: FloatArray) -> FloatArray:
    """Return [U, D] orthogonal polynomials of `gc` with unit variance, held constant beyond its extreme quantiles."""
    gc = np.clip(gc, *np.quantile(gc, PREPROCESS.gc_clip_quantiles))
    distinct_count = len(np.unique(gc.round(GC_DECIMALS)))
    neighbourhood_count = len(gc) // PREPROCESS.neighbourhood_bin_count
    degree = min(PREPROCESS.gc_polynomial_degree, distinct_count - 1, neighbourhood_count // 2)
    q, r = np.linalg.qr(np.vander(gc - gc.mean(), degree + 1, increasing=True))
    return ((q * np.sign(np.diag(r)))[:, 1:] * np.sqrt(len(gc))).astype(np.float32)


def fit_covariate_bias(
    mean_depth: FloatArray, bins: Bins, layout: GenomeLayout, gc_basis: FloatArray, tracks: dict[str, FloatArray]
) -> FloatArray:
    """Return the [U] bias, with a median of 1, that GC, width, mappability and a normal explain in `mean_depth`.

    Differences of log depth between adjacent bins are regressed on those of the covariates, which cancels copy number.
    Cauchy weights make the regression robust to breakpoints.
    """
    offset = np.zeros(len(bins))
    if "normal" in tracks:
        offset = np.log(_scale_normal_to_diploid(tracks["normal"], bins, layout))
    # Reads are proportional to the width of fixed bins but not of equal-yield bins, so its exponent is fitted too.
    factors = [bins.width, tracks["map"]] if "map" in tracks else [bins.width * (1 - layout.blacklist_fraction)]
    design = np.column_stack([gc_basis, *np.log(factors)])
    prior_exponent = 0.0 if "normal" in tracks else 1.0
    prior_mean = np.r_[np.zeros(gc_basis.shape[1]), np.full(len(factors), prior_exponent)]
    prior_precision = np.eye(len(prior_mean)) / PREPROCESS.covariate_prior_sd**2

    left = np.flatnonzero(~bins.is_contig_start[1:] & (mean_depth[1:] > 0) & (mean_depth[:-1] > 0))
    log_ratio = np.log(mean_depth[left + 1] / mean_depth[left]) - (offset[left + 1] - offset[left])
    contrasts = design[left + 1] - design[left]
    coefficients = prior_mean
    for _ in range(PREPROCESS.covariate_iterations if len(left) else 0):
        residual = log_ratio - contrasts @ coefficients
        sd = max(PREPROCESS.covariate_sd_per_mad * float(np.median(np.abs(residual))), PREPROCESS.min_log_depth_sd)
        weighted = contrasts.T / (sd**2 + residual**2 / PREPROCESS.covariate_cauchy_width**2)
        precision = weighted @ contrasts + prior_precision
        coefficients = np.linalg.solve(precision, weighted @ log_ratio + prior_precision @ prior_mean)
    log_bias = offset + design @ coefficients
    return np.exp(log_bias - np.median(log_bias))


def _compute_mean_depth(cohort: Cohort, correction: BiasCorrection, rows: IntArray, executor: Executor) -> FloatArray:
    """Return the [U] mean relative depth of the cells `rows`. A cell with under one read per bin has less weight."""
    ones = np.ones(len(correction.shared_bias), np.float32)

    def sum_block(block: slice) -> FloatArray:
        counts = correction.extract_counts(cohort, rows[block])
        reads_per_bin = compute_weighted_nanmean(counts, ones)
        weight = np.minimum(reads_per_bin, 1)
        return np.array([(weight / np.maximum(reads_per_bin, 1e-30)) @ np.fmax(counts, 0), weight @ ~np.isnan(counts)])

    block_sums = executor.imap_threads(sum_block, get_row_blocks(len(rows), len(ones)))
    depth_sums, weight_sums = sum(block_sums, np.zeros((2, len(ones))))
    return depth_sums / np.maximum(weight_sums, 1e-9)


def _estimate_gc_prior(coefficients: FloatArray, variance: FloatArray) -> FloatArray:
    """Return the [2, D] mean and between-cell variance of `coefficients` [n, D], by the method of moments."""
    weight = 1 / (variance + np.median(variance, axis=0) + 1e-12)
    mean = np.average(coefficients, axis=0, weights=weight)
    between_cell_variance = np.average((coefficients - mean) ** 2 - variance, axis=0, weights=weight)
    return np.array([mean, np.maximum(between_cell_variance, PREPROCESS.min_gc_prior_variance)])


def _scale_normal_to_diploid(normal: FloatArray, bins: Bins, layout: GenomeLayout) -> FloatArray:
    """Return the `normal` track [U] with the depth of each single-copy sex chromosome doubled outside its PARs."""
    normal, is_autosomal = normal.astype(float), layout.is_autosomal
    if is_autosomal.any():
        max_haploid_depth = PREPROCESS.max_haploid_normal_depth * np.median(normal[is_autosomal])
        for contig in np.unique(bins.contig[~is_autosomal]):
            is_in_contig = bins.contig == contig
            if np.median(normal[is_in_contig]) < max_haploid_depth:
                normal[is_in_contig] *= 2 / (1 + layout.par_fraction[is_in_contig])
    return normal
