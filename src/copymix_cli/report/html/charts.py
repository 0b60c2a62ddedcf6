"""Builds the specifications of the tree and diagnostic charts. `scripts/chart.js` defines their keys and draws them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from copymix_cli.core.arrays import find_indices, subsample_indices
from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.phylogeny.stored_history import has_history, load_history
from copymix_cli.ploidy.config import PLOIDY
from copymix_cli.report import palette
from copymix_cli.report.cell_dendrogram import CellDendrogram
from copymix_cli.report.data import ReportData, format_count
from copymix_cli.report.dendrogram import Dendrogram
from copymix_cli.report.heatmap_layout import HeatmapLayout
from copymix_cli.report.tree_labels import (
    build_cell_tree_caption,
    build_tip_labels,
    build_tree_caption,
    select_branch_labels,
)

type ChartSpec = dict[str, Any]
type MarkSpec = dict[str, Any]

SCORE_AXIS_PADDING = 0.3  # in units of `_compress_scores`; keeps the extreme points off the chart's edges
MAX_SCORE_TICK_COUNT = 5  # on each side of 0
OBJECTIVE_DECIMAL_COUNT = 1  # a smaller difference between restarts, in nats, is a tie
CLONE_ROW_HEIGHT_PIXELS = 54  # fits the labels above and below a branch
SUBCLONE_ROW_HEIGHT_PIXELS = 20  # fits one line of text
MAX_CELL_TREE_ROW_COUNT = 400  # about two screens
CELL_ROW_HEIGHT_PIXELS = 4  # separates the lines of adjacent branches
MIN_CELL_TREE_HEIGHT_PIXELS = 240
TREE_MARGIN_PIXELS = 90  # of height, for the axis and the labels of the top branch
MIN_TREE_WIDTH_PIXELS = 720  # on a narrower screen the tree scrolls, so that its labels do not overlap
COORDINATE_DECIMAL_COUNT = 4  # finer than a pixel on any axis; more would only enlarge the page


def build_charts(report_data: ReportData) -> dict[str, ChartSpec]:
    """Return the charts that the fit has data for, by the `data-chart` attribute of their element."""
    fit = report_data.fit
    charts = {"tree": _build_tree_chart(report_data, Dendrogram.from_tree(report_data.tree), CLONE_ROW_HEIGHT_PIXELS)}
    if report_data.has_subclones:
        subclone_tree = Dendrogram.from_tree(report_data.subclone_tree)
        charts["subclone-tree"] = _build_tree_chart(report_data, subclone_tree, SUBCLONE_ROW_HEIGHT_PIXELS)
    if "ploidy_candidates" in fit.tables:
        charts["ploidy"] = _build_ploidy_chart(report_data)
    if "gc_curves" in fit.tables:
        charts["gc"] = _build_gc_chart(report_data)
    if fit.run.get("elbo_trace"):
        charts["convergence"] = _build_convergence_chart(fit.run["elbo_trace"])
    if fit.run.get("restarts"):
        charts["restarts"] = _build_restart_chart(fit.run["restarts"])
    return charts


def _build_mark(mark_type: str, x: Any, y: Any, color: str, **options: Any) -> MarkSpec:
    """Return a mark through the data coordinates `x` and `y`. `options` are further keys for that `mark_type`."""
    x, y = (np.round(values, COORDINATE_DECIMAL_COUNT).tolist() for values in (x, y))
    return {"type": mark_type, "x": x, "y": y, "color": color, **options}


def _build_text_mark(
    mark_type: str, labels: Sequence[tuple[float, float, str]], color: str, **options: Any
) -> MarkSpec:
    """Return a mark from (x, y, text) `labels`. The type "labels" draws the texts; "points" makes them tooltips."""
    x, y, texts = ([label[field] for label in labels] for field in range(3))
    return _build_mark(mark_type, x, y, color, texts=texts, **options)


def _build_tree_chart(report_data: ReportData, dendrogram: Dendrogram, row_height_pixels: int) -> ChartSpec:
    """Return the chart of `dendrogram`, with its WGDs, event counts and support, and a row for each group."""
    groups = report_data.subclones.loc[dendrogram.root.group_names]
    group_indices = find_indices(report_data.subclones.index, groups.index).tolist()
    tip_labels = build_tip_labels(report_data, dendrogram)
    (branch_x, branch_y), (wgd_x, wgd_y) = dendrogram.get_branch_lines(), dendrogram.get_wgd_positions()
    tip_marks = [
        _build_mark("points", [x], [y], color, diameter=8 if depth else 12, groupIndices=[group_index])
        for (x, y, _), color, depth, group_index in zip(
            tip_labels, groups["color"], groups["depth"], group_indices, strict=True
        )
    ]
    marks = [
        _build_mark("line", branch_x, branch_y, palette.FOREGROUND_COLOR),
        _build_text_mark("points", dendrogram.get_branch_tooltips(), "none"),
        _build_mark("diamonds", wgd_x, wgd_y, palette.WGD_COLOR),
        *tip_marks,
        _build_text_mark("labels", tip_labels, palette.FOREGROUND_COLOR, dx=9, groupIndices=group_indices),
        _build_text_mark("labels", select_branch_labels(dendrogram), palette.FOREGROUND_COLOR, dy=-12, anchor="middle"),
        _build_text_mark("labels", dendrogram.get_clade_support_labels(), palette.SUPPORT_COLOR, dx=3),
        _build_text_mark("labels", dendrogram.get_wgd_support_labels(), palette.WGD_COLOR, dy=13, anchor="middle"),
    ]
    return {
        "x": {"title": "Events from the diploid root", "domain": [0, dendrogram.max_depth], "hasIntegerTicks": True},
        "y": {"domain": [dendrogram.row_count - 0.3, -0.9], "ticks": []},  # reversed, and padded at each end
        "marks": marks,
        "height": TREE_MARGIN_PIXELS + row_height_pixels * dendrogram.row_count,
        "minWidth": MIN_TREE_WIDTH_PIXELS,
        "caption": build_tree_caption(report_data, dendrogram),
    }


def build_cell_tree_chart(
    report_data: ReportData, heatmap: HeatmapLayout, listed_cells: IntArray
) -> dict[str, ChartSpec]:
    """Return the chart of the tree of cells by its name, if the fit has one. It shows an even sample of the heatmap's.

    `listed_cells` are the fit's cells that the page's cell indices refer to.
    """
    if not (has_history(report_data.fit) and report_data.has_cell_calls):
        return {}
    history, cells = load_history(report_data.fit), report_data.cells
    is_leaf = np.isin(cells.index, history.cell_rows) & ~cells["clone"].isin(report_data.fit.foreign_clone_names)
    candidates = heatmap.cells.index.to_numpy()[is_leaf[heatmap.cells.index]]
    if not len(candidates):
        return {}
    tree = CellDendrogram.from_history(history, candidates[subsample_indices(len(candidates), MAX_CELL_TREE_ROW_COUNT)])
    leaves = cells.iloc[tree.cell_indices].assign(x=tree.depths, y=np.arange(len(tree.depths)))
    (branch_x, branch_y), (wgd_x, wgd_y) = tree.branch_lines, tree.wgd_positions
    marks, legend = [_build_mark("line", branch_x, branch_y, palette.MUTED_COLOR, width=0.8)], []
    for group, color in report_data.group_colors.items():
        if len(members := leaves[leaves["group"] == group]):
            names = members["subclone"].where(members["subclone"] != "", group)
            texts = (members["cell_id"] + "\n" + names).tolist()
            indices = np.searchsorted(listed_cells, members.index).tolist()
            marks.append(_build_mark("points", members["x"], members["y"], color, texts=texts, cellIndices=indices))
            legend.append((group, color))
    chart = {
        "x": {
            "title": "Events from the germline",
            "domain": [0, max(1, *tree.depths.tolist())],
            "hasIntegerTicks": True,
        },
        "y": {"domain": [len(leaves) + 0.5, -0.5], "ticks": []},
        "marks": [*marks, _build_mark("diamonds", wgd_x, wgd_y, palette.WGD_COLOR)],
        "legend": legend + [("Genome doubling", palette.WGD_COLOR, "diamond")] * bool(tree.wgd_positions.size),
        "height": max(MIN_CELL_TREE_HEIGHT_PIXELS, CELL_ROW_HEIGHT_PIXELS * len(leaves)),
        "caption": build_cell_tree_caption(len(leaves), int(is_leaf.sum())),
    }
    return {"cell-tree": chart}


def _build_ploidy_chart(report_data: ReportData) -> ChartSpec:
    """Return a scatter plot of each clone's ploidy candidates, over a band of the scores that are not ruled out."""
    candidates = report_data.fit.table("ploidy_candidates")
    marks = []
    if not report_data.fit.is_from_first_release:
        right, bottom = candidates["ploidy"].max() + 0.5, _compress_scores(-PLOIDY.decisive_log_odds_nats)
        marks.append(_build_mark("area", [0, 0, right, right], [0, bottom, bottom, 0], palette.MUTED_COLOR))
    for (clone, is_chosen), rows in candidates.groupby(["clone", "chosen"]):
        tooltips = [
            f"{clone}: ploidy {ploidy:.2f}, score {score:.1f}" for ploidy, score in rows[["ploidy", "score"]].to_numpy()
        ]
        scores, color = _compress_scores(rows["score"]), report_data.group_colors[str(clone)]
        diameter = 12 if is_chosen else 7
        marks.append(_build_mark("points", rows["ploidy"], scores, color, diameter=diameter, texts=tooltips))
    return {
        "x": {"title": "Ploidy"},
        "y": {"title": "Log odds against the chosen ploidy", **_build_score_axis(candidates["score"].to_numpy())},
        "marks": marks,
        "legend": _build_clone_legend(report_data),
    }


