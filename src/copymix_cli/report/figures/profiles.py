"""The figures of copy number along the genome, for each clone or for single cells. Axes: M bins."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from copymix_cli.core.data import BoolArray, FloatArray
from copymix_cli.core.result import compute_b_fraction
from copymix_cli.report import palette
from copymix_cli.report.data import ReportData, format_count
from copymix_cli.report.figures import drawing
from copymix_cli.report.genome_axis import PooledBins
from copymix_cli.report.measured_baf import MeasuredBaf
from copymix_cli.report.view import ReportView

MAX_POINT_COUNT = 1600  # about one per pixel; more bins are pooled
MAX_LARGE_MARKER_COUNT = 200  # with more bins in the region, large markers would overlap
TOTAL_PANEL_HEIGHT_INCHES = 0.9
ALLELE_PANEL_HEIGHT_INCHES = 0.65
VERTICAL_MARGIN_INCHES = 1  # for the legend and the genome axis
PLOT_WIDTH_INCHES = drawing.FIGURE_WIDTH_INCHES - 0.5  # without the y axis
MIN_Y_RANGE_COPY_NUMBER = 3  # a diploid profile still shows where a gain would be
MAX_UNCLIPPED_COPY_NUMBER = 11  # a rare state above it is clipped and labelled, or it would flatten the profile
MAX_CLIPPED_BIN_FRACTION = 0.05  # of the bins in the region
Y_LIMIT_FACTOR = 1.12  # headroom for the measured values, which scatter about the highest state
ALLELE_OFFSETS = (0.1, -0.1)  # copies, so that equal alleles do not overlap
CLONE_BAND_COLOR = "#F6C667"


@dataclass(frozen=True)
class ProfilePanel:
    """The data to plot for one clone or cell."""

    title: str
    copy_number: FloatArray  # [M] measured
    states: FloatArray  # [M] called
    allele_states: dict[str, FloatArray] = field(default_factory=dict)  # [M] by allele column
    clone_states: FloatArray | None = None  # [M] of a cell's clone, drawn as a band behind `states`
    baf: MeasuredBaf | None = None  # of one cell


def plot_clone_profiles(report_data: ReportData, view: ReportView) -> Figure:
    """Return a figure with the pseudobulk copy number and the calls of each clone."""
    copy_number = report_data.get_profile_matrix("copy")
    allele_matrices = {allele: report_data.get_profile_matrix(allele) for allele in report_data.allele_column_names}
    panels = []
    for index, clone in enumerate(report_data.clone_names):
        allele_states = {allele: matrix[index] for allele, matrix in allele_matrices.items()}
        states = report_data.clone_states[index]
        panels.append(ProfilePanel(report_data.format_clone_caption(clone), copy_number[index], states, allele_states))
    legend = {"Pooled cells": palette.POINT_COLOR, "Called copy number": palette.FOREGROUND_COLOR}
    return _plot_panels(report_data, view, panels, legend)


def plot_cell_profiles(report_data: ReportData, view: ReportView) -> Figure:
    """Return a figure with the measured copy number and the calls of each of `view.cell_indices`."""
    legend = {"Measured": palette.POINT_COLOR}
    if report_data.has_cell_calls:
        legend["The cell's calls"] = palette.FOREGROUND_COLOR
    legend["The clone's calls"] = CLONE_BAND_COLOR
    panels = [_build_cell_panel(report_data, cell_index) for cell_index in view.cell_indices]
    return _plot_panels(report_data, view, panels, legend)


def _build_cell_panel(report_data: ReportData, cell_index: int) -> ProfilePanel:
    """Return one cell's panel. An unassigned cell is compared with its nearest clone, if it has one."""
    fit, cell = report_data.fit, report_data.cells.iloc[cell_index]
    states, allele_states = np.full(len(report_data.bins), np.nan), {}
    if report_data.has_cell_calls:
        states = fit.segment_matrix("cell_segments", [cell["cell_id"]])[0]
    if fit.is_phased and not np.isnan(states).all():
        allele_states = {allele: fit.segment_matrix("cell_segments", [cell["cell_id"]], allele)[0] for allele in "ab"}
    clone = cell["clone"] or cell["nearest_clone"]
    clone_states = report_data.clone_states[report_data.clone_names.index(clone)] if pd.notna(clone) else None
    baf = MeasuredBaf.from_fit(fit, np.array([cell_index]))
    return ProfilePanel(_format_cell_title(cell), fit.copy[cell_index], states, allele_states, clone_states, baf)


