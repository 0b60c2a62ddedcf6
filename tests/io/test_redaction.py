"""Reports and exports do not reveal the directories of a fit's input and output paths."""

import pytest
from click.testing import CliRunner
from fit_factories import make_three_clone_fit, replace_run_metadata

from copymix_cli import fraction_table, save_fit
from copymix_cli.cli.main import main
from copymix_cli.io.redaction import redact_directories, shorten_paths

INPUT_PATHS = ["/data/SMITH/primary/reads.tsv", "/scratch/alice/relapse/reads.tsv"]
FIT = replace_run_metadata(
    make_three_clone_fit(samples=["data/SMITH/primary", "scratch/alice/relapse"] * 15),
    command=["copymix", "fit", *INPUT_PATHS, "--labels=../SMITH/my labels.tsv", "-K", "3", "-o/home/alice/fit/"],
    inputs=[{"path": path, "dialect": "bin table", "checksum": "xxh3:0"} for path in INPUT_PATHS],
    labels="../SMITH/my labels.tsv",
)


@pytest.mark.parametrize(
    "expected",
    [
        {"/home/alice/a.tsv": "a.tsv", "../b.tsv": "b.tsv", "-": "-", ".": "."},
        {"/p/x/out/v1/a.tsv": "x/.../a.tsv", "/p/y/out/v1/a.tsv": "y/.../a.tsv"},
        {"/p/1/x/a": "1/x/a", "/p/2/x/a": "2/x/a", "/p/2/y/a": "y/a"},
        {"a.tsv": "a.tsv", "/home/old/a.tsv": "old/a.tsv"},
        {"./x/a.tsv": "a.tsv", "x/a.tsv": "a.tsv"},
    ],
)
def test_only_distinguishing_directories_are_kept(expected):
    assert shorten_paths(expected) == expected


def test_command_keeps_its_options():
    expected = ["primary/reads.tsv", "relapse/reads.tsv", "--labels=my labels.tsv", "-K", "3", "-ofit"]
    assert redact_directories(FIT).run["command"] == ["copymix", "fit", *expected]


def test_user_defined_sample_names_are_unchanged():
    fit = replace_run_metadata(make_three_clone_fit(samples=["T1/left", "T2/right"] * 15), inputs=FIT.run["inputs"])
    assert set(redact_directories(fit).samples) == {"T1/left", "T2/right"}


@pytest.mark.parametrize(
    "command",
    [
        "report -o report.html",
        "report --figure fractions -o figure.svg",
        "export --to fractions -o fractions.tsv",
        "export --to h5ad -o cells.h5ad",
    ],
)
def test_outputs_contain_no_directory(tmp_path, command):
    *arguments, name = command.split()
    (tmp_path / "SMITH").mkdir()
    fit_directory, output = tmp_path / "SMITH" / "fit", tmp_path / "SMITH" / name
    save_fit(FIT, fit_directory)
    assert CliRunner().invoke(main, [*arguments, str(output), str(fit_directory)]).exit_code == 0
    content = output.read_bytes()
    assert b"relapse" in content
    assert b"SMITH" not in content
    assert b"alice" not in content


def test_python_fraction_table_has_the_exported_sample_names():
    assert set(fraction_table(FIT)["sample"]) == {"primary", "relapse"}
