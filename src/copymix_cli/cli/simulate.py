"""Declare the options of `copymix simulate`, and pass them to its workflow."""

from pathlib import Path
from typing import Any

import click

from copymix_cli.cli import help_format, options
from copymix_cli.cli.context import command_context

FRACTION_RANGE = click.FloatRange(0, 1)
PAPER_PATTERNS = ["single", "inertial", "oscillating", "altered", "scaled", "doubled"]


@help_format.command(
    "copymix simulate -o cohort --cells 1000 --clones 5 --reads-per-cell 50000",
    "copymix simulate -o cohort --cells 60 --bins 300 --bams barcoded",
)
@help_format.option_group("Output")
@click.option("-o", "--output", type=click.Path(path_type=Path), required=True, help="The directory to create.")
@click.option("--bams", type=click.Choice(["barcoded", "per-cell"]), help="Also write BAMs and a small reference.")
@options.table_format_option
@options.force_option
@help_format.option_group("Size")
@click.option("--cells", type=click.IntRange(1, 10**7), default=300, help="Cells, including normal and bad ones.")
@click.option("--bins", type=click.IntRange(1, 10**6), default=1000, help="Bins over the whole genome.")
@click.option(
    "--bin-size",
    type=click.IntRange(1000, 10**9),
    help="Width of a bin in bases.  [default: a human genome divided by --bins, or 10000 with --bams]",
)
@help_format.option_group("The tumour")
@click.option("--clones", type=click.IntRange(1, 100), default=4, help="Number of tumour clones.")
@click.option(
    "--fraction",
    "fractions",
    type=click.FloatRange(0, 1, min_open=True),
    multiple=True,
    help="Clone A's share of the tumour cells; repeat it for B, C and so on. The other clones share the rest.",
)
@click.option(
    "--difference",
    type=FRACTION_RANGE,
    default=0.08,
    help="Any two clones differ in at least this share of the genome.",
)
@click.option(
    "--doubling",
    type=click.Choice(["random", "none", "trunk", "subclone", "even"]),
    default="random",
    help="Where on the tree the genome doubles. 'even' doubles the last clone so that only alleles show it.",
)
@click.option(
    "--twin",
    type=click.Choice(["double", "snv", "mirrored"]),
    help="Add a clone that depth cannot tell from the last: its exact double, the same with other SNVs, "
    "or one that lost the opposite haplotypes.",
)
@click.option(
    "--private-events",
    type=click.FloatRange(0, 100),
    default=0.5,
    help="How many gains and losses a cell has beyond its clone's, on average.",
)
@click.option("--normal-cells", type=FRACTION_RANGE, default=0.0, help="Share of the cells that are normal.")
@click.option("--sex", type=click.Choice(["female", "male"]), default="female", help="The patient's sex.")
@help_format.option_group("The sequencing")
@click.option(
    "--reads-per-cell",
    type=click.IntRange(1, 10**8),
    help="Median reads of a cell.  [default: 500000, or 20 a bin with --bams]",
)
@click.option(
    "--overdispersion",
    type=FRACTION_RANGE,
    default=0.1,
    help="Noise in a bin beyond that of counting reads, as standard deviation over mean.",
)
@click.option("--gc-bias", type=click.FloatRange(0, 5), default=1.0, help="Strength of the GC bias; 0 is none.")
@click.option(
    "--batches", type=click.IntRange(1, 1000), default=1, help="Number of libraries, which differ in depth and GC bias."
)
@click.option(
    "--bad-cells",
    type=FRACTION_RANGE,
    default=0.0,
    help="Share of the cells that are empty, shallow, noisy, in S phase or doublets.",
)
@help_format.option_group("Alleles and mutations")
@click.option("--alleles", is_flag=True, help="Add phased allele counts.")
@click.option("--snvs", type=click.IntRange(0, 10**6), default=0, help="Number of somatic SNVs.")
@click.option("--snv-depth", type=click.FloatRange(0, 100), default=0.1, help="Mean reads of a cell at an SNV site.")
@help_format.option_group("The paper's simulations")
@click.option(
    "--model",
    type=click.Choice(["realistic", "paper"]),
    default="realistic",
    help="'paper' draws Gaussian values around the patterns of the CopyMix paper.",
)
@click.option(
    "--pattern",
    "patterns",
    type=click.Choice(PAPER_PATTERNS),
    multiple=True,
    help="The first clone's pattern; repeat it for the next clones.",
)
@help_format.option_group("Running")
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Seed of all random choices.")
@options.jobs_option
def command(output: Path, table_format: str, jobs: int | None, force: bool, **settings: Any) -> None:
    """Make a cohort whose clones and copy numbers are known."""
    from copymix_cli.simulation import SimulationSettings
    from copymix_cli.workflows.simulate import write_simulation

    with command_context(jobs) as executor:
        write_simulation(SimulationSettings(**settings), output, table_format, force, executor)
