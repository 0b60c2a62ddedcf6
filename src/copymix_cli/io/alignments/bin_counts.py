"""Count reads per cell and bin. Workers count file partitions into sparse arrays, which are summed as they arrive."""

from typing import NamedTuple

import numpy as np

from copymix_cli.core.data import BoolArray, IntArray, StrArray
from copymix_cli.counting.binning import FILTER_STATUS_BY_FLAG, BinLocator, ReadFilterStatus, compute_barcode_threshold
from copymix_cli.counting.sparse import reserve_rows, sum_by_key
from copymix_cli.io.alignments import record_layout as layout
from copymix_cli.io.alignments.cell_ids import FileCellIndex, TagCells
from copymix_cli.io.alignments.files import AlignmentFileInfo
from copymix_cli.io.alignments.inputs import AlignmentInputs
from copymix_cli.io.alignments.record_layout import RecordBuffer, read_int32, read_uint16
from copymix_cli.runtime.jit import jit_inline
from copymix_cli.runtime.resources import require_memory

MIN_ENTRIES_TO_MERGE = 1 << 22  # fewer sparse entries take too little memory to be worth a sort
BYTES_PER_CELL_BIN = 16  # two 4-byte matrices for the file, and two for the merged cohort
STATUS_COUNT = len(ReadFilterStatus)


class FileBinCounts(NamedTuple):
    """The read counts of one file. Axes: B cell IDs, including background barcodes; N kept cells; M bins."""

    file: AlignmentFileInfo
    barcodes: StrArray  # [B]
    filter_counts: IntArray  # [B, ReadFilterStatus]
    is_kept: BoolArray  # [B]
    min_read_count: float | None  # the threshold for background barcodes, if one was applied
    read_counts: IntArray  # [N, M] reads that passed every filter
    low_mapq_counts: IntArray  # [N, M] reads that failed only the MAPQ filter

    @property
    def cells(self) -> StrArray:
        return self.barcodes[self.is_kept]


class PartitionBinCounts(NamedTuple):
    """The sparse read counts of one partition. Axes: T tag values; E entries; M bins."""

    filter_counts: IntArray  # [T, ReadFilterStatus]
    keys: IntArray  # [E] flat indices into [T, 2, M], whose second axis is (counted, low MAPQ); they may repeat
    counts: IntArray  # [E]


class BinCounter:
    """Consumes the records of one partition, in any order."""

    def __init__(self, locator: BinLocator, file: AlignmentFileInfo, min_mapq: int) -> None:
        self._locator, self._min_mapq = locator, min_mapq
        self._contig_offsets = locator.get_contig_offsets(list(file.contig_lengths))
        self._filter_counts: IntArray = np.zeros((0, STATUS_COUNT), np.int64)
        self._last_entries: IntArray = np.zeros(0, np.int64)  # [T * 2]
        self._keys: IntArray = np.zeros(0, np.int64)
        self._counts: IntArray = np.zeros(0, np.int32)
        self._entry_count = self._merged_count = 0

    def add_records(self, records: RecordBuffer, tag_indices: IntArray, tag_count: int) -> None:
        # Without merging, the entries of an unsorted file would grow with the number of reads.
        if self._entry_count - self._merged_count > max(MIN_ENTRIES_TO_MERGE, self._merged_count):
            self._keys, self._counts = sum_by_key(self._keys[: self._entry_count], self._counts[: self._entry_count])
            self._entry_count = self._merged_count = len(self._keys)
        self._filter_counts = reserve_rows(self._filter_counts, tag_count)
        self._last_entries = reserve_rows(self._last_entries, 2 * tag_count)
        self._keys = reserve_rows(self._keys, self._entry_count + records.record_count)
        self._counts = reserve_rows(self._counts, self._entry_count + records.record_count)
        locator = self._locator
        self._entry_count = _count_records(
            *records,
            tag_indices,
            self._contig_offsets,
            locator.interval_starts,
            locator.bin_index,
            locator.filter_status,
            locator.bin_count,
            self._min_mapq,
            self._filter_counts,
            self._last_entries,
            self._keys,
            self._counts,
            self._entry_count,
        )

    def finish(self, tag_count: int) -> PartitionBinCounts:
        filter_counts, entries = reserve_rows(self._filter_counts, tag_count)[:tag_count], slice(self._entry_count)
        return PartitionBinCounts(filter_counts, self._keys[entries], self._counts[entries])


