"""`copymix split` on small alignments, with samtools as the oracle."""

import gzip
import os
import random
import re
import resource
import shutil
import subprocess
import sys
from collections import Counter
from functools import partial
from pathlib import Path

import pysam
import pytest
from alignment_files import (
    CELL_IDS,
    CONTIG_LENGTHS,
    SamRecord,
    invoke_command,
    read_tsv,
    run_expecting_failure,
    write_bam,
    write_fasta,
    write_fit_with_clones,
    write_input_layouts,
)

from copymix_cli.io.alignments import demultiplex, external_sort

run_failing_split = partial(run_expecting_failure, "split")
REPOSITORY_ROOT = Path(__file__).parents[2]


def run_split(directory, clones, *arguments, subclones=None):
    """Split by the given clones, and return the output BAM paths by name and the log."""
    shutil.rmtree(directory / "fit", ignore_errors=True)
    fit = write_fit_with_clones(directory / "fit", clones, subclones)
    result = invoke_command("split", directory / "split", *arguments, "--fit", fit, "--force")
    assert result.exit_code == 0, result.stderr
    return {path.stem: path for path in (directory / "split").glob("*.bam")}, result.stderr


def read_sam_lines(bam, *options):
    return pysam.view(str(bam), *options).splitlines()


def remove_read_group_tags(lines):
    return [re.sub(r"\tRG:Z:[^\t]*", "", line) for line in lines]


def read_header_lines(bam):
    return pysam.view("-H", "--no-PG", str(bam)).splitlines()


@pytest.fixture(scope="module")
def reads():
    """Return random mapped reads of every flag, and one unmapped read per cell."""
    rng = random.Random(3)
    mapped_reads = [
        SamRecord(
            rng.randint(1, 9950),
            rng.choice([*CELL_IDS, None]),
            rng.choice(list(CONTIG_LENGTHS)),
            flag=rng.choice([0, 16, 0x100, 0x200, 0x400, 0x800]),
            mapq=rng.choice([0, 60]),
            name=f"r{number}",
        )
        for number in range(3000)
    ]
    return [*mapped_reads, *(SamRecord(0, cell, "*", 4, 0, "*", name=f"unmapped{cell}") for cell in CELL_IDS)]


@pytest.fixture(scope="module")
def layouts(reads, tmp_path_factory):
    directory = tmp_path_factory.mktemp("layouts")
    unsorted = [write_bam(directory / "unsorted.bam", reads, sort=False), "--cell-tag", "CB"]
    return write_input_layouts(directory, reads) | {"unsorted": unsorted}


@pytest.fixture
def small_buffers(monkeypatch):
    """Shrink every buffer, so that a small input is partitioned and externally sorted."""
    monkeypatch.setattr(demultiplex, "BATCH_BYTES", 1)
    monkeypatch.setattr(demultiplex, "PARTITION_BYTES", 5000)
    monkeypatch.setattr(external_sort, "CHUNK_BYTES", 5000)
    monkeypatch.setattr(external_sort, "MIN_CHUNKS_TO_MERGE", 2)


def test_every_layout_gives_each_clone_its_records_in_order(layouts, tmp_path, small_buffers):
    clones, source = dict(zip(CELL_IDS, ["C1", "C2", "C1"], strict=True)), layouts["barcodes"][0]

    def get_sorted_mandatory_fields(lines):
        return sorted(line.split("\t")[:11] for line in lines)

    for layout, arguments in layouts.items():
        bams, _ = run_split(tmp_path, clones, *arguments, "--reference", source.with_name("genome.fa"))
        assert sorted(bams) == ["C1", "C2"]
        for clone, bam in bams.items():
            for region in [], ["2:3000-4000"], ["*"]:  # samtools indexes only what is sorted
                expected_lines_by_cell = (
                    read_sam_lines(source, "-d", f"CB:{cell}", *region) for cell in CELL_IDS if clones[cell] == clone
                )
                assert get_sorted_mandatory_fields(read_sam_lines(bam, *region)) == get_sorted_mandatory_fields(
                    line for lines in expected_lines_by_cell for line in lines
                ), layout


