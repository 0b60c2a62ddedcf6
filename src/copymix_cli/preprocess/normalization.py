"""Normalisation of read counts to relative depth in windows, by a model that can be applied to further cells.

Axes: N cells (n in a block or sample), M bins, U usable bins, W windows, D coefficients of a GC curve.
"""

from dataclasses import dataclass

import numpy as np

from copymix_cli.core.arrays import get_row_blocks, subsample_indices
from copymix_cli.core.data import BoolArray, Cohort, FloatArray, IntArray, StrArray
from copymix_cli.genome.layout import GenomeLayout
from copymix_cli.genome.sex import is_heterogametic
from copymix_cli.model.bias_factors import BiasFactors
from copymix_cli.preprocess.artefacts import PseudobulkPair, SequenceContext
from copymix_cli.preprocess.bias_correction import (
    BiasCorrection,
    compute_weighted_nanmean,
    fit_bias_correction,
    get_correction_status,
)
from copymix_cli.preprocess.breakpoints import find_shared_breakpoints
from copymix_cli.preprocess.config import PREPROCESS
from copymix_cli.preprocess.masking import drop_empty_tracks, get_mask_reasons, get_usable_tracks
from copymix_cli.preprocess.overdispersion import Overdispersion, estimate_overdispersion
from copymix_cli.preprocess.pseudoautosomal import find_pseudoautosomal_artefacts
from copymix_cli.preprocess.replication import ReplicationFeatures, SPhaseModel
from copymix_cli.preprocess.s_phase_fit import fit_s_phase_model
from copymix_cli.preprocess.windows import NO_BREAKPOINTS, Windows, choose_window_count
from copymix_cli.runtime.executor import Executor


@dataclass(frozen=True)
class NormalizationModel:
    """The parameters that `normalize_cells` needs, learnt from one cohort."""

    bias_correction: BiasCorrection
    windows: Windows
    replication_windows: Windows  # finer than `windows`, to resolve replication domains
    s_phase_model: SPhaseModel | None  # None if the cohort shows no replication timing

    def normalize_bins(
        self,
        cohort: Cohort,
        rows: IntArray | slice,
        gc_coefficients: FloatArray,
        bias_scores: FloatArray,
        bias_factors: BiasFactors,
    ) -> FloatArray:
        """Return the [n, U] relative depth of the cells `rows`, corrected for their scores on `bias_factors` too.

        The first D factors are the GC basis, which is applied per bin. The others have a loading per window, and may
        have `bin_loadings` too.
        """
        gc_count = gc_coefficients.shape[1]
        latent_log_bias = None
        if bias_scores.shape[1] > gc_count:
            latent_log_bias = self.windows.expand_to_bins(bias_scores[:, gc_count:] @ bias_factors.loadings[gc_count:])
            if (bin_loadings := bias_factors.bin_loadings) is not None:
                latent_log_bias += bin_loadings[0] + bias_scores[:, gc_count:] @ bin_loadings[1:]
        counts = self.bias_correction.extract_counts(cohort, rows)
        return self.bias_correction.correct_counts(counts, gc_coefficients + bias_scores[:, :gc_count], latent_log_bias)


@dataclass(frozen=True)
class NormalizedCells:
    """The relative depth of N cells in windows, with their noise and S-phase statistics."""

    gc_coefficients: FloatArray  # [N, D]
    window_depth: FloatArray  # [N, W]
    reads_per_bin: FloatArray  # [N] mean over the usable bins
    poisson_variance: FloatArray  # [N] of the relative depth in a mean window
    overdispersion: Overdispersion
    replication_score: FloatArray  # [N] S-phase amplitude in baseline SDs; NaN without an S-phase model
    is_replicating: BoolArray  # [N]


