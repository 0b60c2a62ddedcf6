"""Mapping of genomic intervals to bins, and rasterisation of intervals into matrices. Axes: E intervals, M bins."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from copymix_cli.core.data import Bins, IntArray, StrArray, normalize_contig_name
from copymix_cli.core.limits import MAX_POSITION


@dataclass(frozen=True)
class Intervals:
    """Intervals, 1-based and inclusive, in any order. Contigs are integer-coded, as there may be millions of rows."""

    contig_names: StrArray
    contig_indices: IntArray  # [E] index into `contig_names`
    start: IntArray  # [E]
    end: IntArray  # [E]

    @classmethod
    def from_bins(cls, bins: Bins) -> Intervals:
        return cls(*np.unique(bins.contig, return_inverse=True), bins.start, bins.end)


def find_bin_ranges(bins: Bins, intervals: Intervals, any_overlap: bool = False) -> tuple[IntArray, IntArray]:
    """Return the [E] start and exclusive stop index of the bins whose midpoints each interval contains.

    With `any_overlap`, the range has every bin that the interval overlaps.
    """
    bin_contig_names = map(normalize_contig_name, bins.contig[bins.is_contig_start])
    index_by_name = {name: index for index, name in enumerate(bin_contig_names)}
    contig_map = [index_by_name.get(normalize_contig_name(name), -1) for name in intervals.contig_names]
    bin_contigs = bins.contigs.contig_indices
    interval_contigs = np.array(contig_map, np.int64)[intervals.contig_indices]
    if any_overlap:
        bin_starts, bin_ends = bins.start, bins.end
    else:
        bin_starts = bin_ends = (bins.start + bins.end) // 2
    starts = np.searchsorted(_encode_loci(bin_contigs, bin_ends), _encode_loci(interval_contigs, intervals.start))
    stops = np.searchsorted(
        _encode_loci(bin_contigs, bin_starts), _encode_loci(interval_contigs, intervals.end), "right"
    )
    return starts, np.maximum(stops, starts)


def find_containing_bins(bins: Bins, contig: StrArray, position: IntArray) -> IntArray:
    """Return the [E] index of the bin that contains each locus; -1 if there is none."""
    starts, stops = find_bin_ranges(bins, Intervals.from_bins(Bins(contig, position, position)), any_overlap=True)
    return np.where(stops > starts, starts, -1)


def find_midpoint_bins(bins: Bins, queries: Bins) -> IntArray:
    """Return the [E] index of the overlapping bin nearest to each query's midpoint; -1 if no bin overlaps it."""
    midpoints = (queries.start + queries.end + 1) // 2
    ends = np.maximum(queries.start, queries.end)  # a point in a BED file may have zero width
    intervals = replace(Intervals.from_bins(queries), end=ends)
    starts, stops = find_bin_ranges(bins, intervals, any_overlap=True)
    next_bins, _ = find_bin_ranges(bins, replace(intervals, start=midpoints), any_overlap=True)
    left, right = (np.clip(indices, starts, stops - 1) for indices in (next_bins - 1, next_bins))
    nearest = np.where(midpoints - bins.end[left] < bins.start[right] - midpoints, left, right)
    return np.where(stops > starts, nearest, -1)


def find_matching_bins(bins: Bins, queries: Bins) -> IntArray:
    """Return the [E] index of the bin with the coordinates of each query; -1 if there is none.

    The ends may differ if the shorter of the two is last in its contig, since tools clip that bin or let it overrun.
    """
    indices = find_containing_bins(bins, queries.contig, queries.start)
    is_last_bin, is_last_query = np.roll(bins.is_contig_start, -1)[indices], np.roll(queries.is_contig_start, -1)
    is_shorter_last = np.where(bins.end[indices] < queries.end, is_last_bin, is_last_query)
    is_match = (bins.start[indices] == queries.start) & ((bins.end[indices] == queries.end) | is_shorter_last)
    return np.where(is_match, indices, -1)


def concatenate_ranges(starts: IntArray, stops: IntArray) -> IntArray:
    """Return the concatenation of `np.arange(start, stop)` over the pairs of `starts` and `stops`."""
    lengths = stops - starts
    return np.repeat(stops - np.cumsum(lengths), lengths) + np.arange(lengths.sum())


def rasterize_intervals(
    shape: tuple[int, int], rows: IntArray, starts: IntArray, stops: IntArray, values: NDArray[Any], fill_value: float
) -> Any:
    """Return a matrix with `values[e]` in `[rows[e], starts[e]:stops[e]]` for each e, and `fill_value` elsewhere."""
    flat_bounds = rows.astype(np.int64)[:, None] * shape[1] + np.column_stack([starts, stops])
    order = np.lexsort(flat_bounds.T[::-1])
    run_values = np.full(2 * len(rows) + 1, fill_value, values.dtype)  # values alternate with gaps, which may be empty
    run_values[1::2] = values[order]
    run_stops = np.maximum.accumulate(np.append(flat_bounds[order], shape[0] * shape[1]))
    return np.repeat(run_values, np.diff(run_stops, prepend=0)).reshape(shape)


def _encode_loci(contig_indices: IntArray, positions: IntArray) -> IntArray:
    """Return 64-bit keys that sort by contig and then by position."""
    return contig_indices * (MAX_POSITION + 1) + positions.clip(0, MAX_POSITION)
