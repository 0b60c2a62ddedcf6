"""Dictionary-encode the key columns of a long table block by block, so that each row costs one small integer."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from copymix_cli.core.arrays import split_into_blocks
from copymix_cli.core.data import IntArray
from copymix_cli.io.counts.coordinates import get_contig_sort_key
from copymix_cli.io.tables.arrow_conversion import to_arrow, to_contiguous_array, to_numpy

ROWS_PER_BLOCK = 1 << 18  # operations on a whole column run in blocks, so that their temporary arrays stay small
INT16_STORAGE_LIMIT = 1 << 14  # smaller non-negative integers are stored as int16, where the sum of two still fits
MAX_OFFSET_RANGE = 1 << 32  # an integer column with a smaller range is encoded as offsets from its minimum
INT64_KEY_LIMIT = 1 << 63


class FactorizedRows(NamedTuple):
    """A dictionary encoding of a table's rows: row i equals `unique_rows[codes[i]]`."""

    unique_rows: pa.Table  # sorted
    codes: IntArray


class ResizableColumn:
    """An appendable array. It grows by `realloc`, which remaps pages without copying, so it is never held twice."""

    def __init__(self) -> None:
        self.values: NDArray[Any] = np.empty(0, np.int16)

    def extend(self, values: NDArray[Any]) -> None:
        """Append `values`, after widening the dtype if they need more than int16."""
        if values.dtype.kind == "f" or not 0 <= values.min(initial=0) <= values.max(initial=0) < INT16_STORAGE_LIMIT:
            self.values = self.values.astype(np.result_type(self.values, values), copy=False)
        previous_length = len(self.values)
        self.values.resize(previous_length + len(values), refcheck=False)
        self.values[previous_length:] = values


class IncrementalFactorizer:
    """Merges the factorizations of consecutive blocks of rows into that of the whole table.

    A unique row gets a provisional code when it first occurs. `finalize` replaces these codes with sorted ones.
    """

    def __init__(self) -> None:
        self._unique_tables: list[pa.Table] = []  # empty before the first merge, and then one sorted table
        self._provisional_codes = np.empty(0, np.int32)  # of each row of that table
        self._pending_blocks: list[FactorizedRows] = []
        self._row_codes = ResizableColumn()  # the provisional code of each row of the merged blocks

    def add_block(self, block: FactorizedRows) -> None:
        """Queue `block`. The queue is merged once it has as many rows as are unique, so the total cost is linear."""
        self._pending_blocks.append(block)
        pending_row_count = sum(len(pending.codes) for pending in self._pending_blocks)
        if pending_row_count >= len(self._provisional_codes):
            self._merge_pending_blocks()

    def finalize(self) -> FactorizedRows:
        """Return the factorization of all blocks. Call it once, because it rewrites the codes in place."""
        if self._pending_blocks:
            self._merge_pending_blocks()
        codes, final_code_by_provisional = self._row_codes.values, np.argsort(self._provisional_codes)
        for rows in get_row_slices(len(codes)):
            codes[rows] = final_code_by_provisional[codes[rows]]
        return FactorizedRows(self._unique_tables[0], codes)

    def _merge_pending_blocks(self) -> None:
        """Add the pending blocks' unique rows to the sorted table, and append their rows' provisional codes."""
        tables = [*self._unique_tables, *(block.unique_rows for block in self._pending_blocks)]
        unique_rows, merged_index = factorize_rows(pa.concat_tables(tables), tables[0].column_names)
        known_row_count = len(self._provisional_codes)
        provisional_codes = np.full(len(unique_rows), -1, np.int32)
        provisional_codes[merged_index[:known_row_count]] = self._provisional_codes
        provisional_codes[provisional_codes < 0] = np.arange(known_row_count, len(unique_rows))
        start = known_row_count
        for block in self._pending_blocks:
            stop = start + len(block.unique_rows)
            self._row_codes.extend(provisional_codes[merged_index[start:stop]].take(block.codes))
            start = stop
        self._unique_tables, self._provisional_codes, self._pending_blocks = [unique_rows], provisional_codes, []


def get_row_slices(row_count: int) -> list[slice]:
    """Return consecutive slices of at most ROWS_PER_BLOCK rows."""
    return split_into_blocks(row_count, ROWS_PER_BLOCK)


def factorize_rows(table: pa.Table, column_names: Iterable[str]) -> FactorizedRows:
    """Return the factorization of the columns `column_names`, sorted lexicographically, with `chr` in genome order.

    The columns' codes are combined into one mixed-radix int64 key per row.
    """
    columns = table.select(list(column_names))
    row_keys: IntArray = np.zeros(len(table), np.int64)
    key_range = 1
    for name in columns.column_names:
        column = to_contiguous_array(columns[name])
        sort_key = get_contig_sort_key if name == "chr" else None
        column_codes, radix = _encode_as_offsets(column) or _encode_as_ranks(column, sort_key)
        if key_range * radix >= INT64_KEY_LIMIT:
            row_keys, key_range = _encode_as_ranks(to_arrow(row_keys))
        row_keys, key_range = row_keys * np.int64(radix) + column_codes, key_range * radix
    codes, unique_count = _encode_as_ranks(pa.array(row_keys))
    row_index_by_code = np.empty(unique_count, np.int64)
    row_index_by_code[codes] = np.arange(len(codes))
    unique_rows = columns.take(row_index_by_code)
    # Only a dictionary type has `value_type`.
    decoded_columns = [column.cast(getattr(column.type, "value_type", column.type)) for column in unique_rows.columns]
    return FactorizedRows(pa.Table.from_arrays(decoded_columns, unique_rows.column_names), codes)


def _encode_as_offsets(column: pa.Array) -> tuple[IntArray, int] | None:
    """Return each value minus the minimum, and the size of the range. This keeps the order without a sort.

    Return None unless `column` holds non-null integers with a range below MAX_OFFSET_RANGE.
    """
    if not pa.types.is_integer(column.type) or column.null_count or not len(column):
        return None
    values = to_numpy(column)
    minimum, maximum = int(values.min()), int(values.max())
    return (values - minimum, maximum - minimum + 1) if maximum - minimum < MAX_OFFSET_RANGE else None


def _encode_as_ranks(column: pa.Array, sort_key: Callable[[str], Any] | None = None) -> tuple[IntArray, int]:
    """Return the dense rank of each value, and the number of distinct values."""
    encoded = pc.dictionary_encode(column, null_encoding="encode")
    values = to_numpy(encoded.dictionary)
    order = sorted(range(len(values)), key=lambda index: sort_key(values[index])) if sort_key else np.argsort(values)
    ranks = np.empty(len(values), np.int32)
    ranks[order] = np.arange(len(values))
    return ranks.take(to_numpy(encoded.indices)), len(values)
