"""The genome as one plot axis, with the contigs concatenated. Positions are in bases. Axes: M bins."""

import re
from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np

from copymix_cli.core.arrays import find_equal_runs
from copymix_cli.core.data import Bins, FloatArray, IntArray
from copymix_cli.core.shared_segments import find_true_runs
from copymix_cli.genome.joint_reference import PREFIXED_CHROMOSOME_PATTERN

MIN_SEPARATED_CONTIG_FRACTION = 0.006  # of the genome; lines around narrower contigs would hide the data
LABEL_PADDING_CHARACTERS = 0.3  # between the names of adjacent contigs


@dataclass(frozen=True)
class GenomeAxis:
    """The map from contig coordinates to axis positions."""

    contigs: list[str]
    contig_edges: IntArray  # [contigs + 1] axis positions
    offsets: dict[str, int]  # by contig; a 0-based coordinate plus the offset is the axis position

    @classmethod
    def from_bins(cls, bins: Bins) -> GenomeAxis:
        """Return the axis on which each contig extends from its first bin to its last."""
        is_contig_end = np.roll(bins.is_contig_start, -1)
        starts, ends = bins.start[bins.is_contig_start] - 1, bins.end[is_contig_end]
        contigs, edges = bins.contig[bins.is_contig_start].tolist(), np.append(0, np.cumsum(ends - starts))
        return cls(contigs, edges, dict(zip(contigs, (edges[:-1] - starts).tolist(), strict=True)))

    @property
    def length(self) -> int:
        return int(self.contig_edges[-1])

    @cached_property
    def separator_positions(self) -> IntArray:
        """The contig boundaries at which to draw a line: those with a wide contig on either side."""
        is_wide = np.diff(self.contig_edges) >= MIN_SEPARATED_CONTIG_FRACTION * self.length
        return self.contig_edges[1:-1][is_wide[:-1] | is_wide[1:]]

    def get_span_edges(self, spans: Bins) -> tuple[IntArray, IntArray]:
        """Return the axis positions of the left and right edge of each of `spans`."""
        offsets = np.array([self.offsets[contig] for contig in spans.contig.tolist()], int)
        return offsets + spans.start - 1, offsets + spans.end

    def find_containing_contig(self, left: float, right: float) -> str | None:
        """Return the contig that contains both axis positions, or None if they are on different contigs."""
        index = int(np.searchsorted(self.contig_edges, left, "right")) - 1
        return self.contigs[index] if right <= self.contig_edges[index + 1] else None

    def get_contig_labels(self, characters_per_line: int) -> dict[float, str]:
        """Return contig names by midpoint, packed greedily into two lines. A name that fits on neither is omitted.

        A label on the second line starts with a newline.
        """
        labels, line_end_by_prefix = {}, {"": -np.inf, "\n": -np.inf}
        midpoints = (self.contig_edges[:-1] + self.contig_edges[1:]) / 2
        for name, midpoint in zip(_shorten_contig_names(self.contigs), midpoints, strict=True):
            half_width = (len(name) + LABEL_PADDING_CHARACTERS) / 2 * self.length / characters_per_line
            for prefix, line_end in line_end_by_prefix.items():
                if midpoint - half_width >= line_end:
                    labels[float(midpoint)] = prefix + name
                    line_end_by_prefix[prefix] = midpoint + half_width
                    break
        return labels

    def get_segment_lines(self, bins: Bins, states: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return x and y of a horizontal line along each run of equal `states` [M], with NaN between lines.

        A run also ends at an uncalled bin, a gap between bins, or the end of a contig.
        """
        left, right = self.get_span_edges(bins)
        is_break = bins.is_contig_start | (left > np.roll(right, 1))
        _, starts, stops = find_equal_runs(states[None], is_break)  # type: ignore[arg-type]
        separators = np.full(len(starts), np.nan)
        x = np.column_stack([left[starts], right[stops - 1], separators])
        y = np.column_stack([states[starts], states[starts], separators])
        return x.ravel(), y.ravel()

    def find_peaks(self, bins: Bins, states: FloatArray, threshold: float) -> list[tuple[float, int]]:
        """Return the axis position and state of the maximum of each run of `states` [M] above `threshold`."""
        midpoints, peaks = np.mean(self.get_span_edges(bins), axis=0), []
        for first, last in zip(*find_true_runs(states > threshold, bins.is_contig_start), strict=True):
            run_states = states[first : last + 1]
            max_indices = first + np.flatnonzero(run_states == run_states.max())
            peak_index = max_indices[len(max_indices) // 2]
            peaks.append((float(midpoints[peak_index]), int(states[peak_index])))
        return peaks


@dataclass(frozen=True)
class PooledBins:
    """Adjacent bins, pooled into C columns to match the resolution of a plot."""

    spans: Bins  # [C]
    start_indices: IntArray  # [C] index of each column's first bin
    bins_per_column: int  # bins per column; the last column of a contig may have fewer

    @classmethod
    def from_bins(cls, bins: Bins, target_column_count: int, min_bins_per_column: int = 1) -> PooledBins:
        """Pool `bins` into about `target_column_count` columns, none of which crosses a contig boundary."""
        bins_per_column = max(ceil(len(bins) / target_column_count), min_bins_per_column)
        starts = np.flatnonzero(bins.contigs.offsets % bins_per_column == 0)
        spans = Bins(bins.contig[starts], bins.start[starts], np.maximum.reduceat(bins.end, starts))
        return cls(spans, starts, bins_per_column)

    def average_bins(self, values: FloatArray) -> FloatArray:
        """Return the [rows, C] float32 means of the finite `values` [rows, M]; NaN where a column has none."""
        values = values.astype(np.float32)
        if self.bins_per_column == 1:
            return values
        is_finite = np.isfinite(values)
        sums = np.add.reduceat(np.where(is_finite, values, 0), self.start_indices, axis=1)
        with np.errstate(invalid="ignore"):
            return sums / np.add.reduceat(is_finite, self.start_indices, axis=1, dtype=np.float32)


def _shorten_contig_names(contigs: list[str]) -> list[str]:
    """Return `contigs` without "chr". On a joint reference, only each genome's first chromosome keeps its prefix."""
    names, seen_prefixes = [], set()
    for contig in contigs:
        match = re.fullmatch(PREFIXED_CHROMOSOME_PATTERN, contig)
        prefix = match[1] if match else ""
        names.append((contig.removeprefix(prefix) if prefix in seen_prefixes else contig).removeprefix("chr"))
        seen_prefixes.add(prefix)
    return names
