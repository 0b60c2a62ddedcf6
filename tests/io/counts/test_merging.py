"""Tests of merging several files into one cohort."""

import pandas as pd
import pytest
from bin_tables import (
    BIN_WIDTH_BASES,
    assert_cohort_matches_frame,
    create_long_frame,
    read_test_cohort,
    write_frame,
)

from copymix_cli.core.errors import CopymixError

FRAME = create_long_frame(["007", "NA", "é 1"])


def test_merge_fills_absent_bins_with_nan_and_names_samples_after_files(tmp_path):
    other_frame = create_long_frame(["z"]).query("chr != 'X'")
    bed_frame = other_frame.assign(chr="chr" + other_frame["chr"], start=other_frame["start"] - 1)
    merged = read_test_cohort(
        write_frame(FRAME, tmp_path / "one.csv.gz"), write_frame(bed_frame, tmp_path / "two.parquet")
    )
    assert_cohort_matches_frame(merged, pd.concat([FRAME, other_frame]))
    assert merged.samples.tolist() == ["one", "one", "two", "one"]


@pytest.mark.parametrize(
    "sample_by_path",
    [
        {"primary/reads.tsv": "primary", "relapse/reads.tsv": "relapse"},
        {"p1/out/reads.tsv": "p1", "p2/out/reads.csv": "p2"},
        {"p1/a/reads.tsv": "p1/a", "p1/b/reads.tsv": "p1/b", "p2/a/reads.tsv": "p2/a"},
        {"reads.tsv": "reads", "again/reads.tsv": "again"},
        {"reads.tsv": "reads.tsv", "reads.csv": "reads.csv"},
    ],
)
def test_merge_disambiguates_equal_file_names_by_path(tmp_path, sample_by_path):
    for index, name in enumerate(sample_by_path):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        write_frame(create_long_frame([f"c{index}"]), tmp_path / name)
    merged = read_test_cohort(*(tmp_path / name for name in sample_by_path))
    assert merged.samples.tolist() == list(sample_by_path.values())


def test_merge_joins_cell_split_between_files(tmp_path):
    frame = FRAME.assign(library_id="L" + FRAME["cell_id"])
    merged = read_test_cohort(*(write_frame(rows, tmp_path / f"{name}.tsv") for name, rows in frame.groupby("chr")))
    assert_cohort_matches_frame(merged, FRAME)
    assert merged.samples.tolist() == ["L007", "LNA", "Lé 1"]


@pytest.mark.parametrize(
    ("other_frame", "message"),
    [
        (FRAME[:2], "a.tsv and .*b.tsv both have cell 007 in bin 1:1"),
        (create_long_frame(["z"]).assign(end=lambda frame: frame["end"] + BIN_WIDTH_BASES)[::2], "overlap"),
        (create_long_frame(["z"]).assign(bias=1), "cannot be pooled"),
    ],
)
def test_merge_rejects_incompatible_tables(tmp_path, other_frame, message):
    with pytest.raises(CopymixError, match=message):
        read_test_cohort(write_frame(FRAME, tmp_path / "a.tsv"), write_frame(other_frame, tmp_path / "b.tsv"))
