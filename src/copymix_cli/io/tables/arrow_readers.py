"""Block readers for tables with typed columns: Parquet files and in-memory Arrow tables."""

from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from copymix_cli.core.errors import CopymixError
from copymix_cli.io.tables.columns import ColumnSpec
from copymix_cli.io.tables.input_file import InputFile
from copymix_cli.runtime.executor import Executor

ARROW_TYPES = {
    str: pa.dictionary(pa.int32(), pa.string()),
    int: pa.int64(),
    float: pa.float64(),
    np.float32: pa.float32(),
}
VALUES_PER_BATCH = 1 << 21  # 16 MiB of 64-bit values
MIN_ROWS_PER_BATCH = 256  # amortises Arrow's cost per column and batch in a wide table
PANDAS_INDEX_COLUMN = "__index_level_0__"  # the name under which pandas stores an unnamed index


class InMemoryTableReader:
    """Reads an Arrow table in blocks of rows. `name` identifies the table in error messages."""

    def __init__(self, table: pa.Table, name: str) -> None:
        self.name = name
        self.column_names = _get_column_names(table.schema)
        self.estimated_row_count: int = table.num_rows
        self._table = table

    def map_blocks[Result](
        self, columns: Mapping[str, ColumnSpec], transform: Callable[[pa.Table], Result], executor: Executor
    ) -> Iterator[Result]:
        """Yield `transform(block)` for each block of rows, in order. A block has the names and types of `columns`."""
        selected = self._table.select([column.column_index for column in columns.values()])
        batches = selected.to_batches(_get_rows_per_batch(len(columns)))
        return executor.imap_threads(lambda batch: transform(_cast_batch(batch, columns, self.name)), batches)


class ParquetTableReader:
    """Reads a Parquet file in blocks of rows, with one task per row group."""

    def __init__(self, file: InputFile) -> None:
        source = file.get_seekable_source()
        self.name = file.name
        self._source = source if isinstance(source, str) else pa.py_buffer(source)
        with self._open_file() as parquet_file:
            self._metadata, self._schema = parquet_file.metadata, parquet_file.schema_arrow
        self.column_names = _get_column_names(self._schema)
        self.estimated_row_count: int = self._metadata.num_rows

    def map_blocks[Result](
        self, columns: Mapping[str, ColumnSpec], transform: Callable[[pa.Table], Result], executor: Executor
    ) -> Iterator[Result]:
        """Yield `transform(block)` for each block of rows, in order. A block has the names and types of `columns`."""
        stored_names = self._schema.names
        selected_names = [stored_names[index] for index, _ in columns.values()]
        string_column_names = [stored_names[index] for index, value_type in columns.values() if value_type is str]

        def read_row_group(group_index: int) -> list[Result]:
            rows_per_batch = _get_rows_per_batch(len(columns))
            with self._open_file(metadata=self._metadata, read_dictionary=string_column_names) as parquet_file:
                batches = parquet_file.iter_batches(rows_per_batch, [group_index], selected_names, use_threads=False)
                return [transform(_cast_batch(batch.select(selected_names), columns, self.name)) for batch in batches]

        return chain.from_iterable(executor.imap_threads(read_row_group, range(self._metadata.num_row_groups)))

    def _open_file(self, **options: Any) -> Any:
        """Return a new `ParquetFile` for the source, opened with `options`."""
        from pyarrow import parquet

        return parquet.ParquetFile(self._source, pre_buffer=False, **options)


def _get_column_names(schema: pa.Schema) -> list[str]:
    """Return the trimmed column names. An unnamed pandas index gets "", as it does in a CSV file."""
    return ["" if name == PANDAS_INDEX_COLUMN else name.strip() for name in schema.names]


def _get_rows_per_batch(column_count: int) -> int:
    return max(MIN_ROWS_PER_BATCH, VALUES_PER_BATCH // column_count)


def _cast_batch(batch: pa.RecordBatch, columns: Mapping[str, ColumnSpec], source: str) -> pa.Table:
    """Return `batch` with the names and types of `columns`. Only casts to integers must be lossless."""
    arrays = []
    for stored_name, array, (_, value_type) in zip(batch.schema.names, batch.columns, columns.values(), strict=True):
        try:
            if value_type is str:
                arrays.append(_encode_strings(array))
            else:
                arrays.append(array.cast(ARROW_TYPES[value_type], safe=value_type is int))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise CopymixError(
                f"{source}: column {stored_name} does not hold {value_type.__name__} values: {error}"
            ) from error
    return pa.Table.from_arrays(arrays, names=list(columns))


def _encode_strings(array: pa.Array) -> pa.Array:
    """Return `array` as dictionary-encoded strings, with "" for null."""
    if array.type == ARROW_TYPES[str] and not array.null_count:
        return array
    strings = array.cast(pa.string())
    return (strings.fill_null("") if strings.null_count else strings).dictionary_encode()
