"""Allele counts from CHISEL's combo.tsv and baf.tsv, compared with sums by pandas."""

import numpy as np
import pandas as pd
import pytest
from bin_tables import create_long_frame, write_frame

from copymix_cli.core.errors import CopymixError
from copymix_cli.io.variants.allele_tables import read_allele_counts

BARCODES = ["AAAC", "ACGT", "CCGA", "GGTA", "TTGA"]
ENTRY_KEY = ["cell_id", "chr", "start", "end"]


def read_entry_rows(path):
    """Return the sorted (cell, contig, start, end, a_count, b_count) tuples that the reader gives for `path`."""
    counts = read_allele_counts(path)
    blocks = counts.blocks[counts.block_indices]
    columns = (
        counts.cells[counts.cell_indices],
        blocks.contig,
        blocks.start,
        blocks.end,
        counts.a_count,
        counts.b_count,
    )
    return sorted(zip(*(column.tolist() for column in columns), strict=True))


def get_expected_rows(frame):
    """Return the same tuples from `frame`: summed by cell and block, without zero totals."""
    totals = frame.groupby(ENTRY_KEY, as_index=False)[["a", "b"]].sum().query("a + b > 0")
    return sorted(totals.itertuples(index=False, name=None))


@pytest.mark.parametrize("has_header", [False, True])
def test_bin_counts_are_read_without_placeholder_bins(tmp_path, has_header):
    frame = create_long_frame(BARCODES)
    frame[["a", "b"]] = np.random.default_rng(0).poisson(20, (len(frame), 2))
    frame.loc[frame["chr"] == "2", "b"] = 0  # loss of heterozygosity
    is_placeholder = (frame["chr"] == "10") & (frame["start"] == 1)
    frame.loc[is_placeholder, ["a", "b"]] = 10, 0
    columns = {"#CHR": frame["chr"], "START": frame["start"] - 1, "END": frame["end"], "CELL": frame["cell_id"]}
    columns |= {"NORM_COUNT": 900, "COUNT": frame["reads"], "RDR": 0.93}
    columns |= {"A_COUNT": frame["a"], "B_COUNT": frame["b"], "BAF": frame.eval("b / (a + b)")}
    path = write_frame(pd.DataFrame(columns), tmp_path / "combo.tsv", header=has_header)
    assert read_entry_rows(path) == get_expected_rows(frame[~is_placeholder])


def test_snp_counts_are_summed_by_haplotype_in_50kb_blocks(tmp_path):
    block_start_by_position = {1: 1, 50_000: 1, 50_001: 50_001, 99_000: 50_001, 5_000_001: 5_000_001}
    index = pd.MultiIndex.from_product(
        [["chr10", "chr2"], block_start_by_position, BARCODES], names=["chr", "pos", "cell_id"]
    )
    frame = pd.DataFrame(np.random.default_rng(0).poisson(0.7, (len(index), 2)), index, ["a", "b"]).reset_index()
    path = write_frame(frame.sample(frac=1, random_state=0), tmp_path / "baf.tsv", header=False)
    start = frame["pos"].map(block_start_by_position)
    assert read_entry_rows(path) == get_expected_rows(frame.assign(start=start, end=start + 49_999))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("chr pos cell ref_count alt_count\nchr1 70 ACGT 1 0", "no column named start or end"),
        ("chr1 70 ACGT 1 0\nchr1 70 ACGT 0 1", "row 2 repeats"),
        ("chr1 70 ACGT 1 0\nchr1 0 ACGT 0 1", "row 2 has a position below 1"),
        ("chr1 0 5000000 ACGT 900 80 0.93", "no allele counts"),
    ],
)
def test_invalid_allele_table_is_rejected(tmp_path, text, message):
    (tmp_path / "alleles.tsv").write_text(text.replace(" ", "\t"))
    with pytest.raises(CopymixError, match=message):
        read_allele_counts(tmp_path / "alleles.tsv")
