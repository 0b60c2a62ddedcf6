"""The kernel cache after source changes, on several CPU types and under I/O errors."""

import os
import resource
import runpy
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import numba
import numpy as np
import pytest

import copymix_cli
from copymix_cli.runtime import kernel_cache
from copymix_cli.runtime.jit import jit_fastmath
from copymix_cli.runtime.kernel_digest import compute_kernel_digest

KERNEL_SOURCE = """
from copymix_cli.runtime.jit import jit_fastmath

@jit_fastmath
def scale_value(value):
    return value * FACTOR
"""
SIMD_SCRIPT = """
from copymix_cli.runtime.jit import jit_fastmath
from copymix_cli.runtime.simd import broadcast, reduce_sum
from constants import OFFSET

@jit_fastmath
def sum_lanes(value):
    return reduce_sum(broadcast(value) - OFFSET)

print(sum_lanes(5), sum_lanes.stats.cache_hits.total())
"""


@pytest.fixture
def run_kernel(tmp_path, monkeypatch):
    """Return a function that calls a new dispatcher, asserts its result and returns its cache hit count."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    (tmp_path / "kernel.py").write_text(KERNEL_SOURCE)

    def run(factor=3, value=2):
        kernel = runpy.run_path(tmp_path / "kernel.py", {"FACTOR": factor}, "kernel")["scale_value"]
        assert kernel(value) == factor * value
        return kernel.stats.cache_hits.total()

    return run


@pytest.fixture
def start_script(tmp_path):
    """Return a function that starts SIMD_SCRIPT in a new process, with a copy of the package."""
    shutil.copytree(
        Path(copymix_cli.__file__).parent, tmp_path / "copymix_cli", ignore=shutil.ignore_patterns("__pycache__")
    )
    (tmp_path / "script.py").write_text(SIMD_SCRIPT)
    (tmp_path / "constants.py").write_text("OFFSET = 1")

    def start(preexec_fn=None, **variables):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), **variables}
        command = [sys.executable, "-B", tmp_path / "script.py"]
        return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True, preexec_fn=preexec_fn)

    return start


def read_result_and_hit_count(process):
    result, hit_count = process.communicate()[0].split()
    assert process.returncode == 0
    return float(result), int(hit_count)


def list_entries(directory):
    return sorted(directory.rglob("*.kernel"))


def test_only_changed_dependencies_invalidate_an_entry(start_script, tmp_path):
    assert read_result_and_hit_count(start_script()) == (16 * (5 - 1), 0)
    (tmp_path / "script.py").write_text("# A comment that shifts the line numbers.\n" + SIMD_SCRIPT)
    (tmp_path / "constants.py").write_text("OFFSET = 1\nUNUSED = 2")
    assert read_result_and_hit_count(start_script()) == (16 * (5 - 1), 1)
    (tmp_path / "constants.py").write_text("OFFSET = 2")
    assert read_result_and_hit_count(start_script()) == (16 * (5 - 2), 0)
    simd_path = tmp_path / "copymix_cli/runtime/simd.py"
    simd_path.write_text(simd_path.read_text().replace('"fsub"', '"fadd"'))
    assert read_result_and_hit_count(start_script()) == (16 * (5 + 2), 0)
    assert len(list_entries(tmp_path / "cache")) == 1


def test_concurrent_writers_create_one_entry_per_cpu_type(start_script, tmp_path):
    processes = [start_script(), start_script(), start_script(NUMBA_CPU_NAME="generic")]
    assert [read_result_and_hit_count(process)[0] for process in processes] == [64, 64, 64]
    assert len(list_entries(tmp_path / "cache")) == 2
    assert read_result_and_hit_count(start_script()) == (64, 1)
    assert read_result_and_hit_count(start_script(NUMBA_CPU_NAME="generic")) == (64, 1)


def test_a_failed_write_leaves_no_file(start_script, tmp_path):
    limit_file_size = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (100, 100))
    assert read_result_and_hit_count(start_script(limit_file_size)) == (64, 0)
    assert [list(directory.iterdir()) for directory in (tmp_path / "cache").iterdir()] == [[]]


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: bytes(len(content)),
        lambda content: content[:500] + bytes([content[500] ^ 1]) + content[501:],
    ],
    ids=["empty", "truncated", "zeroed", "bit_flip"],
)
def test_a_corrupted_entry_is_replaced(run_kernel, tmp_path, corrupt):
    assert run_kernel() == 0
    [entry_path] = list_entries(tmp_path)
    entry_path.write_bytes(corrupt(entry_path.read_bytes()))
    assert [run_kernel(), run_kernel()] == [0, 1]


def test_an_entry_of_another_signature_is_rejected(run_kernel, tmp_path):
    assert [run_kernel(value=2), run_kernel(value=2.5)] == [0, 0]
    shutil.copy(*list_entries(tmp_path))
    assert run_kernel(value=2) + run_kernel(value=2.5) == 1


def test_an_unwritable_install_uses_the_home_directory(run_kernel, tmp_path):
    (tmp_path / "__pycache__").touch()  # unlike permissions, this also blocks root
    assert [run_kernel(), run_kernel()] == [0, 1]
    assert len(list_entries(tmp_path / "home")) == 1


def test_a_kernel_runs_without_a_writable_directory(run_kernel, tmp_path):
    (tmp_path / "__pycache__").touch()
    (tmp_path / "home").touch()
    assert [run_kernel(), run_kernel()] == [0, 0]


def test_the_oldest_entries_are_evicted(run_kernel, tmp_path, monkeypatch):
    monkeypatch.setattr(kernel_cache, "MAX_ENTRY_COUNT", 3)
    (tmp_path / "__pycache__").mkdir()
    paths = [tmp_path / "__pycache__" / name for name in ("module.pyc", "a.kernel", "b.kernel", "c.kernel")]
    for mtime, path in enumerate(paths):
        path.touch()
        os.utime(path, (mtime, mtime))
    assert [run_kernel(), run_kernel()] == [0, 1]
    assert [path.exists() for path in paths] == [True, False, True, True]


def test_the_digest_covers_arrays_callees_and_module_attributes():
    def compute_digest(table_value=0, limit=0, increment="1"):
        settings = type(sys)("settings")
        settings.LIMIT = limit
        namespace = {"__name__": "kernels", "TABLE": np.zeros(5000), "settings": settings, "jit_fastmath": jit_fastmath}
        namespace["TABLE"][2500] = table_value
        exec(f"callee = jit_fastmath(lambda index: TABLE[index] + settings.LIMIT + {increment})", namespace)
        return compute_kernel_digest(eval("jit_fastmath(lambda index: callee(index))", namespace))

    assert compute_digest() == compute_digest()
    changed_digests = [compute_digest(table_value=1), compute_digest(limit=1), compute_digest(increment="2")]
    assert len({compute_digest(), *changed_digests}) == 4
