"""Tests of reading counts and states: coordinate conventions, missing values, errors and streaming."""

import io
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xxhash
from bin_tables import (
    BIN_WIDTH_BASES,
    assert_cohort_matches_frame,
    create_long_frame,
    pivot_to_wide_frame,
    read_test_cohort,
    write_frame,
)

from copymix_cli.core.errors import CopymixError
from copymix_cli.io.counts import bin_index, cohort_builder, reader, streaming
from copymix_cli.io.counts.reader import read_cohort_from_frame, read_state_matrix, stream_cohort
from copymix_cli.io.tables import text_table
from copymix_cli.runtime.executor import Executor

FRAME = create_long_frame(["007", "NA", "é 1"])
EQUIVALENT_TRANSFORMS = {
    "shuffled": lambda frame: frame.sample(frac=1, random_state=0),
    "chr prefix": lambda frame: frame.assign(chr="chr" + frame["chr"]),
    "bed": lambda frame: frame.assign(start=frame["start"] - 1),
    "zero-based inclusive": lambda frame: frame.assign(start=frame["start"] - 1, end=frame["end"] - 1),
    "r hmmcopy ends": lambda frame: frame.assign(end=frame["end"] + 1),
    "no end": lambda frame: frame.drop(columns="end"),
    "percent": lambda frame: frame.assign(gc=frame["gc"] * 100),
    "synonyms": lambda frame: frame.set_axis(
        ["Barcode", "#CHROM", "chromStart", "Stop", "COUNT", "GC %", "mappability"], axis=1
    ),
    "extra column": lambda frame: frame.assign(note="x").iloc[:, ::-1],
}


@pytest.mark.parametrize("rows", [FRAME, FRAME[FRAME["start"] > 1], FRAME[FRAME["start"] != BIN_WIDTH_BASES + 1]])
@pytest.mark.parametrize("transform_name", EQUIVALENT_TRANSFORMS)
def test_equivalent_conventions_give_same_cohort(tmp_path, transform_name, rows):
    assert_cohort_matches_frame(
        read_test_cohort(write_frame(EQUIVALENT_TRANSFORMS[transform_name](rows), tmp_path / "t.tsv")), rows
    )


@pytest.mark.parametrize("start_offset", [0, 1])
def test_variable_width_bins_keep_coordinates(tmp_path, start_offset):
    edges = np.array([712, 1838219, 2955412, 2955999])
    frame = pd.DataFrame({"cell_id": "a", "chr": "1", "start": edges[:-1] + 1, "end": edges[1:], "reads": 5})
    assert_cohort_matches_frame(
        read_test_cohort(write_frame(frame.assign(start=frame["start"] - start_offset), tmp_path / "t.tsv")),
        frame,
        tracks=(),
    )


def test_single_cell_with_single_bin_is_read(tmp_path):
    assert_cohort_matches_frame(read_test_cohort(write_frame(FRAME[:1], tmp_path / "t.tsv")), FRAME[:1])


def test_contigs_are_sorted_in_natural_order(tmp_path):
    names = ["2L", "2R", "10", "X", "scaffold_7", "scaffold_12", "chrM"]
    frame = pd.DataFrame({"cell_id": "a", "chr": sorted(names), "start": 1, "end": 1000, "reads": 1})
    assert read_test_cohort(write_frame(frame, tmp_path / "t.tsv")).bins.contig.tolist() == names


def test_missing_value_affects_only_its_entry(tmp_path):
    frame = FRAME.astype({"reads": float})
    frame.loc[5, "reads"] = np.nan
    frame.loc[frame["start"] == 1, "gc"] = np.nan
    assert_cohort_matches_frame(
        read_test_cohort(write_frame(frame.fillna({"gc": -1}), tmp_path / "t.tsv", na_rep="NA")), frame
    )


@pytest.mark.parametrize(("first_count", "expected_value"), [(3, 0), (0, np.nan)])
def test_absent_row_is_zero_only_in_file_without_zeros(tmp_path, first_count, expected_value):
    frame = FRAME.astype({"reads": float})
    frame.loc[[0, 20], "reads"] = first_count, expected_value
    assert_cohort_matches_frame(read_test_cohort(write_frame(frame.drop(20), tmp_path / "t.tsv")), frame)


@pytest.mark.parametrize("file_name", ["t.tsv", "t.parquet"])
@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (FRAME.drop(columns="reads"), "no column named reads"),
        (FRAME.drop(columns=["reads", "cell_id"]), "no column named reads"),
        (FRAME.drop(columns="chr"), "no column named chr"),
        (FRAME.drop(columns="cell_id"), "no cell_id column"),
        (FRAME[:0], "no rows"),
        (FRAME.assign(reads="many"), "many"),
        (pd.concat([FRAME, FRAME[17:18]]), "cell NA and bin 1:500001 are repeated"),
        (FRAME.assign(reads=-0.3), "007 has -0.3 in bin 1:1.*log ratios"),
        (FRAME.assign(reads=np.inf), "not a finite number"),
        (FRAME.assign(start=FRAME["start"].where(FRAME.index != 3)), "a row has no start"),
        (FRAME.assign(cell_id=FRAME["cell_id"].where(FRAME.index != 3)), "has no cell_id"),
        (FRAME.assign(end=7), "ends before it starts"),
        (FRAME.assign(gc=FRAME["gc"].where(FRAME.index != 3, 45)), "all fractions or all percentages"),
    ],
)
def test_invalid_input_error_names_file_and_reason(tmp_path, file_name, frame, message):
    with pytest.raises(CopymixError, match=f"{file_name}.*{message}"):
        read_test_cohort(write_frame(frame, tmp_path / file_name))


