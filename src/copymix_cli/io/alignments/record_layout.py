"""Compiled kernels that parse and edit the bytes of BAM records, following section 4.2 of the SAM specification."""

from typing import NamedTuple

import numpy as np

from copymix_cli.core.data import IntArray
from copymix_cli.runtime.jit import jit_inline

# The fixed-size fields at the start of every record.
CORE_DTYPE = np.dtype(
    [
        ("size", "<i4"),  # bytes in the rest of the record
        ("contig", "<i4"),
        ("position", "<i4"),
        ("name_length", "u1"),
        ("mapq", "u1"),
        ("index_bin", "<u2"),
        ("cigar_length", "<u2"),
        ("flag", "<u2"),
        ("base_count", "<i4"),
        ("mate_contig", "<i4"),
        ("mate_position", "<i4"),
        ("template_length", "<i4"),
    ]
)
CORE_BYTES = CORE_DTYPE.itemsize
SIZE_FIELD_BYTES = 4
# Byte offsets of fields in CORE_DTYPE.
CONTIG_OFFSET, POSITION_OFFSET, NAME_LENGTH_OFFSET, MAPQ_OFFSET = 4, 8, 12, 13
CIGAR_LENGTH_OFFSET, FLAG_OFFSET, BASE_COUNT_OFFSET, MATE_CONTIG_OFFSET = 16, 18, 20, 24
CONTIG_FIELD_OFFSETS = {"contig": CONTIG_OFFSET, "mate_contig": MATE_CONTIG_OFFSET}

CIGAR_OPERATION_BYTES = 4
CIGAR_OPERATIONS = "MIDNSHP=XB??????"  # by 4-bit code
DELETION_OPERATION, SOFT_CLIP_OPERATION = map(CIGAR_OPERATIONS.index, "DS")
CONSUMES_REFERENCE = np.isin(list(CIGAR_OPERATIONS), list("MDN=X"))
CONSUMES_QUERY = np.isin(list(CIGAR_OPERATIONS), list("MIS=X"))
LONG_CIGAR_TAG = int.from_bytes(b"CG", "little")

TAG_NAME_BYTES = 2
TAG_HEADER_BYTES = 3  # the name and the type code
ARRAY_HEADER_BYTES = 5  # the element type code and a uint32 element count
NUMERIC_TAG_DTYPES = {"c": "i1", "C": "u1", "s": "<i2", "S": "<u2", "i": "<i4", "I": "<u4", "f": "<f4", "d": "<f8"}
STRING_TAG_TYPE, HEX_TAG_TYPE, ARRAY_TAG_TYPE = b"ZHB"
TAG_VALUE_BYTES = np.zeros(256, np.int64)  # by type code; 0 for a variable-length or invalid type
TAG_VALUE_BYTES[list(map(ord, NUMERIC_TAG_DTYPES))] = [np.dtype(code).itemsize for code in NUMERIC_TAG_DTYPES.values()]
TAG_VALUE_BYTES[ord("A")] = 1  # one character


class RecordBuffer(NamedTuple):
    """R consecutive BAM records, which `find_records` has validated."""

    data: IntArray  # bytes
    offsets: IntArray  # [R + 1] into `data`

    @property
    def record_count(self) -> int:
        return len(self.offsets) - 1


@jit_inline
def find_records(data: IntArray, contig_count: int, offsets_out: IntArray) -> int:
    """Validate the R complete records at the start of `data`, write their [R + 1] offsets, and return R."""
    record_count = record_start = offsets_out[0] = 0
    while record_start + CORE_BYTES <= len(data):
        record_end = record_start + SIZE_FIELD_BYTES + read_uint32(data, record_start)
        if record_end > len(data):
            break
        if _find_first_tag(data, record_start) > record_end:
            raise ValueError("a record is shorter than its fields")
        contig_id = read_int32(data, record_start + CONTIG_OFFSET)
        mate_contig_id = read_int32(data, record_start + MATE_CONTIG_OFFSET)
        if not (-1 <= contig_id < contig_count and -1 <= mate_contig_id < contig_count):
            raise ValueError("a record is on a contig that the header lacks")
        record_count += 1
        offsets_out[record_count] = record_start = record_end
    return record_count


