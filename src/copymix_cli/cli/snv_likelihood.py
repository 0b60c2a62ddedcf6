"""Declare the options of `copymix snv-likelihood`, and pass them to its workflow."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from copymix_cli.cli import alignment_options, help_format, options
from copymix_cli.cli.context import command_context

ALIGNMENT_ONLY_OPTIONS = ("cell_tag", "prefix", "min_mapq", "min_base_quality")
COUNTS_ONLY_OPTIONS = ("ref_matrix", "error_rate")


@help_format.command(
    "copymix snv-likelihood bams/ --sites somatic.vcf.gz -o snv.parquet",
    "copymix snv-likelihood --counts cellsnp_output/ -o snv.parquet",
)
@help_format.option_group("Output")
@alignment_options.output_option
@options.force_option
@help_format.option_group("Mutations")
@alignment_options.sites_option
@alignment_options.read_selection_options
@alignment_options.min_base_quality_option
@help_format.option_group("Counts from another tool, in place of BAMs")
@click.option(
    "--counts",
    type=options.DeclaredPath(allow_dash=True),
    help="A table of each cell's reads at each site, a cellsnp-lite directory, or vartrix's ALT matrix.",
)
@click.option(
    "--ref-matrix",
    type=options.EXISTING_FILE,
    help="vartrix's REF matrix. Give vartrix's VCF as --sites and its barcodes as --cells.",
)
@click.option(
    "--error-rate",
    type=click.FloatRange(0, 0.5, min_open=True),
    default=0.001,
    help="The chance that a base was misread.",
)
@alignment_options.executor_options
def command(
    paths: tuple[Path, ...],
    output: Path,
    sites: Path | None,
    min_base_quality: int,
    counts: Path | None,
    ref_matrix: Path | None,
    error_rate: float,
    jobs: int | None,
    scheduler: str | None,
    force: bool,
    **selection_options: Any,
) -> None:
    """Compute each cell's likelihood of carrying each SNV.

    Give BAM... with --sites, or --counts. BAM... are BAM or CRAM files, directories of them, or text files that
    list them. The result is for `copymix fit --snv`.
    """
    if bool(paths) == bool(counts) or (paths and not sites):
        raise click.UsageError("give either BAM files with --sites, or --counts")
    if counts:
        _reject_inapplicable_options(ALIGNMENT_ONLY_OPTIONS, "--counts")
    else:
        _reject_inapplicable_options(COUNTS_ONLY_OPTIONS, "BAM or CRAM input")
    from copymix_cli.io.alignments.selection import ReadSelection
    from copymix_cli.io.variants.snv_counts import SnvCountFiles
    from copymix_cli.workflows.snv_likelihood import (
        SnvOptions,
        write_likelihoods_from_alignments,
        write_likelihoods_from_counts,
    )

    with command_context(jobs, scheduler) as executor:
        if counts:
            count_files = SnvCountFiles(counts, ref_matrix, sites, selection_options["cells"])
            write_likelihoods_from_counts(
                count_files, error_rate, selection_options["reference"], output, executor, force
            )
        elif sites:
            selection = ReadSelection(paths, **selection_options)
            write_likelihoods_from_alignments(selection, SnvOptions(sites, min_base_quality), output, executor, force)


def _reject_inapplicable_options(option_names: tuple[str, ...], input_description: str) -> None:
    """Raise a usage error if any of `option_names` was given on the command line."""
    for name in option_names:
        if click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise click.UsageError(f"--{name.replace('_', '-')} does not apply to {input_description}")
