"""Tests of the sums over each clone's and each node's cells."""

import numpy as np
import pytest
from engine_factories import DIPLOID, make_profile, sum_cells

GAIN = make_profile((5, 15, 3))


def get_means(sums):
    return sums[0] / sums[1]


def test_private_events_count_only_towards_the_whole_clone():
    sums = sum_cells([DIPLOID] * 3 + [GAIN], [DIPLOID], [0] * 4)
    np.testing.assert_allclose(get_means(sums.matching_node), [DIPLOID], rtol=1e-5)
    assert get_means(sums.whole_clone)[0, 10] == pytest.approx(2.25, abs=0.02)


def test_noisy_cell_counts_less():
    sums = sum_cells([DIPLOID, GAIN], [DIPLOID], [0, 0], sd=[0.05, 0.5])
    assert get_means(sums.whole_clone)[0, 10] == pytest.approx(2, abs=0.03)


def test_unassigned_cells_and_missing_values_are_not_counted():
    copies = np.array([DIPLOID, DIPLOID, GAIN], float)
    copies[0, 10] = np.nan
    sums = sum_cells(copies, [DIPLOID], [0] * 3, genotypes=[DIPLOID] * 3, cell_clone=[0, 0, -1])
    np.testing.assert_allclose(get_means(sums.whole_clone), [DIPLOID], rtol=1e-5)


def test_negative_depth_after_background_subtraction_sums_to_zero():
    deletion = make_profile((5, 15, 0))
    sums = sum_cells([np.where(deletion, 2, -0.1)], [deletion], [0], genotypes=[deletion])
    assert sums.whole_clone[0, 0, 10] == sums.matching_node[0, 0, 10] == 0
