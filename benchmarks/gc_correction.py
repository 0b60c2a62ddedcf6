"""Time `copymix gc-correct` against statsmodels' quantile regressions, and compare it with the published tools."""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.harness import COHORTS_DIRECTORY, COPYMIX, measure_command, print_table, run_command
from copymix_cli.preprocess.published.cohort import estimate_published_bias
from copymix_cli.runtime.executor import Executor
from copymix_cli.simulation import SimulationSettings, simulate_cohort
from tests.oracles.modal_regression import fit_modal_curve

CELL_COUNT, BIN_COUNT, READS_PER_CELL = 300, 6206, 4_000_000
STATSMODELS_CELL_COUNT = 3
R_SECONDS_PER_CELL = 0.05  # for R HMMcopy 1.29: quoted, since neither PyPI nor Debian carries it
KEY_COLUMNS = ["cell_id", "chr", "start"]
PUBLISHED_OUTPUTS = {"hmmcopy": ("hmmcopy_corrected.tsv.gz", "cor.gc"), "modal": ("reads.csv.gz", "copy")}  # and column


def benchmark_speed(cohort_directory):
    """Print the milliseconds per cell of each method's regression, of its peer, and of the whole command."""
    size_options = ["--cells", CELL_COUNT, "--bins", BIN_COUNT, "--reads-per-cell", READS_PER_CELL]
    run_command(COPYMIX, "simulate", "-o", cohort_directory, *size_options)
    cohort = simulate_cohort(SimulationSettings(cells=20, bins=BIN_COUNT, reads_per_cell=READS_PER_CELL)).draw_cohort()
    gc = np.nan_to_num(cohort.tracks["gc"], nan=-1)
    statsmodels_seconds = time_function(
        lambda: [fit_modal_curve(reads.astype(float), gc) for reads in cohort.reads[:STATSMODELS_CELL_COUNT]]
    )
    peers = {
        "hmmcopy": ("R HMMcopy (quoted, not run)", R_SECONDS_PER_CELL),
        "modal": ("81 statsmodels regressions", statsmodels_seconds / STATSMODELS_CELL_COUNT),
    }
    rows = [["default", "", "", "", "", *time_gc_correct(cohort_directory)]]
    for method, (peer_name, peer_seconds) in peers.items():
        seconds = time_function(partial(estimate_published_bias, cohort, method, Executor())) / len(cohort.cells)
        command_times = time_gc_correct(cohort_directory, "--method", method)
        rows.append([method, 1000 * seconds, peer_name, 1000 * peer_seconds, peer_seconds / seconds, *command_times])
    print_table(
        f"gc-correct: ms a cell at {BIN_COUNT:,} bins; the command reads {CELL_COUNT} cells as text and writes Parquet",
        ["Method", "Fit, 1 core", "Peer", "Peer's fit", "Times faster", "Command, 1 core", "Command, 2 cores"],
        rows,
    )


def time_function(function):
    """Return the wall time of `function()` in seconds, with one BLAS thread."""
    with threadpool_limits(1):
        start_time = time.perf_counter()
        function()
        return time.perf_counter() - start_time


def time_gc_correct(cohort_directory, *options):
    """Return the command's milliseconds per cell, on one core and on two."""
    output_path = cohort_directory / "out.parquet"
    command = [COPYMIX, "gc-correct", cohort_directory / "reads.tsv", "-o", output_path, "--force", *options]
    usages = [measure_command(*command, "-j", job_count, repeat_count=1) for job_count in (1, 2)]
    return [1000 * usage.seconds / CELL_COUNT for usage in usages]


def benchmark_agreement(work_directory):
    """Print the relative error of `cor_gc` against each published tool's output."""
    rows = []
    for method, (file_name, column_name) in PUBLISHED_OUTPUTS.items():
        input_path, output_path = COHORTS_DIRECTORY / "ov2295_25cells" / file_name, work_directory / f"{method}.parquet"
        run_command(COPYMIX, "gc-correct", input_path, "--method", method, "-o", output_path)
        published = pd.read_csv(input_path, sep="," if ".csv" in file_name else "\t", dtype={"chr": str})
        expected = published.set_index(KEY_COLUMNS)[column_name]
        actual = pd.read_parquet(output_path).astype({"cell_id": str, "chr": str}).set_index(KEY_COLUMNS).cor_gc
        ratio = (actual / expected[expected > 0]).dropna()
        if method == "modal":  # the published pipeline also scales each cell by its ploidy
            ratio /= ratio.groupby("cell_id").transform("median")
        cell_errors = 100 * np.abs(ratio - 1).groupby("cell_id").median()
        rows.append([method, len(cell_errors), float(cell_errors.median()), float(cell_errors.max())])
    print_table(
        "gc-correct: median error of cor_gc against the published tool on OV2295, in percent",
        ["Method", "Cells", "Typical cell", "Worst cell"],
        rows,
    )


def main():
    with tempfile.TemporaryDirectory() as directory:
        benchmark_speed(Path(directory, "cohort"))
        if COHORTS_DIRECTORY:
            benchmark_agreement(Path(directory))
        else:
            print("Set COHORTS to compare with the published tools' output.", file=sys.stderr)


if __name__ == "__main__":
    main()
