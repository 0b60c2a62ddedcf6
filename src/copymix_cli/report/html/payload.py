"""Builds the JSON object that the page's scripts read as `PAYLOAD`.

Its NumPy arrays are compressed when it is serialised, so their values are rounded to compress well.
"""

from typing import Any

import numpy as np
import pandas as pd

from copymix_cli.core.arrays import find_indices, subsample_indices
from copymix_cli.core.data import Bins, FloatArray, IntArray
from copymix_cli.core.genes import Genes
from copymix_cli.genome.fit_layout import get_fit_layout
from copymix_cli.report import palette
from copymix_cli.report.cell_metrics import STATUS_DESCRIPTIONS, get_available_metrics
from copymix_cli.report.data import MIN_AMPLIFICATION_COPY_NUMBER, ReportData
from copymix_cli.report.dendrogram import Dendrogram
from copymix_cli.report.heatmap_layout import HeatmapLayout
from copymix_cli.report.html.call_runs import CallRuns, encode_cell_calls, encode_founder_calls, encode_group_calls
from copymix_cli.report.html.charts import build_cell_tree_chart, build_charts
from copymix_cli.report.html.groups import build_group_payload
from copymix_cli.report.measured_baf import MeasuredBaf
from copymix_cli.report.noisy_notes import build_noisy_notes
from copymix_cli.report.region import find_arm_regions
from copymix_cli.report.view import ReportView
from copymix_cli.summaries.gain_loss import MIN_CHANGE_COPIES, get_germline_dosage
from copymix_cli.summaries.genes import build_gene_table

MAX_SEARCHABLE_CELL_COUNT = 100_000  # cells that can be found by name, in addition to those in the heatmap
MAX_CELL_RUN_COUNT = 1_000_000  # runs of single cells' calls; about 0.5 MB
QUANTIZATION_STEPS_PER_COPY = 5  # odd, so that quantisation never changes the nearest integer, which sets the colour
MAX_QUANTIZED_COPIES = 10_000  # so that every code fits in 16 bits
BAF_QUANTIZATION_STEP_COUNT = 50  # between 0 and 1; an odd multiple of the colours' steps, so no colour changes
PAYLOAD_KEY_BY_GENE_COLUMN = {
    "state": "states",
    "copy": "measuredCopies",
    "baseline": "baselines",
    "gain_share": "gainFractions",
    "loss_share": "lossFractions",
    "a": "haplotypeACopies",
}


def build_payload(
    report_data: ReportData, heatmap: HeatmapLayout, view: ReportView, smoothing_bin_count: int
) -> dict[str, Any]:
    """Return the payload. It lists the heatmap's cells and a subsample of all; its cell indices refer to that list."""
    sampled_cells = subsample_indices(len(report_data.cells), MAX_SEARCHABLE_CELL_COUNT)
    listed_cells = np.union1d(sampled_cells, heatmap.cells.index)
    heatmap_cell_indices = np.searchsorted(listed_cells, heatmap.cells.index)
    return {
        "contigs": _build_contig_payload(report_data),
        "contigSeparators": report_data.axis.separator_positions.tolist(),
        "bins": _build_bin_payload(report_data),
        "cells": _build_cell_payload(report_data, listed_cells, heatmap_cell_indices),
        "groups": build_group_payload(report_data, heatmap),
        "groupCalls": _serialize_call_runs(encode_group_calls(report_data)),
        "founderCalls": _serialize_call_runs(encode_founder_calls(report_data)),
        "cloneCopies": _round_mantissa(heatmap.columns.average_bins(report_data.get_profile_matrix("copy"))),
        "heatmap": _build_heatmap_payload(report_data, heatmap, view, heatmap_cell_indices),
        "smoothingBinCount": smoothing_bin_count,
        "genes": view.genes and _build_gene_payload(report_data, view.genes),
        "charts": build_charts(report_data) | build_cell_tree_chart(report_data, heatmap, listed_cells),
        "baf": _build_baf_payload(report_data, heatmap),
        "alleles": [
            {"label": palette.ALLELE_LABELS[name], "color": palette.ALLELE_COLORS[name]}
            for name in report_data.allele_column_names
        ],
        "isPhased": report_data.fit.is_phased,
        "hasCellCalls": report_data.has_cell_calls,
        "hasSnvs": report_data.has_snvs,
        "minChangeCopies": MIN_CHANGE_COPIES,
        "maxState": report_data.max_state,
        "stateLowerBounds": palette.STATE_LOWER_BOUNDS,
        "stateColors": [
            {"label": label, "color": color, "textColor": palette.choose_text_color(color)}
            for label, color in palette.STATE_COLORS.items()
        ],
        "allelicStateColors": list(palette.ALLELIC_STATE_COLORS.items()),
    }


