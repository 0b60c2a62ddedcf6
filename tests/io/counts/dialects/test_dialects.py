"""Tests of behaviour that several dialects have in common."""

import anndata
import numpy as np
from bin_tables import (
    AMBIGUOUS_CELL_IDS,
    assert_cohort_matches_frame,
    create_long_frame,
    format_wig,
    read_test_cohort,
    write_frame,
)

from copymix_cli.io.counts.reader import read_state_matrix

FRAME = create_long_frame(AMBIGUOUS_CELL_IDS)


def test_single_cell_file_name_is_cell_id(tmp_path):
    for cell, rows in FRAME.groupby("cell_id"):
        (tmp_path / f"{cell}.wig").write_text(f"track type=wiggle_0 name={cell}\n" + format_wig(rows, "reads"))
        write_frame(rows.drop(columns="cell_id").rename(columns={"chr": "space"}), tmp_path / f"{cell}.tsv")
    for track in "gc", "map":
        (tmp_path / track).write_text(format_wig(FRAME, track))
    assert_cohort_matches_frame(
        read_test_cohort(*tmp_path.glob("*.wig"), gc_wig=tmp_path / "gc", map_wig=tmp_path / "map"), FRAME
    )
    assert_cohort_matches_frame(read_test_cohort(*tmp_path.glob("*.tsv")), FRAME)


def test_dlp_state_of_failed_cell_is_missing(tmp_path):
    frame = FRAME.assign(copy=1.0, state=np.where(FRAME["cell_id"] == "007", -1, 3))
    matrix = frame.assign(bin=frame["chr"] + ":" + frame["start"].astype(str)).pivot(index="cell_id", columns="bin")
    anndata.AnnData(matrix["reads"], layers={"state": matrix["state"]}).write_h5ad(tmp_path / "t.h5ad")
    for path in (write_frame(frame, tmp_path / "reads.csv"), tmp_path / "t.h5ad"):
        states = read_state_matrix(path)
        assert np.isnan(states.reads[0]).all()
        assert (states.reads[1:] == 3).all()
