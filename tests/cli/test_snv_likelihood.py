"""`copymix snv-likelihood` on alignments and on count files, with samtools mpileup as the oracle."""

import bz2
import gzip
import math
import os
import random
import re
import threading
from dataclasses import replace
from functools import partial
from unittest.mock import Mock

import numpy as np
import pysam
import pytest
from alignment_files import (
    CELL_IDS,
    CONTIG_LENGTHS,
    SamRecord,
    create_snv_record,
    run_expecting_failure,
    run_expecting_success,
    write_bam,
    write_fasta,
    write_input_layouts,
    write_vcf,
)
from pysam import bcftools

from copymix_cli.io.alignments import entry_spool, pileup, scanner, seeking

run_snv_likelihood = partial(run_expecting_success, "snv-likelihood")
run_failing_snv_likelihood = partial(run_expecting_failure, "snv-likelihood")
SITES = [
    create_snv_record(position, contig)
    for contig in CONTIG_LENGTHS
    for position in (1, *range(20, 600, 7), 1000, 1001, 9999)
]
LOG_LIKELIHOOD_COLUMNS = ["log_ref", "log_het", "log_hom"]


def create_random_read(rng, position, **fields):
    """Return a read at `position` with a random CIGAR, bases and base qualities."""
    cigar = rng.choice(["50M", "50M", "5S45M", "20M3I27M", "20M4D30M", "3H25=1X24="])
    bases, qualities = rng.choices("ACGTN", [5, 5, 5, 5, 1], k=50), rng.choices("!+-.5II", k=50)
    return SamRecord(position, cigar=cigar, bases="".join(bases), qualities="".join(qualities), **fields)


@pytest.fixture(scope="module")
def reads():
    """Return random overlapping pairs and single reads, a spliced read and an unmapped read."""
    rng, reads = random.Random(2), []
    for pair_index in range(500):
        common_fields = {
            "cell": rng.choice(CELL_IDS),
            "contig": rng.choice(list(CONTIG_LENGTHS)),
            "mapq": rng.choice([19, 20, 60]),
        }
        left_position = rng.choice([rng.randint(1, 600), rng.randint(1, 600), 1, 960])
        right_position, extra_flag = (
            left_position + rng.randint(1, 70),
            rng.choice([0] * 8 + [0x100, 0x200, 0x400, 0x800]),
        )
        reads.append(
            create_random_read(
                rng,
                left_position,
                flag=99 | extra_flag,
                name=f"pair{pair_index}",
                mate_position=right_position,
                **common_fields,
            )
        )
        reads.append(
            create_random_read(
                rng, right_position, flag=147, name=f"pair{pair_index}", mate_position=left_position, **common_fields
            )
        )
        reads.append(create_random_read(rng, left_position, flag=rng.choice([0, 16, 65]), **common_fields))
    return [*reads, SamRecord(100, cigar="10M200N40M"), SamRecord(0, contig="*", flag=4, mapq=0, cigar="*")]


@pytest.fixture(scope="module")
def layouts(reads, tmp_path_factory):
    return write_input_layouts(tmp_path_factory.mktemp("layouts"), reads)


@pytest.fixture
def vcf(tmp_path):
    return write_vcf(tmp_path / "sites.vcf", SITES)


def compute_log_likelihood(calls, genotype):
    """Return log P(calls | genotype), for (base, Phred quality) `calls` and a `genotype` of two bases."""
    error_probabilities = [(base, 10 ** (-quality / 10)) for base, quality in calls]
    return sum(
        math.log(sum(1 - error if base == allele else error / 3 for allele in genotype) / 2)
        for base, error in error_probabilities
    )


