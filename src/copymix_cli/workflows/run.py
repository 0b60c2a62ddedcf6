"""`copymix run`: count the alignments in one pass, fit the counts, and write the report."""

import logging
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import IO

import numpy as np

from copymix_cli.core.errors import UsageError, raise_first_usage_error
from copymix_cli.core.result import Fit
from copymix_cli.genome.build_detection import get_build_by_name
from copymix_cli.genome.layout import annotate_bins
from copymix_cli.io.alignments.inputs import AlignmentInputs
from copymix_cli.io.alignments.scanner import scan_alignments, validate_first_records
from copymix_cli.io.alignments.selection import ReadSelection
from copymix_cli.io.atomic import STDOUT_PATHS, lock_output_directory
from copymix_cli.io.cell_metadata import read_clone_constraints, read_metadata
from copymix_cli.io.cell_metrics import read_flagged_cells
from copymix_cli.io.genome.genes import read_genes
from copymix_cli.io.output_formats import DIRECTORY_FORMAT, validate_extension
from copymix_cli.io.overwrite_guard import protect_inputs
from copymix_cli.io.run_directory import ALLELE_TABLE, BIN_TABLE, SNV_TABLE, RunDirectory, compute_fingerprint
from copymix_cli.io.tables.reader import read_table
from copymix_cli.pipeline.settings import Settings
from copymix_cli.runtime.executor import Executor
from copymix_cli.workflows.allele_counts import AlleleOptions, AlleleTableBuilder
from copymix_cli.workflows.bin import BinningOptions, BinTableBuilder
from copymix_cli.workflows.fit import FitSources, fit_to_directory, validate_options
from copymix_cli.workflows.report import write_report
from copymix_cli.workflows.snv_likelihood import SnvOptions, SnvTableBuilder
from copymix_cli.workflows.study import name_fit_directories

log = logging.getLogger(__name__)

type TableBuilder = BinTableBuilder | AlleleTableBuilder | SnvTableBuilder


@dataclass(frozen=True)
class CountingOptions:
    """Everything that the tables of counts depend on."""

    selection: ReadSelection
    binning: BinningOptions
    sample: str | None
    alleles: AlleleOptions | None
    snvs: SnvOptions | None

    def compute_fingerprints(self) -> dict[str, str]:
        """Return the fingerprint of the inputs and settings of each requested table, by its file name."""
        reads = asdict(self.selection) | {"paths": list(self.selection.file_labels.items())}
        reads_fingerprint = compute_fingerprint(reads)
        settings_by_table = {
            BIN_TABLE: asdict(self.binning) | {"sample": self.sample},
            ALLELE_TABLE: self.alleles and asdict(self.alleles),
            SNV_TABLE: self.snvs and asdict(self.snvs),
        }
        return {
            name: compute_fingerprint(reads_fingerprint, settings)
            for name, settings in settings_by_table.items()
            if settings
        }


@dataclass(frozen=True)
class FitOptions:
    """The arguments of the fit. `sources` lacks the tables of counts."""

    sources: FitSources
    settings: Settings
    table_format: str
    command_line: list[str]


def run_from_alignments(
    counting: CountingOptions,
    fitting: FitOptions,
    genes: Path | None,
    output_directory: Path,
    force: bool,
    executor: Executor,
) -> Fit:
    """Write the tables of counts that are not up to date, the fit and the report, and return the fit."""
    if str(output_directory) in STDOUT_PATHS:
        raise UsageError("the results go in a directory, so they cannot be written to standard output")
    validate_extension(output_directory, DIRECTORY_FORMAT)
    directory, settings = RunDirectory(output_directory), fitting.settings
    sources = replace(
        fitting.sources,
        tables=[output_directory / BIN_TABLE],
        alleles=output_directory / ALLELE_TABLE if counting.alleles else None,
        snv=output_directory / SNV_TABLE if counting.snvs else None,
    )
    _validate_fit_options(sources, settings)
    fingerprints = counting.compute_fingerprints()  # before reading, so that a change during the scan is noticed later
    with lock_output_directory(output_directory) as temporary_directory, ExitStack() as spool_files:
        directory.check_outputs(list(fingerprints), force)
        _validate_later_inputs(sources, genes, counting.selection)
        builders: dict[str, TableBuilder] = {}
        if stale_names := _find_stale_tables(directory, fingerprints):
            builders = _count_tables(counting, stale_names, settings.genome, temporary_directory, spool_files, executor)
        with directory.mark_unfinished():
            for name in stale_names:  # a table that is written survives a failure of the next
                log.info("Writing %s", output_directory / name)
                with directory.write_table(name, fingerprints[name]) as temporary_path:
                    builders.pop(name).write_table(temporary_path)  # the fit needs the builder's memory
            spool_files.close()
            with protect_inputs():  # a new scope, as the tables are outputs above and inputs here
                fit = fit_to_directory(
                    sources, settings, directory.fit_path, fitting.table_format, True, fitting.command_line, executor
                )
                directory.report_path.unlink(missing_ok=True)  # it shows the previous fit
                write_report(name_fit_directories([directory.fit_path]), directory.report_path, genes=genes)
    return fit


