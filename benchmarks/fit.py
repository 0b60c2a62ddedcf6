"""Time `fit` from a table on disk to written results, through each interface, against `benchmarks.two_step`."""

import sys
import tempfile
from pathlib import Path

from benchmarks.harness import COPYMIX, measure_command, measure_interleaved, print_table, run_command

SHAPES = [(100, 600, 3), (890, 6206, 9)]  # cells, bins, clones
RESTART_COUNT = 50
API_PROGRAM = (
    "import sys, copymix_cli; "
    f"copymix_cli.fit(sys.argv[1], max_clones=int(sys.argv[2]), restarts={RESTART_COUNT}).cells"
)


def measure_interfaces(cell_count, bin_count, clone_count, work_directory):
    """Return a table row for each way to fit a simulated cohort of the given size."""
    size_options = ["--cells", cell_count, "--bins", bin_count, "--clones", clone_count]
    for table_format in ("tsv", "parquet"):
        run_command(COPYMIX, "simulate", "-o", work_directory / table_format, *size_options, "--format", table_format)
    tsv_path, parquet_path = work_directory / "tsv/reads.tsv", work_directory / "parquet/reads.parquet"
    fit_directory, peer_directory = work_directory / "fit", work_directory / "peer"
    fit_command = [COPYMIX, "fit", "-K", clone_count, "--restarts", RESTART_COUNT, "-o", fit_directory, "--force"]
    peer_command = [sys.executable, "-m", "benchmarks.two_step", tsv_path, clone_count, RESTART_COUNT, peer_directory]
    commands = {
        "The script: k-means, then an HMM for each clone": peer_command,
        "The script with an HMM for each cell too": [*peer_command, "per-cell"],
        "`fit -j 2`": [*fit_command, tsv_path, "-j", 2],
        "`assign`": [COPYMIX, "assign", fit_directory, tsv_path],
        "`fit -j 1`": [*fit_command, tsv_path, "-j", 1],
        "`fit -j 2 --no-per-cell`": [*fit_command, tsv_path, "-j", 2, "--no-per-cell"],
        "`fit -j 2`, from Parquet": [*fit_command, parquet_path, "-j", 2],
        "`copymix_cli.fit`": [sys.executable, "-c", API_PROGRAM, tsv_path, clone_count],
    }
    usages = measure_interleaved(commands.values(), repeat_count=4)
    rows = []
    for name, usage in zip(commands, usages, strict=True):
        speedups = [peer_usage.seconds / usage.seconds for peer_usage in usages[:2]]
        rows.append([f"{cell_count} x {bin_count:,}", name, usage.seconds, *speedups, usage.peak_mib])
    return rows


def benchmark_start_up(work_directory):
    """Print start-up times. An empty numba cache reproduces the first `fit` of an install, which compiles kernels."""
    run_command(COPYMIX, "simulate", "-o", work_directory / "cohort", "--cells", 100, "--bins", 600)
    cache_variable = f"NUMBA_CACHE_DIR={work_directory / 'cache'}"
    fit_command = ["env", cache_variable, COPYMIX, "fit", work_directory / "cohort/reads.tsv"]
    usages = {
        "`import click`": measure_command(sys.executable, "-c", "import click", repeat_count=9),
        "`copymix --help`": measure_command(COPYMIX, "--help", repeat_count=9),
        "The first `fit` of an install, 100 x 600": measure_command(
            *fit_command, "-o", work_directory / "first", repeat_count=0
        ),
        "The second": measure_command(*fit_command, "-o", work_directory / "second", repeat_count=0),
    }
    print_table("Start-up", ["Command", "Seconds"], [[name, usage.seconds] for name, usage in usages.items()])


def main():
    rows = []
    for shape in SHAPES:
        with tempfile.TemporaryDirectory() as directory:
            rows += measure_interfaces(*shape, Path(directory))
    column_names = ["Cells x bins", "Command", "Seconds", "Times the script's speed", "With its cell HMMs", "MiB"]
    print_table(f"Fitting a text table, with {RESTART_COUNT} restarts", column_names, rows)
    with tempfile.TemporaryDirectory() as directory:
        benchmark_start_up(Path(directory))


if __name__ == "__main__":
    main()
