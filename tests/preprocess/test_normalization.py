"""Recovery of simulated GC and mappability bias."""

import numpy as np
from cohorts import GC_CONTENT, repeat_profile, simulate_count_table

from copymix_cli.genome.layout import annotate_bins
from copymix_cli.io.counts.reader import read_cohort_from_frame
from copymix_cli.preprocess.normalization import estimate_covariate_bias
from copymix_cli.runtime.executor import Executor


def compute_bias_error(count_table, true_bias):
    """Return each cell's SD over bins of log(estimated bias / `true_bias`)."""
    cohort = read_cohort_from_frame(count_table)
    estimated_bias = estimate_covariate_bias(cohort, annotate_bins(cohort.bins), Executor())
    return np.log(estimated_bias / true_bias).std(axis=1)


def test_gc_curves_are_recovered_when_copy_number_correlates_with_gc():
    rng, cell_count = np.random.default_rng(0), 30
    is_gained = np.arange(len(GC_CONTENT)) < 60
    gc = np.round(0.4 + 0.1 * is_gained + (GC_CONTENT - 0.45) / 2, 4)
    mappability = rng.uniform(0.7, 1, len(GC_CONTENT)).round(4)
    bias = mappability * np.exp(np.outer(rng.normal(0, 3, cell_count), gc - 0.42))
    count_table = simulate_count_table({"a": np.where(is_gained, 4, 2) * bias}, reads_per_copy=2000)
    count_table = count_table.assign(gc=np.tile(gc, cell_count), map=np.tile(mappability, cell_count))
    assert compute_bias_error(count_table, bias).max() < 0.02  # a genome-wide regression has an error of 0.25


def test_gc_curve_of_shallow_cell_is_shrunk_to_cohort_mean():
    bias, deep_cell_count = np.exp(3 * (GC_CONTENT - 0.45)), 30
    profiles = {"deep": repeat_profile(100 * bias, deep_cell_count), "shallow": repeat_profile(bias / 2, 10)}
    errors = compute_bias_error(simulate_count_table(profiles, reads_per_copy=1), bias)
    assert errors[deep_cell_count:].mean() < 0.05  # without shrinkage, a cell's 120 reads give about 0.15
