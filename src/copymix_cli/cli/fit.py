"""Declare the options of `copymix fit`, and pass them to its workflow."""

import sys
from pathlib import Path
from typing import Any

import click

from copymix_cli.cli import fit_options, help_format, options
from copymix_cli.cli.context import command_context
from copymix_cli.io.file_names import get_file_label
from copymix_cli.io.overwrite_guard import declare_output
from copymix_cli.pipeline.settings import Settings


@help_format.command(
    "copymix fit bins.parquet -o fit",
    "copymix fit primary.parquet relapse.parquet --ploidy 3-4 -o fit",
    "copymix fit bins.parquet --alleles alleles.parquet --snv snv.parquet -o fit",
)
@click.argument("tables", metavar="TABLE...", nargs=-1, required=True, type=options.INPUT_FILE)
@help_format.option_group("Output")
@click.option("-o", "--output", type=options.OUTPUT_PATH, help="The directory to create.  [default: ./TABLE.copymix]")
@fit_options.output_options
@options.force_option
@fit_options.clone_and_ploidy_options
@help_format.option_group("Alleles and mutations")
@click.option(
    "--alleles",
    type=options.INPUT_FILE,
    help="The table from `copymix allele-counts`. Adds the copy number of each parental haplotype.",
)
@click.option(
    "--snv",
    type=options.INPUT_FILE,
    help="The table from `copymix snv-likelihood`. Somatic mutations then help to tell clones apart.",
)
@fit_options.snv_model_option
@fit_options.cell_and_genome_options
@click.option(
    "--reference",
    type=options.EXISTING_FILE,
    metavar="FASTA",
    help="Take GC content and gaps from this genome, for a table that lacks them.",
)
@options.gc_wig_option
@options.map_wig_option
@fit_options.model_options
@help_format.option_group("Running")
@options.jobs_option
@options.scheduler_option
def command(
    tables: tuple[Path, ...],
    output: Path | None,
    table_format: str,
    jobs: int | None,
    scheduler: str | None,
    force: bool,
    **command_options: Any,
) -> None:
    """Find clones, and the copy number of each clone and cell.

    TABLE... hold each cell's reads in bins, from `copymix bin` or another pipeline. Give all the samples of one
    patient together, and fit different patients apart.
    """
    from copymix_cli.cli.fit_summary import print_fit_summary
    from copymix_cli.workflows.fit import FitSources, fit_to_directory

    settings = options.pop_dataclass(Settings, command_options)
    sources = FitSources(tables, **command_options)
    output = output or declare_output(Path(f"{get_file_label(tables[0])}.copymix"))
    with command_context(jobs, scheduler) as executor:
        fit = fit_to_directory(sources, settings, output, table_format, force, ["copymix", *sys.argv[1:]], executor)
    print_fit_summary(fit, output)
