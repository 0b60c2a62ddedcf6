"""`copymix bin` on small alignments, with samtools as the oracle."""

import gzip
import io
import random
import resource
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pyBigWig
import pysam
import pytest
from alignment_files import (
    CELL_IDS,
    CONTIG_LENGTHS,
    REFERENCE_SEQUENCE,
    SamRecord,
    invoke_command,
    read_tsv,
    run_expecting_failure,
    run_expecting_success,
    write_bam,
    write_fasta,
    write_input_layouts,
)

from copymix_cli.io.alignments import bin_counts, record_reader, scanner
from copymix_cli.io.counts.reader import read_cohort
from copymix_cli.runtime.executor import Executor

run_failing_bin = partial(run_expecting_failure, "bin")


def run_bin(directory, *arguments):
    """Run `bin` with 1 kb bins, and return its table and its log."""
    return run_expecting_success("bin", directory, "--bin-size", "1kb", *arguments)


def get_nonzero_counts(table):
    """Return the non-zero read counts by (cell ID, contig, bin start)."""
    return {(row.cell_id, row.chr, row.start): row.reads for row in table.itertuples() if row.reads}


@pytest.fixture(scope="module")
def reads():
    """Return random reads of every flag and MAPQ class, many at a bin boundary, and seven unmapped reads."""
    rng = random.Random(1)
    flags = [0, 16, 99, 147, 65, 4, 0x100, 0x200, 0x400, 0x800, 0x500]
    positioned_reads = [
        SamRecord(
            rng.choice([rng.randint(1, 9950), 1000, 1001]),
            rng.choice([*CELL_IDS, None]),
            rng.choice(list(CONTIG_LENGTHS)),
            rng.choice(flags),
            rng.choice([0, 19, 20, 60, 255]),
        )
        for _ in range(4000)
    ]
    return [*positioned_reads, *[SamRecord(0, contig="*", flag=4, mapq=0, cigar="*")] * 7]


@pytest.fixture(scope="module")
def layouts(reads, tmp_path_factory):
    return write_input_layouts(tmp_path_factory.mktemp("layouts"), reads)


