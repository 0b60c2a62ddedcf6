"""Declare the options of `copymix bin`, and pass them to its workflow."""

from pathlib import Path
from typing import Any

import click

from copymix_cli.cli import alignment_options, help_format, options
from copymix_cli.cli.context import command_context


def _parse_shard(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[int, int] | None:
    """Parse `I/N` into (I, N), where I counts from 1."""
    if text is None:
        return None
    number_text, _, count_text = text.partition("/")
    if not (number_text.isdecimal() and count_text.isdecimal() and 1 <= int(number_text) <= int(count_text)):
        raise click.BadParameter(f"{text!r} is not I/N with I from 1 to N")
    return int(number_text), int(count_text)


@help_format.command(
    "copymix bin bams/ --reference hg38.fa -o bins.parquet",
    "copymix bin cells.bam --cell-tag CB --reference hg38.fa -o bins.parquet",
)
@help_format.option_group("Output")
@alignment_options.output_option
@alignment_options.sample_option
@click.option("--tally", type=options.OUTPUT_PATH, help="Also write how many reads of each cell were dropped, and why.")
@click.option("--wigs", is_flag=True, help="Write a directory with a readCounter wig for each cell, not a table.")
@options.force_option
@alignment_options.read_selection_options
@alignment_options.binning_options
@alignment_options.executor_options
@click.option(
    "--shard", metavar="I/N", callback=_parse_shard, help="Divide the files among N jobs, and do the I-th of them."
)
def command(
    paths: tuple[Path, ...],
    output: Path,
    wigs: bool,
    tally: Path | None,
    sample: str | None,
    jobs: int | None,
    scheduler: str | None,
    force: bool,
    **command_options: Any,
) -> None:
    """Count each cell's reads in bins along the genome.

    BAM... are BAM or CRAM files, directories of them, or text files that list them. Give --reference, so that
    `copymix fit` can correct for GC content.
    """
    from copymix_cli.io.alignments.selection import ReadSelection
    from copymix_cli.workflows.bin import BinningOptions, bin_alignments

    binning_options = options.pop_dataclass(BinningOptions, command_options)
    with command_context(jobs, scheduler) as executor:
        bin_alignments(
            ReadSelection(paths, **command_options),
            binning_options,
            output,
            executor,
            as_wigs=wigs,
            sample=sample,
            tally_path=tally,
            force=force,
        )
