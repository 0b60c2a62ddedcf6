"""Conversion of a segment table to a matrix."""

import numpy as np
import pyarrow as pa
from subclone_fits import CELL_STATES, CELL_STATES_B, SUBCLONE_FIT

from copymix_cli.core import segment_table


def test_matrix_is_independent_of_row_order_chunks_and_batches(monkeypatch):
    monkeypatch.setattr(segment_table, "SEGMENT_BATCH_SIZE", 7)
    table = SUBCLONE_FIT.tables["cell_segments"]
    shuffled = table.take(np.random.default_rng(0).permutation(table.num_rows))
    chunked = pa.concat_tables([shuffled[:20], shuffled[20:]])
    segments = segment_table.SegmentTable(chunked, "cell_id", SUBCLONE_FIT.bin_intervals)
    rows, is_usable = [9, 14, 0, 9, 13], ~SUBCLONE_FIT.is_masked_bin
    for column, expected in {"state": CELL_STATES, "b": CELL_STATES_B}.items():
        actual = segments.to_matrix(SUBCLONE_FIT.cells.cell_id[rows], column)
        np.testing.assert_array_equal(actual[:, is_usable], expected[rows][:, is_usable])
