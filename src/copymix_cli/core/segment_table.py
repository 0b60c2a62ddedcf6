"""Conversion of a segment table of cells, clones or subclones to rows of a matrix. Axes: E segments, M bins."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from copymix_cli.core.data import Bins, FloatArray, IntArray, StrArray
from copymix_cli.core.intervals import Intervals, concatenate_ranges, find_bin_ranges, rasterize_intervals

SEGMENT_BATCH_SIZE = 1 << 20  # segments; bounds the memory of mapping them to bins


class SegmentTable:
    """A segment table that is indexed by name and mapped to bins once, so that a query costs only its output's size."""

    def __init__(self, table: pa.Table, id_column: str, bins: Bins) -> None:
        """`id_column` names the cell, clone or subclone of each segment."""
        self._table, self._bin_count = table, len(bins)
        self.names, name_indices = factorize_names(table[id_column])
        self._index_by_name = {name: index for index, name in enumerate(self.names.tolist())}
        self._segment_order = np.argsort(name_indices, kind="stable")
        # The range of each name in `_segment_order`. An extra, empty range serves every name that the table lacks.
        self._name_offsets = np.append(0, np.cumsum(np.bincount(name_indices, minlength=len(self.names) + 1)))
        self._bin_ranges = np.empty((2, table.num_rows), np.int32)
        for offset in range(0, table.num_rows, SEGMENT_BATCH_SIZE):
            batch = table.slice(offset, SEGMENT_BATCH_SIZE)
            intervals = Intervals(*factorize_names(batch["chr"]), batch["start"].to_numpy(), batch["end"].to_numpy())
            self._bin_ranges[:, offset : offset + SEGMENT_BATCH_SIZE] = find_bin_ranges(bins, intervals)
        self._column_cache: dict[str, NDArray[Any]] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._index_by_name

    def to_matrix(self, names: Iterable[str], column: str = "state") -> FloatArray:
        """Return `column` as float32 [names, M]; NaN where it is null, or no segment contains the bin's midpoint."""
        if column not in self._column_cache:
            self._column_cache[column] = self._table[column].to_numpy().astype(np.float32)
        name_indices = np.array([self._index_by_name.get(name, len(self.names)) for name in names], int)
        starts, stops = self._name_offsets[name_indices], self._name_offsets[name_indices + 1]
        segments = self._segment_order[concatenate_ranges(starts, stops)]
        rows = np.repeat(np.arange(len(name_indices)), stops - starts)
        bin_starts, bin_stops = self._bin_ranges[:, segments]
        shape = (len(name_indices), self._bin_count)
        return rasterize_intervals(shape, rows, bin_starts, bin_stops, self._column_cache[column][segments], np.nan)


def factorize_names(names: pa.ChunkedArray) -> tuple[StrArray, IntArray]:
    """Return the distinct `names` in order of first appearance, and each row's index among them."""
    encoded = names.cast(pa.string()).dictionary_encode().combine_chunks()
    return np.array(encoded.dictionary.to_pylist(), str), encoded.indices.to_numpy()
