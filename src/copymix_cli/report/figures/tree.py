"""The figure of the clone tree, optionally with subclones."""

from dataclasses import replace
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from copymix_cli.phylogeny.tree import Node
from copymix_cli.report import palette
from copymix_cli.report.data import ReportData, format_count
from copymix_cli.report.dendrogram import Dendrogram, TreeLabel
from copymix_cli.report.figures.drawing import (
    FIGURE_WIDTH_INCHES,
    NORMAL_FONT_POINTS,
    ROUND_TICK_STEPS,
    SMALL_FONT_POINTS,
    TINY_FONT_POINTS,
)
from copymix_cli.report.qc_warnings import LOW_STABILITY_THRESHOLD
from copymix_cli.report.tree_labels import build_tip_labels, build_tree_caption, select_branch_labels
from copymix_cli.report.view import ReportView

CLONE_ROW_HEIGHT_INCHES = 0.42  # includes space for a branch label of two lines
SUBCLONE_ROW_HEIGHT_INCHES = 0.135
VERTICAL_MARGIN_INCHES = 1.3  # for the legend, the x axis and the caption


def plot_tree(report_data: ReportData, view: ReportView) -> Figure:
    """Return the figure of the tree, with event counts, support values and WGD markers."""
    root, omission_note = _select_stable_subclones(report_data) if view.include_subclones else (report_data.tree, "")
    has_subclones = root.group_names != root.clone_names
    dendrogram = Dendrogram.from_tree(root)
    row_count = dendrogram.row_count
    row_height = SUBCLONE_ROW_HEIGHT_INCHES if has_subclones else CLONE_ROW_HEIGHT_INCHES
    figure = Figure((FIGURE_WIDTH_INCHES, VERTICAL_MARGIN_INCHES + row_height * row_count), layout="constrained")
    axes = figure.subplots()

    wgd_markers = draw_branches(axes, dendrogram)
    _draw_tips(axes, report_data, dendrogram)
    _draw_labels(axes, select_branch_labels(dendrogram), (0, 3.5), ha="center", va="bottom")
    _draw_labels(axes, dendrogram.get_clade_support_labels(), (2, 0), va="center", color=palette.SUPPORT_COLOR)
    _draw_labels(axes, dendrogram.get_wgd_support_labels(), (0, -4), ha="center", va="top", color=palette.WGD_COLOR)

    axes.set(ylim=(row_count - 0.3, -0.9), yticks=[], xlabel="Events from the diploid root")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=ROUND_TICK_STEPS))
    axes.spines[["top", "right", "left"]].set_visible(False)
    caption = build_tree_caption(report_data, dendrogram) + omission_note
    figure.supxlabel(caption, x=0.01, ha="left", size=SMALL_FONT_POINTS, wrap=True)
    if dendrogram.get_wgd_positions().size:
        figure.legend([wgd_markers], ["Genome doubling"], loc="outside upper left")
    return figure


def _select_stable_subclones(report_data: ReportData) -> tuple[Node, str]:
    """Return the tree without the subclones of low stability, and a sentence that counts them, if there are any.

    One that has a stable descendant is kept, so that every branch keeps its events.
    """
    is_unstable = report_data.subclones["stability"] < LOW_STABILITY_THRESHOLD

    def prune_subtree(node: Node) -> Node:
        children = map(prune_subtree, node.children)
        kept = [
            child for child in children if child.children or child.is_clone or not is_unstable.get(child.name, True)
        ]
        return replace(node, children=tuple(kept), support=node.support if len(kept) > 1 else None)

    root = prune_subtree(report_data.subclone_tree)
    omitted_count = len(report_data.subclone_tree.group_names) - len(root.group_names)
    note = f" Not drawn: {format_count(omitted_count, 'subclone')} with a stability under {LOW_STABILITY_THRESHOLD}."
    return root, note if omitted_count else ""


def draw_branches(axes: Axes, dendrogram: Dendrogram) -> Line2D:
    """Draw the branches with a diamond for each WGD, and return the diamonds' legend handle."""
    axes.plot(*dendrogram.get_branch_lines(), color=palette.FOREGROUND_COLOR, linewidth=0.7, clip_on=False)
    axes.set_xlim(-0.02 * dendrogram.max_depth, 1.01 * dendrogram.max_depth)
    return axes.plot(*dendrogram.get_wgd_positions(), "D", color=palette.WGD_COLOR, markersize=3.5, clip_on=False)[0]


def _draw_tips(axes: Axes, report_data: ReportData, dendrogram: Dendrogram) -> None:
    """Draw a colored marker and a label for each clone, and smaller ones for each subclone."""
    groups = report_data.subclones.loc[dendrogram.root.group_names]
    labels = build_tip_labels(report_data, dendrogram)
    for (x, y, text), color, is_subclone in zip(labels, groups["color"], groups["depth"] > 0, strict=True):
        marker_points, font_points = (3.5, SMALL_FONT_POINTS) if is_subclone else (6, NORMAL_FONT_POINTS)
        axes.plot(x, y, "o", color=color, ms=marker_points, mec=palette.FOREGROUND_COLOR, mew=0.3, clip_on=False)
        _draw_labels(axes, [(x, y, text)], (5, 0), va="center_baseline", size=font_points)


def _draw_labels(axes: Axes, labels: list[TreeLabel], offset_points: tuple[float, float], **style: Any) -> None:
    """Draw each label at `offset_points` from its position, by default in the tiny font."""
    style.setdefault("size", TINY_FONT_POINTS)
    for x, y, text in labels:
        axes.annotate(text, (x, y), offset_points, textcoords="offset points", **style)
