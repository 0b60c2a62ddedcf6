"""Breakpoints that cells share, and the windows that end at them."""

import numpy as np

from copymix_cli.core.data import Bins
from copymix_cli.genome.layout import annotate_bins
from copymix_cli.preprocess.breakpoints import find_shared_breakpoints
from copymix_cli.preprocess.config import PREPROCESS
from copymix_cli.preprocess.windows import Windows
from copymix_cli.runtime.executor import Executor

BIN_COUNT = 1000
START = 1 + np.arange(BIN_COUNT) % 500 * 1000
BINS = Bins(np.repeat(["1", "2"], 500), START, START + 999)
EXPOSURE = np.ones(BIN_COUNT, np.float32)


def find_breakpoints(copies, reads_per_copy):
    counts = np.random.default_rng(0).poisson(copies * reads_per_copy)
    depth = np.float32(counts / counts.mean(axis=1, keepdims=True))
    return sorted(find_shared_breakpoints(depth, EXPOSURE, BINS.contigs, 10, Executor()).tolist())


def test_focal_event_of_a_few_cells_is_found_but_not_the_event_of_one():
    copies = np.full((100, BIN_COUNT), 2)
    copies[:10, 200:203], copies[50, 600:700], copies[:, 500:] = 1, 3, copies[:, 500:] + 1
    assert find_breakpoints(copies, 100) == [200, 203]


def test_truncal_event_is_found_in_cells_too_shallow_to_show_it_alone():
    copies = np.full((300, BIN_COUNT), 2)
    copies[:, 310:340] = 3
    assert find_breakpoints(copies, 0.5) == [310, 340]
    assert find_breakpoints(np.full((300, BIN_COUNT), 2), 0.5) == []


def test_windows_end_at_breakpoints_and_a_focal_event_gets_several():
    windows = Windows.from_bins(BINS, annotate_bins(BINS, "none"), EXPOSURE, 100, np.array([203, 209]))
    assert [start for start in windows.start_indices if 203 <= start <= 209] == [203, 206, 209]


def test_weakest_breakpoints_are_dropped_to_bound_the_window_count():
    breakpoints = np.random.default_rng(0).permutation(BIN_COUNT)[:400]
    windows = Windows.from_bins(BINS, annotate_bins(BINS, "none"), EXPOSURE, 100, breakpoints)
    assert 100 < len(windows) <= 100 * PREPROCESS.max_window_growth
    assert np.isin(breakpoints[:10], windows.start_indices).all()