def _round_mantissa(values: FloatArray) -> FloatArray:
    """Return `values` as float32 rounded to 10 mantissa bits, about three digits. The 13 zero bits compress well."""
    half_step, kept_bits_mask = 0x1000, 0xFFFFE000
    bits = values.astype(np.float32).view(np.uint32)
    return ((bits + half_step) & kept_bits_mask).view(np.float32)


def _encode_intervals(report_data: ReportData, intervals: Bins) -> dict[str, Any]:
    """Return the delta-encoded axis positions of the starts of `intervals`, and their widths in bases."""
    starts, _ = report_data.axis.get_span_edges(intervals)
    return {"startDeltas": np.diff(starts, prepend=0), "widths": intervals.width}


def _serialize_call_runs(runs: CallRuns) -> dict[str, IntArray]:
    """Return the arrays of `runs` under the keys that `scripts/calls.js` reads."""
    return {
        "runCounts": runs.run_counts,
        "firstBins": runs.first_bins,
        "stopBins": runs.stop_bins,
        "states": runs.states,
        "alleleCopies": runs.allele_copies,
    }


def _build_bin_payload(report_data: ReportData) -> dict[str, Any]:
    """Return each bin's position, whether it is masked, and whether the germline has it on one haplotype only."""
    fit = report_data.fit
    is_hemizygous = get_germline_dosage(fit, get_fit_layout(fit)) < 1
    flags = {"isMasked": fit.is_masked_bin, "isHemizygous": is_hemizygous}
    return _encode_intervals(report_data, report_data.bins) | flags


def _build_contig_payload(report_data: ReportData) -> list[dict[str, Any]]:
    """Return each contig's name, its offset, edges and arms on the genome axis, and its number of bins."""
    axis, bin_counts = report_data.axis, report_data.bins.contigs.lengths.tolist()
    edges, arms = axis.contig_edges.tolist(), find_arm_regions(report_data)
    return [
        {
            "name": name,
            "offset": axis.offsets[name],
            "left": left,
            "right": right,
            "binCount": bin_count,
            "arms": arms[name],
        }
        for name, left, right, bin_count in zip(axis.contigs, edges[:-1], edges[1:], bin_counts, strict=True)
    ]


def _build_cell_payload(
    report_data: ReportData, listed_cells: IntArray, heatmap_cell_indices: IntArray
) -> dict[str, Any]:
    """Return the name, group, status, sample, metrics and calls of the fit's cells `listed_cells`, as columns."""
    cells, group_names = report_data.cells.iloc[listed_cells], report_data.subclones.index
    metrics = []
    for column_name, metric in get_available_metrics(report_data).items():
        values = cells[column_name].to_numpy(float)
        metrics.append(
            {
                "label": metric.label,
                "decimalCount": metric.decimal_count,
                "description": metric.description,
                # Read counts are displayed with all their digits.
                "values": values.astype(np.float32) if column_name == "reads" else _round_mantissa(values),
            }
        )
    status_codes, status_names = pd.factorize(cells["status"])
    note_codes, status_notes = pd.factorize(build_noisy_notes(report_data)[listed_cells])
    sample_codes, sample_names = pd.factorize(cells["sample"])
    runs = encode_cell_calls(report_data, listed_cells, heatmap_cell_indices, MAX_CELL_RUN_COUNT)
    return {
        "totalCount": len(report_data.cells),
        "names": cells["cell_id"].to_numpy(str),
        "groupIndices": find_indices(group_names, cells["subclone"]),
        "nearestGroupIndices": find_indices(group_names, cells["nearest_clone"]),
        "statusCodes": status_codes,
        "statuses": [{"name": name, "description": STATUS_DESCRIPTIONS[name]} for name in status_names],
        "noteCodes": note_codes,
        "statusNotes": status_notes.astype(str),
        "sampleCodes": sample_codes,
        "sampleNames": sample_names.tolist(),
        "metrics": metrics,
        "calls": _serialize_call_runs(runs),
    }


