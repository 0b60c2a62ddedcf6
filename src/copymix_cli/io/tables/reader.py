"""Entry points for reading a table or a list of cell IDs, in any supported format."""

from collections.abc import Collection, Mapping
from pathlib import Path

import pyarrow as pa

from copymix_cli.core.errors import CopymixError
from copymix_cli.io.tables.arrow_readers import ARROW_TYPES, InMemoryTableReader, ParquetTableReader
from copymix_cli.io.tables.columns import ColumnSpec, find_columns, normalize_column_name, require_columns
from copymix_cli.io.tables.header import HeaderlessFormat
from copymix_cli.io.tables.input_file import PARQUET_MAGIC, InputFile, open_input
from copymix_cli.io.tables.names import normalize_name
from copymix_cli.io.tables.text_table import TextTableReader
from copymix_cli.runtime.executor import Executor
from copymix_cli.runtime.resources import require_memory

type TableReader = TextTableReader | ParquetTableReader | InMemoryTableReader
BYTES_PER_FIELD = 9  # estimated memory use of a fully loaded table


def open_table(
    file: InputFile, expected_columns: Collection[str], *headerless_formats: HeaderlessFormat
) -> TableReader:
    """Return a Parquet or text reader for `file`. In text, `expected_columns` identify the header line."""
    if file.leading_bytes.startswith(PARQUET_MAGIC):
        return ParquetTableReader(file)
    return TextTableReader(file, expected_columns, *headerless_formats)


def read_table(
    path: Path,
    required: Mapping[str, type],
    optional: Mapping[str, type] | None = None,
    executor: Executor | None = None,
) -> pa.Table:
    """Return the `required` columns and the `optional` ones that exist. Both map names to str, int or float.

    A missing number is null, and a missing string is "".
    """
    with open_input(path) as file:
        table, columns = open_columns(file, required, optional or {})
        return read_columns(table, columns, executor)


def open_columns(
    file: InputFile, required: Mapping[str, type], optional: Mapping[str, type], bytes_per_field: int = BYTES_PER_FIELD
) -> tuple[TableReader, dict[str, ColumnSpec]]:
    """Return a reader for `file` and the result of `select_columns` on it, without reading the rows."""
    table = open_table(file, {**required, **optional})
    return table, select_columns(table, required, optional, bytes_per_field)


def select_columns(
    table: TableReader, required: Mapping[str, type], optional: Mapping[str, type], bytes_per_field: int
) -> dict[str, ColumnSpec]:
    """Locate the columns in `table`. Raise if one of `required` is missing, or if they would not fit in memory."""
    column_types = {**required, **optional}
    column_indices = _find_column_indices(table, column_types)
    # Even if no column is required, at least one of the optional ones must exist.
    required_names = required if required or column_indices else optional
    require_columns(table.column_names, column_indices, required_names, table.name)
    row_count = table.estimated_row_count
    require_memory(bytes_per_field * row_count * len(column_indices), f"holding the {row_count:,} rows of {table.name}")
    return {
        name: ColumnSpec(column_indices[name], value_type)
        for name, value_type in column_types.items()
        if name in column_indices
    }


def read_columns(table: TableReader, columns: Mapping[str, ColumnSpec], executor: Executor | None = None) -> pa.Table:
    """Return all rows of `columns` as one table, whose strings are not dictionary-encoded."""
    arrow_types = ARROW_TYPES | {str: pa.string()}
    schema = pa.schema({name: arrow_types[column.value_type] for name, column in columns.items()})
    blocks = table.map_blocks(columns, lambda block: block.cast(schema).to_batches(), executor or Executor())
    return pa.Table.from_batches([batch for block in blocks for batch in block], schema)


def read_cell_ids(path: Path, normalize: bool = True) -> list[str]:
    """Return the non-empty values of a table's `cell_id` column, or of the first column of a headerless list.

    With `normalize`, as for a list that a user edited, non-ASCII IDs get their normal Unicode form.
    """
    with open_input(path) as file:
        table = open_table(file, ["cell_id"])
        column_index = _find_column_indices(table, ["cell_id"]).get("cell_id")
        if column_index is None and table.column_names[:1] == [""] and len(table.column_names) > 1:
            column_index = 1  # a vector saved by R or pandas, whose first column has row numbers
        if column_index is None and isinstance(table, TextTableReader):
            table.treat_header_as_data()
        cell_ids = read_columns(table, {"cell_id": ColumnSpec(column_index or 0, str)})["cell_id"].to_pylist()
    # Repeated ASCII spaces are preserved, because callers compare these IDs with file names.
    cell_ids = [
        normalize_name(cell_id) if normalize and not cell_id.isascii() else cell_id.strip() for cell_id in cell_ids
    ]
    if not any(cell_ids):
        raise CopymixError(f"{table.name}: lists no cells")
    return [cell_id for cell_id in cell_ids if cell_id]


def _find_column_indices(table: TableReader, names: Collection[str]) -> dict[str, int]:
    """Return the result of `find_columns`, but with `barcode` as the cell ID of a Cell Ranger metrics table."""
    column_indices = find_columns(table.column_names, names, table.name)
    normalized_names = [normalize_column_name(column_name) for column_name in table.column_names]
    if "cell_id" in names and {"barcode", "totalnumreads"} <= set(normalized_names):
        column_indices["cell_id"] = normalized_names.index("barcode")  # Cell Ranger's cell_id is a row number
    return column_indices