@jit_inline
def replace_tag(
    data: IntArray,
    offsets: IntArray,
    tag: int,
    new_tags: IntArray,
    new_tag_offsets: IntArray,
    new_tag_indices: IntArray,
) -> tuple[IntArray, IntArray]:
    """Return the bytes and offsets of the records in `data`, with `tag` replaced or, where absent, appended.

    `new_tags` concatenates complete tags: name, type and value. `new_tag_indices` selects one for each record; index -1
    gives an empty record. The records must have been validated by `find_records`.
    """
    record_count = len(new_tag_indices)
    output = np.empty(len(data) + record_count * np.diff(new_tag_offsets).max(), np.uint8)
    output_offsets = np.zeros(record_count + 1, np.int64)
    for record_index in range(record_count):
        output_start, output_size = output_offsets[record_index], 0
        tag_index = new_tag_indices[record_index]
        if tag_index >= 0:
            start, end = offsets[record_index], offsets[record_index + 1]
            value_start, value_end = find_tag(data, start, end, tag)
            tag_start = value_start - TAG_NAME_BYTES if value_end else end
            tag_end = value_end or end
            prefix_size, tag_size = tag_start - start, new_tag_offsets[tag_index + 1] - new_tag_offsets[tag_index]
            copy_bytes(data, start, output, output_start, prefix_size)
            copy_bytes(new_tags, new_tag_offsets[tag_index], output, output_start + prefix_size, tag_size)
            copy_bytes(data, tag_end, output, output_start + prefix_size + tag_size, end - tag_end)
            output_size = prefix_size + tag_size + end - tag_end
            for byte_index in range(SIZE_FIELD_BYTES):  # the little-endian size field, which excludes itself
                output[output_start + byte_index] = ((output_size - SIZE_FIELD_BYTES) >> (8 * byte_index)) & 0xFF
        output_offsets[record_index + 1] = output_start + output_size
    return output[: output_offsets[-1]], output_offsets


def encode_tag_name(tag: str) -> int:
    """Return the two characters of `tag` as the little-endian uint16 that the kernels take."""
    return int.from_bytes(tag.encode(), "little")


def decode_tag_value(tag: bytes) -> str:
    """Decode a tag's type and value bytes to the text that pysam would print. It is empty for an array or no tag."""
    if not tag or tag[0] == ARRAY_TAG_TYPE:
        return ""
    if dtype := NUMERIC_TAG_DTYPES.get(chr(tag[0])):
        return str(np.frombuffer(tag, dtype, offset=1).item())
    return tag[1:].rstrip(b"\0").decode("utf-8", "backslashreplace")


@jit_inline
def copy_bytes(
    source: IntArray, source_start: int, destination: IntArray, destination_start: int, byte_count: int
) -> None:
    for index in range(byte_count):
        destination[np.uint64(destination_start + index)] = source[np.uint64(source_start + index)]


@jit_inline
def compute_x31_hash(data: IntArray, start: int, end: int) -> int:
    """Return the X31 hash of `data[start:end]` in wrapping 64-bit arithmetic. Its low 32 bits are htslib's."""
    hash_value = 0
    for index in range(start, end):
        hash_value = 31 * hash_value + data[np.uint64(index)]
    return hash_value


@jit_inline
def find_inline_cigar(data: IntArray, record_start: int) -> tuple[int, int]:
    """Return the byte range of the record's CIGAR field. The bases follow it."""
    start = record_start + CORE_BYTES + data[np.uint64(record_start + NAME_LENGTH_OFFSET)]
    return start, start + CIGAR_OPERATION_BYTES * read_uint16(data, record_start + CIGAR_LENGTH_OFFSET)


