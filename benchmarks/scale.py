"""Measure the time and memory of `fit` with default options, from Parquet, as cells and bins grow."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
from sklearn.metrics import v_measure_score

from benchmarks.groups import compute_best_f1, get_reported_groups
from benchmarks.harness import COPYMIX, measure_command, print_table, run_command
from copymix_cli.io.fit_directory import read_fit

# Cells, bins, and cells in the rare clone.
SHAPES = [(1000, 6000, 10), (10_000, 6000, 20), (100_000, 6000, 50), (300, 150_000, 10)]
SPEEDUP_SHAPE = SHAPES[1]  # is also fitted on one core, and given to `assign`
MIN_UNREPEATED_VALUE_COUNT = 10**8  # cells times bins; such a fit is slow enough to measure once


def measure_fit(work_directory, job_count, output_name="fit", repeat_count=1):
    """Return the `ResourceUsage` of a fit of the cohort in `work_directory`."""
    reads_path, fit_directory = work_directory / "cohort/reads.parquet", work_directory / output_name
    command = [COPYMIX, "fit", reads_path, "-o", fit_directory, "--force", "-j", job_count]
    return measure_command(*command, repeat_count=repeat_count)


def measure_shape(cell_count, bin_count, rare_cell_count, work_directory):
    """Simulate and fit one cohort, and return its table row and the fit's `ResourceUsage`."""
    cohort_directory = work_directory / "cohort"
    options = ["--cells", cell_count, "--bins", bin_count, "--clones", 6, "--fraction", rare_cell_count / cell_count]
    run_command(COPYMIX, "simulate", "-o", cohort_directory, *options, "--format", "parquet", "--seed", 81)
    usage = measure_fit(work_directory, 2, repeat_count=int(cell_count * bin_count < MIN_UNREPEATED_VALUE_COUNT))
    fit, true_labels = read_fit(work_directory / "fit"), pd.read_csv(cohort_directory / "labels.tsv", sep="\t").clone
    rare_clone_f1 = compute_best_f1((true_labels == "A").to_numpy(), get_reported_groups(fit))
    v_measure = float(v_measure_score(true_labels, fit.cells.clone.fillna("")))
    rare_clone_size = f"{rare_cell_count} cells, {100 * rare_cell_count / cell_count:.2g}%"
    return [f"{cell_count:,}", f"{bin_count:,}", *usage, v_measure, rare_clone_size, rare_clone_f1], usage


def measure_parallel_speedup(work_directory, two_core_seconds):
    """Return the table row for the speedup from a second core, and for `assign`.

    The throughput of two concurrent one-core fits is the upper bound of that speedup on the machine.
    """
    one_core_seconds = measure_fit(work_directory, 1).seconds
    with ThreadPoolExecutor(2) as executor:
        concurrent_seconds = max(executor.map(lambda name: measure_fit(work_directory, 1, name).seconds, ("a", "b")))
    assign_usage = measure_command(
        COPYMIX, "assign", work_directory / "fit", work_directory / "cohort/reads.parquet", "-j", 2, repeat_count=0
    )
    speedup, max_speedup = one_core_seconds / two_core_seconds, 2 * one_core_seconds / concurrent_seconds
    return [one_core_seconds, two_core_seconds, speedup, max_speedup, *assign_usage]


def main():
    rows, speedup_rows = [], []
    for shape in SHAPES:
        with tempfile.TemporaryDirectory() as directory:
            row, usage = measure_shape(*shape, Path(directory))
            rows.append(row)
            if shape == SPEEDUP_SHAPE:
                speedup_rows.append(measure_parallel_speedup(Path(directory), usage.seconds))
    print_table("Scale, on two cores", ["Cells", "Bins", "Seconds", "MiB", "V-measure", "Rare group", "Its F1"], rows)
    column_names = ["`fit -j 1`, s", "`fit -j 2`, s", "Gain", "The most possible", "`assign -j 2`, s", "`assign`, MiB"]
    print_table(f"The second core, at {SPEEDUP_SHAPE[0]:,} cells", column_names, speedup_rows)


if __name__ == "__main__":
    main()
