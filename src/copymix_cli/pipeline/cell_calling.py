"""Each cell's clone, scores and copy number, computed in blocks. Axes: N or n cells, U usable bins, M all bins."""

from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from copymix_cli.calling.cell_groups import CellGroup, get_event_sort_keys, group_cells
from copymix_cli.calling.cell_profiles import CellCallingInputs, CellCopyNumber, call_cell_profiles
from copymix_cli.calling.config import CALLING
from copymix_cli.calling.history_fragments import HistoryFragment
from copymix_cli.calling.node_profiles import NodeProfiles
from copymix_cli.calling.states import StateSegments, concatenate_segments
from copymix_cli.core.arrays import logsumexp, split_into_blocks
from copymix_cli.core.data import Cohort, FloatArray, IntArray, StrArray
from copymix_cli.inference.clone_selection import Clones
from copymix_cli.model.background import remove_background
from copymix_cli.model.bias_factors import BiasFactors
from copymix_cli.model.data import WindowData
from copymix_cli.model.parameters import ModelParameters
from copymix_cli.model.posterior import CellPosterior
from copymix_cli.pipeline.fitted_model import FittedModel
from copymix_cli.pipeline.solution import CellResults
from copymix_cli.ploidy.config import PLOIDY
from copymix_cli.preprocess.normalization import NormalizationModel, NormalizedCells
from copymix_cli.preprocess.usable_bins import UsableBins
from copymix_cli.qc.cell_qc import CellQc
from copymix_cli.runtime.executor import Executor

BLOCK_ELEMENT_COUNT = 2**19  # cells x bins in one task; fits the CPU cache
MAX_GC_PAIR_COUNT = 2000  # of adjacent bins; enough to measure a correlation to 0.02
PROFILE_SUMMARIES = ("ploidy", "is_normal", "fraction_altered", "breakpoint_count", "private_event_count")


@dataclass(frozen=True)
class CellCalls:
    """The calls of a cohort's cells, beyond their columns of the `cells` table."""

    segments: StateSegments  # their rows are those of the cohort
    fragments: list[HistoryFragment]  # their cells index the N cells


