"""From a cohort and the user's options to the inputs of the model. Axes: N fitted cells, M bins, W windows."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from copymix_cli.core.arrays import select_all_if_empty, subsample_indices
from copymix_cli.core.data import (
    AlleleCounts,
    BoolArray,
    Cohort,
    ContigIndex,
    FloatArray,
    IntArray,
    SnvLikelihoods,
    StrArray,
)
from copymix_cli.core.errors import CopymixError
from copymix_cli.genome.patient_sex import compute_y_log_odds, is_patient_heterogametic, is_y_absent_from_tumour
from copymix_cli.inference.config import SEARCH
from copymix_cli.inference.initialization import build_germline_parameters
from copymix_cli.inference.node_clustering import CloneThresholds
from copymix_cli.model.data import WindowData
from copymix_cli.model.event_hmm import EventHmm
from copymix_cli.model.genotypes import Genotypes
from copymix_cli.model.parameters import ModelParameters
from copymix_cli.pipeline.settings import MIN_PLOIDY, Settings
from copymix_cli.ploidy.config import PLOIDY
from copymix_cli.ploidy.constraints import PloidyConstraints
from copymix_cli.preprocess.cell_filtering import filter_cells_by_depth, require_usable_bins, require_usable_cells
from copymix_cli.preprocess.normalization import NormalizationModel, NormalizedCells
from copymix_cli.preprocess.usable_bins import UsableBins
from copymix_cli.runtime.executor import Executor

log = logging.getLogger(__name__)

MAX_SEX_SAMPLE_CELL_COUNT = 2000  # enough to show the sex


@dataclass(frozen=True)
class FitInputs:
    """The optional evidence and constraints beyond the counts. The arrays cover every cell of the cohort."""

    status: StrArray  # assigned, or flagged by the user's QC
    snvs: SnvLikelihoods | None = None
    alleles: AlleleCounts | None = None
    clones: StrArray | None = None  # empty for a cell that is not listed
    ploidy: FloatArray | None = None  # NaN for a cell that is not listed
    first_clone_number: int = 1  # above 1 if the clones of another genome precede these


def screen_cells(
    cohort: Cohort, mask: StrArray, inputs: FitInputs, min_reads: int, executor: Executor
) -> tuple[StrArray, FloatArray]:
    """Return every cell's status before any fit, and its read count. A labelled cell is kept unless it is empty."""
    require_usable_bins(cohort, mask)
    status, read_counts = filter_cells_by_depth(cohort, mask == "", inputs.status, min_reads, executor)
    if inputs.clones is not None:
        status[(inputs.clones != "") & (status != "empty")] = "assigned"
        if not (inputs.clones[status == "assigned"] != "").any():
            raise CopymixError("every cell that --labels gives a clone is empty")
    require_usable_cells(cohort, status, read_counts, min_reads)
    return status, read_counts


def get_preprocessing_status(normalized: NormalizedCells, baseline_dispersion: FloatArray | float) -> StrArray:
    """Return the [N] status that needs no tree: replicating, noisy against `baseline_dispersion`, or else assigned."""
    is_noisy = normalized.overdispersion.is_noisy(baseline_dispersion)
    return np.select([normalized.is_replicating, is_noisy], ["replicating", "noisy"], "assigned").astype("U16")


def infer_sex(
    normalized: NormalizedCells, is_eligible: BoolArray, bins: UsableBins, given_sex: str | None
) -> str | None:
    """Return `given_sex`, or else the patient's sex that the cells `is_eligible` [N] show: male, female or None."""
    sex = given_sex
    if sex is None:
        rows = np.flatnonzero(is_eligible)
        rows = rows[subsample_indices(len(rows), MAX_SEX_SAMPLE_CELL_COUNT)]
        depth = normalized.window_depth[rows]
        sex = {True: "male", False: "female", None: None}[is_patient_heterogametic(depth, bins.window_layout)]
        if sex == "male" and is_y_absent_from_tumour(depth, bins.window_layout):
            log.info("The tumour is taken to have lost Y. If the cells with a Y are controls, pass --sex female")
    log.info("Genome: %s; sex: %s", bins.layout.build or "not a known build", sex or "not shown by the cells")
    return sex


