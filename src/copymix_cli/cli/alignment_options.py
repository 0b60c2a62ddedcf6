"""Options of the commands that read alignments."""

import re
from decimal import Decimal
from functools import partial
from typing import Any

import click

from copymix_cli.cli import help_format, options

BASES_BY_UNIT_PREFIX = {"": 1, "k": 10**3, "m": 10**6}
MAX_LENGTH_BASES = 2**31 - 1  # BAM positions are 32-bit signed integers


class BaseLengthType(click.ParamType):
    """A Click type that parses a number of bases, such as 500000, 500kb or 1.5Mb."""

    name = "length"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        match = re.fullmatch(r"(\d+(?:\.\d+)?(?:e\+?\d\d?)?) ?([km]?)(?:bp?)?", str(value).lower())
        base_count = Decimal(match[1]) * BASES_BY_UNIT_PREFIX[match[2]] if match else Decimal(0)
        if not 1 <= base_count <= MAX_LENGTH_BASES or base_count % 1:
            self.fail(f"{value!r} is not a whole number of bases, such as 500000, 500kb or 1.5Mb", param, ctx)
        return int(base_count)


def _split_names(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(",")) if text else ()


def _validate_tag(ctx: click.Context, param: click.Parameter, tag: str | None) -> str | None:
    """Return `tag` if it is None or a valid SAM tag name; otherwise raise BadParameter."""
    if tag is not None and not re.fullmatch("[A-Za-z][A-Za-z0-9]", tag):
        raise click.BadParameter(f"{tag!r} is not a two-character tag, such as CB or RG")
    return tag


output_option = click.option(
    "-o", "--output", type=options.OUTPUT_PATH, required=True, help="The table to create, or - for stdout."
)
snps_option = partial(
    click.option,
    "--snps",
    type=options.INPUT_FILE,
    help="The patient's heterozygous SNPs, phased or not: a VCF, or a table with the columns chr, pos, ref, alt "
    "and gt.",
)
sites_option = click.option(
    "--sites",
    type=options.INPUT_FILE,
    help="The somatic SNVs: a VCF, or a table with the columns chr, pos, ref and alt.",
)
min_base_quality_option = click.option(
    "--min-base-quality", type=click.IntRange(0, 93), default=13, help="Ignore bases of lower quality than this."
)

# A command passes these parameters to `ReadSelection`, whose fields have the same names.
cell_selection_options = options.compose_decorators(
    click.argument("paths", metavar="BAM...", nargs=-1, type=options.DeclaredPath()),
    help_format.option_group("Cells and reads"),
    click.option(
        "--cell-tag",
        metavar="TAG",
        callback=_validate_tag,
        help="The tag that names a read's cell, such as CB or RG.  [default: each file is one cell]",
    ),
    click.option("--cells", type=options.INPUT_FILE, help="Keep only the cells that this file lists."),
    click.option(
        "--prefix",
        is_flag=True,
        help="Put the file's name before each barcode, for libraries that use the same barcodes.",
    ),
    click.option(
        "--reference",
        type=options.EXISTING_FILE,
        metavar="FASTA",
        help="The genome that the reads were aligned to. CRAM needs it.",
    ),
)
read_selection_options = options.compose_decorators(
    cell_selection_options,
    click.option("--min-mapq", type=click.IntRange(0, 255), default=20, help="Ignore reads of lower mapping quality."),
)
sample_option = click.option("--sample", metavar="NAME", help="Record that these cells belong to this sample.")
# A command passes these parameters to `BinningOptions`, whose fields have the same names.
binning_options = options.compose_decorators(
    help_format.option_group("Bins"),
    click.option("--bin-size", type=BaseLengthType(), help="Width of the bins.  [default: 500kb]"),
    click.option(
        "--bins", "bins_bed", type=options.EXISTING_FILE, metavar="BED", help="Your own bins, in place of --bin-size."
    ),
    click.option(
        "--contigs",
        metavar="NAMES",
        callback=_split_names,
        help="Bin only these, such as chr1,chr2.  [default: all chromosomes]",
    ),
    click.option(
        "--exclude",
        "exclude_bed",
        type=options.EXISTING_FILE,
        metavar="BED",
        help="Do not count reads in these regions.",
    ),
    click.option(
        "--gc", "gc_wig", type=options.EXISTING_FILE, metavar="WIG", help="GC content.  [default: from --reference]"
    ),
    click.option(
        "--map",
        "map_track",
        type=options.EXISTING_FILE,
        help="Mappability, as a wig or bigWig.  [default: estimated from the reads]",
    ),
)
executor_options = options.compose_decorators(
    help_format.option_group("Running"), options.jobs_option, options.scheduler_option
)
