"""Rasterize one region of a heatmap to color indices, with -1 for no data. Axes: P pixels."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from copymix_cli.core.arrays import get_row_blocks
from copymix_cli.core.data import Bins, FloatArray, IntArray
from copymix_cli.core.result import Fit
from copymix_cli.report import palette
from copymix_cli.report.data import MIN_AMPLIFICATION_COPY_NUMBER, ReportData
from copymix_cli.report.heatmap_layout import HeatmapLayout
from copymix_cli.report.measured_baf import MeasuredBaf
from copymix_cli.report.region import Region

IMAGE_WIDTH_PIXELS = 1700  # about 300 per inch
AMPLIFICATION_RADIUS_PIXELS = 2  # on each side of an amplified bin's midpoint, so that a single bin is visible


def rasterize_measured_copy_number(report_data: ReportData, layout: HeatmapLayout, region: Region) -> IntArray:
    """Return [rows, P] indices into `palette.STATE_COLORS` for the cells' measured copy number."""
    column_indices = _map_pixels_to_spans(report_data, layout.columns.spans, region)
    has_data = _map_pixels_to_unmasked_bins(report_data, region) >= 0
    return np.where(has_data, palette.get_state_color_indices(layout.copy_number)[:, column_indices], -1)


def rasterize_calls(report_data: ReportData, layout: HeatmapLayout, region: Region) -> tuple[IntArray, int]:
    """Return [rows, P] indices into `palette.STATE_COLORS` for the cells' calls, and the count of uncalled cells.

    Uncalled cells show their measured copy number, and are counted only if they have any in `region`.
    """
    cell_indices, bin_indices = layout.cells.index.to_numpy(), _map_pixels_to_unmasked_bins(report_data, region)
    fit = _filter_cell_segments(report_data.fit, cell_indices)
    midpoints = np.mean(report_data.axis.get_span_edges(report_data.bins), axis=0)
    midpoint_pixels = np.floor((midpoints - region[0]) * IMAGE_WIDTH_PIXELS / (region[1] - region[0])).astype(int)
    is_in_region = (midpoint_pixels >= 0) & (midpoint_pixels < IMAGE_WIDTH_PIXELS)
    color_indices = np.empty((len(cell_indices), IMAGE_WIDTH_PIXELS), np.int8)
    has_calls = np.empty(len(cell_indices), bool)
    for block in get_row_blocks(len(cell_indices), len(report_data.bins)):
        states = fit.cell_matrix(cell_indices[block])
        pixel_states = states[:, bin_indices]
        rows, amplified_bins = np.nonzero((states >= MIN_AMPLIFICATION_COPY_NUMBER) & is_in_region)
        for offset in range(-AMPLIFICATION_RADIUS_PIXELS, AMPLIFICATION_RADIUS_PIXELS + 1):
            pixels = (midpoint_pixels[amplified_bins] + offset).clip(0, IMAGE_WIDTH_PIXELS - 1)
            np.fmax.at(pixel_states, (rows, pixels), states[rows, amplified_bins])
        color_indices[block] = palette.get_state_color_indices(pixel_states)
        has_calls[block] = ~np.isnan(states).all(axis=1)

    image = layout.expand_to_rows(color_indices, -1)
    uncalled_rows = layout.cells["row"].to_numpy()[~has_calls]
    column_indices = _map_pixels_to_spans(report_data, layout.columns.spans, region)
    image[uncalled_rows] = palette.get_state_color_indices(layout.copy_number[uncalled_rows])[:, column_indices]
    image[:, bin_indices < 0] = -1
    return image, int((image[uncalled_rows] >= 0).any(axis=1).sum())


def rasterize_allelic_states(report_data: ReportData, layout: HeatmapLayout, region: Region) -> IntArray:
    """Return [rows, P] indices into `palette.ALLELIC_STATE_COLORS` for the cells' haplotype calls."""
    cell_indices, bin_indices = layout.cells.index.to_numpy(), _map_pixels_to_unmasked_bins(report_data, region)
    fit = _filter_cell_segments(report_data.fit, cell_indices)

    def get_pixel_states(block: slice, haplotype: str) -> FloatArray:
        return np.where(bin_indices >= 0, fit.cell_matrix(cell_indices[block], haplotype)[:, bin_indices], np.nan)

    color_blocks = [
        palette.get_allelic_color_indices(get_pixel_states(block, "a"), get_pixel_states(block, "b"))
        for block in get_row_blocks(len(cell_indices), len(report_data.bins))
    ]
    return layout.expand_to_rows(np.vstack(color_blocks), -1)


def rasterize_baf(report_data: ReportData, layout: HeatmapLayout, baf: MeasuredBaf, region: Region) -> IntArray:
    """Return [rows, P] indices into `palette.BAF_COLORS` for the `baf` of the cells of `layout`."""
    pixel_values = baf.get_bin_values(_map_pixels_to_unmasked_bins(report_data, region))
    return layout.expand_to_rows(palette.get_baf_color_indices(pixel_values), -1)


def _filter_cell_segments(fit: Fit, cell_indices: IntArray) -> Fit:
    """Return `fit` with the segments of `cell_indices` only. Indexing all cells would take longer than drawing."""
    if "cell_segments" not in fit.tables:
        return fit
    segments = fit.tables["cell_segments"]
    cell_ids = fit.tables["cells"]["cell_id"].take(cell_indices).combine_chunks()
    return replace(fit, tables=fit.tables | {"cell_segments": segments.filter(pc.is_in(segments["cell_id"], cell_ids))})


def _map_pixels_to_unmasked_bins(report_data: ReportData, region: Region) -> IntArray:
    """Return the [P] index of the first unmasked bin that each pixel overlaps; -1 if there is none."""
    unmasked_indices = np.flatnonzero(~report_data.fit.is_masked_bin)
    span_indices = _map_pixels_to_spans(report_data, report_data.bins[unmasked_indices], region)
    return np.append(unmasked_indices, -1)[span_indices]


def _map_pixels_to_spans(report_data: ReportData, spans: Bins, region: Region) -> IntArray:
    """Return the [P] index of the first of `spans` that each pixel overlaps; -1 if there is none."""
    left, right = report_data.axis.get_span_edges(spans)
    pixel_edges = np.linspace(*region, IMAGE_WIDTH_PIXELS + 1)
    span_indices = np.searchsorted(right, pixel_edges[:-1], "right")
    has_overlap = np.append(left, np.inf)[span_indices] < pixel_edges[1:]
    return np.where(has_overlap, span_indices, -1)
