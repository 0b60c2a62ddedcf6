"""Tests against real `dask scheduler` and `dask worker` processes on the loopback interface."""

import io
import logging
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import worker_tasks
from click.testing import CliRunner
from cohorts import PROFILE_A, PROFILE_B, make_profile, repeat_profile, simulate_count_table

from copymix_cli.cli.main import main
from copymix_cli.core.errors import CopymixError
from copymix_cli.pipeline.settings import Settings
from copymix_cli.runtime import dask_cluster
from copymix_cli.runtime.resources import start_executor
from copymix_cli.workflows.fit import FitSources, run_fit

distributed = pytest.importorskip("distributed")


@contextmanager
def start_cluster(directory, worker_count):
    """Start a cluster in `directory`, and yield its address, the scheduler process and the worker processes."""
    common_options = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        "file",
    ]
    subcommands = [["scheduler", "--port", "0"]] + [["worker", "--nthreads", "1", "--no-nanny"]] * worker_count
    popen_options = {
        "cwd": directory,
        "env": os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])},
        "stderr": subprocess.DEVNULL,
    }
    processes = [
        subprocess.Popen([sys.executable, "-m", "dask", *subcommand, *common_options], **popen_options)
        for subcommand in subcommands
    ]
    try:
        with distributed.Client(scheduler_file=str(directory / "file"), timeout=60) as client:
            client.wait_for_workers(worker_count, timeout=60)
            address = client.scheduler.address
        yield address, *processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def scheduler_address(tmp_path_factory):
    """Yield the address of a two-worker cluster. Tests that kill a process start a separate cluster."""
    with start_cluster(tmp_path_factory.mktemp("dask"), 2) as (address, *_):
        yield address


def run_command(*arguments):
    result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.fixture(scope="module")
def simulation_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("cohort") / "simulation"
    run_command(
        "simulate", "-o", directory, "--cells", 12, "--bins", 100, "--clones", 2, "--snvs", 20, "--bams", "per-cell"
    )
    return directory


def test_each_worker_holds_one_copy_of_the_shared_data(scheduler_address):
    with start_executor(1, scheduler_address) as executor:
        array_addresses = set(
            executor.map_processes(worker_tasks.get_array_address, np.ones(2_000_000), range(30), "Reading addresses")
        )
    assert len(array_addresses) == len({pid for pid, _ in array_addresses}) == 2


def test_a_task_exception_propagates_unchanged(scheduler_address):
    with start_executor(1, scheduler_address) as executor, pytest.raises(CopymixError, match="item 4 "):
        list(executor.map_processes(worker_tasks.raise_at_threshold, 4, range(9), "Raising"))


@pytest.mark.parametrize(
    "arguments",
    [
        "bin bams --reference reference.fa --bin-size 10kb",
        "snv-likelihood bams --sites snvs.vcf",
        "gc-correct reads.tsv --method modal",
        "fit reads.tsv --restarts 4",
    ],
)
def test_command_output_equals_that_of_a_local_run(
    scheduler_address, simulation_directory, tmp_path, monkeypatch, arguments
):
    monkeypatch.chdir(simulation_directory)
    run_command(*arguments.split(), "-o", tmp_path / "local" / "out", "-j", 1)
    with mock.patch.object(
        dask_cluster.DaskCluster, "map", autospec=True, side_effect=dask_cluster.DaskCluster.map
    ) as map_spy:
        run_command(*arguments.split(), "-o", tmp_path / "remote" / "out", "--scheduler", scheduler_address)
    local, remote = (
        {
            path.name: path.read_bytes()
            for path in (tmp_path / run_name).rglob("*")
            if path.is_file() and path.name != "run.json"
        }
        for run_name in ("local", "remote")
    )
    assert map_spy.called
    assert local
    assert local == remote


def test_worker_loss_is_recovered_and_scheduler_loss_raises_one_error(tmp_path, monkeypatch):
    with start_cluster(tmp_path, 2) as (address, scheduler, *_):
        with start_executor(1, address) as executor:
            assert list(
                executor.map_processes(worker_tasks.kill_worker_once, tmp_path / "killed", range(20), "Killing")
            ) == list(range(20))
        assert (tmp_path / "killed").exists()
        monkeypatch.setattr(dask_cluster, "CONNECT_TIMEOUT_SECONDS", 1)
        dask_log = io.StringIO()
        monkeypatch.setattr(logging.getLogger("distributed"), "handlers", [logging.StreamHandler(dask_log)])
        with pytest.raises(CopymixError, match="was lost"), start_executor(1, address) as executor:
            for _ in executor.map_processes(worker_tasks.add_with_pid, 0, range(500), "Adding"):
                scheduler.kill()
    assert "Traceback" not in dask_log.getvalue()
    with pytest.raises(CopymixError, match="no Dask scheduler answered"), start_executor(1, address):
        pytest.fail("connected")


def test_a_distributed_fit_equals_a_local_fit_despite_worker_loss(tmp_path):
    rare_profile = make_profile((0, 30, 3), (130, 170, 1))
    groups = {
        "a": repeat_profile(PROFILE_A, 1500),
        "b": repeat_profile(PROFILE_B, 1100),
        "r": repeat_profile(rare_profile, 5),
    }
    sources = FitSources(data_frame=simulate_count_table(groups))
    step_count_by_stage = {}
    with start_executor(1) as executor:
        local = run_fit(sources, Settings(restarts=2), executor)

    with start_cluster(tmp_path, 2) as (address, _, killed_worker, _):

        def record_progress(stage, completed_count, total_count):
            """Record each stage's step count, and kill a worker after the first block of cells is assigned."""
            step_count_by_stage[stage] = total_count
            if (stage, completed_count) == ("Assigning cells", 1):
                killed_worker.kill()

        map_patch = mock.patch.object(
            dask_cluster.DaskCluster, "map", autospec=True, side_effect=dask_cluster.DaskCluster.map
        )
        with start_executor(1, address, record_progress) as executor, map_patch as map_spy:
            remote = run_fit(sources, Settings(restarts=2), executor)
        assert killed_worker.poll() == -signal.SIGKILL
    assert min(step_count_by_stage["Assigning cells"], step_count_by_stage["Calling cells"]) > 1
    assert {len(call.args[3]) for call in map_spy.call_args_list} == set(step_count_by_stage.values())
    assert sorted(local.cells.subclone.value_counts()) == [5, 1100, 1500]
    assert (remote.tables, remote.run) == (local.tables, local.run)
    np.testing.assert_array_equal(remote.copy, local.copy)
