"""Measure the time and memory needed to process long tables of SNV and allele counts."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from benchmarks.harness import COPYMIX, measure_command, print_table

AUTOSOME_COUNT = 22
LOCUS_SPACING_BASES = 1000
READ_ALLELES_PROGRAM = """
import pathlib, sys
from copymix_cli.io.variants.allele_tables import read_allele_counts
read_allele_counts(pathlib.Path(sys.argv[1]))
"""


def write_count_table(path, build_columns, cell_count, locus_count, rows_per_cell):
    """Write a table in which each cell has random counts at `rows_per_cell` random loci, and return its row count.

    `build_columns` maps the rows' positions and two arrays of counts to the columns after `cell_id` and `chr`.
    """
    rng = np.random.default_rng(0)
    loci = np.concatenate([np.sort(rng.choice(locus_count, rows_per_cell, replace=False)) for _ in range(cell_count)])
    cell_names = pa.array([f"SA1090-A96213A-{cell:05}" for cell in range(cell_count)])
    contig_names = pa.array(map(str, range(1, AUTOSOME_COUNT + 1)))
    key_columns = {
        "cell_id": cell_names.take(np.arange(cell_count).repeat(rows_per_cell)),
        "chr": contig_names.take(loci * AUTOSOME_COUNT // locus_count),
    }
    counts = rng.integers(1, 30, (2, len(loci)))
    parquet.write_table(pa.table(key_columns | build_columns(LOCUS_SPACING_BASES * loci + 1, *counts)), path)
    return len(loci)


def build_snv_columns(position, ref_count, alt_count):
    bases = {"ref": pa.repeat("A", len(position)), "alt": pa.repeat("C", len(position))}
    return {"pos": position, **bases, "ref_count": ref_count, "alt_count": alt_count}


def build_allele_columns(start, a_count, b_count):
    return {"start": start, "end": start + LOCUS_SPACING_BASES - 1, "a_count": a_count, "b_count": b_count}


def main():
    with tempfile.TemporaryDirectory() as directory:
        table_path, output_path = Path(directory, "counts.parquet"), Path(directory, "snv.parquet")
        snv_command = [COPYMIX, "snv-likelihood", "--counts", table_path, "-o", output_path, "--force", "-j", 1]
        allele_command = [sys.executable, "-c", READ_ALLELES_PROGRAM, table_path]
        cases = {  # the numbers are the cells, the loci, and the rows per cell
            "snv-likelihood --counts": (snv_command, build_snv_columns, 2000, 30_000, 4400),
            "Reading alleles in 6,000 bins": (allele_command, build_allele_columns, 10_000, 6000, 5500),
            "Reading alleles at 2,000,000 unphased SNPs": (
                allele_command,
                build_allele_columns,
                200,
                2_000_000,
                60_000,
            ),
        }
        rows = []
        for case_name, (command, build_columns, *shape) in cases.items():
            write_count_table(table_path, build_columns, cell_count=1, locus_count=1, rows_per_cell=1)
            baseline_mib = measure_command(*command, repeat_count=0).peak_mib
            row_count = write_count_table(table_path, build_columns, *shape)
            usage = measure_command(*command, repeat_count=1)
            bytes_per_row = (usage.peak_mib - baseline_mib) * 2**20 / row_count
            rows.append([case_name, f"{row_count:,}", usage.seconds, usage.peak_mib, bytes_per_row])
    print_table("Long tables, on one core", ["Work", "Rows", "Seconds", "MiB", "Bytes a row beyond start-up"], rows)


if __name__ == "__main__":
    main()
