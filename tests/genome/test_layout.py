"""Build detection, chromosome names, arms and blacklist fractions of synthetic bins."""

from pathlib import Path

import numpy as np
import pytest

from copymix_cli.core.data import Bins
from copymix_cli.core.errors import CopymixError, UsageError
from copymix_cli.genome.assemblies import load_builds
from copymix_cli.genome.build_detection import find_candidate_builds, get_build_by_name, get_unambiguous_build
from copymix_cli.genome.layout import annotate_bins

MB = 1_000_000
ANNOTATED_BUILDS = ["hg19", "hg38", "T2T-CHM13", "mm10", "mm39"]
ROUNDING_MODES = ["exact", "up", "down"]


def get_nuclear_chromosomes(build):
    return [chromosome for chromosome in build.chromosomes if chromosome.name != "MT"]


def load_chromosome_lengths():
    """Return {genome: {chromosome: length}} for the packaged builds and for those in other_genomes.tsv."""
    lengths = {
        build.name: {chromosome.name: chromosome.length for chromosome in get_nuclear_chromosomes(build)}
        for build in load_builds()
    }
    for line in Path(__file__).with_name("other_genomes.tsv").read_text().splitlines()[1:]:
        genome, *fields = line.split("\t")
        lengths[genome] = {name: int(length) for name, length in (field.split(":") for field in fields)}
    return lengths


LENGTHS = load_chromosome_lengths()


def make_bins(lengths, width=MB, rounding="exact"):
    """Return bins that tile each contig.

    A partial last bin is clipped ("exact"), extended ("up") or dropped ("down"), according to `rounding`.
    """
    contigs, starts, ends = [], [], []
    for name, length in lengths.items():
        start = np.arange(1, length + 1, width)
        if rounding == "down":
            start = start[start + width - 1 <= length]
        contigs += [name] * len(start)
        starts.append(start)
        ends.append(start + width - 1 if rounding == "up" else np.minimum(start + width - 1, length))
    return Bins(np.array(contigs), np.concatenate(starts), np.concatenate(ends))


def detect_build(contig_names, contig_ends, bin_width=None):
    return get_unambiguous_build(find_candidate_builds(contig_names, contig_ends, bin_width))


def number_contigs(lengths):
    """Return `lengths` by the contig names "1", "2" and so on."""
    return {str(number): length for number, length in enumerate(lengths, 1)}


@pytest.mark.parametrize("build", ANNOTATED_BUILDS)
@pytest.mark.parametrize("width", [100_000, MB, 5 * MB, 10 * MB])
@pytest.mark.parametrize("rounding", ROUNDING_MODES)
def test_build_is_detected_for_any_rounding_of_last_bins(build, width, rounding):
    bins = make_bins(LENGTHS[build], width, rounding)
    assert annotate_bins(bins).build == build
    is_contig_end = np.append(bins.is_contig_start[1:], True)
    assert detect_build(bins.contig[is_contig_end], bins.end[is_contig_end]).name == build


@pytest.mark.parametrize("build", ANNOTATED_BUILDS)
@pytest.mark.parametrize("naming_scheme", ["ucsc", "refseq", "one version", "varbin"])
def test_layout_is_independent_of_contig_naming_scheme(build, naming_scheme):
    chromosomes = get_nuclear_chromosomes(get_build_by_name(build))
    names = {
        "ucsc": [f"chr{chromosome.name}" for chromosome in chromosomes],
        "refseq": [chromosome.accession for chromosome in chromosomes],
        "one version": [chromosome.accession.split(".")[0] + ".10" for chromosome in chromosomes],
        "varbin": [str(number + 1) for number in range(len(chromosomes))],
    }[naming_scheme]
    bins = make_bins(LENGTHS[build], rounding="up")
    expected = annotate_bins(bins)
    layout = annotate_bins(make_bins(dict(zip(names, LENGTHS[build].values(), strict=True)), rounding="up"))
    assert layout.build == build
    assert (layout.chromosome == bins.contig).all()
    assert (layout.arm == expected.arm).all()
    assert (layout.blacklist_fraction == expected.blacklist_fraction).all()
    assert (layout.is_autosomal == ~np.isin(bins.contig, ["X", "Y"])).all()
    assert (layout.is_y_or_w == (bins.contig == "Y")).all()


