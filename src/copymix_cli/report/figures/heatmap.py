"""The heatmap figure of cells by genome position. Lengths are in inches.

From left to right, its panels are the dendrogram, the group labels, the annotation bars and the heatmap.
"""

from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from copymix_cli.core.data import IntArray
from copymix_cli.report import palette, raster
from copymix_cli.report.data import ReportData, format_count
from copymix_cli.report.dendrogram import Dendrogram
from copymix_cli.report.figures import drawing
from copymix_cli.report.figures.drawing import (
    FIGURE_WIDTH_INCHES,
    LABEL_PADDING_INCHES,
    LINE_HEIGHT_INCHES,
    SMALL_FONT_POINTS,
    TINY_FONT_POINTS,
    measure_text_width,
    truncate_label,
)
from copymix_cli.report.figures.legend import LegendEntry, LegendLayout, TitledLegend, make_legend_entries
from copymix_cli.report.figures.tree import draw_branches
from copymix_cli.report.genome_axis import PooledBins
from copymix_cli.report.heatmap_layout import HeatmapLayout, build_heatmap_layout, choose_smoothing_bin_count
from copymix_cli.report.measured_baf import MeasuredBaf
from copymix_cli.report.view import ReportView

MAX_ROW_COUNT = 1200  # about one per pixel at the maximum height
MIN_HEIGHT_INCHES = 1.5
MAX_HEIGHT_INCHES = 4.2  # exceeded only if the group labels need more
ROW_HEIGHT_INCHES = 0.025  # added to the minimum height
MARGIN_INCHES = 0.08
TREE_WIDTH_INCHES = 0.6
LEADER_LINE_INCHES = 0.14  # from a group's label to its rows
BAR_WIDTH_INCHES = 0.11
SUBCLONE_BAR_WIDTH_INCHES = 0.3  # wider, because nested subclones are indented
BAR_FILL_FRACTION = 0.85  # of a bar's width; the rest is the gap to the next bar
SUBCLONE_BAR_FILL_FRACTION = 0.94
BAR_TITLE_PADDING_INCHES = 0.12
GUTTER_INCHES = 0.04  # keeps the last bar's title clear of the first tick
GENOME_AXIS_HEIGHT_INCHES = 0.42
PEAK_MARKER_OFFSET_INCHES = 0.045  # above the heatmap
ALLELIC_LEGEND_TITLES = {"alleles": "Alleles", "baf": "BAF"}  # by figure
SEPARATOR_COLOR = "#555555"  # lighter than an amplification


def plot_heatmap(report_data: ReportData, view: ReportView) -> Figure:
    """Return the heatmap of calls, measured copy number, allelic states or measured BAF, as `view.figure` selects."""
    region_start, region_end = view.region
    genome_width_pixels = raster.IMAGE_WIDTH_PIXELS * report_data.axis.length // (region_end - region_start)
    columns = PooledBins.from_bins(report_data.bins, genome_width_pixels, choose_smoothing_bin_count(report_data))
    layout = build_heatmap_layout(report_data, columns, MAX_ROW_COUNT)
    image, image_legend, caption = _rasterize_cells(report_data, layout, view)
    peaks = [] if view.figure in ALLELIC_LEGEND_TITLES else report_data.find_amplification_peaks()
    peaks = [(position, state) for position, state in peaks if region_start < position < region_end]
    legends = _build_legends(report_data, view, image_legend, has_peaks=bool(peaks))
    legend_layout = LegendLayout.from_legends(legends, FIGURE_WIDTH_INCHES - 2 * MARGIN_INCHES)
    cell_counts = report_data.cells["group"].value_counts()
    group_labels = [
        f"{truncate_label(report_data.format_group_name(group))} ({cell_counts[group]:,})"
        for group in layout.group_row_ranges
    ]
    bar_titles, bar_widths = zip(*_list_annotation_bars(report_data, view), strict=True)

    label_width = max(map(measure_text_width, group_labels)) + LEADER_LINE_INCHES + LABEL_PADDING_INCHES
    left_edges = np.cumsum([MARGIN_INCHES, TREE_WIDTH_INCHES, label_width, *bar_widths])
    panel_edges = np.append(left_edges, FIGURE_WIDTH_INCHES - MARGIN_INCHES)
    plot_width = panel_edges[-1] - panel_edges[-2]
    rows_height = min(MAX_HEIGHT_INCHES, MIN_HEIGHT_INCHES + ROW_HEIGHT_INCHES * len(image))
    plot_height = max(rows_height, LINE_HEIGHT_INCHES * len(group_labels))
    bar_title_height = max(map(measure_text_width, bar_titles)) + BAR_TITLE_PADDING_INCHES
    bottom_margin = MARGIN_INCHES + legend_layout.height + max(GENOME_AXIS_HEIGHT_INCHES, bar_title_height)
    gene_label_height = drawing.measure_gene_label_height(view.gene_labels, plot_width)
    top_margin = max(gene_label_height, LINE_HEIGHT_INCHES) + LINE_HEIGHT_INCHES + MARGIN_INCHES
    figure = Figure((FIGURE_WIDTH_INCHES, bottom_margin + plot_height + top_margin))
    tree_axes, label_axes, *bar_axes, heatmap_axes = (
        _add_axes(figure, left, bottom_margin, right - left, plot_height) for left, right in pairwise(panel_edges)
    )

    label_rows = _draw_group_labels(label_axes, layout, group_labels, label_width, plot_height)
    _draw_dendrogram(tree_axes, Dendrogram.from_tree(report_data.tree, label_rows))
    _draw_annotation_bars(bar_axes, bar_titles, report_data, layout, view)
    _draw_indexed_image(heatmap_axes, image, image_legend, view.region)
    group_boundaries = np.unique(list(layout.group_row_ranges.values()))
    heatmap_axes.hlines(group_boundaries, region_start, region_end, SEPARATOR_COLOR, linewidth=0.3)
    drawing.draw_genome_axis(heatmap_axes, report_data.axis, view.region, plot_width, SEPARATOR_COLOR)
    drawing.draw_gene_labels(heatmap_axes, view.gene_labels, view.region, plot_width)
    _draw_peak_markers(heatmap_axes, peaks, region_end, (region_end - region_start) / plot_width)
    for axes in figure.axes:
        axes.set(ylim=(len(image), 0), yticks=[])
        axes.axison = axes is heatmap_axes
    caption_x, caption_y = left_edges[-1] / FIGURE_WIDTH_INCHES, 1 - MARGIN_INCHES / figure.get_figheight()
    figure.text(caption_x, caption_y, caption, size=SMALL_FONT_POINTS, va="top")
    legend_layout.draw(_add_axes(figure, MARGIN_INCHES, MARGIN_INCHES, legend_layout.width, legend_layout.height))
    return figure


