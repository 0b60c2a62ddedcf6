"""The figure of clone fractions per sample: stacked bars, above a row of confidence intervals for each clone."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from copymix_cli.report import palette
from copymix_cli.report.data import ReportData
from copymix_cli.report.figures.drawing import (
    FIGURE_WIDTH_INCHES,
    LABEL_PADDING_INCHES,
    NORMAL_FONT_POINTS,
    ROUND_TICK_STEPS,
    SMALL_FONT_POINTS,
    measure_text_width,
    truncate_label,
)
from copymix_cli.report.fractions import CloneFractions
from copymix_cli.report.view import ReportView

MIN_LABELLED_PERCENT = 7  # a shorter bar is lower than its label
MIN_LABELLED_WIDTH_INCHES = 0.3  # per sample; a narrower bar is narrower than its label
PREFERRED_SAMPLE_WIDTH_INCHES = 0.8  # so that a few samples give a narrower figure, not very wide bars
MIN_FIGURE_WIDTH_INCHES = 3.5  # one column of a journal
HORIZONTAL_MARGIN_INCHES = 1.4  # for the y axis and the clones' names
VERTICAL_MARGIN_INCHES = 0.3
BAR_HEIGHT_INCHES = 1.9
CLONE_ROW_HEIGHT_INCHES = 0.42
INTERVAL_LIMIT_FACTORS = (-0.12, 1.12)  # of the largest upper bound, so that no marker touches the frame


def plot_fractions(report_data: ReportData, view: ReportView) -> Figure:
    """Return the figure of each clone's fraction of each sample, with the samples from left to right."""
    fractions, clones = CloneFractions.from_report_data(report_data), report_data.tree.clone_names
    colors, sample_count = [report_data.group_colors[clone] for clone in clones], len(fractions.sample_labels)
    label_width = max(map(measure_text_width, fractions.sample_labels)) + LABEL_PADDING_INCHES
    preferred_width = HORIZONTAL_MARGIN_INCHES + sample_count * max(PREFERRED_SAMPLE_WIDTH_INCHES, label_width)
    width = min(max(preferred_width, MIN_FIGURE_WIDTH_INCHES), FIGURE_WIDTH_INCHES)
    sample_width = (width - HORIZONTAL_MARGIN_INCHES) / sample_count
    are_labels_rotated = HORIZONTAL_MARGIN_INCHES + sample_count * label_width > FIGURE_WIDTH_INCHES
    row_heights = [BAR_HEIGHT_INCHES, *[CLONE_ROW_HEIGHT_INCHES] * len(clones)]
    height = VERTICAL_MARGIN_INCHES + sum(row_heights) + label_width * are_labels_rotated
    figure = Figure((width, height), layout="constrained")
    bar_axes, *clone_axes = figure.subplots(len(row_heights), sharex=True, height_ratios=row_heights)

    _draw_stacked_bars(bar_axes, fractions, colors, has_labels=sample_width >= MIN_LABELLED_WIDTH_INCHES)
    for clone_index, (axes, clone, color) in enumerate(zip(clone_axes, clones, colors, strict=True)):
        _draw_intervals(axes, fractions, clone_index, color)
        label = truncate_label(clone) + (" (normal)" if clone in report_data.fit.normal_clone_names else "")
        handles = [bar_axes.containers[clone_index]]
        axes.legend(handles, [label], loc="center left", bbox_to_anchor=(1, 0.5), handlelength=0.9)
    for axes in figure.axes:
        axes.tick_params(labelsize=SMALL_FONT_POINTS, bottom=False)
        axes.spines[["top", "right"]].set_visible(False)
    clone_axes[-1].set_xticks(range(sample_count), fractions.sample_labels, rotation=90 * are_labels_rotated)
    clone_axes[-1].set_xlim(-0.6, sample_count - 0.4)
    figure.supylabel("Share of assigned cells (%), with 95% Wilson intervals", size=NORMAL_FONT_POINTS)
    return figure


def _draw_stacked_bars(axes: Axes, fractions: CloneFractions, clone_colors: list[str], has_labels: bool) -> None:
    """Draw one vertical bar per sample, divided among the clones from top to bottom."""
    columns, percents = np.arange(len(fractions.sample_labels)), 100 * np.nan_to_num(fractions.fraction)
    for heights, ends, color in zip(percents.T, percents.cumsum(axis=1).T, clone_colors, strict=True):
        bars = axes.bar(columns, heights, bottom=100 - ends, color=color, edgecolor="white", linewidth=0.4)
        labels = [f"{percent:.0f}%" if has_labels and percent >= MIN_LABELLED_PERCENT else "" for percent in heights]
        axes.bar_label(
            bars, labels, label_type="center", size=SMALL_FONT_POINTS, color=palette.choose_text_color(color)
        )
    axes.set_ylim(0, 100)


def _draw_intervals(axes: Axes, fractions: CloneFractions, clone_index: int, color: str) -> None:
    """Draw one clone's percentage in each sample, with its confidence interval. All clones have the same scale."""
    columns = np.arange(len(fractions.sample_labels))
    low, high = 100 * fractions.lower_bound[:, clone_index], 100 * fractions.upper_bound[:, clone_index]
    axes.vlines(columns, low, high, palette.FOREGROUND_COLOR, linewidth=0.5, zorder=3)
    axes.plot(columns, 100 * fractions.fraction[:, clone_index], "o", color=color, ms=3, mew=0, clip_on=False)
    axes.set(ylim=100 * np.array(INTERVAL_LIMIT_FACTORS) * np.nanmax(fractions.upper_bound))
    axes.yaxis.set_major_locator(MaxNLocator(3, steps=ROUND_TICK_STEPS))
