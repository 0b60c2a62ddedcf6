"""Readers for matrices in either orientation, as from Ginkgo, CopyKit, varbin, QDNAseq and featureCounts."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from copymix_cli.core.data import BoolArray, FloatArray
from copymix_cli.core.errors import CopymixError
from copymix_cli.counting.binning import MAX_N_FRACTION
from copymix_cli.io.counts.chunks import CountChunk, CountStream
from copymix_cli.io.counts.dialects.bin_columns import (
    BIN_COLUMN_TYPES,
    extract_bin_coordinates,
    factorize_column,
    parse_bin_labels,
)
from copymix_cli.io.counts.dialects.ginkgo import infer_starts_from_ends
from copymix_cli.io.file_names import get_unique_file_labels
from copymix_cli.io.tables.arrow_conversion import to_numpy
from copymix_cli.io.tables.columns import (
    ColumnSpec,
    find_columns,
    get_column_aliases,
    normalize_column_name,
    parse_bin_label,
)
from copymix_cli.io.tables.reader import TableReader
from copymix_cli.runtime.executor import Executor

# The column names below are normalised, as by `normalize_column_name`.
ANNOTATION_COLUMNS = {
    *("abspos", "absposition", "arm", "width", "length", "binlength", "strand", "bin", "binid", "region"),
    *("bias", "mask", "geneid", "feature", "bases", "blacklist", "residual", "use"),
}
COMMENT_AND_SUMMARY_COLUMNS = {"note", "notes", "comment", "comments", "remark", "remarks", "total", "mean", "median"}
NON_CELL_COLUMNS = ANNOTATION_COLUMNS | COMMENT_AND_SUMMARY_COLUMNS
PER_CELL_RESULT_COLUMNS = {"copy", "corgc", "cormap", "valid", "ideal", "ratio", "lowratio", "log2", "logr", "segmean"}
QDNASEQ_FILTER_COLUMNS = {"use": str, "bases": float}
TOOL_BY_SIGNATURE_COLUMN = {
    "abspos": "CopyKit or varbin",
    "absposition": "varbin",
    "geneid": "featureCounts",
    "feature": "QDNAseq",
    "bases": "QDNAseq",
}

INDEX_COLUMN_PATTERN = re.compile(r"|X|Unnamed: \d+|\.\.\.\d+|index")  # the names that R, pandas and readr give one
MIN_LABELLED_BIN_BASES = 100  # a narrower interval is more likely a cell name, such as s_1_20
MAX_NON_BIN_COLUMN_COUNT = 3  # of a cells x bins matrix, such as a row number, cell ID and sample


def has_bin_label_columns(column_names: Sequence[str]) -> bool:
    """Return whether the table is cells x bins: nearly all columns are bin labels, and there is no chr column.

    The second condition is needed because cell names can look like bin labels.
    """
    if any(normalize_column_name(name) in get_column_aliases("chr") for name in column_names):
        return False
    regions = filter(None, map(parse_bin_label, column_names))
    # The comparison is negated so that a label without an end (NaN) counts.
    label_count = sum(not end - start + 1 < MIN_LABELLED_BIN_BASES for _, start, end in regions)
    return label_count >= max(1, len(column_names) - MAX_NON_BIN_COLUMN_COUNT, len(column_names) / 2)


def read_cells_by_bins(table: TableReader, executor: Executor) -> CountStream:
    """Return the stream of a matrix with one row per cell and bin labels as column names."""
    bin_column_indices = [index for index, name in enumerate(table.column_names) if parse_bin_label(name)]
    coordinates = parse_bin_labels([table.column_names[index] for index in bin_column_indices], table.name)
    other_indices = set(range(len(table.column_names))) - set(bin_column_indices)
    if not other_indices:
        raise CopymixError(f"{table.name}: the header lists bins, but no column names the cells")
    column_indices = find_columns(table.column_names, ["cell_id", "sample"], table.name)
    cell_id_index = column_indices.get("cell_id", min(other_indices))
    key_columns = {"cell_id": ColumnSpec(cell_id_index, str)}
    if column_indices.get("sample", cell_id_index) != cell_id_index:
        key_columns["sample"] = ColumnSpec(column_indices["sample"], str)

    def convert_to_chunk(block: pa.Table) -> CountChunk:
        cells = _decode_strings(block["cell_id"])
        samples = _decode_strings(block["sample"]) if "sample" in key_columns else []
        if "" in cells:
            raise CopymixError(f"{table.name}: a row has no cell name")
        return CountChunk.from_dense(cells, coordinates, {"reads": _extract_matrix(block, len(key_columns))}, samples)

    return _create_stream("cells x bins matrix", table, key_columns, bin_column_indices, convert_to_chunk, executor)


def read_bins_by_cells(table: TableReader, executor: Executor) -> CountStream | None:
    """Return the stream of a matrix with one column per cell, or None for a long table that lacks required columns."""
    column_names = table.column_names
    normalized_names = [normalize_column_name(name) for name in column_names]
    column_indices = find_columns(column_names, BIN_COLUMN_TYPES, table.name)
    may_have_only_ends = _is_ginkgo_bin_layout(column_names, column_indices)
    if may_have_only_ends and "end" in column_indices:
        column_indices["start"] = column_indices.pop("end")
    coordinate_column_count = len(column_indices.keys() & {"chr", "start"})
    if coordinate_column_count:
        column_indices |= find_columns(column_names, QDNASEQ_FILTER_COLUMNS, table.name)
        column_types = BIN_COLUMN_TYPES | QDNASEQ_FILTER_COLUMNS
        key_columns = {name: ColumnSpec(index, column_types[name]) for name, index in column_indices.items()}
    else:
        key_columns = {"label": ColumnSpec(column_names.index("") if "" in column_names else 0, str)}
    key_indices = {column.column_index for column in key_columns.values()}
    cell_column_indices = [
        index
        for index, name in enumerate(column_names)
        if index not in key_indices
        and normalized_names[index] not in NON_CELL_COLUMNS
        and not INDEX_COLUMN_PATTERN.fullmatch(name)
    ]
    if not cell_column_indices or PER_CELL_RESULT_COLUMNS & set(normalized_names) or coordinate_column_count == 1:
        return None
    cell_column_names = [column_names[index] for index in cell_column_indices]
    cells = _get_cell_ids(cell_column_names, table.name, is_featurecounts="geneid" in normalized_names)

    def convert_to_chunk(block: pa.Table) -> CountChunk:
        if "label" in key_columns:
            coordinates = parse_bin_labels(_decode_strings(block["label"]), table.name)
        else:
            coordinates = extract_bin_coordinates(block, table.name)
        reads = _extract_matrix(block, len(key_columns))
        reads[_find_qdnaseq_filtered_bins(block)] = np.nan
        return CountChunk.from_dense(cells, coordinates, {"reads": reads.T})

    dialect = _detect_dialect(column_names, normalized_names)
    stream = _create_stream(dialect, table, key_columns, cell_column_indices, convert_to_chunk, executor)
    chunks = stream.chunks
    if may_have_only_ends:
        chunks = infer_starts_from_ends(chunks, column_names[column_indices["start"]], table.name)
    return stream._replace(chunks=chunks, has_cell_columns=True)


def _is_ginkgo_bin_layout(column_names: list[str], column_indices: dict[str, int]) -> bool:
    """Return whether there is a chr column and a single position column, which is an end or is named START."""
    if "chr" not in column_indices or len(column_indices.keys() & {"start", "end"}) != 1:
        return False
    return "end" in column_indices or column_names[column_indices["start"]] == "START"


def _get_cell_ids(column_names: list[str], source: str, is_featurecounts: bool) -> list[str]:
    """Return the cell ID of each column, and raise on duplicates. BAM paths are shortened as in `copymix bin`."""
    cells = column_names
    if is_featurecounts and all(name.lower().endswith((".bam", ".sam")) for name in column_names):
        cells = get_unique_file_labels(list(map(Path, column_names)))
    if duplicates := [cell for cell, column_count in Counter(cells).items() if column_count > 1]:
        raise CopymixError(f"{source}: two columns are named {duplicates[0]}; each cell needs a name of its own")
    return cells


def _find_qdnaseq_filtered_bins(block: pa.Table) -> BoolArray:
    """Return the mask of rows whose `use` is false, or whose percentage of known `bases` is too low."""
    is_filtered = np.zeros(block.num_rows, bool)
    if "use" in block.column_names:
        is_filtered |= np.isin(np.strings.lower(_decode_strings(block["use"])), ["false", "f", "0"])
    if "bases" in block.column_names:
        is_filtered |= to_numpy(block["bases"]) < 100 * (1 - MAX_N_FRACTION)
    return is_filtered


def _detect_dialect(column_names: list[str], normalized_names: list[str]) -> str:
    """Return the dialect name of a bins x cells matrix, judged by the columns that are specific to each tool."""
    if column_names[:2] in (["CHR", "START"], ["CHR", "END"]):
        return "Ginkgo matrix"
    tools = (tool for name, tool in TOOL_BY_SIGNATURE_COLUMN.items() if name in normalized_names)
    return f"{next(tools, 'bins x cells')} matrix"


def _create_stream(
    dialect: str,
    table: TableReader,
    key_columns: dict[str, ColumnSpec],
    value_column_indices: list[int],
    convert_to_chunk: Callable[[pa.Table], CountChunk],
    executor: Executor,
) -> CountStream:
    """Return a stream of `convert_to_chunk(block)`. Each non-empty block has `key_columns`, then float32 values."""
    value_columns = {f"column {index + 1}:": ColumnSpec(index, np.float32) for index in value_column_indices}
    chunks = table.map_blocks(
        key_columns | value_columns, lambda block: convert_to_chunk(block) if block.num_rows else None, executor
    )
    return CountStream(
        dialect,
        filter(None, chunks),
        are_non_integers_corrected=True,
        estimated_value_count=table.estimated_row_count * len(value_column_indices),
    )


def _decode_strings(column: pa.ChunkedArray) -> list[str]:
    """Return the string in each row of the dictionary-encoded `column`."""
    distinct_values, codes = factorize_column(column)
    return [distinct_values[code] for code in codes]


def _extract_matrix(block: pa.Table, key_column_count: int) -> FloatArray:
    """Return the columns of `block` after the first `key_column_count` as a [rows, columns] array, NaN for null."""
    batches = block.select(range(key_column_count, block.num_columns)).to_batches()
    return np.concatenate([batch.to_tensor(null_to_nan=True).to_numpy() for batch in batches if batch.num_rows])