def test_records_of_one_sorted_file_are_preserved_for_any_job_count(layouts, tmp_path, small_buffers):
    source, contents = layouts["barcodes"][0], set()
    for job_count in 1, 2:
        bams, log = run_split(tmp_path, {CELL_IDS[0]: "C1", CELL_IDS[1]: None}, *layouts["barcodes"], "-j", job_count)
        contents.add(bams["C1"].read_bytes())
    assert len(contents) == 1
    assert remove_read_group_tags(read_sam_lines(bams["C1"])) == read_sam_lines(source, "-d", f"CB:{CELL_IDS[0]}")
    assert f"Left out {len(read_sam_lines(source)) - len(read_sam_lines(bams['C1'])):,} records" in log
    pysam.quickcheck(str(bams["C1"]))
    assert gzip.decompress(contents.pop()).startswith(b"BAM\1")


def test_subclones_option_writes_one_bam_per_subclone(layouts, tmp_path):
    clones = dict.fromkeys(CELL_IDS, "C1")
    bams, _ = run_split(tmp_path, clones, *layouts["barcodes"], "--subclones", subclones=["C1", "C1.2", "C1.2.1"])
    cells = {name: set(re.findall(r"CB:Z:(\S+)", pysam.view(str(bam)))) for name, bam in bams.items()}
    assert cells == {"C1": {CELL_IDS[0]}, "C1.2": {CELL_IDS[1]}, "C1.2.1": {CELL_IDS[2]}}
    format_1_fit_path = REPOSITORY_ROOT / "test_data/format_1/fit_tsv"
    assert "no subclones" in run_failing_split(
        tmp_path, *layouts["barcodes"], "--fit", format_1_fit_path, "--subclones", expected_exit_code=2
    )


def test_a_clone_is_one_sample_and_its_name_is_escaped(layouts, tmp_path):
    bams, _ = run_split(tmp_path, {CELL_IDS[0]: "../a\tb", CELL_IDS[1]: "-C2"}, *layouts["read groups"])
    assert sorted(bams) == ["%2E.%2Fa%09b", "-C2"]
    assert read_header_lines(bams["-C2"])[3:] == [f"@RG\tID:-C2:{CELL_IDS[1]}.{lane}\tSM:-C2" for lane in (0, 1)]


def create_grouped_read(name, cell, read_group):
    """Return a read whose RG tag, if any, lies between two other tags."""
    tags = "\tXB:B:s,1,2" + (f"\tRG:Z:{read_group}" if read_group else "")
    return SamRecord(101, cell, name=name, bases="C" * 50, qualities="I" * 50 + tags)


@pytest.fixture
def read_group_bams(tmp_path):
    """Split five inputs, and return the BAMs. Each read is named after the expected LB of its read group."""
    inputs = [
        (["ID:1\tSM:s\tLB:x", "ID:unused\tLB:u"], [("x", "1"), ("none", None)]),
        (["ID:1\tSM:s\tLB:y"], [("y", "1"), ("y", None)]),
        (["ID:1-2\tLB:z"], [("z", "1-2")]),
        (["ID:1\tSM:other\tLB:x"], [("x", "1")]),
        ([], [("none", None), ("none", "1")]),
    ]
    clones, paths = {}, []
    for index, (read_groups, libraries) in enumerate(inputs):
        cells = {f"{clone}{index}": f"clone {clone}" for clone in "AB"}
        reads = [create_grouped_read(library, cell, group) for cell in cells for library, group in libraries]
        paths.append(write_bam(tmp_path / f"{index}.bam", reads, header=[f"@RG\t{line}" for line in read_groups]))
        clones |= cells
    return run_split(tmp_path, clones | {"absent": "empty"}, *paths, "--cell-tag", "CB")[0]


