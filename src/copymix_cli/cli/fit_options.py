"""The options of a fit that `copymix fit` and `copymix run` have in common."""

import re

import click

from copymix_cli.cli import help_format, options
from copymix_cli.pipeline.settings import Settings


def _parse_ploidy_range(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[float, float] | None:
    """Parse `X`, `X-Y`, `X:Y` or `X..Y` into (minimum, maximum)."""
    if text is None:
        return None
    if not (match := re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*(?:(?:-|:|\.\.)\s*(\d+(?:\.\d+)?))?\s*", text)):
        raise click.BadParameter(f"'{text}' is neither a value such as 3.2 nor a range such as 1.5-4")
    return float(match[1]), float(match[2] or match[1])


output_options = options.compose_decorators(
    click.option("--per-cell/--no-per-cell", default=Settings.per_cell, help="Write each cell's own segments too."),
    options.table_format_option,
)
clone_and_ploidy_options = options.compose_decorators(
    help_format.option_group("What counts as a clone"),
    click.option("-K", "--max-clones", type=int, help="Report at most this many clones.  [default: the data decide]"),
    click.option(
        "--min-difference",
        type=float,
        help="Groups of cells are separate clones only if they differ in this share of the genome. Closer groups are "
        "subclones.  [default: 0.02, rising to 0.04 in an unstable tumour]",
    ),
    click.option(
        "--min-cells",
        type=int,
        help="A clone needs at least this many cells.  [default: depends on the number of cells and on how distinct "
        "the clone is]",
    ),
    click.option(
        "--labels", type=options.INPUT_FILE, help="Use your own clones: a table with the columns cell_id and clone."
    ),
    help_format.option_group("Ploidy"),
    click.option(
        "--ploidy",
        metavar="X[-Y]",
        callback=_parse_ploidy_range,
        help="The tumour's ploidy if you know it, such as 3.2, or a range, such as 1.5-4.  [default: from the data]",
    ),
    click.option(
        "--reads-per-copy", type=float, help="The reads that one copy gives in one bin. An alternative to --ploidy."
    ),
)
snv_model_option = click.option(
    "--snv-model",
    type=click.Choice(["het", "hom"]),
    default=Settings.snv_model,
    help="Whether a mutation is taken to be heterozygous or homozygous.",
)
cell_and_genome_options = options.compose_decorators(
    help_format.option_group("Cells"),
    click.option("--min-reads", default=Settings.min_reads, help="Set aside cells with fewer reads than this."),
    options.cell_metrics_option,
    click.option(
        "--metadata",
        type=options.INPUT_FILE,
        help="A table with cell_id and any other columns, which are copied to the result. The fit uses those named "
        "sample and ploidy.",
    ),
    help_format.option_group("Genome"),
    click.option(
        "--genome", metavar="NAME", help="hg19, hg38, T2T-CHM13, mm10, mm39 or none.  [default: from the bins]"
    ),
    click.option(
        "--sex", type=click.Choice(["female", "male"], False), help="The individual's sex.  [default: from the cells]"
    ),
)
model_options = options.compose_decorators(
    help_format.option_group("Model"),
    click.option(
        "--model",
        type=click.Choice(["robust", "paper"]),
        default=Settings.model,
        help="`paper` is the CopyMix model as published, which neither corrects bias nor sets cells aside.",
    ),
    click.option(
        "--states",
        default=Settings.states,
        help="How many copy numbers the model tells apart, counting from 0. Higher ones are measured and rounded.",
    ),
    click.option("--restarts", default=Settings.restarts, help="Start the search this many times, and keep the best."),
    click.option("--seed", type=click.IntRange(min=0), default=Settings.seed, help="Seed of all random choices."),
)
