"""Demultiplex alignment records into groups of cells, in one pass over each file."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from copymix_cli.core.data import IntArray
from copymix_cli.counting.binning import CONTIG_STRIDE, compute_barcode_threshold
from copymix_cli.io.alignments.cell_ids import UNTAGGED, FileCellIndex, get_cell_id, get_cell_tag, register_unique_cells
from copymix_cli.io.alignments.external_sort import SortedRun, merge_sorted_runs, write_sorted_run
from copymix_cli.io.alignments.files import AlignmentFileInfo
from copymix_cli.io.alignments.merged_header import MergedHeader
from copymix_cli.io.alignments.partitions import FilePartition, partition_file
from copymix_cli.io.alignments.read_groups import ReadGroups
from copymix_cli.io.alignments.record_layout import CONTIG_FIELD_OFFSETS, CORE_BYTES, CORE_DTYPE, RecordBuffer
from copymix_cli.io.alignments.record_reader import iter_record_buffers
from copymix_cli.io.alignments.selection import ReadSelection
from copymix_cli.io.alignments.tag_dictionary import TagDictionary
from copymix_cli.io.genome.htslib import translate_read_errors
from copymix_cli.io.tables.arrow_conversion import to_numpy
from copymix_cli.runtime.executor import Executor

PARTITION_BYTES = 1 << 26  # independent of the number of workers, so that the output is too
BATCH_BYTES = 1 << 25  # of records per sorted run; many are needed to amortise the work per distinct tag value
CONTIG_ID_MASK = (1 << 31) - 1  # maps the contig ID -1 of an unplaced read to the largest ID, so that it sorts last


@dataclass(frozen=True)
class CellGrouping:
    """The assignment of N cells to G groups, each of which becomes one BAM."""

    index_by_cell: Mapping[str, int]  # by cell ID
    group_index: IntArray  # [N]
    samples: Sequence[str]  # [G] the SM value of each group


class DemultiplexedFile(NamedTuple):
    """The sorted runs of one input file, and statistics of its records."""

    file: AlignmentFileInfo
    runs: list[SortedRun]
    record_counts: Counter[str]  # by cell ID, including cells that are in no group
    background_barcodes: set[str]  # cell IDs that are background in this file, and a real cell in another
    read_groups: set[tuple[int, str]]  # the (group index, merged read group ID) pairs in `runs`


@dataclass(frozen=True)
class _DemultiplexContext:
    """The read-only data that is sent to each worker once."""

    selection: ReadSelection
    grouping: CellGrouping
    contig_id_maps: Mapping[Path, IntArray]
    read_groups: ReadGroups
    temporary_directory: Path


def demultiplex_records(
    files: list[AlignmentFileInfo],
    selection: ReadSelection,
    grouping: CellGrouping,
    header: MergedHeader,
    temporary_directory: Path,
    executor: Executor,
) -> list[DemultiplexedFile]:
    """Write the records of the grouped cells as sorted runs in `temporary_directory`, and return each file's runs.

    The records' contig IDs and RG tags are rewritten to match `header`.
    """
    file_cells = {file.path: FileCellIndex(file, selection, None) for file in files}
    partitions = [partition for file in files for partition in partition_file(file, PARTITION_BYTES)]
    context = _DemultiplexContext(selection, grouping, header.contig_id_maps, header.read_groups, temporary_directory)
    results = executor.map_processes(_demultiplex_partition, context, enumerate(partitions), "Reading")
    demultiplexed_files = []
    for file, pairs in groupby(zip(partitions, results, strict=True), key=lambda pair: pair[0].file):
        demultiplexed = DemultiplexedFile(file, [], Counter(), set(), set())
        for _, (runs, counts_by_tag_value, used_read_groups) in pairs:
            file_cells[file.path].register_tag_values(list(counts_by_tag_value))
            demultiplexed.runs.extend(runs)
            demultiplexed.read_groups.update(used_read_groups)
            for tag_value, record_count in counts_by_tag_value.items():
                demultiplexed.record_counts[get_cell_id(file, selection, tag_value)] += record_count
        file_cells[file.path].require_tag()
        demultiplexed_files.append(demultiplexed)
    _mark_background_barcodes(demultiplexed_files, grouping)
    return demultiplexed_files


def iter_group_records(files: list[DemultiplexedFile], grouping: CellGrouping, group_index: int) -> Iterator[pa.Buffer]:
    """Return an iterator over buffers of one group's BAM records, sorted by coordinate, without background barcodes."""
    runs = [run for file in files for run in file.runs]
    background_cells_by_run = [
        [grouping.index_by_cell[cell_id] for cell_id in file.background_barcodes] for file in files for _ in file.runs
    ]

    def drop_background_records(run_index: int, chunk: pa.RecordBatch) -> pa.RecordBatch:
        background_cells = background_cells_by_run[run_index]
        return chunk.filter(~np.isin(to_numpy(chunk["cell"]), background_cells)) if background_cells else chunk

    return merge_sorted_runs(runs, group_index, drop_background_records) if runs else iter(())