def _format_cell_title(cell: pd.Series) -> str:
    """Return the name of `cell` with its clone or status, its ploidy and its read count."""
    if cell["clone"]:
        details = [f"clone {cell['clone']}"]
        if cell["subclone"] != cell["clone"]:
            details.append(f"subclone {cell['subclone']}")
    else:
        details = [cell["status"]]
        if pd.notna(cell["nearest_clone"]):
            details.append(f"nearest to {cell['nearest_clone']}")
    if pd.notna(cell.get("ploidy")):
        details.append(f"ploidy {cell['ploidy']:.2f}")
    details.append(format_count(round(cell["reads"]), "read"))
    return f"{cell['cell_id']}: {', '.join(details)}"


def _plot_panels(
    report_data: ReportData, view: ReportView, panels: list[ProfilePanel], legend: palette.Legend
) -> Figure:
    """Return a figure that stacks a plot of total copy number for each panel, and any of its alleles and its BAF."""
    heights = []
    for panel in panels:
        heights.append(TOTAL_PANEL_HEIGHT_INCHES)
        if panel.allele_states:
            heights.append(ALLELE_PANEL_HEIGHT_INCHES)
        if panel.baf:
            heights.append(ALLELE_PANEL_HEIGHT_INCHES)
    gene_label_height = drawing.measure_gene_label_height(view.gene_labels, PLOT_WIDTH_INCHES)
    figure_height = VERTICAL_MARGIN_INCHES + gene_label_height + sum(heights)
    figure = Figure((drawing.FIGURE_WIDTH_INCHES, figure_height), layout="constrained")
    subplots = iter(figure.subplots(len(heights), squeeze=False, height_ratios=heights).ravel())
    left, right = report_data.axis.get_span_edges(report_data.bins)
    is_in_region = (right > view.region[0]) & (left < view.region[1])
    for panel in panels:
        axes = next(subplots)
        y_limit = _draw_total_copy_number(axes, report_data, panel, is_in_region)
        _format_axes(axes, report_data, view, "Copies", y_limit)
        gene_label_points = drawing.POINTS_PER_INCH * gene_label_height if panel is panels[0] else 0
        axes.set_title(panel.title, loc="left", y=1, pad=2 + gene_label_points)
        if panel.allele_states:
            axes = next(subplots)
            y_limit = _draw_allele_states(axes, report_data, panel, is_in_region)
            _format_axes(axes, report_data, view, "Alleles", y_limit)
            legend |= {palette.ALLELE_LABELS[allele]: palette.ALLELE_COLORS[allele] for allele in panel.allele_states}
        if panel.baf:
            axes = next(subplots)
            _draw_baf(axes, report_data, panel.baf, panel)
            _format_axes(axes, report_data, view, "BAF", 1)
            axes.set(ylim=(-0.08, 1.08), yticks=[0, 0.5, 1])
    drawing.draw_gene_labels(figure.axes[0], view.gene_labels, view.region, PLOT_WIDTH_INCHES)
    drawing.add_legend(figure, legend)
    return figure


def _choose_y_limit(states: FloatArray) -> int:
    """Return the copy number at which to clip a plot of `states`, which are NaN where uncalled."""
    called_states = np.append(states[~np.isnan(states)], MIN_Y_RANGE_COPY_NUMBER)
    clip_threshold = max(MAX_UNCLIPPED_COPY_NUMBER, np.quantile(called_states, 1 - MAX_CLIPPED_BIN_FRACTION))
    return int(Y_LIMIT_FACTOR * called_states[called_states <= clip_threshold].max()) + 1


