"""Tests of `model.background` on cells with known fractions of background reads."""

from dataclasses import replace

import numpy as np
import pytest
from engine_factories import WINDOW_COUNT, make_data, make_profile

from copymix_cli.model.background import estimate_background_sd, subtract_background, update_background

EXPECTED_DEPTH = make_profile((0, 100, 1), base=3) / 2


def make_cells(backgrounds, subtracted=0.1, sd=0.03, seed=None, signal=EXPECTED_DEPTH):
    """Return cells with true `backgrounds` [N], from which the fraction `subtracted` has been removed."""
    backgrounds = np.array(backgrounds)[:, None]
    data = make_data(backgrounds + (1 - backgrounds) * signal, sd, seed)
    return subtract_background(data, np.full(len(data), subtracted))


def estimate_sd(data):
    return estimate_background_sd(data, np.tile(EXPECTED_DEPTH, (len(data), 1)), np.ones(data.depth.shape, bool))


def estimate_backgrounds(data, prior_sd=1.0, expected_depth=EXPECTED_DEPTH, matches_node=True):
    expected_depth, matches_node = (
        np.broadcast_to(array, data.depth.shape) for array in (expected_depth, matches_node)
    )
    return update_background(data, expected_depth, matches_node, prior_sd).background


def test_subtraction_replaces_the_previous_background_and_rescales_the_noise():
    data = subtract_background(make_cells([0.2], subtracted=0.1, sd=0.1), np.array([0.2]))
    np.testing.assert_allclose(data.depth, [EXPECTED_DEPTH], rtol=1e-5)
    assert data.poisson_variance[0] == data.variance_coefficients[0, 1] == pytest.approx((0.1 / 0.8) ** 2)


def test_subtraction_leaves_no_negative_depth():
    assert make_cells([0], signal=make_profile((0, 100, 0))).depth.min() == 0


def test_sd_between_cells_is_recovered():
    backgrounds = np.random.default_rng(0).normal(0.1, 0.04, 400)
    assert estimate_sd(make_cells(backgrounds, seed=1)) == pytest.approx(0.04, rel=0.15)


def test_sd_excludes_the_sampling_error():
    assert estimate_sd(make_cells([0.1] * 400, sd=0.2, seed=0)) < 0.012  # each cell's standard error is 0.03


def test_sd_is_robust_to_a_minority_of_outliers():
    assert estimate_sd(make_cells([0.05] * 17 + [0.24] * 3, subtracted=0.05)) == 0


@pytest.mark.parametrize(("background", "sd"), [(0.5, 0.03), (0.1, 1.0)], ids=["doublets", "imprecise"])
def test_sd_ignores_a_majority_of_uninformative_cells(background, sd):
    informative = [0.06, 0.14] * 5
    data = make_cells(informative + [background] * 15, sd=[0.03] * 10 + [sd] * 15)
    assert estimate_sd(data) == pytest.approx(estimate_sd(make_cells(informative)))
    assert estimate_sd(data[10:]) == 0 < estimate_sd(data)


def test_sd_is_zero_if_the_background_is_unknown():
    assert estimate_sd(replace(make_cells([0.1, 0.2], subtracted=0), background=None)) == 0


def test_vague_prior_recovers_each_background_within_its_bounds():
    assert estimate_backgrounds(make_cells([-0.05, 0.02, 0.2, 0.5])) == pytest.approx([0, 0.02, 0.2, 0.25], abs=1e-3)


def test_noisy_cell_is_shrunk_to_the_current_background():
    precise, noisy = estimate_backgrounds(make_cells([0.18] * 2, sd=[0.03, 1.0]), prior_sd=0.04)
    assert precise == pytest.approx(0.18, abs=0.01)
    assert noisy == pytest.approx(0.1, abs=0.01)


def test_change_is_winsorised_at_three_prior_sds():
    assert estimate_backgrounds(make_cells([0, 0.5]), prior_sd=0.02) == pytest.approx([0.04, 0.16])


def test_private_events_and_missing_windows_are_excluded():
    data = make_cells([0.1])
    data.depth[0, :20], data.depth[0, 150] = 1, np.nan
    assert estimate_backgrounds(data, matches_node=np.arange(WINDOW_COUNT) >= 20) == pytest.approx([0.1], abs=1e-3)


def test_deleted_windows_without_background_reads_are_excluded():
    signal = make_profile((0, 20, 0), (20, 80, 1), (100, 200, 3)) / 2
    data = make_cells([0.1], subtracted=0, signal=signal)
    data.depth[0, :20] = 0
    assert estimate_backgrounds(data, expected_depth=signal) == pytest.approx([0.1], abs=1e-3)


def test_segment_bias_limits_the_precision_of_a_cell_without_noise():
    data = make_cells([0.12])
    data = replace(data, variance_coefficients=np.float32([[1e-6, 0, 0]]))
    # A bias of 0.005 over a contrast of 0.5 is a standard error of 0.009, so an equal prior SD halves the change.
    assert estimate_backgrounds(data, prior_sd=0.009) == pytest.approx([0.11], abs=1e-3)
