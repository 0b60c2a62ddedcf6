"""MosaiCatcher's class `None`, whose meaning differs between raw and normalised tables.

Normalisation overwrites the counts of every such row with 0, so they are missing values. In a raw table the class
marks shallow cells and bins of extreme depth, including real deletions and amplicons, and the counts are measured.
"""

import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from copymix_cli.io.counts.chunks import CountChunk

log = logging.getLogger(__name__)

CLASS_COLUMN = "class"
BLACKLIST_CLASS = "None"
BLACKLIST_KEY = "is_blacklisted"  # of the boolean array in `CountChunk.values`


def mask_blacklisted_rows(chunks: Iterator[CountChunk], source: str) -> Iterator[CountChunk]:
    """Set the reads of blacklisted rows to NaN, unless a positive count in one shows that the table is raw."""
    buffered_chunks = []
    for chunk in chunks:
        buffered_chunks.append(chunk)
        if np.logical_and(chunk.values[BLACKLIST_KEY], chunk.values["reads"] > 0).any():
            yield from map(_drop_blacklist_mask, chain(buffered_chunks, chunks))
            return
    if row_count := sum(int(chunk.values[BLACKLIST_KEY].sum()) for chunk in buffered_chunks):
        log.info("%s: %d rows with class None and no reads are read as missing", source, row_count)
    for chunk in buffered_chunks:
        reads = np.where(chunk.values[BLACKLIST_KEY], np.nan, chunk.values["reads"])
        yield _drop_blacklist_mask(replace(chunk, values=chunk.values | {"reads": reads}))


def _drop_blacklist_mask(chunk: CountChunk) -> CountChunk:
    """Return `chunk` without the BLACKLIST_KEY array in its values."""
    return replace(chunk, values={name: values for name, values in chunk.values.items() if name != BLACKLIST_KEY})