def test_negative_values_are_read_when_allowed(tmp_path):
    frame = FRAME.assign(reads=FRAME["reads"] - 50.5)
    assert_cohort_matches_frame(read_test_cohort(write_frame(frame, tmp_path / "t.tsv"), allow_negative=True), frame)


@pytest.mark.parametrize(("module", "limit_name"), [(cohort_builder, "MAX_CELL_COUNT"), (bin_index, "MAX_BIN_COUNT")])
def test_cell_and_bin_limits_are_enforced(tmp_path, monkeypatch, module, limit_name):
    monkeypatch.setattr(module, limit_name, 2)
    with pytest.raises(CopymixError, match="limit of 2"):
        read_test_cohort(write_frame(FRAME, tmp_path / "t.tsv"))


@pytest.mark.parametrize("file_name", ["t.tsv", "t.csv.gz", "t.parquet"])
def test_checksum_covers_stored_bytes_of_file_and_standard_input(tmp_path, monkeypatch, file_name):
    path = write_frame(FRAME, tmp_path / file_name)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    for cohort in read_test_cohort(path), read_test_cohort(Path("-")):
        assert_cohort_matches_frame(cohort, FRAME)
        assert cohort.sources[0].checksum == "xxh3:" + xxhash.xxh3_64_hexdigest(path.read_bytes())


def test_data_frames_are_read_like_files():
    assert_cohort_matches_frame(
        read_cohort_from_frame(FRAME.set_index("cell_id").sample(frac=1, random_state=0)), FRAME
    )
    assert_cohort_matches_frame(read_cohort_from_frame(FRAME.replace({"chr": {"1": 1}})), FRAME)
    assert_cohort_matches_frame(
        read_cohort_from_frame(pa.table(FRAME.astype({"cell_id": "category"}))[:16]), FRAME[:16]
    )
    assert_cohort_matches_frame(read_cohort_from_frame(pivot_to_wide_frame(FRAME)), FRAME, tracks=())


@pytest.mark.parametrize("sort_columns", [["cell_id"], ["chr", "start"]])
def test_streamed_blocks_concatenate_to_full_cohort(tmp_path, monkeypatch, sort_columns):
    monkeypatch.setattr(text_table, "BLOCK_BYTES", 1)
    monkeypatch.setattr(reader, "MIN_STREAMING_BYTES", 0)
    for module in reader, streaming:
        monkeypatch.setattr(module, "VALUES_PER_BLOCK", 500)
    frame = create_long_frame([f"c{index:02}" for index in range(40)], bins_per_contig=20).drop([0, 900])
    path = write_frame(frame.sort_values(sort_columns), tmp_path / "t.tsv")
    blocks = list(stream_cohort([path], Executor(2)))
    expected = read_test_cohort(path)
    assert max(len(block.cells) for block in blocks) < 12
    assert np.concatenate([block.cells for block in blocks]).tolist() == expected.cells.tolist()
    np.testing.assert_array_equal(np.concatenate([block.reads for block in blocks]), expected.reads)


def test_states_are_read_from_long_and_wide_tables(tmp_path):
    frame = FRAME.assign(state=FRAME["reads"] % 5 + 1).drop(20)
    clone_frame = frame.rename(columns={"cell_id": "clone"})
    for table in frame, clone_frame, pivot_to_wide_frame(frame, "state"):
        cohort = read_state_matrix(write_frame(table, tmp_path / "t.tsv"))
        assert_cohort_matches_frame(cohort, frame, tracks=list(cohort.tracks), value_column="state")


@pytest.mark.parametrize("start_offset", [0, 1])
def test_segments_are_split_at_all_breakpoints(tmp_path, start_offset):
    rows = [("A", 1, 300, 2), ("A", 301, 900, 3), ("B", 1, 500, 1), ("B", 501, 800, 4)]
    frame = pd.DataFrame(rows, columns=["clone", "start", "end", "state"]).assign(chr="1")
    cohort = read_state_matrix(write_frame(frame.assign(start=frame["start"] - start_offset), tmp_path / "t.tsv"))
    assert (cohort.bins.start.tolist(), cohort.bins.end.tolist()) == ([1, 301, 501, 801], [300, 500, 800, 900])
    np.testing.assert_array_equal(cohort.reads, [[2, 3, 3, 3], [1, 1, 4, np.nan]])


@pytest.mark.parametrize(
    ("columns", "message"), [({"state": 3, "cor.gc": 1.0}, "3 means two copies"), ({"state": 1.5}, "whole")]
)
def test_categorical_and_non_integer_states_are_rejected(tmp_path, columns, message):
    with pytest.raises(CopymixError, match=message):
        read_state_matrix(write_frame(FRAME.assign(**columns), tmp_path / "t.tsv"))
