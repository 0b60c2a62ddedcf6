"""The annotation of bins: chromosome, arm, and overlap with blacklisted and pseudoautosomal regions. Axis: M bins."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from copymix_cli.core.data import Bins, BoolArray, FloatArray, IntArray, StrArray, normalize_contig_name
from copymix_cli.core.errors import CopymixError
from copymix_cli.genome.assemblies import Chromosome, GenomeBuild, Interval, resolve_chromosome_name
from copymix_cli.genome.build_detection import find_candidate_builds, get_build_by_name, get_unambiguous_build
from copymix_cli.genome.config import GENOME
from copymix_cli.genome.joint_reference import get_unprefixed_contig_names

SEX_CHROMOSOMES = ("X", "Y", "Z", "W")


@dataclass(frozen=True)
class GenomeLayout:
    """The annotation of M bins. Indexing selects bins."""

    build: str | None  # None for an unknown genome, or one whose build is ambiguous
    chromosome: StrArray  # [M] "1", "X", "MT"; the normalised contig name if the chromosome is not known
    arm: StrArray  # [M] "p" or "q", by the bin's midpoint; "" where the centromere is not known
    blacklist_fraction: FloatArray  # [M] fraction of the bin in gaps, satellite arrays and the like; 0 without a build
    par_fraction: FloatArray  # [M] fraction of the bin in a pseudoautosomal region (PAR); 0 without a build
    omitted_repeat_distance: FloatArray  # [M] bases to a blacklisted region that the bins omit; inf if there is none
    sex_chromosomes: tuple[str, ...] = SEX_CHROMOSOMES  # stored, as a subset may not show that X is a Roman numeral

    def __getitem__(self, index: BoolArray | IntArray | slice) -> GenomeLayout:
        return replace(
            self,
            chromosome=self.chromosome[index],
            arm=self.arm[index],
            blacklist_fraction=self.blacklist_fraction[index],
            par_fraction=self.par_fraction[index],
            omitted_repeat_distance=self.omitted_repeat_distance[index],
        )

    @cached_property
    def is_autosomal(self) -> BoolArray:
        """[M] true for a bin that is not on a sex chromosome."""
        return ~np.isin(self.chromosome, self.sex_chromosomes)

    @cached_property
    def is_x_or_z(self) -> BoolArray:
        """[M] true for a bin on the sex chromosome that both sexes have."""
        return ~self.is_autosomal & ~self.is_y_or_w

    @cached_property
    def is_y_or_w(self) -> BoolArray:
        """[M] true for a bin on the sex chromosome that only the heterogametic sex has."""
        return np.isin(self.chromosome, ("Y", "W"))

    @cached_property
    def is_pseudoautosomal(self) -> BoolArray:
        """[M] true for a bin that is mostly within a pseudoautosomal region, of X or of Y."""
        return self.par_fraction > GENOME.min_par_fraction


def annotate_bins(bins: Bins, genome: str | None = None, prefix: str | None = None) -> GenomeLayout:
    """Return the layout of `bins` in the build that `genome` names, or without a build if it is "none".

    If `genome` is None, the build is detected from the contigs' ends. If several builds match, the layout has only the
    chromosome names and arms that they agree on. Of a joint reference, only the patient's genome is annotated: the one
    whose contigs have `prefix`, if that is given.
    """
    contigs = bins.contigs
    contig_names = get_unprefixed_contig_names(bins, genome, prefix)
    bin_width = max(int(np.median(bins.width)), 1) if len(bins) else 1
    if genome is None:
        contig_ends = np.maximum.reduceat(bins.end, contigs.start_indices)
        candidates = find_candidate_builds(contig_names, contig_ends, bin_width)
        chromosome_names = [resolve_chromosome_name(name) for name in contig_names]
    else:
        candidates = []
        chromosome_names = [normalize_contig_name(name) for name in contig_names]
        if given_build := get_build_by_name(genome):
            _check_bins_match_build(bins, contig_names, given_build)
            candidates = [given_build]

    build = get_unambiguous_build(candidates)
    matches = [candidate.match_contigs(contig_names) for candidate in candidates]
    arm, blacklist_fraction, par_fraction = np.full(len(bins), "", "U1"), np.zeros(len(bins)), np.zeros(len(bins))
    omitted_repeat_distance = np.full(len(bins), np.inf)
    for contig_index, contig_matches in enumerate(zip(*matches, strict=True)):
        chromosomes = [chromosome for chromosome in contig_matches if chromosome]
        if len(chromosomes) < len(candidates) or len({chromosome.name for chromosome in chromosomes}) > 1:
            continue
        chromosome_names[contig_index] = chromosomes[0].name
        start = contigs.start_indices[contig_index]
        rows = slice(start, start + contigs.lengths[contig_index])
        arm[rows] = _assign_arms(bins[rows], _get_arm_boundaries(candidates, chromosomes), bin_width)
        if build:
            blacklist_fraction[rows] = _compute_overlap_fraction(bins[rows], chromosomes[0].blacklist)
            par_fraction[rows] = _compute_overlap_fraction(bins[rows], chromosomes[0].pseudoautosomal_regions)
            omitted_repeat_distance[rows] = _compute_omitted_distance(bins[rows], chromosomes[0].blacklist, bin_width)
    return GenomeLayout(
        build=build.name if build else None,
        chromosome=np.array(chromosome_names, np.str_)[contigs.contig_indices],
        arm=arm,
        blacklist_fraction=blacklist_fraction,
        par_fraction=par_fraction,
        omitted_repeat_distance=omitted_repeat_distance,
        sex_chromosomes=_get_sex_chromosomes(chromosome_names),
    )


def _check_bins_match_build(bins: Bins, contig_names: list[str], build: GenomeBuild) -> None:
    """Raise CopymixError if no contig is in `build`, or if a bin starts beyond the end of its chromosome."""
    chromosomes = build.match_contigs(contig_names)
    if contig_names and not any(chromosomes):
        raise CopymixError(f"no contig is a chromosome of {build.name}; the first is named '{contig_names[0]}'")
    contig_lengths = np.array([chromosome.length if chromosome else np.inf for chromosome in chromosomes])
    max_starts = contig_lengths[bins.contigs.contig_indices]
    if len(invalid_indices := np.flatnonzero(bins.start > max_starts)):
        index = invalid_indices[0]
        raise CopymixError(
            f"the bin {bins.format_region(index)} starts beyond the end of that chromosome "
            f"in {build.name}, which has {max_starts[index]:,.0f} bases"
        )


def _get_arm_boundaries(builds: Sequence[GenomeBuild], chromosomes: Sequence[Chromosome]) -> list[float]:
    """Return the start of one chromosome's q arm in each build that gives it. `chromosomes` has one item per build."""
    boundaries = []
    for build, chromosome in zip(builds, chromosomes, strict=True):
        if build.species == "mouse" and build.is_annotated and chromosome.name != "MT":
            boundaries.append(0.0)  # telocentric
        elif chromosome.centromere:
            boundaries.append(sum(chromosome.centromere) / 2)
    return boundaries


