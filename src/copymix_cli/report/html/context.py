"""Builds the variables of the page's Jinja templates."""

import shlex
from itertools import batched
from typing import Any

from copymix_cli.ploidy.config import PLOIDY
from copymix_cli.report import palette
from copymix_cli.report.cell_metrics import STATUS_DESCRIPTIONS, get_available_metrics
from copymix_cli.report.data import ReportData
from copymix_cli.report.fractions import CloneFractions
from copymix_cli.report.genome_axis import PooledBins
from copymix_cli.report.heatmap_layout import HeatmapLayout, build_heatmap_layout, choose_smoothing_bin_count
from copymix_cli.report.html.groups import describe_event
from copymix_cli.report.html.payload import build_payload
from copymix_cli.report.methods_text import build_methods_text
from copymix_cli.report.ploidy_notes import build_ploidy_notes
from copymix_cli.report.qc_warnings import LOW_STABILITY_THRESHOLD, collect_qc_warnings
from copymix_cli.report.view import ReportView
from copymix_cli.summaries.event_classes import CLASS_NAMES
from copymix_cli.summaries.event_rates import build_rate_table

# These bound the heatmap's size in the file, whatever the size of the cohort.
MAX_HEATMAP_COLUMN_COUNT = 6500
MAX_HEATMAP_ROW_COUNT = 2000
MAX_HEATMAP_VALUE_COUNT = 1000 * MAX_HEATMAP_COLUMN_COUNT

SMOOTHING_COLUMN_COUNTS = (1, 3, 10, 30)  # the choices in the smoothing menu, in addition to the fit's default


def build_template_context(report_data: ReportData, view: ReportView) -> dict[str, Any]:
    """Return the template variables: the contents of the page's text and tables, and the `payload` of its scripts."""
    fit, cells = report_data.fit, report_data.cells
    columns = PooledBins.from_bins(report_data.bins, MAX_HEATMAP_COLUMN_COUNT)
    column_count, bins_per_column = min(len(columns.spans), MAX_HEATMAP_COLUMN_COUNT), columns.bins_per_column
    max_row_count = min(MAX_HEATMAP_ROW_COUNT, MAX_HEATMAP_VALUE_COUNT // column_count)
    heatmap = build_heatmap_layout(report_data, columns, max_row_count)
    default_smoothing_column_count = max(1, choose_smoothing_bin_count(report_data) // bins_per_column)
    smoothing_column_counts = sorted({default_smoothing_column_count, *SMOOTHING_COLUMN_COUNTS})
    unassigned_counts = cells["status"][cells["clone"] == ""].value_counts().to_dict()
    return {
        # The fit
        "run": fit.run,
        "command": shlex.join(fit.run["command"]),
        "methods_text": build_methods_text(report_data),
        "qc_warnings": collect_qc_warnings(report_data),
        "has_tree_search": not fit.is_from_first_release and not report_data.is_paper_model,
        "has_cell_calls": report_data.has_cell_calls,
        "has_alleles": bool(report_data.allele_column_names),
        "is_phased": fit.is_phased,
        "has_baf": fit.allele_counts is not None,
        # The genome
        "contig_offsets": {contig: report_data.axis.offsets[contig] for contig in report_data.axis.contigs},
        "bin_count": len(report_data.bins),
        "masked_bin_counts": fit.bins["mask"].value_counts().to_dict(),
        "has_genes": view.genes is not None,
        # The cells
        "cell_count": len(cells),
        "assigned_count": len(cells) - sum(unassigned_counts.values()),
        "unassigned_counts": unassigned_counts,
        "median_read_count": cells["reads"].median(),
        "status_descriptions": STATUS_DESCRIPTIONS,
        "metrics": list(get_available_metrics(report_data).values()),
        # The heatmap
        "heatmap_cell_count": len(heatmap.cells),
        "bins_per_column": bins_per_column,
        "smoothing_bin_counts": [count * bins_per_column for count in smoothing_column_counts],
        # The clones
        "clones": report_data.clones.reset_index().to_dict("records"),
        "subclones": report_data.subclones.query("depth > 0").reset_index().to_dict("records"),
        "group_colors": report_data.group_colors,
        "profile_headings": [report_data.format_clone_caption(clone) for clone in report_data.clone_names],
        "fraction_bars": _build_fraction_bars(report_data),
        "event_classes": CLASS_NAMES,
        "rate_rows": _build_rate_rows(report_data, heatmap),
        "branches": list(report_data.tree.iter_branches()),
        "describe_event": describe_event,
        "ploidy_notes": build_ploidy_notes(report_data),
        "decisive_log_odds_nats": PLOIDY.decisive_log_odds_nats,
        "low_stability_threshold": LOW_STABILITY_THRESHOLD,
        "payload": build_payload(report_data, heatmap, view, default_smoothing_column_count * bins_per_column),
    }


def _build_rate_rows(report_data: ReportData, heatmap: HeatmapLayout) -> list[list[dict[str, Any]]]:
    """Return the rate of each class for each sample and clone. They are of the heatmap's cells, to bound the time."""
    if not report_data.has_cell_calls:
        return []
    table = build_rate_table(report_data.fit, cell_indices=heatmap.cells.index.to_numpy()).fillna({"sample": ""})
    return [list(rows) for rows in batched(table.to_dict("records"), len(CLASS_NAMES), strict=True)]  # type: ignore[arg-type]


def _build_fraction_bars(report_data: ReportData) -> list[tuple[str, list[dict[str, Any]]]]:
    """Return each sample's label and the segments of its stacked bar, one for each clone that has cells in it."""
    fractions, clone_names = CloneFractions.from_report_data(report_data), report_data.tree.clone_names
    bars = []
    for sample_index, sample_label in enumerate(fractions.sample_labels):
        segments = [
            {
                "clone": clone,
                "color": report_data.group_colors[clone],
                "text_color": palette.choose_text_color(report_data.group_colors[clone]),
                "cell_count": fractions.cell_counts[sample_index, clone_index],
                "fraction": fractions.fraction[sample_index, clone_index],
                "lower_bound": fractions.lower_bound[sample_index, clone_index],
                "upper_bound": fractions.upper_bound[sample_index, clone_index],
            }
            for clone_index, clone in enumerate(clone_names)
        ]
        bars.append((sample_label, [segment for segment in segments if segment["cell_count"]]))
    return bars
