"""Behaviour under signals, killed processes and resource limits, tested with real processes."""

import os
import resource
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import psutil
import pytest
import worker_tasks
from bin_tables import create_long_frame, write_frame
from click.testing import CliRunner

from copymix_cli.cli.error_handling import handle_errors
from copymix_cli.cli.main import main
from copymix_cli.io.atomic import atomic_output
from copymix_cli.io.output_formats import TABLE_FORMAT

FORMAT_1_DIRECTORY = Path(__file__).parents[2] / "test_data/format_1"


@pytest.fixture
def running_command(tmp_path):
    """Yield a running process whose output would replace an existing file, and its two worker processes."""
    (tmp_path / "out").write_text("earlier")
    command = [sys.executable, worker_tasks.__file__, tmp_path / "out"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        workers = [psutil.Process(int(process.stdout.readline())) for _ in range(2)]
        yield process, workers
        process.kill()
    assert (tmp_path / "out").read_text() == "earlier"


def wait_for_exit(process):
    """Return whether `process` exits or becomes a zombie within 10 seconds."""
    for _ in range(200):
        try:
            if process.status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.05)
    return False


@pytest.mark.parametrize("send_signal", [os.kill, os.killpg])
@pytest.mark.parametrize(("signal_number", "expected_status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_leaves_no_temporary_file_and_no_worker(
    running_command, tmp_path, send_signal, signal_number, expected_status
):
    process, workers = running_command
    send_signal(process.pid, signal_number)
    assert process.communicate(timeout=20)[1] == f"Error: stopped by {signal_number.name}\n"
    assert process.returncode == expected_status
    assert all(map(wait_for_exit, workers))
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_workers_exit_with_a_killed_parent_and_the_next_run_removes_its_temporary_file(running_command, tmp_path):
    process, workers = running_command
    process.kill()
    assert all(map(wait_for_exit, workers))
    process.communicate()
    with atomic_output(tmp_path / "out", TABLE_FORMAT, force=True) as temporary_path:
        temporary_path.write_text("earlier")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_killed_worker_fails_the_run(running_command):
    process, workers = running_command
    workers[1].kill()
    assert "lack of memory" in process.communicate(timeout=20)[1]
    assert process.returncode == 1


def test_sigxcpu_in_a_worker_stops_the_run_with_that_signals_status(running_command):
    process, workers = running_command
    workers[1].send_signal(signal.SIGXCPU)
    assert (process.communicate(timeout=20)[1], process.returncode) == ("Error: stopped by SIGXCPU\n", 152)


class SignalInFinalizer:
    """Receives SIGTERM in `__del__`. Python discards exceptions there, as it does in fork hooks."""

    def __del__(self):
        signal.raise_signal(signal.SIGTERM)


@pytest.mark.parametrize("keeps_running", [False, True])
def test_a_signal_whose_exception_is_discarded_still_stops_the_run(tmp_path, capfd, keeps_running):
    with (
        pytest.raises(SystemExit) as exit_info,
        handle_errors(),
        atomic_output(tmp_path / "out", TABLE_FORMAT, force=False) as temporary_path,
    ):
        temporary_path.write_text("partial output")
        SignalInFinalizer()
        if keeps_running:
            time.sleep(60)
            (tmp_path / "not interrupted").touch()
    assert (exit_info.value.code, list(tmp_path.iterdir())) == (143, [])
    assert capfd.readouterr().err == "Error: stopped by SIGTERM\n"


@pytest.mark.parametrize(
    "arguments",
    [["export", FORMAT_1_DIRECTORY / "fit_tsv", "--to", "h5ad"], ["fit", FORMAT_1_DIRECTORY / "bins.parquet"]],
)
def test_write_errors_inside_libraries_are_reported(tmp_path, arguments):
    limit_file_size = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (9000, 9000))
    command = [sys.executable, "-m", "copymix_cli", *arguments, "-o", "out"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, preexec_fn=limit_file_size)
    assert result.stderr.endswith("Error: out: cannot be written: File too large\n")
    assert (result.returncode, "Traceback" in result.stderr, list(tmp_path.iterdir())) == (1, False, [])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux reports the address space in use")
def test_any_exception_near_the_address_space_limit_is_reported_as_out_of_memory(monkeypatch, capsys):
    with pytest.raises(RuntimeError), handle_errors():
        raise RuntimeError("can't start new thread")
    monkeypatch.setattr(resource, "getrlimit", lambda resource_id: (psutil.Process().memory_info().vms,) * 2)
    with pytest.raises(SystemExit), handle_errors():
        raise RuntimeError("an unrecognised message")
    assert "out of memory" in capsys.readouterr().err


def test_an_unexpected_end_of_file_is_reported_as_an_error(capsys):
    with pytest.raises(SystemExit) as exit_info, handle_errors():
        raise EOFError("Ran out of input")
    assert (exit_info.value.code, capsys.readouterr().err) == (1, "Error: unexpected end of file: Ran out of input\n")


@pytest.fixture
def start_gc_correct(tmp_path):
    """Return a function that starts `gc-correct` in a subprocess, under one resource limit."""
    table = write_frame(create_long_frame(bins_per_contig=300), tmp_path / "reads.tsv")

    def start(output, resource_id=resource.RLIMIT_CORE, limit_bytes=0):
        command = [sys.executable, "-m", "copymix_cli", "gc-correct", table, "-o", output]
        popen_options = {"preexec_fn": lambda: resource.setrlimit(resource_id, (limit_bytes, limit_bytes))}
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **popen_options)

    return start


def test_a_closed_pipe_stops_the_run_without_an_error_message(start_gc_correct):
    with start_gc_correct("-") as process:
        assert process.stdout.readline().startswith("cell_id\t")
        process.stdout.close()
        assert "Error" not in process.stderr.read()
    assert process.returncode == 141


@pytest.mark.parametrize("name", ["out.tsv", "out.parquet"])
def test_a_failed_write_leaves_no_output(start_gc_correct, tmp_path, name):
    process = start_gc_correct(tmp_path / name, resource.RLIMIT_FSIZE, 5000)
    assert process.communicate()[1].endswith(f"{name}: cannot be written: File too large\n")
    assert (process.returncode, [path.name for path in tmp_path.iterdir()]) == (1, ["reads.tsv"])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces ulimit -v")
def test_insufficient_address_space_is_rejected_at_start_up(start_gc_correct, tmp_path):
    process = start_gc_correct(tmp_path / "out.tsv", resource.RLIMIT_AS, 200 * 2**20)
    assert "ulimit -v allows 200 MiB" in process.communicate()[1]
    assert process.returncode == 1


@pytest.mark.parametrize("output", ["inputs/reads.tsv", "inputs", "link"])
def test_force_never_replaces_an_input(tmp_path, monkeypatch, output):
    monkeypatch.chdir(tmp_path)
    with atomic_output(tmp_path / "inputs", TABLE_FORMAT, force=False) as temporary_path:
        temporary_path.mkdir()
        write_frame(create_long_frame(), temporary_path / "reads.tsv")
    (tmp_path / "link").symlink_to("inputs/reads.tsv")
    result = CliRunner().invoke(main, ["fit", "inputs/reads.tsv", "-o", output, "--force"])
    assert (result.exit_code, "would replace the input" in result.output) == (2, True)
