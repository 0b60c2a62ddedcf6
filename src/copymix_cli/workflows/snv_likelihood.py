"""`copymix snv-likelihood`: write the SNV likelihood table, from alignments or from another tool's counts."""

import logging
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from copymix_cli.core.data import SnvLikelihoods
from copymix_cli.counting.snv import compute_likelihoods_from_counts, score_bases
from copymix_cli.io.alignments.inputs import AlignmentInputs
from copymix_cli.io.alignments.pileup_totals import PileupTotals
from copymix_cli.io.alignments.scanner import scan_alignments
from copymix_cli.io.alignments.selection import ReadSelection
from copymix_cli.io.atomic import atomic_output
from copymix_cli.io.genome.fasta import validate_ref_alleles
from copymix_cli.io.output_formats import TABLE_FORMAT
from copymix_cli.io.variants.sites import read_sites
from copymix_cli.io.variants.snv_counts import SnvCountFiles, read_snv_counts
from copymix_cli.io.variants.snv_tables import write_snv_likelihoods
from copymix_cli.runtime.executor import Executor

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SnvOptions:
    """The options that select the sites and their bases."""

    sites: Path
    min_base_quality: int


class SnvTableBuilder:
    """Reads and validates the sites, and writes the SNV likelihood table once a scan has filled `totals`."""

    def __init__(self, inputs: AlignmentInputs, options: SnvOptions, spool_file: IO[bytes]) -> None:
        min_mapq, min_base_quality = inputs.selection.min_mapq, options.min_base_quality
        self._settings = {"source": "pileup", "min_mapq": min_mapq, "min_base_quality": min_base_quality}
        self._sites = read_sites(options.sites)
        self.totals = PileupTotals(inputs, self._sites, options.sites, min_base_quality, score_bases, spool_file)

    def write_table(self, path: Path) -> None:
        cells, chunks = self.totals.finish()

        def iter_likelihoods() -> Iterator[SnvLikelihoods]:
            for cell_index, site_index, sums in chunks:
                ref_count, alt_count, *log_likelihoods = sums.T
                counts = ref_count.astype(int), alt_count.astype(int)
                yield SnvLikelihoods(cells, self._sites, cell_index, site_index, *counts, *log_likelihoods)

        _write_and_log(iter_likelihoods(), len(cells), path, self._settings)


def write_likelihoods_from_alignments(
    selection: ReadSelection, options: SnvOptions, output_path: Path, executor: Executor, force: bool
) -> None:
    """Write the SNV likelihood table from a pileup at the sites, with each base's error rate from its quality."""
    with (
        atomic_output(output_path, TABLE_FORMAT, force) as temporary_path,
        tempfile.TemporaryFile(dir=temporary_path.parent) as spool_file,
    ):
        inputs = AlignmentInputs.from_selection(selection, executor)
        builder = SnvTableBuilder(inputs, options, spool_file)
        scan_alignments(inputs, None, [builder.totals], executor)
        builder.write_table(temporary_path)


def write_likelihoods_from_counts(
    files: SnvCountFiles, error_rate: float, reference: Path | None, output_path: Path, executor: Executor, force: bool
) -> None:
    """Write the SNV likelihood table from another tool's allele counts, with one `error_rate` for every base."""
    with atomic_output(output_path, TABLE_FORMAT, force) as temporary_path:
        dialect, counts = read_snv_counts(files, executor)
        log.info("Read %s as %s counts, with an error rate of %g per base", files.counts, dialect, error_rate)
        if reference:
            validate_ref_alleles(reference, counts.sites, files.sites or files.counts)
        likelihoods = compute_likelihoods_from_counts(*counts, error_rate)
        settings = {"source": dialect, "error_rate": error_rate}
        _write_and_log(iter([likelihoods]), len(likelihoods.cells), temporary_path, settings)


def _write_and_log(
    chunks: Iterator[SnvLikelihoods], cell_count: int, path: Path, settings: Mapping[str, object]
) -> None:
    """Write the likelihood table, and log its row and cell counts."""
    row_count = write_snv_likelihoods(chunks, path, settings)
    log.info("%s likelihoods in %d cells", f"{row_count:,}", cell_count)