def _build_heatmap_payload(
    report_data: ReportData, heatmap: HeatmapLayout, view: ReportView, heatmap_cell_indices: IntArray
) -> dict[str, Any]:
    """Return the heatmap's measured copies, row annotations and tree. Rows in the gap have -1 or an empty string."""
    fit, fit_rows = report_data.fit, heatmap.cells.index
    group_index_by_clone = {name: report_data.subclones.index.get_loc(name) for name in report_data.clone_names}
    dendrogram = Dendrogram.from_tree(report_data.tree)
    quantized_copies = np.rint(heatmap.copy_number.clip(0, MAX_QUANTIZED_COPIES) * QUANTIZATION_STEPS_PER_COPY)
    copy_codes = np.fmax(quantized_copies + 1, 0).astype(np.uint16)  # NaN becomes code 0
    metadata = fit.tables["cells"].select([*fit.run.get("metadata", {})]).take(fit_rows.to_numpy())
    metadata_texts = [column.cast("string").fill_null("").to_numpy().astype(str) for column in metadata.columns]
    return {
        "rowCells": heatmap.expand_to_rows(heatmap_cell_indices, -1),
        "copyCodes": copy_codes,
        "codesPerCopy": QUANTIZATION_STEPS_PER_COPY,
        "binsPerColumn": heatmap.columns.bins_per_column,
        "blocks": [
            {
                "name": report_data.format_group_name(name),
                "rowRange": row_range,
                "groupIndex": group_index_by_clone.get(name, -1),
                "color": report_data.group_colors[name],
            }
            for name, row_range in heatmap.group_row_ranges.items()
        ],
        "tracks": [
            {
                "label": track.title,
                "legend": list(track.legend.items()),
                "codes": heatmap.expand_to_rows(track.codes[fit_rows], -1),
            }
            for track in view.tracks
        ],
        "metadata": [
            {"name": name, "values": heatmap.expand_to_rows(texts, "")}
            for name, texts in zip(metadata.column_names, metadata_texts, strict=True)
        ],
        "tree": {
            "maxDepth": dendrogram.max_depth,
            "branchLines": dendrogram.get_branch_lines().tolist(),
            "wgdPositions": dendrogram.get_wgd_positions().tolist(),
        },
        "minAmplificationCopies": MIN_AMPLIFICATION_COPY_NUMBER,
        "amplificationPositions": [position for position, _ in report_data.find_amplification_peaks()],
    }


def _build_baf_payload(report_data: ReportData, heatmap: HeatmapLayout) -> dict[str, Any] | None:
    """Return the [rows, columns] codes of the heatmap's measured BAF, -1 without reads; None if the fit has none."""
    if not (baf := MeasuredBaf.from_fit(report_data.fit, heatmap.cells.index.to_numpy())):
        return None
    codes = np.nan_to_num(np.rint(baf.values * BAF_QUANTIZATION_STEP_COUNT), nan=-1).astype(np.int8)
    return {
        "codes": heatmap.expand_to_rows(codes, -1),
        "maxCode": BAF_QUANTIZATION_STEP_COUNT,
        "columnCount": codes.shape[1],
        "binColumns": baf.bin_columns,
        "colors": list(palette.BAF_COLORS.items()),
    }


def _build_gene_payload(report_data: ReportData, genes: Genes) -> dict[str, Any]:
    """Return the names and positions of `genes`, and the gene table's columns as [clones of the tree, genes]."""
    fit = report_data.fit.drop_foreign_clones()
    clone_order = find_indices(fit.clones["clone"], report_data.tree.clone_names)
    table = build_gene_table(fit, genes).reindex(columns=list(PAYLOAD_KEY_BY_GENE_COLUMN))
    matrices = {
        key: table[column_name].to_numpy(float, na_value=np.nan).reshape(-1, len(clone_order)).T[clone_order]
        for column_name, key in PAYLOAD_KEY_BY_GENE_COLUMN.items()
    }
    states, copies = matrices["states"], matrices["measuredCopies"]
    matrices["states"] = np.where(report_data.is_capped(states, copies), np.rint(copies), states)
    return {
        "names": genes.names,
        "contigIndices": find_indices(report_data.axis.contigs, genes.intervals.contig),
        **_encode_intervals(report_data, genes.intervals),
        **{key: _round_mantissa(matrix) for key, matrix in matrices.items()},
    }