def test_read_group_ids_are_distinct_and_keep_their_libraries(read_group_bams):
    all_ids = []
    for clone, path in read_group_bams.items():
        with pysam.AlignmentFile(path) as bam:
            read_groups, reads = bam.header.to_dict()["RG"], list(bam)
        all_ids += [group["ID"] for group in read_groups]
        assert {group["SM"] for group in read_groups} == {clone.replace(" ", "%20")}
        if clone == "empty":
            continue
        library_by_id = {group["ID"]: group.get("LB", "none") for group in read_groups}
        assert sorted(library_by_id.values()) == ["none", "none", "x", "y", "z"]
        assert len(reads) == 8
        for read in reads:
            assert library_by_id[read.get_tag("RG")] == read.query_name
            assert sorted(name for name, _ in read.get_tags()) == ["CB", "RG", "XB"]
            assert (list(read.get_tag("XB")), read.get_tag("CB")[0]) == ([1, 2], clone[-1])
    assert len(set(all_ids)) == len(all_ids)


@pytest.mark.parametrize(
    "command", [["freebayes"], ["bcftools", "mpileup", "-a", "DP"]], ids=lambda arguments: arguments[0]
)
def test_variant_callers_see_one_sample_per_clone(read_group_bams, tmp_path, command):
    if not shutil.which(command[0]):
        pytest.skip(f"needs {command[0]}")
    fasta = write_fasta(tmp_path / "genome.fa", sequence="C" * 120 + "T" + "C" * 9879)
    with (tmp_path / "calls.vcf").open("w") as output:
        subprocess.run([*command, "-f", fasta, *sorted(read_group_bams.values())], stdout=output, check=True)
    with pysam.VariantFile(tmp_path / "calls.vcf") as vcf:
        record = next(record for record in vcf if record.pos == 121)
        depths = {sample: call["DP"] or 0 for sample, call in record.samples.items()}
    assert depths == {"clone%20A": 8, "clone%20B": 8, "empty": 0}


def test_files_may_differ_in_contig_naming_and_order(tmp_path):
    first = write_bam(tmp_path / "a.bam", [SamRecord(7, contig="2")], header=["@CO\tCB:other"])
    reads = [
        SamRecord(9, contig="chr2", flag=1, mate_position=20),
        SamRecord(5, contig="chrM"),
        SamRecord(3, contig="chr1"),
    ]
    second = write_bam(tmp_path / "b.bam", reads, {"chrM": 100, "chr2": 10_000, "chr1": 10_000})
    bam = run_split(tmp_path, {"a": "C1", "b": "C1"}, first, second)[0]["C1"]
    locations = [(row[2], row[3], row[6]) for row in (line.split("\t") for line in read_sam_lines(bam))]
    assert locations == [("1", "3", "*"), ("2", "7", "*"), ("2", "9", "="), ("chrM", "5", "*")]
    assert read_header_lines(bam)[4:] == ["@RG\tID:C1\tSM:C1"]
    write_bam(second, reads[2:], {"chr1": 14_000})
    assert "different builds" in run_failing_split(tmp_path, first, second, "--fit", tmp_path / "fit")


def test_a_contig_too_long_for_a_bai_gets_a_csi(tmp_path):
    bam = write_bam(tmp_path / "a.bam", [SamRecord(2**29 + 5)], {"1": 2**30}, index=False)
    assert len(read_sam_lines(run_split(tmp_path, {"a": "C1"}, bam)[0]["C1"], f"1:{2**29}")) == 1


def test_a_cell_barcode_in_two_libraries_requires_the_prefix_option(tmp_path):
    x_bam = write_bam(tmp_path / "x.bam", [SamRecord(1, "A")] * 100)
    y_bam = write_bam(tmp_path / "y.bam", [SamRecord(2, "B")] * 100 + [SamRecord(3, "A")])
    bams, _ = run_split(tmp_path, {"A": "C1", "B": "C2"}, x_bam, y_bam, "--cell-tag", "CB")
    assert remove_read_group_tags(read_sam_lines(bams["C1"])) == read_sam_lines(
        x_bam
    )  # in y.bam, A is a background barcode
    write_bam(y_bam, [SamRecord(3, "A")] * 90)
    assert "--prefix" in run_failing_split(tmp_path, x_bam, y_bam, "--cell-tag", "CB", "--fit", tmp_path / "fit")
    bams, _ = run_split(tmp_path, {"x:A": "C1", "y:A": "C2"}, x_bam, y_bam, "--cell-tag", "CB", "--prefix")
    assert remove_read_group_tags(read_sam_lines(bams["C2"])) == read_sam_lines(y_bam)


