"""A matrix that grows and is reordered in place, so that loading never needs memory for a second copy."""

import numpy as np

from copymix_cli.core.arrays import split_into_blocks
from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.runtime.resources import require_memory

BYTES_PER_ENTRY = 4  # float32
UNSET_SENTINEL = -1  # as the bits of a float32, a NaN that no parser produces
MAX_SMALL_MATRIX_ENTRIES = 1 << 22  # a matrix up to this size is cheap to move, so it gets no spare capacity
ROW_GROWTH_DIVISOR = 32  # rows grow by at least 1/32; appending rows moves no entries
COLUMN_GROWTH_DIVISOR = 4  # columns grow by at least 1/4, because widening moves every entry


class ResizableMatrix:
    """A row-major float32 matrix whose entries are each written at most once.

    Entries are stored as int32 bit patterns. The buffer is resized by `realloc`, which remaps pages instead of copying.
    """

    def __init__(self) -> None:
        self._buffer = np.empty(0, np.int32)
        self._row_capacity = self._column_capacity = 0

    def reserve(self, row_count: int, column_count: int) -> None:
        """Grow the capacity to at least `row_count` x `column_count`. New entries are unset."""
        if row_count <= self._row_capacity and column_count <= self._column_capacity:
            return
        old_row_capacity, old_column_capacity = self._row_capacity, self._column_capacity
        is_large = row_count * column_count > MAX_SMALL_MATRIX_ENTRIES
        if row_count > old_row_capacity:
            min_growth = old_row_capacity // ROW_GROWTH_DIVISOR if is_large else 0
            self._row_capacity = max(row_count, old_row_capacity + min_growth)
        if column_count > old_column_capacity:
            min_growth = old_column_capacity // COLUMN_GROWTH_DIVISOR if is_large else 0
            self._column_capacity = max(column_count, old_column_capacity + min_growth)
        entry_count = self._row_capacity * self._column_capacity
        if is_large:
            added_bytes = BYTES_PER_ENTRY * (entry_count - len(self._buffer))
            require_memory(added_bytes, f"growing the matrix to {row_count:,} cells x {column_count:,} bins")
        self._buffer.resize(entry_count, refcheck=False)
        new_view = self._get_view(self._row_capacity, self._column_capacity)
        new_view[old_row_capacity:] = UNSET_SENTINEL
        if self._column_capacity > old_column_capacity:
            old_view = self._get_view(old_row_capacity, old_column_capacity)
            # The views share the buffer, so rows are moved from last to first.
            for block in reversed(_get_row_blocks(old_row_capacity, self._column_capacity)):
                new_view[block, :old_column_capacity] = old_view[block]
                new_view[block, old_column_capacity:] = UNSET_SENTINEL

    def set_entries(self, rows: IntArray, columns: IntArray, values: FloatArray) -> tuple[int, int] | None:
        """Write `values` at the broadcast `rows` and `columns`, and return None.

        If an entry would be written twice, return its row and column instead. The matrix is then invalid.
        """
        offsets = (rows * self._column_capacity + columns).ravel()
        is_increasing = bool((offsets[1:] > offsets[:-1]).all())
        is_contiguous = is_increasing and offsets[-1] - offsets[0] == len(offsets) - 1
        selection = slice(offsets[0], offsets[-1] + 1) if is_contiguous else offsets
        is_duplicate = self._buffer[selection] != UNSET_SENTINEL
        if not is_increasing and not is_duplicate.any():
            # Write a distinct ID for each entry: where an offset repeats, only one of its IDs is read back.
            entry_ids = np.arange(len(offsets), dtype=np.int32)
            self._buffer[offsets] = entry_ids
            is_duplicate = self._buffer[offsets] != entry_ids
        if is_duplicate.any():
            return divmod(int(offsets[is_duplicate.argmax()]), self._column_capacity)
        self._buffer.view(np.float32)[selection] = values.ravel()
        return None

    def finalize(self, row_order: IntArray, column_order: IntArray, fill_value: float) -> FloatArray:
        """Return `matrix[row_order][:, column_order]`, computed in place, with `fill_value` in unset entries."""
        row_count, column_count = len(row_order), len(column_order)
        self.reserve(row_count, column_count)
        padded_view = self._get_view(row_count, self._column_capacity)
        packed_view = self._get_view(row_count, column_count)
        is_packed = column_count == self._column_capacity and np.array_equal(column_order, np.arange(column_count))
        for block in _get_row_blocks(row_count, self._column_capacity):
            if not is_packed:
                packed_view[block] = padded_view[block].take(column_order, axis=1)
            np.copyto(packed_view[block].view(np.float32), fill_value, where=packed_view[block] == UNSET_SENTINEL)
        _permute_rows(packed_view, row_order.tolist())
        self._buffer.resize(row_count * column_count, refcheck=False)
        return self._get_view(row_count, column_count).view(np.float32)

    def _get_view(self, row_count: int, column_count: int) -> IntArray:
        """Return the start of the buffer as a [row_count, column_count] view."""
        return self._buffer[: row_count * column_count].reshape(row_count, column_count)


def _get_row_blocks(row_count: int, column_count: int) -> list[slice]:
    """Return slices of rows that each hold an eighth of a small matrix, which bounds temporary copies at 2 MiB."""
    return split_into_blocks(row_count, MAX_SMALL_MATRIX_ENTRIES // 8 // column_count)


def _permute_rows(matrix: IntArray, order: list[int]) -> None:
    """Set `matrix` to `matrix[order]` in place, by following each cycle with one temporary row. Overwrites `order`."""
    for cycle_start in range(len(order)):
        if order[cycle_start] == cycle_start:
            continue
        saved_row, target = matrix[cycle_start].copy(), cycle_start
        while (source := order[target]) != cycle_start:
            matrix[target] = matrix[source]
            order[target] = target  # marks the row as done
            target = source
        matrix[target] = saved_row
        order[target] = target
