"""The reader for tables with one row per cell and bin, from copymix, DLP, R HMMcopy, MosaiCatcher and CHISEL."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial

import numpy as np
import pyarrow as pa

from copymix_cli.core.errors import CopymixError
from copymix_cli.io.counts.chunks import DLP_MISSING_STATE, SINGLE_CELL_DIALECT_SUFFIX, CountChunk, CountStream
from copymix_cli.io.counts.dialects.bin_columns import BIN_COLUMN_TYPES, extract_bin_coordinates, factorize_column
from copymix_cli.io.counts.dialects.chisel import has_rdr_column
from copymix_cli.io.counts.dialects.mosaicatcher import (
    BLACKLIST_CLASS,
    BLACKLIST_KEY,
    CLASS_COLUMN,
    mask_blacklisted_rows,
)
from copymix_cli.io.counts.dialects.segments import split_at_shared_breakpoints
from copymix_cli.io.tables.arrow_conversion import to_contiguous_array, to_numpy
from copymix_cli.io.tables.columns import ColumnSpec, find_columns, require_columns
from copymix_cli.io.tables.reader import TableReader
from copymix_cli.runtime.executor import Executor

ID_COLUMNS = {"reads": ("cell_id", "sample"), "state": ("cell_id", "clone", "sample")}  # in descending priority
R_HMMCOPY_DIALECT = "R HMMcopy table"
DLP_DIALECT = "DLP reads table"
AUXILIARY_VALUE_COLUMNS = ("bias", "low_mapq")
STRAND_COLUMNS = ("c", "w")  # MosaiCatcher's Crick and Watson reads


def read_long_table(table: TableReader, value_column: str, default_cell_id: str, executor: Executor) -> CountStream:
    """Return the stream of `value_column`, "reads" or "state". Without an ID column, the cell is `default_cell_id`."""
    id_columns = ID_COLUMNS[value_column]
    names = [*id_columns, *BIN_COLUMN_TYPES, value_column, *AUXILIARY_VALUE_COLUMNS, *STRAND_COLUMNS, CLASS_COLUMN]
    column_indices = find_columns(table.column_names, names, table.name)
    has_strand_columns = column_indices.keys() >= set(STRAND_COLUMNS)
    is_stranded = value_column == "reads" and "reads" not in column_indices and has_strand_columns
    dialect = "MosaiCatcher counts" if is_stranded else _detect_dialect(table.column_names, column_indices)
    if value_column == "state" and dialect == R_HMMCOPY_DIALECT:
        raise CopymixError(
            f"{table.name}: R HMMcopy's state is a category in which 3 means two copies, not a copy number"
        )
    required_names = ["chr", "start", *(STRAND_COLUMNS if is_stranded else [value_column])]
    require_columns(table.column_names, column_indices, required_names, table.name)
    id_column = next((name for name in id_columns if name in column_indices), None)
    columns = _build_column_specs(column_indices, value_column, id_column, is_stranded)

    convert_block = partial(_convert_to_chunk, source=table.name, default_cell_id=default_cell_id)
    chunks: Iterator[CountChunk] = filter(None, table.map_blocks(columns, convert_block, executor))
    if value_column == "state":
        chunks = split_at_shared_breakpoints(chunks)
    if CLASS_COLUMN in columns:
        chunks = mask_blacklisted_rows(chunks, table.name)
    dialect_suffix = {None: SINGLE_CELL_DIALECT_SUFFIX, "clone": " of clones"}.get(id_column, "")
    matrix_count = 2 if "bias" in columns else 1
    return CountStream(
        dialect + dialect_suffix,
        chunks,
        estimated_value_count=table.estimated_row_count * matrix_count,
        missing_value=DLP_MISSING_STATE if value_column == "state" and dialect == DLP_DIALECT else None,
    )


def _detect_dialect(column_names: list[str], column_indices: Mapping[str, int]) -> str:
    """Return the name of the dialect, judged by the columns that are specific to each tool."""
    lowercase_names = {name.lower() for name in column_names}
    if lowercase_names & {"cor.gc", "cor.map"}:
        return R_HMMCOPY_DIALECT
    if has_rdr_column(column_names):
        return "CHISEL table"
    if "bias" in column_indices:
        return "corrected bin table"
    return DLP_DIALECT if {"reads", "copy", "state"} <= lowercase_names else "bin table"


def _build_column_specs(
    column_indices: Mapping[str, int], value_column: str, id_column: str | None, is_stranded: bool
) -> dict[str, ColumnSpec]:
    """Return the columns to parse, with `value_column` renamed to "reads" and `id_column` to "cell_id"."""

    def select_existing(names: Iterable[str], value_type: type) -> dict[str, ColumnSpec]:
        return {name: ColumnSpec(column_indices[name], value_type) for name in names if name in column_indices}

    columns = {
        name: ColumnSpec(column_indices[name], value_type)
        for name, value_type in BIN_COLUMN_TYPES.items()
        if name in column_indices
    }
    if is_stranded:
        columns |= select_existing(STRAND_COLUMNS, np.float32)
    else:
        columns["reads"] = ColumnSpec(column_indices[value_column], np.float32)
    if id_column:
        columns["cell_id"] = ColumnSpec(column_indices[id_column], str)
    if value_column == "reads":
        columns |= select_existing(AUXILIARY_VALUE_COLUMNS, np.float32)
    if id_column == "cell_id":
        columns |= select_existing(["sample"], str)
    if is_stranded:
        columns |= select_existing([CLASS_COLUMN], str)
    return columns


def _convert_to_chunk(block: pa.Table, source: str, default_cell_id: str) -> CountChunk | None:
    """Return a chunk with one entry per row of `block`, or None if it is empty. Strand counts are summed."""
    if not block.num_rows:
        return None
    period = _find_bin_period(block)
    coordinates = extract_bin_coordinates(block.slice(0, period), source)
    bin_index = np.resize(np.arange(period, dtype=np.int32), block.num_rows)
    if "cell_id" in block.column_names:
        cells, cell_index = factorize_column(block["cell_id"])
    else:
        cells, cell_index = [default_cell_id], np.zeros(block.num_rows, np.int32)
    if "" in cells:
        bin_label = coordinates.format_bin(bin_index[np.argmax(cell_index == cells.index(""))])
        raise CopymixError(f"{source}: a row for bin {bin_label} has no cell_id")
    values = {name: to_numpy(block[name]) for name in ("reads", *AUXILIARY_VALUE_COLUMNS) if name in block.column_names}
    if "reads" not in values:
        values["reads"] = np.add(*(to_numpy(block[strand]) for strand in STRAND_COLUMNS))
    if CLASS_COLUMN in block.column_names:
        classes, class_index = factorize_column(block[CLASS_COLUMN])
        values[BLACKLIST_KEY] = np.isin(classes, [BLACKLIST_CLASS])[class_index]
    samples = None
    if "sample" in block.column_names:
        sample_names, sample_index = factorize_column(block["sample"])
        sample_index_by_cell = np.zeros(len(cells), int)
        sample_index_by_cell[cell_index] = sample_index
        samples = [sample_names[index] for index in sample_index_by_cell]
    return CountChunk(cells, coordinates, cell_index, bin_index, values, samples)


def _find_bin_period(block: pa.Table) -> int:
    """Return the number of rows after which the bins and tracks repeat for the next cell, or else the row count."""
    row_count = block.num_rows
    numeric_names = [name for name in BIN_COLUMN_TYPES if name in block.column_names and name != "chr"]
    # Viewed as int64, floats are compared faster, and NaN equals NaN.
    columns = [
        to_contiguous_array(block["chr"]).indices,
        *(to_contiguous_array(block[name]).view(pa.int64()) for name in numeric_names),
    ]
    contig_index, start = to_numpy(columns[0]), to_numpy(columns[1])
    same_start_rows = np.flatnonzero(start == start[0])[1:]
    same_bin_rows = same_start_rows[contig_index[same_start_rows] == contig_index[0]]
    period = int(same_bin_rows[0]) if len(same_bin_rows) else row_count
    is_periodic = all(column[period:].equals(column[: row_count - period]) for column in columns)
    return period if is_periodic else row_count
