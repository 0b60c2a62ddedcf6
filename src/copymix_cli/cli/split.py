"""Declare the options of `copymix split`, and pass them to its workflow."""

from pathlib import Path
from typing import Any

import click

from copymix_cli.cli import alignment_options, help_format, options
from copymix_cli.cli.context import command_context


@help_format.command(
    "copymix split bams/ --fit fit -o clones",
    "copymix split cells.bam --cell-tag CB --fit fit --subclones -o subclones",
)
@help_format.option_group("Output")
@click.option("-o", "--output", type=options.OUTPUT_PATH, required=True, help="The directory to create.")
@options.force_option
@help_format.option_group("Clones")
@click.option("--fit", type=options.FIT_DIRECTORY, required=True, help="The result of `copymix fit`.")
@click.option("--subclones", is_flag=True, help="Write a BAM for each subclone, in place of each clone.")
@alignment_options.cell_selection_options
@help_format.option_group("Running")
@options.jobs_option
def command(
    paths: tuple[Path, ...],
    output: Path,
    fit: Path,
    subclones: bool,
    jobs: int | None,
    force: bool,
    **selection_options: Any,
) -> None:
    """Write one sorted, indexed BAM for each clone.

    BAM... are the files that `copymix bin` was given. OUTPUT/C1.bam gets every record of the cells of clone C1.
    """
    from copymix_cli.io.alignments.selection import ReadSelection
    from copymix_cli.workflows.split import split_alignments

    selection = ReadSelection(paths, **selection_options)
    with command_context(jobs) as executor:
        split_alignments(selection, fit, subclones, output, force, executor)
