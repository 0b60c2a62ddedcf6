"""Find the CPU and memory limits that the hardware, cgroups, Slurm and ulimit set, and start an executor."""

import atexit
import ctypes
import gc
import math
import os
import resource
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from copymix_cli.core.errors import CopymixError, UsageError
from copymix_cli.runtime.executor import Executor, ProgressCallback, ignore_progress

MAX_DEFAULT_JOB_COUNT = 8  # login nodes have many users
PROC_DIRECTORY = Path("/proc/self")
STATM_FIELD_COUNT = 7
MIB = 2**20
GIB = 2**30
MIN_ADDRESS_SPACE_BYTES = 650 * MIB  # to load the libraries
RESERVED_ADDRESS_SPACE_BYTES = 100 * MIB  # for thread stacks and the libraries' buffers
MMAP_THRESHOLD_BYTES = 30 * MIB  # just below the 32 MiB maximum of glibc's dynamic mmap threshold
GC_THRESHOLD_OBJECT_COUNT = 50_000
M_ARENA_MAX = -8  # the `mallopt` parameter of this name in glibc's malloc.h


def configure_process() -> None:
    """Configure BLAS, garbage collection and the allocators of a CLI process.

    Call this before NumPy and Arrow load, because they abort or hang when address space is insufficient.
    """
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # otherwise OpenBLAS starts one thread per core of the node
    # Most objects belong to libraries, and scanning them for cycles only slows start-up and exit.
    gc.set_threshold(GC_THRESHOLD_OBJECT_COUNT)
    atexit.register(gc.freeze)
    limit_bytes = resource.getrlimit(resource.RLIMIT_AS)[0]
    if limit_bytes == resource.RLIM_INFINITY:
        return
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # Arrow's default allocator reserves a gigabyte
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_ARENA_MAX, 1)  # otherwise glibc reserves 64 MiB per thread
    if limit_bytes < MIN_ADDRESS_SPACE_BYTES:
        raise CopymixError(
            f"copymix needs {_format_bytes(MIN_ADDRESS_SPACE_BYTES)} to start, "
            f"but ulimit -v allows {_format_bytes(limit_bytes)}"
        )


def get_default_job_count() -> int:
    """Return the minimum of the usable CPU count, Slurm's allocation, the cgroup quotas and MAX_DEFAULT_JOB_COUNT."""
    cpu_count = os.process_cpu_count() or 1
    slurm_cpu_count = _get_environment_integer("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE") or cpu_count
    return min(cpu_count, slurm_cpu_count, *_iter_cgroup_cpu_limits(), MAX_DEFAULT_JOB_COUNT)


def require_memory(bytes_needed: float, task_description: str) -> None:
    """Raise CopymixError if allocating `bytes_needed` more bytes would exceed a memory limit of this process."""
    for limit_name, limit_bytes, used_bytes in _iter_memory_limits():
        if used_bytes + bytes_needed > limit_bytes:
            raise CopymixError(
                f"{task_description} needs about {_format_bytes(used_bytes + bytes_needed)} of memory in all, "
                f"but {limit_name} allows {_format_bytes(limit_bytes)}; "
                "ask for more memory, or use wider bins or fewer cells"
            )


def is_near_ulimit() -> bool:
    """Return whether memory use is within RESERVED_ADDRESS_SPACE_BYTES of `ulimit -v` or `ulimit -d`.

    Near those limits, threads and libraries fail with many exceptions other than MemoryError.
    """
    return any(
        limit_name.startswith("ulimit") and used_bytes > limit_bytes
        for limit_name, limit_bytes, used_bytes in _iter_memory_limits()
    )


@contextmanager
def start_executor(
    job_count: int | None = None,
    scheduler_address: str | None = None,
    report_progress: ProgressCallback = ignore_progress,
) -> Iterator[Executor]:
    """Yield an executor, and limit Arrow's thread pools to `job_count` until the block exits.

    BLAS gets one thread, so that floating-point sums do not depend on `job_count`.
    """
    import numpy  # before threadpoolctl, which limits only the libraries that are loaded
    import pyarrow
    from threadpoolctl import threadpool_limits

    if job_count is not None and job_count < 1:
        raise UsageError(f"jobs must be at least 1, not {job_count}")
    job_count = job_count or get_default_job_count()
    # Freeing a large block raises glibc's mmap threshold, so smaller temporary arrays reuse memory without page faults.
    numpy.empty(MMAP_THRESHOLD_BYTES, numpy.uint8)
    with threadpool_limits(1), ExitStack() as cleanup:
        cleanup.callback(pyarrow.set_cpu_count, pyarrow.cpu_count())
        cleanup.callback(pyarrow.set_io_thread_count, pyarrow.io_thread_count())
        pyarrow.set_cpu_count(job_count)
        pyarrow.set_io_thread_count(job_count)
        cluster = None
        if scheduler_address:
            from copymix_cli.runtime.dask_cluster import connect_to_cluster

            cluster = cleanup.enter_context(connect_to_cluster(scheduler_address))
        yield Executor(job_count, report_progress=report_progress, cluster=cluster)