def fit_bias_and_extend_mask(
    cohort: Cohort, layout: GenomeLayout, mask: StrArray, rows: IntArray, executor: Executor
) -> tuple[BiasCorrection, FloatArray, StrArray]:
    """Return the correction fitted to the cells `rows`, their [N, D] GC coefficients, and the extended `mask` [M].

    The mask gains the reasons "pseudoautosomal" and "uneven", and the correction excludes those bins.
    """
    correction, gc_coefficients = fit_bias_correction(cohort, layout, mask == "", rows, executor)
    bins, usable_layout = cohort.bins[correction.is_usable], layout[correction.is_usable]
    _, depth, _ = _correct_cell_sample(cohort, correction, rows, gc_coefficients, executor)
    regions = Windows.from_bins(bins, usable_layout, correction.exposure, PREPROCESS.region_count)
    pools = PseudobulkPair.from_cells(depth, regions, usable_layout.is_autosomal)
    extra_bias, biased_run_count = pools.estimate_non_integer_bias(bins)
    pools = pools.remove_bias(extra_bias)

    may_be_male = is_heterogametic(regions.average_bins(depth), usable_layout[regions.start_indices]) is not False
    is_kept = ~find_pseudoautosomal_artefacts(np.exp(pools.log_depth).mean(axis=0), usable_layout, may_be_male)
    mask = mask.copy()
    mask[np.flatnonzero(correction.is_usable)[~is_kept]] = "pseudoautosomal"

    tracks = drop_empty_tracks(cohort.tracks)
    lacks_mappability_correction = get_correction_status(cohort) == "raw" and not tracks.keys() & {"map", "normal"}
    context = SequenceContext(cohort.bins, layout, tracks, lacks_mappability_correction)
    has_frequent_artefacts = biased_run_count >= PREPROCESS.min_frequent_artefact_count
    for _ in range(PREPROCESS.artefact_iterations):
        is_artefact = pools.find_artefact_bins(is_kept, mask == "", context, has_frequent_artefacts)
        if not is_artefact.all():
            mask[np.flatnonzero(mask == "")[is_artefact]] = "uneven"
            is_kept[is_kept] = ~is_artefact

    if len(rows) > 1:
        windows = Windows.from_bins(bins, usable_layout, correction.exposure, PREPROCESS.max_window_count)
        extra_bias *= pools.estimate_residual_bias(windows, bins.is_contig_start)
    return correction.select_bins(is_kept, extra_bias), gc_coefficients, mask


def fit_normalization(
    cohort: Cohort,
    layout: GenomeLayout,
    correction: BiasCorrection,
    rows: IntArray,
    gc_coefficients: FloatArray,
    executor: Executor,
) -> NormalizationModel:
    """Return `correction` with windows that suit the depth of the cells `rows`, and their S-phase model."""
    sample, depth, reads_per_bin = _correct_cell_sample(cohort, correction, rows, gc_coefficients, executor)
    bins, usable_layout = cohort.bins[correction.is_usable], layout[correction.is_usable]
    typical_read_count = np.quantile(reads_per_bin, PREPROCESS.typical_depth_quantile) * len(bins)
    window_count = choose_window_count(typical_read_count if cohort.has_integer_counts else np.inf)
    breakpoints = NO_BREAKPOINTS
    if (bins_per_window := len(bins) / window_count) > 1:
        breakpoints = find_shared_breakpoints(depth, correction.exposure, bins.contigs, bins_per_window, executor)
    windows = Windows.from_bins(bins, usable_layout, correction.exposure, window_count, breakpoints)
    replication_window_count = PREPROCESS.replication_windows_per_window * PREPROCESS.max_window_count
    replication_windows = Windows.from_bins(bins, usable_layout, correction.exposure, replication_window_count)

    s_phase_model = None
    if (gc := get_usable_tracks(cohort.tracks, correction.is_usable).get("gc")) is not None:
        poisson_variance = _compute_poisson_variance(cohort, reads_per_bin) / replication_windows.bin_counts.mean()
        features = ReplicationFeatures.from_depth(
            depth, gc_coefficients[sample], correction.gc_basis, replication_windows
        )
        s_phase_model = fit_s_phase_model(features, poisson_variance, gc, replication_windows)
    return NormalizationModel(correction, windows, replication_windows, s_phase_model)


