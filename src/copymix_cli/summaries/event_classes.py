"""The classes of events, and their prior. Axes: U unmasked bins, E events."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from copymix_cli.core.arrays import find_nonzero_runs
from copymix_cli.core.data import Bins, FloatArray, IntArray
from copymix_cli.core.result import Fit
from copymix_cli.genome.fit_layout import get_fit_layout

CLASS_NAMES = ("chromosome", "arm", "segment")
CHROMOSOME, ARM, SEGMENT = range(len(CLASS_NAMES))
MIN_COVERED_FRACTION = 0.9  # of the unmasked bases of a chromosome or an arm, for an event of that class


@dataclass(frozen=True)
class EventGenome:
    """The unmasked bins of a fit. An event is a half-open range of them."""

    bin_indices: IntArray  # [U] among all bins
    bins: Bins
    arm_codes: IntArray  # [U] 1 on p, 2 on q, and 0 where the centromere is not known

    @classmethod
    def from_fit(cls, fit: Fit) -> EventGenome:
        bin_indices = np.flatnonzero(~fit.is_masked_bin)
        arms = get_fit_layout(fit).arm[bin_indices]
        return cls(bin_indices, fit.bin_intervals[bin_indices], (arms == "p") + 2 * (arms == "q"))

    @cached_property
    def bin_width(self) -> float:
        """The median width in bases."""
        return float(np.median(self.bins.width))

    @cached_property
    def contig_ranges(self) -> IntArray:
        """[2, contigs] the start and stop of each contig."""
        contigs = self.bins.contigs
        return np.array([contigs.start_indices, contigs.start_indices + contigs.lengths])

    @cached_property
    def arm_ranges(self) -> IntArray:
        """[2, arms] the start and stop of each arm."""
        return np.array(find_nonzero_runs(self.arm_codes[None], self.bins.is_contig_start)[1:])

    def measure_bases(self, starts: IntArray, stops: IntArray) -> IntArray:
        """Return the [E] length of each event, with the masked bins within it."""
        return self.bins.end[stops - 1] - self.bins.start[starts] + 1

    def classify_events(self, starts: IntArray, stops: IntArray) -> IntArray:
        """Return each event's [E] index into CLASS_NAMES."""
        cumulative_bases = np.append(0, np.cumsum(self.bins.width))

        def covers_range(ranges: IntArray, bin_indices: IntArray) -> np.ndarray:
            """Test whether each event covers the last of `ranges` that starts at or before its `bin_indices`."""
            if not ranges.size:
                return np.zeros(len(starts), bool)
            first, stop = ranges[:, np.maximum(np.searchsorted(ranges[0], bin_indices, "right") - 1, 0)]
            overlap = cumulative_bases[np.minimum(stops, stop)] - cumulative_bases[np.maximum(starts, first)]
            return overlap >= MIN_COVERED_FRACTION * (cumulative_bases[stop] - cumulative_bases[first])

        covers_arm = covers_range(self.arm_ranges, starts) | covers_range(self.arm_ranges, stops - 1)
        return np.select([covers_range(self.contig_ranges, starts), covers_arm], [CHROMOSOME, ARM], SEGMENT)

    def compute_log_prior(self, classes: IntArray, bin_counts: IntArray) -> FloatArray:
        """Return the [E] log probability of each event's sign and interval, given its class.

        All chromosomes are equally likely, and so are all arms. A segment starts in any bin, and has a log-uniform
        number of bins.
        """
        length_normalizer = (1 / np.arange(1, self.bins.contigs.lengths.max() + 1)).sum()
        segment_counts = len(self.bins) * length_normalizer * bin_counts
        return -np.log(2 * np.choose(classes, [self.contig_ranges.shape[1], self.arm_ranges.shape[1], segment_counts]))
