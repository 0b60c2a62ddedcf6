"""Writers for Parquet, CSV and TSV. The file extension selects the format."""

import csv
import io
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
from isal import igzip
from numpy.typing import NDArray
from pyarrow import csv as arrow_csv

from copymix_cli.io.tables.arrow_conversion import to_arrow
from copymix_cli.io.tables.formula_escaping import escape_formula, escape_table_formulas
from copymix_cli.runtime.executor import Executor

ROWS_PER_WRITE = 1 << 17  # per encoding task, and per gzip member
REPR_FORMAT = {b"format": b"repr"}  # field metadata of a float column that is written as 2.0, where Arrow writes 2


def build_arrow_table(columns: Mapping[str, NDArray[Any]]) -> pa.Table:
    """Return a table of the NumPy `columns`, in which NaN, masked entries and empty strings are null."""
    return pa.Table.from_arrays([to_arrow(values) for values in columns.values()], names=list(columns))


def write_table(table: pa.Table, path: Path) -> None:
    """Write `table` in the format that `write_batches` selects for `path`."""
    write_batches([table], table.schema, path)


def write_batches(
    batches: Iterable[pa.RecordBatch | pa.Table], schema: pa.Schema, path: Path, executor: Executor | None = None
) -> None:
    """Write `batches` as Parquet for `.parquet`, CSV for `.csv`, and otherwise TSV. `.gz` compresses the text."""
    if is_parquet(path):
        _write_parquet(batches, schema, path)
        return
    file_name = path.name.lower()
    delimiter = "," if file_name.removesuffix(".gz").endswith(".csv") else "\t"
    header = io.StringIO()
    csv.writer(header, delimiter=delimiter, lineterminator="\n").writerow(map(escape_formula, schema.names))

    def encode_block(block: pa.RecordBatch | pa.Table) -> bytes | pa.Buffer:
        table = _format_repr_columns(escape_table_formulas(pa.table(block)))
        return compress_if_gzip(_serialize_rows(table, delimiter))

    def compress_if_gzip(text: bytes | pa.Buffer) -> bytes | pa.Buffer:
        """Return `text`, for `.gz` as a separate gzip member. A zero timestamp keeps the file reproducible."""
        return igzip.compress(text, compresslevel=1, mtime=0) if file_name.endswith(".gz") else text

    blocks = (batch.slice(start, ROWS_PER_WRITE) for batch in batches for start in range(0, len(batch), ROWS_PER_WRITE))
    with path.open("wb") as stream:
        stream.write(compress_if_gzip(header.getvalue().encode()))
        stream.writelines((executor or Executor()).imap_threads(encode_block, blocks))


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() == ".parquet"


def _write_parquet(batches: Iterable[pa.RecordBatch | pa.Table], schema: pa.Schema, path: Path) -> None:
    """Write `batches` to one Parquet file, each starting a new row group."""
    from pyarrow import parquet

    with parquet.ParquetWriter(path, schema) as writer:
        for batch in batches:
            writer.write(batch)


def format_with_repr(numbers: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Return Python's `repr` of each of `numbers` as a string array, preserving nulls."""
    return pa.array([None if value is None else repr(value) for value in numbers.to_pylist()], pa.string())


def _format_repr_columns(table: pa.Table) -> pa.Table:
    """Convert the columns whose metadata is REPR_FORMAT to strings."""
    for index, field in enumerate(table.schema):
        if field.metadata == REPR_FORMAT:
            table = table.set_column(index, field.name, format_with_repr(table[index]))
    return table


def _serialize_rows(table: pa.Table, delimiter: str, quoting_style: str = "none") -> pa.Buffer:
    """Return the rows of `table` as delimited text. Strings are quoted only if one of them requires it."""
    stream = pa.BufferOutputStream()
    try:
        options = arrow_csv.WriteOptions(include_header=False, delimiter=delimiter, quoting_style=quoting_style)
        arrow_csv.write_csv(table, stream, options)
    except pa.ArrowInvalid:  # a string contains a quote or the delimiter; Arrow quotes either all strings or none
        if quoting_style != "none":
            raise
        return _serialize_rows(table, delimiter, "needed")
    return stream.getvalue()
