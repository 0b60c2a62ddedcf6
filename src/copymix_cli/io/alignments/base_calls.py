"""Compiled kernels that call one base per fragment at each site, as `samtools mpileup -B` does."""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from copymix_cli.core.data import IntArray
from copymix_cli.counting.binning import CONTIG_STRIDE, FILTER_STATUS_BY_FLAG, ReadFilterStatus
from copymix_cli.io.alignments import record_layout as layout
from copymix_cli.io.alignments.record_layout import compute_x31_hash, read_int32, read_uint16, read_uint32
from copymix_cli.runtime.jit import jit_inline

BASE_CODES = "=ACMGRSVTWYHKDBN*"  # BAM's 4-bit codes, and then a deletion
DELETION = BASE_CODES.index("*")
DEFAULT_BASE_QUALITY = 30  # Phred; for a read whose QUAL is absent
ABSENT_QUALITY = 0xFF  # the first byte of an absent QUAL
MISMATCH_QUALITY_FACTOR = 0.8  # htslib's penalty where overlapping mates disagree
CONTIG_ID_MASK = (1 << 30) - 1  # maps the contig ID -1 of an unplaced read to the largest ID, so that it sorts last
UINT32_MASK = 0xFFFFFFFF
PAIRED_FLAG, PROPER_PAIR_FLAG, UNMAPPED_FLAG = 0x1, 0x2, 0x4
FNV_OFFSET_BASIS, FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)  # of the 64-bit FNV-1a hash

BASE_CALL_DTYPE = np.dtype(
    [
        # Mates are matched by this 64-bit hash of their name, within one site and tag value. It is 0 if unpaired.
        ("fragment", "u8"),
        ("locus_index", "i4"),
        ("tag_index", "i4"),
        ("quality", "i4"),
        ("base", "u1"),  # an index into BASE_CODES
        ("is_first_mate_preferred", "?"),
    ],
    align=True,
)

type BaseCalls = NDArray[Any]
"""An array of BASE_CALL_DTYPE."""


class PileupFilter(IntEnum):
    """The read filters that only a pileup applies. Their values continue those of `ReadFilterStatus`."""

    IMPROPER_PAIR = len(ReadFilterStatus)


READ_FILTER_NAMES = [status.name.lower() for status in (*ReadFilterStatus, *PileupFilter)]


@jit_inline
def call_bases(
    data: IntArray,
    offsets: IntArray,
    tag_indices: IntArray,
    loci: IntArray,
    min_mapq: int,
    previous_start: int,
    next_index: int,
    calls_out: BaseCalls,
    dropped_counts: IntArray,
) -> tuple[int, int, int, int]:
    """Write the base call of each passing record at each of the sorted, 0-based `loci` that it covers.

    `previous_start` is the start locus of the previous record, and `next_index` is that of the first locus at or after
    it. Bases of other records are added to `dropped_counts`, by index in READ_FILTER_NAMES. Stop before a record whose
    calls may not fit. Return the numbers of records and of calls, and the new `previous_start` and `next_index`. The
    number of records is -1 if they are not sorted.
    """
    call_count = 0
    for record_index in range(len(tag_indices)):
        record = offsets[record_index]
        contig_id = read_int32(data, record + layout.CONTIG_OFFSET) & CONTIG_ID_MASK
        start = contig_id * CONTIG_STRIDE + read_int32(data, record + layout.POSITION_OFFSET)
        if start < previous_start:
            return -1, call_count, previous_start, next_index
        previous_start = start
        while next_index < len(loci) and loci[np.uint64(next_index)] < start:
            next_index += 1
        flag = read_uint16(data, record + layout.FLAG_OFFSET)
        if next_index == len(loci) or flag & UNMAPPED_FLAG:
            continue
        end, stop_index = start + layout.get_reference_length(data, record), next_index
        while stop_index < len(loci) and loci[np.uint64(stop_index)] < end:
            stop_index += 1
        if stop_index == next_index:
            continue

        if FILTER_STATUS_BY_FLAG[flag]:
            dropped_counts[FILTER_STATUS_BY_FLAG[flag]] += stop_index - next_index
        elif data[record + layout.MAPQ_OFFSET] < min_mapq:
            dropped_counts[ReadFilterStatus.LOW_MAPQ.value] += stop_index - next_index
        elif flag & PAIRED_FLAG and not flag & PROPER_PAIR_FLAG:
            dropped_counts[PileupFilter.IMPROPER_PAIR.value] += stop_index - next_index
        elif call_count + stop_index - next_index > len(calls_out):
            return record_index, call_count, previous_start, next_index
        else:
            record_end, first_call = offsets[record_index + 1], call_count
            call_count = _walk_cigar(
                data, record, record_end, start, loci, next_index, stop_index, calls_out, call_count
            )
            name_start = record + layout.CORE_BYTES
            name_end = name_start + data[record + layout.NAME_LENGTH_OFFSET] - 1  # without the NUL terminator
            fragment = _compute_fnv_hash(data, name_start, name_end) if flag & PAIRED_FLAG else np.uint64(0)
            is_first_mate_preferred = _compute_wang_hash(compute_x31_hash(data, name_start, name_end)) & 1
            for call_index in range(first_call, call_count):
                call = calls_out[call_index]
                call["tag_index"], call["fragment"] = tag_indices[record_index], fragment
                call["is_first_mate_preferred"] = is_first_mate_preferred  # as in htslib, so that ties fall alike
    return len(tag_indices), call_count, previous_start, next_index


