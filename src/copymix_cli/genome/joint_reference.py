"""The genomes of a joint reference, whose contigs have prefixes, as in GRCh38_1 and mm10___chr1. Axis: M bins."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from copymix_cli.core.data import Bins, BoolArray
from copymix_cli.genome.build_detection import find_candidate_builds, find_declared_builds, get_build_by_name
from copymix_cli.genome.config import GENOME

PREFIXED_CHROMOSOME_PATTERN = r"(?i)(.+?_+)(?:chr)?(?:\d{1,2}|[XYZW]|[IVX]+)"
DEFAULT_PATIENT_SPECIES = "human"


@dataclass(frozen=True)
class ContigGroup:
    """The contigs that share a prefix, which may be one genome of a joint reference."""

    prefix: str  # empty for the contigs that have none
    has_bin: BoolArray  # [M]


def find_contig_groups(bins: Bins) -> list[ContigGroup]:
    """Return a partition of `bins` by contig prefix. A few contigs without a known prefix join the largest group."""
    contigs = bins.contigs
    names = bins.contig[contigs.start_indices]
    matches = (re.fullmatch(PREFIXED_CHROMOSOME_PATTERN, name) for name in names.tolist())
    chromosome_counts = Counter(match[1] for match in matches if match)
    if not chromosome_counts:
        return [ContigGroup("", np.ones(len(bins), bool))]
    base_fraction = np.add.reduceat(bins.width, contigs.start_indices) / bins.width.sum()
    contig_prefixes = np.zeros_like(names)
    for prefix in sorted(chromosome_counts, key=len):  # so that the longest matching prefix is kept
        has_prefix = np.strings.startswith(names, prefix)
        if chromosome_counts[prefix] > 1 and base_fraction[has_prefix].sum() >= GENOME.min_prefixed_genome_fraction:
            contig_prefixes[has_prefix] = prefix
    prefixes, group_indices = np.unique(contig_prefixes, return_inverse=True)
    group_fractions = np.bincount(group_indices, base_fraction)
    if prefixes[0] == "" and group_fractions[0] < GENOME.min_unprefixed_genome_fraction:
        group_indices[group_indices == 0] = group_fractions.argmax()
    bin_groups = group_indices[contigs.contig_indices]
    return [ContigGroup(str(prefixes[index]), bin_groups == index) for index in np.unique(group_indices)]


def detect_species(bins: Bins, group: ContigGroup) -> str | None:
    """Return the species that the contig lengths of `group` show, or else the one that its prefix names; or None."""
    bins = bins[group.has_bin]
    starts = bins.contigs.start_indices
    names = [name.removeprefix(group.prefix) for name in bins.contig[starts].tolist()]
    builds = find_candidate_builds(names, np.maximum.reduceat(bins.end, starts), max(int(np.median(bins.width)), 1))
    builds = builds or find_declared_builds(group.prefix)
    return builds[0].species if builds else None


def get_patient_species(genome: str | None) -> str:
    """Return the species of the build that the `--genome` setting `genome` names; human if it names none."""
    build = get_build_by_name(genome) if genome else None
    return build.species if build else DEFAULT_PATIENT_SPECIES


def get_unprefixed_contig_names(bins: Bins, genome: str | None, prefix: str | None) -> list[str]:
    """Return each contig's name, such that only those of one genome look like chromosomes.

    That genome is the one with `prefix` or, if that is None, the one of the patient's species under `genome`.
    """
    starts, groups = bins.contigs.start_indices, find_contig_groups(bins)
    if len(groups) > 1 and prefix is None:
        species = get_patient_species(genome)
        group = max(groups, key=lambda group: (detect_species(bins, group) == species, group.has_bin.sum()))
    else:
        group = max(groups, key=lambda group: group.prefix == prefix)
    return [
        name.removeprefix(group.prefix) if is_in_group else f"other_{name}"
        for name, is_in_group in zip(bins.contig[starts].tolist(), group.has_bin[starts], strict=True)
    ]
