"""The genome builds in this package's TSV files. Intervals are 0-based and half-open, as in BED."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from copymix_cli.core.data import normalize_contig_name

type Interval = tuple[int, int]

MISSING_VALUE = "."


@dataclass(frozen=True)
class Chromosome:
    """One chromosome of one build."""

    name: str  # "1", "X", "MT"
    length: int  # bases
    accession: str | None  # RefSeq
    centromere: Interval | None
    blacklist: tuple[Interval, ...]  # gaps and satellite arrays; sorted and disjoint
    pseudoautosomal_regions: tuple[Interval, ...]


@dataclass(frozen=True)
class GenomeBuild:
    """One reference assembly, such as hg38."""

    name: str
    species: str  # "human" or "mouse"
    chromosomes: tuple[Chromosome, ...]

    @property
    def is_annotated(self) -> bool:
        """False for an old build, whose lengths are listed only so that it is not mistaken for a newer one."""
        return any(chromosome.centromere for chromosome in self.chromosomes)

    @cached_property
    def chromosomes_by_accession(self) -> dict[str, Chromosome]:
        """The chromosomes by RefSeq accession without its version, which tables often get wrong."""
        return {
            _strip_version(chromosome.accession): chromosome for chromosome in self.chromosomes if chromosome.accession
        }

    def match_contigs(self, contig_names: Sequence[str]) -> list[Chromosome | None]:
        """Return the chromosome of each UCSC, Ensembl, RefSeq or varbin name; None for any other contig."""
        keys = [normalize_contig_name(name) for name in contig_names]
        by_name = {chromosome.name: chromosome for chromosome in self.chromosomes}
        autosome_count = sum(name.isdigit() for name in by_name)
        # Varbin tables number X and Y after the autosomes.
        if "X" not in keys:
            by_name[str(autosome_count + 1)] = by_name["X"]
        if "Y" not in keys:
            by_name[str(autosome_count + 2)] = by_name["Y"]
        return [by_name.get(key) or self.chromosomes_by_accession.get(_strip_version(key)) for key in keys]


@cache
def load_builds() -> tuple[GenomeBuild, ...]:
    """Return every known build, including those that are not annotated."""
    blacklists, pseudoautosomal_regions = _read_intervals("unreadable.tsv"), _read_intervals("pseudoautosomal.tsv")
    builds = defaultdict(list)
    for build, species, name, length, accession, centromere_start, centromere_end in _read_rows("chromosomes.tsv"):
        chromosome = Chromosome(
            name,
            int(length),
            None if accession == MISSING_VALUE else accession,
            None if centromere_start == MISSING_VALUE else (int(centromere_start), int(centromere_end)),
            tuple(blacklists[build, name]),
            tuple(pseudoautosomal_regions[build, name]),
        )
        builds[build, species].append(chromosome)
    return tuple(GenomeBuild(name, species, tuple(chromosomes)) for (name, species), chromosomes in builds.items())


def resolve_chromosome_name(contig: str) -> str:
    """Return the chromosome's name if `contig` is a RefSeq accession of any build, or else its normalised name."""
    key = normalize_contig_name(contig)
    return _get_names_by_accession().get(_strip_version(key), key)


@cache
def _get_names_by_accession() -> dict[str, str]:
    """Return the chromosome name of each unversioned accession, over all builds."""
    return {
        accession: chromosome.name
        for build in load_builds()
        for accession, chromosome in build.chromosomes_by_accession.items()
    }


def _strip_version(accession: str) -> str:
    return accession.partition(".")[0]


def _read_intervals(file_name: str) -> dict[tuple[str, str], list[Interval]]:
    """Return the intervals of a packaged TSV file by (build, chromosome); an empty list for any other key."""
    intervals = defaultdict(list)
    for build, chromosome, start, end, *_ in _read_rows(file_name):
        intervals[build, chromosome].append((int(start), int(end)))
    return intervals


def _read_rows(file_name: str) -> list[list[str]]:
    """Return the fields of each row of a packaged TSV file, without its comments and header."""
    lines = Path(__file__).with_name(file_name).read_text(encoding="utf-8").splitlines()
    _header, *rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return rows
