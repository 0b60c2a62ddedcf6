"""Identification of a genome build, by name or from the end positions of a table's contigs. Axis: C contigs."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from copymix_cli.core.data import IntArray, StrArray, normalize_contig_name
from copymix_cli.core.errors import UsageError
from copymix_cli.genome.assemblies import GenomeBuild, load_builds
from copymix_cli.genome.config import GENOME

BUILD_ALIASES = {
    "GRCh37": "hg19",
    "GRCh38": "hg38",
    "hs1": "T2T-CHM13",
    "chm13": "T2T-CHM13",
    "GRCm38": "mm10",
    "GRCm39": "mm39",
}
NO_BUILD = "none"
# Further names that the headers of gene annotations use.
ANNOTATION_ALIASES = {
    "hs37d5": "hg19",
    "b37": "hg19",
    "b38": "hg38",
    "NCBI36": "hg18",
    "NCBIM37": "mm9",
    "MGSCv37": "mm9",
}
NCBI_TAXON_IDS = {"human": 9606, "mouse": 10090}
LENGTH_TOLERANCE_BASES = 1  # for tables with 0-based coordinates


def get_build_by_name(name: str) -> GenomeBuild | None:
    """Return the annotated build with this name or alias, in any letter case; None for "none".

    Raise UsageError for any other name.
    """
    builds = {build.name: build for build in load_builds() if build.is_annotated}
    aliased_builds = {alias: builds[build_name] for alias, build_name in BUILD_ALIASES.items()}
    choices: dict[str, GenomeBuild | None] = {**builds, **aliased_builds, NO_BUILD: None}
    for choice, build in choices.items():
        if choice.lower() == name.strip().lower():
            return build
    raise UsageError(f"unknown genome '{name}': choose from {', '.join(choices)}")


def find_declared_builds(assembly: str) -> list[GenomeBuild]:
    """Return the builds that an annotation's `assembly`, such as "GRCh38.p14" or "NCBI taxon 9606", can refer to."""

    def is_declared(build: GenomeBuild) -> bool:
        aliases = [alias for alias, name in (BUILD_ALIASES | ANNOTATION_ALIASES).items() if name == build.name]
        names = "|".join([build.name, *aliases, f"taxon {NCBI_TAXON_IDS[build.species]}"])
        return bool(re.search(rf"(?<![a-z0-9])({names})(?![0-9])", assembly, re.IGNORECASE))

    return list(filter(is_declared, load_builds()))


def get_unambiguous_build(candidates: Sequence[GenomeBuild]) -> GenomeBuild | None:
    """Return the only one of `candidates` if it is annotated; otherwise None."""
    return candidates[0] if len(candidates) == 1 and candidates[0].is_annotated else None


def find_candidate_builds(
    contig_names: Sequence[str] | StrArray, contig_ends: Sequence[int] | IntArray, bin_width: int | None = None
) -> list[GenomeBuild]:
    """Return the builds that best match `contig_ends`: several if they are indistinguishable, none if none matches.

    `contig_ends` are lengths, or the ends of last bins. `bin_width` is that of a typical bin in bases, if it is known.
    """
    names = list(contig_names)
    matches = [match for build in load_builds() if (match := _match_build(build, names, contig_ends, bin_width))]
    if not matches:
        return []
    if max_exact_count := max(match.exact_count for match in matches):
        return [match.build for match in matches if match.exact_count == max_exact_count]

    best, margin = max(matches, key=lambda match: match.log_odds), GENOME.min_build_log_odds_nats
    # The other great apes have chromosomes of nearly human length, except for 2A and 2B.
    is_great_ape = any(normalize_contig_name(name) == "2A" for name in names)
    is_too_short = np.median(best.lengths - best.ends) > (bin_width or best.grid_bases) + GENOME.subtelomere_bases
    is_rescaled = (
        best.missing_bin_counts.max() > 1 and max(match.rescaled_log_odds for match in matches) > best.log_odds + margin
    )
    if best.log_odds < margin or is_great_ape or is_too_short or is_rescaled:
        return []
    return [match.build for match in matches if match.log_odds > best.log_odds - margin]


