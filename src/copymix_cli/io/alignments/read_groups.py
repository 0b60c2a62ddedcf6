"""The read groups of the BAMs that `split` writes.

Variant callers map read group IDs to samples across all their input files, so every record gets an ID that occurs in
one output only. A merged ID identifies a read group among all inputs; the output ID is `SAMPLE:MERGED_ID`.
"""

from collections.abc import Iterable, Sequence
from itertools import chain, count
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pyarrow as pa

from copymix_cli.core.data import IntArray
from copymix_cli.io.alignments.files import parse_header_fields
from copymix_cli.io.alignments.record_layout import RecordBuffer, encode_tag_name, replace_tag
from copymix_cli.io.alignments.tag_dictionary import TagDictionary
from copymix_cli.io.genome.htslib import translate_read_errors

READ_GROUP_TAG = "RG"
NO_READ_GROUP = ""


class ReadGroups:
    """The read groups of all inputs. Those with one ID are merged only if all their fields except SM are equal."""

    def __init__(self) -> None:
        self._fields_by_merged_id: dict[str, dict[str, str]] = {}
        self._merged_id_by_fields: dict[frozenset[tuple[str, str]], str] = {}
        self._merged_ids_by_path: dict[Path, dict[str, str]] = {}
        self._last_suffix_by_id: dict[str, int] = {}

    def add_header(self, path: Path, header_lines: Iterable[str]) -> None:
        """Assign a merged ID to each read group that the header of `path` declares."""
        merged_ids = self._merged_ids_by_path[path] = {}
        for fields in (parse_header_fields(line) for line in header_lines if line.startswith("@RG")):
            if not (input_id := fields.get("ID")):
                continue
            fields.pop("SM", None)
            key = frozenset(fields.items())
            if key not in self._merged_id_by_fields:
                merged_id, self._last_suffix_by_id[input_id] = self._find_unused_id(input_id)
                self._merged_id_by_fields[key] = merged_id
                self._fields_by_merged_id[merged_id] = {name: value for name, value in fields.items() if name != "ID"}
            merged_ids.setdefault(input_id, self._merged_id_by_fields[key])
        if len(merged_ids) == 1:  # untagged records belong to the only read group of their file
            (merged_ids[NO_READ_GROUP],) = merged_ids.values()

    def format_header_lines(self, sample: str, merged_ids: Iterable[str]) -> list[str]:
        """Return an @RG line for each of `merged_ids`. Without any, return one line that names `sample`."""
        lines = []
        for merged_id in sorted(merged_ids) or [NO_READ_GROUP]:
            # freebayes truncates SM at a space, which would pool "clone A" with "clone B".
            fields = {"ID": _format_output_id(sample, merged_id), "SM": sample.replace(" ", "%20")}
            fields |= self._fields_by_merged_id.get(merged_id, {})
            lines.append("\t".join(["@RG", *(f"{name}:{value}" for name, value in fields.items())]))
        return lines

    def retag_records(
        self, path: Path, records: RecordBuffer, sample_indices: IntArray, samples: Sequence[str]
    ) -> tuple[pa.Array, set[tuple[int, str]]]:
        """Return `records` of `path` with output IDs in their RG tags, and the (sample index, merged ID) pairs used.

        `sample_indices` has an index into `samples` for each record. A record with index -1 is returned empty.
        """
        input_tags = TagDictionary(READ_GROUP_TAG)
        with translate_read_errors(path, "a BAM"):
            input_indices = input_tags.encode_records(records)
        merged_ids = [self._get_merged_id(path, input_id) for input_id in input_tags.decode_values()]

        is_selected = sample_indices >= 0
        pair_keys = sample_indices.astype(np.int64) * len(merged_ids) + input_indices
        distinct_keys = np.unique(pair_keys[is_selected])
        pairs = [(key // len(merged_ids), merged_ids[key % len(merged_ids)]) for key in distinct_keys.tolist()]
        output_tags = [f"RGZ{_format_output_id(samples[index], merged_id)}\0".encode() for index, merged_id in pairs]
        output_data, output_offsets = replace_tag(
            *records,
            encode_tag_name(READ_GROUP_TAG),
            np.frombuffer(b"".join(output_tags), np.uint8),
            np.cumsum([0, *map(len, output_tags)]),
            np.where(is_selected, np.searchsorted(distinct_keys, pair_keys), -1),
        )
        return _create_binary_array(output_data, output_offsets), set(pairs)

    def _get_merged_id(self, path: Path, input_id: str) -> str:
        """Return the merged ID of `input_id` in `path`. An undeclared ID never maps to another file's read group."""
        return self._merged_ids_by_path[path].get(input_id) or self._find_unused_id(input_id)[0]

    def _find_unused_id(self, input_id: str) -> tuple[str, int]:
        """Return `input_id` or the first of `input_id`-2, -3, ... that is not a merged ID, and its suffix number."""
        first_suffix = self._last_suffix_by_id.get(input_id, 1) + 1
        candidates = chain([(input_id, 1)], ((f"{input_id}-{suffix}", suffix) for suffix in count(first_suffix)))
        return next(candidate for candidate in candidates if candidate[0] not in self._fields_by_merged_id)


def _create_binary_array(data: IntArray, offsets: IntArray) -> pa.Array:
    """Return a zero-copy `large_binary` array whose element i is `data[offsets[i] : offsets[i + 1]]`."""
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def _format_output_id(sample: str, merged_id: str) -> str:
    """Return `SAMPLE:MERGED_ID`. `sample` is percent-encoded, so that no two samples can have the same prefix."""
    prefix = quote(sample, safe="")
    return f"{prefix}:{merged_id}" if merged_id else prefix
