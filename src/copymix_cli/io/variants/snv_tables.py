"""Read and write the SNV likelihood table, which has one row for each covered cell and site."""

import json
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from copymix_cli.core.data import IntArray, SnvLikelihoods, SnvSites
from copymix_cli.core.errors import CopymixError
from copymix_cli.io.tables.arrow_conversion import to_numpy
from copymix_cli.io.variants.factorization import factorize_rows, get_row_slices
from copymix_cli.io.variants.sparse_tables import (
    ColumnArrays,
    get_source_info,
    read_sparse_table,
    reject_invalid_rows,
    require_non_negative,
    sort_entries,
    write_sparse_table,
)
from copymix_cli.runtime.executor import Executor

FORMAT_VERSION = 1
SITE_COLUMNS = {"chr": str, "pos": int, "ref": str, "alt": str}
ALLELE_COUNT_COLUMNS = ("ref_count", "alt_count")
LOG_LIKELIHOOD_COLUMNS = ("log_ref", "log_het", "log_hom")
COUNT_TABLE_COLUMNS = {"cell_id": str, **SITE_COLUMNS, **dict.fromkeys(ALLELE_COUNT_COLUMNS, int)}
LOG_LIKELIHOOD_DECIMALS = 6  # part of the documented format


def read_snv_likelihoods(path: Path, executor: Executor | None = None) -> SnvLikelihoods:
    """Return the likelihoods of `path`, sorted by cell ID and then by site in genome order."""
    (cells, cell_index), (sites, site_index), _, columns = read_sparse_table(
        path, COUNT_TABLE_COLUMNS, dict.fromkeys(LOG_LIKELIHOOD_COLUMNS, float), SITE_COLUMNS, executor or Executor()
    )
    if missing_names := [name for name in LOG_LIKELIHOOD_COLUMNS if name not in columns]:
        raise CopymixError(
            f"{path}: no column {', '.join(missing_names)}; "
            "`copymix snv-likelihood --counts` makes likelihoods from counts"
        )
    require_non_negative(path, columns, ALLELE_COUNT_COLUMNS)
    for name in LOG_LIKELIHOOD_COLUMNS:
        is_invalid = ~np.isfinite(columns[name]) | (columns[name] > 0)
        reject_invalid_rows(path, is_invalid, f"has a {name} that is positive or not finite; expected a log-likelihood")
    sort_entries(path, cell_index, site_index, columns.values(), "site")
    cell_ids, sources = to_numpy(cells["cell_id"]), (get_source_info(path, "SNV likelihoods"),)
    return SnvLikelihoods(cell_ids, convert_to_sites(sites), cell_index, site_index, **columns, sources=sources)


def factorize_sites(table: pa.Table) -> tuple[SnvSites, IntArray]:
    """Return the distinct sites of `table` in genome order, and the site index of each row."""
    sites, site_index = factorize_rows(table, SITE_COLUMNS)
    return convert_to_sites(sites), site_index


def write_snv_likelihoods(chunks: Iterator[SnvLikelihoods], path: Path, settings: Mapping[str, object]) -> int:
    """Write one row per entry of `chunks`, which share their cells and sites. Return the number of rows.

    A Parquet file also stores the format version and `settings` as metadata.
    """
    first_chunk = next(chunks)
    sites = first_chunk.sites
    site_columns = dict(zip(SITE_COLUMNS, (sites.contig, sites.position, sites.ref, sites.alt), strict=True))

    def get_value_columns(chunk: SnvLikelihoods, rows: slice) -> ColumnArrays:
        counts = {name: getattr(chunk, name)[rows].astype(np.int32) for name in ALLELE_COUNT_COLUMNS}
        log_likelihoods = {
            name: getattr(chunk, name)[rows].round(LOG_LIKELIHOOD_DECIMALS) for name in LOG_LIKELIHOOD_COLUMNS
        }
        return counts | log_likelihoods

    row_blocks = (
        (chunk.cell_indices[rows], chunk.site_indices[rows], get_value_columns(chunk, rows))
        for chunk in chain([first_chunk], chunks)
        for rows in get_row_slices(len(chunk.cell_indices))
    )
    value_types = dict.fromkeys(ALLELE_COUNT_COLUMNS, int) | dict.fromkeys(LOG_LIKELIHOOD_COLUMNS, float)
    metadata = {"copymix": json.dumps({"format_version": FORMAT_VERSION, **settings})}
    return write_sparse_table(path, first_chunk.cells, site_columns, row_blocks, value_types, metadata)


def convert_to_sites(table: pa.Table) -> SnvSites:
    """Return the sites of a table that has exactly SITE_COLUMNS, with upper-case alleles."""
    contig, position, ref, alt = table.columns
    return SnvSites(*map(to_numpy, (contig, position, pc.utf8_upper(ref), pc.utf8_upper(alt))))
