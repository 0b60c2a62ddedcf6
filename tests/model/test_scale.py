"""Tests of the comparison of cells with profiles at unknown scales."""

from dataclasses import replace

import numpy as np
import pytest
from engine_factories import DIPLOID, MAX_COPY_NUMBER, SUBCLONE, TUMOUR, make_data, make_profile

from copymix_cli.model.scale import compute_scale_free_distances, fit_robust_scales


def fit_scale(depth, means):
    data = replace(make_data([DIPLOID]), depth=np.float32([depth]))
    return fit_robust_scales(data, np.array([0]), np.float32([means]), MAX_COPY_NUMBER)[0]


def test_distance_is_zero_to_any_multiple_of_the_profile_despite_missing_windows():
    data = make_data([TUMOUR] * 2, seed=None)
    data.depth[1, :30] = np.nan
    distances = compute_scale_free_distances(data, np.float32([TUMOUR, 3 * TUMOUR, SUBCLONE]))
    np.testing.assert_allclose(distances[:, :2], 0, atol=1e-3)
    assert distances[:, 2].min() > 1


def test_private_amplicon_does_not_decide_the_nearest_profile():
    data = make_data([TUMOUR], seed=None)
    data.depth[0, 110] = 100
    assert compute_scale_free_distances(data, np.float32([TUMOUR, SUBCLONE])).argmin() == 0


def test_residual_counts_less_at_high_depth_and_at_low_exposure():
    data = make_data([TUMOUR] * 3, seed=None)
    data.depth[[0, 1, 2], [30, 10, 31]] += 0.5  # at 1, 3 and 1 copies
    data = replace(data, exposure=np.where(np.arange(len(TUMOUR)) == 31, 0.2, 1))
    reference, high_depth, low_exposure = compute_scale_free_distances(data, np.float32([TUMOUR]))[:, 0]
    assert max(high_depth, low_exposure) < 0.6 * reference


def test_private_events_do_not_shift_the_scale():
    assert fit_scale(make_profile((100, 140, 4), base=TUMOUR) / 2.5, TUMOUR) == pytest.approx(2.5, rel=0.01)


def test_missing_windows_do_not_shift_the_scale():
    assert fit_scale(np.where(np.arange(len(TUMOUR)) < 150, np.nan, TUMOUR / 2.5), TUMOUR) == pytest.approx(
        2.5, rel=1e-3
    )


def test_windows_at_the_highest_copy_number_do_not_shift_the_scale():
    means = make_profile((100, 160, MAX_COPY_NUMBER))
    assert fit_scale(make_profile((100, 160, MAX_COPY_NUMBER + 2)) / 2.5, means) == pytest.approx(2.5, rel=1e-3)


@pytest.mark.parametrize(("depth", "means"), [(0 * DIPLOID, DIPLOID), (DIPLOID / 2, 0 * DIPLOID)])
def test_scale_of_an_empty_cell_or_profile_is_bounded(depth, means):
    assert 0.01 < fit_scale(depth, means) <= MAX_COPY_NUMBER
