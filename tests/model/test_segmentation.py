"""Tests of penalised least-squares segmentation, against enumeration."""

from itertools import product

import numpy as np
import pytest

from copymix_cli.model.config import MODEL
from copymix_cli.model.segmentation import segment_values


def find_optimal_starts(values, precision, is_forced_start):
    """Return the segment starts with the lowest penalised squared error, by trying every segmentation."""

    def compute_cost(starts):
        cost = 0.0
        for segment, weights in zip(np.split(values, starts[1:]), np.split(precision, starts[1:]), strict=True):
            mean = segment @ weights / weights.sum()
            cost += MODEL.changepoint_penalty + weights @ (segment - mean) ** 2
        return cost

    start_masks = product(*([True] if is_forced else [False, True] for is_forced in is_forced_start))
    return min(map(np.flatnonzero, start_masks), key=compute_cost)


def sum_segments(values, starts):
    return [segment.sum() for segment in np.split(values.ravel(), starts[1:])]


@pytest.mark.parametrize("seed", range(6))
def test_segmentation_of_each_row_matches_enumeration(seed):
    rng, window_count = np.random.default_rng(seed), 10
    is_forced_start = np.isin(np.arange(window_count), [0, 3 + seed])
    precision = rng.uniform(0.5, 4, (2, window_count))
    values = np.cumsum(rng.normal(0, 5, precision.shape) * (rng.random(precision.shape) < 0.4), axis=1)
    values += rng.normal(0, precision**-0.5)

    starts, segment_mean, segment_precision = segment_values(values, precision, is_forced_start)
    expected = [n * window_count + find_optimal_starts(values[n], precision[n], is_forced_start) for n in range(2)]
    np.testing.assert_array_equal(starts, np.concatenate(expected))
    np.testing.assert_allclose(segment_precision, sum_segments(precision, starts))
    np.testing.assert_allclose(segment_mean * segment_precision, sum_segments(precision * values, starts))
