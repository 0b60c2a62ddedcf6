"""The figure of how often each bin is gained and lost, over one or several fits."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MultipleLocator

from copymix_cli.report import palette
from copymix_cli.report.data import ReportData, format_count
from copymix_cli.report.figures.drawing import (
    FIGURE_WIDTH_INCHES,
    SMALL_FONT_POINTS,
    add_legend,
    draw_gene_labels,
    draw_genome_axis,
    measure_gene_label_height,
)
from copymix_cli.report.view import ReportView
from copymix_cli.summaries.frequencies import Frequencies

FIGURE_HEIGHT_INCHES = 2.6  # without gene labels
PLOT_WIDTH_INCHES = FIGURE_WIDTH_INCHES - 0.6  # the rest is for the y axis
TICK_STEP_PERCENT = 50


def plot_frequencies(frequencies: Frequencies, report_data: ReportData, view: ReportView) -> Figure:
    """Return the figure of gains above the axis and losses below it. `report_data` is of the fit that gave the bins."""
    height = FIGURE_HEIGHT_INCHES + measure_gene_label_height(view.gene_labels, PLOT_WIDTH_INCHES)
    figure = Figure((FIGURE_WIDTH_INCHES, height), layout="constrained")
    axes = figure.subplots()
    # The steps alternate between bins and the gaps after them, which have no value.
    edges = np.column_stack(report_data.axis.get_span_edges(frequencies.bins)).ravel()
    signed_percents = {
        palette.GAIN_COLOR: 100 * frequencies.gain_fraction,
        palette.LOSS_COLOR: -100 * frequencies.loss_fraction,
    }
    for color, percents in signed_percents.items():
        steps = np.column_stack([np.nan_to_num(percents), np.zeros(len(percents))]).ravel()[:-1]
        axes.stairs(steps, edges, fill=True, color=color, linewidth=0)
    has_value = np.repeat(~np.isnan(frequencies.gain_fraction), 2)
    axes.plot(edges, np.where(has_value, 0, np.nan), color=palette.FOREGROUND_COLOR, linewidth=0.5)

    axes.set(ylim=(-100, 100), ylabel="Tumour cells (%)")
    axes.yaxis.set_major_locator(MultipleLocator(TICK_STEP_PERCENT))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda percent, _: f"{abs(percent):.0f}"))
    draw_genome_axis(axes, report_data.axis, view.region, PLOT_WIDTH_INCHES, palette.MUTED_COLOR)
    draw_gene_labels(axes, view.gene_labels, view.region, PLOT_WIDTH_INCHES)
    add_legend(figure, {"Gain": palette.GAIN_COLOR, "Loss": palette.LOSS_COLOR})
    subject = f"Mean of {frequencies.fit_count:,} fits" if frequencies.fit_count > 1 else "One fit"
    caption = (
        f"{subject}, with {format_count(frequencies.cell_count, 'tumour cell')}. "
        "Gains and losses are relative to each clone's rounded ploidy. A gap in the black line has no calls."
    )
    figure.supxlabel(caption, x=0.01, ha="left", size=SMALL_FONT_POINTS)
    return figure
