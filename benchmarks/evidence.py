"""Measure the accuracy that SNVs and alleles add, and their cost, for two clones with identical read depth."""

import json
import tempfile
from pathlib import Path

from benchmarks.harness import COPYMIX, measure_command, print_table, run_command

SIMULATE_OPTIONS = ["--cells", 1000, "--bins", 6000, "--clones", 5, "--format", "parquet", "--seed", 82]
CASES = {  # further options of `simulate`, and the option of `fit` that takes the evidence
    "15,000 SNV sites": (["--twin", "snv", "--snvs", 15_000], "--snv"),
    "Alleles in every bin": (["--twin", "mirrored", "--alleles"], "--alleles"),
}


def measure_fit(cohort_directory, fit_directory, *options):
    """Return the `ResourceUsage` and the V-measure of a fit of the simulated cohort."""
    fit_command = [COPYMIX, "fit", cohort_directory / "reads.parquet", "-o", fit_directory, "--force", *options]
    usage = measure_command(*fit_command, repeat_count=1)
    output = run_command(COPYMIX, "evaluate", fit_directory, "--labels", cohort_directory / "labels.tsv", "--json")
    return usage, json.loads(output)["v_measure"]


def measure_case(case_name, simulate_options, evidence_option, work_directory):
    """Return the table row that compares the fits of one cohort without and with its evidence."""
    cohort_directory, fit_directory = work_directory / "cohort", work_directory / "fit"
    run_command(COPYMIX, "simulate", "-o", cohort_directory, *SIMULATE_OPTIONS, *simulate_options)
    if evidence_option == "--snv":
        evidence_path = work_directory / "snv.parquet"
        run_command(COPYMIX, "snv-likelihood", "--counts", cohort_directory / "snv_counts.parquet", "-o", evidence_path)
    else:
        evidence_path = cohort_directory / "alleles.parquet"
    baseline, baseline_v_measure = measure_fit(cohort_directory, fit_directory)
    usage, v_measure = measure_fit(cohort_directory, fit_directory, evidence_option, evidence_path)
    timings = [baseline.seconds, usage.seconds, usage.seconds / baseline.seconds]
    return [case_name, *timings, baseline.peak_mib, usage.peak_mib, baseline_v_measure, v_measure]


def main():
    rows = []
    for case_name, (simulate_options, evidence_option) in CASES.items():
        with tempfile.TemporaryDirectory() as directory:
            rows.append(measure_case(case_name, simulate_options, evidence_option, Path(directory)))
    column_names = ["Evidence", "Without, s", "With, s", "Ratio", "Without, MiB", "With, MiB", "V without", "V with"]
    print_table("Further evidence, for 1,000 cells x 6,000 bins", column_names, rows)


if __name__ == "__main__":
    main()
