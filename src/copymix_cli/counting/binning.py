"""Select the contigs to bin, assign reads to bins, and filter reads and barcodes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from copymix_cli.core.data import Bins, IntArray, normalize_contig_name
from copymix_cli.genome.assemblies import load_builds

DEFAULT_BIN_SIZE = 500_000
MAX_N_FRACTION = 0.02  # a bin with more N bases loses enough reads to resemble a deletion
TRACK_DECIMALS = 6  # of per-bin fractions such as `gc` and `map`; keeps text tables short
CONTIG_STRIDE = 1 << 32  # locus = contig ID * CONTIG_STRIDE + position, which gives one sortable integer

MIN_LENGTH_FRACTION = 0.01  # of the longest contig; shorter contigs have too few bins for a copy number
# Longer than any unpadded alt, patch or unplaced scaffold of a known build, and shorter than any of its
# nuclear chromosomes.
MIN_SCAFFOLD_BASES = 10_000_000

# A joint reference prefixes each name with its genome, as in mm10___chr1.
CHROMOSOME_PATTERN = re.compile(
    r"((.+_)?chr(omosome)?|lg|super)?[_-]?(\d{1,3}[a-z]?|[ivx]+|[a-fwxyz]\d?)", re.IGNORECASE
)
# Length cannot identify these: hs37d5 has 35 Mb, and Ensembl pads alts and patches to the length of their chromosome.
NON_PRIMARY_PATTERN = re.compile(
    r"""(^|[_.-])(
        (alt|fix|patch|novel|decoy|random|hs37d5|hs38d1|hla|(chr)?(un|ebv)|nc_007605)($|[_.-])
        | (hs|mm)chr\w+_ | c\d+_(cox|qbl|h2)$  # Ensembl alts
        | chr\d+_[a-z\d]+_hap\d$  # UCSC alts before hg38
        | (chrm|(chr)?mt|mtdna|mito(chondri\w+)?)$
    ) | ^m$""",
    re.IGNORECASE | re.VERBOSE,
)
# RefSeq and GenBank use these prefixes for scaffolds, which include alts and patches.
SCAFFOLD_ACCESSION_PATTERN = re.compile(r"(^|_)(N[TW]_\d+|[GJKM][A-Z]\d{6})(\.\d+)?$")

BACKGROUND_BARCODE_DEPTH_FRACTION = 0.05  # of a typical cell's read count; a barcode with less is background
MAX_BARCODE_THRESHOLD_READS = 5000  # so that a few very deep cells cannot make shallow cells background

type ContigLengths = Mapping[str, int]
"""The length in bases of each contig, by name, in header order."""


class ReadFilterStatus(IntEnum):
    """The first filter that a read failed, in the order of testing, or COUNTED if it passed all."""

    COUNTED = 0
    UNMAPPED = 1
    SECONDARY = 2
    SUPPLEMENTARY = 3
    QC_FAIL = 4
    DUPLICATE = 5
    LOW_MAPQ = 6
    OUTSIDE_BINS = 7
    EXCLUDED = 8


FAILING_FLAGS = {  # the SAM FLAG bit of each filter
    ReadFilterStatus.UNMAPPED: 0x4,
    ReadFilterStatus.SECONDARY: 0x100,
    ReadFilterStatus.SUPPLEMENTARY: 0x800,
    ReadFilterStatus.QC_FAIL: 0x200,
    ReadFilterStatus.DUPLICATE: 0x400,
}
# A lookup table from every 16-bit FLAG value to its `ReadFilterStatus`.
FILTER_STATUS_BY_FLAG = np.select(
    [np.arange(1 << 16) & bit > 0 for bit in FAILING_FLAGS.values()], list(FAILING_FLAGS)
).astype(np.uint8)


def get_contig_names_by_key(contig_lengths: ContigLengths) -> dict[str, str]:
    """Return the contig names of `contig_lengths` by their `normalize_contig_name` key."""
    return {normalize_contig_name(name): name for name in contig_lengths}


def select_primary_contigs(contig_lengths: ContigLengths) -> list[str]:
    """Return the primary contigs of `contig_lengths` that have a chromosome name or are long, in header order."""
    primary_lengths = {name: length for name, length in contig_lengths.items() if not NON_PRIMARY_PATTERN.search(name)}
    relative_min_length = MIN_LENGTH_FRACTION * max(primary_lengths.values(), default=0)
    scaffolds = {name for name in primary_lengths if SCAFFOLD_ACCESSION_PATTERN.search(name)}
    is_draft_assembly = 2 * sum(contig_lengths[name] for name in scaffolds) > sum(primary_lengths.values())
    has_known_build = _contains_known_build(primary_lengths)

    def get_min_length(name: str) -> float:
        if CHROMOSOME_PATTERN.fullmatch(name):
            return 0
        if has_known_build or (name in scaffolds and not is_draft_assembly):
            return MIN_SCAFFOLD_BASES
        return min(relative_min_length, MIN_SCAFFOLD_BASES)

    return [name for name, length in primary_lengths.items() if length >= get_min_length(name)]


def _contains_known_build(contig_lengths: ContigLengths) -> bool:
    """Test whether a contig, under any name, has the exact length of a nuclear chromosome of a known build."""
    known_lengths = {
        chromosome.length for build in load_builds() for chromosome in build.chromosomes if chromosome.name != "MT"
    }
    return not known_lengths.isdisjoint(contig_lengths.values())


def create_fixed_width_bins(contig_lengths: ContigLengths, bin_size: int) -> Bins:
    """Return bins of `bin_size` bases that tile every contig. The last bin of a contig is clipped to its length."""
    lengths = np.array(list(contig_lengths.values()))
    bin_counts = -(-lengths // bin_size)  # ceiling division
    start = np.concatenate([np.arange(bin_count) * bin_size + 1 for bin_count in bin_counts])
    end = np.minimum(start + bin_size - 1, np.repeat(lengths, bin_counts))
    return Bins(np.repeat(list(contig_lengths), bin_counts), start, end)


def compute_barcode_threshold(read_counts: IntArray) -> float:
    """Return the minimum read count of a cell barcode: a fraction of the N50 of the barcodes' `read_counts`.

    The N50 is the read-weighted median, so many background barcodes with few reads do not lower it.
    """
    sorted_counts = np.sort(read_counts)
    cumulative_counts = np.cumsum(sorted_counts)
    n50 = sorted_counts[np.searchsorted(cumulative_counts, cumulative_counts[-1] / 2)]
    return float(np.clip(BACKGROUND_BARCODE_DEPTH_FRACTION * n50, 1, MAX_BARCODE_THRESHOLD_READS))


@dataclass(frozen=True)
class BinLocator:
    """The lookup table from the locus of a read to its bin.

    The genome is partitioned into P elementary intervals, at every boundary of a bin or of an excluded region.
    """

    contig_id_by_key: Mapping[str, int]  # by normalised name; binned contigs count from 1, and all others have ID 0
    bin_count: int
    interval_starts: IntArray  # [P] first locus
    bin_index: IntArray  # [P]; -1 outside the bins
    filter_status: IntArray  # [P] of a read that starts in the interval and passes the FLAG and MAPQ filters

    @classmethod
    def from_bins(cls, bins: Bins, excluded_regions: Bins | None) -> BinLocator:
        """Return the locator for sorted, disjoint `bins`. `excluded_regions` may overlap."""
        contig_names = bins.contig[bins.is_contig_start]
        contig_ids = {normalize_contig_name(name): contig_id for contig_id, name in enumerate(contig_names, 1)}
        bin_starts, bin_stops = _convert_to_loci(bins, contig_ids)
        excluded_starts, excluded_stops = _convert_to_loci(
            bins[:0] if excluded_regions is None else excluded_regions, contig_ids
        )
        interval_starts = np.sort(np.concatenate([[0], bin_starts, bin_stops, excluded_starts, excluded_stops]))
        is_binned = _count_overlaps(bin_starts, bin_stops, interval_starts) > 0
        is_excluded = _count_overlaps(excluded_starts, excluded_stops, interval_starts) > 0
        status = np.select([~is_binned, is_excluded], [ReadFilterStatus.OUTSIDE_BINS, ReadFilterStatus.EXCLUDED])
        bin_index = np.where(is_binned, np.searchsorted(bin_starts, interval_starts, "right") - 1, -1)
        return cls(contig_ids, len(bins), interval_starts, bin_index, status.astype(np.uint8))

    def get_contig_offsets(self, contig_names: Sequence[str]) -> IntArray:
        """Return the locus of position 0 of each contig, and a last entry for unplaced reads, whose contig is -1."""
        contig_ids = [self.contig_id_by_key.get(normalize_contig_name(name), 0) for name in contig_names]
        return np.array([*contig_ids, 0]) * CONTIG_STRIDE

    def get_included_intervals(self, bins: Bins) -> tuple[Bins, IntArray]:
        """Return the intervals of `bins` that lie outside the excluded regions, and the bin index of each."""
        is_counted = self.filter_status[:-1] == ReadFilterStatus.COUNTED
        indices = np.flatnonzero(is_counted & (np.diff(self.interval_starts) > 0))
        start, stop = self.interval_starts[indices] % CONTIG_STRIDE, self.interval_starts[indices + 1] % CONTIG_STRIDE
        bin_index = self.bin_index[indices]
        return Bins(bins.contig[bin_index], start, stop - 1), bin_index


def _convert_to_loci(intervals: Bins, contig_id_by_key: Mapping[str, int]) -> tuple[IntArray, IntArray]:
    """Return the half-open range [start, stop) of loci of each interval."""
    names, name_index = np.unique(intervals.contig, return_inverse=True)
    contig_ids = np.array([contig_id_by_key.get(normalize_contig_name(name), 0) for name in names], np.int64)
    contig_offset = contig_ids[name_index] * CONTIG_STRIDE
    return contig_offset + intervals.start, contig_offset + intervals.end + 1


def _count_overlaps(starts: IntArray, stops: IntArray, loci: IntArray) -> IntArray:
    """Return the number of intervals [start, stop) that contain each of `loci`."""
    return np.searchsorted(np.sort(starts), loci, "right") - np.searchsorted(np.sort(stops), loci, "right")
