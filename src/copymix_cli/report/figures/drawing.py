"""Elements that several figures share: the genome axis, gene labels and legends. Lengths are in inches."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Patch
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import ScaledTranslation

from copymix_cli.core.data import FloatArray
from copymix_cli.report import palette
from copymix_cli.report.genome_axis import GenomeAxis
from copymix_cli.report.region import GeneLabel, Region

FIGURE_WIDTH_INCHES = 7.2  # two columns of a journal
POINTS_PER_INCH = 72
NORMAL_FONT_POINTS = 7
SMALL_FONT_POINTS = 6
TINY_FONT_POINTS = 5.5
LINE_HEIGHT_INCHES = 0.115  # of text in the small font
LABEL_PADDING_INCHES = 0.06  # between a label and its neighbour
LEGEND_HANDLE_INCHES = 0.4  # a legend entry's color patch and its padding
GENE_LEADER_LINE_INCHES = 0.16  # from the top of a plot to a gene label
MAX_LABEL_CHARACTERS = 32  # a longer label would take too much of the plot's width
AXIS_CHARACTERS_PER_INCH = 19  # of contig labels in the tiny font
ROUND_TICK_STEPS = (1, 2, 5, 10)
BASES_PER_MEGABASE = 1e6


@cache
def measure_text_width(text: str, font_points: float = SMALL_FONT_POINTS) -> float:
    """Return the rendered width of `text`, in inches."""
    width_points, _, _ = text_to_path.get_text_width_height_descent(text, FontProperties(size=font_points), False)
    return float(width_points) / POINTS_PER_INCH


def truncate_label(label: str) -> str:
    """Return `label`, cut to MAX_LABEL_CHARACTERS with a final ellipsis if it is longer."""
    if len(label) <= MAX_LABEL_CHARACTERS:
        return label
    return f"{label[: MAX_LABEL_CHARACTERS - 1]}\N{HORIZONTAL ELLIPSIS}"


def separate_label_positions(positions: Iterable[float], spacing: float, low: float, high: float) -> FloatArray:
    """Return the ascending `positions`, shifted to lie at least `spacing` apart between `low` and `high`.

    Subtracting i * spacing from position i makes this a minimax isotonic regression, which is solved by the mean
    of the running maximum from the left and the running minimum from the right.
    """
    targets = np.fromiter(positions, float)
    offsets = spacing * np.arange(len(targets))
    shifted = targets - offsets
    monotone = (np.maximum.accumulate(shifted) + np.minimum.accumulate(shifted[::-1])[::-1]) / 2
    return monotone.clip(low + spacing / 2, high - spacing / 2 - offsets[-1]) + offsets


def draw_genome_axis(axes: Axes, axis: GenomeAxis, region: Region, plot_width: float, separator_color: str) -> None:
    """Label the x axis with contig names, or with megabases if `region` lies within one contig."""
    if contig := axis.find_containing_contig(*region):
        offset = axis.offsets[contig]
        start_mb, end_mb = ((edge - offset) / BASES_PER_MEGABASE for edge in region)
        ticks_mb = MaxNLocator(10, steps=ROUND_TICK_STEPS).tick_values(start_mb, end_mb)
        positions = [tick * BASES_PER_MEGABASE + offset for tick in ticks_mb]
        axes.set_xticks(positions, [f"{tick:.9g}" for tick in ticks_mb], fontsize=SMALL_FONT_POINTS)
        axes.set_xlabel(f"Position on chromosome {contig.removeprefix('chr')} (Mb)")
    else:
        transform = axes.get_xaxis_transform()
        axes.vlines(axis.separator_positions, 0, 1, separator_color, linewidth=0.3, transform=transform)
        label_by_position = axis.get_contig_labels(int(AXIS_CHARACTERS_PER_INCH * plot_width))
        axes.set_xticks(list(label_by_position), list(label_by_position.values()), fontsize=TINY_FONT_POINTS)
        axes.tick_params("x", length=0)
        axes.set_xlabel("Chromosome")
    axes.set_xlim(region)


def measure_gene_label_height(labels: Sequence[GeneLabel], plot_width: float) -> float:
    """Return the height that `draw_gene_labels` needs above a plot."""
    if not labels:
        return 0
    text_height = LINE_HEIGHT_INCHES if _are_labels_horizontal(labels, plot_width) else _measure_max_width(labels)
    return GENE_LEADER_LINE_INCHES + text_height


def _measure_max_width(labels: Sequence[GeneLabel]) -> float:
    """Return the padded width of the widest gene name."""
    return max(measure_text_width(name) for _, name in labels) + LABEL_PADDING_INCHES


def _are_labels_horizontal(labels: Sequence[GeneLabel], plot_width: float) -> bool:
    """Test whether the names fit side by side in half of `plot_width`. Otherwise they are rotated."""
    return len(labels) * _measure_max_width(labels) < plot_width / 2


def draw_gene_labels(axes: Axes, labels: Sequence[GeneLabel], region: Region, plot_width: float) -> None:
    """Draw the gene names above `axes` without overlap, each with a leader line to its position."""
    if not labels:
        return
    is_horizontal = _are_labels_horizontal(labels, plot_width)
    label_width = _measure_max_width(labels) if is_horizontal else LINE_HEIGHT_INCHES
    spacing_bases = min(label_width, plot_width / len(labels)) * (region[1] - region[0]) / plot_width
    gene_positions, names = zip(*sorted(labels), strict=True)
    text_positions = separate_label_positions(gene_positions, spacing_bases, *region)

    gene_transform = axes.get_xaxis_transform()
    text_transform = gene_transform + ScaledTranslation(0, GENE_LEADER_LINE_INCHES, axes.figure.dpi_scale_trans)
    line_style = {"arrowstyle": "-", "linewidth": 0.4, "shrinkA": 0, "shrinkB": 0, "relpos": (0.5, 0), "patchA": None}
    text_style: dict[str, Any] = {
        "size": SMALL_FONT_POINTS,
        "style": "italic",
        "ha": "center",
        "va": "bottom",
        "rotation": 0 if is_horizontal else 90,
    }
    for gene_x, text_x, name in zip(gene_positions, text_positions, names, strict=True):
        axes.annotate(name, (gene_x, 1), (text_x, 1), gene_transform, text_transform, line_style, **text_style)


def add_legend(figure: Figure, legend: palette.Legend) -> None:
    """Add `legend` at the top of `figure`, which must have constrained layout, in as many columns as fit."""
    column_width = LEGEND_HANDLE_INCHES + max(measure_text_width(label, NORMAL_FONT_POINTS) for label in legend)
    figure.legend(
        [Patch(color=color) for color in legend.values()],
        list(legend),
        loc="outside upper right",
        ncols=max(1, int(figure.get_figwidth() / column_width)),
        handlelength=0.9,
        labelspacing=0.25,
        columnspacing=1.2,
    )
