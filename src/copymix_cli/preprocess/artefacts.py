"""Cohort-wide artefacts that no covariate explains: bias to divide out, and bins to mask.

An artefact lies between integer copy numbers or in poorly mappable sequence; a true event is piecewise constant, at an
integer copy number, and in mappable sequence. The flattest cells are pooled separately from the rest, as they are the
normal cells if there are any. Axes: n cells, M bins, U usable bins, R runs of bins.
"""

from dataclasses import dataclass, replace

import numpy as np

from copymix_cli.core.arrays import estimate_mad_sd, find_nonzero_runs
from copymix_cli.core.data import Bins, BoolArray, FloatArray, IntArray
from copymix_cli.core.limits import MAX_POSITION
from copymix_cli.genome.config import GENOME
from copymix_cli.genome.germline import are_flat
from copymix_cli.genome.layout import GenomeLayout
from copymix_cli.model.config import MODEL
from copymix_cli.model.segmentation import segment_values
from copymix_cli.preprocess.config import PREPROCESS
from copymix_cli.preprocess.windows import Windows

CONTIG_STRIDE_BASES = 2.0 * (MAX_POSITION + 1)  # on one axis for all contigs, no bin is then near another contig
MIN_PROXIMITY_BASES = 2  # adjacent bins are 1 base apart, so they are always near each other
MAX_NOISE_BIN_COUNT = 1000  # enough to estimate the mean noise of a pool's cells


@dataclass(frozen=True)
class SequenceContext:
    """The annotation of all M bins, which shows where mapping artefacts are likely."""

    bins: Bins
    layout: GenomeLayout
    tracks: dict[str, FloatArray]
    lacks_mappability_correction: bool  # the counts are raw, and there is no `map` or `normal` track

    def find_bins_near_repeats(self, is_usable: BoolArray) -> tuple[BoolArray, BoolArray]:
        """Return two [U] masks: the bins near unmappable sequence, and those near any masked or unreliable bin."""
        mappability = self.tracks.get("map", np.ones(len(is_usable)))
        mappability = mappability / np.median(mappability[is_usable])
        mappability = np.minimum(np.nan_to_num(mappability), 1 - self.layout.blacklist_fraction)
        is_repeat = mappability < PREPROCESS.min_mappability
        lacks_gc = ~(self.tracks.get("gc", mappability) > 0)
        is_unreliable = ~is_usable | (mappability < PREPROCESS.min_reliable_mappability) | lacks_gc
        return self._find_nearby_bins(is_repeat)[is_usable], self._find_nearby_bins(is_unreliable)[is_usable]

    def _find_nearby_bins(self, is_target: BoolArray) -> BoolArray:
        """Return the [M] mask of bins near a bin of `is_target` [M].

        In a known build, telomeres and the blacklisted regions that the table omits are targets too.
        """
        bins, contigs = self.bins, self.bins.contigs
        offset = contigs.contig_indices * CONTIG_STRIDE_BASES
        contig_length = np.maximum.reduceat(bins.end, contigs.start_indices)[contigs.contig_indices]
        previous_end = np.maximum.accumulate(np.where(is_target, offset + bins.end, -np.inf))
        next_start = np.minimum.accumulate(np.where(is_target, offset + bins.start, np.inf)[::-1])[::-1]
        distance = np.minimum(offset + bins.start - previous_end, next_start - offset - bins.end)
        if self.layout.build:
            distance = np.minimum(distance, self.layout.omitted_repeat_distance)
            telomere_distance = np.minimum(bins.start, contig_length - bins.end)
            return np.minimum(distance, telomere_distance) < PREPROCESS.repeat_proximity_bases
        scaled_proximity = contig_length / PREPROCESS.proximity_lengths_per_contig
        return distance < np.clip(scaled_proximity, MIN_PROXIMITY_BASES, PREPROCESS.repeat_proximity_bases)


