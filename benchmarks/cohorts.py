"""Compare fits with the published results of real cohorts, in the directory that the variable COHORTS names."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import v_measure_score
from threadpoolctl import threadpool_limits

from benchmarks.accuracy.peers import PEER_NAMES, cluster_with_peers, compute_corrected_reads
from benchmarks.groups import compute_best_f1, get_label_groups, get_reported_groups
from benchmarks.harness import COHORTS_DIRECTORY, COPYMIX, print_table, run_command
from copymix_cli.io.fit_directory import read_fit

# Each cohort, and the fraction of its reads that downsampling keeps.
CASES = [("ov2295", 1), ("ov2295", 0.002), ("t10", 1), ("t10", 0.01), ("p2", 1)]
DISTINCT_CLONES = ["A", "B", "E", "F", "I"]  # of ov2295: those that differ clearly from all the others
RARE_CLONE_CELL_COUNT = 10
FACS_PLOIDY = {"tn2": 3.03, "tn4": 3.81, "tn5": 2.65, "mb231": 2.41}  # Minussi et al. 2021
PLOIDY_RELATIVE_TOLERANCE = 0.15


def read_cohort_table(cohort_name, file_name):
    return pd.read_csv(COHORTS_DIRECTORY / cohort_name / file_name, sep="\t", dtype={"chr": str})


def run_fit(reads_path, work_directory, *options):
    """Fit `reads_path` into `work_directory`/fit, and return the `Fit`."""
    run_command(COPYMIX, "fit", reads_path, "-o", work_directory / "fit", "--force", "-j", 1, *options)
    return read_fit(work_directory / "fit")


def run_evaluate(cohort_directory, work_directory):
    """Return the metrics of the fit in `work_directory`, against the cohort's states and any labels that it has."""
    options = ["--states", cohort_directory / "states.tsv.gz"]
    if (cohort_directory / "labels.tsv").exists():
        options += ["--labels", cohort_directory / "labels.tsv"]
    return json.loads(run_command(COPYMIX, "evaluate", work_directory / "fit", *options, "--json"))


def compute_peer_labels(work_directory, true_labels):
    """Return each peer method's labels for `work_directory`/reads.parquet."""
    return cluster_with_peers(compute_corrected_reads(work_directory / "reads.parquet"), true_labels.nunique())


def benchmark_published_agreement(work_directory):
    """Print the concordance with the published calls, and the V-measure against the published clones, of CASES."""
    call_rows, clone_rows = [], []
    for cohort_name, read_fraction in CASES:
        table = read_cohort_table(cohort_name, "reads.tsv.gz")
        table["reads"] = np.random.default_rng(0).binomial(table.reads, read_fraction)
        table.to_parquet(work_directory / "reads.parquet")
        fit = run_fit(work_directory / "reads.parquet", work_directory)
        metrics = run_evaluate(COHORTS_DIRECTORY / cohort_name, work_directory)
        case = [cohort_name, float(fit.cells.reads.median())]
        counts = [len(fit.cells), metrics["unassigned"], len(fit.clones), len(fit.subclones) - len(fit.clones)]
        call_rows.append([*case, *counts, metrics["equal_calls"], metrics["equal_cell_calls"]])
        if "v_measure" in metrics:
            true_labels = read_cohort_table(cohort_name, "labels.tsv").set_index("cell_id").clone[fit.cells.cell_id]
            peer_v_measures = [
                float(v_measure_score(true_labels.fillna(""), labels))
                for labels in compute_peer_labels(work_directory, true_labels)
            ]
            clone_rows.append([*case, metrics["v_measure"], *peer_v_measures])
    case_columns = ["Cohort", "Reads a cell"]
    call_columns = [*case_columns, "Cells", "Set aside", "Clones", "Subclones", "Clones' calls", "Cells' own calls"]
    print_table("Real cohorts with no options: calls that equal the published ones", call_columns, call_rows)
    print_table("V-measure against the published clones", [*case_columns, "copymix", *PEER_NAMES], clone_rows)


def score_rare_clone(clone_name, work_directory):
    """Reduce one published clone of ov2295 to RARE_CLONE_CELL_COUNT cells, and return each method's best F1 for it."""
    table, labels = read_cohort_table("ov2295", "reads.tsv.gz"), read_cohort_table("ov2295", "labels.tsv")
    clone_cells = labels.cell_id[labels.clone == clone_name]
    sampled_cells = clone_cells.sample(RARE_CLONE_CELL_COUNT, random_state=0)
    table[~table.cell_id.isin(set(clone_cells) - set(sampled_cells))].to_parquet(work_directory / "reads.parquet")
    fit = run_fit(work_directory / "reads.parquet", work_directory)
    is_sampled = fit.cells.cell_id.isin(sampled_cells).to_numpy()
    peer_groups = map(get_label_groups, compute_peer_labels(work_directory, labels.clone))
    return [clone_name, *(compute_best_f1(is_sampled, groups) for groups in (get_reported_groups(fit), *peer_groups))]


def score_ploidy(sample_name, work_directory):
    """Return the table row that compares the fitted ploidy of a sample's cells with its FACS ploidy."""
    ploidy = run_fit(COHORTS_DIRECTORY / "act" / f"{sample_name}.parquet", work_directory).cells.ploidy
    facs_ploidy = FACS_PLOIDY[sample_name]
    is_correct = (ploidy / facs_ploidy - 1).abs() < PLOIDY_RELATIVE_TOLERANCE
    return [sample_name, len(ploidy), ploidy.count(), facs_ploidy, float(ploidy.median()), float(is_correct.mean())]


def benchmark_paper_simulations(work_directory):
    """Print the worst metrics of `--model paper` over the simulated cohorts of the CopyMix paper."""
    results = []
    for cohort_directory in sorted((COHORTS_DIRECTORY / "paper").iterdir()):
        run_fit(cohort_directory / "reads.tsv.gz", work_directory, "--model", "paper", "-K", 8, "--reads-per-copy", 10)
        results.append(run_evaluate(cohort_directory, work_directory))
    minima = [float(min(metrics[name] for metrics in results)) for name in ("v_measure", "equal_calls")]
    column_names = ["Configurations", "Worst V-measure", "Worst equal calls"]
    print_table("The paper's simulations", column_names, [[len(results), *minima]])


def main():
    if COHORTS_DIRECTORY is None:
        print("\nSet COHORTS to a directory of real cohorts to score them too; see docs/benchmarks.md.")
        return
    with tempfile.TemporaryDirectory() as directory, threadpool_limits(1):
        work_directory = Path(directory)
        benchmark_published_agreement(work_directory)
        rows = [score_rare_clone(clone_name, work_directory) for clone_name in DISTINCT_CLONES]
        rows.append(["Mean", *np.mean([row[1:] for row in rows], axis=0).tolist()])
        print_table("F1 for ten cells of a published clone", ["Clone", "copymix", *PEER_NAMES], rows)
        rows = [score_ploidy(sample_name, work_directory) for sample_name in FACS_PLOIDY]
        accuracy_column = f"Within {PLOIDY_RELATIVE_TOLERANCE:.0%} of FACS"
        column_names = ["Sample", "Cells", "With a ploidy", "FACS", "Median found", accuracy_column]
        print_table("Each cell's ploidy", column_names, rows)
        benchmark_paper_simulations(work_directory)


if __name__ == "__main__":
    main()