def _demultiplex_partition(
    context: _DemultiplexContext, task: tuple[int, FilePartition]
) -> tuple[list[SortedRun], Counter[str], set[tuple[int, str]]]:
    """Write one sorted run per batch of a partition. `task` is the partition's index and the partition.

    Return the runs, the record counts by tag value, and the (group index, merged read group ID) pairs in the runs.
    """
    partition_index, partition = task
    file, selection, grouping = partition.file, context.selection, context.grouping
    runs: list[SortedRun] = []
    counts_by_tag_value: Counter[str] = Counter()
    used_read_groups: set[tuple[int, str]] = set()
    for batch in iter_record_buffers(partition, BATCH_BYTES, selection.reference):
        tags = TagDictionary(get_cell_tag(selection))
        with translate_read_errors(file.path, "a BAM or CRAM"):
            tag_indices, tag_values = tags.encode_records(batch), tags.decode_values()
        for tag_value, record_count in zip(tag_values, np.bincount(tag_indices).tolist(), strict=True):
            counts_by_tag_value[tag_value] += record_count
        cell_ids = (get_cell_id(file, selection, tag_value) for tag_value in tag_values)
        cell_by_tag = np.array([grouping.index_by_cell.get(cell_id, -1) for cell_id in cell_ids], np.int32)
        cell_index = cell_by_tag[tag_indices]
        if cell_index.max() < 0:
            continue
        core = sliding_window_view(batch.data, CORE_BYTES)[batch.offsets[:-1]].view(CORE_DTYPE).ravel()
        contig_id = _remap_contig_ids(batch, core, context.contig_id_maps[file.path]).astype(np.int64)
        locus = (contig_id & CONTIG_ID_MASK) * CONTIG_STRIDE + core["position"] + 1
        group_index = np.where(cell_index >= 0, grouping.group_index[cell_index], -1)
        records, read_groups = context.read_groups.retag_records(file.path, batch, group_index, grouping.samples)
        used_read_groups |= read_groups
        table = pa.table({"cell": cell_index, "group": group_index, "locus": locus, "record": records})
        runs.append(write_sorted_run(table, context.temporary_directory / f"{partition_index}.{len(runs)}.arrow"))
    return runs, counts_by_tag_value, used_read_groups


def _remap_contig_ids(batch: RecordBuffer, core: NDArray[Any], contig_id_map: IntArray) -> IntArray:
    """Rewrite the contig ID and the mate's contig ID in each record's bytes, in place. Return the new contig IDs."""
    is_identity = np.array_equal(contig_id_map[:-1], np.arange(len(contig_id_map) - 1))
    if not is_identity:
        for field_name, field_offset in CONTIG_FIELD_OFFSETS.items():
            byte_indices = batch.offsets[:-1, None] + field_offset + np.arange(contig_id_map.itemsize)
            batch.data[byte_indices] = contig_id_map[core[field_name]].view(np.uint8).reshape(byte_indices.shape)
    return contig_id_map[core["contig"]]


def _mark_background_barcodes(files: list[DemultiplexedFile], grouping: CellGrouping) -> None:
    """Fill each file's `background_barcodes`. Raise `CopymixError` if a cell ID is a real cell in two files.

    A cell's barcode may also occur in another library as background, which `bin` dropped. It is background in a file
    if its record count is below both that file's threshold and its count in some other file.
    """
    max_record_counts: Counter[str] = Counter()
    for file in files:  # the union of Counters takes the maximum
        max_record_counts |= {
            cell_id: count for cell_id, count in file.record_counts.items() if cell_id in grouping.index_by_cell
        }
    path_by_cell_id: dict[str, Path] = {}
    for file in files:
        grouped_ids = sorted(cell_id for cell_id in file.record_counts if cell_id in max_record_counts)
        if not grouped_ids:
            continue
        tagged_counts = [count for cell_id, count in file.record_counts.items() if cell_id != UNTAGGED]
        threshold = compute_barcode_threshold(np.array(tagged_counts))
        file.background_barcodes.update(
            cell_id
            for cell_id in grouped_ids
            if file.record_counts[cell_id] < min(threshold, max_record_counts[cell_id])
        )
        real_ids = (cell_id for cell_id in grouped_ids if cell_id not in file.background_barcodes)
        register_unique_cells(path_by_cell_id, real_ids, file.file.path)
