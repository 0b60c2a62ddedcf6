"""Read REF and ALT read counts from another tool: a long table, cellsnp-lite or vartrix."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from copymix_cli.core.data import IntArray, SnvSites, StrArray
from copymix_cli.core.errors import CopymixError, UsageError
from copymix_cli.io.genome.htslib import translate_read_errors
from copymix_cli.io.tables.arrow_conversion import to_arrow, to_numpy
from copymix_cli.io.tables.reader import read_cell_ids
from copymix_cli.io.variants.factorization import FactorizedRows, factorize_rows
from copymix_cli.io.variants.sites import find_passing_snvs, read_variants
from copymix_cli.io.variants.snv_tables import ALLELE_COUNT_COLUMNS, COUNT_TABLE_COLUMNS, SITE_COLUMNS, convert_to_sites
from copymix_cli.io.variants.sparse_tables import (
    SparseTable,
    filter_entries_in_place,
    read_sparse_table,
    require_non_negative,
    sort_entries,
)
from copymix_cli.runtime.executor import Executor


@dataclass(frozen=True)
class SnvCountFiles:
    """The input paths of `snv-likelihood --counts`. The optional ones are for vartrix only."""

    counts: Path  # a long table, cellsnp-lite's output, or vartrix's ALT matrix
    ref_matrix: Path | None = None
    sites: Path | None = None
    cells: Path | None = None


class SnvCounts(NamedTuple):
    """Sparse allele counts, with one entry per covered cell and site, sorted by cell and then by site."""

    cells: StrArray
    sites: SnvSites
    cell_index: IntArray
    site_index: IntArray
    ref_count: IntArray
    alt_count: IntArray


def read_snv_counts(files: SnvCountFiles, executor: Executor) -> tuple[str, SnvCounts]:
    """Detect the dialect of `files`, and return its name and the counts."""
    path = files.counts
    is_cellsnp = path.is_dir() or path.name.startswith("cellSNP.")
    if not is_cellsnp and (files.ref_matrix or ".mtx" in path.suffixes):
        dialect, table = "vartrix", _read_vartrix(files)
    elif files.ref_matrix or files.sites or files.cells:
        raise UsageError("with --counts, the options --ref-matrix, --sites and --cells are only for vartrix output")
    elif is_cellsnp:
        dialect, table = "cellsnp-lite", _read_cellsnp(path if path.is_dir() else path.parent)
    else:
        dialect, table = "long table", read_sparse_table(path, COUNT_TABLE_COLUMNS, {}, SITE_COLUMNS, executor)
    return dialect, _build_snv_counts(path, table)


def _build_snv_counts(path: Path, table: SparseTable) -> SnvCounts:
    """Validate and sort `table`, and return its entries that have reads at a passing SNV."""
    (cells, cell_index), (sites, site_index), _, columns = table
    require_non_negative(path, columns, ALLELE_COUNT_COLUMNS)
    ref_count, alt_count = (columns[name] for name in ALLELE_COUNT_COLUMNS)
    sort_entries(path, cell_index, site_index, (ref_count, alt_count), "site")
    is_kept = find_passing_snvs(path, sites)[site_index] & np.logical_or(ref_count, alt_count)
    if not is_kept.any():
        raise CopymixError(f"{path}: no cell has a read at any site")
    cell_index, site_index, ref_count, alt_count = filter_entries_in_place(
        is_kept, (cell_index, site_index, ref_count, alt_count)
    )
    cells, cell_index = _drop_unused_rows(cells, cell_index)
    sites, site_index = _drop_unused_rows(sites, site_index)
    return SnvCounts(to_numpy(cells["cell_id"]), convert_to_sites(sites), cell_index, site_index, ref_count, alt_count)


def _drop_unused_rows(unique_rows: pa.Table, codes: IntArray) -> FactorizedRows:
    """Return the `unique_rows` that `codes` refer to, and the renumbered codes."""
    is_used = np.zeros(len(unique_rows), bool)
    is_used[codes] = True
    new_code_by_old = (np.cumsum(is_used) - 1).astype(codes.dtype)
    return FactorizedRows(unique_rows.filter(to_arrow(is_used)), new_code_by_old[codes])


def _read_cellsnp(directory: Path) -> SparseTable:
    """Read cellsnp-lite's output directory. The REF count is the depth (DP) minus the ALT count (AD)."""
    sites_path, cells_path, alt_path, depth_path = (
        _find_cellsnp_file(directory, f"cellSNP.{name}")
        for name in ("base.vcf", "samples.tsv", "tag.AD.mtx", "tag.DP.mtx")
    )
    depths = _read_count_matrix(depth_path)
    if not depths.nnz:
        raise CopymixError(
            f"{depth_path} holds no reads; for DNA, run cellsnp-lite with `--UMItag None`, and lower --minCOUNT"
        )
    alt_counts = _read_count_matrix(alt_path, depths.shape)
    ref_counts = depths - alt_counts
    if ref_counts.min() < 0:
        raise CopymixError(f"{alt_path} has counts above the depths in {depth_path}")
    return _convert_matrices_to_table(ref_counts, alt_counts, sites_path, cells_path)


