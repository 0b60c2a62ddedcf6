"""Declare the options of `copymix gc-correct`, and pass them to its workflow."""

from pathlib import Path

import click

from copymix_cli.cli import help_format, options
from copymix_cli.cli.context import command_context


@help_format.command(
    "copymix gc-correct bins.parquet -o corrected.parquet",
    "copymix gc-correct cells/*.wig --gc gc.wig --map map.wig --method hmmcopy -o corrected.tsv",
)
@click.argument("tables", metavar="TABLE...", nargs=-1, required=True, type=options.INPUT_FILE)
@help_format.option_group("Output")
@click.option("-o", "--output", type=options.OUTPUT_PATH, required=True, help="The table to create, or - for stdout.")
@options.force_option
@help_format.option_group("Correction")
@click.option(
    "--method",
    type=click.Choice(["hmmcopy", "modal"]),
    help="Correct as HMMcopy does, or with the DLP pipeline's modal regression.  [default: as `copymix fit` does]",
)
@options.gc_wig_option
@options.map_wig_option
@help_format.option_group("Running")
@options.jobs_option
@options.scheduler_option
def command(
    tables: tuple[Path, ...],
    output: Path,
    method: str | None,
    gc_wig: Path | None,
    map_wig: Path | None,
    jobs: int | None,
    scheduler: str | None,
    force: bool,
) -> None:
    """Correct read counts for GC content and mappability.

    TABLE... are tables of reads in bins, or readCounter wigs. `copymix fit` corrects the counts itself, so this is
    needed only to see the corrected values, or to correct them as another pipeline does.
    """
    from copymix_cli.workflows.gc_correct import correct_gc_bias

    with command_context(jobs, scheduler) as executor:
        correct_gc_bias(tables, output, method, gc_wig, map_wig, force, executor)
