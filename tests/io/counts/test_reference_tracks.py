"""Tests of GC content and gaps from a reference FASTA, and of the checks for a different build."""

import numpy as np
import pandas as pd
import pytest
from alignment_files import REFERENCE_SEQUENCE, invoke_command, read_tsv, write_fasta

import copymix_cli
from copymix_cli.core.errors import CopymixError
from copymix_cli.io.counts.reader import read_cohort_from_frame
from copymix_cli.io.counts.reference_tracks import add_reference_tracks
from copymix_cli.runtime.executor import Executor

BIN_WIDTH_BASES = 200
GAPPED_SEQUENCE = "N" * 650 + REFERENCE_SEQUENCE[650:]
EXPECTED_GC = [
    sum(base in "GC" for base in REFERENCE_SEQUENCE[offset : offset + BIN_WIDTH_BASES]) / BIN_WIDTH_BASES
    for offset in range(800, 10_000, BIN_WIDTH_BASES)
]


@pytest.fixture
def table():
    """Return counts for 12 cells on two contigs of 10 kb, with no reads in the first 600 bases of each."""
    rows = [
        (f"c{cell_index}", contig, offset + 1, offset + BIN_WIDTH_BASES)
        for cell_index in range(12)
        for contig in "12"
        for offset in range(0, 10_000, BIN_WIDTH_BASES)
    ]
    table = pd.DataFrame(rows, columns=["cell_id", "chr", "start", "end"])
    return table.assign(reads=np.random.default_rng(0).poisson(100 * (table.start > 600)))


def compute_gc_track(table, fasta_path):
    """Return the `gc` track that `add_reference_tracks` gives `table`."""
    return add_reference_tracks(read_cohort_from_frame(table), fasta_path, Executor()).tracks["gc"]


def test_cli_and_api_fits_use_reference_gc_and_gaps(table, tmp_path):
    fasta_path = write_fasta(tmp_path / "x.fa", {"chr2": 10_000, "chr1": 10_000}, GAPPED_SEQUENCE)
    table.to_csv(tmp_path / "reads.csv", index=False)
    assert invoke_command("fit", tmp_path / "fit", tmp_path / "reads.csv", "--reference", fasta_path).exit_code == 0
    for bins in read_tsv(tmp_path / "fit/bins.tsv"), copymix_cli.fit(table, reference=fasta_path, jobs=1).bins:
        assert bins["mask"][:4].notna().all()
        assert bins.gc[:50].tolist() == pytest.approx([np.nan] * 4 + EXPECTED_GC, nan_ok=True)


def test_table_gc_is_kept_outside_gaps(table, tmp_path):
    gc = compute_gc_track(table.assign(gc=0.3), write_fasta(tmp_path / "x.fa", sequence=GAPPED_SEQUENCE))
    assert gc[2:6].tolist() == pytest.approx([np.nan, np.nan, 0.3, 0.3], nan_ok=True)


def test_full_width_last_bin_may_extend_past_contig_end(table, tmp_path):
    gc = compute_gc_track(table, write_fasta(tmp_path / "x.fa", {"1": 9900, "2": 12_000}))
    assert np.flatnonzero(np.isnan(gc)).tolist() == [49]


@pytest.mark.parametrize(
    ("contig_lengths", "sequence", "message"),
    [
        ({"1": 10_000}, REFERENCE_SEQUENCE, "no contig 2"),
        ({"1": 9700, "2": 10_000}, REFERENCE_SEQUENCE, "9,700 bases .* 1:9801-9950"),
        ({"1": 9900, "2": 10_000}, REFERENCE_SEQUENCE, "9,900 bases .* 1:9801-9950"),
        (
            {"1": 9950, "2": 9950},
            REFERENCE_SEQUENCE[:5000] + "N" * 600 + REFERENCE_SEQUENCE,
            "6 bins such as 1:5001-5200 are full",
        ),
        ({"1": 9950, "2": 9950}, "ACGTNN" * 2000, "hard-masked"),
    ],
    ids=["absent", "shorter", "a little shorter", "other gaps", "masked"],
)
def test_mismatched_reference_is_rejected(table, tmp_path, contig_lengths, sequence, message):
    with pytest.raises(CopymixError, match=message):
        compute_gc_track(
            table.assign(end=table.end.clip(upper=9950)), write_fasta(tmp_path / "x.fa", contig_lengths, sequence)
        )
