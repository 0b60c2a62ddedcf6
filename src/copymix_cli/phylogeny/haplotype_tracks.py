"""The layout of a genome as one row of loci. Axes: K genomes, M bins, L loci.

A track is one haplotype of a phased contig, or the total of an unphased one. A locus is a bin of one track. A row
concatenates all tracks, so the rest of the package treats haplotype-specific and total copy numbers alike.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from copymix_cli.core.data import Bins, BoolArray, FloatArray, IntArray, StrArray

MAX_GAINED_COPIES = 3  # above the germline, before any WGD; a higher gain is one amplification
MAX_WGD_COUNT = 2
MIN_WGD_GENOME_FRACTION = 0.4  # of the autosomes; a WGD raises all of them, and losses seldom revert more than half


@dataclass(frozen=True)
class Loci:
    """The genomic interval and haplotype of each locus. Every field is [L]."""

    intervals: Bins
    bin_indices: IntArray  # of each locus's first bin
    haplotype: StrArray  # "a", "b", or "" for the total
    is_track_start: BoolArray

    def __len__(self) -> int:
        return len(self.is_track_start)

    def merge_runs(self, start_indices: IntArray) -> Loci:
        """Return one locus for each run of loci from one of `start_indices` up to the next."""
        last_indices = np.append(start_indices[1:], len(self)) - 1
        intervals = Bins(
            self.intervals.contig[start_indices], self.intervals.start[start_indices], self.intervals.end[last_indices]
        )
        return Loci(
            intervals,
            self.bin_indices[start_indices],
            self.haplotype[start_indices],
            self.is_track_start[start_indices],
        )


@dataclass(frozen=True)
class HaplotypeTracks:
    """The mapping from bins to loci: haplotype a or the total of every bin, and then haplotype b of the phased bins."""

    bins: Bins
    is_phased: BoolArray  # [M] on a contig whose haplotypes are known
    is_autosomal: BoolArray  # [M]
    germline_total_copy_number: IntArray  # [M]

    @cached_property
    def bin_indices(self) -> IntArray:
        """The [L] bin of each locus."""
        return np.append(np.arange(len(self.bins)), np.flatnonzero(self.is_phased))

    @cached_property
    def loci(self) -> Loci:
        haplotype = np.append(np.where(self.is_phased, "a", ""), np.full(self.is_phased.sum(), "b"))
        return Loci(
            self.bins[self.bin_indices], self.bin_indices, haplotype, self.bins.is_contig_start[self.bin_indices]
        )

    @cached_property
    def homolog_indices(self) -> IntArray:
        """The [L] locus of the same bin on the other haplotype. An unphased locus maps to itself."""
        homolog_indices = self.bin_indices.copy()
        haplotype_b_loci = np.arange(len(self.bins), len(self.bin_indices))
        homolog_indices[self.bin_indices[haplotype_b_loci]] = haplotype_b_loci
        return homolog_indices

    @cached_property
    def germline_copy_number(self) -> IntArray:
        """The [L] copy number of each locus in a normal cell."""
        return np.where(self.is_phased, 1, self.germline_total_copy_number)[self.bin_indices]

    @cached_property
    def amplification_threshold(self) -> IntArray:
        """The [L] highest copy number that is not amplified, in a genome without a WGD."""
        return self.germline_copy_number + MAX_GAINED_COPIES

    def to_locus_copy_number(self, total: FloatArray, haplotype_a: FloatArray) -> FloatArray:
        """Return [K, L] copy numbers from the [K, M] `total` and `haplotype_a`."""
        return np.hstack([np.where(self.is_phased, haplotype_a, total), (total - haplotype_a)[:, self.is_phased]])

    def estimate_max_wgd_counts(self, genomes: IntArray) -> IntArray:
        """Return [K] the number of WGDs for which each of `genomes` [K, L] has evidence.

        The evidence for a WGD is that MIN_WGD_GENOME_FRACTION of the autosomes exceed the copy number before it.
        """
        autosomal_width = (self.bins.width * self.is_autosomal).astype(float)
        wgd_counts = np.zeros(len(genomes), int)
        for earlier_wgd_count in range(MAX_WGD_COUNT):
            is_locus_gained = genomes > self.germline_copy_number << earlier_wgd_count
            is_bin_gained = (is_locus_gained | is_locus_gained[:, self.homolog_indices])[:, : len(self.bins)]
            wgd_counts += is_bin_gained @ autosomal_width > MIN_WGD_GENOME_FRACTION * autosomal_width.sum()
        return wgd_counts

    def enforce_irreversible_loss(self, parent: IntArray, child: IntArray) -> IntArray:
        """Return `child` [L] with zero wherever `parent` has lost a locus. Such copies move to the other haplotype."""
        is_lost = (parent == 0) & (self.germline_copy_number > 0)
        return np.where(is_lost, 0, child + (child * is_lost)[self.homolog_indices])