def _iter_memory_limits() -> Iterator[tuple[str, int, int]]:
    """Yield (name, limit in bytes, bytes in use) for each memory limit. Only Linux reports use; elsewhere it is 0."""
    page_bytes = os.sysconf("SC_PAGE_SIZE")
    statm_bytes = [page_bytes * int(page_count) for page_count in _read_fields(PROC_DIRECTORY / "statm")]
    mapped_bytes, resident_bytes, file_backed_bytes, _, _, data_bytes, _ = statm_bytes or [0] * STATM_FIELD_COUNT
    anonymous_bytes = resident_bytes - file_backed_bytes
    ulimits = ("ulimit -v", resource.RLIMIT_AS, mapped_bytes), ("ulimit -d", resource.RLIMIT_DATA, data_bytes)
    for limit_name, resource_id, used_bytes in ulimits:
        if (limit_bytes := resource.getrlimit(resource_id)[0]) != resource.RLIM_INFINITY:
            yield limit_name, limit_bytes, used_bytes + RESERVED_ADDRESS_SPACE_BYTES
    physical_bytes, has_cgroup_limit = page_bytes * os.sysconf("SC_PHYS_PAGES"), False
    for directory in _iter_cgroup_directories("memory"):
        for field in _read_fields(directory / "memory.max") + _read_fields(directory / "memory.limit_in_bytes"):
            if field.isdigit() and int(field) <= physical_bytes:  # cgroup v1 reports no limit as a very large number
                has_cgroup_limit = True
                yield "the job or container", int(field), anonymous_bytes
    # The limit of Slurm's cgroup is always this job's, whereas the variables may be inherited from another job.
    is_enforced_by_slurm = has_cgroup_limit and "slurm" in _read_text_or_empty(PROC_DIRECTORY / "cgroup")
    if not is_enforced_by_slurm and (slurm_limit_mib := _get_slurm_memory_limit_mib()):
        yield "Slurm", slurm_limit_mib * MIB, anonymous_bytes
    yield "the machine", physical_bytes, anonymous_bytes


def _get_slurm_memory_limit_mib() -> int:
    """Return an upper bound on the job's memory on this node from the SLURM_MEM_PER_* variables, or 0 if unknown.

    Slurm sets the variable for the job's own option and does not unset those inherited from the submitting job.
    Any of them may therefore be stale, and only the maximum never rejects a valid job.
    """
    if os.environ.get("SLURM_MEM_PER_GPU") or os.environ.get("SLURM_MEM_PER_NODE") == "0":  # --mem=0 is the whole node
        return 0
    cpu_count = _get_environment_integer("SLURM_CPUS_ON_NODE", "SLURM_CPUS_PER_TASK") or 1
    per_cpu_mib = _get_environment_integer("SLURM_MEM_PER_CPU")
    return max(_get_environment_integer("SLURM_MEM_PER_NODE"), cpu_count * per_cpu_mib)


def _iter_cgroup_cpu_limits() -> Iterator[int]:
    """Yield ceil(quota / period), in CPUs, for each cgroup of this process that sets a CPU quota."""
    for directory in _iter_cgroup_directories("cpu"):
        fields = _read_fields(directory / "cpu.max")  # cgroup v2
        if not fields:
            fields = _read_fields(directory / "cpu.cfs_quota_us") + _read_fields(directory / "cpu.cfs_period_us")
        if len(fields) == 2 and fields[0].isdigit():  # no quota is "max" or "-1"
            quota_microseconds, period_microseconds = map(int, fields)
            yield math.ceil(quota_microseconds / period_microseconds)


def _iter_cgroup_directories(controller: str) -> Iterator[Path]:
    """Yield the directories of this process's cgroup (v1 or v2) and of its ancestors, whose limits also apply."""
    for line in _read_text_or_empty(PROC_DIRECTORY / "cgroup").splitlines():
        _, controllers, cgroup_name = line.split(":", 2)  # `controllers` is empty in cgroup v2
        if not controllers or controller in controllers.split(","):
            cgroup_path = Path(cgroup_name)
            for root, mount_point in _iter_cgroup_mounts(controller if controllers else None):
                relative_path = cgroup_path.relative_to(root) if cgroup_path.is_relative_to(root) else Path()
                yield from (mount_point / path for path in (relative_path, *relative_path.parents))


def _iter_cgroup_mounts(controller: str | None) -> Iterator[tuple[str, Path]]:
    """Yield (root cgroup, mount point) for each mount of the cgroup v1 `controller`, or of cgroup v2 if it is None."""
    for line in _read_text_or_empty(PROC_DIRECTORY / "mountinfo").splitlines():
        _, _, _, root, mount_point, *_, filesystem_type, _, options = line.split(" ")
        is_v1_match = filesystem_type == "cgroup" and controller in options.split(",")
        is_v2_match = filesystem_type == "cgroup2" and not controller
        if is_v1_match or is_v2_match:
            yield root, Path(mount_point)


def _read_text_or_empty(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def _read_fields(path: Path) -> list[str]:
    """Return the whitespace-separated fields of a file, or an empty list if it is unreadable."""
    return _read_text_or_empty(path).split()


def _get_environment_integer(*variable_names: str) -> int:
    """Return the value of the first environment variable that holds a non-negative integer, or 0 if none does."""
    return next((int(value) for name in variable_names if (value := os.environ.get(name, "")).isdigit()), 0)


def _format_bytes(byte_count: float) -> str:
    """Format a size in MiB, or in GiB from 10 GiB upwards."""
    return f"{byte_count / GIB:,.1f} GiB" if byte_count >= 10 * GIB else f"{byte_count / MIB:,.0f} MiB"
