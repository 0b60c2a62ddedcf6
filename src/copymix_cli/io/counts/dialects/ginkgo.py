"""Ginkgo's bin files, which give only the end of each bin: in column END for variable bins, and START for fixed."""

import logging
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from copymix_cli.io.counts.chunks import CountChunk

log = logging.getLogger(__name__)


def infer_starts_from_ends(chunks: Iterator[CountChunk], column_name: str, source: str) -> Iterator[CountChunk]:
    """Yield `chunks`, whose `start` holds the bin ends from column `column_name`, with correct starts and ends.

    If a START column holds real starts, the chunks are unchanged.
    """
    buffered_chunks = list(chunks)
    if not buffered_chunks:
        return
    chunk_bins = [chunk.coordinates for chunk in buffered_chunks]
    contig = np.concatenate([np.array(bins.contig_names)[bins.contig_index] for bins in chunk_bins])
    end = np.concatenate([bins.start for bins in chunk_bins])
    order = np.lexsort((end, contig))
    is_same_contig = contig[order[1:]] == contig[order[:-1]]
    start = np.ones_like(end)
    start[order[1:][is_same_contig]] = end[order[:-1][is_same_contig]] + 1
    if column_name == "START":
        bin_width = (end - start + 1).min()
        if bin_width <= 1 or (end % bin_width).any():  # real starts begin at 0 or 1
            yield from buffered_chunks
            return
        log.info("%s: START is read as each bin's end, as in Ginkgo's file of fixed bins", source)
        start = end - bin_width + 1
    chunk_offsets = np.cumsum([len(bins.start) for bins in chunk_bins])
    for chunk, chunk_starts in zip(buffered_chunks, np.split(start, chunk_offsets[:-1]), strict=True):
        attributes = chunk.coordinates.attributes | {"end": chunk.coordinates.start.astype(float)}
        yield replace(chunk, coordinates=replace(chunk.coordinates, start=chunk_starts, attributes=attributes))
