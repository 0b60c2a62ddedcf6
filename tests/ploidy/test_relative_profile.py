"""Tests of a group's pseudobulk profile."""

from dataclasses import replace

import numpy as np
import pytest
from engine_factories import CONSTRAINTS, DIPLOID, TUMOUR, WINDOW_COUNT, make_data, make_profile

from copymix_cli.model.data import AlleleData
from copymix_cli.ploidy.relative_profile import estimate_relative_profile

GRID = CONSTRAINTS.grid


def estimate_profile(data, is_ploidy_window=CONSTRAINTS.is_ploidy_window):
    return estimate_relative_profile(data, np.arange(len(data)), is_ploidy_window, GRID)


def get_wgd_log_odds(log_likelihood):
    return np.interp(4, GRID, log_likelihood) - np.interp(2, GRID, log_likelihood)


def make_private_events(base, step, cell_count=12):
    """Return [N, W] copies in which each cell has a gain and a loss of `step`, with breakpoints of its own."""
    copies = np.tile(base.astype(float), (cell_count, 1))
    for cell, profile in enumerate(copies):
        start = 81 + 20 * (cell % 5) + cell // 5
        profile[start : start + 12] += step
        profile[start + 20 : start + 32] -= step
    return copies


def test_private_events_of_a_minority_do_not_shift_the_profile():
    profile = estimate_profile(
        make_data([TUMOUR] * 7 + [make_profile((100, 110, 4), (120, 130, 0), base=TUMOUR)] * 3, 0.03)
    )
    np.testing.assert_allclose(profile.segmented_depth, TUMOUR / 2, atol=0.03)
    assert not profile.is_flat


def test_profile_of_cells_with_small_counts_is_their_mean():
    depth = np.random.default_rng(0).poisson(TUMOUR / 2, (80, WINDOW_COUNT))
    profile = estimate_profile(replace(make_data([TUMOUR] * 80, sd=1), depth=np.float32(depth)))
    assert profile.pooled_depth[TUMOUR == 1].mean() == pytest.approx(0.5, abs=0.05)


def test_only_the_least_noisy_cells_of_a_large_group_are_pooled():
    data = make_data([DIPLOID] * 100 + [TUMOUR] * 80, sd=[0.15] * 100 + [0.1] * 80)
    np.testing.assert_allclose(estimate_profile(data).segmented_depth, TUMOUR / 2, atol=0.03)


def test_depth_is_relative_to_the_ploidy_windows():
    is_ploidy_window = np.arange(WINDOW_COUNT) < 170
    profile = estimate_profile(make_data([make_profile((170, 200, 1))] * 3, seed=None), is_ploidy_window)
    np.testing.assert_allclose(profile.segmented_depth, np.where(is_ploidy_window, 1, np.nan), atol=1e-4)
    assert profile.mean_depth == pytest.approx(2 / 1.85)


def test_all_windows_are_used_if_no_ploidy_window_has_a_value():
    profile = estimate_profile(make_data([TUMOUR] * 3, seed=None), np.zeros(WINDOW_COUNT, bool))
    np.testing.assert_allclose(profile.segmented_depth, TUMOUR / 2, atol=1e-4)


def test_group_without_any_value_has_a_flat_likelihood():
    data = make_data([TUMOUR] * 3)
    data.depth[:] = np.nan
    assert not estimate_profile(data).log_likelihood.any()


def test_bias_that_all_cells_share_makes_no_segment():
    bias = np.random.default_rng(0).normal(1, 0.08, WINDOW_COUNT)
    assert len(estimate_profile(make_data([DIPLOID * bias] * 80)).segments.depth) <= 11


def test_step_within_the_noise_of_the_cells_makes_no_segment():
    assert len(estimate_profile(make_data([make_profile((5, 15, 21), base=20)], 0.2, seed=None)).segments.depth) == 10


def test_half_copy_private_events_show_a_wgd_unless_the_genome_is_flat():
    altered, flat = (estimate_profile(make_data(make_private_events(base, 0.5), 0.04)) for base in (TUMOUR, DIPLOID))
    assert get_wgd_log_odds(altered.log_likelihood) > 5
    assert get_wgd_log_odds(flat.log_likelihood) <= 0


def test_differences_between_two_cells_are_not_taken_as_private_events():
    profile = estimate_profile(make_data(make_private_events(TUMOUR, 1, cell_count=2), 0.04))
    assert not profile.event_log_likelihood.any()


def test_allelic_imbalance_adds_to_the_likelihood():
    imbalance = np.tile(make_profile((100, 200, 1), base=0) * 0.48, (3, 1))
    data = replace(make_data([TUMOUR] * 3), alleles=AlleleData(imbalance, np.full_like(imbalance, 300)))
    assert get_wgd_log_odds(estimate_profile(data).log_likelihood) > 5


def test_cell_is_rescaled_so_that_a_private_amplicon_does_not_look_like_losses_elsewhere():
    data = make_data([TUMOUR] * 4 + [make_profile((110, 111, 150), base=TUMOUR)], 0.05, seed=None)
    assert not estimate_profile(data).event_log_likelihood.any()


def test_variation_of_a_shared_amplicon_is_no_private_event():
    data = make_data([make_profile((105, 115, copies), base=TUMOUR) for copies in (6, 8, 10)], 0.03, seed=None)
    assert not estimate_profile(data).event_log_likelihood.any()