def normalize_cells(
    cohort: Cohort, rows: IntArray, gc_coefficients: FloatArray, normalization: NormalizationModel, executor: Executor
) -> NormalizedCells:
    """Return the window depth, overdispersion and S-phase calls of the cells `rows`."""
    correction, windows = normalization.bias_correction, normalization.windows
    is_contig_start = cohort.bins[correction.is_usable].is_contig_start
    window_depth = np.empty((len(rows), len(windows)), np.float32)
    reads_per_bin, dispersion, dispersion_error, replication_score = np.full((4, len(rows)), np.nan)
    is_replicating = np.zeros(len(rows), bool)

    def normalize_block(block: slice) -> None:
        depth, block_reads_per_bin = _correct_cells(cohort, correction, rows[block], gc_coefficients[block])
        window_depth[block], reads_per_bin[block] = windows.average_bins(depth), block_reads_per_bin
        dispersion[block], dispersion_error[block] = estimate_overdispersion(
            depth, correction.exposure, is_contig_start, _compute_poisson_variance(cohort, block_reads_per_bin)
        )
        if s_phase_model := normalization.s_phase_model:
            features = ReplicationFeatures.from_depth(
                depth, gc_coefficients[block], correction.gc_basis, normalization.replication_windows
            )
            replication_score[block], is_replicating[block] = s_phase_model.classify_cells(features)

    executor.map_threads(normalize_block, get_row_blocks(len(rows), len(is_contig_start)))
    poisson_variance = (_compute_poisson_variance(cohort, reads_per_bin) / windows.bin_counts.mean()).astype(np.float32)
    overdispersion = Overdispersion(dispersion, dispersion_error)
    return NormalizedCells(
        gc_coefficients,
        window_depth,
        reads_per_bin,
        poisson_variance,
        overdispersion,
        replication_score,
        is_replicating,
    )


def estimate_covariate_bias(cohort: Cohort, layout: GenomeLayout, executor: Executor) -> FloatArray:
    """Return the [N, M] bias that covariates explain in each cell; NaN in masked bins, and in those without GC."""
    is_usable = get_mask_reasons(cohort, layout) == ""
    if (gc := drop_empty_tracks(cohort.tracks).get("gc")) is not None:
        is_usable &= gc > 0
    rows = np.flatnonzero(np.fmax(cohort.reads, 0) @ is_usable > 0)
    bias = np.full(cohort.reads.shape, np.nan, np.float32)
    if len(rows):
        correction, gc_coefficients = fit_bias_correction(cohort, layout, is_usable, rows, executor)
        for block in get_row_blocks(len(rows), len(is_usable)):
            gc_bias = np.exp(gc_coefficients[block] @ correction.gc_basis.T)
            bias[rows[block, None], is_usable] = correction.shared_bias * gc_bias
    return bias


def get_max_sample_cell_count(bin_count: int) -> int:
    """Return the number of cells from which a pattern over `bin_count` bins is learnt."""
    return max(PREPROCESS.min_sample_cell_count, PREPROCESS.max_sample_element_count // bin_count)


def _compute_poisson_variance(cohort: Cohort, reads_per_bin: FloatArray) -> FloatArray:
    """Return the [n] Poisson variance of the relative depth in a mean bin; 0 if the values are not counts."""
    return cohort.has_integer_counts / np.maximum(reads_per_bin, 1e-9)


def _correct_cells(
    cohort: Cohort, correction: BiasCorrection, rows: IntArray, gc_coefficients: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the [n, U] relative depth of the cells `rows`, and their [n] mean reads per bin."""
    counts = correction.extract_counts(cohort, rows)
    reads_per_bin = compute_weighted_nanmean(counts, np.ones_like(correction.exposure))
    return correction.correct_counts(counts, gc_coefficients), reads_per_bin


def _correct_cell_sample(
    cohort: Cohort, correction: BiasCorrection, rows: IntArray, gc_coefficients: FloatArray, executor: Executor
) -> tuple[IntArray, FloatArray, FloatArray]:
    """Return the [n] indices into `rows` of a systematic sample, its [n, U] relative depth, and its reads per bin."""
    bin_count = len(correction.shared_bias)
    sample = subsample_indices(len(rows), get_max_sample_cell_count(bin_count))

    def correct_block(block: slice) -> tuple[FloatArray, FloatArray]:
        return _correct_cells(cohort, correction, rows[sample[block]], gc_coefficients[sample[block]])

    block_results = executor.map_threads(correct_block, get_row_blocks(len(sample), bin_count))
    depth, reads_per_bin = zip(*block_results, strict=True)
    return sample, np.vstack(depth), np.concatenate(reads_per_bin)
