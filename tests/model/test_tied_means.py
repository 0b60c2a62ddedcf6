"""Tests of the emission means that related nodes share."""

import numpy as np
import pytest
from engine_factories import DIPLOID, GENOTYPES, MAX_COPY_NUMBER, TUMOUR, WINDOW_COUNT, make_data, make_profile

from copymix_cli.model.tied_means import TiedEmissionMeans, estimate_group_means, estimate_node_offsets


def estimate_offsets(copies, profile=DIPLOID, sd=0.1, delta_states=0):
    """Return the [W] offset and precision of one node, whose cells have exactly `copies` [N, W]."""
    copies = np.array(copies, float)
    data, labels, scale = make_data(copies, sd, seed=None), np.zeros(len(copies), int), np.nanmean(copies, axis=1)
    offset, precision = estimate_node_offsets(data, np.float32([profile]), MAX_COPY_NUMBER, labels, scale, delta_states)
    return offset[0], precision[0]


def make_offset(*events):
    offset = np.zeros(WINDOW_COUNT)
    for start, end, value in events:
        offset[start:end] = value
    return offset


def estimate_means(offset, precision, profile=DIPLOID):
    return estimate_group_means(GENOTYPES, profile[None], offset[None], np.full((1, WINDOW_COUNT), precision))


def test_similar_nodes_share_the_group_of_the_largest():
    profiles = np.array([DIPLOID, make_profile((5, 15, 3)), 2 * TUMOUR])
    tied_means = TiedEmissionMeans.from_profiles(GENOTYPES, profiles, np.array([1, 9, 5]))
    np.testing.assert_array_equal(tied_means.representative_profiles, profiles[1:])
    assert tied_means.find_groups(profiles).tolist() == [0, 0, 1]


def test_offsets_of_up_to_two_windows_are_kept_and_longer_ones_are_left_to_the_search():
    short_events = (10, 11, 0.4), (30, 32, -0.3), (78, 82, 0.3)  # the last has two windows on each contig
    offset, _ = estimate_offsets([DIPLOID + make_offset(*short_events, (50, 53, 0.4))])
    np.testing.assert_allclose(offset, make_offset(*short_events), atol=1e-4)


def test_private_events_and_missing_values_do_not_count_towards_an_offset():
    copies = np.array([DIPLOID + make_offset((10, 11, value)) for value in (0.4, 2, np.nan)])
    offset, _ = estimate_offsets(copies, delta_states=(copies > 3).astype(int))
    assert offset[10] == pytest.approx(0.4, abs=1e-4)


def test_noisy_cell_counts_less_towards_an_offset():
    offset, _ = estimate_offsets([DIPLOID + make_offset((10, 11, value)) for value in (0.4, -0.4)], sd=[0.05, 0.5])
    assert offset[10] == pytest.approx(0.4, abs=0.03)


def test_offset_is_at_most_one_copy_and_zero_in_an_amplicon():
    profile = make_profile((30, 31, MAX_COPY_NUMBER))
    offset, _ = estimate_offsets([profile + make_offset((10, 11, 5), (30, 31, 5))], profile)
    assert offset[[10, 30]] == pytest.approx([1, 0], abs=1e-4)


def test_offset_is_less_precise_at_a_higher_copy_number():
    _, precision = estimate_offsets([TUMOUR], TUMOUR)
    assert precision[10] < precision[0] < precision[30]


def test_offsets_that_noise_explains_are_shrunk_to_zero():
    means = estimate_means(np.random.default_rng(0).normal(0, 0.2, WINDOW_COUNT), precision=1 / 0.2**2 / 1.2)
    np.testing.assert_allclose(means[:, 2], 2, atol=0.02)


def test_precise_offset_is_kept_and_partly_shared_with_other_copy_numbers():
    means = estimate_means(make_offset((10, 11, 0.4), (30, 31, -0.4)), precision=1e5)
    assert means[[10, 30, 50], 2] == pytest.approx([2.4, 1.6, 2], abs=0.01)
    assert 0.05 < means[10, 1] - 1 < means[10, 4] - 4 < 0.35


def test_means_stay_positive_and_nearest_to_their_copy_number():
    profile = make_profile((30, 31, 0))
    means = estimate_means(make_offset((10, 11, 1), (30, 31, -0.3)), 1e5, profile)
    assert np.abs(means - np.arange(MAX_COPY_NUMBER + 1)).max() <= 0.5
    assert means.min() > 0
    assert (means[:, -1] == MAX_COPY_NUMBER).all()
