"""Assign new cells to the clones of an existing fit, one block of cells at a time."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from copymix_cli.core.data import Bins, Cohort, FloatArray, StrArray
from copymix_cli.core.errors import CopymixError, UsageError
from copymix_cli.core.intervals import find_matching_bins
from copymix_cli.core.result import Fit
from copymix_cli.genome.fit_layout import get_fit_layout
from copymix_cli.genome.joint_reference import find_contig_groups
from copymix_cli.genome.layout import annotate_bins
from copymix_cli.io.atomic import atomic_output
from copymix_cli.io.cell_metrics import read_flagged_cells, resolve_flagged_cells
from copymix_cli.io.counts.reader import stream_cohort
from copymix_cli.io.fit_directory import read_fit
from copymix_cli.io.format_1_migration import migrate_format_1_model
from copymix_cli.io.output_formats import TABLE_FORMAT
from copymix_cli.io.stored_model import deserialize_model, select_genome_arrays
from copymix_cli.io.tables.arrow_conversion import to_numpy
from copymix_cli.io.tables.writer import build_arrow_table, write_batches
from copymix_cli.pipeline.assign import assign_cohort
from copymix_cli.pipeline.fitted_model import FittedModel
from copymix_cli.pipeline.joint_fit import assign_each_genome
from copymix_cli.pipeline.solution import Columns
from copymix_cli.pipeline.tables import build_cell_columns
from copymix_cli.preprocess.bias_correction import get_correction_status
from copymix_cli.preprocess.cell_filtering import assign_samples, get_initial_status
from copymix_cli.runtime.executor import Executor

log = logging.getLogger(__name__)

MAX_MISSING_BIN_FRACTION = 0.5  # of the fit's bins; a table that lacks more was probably binned differently
MISSING_MODEL_MESSAGE = "the fit directory is incomplete: model.npz is missing"

type BlockAssigner = Callable[[Cohort, StrArray], Columns]  # from cells and their initial status to their `cells` table


def write_assignments(
    fit_path: Path,
    table_paths: Sequence[Path],
    cell_metrics_path: Path | None,
    output_path: Path,
    force: bool,
    executor: Executor,
) -> None:
    """Assign the cells of `table_paths` to the clones of the fit at `fit_path`, and write one row per cell."""
    with atomic_output(output_path, TABLE_FORMAT, force) as temporary_path:
        batches = assign_cohorts(read_fit(fit_path), stream_cohort(table_paths, executor), cell_metrics_path, executor)
        first_batch = next(batches)
        write_batches(chain([first_batch], batches), first_batch.schema, temporary_path)


def assign_cohorts(
    fit: Fit, cohorts: Iterator[Cohort], cell_metrics_path: Path | None, executor: Executor
) -> Iterator[pa.Table]:
    """Yield a table with the columns of a fit's `cells` table for each block of new cells in `cohorts`."""
    if fit.run["settings"]["model"] != "robust":
        raise UsageError("assign needs a fit of the robust model, not of --model paper")
    bin_columns = _get_table_columns(fit, "bins")
    bins = fit.bin_intervals
    build_assigner = _build_joint_assigner if "joint_reference" in fit.run else _build_assigner
    assign_block = build_assigner(fit, bin_columns, executor)
    tracks: Columns = {name: bin_columns[name] for name in ("gc", "map", "normal") if name in bin_columns}
    flag_reasons = read_flagged_cells(cell_metrics_path) if cell_metrics_path else {}
    status_counts = Counter[str]()
    for cohort in cohorts:
        if get_correction_status(cohort) != fit.run["counts"]:
            raise CopymixError(
                f"{cohort.sources[0].path}: these counts are {get_correction_status(cohort)} but the fit's were "
                f"{fit.run['counts']}; prepare both in the same way"
            )
        cohort = assign_samples(_reindex_to_fit_bins(cohort, bins, tracks))
        initial_status = get_initial_status(cohort.cells, resolve_flagged_cells(flag_reasons, cohort.cells))
        cell_columns = assign_block(cohort, initial_status)
        status_counts.update(cell_columns["status"].tolist())
        yield build_arrow_table(cell_columns)
    log.info("Cells: %s", ", ".join(f"{count:,} {status}" for status, count in status_counts.most_common()))


