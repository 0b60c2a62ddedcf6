"""Declare the options of `copymix run`, and pass them to its workflow."""

import sys
from pathlib import Path
from typing import Any

import click

from copymix_cli.cli import alignment_options, fit_options, help_format, options
from copymix_cli.cli.context import command_context
from copymix_cli.pipeline.settings import Settings


@help_format.command(
    "copymix run bams/ --reference hg38.fa -o results",
    "copymix run cells.bam --cell-tag CB --reference hg38.fa --snps germline.vcf.gz -o results",
    "copymix run bams/ --reference hg38.fa --ploidy 3-4 -o results --force",
)
@help_format.option_group("Output")
@click.option("-o", "--output", type=options.OUTPUT_PATH, required=True, help="The directory for all results.")
@alignment_options.sample_option
@click.option("--genes", type=options.INPUT_FILE, help="A BED or GTF file of genes, to look up in the report.")
@fit_options.output_options
@click.option("--force", is_flag=True, help="Replace a finished result. Counts that are up to date are still reused.")
@alignment_options.read_selection_options
@alignment_options.binning_options
@help_format.option_group("Alleles and mutations")
@alignment_options.snps_option(required=False)
@click.option(
    "--snp-sample", metavar="NAME", help="Use the genotypes of this sample of --snps.  [default: the only one]"
)
@click.option(
    "--snp-block-size",
    type=alignment_options.BaseLengthType(),
    help="Pool phased SNPs in blocks of at most this width.  [default: --bin-size]",
)
@alignment_options.sites_option
@alignment_options.min_base_quality_option
@fit_options.snv_model_option
@fit_options.clone_and_ploidy_options
@fit_options.cell_and_genome_options
@fit_options.model_options
@alignment_options.executor_options
def command(
    output: Path,
    sample: str | None,
    snps: Path | None,
    snp_sample: str | None,
    snp_block_size: int | None,
    sites: Path | None,
    min_base_quality: int,
    genes: Path | None,
    table_format: str,
    jobs: int | None,
    scheduler: str | None,
    force: bool,
    **command_options: Any,
) -> None:
    """Go from one patient's BAMs to clones and a report.

    BAM... are BAM or CRAM files, directories of them, or text files that list them. They are read once. If you run
    the command again, as with other options for the fit, it reuses the counts whose inputs have not changed.
    """
    if not (command_options["reference"] or command_options["gc_wig"]):
        raise click.UsageError("give --reference, or else --gc, so that GC bias can be corrected")
    if not snps and (snp_sample or snp_block_size):
        raise click.UsageError("--snp-sample and --snp-block-size need --snps")
    from copymix_cli.cli.fit_summary import print_fit_summary
    from copymix_cli.io.alignments.selection import ReadSelection
    from copymix_cli.workflows.allele_counts import AlleleOptions
    from copymix_cli.workflows.bin import BinningOptions
    from copymix_cli.workflows.fit import FitSources
    from copymix_cli.workflows.run import CountingOptions, FitOptions, run_from_alignments
    from copymix_cli.workflows.snv_likelihood import SnvOptions

    selection = options.pop_dataclass(ReadSelection, command_options)
    binning = options.pop_dataclass(BinningOptions, command_options)
    block_size = snp_block_size or binning.bin_size
    alleles = AlleleOptions(snps, snp_sample, block_size, min_base_quality, "--snp-sample") if snps else None
    counting = CountingOptions(
        selection, binning, sample, alleles, SnvOptions(sites, min_base_quality) if sites else None
    )
    settings = options.pop_dataclass(Settings, command_options)
    fitting = FitOptions(FitSources(**command_options), settings, table_format, ["copymix", *sys.argv[1:]])
    with command_context(jobs, scheduler) as executor:
        fit = run_from_alignments(counting, fitting, genes, output, force, executor)
    print_fit_summary(fit, output)
