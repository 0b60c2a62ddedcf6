"""Tests of the classification of values as counts, ratios, copy-number calls or logarithms."""

import numpy as np
import pytest
from bin_tables import pivot_to_wide_frame, read_test_cohort, write_frame
from cohorts import PROFILE_A, PROFILE_B, repeat_profile, run_fit, simulate_count_table, simulate_two_clones

from copymix_cli.core.errors import CopymixError
from copymix_cli.io.counts import reader, streaming
from copymix_cli.io.tables import text_table
from copymix_cli.runtime.executor import Executor

COUNTS = simulate_two_clones()
RATIOS = COUNTS.assign(reads=COUNTS.reads / COUNTS.groupby("cell_id").reads.transform("mean"))
STATES = np.vstack([repeat_profile(PROFILE_A), repeat_profile(PROFILE_B)]).ravel()


def add_half_counts(frame, row_indices):
    """Return `frame` with 0.5 added to the reads at `row_indices`."""
    return frame.assign(reads=frame.reads + np.isin(frame.index, row_indices) / 2)


@pytest.mark.parametrize("convert_layout", [lambda frame: frame, pivot_to_wide_frame], ids=["long", "wide"])
@pytest.mark.parametrize("row_indices", [[0], range(0, 4800, 100)], ids=["one", "some in every cell"])
def test_counts_with_few_non_integers_are_raw_counts(tmp_path, convert_layout, row_indices):
    cohort = read_test_cohort(write_frame(convert_layout(add_half_counts(COUNTS, row_indices)), tmp_path / "t.tsv"))
    assert (cohort.has_integer_counts, cohort.is_corrected, len(cohort.cells)) == (True, False, 20)


def test_single_non_integer_does_not_change_fit():
    frame = simulate_count_table(
        {"a": repeat_profile(PROFILE_A) * np.geomspace(0.1, 4, 10)[:, None], "b": repeat_profile(PROFILE_B)}
    )
    expected = run_fit(frame).cells[["clone", "status"]]
    actual = run_fit(add_half_counts(frame, [0])).cells[["clone", "status"]]
    assert actual.equals(expected)


@pytest.mark.parametrize("values", [RATIOS.reads, RATIOS.reads.round(1), np.where(STATES == 3, 2.9, STATES)])
def test_ratios_and_segment_means_are_not_counts(tmp_path, values):
    frame = COUNTS.assign(reads=values)
    long_cohort = read_test_cohort(write_frame(frame, tmp_path / "long.tsv"))
    wide_cohort = read_test_cohort(write_frame(pivot_to_wide_frame(frame), tmp_path / "wide.tsv"))
    assert (long_cohort.has_integer_counts, long_cohort.is_corrected) == (False, False)
    assert (wide_cohort.has_integer_counts, wide_cohort.is_corrected) == (False, True)
    assert len(wide_cohort.cells) == 20


@pytest.mark.parametrize(
    ("frame", "annotation_values"),
    [(COUNTS, np.full(240, 0.01)), (COUNTS, np.r_[0.4, 0.9, np.ones(238)]), (RATIOS, np.arange(240))],
)
def test_column_of_minority_value_type_is_dropped_with_warning(tmp_path, caplog, frame, annotation_values):
    expected = read_test_cohort(write_frame(pivot_to_wide_frame(frame), tmp_path / "expected.tsv"))
    cohort = read_test_cohort(
        write_frame(pivot_to_wide_frame(frame).assign(extra=annotation_values), tmp_path / "t.tsv")
    )
    np.testing.assert_array_equal(cohort.reads, expected.reads)
    assert (cohort.has_integer_counts, cohort.is_corrected) == (expected.has_integer_counts, expected.is_corrected)
    assert "not taken for cells: extra" in caplog.text


def test_matrix_mixing_counts_and_ratios_is_rejected(tmp_path):
    mixed = COUNTS.assign(reads=RATIOS.reads.where(COUNTS.cell_id < "b", COUNTS.reads))
    with pytest.raises(CopymixError, match="a00 holds fractions and b00 whole counts"):
        read_test_cohort(write_frame(pivot_to_wide_frame(mixed), tmp_path / "t.tsv"))


@pytest.mark.parametrize(("minority", "majority", "is_count_data"), [(RATIOS, COUNTS, True), (COUNTS, RATIOS, False)])
@pytest.mark.parametrize("file_count", [1, 2])
def test_streamed_blocks_use_majority_value_type(tmp_path, monkeypatch, minority, majority, is_count_data, file_count):
    monkeypatch.setattr(text_table, "BLOCK_BYTES", 1)
    monkeypatch.setattr(reader, "MIN_STREAMING_BYTES", 0)
    monkeypatch.setattr(streaming, "VALUES_PER_BLOCK", 300)
    frame = majority.assign(reads=minority.reads.where(majority.cell_id < "a04", majority.reads))
    parts = [frame] if file_count == 1 else [frame[: 4 * 240], frame[4 * 240 :]]
    paths = [write_frame(part, tmp_path / f"{index}.tsv") for index, part in enumerate(parts)]
    block_flags = [block.has_integer_counts for block in reader.stream_cohort(paths, Executor())]
    assert len(block_flags) > 5
    assert set(block_flags) == {is_count_data} == {read_test_cohort(*paths).has_integer_counts}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (STATES, "copy-number calls"),
        (np.log2(RATIOS.reads + 1).round(3), "logarithms"),
        (np.log1p(RATIOS.reads * 40), "logarithms"),
        (np.log1p(RATIOS.reads / RATIOS.groupby("cell_id").reads.transform("median")), "logarithms"),
        (np.log2(COUNTS.reads).round(3), "logarithms"),
    ],
)
def test_copy_number_calls_and_logarithms_are_rejected(tmp_path, values, message):
    with pytest.raises(CopymixError, match=f"t.tsv.*{message}"):
        read_test_cohort(write_frame(pivot_to_wide_frame(COUNTS.assign(reads=values)), tmp_path / "t.tsv"))


def test_low_depth_counts_are_not_classified_as_calls(tmp_path):
    frame = simulate_count_table({"a": repeat_profile(PROFILE_A)}, reads_per_copy=0.5)
    assert read_test_cohort(write_frame(frame, tmp_path / "t.tsv")).has_integer_counts
