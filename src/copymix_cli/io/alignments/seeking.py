"""Read only the neighbourhoods of sparse sites, by seeking with the index."""

import math
from collections.abc import Iterator
from itertools import dropwhile, islice, pairwise

import numpy as np
import pysam

from copymix_cli.core.data import IntArray
from copymix_cli.counting.binning import CONTIG_STRIDE
from copymix_cli.io.alignments.files import AlignmentFileInfo
from copymix_cli.io.alignments.partitions import MAX_LOCUS, FilePartition

# Reading this many bytes sequentially costs about as much as a seek, which decodes a BAM block or a CRAM container.
BAM_SEEK_COST_BYTES, CRAM_SEEK_COST_BYTES = 10_000, 300_000
INDEX_LEAD_BASES = 8192  # a seek lands this far before its target on average: half a window of a BAM's index
MAX_SEEKING_FRACTION = 0.4  # of a file's bytes; htslib and pysam read a BAM 2.5 times as slowly as a full scan does
MAX_LOCI_PER_PARTITION = 20_000  # bounds the memory of a task's result
READ_LENGTH_SAMPLE_SIZE = 20  # enough to distinguish long reads from short reads


def is_seeking_faster(file: AlignmentFileInfo, loci: IntArray) -> bool:
    """Test whether seeking to the sorted `loci` is expected to take less time than scanning all of `file`."""
    decoded_bases = np.minimum(np.diff(loci), _estimate_seek_cost_bases(file)).sum()
    return bool(decoded_bases < MAX_SEEKING_FRACTION * sum(file.contig_lengths.values()))


def partition_loci(file: AlignmentFileInfo, loci: IntArray, partition_bytes: int) -> list[FilePartition]:
    """Return sparse partitions with equal numbers of the sorted `loci`, at least one per `partition_bytes`."""
    step = min(math.ceil(len(loci) / math.ceil(file.size_bytes / partition_bytes)), MAX_LOCI_PER_PARTITION)
    boundaries = [*np.unique(loci[::step]).tolist(), MAX_LOCUS]
    return [FilePartition(file, locus_range=locus_range, is_sparse=True) for locus_range in pairwise(boundaries)]


def fetch_reads_at_loci(
    alignments: pysam.AlignmentFile, file: AlignmentFileInfo, loci: IntArray
) -> Iterator[pysam.AlignedSegment]:
    """Yield the reads that overlap the sorted `loci`, once each and in order, with one seek per cluster of loci."""
    # A seek across less than a read's length would fetch and decode that read again.
    read_span = _estimate_read_span(alignments, int(loci[0]))
    max_gap_bases = min(_estimate_seek_cost_bases(file) + read_span, CONTIG_STRIDE // 2)
    is_cluster_start = np.r_[True, np.diff(loci) > max_gap_bases]
    starts, stops = loci[is_cluster_start].tolist(), (loci[np.roll(is_cluster_start, -1)] + 1).tolist()
    for start, stop, previous_stop in zip(starts, stops, [0, *stops[:-1]], strict=True):
        contig_id, position = divmod(start, CONTIG_STRIDE)
        reads = alignments.fetch(tid=contig_id, start=position, stop=stop % CONTIG_STRIDE)
        yield from _skip_reads_before(reads, previous_stop - contig_id * CONTIG_STRIDE)


def _skip_reads_before(reads: Iterator[pysam.AlignedSegment], position: int) -> Iterator[pysam.AlignedSegment]:
    """Return sorted `reads` without those that start before `position`, which the previous cluster has yielded."""
    return dropwhile(lambda read: read.reference_start < position, reads)


def _estimate_seek_cost_bases(file: AlignmentFileInfo) -> int:
    """Return the length of a region whose reads take as long to decode as one seek."""
    seek_cost_bytes = CRAM_SEEK_COST_BYTES if file.is_cram else BAM_SEEK_COST_BYTES
    return INDEX_LEAD_BASES + seek_cost_bytes * sum(file.contig_lengths.values()) // file.size_bytes


def _estimate_read_span(alignments: pysam.AlignmentFile, locus: int) -> int:
    """Return the longest reference span, in bases, among the first reads at or after `locus`."""
    contig_id, position = divmod(locus, CONTIG_STRIDE)
    reads = islice(alignments.fetch(tid=contig_id, start=position), READ_LENGTH_SAMPLE_SIZE)
    return max((read.reference_length or 0 for read in reads), default=0)