def _list_annotation_bars(report_data: ReportData, view: ReportView) -> list[tuple[str, float]]:
    """Return the title and width of each bar, and last of the untitled gutter."""
    bars = [("Clone", BAR_WIDTH_INCHES)]
    if report_data.has_subclones:
        bars.append(("Subclone", SUBCLONE_BAR_WIDTH_INCHES))
    bars += [(truncate_label(track.title), BAR_WIDTH_INCHES) for track in view.tracks]
    return [*bars, ("", GUTTER_INCHES)]


def _rasterize_cells(
    report_data: ReportData, layout: HeatmapLayout, view: ReportView
) -> tuple[IntArray, palette.Legend, str]:
    """Return the [rows, pixels] image of color indices, the legend that they index, and the caption."""
    shown_count, total_count = len(layout.cells), len(report_data.cells)
    subject = format_count(total_count, "cell")
    if shown_count < total_count:
        subject = f"{shown_count:,} of {total_count:,} cells"
    call_source = "each cell's own calls" if report_data.has_cell_calls else "the calls of each cell's subclone"
    if view.figure == "alleles":
        image = raster.rasterize_allelic_states(report_data, layout, view.region)
        return image, palette.ALLELIC_STATE_COLORS, f"{subject}: {call_source}"
    if view.figure == "baf" and (baf := MeasuredBaf.from_fit(report_data.fit, layout.cells.index.to_numpy())):
        image = raster.rasterize_baf(report_data, layout, baf, view.region)
        return image, palette.BAF_COLORS, f"{subject}: measured fraction of reads from haplotype B"
    if view.figure == "reads" or not report_data.has_cell_calls:
        image = raster.rasterize_measured_copy_number(report_data, layout, view.region)
        pooling_note = (
            f", averaged over {layout.columns.bins_per_column} bins" if layout.columns.bins_per_column > 1 else ""
        )
        return image, palette.STATE_COLORS, f"{subject}: measured copies{pooling_note}"
    image, uncalled_count = raster.rasterize_calls(report_data, layout, view.region)
    fallback_note = f", or measured copies for {uncalled_count:,} without any" if uncalled_count else ""
    return image, palette.STATE_COLORS, f"{subject}: {call_source}{fallback_note}"


def _build_legends(
    report_data: ReportData, view: ReportView, image_legend: palette.Legend, has_peaks: bool
) -> list[TitledLegend]:
    """Return the legends of the image, of each track, and of the markers that the figure has."""
    image_title = ALLELIC_LEGEND_TITLES.get(view.figure, "Copies")
    legends = [(image_title, make_legend_entries(image_legend | {"No data": palette.BACKGROUND_COLOR}))]
    legends += [(truncate_label(track.title), make_legend_entries(track.legend)) for track in view.tracks]
    markers = []
    if any(node.wgd_count for node in report_data.tree.iter_preorder()):
        markers.append(LegendEntry("Genome doubling", palette.WGD_COLOR, "D"))
    if has_peaks:
        label = "High amplification, with its most copies in a clone"
        markers.append(LegendEntry(label, palette.FOREGROUND_COLOR, "v"))
    return [*legends, ("", markers)] if markers else legends