def test_cells_without_records_are_reported(layouts, tmp_path):
    bams, log = run_split(tmp_path, {CELL_IDS[0]: "C1", "elsewhere": "C2"}, *layouts["directory"])
    assert read_sam_lines(bams["C2"]) == []
    assert re.search("1 cells of .* no record .* elsewhere", log)
    assert "Left out 2 files" in log


def test_mismatched_cell_ids_and_a_missing_cram_reference_are_rejected(layouts, tmp_path):
    fit = ["--fit", write_fit_with_clones(tmp_path / "fit", {CELL_IDS[0]: "C1"})]
    assert "--cell-tag" in run_failing_split(tmp_path, layouts["barcodes"][0], *fit)
    assert "but the alignments have cb:" in run_failing_split(tmp_path, *layouts["barcodes"], "--prefix", *fit)
    assert "--reference" in run_failing_split(tmp_path, *layouts["cram"], *fit)


def test_file_and_clone_counts_may_exceed_the_open_file_limit(tmp_path):
    bam = write_bam(tmp_path / "cells" / "0.bam", [SamRecord(1)], index=False)
    for number in range(1, 200):
        shutil.copy(bam, bam.with_stem(str(number)))
    clones = {str(number): f"C{min(number, 99)}" for number in range(200)}
    fit = write_fit_with_clones(tmp_path / "fit", clones)
    command = [sys.executable, "-m", "copymix_cli", "split", bam.parent, "--fit", fit, "-o", tmp_path / "split"]
    subprocess.run(command, check=True, preexec_fn=partial(resource.setrlimit, resource.RLIMIT_NOFILE, (64, 64)))
    assert {path.stem: len(read_sam_lines(path)) for path in tmp_path.glob("split/*.bam")} == Counter(clones.values())


@pytest.mark.skipif(not shutil.which("bcftools"), reason="needs bcftools")
def test_the_documented_loop_finds_each_clones_mutations(tmp_path):
    directory = tmp_path / "simulation"
    simulation_options = "--cells 30 --bins 80 --clones 2 --snvs 60 --bams barcoded --reads-per-cell 10000"
    invoke_command("simulate", directory, *simulation_options.split())
    fasta = shutil.copy(directory / "reference.fa", directory / "genome.fa")
    read_options = [directory / "cells.bam", "--cell-tag", "CB", "--reference", fasta]
    invoke_command("bin", directory / "bins.parquet", *read_options, "--bin-size", "10kb")
    script = re.search(
        r"## Call variants.*?```sh\n(.*?)```", (REPOSITORY_ROOT / "docs/split.md").read_text(), re.DOTALL
    )[1]
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=directory, env=environment, check=True)

    cells = read_tsv(directory / "fit_with_snvs/cells.tsv").merge(read_tsv(directory / "labels.tsv"), on="cell_id")
    true_clone = cells.groupby("clone_x").clone_y.agg(lambda clones: clones.mode()[0])
    called_mutations = read_tsv(directory / "fit_with_snvs/mutations.tsv").query("probability > 0.5")
    called_mutations = set(
        zip(called_mutations.clone.map(true_clone), called_mutations.chr, called_mutations.pos, strict=True)
    )
    private_mutations = read_tsv(directory / "mutations.tsv").drop_duplicates(["chr", "pos"], keep=False)
    private_mutations = set(zip(private_mutations.clone, private_mutations.chr, private_mutations.pos, strict=True))
    assert len(called_mutations & private_mutations) > 0.6 * len(private_mutations)
    assert len(called_mutations & private_mutations) > 0.85 * len(called_mutations)