@dataclass(frozen=True)
class _BuildMatch:
    """The ends of C contigs, compared with the lengths of the same chromosomes in one build."""

    build: GenomeBuild
    lengths: IntArray  # [C] bases
    ends: IntArray  # [C] bases
    grid_bases: int  # `ends` are assumed to be rounded to multiples of it

    @property
    def exact_count(self) -> int:
        """The number of contigs that end at their chromosome's length."""
        return int((abs(self.lengths - self.ends) <= LENGTH_TOLERANCE_BASES).sum())

    @property
    def missing_bin_counts(self) -> IntArray:
        """[C] the bins missing from each chromosome's end: 0 if the end is rounded up, 1 if it is rounded down."""
        return -((self.ends - self.lengths) // self.grid_bases)

    @cached_property
    def log_odds(self) -> float:
        """The log odds that `ends` are the chromosomes' last bins, against ends that are uniform along them."""
        return self._compute_log_odds(self.missing_bin_counts)

    @property
    def rescaled_log_odds(self) -> float:
        """`log_odds` for a genome with the build's proportions but another size, such as simulators make."""
        rescaled_lengths = self.lengths * (self.ends.sum() / self.lengths.sum())
        error_bins = np.rint(abs(rescaled_lengths - self.ends) / self.grid_bases).astype(int)
        return self._compute_log_odds(error_bins) - math.log(2) * np.count_nonzero(error_bins)  # either sign

    def _compute_log_odds(self, error_bins: IntArray) -> float:
        """Return the log-likelihood ratio of `error_bins` [C] under the Polya urn, against uniform ends."""
        bin_counts = -(-self.lengths // self.grid_bases)
        return _compute_urn_log_probability(error_bins, int(bin_counts.max())) + float(np.log(bin_counts).sum())


def _match_build(
    build: GenomeBuild, contig_names: list[str], contig_ends: Sequence[int] | IntArray, bin_width: int | None
) -> _BuildMatch | None:
    """Return the comparison with `build` on the likeliest grid.

    Return None if no contig is in the build, or if one exceeds its chromosome's length by more than rounding explains.
    """
    # The mitochondrion is excluded: builds share it, and it is shorter than a bin.
    pairs = [
        (chromosome.length, end)
        for chromosome, end in zip(build.match_contigs(contig_names), contig_ends, strict=True)
        if chromosome and chromosome.name != "MT"
    ]
    if not pairs:
        return None
    lengths, ends = np.array(pairs, np.int64).T
    # Merged bins keep the finer grid of the bins that they were made from.
    common_divisor = max(int(np.gcd.reduce(ends - ends[0])), 1)
    grids = [common_divisor] if bin_width is None else [min(common_divisor, bin_width), bin_width]
    max_overrun = (ends - lengths).max()
    matches = [
        _BuildMatch(build, lengths, ends, grid)
        for grid in grids
        if max_overrun <= max(grid - 1, LENGTH_TOLERANCE_BASES)
    ]
    return max(matches, key=lambda match: match.log_odds, default=None)


def _compute_urn_log_probability(counts: IntArray, max_count: int) -> float:
    """Return the log probability of `counts` [C] of missing bins, given that a table treats its chromosomes alike.

    The counts are classed as 0, 1, 2-3, 4-7 and so on up to `max_count`. Classes are drawn from a Polya urn, so each
    becomes likelier once it is observed, and the counts within a class are equally likely.
    """
    class_count = max_count.bit_length() + 1
    observed_classes: Counter[int] = Counter()
    log_probability = 0.0
    for draw_index, count in enumerate(counts.tolist()):
        class_index = count.bit_length()
        class_probability = (observed_classes[class_index] + 1 / class_count) / (draw_index + 1)
        class_size = 2 ** max(class_index - 1, 0)
        log_probability += math.log(class_probability / class_size)
        observed_classes[class_index] += 1
    return log_probability
