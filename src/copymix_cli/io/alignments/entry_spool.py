"""Sort and sum the entries of a sparse table on disk, so that memory does not depend on the number of entries."""

import os
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from copymix_cli.core.data import IntArray
from copymix_cli.counting.sparse import reserve_rows, sum_by_key

ENTRIES_PER_RUN = 1 << 21  # sorted at once; with a billion entries, a chunk still reads 2,000 from each run
ENTRIES_PER_CHUNK = 1 << 20  # summed at once, apart from those of the chunk's last cell


class SummedEntries(NamedTuple):
    """E entries with distinct pairs of cell and feature, sorted by cell and then by feature."""

    cell_index: IntArray  # [E]
    feature_index: IntArray  # [E]
    values: NDArray[Any]  # [E, values]


class EntrySpool:
    """Stores (cell, feature, values) entries in `file`, and returns their sums by a two-pass distribution sort."""

    def __init__(self, file: IO[bytes], feature_count: int) -> None:
        self._file, self._feature_count = file, feature_count
        self._dtype: np.dtype[Any] = np.dtype([])
        self._entry_counts: IntArray = np.zeros(0, np.int64)  # by cell

    def append(self, cell_index: IntArray, feature_index: IntArray, values: NDArray[Any]) -> None:
        """Store entries. `values` must have the same dtype and number of columns in every call."""
        self._dtype = np.dtype([("cell", "i4"), ("feature", "i4"), ("values", values.dtype, values.shape[1:])])
        entries = np.empty(len(values), self._dtype)
        entries["cell"], entries["feature"], entries["values"] = cell_index, feature_index, values
        self._file.write(entries.data)
        self._entry_counts = reserve_rows(self._entry_counts, int(cell_index.max(initial=0)) + 1)
        np.add.at(self._entry_counts, cell_index, 1)

    def iter_sums(self, cell_order: IntArray) -> Iterator[SummedEntries]:
        """Yield the sums in chunks of whole cells, in `cell_order`. The cell indices that are yielded index that."""
        rank_by_cell, sorted_counts = np.argsort(cell_order), self._entry_counts[cell_order]
        _, chunk_by_rank = np.unique((sorted_counts.cumsum() - sorted_counts) // ENTRIES_PER_CHUNK, return_inverse=True)
        run_starts = range(0, sorted_counts.sum(), ENTRIES_PER_RUN)
        boundaries = np.array([self._sort_run(start, chunk_by_rank[rank_by_cell]) for start in run_starts])
        for starts, stops in zip(boundaries.T[:-1], boundaries.T[1:], strict=True):
            entries = np.frombuffer(b"".join(map(self._read_entries, starts, stops, strict=True)), self._dtype)
            keys = rank_by_cell.take(entries["cell"]) * self._feature_count + entries["feature"]
            keys, sums = sum_by_key(keys, entries["values"])
            yield SummedEntries(*np.divmod(keys, self._feature_count), sums)

    def _sort_run(self, start: int, chunk_by_cell: IntArray) -> IntArray:
        """Sort the run from entry `start` by chunk, in place. Return the [chunks + 1] boundaries of its chunks."""
        entries = np.frombuffer(self._read_entries(start, start + ENTRIES_PER_RUN), self._dtype)
        last_chunk = int(chunk_by_cell.max())
        chunk_index = chunk_by_cell.astype(np.min_scalar_type(last_chunk))[entries["cell"]]  # narrow, for a radix sort
        self._file.seek(-entries.nbytes, os.SEEK_CUR)
        self._file.write(entries.take(np.argsort(chunk_index, kind="stable")).data)
        return start + np.r_[0, np.bincount(chunk_index, minlength=last_chunk + 1).cumsum()]

    def _read_entries(self, start: int, stop: int) -> bytes:
        self._file.seek(start * self._dtype.itemsize)
        return self._file.read((stop - start) * self._dtype.itemsize)