def _validate_fit_options(sources: FitSources, settings: Settings) -> None:
    """Raise UsageError for options that the fit would reject. Two messages name the options of `run`."""
    raise_first_usage_error(
        {
            "--snps does not apply to --model paper": settings.model == "paper" and sources.alleles,
            "--snv-model needs --sites": settings.snv_model != Settings.snv_model and not sources.snv,
        }
    )
    validate_options(sources, settings)
    if settings.genome:
        get_build_by_name(settings.genome)


def _find_stale_tables(directory: RunDirectory, fingerprints: dict[str, str]) -> list[str]:
    """Return the names of the requested tables that must be counted, and log what happens to each existing table."""
    stale_names = [name for name in fingerprints if not directory.is_table_current(name, fingerprints[name])]
    for name in (BIN_TABLE, ALLELE_TABLE, SNV_TABLE):
        if not (path := directory.path / name).exists():
            continue
        if name in stale_names:
            log.info("Replacing %s, as it or its inputs or settings have changed", path)
        elif name in fingerprints:
            log.info("Reusing %s", path)
        else:
            log.info("%s was not asked for, so it is neither updated nor used", path)
    return stale_names


def _validate_later_inputs(sources: FitSources, genes: Path | None, selection: ReadSelection) -> None:
    """Read the files that the fit and the report will need, to raise their errors now. A pipe cannot be read twice."""
    if genes and genes.is_file():
        read_genes(genes)
    if sources.cell_metrics and sources.cell_metrics.is_file():
        read_flagged_cells(sources.cell_metrics)
    for path, read_file, column_names in (
        (sources.labels, read_clone_constraints, ["cell_id", "clone"]),
        (sources.metadata, read_metadata, ["cell_id"]),
    ):
        if not (isinstance(path, Path) and path.is_file()):
            continue
        if selection.cell_tag or selection.cells:  # the cells are not known yet
            read_table(path, dict.fromkeys(column_names, str))
        else:
            read_file(path, np.array(sorted(selection.file_labels.values())))


def _count_tables(
    counting: CountingOptions,
    table_names: Sequence[str],
    genome: str | None,
    temporary_directory: Path,
    spool_files: ExitStack,
    executor: Executor,
) -> dict[str, TableBuilder]:
    """Validate the inputs of the tables `table_names`, scan the alignments once, and return the builders by name.

    `spool_files` receives the builders' temporary files.
    """

    def open_spool_file() -> IO[bytes]:
        return spool_files.enter_context(tempfile.TemporaryFile(dir=temporary_directory))

    inputs = AlignmentInputs.from_selection(counting.selection, executor)
    validate_first_records(inputs)
    pileups: dict[str, AlleleTableBuilder | SnvTableBuilder] = {}
    if counting.alleles and ALLELE_TABLE in table_names:
        pileups[ALLELE_TABLE] = AlleleTableBuilder(inputs, counting.alleles, open_spool_file())
    if counting.snvs and SNV_TABLE in table_names:
        pileups[SNV_TABLE] = SnvTableBuilder(inputs, counting.snvs, open_spool_file())
    bins = None
    if BIN_TABLE in table_names:
        bins = BinTableBuilder(inputs, counting.binning, executor, sample=counting.sample)
        if genome:
            annotate_bins(bins.bins, genome)  # raises if the contigs are of another build
    scan_alignments(inputs, bins.totals if bins else None, [pileup.totals for pileup in pileups.values()], executor)
    return {BIN_TABLE: bins, **pileups} if bins else {**pileups}
