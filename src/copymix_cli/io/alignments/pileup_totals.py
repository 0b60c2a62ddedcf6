"""Validate variant sites against the alignments, and collect the pileups of all partitions by cell."""

import logging
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np

from copymix_cli.core.data import IntArray, SnvSites, StrArray, normalize_contig_name
from copymix_cli.core.errors import CopymixError
from copymix_cli.counting.binning import ContigLengths, get_contig_names_by_key
from copymix_cli.io.alignments.cell_ids import FileCellIndex, TagCells, register_unique_cells
from copymix_cli.io.alignments.entry_spool import EntrySpool, SummedEntries
from copymix_cli.io.alignments.files import require_cram_reference
from copymix_cli.io.alignments.inputs import AlignmentInputs
from copymix_cli.io.alignments.pileup import (
    ALLELE_NAMES,
    BaseScorer,
    PartitionPileup,
    PileupConfig,
    create_unsorted_error,
)
from copymix_cli.io.alignments.site_loci import SiteLocator
from copymix_cli.io.genome.fasta import validate_ref_alleles

log = logging.getLogger(__name__)

MIN_BASES_FOR_ALLELE_CHECK = 100  # with fewer, the fraction of OTHER alleles is too noisy for a warning


class PileupTotals:
    """The sums of `score_bases` over the passing bases at `sites`, by cell and feature, stored in `spool_file`.

    The constructor validates the alignments, `sites` and the reference against each other.
    """

    def __init__(
        self,
        inputs: AlignmentInputs,
        sites: SnvSites,
        sites_path: Path,
        min_base_quality: int,
        score_bases: BaseScorer,
        spool_file: IO[bytes],
    ) -> None:
        self.config = PileupConfig.from_sites(sites, min_base_quality, score_bases)
        self._sites_path, self._selection = sites_path, inputs.selection
        inputs.require_contigs(_match_site_contigs(inputs.contig_lengths, self.config.locator, sites_path))
        if self._selection.reference:
            validate_ref_alleles(self._selection.reference, sites, sites_path)
        for file in inputs.files:
            if file.is_unsorted:
                raise create_unsorted_error(file.path)
        require_cram_reference(inputs.files, self._selection.reference)

        self._spool = EntrySpool(spool_file, len(sites))
        self._base_counts: Counter[str] = Counter()
        self._is_covered = np.zeros(len(sites), bool)
        self._path_by_cell_id: dict[str, Path] = {}  # of the cells that have entries, in the order of their spool index
        self._spool_index_by_file_cell: dict[int, int] = {}  # for the current file

    def add_partition(self, pileup: PartitionPileup, tag_cells: TagCells) -> None:
        """Store the entries of the selected cells. All partitions of a file come before `finish_file`."""
        self._base_counts.update(pileup.base_counts)
        self._is_covered[pileup.covered_site_indices] = True
        for tag_index, feature_index, values in pileup.entry_blocks:
            rows = np.flatnonzero(tag_cells.is_selected.take(tag_index))
            spool_index = self._register_cells(tag_cells.cell_index.take(tag_index.take(rows)))
            self._spool.append(spool_index, feature_index.take(rows), values.take(rows, axis=0))

    def finish_file(self, cells: FileCellIndex) -> None:
        """Name the cells of the current file. Raise `CopymixError` if an earlier file has entries of one of them."""
        cell_ids = cells.cell_ids
        covered_ids = (cell_ids[index] for index in self._spool_index_by_file_cell)
        register_unique_cells(self._path_by_cell_id, covered_ids, cells.file.path)
        self._spool_index_by_file_cell = {}

    def finish(self) -> tuple[StrArray, Iterator[SummedEntries]]:
        """Log the base counts. Return the sorted IDs of the covered cells, and their sums in chunks."""
        site_count = len(self._is_covered)
        _report_coverage(self._base_counts, int(self._is_covered.sum()), site_count, self._sites_path)
        if not self._path_by_cell_id:
            raise CopymixError(f"0 of {site_count:,} sites covered in the cells of {self._selection.cells}")
        cell_ids = np.array(list(self._path_by_cell_id))
        cell_order = np.argsort(cell_ids)
        return cell_ids[cell_order], self._spool.iter_sums(cell_order)

    def _register_cells(self, file_cell_index: IntArray) -> IntArray:
        """Return the spool index of each cell of the current file. A new cell gets the next unused index."""
        index_by_cell, first_index = self._spool_index_by_file_cell, len(self._path_by_cell_id)
        cells, inverse = np.unique(file_cell_index, return_inverse=True)
        indices = [index_by_cell.setdefault(cell, first_index + len(index_by_cell)) for cell in cells.tolist()]
        return np.array(indices, np.int32).take(inverse)


def _match_site_contigs(contig_lengths: ContigLengths, sites: SiteLocator, sites_path: Path) -> ContigLengths:
    """Return the `contig_lengths` of the contigs that have sites. Raise if there is none, or a site is out of range."""
    name_by_key = get_contig_names_by_key(contig_lengths)
    matched_lengths: dict[str, int] = {}
    skipped_count = 0
    for contig, positions in zip(sites.contigs, sites.positions_by_contig, strict=True):
        name = name_by_key.get(normalize_contig_name(contig))
        if name is None:
            skipped_count += len(positions)
        elif positions[-1] > contig_lengths[name]:
            raise CopymixError(
                f"{sites_path}: {contig}:{positions[-1]} lies past the {contig_lengths[name]:,} bases of the contig "
                "in the alignments: are they of different builds?"
            )
        else:
            if name != contig and not matched_lengths:
                log.info("Matching contig %s of %s with %s of the alignments, and so on", contig, sites_path, name)
            matched_lengths[name] = contig_lengths[name]
    if not matched_lengths:
        raise CopymixError(
            f"{sites_path}: no site is on a contig of the alignments, such as {next(iter(contig_lengths))}"
        )
    if skipped_count:
        log.warning("Skipped %s sites on contigs that the alignments lack", f"{skipped_count:,}")
    return matched_lengths


def _report_coverage(base_counts: Counter[str], covered_count: int, site_count: int, sites_path: Path) -> None:
    """Log `base_counts`. Raise if no site is covered, and warn if over a third of the bases are neither REF nor ALT."""
    descending_counts = sorted(base_counts.items(), key=lambda item: (-item[1], item[0]))
    summary = ", ".join(f"{name} {count:,}" for name, count in descending_counts if count)
    if not covered_count:
        details = f" (dropped bases: {summary})" if summary else ""
        raise CopymixError(f"{sites_path}: 0 of {site_count:,} sites covered{details}")
    log.info("%s of %s sites covered. Bases: %s", f"{covered_count:,}", f"{site_count:,}", summary)
    passing_count = sum(base_counts[name] for name in ALLELE_NAMES)
    if passing_count >= MIN_BASES_FOR_ALLELE_CHECK and 3 * base_counts["other"] > passing_count:
        log.warning(
            "%.0f%% of the bases are neither REF nor ALT: is %s of another build, or 0-based? --reference checks this",
            100 * base_counts["other"] / passing_count,
            sites_path,
        )
