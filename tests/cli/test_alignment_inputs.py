"""Input handling that is common to all commands that read alignments."""

import pysam
import pytest
from alignment_files import (
    SamRecord,
    invoke_command,
    read_tsv,
    run_expecting_failure,
    run_expecting_success,
    write_bam,
    write_fasta,
    write_fit_with_clones,
    write_vcf,
)

COMMANDS = ["bin", "allele-counts", "snv-likelihood", "split"]


def create_arguments(command, directory, cells):
    """Return the required options of `command`. For `split`, each of `cells` is a separate clone."""
    if command == "split":
        return [
            "--fit",
            write_fit_with_clones(directory / "fit", {cell: f"C{index}" for index, cell in enumerate(cells)}),
        ]
    vcf = write_vcf(directory / "sites.vcf", [("1", 5, "A", "C", "0/1:.")], ["normal"])
    vcf.write_bytes(vcf.read_bytes().replace(b'Description=""', b'Description="caf\xe9"'))
    return {"bin": [], "allele-counts": ["--snps", vcf], "snv-likelihood": ["--sites", vcf]}[command]


def count_reads_by_cell(command, directory, cells, *arguments):
    """Run `command`, and return the number of reads in its output by cell ID."""
    arguments = [*arguments, *create_arguments(command, directory, cells)]
    if command == "split":
        result = invoke_command(command, directory / "split", *arguments)
        assert result.exit_code == 0, result.stderr
        return {cell: int(pysam.view("-c", f"{directory}/split/C{index}.bam")) for index, cell in enumerate(cells)}
    count_column = {"bin": "reads", "allele-counts": "a_count", "snv-likelihood": "ref_count"}[command]
    return run_expecting_success(command, directory, *arguments)[0].groupby("cell_id")[count_column].sum().to_dict()


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(("options", "suffix"), [(["--cell-tag", "CB", "--prefix"], ":A"), ([], "")])
def test_files_with_equal_names_are_labelled_by_directory(tmp_path, command, options, suffix):
    paths = [write_bam(tmp_path / f"lib{count}" / "possorted.bam", [SamRecord(1, "A")] * count) for count in (1, 2)]
    expected = {f"lib1{suffix}": 1, f"lib2{suffix}": 2}
    assert count_reads_by_cell(command, tmp_path, expected, *paths, *options, "-j", 2) == expected


def test_labels_do_not_depend_on_shard_or_cell_list(tmp_path):
    paths = [
        write_bam(tmp_path / plate / f"{well}.bam", [SamRecord(1)]) for plate in ("p1", "p2") for well in ("A1", "A2")
    ]
    invoke_command("bin", tmp_path / "shard.tsv", *paths, "--shard", "3/4")
    assert set(read_tsv(tmp_path / "shard.tsv").cell_id) == {"p2/A1"}
    (tmp_path / "cells.txt").write_text("p1/A2\n")
    table, _ = run_expecting_success("bin", tmp_path, *paths, "--cells", tmp_path / "cells.txt")
    assert table.groupby("cell_id").reads.sum().to_dict() == {"p1/A2": 1}


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("file_format", ["bam", "cram"])
def test_latin_1_headers_are_read(tmp_path, command, file_format):
    fasta, path = write_fasta(tmp_path / "genome.fa", sequence="A" * 10_000), tmp_path / f"x.{file_format}"
    header = "@SQ\tSN:1\tLN:10000\n@RG\tID:é\tSM:José\n@PG\tID:bwa\tCL:bwa /home/josé\n@CO\t5 µl\n"
    (tmp_path / "x.sam").write_text(f"{header}{SamRecord(1, 'é').format_sam_line(0, 'RG')}\n", encoding="latin-1")
    pysam.view("-O", file_format, "-T", str(fasta), "-o", str(path), str(tmp_path / "x.sam"), catch_stdout=False)
    assert count_reads_by_cell(command, tmp_path, ["x"], path, "--reference", fasta) == {"x": 1}


@pytest.mark.parametrize("command", COMMANDS)
def test_unaligned_bam_is_reported_as_unaligned(tmp_path, command):
    bam = write_bam(tmp_path / "x.bam", [SamRecord(0, contig="*", flag=4, mapq=0, cigar="*")], {}, index=False)
    message = run_expecting_failure(command, tmp_path, bam, *create_arguments(command, tmp_path, ["x"]))
    assert "x.bam: the reads are unaligned" in message
    assert "align them" in message
