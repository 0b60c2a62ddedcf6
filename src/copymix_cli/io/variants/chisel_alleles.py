"""Convert the allele counts of CHISEL's files to phase blocks."""

import logging
from pathlib import Path

import numpy as np
import pyarrow as pa

from copymix_cli.core.data import Bins, IntArray
from copymix_cli.io.tables.arrow_conversion import to_numpy
from copymix_cli.io.variants.sparse_tables import find_run_starts

log = logging.getLogger(__name__)

PHASE_BLOCK_BASES = 50_000  # CHISEL's default --blocksize: the distance over which it trusts panel phasing
MIN_PLACEHOLDER_CELL_COUNT = 5  # fewer cells can have identical counts by chance


def sum_snps_by_block(snps: pa.Table, entries: list[IntArray]) -> tuple[Bins, list[IntArray]]:
    """Sum the haplotype counts of baf.tsv over blocks of PHASE_BLOCK_BASES.

    `snps` has `chr` and 1-based `pos`, in genome order. `entries` is [cell_index, snp_index, a_count, b_count],
    sorted by cell and SNP. Return the blocks, and the entries with a block index instead of the SNP index.
    """
    cell_index, snp_index, *counts = entries
    contig = to_numpy(snps["chr"])
    start = (to_numpy(snps["pos"]) - 1) // PHASE_BLOCK_BASES * PHASE_BLOCK_BASES + 1
    is_block_start = find_run_starts(contig, start)
    block_index = (np.cumsum(is_block_start, dtype=np.int32) - 1)[snp_index]
    first_rows = np.flatnonzero(find_run_starts(cell_index, block_index))
    sums = [np.add.reduceat(count, first_rows, dtype=np.int32) for count in counts]
    blocks = Bins(contig, start, start + PHASE_BLOCK_BASES - 1)[is_block_start]
    return blocks, [cell_index[first_rows], block_index[first_rows], *sums]


def clear_placeholder_counts(path: Path, entries: list[IntArray], cell_count: int) -> None:
    """Set the counts to 0, in place, in each bin where all cells have the same pair.

    CHISEL writes its --missingsnps pair for every cell in a bin with too few SNPs. Without a matched normal the
    default is 10,0, which is indistinguishable from loss of heterozygosity in any single row.
    """
    if cell_count < MIN_PLACEHOLDER_CELL_COUNT:
        return
    _, block_index, a_count, b_count = entries
    _, first_rows = np.unique(block_index, return_index=True)
    matches_first_row = a_count == a_count[first_rows][block_index]
    matches_first_row &= b_count == b_count[first_rows][block_index]
    is_placeholder = np.bincount(block_index, matches_first_row & np.logical_or(a_count, b_count)) == cell_count
    if is_placeholder.any():
        a_count[is_placeholder[block_index]] = b_count[is_placeholder[block_index]] = 0
        log.info(
            "%s: %d bins have the same allele counts in every cell (CHISEL's --missingsnps) and are read as missing",
            path,
            is_placeholder.sum(),
        )
