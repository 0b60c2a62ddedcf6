"""Joint segmentation of copy-number profiles at all their breakpoints. Axes: R profiles, M bins, S segments."""

from dataclasses import dataclass

import numpy as np

from copymix_cli.core.arrays import find_nonzero_runs
from copymix_cli.core.data import Bins, BoolArray, FloatArray, IntArray


@dataclass(frozen=True)
class SharedSegments:
    """S intervals within which no profile changes state."""

    intervals: Bins  # [S]
    states: IntArray  # [R, S]
    bin_counts: IntArray  # [S] called bins in each segment


def find_shared_segments(bins: Bins, states: FloatArray | IntArray) -> SharedSegments:
    """Split `states` [R, M] at each contig and wherever any profile changes. A bin with a NaN state is skipped."""
    is_called = np.isfinite(states.sum(axis=0))
    bins, called_states = bins[is_called], states[:, is_called].astype(int)
    is_segment_start = bins.is_contig_start.copy()
    is_segment_start[1:] |= (called_states[:, 1:] != called_states[:, :-1]).any(axis=0)
    starts = np.flatnonzero(is_segment_start)
    bin_counts = np.diff(starts, append=len(bins))
    intervals = Bins(bins.contig[starts], bins.start[starts], bins.end[starts + bin_counts - 1])
    return SharedSegments(intervals, called_states[:, starts], bin_counts)


def find_true_runs(is_selected: BoolArray, is_contig_start: BoolArray) -> tuple[IntArray, IntArray]:
    """Return the first and last (inclusive) index of each run of true values of `is_selected` [M] within a contig."""
    _, starts, stops = find_nonzero_runs(is_selected[None], is_contig_start)
    return starts, stops - 1
