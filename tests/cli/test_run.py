"""`copymix run`: its tables, their reuse and its checks. The fit is a stub here, and real in the tutorial's test."""

import os
import random

import pytest
from alignment_files import (
    CELL_IDS,
    CONTIG_LENGTHS,
    SamRecord,
    create_snv_record,
    invoke_command,
    run_expecting_failure,
    write_bam,
    write_fasta,
    write_input_layouts,
    write_vcf,
)

from copymix_cli.cli import fit_summary
from copymix_cli.cli.main import main
from copymix_cli.core.errors import CopymixError
from copymix_cli.io.alignments import scanner
from copymix_cli.io.atomic import lock_output_directory
from copymix_cli.io.manifest import write_manifest
from copymix_cli.workflows import run

ALL_TABLES = ["bins", "alleles", "snv"]


def create_reads(count):
    rng = random.Random(3)
    return [
        SamRecord(
            rng.randint(1, 2000), rng.choice(CELL_IDS), rng.choice(list(CONTIG_LENGTHS)), mapq=rng.choice([0, 60])
        )
        for _ in range(count)
    ]


@pytest.fixture(autouse=True)
def fit_calls(monkeypatch):
    """Replace the fit and the report with stubs, and return the list of each fit's (sources, settings)."""
    calls = []

    def write_stub_fit(sources, settings, output_directory, *arguments):
        calls.append((sources, settings))
        output_directory.mkdir(exist_ok=True)
        write_manifest(output_directory)

    monkeypatch.setattr(run, "fit_to_directory", write_stub_fit)
    monkeypatch.setattr(run, "write_report", lambda fit_path, output_path, genes: output_path.touch())
    monkeypatch.setattr(fit_summary, "print_fit_summary", lambda fit, output_directory: None)
    return calls


@pytest.fixture
def arguments(tmp_path, monkeypatch):
    """Write the inputs to the working directory, and return the arguments that count all three tables."""
    monkeypatch.chdir(tmp_path)
    write_bam(tmp_path / "bams/a.bam", create_reads(60), tag=None)
    write_fasta(tmp_path / "genome.fa")
    write_vcf(tmp_path / "snps.vcf", [(*create_snv_record(n), "0|1:.") for n in range(1, 2000, 30)], ["normal"])
    write_vcf(tmp_path / "sites.vcf", [create_snv_record(n, "2") for n in range(5, 2000, 70)])
    return ["bams", "--reference", "genome.fa", "--snps", "snps.vcf", "--sites", "sites.vcf"]


def run_and_list_counted_tables(*arguments):
    result = invoke_command("run", "out", *arguments)
    assert result.exit_code == 0, result.stderr
    return [name for name in ALL_TABLES if f"Writing out/{name}.parquet" in result.stderr]


def test_every_layout_gives_the_tables_of_the_separate_commands(arguments, tmp_path, monkeypatch):
    monkeypatch.setattr(scanner, "MIN_PARTITION_BYTES", 1000)
    layouts = write_input_layouts(tmp_path, create_reads(300))
    options = {"bin": ["--bin-size", 700], "allele-counts": ["--bin-size", 700, "--snps", "snps.vcf"]}
    options["snv-likelihood"] = ["--sites", "sites.vcf"]
    for name, (command, command_options) in zip(ALL_TABLES, options.items(), strict=True):
        invoke_command(command, f"{name}.parquet", *layouts["barcodes"], "--reference", "genome.fa", *command_options)
    for layout, paths in layouts.items():
        assert invoke_command("run", layout, *paths, *arguments[1:], "--bin-size", 700).exit_code == 0
        for name in ALL_TABLES:
            assert (tmp_path / layout / f"{name}.parquet").read_bytes() == (tmp_path / f"{name}.parquet").read_bytes()


def test_only_the_tables_whose_settings_changed_are_counted_again(arguments, fit_calls):
    assert run_and_list_counted_tables(*arguments) == ALL_TABLES
    assert "pass --force" in invoke_command("run", "out", *arguments).stderr
    for options, expected_tables in [
        (["--ploidy", 3], []),
        (["--contigs", 1], ["bins"]),
        (["--snp-block-size", 100], ["alleles"]),
        (["--min-base-quality", 20], ["alleles", "snv"]),
        (["--min-mapq", 1], ALL_TABLES),
    ]:
        arguments += options
        assert run_and_list_counted_tables(*arguments, "--force") == expected_tables
    assert fit_calls[-1][1].ploidy == (3, 3)


