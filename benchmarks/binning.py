"""Time `copymix bin` and `copymix split` against a `samtools view` that only reads or only copies the same file."""

import resource
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.barcoded_bam import READ_COUNT, write_barcoded_bam
from benchmarks.harness import COPYMIX, measure_interleaved, print_table, run_command

BAM_REPEAT_COUNT = 10  # concatenated, so that start-up time matters as little as it does with a real library
SIMULATE_OPTIONS = ["--cells", 200, "--bins", 2000, "--clones", 4, "--reads-per-cell", 30_000, "--seed", 83]


def measure_binning(input_name, alignments_path, job_count, samtools_thread_count, table_path):
    """Return the table row for one input, after checking that copymix and samtools count the same reads.

    `samtools_thread_count` excludes the main thread of samtools, which mostly waits when there are others.
    """
    samtools_command = ["samtools", "view", "-c", "-@", samtools_thread_count, alignments_path]
    bin_command = [COPYMIX, "bin", alignments_path, "--cell-tag", "CB", "-o", table_path, "--force", "-j", job_count]
    samtools, copymix = measure_interleaved([samtools_command, bin_command], repeat_count=2)
    binned_count = pd.read_parquet(table_path).reads.sum()
    expected_count = int(run_command("samtools", "view", "-c", "-F", "0xF04", "-q", 20, alignments_path))
    if binned_count != expected_count:
        raise SystemExit(f"{alignments_path}: copymix counted {binned_count} reads, and samtools {expected_count}")
    timings = [copymix.seconds, samtools.seconds, copymix.seconds / samtools.seconds]
    return [input_name, job_count, max(1, samtools_thread_count), *timings, copymix.peak_mib]


def measure_cpu_seconds(*command):
    """Return the user plus system CPU time of `command`."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run_command(*command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure_splitting(layout, cohort_directory, table_path):
    """Bin and fit a simulated cohort, and return the table row for splitting its BAMs by clone."""
    inputs = (
        [cohort_directory / "cells.bam", "--cell-tag", "CB"] if layout == "barcoded" else [cohort_directory / "bams"]
    )
    reference_path, fit_directory = cohort_directory / "reference.fa", cohort_directory / "fit"
    run_command(
        COPYMIX, "bin", *inputs, "--bin-size", "10kb", "--reference", reference_path, "-o", table_path, "--force"
    )
    run_command(COPYMIX, "fit", table_path, "-o", fit_directory)
    samtools_seconds = sum(
        measure_cpu_seconds("samtools", "view", "-b", "-o", cohort_directory / "copy", bam_path)
        for bam_path in sorted(cohort_directory.rglob("*.bam"))
    )
    seconds = measure_cpu_seconds(COPYMIX, "split", *inputs, "--fit", fit_directory, "-o", cohort_directory / "clones")
    return [layout, seconds, samtools_seconds, seconds / samtools_seconds]


def main():
    with tempfile.TemporaryDirectory() as directory:
        bam_path, large_bam_path, cram_path, table_path = (
            Path(directory, name) for name in ("x.bam", "large.bam", "x.cram", "bins.parquet")
        )
        write_barcoded_bam(bam_path)
        run_command("samtools", "cat", "-o", large_bam_path, *[bam_path] * BAM_REPEAT_COUNT)
        rows = [
            measure_binning(f"BAM, {BAM_REPEAT_COUNT * READ_COUNT:,} reads", large_bam_path, 1, 0, table_path),
            measure_binning(f"BAM, {READ_COUNT:,} reads", bam_path, 1, 0, table_path),
            measure_binning(f"BAM, {READ_COUNT:,} reads", bam_path, 2, 2, table_path),
        ]
        large_bam_path.unlink()
        cohort_directories = {layout: Path(directory, layout) for layout in ("barcoded", "per-cell")}
        for layout, cohort_directory in cohort_directories.items():
            run_command(COPYMIX, "simulate", "-o", cohort_directory, *SIMULATE_OPTIONS, "--bams", layout)
        reference_path, cells_path = (cohort_directories["barcoded"] / name for name in ("reference.fa", "cells.bam"))
        run_command("samtools", "view", "-CT", reference_path, "--write-index", "-o", cram_path, cells_path)
        rows.append(measure_binning("CRAM of the simulated cohort", cram_path, 2, 0, table_path))
        column_names = ["Input", "Cores", "samtools' cores", "Seconds", "samtools, s", "Ratio", "MiB"]
        print_table("Binning at 500 kb, beside samtools view -c", column_names, rows)
        rows = [measure_splitting(layout, path, table_path) for layout, path in cohort_directories.items()]
        print_table("Splitting, beside samtools view -b", ["Layout", "CPU seconds", "samtools", "Ratio"], rows)


if __name__ == "__main__":
    main()
