"""Read and write phased allele counts per cell and block. SIGNALS' and CHISEL's layouts are read too."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from copymix_cli.core.data import AlleleCounts, Bins, IntArray, StrArray
from copymix_cli.core.errors import CopymixError
from copymix_cli.io.counts.dialects import chisel
from copymix_cli.io.tables.arrow_conversion import to_numpy
from copymix_cli.io.tables.input_file import open_input
from copymix_cli.io.tables.reader import open_table, select_columns
from copymix_cli.io.variants.chisel_alleles import clear_placeholder_counts, sum_snps_by_block
from copymix_cli.io.variants.factorization import get_row_slices
from copymix_cli.io.variants.sparse_tables import (
    BYTES_PER_FIELD,
    SparseTable,
    collect_entries,
    filter_entries_in_place,
    find_run_starts,
    get_source_info,
    reject_invalid_rows,
    require_non_negative,
    sort_entries,
    write_sparse_table,
)
from copymix_cli.runtime.executor import Executor

INTERVAL_COLUMNS = {"chr": str, "start": int, "end": int}
SNP_COLUMNS = {"chr": str, "pos": int}
COUNT_COLUMNS_BY_DIALECT = {"allele counts": ("a_count", "b_count"), "SIGNALS haplotype counts": ("allele0", "allele1")}
OPTIONAL_COLUMNS = {"hap_label": str, "allele_id": str, "readcount": int} | {
    name: int for pair in COUNT_COLUMNS_BY_DIALECT.values() for name in pair
}
ROUND_START_BASES = 1000  # if every start is a multiple of this, the starts are 0-based


def read_allele_counts(path: Path, executor: Executor | None = None) -> AlleleCounts:
    """Return the non-zero counts of `path`, sorted by cell ID and then by block in genome order."""
    with open_input(path) as file:
        reader = open_table(file, ["cell_id", *INTERVAL_COLUMNS, *OPTIONAL_COLUMNS], *chisel.FORMATS)
        is_per_snp = tuple(filter(None, reader.column_names)) == chisel.BAF_FORMAT.column_names
        locus_columns = SNP_COLUMNS if is_per_snp else INTERVAL_COLUMNS
        columns = select_columns(reader, {"cell_id": str, **locus_columns}, OPTIONAL_COLUMNS, BYTES_PER_FIELD)
        table = collect_entries(path, reader, columns, [*locus_columns, "hap_label"], executor or Executor())
    cells = to_numpy(table.cells.unique_rows["cell_id"])
    loci, locus_index = table.features
    if is_per_snp:
        reject_invalid_rows(path, to_numpy(loci["pos"]) < 1, "has a position below 1", locus_index)
        dialect = "CHISEL SNP counts"
        blocks, entries = sum_snps_by_block(loci, _extract_entries(path, table)[1])
    else:
        reject_invalid_rows(path, to_numpy(loci["start"]) < 0, "has a negative start", locus_index)
        reject_invalid_rows(path, to_numpy(loci["end"]) < to_numpy(loci["start"]), "ends before it starts", locus_index)
        dialect, entries = _extract_entries(path, table)
        blocks = _convert_to_one_based(loci)
    if chisel.has_rdr_column(reader.column_names):
        dialect = "CHISEL table"
        clear_placeholder_counts(path, entries, len(cells))
    _, _, a_count, b_count = entries
    is_covered = np.logical_or(a_count, b_count)
    if not is_covered.any():
        raise CopymixError(f"{path}: every allele count is zero")
    cell_index, block_index, a_count, b_count = filter_entries_in_place(is_covered, entries)
    sources = (get_source_info(path, dialect),)
    return AlleleCounts(cells, blocks, cell_index, block_index, a_count, b_count, sources)


def write_allele_counts(chunks: Iterator[AlleleCounts], phase_sets: StrArray | None, path: Path) -> int:
    """Write one row per entry of `chunks`, which share their cells and blocks. Return the number of rows.

    `phase_sets` becomes `hap_label`, which distinguishes blocks with the same interval.
    """
    first_chunk = next(chunks)
    blocks = first_chunk.blocks
    block_columns = {"chr": blocks.contig, "start": blocks.start, "end": blocks.end}
    if phase_sets is not None:
        block_columns["hap_label"] = phase_sets
    count_types = dict.fromkeys(COUNT_COLUMNS_BY_DIALECT["allele counts"], int)
    row_blocks = (
        (
            chunk.cell_indices[rows],
            chunk.block_indices[rows],
            {name: getattr(chunk, name)[rows] for name in count_types},
        )
        for chunk in chain([first_chunk], chunks)
        for rows in get_row_slices(len(chunk.cell_indices))
    )
    return write_sparse_table(path, first_chunk.cells, block_columns, row_blocks, count_types)


def _extract_entries(path: Path, table: SparseTable) -> tuple[str, list[IntArray]]:
    """Return the dialect's name, and [cell_index, block_index, a_count, b_count], sorted by cell and block."""
    cell_index, block_index, numeric_columns = table.cells.codes, table.features.codes, table.numeric_columns
    for dialect, count_names in COUNT_COLUMNS_BY_DIALECT.items():
        if numeric_columns.keys() >= set(count_names):
            require_non_negative(path, numeric_columns, count_names)
            counts = [numeric_columns[name] for name in count_names]
            sort_entries(path, cell_index, block_index, counts, "block")
            return dialect, [cell_index, block_index, *counts]
    if "allele_id" in table.text_columns and "readcount" in numeric_columns:
        require_non_negative(path, numeric_columns, ["readcount"])
        return "SIGNALS haplotype blocks", _pivot_allele_rows(path, table)
    raise CopymixError(f"{path}: no allele counts; expected columns a_count and b_count, or allele_id and readcount")


def _pivot_allele_rows(path: Path, table: SparseTable) -> list[IntArray]:
    """Return [cell_index, block_index, a_count, b_count] from SIGNALS' layout, which has one row per allele."""
    cell_index, read_count = table.cells.codes, table.numeric_columns["readcount"]
    alleles, allele_codes = table.text_columns["allele_id"]
    allele_ids = np.array([name.removeprefix("allele") for name in alleles["allele_id"].to_pylist()])
    reject_invalid_rows(path, ~np.isin(allele_ids, ["0", "1"]), "has an allele_id other than 0 or 1", allele_codes)
    block_allele_key = 2 * table.features.codes + (allele_ids == "1")[allele_codes]
    sort_entries(path, cell_index, block_allele_key, [read_count], "block's allele")
    block_index, is_b = block_allele_key >> 1, (block_allele_key & 1).astype(bool)
    # An entry has one or two rows. If it has two, the first is haplotype A's.
    is_first_row = find_run_starts(cell_index, block_index)
    is_last_row = np.roll(is_first_row, -1)
    a_count, b_count = (read_count * ~is_b)[is_first_row], (read_count * is_b)[is_last_row]
    return [cell_index[is_first_row], block_index[is_first_row], a_count, b_count]


def _convert_to_one_based(blocks: pa.Table) -> Bins:
    """Return `blocks` with 1-based starts.

    Starts are taken as 0-based if one is 0, if at least half equal the previous end, or if all are round numbers.
    """
    contig, start, end = (to_numpy(blocks[name]) for name in INTERVAL_COLUMNS)
    is_half_open = 2 * np.count_nonzero(start[1:] == end[:-1]) >= len(start)
    is_zero_based = start.min() == 0 or is_half_open or not (start % ROUND_START_BASES).any()
    return Bins(contig, np.minimum(start + is_zero_based, end), end)