def _build_assigner(fit: Fit, bin_columns: Columns, executor: Executor) -> BlockAssigner:
    """Return the function that assigns a block of cells to `fit`, which is on a single genome."""
    model, min_reads = _load_model(fit, fit.bin_intervals, bin_columns), fit.run["settings"]["min_reads"]

    def assign_block(cohort: Cohort, status: StrArray) -> Columns:
        results = assign_cohort(cohort, status, model, min_reads, executor)
        return build_cell_columns(cohort, results, np.array(model.clones.names), model.clones.subclone_names)

    return assign_block


def _build_joint_assigner(fit: Fit, bin_columns: Columns, executor: Executor) -> BlockAssigner:
    """Return the function that assigns a block of cells to `fit`, which is on a joint reference."""
    if not fit.model:
        raise CopymixError(MISSING_MODEL_MESSAGE)
    records, settings = fit.run["joint_reference"], fit.run["settings"]
    group_by_prefix = {group.prefix: group for group in find_contig_groups(fit.bin_intervals)}
    genomes, models = [group_by_prefix[record["prefix"]] for record in records], []
    for index, genome in enumerate(genomes):
        if arrays := select_genome_arrays(fit.model, index):
            bins = fit.bin_intervals[genome.has_bin]
            layout = annotate_bins(bins, None if index else settings["genome"])
            tracks = {"gc": bin_columns["gc"][genome.has_bin]} if "gc" in bin_columns else {}
            models.append(deserialize_model(arrays, bins, layout, tracks))
    cross_mapping = np.array([record["cross_mapping"] for record in records])
    return lambda cohort, status: assign_each_genome(
        cohort, status, genomes, cross_mapping, models, settings["min_reads"], executor
    )


def _get_table_columns(fit: Fit, table_name: str) -> Columns:
    """Return the columns of one of the fit's tables as NumPy arrays."""
    table = fit.tables[table_name]
    return {name: to_numpy(table[name]) for name in table.column_names}


def _load_model(fit: Fit, bins: Bins, bin_columns: Columns) -> FittedModel:
    """Deserialise the fit's model. A fit of format 1 has no model.npz, so its model is rebuilt from its tables."""
    layout, model_arrays = get_fit_layout(fit), fit.model
    if not model_arrays:
        is_format_1 = "norms" in fit.run
        if not is_format_1:
            raise CopymixError(MISSING_MODEL_MESSAGE)
        states = to_numpy(fit.tables["profiles"]["state"]).astype(float).reshape(-1, len(bins))
        emission_means = to_numpy(fit.tables["state_posteriors"]["level"]).astype(float).reshape(-1, len(bins))
        clone_columns = _get_table_columns(fit, "clones")
        model_arrays = migrate_format_1_model(bins, layout, bin_columns, clone_columns, states, emission_means, fit.run)
    tracks = {"gc": bin_columns["gc"]} if "gc" in bin_columns else {}
    return deserialize_model(model_arrays, bins, layout, tracks)


def _reindex_to_fit_bins(cohort: Cohort, fit_bins: Bins, fit_tracks: dict[str, FloatArray]) -> Cohort:
    """Return `cohort` with the fit's bins and tracks. The values of a bin that `cohort` lacks are NaN."""
    column_indices = find_matching_bins(cohort.bins, fit_bins)
    is_missing = column_indices < 0
    if is_missing.mean() > MAX_MISSING_BIN_FRACTION:
        table_region, missing_region = cohort.bins.format_region(0), fit_bins[is_missing].format_region(0)
        raise CopymixError(
            f"{cohort.sources[0].path}: {is_missing.sum():,} of the fit's {len(fit_bins):,} bins, such as "
            f"{missing_region}, are not among this table's bins, such as {table_region}; bin both in the same way"
        )

    def reindex_columns(matrix: FloatArray) -> FloatArray:
        matrix = matrix.take(column_indices, axis=1)
        matrix[:, is_missing] = np.nan
        return matrix

    bias = None if cohort.bias is None else reindex_columns(cohort.bias)
    return replace(cohort, bins=fit_bins, reads=reindex_columns(cohort.reads), bias=bias, tracks=fit_tracks)
