"""Benchmark cell QC and single-cell copy-number calls."""

import numpy as np
import pandas as pd

from benchmarks.accuracy.peers import compute_corrected_reads, decode_cell_states
from benchmarks.accuracy.trials import run_simulated_trial
from benchmarks.harness import print_table
from copymix_cli.io.ground_truth import project_segments_to_bins

BAD_CELL_COHORTS = [
    {},
    {"bins": 3000, "doubling": "subclone", "batches": 2},
    {"normal_cells": 0.2, "reads_per_cell": 50_000},
]
LOW_COVERAGE_SETTINGS = {"cells": 200, "reads_per_cell": 10_000, "private_events": 1}


def benchmark_bad_cells(work_directory, seeds):
    """Print, for each expected status, the fraction of cells that the fit excludes and that get that status."""
    tables = []
    for settings in BAD_CELL_COHORTS:
        trial = run_simulated_trial(work_directory, next(seeds), {"cells": 500, "bad_cells": 0.15, **settings})
        tables.append(trial.fit.cells.assign(expected_status=trial.simulation.cells.kind))
    all_cells = pd.concat(tables).replace({"expected_status": {"good": "assigned"}})
    rows = [
        [status, len(cells), float((cells.status != "assigned").mean()), float((cells.status == status).mean())]
        for status, cells in all_cells.groupby("expected_status")
    ]
    print_table(
        f"Bad cells in {len(BAD_CELL_COHORTS)} simulated cohorts",
        ["Status due", "Cells", "Share set aside", "Share with that status"],
        rows,
    )


def benchmark_private_events(work_directory, seeds):
    """Print the error rates of the fit's single-cell calls and of a per-cell HMM, overall and in private events."""
    rows = []
    for doubling, tumour_name in (("none", "near diploid"), ("trunk", "doubled")):
        trial = run_simulated_trial(work_directory, next(seeds), LOW_COVERAGE_SETTINGS | {"doubling": doubling})
        simulation, reads = trial.simulation, compute_corrected_reads(trial.directory / "reads.parquet")
        is_unmasked = np.isfinite(reads).all(axis=0)
        bins = simulation.genome.bins[is_unmasked]
        calls = project_segments_to_bins(trial.fit.tables["cell_segments"], "cell_id", bins)
        cell_indices = np.searchsorted(simulation.cells.names, calls.names)
        true_states = simulation.draw_cell_states()[cell_indices][:, is_unmasked]
        clone_states = simulation.clones.states[simulation.cells.clone_index[cell_indices]][:, is_unmasked]
        contig_sizes = np.diff(np.flatnonzero(bins.is_contig_start), append=len(bins))
        hmm_calls = [
            decode_cell_states(cell_reads, cell_states.mean(), contig_sizes)
            for cell_reads, cell_states in zip(reads[cell_indices][:, is_unmasked], true_states, strict=True)
        ]
        error_masks = [calls.matrix != true_states, np.array(hmm_calls) != true_states]
        is_private = true_states != clone_states
        overall_errors = [float(100 * is_wrong.mean()) for is_wrong in error_masks]
        private_errors = [float(100 * is_wrong[is_private].mean()) for is_wrong in error_masks]
        rows.append([tumour_name, len(cell_indices), *overall_errors, *private_errors])
    print_table(
        "Wrong calls in single cells at 10,000 reads a cell, in percent; the HMM is told each cell's ploidy",
        ["Tumour", "Cells", "fit", "HMM alone", "fit, within private events", "HMM, within them"],
        rows,
    )
