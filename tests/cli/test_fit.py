"""`copymix fit` from the command line."""

import json
import math
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from cohorts import assert_two_clones, simulate_two_clones

from copymix_cli import read_fit
from copymix_cli.cli.main import main

TEST_DATA_DIRECTORY = Path(__file__).parents[2] / "test_data"


@pytest.fixture
def run_command(tmp_path, monkeypatch):
    """Write a two-clone table to the working directory, and return a function that runs a command line."""
    monkeypatch.chdir(tmp_path)
    simulate_two_clones().to_csv("reads.tsv.gz", sep="\t", index=False)
    return lambda command, **options: CliRunner().invoke(main, command, **options)


def test_fit_requires_only_a_count_table(run_command):
    result = run_command("fit reads.tsv.gz")
    assert (result.exit_code, result.stdout) == (0, "")
    assert "Assigned 20 of 20 cells" in result.stderr
    assert "Restarts: 20 of 20" in result.stderr
    assert_two_clones(read_fit("reads.copymix"))
    run_record = json.loads(Path("reads.copymix/run.json").read_text())
    assert (run_record["format_version"], run_record["seed"], run_record["stop_reason"]) == (4, 0, "converged")
    assert [sorted(restart) for restart in run_record["restarts"]] == [["clones", "elbo", "final_elbo"]] * 20
    assert max(restart["final_elbo"] or -math.inf for restart in run_record["restarts"]) == run_record["elbo_trace"][-1]
    assert run_record["inputs"][0]["path"] == "reads.tsv.gz"


def test_the_readmes_example_finds_the_true_clones_and_copy_numbers(run_command):
    assert run_command(["fit", f"{TEST_DATA_DIRECTORY}/reads.tsv.gz", "-o", "fit"]).exit_code == 0
    truth_options = [
        "--labels",
        f"{TEST_DATA_DIRECTORY}/labels.tsv",
        "--states",
        f"{TEST_DATA_DIRECTORY}/clone_states.tsv",
    ]
    metrics = json.loads(run_command(["evaluate", "fit", "--json", *truth_options]).stdout)
    assert metrics["v_measure"] == 1
    assert metrics["equal_calls"] > 0.99


@pytest.mark.parametrize("model_options", ["--per-cell", "--model paper --restarts 3 -K 3"])
def test_output_is_byte_identical_for_any_job_count(run_command, model_options):
    assert run_command("simulate -o sim --cells 150 --bins 2000 --bad-cells 0.1").exit_code == 0
    for job_count in (1, 3):
        assert run_command(f"fit sim/reads.tsv {model_options} -j {job_count} -o j{job_count}").exit_code == 0
    for path in Path("j1").iterdir():
        assert path.read_bytes() == Path("j3", path.name).read_bytes(), path.name


def test_pooled_tables_and_standard_input_give_the_same_clones(run_command):
    frame = simulate_two_clones()
    for name, rows in frame.groupby(frame.cell_id.str[-1] < "5"):
        rows.to_csv(f"{name}.csv", index=False)
    assert run_command("fit True.csv False.csv -o pooled --format parquet").exit_code == 0
    assert run_command("fit -", input=frame.to_csv(sep="\t", index=False)).exit_code == 0
    pooled, piped = read_fit("pooled"), read_fit("stdin.copymix")
    pd.testing.assert_frame_equal(pooled.profiles, piped.profiles)
    assert pooled.cells["sample"].value_counts().to_dict() == {"True": 10, "False": 10}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-K 0", "-K must be from 1 to 200"),
        ("--states 1000", "--states must be from 4 to 64"),
        ("--ploidy three", "neither a value such as 3.2 nor a range"),
        ("--ploidy 4-2", "low before high"),
        ("--ploidy 3 --reads-per-copy 10", "give one"),
        ("--model paper --sex male", "--sex does not apply to --model paper"),
        ("--genome hg17", "unknown genome 'hg17'"),
        ("--labels reads.tsv.gz -K 3", "--labels gives the clones"),
        ("--labels reads.tsv.gz --model paper", "--labels does not apply to --model paper"),
        ("-o -", "a fit is a directory"),
    ],
)
def test_invalid_options_are_usage_errors(run_command, options, message):
    result = run_command(f"fit reads.tsv.gz {options}")
    assert result.exit_code == 2
    assert message in result.stderr
    assert [path.name for path in Path().iterdir()] == ["reads.tsv.gz"]


def test_a_failed_fit_preserves_the_existing_output(run_command):
    run_command("fit reads.tsv.gz -o fit")
    result = run_command("fit reads.tsv.gz -o fit --force --min-reads 99999999")
    assert result.exit_code == 1
    assert "reads.tsv.gz: no cell is left to fit" in result.stderr
    assert_two_clones(read_fit("fit"))
