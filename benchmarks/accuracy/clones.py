"""Benchmark the clones and their copy numbers on varied cohorts, and the calibration of the reported probabilities."""

import numpy as np
import pandas as pd
from sklearn.metrics import v_measure_score

from benchmarks.accuracy.peers import PEER_NAMES, cluster_with_peers, compute_corrected_reads
from benchmarks.accuracy.trials import run_cnasim_trial, run_simulated_trial
from benchmarks.harness import print_table

COHORTS = {
    "Default": {},
    "One clone": {"clones": 1},
    "A clone of 1% of 1,000 cells": {"cells": 1000, "fractions": (0.01,)},
    "Ten clones, 6,000 bins": {"cells": 500, "bins": 6000, "clones": 10},
    "Three batches, strong GC bias": {"batches": 3, "gc_bias": 2},
    "Doubled subclone, male normal cells": {"doubling": "subclone", "normal_cells": 0.2, "sex": "male"},
    "30 cells": {"cells": 30, "clones": 3},
    "Four private events a cell": {"private_events": 4},
    "Noisy (overdispersion 0.3)": {"overdispersion": 0.3},
    "10,000 reads a cell": {"reads_per_cell": 10_000},
    "3,000 reads a cell": {"reads_per_cell": 3000},
}
CNASIM_COHORTS = {"CNAsim": (), "CNAsim, doubled": ("--WGD",)}
LOW_SIGNAL_COHORTS = [  # their posteriors are uncertain, which is where calibration matters
    {"cells": 500, "reads_per_cell": 2500, "doubling": "trunk"},
    {"cells": 500, "reads_per_cell": 2500, "difference": 0.04},
    {"cells": 40, "reads_per_cell": 5000},
    {"cells": 300, "bins": 200, "overdispersion": 0.4},
]
PROBABILITY_INTERVALS = {  # half-open
    "under 0.9": (0, 0.9),
    "0.9 to 0.99": (0.9, 0.99),
    "0.99 or more": (0.99, np.inf),
    "all of 0.9 or more": (0.9, np.inf),
}


def benchmark_clustering(work_directory, seeds):
    """Print the accuracy on COHORTS and CNASIM_COHORTS, and return the trials of COHORTS."""
    cnasim_trials = {
        name: run_cnasim_trial(work_directory, next(seeds), *options) for name, options in CNASIM_COHORTS.items()
    }
    trials = {name: run_simulated_trial(work_directory, next(seeds), settings) for name, settings in COHORTS.items()}
    rows = [_score_trial(name, trial) for name, trial in (trials | cnasim_trials).items()]
    # With a single true clone, the V-measure is 0 as soon as one cell is in another cluster.
    mean_v_measures = np.mean([row[4:] for row in rows if row[0] != "One clone"], axis=0).tolist()
    print_table(
        "Accuracy with no options: the share of true calls, and each method's V-measure",
        ["Cohort", "Clones", "Unassigned", "Calls", "copymix", *PEER_NAMES],
        [*rows, ["Mean, apart from one clone", "", "", "", *mean_v_measures]],
    )
    return list(trials.values())


def _score_trial(cohort_name, trial):
    """Return the table row of one trial, which ends with the V-measures of copymix and of each peer."""
    metrics = trial.metrics
    if trial.simulation:
        reads = compute_corrected_reads(trial.directory / "reads.parquet")
    else:  # CNAsim has no GC bias
        reads = np.array(trial.fit.reads, float)
    peer_labels = cluster_with_peers(reads, metrics["labels_clones"])
    v_measures = [metrics["v_measure"], *(float(v_measure_score(trial.labels, labels)) for labels in peer_labels)]
    clone_counts = f"{metrics['clones']} of {metrics['labels_clones']}"
    return [cohort_name, clone_counts, metrics["unassigned"], metrics["equal_calls"], *v_measures]


def benchmark_calibration(work_directory, seeds, trials):
    """Print the mean reported probability and the observed accuracy in each of PROBABILITY_INTERVALS.

    The data are `trials` and LOW_SIGNAL_COHORTS. Each fitted clone is matched with its cells' modal true clone.
    """
    trials = [*trials, *(run_simulated_trial(work_directory, next(seeds), settings) for settings in LOW_SIGNAL_COHORTS)]
    assignment_tables, call_tables = [], []
    for trial in trials:
        fit, clones = trial.fit, trial.simulation.clones
        true_by_fitted = pd.crosstab(fit.cells.clone, trial.labels).idxmax(axis=1)
        cells = fit.cells[fit.cells.status == "assigned"]
        assignment_tables.append(cells.assign(is_correct=cells.clone.map(true_by_fitted) == trial.labels[cells.index]))
        true_states = [clones.states[clones.names == true_by_fitted[clone]][0] for clone in fit.clones.clone]
        calls = fit.profiles.assign(is_correct=fit.profiles.state == np.ravel(true_states))
        call_tables.append(calls.dropna(subset="state"))
    rows = []
    for prediction_type, tables in (("Assignments", assignment_tables), ("Calls", call_tables)):
        predictions = pd.concat([table[["probability", "is_correct"]] for table in tables])
        for interval_name, (low, high) in PROBABILITY_INTERVALS.items():
            selected = predictions[predictions.probability.between(low, high, "left")]
            means = [f"{mean:.4f}" for mean in selected.astype(float).mean()]
            rows.append([prediction_type, interval_name, len(selected), *means])
    print_table(
        "Calibration, over our own cohorts above and four with little signal",
        ["Claim", "Reported probability", "Claims", "Mean reported", "Share right"],
        rows,
    )
