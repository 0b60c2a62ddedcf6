"""Benchmark cohorts that are hard to cluster. A true group may be reported as a clone or as a subclone."""

import numpy as np
from sklearn.metrics import v_measure_score

from benchmarks.accuracy.nested import add_nested_subclones
from benchmarks.accuracy.peers import PEER_NAMES, cluster_with_peers, compute_corrected_reads
from benchmarks.accuracy.trials import fit_simulation
from benchmarks.groups import compute_best_f1, count_false_groups, get_label_groups, get_reported_groups
from benchmarks.harness import print_table
from copymix_cli.simulation import SimulationSettings, simulate_cohort

NESTED_SETTINGS = {"cells": 500, "bins": 3000, "clones": 3, "private_events": 2}
COHORTS = {
    "Six nested subclones of 6 to 40 cells": NESTED_SETTINGS,
    "The same at 30,000 reads a cell": NESTED_SETTINGS | {"reads_per_cell": 30_000},
    "Twelve private events a cell": {"clones": 6, "private_events": 12, "difference": 0.05},
    "Forty clones in 600 cells": {"cells": 600, "clones": 40, "difference": 0.04, "private_events": 2},
    "A late doubling": {"doubling": "subclone", "difference": 0.03, "private_events": 2, "reads_per_cell": 50_000},
    "Clones that differ in 1% of the genome": {"bins": 3000, "clones": 6, "difference": 0.01, "private_events": 2},
    "1,500 reads a cell": {"cells": 500, "reads_per_cell": 1500, "doubling": "none"},
    "5,000 reads a cell, doubled": {"cells": 500, "reads_per_cell": 5000, "doubling": "trunk"},
}
REPLICATE_COUNT = 2  # of each cohort
PLOIDY_RELATIVE_TOLERANCE = 0.1


def benchmark_hard_cohorts(work_directory, seeds):
    """Print three tables of means over replicates: what copymix reports, and each method's F1 and V-measure."""
    summary_rows, f1_rows, v_measure_rows = [], [], []
    for name, settings in COHORTS.items():
        results = [_score_trial(_run_trial(work_directory, next(seeds), settings)) for _ in range(REPLICATE_COUNT)]
        summary, f1_scores, v_measures = (np.mean(values, axis=0).tolist() for values in zip(*results, strict=True))
        summary_rows.append([name, *summary])
        f1_rows.append([name, *f1_scores])
        v_measure_rows.append([name, *v_measures])
    print_table(
        f"Hard cases: what copymix reports, as the mean of {REPLICATE_COUNT} cohorts",
        ["Cohort", "True groups", "Clones", "Subclones", "False groups", "Right ploidy", "Cells' own calls"],
        summary_rows,
    )
    column_names = ["Cohort", "copymix", *PEER_NAMES]
    print_table("Hard cases: F1 of the true groups", column_names, f1_rows)
    print_table("Hard cases: V-measure", column_names, v_measure_rows)


def _run_trial(work_directory, seed, settings):
    """Simulate and fit a cohort. It gets nested subclones if `settings` include NESTED_SETTINGS."""
    simulation = simulate_cohort(SimulationSettings(seed=seed, **settings))
    if NESTED_SETTINGS.items() <= settings.items():
        simulation = add_nested_subclones(simulation)
    return fit_simulation(work_directory, simulation)


def _score_trial(trial):
    """Return a table row: the fit's counts and accuracies, then the F1 and V-measure of copymix and each peer tool."""
    fit, simulation, labels = trial.fit, trial.simulation, trial.labels
    true_groups = [((labels == name) | labels.str.startswith(f"{name}.")).to_numpy() for name in np.unique(labels)]
    true_clades = [
        labels.str.partition(".")[0].isin(node.get_leaf_names()).to_numpy()
        for node in simulation.clones.trunk.iter_preorder()
    ]
    reported_groups = get_reported_groups(fit)
    is_autosomal = ~np.isin(simulation.genome.bins.contig, ["X", "Y"])
    ploidy_error = np.abs(fit.cells.ploidy / simulation.draw_cell_states()[:, is_autosomal].mean(axis=1) - 1)
    summary = [
        len(true_groups),
        len(fit.clones),
        len(reported_groups) - len(fit.clones),
        count_false_groups(reported_groups, true_groups + true_clades),
        (ploidy_error.dropna() < PLOIDY_RELATIVE_TOLERANCE).mean(),
        trial.metrics["equal_cell_calls"],
    ]
    peer_labels = cluster_with_peers(compute_corrected_reads(trial.directory / "reads.parquet"), len(true_groups))
    f1_scores = [
        _compute_mean_f1(true_groups, get_label_groups(labels), groups)
        for groups in (reported_groups, *map(get_label_groups, peer_labels))
    ]
    v_measures = [v_measure_score(labels, predicted) for predicted in (fit.cells.subclone.fillna(""), *peer_labels)]
    return summary, f1_scores, v_measures


def _compute_mean_f1(groups_with_descendants, groups_without_descendants, predicted_groups):
    """Return the mean over the true groups of their best F1, with or without their descendants' cells.

    Both count, because a flat clustering can recover only the second.
    """
    pairs = zip(groups_with_descendants, groups_without_descendants, strict=True)
    return np.mean([max(compute_best_f1(group, predicted_groups) for group in pair) for pair in pairs])