def _draw_total_copy_number(axes: Axes, report_data: ReportData, panel: ProfilePanel, is_in_region: BoolArray) -> int:
    """Draw measured values as points and calls as lines, and return the y limit. Clipped values become triangles."""
    axis, bins, visible_bin_count = report_data.axis, report_data.bins, int(is_in_region.sum())
    columns = PooledBins.from_bins(bins, MAX_POINT_COUNT * len(bins) // max(visible_bin_count, 1))
    midpoints = np.mean(axis.get_span_edges(columns.spans), axis=0)
    copy_number = columns.average_bins(panel.copy_number[None])[0]
    max_states = panel.states if panel.clone_states is None else np.fmax(panel.states, panel.clone_states)
    y_limit = _choose_y_limit(max_states[is_in_region])

    if panel.clone_states is not None:
        _draw_segments(axes, report_data, np.minimum(panel.clone_states, y_limit), CLONE_BAND_COLOR, line_width=3)
    is_clipped = copy_number > y_limit
    size = 3.5 if visible_bin_count > MAX_LARGE_MARKER_COUNT else 7
    axes.plot(midpoints, np.where(is_clipped, np.nan, copy_number), ".", ms=size, mew=0, color=palette.POINT_COLOR)
    axes.plot(midpoints, np.where(is_clipped, y_limit, np.nan), "^", ms=3, mew=0, color=palette.POINT_COLOR)
    _draw_segments(axes, report_data, np.where(panel.states > y_limit, np.nan, panel.states), palette.FOREGROUND_COLOR)
    for x, state in axis.find_peaks(bins, np.where(is_in_region, panel.states, 0), y_limit):
        axes.plot(x, y_limit, "^", ms=4, mew=0, color=palette.FOREGROUND_COLOR)
        axes.annotate(
            str(state), (x, y_limit), (3, 0), textcoords="offset points", va="center", size=drawing.SMALL_FONT_POINTS
        )
    return y_limit


def _draw_allele_states(axes: Axes, report_data: ReportData, panel: ProfilePanel, is_in_region: BoolArray) -> int:
    """Draw the calls of both alleles as lines, and return the y limit."""
    max_states = np.fmax.reduce(list(panel.allele_states.values()))
    y_limit = _choose_y_limit(max_states[is_in_region])
    for (allele, states), offset in zip(panel.allele_states.items(), ALLELE_OFFSETS, strict=True):
        _draw_segments(axes, report_data, np.minimum(states, y_limit) + offset, palette.ALLELE_COLORS[allele])
    return y_limit


def _draw_baf(axes: Axes, report_data: ReportData, baf: MeasuredBaf, panel: ProfilePanel) -> None:
    """Draw the measured `baf` as points, and the BAF that the calls of `panel` imply as lines."""
    midpoints, has_column = np.mean(report_data.axis.get_span_edges(report_data.bins), axis=0), baf.bin_columns >= 0
    columns = baf.bin_columns[has_column]
    x = np.bincount(columns, midpoints[has_column]) / np.bincount(columns)
    axes.plot(x, baf.values[0], ".", ms=3.5, mew=0, color=palette.POINT_COLOR)
    if panel.allele_states:
        called_baf = compute_b_fraction(np.array([panel.allele_states[allele] for allele in "ab"]))
        _draw_segments(axes, report_data, called_baf, palette.FOREGROUND_COLOR)


def _draw_segments(
    axes: Axes, report_data: ReportData, states: FloatArray, color: str, line_width: float = 0.8
) -> None:
    """Draw a horizontal line along each run of equal `states` [M]."""
    x, y = report_data.axis.get_segment_lines(report_data.bins, states)
    cap_style = "butt" if line_width > 1 else "projecting"  # caps keep short segments visible, but lengthen a band
    axes.plot(x, y, color=color, linewidth=line_width, solid_capstyle=cap_style)


def _format_axes(axes: Axes, report_data: ReportData, view: ReportView, y_label: str, y_limit: int) -> None:
    """Draw the genome axis, a dotted line at each labelled gene, and a padded y axis from 0 to `y_limit`."""
    drawing.draw_genome_axis(axes, report_data.axis, view.region, PLOT_WIDTH_INCHES, palette.MUTED_COLOR)
    for position, _ in view.gene_labels:
        axes.axvline(position, color=palette.FOREGROUND_COLOR, linewidth=0.4, linestyle=":")
    axes.set(ylabel=y_label, ylim=(-0.06 * y_limit - 0.2, 1.06 * y_limit + 0.2))
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=drawing.ROUND_TICK_STEPS, integer=True))
    axes.spines[["top", "right"]].set_visible(False)
    axes.label_outer()
