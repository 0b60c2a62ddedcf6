"""Read a cohort's inputs, fit the model and assemble a `Fit`, for both `copymix fit` and `copymix_cli.fit`."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import scipy

from copymix_cli import __version__
from copymix_cli.core.data import AlleleCounts, Cohort, FloatArray, SnvLikelihoods, StrArray
from copymix_cli.core.errors import CopymixError, UsageError, raise_first_usage_error
from copymix_cli.core.result import Fit
from copymix_cli.io.atomic import atomic_output
from copymix_cli.io.cell_metadata import CellMetadata, read_clone_constraints, read_metadata
from copymix_cli.io.cell_metrics import read_flagged_cells, resolve_flagged_cells
from copymix_cli.io.counts.reader import read_cohort, read_cohort_from_frame
from copymix_cli.io.fit_directory import write_fit
from copymix_cli.io.output_formats import DIRECTORY_FORMAT
from copymix_cli.io.stored_model import serialize_models
from copymix_cli.io.tables.frames import TableSource, get_source_name
from copymix_cli.io.tables.writer import build_arrow_table
from copymix_cli.pipeline.joint_fit import TabulatedFit, fit_each_genome
from copymix_cli.pipeline.model_inputs import FitInputs
from copymix_cli.pipeline.settings import Settings
from copymix_cli.ploidy.config import PLOIDY
from copymix_cli.preprocess.cell_filtering import assign_samples, format_reason_counts, get_initial_status
from copymix_cli.runtime.executor import Executor
from copymix_cli.runtime.resources import require_memory
from copymix_cli.workflows.fit_warnings import warn_of_doubtful_results

log = logging.getLogger(__name__)

# The memory that a fit needs in addition to its input.
WORKING_BYTES_PER_VALUE = 3  # per cell and bin: the stored copy number, and the windowed data
WORKING_BYTES_PER_CELL = 8000
WORKING_BYTES_PER_BIN_STATE = 800
MIN_METADATA_PLOIDY = 0.5  # half of a haploid genome


@dataclass(frozen=True)
class FitSources:
    """The inputs of a fit. The counts come from either `tables` or `data_frame`."""

    tables: Sequence[Path] = ()
    data_frame: Any = None  # a pandas data frame, an Arrow table or an AnnData
    gc_wig: Path | None = None
    map_wig: Path | None = None
    cell_metrics: Path | None = None
    snv: Path | None = None
    alleles: Path | None = None
    reference: Path | None = None
    labels: TableSource | None = None
    metadata: TableSource | None = None


def fit_to_directory(
    sources: FitSources,
    settings: Settings,
    output_directory: Path,
    table_format: str,
    force: bool,
    command_line: list[str],
    executor: Executor,
) -> Fit:
    """Fit the cohort, write the fit directory atomically, and return the fit."""
    if str(output_directory) == "-":
        raise UsageError("a fit is a directory, so it cannot be written to standard output")
    with atomic_output(output_directory, DIRECTORY_FORMAT, force) as temporary_path:
        fit = run_fit(sources, settings, executor, command_line)
        write_fit(fit, temporary_path, table_format, executor)
    return fit


def run_fit(sources: FitSources, settings: Settings, executor: Executor, command_line: Sequence[str] = ()) -> Fit:
    """Read and validate `sources`, fit the model, and return the result. `command_line` is recorded in run.json."""
    validate_options(sources, settings)
    is_paper_model = settings.model == "paper"
    cohort = _read_counts(sources, is_paper_model, executor)
    snvs, alleles = _read_snvs_and_alleles(sources, executor)  # before the memory check, so that it includes them
    pa.default_memory_pool().release_unused()  # otherwise Arrow retains the readers' buffers until exit
    _require_working_memory(cohort, settings.states)
    flag_reasons = _read_flag_reasons(sources.cell_metrics, cohort) if sources.cell_metrics else {}
    status = get_initial_status(cohort.cells, flag_reasons)
    metadata = read_metadata(sources.metadata, cohort.cells) if sources.metadata else CellMetadata(None, None, {})
    given_clones = read_clone_constraints(sources.labels, cohort.cells) if sources.labels else None
    cohort = assign_samples(cohort, metadata.samples)
    _validate_metadata_ploidy(sources.metadata, metadata.ploidy, cohort.cells, given_clones, settings)

    if is_paper_model:
        from copymix_cli.pipeline.paper_fit import fit_paper_model

        result = TabulatedFit.from_solution(cohort, fit_paper_model(cohort, status, snvs, settings, executor))
    else:
        inputs = FitInputs(status, snvs, alleles, given_clones, metadata.ploidy)
        result = fit_each_genome(cohort, inputs, settings, executor)
    columns = result.tables
    if mask_summary := format_reason_counts(columns["bins"]["mask"]):
        log.info("Masked bins: %s", mask_summary)

    _validate_metadata_ploidy(sources.metadata, metadata.ploidy, cohort.cells, columns["cells"]["clone"], settings)
    if not is_paper_model:
        warn_of_doubtful_results(cohort, columns)

    tables = {name: build_arrow_table(table_columns) for name, table_columns in columns.items()}
    tables["cells"], metadata_types, numeric_column_names = _append_metadata_columns(tables["cells"], metadata)
    input_files = [source for data in (cohort, snvs, alleles) if data is not None for source in data.sources]
    run_record: dict[str, Any] = {
        "version": __version__,
        "command": list(command_line),
        "seed": settings.seed,
        "settings": asdict(settings),
        "inputs": [asdict(input_file) for input_file in input_files],
        "libraries": {library.__name__: library.__version__ for library in (np, scipy, pa)},
        "clones": len(columns["clones"]["clone"]),
        "labels": sources.labels and get_source_name(sources.labels),
        "metadata": metadata_types,
        "numeric_metadata": numeric_column_names,
        "sample_order": list(metadata.sample_order),
    }
    model = serialize_models(result.models)
    return Fit(tables, run_record | result.run, cohort.reads, result.cell_copies, model, result.allele_counts)


def validate_options(sources: FitSources, settings: Settings) -> None:
    """Raise UsageError for the first combination of options that conflict."""
    is_paper_model = settings.model == "paper"
    has_clone_thresholds = settings.max_clones or settings.min_cells or settings.min_difference
    has_redundant_thresholds = sources.labels and has_clone_thresholds
    has_unused_wigs = sources.data_frame is not None and (sources.gc_wig or sources.map_wig)
    condition_by_message = {
        "--alleles does not apply to --model paper": is_paper_model and sources.alleles,
        "--labels does not apply to --model paper": is_paper_model and sources.labels,
        "--labels gives the clones, so -K, --min-cells and --min-difference do not apply": has_redundant_thresholds,
        "--snv-model needs --snv": settings.snv_model != Settings.snv_model and not sources.snv,
        "wigs apply to files; give a data frame its own gc and map columns": has_unused_wigs,
    }
    raise_first_usage_error(condition_by_message)


def _read_counts(sources: FitSources, allow_negative: bool, executor: Executor) -> Cohort:
    """Return the read counts of the tables or the data frame, with the reference genome's tracks if one is given."""
    if sources.data_frame is None:
        cohort = read_cohort(
            sources.tables, executor, sources.gc_wig, sources.map_wig, allow_negative, WORKING_BYTES_PER_VALUE
        )
    else:
        cohort = read_cohort_from_frame(sources.data_frame, executor, allow_negative=allow_negative)
    if not sources.reference:
        return cohort
    from copymix_cli.io.counts.reference_tracks import add_reference_tracks

    return add_reference_tracks(cohort, sources.reference, executor)


