"""Conversion of copy-number segments, whose boundaries differ between cells or clones, to common bins."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from copymix_cli.core.data import IntArray
from copymix_cli.core.limits import MAX_POSITION
from copymix_cli.io.counts.chunks import BinCoordinates, CountChunk

CONTIG_STRIDE_BASES = 2 * (MAX_POSITION + 1)  # between contigs on the genome-wide axis, so that none are adjacent


def split_at_shared_breakpoints(chunks: Iterator[CountChunk]) -> Iterator[CountChunk]:
    """Yield `chunks` with each segment split at the start and end of every other segment.

    If the first chunk has no overlapping intervals, the table already has common bins and is unchanged.
    """
    first_chunks = list(islice(chunks, 1))
    if not first_chunks or not _has_overlapping_intervals(first_chunks[0].coordinates):
        yield from chain(first_chunks, chunks)
        return
    buffered_chunks = [*first_chunks, *chunks]
    contig_names = sorted({name for chunk in buffered_chunks for name in chunk.coordinates.contig_names})
    chunk_intervals = [_get_genome_wide_intervals(chunk.coordinates, contig_names) for chunk in buffered_chunks]
    all_starts, all_ends = np.concatenate(chunk_intervals, axis=1)
    is_end_inclusive = np.isin(all_ends + 1, all_starts).sum() >= np.isin(all_ends, all_starts).sum()
    end_offset = int(is_end_inclusive)  # makes an end exclusive
    breakpoints = np.union1d(all_starts, all_ends + end_offset)
    for chunk, (start, end) in zip(buffered_chunks, chunk_intervals, strict=True):
        # A segment covers bins [first_bin, stop_bin), where bin i lies between breakpoints i and i + 1.
        first_bin, stop_bin = np.searchsorted(breakpoints, [start[chunk.bin_index], end[chunk.bin_index] + end_offset])
        segment_index = np.repeat(np.arange(len(first_bin)), stop_bin - first_bin)
        entry_index = np.arange(len(segment_index))
        offset_in_segment = entry_index - np.searchsorted(segment_index, segment_index)
        breakpoint_index = first_bin[segment_index] + offset_in_segment
        contig_index, bin_start = np.divmod(breakpoints[breakpoint_index], CONTIG_STRIDE_BASES)
        bin_end = breakpoints[breakpoint_index + 1] % CONTIG_STRIDE_BASES - end_offset
        yield replace(
            chunk,
            coordinates=BinCoordinates(contig_names, contig_index, bin_start, {"end": bin_end.astype(float)}),
            cell_index=chunk.cell_index[segment_index],
            bin_index=entry_index,
            values={"reads": chunk.values["reads"][segment_index]},
        )


def _has_overlapping_intervals(coordinates: BinCoordinates) -> bool:
    """Return whether all intervals are valid, and some overlap without being equal."""
    start, end = coordinates.start, coordinates.attributes.get("end")
    if end is None or not ((start >= 0) & (start < end) & (end <= MAX_POSITION)).all():
        return False
    intervals = _get_genome_wide_intervals(coordinates, list(coordinates.contig_names))
    sorted_start, sorted_end = np.unique(intervals, axis=1)
    return bool((sorted_start[1:] < sorted_end[:-1]).any())


def _get_genome_wide_intervals(coordinates: BinCoordinates, contig_names: list[str]) -> IntArray:
    """Return [2, intervals] starts and ends, offset by CONTIG_STRIDE_BASES times the index in `contig_names`."""
    contig_indices = np.array([contig_names.index(name) for name in coordinates.contig_names])
    offset = CONTIG_STRIDE_BASES * contig_indices[coordinates.contig_index]
    end = np.fmax(coordinates.attributes["end"], coordinates.start).astype(np.int64)
    return offset + np.stack([coordinates.start, end])
