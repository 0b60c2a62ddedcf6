"""Tests of the AnnData reader."""

import anndata
import numpy as np
import pytest
from bin_tables import (
    AMBIGUOUS_CELL_IDS,
    assert_cohort_matches_frame,
    create_long_frame,
    pivot_to_labelled_matrix,
    read_test_cohort,
)
from scipy import sparse

from copymix_cli.core.errors import CopymixError
from copymix_cli.io.counts.reader import read_state_matrix

FRAME = create_long_frame(AMBIGUOUS_CELL_IDS)


@pytest.mark.parametrize("matrix_type", [np.array, sparse.csr_matrix])
@pytest.mark.parametrize("has_coordinate_columns", [True, False])
def test_reads_states_and_samples_are_read(tmp_path, matrix_type, has_coordinate_columns):
    matrix = pivot_to_labelled_matrix(FRAME)
    data = anndata.AnnData(matrix, layers={"state": matrix % 7})
    data.X, data.obs["sample_id"] = matrix_type(matrix.to_numpy()), "S"
    if has_coordinate_columns:
        data.var = data.var.index.to_series().str.extract(r"(?P<chr>.*):(?P<start>.*)-(?P<end>.*)")
    data.write_h5ad(tmp_path / "t.h5ad")
    cohort = read_test_cohort(tmp_path / "t.h5ad")
    assert_cohort_matches_frame(cohort, FRAME, tracks=())
    assert set(cohort.samples) == {"S"}
    assert_cohort_matches_frame(
        read_state_matrix(tmp_path / "t.h5ad"), FRAME.assign(reads=FRAME["reads"] % 7), tracks=()
    )


@pytest.mark.parametrize(
    ("layers", "uns", "content"),
    [
        (["alleleA", "alleleB", "copy"], {}, "SIGNALS"),
        (["is_gain", "is_loss"], {}, "MEDICC2"),
        ([], {"log1p": {"base": 2}}, "log"),
    ],
)
def test_non_depth_x_is_rejected_unless_reads_layer_exists(tmp_path, layers, uns, content):
    matrix = pivot_to_labelled_matrix(FRAME)
    data = anndata.AnnData(matrix % 7, layers=dict.fromkeys(layers, matrix % 3), uns=uns)
    data.write_h5ad(tmp_path / "t.h5ad")
    with pytest.raises(CopymixError, match=f"X holds .*{content}"):
        read_test_cohort(tmp_path / "t.h5ad")
    data.layers["reads"] = matrix
    data.write_h5ad(tmp_path / "t.h5ad")
    cohort = read_test_cohort(tmp_path / "t.h5ad")
    assert_cohort_matches_frame(cohort, FRAME, tracks=())
    assert cohort.sources[0].dialect == "scgenome AnnData, layers/reads"