def _compress_scores(scores: Any) -> FloatArray:
    """Return the axis positions of `scores`: linear near 0 and logarithmic beyond, so that every rival fits."""
    return np.arcsinh(np.asarray(scores, float) / PLOIDY.decisive_log_odds_nats)


def _build_score_axis(scores: FloatArray) -> dict[str, Any]:
    """Return the `domain` of an axis that shows all finite `scores`, and `ticks` at 0 and at powers of ten."""
    scores = np.append(scores[np.isfinite(scores)], [0, -2 * PLOIDY.decisive_log_odds_nats])
    low, high = _compress_scores([scores.min(), scores.max()]) + np.array([-1, 1]) * SCORE_AXIS_PADDING
    magnitudes = [10**exponent for exponent in range(1, MAX_SCORE_TICK_COUNT + 1)]
    values = [0, *magnitudes, *(-magnitude for magnitude in magnitudes)]
    ticks = zip(_compress_scores(values).tolist(), (f"{value:,}" for value in values), strict=True)
    return {"domain": [low, high], "ticks": [tick for tick in ticks if low <= tick[0] <= high]}


def _build_gc_chart(report_data: ReportData) -> ChartSpec:
    """Return a chart of each clone's median GC curve, over a band from the 10th to the 90th percentile of its cells."""
    bands, median_lines = [], []
    for clone, curve in report_data.fit.table("gc_curves").groupby("clone"):
        gc_fraction, lower, median, upper = curve[["gc", "low", "median", "high"]].to_numpy(float).T
        gc_percent, color = 100 * gc_fraction, report_data.group_colors[str(clone)]
        bands.append(_build_mark("area", np.append(gc_percent, gc_percent[::-1]), np.append(lower, upper[::-1]), color))
        median_lines.append(_build_mark("line", gc_percent, median, color))
    return {
        "x": {"title": "GC content (%)"},
        "y": {"title": "Relative coverage"},
        "marks": bands + median_lines,
        "legend": _build_clone_legend(report_data),
    }


