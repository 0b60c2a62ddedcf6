"""Read and write the versioned fit directory, which docs/formats.md specifies."""

import json
from csv import reader
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pyarrow as pa
from pyarrow import csv

from copymix_cli.core.data import FloatArray
from copymix_cli.core.errors import CopymixError, UsageError
from copymix_cli.core.result import Fit
from copymix_cli.io.tables.formula_escaping import escape_formula, unescape_formula, unescape_table_formulas
from copymix_cli.io.tables.writer import write_table
from copymix_cli.runtime.executor import Executor

FORMAT_VERSION = 4
MIN_ESCAPED_FORMAT_VERSION = 2  # the first version whose text tables put an apostrophe before formulas
REQUIRED_TABLES = ("cells", "bins", "clones", "profiles", "segments")
OPTIONAL_TABLES = (
    *("cell_posteriors", "state_posteriors", "ploidy_candidates", "gc_curves", "cell_segments", "mutations"),
    *("subclones", "subclone_segments", "history", "history_events", "allele_windows"),
)
COLUMNS_BY_TYPE = {
    pa.string(): "cell_id sample clone subclone parent nearest_clone status chr mask ref alt haplotype",
    pa.int64(): "start end pos state major minor a b cells bins breakpoints private_events "
    "wgd_count node parent_node change events",
    pa.bool_(): "doubling_undecided above_top loh chosen foreign doubling",
}


def write_fit(fit: Fit, directory: Path, table_format: str = "tsv", executor: Executor | None = None) -> None:
    """Create `directory` and write the tables, matrices, model and run.json of `fit`, in the current format."""

    def write_table_or_matrix(name: str) -> None:
        if name in fit.tables:
            write_table(fit.tables[name], directory / f"{name}.{table_format}")
        else:
            _write_matrix(getattr(fit, name), directory / f"{name}.npy")

    if table_format not in ("tsv", "parquet"):
        raise UsageError(f"the format must be tsv or parquet, not {table_format}")
    directory.mkdir()
    largest_first = sorted(fit.tables, key=lambda name: -fit.tables[name].nbytes)
    (executor or Executor()).map_threads(write_table_or_matrix, ["reads", *largest_first, "copy"])
    if fit.allele_counts is not None:
        _write_matrix(fit.allele_counts, directory / "allele_counts.npy")
    if fit.model:
        np.savez(directory / "model.npz", allow_pickle=False, **fit.model)
    run = fit.run | {"format_version": FORMAT_VERSION, "table_format": table_format}
    (directory / "run.json").write_text(json.dumps(run, indent=2, allow_nan=False) + "\n")


def read_fit(directory: Path | str) -> Fit:
    """Return the fit that is stored in `directory`. Its matrices are memory-mapped, not loaded."""
    directory = Path(directory)
    path = directory / "run.json"  # always the file being read, for the error messages
    try:
        run = json.loads(path.read_bytes())
        if run["format_version"] > FORMAT_VERSION:
            raise CopymixError(f"{directory} has format version {run['format_version']}: a newer copymix is needed")
        run["version"] = _get_fitting_release(run)
        tables, matrices = {}, []
        for name in (*REQUIRED_TABLES, *OPTIONAL_TABLES):
            path = directory / f"{name}.{run['table_format']}"
            if name in REQUIRED_TABLES or path.exists():
                tables[name] = _read_table(path, name, run)
        for path in (directory / "reads.npy", directory / "copy.npy"):
            matrices.append(np.load(path, mmap_mode="r"))
        path = directory / "allele_counts.npy"
        allele_counts = np.load(path, mmap_mode="r") if "allele_windows" in tables else None
        path = directory / "model.npz"
        model = dict(np.load(path)) if path.exists() else {}
    except FileNotFoundError as error:
        raise CopymixError(f"{directory} is not a whole fit directory: {path.name} is missing") from error
    except (ValueError, KeyError, TypeError, EOFError, BadZipFile, pa.ArrowException) as error:
        raise CopymixError(f"{path} is damaged: {error}") from error
    cell_count, bin_count, clone_count = (tables[name].num_rows for name in ("cells", "bins", "clones"))
    has_valid_shapes = all(matrix.shape == (cell_count, bin_count) for matrix in matrices)
    if allele_counts is not None:
        has_valid_shapes &= allele_counts.shape == (cell_count, tables["allele_windows"].num_rows, 2)
    if tables["profiles"].num_rows != clone_count * bin_count or not has_valid_shapes:
        raise CopymixError(f"{directory} is damaged: its files disagree on the number of cells, bins or clones")
    reads, copy_number = matrices
    return Fit(tables, run, reads, copy_number, model, allele_counts)


def _get_fitting_release(run: dict[str, Any]) -> str:
    """Return the release that made the fit. Release 0.2.0 recorded its `version` as 0.1.0.

    The `sex` setting, which 0.2.0 introduced, distinguishes them. `format_version` cannot: `write_fit` updates it.
    """
    return "0.2.0" if run["version"] == "0.1.0" and "sex" in run["settings"] else str(run["version"])


def _write_matrix(matrix: FloatArray, path: Path) -> None:
    """Write `matrix` in .npy format. `np.save` is avoided, because its errors have no errno, such as ENOSPC."""
    matrix = np.ascontiguousarray(matrix)
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(matrix))
        file.write(matrix.data)


def _read_table(path: Path, table_name: str, run: dict[str, Any]) -> pa.Table:
    """Read one table of a fit. A TSV table gets the column types and unescaped names that it was written from."""
    if path.suffix == ".parquet":
        from pyarrow import parquet

        return parquet.ParquetFile(path).read()
    with path.open(encoding="utf-8") as file:
        header = next(reader(file, delimiter="\t"), [])
    column_types = _get_column_types(table_name, header, run)
    table = csv.read_csv(
        path,
        parse_options=csv.ParseOptions(delimiter="\t", newlines_in_values=table_name == "cells"),
        convert_options=csv.ConvertOptions(column_types=column_types, null_values=[""], strings_can_be_null=True),
    )
    if run["format_version"] < MIN_ESCAPED_FORMAT_VERSION:
        return table
    return unescape_table_formulas(table).rename_columns(list(map(unescape_formula, table.column_names)))


def _get_column_types(table_name: str, header: list[str], run: dict[str, Any]) -> dict[str, pa.DataType]:
    """Return the Arrow type of each column in `header`, by default float64, so that none is inferred from values."""
    column_types = dict.fromkeys(header, pa.float64())
    if table_name == "cell_posteriors":  # its columns are clones, which may have any name
        return column_types | {"cell_id": pa.string()}
    column_types |= {name: dtype for dtype, names in COLUMNS_BY_TYPE.items() for name in names.split()}
    if table_name != "bins":  # in the bins table, `normal` is a count
        column_types["normal"] = pa.bool_()
    if table_name == "cells":
        for name, type_alias in run.get("metadata", {}).items():
            column_types[escape_formula(name)] = pa.type_for_alias(type_alias)
    return column_types
