"""Run-length encodes copy-number calls for the page. Axes: P profiles of groups or cells, M bins, R runs."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from copymix_cli.core.arrays import find_equal_runs, find_indices, get_row_blocks
from copymix_cli.core.clone_groups import CloneGroups
from copymix_cli.core.data import Bins, FloatArray, IntArray
from copymix_cli.core.intervals import Intervals, find_bin_ranges
from copymix_cli.core.segment_table import factorize_names
from copymix_cli.report.data import ReportData

MISSING_COPY_NUMBER = -1


@dataclass(frozen=True)
class CallRuns:
    """The runs of bins with a constant call, concatenated over profiles."""

    run_counts: IntArray  # [P] runs in each profile
    first_bins: IntArray  # [R] first bin
    stop_bins: IntArray  # [R] one past the last bin
    states: IntArray  # [R] total copy number
    allele_copies: IntArray  # [R] of haplotype A, or of the major allele if unphased; or MISSING_COPY_NUMBER


def encode_group_calls(report_data: ReportData) -> CallRuns:
    """Return the runs of each row of `report_data.subclones`. A clone's profile is that of all its cells pooled."""
    states, allele_copies = _get_founder_profiles(report_data, report_data.subclones.index)
    is_clone = report_data.subclones["depth"].to_numpy() == 0
    states[is_clone] = report_data.clone_states
    if report_data.allele_column_names:
        allele_copies[is_clone] = report_data.clone_states - report_data.get_profile_matrix(
            report_data.allele_column_names[1]
        )
    return _encode_matrices(states, allele_copies, report_data.bins)


def encode_founder_calls(report_data: ReportData) -> CallRuns:
    """Return the runs of each clone's founder cell, from which its subclones descend."""
    return _encode_matrices(*_get_founder_profiles(report_data, report_data.clone_names), report_data.bins)


def _get_founder_profiles(report_data: ReportData, names: Iterable[str]) -> tuple[FloatArray, FloatArray]:
    """Return the [P, M] total and haplotype A copy numbers of the founders of the groups `names`."""
    groups = CloneGroups(report_data.fit, includes_subclones=True)
    order = find_indices(groups.names, names)
    states = groups.get_profile_matrix()[order]
    return states, groups.get_profile_matrix("a")[order] if report_data.fit.is_phased else np.full_like(states, np.nan)


def _encode_matrices(states: FloatArray, allele_copies: FloatArray, bins: Bins) -> CallRuns:
    """Return the runs in which both [P, M] matrices are constant within a contig. Runs of NaN states are dropped."""
    totals, alleles = (
        np.nan_to_num(matrix, nan=MISSING_COPY_NUMBER).astype(np.int64) for matrix in (states, allele_copies)
    )
    combined_keys = (totals << 32) + alleles
    rows, first_bins, stop_bins = find_equal_runs(combined_keys, bins.is_contig_start)
    is_called = totals[rows, first_bins] != MISSING_COPY_NUMBER
    rows, first_bins, stop_bins = rows[is_called], first_bins[is_called], stop_bins[is_called]
    run_counts = np.bincount(rows, minlength=len(states))
    return CallRuns(run_counts, first_bins, stop_bins, totals[rows, first_bins], alleles[rows, first_bins])


def encode_cell_calls(
    report_data: ReportData, cell_indices: IntArray, required_indices: IntArray, max_run_count: int
) -> CallRuns:
    """Return the runs of the cells `cell_indices` [P], from the fit's `cell_segments`.

    The cells `cell_indices[required_indices]` always have their runs. The others have theirs, in order, while the total
    is at most `max_run_count`, and none after that.
    """
    fit, profile_count = report_data.fit, len(cell_indices)
    if not report_data.has_cell_calls:
        return CallRuns(np.zeros(profile_count, int), *np.empty((4, 0), int))
    segments = fit.tables["cell_segments"]
    cell_ids = fit.tables["cells"]["cell_id"].take(cell_indices).combine_chunks().cast(segments["cell_id"].type)
    # The segments of all other cells go to an extra profile, which gets no runs.
    segment_profiles = pc.index_in(segments["cell_id"], cell_ids).fill_null(profile_count).to_numpy()
    run_counts = np.bincount(segment_profiles, minlength=profile_count + 1)
    run_counts[-1] = 0
    is_optional = np.ones(profile_count + 1, bool)
    is_optional[required_indices] = False
    max_optional_run_count = max_run_count - run_counts[required_indices].sum()
    run_counts[is_optional & (np.cumsum(run_counts * is_optional) > max_optional_run_count)] = 0

    segment_rows = np.flatnonzero((run_counts > 0)[segment_profiles])
    segment_rows = segment_rows[np.argsort(segment_profiles[segment_rows], kind="stable")]
    columns = np.full((4, len(segment_rows)), MISSING_COPY_NUMBER, np.int32)
    first_bins, stop_bins, states, allele_copies = columns
    for block in get_row_blocks(len(segment_rows), len(columns)):
        rows = segment_rows[block]
        offset = rows.min()
        chunk = segments.slice(offset, rows.max() + 1 - offset).drop_columns("cell_id").take(rows - offset)
        intervals = Intervals(*factorize_names(chunk["chr"]), chunk["start"].to_numpy(), chunk["end"].to_numpy())
        first_bins[block], stop_bins[block] = find_bin_ranges(report_data.bins, intervals)
        states[block] = chunk["state"].to_numpy()
        if fit.is_phased:
            allele_copies[block] = chunk["a"].fill_null(MISSING_COPY_NUMBER).to_numpy()
    return CallRuns(run_counts[:-1], first_bins, stop_bins, states, allele_copies)
