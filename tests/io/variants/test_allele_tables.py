"""Reading the allele table: its dialects, validation and memory use."""

import subprocess
import sys

import numpy as np
import pytest
from variant_files import write_tsv

from copymix_cli.core.errors import CopymixError
from copymix_cli.io.variants.allele_tables import read_allele_counts
from copymix_cli.runtime import resources
from copymix_cli.runtime.executor import Executor

TABLE_BY_DIALECT = {
    "copymix": "cell_id chr start end a_count b_count\ny 1 1001 2000 0 4\nx 1 1 1000 3 1\nx 1 1001 2000 0 0\n",
    "0-based": "cell_id chr start end a_count b_count\nx 1 0 1000 3 1\ny 1 1000 2000 0 4\n",
    "SIGNALS": "chromosome start end cell_id hap_label allele_id readcount\n"
    "1 1 1000 x 0 1 1\n1 1001 2000 y 1 1 4\n1 1 1000 x 0 0 3\n",
    "SIGNALS pivoted": "chr start end cell_id hap_label allele1 allele0 totalcounts\n"
    "1 1 1000 x 0 1 3 4\n1 1001 2000 y 1 4 0 4\n",
}


@pytest.mark.parametrize("dialect", TABLE_BY_DIALECT)
def test_every_dialect_gives_the_same_counts(tmp_path, dialect):
    counts = read_allele_counts(write_tsv(tmp_path / "x.tsv", TABLE_BY_DIALECT[dialect]))
    blocks = counts.blocks[counts.block_indices]
    assert counts.cells[counts.cell_indices].tolist() == ["x", "y"]
    assert np.array_equal([blocks.start, blocks.end], [[1, 1001], [1000, 2000]])
    assert np.array_equal([counts.a_count, counts.b_count], [[3, 0], [1, 4]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE_BY_DIALECT["copymix"] + "x 1 1 1000 1 1\n", "row 4 repeats"),
        (TABLE_BY_DIALECT["SIGNALS"] + "1 1 1000 x 0 2 3\n", "row 4 has an allele_id"),
        (TABLE_BY_DIALECT["copymix"] + "x 1 NA 3000 1 1\n", "row 4 has no start"),
        (TABLE_BY_DIALECT["copymix"] + "x 1 3001 3000 1 1\n", "row 4 ends before it starts"),
        (TABLE_BY_DIALECT["copymix"] + "x 1 2001 3000 1 3000000000\n", "3000000000 not in range"),
        ("cell_id chr start end a_count b_count\n", "no rows"),
        ("cell_id chr start end reads\nx 1 1 1000 5\n", "a_count and b_count"),
    ],
)
def test_invalid_allele_table_is_rejected(tmp_path, text, message):
    with pytest.raises(CopymixError, match=message):
        read_allele_counts(write_tsv(tmp_path / "x.tsv", text))


def test_result_is_independent_of_block_size_and_row_order(tmp_path, monkeypatch):
    monkeypatch.setattr("copymix_cli.io.tables.text_table.BLOCK_BYTES", 1)
    monkeypatch.setattr("copymix_cli.io.variants.factorization.ROWS_PER_BLOCK", 100)
    rng = np.random.default_rng(0)
    entries = np.argwhere(rng.random((30, 3, 40)) < 0.5)
    rows = [
        f"c{cell_index:02} {(1, 2, 10)[contig_index]} {start_kb}001 {start_kb + 1}000 {row_index} 1\n"
        for row_index, (cell_index, contig_index, start_kb) in enumerate(entries)
    ]
    text = "cell_id chr start end a_count b_count\n" + "".join(rng.permutation(rows)) + "\n" * 20_000
    counts = read_allele_counts(write_tsv(tmp_path / "x.tsv", text), Executor(2))
    blocks = counts.blocks[counts.block_indices]
    columns = counts.cells[counts.cell_indices], blocks.contig, blocks.start, blocks.end, counts.a_count, counts.b_count
    assert ["{} {} {:04} {} {} {}\n".format(*row) for row in zip(*columns, strict=True)] == rows


@pytest.mark.parametrize("dialect", ["copymix", "SIGNALS"])
def test_int16_columns_widen_for_large_values(tmp_path, monkeypatch, dialect):
    monkeypatch.setattr("copymix_cli.io.tables.text_table.BLOCK_BYTES", 1 << 16)
    assert read_allele_counts(write_tsv(tmp_path / "x.tsv", TABLE_BY_DIALECT[dialect])).a_count.itemsize == 2
    row_template = {"copymix": "z 2 {0} {0} {0} 0\n", "SIGNALS": "2 {0} {0} z 0 0 {0}\n"}[dialect]
    counts = read_allele_counts(
        write_tsv(tmp_path / "x.tsv", TABLE_BY_DIALECT[dialect] + "".join(map(row_template.format, range(1, 40_000))))
    )
    assert counts.a_count[2:].tolist() == counts.blocks.end[counts.block_indices[2:]].tolist() == list(range(1, 40_000))


def test_reading_does_not_import_pysam(tmp_path):
    script = (
        "import sys, pathlib\n"
        "from copymix_cli.io.variants.allele_tables import read_allele_counts\n"
        "read_allele_counts(pathlib.Path(sys.argv[1]))\n"
        "assert 'pysam' not in sys.modules"
    )
    subprocess.run(
        [sys.executable, "-c", script, write_tsv(tmp_path / "x.tsv", TABLE_BY_DIALECT["SIGNALS"])], check=True
    )


def test_table_above_the_memory_limit_is_rejected_before_reading(tmp_path, monkeypatch):
    path = write_tsv(tmp_path / "alleles.tsv", TABLE_BY_DIALECT["SIGNALS"])
    monkeypatch.setattr(resources, "_iter_memory_limits", lambda: [("Slurm", 10, 0)])
    with pytest.raises(CopymixError, match=r"rows of .*alleles.tsv needs about"):
        read_allele_counts(path)
