"""Annotation tracks: columns of the cell table, drawn as colored bars beside the heatmap."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from copymix_cli.core.arrays import find_indices
from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.core.errors import UsageError
from copymix_cli.report import palette
from copymix_cli.report.data import ReportData, sort_unique_naturally

log = logging.getLogger(__name__)

MAX_TRACK_COUNT = 12  # more would take too much of the heatmap's width
MAX_CATEGORY_COUNT = 200  # for the sample column, or one that `--track` names
MAX_DEFAULT_TRACK_CATEGORY_COUNT = 30  # for any other column; with more values it is probably an identifier
TAIL_TRIM_DIVISOR = 50  # the color scale ignores the lowest and the highest 1/50 of the distinct values
ROUND_WIDTH_FACTORS = (1, 2, 2.5, 5, 10, 20)  # times a power of ten
EDGE_TOLERANCE = 1e-9  # in interval widths; a value on an edge belongs to the upper interval despite rounding


@dataclass(frozen=True)
class AnnotationTrack:
    """One column of the cell table, encoded as colors."""

    title: str
    legend: palette.Legend
    codes: IntArray  # [cells] indices into `legend`; -1 for a missing value


def build_annotation_tracks(report_data: ReportData, column_names: Sequence[str] = ()) -> list[AnnotationTrack]:
    """Return a track for each of `column_names`, or by default for the sample and the metadata columns."""
    samples = report_data.cells["sample"]
    cells = report_data.fit.cells.assign(sample=samples.mask(samples == ""))
    if len(column_names) > MAX_TRACK_COUNT:
        raise UsageError(f"--track was given {len(column_names)} times, and the maximum is {MAX_TRACK_COUNT}")
    for name in column_names:
        if name not in cells:
            raise UsageError(f"--track {name}: the fit's cells have only the columns {', '.join(cells.columns)}")
        if not _is_drawable(cells[name], MAX_CATEGORY_COUNT):
            count = cells[name].nunique()
            raise UsageError(f"--track {name}: it has {count:,} values, and a track shows 1 to {MAX_CATEGORY_COUNT}")
    column_names = column_names or _select_default_columns(cells, report_data.fit.run.get("metadata", {}))
    return [
        _build_numeric_track(cells[name])
        if _is_numeric(cells[name])
        else _build_categorical_track(cells[name], report_data)
        for name in column_names
    ]


def _select_default_columns(cells: pd.DataFrame, metadata_names: Iterable[str]) -> list[str]:
    """Return the drawable columns among `sample` and `metadata_names`, and log the non-empty ones that are omitted."""
    max_category_counts = {"sample": MAX_CATEGORY_COUNT}
    max_category_counts |= {name: MAX_DEFAULT_TRACK_CATEGORY_COUNT for name in metadata_names if name != "sample"}
    drawable_names = [name for name, max_count in max_category_counts.items() if _is_drawable(cells[name], max_count)]
    selected_names = drawable_names[:MAX_TRACK_COUNT]
    omitted_names = [name for name in max_category_counts if name not in selected_names and cells[name].notna().any()]
    if omitted_names:
        log.info("No track for %s; --track chooses the columns", ", ".join(omitted_names))
    return selected_names


def _is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def _is_drawable(column: pd.Series, max_category_count: int) -> bool:
    """Test whether a numeric column has a finite value, or any other has 1 to `max_category_count` categories."""
    return bool(np.isfinite(column).any()) if _is_numeric(column) else 0 < column.nunique() <= max_category_count


def _build_categorical_track(column: pd.Series, report_data: ReportData) -> AnnotationTrack:
    """Return a track with one color per distinct value, in the samples' order or else in natural order."""
    texts, is_sample = column.astype("string"), column.name == "sample"
    categories = sort_unique_naturally(texts.dropna().unique())
    if is_sample:
        categories = report_data.fit.sort_samples(categories)
    legend = palette.assign_colors(categories, palette.SAMPLE_COLORS if is_sample else palette.CATEGORICAL_COLORS)
    return AnnotationTrack("Sample" if is_sample else str(column.name), legend, find_indices(categories, texts))


def _build_numeric_track(column: pd.Series) -> AnnotationTrack:
    """Return a track with a sequential color per distinct value or, if there are too many, per interval."""
    color_count = len(palette.SEQUENTIAL_COLORS)
    finite_values = column.where(np.isfinite(column))
    codes, distinct_values = pd.factorize(finite_values, sort=True)
    if len(distinct_values) <= color_count:
        labels = [f"{value:,.12g}" for value in distinct_values]
    else:
        trim_count = len(distinct_values) // TAIL_TRIM_DIVISOR
        edges, width = _choose_round_edges(distinct_values[trim_count], distinct_values[-1 - trim_count], color_count)
        codes = np.where(codes < 0, -1, np.searchsorted(edges - width * EDGE_TOLERANCE, finite_values))
        edge_labels = [f"{edge:,.12g}" for edge in edges]
        inner_labels = [f"{low} to {high}" for low, high in pairwise(edge_labels)]
        labels = [f"under {edge_labels[0]}", *inner_labels, f"{edge_labels[-1]} or more"]
    color_indices = np.linspace(0, color_count - 1, len(labels)).round().astype(int)
    colors = np.take(palette.SEQUENTIAL_COLORS, color_indices).tolist()
    return AnnotationTrack(str(column.name), dict(zip(labels, colors, strict=True)), codes)


def _choose_round_edges(low: float, high: float, max_interval_count: int) -> tuple[FloatArray, float]:
    """Return the inner edges and the round width of at most `max_interval_count` intervals that cover [low, high]."""
    min_width = (high - low) / (max_interval_count - 1)
    candidate_widths = 10 ** np.floor(np.log10(min_width)) * np.array(ROUND_WIDTH_FACTORS)
    width = candidate_widths[candidate_widths > min_width][0]
    first_multiple = low // width + 1
    last_multiple = max(high // width, first_multiple)
    return np.arange(first_multiple, last_multiple + 1) * width, width