def _read_snvs_and_alleles(
    sources: FitSources, executor: Executor
) -> tuple[SnvLikelihoods | None, AlleleCounts | None]:
    """Return the SNV likelihoods and the allele counts; each is None if its file is not given."""
    if not (sources.snv or sources.alleles):
        return None, None
    from copymix_cli.io.variants.allele_tables import read_allele_counts
    from copymix_cli.io.variants.snv_tables import read_snv_likelihoods

    snvs = read_snv_likelihoods(sources.snv, executor) if sources.snv else None
    alleles = read_allele_counts(sources.alleles, executor) if sources.alleles else None
    return snvs, alleles


def _require_working_memory(cohort: Cohort, state_count: int) -> None:
    """Raise CopymixError if the estimated working memory of the fit exceeds a memory limit."""
    cell_count, bin_count = cohort.reads.shape
    required_bytes = (
        WORKING_BYTES_PER_VALUE * cell_count * bin_count
        + WORKING_BYTES_PER_CELL * cell_count
        + WORKING_BYTES_PER_BIN_STATE * bin_count * state_count
    )
    require_memory(required_bytes, f"fitting {cell_count:,} cells x {bin_count:,} bins")


def _read_flag_reasons(metrics_path: Path, cohort: Cohort) -> dict[str, str]:
    """Return the reason by cell ID for each cell that the metrics file flags, and log the count of each reason."""
    reason_by_cell = resolve_flagged_cells(read_flagged_cells(metrics_path), cohort.cells)
    reasons = np.array([reason_by_cell.get(cell, "") for cell in cohort.cells.tolist()])
    if reason_by_cell and not (reasons != "").any():
        log.warning(
            "%s flags %d cells, such as %s, but none is in the bin table",
            metrics_path,
            len(reason_by_cell),
            min(reason_by_cell),
        )
    log.info("Flagged in %s: %s", metrics_path, format_reason_counts(reasons) or "no cell")
    return reason_by_cell