@pytest.mark.parametrize("build", ANNOTATED_BUILDS)
def test_build_is_detected_with_missing_bins_and_extra_scaffolds(build):
    bins = make_bins(LENGTHS[build] | {"chrUn_1": 180_000, "chrM": 16_000}, 100_000, "up")
    is_kept = (np.random.default_rng(0).random(len(bins)) < 0.5) & ~np.isin(bins.contig, ["3", "9", "X", "Y"])
    is_extra = np.isin(bins.contig, ["chrUn_1", "chrM"])
    layout = annotate_bins(bins[is_kept | is_extra])
    assert layout.build == build
    assert layout.chromosome[-3:].tolist() == ["UN_1", "UN_1", "MT"]
    assert layout.arm[-3:].tolist() == ["", "", ""]


@pytest.mark.parametrize("build", ANNOTATED_BUILDS)
def test_build_is_detected_from_variable_width_bins(build):
    rng = np.random.default_rng(1)
    edges = {name: rng.integers(150_000, 250_000, 2000).cumsum() for name in LENGTHS[build]}
    edges = {name: np.append(0, ends[ends < LENGTHS[build][name]]) for name, ends in edges.items()}
    bins = Bins(
        np.repeat(list(edges), [len(contig_edges) - 1 for contig_edges in edges.values()]),
        np.concatenate([contig_edges[:-1] + 1 for contig_edges in edges.values()]),
        np.concatenate([contig_edges[1:] for contig_edges in edges.values()]),
    )
    assert annotate_bins(bins).build == build


@pytest.mark.parametrize("build", ANNOTATED_BUILDS)
def test_single_contig_identifies_build_only_by_exact_length(build):
    lengths = {"chr17": LENGTHS[build]["17"]}
    assert annotate_bins(make_bins(lengths)).build == build
    assert annotate_bins(make_bins(lengths, rounding="up")).build is None


