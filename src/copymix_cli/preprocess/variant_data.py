"""SNV and allele tables, aligned to the cells and bins of a cohort.

Axes: N fitted cells, W windows, S SNV sites, E entries of a table (a cell at a site or block).
"""

import logging

import numpy as np
from scipy.sparse import csr_array

from copymix_cli.core.data import (
    AlleleCounts,
    Bins,
    BoolArray,
    FloatArray,
    IntArray,
    SnvLikelihoods,
    StrArray,
    normalize_contig_name,
)
from copymix_cli.core.errors import CopymixError
from copymix_cli.core.intervals import find_midpoint_bins
from copymix_cli.genome.build_detection import get_build_by_name
from copymix_cli.model.data import AlleleData
from copymix_cli.model.snvs import SnvData
from copymix_cli.model.variational.snvs import PaperSnvModel
from copymix_cli.preprocess.allele_entries import AlleleEntries
from copymix_cli.preprocess.config import PREPROCESS
from copymix_cli.preprocess.phasing import phase_blocks
from copymix_cli.preprocess.windows import Windows
from copymix_cli.preprocess.zygosity import infer_zygosity

log = logging.getLogger(__name__)

EXPECTED_ALT_FRACTIONS = {"het": 0.5, "hom": 1 - PREPROCESS.background_alt_fraction}  # by `--snv-model`


def prepare_snvs(table: SnvLikelihoods, cells: StrArray, bins: Bins, build: str | None, snv_model: str) -> SnvData:
    """Return the [N, S] log-likelihood ratios of mutated over unmutated, capped and mixed with allelic dropout.

    The cap is the ratio of one error-free mutant read, since amplified reads are copies of each other. Without dropout,
    a mutation on few of a tumour's copies would fit any half of its cells better than all of them.
    """
    sites = Bins(table.sites.contig, table.sites.position, table.sites.position)
    _check_loci_match_build(sites, np.ones(len(sites)), bins, build, table.sources[0].path)
    max_log_ratio = np.log(EXPECTED_ALT_FRACTIONS[snv_model] / PREPROCESS.background_alt_fraction)
    ratio = np.exp(np.minimum(_compute_log_ratio(table, snv_model), max_log_ratio))
    dropout = PREPROCESS.allelic_dropout_probability
    cell_indices = _find_entry_cells(table, cells)
    return SnvData(_build_site_matrix(table, cell_indices, len(cells), np.log(dropout + (1 - dropout) * ratio)))


def prepare_paper_snvs(table: SnvLikelihoods, cells: StrArray, snv_model: str) -> PaperSnvModel:
    """Return the published model's SNV term: uncapped [N, S] log ratios, and the [N] unmutated log-likelihood."""
    cell_indices = _find_entry_cells(table, cells)
    log_ratio = _build_site_matrix(table, cell_indices, len(cells), _compute_log_ratio(table, snv_model))
    log_ref = _build_site_matrix(table, cell_indices, len(cells), table.log_ref)
    return PaperSnvModel(log_ratio, np.asarray(log_ref.sum(axis=1, dtype=float)))


def sort_allele_entries(
    table: AlleleCounts, cells: StrArray, bins: Bins, build: str | None, windows: Windows
) -> AlleleEntries:
    """Return the entries of `cells` in usable `bins`, in genome order. A block is in the window of its midpoint."""
    path = table.sources[0].path
    cell_indices = _find_entry_cells(table, cells)
    block_bins = find_midpoint_bins(bins, table.blocks)
    kept_blocks = np.flatnonzero(block_bins >= 0)
    block_count, kept_count = len(block_bins), len(kept_blocks)
    if not kept_count:
        example = table.blocks.format_region(0)
        raise CopymixError(f"{path}: no block, such as {example}, lies in a usable bin of the counts")
    _check_loci_match_build(table.blocks, np.bincount(table.block_indices, minlength=block_count), bins, build, path)
    if dropped_count := block_count - kept_count:
        log.info(
            "%s: %d of %d blocks lie in masked bins or in none, and are left out", path, dropped_count, block_count
        )

    # Sort the entries by their block's position. Those of dropped blocks and cells get the last rank, and are cut off.
    kept_blocks = kept_blocks[np.argsort(block_bins[kept_blocks], kind="stable")]
    block_ranks = np.full(block_count, kept_count, np.int32)
    block_ranks[kept_blocks] = np.arange(kept_count)
    entry_ranks = np.where(cell_indices >= 0, block_ranks[table.block_indices], np.int32(kept_count))
    entry_offsets = np.append(0, np.cumsum(np.bincount(entry_ranks, minlength=kept_count)[:kept_count]))
    order = np.argsort(entry_ranks.astype(np.min_scalar_type(kept_count)), kind="stable")[: entry_offsets[-1]]
    a_counts, b_counts = (counts[order].astype(np.int32, copy=False) for counts in (table.a_count, table.b_count))
    window_indices = windows.window_indices[block_bins[kept_blocks]]
    is_single_snp = (table.blocks.width == 1)[kept_blocks]
    return AlleleEntries(
        cell_indices[order],
        a_counts,
        b_counts,
        entry_offsets,
        window_indices,
        is_single_snp,
        len(cells),
        windows.is_contig_start,
    )


