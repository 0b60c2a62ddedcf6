"""Consistency of the packaged chromosome, blacklist and PAR tables."""

import pytest

from copymix_cli.genome.assemblies import load_builds
from copymix_cli.genome.build_detection import get_build_by_name

MIN_BLACKLIST_REGION_BASES = 200_000  # as the header of unreadable.tsv states


@pytest.mark.parametrize("build", load_builds(), ids=lambda build: build.name)
def test_intervals_are_sorted_disjoint_and_within_chromosome(build):
    for chromosome in build.chromosomes:
        for intervals in (chromosome.blacklist, chromosome.pseudoautosomal_regions):
            edges = [edge for interval in intervals for edge in interval]
            assert edges == sorted(set(edges))
            assert all(0 <= edge <= chromosome.length for edge in edges)
        assert all(end - start >= MIN_BLACKLIST_REGION_BASES for start, end in chromosome.blacklist)


@pytest.mark.parametrize(
    ("name", "centromere_count"), [("hg19", 24), ("hg38", 24), ("T2T-CHM13", 24), ("mm10", 20), ("mm39", 20)]
)
def test_centromere_boundaries_are_in_blacklisted_regions(name, centromere_count):
    chromosomes = [chromosome for chromosome in get_build_by_name(name).chromosomes if chromosome.centromere]
    assert len(chromosomes) == centromere_count
    for chromosome in chromosomes:
        for edge in chromosome.centromere:
            assert any(start <= edge <= end for start, end in chromosome.blacklist), chromosome.name


def test_chromosome_lengths_are_unique_and_not_round_numbers():
    lengths = [
        chromosome.length for build in load_builds() for chromosome in build.chromosomes if chromosome.name != "MT"
    ]
    assert len(set(lengths)) == len(lengths)
    assert all(1 < length % 10_000 < 9_999 for length in lengths)