def compute_with_mpileup(bam):
    """Return the REF and ALT counts and three log-likelihoods by (cell ID, contig, position), from samtools."""
    options = "-B -d 0 -q 20 --ff 0xF04 --output-extra CB --no-output-ends" + " --no-output-ins --no-output-del" * 2
    alleles, calls_by_key = {(contig, position): (ref, alt) for contig, position, ref, alt in SITES}, {}
    for line in pysam.mpileup(*options.split(), str(bam)).splitlines():
        contig, position, _, _, bases, qualities, cells = line.split("\t")
        for base, quality, cell in zip(bases.upper(), qualities, cells.split(","), strict=True):
            if base in "ACGT" and (contig, int(position)) in alleles:
                calls_by_key.setdefault((cell, contig, int(position)), []).append((base, ord(quality) - 33))
    expected = {}
    for key, calls in sorted(calls_by_key.items()):
        ref, alt = alleles[key[1:]]
        counts = [sum(base == allele for base, _ in calls) for allele in (ref, alt)]
        expected[key] = counts + [
            compute_log_likelihood(calls, genotype) for genotype in (ref + ref, ref + alt, alt + alt)
        ]
    return expected


@pytest.mark.parametrize(("job_count", "should_seek"), [(1, False), (2, True)])
def test_every_layout_equals_mpileup(layouts, vcf, tmp_path, monkeypatch, job_count, should_seek):
    monkeypatch.setattr(scanner, "is_seeking_faster", lambda file, loci: should_seek)
    monkeypatch.setattr(seeking, "_estimate_seek_cost_bases", lambda file: 1)
    monkeypatch.setattr(seeking, "READ_LENGTH_SAMPLE_SIZE", 0)  # so that reads span several clusters
    monkeypatch.setattr(scanner, "MIN_PARTITION_BYTES", 1)
    monkeypatch.setattr(scanner, "PARTITIONS_PER_JOB", 4 if should_seek else 100)
    monkeypatch.setattr(pileup, "CALL_BUFFER_ROWS", 4)
    monkeypatch.setattr(entry_spool, "ENTRIES_PER_RUN", 100)
    monkeypatch.setattr(entry_spool, "ENTRIES_PER_CHUNK", 50)
    expected = compute_with_mpileup(layouts["barcodes"][0])
    for layout, arguments in layouts.items():
        reference = ["--reference", arguments[0].with_name("genome.fa")] if "cram" in layout else []
        table, _ = run_snv_likelihood(tmp_path, *arguments, "--sites", vcf, "-j", job_count, *reference)
        assert list(zip(table.cell_id, table.chr, table.pos, strict=True)) == list(expected), layout
        assert np.allclose(
            table[["ref_count", "alt_count", *LOG_LIKELIHOOD_COLUMNS]], list(expected.values()), 0, 1e-6
        ), layout


def count_at_site(tmp_path, reads, *options):
    """Return each cell's [REF, ALT] counts of an A>C SNV at 1:50, and the log."""
    vcf = write_vcf(tmp_path / "one.vcf", [("chr1", 50, "A", "C")])
    table, log = run_snv_likelihood(
        tmp_path, write_bam(tmp_path / "x.bam", reads), "--cell-tag", "CB", "--sites", vcf, *options
    )
    return table[["ref_count", "alt_count"]].values.tolist(), log


OVERLAPPING_MATES = [
    SamRecord(10, flag=99, name="p", mate_position=20),
    SamRecord(20, flag=147, name="p", mate_position=10),
]


def test_each_filter_is_tallied(tmp_path):
    last_base = SamRecord(1, bases="A" * 49 + "C")
    counts, log = count_at_site(
        tmp_path, [*OVERLAPPING_MATES, SamRecord(5, flag=0x400), SamRecord(5, qualities="-" * 50), last_base]
    )
    assert counts == [[1, 1]]
    assert "alt 1, duplicate 1, low_base_quality 1, overlapping_mate 1, ref 1" in log
    assert "Matching contig chr1" in log


def test_mates_count_once_at_any_threshold(tmp_path):
    assert count_at_site(tmp_path, OVERLAPPING_MATES, "--min-base-quality", 0)[0] == [[1, 0]]


def test_equal_read_names_in_different_cells_are_counted_separately(tmp_path):
    assert count_at_site(tmp_path, [*OVERLAPPING_MATES, *(replace(read, cell="other") for read in OVERLAPPING_MATES)])[
        0
    ] == [[1, 0], [1, 0]]