@jit_inline
def merge_mate_calls(calls: BaseCalls, slots: IntArray) -> int:
    """Merge each call into an earlier one of its fragment, locus and tag value, in place. Return the number left.

    `slots` is the storage of a hash table: more entries than `calls`, all -1.
    """
    kept_count = 0
    for call_index in range(len(calls)):
        call = calls[call_index]
        if call["fragment"]:
            key = (call["fragment"] + np.uint64(call["tag_index"])) * FNV_PRIME + np.uint64(call["locus_index"])
            slot = np.int64(key * FNV_PRIME % np.uint64(len(slots)))
            while slots[slot] >= 0 and not _is_same_fragment(calls[slots[slot]], call):
                slot = (slot + 1) % len(slots)
            if slots[slot] >= 0:
                _merge_into_first_call(calls[slots[slot]], call)
                continue
            slots[slot] = kept_count
        calls[kept_count] = call
        kept_count += 1
    return kept_count


@jit_inline
def _walk_cigar(
    data: IntArray,
    record: int,
    record_end: int,
    start_locus: int,
    loci: IntArray,
    locus_index: int,
    stop_index: int,
    calls_out: BaseCalls,
    call_count: int,
) -> int:
    """Append the record's base and quality at each of `loci[locus_index:stop_index]`. Return the new `call_count`.

    A locus in a skipped region (CIGAR N) has no call, nor has an aligned locus of a read whose SEQ is absent.
    """
    base_count = read_uint32(data, record + layout.BASE_COUNT_OFFSET)
    bases = layout.find_inline_cigar(data, record)[1]
    qualities = bases + (base_count + 1) // 2
    cigar_start, cigar_end = layout.find_cigar(data, record, record_end)
    operation_start, query_offset = start_locus, 0
    for cigar_offset in range(cigar_start, cigar_end, layout.CIGAR_OPERATION_BYTES):
        operation, length = layout.read_cigar_operation(data, cigar_offset)
        if layout.CONSUMES_REFERENCE[operation]:
            while locus_index < stop_index and loci[locus_index] < operation_start + length:
                call = calls_out[call_count]
                call["locus_index"] = locus_index
                if operation == layout.DELETION_OPERATION:
                    call["base"], call["quality"] = DELETION, 0
                    call_count += 1
                elif layout.CONSUMES_QUERY[operation] and base_count:
                    base_index = query_offset + loci[locus_index] - operation_start
                    if base_index >= base_count:
                        raise ValueError("a record's CIGAR is longer than its sequence")
                    call["base"] = data[bases + base_index // 2] >> (0 if base_index % 2 else 4) & 0xF
                    has_qualities = data[qualities] != ABSENT_QUALITY
                    call["quality"] = data[qualities + base_index] if has_qualities else DEFAULT_BASE_QUALITY
                    call_count += 1
                locus_index += 1
            operation_start += length
        if layout.CONSUMES_QUERY[operation]:
            query_offset += length
    return call_count


@jit_inline
def _is_same_fragment(first: Any, second: Any) -> bool:
    """Test whether two calls are of one fragment at one locus. The tag matters, as merged files reuse read names."""
    return (
        first["fragment"] == second["fragment"]
        and first["locus_index"] == second["locus_index"]
        and first["tag_index"] == second["tag_index"]
    )


@jit_inline
def _merge_into_first_call(first: Any, second: Any) -> None:
    """Set `first` to the call of both mates: the summed quality if they agree, or else the better call, penalised."""
    if first["base"] == second["base"]:
        first["quality"] += second["quality"]
        return
    is_tie = first["quality"] == second["quality"] or first["base"] == DELETION or second["base"] == DELETION
    if not (first["is_first_mate_preferred"] if is_tie else first["quality"] > second["quality"]):
        first["base"], first["quality"] = second["base"], second["quality"]
    first["quality"] = int(MISMATCH_QUALITY_FACTOR * first["quality"])


@jit_inline
def _compute_fnv_hash(data: IntArray, start: int, end: int) -> np.uint64:
    """Return the 64-bit FNV-1a hash of `data[start:end]`. Unlike X31, it has no collisions among similar names."""
    hash_value = FNV_OFFSET_BASIS
    for index in range(start, end):
        hash_value = (hash_value ^ np.uint64(data[np.uint64(index)])) * FNV_PRIME
    return hash_value


@jit_inline
def _compute_wang_hash(value: int) -> int:
    """Return Wang's 32-bit integer hash of the low 32 bits of `value`."""
    hash_value = (value + ~(value << 15)) & UINT32_MASK
    hash_value = 9 * (hash_value ^ hash_value >> 10) & UINT32_MASK
    hash_value ^= hash_value >> 6
    hash_value = (hash_value + ~(hash_value << 11)) & UINT32_MASK
    return hash_value ^ hash_value >> 16
