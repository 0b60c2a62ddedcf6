"""Declare the options of `copymix export`, and pass them to its workflow."""

from pathlib import Path
from typing import Any

import click

from copymix_cli.cli import help_format, options
from copymix_cli.cli.context import command_context

EXPORT_TARGETS = (
    "genes",
    "arms",
    "focal",
    "fractions",
    "events",
    "cell-events",
    "rates",
    "summary",
    "frequencies",
    "seg",
    "bedgraph",
    "medicc2",
    "h5ad",
    "signals",
    "newick",
)


@help_format.command(
    "copymix export fit --to genes --genes genes.gtf.gz -o genes.tsv",
    "copymix export fit --to fractions --subclones -o fractions.csv",
    "copymix export fit --to h5ad -o cells.h5ad",
    "copymix export patient1 patient2 patient3 --to summary -o summary.tsv",
)
@click.argument("fits", metavar="FIT...", nargs=-1, required=True, type=options.FIT_DIRECTORY)
@help_format.option_group("Output")
@click.option(
    "--to", "target", type=click.Choice(EXPORT_TARGETS), metavar="WHAT", required=True, help="One of those above."
)
@click.option("-o", "--output", type=options.OUTPUT_PATH, required=True, help="The file to create, or - for stdout.")
@options.force_option
@help_format.option_group("Content")
@click.option("--clone", "clones", metavar="NAME", multiple=True, help="Export only this clone. May be repeated.")
@click.option("--subclones", is_flag=True, help="Export the subclones as well as the clones.")
@click.option("--cells", is_flag=True, help="With --to newick, export the tree of all cells.")
@click.option("--genes", type=options.INPUT_FILE, metavar="BED|GTF", help="The genes for --to genes, focal and events.")
@click.option("--total", is_flag=True, help="Write total copy number alone, even if the fit has alleles.")
@help_format.option_group("Running")
@options.jobs_option
def command(fits: tuple[Path, ...], output: Path, jobs: int | None, force: bool, **export_options: Any) -> None:
    """Write tables for a paper, or files for other tools.

    \b
    Tables:
      genes        each gene's copy number in each clone
      arms         the same for chromosome arms
      focal        amplifications and homozygous deletions, with their carriers
      fractions    each clone's share of each sample
      events       what happened on each branch of the clone tree
      cell-events  the events that a cell has and its subclone lacks
      rates        such events per cell, by sample, clone and class

    \b
    Tables of one or several fits:
      summary      each sample's tumour fraction, diversity and instability
      frequencies  how often each bin is gained and lost

    \b
    For other tools:
      seg, bedgraph  IGV and other genome browsers
      medicc2        MEDICC2
      h5ad           scgenome and AnnData
      signals        SIGNALS
      newick         any tree viewer
    """
    from copymix_cli.workflows.export import ExportOptions, export_study
    from copymix_cli.workflows.study import name_fit_directories

    with command_context(jobs):
        export_study(name_fit_directories(fits), ExportOptions(**export_options), output, force)