def _build_clone_legend(report_data: ReportData) -> list[tuple[str, str]]:
    """Return the name and colour of each clone, in tree order."""
    return [(clone, report_data.group_colors[clone]) for clone in report_data.clone_names]


def _build_convergence_chart(objective_trace: list[float]) -> ChartSpec:
    """Return a line chart of the objective after each iteration, relative to its final value."""
    iterations = np.arange(1, len(objective_trace) + 1)
    relative_objectives = np.subtract(objective_trace, objective_trace[-1])
    tooltips = [f"Round {iteration}: {objective:,.1f}" for iteration, objective in enumerate(objective_trace, 1)]
    return {
        "x": {"title": "Round", "hasIntegerTicks": True},
        "y": {"title": "Objective, from its last value"},
        "marks": [
            _build_mark("line", iterations, relative_objectives, palette.FOREGROUND_COLOR),
            _build_mark("points", iterations, relative_objectives, palette.FOREGROUND_COLOR, texts=tooltips),
        ],
    }


def _build_restart_chart(restarts: list[dict[str, Any]]) -> ChartSpec:
    """Return a scatter plot of the objective of each restart relative to the best, in decreasing order."""
    sorted_restarts = sorted(restarts, key=lambda restart: -restart["elbo"])
    objectives = np.array([restart["elbo"] for restart in sorted_restarts])
    relative_objectives = (objectives - objectives[0]).round(OBJECTIVE_DECIMAL_COUNT)
    tooltips = [format_count(restart["clones"], "group") for restart in sorted_restarts]
    ranks = np.arange(1, len(restarts) + 1)
    return {
        "x": {"title": "Restart, best first", "hasIntegerTicks": True},
        "y": {"title": "Objective, from the best"},
        "marks": [_build_mark("points", ranks, relative_objectives, palette.FOREGROUND_COLOR, texts=tooltips)],
    }
