"""Read, validate and write sparse long tables. A row, or entry, is one cell at one feature: a site or a phase block."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from copymix_cli.core.data import BoolArray, InputSource, IntArray, StrArray
from copymix_cli.core.errors import CopymixError
from copymix_cli.io.tables.arrow_conversion import to_arrow, to_numpy
from copymix_cli.io.tables.columns import ColumnSpec
from copymix_cli.io.tables.input_file import open_input
from copymix_cli.io.tables.reader import TableReader, open_columns
from copymix_cli.io.tables.writer import build_arrow_table, write_batches
from copymix_cli.io.variants.factorization import (
    FactorizedRows,
    IncrementalFactorizer,
    ResizableColumn,
    factorize_rows,
    get_row_slices,
)
from copymix_cli.runtime.executor import Executor

ARROW_TYPES = {int: pa.int32(), float: pa.float64()}
BYTES_PER_FIELD = 4  # peak memory while reading an allele table; SNV tables take slightly more

type ColumnArrays = dict[str, NDArray[Any]]


class SparseTable(NamedTuple):
    """The columns of a long table, in file order. All but the numeric ones are dictionary-encoded."""

    cells: FactorizedRows
    features: FactorizedRows
    text_columns: dict[str, FactorizedRows]
    numeric_columns: ColumnArrays


def read_sparse_table(
    path: Path,
    required_columns: Mapping[str, type],
    optional_columns: Mapping[str, type],
    feature_columns: Iterable[str],
    executor: Executor,
) -> SparseTable:
    """Read the table at `path`, in which the values of `feature_columns` together identify a feature."""
    with open_input(path) as file:
        table, columns = open_columns(file, required_columns, optional_columns, BYTES_PER_FIELD)
        return collect_entries(path, table, columns, feature_columns, executor)


def collect_entries(
    path: Path,
    table: TableReader,
    columns: Mapping[str, ColumnSpec],
    feature_columns: Iterable[str],
    executor: Executor,
) -> SparseTable:
    """Read the `columns` of an open `table`. Raise `CopymixError` for a row without a cell, a feature or a number.

    Each block of rows is factorized as it is read, so that no name or position is stored once per row.
    """
    feature_names = [name for name in feature_columns if name in columns]
    value_types = {name: spec.value_type for name, spec in columns.items() if name not in ("cell_id", *feature_names)}
    text_names = [name for name, value_type in value_types.items() if value_type is str]
    numeric_schema = pa.schema(
        {name: ARROW_TYPES[value_type] for name, value_type in value_types.items() if value_type is not str}
    )
    column_groups = [["cell_id"], feature_names, *([name] for name in text_names)]

    def encode_block(block: pa.Table) -> tuple[list[FactorizedRows], pa.Table]:
        factorizations = [factorize_rows(block, names) for names in column_groups]
        return factorizations, block.select(numeric_schema.names).cast(numeric_schema)

    factorizers = [IncrementalFactorizer() for _ in column_groups]
    numeric_columns = {name: ResizableColumn() for name in numeric_schema.names}
    row_count = 0
    for factorizations, numeric_block in table.map_blocks(columns, encode_block, executor):
        for factorizer, factorization in zip(factorizers, factorizations, strict=True):
            factorizer.add_block(factorization)
        for name, column in numeric_columns.items():
            if numeric_block[name].null_count:
                row_index = row_count + to_numpy(numeric_block[name].is_null()).argmax()
                raise _create_row_error(path, row_index, f"has no {name}")
            column.extend(to_numpy(numeric_block[name]))
        row_count += len(factorizations[0].codes)
    if not row_count:
        raise CopymixError(f"{path}: the table has no rows")
    cells, features, *text_columns = (factorizer.finalize() for factorizer in factorizers)
    require_non_null(path, *cells)
    require_non_null(path, *features)
    return SparseTable(
        cells,
        features,
        dict(zip(text_names, text_columns, strict=True)),
        {name: column.values for name, column in numeric_columns.items()},
    )


def write_sparse_table(
    path: Path,
    cells: StrArray,
    feature_columns: ColumnArrays,
    blocks: Iterable[tuple[IntArray, IntArray, ColumnArrays]],
    value_types: Mapping[str, type],
    metadata: Mapping[str, str] | None = None,
) -> int:
    """Write one row per entry: its cell ID, its feature's columns and its values. Return the number of rows.

    Each of `blocks` has the cell indices, feature indices and values of some entries. One is in memory at a time.
    """
    cell_ids, features = to_arrow(cells), build_arrow_table(feature_columns)
    value_fields = [(name, ARROW_TYPES[value_type]) for name, value_type in value_types.items()]
    schema = pa.schema([("cell_id", cell_ids.type), *features.schema, *value_fields], metadata)
    row_count = 0

    def iter_tables() -> Iterator[pa.Table]:
        nonlocal row_count
        for cell_index, feature_index, values in blocks:
            row_count += len(cell_index)
            columns = [cell_ids.take(cell_index), *features.take(feature_index).columns]
            yield pa.Table.from_arrays([*columns, *(to_arrow(values[name]) for name in value_types)], schema=schema)

    write_batches(iter_tables(), schema, path)
    return row_count


def get_source_info(path: Path, dialect: str) -> InputSource:
    """Return the provenance record of `path`. Its checksum is empty for a pipe, which cannot be read twice."""
    if not path.is_file():
        return InputSource(str(path), dialect, "")
    with open_input(path) as file:
        return InputSource(str(path), dialect, file.compute_checksum())


def reject_invalid_rows(path: Path, is_invalid: BoolArray, reason: str, codes: IntArray | slice = slice(None)) -> None:
    """Raise `CopymixError` for the first invalid row of the file.

    If `is_invalid` is indexed by unique row, `codes` must give the unique row of each row of the file.
    """
    if is_invalid.any():
        raise _create_row_error(path, is_invalid[codes].argmax(), reason)


def require_non_null(path: Path, table: pa.Table, codes: IntArray | slice = slice(None)) -> None:
    """Raise `CopymixError` if `table` has no rows, a null, or an empty cell ID or contig name.

    `codes` is as in `reject_invalid_rows`.
    """
    if table.num_columns and not table.num_rows:
        raise CopymixError(f"{path}: the table has no rows")
    for name in table.column_names:
        if table[name].null_count:
            reject_invalid_rows(path, to_numpy(table[name].is_null()), f"has no {name}", codes)
        if name in ("cell_id", "chr"):
            reject_invalid_rows(path, to_numpy(pc.binary_length(table[name])) == 0, f"has no {name}", codes)


def require_non_negative(path: Path, columns: ColumnArrays, column_names: Iterable[str]) -> None:
    """Raise `CopymixError` if any of the named `columns` has a negative value."""
    for name in column_names:
        if columns[name].min() < 0:
            reject_invalid_rows(path, columns[name] < 0, f"has a negative {name}")


def sort_entries(
    path: Path,
    cell_index: IntArray,
    feature_index: IntArray,
    value_columns: Iterable[NDArray[Any]],
    feature_description: str,
) -> None:
    """Sort all arrays in place by cell and then by feature, so that results do not depend on the file's row order.

    Raise `CopymixError` if two rows have the same cell and feature.
    """
    feature_count = int(feature_index.max()) + 1

    def compute_keys(rows: slice | IntArray) -> IntArray:
        return cell_index[rows].astype(np.int64) * feature_count + feature_index[rows]

    # Each slice overlaps the next by one row, so that every pair of adjacent rows is compared.
    row_slices = [slice(rows.start, rows.stop + 1) for rows in get_row_slices(len(cell_index))]
    if all((np.diff(compute_keys(rows)) > 0).all() for rows in row_slices):
        return
    order = np.lexsort((feature_index, cell_index))
    for rows in row_slices:
        duplicate_rows = order[rows][1:][np.diff(compute_keys(order[rows])) == 0]
        if len(duplicate_rows):
            reason = f"repeats the cell and {feature_description} of an earlier row"
            raise _create_row_error(path, duplicate_rows.min(), reason)
    for column in (cell_index, feature_index, *value_columns):
        column[:] = column[order]


def filter_entries_in_place(is_kept: BoolArray, columns: Iterable[NDArray[Any]]) -> list[NDArray[Any]]:
    """Move the kept rows to the front of each column and return views of them, so that no column is held twice."""
    kept_count, columns = np.count_nonzero(is_kept), list(columns)
    if kept_count < len(is_kept):
        for column in columns:
            column[:kept_count] = column[is_kept]
    return [column[:kept_count] for column in columns]


def find_run_starts(major_key: NDArray[Any], minor_key: NDArray[Any]) -> BoolArray:
    """Return a mask of the rows that start a run of equal (`major_key`, `minor_key`) pairs."""
    return np.r_[True, (major_key[1:] != major_key[:-1]) | (minor_key[1:] != minor_key[:-1])]


def _create_row_error(path: Path, row_index: int | np.integer[Any], reason: str) -> CopymixError:
    return CopymixError(f"{path}: data row {row_index + 1} {reason}")
