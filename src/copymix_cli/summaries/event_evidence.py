"""The evidence of a cell's reads for an event, given the cell's noise and long-range bias.

Axes: n cells, U unmasked bins, E events, S scales.
"""

from dataclasses import dataclass

import numpy as np

from copymix_cli.core.arrays import GAUSSIAN_SD_PER_MAD, logsumexp, sum_runs
from copymix_cli.core.data import FloatArray, IntArray

BIAS_SCALES_BASES = (2.5e6, 1e7, 4e7)  # at which bias is measured; a genome has too few longer blocks for a variance
MIN_BLOCK_COUNT = 20  # for a variance; in a small genome, the blocks are shortened to give this many
MAX_RESIDUAL_Z_SCORE = 4  # a larger residual is an artefact or a missed event, and is winsorised
WINSORIZING_PASS_COUNT = 2  # the first limit is inflated by the outliers themselves
MAX_ABSORBED_BIAS_FACTOR = 4  # on the bias variance about the calls; more about the subclone is due to true events
MIN_BIAS_CV = 0.01  # SD over the mean; no library is more even, although shallow reads cannot show it
MIN_LEVEL_COPIES = 0.5  # bins without copies still have the variance of misplaced reads
# Amplification waves have heavy tails, so the bias is a mixture of Gaussians with these multiples of its variance.
BIAS_VARIANCE_FACTORS = (1, 4)
BIAS_COMPONENT_WEIGHTS = (0.9, 0.1)


@dataclass(frozen=True)
class CellNoise:
    """The mean of k bins at `level` copies has the variance dispersion * level / k + bias_variance * level**2."""

    dispersion: FloatArray  # [n]
    bias_variance: FloatArray  # [n, S]
    scale_bin_counts: IntArray  # [S] ascending

    @classmethod
    def from_residuals(
        cls, residuals: FloatArray, states: FloatArray, changes: FloatArray, bin_width: float
    ) -> CellNoise:
        """Estimate the noise from measured minus called copies. The matrices are [n, U], and NaN where missing.

        Waves that were called as `changes` leave small residuals. So the bias is also measured about the subclone, by
        the median, which a few true events hardly move.
        """
        levels = np.where(states > 0, states, np.nan)
        dispersion = _compute_winsorized_mean(np.diff(residuals / np.sqrt(levels), axis=1) ** 2 / 2)
        max_bin_count = max(residuals.shape[1] // MIN_BLOCK_COUNT, 1)
        bin_counts = np.unique(np.clip(np.divide(BIAS_SCALES_BASES, bin_width).round(), 1, max_bin_count).astype(int))
        observed = np.where(np.isnan(residuals + levels + changes), 0, [residuals, residuals + changes, levels])
        bias_variances = []
        for bin_count in bin_counts:
            *sums, level_sums = sum_runs(observed, np.arange(0, residuals.shape[1], bin_count))
            block_counts = np.maximum((level_sums > 0).sum(axis=1), 1)
            call_squares, subclone_squares = np.square(sums) / np.where(level_sums > 0, level_sums, np.nan)
            # Only the excess over one standard error counts, or sampling error would pass for bias in shallow cells.
            call_excess = _compute_winsorized_mean(call_squares) - dispersion * (1 + np.sqrt(2 / block_counts))
            median_squares = np.sort(subclone_squares, axis=1)[np.arange(len(states)), block_counts // 2]
            subclone_excess = GAUSSIAN_SD_PER_MAD**2 * np.nan_to_num(median_squares) - dispersion
            excess = np.clip(subclone_excess, call_excess, MAX_ABSORBED_BIAS_FACTOR * call_excess)
            bias_variances.append(excess * block_counts / np.maximum(level_sums.sum(axis=1), 1))
        return cls(dispersion, np.maximum(np.column_stack(bias_variances), MIN_BIAS_CV**2), bin_counts)

    @classmethod
    def concatenate(cls, blocks: list[CellNoise]) -> CellNoise:
        """Return the noise of the cells of all `blocks`, which have the same scales."""
        dispersion = np.concatenate([block.dispersion for block in blocks])
        return cls(dispersion, np.vstack([block.bias_variance for block in blocks]), blocks[0].scale_bin_counts)

    def get_variances(self, rows: IntArray, bin_counts: FloatArray, levels: FloatArray) -> FloatArray:
        """Return the [2, ...] variances from noise and from bias of a mean over `bin_counts` bins of the cells `rows`.

        The arguments are broadcast. Bias is interpolated between its scales, and constant beyond them.
        """
        bin_counts, levels = np.maximum(bin_counts, 1), np.maximum(levels, MIN_LEVEL_COPIES)
        bias_variance = sum(
            self.bias_variance[rows, scale] * np.interp(np.log(bin_counts), np.log(self.scale_bin_counts), indicator)
            for scale, indicator in enumerate(np.eye(len(self.scale_bin_counts)))
        )
        return np.array([self.dispersion[rows] * levels / bin_counts, bias_variance * levels**2])


def compute_depth_log_ratio(residual: FloatArray, shift: FloatArray, variances: FloatArray) -> FloatArray:
    """Return the log-likelihood ratio of an event that changes a region's mean by `shift` copies, against none.

    `residual` is the measured mean minus the mean with the event. `variances` are those of `CellNoise.get_variances`.
    """

    def compute_log_density(deviation: FloatArray) -> FloatArray:
        terms = []
        for factor, weight in zip(BIAS_VARIANCE_FACTORS, BIAS_COMPONENT_WEIGHTS, strict=True):
            variance = variances[0] + factor * variances[1]
            terms.append(np.log(weight) - (np.log(variance) + deviation**2 / variance) / 2)
        return logsumexp(np.array(terms))

    return compute_log_density(residual) - compute_log_density(residual + shift)


def compute_log_interval_count(shift: FloatArray, bin_counts: FloatArray, variances: FloatArray) -> FloatArray:
    """Return the log of the number of intervals that fit about as well as a segment's own, by moving its two ends.

    The log-likelihood falls by z**2 / 2 per bin that an end moves, where z is `shift` over the noise SD of one bin.
    """
    end_bin_counts = 1 + 4 * variances[0] * bin_counts / shift**2
    return 2 * np.log(np.clip(end_bin_counts, 1, np.maximum(bin_counts, 1)))


def compute_allele_log_likelihood(reads: FloatArray, b_copies: FloatArray, states: FloatArray) -> FloatArray:
    """Return the Gaussian log-likelihood, up to a constant, of the `reads` [2, ...] of haplotypes A and B.

    B has `b_copies` of the `states`. The imbalance (A - B) / (A + B) of one read has a variance of at most 1.
    """
    imbalance = 1 - 2 * b_copies / np.maximum(states, 1)
    return (reads[0] - reads[1]) * imbalance - (reads[0] + reads[1]) * imbalance**2 / 2


def _compute_winsorized_mean(squares: FloatArray) -> FloatArray:
    """Return each row's mean of `squares`, skipping NaN; 0 for a row without values."""
    counts, squares = np.maximum((~np.isnan(squares)).sum(axis=1), 1), np.nan_to_num(squares)
    for _ in range(WINSORIZING_PASS_COUNT):
        np.minimum(squares, (MAX_RESIDUAL_Z_SCORE**2 * squares.sum(axis=1) / counts)[:, None], out=squares)
    return squares.sum(axis=1) / counts
