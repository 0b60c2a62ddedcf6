"""Declare the options of `copymix allele-counts`, and pass them to its workflow."""

from pathlib import Path
from typing import Any

import click

from copymix_cli.cli import alignment_options, help_format, options
from copymix_cli.cli.context import command_context


@help_format.command(
    "copymix allele-counts bams/ --snps germline.vcf.gz -o alleles.parquet",
)
@help_format.option_group("Output")
@alignment_options.output_option
@options.force_option
@help_format.option_group("SNPs")
@alignment_options.snps_option(required=True)
@click.option("--sample", metavar="NAME", help="Use the genotypes of this sample of the VCF.  [default: the only one]")
@click.option(
    "--bin-size",
    type=alignment_options.BaseLengthType(),
    help="Pool phased SNPs in blocks of at most this width.  [default: 500kb]",
)
@alignment_options.read_selection_options
@alignment_options.min_base_quality_option
@alignment_options.executor_options
def command(
    paths: tuple[Path, ...],
    output: Path,
    snps: Path,
    sample: str | None,
    min_base_quality: int,
    bin_size: int | None,
    jobs: int | None,
    scheduler: str | None,
    force: bool,
    **selection_options: Any,
) -> None:
    """Count each cell's alleles at inherited SNPs.

    BAM... are BAM or CRAM files, directories of them, or text files that list them. The result is for
    `copymix fit --alleles`.
    """
    from copymix_cli.io.alignments.selection import ReadSelection
    from copymix_cli.workflows.allele_counts import AlleleOptions, count_alleles

    selection = ReadSelection(paths, **selection_options)
    with command_context(jobs, scheduler) as executor:
        count_alleles(selection, AlleleOptions(snps, sample, bin_size, min_base_quality), output, executor, force)