@dataclass(frozen=True)
class PseudobulkPair:
    """Two pseudobulks of a cohort: the pool of its flattest cells, and the pool of the rest."""

    log_depth: FloatArray  # [2, U] log of the mean relative depth in each pool
    diploid_cell_depth: FloatArray | None  # [n, U] the cells of the first pool; None unless they are flat

    @classmethod
    def from_cells(cls, depth: FloatArray, regions: Windows, is_autosomal: BoolArray) -> PseudobulkPair:
        """Pool the cells' relative `depth` [n, U], ranked by their flatness over `regions`."""
        cell_count = len(depth)
        region_depth = regions.average_bins(depth)
        is_flat = are_flat(region_depth, regions.window_exposure * is_autosomal[regions.start_indices])
        has_diploid_cells = is_flat.sum() >= min(cell_count, PREPROCESS.min_diploid_cell_count)
        if has_diploid_cells:
            first_pool_size = min(int(is_flat.sum()), int(PREPROCESS.max_flat_pool_fraction * cell_count))
        else:
            first_pool_size = int(PREPROCESS.fallback_flat_pool_fraction * cell_count)
        mean_deviation = np.nan_to_num(np.abs(region_depth - 1)).mean(axis=1)
        flatness_rank = np.argsort(np.lexsort((mean_deviation, ~is_flat)))
        is_in_first_pool = flatness_rank < max(1, first_pool_size)

        membership = np.array([is_in_first_pool, ~is_in_first_pool | is_in_first_pool.all()], np.float32)
        sums, observed_counts = membership @ np.fmax(depth, 0), membership @ ~np.isnan(depth)
        cohort_mean = sums.sum(axis=0) / np.maximum(observed_counts.sum(axis=0), 1)
        pool_mean = np.where(observed_counts > 0, sums / np.maximum(observed_counts, 1), cohort_mean)
        log_depth = np.log(pool_mean + PREPROCESS.depth_pseudocount)
        return cls(log_depth, depth[is_in_first_pool] if has_diploid_cells else None)

    def remove_bias(self, bias: FloatArray) -> PseudobulkPair:
        """Return the pair with both pools divided by `bias` [U]."""
        return replace(self, log_depth=self.log_depth - np.log(bias))

    def estimate_non_integer_bias(self, bins: Bins) -> tuple[FloatArray, int]:
        """Return the [U] bias of the runs in which every diploid cell has a non-integer copy number, and their count.

        The bias is 1 in all other bins.
        """
        if self.diploid_cell_depth is None:
            return np.ones(len(bins)), 0
        depth, cell_depth = np.exp(self.log_depth[0]), np.nan_to_num(self.diploid_cell_depth, nan=1)
        baseline = _estimate_contig_baselines(depth, cell_depth, bins)
        depth_per_copy = baseline / np.maximum(np.round(2 * baseline), 1)
        log_ratio = np.log(depth / baseline)
        is_outlier = np.abs(log_ratio) > _compute_outlier_threshold(log_ratio)
        runs = _SignedRuns(np.sign(log_ratio) * is_outlier * (baseline > PREPROCESS.min_non_integer_deviation), bins)
        copies = runs.average_bins(depth / depth_per_copy)
        deviation = np.abs(copies - copies.round())

        cell_copies = cell_depth / depth_per_copy
        subsample = cell_copies[:, :: 1 + len(bins) // MAX_NOISE_BIN_COUNT]
        noise_variance = (np.diff(subsample - subsample.mean(axis=0)) ** 2).sum() / (2 * subsample.size)
        cell_variance = runs.average_bins(cell_copies).var(axis=0) - noise_variance * copies / 2 / runs.bin_counts
        is_biased = (
            (deviation > PREPROCESS.min_non_integer_deviation)
            & ~_is_subclonal(deviation, cell_variance)
            & (copies > PREPROCESS.min_biased_copy_number)
            & (copies < GENOME.max_germline_copy_number)
        )
        return np.where(runs.expand_to_bins(is_biased), depth / baseline, 1), int(is_biased.sum())

    def find_artefact_bins(
        self, is_kept: BoolArray, is_usable: BoolArray, context: SequenceContext, has_frequent_artefacts: bool
    ) -> BoolArray:
        """Return the mask, over the kept bins, of those that are outliers in both pools and may be artefacts.

        `is_kept` [U] and `is_usable` [M] select the same bins. If `has_frequent_artefacts`, some artefacts have an
        integer copy number by chance, so short runs of moderate depth are masked in any sequence.
        """
        bins, log_depth = context.bins[is_usable], self.log_depth[:, is_kept]
        has_diploid_cells = self.diploid_cell_depth is not None
        log_ratio = log_depth - _compute_running_median(log_depth, bins)
        is_single_pool = np.array_equal(*log_depth)  # a single cell is in both pools
        threshold = _compute_outlier_threshold(log_ratio) * (np.sqrt(2) if is_single_pool else 1)
        par_log_ratio = np.log1p(context.layout.par_fraction[is_usable])  # a male's PAR has twice the depth of X
        is_peak = (log_ratio > threshold + par_log_ratio).all(axis=0)
        is_peak &= has_diploid_cells | (np.ptp(log_ratio, axis=0) < np.log(PREPROCESS.max_pool_depth_ratio))
        is_dip = np.asarray((log_ratio < -threshold).all(axis=0))
        runs = _SignedRuns(is_peak.astype(np.int8) - is_dip, bins)
        run_bases = runs.average_bins(bins.width) * runs.bin_counts

        is_near_repeat, is_near_unreliable = context.find_bins_near_repeats(is_usable)
        is_artefact_run = runs.average_bins(np.where(is_peak, is_near_repeat, is_near_unreliable)) > 0
        if has_frequent_artefacts:
            is_moderate = np.abs(runs.average_bins(log_ratio[0])) < np.log(GENOME.max_germline_copy_number)
            is_artefact_run |= (run_bases <= PREPROCESS.repeat_proximity_bases) & is_moderate
        if context.lacks_mappability_correction:
            # Without a track, any short dip may be a repeat, and so may a longer one that diploid cells share.
            max_dip_bases = (
                PREPROCESS.running_median_radius_bases / 2 if has_diploid_cells else PREPROCESS.repeat_proximity_bases
            )
            is_artefact_run |= is_dip[runs.start_indices] & (run_bases <= max_dip_bases)
        is_artefact = runs.expand_to_bins(is_artefact_run)
        if context.lacks_mappability_correction and not context.tracks and not context.layout.build:
            # No annotation locates the assembly gaps, so an empty bin is assumed to be one.
            is_empty = (log_depth < np.log(PREPROCESS.max_gap_depth)).all(axis=0)
            is_artefact |= is_empty & ~context.layout.is_y_or_w[is_usable]
        return is_artefact

    def estimate_residual_bias(self, windows: Windows, is_contig_start: BoolArray) -> FloatArray:
        """Return the [U] bias that remains about each pool's segment means.

        It is the first pool's residual, shrunk by the slope of the second pool's residual on it.
        """
        residuals = []
        for log_depth in np.logaddexp(self.log_depth, np.log(PREPROCESS.residual_depth_offset)):
            differences = np.diff(windows.average_bins(log_depth)) * np.sqrt(windows.bin_counts[1:] / 2)
            long_run_sd = max(float(estimate_mad_sd(np.append(differences, 0))), PREPROCESS.min_log_depth_sd)
            precision = np.full(len(log_depth), long_run_sd**-2)
            starts, segment_means, _ = segment_values(log_depth, precision, is_contig_start)
            residual = log_depth - np.repeat(segment_means, np.diff(starts, append=len(log_depth)))
            is_inlier = np.abs(residual) < PREPROCESS.max_residual_z_score * estimate_mad_sd(residual)
            residuals.append(np.where(is_inlier, residual, 0))
        first_residual, second_residual = residuals
        slope = first_residual @ second_residual / (first_residual @ first_residual + 1e-12)
        return np.exp(first_residual * np.clip(slope, 0, 1))


class _SignedRuns:
    """The R runs of adjacent bins in one contig that have the same nonzero sign."""

    def __init__(self, signs: np.ndarray, bins: Bins) -> None:
        _, self.start_indices, stop_indices = find_nonzero_runs(signs[None], bins.is_contig_start)
        self.bin_counts: IntArray = stop_indices - self.start_indices
        self._member_indices = np.flatnonzero(signs)
        self._total_bin_count = len(bins)

    def average_bins(self, values: np.ndarray) -> FloatArray:
        """Return the [..., R] mean of `values` [..., U] in each run."""
        offsets = np.cumsum(self.bin_counts) - self.bin_counts
        return np.add.reduceat(values[..., self._member_indices].astype(float), offsets, axis=-1) / self.bin_counts

    def expand_to_bins(self, is_selected: BoolArray) -> BoolArray:
        """Return the [U] mask of the bins in the runs of `is_selected` [R]."""
        selected_indices = self._member_indices[np.repeat(is_selected, self.bin_counts)]
        return np.isin(np.arange(self._total_bin_count), selected_indices)


def _is_subclonal(deviation: FloatArray, cell_variance: FloatArray) -> BoolArray:
    """Return where a mean copy number at `deviation` from an integer is explained by an event in some of the cells.

    An event in a fraction p of the cells adds p (1 - p) to `cell_variance`, in squared copies, and a bias adds nothing.
    """
    return cell_variance >= deviation * (1 - deviation) / 2


def _estimate_contig_baselines(depth: FloatArray, cell_depth: FloatArray, bins: Bins) -> FloatArray:
    """Return the [U] depth that is unbiased in each contig, given flat cells' `cell_depth` [n, U] and its mean `depth`.

    It is the contig's median, or the genome's where a subclonal event has moved the former off an integer copy number.
    """
    contigs, genome_median = bins.contigs, np.median(depth)
    medians = np.array([np.median(values) for values in np.split(depth, contigs.start_indices[1:])])
    copies = 2 * medians / genome_median
    deviation = np.abs(copies - copies.round())
    for contig in np.flatnonzero(deviation > PREPROCESS.min_non_integer_deviation):
        indices = np.flatnonzero(contigs.contig_indices == contig)
        nearest = indices[np.argsort(np.abs(depth[indices] - medians[contig]))[: (len(indices) + 1) // 2]]
        cell_copies = 2 * cell_depth[:, nearest].mean(axis=1) / genome_median
        if _is_subclonal(deviation[contig], cell_copies.var(keepdims=True))[0]:
            medians[contig] = genome_median
    return medians[contigs.contig_indices]


def _compute_outlier_threshold(log_ratio: FloatArray) -> FloatArray:
    """Return the [..., 1] magnitude above which a value of `log_ratio` [..., U] is both significant and large."""
    min_effect = -np.log(1 - PREPROCESS.min_non_integer_deviation)
    return np.maximum(min_effect, MODEL.outlier_z_score * estimate_mad_sd(log_ratio, axis=-1))[..., None]


def _compute_running_median(values: FloatArray, bins: Bins) -> FloatArray:
    """Return the running median of `values` [2, U] within each contig, which keeps steps and removes spikes."""
    contigs, point_count = bins.contigs, PREPROCESS.running_median_point_count
    contig_start = contigs.start_indices[contigs.contig_indices, None]
    length = contigs.lengths[contigs.contig_indices, None]
    max_radius = PREPROCESS.running_median_radius_bases / np.median(bins.width)
    radius = np.minimum(max_radius, PREPROCESS.max_running_median_radius_fraction * length)
    radius = np.maximum(radius, PREPROCESS.min_running_median_radius_bins)
    offsets = contigs.offsets[:, None] + np.round(np.linspace(-1, 1, point_count) * radius).astype(int)
    offsets = np.abs(length - 1 - np.abs(length - 1 - np.abs(offsets))) % length  # reflected at both ends
    return np.sort(values[:, contig_start + offsets], axis=-1)[..., point_count // 2]
