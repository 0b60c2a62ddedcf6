"""Read the per-cell tables of `fit`: clone constraints (`--labels`) and other columns (`--metadata`)."""

import logging
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute

from copymix_cli.core.data import FloatArray, StrArray
from copymix_cli.core.errors import CopymixError
from copymix_cli.io.labels import read_labels
from copymix_cli.io.metadata_columns import MetadataColumn, parse_metadata_column
from copymix_cli.io.tables.arrow_conversion import to_numpy
from copymix_cli.io.tables.columns import ColumnSpec, find_columns, require_columns
from copymix_cli.io.tables.frames import TableSource, get_source_name, open_table_source
from copymix_cli.io.tables.lenient_parser import MISSING_VALUE_TOKENS
from copymix_cli.io.tables.names import normalize_name, resolve_names
from copymix_cli.io.tables.reader import read_columns

log = logging.getLogger(__name__)

KNOWN_COLUMN_TYPES = {"cell_id": str, "sample": str, "ploidy": float}


@dataclass(frozen=True)
class CellMetadata:
    """Columns in the order of the cohort's cells, with missing values for cells that the file does not list."""

    samples: StrArray | None
    ploidy: FloatArray | None
    columns: dict[str, MetadataColumn]  # all but `cell_id` and `sample`
    sample_order: tuple[str, ...] = ()  # the distinct `samples`, by their first row in the file


def read_clone_constraints(source: TableSource, cells: StrArray) -> StrArray:
    """Return the clone of each of `cells`; "" for a cell that is not listed, or is listed without a clone."""
    source_name = get_source_name(source)
    labels = {cell: clone for cell, clone in read_labels(source, cells).items() if clone}
    if unknown := sorted(labels.keys() - set(cells.tolist())):
        raise CopymixError(
            f"{source_name}: {len(unknown):,} of its cells, such as {unknown[0]}, are not in the bin table"
        )
    if not labels:
        raise CopymixError(f"{source_name}: no cell has a clone")
    if "cell_id" in labels.values():
        raise CopymixError(f"{source_name}: a clone cannot be called cell_id")
    return np.array([labels.get(cell, "") for cell in cells.tolist()])


def read_metadata(source: TableSource, cells: StrArray) -> CellMetadata:
    """Read every named column of `source`, and align its rows with `cells`."""
    source_name = get_source_name(source)
    with open_table_source(source, KNOWN_COLUMN_TYPES) as table:
        known_indices = find_columns(table.column_names, KNOWN_COLUMN_TYPES, table.name)
        require_columns(table.column_names, known_indices, ["cell_id"], table.name)
        name_by_index = {index: name for index, name in enumerate(table.column_names) if name}
        name_by_index |= {index: name for name, index in known_indices.items()}
        if duplicate := _find_duplicate(np.array(list(name_by_index.values()))):
            raise CopymixError(f"{source_name}: two columns are called {duplicate}")
        specs = {name: ColumnSpec(index, KNOWN_COLUMN_TYPES.get(name, str)) for index, name in name_by_index.items()}
        rows = read_columns(table, specs)
    listed_cells = np.array(resolve_names(rows["cell_id"].to_pylist(), cells.tolist()), str)
    listed_samples = _parse_samples(to_numpy(rows["sample"])).tolist() if "sample" in known_indices else []
    rows = rows.take(_find_row_indices(listed_cells, cells, source_name))
    copied_names = [name for name in specs if name not in ("cell_id", "sample")]
    columns = {name: parse_metadata_column(rows[name].combine_chunks()) for name in copied_names}
    samples = _parse_samples(to_numpy(rows["sample"])) if "sample" in known_indices else None
    ploidy = to_numpy(rows["ploidy"]) if "ploidy" in known_indices else None
    used_samples = set() if samples is None else set(samples.tolist()) - {""}
    sample_order = tuple(sample for sample in dict.fromkeys(listed_samples) if sample in used_samples)
    return CellMetadata(samples, ploidy, columns, sample_order)


def _find_row_indices(listed_cells: StrArray, cells: StrArray, source_name: str) -> pa.Array:
    """Return the index in `listed_cells` of each of `cells`; null for a cell that is not listed."""
    if duplicate := _find_duplicate(listed_cells[listed_cells != ""]):
        raise CopymixError(f"{source_name}: cell {duplicate} is listed more than once")
    row_indices = pa.compute.index_in(pa.array(cells), pa.array(listed_cells, pa.string()))
    if row_indices.null_count == len(cells):
        raise CopymixError(f"{source_name}: it lists none of the bin table's cells, such as {cells[0]}")
    if len(unknown := np.setdiff1d(listed_cells, [*cells, ""])):
        log.warning("%s: %d of its cells, such as %s, are not in the bin table", source_name, len(unknown), unknown[0])
    return row_indices


def _find_duplicate(names: StrArray) -> str:
    """Return the most frequent of `names` if it occurs more than once, and otherwise the empty string."""
    distinct_names, counts = np.unique(names, return_counts=True)
    return str(distinct_names[counts.argmax()]) if (counts > 1).any() else ""


def _parse_samples(texts: StrArray) -> StrArray:
    """Return the normalized sample names, with "" for a missing value."""
    return np.array(["" if name in MISSING_VALUE_TOKENS else name for name in map(normalize_name, texts.tolist())])
