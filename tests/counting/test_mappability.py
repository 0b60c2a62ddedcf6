"""Mappability estimates from simulated counts of reads that pass and fail the MAPQ filter."""

import numpy as np
import pytest

from copymix_cli.counting.binning import create_fixed_width_bins
from copymix_cli.counting.mappability import add_estimated_mappability

BINS = create_fixed_width_bins({"1": 2000 * 1000}, 1000)
BASELINE_MAPPABILITY = np.full(len(BINS), 0.95)


def simulate_and_estimate(true_mappability, reads_per_bin, relative_copy_number=1):
    """Return the estimate from Poisson counts. Multi-mapped reads come from any locus, so they ignore copy number."""
    rng = np.random.default_rng(0)
    passed_counts = rng.poisson(reads_per_bin * (true_mappability * relative_copy_number)).astype(float)
    failed_counts = rng.poisson(reads_per_bin * (1 - true_mappability)).astype(float)
    return add_estimated_mappability({}, BINS, passed_counts, failed_counts)["map"]


def test_high_depth_recovers_the_true_mappability():
    true_mappability = np.random.default_rng(1).beta(4, 0.4, len(BINS))
    true_mappability[:20] = np.linspace(0, 0.5, 20)
    assert simulate_and_estimate(true_mappability, 50_000) == pytest.approx(true_mappability, abs=0.015)


@pytest.mark.parametrize("reads_per_bin", [0.3, 3, 30, 300])
def test_shrinkage_removes_sampling_noise_at_low_depth(reads_per_bin):
    estimate = simulate_and_estimate(BASELINE_MAPPABILITY, reads_per_bin)
    assert estimate.std() < 0.1 / np.sqrt(reads_per_bin) / 2
    assert (estimate < 0.5).mean() < 0.001


def test_unmappable_bins_are_detected_at_low_depth():
    true_mappability = np.where(np.arange(len(BINS)) < 10, 0.03, BASELINE_MAPPABILITY)
    assert np.flatnonzero(simulate_and_estimate(true_mappability, 20) < 0.5).tolist() == list(range(10))


def test_estimate_is_independent_of_copy_number():
    relative_copy_number = np.r_[0, 0, 0.5, 20, np.ones(len(BINS) - 4)]
    assert simulate_and_estimate(BASELINE_MAPPABILITY, 5000, relative_copy_number)[:4] == pytest.approx(1, abs=0.03)


def test_uncovered_bin_is_unmappable_only_in_an_assembly_gap():
    relative_depth = np.r_[0, 0, np.ones(len(BINS) - 2)]
    gc = np.r_[np.nan, np.full(len(BINS) - 1, 0.4)]
    tracks = add_estimated_mappability({"gc": gc}, BINS, 950 * relative_depth, 50 * relative_depth)
    assert tracks["map"][:3].tolist() == [0, 1, 1]
