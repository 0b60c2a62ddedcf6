"""Tests of matrices in either orientation."""

import numpy as np
import pytest
from bin_tables import (
    AMBIGUOUS_CELL_IDS,
    BIN_WIDTH_BASES,
    assert_cohort_matches_frame,
    create_long_frame,
    pivot_to_labelled_matrix,
    pivot_to_wide_frame,
    read_test_cohort,
    write_frame,
)

from copymix_cli.core.errors import CopymixError

FRAME = create_long_frame(AMBIGUOUS_CELL_IDS)
NON_INTEGER_FRAME = FRAME.assign(reads=FRAME["reads"] / 8)


@pytest.mark.parametrize("file_name", ["t.tsv", "t.parquet"])
@pytest.mark.parametrize("label_format", ["{chr}:{start}-{end}", "chr{chr}:{start}", "chr{chr}_{start}_{end}"])
@pytest.mark.parametrize("is_transposed", [False, True])
def test_labelled_matrix_is_read_in_both_orientations(tmp_path, file_name, label_format, is_transposed):
    matrix = pivot_to_labelled_matrix(FRAME, label_format)
    cohort = read_test_cohort(write_frame(matrix.T if is_transposed else matrix, tmp_path / file_name, index=True))
    assert_cohort_matches_frame(cohort, FRAME, tracks=())
    assert not cohort.is_corrected


@pytest.mark.parametrize("is_transposed", [False, True])
def test_r_matrix_without_row_name_header_is_read(tmp_path, is_transposed):
    matrix = pivot_to_labelled_matrix(FRAME)
    path = write_frame(
        matrix.T if is_transposed else matrix, tmp_path / "t.txt", index=True, index_label=False, sep=" "
    )
    assert_cohort_matches_frame(read_test_cohort(path), FRAME, tracks=())


def test_non_integer_ginkgo_matrix_is_marked_corrected(tmp_path):
    table = pivot_to_wide_frame(NON_INTEGER_FRAME).rename(columns={"chr": "CHR", "start": "START", "end": "END"})
    cohort = read_test_cohort(write_frame(table, tmp_path / "S"))
    assert_cohort_matches_frame(cohort, NON_INTEGER_FRAME, tracks=())
    assert (cohort.is_corrected, cohort.sources[0].dialect) == (True, "Ginkgo matrix, already corrected")


def test_copykit_annotation_columns_are_not_cells(tmp_path):
    annotations = FRAME[["chr", "start", "gc"]].drop_duplicates().assign(width=1, strand="*", abspos=7, arm="p")
    table = (
        pivot_to_wide_frame(NON_INTEGER_FRAME)
        .merge(annotations)
        .rename(columns={"chr": "seqnames", "gc": "gc_content"})
    )
    cohort = read_test_cohort(write_frame(table, tmp_path / "t.csv", index=True))
    assert_cohort_matches_frame(cohort, NON_INTEGER_FRAME, tracks=["gc"])
    assert cohort.is_corrected


def test_varbin_ends_are_inferred_from_starts(tmp_path):
    table = pivot_to_wide_frame(NON_INTEGER_FRAME).rename(
        columns={"chr": "chrom", "start": "chrompos", "end": "abspos"}
    )
    assert_cohort_matches_frame(
        read_test_cohort(write_frame(table, tmp_path / "uber.bin.txt")), NON_INTEGER_FRAME, tracks=()
    )


def test_matrix_without_coordinates_is_rejected(tmp_path):
    with pytest.raises(CopymixError, match="no chr and start columns"):
        read_test_cohort(write_frame(pivot_to_wide_frame(FRAME).iloc[:, 3:], tmp_path / "data"))


def test_duplicate_cell_columns_are_rejected(tmp_path):
    with pytest.raises(CopymixError, match="two columns are named NA"):
        read_test_cohort(write_frame(pivot_to_wide_frame(FRAME).rename(columns={"007": "NA"}), tmp_path / "t.tsv"))


@pytest.mark.parametrize(("column_name", "source_column"), [("START", "end"), ("END", "end"), ("START", "start")])
def test_ginkgo_starts_are_inferred_from_bin_ends(tmp_path, column_name, source_column):
    frame = FRAME.assign(
        start=FRAME["start"].replace(BIN_WIDTH_BASES + 1, 701), end=FRAME["end"].replace(BIN_WIDTH_BASES, 700)
    )
    frame = frame if column_name == "END" else FRAME
    table = pivot_to_wide_frame(frame).drop(columns=["start", "end"]).rename(columns={"chr": "CHR"})
    table.insert(1, column_name, pivot_to_wide_frame(frame)[source_column])
    assert_cohort_matches_frame(read_test_cohort(write_frame(table, tmp_path / "data")), frame, tracks=())


def test_qdnaseq_annotations_are_skipped_and_filters_are_applied(tmp_path):
    tracks = FRAME[["chr", "start", "gc", "map"]].drop_duplicates()
    table = (
        pivot_to_wide_frame(FRAME).merge(tracks.assign(gc=tracks["gc"] * 100)).rename(columns={"map": "mappability"})
    )
    table.insert(0, "feature", table["chr"] + ":" + table["start"].astype(str))
    table = table.assign(
        bases=np.where(table["chr"] == "2", 61.5, 100), blacklist=0, residual=-0.01, use=table["start"] > 1
    )
    cohort = read_test_cohort(write_frame(table.rename(columns={"chr": "chromosome"}), tmp_path / "t.tsv"))
    assert_cohort_matches_frame(
        cohort, FRAME.assign(reads=FRAME["reads"].where((FRAME["start"] > 1) & (FRAME["chr"] != "2")))
    )


def test_featurecounts_cell_ids_come_from_bam_names(tmp_path):
    table = pivot_to_wide_frame(FRAME.assign(cell_id="run/bams/" + FRAME["cell_id"] + ".bam"))
    table.insert(0, "Geneid", "bin")
    table.insert(4, "Strand", "+")
    table.insert(5, "Length", BIN_WIDTH_BASES)
    rows = table.rename(columns={"chr": "Chr", "start": "Start", "end": "End"}).to_csv(sep="\t", index=False)
    (tmp_path / "t.txt").write_text(f'# Program:featureCounts v2.0.3; Command:"featureCounts" "-F" "SAF"\n{rows}')
    assert_cohort_matches_frame(read_test_cohort(tmp_path / "t.txt"), FRAME, tracks=())


def test_varbin_position_column_is_zero_based_start(tmp_path):
    table = pivot_to_wide_frame(FRAME).rename(columns={"start": "position", "end": "abs_position"})
    assert_cohort_matches_frame(
        read_test_cohort(write_frame(table.assign(position=table["position"] - 1), tmp_path / "t.txt")),
        FRAME,
        tracks=(),
    )


def test_alleloscope_half_counts_are_raw_counts(tmp_path):
    frame = FRAME.assign(reads=FRAME["reads"] / 2)
    end_labels = frame["end"].map({500_000: "5e+05", 1_000_000: "1e+06", 1_500_000: "1500000", 2_000_000: "2e+06"})
    labels = "chr" + frame["chr"] + "-" + frame["start"].astype(str) + "-" + end_labels
    matrix = frame.assign(bin=labels).pivot(index="bin", columns="cell_id", values="reads")
    cohort = read_test_cohort(write_frame(matrix, tmp_path / "tumor.txt", index=True, index_label=False))
    assert_cohort_matches_frame(cohort, frame, tracks=())
    assert (cohort.has_integer_counts, cohort.is_corrected) == (True, False)
