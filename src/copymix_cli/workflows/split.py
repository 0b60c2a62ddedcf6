"""`copymix split`: write the alignments of each clone of a fit as one BAM."""

import logging
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from copymix_cli.core.errors import CopymixError, UsageError
from copymix_cli.io.alignments.bam_writer import write_bam
from copymix_cli.io.alignments.cell_ids import read_cell_allowlist
from copymix_cli.io.alignments.demultiplex import (
    CellGrouping,
    DemultiplexedFile,
    demultiplex_records,
    iter_group_records,
)
from copymix_cli.io.alignments.files import inspect_files, require_cram_reference
from copymix_cli.io.alignments.merged_header import MergedHeader
from copymix_cli.io.alignments.selection import ReadSelection
from copymix_cli.io.atomic import atomic_output
from copymix_cli.io.file_names import encode_cell_file_name
from copymix_cli.io.fit_directory import read_fit
from copymix_cli.io.output_formats import DIRECTORY_FORMAT
from copymix_cli.runtime.executor import Executor

log = logging.getLogger(__name__)


def split_alignments(
    selection: ReadSelection,
    fit_directory: Path,
    by_subclone: bool,
    output_directory: Path,
    force: bool,
    executor: Executor,
) -> None:
    """Write one sorted, indexed BAM for each clone of the fit, or for each subclone if `by_subclone`."""
    if str(output_directory) == "-":
        raise UsageError("the BAMs go in a directory, so they cannot be written to standard output")
    with (
        atomic_output(output_directory, DIRECTORY_FORMAT, force) as temporary_path,
        tempfile.TemporaryDirectory(dir=temporary_path.parent) as run_directory,
    ):
        clone_by_cell = _read_cell_clones(fit_directory, "subclone" if by_subclone else "clone", selection)
        grouping = _group_cells_by_clone(clone_by_cell)
        files = inspect_files(_select_clone_files(selection, clone_by_cell, fit_directory), executor)
        require_cram_reference(files, selection.reference)
        header = MergedHeader(files)
        demultiplexed_files = demultiplex_records(files, selection, grouping, header, Path(run_directory), executor)
        _report_record_counts(demultiplexed_files, clone_by_cell, fit_directory)
        temporary_path.mkdir()
        group_count = len(grouping.samples)
        for group_index in range(group_count):
            executor.report_progress("Writing", group_index, group_count)
            _write_group_bam(temporary_path, demultiplexed_files, header, grouping, group_index, executor)
        executor.report_progress("Writing", group_count, group_count)


def _read_cell_clones(fit_directory: Path, column_name: str, selection: ReadSelection) -> dict[str, str]:
    """Return the value of `column_name` by cell ID, for the selected cells of the fit that have one."""
    cells, allowlist = read_fit(fit_directory).tables["cells"], read_cell_allowlist(selection)
    if column_name not in cells.column_names:
        raise UsageError(f"{fit_directory} has no subclones; fit the cells again, or leave out --subclones")
    clone_by_cell = {
        cell_id: clone
        for cell_id, clone in zip(cells["cell_id"].to_pylist(), cells[column_name].to_pylist(), strict=True)
        if clone and (allowlist is None or cell_id in allowlist)
    }
    if not clone_by_cell:
        subject = f"cell of {selection.cells}" if allowlist else "cell"
        raise CopymixError(f"{fit_directory}: no {subject} has a {column_name}")
    return clone_by_cell


def _group_cells_by_clone(clone_by_cell: dict[str, str]) -> CellGrouping:
    """Return one group per clone, in sorted order. Its sample name is the clone's name, encoded as a file name."""
    clones, group_index = np.unique(list(clone_by_cell.values()), return_inverse=True)
    index_by_cell = {cell_id: index for index, cell_id in enumerate(clone_by_cell)}
    samples = [encode_cell_file_name(clone) for clone in clones.tolist()]
    return CellGrouping(index_by_cell, group_index.astype(np.int32), samples)


def _select_clone_files(selection: ReadSelection, clone_by_cell: dict[str, str], fit_directory: Path) -> list[Path]:
    """Return the files to read. If each file is one cell, those of cells without a clone are omitted."""
    paths = selection.list_files()
    selected_paths = [path for path in paths if selection.cell_tag or selection.file_labels[path] in clone_by_cell]
    if not selected_paths:
        raise _create_cell_mismatch_error(fit_directory, clone_by_cell, selection.file_labels[paths[0]])
    if len(selected_paths) < len(paths):
        log.info("Left out %d files whose cells have no clone", len(paths) - len(selected_paths))
    return selected_paths


def _report_record_counts(files: list[DemultiplexedFile], clone_by_cell: dict[str, str], fit_directory: Path) -> None:
    """Log the record and cell counts of each clone. Raise `CopymixError` if no cell of the fit has a record."""
    record_count_by_cell = {
        cell_id: record_count
        for file in files
        for cell_id, record_count in file.record_counts.items()
        if cell_id in clone_by_cell and cell_id not in file.background_barcodes
    }
    if not record_count_by_cell:
        example_id = max((cell_id for file in files for cell_id in file.record_counts), default="")
        raise _create_cell_mismatch_error(fit_directory, clone_by_cell, example_id)
    if missing_ids := [cell_id for cell_id in clone_by_cell if cell_id not in record_count_by_cell]:
        log.warning(
            "%d cells of %s have no record in these files, such as %s", len(missing_ids), fit_directory, missing_ids[0]
        )
    clone_cell_counts, clone_record_counts = Counter[str](), Counter[str]()
    for cell_id, record_count in record_count_by_cell.items():
        clone_cell_counts[clone_by_cell[cell_id]] += 1
        clone_record_counts[clone_by_cell[cell_id]] += record_count
    for clone in sorted(set(clone_by_cell.values())):
        log.info("%s: %s records of %d cells", clone, f"{clone_record_counts[clone]:,}", clone_cell_counts[clone])
    if omitted_count := sum(file.record_counts.total() for file in files) - clone_record_counts.total():
        log.info("Left out %s records that belong to no clone", f"{omitted_count:,}")


def _write_group_bam(
    directory: Path,
    files: list[DemultiplexedFile],
    header: MergedHeader,
    grouping: CellGrouping,
    group_index: int,
    executor: Executor,
) -> None:
    """Write one group's records to SAMPLE.bam in `directory`, with header lines from only the files that have any."""
    sample = grouping.samples[group_index]
    source_files = [file for file in files if any((run.group_index == group_index).any() for run in file.runs)]
    read_group_ids = {
        read_group_id for file in source_files for index, read_group_id in file.read_groups if index == group_index
    }
    header_lines = header.build_lines((source.file for source in source_files), sample, read_group_ids)
    record_buffers = iter_group_records(source_files, grouping, group_index)
    write_bam(directory / f"{sample}.bam", header_lines, header.contig_lengths, record_buffers, executor)


def _create_cell_mismatch_error(fit_directory: Path, clone_by_cell: dict[str, str], observed_id: str) -> CopymixError:
    """Return the error for alignments that have none of the fit's cells. `observed_id` is one that they do have."""
    return CopymixError(
        f"{fit_directory} has cells such as {next(iter(clone_by_cell))}, but the alignments have "
        f"{observed_id or 'none'}; pass the files, --cell-tag and --prefix that `copymix bin` was given"
    )
