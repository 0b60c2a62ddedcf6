"""Find focal amplifications and homozygous deletions, and their loci. Axes: n profiles, M bins, E events."""

from collections.abc import Iterator

import numpy as np

from copymix_cli.core.data import Bins, BoolArray, FloatArray, IntArray

MAX_FOCAL_LENGTH_BASES = 10_000_000  # longer events show in the arm table
AMPLIFICATION_BASELINE_RATIO = 2  # exclusive: 5 copies in a diploid genome, and 9 in a tetraploid one
MIN_PEAK_PROMINENCE_RATIO = 1.5  # of a peak to the mean of the long amplification around it; excludes one more copy

type FocalEvents = IntArray  # [4, E]: profile id, first bin, last bin and maximum state


def find_focal_events(profile_ids: IntArray, states: FloatArray, baselines: FloatArray, bins: Bins) -> FocalEvents:
    """Return the short runs of `states` [n, M] that are 0, or are amplified relative to `baselines` [n].

    Uncalled bins do not end a run. An amplification that is too long is searched again for peaks.
    """
    is_called, contigs = ~np.isnan(states), bins.contigs
    flat_indices, called_states = np.flatnonzero(is_called), states[is_called]
    contig_lengths = np.maximum.reduceat(bins.end, contigs.start_indices) - bins.start[contigs.start_indices] + 1
    # The limit of half a contig keeps a whole chromosome of a small genome from counting as focal.
    max_length_by_bin = np.minimum(MAX_FOCAL_LENGTH_BASES, contig_lengths / 2)[contigs.contig_indices]
    event_blocks = [np.zeros((4, 0), int)]
    for is_candidate in (states == 0, states > AMPLIFICATION_BASELINE_RATIO * baselines[:, None]):
        candidates = np.flatnonzero(is_candidate[is_called])  # indices into `called_states`
        while len(candidates):
            candidate_states = called_states[candidates]
            rows, bin_indices = np.divmod(flat_indices[candidates], len(bins))
            is_after_gap = _is_run_start(candidates - np.arange(len(candidates)))
            is_start = is_after_gap | _is_run_start(rows) | _is_run_start(contigs.contig_indices[bin_indices])
            starts = np.flatnonzero(is_start)
            bin_counts = np.diff(starts, append=len(candidates))
            first_bins, last_bins = bin_indices[starts], bin_indices[starts + bin_counts - 1]
            is_focal = bins.end[last_bins] - bins.start[first_bins] < max_length_by_bin[first_bins]
            max_states = np.maximum.reduceat(candidate_states, starts)
            runs = np.array([profile_ids[rows[starts]], first_bins, last_bins, max_states], int)
            event_blocks.append(runs[:, is_focal])
            peak_thresholds = MIN_PEAK_PROMINENCE_RATIO * np.add.reduceat(candidate_states, starts) / bin_counts
            peak_thresholds[is_focal] = np.inf
            candidates = candidates[candidate_states > np.repeat(peak_thresholds, bin_counts)]
    return np.hstack(event_blocks)


def _is_run_start(values: IntArray) -> BoolArray:
    """Return the mask of the first element of each run of equal `values`."""
    return np.append(True, values[1:] != values[:-1])


def cluster_into_loci(events: FocalEvents) -> Iterator[tuple[int, int, FocalEvents]]:
    """Yield each locus as its median first bin, its median last bin and its events.

    The clustering is greedy: a locus takes all remaining events that cover the bin of highest coverage. Single
    linkage would let one cell's long event join separate loci.
    """
    events = events[:, np.argsort(events[1], kind="stable")]
    _, first_bins, last_bins, _ = events
    component_starts = np.flatnonzero(first_bins[1:] > np.maximum.accumulate(last_bins)[:-1]) + 1
    for remaining in np.split(events, component_starts, axis=1):  # connected components of overlapping events
        while remaining.size:
            bin_ranges = remaining[1:3]
            first, last = bin_ranges - bin_ranges[0, 0]
            coverage = np.cumsum(np.bincount(first, minlength=last.max() + 2) - np.bincount(last + 1))
            peak = coverage.argmax()
            is_in_locus = (first <= peak) & (peak <= last)
            median_first, median_last = np.quantile(bin_ranges[:, is_in_locus], 0.5, axis=1, method="lower").tolist()
            yield median_first, median_last, remaining[:, is_in_locus]
            remaining = remaining[:, ~is_in_locus]