@pytest.mark.parametrize("genome", [*ANNOTATED_BUILDS, "hg18", "mm9"])
def test_randomly_truncated_contigs_never_match_wrong_build(genome):
    rng = np.random.default_rng(2)
    names, lengths = np.array(list(LENGTHS[genome])), np.array(list(LENGTHS[genome].values()))
    for width in np.repeat([100_000, MB, 5 * MB], 10):
        subset = rng.permutation(len(names))[: rng.integers(1, len(names))]
        ends = (lengths // width + 2 - rng.geometric(0.5, len(names))).clip(1) * width
        detected = detect_build(names[subset], ends[subset], int(width))
        assert detected is None or detected.name == genome


@pytest.mark.parametrize("genome", sorted(set(LENGTHS) - set(ANNOTATED_BUILDS)))
@pytest.mark.parametrize("width", [MB, 5 * MB, 10 * MB])
@pytest.mark.parametrize("rounding", ROUNDING_MODES)
def test_unsupported_genome_has_no_build(genome, width, rounding):
    layout = annotate_bins(make_bins(LENGTHS[genome], width, rounding))
    assert layout.build is None
    assert not layout.blacklist_fraction.any()


@pytest.mark.parametrize("scale", [0.05, 0.9, 0.97, 1.03])
def test_rescaled_human_genome_has_no_build(scale):
    layout = annotate_bins(
        make_bins(number_contigs(round(length * scale / MB) * MB for length in LENGTHS["hg38"].values()))
    )
    assert layout.build is None
    assert (layout.arm == "").all()
    assert layout.is_autosomal.all()


def test_ambiguous_build_gives_consensus_names_and_arms():
    lengths = {name: LENGTHS["hg38"][name] for name in "12345678"} | {"23": LENGTHS["hg38"]["X"]}
    bins = make_bins(lengths, 10 * MB, "down")
    layout, hg38_layout = annotate_bins(bins), annotate_bins(bins, "hg38")
    assert layout.build is None
    assert not layout.blacklist_fraction.any()
    assert layout.chromosome[-1] == "X"
    assert set(layout.arm) == {"p", "q"}
    assert (layout.arm != hg38_layout.arm).sum() <= 1


def test_unannotated_mouse_build_resolves_sex_chromosomes():
    layout = annotate_bins(make_bins(number_contigs(LENGTHS["mm9"].values())))
    assert layout.build is None
    assert set(layout.chromosome[~layout.is_autosomal]) == {"X", "Y"}


def test_accessions_resolve_to_names_without_build():
    layout = annotate_bins(make_bins({"NC_000001.10": 3 * MB, "NC_000023.10": MB}))
    assert layout.build is None
    assert layout.chromosome.tolist() == ["1", "1", "1", "X"]


def test_arms_and_blacklist_fractions_match_manual_calculation():
    # On 1 in hg19, gaps run from 121,485,435 to 142,535,434, and the middle of the centromere is 123,035,434.
    start = np.array([120, 121, 122, 123, 142, 143]) * MB + 1
    layout = annotate_bins(Bins(np.full(6, "chr1"), start, start + MB - 1), "hg19")
    assert "".join(layout.arm) == "pppqqq"
    assert layout.blacklist_fraction == pytest.approx([0, 0.514566, 1, 1, 0.535434, 0], abs=1e-9)


@pytest.mark.parametrize("build", ["mm10", "mm39"])
def test_mouse_chromosomes_are_telocentric_with_leading_gap(build):
    bins = make_bins(LENGTHS[build])
    layout = annotate_bins(bins)
    assert (layout.arm == "q").all()
    assert (layout.blacklist_fraction[(bins.end <= 3 * MB) & (bins.contig != "Y")] == 1).all()


@pytest.mark.parametrize(
    ("name", "build"),
    [
        *[("HG19", "hg19"), ("grch37", "hg19"), ("GRCh38", "hg38"), ("GRCm38", "mm10"), ("GRCM39", "mm39")],
        *[("hs1", "T2T-CHM13"), ("CHM13", "T2T-CHM13"), ("t2t-chm13", "T2T-CHM13"), ("None", None)],
    ],
)
def test_given_genome_overrides_detection(name, build):
    assert annotate_bins(make_bins({"19": LENGTHS["hg38"]["19"]}), name).build == build


@pytest.mark.parametrize("name", ["hg17", "mm9", ""])
def test_unknown_genome_name_error_lists_choices(name):
    with pytest.raises(UsageError, match="hg19, hg38, T2T-CHM13, mm10, mm39, GRCh37"):
        annotate_bins(make_bins({"1": MB}), name)


def test_mismatched_genome_error_names_bin_or_contig():
    with pytest.raises(CopymixError, match=r"1:249000001-249250621 .* hg38, which has 248,956,422"):
        annotate_bins(make_bins(LENGTHS["hg19"]), "hg38")
    with pytest.raises(CopymixError, match=r"no contig .* 'Ld01'"):
        annotate_bins(make_bins({"Ld01": MB}), "hg38")


@pytest.mark.parametrize(
    ("contigs", "sex_chromosomes", "y_or_w"),
    [
        ("chrI chrV chrIX chrX chrXI chrXVI", "", ""),
        ("I II III IV V X", "X", ""),
        ("chr1 chr23 chrW chrZ", "WZ", "W"),
        ("1 23 X Y", "XY", "Y"),
    ],
)
def test_sex_chromosomes_of_unknown_genome_are_identified_by_name(contigs, sex_chromosomes, y_or_w):
    layout = annotate_bins(make_bins(dict.fromkeys(contigs.split(), MB)))
    assert "".join(layout.chromosome[~layout.is_autosomal]) == sex_chromosomes
    assert "".join(layout.chromosome[layout.is_y_or_w]) == y_or_w
    assert layout[layout.chromosome == "X"].is_autosomal.all() == ("X" not in sex_chromosomes)


def test_layout_supports_subsets_and_empty_bins():
    bins = make_bins(LENGTHS["hg38"])
    layout = annotate_bins(bins)
    y_layout = layout[bins.contig == "Y"]
    assert y_layout.build == "hg38"
    assert y_layout.is_y_or_w.all()
    assert (y_layout.blacklist_fraction == layout.blacklist_fraction[bins.contig == "Y"]).all()
    assert len(annotate_bins(bins[:0]).is_autosomal) == len(annotate_bins(bins[:0], "hg38").arm) == 0
