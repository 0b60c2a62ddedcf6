"""End-to-end pipelines recover the ground truth of `copymix simulate`."""

import json

import pytest
from click.testing import CliRunner

from copymix_cli.cli.main import main


@pytest.fixture
def run_and_evaluate(tmp_path, monkeypatch):
    """Return a function that runs command lines, and returns the metrics of `fit` against the truth in `sim`."""

    def run(*commands):
        monkeypatch.chdir(tmp_path)
        for command in [*commands, "evaluate fit --labels sim/labels.tsv --states sim/states.tsv --json"]:
            result = CliRunner().invoke(main, command)
            assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    return run


@pytest.mark.parametrize("seed", range(3))
def test_fit_recovers_a_default_simulation(run_and_evaluate, seed):
    metrics = run_and_evaluate(f"simulate -o sim --seed {seed}", "fit sim/reads.tsv -o fit")
    assert metrics["v_measure"] >= 0.98
    assert metrics["equal_calls"] >= 0.98


def test_the_papers_model_recovers_the_papers_patterns(run_and_evaluate):
    simulate_command = "simulate -o sim --model paper --cells 150 --bins 200 --clones 5"
    assert run_and_evaluate(simulate_command, "fit sim/reads.tsv --model paper -o fit")["v_measure"] == 1


def test_the_pipeline_from_bams_recovers_the_true_clones(run_and_evaluate):
    metrics = run_and_evaluate(
        "simulate -o sim --cells 60 --bins 300 --clones 3 --bams barcoded",
        "bin sim/cells.bam --cell-tag CB --bin-size 10kb --reference sim/reference.fa --map sim/map.wig -o bins.tsv",
        "gc-correct bins.tsv -o corrected.parquet",
        "fit corrected.parquet -o fit",
    )
    assert metrics["v_measure"] == 1
    assert metrics["equal_calls"] >= 0.97
