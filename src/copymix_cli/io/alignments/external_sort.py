"""External merge sort of records by group and locus, with one file open at a time.

Records are written in sorted runs, and each run is divided into chunks of one group each. The merge reads a group's
chunks in order of their first locus, so every record up to the first locus of the next chunk can be output.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from copymix_cli.core.data import IntArray
from copymix_cli.io.tables.arrow_conversion import to_contiguous_array, to_numpy

CHUNK_BYTES = 1 << 17  # the merge holds about one chunk of each run whose loci overlap the others'
MIN_CHUNKS_TO_MERGE = 64  # per step of the merge, which amortises the overhead of a step
IPC_WRITE_OPTIONS = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)


class SortedRun(NamedTuple):
    """An Arrow IPC file with one record batch for each of C chunks. Its columns include `locus` and `record`."""

    path: Path
    group_index: IntArray  # [C]
    first_locus: IntArray  # [C]


def write_sorted_run(table: pa.Table, path: Path) -> SortedRun:
    """Sort `table` by its columns `group` and `locus`, and write it in chunks of about CHUNK_BYTES of `record`.

    Rows with group -1 are dropped. Other columns are kept.
    """
    unsorted_group = to_numpy(table["group"])
    order = np.lexsort((to_numpy(table["locus"]), unsorted_group))[np.count_nonzero(unsorted_group < 0) :]
    batch = table.take(order).combine_chunks().to_batches()[0]
    group_index, locus = to_numpy(batch["group"]), to_numpy(batch["locus"])
    byte_block_index = get_record_offsets(batch["record"])[:-1] // CHUNK_BYTES
    chunk_starts = np.flatnonzero(np.diff(group_index, prepend=-1) | np.diff(byte_block_index, prepend=-1))
    with pa.OSFile(str(path), "wb") as file, pa.ipc.new_file(file, batch.schema, options=IPC_WRITE_OPTIONS) as writer:
        for start, stop in pairwise([*chunk_starts.tolist(), len(batch)]):
            writer.write_batch(batch[start:stop])
    return SortedRun(path, group_index[chunk_starts], locus[chunk_starts])


def merge_sorted_runs(
    runs: Sequence[SortedRun], group_index: int, filter_chunk: Callable[[int, pa.RecordBatch], pa.RecordBatch]
) -> Iterator[pa.Buffer]:
    """Yield buffers of one group's records, sorted by locus. `filter_chunk(run_index, chunk)` may drop rows."""
    chunk_ids, first_loci = _list_group_chunks(runs, group_index)
    buffered_batches: list[pa.RecordBatch] = []
    next_chunk = 0
    while next_chunk < len(chunk_ids):
        # Read at least as much as is buffered, or the same records would be sorted many times.
        chunk_count = max(MIN_CHUNKS_TO_MERGE, sum(batch.nbytes for batch in buffered_batches) // CHUNK_BYTES)
        for run_index, chunk_index in chunk_ids[next_chunk : next_chunk + chunk_count].tolist():
            buffered_batches.append(filter_chunk(run_index, _read_chunk(runs[run_index].path, chunk_index)))
        next_chunk += chunk_count
        table = pa.Table.from_batches(buffered_batches).combine_chunks()
        locus = to_numpy(table["locus"])
        order = np.argsort(locus, kind="stable")
        has_unread_chunks = next_chunk < len(chunk_ids)
        ready_count = np.count_nonzero(locus <= first_loci[next_chunk]) if has_unread_chunks else len(locus)
        buffered_batches = table.take(order[ready_count:]).to_batches()
        if ready_count:
            records = to_contiguous_array(table["record"].take(order[:ready_count]))
            yield records.buffers()[2][: get_record_offsets(records)[-1]]


def get_record_offsets(records: pa.Array) -> IntArray:
    """Return the [records + 1] byte offsets of an unsliced `large_binary` array. Its data is `buffers()[2]`."""
    return np.frombuffer(records.buffers()[1], np.int64, len(records) + 1)


def _list_group_chunks(runs: Sequence[SortedRun], group_index: int) -> tuple[IntArray, IntArray]:
    """Return the [C, 2] (run index, chunk index) and the [C] first locus of a group's chunks, sorted by that locus."""
    chunks_by_run = [np.flatnonzero(run.group_index == group_index) for run in runs]
    first_loci = np.concatenate([run.first_locus[chunks] for run, chunks in zip(runs, chunks_by_run, strict=True)])
    run_indices = np.repeat(np.arange(len(runs)), list(map(len, chunks_by_run)))
    order = np.argsort(first_loci, kind="stable")
    return np.column_stack([run_indices, np.concatenate(chunks_by_run)])[order], first_loci[order]


def _read_chunk(path: Path, chunk_index: int) -> pa.RecordBatch:
    with pa.OSFile(str(path)) as file:
        return pa.ipc.open_file(file, options=pa.ipc.IpcReadOptions(use_threads=False)).get_batch(chunk_index)