def _assign_arms(bins: Bins, boundaries: list[float], bin_width: int) -> StrArray:
    """Return "p" or "q" for each bin of one chromosome; "" where the candidate `boundaries` disagree or are absent."""
    if not boundaries:
        return np.full(len(bins), "")
    p_end, q_start = min(boundaries), max(boundaries)
    if q_start - p_end <= GENOME.centromere_tolerance_bins * bin_width:
        p_end = q_start = (p_end + q_start) / 2
    midpoint = bins.start - 1 + bins.width / 2
    return np.select([midpoint < p_end, midpoint >= q_start], ["p", "q"], "")


def _compute_overlap_fraction(bins: Bins, regions: Sequence[Interval]) -> FloatArray:
    """Return the fraction of each bin that lies in the disjoint `regions` of the same chromosome."""
    overlap_bases = np.zeros(len(bins))
    for start, end in regions:
        overlap_bases += bins.end.clip(start, end) - (bins.start - 1).clip(start, end)
    return overlap_bases / bins.width


def _compute_omitted_distance(bins: Bins, regions: Sequence[Interval], bin_width: int) -> FloatArray:
    """Return each bin's distance in bases to the nearest of `regions` that has `bin_width` or more bases in no bin."""
    distance = np.full(len(bins), np.inf)
    for start, end in regions:
        if end - start - _compute_overlap_fraction(bins, [(start, end)]) @ bins.width >= bin_width:
            distance = np.minimum(distance, np.maximum(start + 1 - bins.end, bins.start - end))
    return distance


def _get_sex_chromosomes(chromosome_names: Sequence[str]) -> tuple[str, ...]:
    """Return the names that denote sex chromosomes, without X if it is the Roman numeral ten.

    It is a numeral only if the numerals reach it: yeast has IX and XI, while C. elegans stops at V.
    """
    is_x_numeral = any(re.fullmatch("IX|X[IVX]+", name) for name in chromosome_names)
    return tuple(name for name in SEX_CHROMOSOMES if not (is_x_numeral and name == "X"))
