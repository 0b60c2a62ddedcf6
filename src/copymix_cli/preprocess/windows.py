"""Windows: runs of adjacent bins within one arm, a few megabases long. Axes: U usable bins, W windows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from copymix_cli.core.arrays import sum_runs
from copymix_cli.core.data import Bins, BoolArray, ContigIndex, FloatArray, IntArray
from copymix_cli.genome.layout import GenomeLayout
from copymix_cli.model.event_prior import CENTROMERE, CONTIG_START, INTERIOR
from copymix_cli.preprocess.config import PREPROCESS

NO_BREAKPOINTS = np.empty(0, int)
KEPT_BREAKPOINT_FRACTION = 0.9  # in each attempt to stay within the number of windows


@dataclass(frozen=True)
class Windows:
    """A partition of the usable bins into windows."""

    start_indices: IntArray  # [W] the first usable bin of each window
    boundary_type: IntArray  # [W] of the boundary before each window: CONTIG_START, CENTROMERE or INTERIOR
    bin_exposure: FloatArray  # [U] the expected reads in each bin, relative to the mean bin

    @classmethod
    def from_bins(
        cls,
        bins: Bins,
        layout: GenomeLayout,
        exposure: FloatArray,
        target_count: float,
        breakpoints: IntArray = NO_BREAKPOINTS,
    ) -> Windows:
        """Divide each arm at the bins `breakpoints`, and then evenly, into about `target_count` windows in all.

        The breakpoints are in order of strength. The weakest are dropped while there are too many windows.
        """
        is_arm_start = bins.is_contig_start | np.append(False, layout.arm[1:] != layout.arm[:-1])
        bins_per_window = max(1, len(bins) / target_count)
        starts = _divide_arms(is_arm_start, breakpoints, bins_per_window)
        while len(breakpoints) and len(starts) > PREPROCESS.max_window_growth * target_count:
            breakpoints = breakpoints[: int(len(breakpoints) * KEPT_BREAKPOINT_FRACTION)]
            starts = _divide_arms(is_arm_start, breakpoints, bins_per_window)
        boundary_type = np.select([bins.is_contig_start, is_arm_start], [CONTIG_START, CENTROMERE], INTERIOR)
        return cls(starts, boundary_type[starts], exposure)

    def __len__(self) -> int:
        return len(self.start_indices)

    @cached_property
    def bin_counts(self) -> IntArray:
        """[W] the number of bins in each window."""
        return np.diff(self.start_indices, append=len(self.bin_exposure))

    @cached_property
    def window_indices(self) -> IntArray:
        """[U] the window of each bin."""
        return np.repeat(np.arange(len(self)), self.bin_counts)

    @cached_property
    def window_exposure(self) -> FloatArray:
        """[W] the expected reads in each window, relative to the mean window."""
        sums = sum_runs(self.bin_exposure, self.start_indices)
        return sums / sums.mean()

    @cached_property
    def scaled_bin_exposure(self) -> FloatArray:
        """[U] the expected reads in each bin, relative to the mean window."""
        return (self.bin_exposure / self.bin_counts.mean()).astype(np.float32)

    @property
    def is_contig_start(self) -> BoolArray:
        """[W] true at each contig's first window."""
        return self.boundary_type == CONTIG_START

    def get_intervals(self, bins: Bins) -> Bins:
        """Return the [W] genomic interval of each window, given the usable `bins` [U]."""
        first, last = self.start_indices, self.start_indices + self.bin_counts - 1
        return Bins(bins.contig[first], bins.start[first], bins.end[last])

    def average_bins(self, values: FloatArray) -> FloatArray:
        """Return the [..., W] exposure-weighted mean of `values` [..., U], skipping NaN; NaN for an empty window."""
        weighted = np.multiply(values, self.bin_exposure, order="C")
        means = sum_runs(weighted, self.start_indices) / sum_runs(self.bin_exposure, self.start_indices)
        if not np.isnan(means).any():
            return means
        observed_exposure = sum_runs(~np.isnan(weighted) * self.bin_exposure, self.start_indices)
        observed_exposure = np.where(observed_exposure > 0, observed_exposure, np.float32(np.nan))
        return sum_runs(np.nan_to_num(weighted), self.start_indices) / observed_exposure

    def expand_to_bins(self, values: np.ndarray) -> np.ndarray:
        """Return `values` [..., W] as [..., U], with each window's value repeated for its bins."""
        return np.repeat(values, self.bin_counts, axis=-1)


def _divide_arms(is_arm_start: BoolArray, breakpoints: IntArray, bins_per_window: float) -> IntArray:
    """Return the first bin of each window. A short region between two breakpoints gets several narrow windows."""
    is_region_start = is_arm_start.copy()
    is_region_start[breakpoints] = True
    regions = ContigIndex(is_region_start)
    is_whole_arm = is_arm_start[regions.start_indices] & np.roll(is_arm_start[regions.start_indices], -1)
    min_counts = np.where(is_whole_arm, 1, np.minimum(regions.lengths, PREPROCESS.focal_window_count))
    window_counts = np.maximum(min_counts, np.round(regions.lengths / bins_per_window)).astype(int)
    index_in_region = regions.offsets * window_counts[regions.contig_indices] // regions.lengths[regions.contig_indices]
    return np.flatnonzero(is_region_start | (np.diff(index_in_region, prepend=0) > 0))


def choose_window_count(typical_read_count: float | np.floating) -> float:
    """Return the number of windows that gives a cell of `typical_read_count` reads enough reads in each."""
    min_count = PREPROCESS.max_window_count / PREPROCESS.max_window_count_reduction
    target_count = typical_read_count / PREPROCESS.target_reads_per_window
    return float(np.clip(target_count, min_count, PREPROCESS.max_window_count))