def compute_foreign_log_odds(data: WindowData, bins: UsableBins, sex: str | None) -> FloatArray:
    """Return the [N] log-likelihood ratio that a cell is not from the patient, whose sex is `sex`."""
    if sex != "female":
        return np.zeros(len(data))
    return compute_y_log_odds(data.depth, data.unit_variance, data.exposure, bins.window_layout)


def build_window_data(normalized: NormalizedCells, bins: UsableBins) -> WindowData:
    """Return the depth of the normalised cells, with a first estimate of their noise."""
    contigs, exposure = ContigIndex(bins.windows.is_contig_start), bins.windows.window_exposure
    return WindowData.from_depth(contigs, exposure, normalized.window_depth, normalized.poisson_variance)


def add_variant_data(
    data: WindowData, cell_names: StrArray, bins: UsableBins, inputs: FitInputs, snv_model: str
) -> tuple[WindowData, FloatArray]:
    """Return `data` with the SNV likelihoods and phased allele counts of the cells `cell_names` [N].

    Also returns the [N] log odds that a cell's SNPs show another individual. Such a cell's alleles are left out.
    """
    snp_log_odds: FloatArray = np.zeros(len(data))
    if inputs.snvs is None and inputs.alleles is None:
        return data, snp_log_odds
    # These load scipy.sparse.
    from copymix_cli.inference.individuals import compute_snp_log_odds
    from copymix_cli.preprocess.variant_data import prepare_alleles, prepare_snvs, sort_allele_entries

    intervals, build = bins.intervals, bins.layout.build
    if inputs.snvs is not None:
        data = replace(data, snvs=prepare_snvs(inputs.snvs, cell_names, intervals, build, snv_model))
    if inputs.alleles is not None:
        entries = sort_allele_entries(inputs.alleles, cell_names, intervals, build, bins.windows)
        snp_log_odds = compute_snp_log_odds(entries)
        data = replace(data, alleles=prepare_alleles(entries, snp_log_odds > 0, inputs.alleles.sources[0].path))
    return data, snp_log_odds


def build_initial_parameters(
    normalization: NormalizationModel, germline_copies: IntArray, genotypes: Genotypes
) -> ModelParameters:
    """Return the parameters of the germline alone, whose haplotype copies are `germline_copies` [usable bins, 2]."""
    windows = normalization.windows
    germline = genotypes.encode(windows.average_bins(germline_copies.T.astype(float)).T.round().astype(int))
    gc_loadings = windows.average_bins(normalization.bias_correction.gc_basis.T)
    return build_germline_parameters(EventHmm.from_event_count(genotypes, windows.boundary_type), germline, gc_loadings)


def build_ploidy_constraints(
    bins: UsableBins, reads_per_bin: FloatArray, given_ploidy: FloatArray | None, settings: Settings
) -> PloidyConstraints:
    """Return the bounds from `--ploidy`, `--reads-per-copy` with `reads_per_bin` [N], and `given_ploidy` [N]."""
    max_copy_number, tolerance = settings.states - 1, PLOIDY.given_ploidy_tolerance
    cell_bounds, tumour_bounds = np.full((len(reads_per_bin), 2), np.nan), settings.ploidy
    if settings.reads_per_copy:
        expected = np.clip(reads_per_bin / settings.reads_per_copy, MIN_PLOIDY, max_copy_number)
        cell_bounds = expected[:, None] * [1 / PLOIDY.given_rate_tolerance, PLOIDY.given_rate_tolerance]
    if given_ploidy is not None:
        given_bounds = given_ploidy[:, None] * [1 / tolerance, tolerance]
        cell_bounds = np.where(np.isnan(given_ploidy)[:, None], cell_bounds, given_bounds)
    if tumour_bounds and tumour_bounds[0] == tumour_bounds[1]:
        tumour_bounds = tumour_bounds[0] / tolerance, tumour_bounds[0] * tolerance
    is_ploidy_window = select_all_if_empty(bins.window_layout.is_autosomal)
    return PloidyConstraints(is_ploidy_window, max_copy_number, tumour_bounds, cell_bounds)


def build_clone_thresholds(cell_count: int, settings: Settings) -> CloneThresholds:
    """Return the user's thresholds. A leaf needs two cells, unless the cohort is tiny or `--min-cells` is 1."""
    allows_single_cells = cell_count < SEARCH.min_cohort_for_pairs or settings.min_cells == 1
    return CloneThresholds(
        1 if allows_single_cells else 2, settings.min_difference, settings.min_cells, settings.max_clones
    )