class BinTotals:
    """Sums the counts of partitions into `file_counts`. Without an allowlist, background barcodes are dropped."""

    def __init__(self, inputs: AlignmentInputs, locator: BinLocator) -> None:
        self.locator = locator
        self.file_counts: list[FileBinCounts] = []
        self._should_drop_background = inputs.allowlist is None and inputs.selection.cell_tag not in (None, "RG")
        # These two hold the counts of the current file.
        self._filter_counts: IntArray = np.zeros((0, STATUS_COUNT), np.int64)
        self._entry_blocks: list[tuple[IntArray, IntArray]] = []

    def add_partition(self, partition: PartitionBinCounts, tag_cells: TagCells) -> None:
        """Store the counts of the selected cells. All partitions of a file come before `finish_file`."""
        cell_by_tag, keys_per_cell = tag_cells.cell_index, 2 * self.locator.bin_count
        self._filter_counts = reserve_rows(self._filter_counts, int(cell_by_tag.max(initial=0)) + 1)
        np.add.at(self._filter_counts, cell_by_tag, partition.filter_counts)
        tag_index = partition.keys // keys_per_cell
        keys = partition.keys + (cell_by_tag.take(tag_index) - tag_index) * keys_per_cell  # now into [B, 2, M]
        is_selected = tag_cells.is_selected.take(tag_index)
        self._entry_blocks.append((keys[is_selected], partition.counts[is_selected]))

    def finish_file(self, cells: FileCellIndex) -> None:
        """Append the current file's counts. Cells that the header declares are never dropped as background."""
        cell_ids = cells.cell_ids
        filter_counts = reserve_rows(self._filter_counts, len(cell_ids))[: len(cell_ids)]
        is_kept = np.fromiter(map(cells.is_selected, cell_ids), bool)
        min_read_count = None
        if self._should_drop_background and is_kept.any():
            min_read_count = compute_barcode_threshold(filter_counts[is_kept, ReadFilterStatus.COUNTED])
            undeclared = slice(cells.declared_cell_count, None)
            is_kept[undeclared] &= filter_counts[undeclared, ReadFilterStatus.COUNTED] >= min_read_count
        matrices = _build_count_matrices(self._entry_blocks, is_kept, self.locator.bin_count)
        self.file_counts.append(
            FileBinCounts(cells.file, np.array(cell_ids, str), filter_counts, is_kept, min_read_count, *matrices)
        )
        self._filter_counts, self._entry_blocks = np.zeros((0, STATUS_COUNT), np.int64), []


@jit_inline
def _count_records(
    data: IntArray,
    offsets: IntArray,
    tag_indices: IntArray,
    contig_offsets: IntArray,
    interval_starts: IntArray,
    interval_bins: IntArray,
    interval_statuses: IntArray,
    bin_count: int,
    min_mapq: int,
    filter_counts: IntArray,
    last_entries: IntArray,
    keys: IntArray,
    counts: IntArray,
    entry_count: int,
) -> int:
    """Add each record to `filter_counts` and, unless a filter other than MAPQ fails, to `keys` and `counts`.

    A record joins the last entry of its tag value if that has its key, so sorted records give few entries.
    Return the new `entry_count`.
    """
    interval = interval_start = interval_stop = 0
    for record_index in range(len(tag_indices)):
        record, tag_index = offsets[record_index], tag_indices[record_index]
        contig_offset = contig_offsets[read_int32(data, record + layout.CONTIG_OFFSET)]
        locus = contig_offset + read_int32(data, record + layout.POSITION_OFFSET) + 1
        if not interval_start <= locus < interval_stop:
            interval = _find_interval(interval_starts, locus)
            interval_start = interval_starts[interval]
            interval_stop = interval_starts[min(interval + 1, len(interval_starts) - 1)]
        flag_status = FILTER_STATUS_BY_FLAG[read_uint16(data, record + layout.FLAG_OFFSET)]
        has_low_mapq = data[record + layout.MAPQ_OFFSET] < min_mapq
        status = ReadFilterStatus.LOW_MAPQ.value if has_low_mapq else interval_statuses[interval]
        filter_counts[tag_index, flag_status if flag_status else status] += 1
        if flag_status or interval_statuses[interval]:
            continue
        layer = 2 * tag_index + has_low_mapq
        key, entry = layer * bin_count + interval_bins[interval], last_entries[layer]
        if entry >= entry_count or keys[entry] != key:
            last_entries[layer] = entry = entry_count
            keys[entry], counts[entry] = key, 0
            entry_count += 1
        counts[entry] += 1
    return entry_count


@jit_inline
def _find_interval(interval_starts: IntArray, locus: int) -> int:
    """Return the index of the last of the sorted `interval_starts` that is at most `locus`, or 0 if none is."""
    low, high = 0, len(interval_starts)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if interval_starts[middle] <= locus else (low, middle)
    return low


def _build_count_matrices(
    entry_blocks: list[tuple[IntArray, IntArray]], is_kept: BoolArray, bin_count: int
) -> tuple[IntArray, IntArray]:
    """Return dense [N, M] counts of counted and of low-MAPQ reads, from blocks of (keys into [B, 2, M], counts)."""
    cell_count, keys_per_cell = int(is_kept.sum()), 2 * bin_count
    require_memory(
        BYTES_PER_CELL_BIN * cell_count * bin_count, f"a table of {cell_count:,} cells by {bin_count:,} bins"
    )
    matrices = np.zeros((cell_count, 2, bin_count), np.int32)
    row_by_barcode = np.cumsum(is_kept) - 1
    for keys, counts in entry_blocks:
        barcode_index, offset_in_row = np.divmod(keys, keys_per_cell)
        is_entry_kept = is_kept[barcode_index]
        flat_index = (row_by_barcode[barcode_index] * keys_per_cell + offset_in_row)[is_entry_kept]
        np.add.at(matrices.ravel(), flat_index, counts[is_entry_kept])
    return matrices[:, 0], matrices[:, 1]
