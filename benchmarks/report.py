"""Measure the time, memory and file size of `copymix report`, relative to the fit that it shows."""

import tempfile
from pathlib import Path

from benchmarks.harness import COPYMIX, measure_command, print_table, run_command

SHAPES = [(1000, 6000), (20_000, 500), (50_000, 500)]  # cells, bins
MAX_REPEATED_CELL_COUNT = 1000  # larger cohorts are slow enough to measure once
COLUMN_NAMES = ["Cells", "Bins", "Fit, s", "Report, s", "Report / fit", "Report, MiB", "Page, MB", "Heatmap PNG, s"]


def measure_report(cell_count, bin_count, work_directory):
    """Return the table row for a simulated cohort of the given size."""
    cohort_directory, fit_directory, page_path = (work_directory / name for name in ("cohort", "fit", "report.html"))
    simulate_options = ["--cells", cell_count, "--bins", bin_count, "--clones", 8, "--bad-cells", 0.05]
    run_command(COPYMIX, "simulate", *simulate_options, "--format", "parquet", "-o", cohort_directory)
    reads_path = cohort_directory / "reads.parquet"
    repeat_count = 2 if cell_count <= MAX_REPEATED_CELL_COUNT else 0
    fit = measure_command(COPYMIX, "fit", reads_path, "-o", fit_directory, "--force", repeat_count=repeat_count)
    page = measure_command(COPYMIX, "report", fit_directory, "-o", page_path, "--force", repeat_count=repeat_count)
    heatmap = measure_command(COPYMIX, "report", fit_directory, "-o", work_directory / "heatmap.png", repeat_count=0)
    timings, page_megabytes = [fit.seconds, page.seconds, page.seconds / fit.seconds], page_path.stat().st_size / 1e6
    return [f"{cell_count:,}", f"{bin_count:,}", *timings, page.peak_mib, page_megabytes, heatmap.seconds]


def main():
    rows = []
    for cell_count, bin_count in SHAPES:
        with tempfile.TemporaryDirectory() as directory:
            rows.append(measure_report(cell_count, bin_count, Path(directory)))
    print_table("Report", COLUMN_NAMES, rows)


if __name__ == "__main__":
    main()