def count_with_samtools(bam, min_mapq=20):
    """Return the counts of `samtools view` by (cell ID, contig, start of the 1 kb bin)."""
    rows = (
        line.split("\t") for line in pysam.view("-F", "0xF04", "-q", str(min_mapq), "-d", "CB", str(bam)).splitlines()
    )
    return Counter((row[11][5:], row[2], (int(row[3]) - 1) // 1000 * 1000 + 1) for row in rows)


@pytest.mark.parametrize("job_count", [1, 2])
def test_counts_match_samtools_for_every_layout_and_partitioning(layouts, tmp_path, monkeypatch, job_count):
    if job_count > 1:
        monkeypatch.setattr(scanner, "MIN_PARTITION_BYTES", 2000)
    monkeypatch.setattr(scanner, "BUFFER_BYTES", 1)
    monkeypatch.setattr(record_reader, "TRANSCODE_BUFFER_BYTES", 50_000)
    monkeypatch.setattr(bin_counts, "MIN_ENTRIES_TO_MERGE", 1)
    expected, expected_without_mapq_filter = (
        count_with_samtools(layouts["barcodes"][0], min_mapq) for min_mapq in (20, 0)
    )
    for layout, arguments in layouts.items():
        table, _ = run_bin(tmp_path, *arguments, "-j", job_count)
        assert len(table) == 3 * 20, layout
        assert get_nonzero_counts(table) == expected, layout
        assert get_nonzero_counts(table.assign(reads=table.reads + table.low_mapq)) == expected_without_mapq_filter, (
            layout
        )


def test_min_mapq_zero_counts_all_reads_and_omits_mappability(layouts, tmp_path):
    table, _ = run_bin(tmp_path, *layouts["barcodes"], "--min-mapq", 0)
    assert get_nonzero_counts(table) == count_with_samtools(layouts["barcodes"][0], 0)
    assert "map" not in table  # ambiguous reads were counted, so depth does not follow mappability


@pytest.mark.parametrize("layout", ["barcodes", "cram"])
def test_tally_accounts_for_every_read(layouts, reads, tmp_path, monkeypatch, layout):
    monkeypatch.setattr(scanner, "MIN_PARTITION_BYTES", 2000)
    table, log = run_bin(tmp_path, *layouts[layout], "--tally", tmp_path / "tally.tsv")
    tally = read_tsv(tmp_path / "tally.tsv")
    untagged_count = sum(read.cell is None for read in reads)
    assert tally.status.tolist() == ["kept"] * 3 + ["untagged"]
    assert tally.iloc[:, 2:].sum(axis=1).tolist() == [
        sum(read.cell == cell for read in reads) for cell in (*CELL_IDS, None)
    ]
    assert tally.duplicate.sum() == sum(read.flag == 0x400 for read in reads)
    assert tally.counted[:3].tolist() == table.groupby("cell_id").reads.sum().tolist()
    assert f"{untagged_count:,} untagged" in log


@pytest.mark.parametrize(
    ("duplicate_fields", "expected_message"),
    [
        ({}, "never marked"),
        ({"flag": 0x400}, None),
        ({"cell": CELL_IDS[1]}, "were removed"),
        ({"mate_position": 9}, "were removed"),
    ],
)
def test_unmarked_duplicates_are_distinguished_from_removed_duplicates(tmp_path, duplicate_fields, expected_message):
    reads = [SamRecord(position) for position in range(10, 9000, 30)]
    bam = write_bam(tmp_path / "x.bam", reads + [replace(read, **duplicate_fields) for read in reads[::3]])
    log = run_bin(tmp_path, bam, "--cell-tag", "CB")[1]
    log_after_summary = log.rpartition("a cell, median")[2]
    messages = [text for text in ("never marked", "were removed") if text in log_after_summary]
    assert messages == ([expected_message] if expected_message else [])


def test_chance_position_collisions_are_not_reported_as_duplicates(tmp_path):
    reads = [SamRecord(position) for position in random.Random(0).choices(range(1, 9000), k=3000)]
    assert "never marked" not in run_bin(tmp_path, write_bam(tmp_path / "x.bam", reads))[1]


def test_counts_are_independent_of_read_order(layouts, reads, tmp_path):
    table, _ = run_bin(tmp_path, write_bam(tmp_path / "x.bam", reads, sort=False), "--cell-tag", "CB")
    assert get_nonzero_counts(table) == count_with_samtools(layouts["barcodes"][0])


def test_cram_needs_no_reference(tmp_path):
    cram = write_bam(tmp_path / "x.cram", [SamRecord(5)], reference=write_fasta(tmp_path / "gone.fa"))
    for path in tmp_path.glob("gone.fa*"):
        path.unlink()
    assert get_nonzero_counts(run_bin(tmp_path, cram)[0]) == {("x", "1", 1): 1}


def test_background_barcodes_are_dropped_unless_listed_or_declared(tmp_path):
    reads = [SamRecord(1, "A")] * 200 + [SamRecord(1, "B")] * 40 + [SamRecord(1, "background")]
    bam = write_bam(tmp_path / "x.bam", reads, header=["@CO\tCB:declared"])
    table, log = run_bin(tmp_path, bam, "--cell-tag", "CB")
    assert set(table.cell_id) == {"A", "B", "declared"}
    assert "dropped 1 barcodes with 1 reads" in log
    (tmp_path / "cells.txt").write_text("background\nabsent\n")
    table, _ = run_bin(tmp_path, bam, "--cell-tag", "CB", "--cells", tmp_path / "cells.txt")
    assert table.groupby("cell_id").reads.sum().to_dict() == {"absent": 0, "background": 1}


def test_a_cell_list_that_matches_no_barcode_is_rejected(layouts, tmp_path):
    (tmp_path / "cells.txt").write_text("AAA\n")
    assert "such as" in run_failing_bin(tmp_path, *layouts["barcodes"], "--cells", tmp_path / "cells.txt")


def test_integer_tags_name_cells(tmp_path):
    bam = write_bam(tmp_path / "x.bam", [SamRecord(1, "7"), SamRecord(1, "300")], tag="XC")
    assert set(run_bin(tmp_path, bam, "--cell-tag", "XC")[0].cell_id) == {"7", "300"}


def test_the_cell_tag_is_found_after_tags_of_every_type(tmp_path):
    other_tags = "XA:A:C XB:i:-70000 XC:i:300 XD:f:0.5 XE:Z:CBZno XF:H:1AE3 XG:B:s,1,2,3 XH:B:f,1.5".replace(" ", "\t")
    bam = write_bam(tmp_path / "x.bam", [SamRecord(1, qualities="I" * 50 + "\t" + other_tags)])
    assert get_nonzero_counts(run_bin(tmp_path, bam, "--cell-tag", "CB")[0]) == {(CELL_IDS[0], "1", 1): 1}


def test_records_that_span_bgzf_blocks_and_sam_input_are_counted(layouts, tmp_path, monkeypatch):
    monkeypatch.setattr(scanner, "BUFFER_BYTES", 1)
    bam = layouts["barcodes"][0]
    with pysam.BGZFile(str(tmp_path / "x.bam"), "wb") as reblocked:
        reblocked.write(gzip.decompress(bam.read_bytes()))
    (tmp_path / "x.sam").write_text(pysam.view("-h", str(bam)))
    for name in ("x.bam", "x.sam"):
        assert get_nonzero_counts(run_bin(tmp_path, tmp_path / name, "--cell-tag", "CB")[0]) == count_with_samtools(bam)


def test_a_barcode_in_two_libraries_is_never_summed(tmp_path):
    bams = [write_bam(tmp_path / f"{name}.bam", [SamRecord(1, "A")]) for name in "xy"]
    assert "--prefix" in run_failing_bin(tmp_path, *bams, "--cell-tag", "CB")
    table, _ = run_bin(tmp_path, *bams, "--cell-tag", "CB", "--prefix")
    assert get_nonzero_counts(table) == {("x:A", "1", 1): 1, ("y:A", "1", 1): 1}


def test_files_name_cells_and_an_empty_one_is_kept(tmp_path):
    directory = tmp_path / "dubai run"
    write_bam(directory / "c.1.bam", [SamRecord(1)])
    write_bam(directory / "c.2.bam", [])
    table, log = run_bin(tmp_path, directory)
    assert table.groupby("cell_id").reads.sum().to_dict() == {"c.1": 1, "c.2": 0}
    assert "no counted read, such as c.2" in log
    assert "given twice" in run_failing_bin(tmp_path, directory, directory / "c.1.bam")
    write_bam(directory / "c.1.cram", [SamRecord(1)], reference=write_fasta(tmp_path / "genome.fa"))
    assert "both give the name c.1" in run_failing_bin(tmp_path, directory)


@pytest.fixture(scope="module")
def repetitive_bams(tmp_path_factory):
    """Return a directory of three cells with 40 reads per bin. Half have MAPQ 0 in bin 2, and all in bin 3."""
    directory = tmp_path_factory.mktemp("repetitive")
    for cell_index, cell in enumerate(CELL_IDS):
        ambiguous_counts = [cell_index, 15 + 5 * cell_index, 40] + [0] * 7
        reads = [
            SamRecord(1000 * bin_index + 25 * read_index + 1, mapq=60 * (read_index >= ambiguous_counts[bin_index]))
            for bin_index in range(10)
            for read_index in range(40)
        ]
        write_bam(directory / f"{cell}.bam", reads, {"1": 10_000}, tag=None)
    return directory


def test_mappability_is_estimated_unless_a_track_gives_it(repetitive_bams, tmp_path):
    assert run_bin(tmp_path, repetitive_bams)[0]["map"][:4].tolist() == pytest.approx([1, 0.5, 0, 1], abs=0.03)
    table, _ = run_bin(tmp_path, repetitive_bams, "--map", write_wig(tmp_path / "m.wig", 1000, {"1": [0.7] * 10}))
    assert set(table["map"]) == {0.7}
    assert "low_mapq" not in table


def test_excluded_ambiguous_reads_are_discounted_once(repetitive_bams, tmp_path):
    (tmp_path / "bad.bed").write_text("1\t1000\t1625\n1\t3000\t4000\n")
    table, _ = run_bin(tmp_path, repetitive_bams, "--exclude", tmp_path / "bad.bed")
    assert table["map"][:5].tolist() == pytest.approx([1, 0.375, 0, 0, 1], abs=0.03)


@pytest.mark.parametrize("extension", ["tsv", "parquet"])
def test_pooled_shards_have_the_mappability_of_an_unsharded_run(repetitive_bams, tmp_path, caplog, extension):
    (tmp_path / "bad.bed").write_text("1\t1000\t1100\n")
    unsharded, *shard_paths = (tmp_path / f"{name}.{extension}" for name in ("unsharded", "a", "b"))
    options = [repetitive_bams, "--bin-size", 1000, "--exclude", tmp_path / "bad.bed"]
    for path, shard in zip([unsharded, *shard_paths], ["1/1", "1/2", "2/2"], strict=True):
        invoke_command("bin", path, *options, "--shard", shard)
    assert (
        read_cohort(shard_paths, Executor()).tracks["map"].tolist()
        == read_cohort([unsharded], Executor()).tracks["map"].tolist()
    )
    assert "differs" not in caplog.text
    wig = write_wig(tmp_path / "m.wig", 1000, {"1": [0.7] * 10})
    invoke_command("bin", shard_paths[1], *options, "--shard", "2/2", "--map", wig, "--force")
    assert set(read_cohort(shard_paths, Executor()).tracks["map"]) == {0.7}


def test_pooled_shards_have_the_counts_of_an_unsharded_run(layouts, tmp_path):
    for name, shard in {"unsharded": "1/1", "a": "1/2", "b": "2/2"}.items():
        invoke_command("bin", tmp_path / f"{name}.parquet", *layouts["directory"], "--bin-size", 1000, "--shard", shard)
    unsharded, pooled = (
        read_cohort([tmp_path / f"{name}.parquet" for name in names], Executor()) for names in (["unsharded"], "ab")
    )
    assert pooled.cells.tolist() == list(CELL_IDS)
    assert np.array_equal(pooled.reads, unsharded.reads)


@pytest.mark.parametrize(("option", "sample"), [([], ""), (["--sample", "liver"], "liver")])
@pytest.mark.parametrize("extension", ["tsv", "parquet"])
def test_shards_are_not_samples(layouts, tmp_path, option, sample, extension):
    shard_paths = [tmp_path / f"part{number}.{extension}" for number in (1, 2)]
    for number, shard_path in enumerate(shard_paths, 1):
        invoke_command("bin", shard_path, *layouts["directory"], "--shard", f"{number}/2", *option)
    assert read_cohort(shard_paths, Executor()).samples.tolist() == [sample] * 3


def test_file_count_may_exceed_the_open_file_limit(tmp_path):
    bam = write_bam(tmp_path / "cells" / "0.bam", [SamRecord(1)], index=False)
    for number in range(1, 300):
        shutil.copy(bam, bam.with_stem(str(number)))
    command = [sys.executable, "-m", "copymix_cli", "bin", bam.parent, "-o", "-"]
    limit_open_files = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (256, 256))
    lines = subprocess.run(command, check=True, capture_output=True, preexec_fn=limit_open_files).stdout.splitlines()
    assert len(lines) == 1 + 300 * 2


def test_contigs_come_from_the_header(tmp_path):
    genome = {"chr19": 2500, "scaffold_9": 20, "scaffold_7": 1500, "chr19_KI270938v1_alt": 980}
    bam = write_bam(tmp_path / "x.bam", [SamRecord(2001, contig="chr19"), SamRecord(1, contig="scaffold_7")], genome)
    table, log = run_bin(tmp_path, bam)
    assert table[["chr", "end", "reads"]].values.tolist() == [
        ["chr19", 1000, 0],
        ["chr19", 2000, 0],
        ["chr19", 2500, 1],
        ["scaffold_7", 1000, 1],
        ["scaffold_7", 1500, 0],
    ]
    assert "2 of 4 contigs, with 20.0% of the bases. Longest first: chr19_KI270938v1_alt (980 bases), scaffold_9" in log
    assert set(run_bin(tmp_path, bam, "--contigs", "19,scaffold_9")[0].chr) == {"chr19", "scaffold_9"}


def test_header_without_chromosomes_needs_contigs_option(tmp_path):
    bam = write_bam(tmp_path / "x.bam", [SamRecord(1, contig="chrM")], {"chrM": 16_569})
    assert "--contigs" in run_failing_bin(tmp_path, bam, expected_exit_code=2)


def test_files_may_differ_in_contig_naming_and_order(tmp_path):
    first = write_bam(tmp_path / "a.bam", [SamRecord(1)])
    second = write_bam(tmp_path / "b.bam", [SamRecord(1, contig="chr1")], {"chr2": 10_000, "chr1": 10_000})
    assert get_nonzero_counts(run_bin(tmp_path, first, second)[0]) == {("a", "1", 1): 1, ("b", "1", 1): 1}


def test_bed_files_define_bins_and_excluded_regions(tmp_path):
    bam = write_bam(tmp_path / "x.bam", [SamRecord(position) for position in (100, 101, 200, 201, 300, 301, 500, 501)])
    (tmp_path / "bins.bed").write_text("track name=x\nchr1\t500\t9e+03\r\nchr1\t100\t500\nchrZ\t0\t5\n")
    (tmp_path / "bad.bed").write_text("1\t200\t280\n1\t250\t300\n")
    table, _ = run_expecting_success(
        "bin", tmp_path, bam, "--bins", tmp_path / "bins.bed", "--exclude", tmp_path / "bad.bed"
    )
    assert table[["start", "end", "reads", "map"]].values.tolist() == [[101, 500, 4, 0.75], [501, 9000, 1, 1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\t0\t500\n1\t400\t900\n", "overlaps"),
        ("1\t20000\t21000\n", "builds"),
        ("<html>\n", "not '<html>'"),
        ("1\tx\t500\n1\t500\t900\n", "line 1"),
        ("1\t500\t500\n", "larger end"),
        ("9\t0\t5\n", "no interval"),
    ],
)
def test_an_invalid_bed_file_is_rejected(layouts, tmp_path, text, message):
    (tmp_path / "bins.bed").write_text(text)
    assert message in run_failing_bin(tmp_path, *layouts["barcodes"], "--bins", tmp_path / "bins.bed")


def test_gc_content_is_computed_from_the_reference(layouts, tmp_path):
    sequence = "N" * 100 + REFERENCE_SEQUENCE[100:1000] + "N" + REFERENCE_SEQUENCE[1001:].lower()
    fasta = write_fasta(tmp_path / "x.fa", {"chr2": 10_000, "chr1": 10_000}, sequence)
    gc = run_bin(tmp_path, *layouts["barcodes"], "--reference", fasta)[0].gc
    assert np.isnan(gc[0])
    assert gc[1] == pytest.approx(sum(base in "GC" for base in REFERENCE_SEQUENCE[1001:2000]) / 999, abs=1e-6)


def write_wig(path, step, values):
    """Write a fixedStep wig from `values`, which has one list per contig, and return `path`."""
    sections = [
        [f"fixedStep chrom={name} start=1 step={step} span={step}", *map(str, row)] for name, row in values.items()
    ]
    path.write_text("".join(f"{line}\n" for section in sections for line in section))
    return path


def write_bigwig(path, length):
    """Write a mappability bigWig with three intervals on a chr1 of `length` bases, and return `path`."""
    track = pyBigWig.open(str(path), "w")
    track.addHeader([("chr1", length)])
    track.addEntries(["chr1"] * 3, [0, 900, 2500], ends=[500, 2000, 2600], values=[1.0, 0.5, 1.0])
    track.close()
    return path


def test_tracks_join_by_contig(layouts, tmp_path):
    wig = write_wig(tmp_path / "gc.wig", 1000, {"chr2": [0.6] * 10, "chr1": [0.4] * 10})
    table, _ = run_bin(tmp_path, *layouts["barcodes"], "--gc", wig, "--map", write_bigwig(tmp_path / "m.bw", 10_000))
    assert table.gc[:20].tolist() == [0.4] * 10 + [0.6] * 10
    assert table["map"][:4].tolist() == [0.55, 0.5, 0.1, 0]
    assert table["map"][10:20].isna().all()


def test_excluded_sequence_that_is_unmappable_is_discounted_once(layouts, tmp_path):
    (tmp_path / "bad.bed").write_text("1\t450\t900\n1\t1000\t1800\tcontig\n")
    tracks = {
        write_bigwig(tmp_path / "m.bw", 10_000): [(450 + 100 * 0.5) / 1000, 200 * 0.5 / 1000, 0.1],
        write_wig(tmp_path / "m.wig", 1000, {"1": [0.55, 0.5] + [0.1] * 8}): [0.55, 0.2, 0.1],
    }
    for track, expected in tracks.items():
        table, _ = run_bin(tmp_path, *layouts["barcodes"], "--map", track, "--exclude", tmp_path / "bad.bed")
        assert table["map"][:3].tolist() == expected


def test_cell_ids_round_trip_through_wig_file_names(tmp_path):
    names = [".hid", "50%", "a%2Fb", "a/b"]
    bam = write_bam(tmp_path / "x.bam", [SamRecord(1, name) for name in names])
    invoke_command("bin", tmp_path / "wigs", bam, "--cell-tag", "CB", "--wigs")
    assert read_cohort(sorted((tmp_path / "wigs").glob("[!.]*.wig")), Executor()).cells.tolist() == names


def test_a_genome_build_mismatch_reports_both_contig_lengths(layouts, tmp_path):
    path_by_option = {
        "--reference": write_fasta(tmp_path / "x.fa", {"1": 14_000, "2": 10_000}),
        "--map": write_bigwig(tmp_path / "m.bw", 14_000),
        "--gc": write_wig(tmp_path / "gc.wig", 1000, {"1": [0.4] * 14}),
        "--": write_bam(tmp_path / "x.bam", [SamRecord(1)], {"1": 14_000, "2": 10_000}),
    }
    for option, path in path_by_option.items():
        message = run_failing_bin(
            tmp_path, *layouts["barcodes"], "--bin-size", 1000, *([path] if option == "--" else [option, path])
        )
        assert "10,000" in message
        assert "14,000" in message


def test_a_track_of_another_bin_size_is_rejected(layouts, tmp_path):
    wig = write_wig(tmp_path / "gc.wig", 1000, {"1": [0.4] * 10})
    message = run_failing_bin(tmp_path, *layouts["barcodes"], "--bin-size", 2000, "--gc", wig)
    assert "1,000" in message
    assert "2,000" in message


def test_wig_output_has_the_counts_of_table_output(layouts, tmp_path):
    table, _ = run_bin(tmp_path, *layouts["barcodes"])
    assert invoke_command("bin", tmp_path / "wigs", *layouts["barcodes"], "--bin-size", 1000, "--wigs").exit_code == 0
    lines = (tmp_path / "wigs" / f"{CELL_IDS[0]}.wig").read_text().splitlines()
    assert lines[::11] == [f"fixedStep chrom={name} start=1 step=1000 span=1000" for name in CONTIG_LENGTHS]
    assert pd.Series(lines).drop([0, 11]).astype(int).tolist() == table.reads[:20].tolist()


@pytest.mark.parametrize("layout", ["no index", "cram, no index"])
@pytest.mark.parametrize("trailer_bytes", [0, 38])
def test_a_truncated_file_is_rejected_even_with_an_eof_marker(layouts, tmp_path, layout, trailer_bytes):
    intact_path = layouts[layout][0]
    content, truncated_path = intact_path.read_bytes(), tmp_path / f"truncated{intact_path.suffix}"
    truncated_path.write_bytes(content[: len(content) * 2 // 3] + content[len(content) - trailer_bytes :])
    assert truncated_path.name in run_failing_bin(tmp_path, truncated_path, "--cell-tag", "CB")


@pytest.mark.parametrize("name", ["x.bai", "x.bam.bai", "x.cram.crai"])
@pytest.mark.parametrize("read_counts", [(4000, 10), (10, 4000), (4000, 0), (4000, 3000)])
def test_the_index_of_another_file_is_rejected(reads, tmp_path, name, read_counts):
    fasta, suffix = (write_fasta(tmp_path / "x.fa"), "cram") if "cram" in name else (None, "bam")
    path = write_bam(tmp_path / f"x.{suffix}", reads[: read_counts[0]], index=False, reference=fasta)
    write_bam(tmp_path / f"other.{suffix}", reads[: read_counts[1]], reference=fasta)
    next(tmp_path.glob("other.*.*")).rename(tmp_path / name)
    assert f"{name} is not the index" in run_failing_bin(tmp_path, path, "--cell-tag", "CB")


def remove_index_pseudo_bins(index):
    """Rewrite a .bai as bamtools writes it, without pseudo-bin 37450, which the SAM specification makes optional."""
    stream = io.BytesIO(index.read_bytes())

    def read_uint32():
        return int.from_bytes(stream.read(4), "little")

    def join_with_count(items):
        return len(items).to_bytes(4, "little") + b"".join(items)

    magic, contigs = stream.read(4), []
    for _ in range(read_uint32()):
        bins = {
            stream.read(4): join_with_count([stream.read(16) for _ in range(read_uint32())])
            for _ in range(read_uint32())
        }
        retained_bins = [
            bin_id + chunks for bin_id, chunks in bins.items() if int.from_bytes(bin_id, "little") != 37450
        ]
        contigs.append(join_with_count(retained_bins) + join_with_count([stream.read(8) for _ in range(read_uint32())]))
    index.write_bytes(magic + join_with_count(contigs))


def test_an_index_without_pseudo_bins_is_accepted_and_validated(reads, tmp_path, monkeypatch):
    monkeypatch.setattr(scanner, "MIN_PARTITION_BYTES", 2000)
    bam = write_bam(tmp_path / "x.bam", reads, CONTIG_LENGTHS | {"MT": 100})
    remove_index_pseudo_bins(tmp_path / "x.bam.bai")
    assert get_nonzero_counts(run_bin(tmp_path, bam, "--cell-tag", "CB")[0]) == count_with_samtools(bam)
    for other_reads in reads[:10], reads * 2:
        write_bam(bam, other_reads, CONTIG_LENGTHS | {"MT": 100}, index=False)
        assert "is not the index" in run_failing_bin(tmp_path, bam, "--cell-tag", "CB")


@pytest.mark.parametrize("retained_bytes", [30, 200])
def test_a_truncated_bigwig_produces_one_error_message(layouts, tmp_path, capfd, retained_bytes):
    track = write_bigwig(tmp_path / "m.bw", 10_000)
    track.write_bytes(track.read_bytes()[:retained_bytes])
    assert "m.bw: truncated" in run_failing_bin(tmp_path, *layouts["barcodes"], "--map", track)
    assert capfd.readouterr().err == ""


def test_a_corrupted_index_is_rejected(tmp_path):
    bam = write_bam(tmp_path / "x.bam", [SamRecord(1)])
    (tmp_path / "x.bam.bai").write_text("<html>")
    assert "x.bam.bai is not the index" in run_failing_bin(tmp_path, bam)


def test_a_missing_or_wrong_cell_tag_is_rejected(layouts, reads, tmp_path):
    assert "--cell-tag CB" in run_failing_bin(tmp_path, layouts["barcodes"][0])
    assert "--cell-tag RG" in run_failing_bin(tmp_path, layouts["read groups"][0])
    assert "no read has a XC tag" in run_failing_bin(tmp_path, layouts["barcodes"][0], "--cell-tag", "XC")
    lane_reads = [replace(read, qualities=read.qualities + "\tRG:Z:lane") for read in reads]
    bam = write_bam(tmp_path / "x.bam", lane_reads, header=["@RG\tID:lane\tSM:tumour"])
    assert "--cell-tag CB" in run_failing_bin(tmp_path, bam, "--cell-tag", "RG")


def test_no_counted_read_is_an_error(tmp_path):
    assert "low_mapq 1" in run_failing_bin(tmp_path, write_bam(tmp_path / "x.bam", [SamRecord(1, mapq=3)]))


@pytest.mark.parametrize(
    "options", [["--bin-size", "0.5"], ["--shard", "0/2"], ["--shard", "1/9"], ["--prefix"], ["--contigs", "9"]]
)
def test_invalid_options_are_usage_errors(layouts, tmp_path, options):
    assert options[0] in run_failing_bin(tmp_path, *layouts["directory"], *options, expected_exit_code=2)
