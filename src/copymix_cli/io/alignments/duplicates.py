"""Distinguish files whose duplicate reads were never marked from files whose duplicates were removed."""

import logging
import math
from itertools import islice

from copymix_cli.counting.binning import FILTER_STATUS_BY_FLAG, ReadFilterStatus
from copymix_cli.io.alignments.bin_counts import FileBinCounts
from copymix_cli.io.alignments.cell_ids import UNTAGGED, get_cell_tag, get_tag_value
from copymix_cli.io.alignments.files import AlignmentFileInfo, open_alignments
from copymix_cli.io.alignments.selection import ReadSelection

log = logging.getLogger(__name__)

SAMPLED_FILE_COUNT = 5  # evenly spaced among the files without duplicate flags
SAMPLED_READ_COUNT = 5000  # passing reads per file, which estimate a fraction to within one percent
MAX_SCANNED_RECORDS = 200_000  # per file; it starts with telomeric reads, most of which fail the MAPQ filter
MIN_DUPLICATE_FRACTION = 0.05  # of the sampled reads; fewer duplicates add little noise
MIN_DUPLICATE_COUNT = 20  # fewer can occur by chance in a very small file


def warn_of_unmarked_duplicates(file_counts: list[FileBinCounts], selection: ReadSelection) -> None:
    """Log a warning if files have no read with the duplicate flag, although a sample of their reads has duplicates."""
    unflagged_files = [
        counts.file
        for counts in file_counts
        if counts.filter_counts[:, ReadFilterStatus.COUNTED].any()
        and not counts.filter_counts[:, ReadFilterStatus.DUPLICATE].any()
    ]
    if not unflagged_files:
        return
    sampled_files = unflagged_files[:: math.ceil(len(unflagged_files) / SAMPLED_FILE_COUNT)]
    counts_by_path = {file.path: _estimate_duplicate_count(file, selection) for file in sampled_files}
    duplicate_count, read_count = map(sum, zip(*counts_by_path.values(), strict=True))
    if duplicate_count >= max(MIN_DUPLICATE_COUNT, MIN_DUPLICATE_FRACTION * read_count):
        worst_path = max(counts_by_path, key=counts_by_path.__getitem__)
        log.warning(
            "Duplicates were never marked in %s: no read has that flag, yet %.0f%% of a sample copy another read. "
            "They are counted, and add noise; mark them for each cell, as with `samtools markdup`",
            f"{len(unflagged_files)} files, such as {worst_path}" if len(unflagged_files) > 1 else worst_path,
            100 * duplicate_count / read_count,
        )
    elif len(unflagged_files) == len(file_counts):
        log.info("No read is flagged as a duplicate, which is right only if duplicates were removed")


def _estimate_duplicate_count(file: AlignmentFileInfo, selection: ReadSelection) -> tuple[int, int]:
    """Return the number of duplicates in excess of chance among the first passing reads, and the number of those reads.

    A duplicate has the same position, FLAG, mate position and cell tag as an earlier read. The number expected by
    chance is that of reads which match another at a shift of one base.
    """
    cell_tag = get_cell_tag(selection)
    with open_alignments(file.path) as alignments:
        passing_reads = (
            (read, get_tag_value(read, cell_tag))
            for read in islice(alignments, MAX_SCANNED_RECORDS)
            if not FILTER_STATUS_BY_FLAG[read.flag] and read.mapping_quality >= selection.min_mapq
        )
        keys = (
            (read.reference_start, read.reference_id, read.flag, read.next_reference_start, tag_value)
            for read, tag_value in passing_reads
            if tag_value != UNTAGGED or not selection.cell_tag
        )
        sampled_keys = list(islice(keys, SAMPLED_READ_COUNT))
    distinct_keys = set(sampled_keys)
    chance_count = sum((start + 1, *other_fields) in distinct_keys for start, *other_fields in distinct_keys)
    return len(sampled_keys) - len(distinct_keys) - chance_count, len(sampled_keys)
