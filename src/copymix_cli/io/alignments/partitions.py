"""Divide an indexed BAM or CRAM into partitions that workers can read independently."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from copymix_cli.counting.binning import CONTIG_STRIDE
from copymix_cli.io.alignments.bgzf import VIRTUAL_OFFSET_BITS
from copymix_cli.io.alignments.files import AlignmentFileInfo, open_alignments

MIN_PARTITION_FRACTION = 0.2  # of a partition's size; no partition starts in a smaller contig
MAX_LOCUS = np.iinfo(np.int64).max


@dataclass(frozen=True)
class FilePartition:
    """A contiguous range of a file's records, and the range of sites that it piles up. The defaults select all."""

    file: AlignmentFileInfo
    virtual_offsets: tuple[int, int] | None = None  # BAM only: the range [start, stop)
    contigs: tuple[str, ...] = ()  # CRAM only: those to read, with "*" for unplaced reads
    locus_range: tuple[int, int] = (0, MAX_LOCUS)  # 0-based [start, stop); no earlier record covers these loci
    is_sparse: bool = False  # only the records near the sites in `locus_range` are read

    def get_file_remainder(self) -> FilePartition | None:
        """Return the partition of all later records of a BAM, or None if no later record can cover `locus_range`."""
        if not self.virtual_offsets or self.locus_range[1] == MAX_LOCUS:
            return None
        return FilePartition(self.file, (self.virtual_offsets[1], self.file.size_bytes << VIRTUAL_OFFSET_BITS))


def partition_file(file: AlignmentFileInfo, partition_bytes: int) -> list[FilePartition]:
    """Return ordered, disjoint partitions of about `partition_bytes` that cover `file`. Without an index there is one.

    A CRAM is divided only between contigs.
    """
    should_divide = file.index_path and file.size_bytes > partition_bytes
    if file.first_record_offset is not None:
        locus_by_offset = {file.first_record_offset: 0, file.size_bytes << VIRTUAL_OFFSET_BITS: MAX_LOCUS}
        if should_divide:
            locus_by_offset |= _find_bam_boundaries(file, partition_bytes)
        return [
            FilePartition(file, (start, stop), locus_range=(locus_by_offset[start], locus_by_offset[stop]))
            for start, stop in pairwise(sorted(locus_by_offset))
        ]
    if not (file.is_cram and should_divide):
        return [FilePartition(file)]
    cumulative_fraction = np.cumsum(list(file.contig_lengths.values())) / sum(file.contig_lengths.values())
    partition_index = cumulative_fraction * file.size_bytes // partition_bytes
    contig_groups = np.split(np.array([*file.contig_lengths, "*"]), np.flatnonzero(np.diff(partition_index)) + 1)
    return [FilePartition(file, contigs=tuple(group.tolist())) for group in contig_groups]


def _find_bam_boundaries(file: AlignmentFileInfo, partition_bytes: int) -> dict[int, int]:
    """Return the virtual offsets that divide the records, each with the first locus that no earlier record covers.

    A boundary follows the first read that ends after some position, so that read ends after all earlier ones.
    """
    locus_by_offset = {}
    with open_alignments(file.path, file.index_path) as alignments:
        read_counts = np.array([statistics.total for statistics in alignments.get_index_statistics()])
        weights = read_counts if read_counts.any() else np.array(alignments.lengths)  # an index may omit read counts
        partitions_per_contig = weights / weights.sum() * file.size_bytes / partition_bytes
        for contig_id in np.flatnonzero(partitions_per_contig > MIN_PARTITION_FRACTION).tolist():
            boundary_count = int(partitions_per_contig[contig_id]) + 1
            starts = np.linspace(0, alignments.lengths[contig_id], boundary_count, endpoint=False, dtype=int)
            for start in starts.tolist():
                if read := next(alignments.fetch(tid=contig_id, start=start), None):
                    end = read.reference_end or read.reference_start + 1
                    locus_by_offset[alignments.tell()] = contig_id * CONTIG_STRIDE + end
    return locus_by_offset
