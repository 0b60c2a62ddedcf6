"""Dictionary-encode one tag of BAM records with a compiled hash table, so that no record costs a Python object."""

from itertools import pairwise

import numpy as np

from copymix_cli.core.data import IntArray
from copymix_cli.counting.sparse import reserve_rows
from copymix_cli.io.alignments.record_layout import (
    RecordBuffer,
    compute_x31_hash,
    copy_bytes,
    decode_tag_value,
    encode_tag_name,
    find_tag,
)
from copymix_cli.runtime.jit import jit_inline

BUCKET_COUNT = 1_048_573  # a prime near the number of barcodes in a droplet library, so that chains stay short


class TagDictionary:
    """Assigns consecutive indices to the distinct values of `tag`, in order of occurrence. An absent tag is a value."""

    def __init__(self, tag: str) -> None:
        self.value_count = 0
        self._tag = encode_tag_name(tag)
        # Separate chaining. A link is a value's index plus 1, so 0 ends a chain.
        self._first_links = np.zeros(BUCKET_COUNT, np.int32)
        self._next_links: IntArray = np.zeros(0, np.int32)
        self._value_offsets: IntArray = np.zeros(1, np.int64)  # into `_value_data`
        self._value_data: IntArray = np.zeros(0, np.uint8)  # each value's type code and bytes

    def encode_records(self, records: RecordBuffer) -> IntArray:
        """Return the index of each record's value, after adding the new values."""
        max_value_count = self.value_count + records.record_count
        self._next_links = reserve_rows(self._next_links, max_value_count)
        self._value_offsets = reserve_rows(self._value_offsets, max_value_count + 1)
        self._value_data = reserve_rows(self._value_data, self._value_offsets[self.value_count] + len(records.data))
        tag_indices = np.empty(records.record_count, np.int64)
        table = self._first_links, self._next_links, self._value_offsets, self._value_data
        self.value_count = _encode_tags(*records, self._tag, *table, self.value_count, tag_indices)
        return tag_indices

    def decode_values(self) -> list[str]:
        """Return the text of each value. Values of different types may have the same text."""
        offsets = self._value_offsets[: self.value_count + 1].tolist()
        data = self._value_data[: offsets[-1]].tobytes()
        return [decode_tag_value(data[start:stop]) for start, stop in pairwise(offsets)]


@jit_inline
def _encode_tags(
    data: IntArray,
    offsets: IntArray,
    tag: int,
    first_links: IntArray,
    next_links: IntArray,
    value_offsets: IntArray,
    value_data: IntArray,
    value_count: int,
    tag_indices_out: IntArray,
) -> int:
    """Look up or insert each record's value of `tag`, and return the new `value_count`."""
    for record_index in range(len(tag_indices_out)):
        start, end = find_tag(data, offsets[record_index], offsets[record_index + 1], tag)
        bucket = np.uint64(compute_x31_hash(data, start, end)) % np.uint64(BUCKET_COUNT)
        link = first_links[bucket]
        while link:
            value_start = value_offsets[link - 1]
            if value_offsets[link] - value_start == end - start:
                difference = 0
                for index in range(end - start):
                    difference |= data[np.uint64(start + index)] ^ value_data[np.uint64(value_start + index)]
                if not difference:
                    break
            link = next_links[link - 1]
        if not link:
            copy_bytes(data, start, value_data, value_offsets[value_count], end - start)
            value_offsets[value_count + 1] = value_offsets[value_count] + end - start
            next_links[value_count] = first_links[bucket]
            value_count += 1
            first_links[bucket] = link = value_count
        tag_indices_out[record_index] = link - 1
    return value_count