def test_depth_has_no_cap(tmp_path):
    assert count_at_site(tmp_path, [SamRecord(10)] * 9000)[0] == [[9000, 0]]


def test_reads_without_qualities_count(tmp_path):
    assert count_at_site(tmp_path, [SamRecord(10, qualities="*"), SamRecord(10, bases="*", qualities="*")])[0] == [
        [1, 0]
    ]


def test_a_cigar_in_the_cg_tag_is_used(tmp_path):
    operation_count = 66_000  # over the 65,535 that the CIGAR field holds
    read = SamRecord(1, cigar="1M1I" * (operation_count // 2), bases="CA" * (operation_count // 2), qualities="*")
    assert count_at_site(tmp_path, [read])[0] == [[0, 1]]


@pytest.mark.parametrize(("site_spacing", "expected_seek_count"), [(10**7, 1), (1000, 0)])
def test_only_sparse_sites_are_read_by_seeking(tmp_path, monkeypatch, site_spacing, expected_seek_count):
    monkeypatch.setattr(seeking, "BAM_SEEK_COST_BYTES", 0)  # the file is smaller than one seek
    partition_loci = Mock(wraps=seeking.partition_loci)
    monkeypatch.setattr(scanner, "partition_loci", partition_loci)
    bam = write_bam(tmp_path / "x.bam", [SamRecord(1)], {"1": 10 * site_spacing})
    vcf = write_vcf(tmp_path / "x.vcf", [("1", index * site_spacing + 1, "A", "C") for index in range(10)])
    assert run_snv_likelihood(tmp_path, bam, "--sites", vcf)[0].ref_count.tolist() == [1]
    assert partition_loci.call_count == expected_seek_count


@pytest.mark.parametrize(
    ("text", "replacement", "message"),
    [
        ("1\t20\t", "1\t2e1\t", "record 2 has a POS that is not"),
        ("1\t20\t", "1 20 ", "record 2 has fewer than 8"),
    ],
)
def test_a_malformed_vcf_record_is_named(layouts, vcf, tmp_path, text, replacement, message):
    vcf.write_text(vcf.read_text().replace(text, replacement))
    assert message in run_failing_snv_likelihood(tmp_path, *layouts["barcodes"], "--sites", vcf)


def test_other_variants_are_counted_as_skipped(layouts, tmp_path):
    records = [
        create_snv_record(20),
        ("1", 27, "A", "ACG"),
        ("1", 34, "A", "C,G"),
        ("1", 41, "A", "<DEL>"),
        create_snv_record(20, "9"),
    ]
    table, log = run_snv_likelihood(tmp_path, *layouts["barcodes"], "--sites", write_vcf(tmp_path / "x.vcf", records))
    assert set(table.pos) == {20}
    assert "1 multi-allelic records and 2 indels" in log
    assert "Skipped 1 sites" in log


@pytest.mark.parametrize("file_format", ["vcf", "bcf", "bz2", "pipe"])
def test_filtered_and_telomeric_records_are_skipped(layouts, tmp_path, file_format):
    lines = write_vcf(tmp_path / "all.vcf", [("1", 0, "A", "C"), *SITES[1:5]]).read_text().splitlines()
    lines.insert(1, '##FILTER=<ID=germline,Description="">\n##contig=<ID=1>' + "\n##note=long header" * 60)
    for row, filter_value in {-3: "PASS", -2: "germline", -1: "germline"}.items():
        lines[row] = lines[row].removesuffix(".\t.") + f"{filter_value}\t."
    content, sites = "\n".join([*lines, ""]).encode(), tmp_path / "calls"
    if file_format == "pipe":
        os.mkfifo(sites)
        threading.Thread(target=sites.write_bytes, args=[content], daemon=True).start()
    else:
        sites.write_bytes(bz2.compress(content) if file_format == "bz2" else content)
    if file_format == "bcf":
        sites.write_bytes(bcftools.view("-Ob", str(sites)))
    table, log = run_snv_likelihood(tmp_path, *layouts["barcodes"], "--sites", sites)
    assert set(table.pos) == {SITES[1][1], SITES[2][1]}
    assert "2 records that failed a filter (germline 2)" in log


def test_sites_may_be_a_table_or_compressed(layouts, vcf, tmp_path):
    expected, _ = run_snv_likelihood(tmp_path, *layouts["barcodes"], "--sites", vcf)
    rows = [f"{contig};{position};{ref.lower()};{alt}\r\n" for contig, position, ref, alt in reversed(SITES * 2)]
    (tmp_path / "sites.csv").write_text("Chromosome;Position;Ref;Alt\r\n" + "".join(rows))
    pysam.tabix_compress(str(vcf), str(tmp_path / "bgzip.vcf.gz"))
    (tmp_path / "gzip.vcf.gz").write_bytes(gzip.compress(vcf.read_bytes()))
    for name in ("sites.csv", "bgzip.vcf.gz", "gzip.vcf.gz"):
        assert run_snv_likelihood(tmp_path, *layouts["barcodes"], "--sites", tmp_path / name)[0].equals(expected)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (create_snv_record(5000), "0 of 1 sites covered"),
        (create_snv_record(20, "9"), "no site is on a contig"),
        (create_snv_record(15_000), "past the 10,000 bases"),
        (
            ("1", 20, *create_snv_record(20)[:1:-1]),
            f"REF at 1:20 is {create_snv_record(20)[3]}, but .* has {create_snv_record(20)[2]}",
        ),
    ],
)
def test_invalid_sites_are_rejected(layouts, tmp_path, record, message):
    options = ["--sites", write_vcf(tmp_path / "x.vcf", [record]), "--reference", write_fasta(tmp_path / "x.fa")]
    assert re.search(message, run_failing_snv_likelihood(tmp_path, *layouts["barcodes"], *options))


