"""Cells with many events of their own are neither normal nor noisy."""

import numpy as np
from cohorts import get_cells, get_clone, get_statuses, repeat_profile, run_fit
from human_cohorts import GENOME_1MB, GENOME_5MB


def test_a_clone_of_unrelated_aneuploid_cells_is_not_normal():
    germline = GENOME_5MB.make_profile()
    groups = {"a": GENOME_5MB.simulate_private_events(germline, 40, 2), "n": repeat_profile(germline, 5)}
    result = run_fit(GENOME_5MB.simulate_count_table(groups))
    assert not result.clones.normal.any()
    assert not get_cells(result, "a").normal.any()
    assert get_cells(result, "n").normal.all()


def test_a_minority_of_aneuploid_cells_leaves_a_clone_normal():
    germline = GENOME_5MB.make_profile()
    groups = {"a": GENOME_5MB.simulate_private_events(germline, 10, 2), "n": repeat_profile(germline, 30)}
    assert get_clone(run_fit(GENOME_5MB.simulate_count_table(groups)), "n").normal


def test_clean_cells_with_many_large_events_are_outliers_and_biased_cells_are_noisy():
    rng, germline = np.random.default_rng(0), GENOME_1MB.make_profile()
    rearranged = repeat_profile(germline, 4)
    for cell in rearranged:
        for start in rng.integers(2800, size=30):
            cell[start : start + rng.integers(8, 40)] += rng.choice([1, 2, 3, 5])
    waves = [np.convolve(rng.normal(size=len(germline)), np.ones(40) / 40**0.5, "same") for _ in range(4)]
    groups = {"n": repeat_profile(germline, 20), "r": rearranged, "w": germline * np.exp(0.4 * np.array(waves))}
    result = run_fit(GENOME_1MB.simulate_count_table(groups, 500_000))
    assert get_statuses(result, "r") == ["outlier"] * 4
    assert get_statuses(result, "w") == ["noisy"] * 4
    np.testing.assert_allclose(get_cells(result, "r").ploidy, rearranged[:, :2880].mean(axis=1), rtol=0.05)
