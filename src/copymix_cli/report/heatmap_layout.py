"""Assign cells to heatmap rows: by clone in tree order, then by subclone, with unassigned cells last.

Within a subclone, cells follow the tree of all cells. Those that it lacks are ordered by sample and by similarity.
"""

from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from copymix_cli.core.arrays import find_indices, subsample_indices
from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.phylogeny.stored_history import order_cells
from copymix_cli.report.data import ReportData
from copymix_cli.report.genome_axis import PooledBins

MIN_ROWS_PER_GROUP = 10  # kept under subsampling, so that a rare clone stays visible
UNMEASURED_STATUSES = ("empty", "shallow")  # their rows are blank, so they get only the minimum
UNASSIGNED_GAP_FRACTION = 0.015  # of all rows; the blank gap above the unassigned cells
VALUES_PER_BLOCK = 1 << 22  # of the memory-mapped matrix that are read at once
PCA_COLUMN_COUNT = 100  # keeps the eigendecomposition cheap
MAX_DISPLAY_NOISE_CV = 0.25  # SD over the mean; half a copy in a diploid genome
MIN_COLUMN_COUNT = 150  # limits smoothing, so that chromosome arms stay resolved
NOISE_SAMPLE_CELL_COUNT = 50  # enough for a median


@dataclass(frozen=True)
class HeatmapLayout:
    """The rows and columns of a heatmap. Row r covers y from r to r + 1, and y increases downwards."""

    cells: pd.DataFrame  # the displayed cells with their `row`, indexed as in the fit
    columns: PooledBins
    copy_number: FloatArray  # [rows, columns] measured; NaN where missing, and in the gap
    group_row_ranges: dict[str, tuple[int, int]]  # half-open
    subclone_row_ranges: dict[str, tuple[int, int]]  # half-open, for each displayed subclone with its descendants

    def expand_to_rows(self, values: NDArray[Any], fill_value: float | str) -> NDArray[Any]:
        """Return [rows, ...] with the `values` of the displayed cells in their rows, and `fill_value` in the gap."""
        rows = np.full((len(self.copy_number), *values.shape[1:]), fill_value, values.dtype)
        rows[self.cells["row"]] = values
        return rows


def build_heatmap_layout(report_data: ReportData, columns: PooledBins, max_row_count: int) -> HeatmapLayout:
    """Return the layout. Above `max_row_count`, cells are subsampled evenly by group, subclone and sample."""
    cells = report_data.cells[["group", "subclone"]].assign(
        rank=find_indices(report_data.subclones.index, report_data.cells["subclone"]),
        sample=find_indices(report_data.sample_names, report_data.cells["sample"]),
        leaf=order_cells(report_data.fit),
    )
    cells = cells.sort_values(["rank", "leaf", "sample"])
    indices_by_group = cells.groupby("group").indices
    is_measured = ~report_data.cells["status"].isin(UNMEASURED_STATUSES)
    sampling_fraction = min(1, max_row_count / is_measured.sum())
    gap_row_count = max(1, round(UNASSIGNED_GAP_FRACTION * sampling_fraction * is_measured.sum()))

    cell_blocks, copy_number_blocks, group_row_ranges, start_row = [], [], {}, 0
    for group_index, group in enumerate(report_data.group_colors):
        members = cells.iloc[indices_by_group[group]]
        max_member_count = max(MIN_ROWS_PER_GROUP, round(sampling_fraction * is_measured[members.index].sum()))
        members = members.iloc[subsample_indices(len(members), max_member_count)]
        copy_number = _read_pooled_rows(report_data.fit.copy, members.index.to_numpy(), columns)
        scores = _compute_first_pc_scores(copy_number)
        order = np.lexsort([scores, *(members[key].to_numpy() for key in ("sample", "leaf", "rank"))])
        if group_index == len(report_data.clones):  # the first group of unassigned cells
            copy_number_blocks.append(np.full((gap_row_count, copy_number.shape[1]), np.nan, np.float32))
            start_row += gap_row_count
        stop_row = start_row + len(members)
        cell_blocks.append(members.iloc[order].assign(row=np.arange(start_row, stop_row)))
        copy_number_blocks.append(copy_number[order])
        group_row_ranges[group] = (start_row, stop_row)
        start_row = stop_row
    displayed_cells = pd.concat(cell_blocks)
    subclone_row_ranges = _get_subclone_row_ranges(report_data.subclones, displayed_cells)
    return HeatmapLayout(displayed_cells, columns, np.vstack(copy_number_blocks), group_row_ranges, subclone_row_ranges)


def _get_subclone_row_ranges(groups: pd.DataFrame, cells: pd.DataFrame) -> dict[str, tuple[int, int]]:
    """Return the half-open row range of each subclone's subtree, if it has any of `cells`.

    `groups` lists clones and subclones in preorder, which is also the order of their cells from row 0.
    """
    direct_counts = cells["subclone"].value_counts().reindex(groups.index, fill_value=0)
    starts = (direct_counts.cumsum() - direct_counts).to_dict()
    subtree_counts = direct_counts.to_dict()
    parents = groups["parent"][groups["depth"] > 0]
    for name, parent in parents[::-1].items():
        subtree_counts[parent] += subtree_counts[name]
    return {name: (starts[name], starts[name] + subtree_counts[name]) for name in parents.index if subtree_counts[name]}


def choose_smoothing_bin_count(report_data: ReportData) -> int:
    """Return the number of bins to average, so that the median cell's noise CV is at most MAX_DISPLAY_NOISE_CV."""
    assigned_indices = np.flatnonzero(report_data.cells["clone"] != "")
    stride = 1 + len(assigned_indices) // NOISE_SAMPLE_CELL_COUNT
    copy_number = report_data.fit.copy[assigned_indices[::stride]].astype(np.float32)
    profiles = [row[np.isfinite(row)] for row in copy_number]
    # For Gaussian noise, the mean absolute difference between adjacent bins is 2 / sqrt(pi) times the SD.
    noise_cvs = [np.abs(np.diff(row)).sum() / np.abs(row).sum() * np.sqrt(np.pi) / 2 for row in profiles if row.any()]
    bin_count = int(np.ceil((np.median(noise_cvs or [0]) / MAX_DISPLAY_NOISE_CV) ** 2))
    return max(1, min(bin_count, len(report_data.bins) // MIN_COLUMN_COUNT))


def _read_pooled_rows(copy_number: FloatArray, cell_indices: IntArray, columns: PooledBins) -> FloatArray:
    """Return the [cells, columns] means of `copy_number[cell_indices]`, read in blocks to bound memory."""
    block_count = 1 + len(cell_indices) * copy_number.shape[1] // VALUES_PER_BLOCK
    return np.vstack([columns.average_bins(copy_number[block]) for block in np.array_split(cell_indices, block_count)])


def _compute_first_pc_scores(copy_number: FloatArray) -> FloatArray:
    """Return each row's first principal component score. Sorting by it makes cells with shared events adjacent."""
    cell_count, column_count = copy_number.shape
    if cell_count < 2:
        return np.zeros(cell_count)
    starts = np.arange(0, column_count, ceil(column_count / PCA_COLUMN_COUNT))
    features = np.sqrt(np.add.reduceat(np.fmax(copy_number, 0), starts, axis=1))
    features -= features.mean(axis=0)
    return features @ np.linalg.eigh(features.T @ features).eigenvectors[:, -1]
