"""The filters that exclude cells before the fit, and each cell's sample. Axes: N cells, M bins."""

import re
from collections.abc import Container
from dataclasses import replace

import numpy as np

from copymix_cli.core.arrays import get_row_blocks
from copymix_cli.core.data import DLP_CELL_NAME_PATTERN, BoolArray, Cohort, FloatArray, StrArray
from copymix_cli.core.errors import CopymixError
from copymix_cli.preprocess.config import PREPROCESS
from copymix_cli.runtime.executor import Executor


def get_initial_status(cells: StrArray, flagged_cells: Container[str]) -> StrArray:
    """Return the [N] status before any filter: "flagged" for `flagged_cells`, and "assigned" for the rest."""
    return np.array(["flagged" if cell in flagged_cells else "assigned" for cell in cells.tolist()])


def filter_cells_by_depth(
    cohort: Cohort, is_usable: BoolArray, status: np.ndarray, min_reads: int, executor: Executor
) -> tuple[np.ndarray, FloatArray]:
    """Return `status` [N] with "empty" or "shallow" for cells with too few reads, and each cell's read count."""

    def count_block_reads(rows: slice) -> FloatArray:
        counts = np.fmax(cohort.reads[rows], 0)
        return np.array([counts.sum(axis=1, dtype=float), counts @ is_usable.astype(np.float32)])

    blocks = get_row_blocks(*cohort.reads.shape)
    read_counts, usable_read_counts = np.hstack(executor.map_threads(count_block_reads, blocks))
    if cohort.is_corrected:  # the values may be ratios, which do not measure depth
        min_reads = 0
    is_empty = (usable_read_counts <= 0) | (read_counts < min(min_reads, PREPROCESS.min_nonempty_read_count))
    if cohort.bias is not None:
        is_empty |= ~(np.fmax.reduce(cohort.bias, axis=1) > 0)
    return np.select([is_empty, read_counts < min_reads], ["empty", "shallow"], status).astype("U16"), read_counts


def require_usable_bins(cohort: Cohort, mask: StrArray) -> None:
    """Raise CopymixError if `mask` [M] gives a reason for every bin."""
    if (mask != "").all():
        raise CopymixError(f"{cohort.sources[0].path}: every bin is masked ({format_reason_counts(mask)})")


def require_usable_cells(cohort: Cohort, status: StrArray, read_counts: FloatArray, min_reads: int) -> None:
    """Raise CopymixError if no cell has the `status` "assigned"."""
    if not (status == "assigned").any():
        threshold = f"--min-reads is {min_reads:,} and " if min_reads else ""
        raise CopymixError(
            f"{cohort.sources[0].path}: no cell is left to fit ({format_reason_counts(status)}); "
            f"{threshold}the cells have {read_counts.min():,.0f} to {read_counts.max():,.0f} reads"
        )


def format_reason_counts(reasons: StrArray) -> str:
    """Return the count of each non-empty value of `reasons`, such as "3 empty, 12 shallow"."""
    names, counts = np.unique(reasons[reasons != ""], return_counts=True)
    return ", ".join(f"{count:,} {name}" for name, count in zip(names, counts, strict=True))


def assign_samples(cohort: Cohort, given_samples: StrArray | None = None) -> Cohort:
    """Return `cohort` with each cell's sample: from `given_samples` [N], else the table, else a DLP cell name."""
    samples = cohort.samples
    if samples is None:
        matches = [re.fullmatch(DLP_CELL_NAME_PATTERN, cell) for cell in cohort.cells.tolist()]
        if all(matches):
            samples = np.array([match[1] for match in matches if match])
    if given_samples is not None:
        samples = np.where(given_samples != "", given_samples, "" if samples is None else samples)
    return replace(cohort, samples=samples)
