"""The rasterized heatmaps and the page's encoded calls match the known states of a fit."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from fit_factories import make_fit, make_uniform_bins
from subclone_fits import CELL_STATES, CELL_STATES_B, SUBCLONE_FIT

from copymix_cli.report import palette, raster
from copymix_cli.report.data import ReportData
from copymix_cli.report.genome_axis import PooledBins
from copymix_cli.report.heatmap_layout import build_heatmap_layout
from copymix_cli.report.html.call_runs import encode_cell_calls

REPORT_DATA = ReportData.from_fit(SUBCLONE_FIT)


def render_image(rasterize, report_data=REPORT_DATA):
    """Return the genome-wide image from `rasterize`, with one row per cell in the fit's order."""
    layout = build_heatmap_layout(report_data, PooledBins.from_bins(report_data.bins, raster.IMAGE_WIDTH_PIXELS), 100)
    return rasterize(report_data, layout, (0, report_data.axis.length))[layout.cells["row"].sort_index()]


def get_labels_by_bin(image, legend):
    """Return the [cells, bins] legend labels at the midpoints of the bins of SUBCLONE_FIT; "" for no data."""
    bin_count = len(REPORT_DATA.bins)
    midpoint_pixels = ((np.arange(bin_count) + 0.5) * raster.IMAGE_WIDTH_PIXELS / bin_count).astype(int)
    return np.array([*legend, ""])[image[:, midpoint_pixels]]


def rasterize_call_image(*arguments):
    return raster.rasterize_calls(*arguments)[0]


def test_cells_show_calls_and_fall_back_to_measured_copy_number():
    report_data = ReportData.from_fit(replace(SUBCLONE_FIT, copy=np.full(CELL_STATES.shape, 7, np.float16)))
    expected = np.where(CELL_STATES > 20, "20+", np.nan_to_num(CELL_STATES, nan=7).astype(int).astype(str))
    expected[:, 5] = ""
    image = render_image(rasterize_call_image, report_data)
    np.testing.assert_array_equal(get_labels_by_bin(image, palette.STATE_COLORS), expected)


def test_allelic_states_distinguish_the_haplotypes():
    labels = get_labels_by_bin(render_image(raster.rasterize_allelic_states), palette.ALLELIC_STATE_COLORS)
    expected = ["A only (LOH)", "B only (LOH)", "Balanced", "More A", "More B", "No copies"]
    assert labels[[0, 10, 0, 4, 13, 0], [60, 60, 0, 30, 0, 70]].tolist() == expected
    np.testing.assert_array_equal(labels == "", np.isnan(CELL_STATES_B))


def test_subpixel_amplification_is_widened_to_five_pixels():
    fit = make_fit(np.full((1, 9000), 2.0), make_uniform_bins({"1": 9000}), [0])
    edges = np.array([0, 4002, 4003, 9000]) * 10**6
    segments = {"cell_id": ["cell00000"] * 3, "chr": ["1"] * 3, "start": edges[:-1] + 1, "end": edges[1:]}
    fit = replace(fit, tables=fit.tables | {"cell_segments": pa.table(segments | {"state": [2, 40, 2]})})
    image = render_image(rasterize_call_image, ReportData.from_fit(fit))
    amplified_pixels = np.flatnonzero(image[0] == list(palette.STATE_COLORS).index("20+"))
    assert (amplified_pixels - 4002.5 * raster.IMAGE_WIDTH_PIXELS // 9000).tolist() == [-2, -1, 0, 1, 2]


def test_run_limit_gives_priority_to_displayed_cells():
    all_cells, displayed_cells = np.arange(15), np.array([13])
    all_runs = encode_cell_calls(REPORT_DATA, all_cells, displayed_cells, 1000)
    limited_runs = encode_cell_calls(REPORT_DATA, all_cells, displayed_cells, all_runs.run_counts[[0, 13]].sum())
    assert np.flatnonzero(limited_runs.run_counts).tolist() == [0, 13]
    states = np.repeat(all_runs.states, all_runs.stop_bins - all_runs.first_bins).reshape(14, -1)
    np.testing.assert_array_equal(np.delete(states, 5, axis=1), np.delete(CELL_STATES[:14], 5, axis=1))
