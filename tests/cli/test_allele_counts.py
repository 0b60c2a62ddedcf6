"""`copymix allele-counts` on small BAMs and VCFs."""

import numpy as np
import pytest
from alignment_files import SamRecord, run_expecting_failure, run_expecting_success, write_bam, write_vcf

from copymix_cli.io.variants.allele_tables import read_allele_counts

SNPS = [(1, "0|1"), (1000, "1|0"), (1001, "0|1"), (3000, "0/0"), (3001, "1|1")]


@pytest.fixture
def bam_arguments(tmp_path):
    """Return the arguments that read a BAM of two cells. The cell `other` has one read, with ALT at 1-50."""
    alt_bases = "C" * 50
    reads = [
        SamRecord(1),
        SamRecord(1),
        SamRecord(951),
        SamRecord(1001, bases=alt_bases),
        SamRecord(1, "other", bases=alt_bases),
        SamRecord(2990),
    ]
    return [write_bam(tmp_path / "x.bam", reads), "--cell-tag", "CB", "--bin-size", "1kb"]


def write_phased_vcf(directory, phase_sets=".....", samples=("normal",)):
    """Write SNPS as a VCF. `phase_sets` has one character for the PS of each SNP."""
    calls = [
        [f"{genotype}:{phase_set}"] * len(samples) for (_, genotype), phase_set in zip(SNPS, phase_sets, strict=True)
    ]
    records = [("1", position, "A", "C", *call) for (position, _), call in zip(SNPS, calls, strict=True)]
    return write_vcf(directory / "snps.vcf", records, samples)


def test_haplotypes_are_summed_per_bin(bam_arguments, tmp_path):
    (tmp_path / "snps.tsv").write_text(
        "chr\tpos\tref\talt\tgt\n" + "".join(f"1\t{position}\tA\tC\t{genotype}\n" for position, genotype in SNPS)
    )
    for snps in (write_phased_vcf(tmp_path), tmp_path / "snps.tsv"):
        table, log = run_expecting_success("allele-counts", tmp_path, *bam_arguments, "--snps", snps)
        assert table.values.tolist() == [
            ["AAA-1", "1", 1, 1000, 2, 1],
            ["AAA-1", "1", 1001, 2000, 0, 1],
            ["other", "1", 1, 1000, 0, 1],
        ]
        assert "skipped 2 records" in log


def test_phase_sets_remain_separate_blocks_after_a_round_trip(bam_arguments, tmp_path):
    run_expecting_success("allele-counts", tmp_path, *bam_arguments, "--snps", write_phased_vcf(tmp_path, "122.."))
    counts = read_allele_counts(tmp_path / "out.tsv")
    assert counts.blocks.start.tolist() == [1, 1, 1001]
    assert (counts.a_count.tolist(), counts.b_count.tolist()) == ([2, 0, 0, 0], [0, 1, 1, 1])


def test_a_multi_sample_vcf_requires_the_sample_option(bam_arguments, tmp_path):
    vcf = write_phased_vcf(tmp_path, samples=("normal", "tumour"))
    assert "normal, tumour" in run_expecting_failure(
        "allele-counts", tmp_path, *bam_arguments, "--snps", vcf, expected_exit_code=2
    )
    assert (
        len(run_expecting_success("allele-counts", tmp_path, *bam_arguments, "--snps", vcf, "--sample", "normal")[0])
        == 3
    )


def test_each_unphased_snp_is_a_separate_block(bam_arguments, tmp_path):
    calls = {1: "0/1:.", 2: "1/0:7", 30: "1|0:.", 40: "1|0:.", 1000: "0/1:."}
    vcf = write_vcf(
        tmp_path / "x.vcf", [("1", position, "A", "C", call) for position, call in calls.items()], ["normal"]
    )
    run_expecting_success("allele-counts", tmp_path, *bam_arguments, "--snps", vcf)
    counts = read_allele_counts(tmp_path / "out.tsv")
    blocks, is_first_cell = counts.blocks[counts.block_indices], counts.cell_indices == 0
    rows = np.column_stack([blocks.start, blocks.end, counts.a_count, counts.b_count])[is_first_cell].tolist()
    assert rows == [[1, 1, 2, 0], [1, 1000, 0, 4], [2, 2, 2, 0], [1000, 1000, 1, 0]]