def test_invalid_alignment_inputs_are_rejected(layouts, reads, vcf, tmp_path):
    unsorted = write_bam(tmp_path / "x.bam", reads, sort=False)
    assert "not sorted" in run_failing_snv_likelihood(tmp_path, unsorted, "--cell-tag", "CB", "--sites", vcf)
    assert "--reference" in run_failing_snv_likelihood(tmp_path, *layouts["cram"], "--sites", vcf)
    assert "--cell-tag CB" in run_failing_snv_likelihood(tmp_path, layouts["barcodes"][0], "--sites", vcf)
    assert "XC tag" in run_failing_snv_likelihood(tmp_path, layouts["barcodes"][0], "--cell-tag", "XC", "--sites", vcf)
    assert "--prefix" in run_failing_snv_likelihood(tmp_path, layouts["csi"][0], *layouts["barcodes"], "--sites", vcf)


def test_a_cram_is_never_decoded_against_another_reference(layouts, tmp_path):
    fasta = write_fasta(tmp_path / "x.fa", sequence="A" * 10_000)
    vcf = write_vcf(tmp_path / "x.vcf", [("1", 20, "A", "C")])
    assert "written with" in run_failing_snv_likelihood(
        tmp_path, *layouts["cram"], "--sites", vcf, "--reference", fasta
    )


def test_cells_option_restricts_the_output_to_the_listed_cells(layouts, vcf, tmp_path):
    (tmp_path / "cells.txt").write_text(CELL_IDS[1])
    for layout in ("barcodes", "directory"):
        table, _ = run_snv_likelihood(tmp_path, *layouts[layout], "--sites", vcf, "--cells", tmp_path / "cells.txt")
        assert set(table.cell_id) == {CELL_IDS[1]}


