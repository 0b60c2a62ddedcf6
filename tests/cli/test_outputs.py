"""Validation of the output path: input files are protected, and the extension must match the format."""

from pathlib import Path

import pytest
from alignment_files import SamRecord, create_snv_record, invoke_command, read_tsv, write_bam, write_vcf
from bin_tables import create_long_frame, write_frame

FIT_PATH = Path(__file__).parents[2] / "test_data/format_1/fit_tsv"


@pytest.mark.parametrize("input_argument", ["bams", "list", "bams/b.bam"])
@pytest.mark.parametrize("output", ["bams/b.bam", "link.tsv"])
def test_a_direct_or_indirect_input_is_never_overwritten(tmp_path, input_argument, output):
    bams = [write_bam(tmp_path / f"bams/{name}.bam", [SamRecord(1)]) for name in "ab"]
    (tmp_path / "list").write_text("bams/a.bam\nbams/b.bam\n")
    (tmp_path / "link.tsv").symlink_to(bams[1])
    original_bytes = bams[1].read_bytes()
    result = invoke_command("bin", tmp_path / output, tmp_path / input_argument, "--force")
    assert (result.exit_code, bams[1].read_bytes()) == (2, original_bytes)


def test_a_table_in_an_input_directory_is_never_overwritten(tmp_path):
    matrix = "%%MatrixMarket matrix coordinate integer general\n1 1 1\n1 1 2\n"
    write_vcf(tmp_path / "cellSNP.base.vcf", [create_snv_record(5)])
    files = {"samples.tsv": "c\n", "tag.AD.mtx": matrix, "tag.DP.mtx": matrix}
    for name, text in files.items():
        (tmp_path / f"cellSNP.{name}").write_text(text)
    result = invoke_command("snv-likelihood", tmp_path / "cellSNP.samples.tsv", "--counts", tmp_path, "--force")
    assert "would replace the input" in result.output
    assert (tmp_path / "cellSNP.samples.tsv").read_text() == "c\n"


@pytest.mark.parametrize(
    ("command", "name"),
    [
        *(("gc-correct", name) for name in ("x.bam", "x.XLSX", "x.tsv.bz2", "x.vcf.gz", "x.parquet.gz", "x.h5ad")),
        ("fit", "x.tsv"),
        ("export --to h5ad", "x.tsv"),
        ("export --to h5ad", "x.h5ad.gz"),
        ("export --to newick", "x.parquet"),
        ("export --to medicc2", "x.seg"),
    ],
)
def test_the_extension_of_another_format_is_rejected(tmp_path, command, name):
    command, *options = command.split()
    source = FIT_PATH if command == "export" else write_frame(create_long_frame(), tmp_path / "reads.tsv")
    result = invoke_command(command, tmp_path / name, source, *options)
    assert (result.exit_code, (tmp_path / name).exists()) == (2, False)
    assert "does not write it as" in result.output


@pytest.mark.parametrize("name", ["bins", "bins.run2", "bins.txt.gz"])
def test_an_unrecognised_extension_defaults_to_tsv(tmp_path, name):
    invoke_command("bin", tmp_path / name, write_bam(tmp_path / "a.bam", [SamRecord(1)]))
    assert read_tsv(tmp_path / name).reads.tolist() == [1, 0]
