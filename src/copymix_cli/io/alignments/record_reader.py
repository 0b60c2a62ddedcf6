"""Read the records of a BAM or CRAM as buffers of uncompressed BAM bytes, which compiled kernels then parse."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pysam

from copymix_cli.core.data import IntArray
from copymix_cli.core.errors import CopymixError
from copymix_cli.io.alignments.bgzf import VIRTUAL_OFFSET_BITS, read_bgzf_blocks
from copymix_cli.io.alignments.files import open_alignments
from copymix_cli.io.alignments.partitions import FilePartition
from copymix_cli.io.alignments.record_layout import CORE_BYTES, RecordBuffer, find_records
from copymix_cli.io.alignments.seeking import fetch_reads_at_loci
from copymix_cli.io.genome.htslib import translate_read_errors

TRANSCODE_BUFFER_BYTES = 1 << 23  # of each temporary BAM that htslib's records are converted to
RECORDS_PER_TRANSCODE_BATCH = 128  # held as Python objects; holding many more halves the speed


def iter_record_buffers(
    partition: FilePartition, buffer_bytes: int, reference: Path | None = None, seek_loci: IntArray | None = None
) -> Iterator[RecordBuffer]:
    """Yield the records of `partition`, or only those near the sorted `seek_loci`, in buffers of about `buffer_bytes`.

    Without a `reference`, a CRAM's records have only their FLAG, position fields, MAPQ and tags.
    """
    contig_count = len(partition.file.contig_lengths)
    with _open_partition(partition, reference, seek_loci) as blocks:
        remainder = b""  # an incomplete record, which is carried to the next buffer
        while buffer_blocks := _take_blocks(blocks, max(buffer_bytes, len(remainder))):
            data = np.frombuffer(bytearray().join([remainder, *buffer_blocks]), np.uint8)
            offsets = np.empty(len(data) // CORE_BYTES + 1, np.int64)
            record_count = find_records(data, contig_count, offsets)
            remainder = data[offsets[record_count] :].tobytes()
            if record_count:
                yield RecordBuffer(data, offsets[: record_count + 1])
        if remainder:
            raise ValueError("the last record is truncated")


@contextmanager
def _open_partition(
    partition: FilePartition, reference: Path | None, seek_loci: IntArray | None
) -> Iterator[Iterator[bytearray]]:
    """Yield an iterator over blocks of the partition's uncompressed BAM records."""
    file = partition.file
    if partition.virtual_offsets:  # bypass htslib, which would load the whole index again for each partition
        with file.path.open("rb") as stream, translate_read_errors(file.path, "a BAM"):
            yield read_bgzf_blocks(stream, *partition.virtual_offsets)
        return
    with open_alignments(file.path, file.index_path, reference) as alignments:
        reads: Iterator[pysam.AlignedSegment] = alignments
        if seek_loci is not None:
            reads = fetch_reads_at_loci(alignments, file, seek_loci)
        elif partition.contigs:
            reads = chain.from_iterable(map(alignments.fetch, partition.contigs))
        yield _transcode_to_bam(alignments, reads)


def _take_blocks(blocks: Iterator[bytearray], min_bytes: int) -> list[bytearray]:
    """Consume and return `blocks` until their total size reaches `min_bytes` or they are exhausted."""
    taken_blocks, total_bytes = [], 0
    for block in blocks:
        taken_blocks.append(block)
        total_bytes += len(block)
        if total_bytes >= min_bytes:
            break
    return taken_blocks


def _transcode_to_bam(alignments: pysam.AlignmentFile, reads: Iterator[pysam.AlignedSegment]) -> Iterator[bytearray]:
    """Yield `reads` of `alignments` as blocks of uncompressed BAM.

    They pass through temporary files, because htslib writes records much faster than Python can read their fields.
    """
    batches = _iter_record_batches(reads)
    for first_batch in batches:
        with tempfile.TemporaryFile() as stream:  # anonymous, so that a killed worker leaves no file
            try:
                with pysam.AlignmentFile(f"/dev/fd/{stream.fileno()}", "wbu", template=alignments) as writer:
                    start_offset, written_bytes = writer.tell(), 0
                    for batch in chain([first_batch], batches):
                        written_bytes += sum(map(writer.write, batch))
                        if written_bytes >= TRANSCODE_BUFFER_BYTES:
                            break
            except OSError as error:
                raise CopymixError(f"{tempfile.gettempdir()}: no space for a temporary file; set TMPDIR") from error
            yield from read_bgzf_blocks(stream, start_offset, stream.seek(0, os.SEEK_END) << VIRTUAL_OFFSET_BITS)


def _iter_record_batches(records: Iterator[pysam.AlignedSegment]) -> Iterator[list[pysam.AlignedSegment]]:
    """Yield `records` in lists. A read error is re-raised as `ValueError`, to distinguish it from a write error."""
    try:
        while batch := list(islice(records, RECORDS_PER_TRANSCODE_BATCH)):
            yield batch
    except OSError as error:
        raise ValueError(error) from error
