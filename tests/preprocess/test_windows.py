"""Tests of the partition of bins into windows."""

from dataclasses import replace

import numpy as np
import pytest

from copymix_cli.core.data import Bins
from copymix_cli.genome.layout import annotate_bins
from copymix_cli.model.event_prior import CENTROMERE, CONTIG_START, INTERIOR
from copymix_cli.preprocess.windows import Windows, choose_window_count

CONTIG = np.repeat(["1", "2"], [19, 1])
BINS = Bins(CONTIG, 1 + 10 * np.arange(20), 10 + 10 * np.arange(20))
LAYOUT = replace(annotate_bins(BINS, "none"), arm=np.repeat(["p", "q"], [6, 14]))


def test_each_arm_is_divided_evenly_into_at_least_one_window():
    windows = Windows.from_bins(BINS, LAYOUT, np.ones(20), target_count=6)
    assert windows.bin_counts.tolist() == [3, 3, 4, 3, 3, 3, 1]
    assert windows.boundary_type.tolist() == [CONTIG_START, INTERIOR, CENTROMERE, *[INTERIOR] * 3, CONTIG_START]
    assert windows.get_intervals(BINS).end.tolist() == [30, 60, 100, 130, 160, 190, 200]


def test_each_bin_is_a_window_if_the_target_exceeds_the_bin_count():
    assert Windows.from_bins(BINS, LAYOUT, np.ones(20), target_count=640).bin_counts.tolist() == [1] * 20


def test_window_mean_is_weighted_by_exposure_and_skips_missing_bins():
    windows = Windows(np.array([0, 2]), np.full(2, CONTIG_START), np.array([1.5, 0.5, 1, 1]))
    np.testing.assert_allclose(windows.average_bins(np.array([[1.0, 5, 2, 4]])), [[2, 3]])
    np.testing.assert_allclose(windows.average_bins(np.array([[np.nan, 5, np.nan, np.nan]])), [[5, np.nan]])


def test_bin_exposures_add_up_to_window_exposures_with_a_mean_of_one():
    windows = Windows(np.array([0, 3]), np.full(2, CONTIG_START), np.array([1.5, 0.5, 1, 1]))
    assert windows.window_exposure == pytest.approx([1.5, 0.5])
    assert np.add.reduceat(windows.scaled_bin_exposure, [0, 3]) == pytest.approx([1.5, 0.5])


def test_shallow_cohort_gets_fewer_windows_within_bounds():
    assert [round(choose_window_count(count)) for count in (100, 2400, 1e6)] == [107, 300, 640]