def test_multi_allelic_records_and_pid_phase_sets_are_parsed(bam_arguments, tmp_path):
    records = [("1", 1, "A", "G,C", "0/2:."), ("1", 2, "A", "C,<NON_REF>", "0/1:."), ("1", 3, "A", "C,G", "1/2:.")]
    records += [("1", 4, "A", "C", "./1:."), ("1", 5, "A", "C", "0|1:5_A_C"), ("1", 9, "A", "C", "0|1:9_A_C")]
    vcf = write_vcf(tmp_path / "x.vcf", records, ["normal"])
    vcf.write_text(vcf.read_text().replace("PS", "PID").replace("Integer", "String"))
    table = run_expecting_success("allele-counts", tmp_path, *bam_arguments, "--snps", vcf)[0].query(
        "cell_id == 'other'"
    )
    blocks = [[1, ".", 1], [1000, "5_A_C", 1], [1000, "9_A_C", 1], [2, ".", 1]]
    assert table[["end", "hap_label", "b_count"]].values.tolist() == blocks


def test_a_vcf_without_heterozygous_snps_is_rejected(bam_arguments, tmp_path):
    vcf = write_vcf(tmp_path / "x.vcf", [("1", 1, "A", "C", "1/1:.")], ["normal"])
    assert "no SNP has a heterozygous" in run_expecting_failure(
        "allele-counts", tmp_path, *bam_arguments, "--snps", vcf
    )


def test_a_malformed_genotype_is_rejected(bam_arguments, tmp_path):
    vcf = write_vcf(tmp_path / "x.vcf", [("1", 1, "A", "C", "0/1:."), ("1", 2, "A", "C", "A/C:.")], ["normal"])
    message = run_expecting_failure("allele-counts", tmp_path, *bam_arguments, "--snps", vcf)
    assert "record 2 has a GT that is not" in message


def write_genotype_vcf(directory, format_keys, calls):
    """Write a VCF 4.4 with an A>C SNP at positions 1, 2, ... for each of `calls`."""
    numbers = {"GT": "1", "FT": "1", "PS": "1", "PSL": "P"}
    lines = ["##fileformat=VCFv4.4", "##contig=<ID=1>"]
    lines += [f'##FORMAT=<ID={key},Number={number},Type=String,Description="">' for key, number in numbers.items()]
    lines += ["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tnormal"]
    lines += [f"1\t{position}\t.\tA\tC\t.\tPASS\t.\t{format_keys}\t{call}" for position, call in enumerate(calls, 1)]
    (directory / "snps.vcf").write_text("\n".join(lines) + "\n")
    return directory / "snps.vcf"


@pytest.mark.parametrize(
    ("calls", "expected_blocks"),
    [
        (["0|1:a,b", "1|0:b,a", "1|0:c,d"], [[1000, "PSL:a", 0, 2], [1000, "PSL:c", 1, 0]]),
        (["|0/1:a,.", "|1/0:a,.", "/1|0:.,a"], [[1000, "PSL:a", 1, 2]]),
        (["/0|1:.,b", "|0/1:a,.", "0|1:a,b", "1|0:b,c"], [[1000, "PSL:b", 0, 4]]),
        (["0|1:a,a", "1|0:a,a", "0|1:b,b"], [[1000, "PSL:a", 1, 1], [1000, "PSL:b", 0, 1]]),
        (
            ["0/1:.,.", "0|1:.", "0|1:a,b:a", "0|1:.:a"],
            [[1, ".", 0, 1], [1000, ".", 0, 1], [1000, "PSL:a", 0, 1], [1000, "a", 0, 1]],
        ),
        (
            ["0|1:d,e", "1|0:a,b", "0|1:b,c", "0|1:a,c"],
            [[1000, "PSL:d", 0, 1], *([end, ".", 0, 1] for end in (2, 3, 4))],
        ),
    ],
    ids=["allele order", "partial phase", "linked names", "repeated name", "mixed with PS", "inconsistent"],
)
def test_psl_names_the_haplotype_of_each_allele(bam_arguments, tmp_path, calls, expected_blocks):
    vcf = write_genotype_vcf(tmp_path, "GT:PSL:PS", calls)
    table, _ = run_expecting_success("allele-counts", tmp_path, *bam_arguments, "--snps", vcf)
    table = table.query("cell_id == 'other'")  # one ALT read
    assert table[["end", "hap_label", "a_count", "b_count"]].values.tolist() == expected_blocks


def test_genotypes_that_failed_ft_are_skipped(bam_arguments, tmp_path):
    vcf = write_genotype_vcf(tmp_path, "GT:FT", ["0/1:PASS", "0/1:lowGQ;lowDP", "0/1:.", "0/1", "0|1:lowGQ"])
    table, log = run_expecting_success("allele-counts", tmp_path, *bam_arguments, "--snps", vcf)
    assert sorted(set(table.end)) == [1, 3, 4]
    assert "skipped 2 genotypes that failed their FT filter" in log
    write_genotype_vcf(tmp_path, "GT:FT", ["0/1:lowGQ"])
    assert "failed its FT filter" in run_expecting_failure("allele-counts", tmp_path, *bam_arguments, "--snps", vcf)
