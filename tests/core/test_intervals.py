"""Mapping of intervals to bins."""

import numpy as np
import pytest

from copymix_cli.core.data import Bins
from copymix_cli.core.intervals import Intervals, find_bin_ranges, find_matching_bins, find_midpoint_bins


def make_bins(*rows):
    """Return the Bins of (contig, start, end) `rows`."""
    return Bins(*map(np.array, zip(*rows, strict=True)))


@pytest.mark.parametrize("any_overlap", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_bin_ranges_match_linear_search(seed, any_overlap):
    rng = np.random.default_rng(seed)
    bounds = np.hstack([np.sort(rng.choice(60, 12, replace=False)) + 1 for _ in range(2)]).reshape(-1, 2)
    bins = Bins(np.repeat(["chr2", "chr1"], 6), *bounds.T)
    query_starts = rng.integers(-3, 70, 50)
    queries = Bins(rng.choice(["1", "2", "other"], 50), query_starts, query_starts + rng.integers(0, 25, 50))
    midpoints = (bins.start + bins.end) // 2
    left, right = (bins.start, bins.end) if any_overlap else (midpoints, midpoints)
    starts, stops = find_bin_ranges(bins, Intervals.from_bins(queries), any_overlap)
    for index, (start, stop) in enumerate(zip(starts, stops, strict=True)):
        is_on_contig = bins.contig == f"chr{queries.contig[index]}"
        is_expected = is_on_contig & (right >= queries.start[index]) & (left <= queries.end[index])
        assert list(range(start, stop)) == np.flatnonzero(is_expected).tolist()


def test_midpoint_outside_bins_maps_to_nearest_overlapping_bin():
    bins = make_bins(("1", 1, 10), ("1", 31, 40), ("2", 1, 10))
    queries = make_bins(("chr1", 2, 36), ("1", 8, 40), ("1", 12, 31), ("1", 12, 30), ("2", 5, 90), ("3", 1, 10))
    assert find_midpoint_bins(bins, queries).tolist() == [0, 1, 1, -1, 2, -1]


def test_matching_bins_may_differ_only_in_end_of_last_bin():
    full_bins = make_bins(("1", 1, 10), ("1", 11, 20), ("1", 21, 30), ("2", 1, 10), ("2", 11, 20))
    truncated_bins = make_bins(("chr1", 1, 10), ("chr1", 11, 20), ("chr2", 1, 10), ("chr2", 11, 13))
    assert find_matching_bins(truncated_bins, full_bins).tolist() == [0, 1, -1, 2, 3]
    assert find_matching_bins(full_bins, truncated_bins).tolist() == [0, 1, 3, 4]
    assert find_matching_bins(full_bins, make_bins(("1", 1, 20), ("2", 2, 10))).tolist() == [-1, -1]
