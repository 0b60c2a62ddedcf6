"""Report how many reads each filter dropped: as totals in the log, and per cell in the `--tally` table."""

import logging
from pathlib import Path

import numpy as np

from copymix_cli.core.data import BoolArray, Cohort, IntArray, StrArray
from copymix_cli.counting.binning import ReadFilterStatus
from copymix_cli.io.alignments.bin_counts import FileBinCounts
from copymix_cli.io.alignments.cell_ids import UNTAGGED
from copymix_cli.io.tables.writer import build_arrow_table, write_table

log = logging.getLogger(__name__)


def format_filter_counts(status_counts: IntArray) -> str:
    """Return the non-zero read counts by `ReadFilterStatus` as text, such as "counted 1,200, duplicate 30"."""
    return ", ".join(
        f"{status.name.lower()} {status_counts[status]:,}" for status in ReadFilterStatus if status_counts[status]
    )


def log_filter_stats(file_counts: list[FileBinCounts], cohort: Cohort) -> None:
    """Log the read counts by filter, the dropped barcodes of each file, and the range of read counts per cell."""
    barcodes, is_kept, filter_counts = _concatenate_files(file_counts)
    log.info("Reads of cells: %s", format_filter_counts(filter_counts[is_kept].sum(axis=0)))
    if untagged_count := filter_counts[barcodes == UNTAGGED].sum():
        log.info("Dropped %s untagged reads", f"{untagged_count:,}")
    for counts in file_counts:
        _log_dropped_barcodes(counts)
    cell_totals = cohort.reads.sum(axis=1, dtype=np.float64)
    if len(empty_cells := cohort.cells[cell_totals == 0]):
        log.warning("%d cells have no counted read, such as %s", len(empty_cells), empty_cells[0])
    depth_summary = (
        f"{cell_totals.min():,.0f} to {cell_totals.max():,.0f} reads a cell, median {np.median(cell_totals):,.0f}"
    )
    log.info("%d cells by %d bins; %s", len(cohort.cells), len(cohort.bins), depth_summary)


def write_filter_stats(file_counts: list[FileBinCounts], cells: StrArray, path: Path) -> None:
    """Write the `--tally` table: a row for each of the sorted `cells`, then for dropped barcodes and untagged reads."""
    barcodes, is_kept, filter_counts = _concatenate_files(file_counts)
    cell_counts = np.zeros((len(cells), len(ReadFilterStatus)), np.int64)
    np.add.at(cell_counts, np.searchsorted(cells, barcodes[is_kept]), filter_counts[is_kept])
    dropped_rows = np.flatnonzero(~is_kept)[np.argsort(barcodes[~is_kept], kind="stable")]
    dropped_statuses = np.where(barcodes[dropped_rows] == UNTAGGED, "untagged", "dropped")
    columns = {
        "cell_id": np.append(cells, barcodes[dropped_rows]),
        "status": np.append(np.full(len(cells), "kept"), dropped_statuses),
    }
    for status in ReadFilterStatus:
        columns[status.name.lower()] = np.append(cell_counts[:, status], filter_counts[dropped_rows, status])
    write_table(build_arrow_table(columns), path)


def _log_dropped_barcodes(counts: FileBinCounts) -> None:
    """Log how many barcodes of one file were dropped, and why, if any were."""
    is_dropped = ~counts.is_kept & (counts.barcodes != UNTAGGED)
    if not is_dropped.any():
        return
    if counts.min_read_count:
        reason = f"are background (under {counts.min_read_count:,.0f} counted reads each)"
    else:
        reason = "are not listed"
    log.info(
        "%s: dropped %s barcodes with %s reads that %s; --cells chooses the cells",
        counts.file.path,
        f"{is_dropped.sum():,}",
        f"{counts.filter_counts[is_dropped].sum():,}",
        reason,
    )


def _concatenate_files(file_counts: list[FileBinCounts]) -> tuple[StrArray, BoolArray, IntArray]:
    """Return `barcodes`, `is_kept` and `filter_counts`, each concatenated over the files."""
    return (
        np.concatenate([counts.barcodes for counts in file_counts]),
        np.concatenate([counts.is_kept for counts in file_counts]),
        np.concatenate([counts.filter_counts for counts in file_counts]),
    )