def prepare_alleles(entries: AlleleEntries, is_foreign: BoolArray, path: str) -> AlleleData:
    """Return the phased reads of the table at `path`, without those of the cells `is_foreign` [N]."""
    if is_foreign.any():
        log.warning(
            "%s: the SNPs of %d cells show another individual, so their alleles are not used", path, is_foreign.sum()
        )
        entries = entries.select_entries(~is_foreign[entries.cell_indices])
    zygosity = infer_zygosity(entries)
    if (fraction := zygosity.homozygous_fraction) > PREPROCESS.warning_homozygous_fraction:
        log.warning(
            "%s: about %.0f%% of the SNPs are homozygous; check that they are this patient's", path, 100 * fraction
        )
    elif fraction:
        log.info("%s: about %.1f%% of the SNPs are homozygous, which the fit allows for", path, 100 * fraction)
    return AlleleData(*phase_blocks(entries, zygosity))


def _check_loci_match_build(
    loci: Bins, weights: FloatArray | IntArray, bins: Bins, build_name: str | None, path: str
) -> None:
    """Raise CopymixError if `loci` share no contig with `bins`, or appear to be on another build.

    The evidence of another build is the weighted fraction of loci in blacklisted regions or beyond a chromosome's end.
    """
    bin_contigs = {normalize_contig_name(name) for name in bins.contig[bins.contigs.start_indices]}
    contig_names, contig_indices = np.unique(loci.contig, return_inverse=True)
    if not any(normalize_contig_name(name) in bin_contigs for name in contig_names):
        raise CopymixError(f"{path}: none of its contigs, such as {contig_names[0]}, is in the bin table")
    if build_name is None or (build := get_build_by_name(build_name)) is None:
        return
    is_blacklisted = np.zeros(len(loci), bool)
    for contig_index, chromosome in enumerate(build.match_contigs(contig_names.tolist())):
        if chromosome is None:
            continue
        rows = np.flatnonzero(contig_indices == contig_index)
        starts, ends = loci.start[rows], np.minimum(loci.end[rows], chromosome.length)
        for region_start, region_end in (*chromosome.blacklist, (chromosome.length, np.inf)):
            is_blacklisted[rows] |= (starts > region_start) & (ends <= region_end)
    blacklisted_count, max_weight = is_blacklisted.sum(), PREPROCESS.max_blacklisted_locus_fraction * weights.sum()
    if blacklisted_count >= PREPROCESS.min_blacklisted_locus_count and weights @ is_blacklisted > max_weight:
        example = f"{loci.contig[is_blacklisted][0]}:{loci.start[is_blacklisted][0]}"
        raise CopymixError(
            f"{path}: {blacklisted_count:,} of its loci, such as {example}, lie where {build_name} has no sequence "
            "to read, but the bin table is of that build; make both from the same reference, or pass --genome none"
        )


def _build_site_matrix(table: SnvLikelihoods, cell_indices: IntArray, cell_count: int, values: FloatArray) -> csr_array:
    """Return `values` [E] as a sparse [N, S] matrix, without the entries whose `cell_indices` [E] are -1."""
    is_kept = cell_indices >= 0
    row_offsets = np.searchsorted(cell_indices[is_kept], np.arange(cell_count + 1))
    shape = (cell_count, len(table.sites))
    return csr_array((values[is_kept].astype(np.float32), table.site_indices[is_kept], row_offsets), shape)


def _compute_log_ratio(table: SnvLikelihoods, snv_model: str) -> FloatArray:
    """Return the [E] log-likelihood ratio of the genotype `snv_model`, "het" or "hom", over the reference."""
    return (table.log_het if snv_model == "het" else table.log_hom) - table.log_ref


def _find_entry_cells(table: SnvLikelihoods | AlleleCounts, cells: StrArray) -> IntArray:
    """Return the [E] index in `cells` of each entry's cell, or -1. Raise CopymixError if no cell matches.

    Both lists of cells are sorted by name, so the entries stay sorted by cell.
    """
    is_fitted, path = np.isin(table.cells, cells), table.sources[0].path
    if not is_fitted.any():
        raise CopymixError(
            f"{path}: none of its cells, such as {table.cells[0]}, is among those fitted, such as {cells[0]}"
        )
    log.info(
        "%s covers %d of the %d cells fitted; %d other cells in it are not used",
        path,
        is_fitted.sum(),
        len(cells),
        (~is_fitted).sum(),
    )
    return np.where(is_fitted, np.searchsorted(cells, table.cells), -1).astype(np.int32)[table.cell_indices]
