"""Merging of the cohorts of several files."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from copymix_cli.core.arrays import split_into_blocks
from copymix_cli.core.data import Cohort, FloatArray, InputSource, IntArray, StrArray
from copymix_cli.core.errors import CopymixError
from copymix_cli.counting.mappability import add_estimated_mappability
from copymix_cli.io.counts.bin_index import BinIndex
from copymix_cli.io.counts.chunks import SINGLE_CELL_DIALECT_SUFFIX, VALUES_PER_CHUNK, BinCoordinates, CountChunk
from copymix_cli.io.counts.cohort_builder import CohortBuilder
from copymix_cli.io.file_names import get_unique_file_labels

type MapqTotals = tuple[IntArray, FloatArray, FloatArray]
"""For each bin of one file: its merged column, and the reads that passed and that failed the MAPQ filter."""


def merge_cohorts(cohorts: Iterable[Cohort], paths: Sequence[Path]) -> Cohort:
    """Return the outer join of `cohorts`, one for each of `paths`. A bin that a cell's file lacks is NaN for it."""
    cells_by_source: list[tuple[InputSource, StrArray]] = []

    def format_duplicate_error(cell: str, bin_label: str) -> str:
        first, *_, last = [source.path for source, cells in cells_by_source if cell in cells]
        return f"{first} and {last} both have cell {cell} in bin {bin_label}; if they are two cells, prefix the names"

    bin_index = BinIndex(f"{paths[0]} pooled with {len(paths) - 1} more")
    builder = CohortBuilder(bin_index, format_duplicate_error)
    mapq_totals: list[MapqTotals] = []
    file_value_types = []
    expected_correction = None
    for cohort, path, label in zip(cohorts, paths, get_unique_file_labels(paths), strict=True):
        file_value_types.append((cohort.has_integer_counts, len(cohort.cells)))
        cells_by_source.append((cohort.sources[0], cohort.cells))
        correction = _describe_correction(cohort)
        expected_correction = expected_correction or correction
        if correction != expected_correction:
            raise CopymixError(
                f"{paths[0]} holds {expected_correction} and {path} holds {correction}, so they cannot be pooled"
            )
        if cohort.low_mapq_counts is not None:
            # This file's `map` was estimated from its cells alone, and is replaced by an estimate from all files.
            columns = bin_index.register_bins(BinCoordinates.from_bins(cohort.bins, {}))
            passed_counts = cohort.reads.sum(axis=0, dtype=float, where=cohort.reads > 0)
            mapq_totals.append((columns, passed_counts, cohort.low_mapq_counts))
            cohort = replace(cohort, tracks={name: track for name, track in cohort.tracks.items() if name != "map"})
        for block in iter_cohort_blocks(set_default_sample(cohort, label), VALUES_PER_CHUNK):
            builder.add_chunk(_convert_to_chunk(block))
    merged = builder.build_cohort(np.nan, is_normalized=True)
    if mapq_totals and "map" not in merged.tracks:
        column_order, _, _ = bin_index.finalize(is_normalized=True)
        merged = _add_pooled_mappability(merged, column_order, mapq_totals)
    return replace(
        merged,
        has_integer_counts=is_majority_count_data(file_value_types),
        is_corrected=cohort.is_corrected,
        sources=tuple(source for source, _ in cells_by_source),
    )


def is_majority_count_data(file_value_types: Iterable[tuple[bool, int]]) -> bool:
    """Return whether at least half of all cells have counts, given each file's (is_count_data, cell_count)."""
    return sum(cell_count if is_count_data else -cell_count for is_count_data, cell_count in file_value_types) >= 0


def set_default_sample(cohort: Cohort, label: str) -> Cohort:
    """Return `cohort` with `label` as every cell's sample, unless it has samples or comes from a single-cell file."""
    if cohort.samples is not None or SINGLE_CELL_DIALECT_SUFFIX in cohort.sources[0].dialect:
        return cohort
    return replace(cohort, samples=np.full(len(cohort.cells), label))


def iter_cohort_blocks(cohort: Cohort, values_per_block: int) -> Iterator[Cohort]:
    """Yield views of consecutive cells, each with about `values_per_block` matrix entries."""
    return map(cohort.select_cells, split_into_blocks(len(cohort.cells), values_per_block // len(cohort.bins)))


def _add_pooled_mappability(cohort: Cohort, column_order: IntArray, mapq_totals: Sequence[MapqTotals]) -> Cohort:
    """Return `cohort` with a `map` track estimated from all `mapq_totals`. `column_order` sorts their columns."""
    columns, passed_counts, failed_counts = map(np.concatenate, zip(*mapq_totals, strict=True))
    passed_totals = np.bincount(columns, passed_counts, len(column_order))[column_order].astype(float)
    failed_totals = np.bincount(columns, failed_counts, len(column_order))[column_order].astype(float)
    tracks = add_estimated_mappability(cohort.tracks, cohort.bins, passed_totals, failed_totals)
    return replace(cohort, tracks=tracks, low_mapq_counts=failed_totals)


def _describe_correction(cohort: Cohort) -> str:
    """Return a description of the bias correction of `cohort`, which must be equal among merged files."""
    if cohort.is_corrected:
        return "corrected values"
    return "raw counts" if cohort.bias is None else "counts with a bias column"


def _convert_to_chunk(cohort: Cohort) -> CountChunk:
    """Return the reads, bias, tracks and samples of `cohort` as a dense chunk."""
    values = {"reads": cohort.reads} | ({} if cohort.bias is None else {"bias": cohort.bias})
    samples = None if cohort.samples is None else cohort.samples.tolist()
    coordinates = BinCoordinates.from_bins(cohort.bins, cohort.tracks)
    return CountChunk.from_dense(cohort.cells.tolist(), coordinates, values, samples)
