"""Count reads in bins and bases at sites in one pass: each buffer of records is decompressed once, for all counters."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from copymix_cli.core.data import IntArray
from copymix_cli.core.errors import CopymixError
from copymix_cli.counting.binning import BinLocator
from copymix_cli.io.alignments.bin_counts import BinCounter, BinTotals, PartitionBinCounts
from copymix_cli.io.alignments.cell_ids import UNTAGGED, FileCellIndex, get_cell_tag
from copymix_cli.io.alignments.files import AlignmentFileInfo
from copymix_cli.io.alignments.inputs import AlignmentInputs
from copymix_cli.io.alignments.partitions import FilePartition, partition_file
from copymix_cli.io.alignments.pileup import PartitionPileup, PileupConfig, PileupCounter
from copymix_cli.io.alignments.pileup_totals import PileupTotals
from copymix_cli.io.alignments.record_reader import iter_record_buffers
from copymix_cli.io.alignments.seeking import is_seeking_faster, partition_loci
from copymix_cli.io.alignments.tag_dictionary import TagDictionary
from copymix_cli.io.genome.htslib import translate_read_errors
from copymix_cli.runtime.executor import Executor

PARTITIONS_PER_JOB = 16  # balances the load among workers
MIN_PARTITION_BYTES = 1 << 22  # so that the overhead of a task stays small
MAX_PARTITION_BYTES = 1 << 30  # bounds the memory of a task's result, and the time between progress reports
BUFFER_BYTES = 1 << 18  # of decompressed records per call of the kernels, so that they stay in the L2 cache
TAG_SAMPLE_BYTES = 1 << 25  # of decompressed records: about 100,000 short reads


@dataclass(frozen=True)
class _ScanContext:
    """The read-only data that is sent to each worker once."""

    locator: BinLocator | None
    pileups: list[PileupConfig]
    cell_tag: str
    min_mapq: int
    reference: Path | None  # None unless a CRAM's bases are needed


class _PartitionResult(NamedTuple):
    """The counts of one partition, whose tag indices refer to `tag_values`."""

    tag_values: list[str]
    bin_counts: PartitionBinCounts | None
    pileups: list[PartitionPileup]


def scan_alignments(
    inputs: AlignmentInputs, bins: BinTotals | None, pileups: Sequence[PileupTotals], executor: Executor
) -> None:
    """Add the reads of `inputs` to `bins` and to all `pileups`. Without `bins`, the scan may skip to the sites."""
    selection = inputs.selection
    context = _ScanContext(
        bins.locator if bins else None,
        [pileup.config for pileup in pileups],
        get_cell_tag(selection),
        selection.min_mapq,
        selection.reference.absolute() if selection.reference and pileups else None,
    )
    cells_by_path = {file.path: FileCellIndex(file, selection, inputs.allowlist) for file in inputs.files}
    bytes_per_task = sum(file.size_bytes for file in inputs.files) // (PARTITIONS_PER_JOB * executor.job_count)
    partition_bytes = max(bytes_per_task, MIN_PARTITION_BYTES)
    partitions = [partition for file in inputs.files for partition in _plan_file(context, file, partition_bytes)]
    results = executor.map_processes(_scan_partition, context, partitions, "Counting reads" if bins else "Piling up")
    for path, pairs in groupby(zip(partitions, results, strict=True), key=lambda pair: pair[0].file.path):
        cells = cells_by_path.pop(path)
        for _, result in pairs:
            tag_cells = cells.register_tag_values(result.tag_values)
            if bins and result.bin_counts:
                bins.add_partition(result.bin_counts, tag_cells)
            for totals, pileup in zip(pileups, result.pileups, strict=True):
                totals.add_partition(pileup, tag_cells)
        cells.require_tag()
        if bins:
            bins.finish_file(cells)
        for totals in pileups:
            totals.finish_file(cells)


def validate_first_records(inputs: AlignmentInputs) -> None:
    """Raise `CopymixError` if the start of the first file shows that `--cell-tag` is missing or wrong."""
    file, tag = inputs.files[0], get_cell_tag(inputs.selection)
    tags, first_partition = TagDictionary(tag), partition_file(file, file.size_bytes)[0]
    with translate_read_errors(file.path, "a BAM or CRAM"):
        if not (records := next(iter_record_buffers(first_partition, TAG_SAMPLE_BYTES), None)):
            return
        tags.encode_records(records)
    tag_values = tags.decode_values()
    FileCellIndex(file, inputs.selection, inputs.allowlist).register_tag_values(tag_values)
    # Only a file that is sorted by coordinate has an index. One that is sorted by tag starts with its untagged reads.
    if inputs.selection.cell_tag and file.index_path and tag_values == [UNTAGGED]:
        raise CopymixError(f"{file.path}: none of the first {records.record_count:,} reads has a {tag} tag")


def _plan_file(context: _ScanContext, file: AlignmentFileInfo, partition_bytes: int) -> list[FilePartition]:
    """Return the partitions of `file`. They seek to the sites if no bins are counted and that is faster."""
    if file.index_path and not context.locator:
        loci = _merge_loci([pileup.locator.locate_sites(file.contig_lengths).loci for pileup in context.pileups])
        if is_seeking_faster(file, loci):
            return partition_loci(file, loci, partition_bytes)
    return partition_file(file, min(partition_bytes, MAX_PARTITION_BYTES))


def _scan_partition(context: _ScanContext, partition: FilePartition) -> _PartitionResult:
    tags = TagDictionary(context.cell_tag)
    bin_counter = BinCounter(context.locator, partition.file, context.min_mapq) if context.locator else None
    pileup_counters = [PileupCounter(config, partition, context.min_mapq) for config in context.pileups]
    seek_loci = _merge_loci([counter.loci for counter in pileup_counters]) if partition.is_sparse else None
    with translate_read_errors(partition.file.path, "a BAM or CRAM"):
        for records in iter_record_buffers(partition, BUFFER_BYTES, context.reference, seek_loci):
            tag_indices = tags.encode_records(records)
            if bin_counter:
                bin_counter.add_records(records, tag_indices, tags.value_count)
            for counter in pileup_counters:
                counter.add_records(records, tag_indices)
        # The first records of the next partition may cover the last sites of this one.
        if pileup_counters and (file_remainder := partition.get_file_remainder()):
            buffers = iter_record_buffers(file_remainder, BUFFER_BYTES)
            while any(counter.needs_records for counter in pileup_counters) and (extra_records := next(buffers, None)):
                tag_indices = tags.encode_records(extra_records)
                for counter in pileup_counters:
                    counter.add_records(extra_records, tag_indices)
    return _PartitionResult(
        tags.decode_values(),
        bin_counter.finish(tags.value_count) if bin_counter else None,
        [counter.finish() for counter in pileup_counters],
    )


def _merge_loci(sorted_loci: list[IntArray]) -> IntArray:
    return sorted_loci[0] if len(sorted_loci) == 1 else np.sort(np.concatenate(sorted_loci), kind="stable")
