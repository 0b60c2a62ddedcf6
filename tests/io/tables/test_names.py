"""Tests of Unicode variants and missing-value markers in the tables that list cells."""

import numpy as np
import pandas as pd
import pytest
from bin_tables import write_frame

from copymix_cli.core.errors import CopymixError
from copymix_cli.io.cell_metadata import read_clone_constraints, read_metadata
from copymix_cli.io.cell_metrics import read_flagged_cells, resolve_flagged_cells
from copymix_cli.io.tables.reader import read_cell_ids

CELLS = np.array(["NA", "-1", "cell 1", "cell-2", "\xe9"])
EDITED_CELLS = ["NA\xa0", "\u200b-1", "cell\xa01", "cell\u20112", "e\u0301"]


@pytest.fixture(params=["sheet.tsv", "sheet.parquet"])
def write_sheet(request, tmp_path):
    """Return a function that writes its keyword arguments as columns beside EDITED_CELLS, and returns the path."""
    return lambda **columns: write_frame(pd.DataFrame({"cell_id": EDITED_CELLS} | columns), tmp_path / request.param)


@pytest.mark.parametrize("marker", ["NA", "<NA>", "#N/A", "NaN", "none", ".", "-1", "-1.0", "\u22121", "Unassigned"])
def test_missing_value_marker_is_unlabelled(write_sheet, marker):
    path = write_sheet(clone=["0", marker, "c0", "NA1", "-10"])
    assert read_clone_constraints(path, CELLS).tolist() == ["0", "", "c0", "NA1", "-10"]


def test_copykit_noise_cluster_is_unlabelled(write_sheet):
    path = write_sheet(subclones=["c1", "c0", "c1", "c2", "c0"])
    assert read_clone_constraints(path, CELLS).tolist() == ["c1", "", "c1", "c2", ""]


def test_unicode_variants_of_label_are_one_clone(write_sheet):
    path = write_sheet(clone=["\xe9 1", "\xe9\xa01", "e\u0301 1", "\xe9 \u202f1", " \xe9 1\u200b"])
    assert read_clone_constraints(path, CELLS).tolist() == ["\xe9 1"] * 5


def test_exact_cell_name_takes_precedence(write_sheet):
    cells = ["a b", "a\xa0b"]
    assert read_clone_constraints(write_sheet(cell_id=cells, clone=["x", "y"]), np.array(cells)).tolist() == ["x", "y"]


def test_conflicting_labels_for_unicode_variants_are_rejected(write_sheet):
    with pytest.raises(CopymixError, match="cell cell 1 is labelled both 'x' and 'y'"):
        read_clone_constraints(write_sheet(cell_id=["cell 1", "cell\xa01"], clone=["x", "y"]), CELLS)


def test_metadata_resolves_cells_and_samples(write_sheet):
    metadata = read_metadata(write_sheet(sample=["s 1", "s\xa01", "NA", "", "s2"], day=[1, 2, 3, 4, 5]), CELLS)
    assert metadata.samples.tolist() == ["s 1", "s 1", "", "", "s2"]
    assert metadata.columns["day"].values.to_pylist() == [1, 2, 3, 4, 5]


def test_metrics_resolve_cells_and_accept_missing_flags(write_sheet):
    flagged_cells = read_flagged_cells(write_sheet(is_control=["TRUE", "<NA>", "TRUE", "TRUE", "None"]))
    assert set(resolve_flagged_cells(flagged_cells, CELLS)) == {"NA", "cell 1", "cell-2"}


def test_cell_list_is_normalized(write_sheet):
    assert read_cell_ids(write_sheet()) == CELLS.tolist()
