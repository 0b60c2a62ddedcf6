"""Tests of the reader for Cell Ranger DNA's cnv_data.h5."""

import h5py
import numpy as np
from bin_tables import (
    AMBIGUOUS_CELL_IDS,
    BIN_WIDTH_BASES,
    CONTIGS,
    assert_cohort_matches_frame,
    create_long_frame,
    read_test_cohort,
)

from copymix_cli.io.counts.dialects import cell_ranger

FRAME = create_long_frame(AMBIGUOUS_CELL_IDS)


def test_cell_rows_are_read_and_node_rows_are_skipped(tmp_path, monkeypatch):
    monkeypatch.setattr(cell_ranger, "CELLS_PER_CHUNK", 3)
    half_count_frame = FRAME.assign(reads=FRAME["reads"] / 2)
    with h5py.File(tmp_path / "cnv_data.h5", "w") as store:
        store["cell_barcodes"] = np.array(sorted(set(FRAME["cell_id"])), bytes)
        store["constants/chroms"], store["constants/bin_size"] = np.array(CONTIGS, bytes), BIN_WIDTH_BASES
        for contig, rows in half_count_frame.groupby("chr"):
            cell_counts = rows.pivot(index="cell_id", columns="start", values="reads")
            node_counts = cell_counts.cumsum()[1:]
            bins = rows.drop_duplicates("start")
            store[f"raw_counts/{contig}"] = np.vstack([cell_counts, node_counts])
            for name, track in {
                "gc_fraction": bins["gc"],
                "mappability": bins["map"],
                "n_fraction": bins["start"] == 1,
            }.items():
                store[f"genome_tracks/{name}/{contig}"] = track.to_numpy(float)
    cohort = read_test_cohort(tmp_path / "cnv_data.h5")
    assert_cohort_matches_frame(
        cohort, half_count_frame.assign(gc=half_count_frame["gc"].where(half_count_frame["start"] > 1))
    )
    assert (cohort.has_integer_counts, cohort.is_corrected) == (True, False)