def test_changed_files_are_counted_again(arguments, tmp_path):
    run_and_list_counted_tables(*arguments)
    vcf, status = tmp_path / "snps.vcf", (tmp_path / "snps.vcf").stat()
    vcf.write_text(vcf.read_text().replace("0|1", "1|0"))
    os.utime(vcf, ns=(status.st_atime_ns, status.st_mtime_ns))  # the size and the modification time are unchanged
    assert run_and_list_counted_tables(*arguments, "--force") == ["alleles"]
    (tmp_path / "out/snv.parquet").write_bytes(b"PAR1")
    assert run_and_list_counted_tables(*arguments, "--force") == ["snv"]
    write_bam(tmp_path / "bams/b.bam", create_reads(10), tag=None)
    assert run_and_list_counted_tables(*arguments, "--force") == ALL_TABLES


def test_a_table_that_is_no_longer_requested_is_not_fitted(arguments, fit_calls):
    run_and_list_counted_tables(*arguments)
    assert run_and_list_counted_tables(*arguments[:3], "--force") == []
    assert [sources.alleles is not None for sources, _ in fit_calls] == [True, False]


def raise_error(*arguments):
    raise CopymixError("interrupted")


def test_a_finished_result_stays_protected_after_a_failed_replacement(arguments, monkeypatch):
    run_and_list_counted_tables(*arguments)
    monkeypatch.setattr(run, "fit_to_directory", raise_error)
    assert invoke_command("run", "out", *arguments, "--force").exit_code == 1
    assert "pass --force" in invoke_command("run", "out", *arguments).stderr


def test_an_unfinished_run_resumes_without_force(arguments, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(run.SnvTableBuilder, "write_table", raise_error)
        assert invoke_command("run", "out", *arguments).exit_code == 1
    assert run_and_list_counted_tables(*arguments) == ["snv"]


@pytest.mark.parametrize(
    ("options", "message", "exit_code"),
    [
        (["--genes", "bad.tsv"], "bad.tsv", 1),
        (["--labels", "bad.tsv"], "not in the bin table", 1),
        (["--metadata", "bad.tsv"], "lists none", 1),
        (["--cell-metrics", "bad.tsv"], "bad.tsv", 1),
        (["--sites", "bad.tsv"], "bad.tsv", 1),
        (["--snp-sample", "tumour"], "--snp-sample must name", 2),
        (["--genome", "hg99"], "unknown genome", 2),
        (["--model", "paper"], "--snps does not apply", 2),
        (["--labels", "bad.tsv", "-K", 2], "--labels gives the clones", 2),
        (["--cell-tag", "XC"], "none of the first 60 reads has a XC tag", 1),
        (["barcoded.bam", "--cells", "cells.txt"], "pass --cell-tag CB", 1),
        (["unsorted.bam"], "not sorted", 1),
    ],
)
def test_inputs_are_checked_before_the_scan(arguments, tmp_path, monkeypatch, options, message, exit_code):
    monkeypatch.delattr(run, "scan_alignments")
    (tmp_path / "bad.tsv").write_text("cell_id\tclone\nother\tA\n")
    (tmp_path / "cells.txt").write_text("barcoded\n")
    write_bam(tmp_path / "barcoded.bam", create_reads(10))
    write_bam(tmp_path / "unsorted.bam", create_reads(10), tag=None, sort=False)
    assert message in run_expecting_failure("run", tmp_path, *arguments, *options, expected_exit_code=exit_code)


def test_inputs_and_a_live_run_are_never_overwritten(arguments, tmp_path):
    run_and_list_counted_tables(*arguments)
    result = invoke_command("run", "out", *arguments, "--sites", "out/snv.parquet", "--force")
    assert "would replace the input" in result.stderr
    with lock_output_directory(tmp_path / "out"):
        assert "another run" in invoke_command("run", "out", *arguments, "--force").stderr


def test_run_has_every_option_of_fit_except_its_tables():
    fit_options, run_options = ({p.opts[-1] for p in main.get_command(None, name).params} for name in ("fit", "run"))
    assert fit_options - run_options == {"tables", "--alleles", "--snv"}