def _validate_metadata_ploidy(
    source: TableSource | None,
    ploidy: FloatArray | None,
    cell_ids: StrArray,
    cell_clones: StrArray | None,
    settings: Settings,
) -> None:
    """Raise CopymixError if a ploidy is out of range, or if a clone's 10th and 90th percentiles of ploidy disagree.

    The arrays have one entry per cell. An unknown `ploidy` is NaN, and a cell without a clone has an empty name.
    """
    if source is None or ploidy is None or settings.model == "paper":
        return
    max_state = settings.states - 1
    if len(invalid_indices := np.flatnonzero((ploidy < MIN_METADATA_PLOIDY) | (ploidy >= max_state))):
        index = invalid_indices[0]
        raise CopymixError(
            f"{get_source_name(source)}: cell {cell_ids[index]} has a ploidy of {ploidy[index]:g}; "
            f"it must lie between {MIN_METADATA_PLOIDY} and the top state, {max_state}"
        )
    if cell_clones is None:
        return
    has_ploidy = ~np.isnan(ploidy)
    for clone in np.unique(cell_clones[(cell_clones != "") & has_ploidy]):
        cell_indices = np.flatnonzero((cell_clones == clone) & has_ploidy)
        sorted_indices = cell_indices[np.argsort(ploidy[cell_indices])]
        decile_size = len(cell_indices) // 10
        low_index, high_index = sorted_indices[decile_size], sorted_indices[-1 - decile_size]
        if ploidy[high_index] > ploidy[low_index] * PLOIDY.given_ploidy_tolerance**2:
            raise CopymixError(
                f"{get_source_name(source)}: cells {cell_ids[low_index]} and {cell_ids[high_index]} have ploidies of "
                f"{ploidy[low_index]:g} and {ploidy[high_index]:g}, but are both in clone {clone}; "
                "give a clone's cells one ploidy, or none"
            )


def _append_metadata_columns(
    cell_table: pa.Table, metadata: CellMetadata
) -> tuple[pa.Table, dict[str, str], list[str]]:
    """Return `cell_table` with the metadata appended, each new column's Arrow type, and the numeric columns' names.

    A column name that is already in use gets the prefix `given_`.
    """
    type_by_name, numeric_names = {}, []
    for name, (values, is_numeric, field_metadata) in metadata.columns.items():
        while name in cell_table.column_names:
            name = f"given_{name}"
        cell_table = cell_table.append_column(pa.field(name, values.type, metadata=field_metadata), values)
        type_by_name[name] = str(values.type)
        if is_numeric:
            numeric_names.append(name)
    return cell_table, type_by_name, numeric_names