@jit_inline
def find_cigar(data: IntArray, record_start: int, record_end: int) -> tuple[int, int]:
    """Return the byte range of the CIGAR of a record that has one.

    A CIGAR of over 65,535 operations is in the CG tag. The field then clips the whole read, and skips its span.
    """
    start, end = find_inline_cigar(data, record_start)
    operation, length = read_cigar_operation(data, start)
    if operation == SOFT_CLIP_OPERATION and length == read_uint32(data, record_start + BASE_COUNT_OFFSET):
        value_start, value_end = find_tag(data, record_start, record_end, LONG_CIGAR_TAG)
        if value_end and data[value_start] == ARRAY_TAG_TYPE:
            has_operations = TAG_VALUE_BYTES[data[value_start + 1]] == CIGAR_OPERATION_BYTES
            if has_operations:
                start, end = value_start + 1 + ARRAY_HEADER_BYTES, value_end
    return start, end


@jit_inline
def read_cigar_operation(data: IntArray, offset: int) -> tuple[int, int]:
    """Return the code and the length of the CIGAR operation at `offset`."""
    value = read_uint32(data, offset)
    return value & 0xF, value >> 4


@jit_inline
def get_reference_length(data: IntArray, record_start: int) -> int:
    """Return the number of reference bases that the record's CIGAR spans."""
    cigar_start, cigar_end = find_inline_cigar(data, record_start)
    reference_length = 0
    for offset in range(cigar_start, cigar_end, CIGAR_OPERATION_BYTES):
        operation, length = read_cigar_operation(data, offset)
        reference_length += length * CONSUMES_REFERENCE[operation]
    return reference_length


@jit_inline
def _find_first_tag(data: IntArray, record_start: int) -> int:
    """Return the offset after the record's name, CIGAR, bases and qualities."""
    base_count = read_uint32(data, record_start + BASE_COUNT_OFFSET)  # half a byte per base, and a byte per quality
    return find_inline_cigar(data, record_start)[1] + (base_count + 1) // 2 + base_count


@jit_inline
def find_tag(data: IntArray, record_start: int, record_end: int, tag: int) -> tuple[int, int]:
    """Return the byte range of the type code and value of the record's `tag`, or (0, 0) if it is absent."""
    tag_start = _find_first_tag(data, record_start)
    while tag_start + TAG_HEADER_BYTES < record_end:
        value_start = tag_start + TAG_HEADER_BYTES
        type_code = data[np.uint64(tag_start + TAG_NAME_BYTES)]
        tag_end = value_start + TAG_VALUE_BYTES[type_code]
        if type_code in (STRING_TAG_TYPE, HEX_TAG_TYPE):
            while tag_end < record_end and data[np.uint64(tag_end)]:
                tag_end += 1
            tag_end += 1  # the NUL terminator
        elif type_code == ARRAY_TAG_TYPE and value_start + ARRAY_HEADER_BYTES <= record_end:
            tag_end += ARRAY_HEADER_BYTES + TAG_VALUE_BYTES[data[value_start]] * read_uint32(data, value_start + 1)
        if tag_end > record_end or tag_end == value_start:
            raise ValueError("a record has a damaged tag")
        if read_uint16(data, tag_start) == tag:
            return tag_start + TAG_NAME_BYTES, tag_end
        tag_start = tag_end
    return 0, 0


@jit_inline
def read_uint16(data: IntArray, offset: int) -> int:
    """Return the little-endian uint16 at `offset`. An unsigned index avoids numba's check for negative indices."""
    return int(data[np.uint64(offset)] | np.int64(data[np.uint64(offset + 1)]) << 8)


@jit_inline
def read_uint32(data: IntArray, offset: int) -> int:
    return read_uint16(data, offset) | read_uint16(data, offset + 2) << 16


@jit_inline
def read_int32(data: IntArray, offset: int) -> int:
    return int(np.int32(read_uint32(data, offset)))
