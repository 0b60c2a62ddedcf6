"""Add each cell's GC and mappability bias, and its corrected values, to a bin table."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from copymix_cli.core.data import Cohort, FloatArray
from copymix_cli.core.errors import CopymixError
from copymix_cli.genome.layout import annotate_bins
from copymix_cli.io.atomic import atomic_output
from copymix_cli.io.counts.reader import read_cohort
from copymix_cli.io.counts.writer import write_cohort
from copymix_cli.io.output_formats import TABLE_FORMAT
from copymix_cli.preprocess.masking import drop_empty_tracks
from copymix_cli.preprocess.normalization import estimate_covariate_bias
from copymix_cli.preprocess.published.cohort import estimate_published_bias
from copymix_cli.runtime.executor import Executor

log = logging.getLogger(__name__)


def correct_gc_bias(
    table_paths: Sequence[Path],
    output_path: Path,
    method: str | None,
    gc_wig: Path | None,
    map_wig: Path | None,
    force: bool,
    executor: Executor,
) -> None:
    """Write the counts with their bias and corrected values. A `method` of None selects the correction of `fit`."""
    with atomic_output(output_path, TABLE_FORMAT, force) as temporary_path:
        cohort = replace(read_cohort(table_paths, executor, gc_wig, map_wig), bias=None)
        _validate_correctable(cohort, method, table_paths[0])
        if method:
            gc_bias, bias = estimate_published_bias(cohort, method, executor)
        else:
            gc_bias = bias = estimate_covariate_bias(cohort, annotate_bins(cohort.bins), executor)
            _scale_bias_to_depth(bias, cohort.reads)
        _report_uncorrected(cohort, bias, table_paths[0])
        gc_corrected = _divide_by_bias(cohort, gc_bias)
        fully_corrected = gc_corrected if bias is gc_bias else _divide_by_bias(cohort, bias)
        corrected_columns = {"cor_gc": gc_corrected, "cor_map": fully_corrected, "copy": fully_corrected}
        write_cohort(replace(cohort, bias=bias), temporary_path, corrected_columns, executor)


def _validate_correctable(cohort: Cohort, method: str | None, table_path: Path) -> None:
    """Raise CopymixError if the values are already corrected, or if a track that `method` needs is missing."""
    if cohort.is_corrected:
        raise CopymixError(f"{table_path}: these values are corrected already; give them to `copymix fit` as they are")
    tracks = drop_empty_tracks(cohort.tracks)
    if "gc" not in tracks and (method or not tracks):
        raise CopymixError(f"{table_path}: no GC content; add a gc column, pass --gc WIG, or bin with --reference")
    if method == "hmmcopy" and "map" not in tracks:
        log.info("No mappability is given, so cor_map equals cor_gc")


def _scale_bias_to_depth(bias: FloatArray, reads: FloatArray) -> None:
    """Scale `bias` [cells, bins] in place, so that reads / bias has mean 1 in each cell. An empty cell gets NaN."""
    for cell_bias, cell_reads in zip(bias, reads, strict=True):
        ratio = cell_reads / cell_bias
        cell_bias *= np.nanmean(ratio) if (ratio > 0).any() else np.nan


def _report_uncorrected(cohort: Cohort, bias: FloatArray, table_path: Path) -> None:
    """Log how many cells and bins have only NaN in `bias`. Raise CopymixError if all cells do."""
    is_uncorrected = np.isnan(bias)
    failed_cell_ids = cohort.cells[is_uncorrected.all(axis=1)]
    failed_count = len(failed_cell_ids)
    if failed_count == len(cohort.cells):
        raise CopymixError(f"{table_path}: no cell has reads in enough bins of known GC content to fit a correction")
    if failed_count:
        log.warning(
            "%d cells, such as %s, have too few reads to correct and are left empty", failed_count, failed_cell_ids[0]
        )
    masked_count = is_uncorrected.all(axis=0).sum()
    log.info("Corrected %d cells; %d of %d bins are masked", len(bias) - failed_count, masked_count, len(cohort.bins))


def _divide_by_bias(cohort: Cohort, bias: FloatArray) -> FloatArray:
    """Return reads / `bias`, as [cells, bins].

    Zero reads in a bin with sequence are evidence of a deletion, so they stay zero even outside the fitted GC range.
    """
    corrected = cohort.reads / bias
    if "gc" in cohort.tracks:
        has_fitted_curve = np.isfinite(bias).any(axis=1, keepdims=True)
        corrected[(cohort.reads == 0) & (cohort.tracks["gc"] > 0) & has_fitted_curve] = 0
    return corrected