def write_matrix(path, *entries):
    """Write a 3 x 2 Matrix Market file with the given entry lines, and return `path`."""
    lines = ["%%MatrixMarket matrix coordinate integer general", f"3 2 {len(entries)}", *entries]
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.fixture
def cellsnp_directory(tmp_path):
    """Return a cellsnp-lite output directory with three sites and two cells."""
    write_vcf(tmp_path / "cellSNP.base.vcf", [("2", 5, "A", "C"), ("1", 7, "A", "C,T"), ("1", 9, "G", "T")])
    (tmp_path / "cellSNP.samples.tsv").write_text("b\n007\n")
    write_matrix(tmp_path / "cellSNP.tag.AD.mtx", "1 1 1", "3 2 2")
    write_matrix(tmp_path / "cellSNP.tag.DP.mtx", "1 1 4", "3 2 2", "3 1 1")
    return tmp_path


def test_every_counts_dialect_gives_the_same_table(cellsnp_directory, tmp_path):
    rows = "2,5,A,C,b,3,1\n1,9,G,T,007,0,2\n1,9,G,T,b,1,0\n2,5,A,C,007,0,0\n1,20,G,GT,b,1,0\n"
    (tmp_path / "mondrian.csv").write_text("chromosome,position,ref,alt,cell_id,ref_count,alt_count\n" + rows)
    vartrix_arguments = [
        cellsnp_directory / "alt.mtx",
        "--ref-matrix",
        write_matrix(tmp_path / "ref.mtx", "1 1 3", "3 1 1"),
    ]
    vartrix_arguments += [
        "--sites",
        cellsnp_directory / "cellSNP.base.vcf",
        "--cells",
        cellsnp_directory / "cellSNP.samples.tsv",
    ]
    write_matrix(vartrix_arguments[0], "1 1 1", "3 2 2")
    for arguments in ([tmp_path / "mondrian.csv"], [cellsnp_directory], vartrix_arguments):
        table, _ = run_snv_likelihood(tmp_path, "--error-rate", 0.01, "--counts", *arguments)
        assert table.iloc[:, :7].values.tolist() == [
            ["007", "1", 9, "G", "T", 0, 2],
            ["b", "1", 9, "G", "T", 1, 0],
            ["b", "2", 5, "A", "C", 3, 1],
        ]
        expected = [
            compute_log_likelihood([(base, 20) for base in "AAAC"], genotype) for genotype in ("AA", "AC", "CC")
        ]
        assert table[LOG_LIKELIHOOD_COLUMNS].iloc[2].tolist() == pytest.approx(expected, abs=1e-6)


def test_invalid_count_matrices_are_rejected(cellsnp_directory, tmp_path):
    assert "-s coverage" in run_failing_snv_likelihood(
        tmp_path, "--counts", write_matrix(tmp_path / "x.mtx", "1 1 3"), expected_exit_code=2
    )
    (cellsnp_directory / "cellSNP.samples.tsv").write_text("b\n")
    assert "2 columns" in run_failing_snv_likelihood(tmp_path, "--counts", cellsnp_directory)
    write_matrix(cellsnp_directory / "cellSNP.tag.DP.mtx")
    assert "--UMItag None" in run_failing_snv_likelihood(tmp_path, "--counts", cellsnp_directory)


def test_inapplicable_or_missing_options_are_usage_errors(layouts, vcf, cellsnp_directory, tmp_path):
    assert "--min-mapq" in run_failing_snv_likelihood(
        tmp_path, "--counts", cellsnp_directory, "--min-mapq", 5, expected_exit_code=2
    )
    assert "--error-rate" in run_failing_snv_likelihood(
        tmp_path, *layouts["barcodes"], "--sites", vcf, "--error-rate", 0.1, expected_exit_code=2
    )
    assert "--sites" in run_failing_snv_likelihood(tmp_path, *layouts["barcodes"], expected_exit_code=2)


def test_cell_names_of_a_count_matrix_keep_their_unicode_form(cellsnp_directory, tmp_path):
    (cellsnp_directory / "cellSNP.samples.tsv").write_text("b\N{NO-BREAK SPACE}1\n007\n", encoding="utf-8")
    table, _ = run_snv_likelihood(tmp_path, "--counts", cellsnp_directory)
    assert set(table.cell_id) == {"b\N{NO-BREAK SPACE}1", "007"}
