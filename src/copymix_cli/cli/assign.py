"""Declare the options of `copymix assign`, and pass them to its workflow."""

from pathlib import Path

import click

from copymix_cli.cli import help_format, options
from copymix_cli.cli.context import command_context


@help_format.command("copymix assign fit more_cells.parquet -o more_cells.tsv")
@click.argument("fit", type=options.FIT_DIRECTORY)
@click.argument("tables", metavar="TABLE...", nargs=-1, required=True, type=options.INPUT_FILE)
@help_format.option_group("Output")
@click.option(
    "-o", "--output", type=options.OUTPUT_PATH, default="-", help="The table of cells to create, or - for stdout."
)
@options.force_option
@help_format.option_group("Cells")
@options.cell_metrics_option
@help_format.option_group("Running")
@options.jobs_option
def command(
    fit: Path, tables: tuple[Path, ...], output: Path, cell_metrics: Path | None, jobs: int | None, force: bool
) -> None:
    """Place new cells on the clones of an existing fit.

    FIT is the directory that `copymix fit` wrote, and is not changed. TABLE... hold the new cells' reads, in the same
    bins as the fit.
    """
    from copymix_cli.workflows.assign import write_assignments

    with command_context(jobs) as executor:
        write_assignments(fit, tables, cell_metrics, output, force, executor)
