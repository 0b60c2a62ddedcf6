"""The order, subsampling and default smoothing of the heatmap's rows."""

import numpy as np
import pytest
from fit_factories import make_fit, make_three_clone_fit, make_uniform_bins, replace_columns
from subclone_fits import SUBCLONE_FIT

from copymix_cli.report.data import ReportData
from copymix_cli.report.genome_axis import PooledBins
from copymix_cli.report.heatmap_layout import build_heatmap_layout, choose_smoothing_bin_count

FIT = make_three_clone_fit()


def build_layout(fit, max_row_count):
    """Return the heatmap layout of `fit`, with one column for each bin."""
    report_data = ReportData.from_fit(fit)
    columns = PooledBins.from_bins(report_data.bins, len(report_data.bins))
    return build_heatmap_layout(report_data, columns, max_row_count)


def test_rows_are_in_tree_order_and_contain_their_cells_copies():
    heatmap = build_layout(FIT, max_row_count=100)
    assert heatmap.group_row_ranges == {"C2": (0, 10), "C1": (10, 22), "C3": (22, 28), "noisy": (29, 31)}
    np.testing.assert_array_equal(heatmap.copy_number[heatmap.cells["row"]], FIT.copy[heatmap.cells.index])
    assert np.isnan(heatmap.copy_number[28]).all()


def test_subsampling_keeps_a_minimum_of_rows_for_rare_clones():
    fit = make_fit(FIT.profile_matrix(), FIT.bin_intervals, [0] * 5000 + [1] * 12 + [2] * 3)
    heatmap = build_layout(fit, max_row_count=200)
    assert heatmap.cells["group"].value_counts().to_dict() == {"C1": 199, "C2": 10, "C3": 3}


def test_shallow_cells_do_not_count_towards_the_row_limit():
    fit = make_fit(FIT.profile_matrix()[:1], FIT.bin_intervals, [0] * 90 + [-1] * 900)
    fit = replace_columns(fit, "cells", status=["assigned"] * 90 + ["shallow"] * 900)
    heatmap = build_layout(fit, max_row_count=100)
    assert heatmap.cells["group"].value_counts().to_dict() == {"C1": 90, "shallow": 10}


def test_subclone_row_ranges_include_their_descendants():
    heatmap = build_layout(SUBCLONE_FIT, max_row_count=100)
    cell_rows = heatmap.cells["row"].sort_index()
    cells_by_subclone = {"x.1": range(4, 10), "inner": range(7, 10)}
    expected_rows = {name: sorted(cell_rows[list(cells)]) for name, cells in cells_by_subclone.items()}
    assert {name: list(range(*limits)) for name, limits in heatmap.subclone_row_ranges.items()} == expected_rows


@pytest.mark.parametrize(("noise_sd", "expected_bin_count"), [(0.1, 1), (0.95, 4), (5, 10)])
def test_smoothing_increases_with_noise_but_leaves_150_columns(noise_sd, expected_bin_count):
    fit = make_fit(np.full((1, 1500), 2.0), make_uniform_bins({"1": 1500}), [0] * 9, noise=noise_sd)
    assert choose_smoothing_bin_count(ReportData.from_fit(fit)) == expected_bin_count
