"""Declare the options of `copymix report`, and pass them to its workflow."""

from pathlib import Path
from typing import Any

import click

from copymix_cli.cli import help_format, options
from copymix_cli.cli.context import command_context


@help_format.command(
    "copymix report fit --genes genes.gtf -o report.html",
    "copymix report fit --genes genes.gtf --gene KRAS -o heatmap.pdf",
    "copymix report fit --figure alleles --region 4 -o chr4.pdf",
    "copymix report fit --figure tree --subclones -o tree.svg",
    "copymix report patient1 patient2 --figure frequencies -o frequencies.pdf",
)
@click.argument("fits", metavar="FIT...", nargs=-1, required=True, type=options.FIT_DIRECTORY)
@help_format.option_group("Output")
@click.option(
    "-o",
    "--output",
    type=options.OUTPUT_PATH,
    default="report.html",
    help="An .html file for the whole report, or a .png, .pdf or .svg file for one figure.",
)
@click.option(
    "--figure",
    type=click.Choice(["heatmap", "reads", "alleles", "baf", "profiles", "cell", "tree", "fractions", "frequencies"]),
    metavar="NAME",
    help="What a figure shows: a heatmap of the cells' calls (heatmap), measured copies (reads), parental copies "
    "(alleles) or measured allele fractions (baf); or profiles, cell, tree, fractions or frequencies.  "
    "[default: heatmap]",
)
@options.force_option
@help_format.option_group("What to show")
@click.option(
    "--region", help="Draw only a chromosome (12), an arm (12p), a range (12:20-30Mb), or the surroundings of a gene."
)
@click.option(
    "--genes", type=options.INPUT_FILE, help="A BED or GTF file of genes, to look up in the page or label in a figure."
)
@click.option(
    "--gene", "labelled_genes", metavar="NAME", multiple=True, help="Label only this gene. It may be repeated."
)
@click.option(
    "--track",
    "tracks",
    metavar="COLUMN",
    multiple=True,
    help="Draw this column of the fit's cells beside the heatmap. It may be repeated.  [default: the sample and the "
    "metadata]",
)
@click.option("--cell", "cells", metavar="NAME", multiple=True, help="Draw this cell's profile. It may be repeated.")
@click.option("--subclones", is_flag=True, help="Draw the stable subclones in the tree.")
@help_format.option_group("Running")
@options.jobs_option
def command(fits: tuple[Path, ...], output: Path, jobs: int | None, **report_options: Any) -> None:
    """Show a fit as one offline web page, or draw a figure of it.

    FIT is a directory from `copymix fit`. --figure frequencies takes several.
    """
    from copymix_cli.workflows.report import write_report
    from copymix_cli.workflows.study import name_fit_directories

    with command_context(jobs):
        write_report(name_fit_directories(fits), output, **report_options)
