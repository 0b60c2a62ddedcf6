"""`copymix allele-counts`: count each cell's haplotypes at heterozygous SNPs, and write the allele table."""

import logging
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from copymix_cli.core.data import AlleleCounts
from copymix_cli.core.errors import CopymixError
from copymix_cli.counting.binning import DEFAULT_BIN_SIZE
from copymix_cli.counting.haplotypes import PhaseBlocks
from copymix_cli.io.alignments.inputs import AlignmentInputs
from copymix_cli.io.alignments.pileup_totals import PileupTotals
from copymix_cli.io.alignments.scanner import scan_alignments
from copymix_cli.io.alignments.selection import ReadSelection
from copymix_cli.io.atomic import atomic_output
from copymix_cli.io.output_formats import TABLE_FORMAT
from copymix_cli.io.variants.allele_tables import write_allele_counts
from copymix_cli.io.variants.sites import read_heterozygous_snps
from copymix_cli.runtime.executor import Executor

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class AlleleOptions:
    """The options that select the SNPs and their bases, and pool them in blocks."""

    snps: Path
    sample: str | None  # of the VCF
    block_size: int | None
    min_base_quality: int
    sample_option: str = "--sample"  # as an error message should name it


class AlleleTableBuilder:
    """Reads and validates the SNPs, and writes the allele table once a scan has filled `totals`."""

    def __init__(self, inputs: AlignmentInputs, options: AlleleOptions, spool_file: IO[bytes]) -> None:
        self._snps_path = options.snps
        snps = read_heterozygous_snps(options.snps, options.sample, options.sample_option)
        self._blocks = PhaseBlocks.from_snps(snps, options.block_size or DEFAULT_BIN_SIZE)
        self.totals = PileupTotals(
            inputs, snps.sites, options.snps, options.min_base_quality, self._blocks.score_bases, spool_file
        )

    def write_table(self, path: Path) -> None:
        cells, chunks = self.totals.finish()
        intervals = self._blocks.intervals

        def iter_covered_counts() -> Iterator[AlleleCounts]:
            for cell_index, block_index, sums in chunks:
                rows = np.flatnonzero(sums[:, 0] | sums[:, 1])
                yield AlleleCounts(cells, intervals, cell_index[rows], block_index[rows], *sums.take(rows, axis=0).T)

        if not write_allele_counts(iter_covered_counts(), self._blocks.phase_sets, path):
            raise CopymixError(f"{self._snps_path}: no read shows either allele of any SNP")
        log.info("%d cells by %s blocks", len(cells), f"{len(intervals):,}")


def count_alleles(
    selection: ReadSelection, options: AlleleOptions, output_path: Path, executor: Executor, force: bool
) -> None:
    """Write the allele table: each cell's counts of haplotype A and B bases in each phase block of the SNPs."""
    with (
        atomic_output(output_path, TABLE_FORMAT, force) as temporary_path,
        tempfile.TemporaryFile(dir=temporary_path.parent) as spool_file,
    ):
        inputs = AlignmentInputs.from_selection(selection, executor)
        builder = AlleleTableBuilder(inputs, options, spool_file)
        scan_alignments(inputs, None, [builder.totals], executor)
        builder.write_table(temporary_path)
