"""Tests of the allowed ploidies and their prior."""

from dataclasses import replace

import numpy as np
import pytest
from engine_factories import CONSTRAINTS

from copymix_cli.ploidy.constraints import (
    compute_given_ploidy_log_likelihood,
    compute_ploidy_log_prior,
    split_by_given_ploidy,
)

ROWS = np.arange(4)


def get_allowed_range(constraints, is_normal_beside_tumour=False):
    allowed = constraints.grid[constraints.compute_log_indicator(ROWS, is_normal_beside_tumour) == 0]
    return allowed.min(), allowed.max()


def test_default_range_stays_below_the_highest_copy_number():
    assert get_allowed_range(replace(CONSTRAINTS, max_copy_number=5)) == pytest.approx((1.2, 4.5), rel=0.01)


@pytest.mark.parametrize("bounds", [(3.01, 3.01), (0.9, 9.5)])
def test_grid_has_points_for_any_given_bounds(bounds):
    assert get_allowed_range(replace(CONSTRAINTS, tumour_bounds=bounds)) == pytest.approx(bounds, rel=0.01)


def test_tumour_bounds_do_not_apply_to_normal_cells():
    constraints = replace(CONSTRAINTS, tumour_bounds=(3, 4))
    assert get_allowed_range(constraints, is_normal_beside_tumour=True) == get_allowed_range(CONSTRAINTS)


def test_median_of_the_cell_bounds_takes_precedence():
    cell_bounds = np.array([[2, 3], [2, 3], [6, 7], [np.nan, np.nan]])
    constraints = replace(CONSTRAINTS, tumour_bounds=(4, 5), cell_bounds=cell_bounds)
    assert get_allowed_range(constraints) == pytest.approx((2, 3), rel=0.01)


def test_called_ploidy_may_exceed_the_bounds_by_rounding():
    constraints = replace(CONSTRAINTS, tumour_bounds=(3, 4))
    assert [constraints.allows_ploidy(ROWS, ploidy) for ploidy in (2.8, 2.95, 4.05, 4.3)] == [False, True, True, False]


def test_prior_is_flat_near_two_and_falls_on_both_sides():
    near_haploid, hypodiploid, diploid, tetraploid = compute_ploidy_log_prior(np.array([1.2, 1.7, 2, 4]))
    assert near_haploid < tetraploid < diploid == hypodiploid


def test_given_ploidy_penalises_only_nodes_beyond_its_tolerance():
    log_likelihood = compute_given_ploidy_log_likelihood(np.array([3, np.nan]), np.array([2, 2.75, 3.3, 4]))
    assert np.sign(log_likelihood).T.tolist() == [[-1, 0, 0, -1], [0, 0, 0, 0]]


def test_given_ploidy_tolerance_includes_the_rounding_of_a_called_ploidy():
    log_likelihood = compute_given_ploidy_log_likelihood(
        np.array([3.0]), 3 * np.array([1.12, 1 / 1.12, 1.15, 1 / 1.15])
    )
    assert np.sign(log_likelihood[:, 0]).tolist() == [0, 0, -1, -1]


@pytest.mark.parametrize(
    ("labels", "given_ploidy", "expected"),
    [
        ([0, 0, 0, 0], [1.8, 2, 2.3, 4.1], [0, 0, 0, 1]),
        ([0, 0, 0, 0], [2, 4, 4, np.nan], [0, 1, 1, 1]),  # a cell without a value stays with the median
        ([0, 0], [2, 3.2], [0, 1]),  # both are within a factor of sqrt(2) of their mean
        ([0, 0, 0, 1, 1, 2], [2, 2, 2, 2.7, 3, np.nan], [0, 0, 0, 1, 1, 2]),  # each cluster has its own median
    ],
)
def test_cluster_is_split_where_given_ploidies_differ_by_a_wgd(labels, given_ploidy, expected):
    assert split_by_given_ploidy(np.array(labels), np.array(given_ploidy)).tolist() == expected