def _find_cellsnp_file(directory: Path, name: str) -> Path:
    """Return the path of `name` or `name`.gz in `directory`."""
    for path in (directory / name, directory / f"{name}.gz"):
        if path.is_file():
            return path
    raise CopymixError(f"{directory} is not cellsnp-lite output: it has no {name}")


def _read_vartrix(files: SnvCountFiles) -> SparseTable:
    """Read the ALT and REF matrices of `vartrix -s coverage`, with their sites and barcodes."""
    if not (files.ref_matrix and files.sites and files.cells):
        raise UsageError(
            "a vartrix matrix needs --ref-matrix, --sites and --cells from a run with `-s coverage`; "
            "its default consensus matrix holds codes, not counts"
        )
    alt_counts = _read_count_matrix(files.counts)
    ref_counts = _read_count_matrix(files.ref_matrix, alt_counts.shape)
    if not (ref_counts + alt_counts).nnz:
        raise CopymixError(f"{files.counts} and {files.ref_matrix} hold no reads")
    return _convert_matrices_to_table(ref_counts, alt_counts, files.sites, files.cells)


def _read_count_matrix(path: Path, expected_shape: tuple[int, int] | None = None) -> Any:
    """Return a Matrix Market file of non-negative integers as an int64 `csr_array`."""
    from scipy.io import mmread
    from scipy.sparse import csr_array

    with translate_read_errors(path, "a Matrix Market file"):
        matrix = csr_array(mmread(path, spmatrix=False))
    if expected_shape and matrix.shape != expected_shape:
        raise CopymixError(f"{path} has shape {matrix.shape}, and the other matrix {expected_shape}")
    if not ((matrix.data >= 0) & (matrix.data == np.rint(matrix.data))).all():
        raise CopymixError(f"{path} holds values that are not counts of reads")
    return matrix.astype(np.int64)


def _convert_matrices_to_table(ref_counts: Any, alt_counts: Any, sites_path: Path, cells_path: Path) -> SparseTable:
    """Return the non-zero entries at passing SNVs of two sparse [sites, cells] matrices."""
    variants, cell_ids = read_variants(sites_path), np.array(read_cell_ids(cells_path, normalize=False))
    if ref_counts.shape != (len(variants), len(cell_ids)):
        raise CopymixError(
            f"the matrices have {ref_counts.shape[0]:,} rows and {ref_counts.shape[1]:,} columns, but {sites_path} has "
            f"{len(variants):,} sites and {cells_path} has {len(cell_ids):,} cells"
        )
    row_index, column_index = (ref_counts + alt_counts).nonzero()
    is_passing_snv = find_passing_snvs(sites_path, variants)
    is_kept = is_passing_snv[row_index]
    if not is_kept.any():
        raise CopymixError(f"{sites_path}: no cell has a read at any usable site")
    row_index, column_index = row_index[is_kept], column_index[is_kept]
    count_columns = {
        name: matrix[row_index, column_index]
        for name, matrix in zip(ALLELE_COUNT_COLUMNS, (ref_counts, alt_counts), strict=True)
    }
    cells, cell_code_by_column = factorize_rows(pa.table({"cell_id": cell_ids}), ["cell_id"])
    sites, passing_site_codes = factorize_rows(variants.filter(to_arrow(is_passing_snv)), SITE_COLUMNS)
    site_code_by_row = passing_site_codes[np.cumsum(is_passing_snv) - 1]
    return SparseTable(
        FactorizedRows(cells, cell_code_by_column[column_index]),
        FactorizedRows(sites, site_code_by_row[row_index]),
        text_columns={},
        numeric_columns=count_columns,
    )
