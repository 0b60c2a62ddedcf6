"""Tests of tables with one row per cell and bin."""

import numpy as np
import pandas as pd
import pytest
from bin_tables import (
    AMBIGUOUS_CELL_IDS,
    assert_cohort_matches_frame,
    create_long_frame,
    read_test_cohort,
    write_frame,
)

from copymix_cli.io.tables import arrow_readers

FRAME = create_long_frame(AMBIGUOUS_CELL_IDS)


@pytest.mark.parametrize(
    ("dialect", "columns"),
    [("DLP reads table", {"cor_gc": 1, "copy": np.nan, "state": 2}), ("R HMMcopy table", {"cor.gc": 1, "copy": -0.4})],
)
def test_dlp_and_hmmcopy_tables_use_reads_column(tmp_path, caplog, dialect, columns):
    with caplog.at_level("INFO"):
        cohort = read_test_cohort(write_frame(FRAME.assign(**columns), tmp_path / "reads.csv.gz"))
    assert_cohort_matches_frame(cohort, FRAME)
    assert cohort.sources[0].dialect == dialect
    assert dialect in caplog.text


def test_dlp_sidecar_supplies_header(tmp_path):
    columns = "".join(f"- dtype: str\n  name: {name}\n" for name in FRAME)
    (tmp_path / "reads.csv.gz.yaml").write_text(f"columns:\n{columns}header: false\nsep: ','\n")
    assert_cohort_matches_frame(read_test_cohort(write_frame(FRAME, tmp_path / "reads.csv.gz", header=False)), FRAME)


def test_mosaicatcher_strand_counts_are_summed(tmp_path):
    crick_counts = FRAME["reads"] // 3
    columns = {"chrom": FRAME["chr"], "start": FRAME["start"] - 1, "end": FRAME["end"], "sample": "S"}
    columns |= {"cell": FRAME["cell_id"], "c": crick_counts, "w": FRAME["reads"] - crick_counts, "class": "WC"}
    assert_cohort_matches_frame(
        read_test_cohort(write_frame(pd.DataFrame(columns), tmp_path / "counts.tsv.gz")), FRAME, tracks=()
    )


def test_headerless_chisel_rdr_table_is_read(tmp_path):
    frame = create_long_frame(["AACG", "TTGA"]).assign(normal=lambda table: table["end"] // 1000, rdr=0.93)
    table = frame.assign(start=frame["start"] - 1)[["chr", "start", "end", "cell_id", "normal", "reads", "rdr"]]
    assert_cohort_matches_frame(
        read_test_cohort(write_frame(table, tmp_path / "rdr.tsv", header=False)), frame, tracks=["normal"]
    )


def test_headerless_chisel_combo_table_is_read(tmp_path):
    frame = create_long_frame(["AACG", "TTGA"]).assign(normal=lambda table: table["end"] // 1000)
    table = frame.assign(start=frame["start"] - 1)[["chr", "start", "end", "cell_id", "normal", "reads"]]
    path = write_frame(table.assign(rdr=0.93, a=3, b=1, baf=0.25), tmp_path / "combo.tsv", header=False)
    assert_cohort_matches_frame(read_test_cohort(path), frame, tracks=["normal"])


@pytest.mark.parametrize("is_normalized", [False, True])
def test_mosaicatcher_class_none_is_missing_only_after_normalization(tmp_path, monkeypatch, is_normalized):
    monkeypatch.setattr(arrow_readers, "VALUES_PER_BATCH", 1)
    frame = create_long_frame(bins_per_contig=50)
    is_blacklisted = frame["chr"] == "2"
    frame.loc[is_blacklisted | (frame["chr"] == "10"), "reads"] = 0
    if not is_normalized:
        frame.loc[frame.index[is_blacklisted][-1], "reads"] = 2  # in the last block of rows
    table = frame[["chr", "start", "end", "cell_id"]].assign(c=frame["reads"] / 2, w=frame["reads"] / 2)
    table["class"] = np.where(is_blacklisted, "None", "WC")
    expected = frame.assign(reads=frame["reads"].mask(is_blacklisted & is_normalized))
    for name in ("counts.txt.gz", "counts.parquet"):
        assert_cohort_matches_frame(read_test_cohort(write_frame(table, tmp_path / name)), expected, tracks=())