def _add_axes(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    """Add axes at a rectangle that is given in inches."""
    figure_width, figure_height = figure.get_size_inches()
    return figure.add_axes((left / figure_width, bottom / figure_height, width / figure_width, height / figure_height))


def _draw_indexed_image(axes: Axes, image: IntArray, legend: palette.Legend, x_range: tuple[float, float]) -> None:
    """Draw `image` [rows, pixels] of indices into `legend`. The index -1 gets the background color."""
    colormap = ListedColormap([palette.BACKGROUND_COLOR, *legend.values()])
    style = {"cmap": colormap, "vmin": -1.5, "vmax": len(legend) - 0.5, "interpolation_stage": "data"}
    axes.pcolorfast(x_range, (0, len(image)), image, **style)  # type: ignore[arg-type]


def _draw_annotation_bars(
    bar_axes: list[Axes], titles: tuple[str, ...], report_data: ReportData, layout: HeatmapLayout, view: ReportView
) -> None:
    """Draw the bars of `_list_annotation_bars`: clones, subclones indented by depth, and tracks."""
    group_colors = list(report_data.group_colors.values())
    _draw_row_ranges(bar_axes[0], layout.group_row_ranges, group_colors, [0] * len(group_colors), BAR_FILL_FRACTION)
    if report_data.has_subclones:
        subclones = report_data.subclones.loc[list(layout.subclone_row_ranges)]
        indents = (subclones["depth"] - 1) / report_data.subclones["depth"].max() * SUBCLONE_BAR_FILL_FRACTION
        colors = subclones["color"].tolist()
        _draw_row_ranges(bar_axes[1], layout.subclone_row_ranges, colors, indents.tolist(), SUBCLONE_BAR_FILL_FRACTION)
    for axes, track in zip(bar_axes[-1 - len(view.tracks) : -1], view.tracks, strict=True):
        image = layout.expand_to_rows(track.codes[layout.cells.index, None], -1)
        _draw_indexed_image(axes, image, track.legend, (0, BAR_FILL_FRACTION))
    for axes, title in zip(bar_axes, titles, strict=True):
        axes.set_xlim(0, 1)
        axes.annotate(
            title,
            xy=(0.45, 0),
            xycoords="axes fraction",
            xytext=(0, -3),
            textcoords="offset points",
            size=SMALL_FONT_POINTS,
            rotation=90,
            ha="center",
            va="top",
        )


def _draw_row_ranges(
    axes: Axes, row_ranges: dict[str, tuple[int, int]], colors: list[str], left_edges: list[float], right_edge: float
) -> None:
    """Draw a colored rectangle over each half-open range of rows."""
    starts, stops = np.reshape(list(row_ranges.values()), (-1, 2)).T
    widths = np.subtract(right_edge, left_edges)
    axes.barh(starts, widths, stops - starts, left_edges, align="edge", color=colors, ec="white", lw=0.2)


def _draw_group_labels(
    axes: Axes, layout: HeatmapLayout, labels: list[str], width: float, height: float
) -> dict[str, float]:
    """Draw each group's label with a leader line to its rows, and return the row of each label by group."""
    center_rows = [(start + stop) / 2 for start, stop in layout.group_row_ranges.values()]
    rows_per_inch = len(layout.copy_number) / height
    max_row = (height + GENOME_AXIS_HEIGHT_INCHES) * rows_per_inch  # labels may extend below the heatmap
    label_rows = drawing.separate_label_positions(center_rows, LINE_HEIGHT_INCHES * rows_per_inch, 0, max_row).tolist()
    text_x = width - LEADER_LINE_INCHES
    for label, row, center_row in zip(labels, label_rows, center_rows, strict=True):
        axes.text(text_x, row, label, ha="right", va="center_baseline", size=SMALL_FONT_POINTS)
        axes.plot([text_x + 0.02, width], [row, center_row], color=palette.MUTED_COLOR, linewidth=0.4, clip_on=False)
    axes.set_xlim(0, width)
    return dict(zip(layout.group_row_ranges, label_rows, strict=True))


def _draw_dendrogram(axes: Axes, dendrogram: Dendrogram) -> None:
    """Draw the branches, and a dotted line from each clone to its label."""
    draw_branches(axes, dendrogram)
    for clone in dendrogram.root.clone_names:
        x, y = dendrogram.x[clone], dendrogram.y[clone]
        axes.hlines(y, x, dendrogram.max_depth, palette.MUTED_COLOR, linewidth=0.3, linestyle=":", clip_on=False)


def _draw_peak_markers(axes: Axes, peaks: list[tuple[float, int]], region_end: int, bases_per_inch: float) -> None:
    """Draw a triangle above each amplification peak, and its copy number if that fits before the next peak."""
    offset = ScaledTranslation(0, PEAK_MARKER_OFFSET_INCHES, axes.figure.dpi_scale_trans)
    transform = axes.get_xaxis_transform() + offset
    for (position, state), (next_position, _) in pairwise([*peaks, (region_end, 0)]):
        axes.plot(position, 1, "v", color=palette.FOREGROUND_COLOR, ms=3.5, mew=0, transform=transform, clip_on=False)
        if next_position - position > measure_text_width(f"  {state}  ") * bases_per_inch:
            axes.text(position, 1, f"  {state}", size=TINY_FONT_POINTS, va="center_baseline", transform=transform)
