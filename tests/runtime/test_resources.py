"""CPU and memory limits, from simulated cgroup files and Slurm variables."""

import os

import pyarrow
import pytest
from threadpoolctl import threadpool_info

from copymix_cli.core.errors import CopymixError
from copymix_cli.runtime import resources


@pytest.fixture
def configure_limits(tmp_path, monkeypatch):
    """Simulate 64 cores. Return a function that sets upper-case keys as variables, and writes others as files."""
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    monkeypatch.setattr(resources, "PROC_DIRECTORY", tmp_path)
    (tmp_path / "mountinfo").write_text(
        f"30 23 0:26 / {tmp_path} rw shared:4 - cgroup2 cgroup2 rw\n"
        f"31 23 0:27 / {tmp_path}/cpu,cpuacct rw shared:5 - cgroup cgroup rw,cpuacct,cpu\n"
        f"32 23 0:28 /docker {tmp_path}/memory rw - cgroup cgroup rw,memory\n"
    )
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)

    def configure(settings):
        for name, text in settings.items():
            if name.isupper():
                monkeypatch.setenv(name, text)
            else:
                (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / name).write_text(text)

    return configure


@pytest.mark.parametrize(
    ("settings", "expected_job_count"),
    [
        ({}, 8),
        ({"SLURM_CPUS_PER_TASK": "3", "SLURM_CPUS_ON_NODE": "6"}, 3),
        ({"cgroup": "0::/job/step", "job/cpu.max": "150000 100000", "job/step/cpu.max": "max 100000"}, 2),
        (
            {
                "cgroup": "4:cpuacct,cpu:/",
                "cpu,cpuacct/cpu.cfs_quota_us": "500",
                "cpu,cpuacct/cpu.cfs_period_us": "100",
            },
            5,
        ),
        ({"cgroup": "4:cpu:/", "cpu,cpuacct/cpu.cfs_quota_us": "-1", "cpu,cpuacct/cpu.cfs_period_us": "100"}, 8),
    ],
)
def test_default_job_count_is_the_lowest_cpu_limit(configure_limits, settings, expected_job_count):
    configure_limits(settings)
    assert resources.get_default_job_count() == expected_job_count


def test_default_job_count_respects_cpu_affinity(configure_limits, monkeypatch):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 6)
    assert resources.get_default_job_count() == 6


@pytest.mark.parametrize(
    "settings",
    [
        {"cgroup": "0::/job/step", "job/memory.max": str(2**27), "job/step/memory.max": "max"},
        {"cgroup": "7:memory:/docker/job", "memory/job/memory.limit_in_bytes": str(2**27)},
        {"SLURM_MEM_PER_NODE": "128"},
        {"SLURM_MEM_PER_CPU": "32", "SLURM_CPUS_ON_NODE": "4", "SLURM_CPUS_PER_TASK": "2"},
        # Either variable may be inherited from the submitting job.
        {"SLURM_MEM_PER_NODE": "16", "SLURM_MEM_PER_CPU": "32", "SLURM_CPUS_ON_NODE": "4"},
        {"SLURM_MEM_PER_NODE": "128", "SLURM_MEM_PER_CPU": "4", "SLURM_CPUS_ON_NODE": "4"},
        # Only a Slurm cgroup that sets a limit overrides the variables.
        {"cgroup": "0::/slurmstepd.scope", "slurmstepd.scope/memory.max": str(2**27), "SLURM_MEM_PER_NODE": "16"},
        {"cgroup": "0::/slurmstepd.scope", "slurmstepd.scope/memory.max": str(2**62), "SLURM_MEM_PER_NODE": "128"},
        {"cgroup": "0::/container", "container/memory.max": str(2**29), "SLURM_MEM_PER_NODE": "128"},
    ],
)
def test_exceeding_a_memory_limit_reports_the_requirement_and_the_limit(configure_limits, settings):
    configure_limits(settings)
    resources.require_memory(2**26, "a small job")
    with pytest.raises(CopymixError, match=r"a large job needs about 256 MiB.*allows 128 MiB"):
        resources.require_memory(2**28, "a large job")


@pytest.mark.parametrize(
    "variables",
    [
        {"SLURM_MEM_PER_GPU": "8000", "SLURM_MEM_PER_NODE": "16"},
        {"SLURM_MEM_PER_NODE": "0", "SLURM_MEM_PER_CPU": "16"},
    ],
)
def test_an_inherited_variable_does_not_limit_a_per_gpu_or_whole_node_job(configure_limits, variables):
    configure_limits(variables)
    with pytest.raises(CopymixError, match="the machine allows"):  # Slurm's limit would be reported first
        resources.require_memory(2**60, "this")


def test_physical_memory_is_a_limit(configure_limits):
    with pytest.raises(CopymixError, match="the machine"):
        resources.require_memory(2**60, "this")


def test_start_executor_limits_and_restores_library_thread_counts():
    previous_cpu_count = pyarrow.cpu_count()
    with resources.start_executor(1):
        assert {pyarrow.cpu_count(), *(pool["num_threads"] for pool in threadpool_info())} == {1}
    assert pyarrow.cpu_count() == previous_cpu_count