def call_cells(
    results: CellResults,
    cohort: Cohort,
    rows: IntArray,
    normalized: NormalizedCells,
    data: WindowData,
    posterior: CellPosterior,
    cell_qc: CellQc,
    model: FittedModel,
    nodes: NodeProfiles | None,
    call_profiles: bool,
    executor: Executor,
    copies_out: FloatArray | None,
) -> tuple[CellResults, CellCalls]:
    """Return `results` with everything but the status filled in for the cells `rows` [N], and those cells' calls.

    Assigned cells and outliers are called if `call_profiles`: jointly below their `nodes`, or each by itself if those
    are None. Corrected copies are written to `copies_out` [any, M].
    """
    results = _add_assignments(results, rows, normalized, data, posterior, cell_qc, model.clones)
    status, calling_model = results.status[rows], model.calling_model
    references = np.select(
        [status == "outlier", status == "assigned"],
        [calling_model.germline_index, calling_model.node_references[posterior.labels]],
        -1,
    )
    own_wgd_probability = get_own_wgd_probability(status, cell_qc)
    has_wgd = own_wgd_probability > 0.5
    wgd_count = np.where(references >= 0, calling_model.reference_wgd_counts[references] + has_wgd, np.nan)
    wgd_probability = np.maximum(own_wgd_probability, 1 - own_wgd_probability)
    wgd_probability *= np.where(references >= 0, calling_model.reference_wgd_probability[references], np.nan)
    references = references if call_profiles else np.full(len(rows), -1)
    clone_ploidy = np.append(calling_model.clone_ploidy, np.nan)[results.clone[rows]]
    inputs = CellCallingInputs.from_posterior(data, model.parameters, posterior, cell_qc, clone_ploidy)
    bin_count = len(calling_model.bins)
    if nodes is None:
        tasks = group_cells(references, has_wgd, references, np.empty(0, int), np.empty(0, bool), bin_count)
    else:
        sort_keys = _get_sort_keys(model.parameters, posterior)
        tasks = group_cells(references, has_wgd, sort_keys, nodes.parent, nodes.has_wgd, bin_count)
    uncalled = np.flatnonzero(references < 0)
    blocks = [np.concatenate([group.cells for group in groups]) for groups in tasks]
    blocks += [uncalled[block] for block in split_into_blocks(len(uncalled), BLOCK_ELEMENT_COUNT // bin_count)]
    items = (
        (
            cohort.select_cells(rows[cells]),
            normalized.gc_coefficients[cells],
            posterior.bias_scores[cells],
            data.get_background()[cells],
            inputs[cells],
            groups or [],
        )
        for cells, groups in zip_longest(blocks, tasks)
    )
    columns = {name: np.full(len(rows), np.nan) for name in ("residual_gc", *PROFILE_SUMMARIES)}
    segments, fragments = [], []
    block_results = executor.map_blocks(_call_block, model, items, len(blocks), "Calling cells")
    for cells, (copies, residual_gc, calls) in zip(blocks, block_results, strict=True):
        columns["residual_gc"][cells] = residual_gc
        if copies_out is not None:
            copies_out[rows[cells]] = copies
        if calls is not None:
            for name in PROFILE_SUMMARIES:
                columns[name][cells] = getattr(calls, name)
            segments.append(calls.segments._replace(rows=rows[cells][calls.segments.rows]))
            fragments.append(calls.history)
    columns["is_normal"] *= (status == "assigned") & model.is_normal_clone[results.nearest_clone[rows]]
    return results.update_rows(rows, wgd_count=wgd_count, wgd_probability=wgd_probability, **columns), CellCalls(
        concatenate_segments(segments), fragments
    )


def get_own_wgd_probability(status: StrArray, cell_qc: CellQc) -> FloatArray:
    """Return the [N] probability that each cell has doubled since the reference that its `status` [N] gives it.

    A cell that was set aside only because its node is in no clone has no estimate of its own, so its scale decides.
    """
    has_node_scale = (status == "outlier") & ~cell_qc.is_outlier
    probability = np.where(has_node_scale, cell_qc.scale > PLOIDY.min_wgd_ploidy, cell_qc.wgd_probability)
    return np.where((status == "assigned") & cell_qc.is_outlier, 0, probability)


def compute_bin_depth(
    cohort: Cohort,
    rows: IntArray | slice,
    gc_coefficients: FloatArray,
    bias_scores: FloatArray,
    background: FloatArray,
    normalization: NormalizationModel,
    bias_factors: BiasFactors,
) -> FloatArray:
    """Return the [n, U] relative depth of the cells `rows`, without their bias and `background` [n]."""
    scores = bias_scores * (1 - background[:, None])  # they were estimated on the depth without background
    return remove_background(
        normalization.normalize_bins(cohort, rows, gc_coefficients, scores, bias_factors), background
    )


def _add_assignments(
    results: CellResults,
    rows: IntArray,
    normalized: NormalizedCells,
    data: WindowData,
    posterior: CellPosterior,
    cell_qc: CellQc,
    clones: Clones,
) -> CellResults:
    """Return `results` with the clone, subclone and QC scores of the cells `rows`."""
    log_joint = np.array([logsumexp(posterior.log_probability[nodes]) for nodes in clones.has_node])
    log_clone_probability = log_joint - logsumexp(log_joint)
    is_assigned = results.status[rows] == "assigned"
    return results.update_rows(
        rows,
        nearest_clone=np.where(is_assigned, clones.node_clone[posterior.labels], log_clone_probability.argmax(axis=0)),
        subclone=np.where(is_assigned, clones.node_subclone[posterior.labels], -1),
        log_clone_probability=np.where(is_assigned, log_clone_probability, np.nan).T,
        reads_per_copy=normalized.reads_per_bin * (1 - data.get_background()) / cell_qc.scale,
        background=np.full(len(rows), np.nan) if data.background is None else data.background,
        noise=np.sqrt(np.maximum(normalized.overdispersion.dispersion, 0)),
        misfit=cell_qc.misfit * posterior.scale,
        replication_score=normalized.replication_score,
        doublet_score=cell_qc.doublet_score,
    )


def _get_sort_keys(parameters: ModelParameters, posterior: CellPosterior) -> IntArray:
    """Return [N] keys that keep together the cells that share a private event, in nodes too large for one group."""
    keys, total_copies = np.zeros(len(posterior.labels), int), parameters.hmm.genotypes.total_copies.astype(np.int8)
    for profile, cells in zip(parameters.tree.profiles, posterior.node_members, strict=True):
        if len(cells) > CALLING.max_group_cell_count:
            changes = total_copies.take(posterior.genotypes[cells], mode="clip") - total_copies[profile]
            keys[cells] = get_event_sort_keys(np.sign(changes), parameters.hmm.contigs.is_contig_start)
    return keys


def _call_block(
    model: FittedModel, item: tuple[Cohort, FloatArray, FloatArray, FloatArray, CellCallingInputs, list[CellGroup]]
) -> tuple[FloatArray, FloatArray, CellCopyNumber | None]:
    """Return n cells' [n, M] float16 copies, their [n] GC correlation, and their calls if they are in groups."""
    cohort, gc_coefficients, bias_scores, background, inputs, groups = item
    normalization, calling_model = model.normalization, model.calling_model
    depth = compute_bin_depth(
        cohort, slice(None), gc_coefficients, bias_scores, background, normalization, model.parameters.bias_factors
    )
    np.maximum(depth, 0, out=depth)
    calls = call_cell_profiles(calling_model, depth, inputs, groups) if groups else None
    copies = np.full((len(depth), depth.shape[1] + 1), np.nan, np.float16)  # masked bins read the extra column
    copies[:, :-1] = np.minimum(depth * inputs.scale[:, None], np.finfo(np.float16).max)
    is_usable = normalization.bias_correction.is_usable
    copies = copies.take(np.where(is_usable, np.cumsum(is_usable) - 1, -1), axis=1)
    return copies, _correlate_with_gc(depth, calling_model.bins), calls


def _correlate_with_gc(depth: FloatArray, bins: UsableBins) -> FloatArray:
    """Return the [n] correlation of `depth` [n, U] with GC, in adjacent differences, which copy number leaves alone."""
    if (gc := bins.tracks.get("gc")) is None:
        return np.full(len(depth), np.nan)
    pairs = np.flatnonzero(~bins.intervals.is_contig_start[1:])[:: 1 + len(gc) // MAX_GC_PAIR_COUNT]
    differences = depth.take(pairs + 1, axis=1) - depth.take(pairs, axis=1)
    differences[np.isnan(differences)] = 0
    gc_differences = np.float32(gc[pairs + 1] - gc[pairs])
    return differences @ gc_differences / (np.linalg.norm(differences, axis=1) * np.linalg.norm(gc_differences) + 1e-12)
