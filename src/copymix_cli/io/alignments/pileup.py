"""Compute the pileup of one partition, and sum the bases' scores by tag value and feature: a site or a phase block."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from copymix_cli.core.data import IntArray, SnvSites, StrArray
from copymix_cli.core.errors import CopymixError
from copymix_cli.counting.snv import ALT, OTHER, REF
from copymix_cli.counting.sparse import reserve_rows, sum_by_key
from copymix_cli.io.alignments.base_calls import (
    BASE_CALL_DTYPE,
    BASE_CODES,
    DELETION,
    READ_FILTER_NAMES,
    call_bases,
    merge_mate_calls,
)
from copymix_cli.io.alignments.partitions import FilePartition
from copymix_cli.io.alignments.record_layout import RecordBuffer
from copymix_cli.io.alignments.site_loci import SiteLocator

CALL_BUFFER_ROWS = 1 << 16  # base calls per NumPy step: enough to amortise its overhead, and still in the CPU cache
SLOTS_PER_CALL = 4  # of the hash table of fragments, so that few lookups probe a second slot
MAX_BASE_QUALITY = 93  # Phred; the highest that samtools prints
ALLELE_NAMES = ("ref", "alt", "other")  # by allele code
REFERENCE_BASE = BASE_CODES.index("=")
IS_KNOWN_BASE = np.isin(list(BASE_CODES), list("ACGT="))  # by base code

type BaseScorer = Callable[[IntArray, IntArray, IntArray], tuple[IntArray, NDArray[Any]]]
"""Maps the site index, allele code and quality of each base to its feature index and a row of values to sum."""


@dataclass(frozen=True)
class PileupConfig:
    """What to sum at which of S sites. It is sent to each worker once."""

    locator: SiteLocator
    ref_codes: IntArray  # [S] into BASE_CODES
    alt_codes: IntArray  # [S]
    min_base_quality: int
    score_bases: BaseScorer  # its feature indices must be less than S

    @classmethod
    def from_sites(cls, sites: SnvSites, min_base_quality: int, score_bases: BaseScorer) -> PileupConfig:
        """Return the configuration for `sites`, which must be in genome order."""
        return cls(
            SiteLocator(sites), _encode_bases(sites.ref), _encode_bases(sites.alt), min_base_quality, score_bases
        )


class PileupEntries(NamedTuple):
    """E sums of base scores. A pair of tag value and feature may repeat in other entries of the same partition."""

    tag_index: IntArray  # [E]
    feature_index: IntArray  # [E]
    values: NDArray[Any]  # [E, scores]


class PartitionPileup(NamedTuple):
    """The pileup at the sites of one partition."""

    entry_blocks: list[PileupEntries]
    base_counts: Counter[str]  # by allele name or filter name
    covered_site_indices: IntArray


def create_unsorted_error(path: Path) -> CopymixError:
    return CopymixError(f"{path}: the reads are not sorted by coordinate; sort them with `samtools sort`")


class PileupCounter:
    """Consumes the sorted records that cover the sites of one partition."""

    def __init__(self, config: PileupConfig, partition: FilePartition, min_mapq: int) -> None:
        self._config, self._path, self._min_mapq = config, partition.file.path, min_mapq
        file_sites = config.locator.locate_sites(partition.file.contig_lengths)
        self.loci, self._site_index = file_sites.select_range(*partition.locus_range)
        self._previous_start = -1  # the locus of the last record
        self._next_index = 0  # no later record can cover `loci[:_next_index]`
        self._calls, self._call_count = np.zeros(CALL_BUFFER_ROWS, BASE_CALL_DTYPE), 0
        self._dropped_counts = np.zeros(len(READ_FILTER_NAMES), np.int64)
        self._base_counts: Counter[str] = Counter()
        self._is_covered = np.zeros(len(self.loci), bool)
        self._entry_blocks: list[PileupEntries] = []

    @property
    def needs_records(self) -> bool:
        """Whether a later record can cover one of the sites."""
        return self._next_index < len(self.loci)

    def add_records(self, records: RecordBuffer, tag_indices: IntArray) -> None:
        """Call the bases of `records`. Raise `CopymixError` if they are not sorted."""
        data, offsets = records
        while True:
            record_count, call_count, self._previous_start, self._next_index = call_bases(
                data,
                offsets,
                tag_indices,
                self.loci,
                self._min_mapq,
                self._previous_start,
                self._next_index,
                self._calls[self._call_count :],
                self._dropped_counts,
            )
            self._call_count += call_count
            if record_count < 0:
                raise create_unsorted_error(self._path)
            if record_count == len(tag_indices):
                return
            offsets, tag_indices = offsets[record_count:], tag_indices[record_count:]
            self._sum_calls_before(self._next_index)
            # The buffer must outgrow a deep column, and a read that covers more sites than it has rows.
            self._calls = reserve_rows(self._calls, 2 * self._call_count if record_count else len(self._calls) + 1)

    def finish(self) -> PartitionPileup:
        self._sum_calls_before(len(self.loci))
        self._base_counts.update(dict(zip(READ_FILTER_NAMES, self._dropped_counts.tolist(), strict=True)))
        return PartitionPileup(self._entry_blocks, self._base_counts, self._site_index[self._is_covered])

    def _sum_calls_before(self, stop_index: int) -> None:
        """Merge, filter, score and sum the buffered calls at `loci[:stop_index]`, and remove them from the buffer."""
        config, buffered_calls = self._config, self._calls[: self._call_count]
        is_complete = buffered_calls["locus_index"] < stop_index
        unmerged_calls, open_calls = buffered_calls.compress(is_complete), buffered_calls.compress(~is_complete)
        self._calls[: len(open_calls)], self._call_count = open_calls, len(open_calls)
        slots = np.full(SLOTS_PER_CALL * len(unmerged_calls) + 1, -1, np.int32)
        calls = unmerged_calls[: merge_mate_calls(unmerged_calls, slots)]

        is_known, is_deletion = IS_KNOWN_BASE.take(calls["base"]), calls["base"] == DELETION
        is_passing = is_known & (calls["quality"] >= config.min_base_quality)
        self._base_counts.update(
            overlapping_mate=len(unmerged_calls) - len(calls),
            deletion=int(np.count_nonzero(is_deletion)),
            n_base=int(np.count_nonzero(~is_known & ~is_deletion)),
            low_base_quality=int(np.count_nonzero(is_known & ~is_passing)),
        )
        calls = calls.compress(is_passing)
        self._is_covered[calls["locus_index"]] = True
        site_index, base = self._site_index.take(calls["locus_index"]), calls["base"]
        is_ref = (base == config.ref_codes.take(site_index)) | (base == REFERENCE_BASE)
        allele = np.select([is_ref, base == config.alt_codes.take(site_index)], [REF, ALT], OTHER)
        allele_counts = np.bincount(allele, minlength=len(ALLELE_NAMES)).tolist()
        self._base_counts.update(dict(zip(ALLELE_NAMES, allele_counts, strict=True)))

        feature_index, scores = config.score_bases(site_index, allele, np.minimum(calls["quality"], MAX_BASE_QUALITY))
        site_count = len(config.ref_codes)
        keys, sums = sum_by_key(calls["tag_index"] * np.int64(site_count) + feature_index, scores)
        tag_index, feature_index = (index.astype(np.int32) for index in np.divmod(keys, site_count))
        self._entry_blocks.append(PileupEntries(tag_index, feature_index, sums))


def _encode_bases(bases: StrArray) -> IntArray:
    """Return the index in BASE_CODES of each of `bases`, which are A, C, G or T."""
    return np.select([bases == base for base in "ACGT"], [np.uint8(BASE_CODES.index(base)) for base in "ACGT"])
