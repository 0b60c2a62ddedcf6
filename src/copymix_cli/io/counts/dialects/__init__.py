"""Dialect detection for files of read counts or copy-number states. docs/inputs.md describes each dialect."""

import numpy as np

from copymix_cli.io.counts.chunks import SINGLE_CELL_DIALECT_SUFFIX, BinCoordinates, CountChunk, CountStream
from copymix_cli.io.counts.dialects import chisel, long, wide
from copymix_cli.io.counts.wig import is_wig, parse_wig
from copymix_cli.io.file_names import decode_cell_file_name, get_file_label
from copymix_cli.io.tables.columns import find_columns
from copymix_cli.io.tables.input_file import HDF5_MAGIC, InputFile
from copymix_cli.io.tables.reader import TableReader, open_table
from copymix_cli.runtime.executor import Executor


def open_count_stream(file: InputFile, value_column: str, executor: Executor) -> CountStream:
    """Detect whether `file` is HDF5, a wig or a table, and return its stream. `value_column` is "reads" or "state"."""
    if file.leading_bytes.startswith(HDF5_MAGIC):
        from copymix_cli.io.counts.dialects.hdf5 import read_hdf5

        return read_hdf5(file, value_column)
    if is_wig(file):
        return _read_single_cell_wig(file)
    table = open_table(file, [*long.ID_COLUMNS[value_column], "chr", "start", "end", value_column], *chisel.FORMATS)
    return open_table_count_stream(table, value_column, get_file_label(file.path), executor)


def open_table_count_stream(
    table: TableReader, value_column: str, default_cell_id: str, executor: Executor
) -> CountStream:
    """Detect whether `table` is cells x bins, bins x cells or long, and return its stream.

    `default_cell_id` names the only cell of a long table that has no ID column.
    """
    if wide.has_bin_label_columns(table.column_names):
        return wide.read_cells_by_bins(table, executor)
    long_columns = [*long.ID_COLUMNS[value_column], "chr", "start", "end", "reads", "state"]
    column_indices = find_columns(table.column_names, long_columns, table.name)
    if column_indices.keys() <= {"chr", "start", "end"} and (stream := wide.read_bins_by_cells(table, executor)):
        return stream
    return long.read_long_table(table, value_column, default_cell_id, executor)


def _read_single_cell_wig(file: InputFile) -> CountStream:
    """Return a wig as a stream of one chunk, whose cell is named after the file."""
    bins, values = parse_wig(file)
    with np.errstate(over="ignore"):  # an overflow gives infinity, which the loader rejects
        reads = values[None].astype(np.float32)
    cell_id = decode_cell_file_name(get_file_label(file.path))
    chunk = CountChunk.from_dense([cell_id], BinCoordinates.from_bins(bins, {}), {"reads": reads})
    return CountStream("wig" + SINGLE_CELL_DIALECT_SUFFIX, iter([chunk]), are_non_integers_corrected=True)
