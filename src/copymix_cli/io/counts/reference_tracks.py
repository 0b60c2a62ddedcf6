"""GC content and assembly gaps from a reference FASTA, with checks that its build matches the table's."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from copymix_cli.core.data import Bins, BoolArray, Cohort, normalize_contig_name
from copymix_cli.core.errors import CopymixError
from copymix_cli.io.genome.fasta import compute_base_composition, read_fasta_contig_lengths
from copymix_cli.runtime.executor import Executor

log = logging.getLogger(__name__)

MAX_COVERED_GAP_FRACTION = 0.1  # of the bins that are all N; releases of one build differ in a few masked regions
MAX_GAP_RELATIVE_DEPTH = 0.5  # of the median bin's reads; a bin without sequence cannot reach it
SAMPLED_CELL_COUNT = 200  # enough to distinguish an empty bin from a covered one
GC_DECIMAL_COUNT = 6  # resolves one base in a bin of 1 Mb


def add_reference_tracks(cohort: Cohort, path: Path, executor: Executor) -> Cohort:
    """Return `cohort` with the `gc` track of the FASTA at `path`, which is NaN in bins with gaps.

    If the cohort already has GC content, its values are kept and only the gaps are added.
    """
    _require_bins_on_contigs(cohort.bins, path)
    reference_gc, known_base_counts = compute_base_composition(path, cohort.bins, executor)
    has_gap = np.isnan(reference_gc)
    if 2 * has_gap.sum() > len(has_gap):
        raise CopymixError(f"{path} has gaps of N in most bins of the table; give a FASTA that is not hard-masked")
    if cohort.has_integer_counts:
        _require_empty_gaps(cohort, known_base_counts == 0, path)
    table_gc = cohort.tracks.get("gc", np.zeros(0))
    has_table_gc = (table_gc > 0).any()
    log.info("%s gives %s%d bins with gaps", path, "" if has_table_gc else "the GC content, and ", has_gap.sum())
    gc = np.where(has_gap, reference_gc, table_gc) if has_table_gc else reference_gc.round(GC_DECIMAL_COUNT)
    return replace(cohort, tracks=cohort.tracks | {"gc": gc})


def _require_bins_on_contigs(bins: Bins, path: Path) -> None:
    """Raise if the FASTA at `path` lacks a contig of `bins`, or if the contig is too short for its last bin.

    Many tools give the last bin the full width, so its end is checked only if it is narrower than the previous bin.
    """
    contig_lengths = {normalize_contig_name(name): length for name, length in read_fasta_contig_lengths(path).items()}
    widths = bins.width
    for last_index in np.flatnonzero(np.roll(bins.is_contig_start, -1)).tolist():
        contig = bins.contig[last_index]
        if (length := contig_lengths.get(normalize_contig_name(contig))) is None:
            raise CopymixError(f"{path} has no contig {contig}, which the table has: are they of different builds?")
        is_truncated = not bins.is_contig_start[last_index] and widths[last_index] < widths[last_index - 1]
        last_position = bins.end[last_index] if is_truncated else bins.start[last_index]
        if last_position - 1 > length:  # some tools are off by one base
            raise CopymixError(
                f"contig {contig} has {length:,} bases in {path}, but the table has the bin "
                f"{bins.format_region(last_index)}: are they of different builds?"
            )


def _require_empty_gaps(cohort: Cohort, is_gap: BoolArray, path: Path) -> None:
    """Raise if too many of the all-N bins in `is_gap` are covered by reads, which indicates a different build."""
    cell_stride = max(1, len(cohort.cells) // SAMPLED_CELL_COUNT)
    bin_totals = np.nansum(cohort.reads[::cell_stride], axis=0)
    is_covered = bin_totals > MAX_GAP_RELATIVE_DEPTH * np.median(bin_totals[~is_gap])
    covered_gap_indices = np.flatnonzero(is_gap & is_covered)
    if len(covered_gap_indices) > max(1, MAX_COVERED_GAP_FRACTION * is_gap.sum()):
        raise CopymixError(
            f"{len(covered_gap_indices)} bins such as {cohort.bins.format_region(covered_gap_indices[0])} are full of "
            f"reads in the table, but all N in {path}: are they of different builds?"
        )
