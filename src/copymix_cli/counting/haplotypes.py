"""Group heterozygous SNPs into phase blocks. Axes: S SNPs, B blocks."""

from dataclasses import dataclass

import numpy as np

from copymix_cli.core.data import Bins, BoolArray, IntArray, SnvSites, StrArray
from copymix_cli.counting.snv import ALT, REF

NO_PHASE_SET = "."  # VCF's missing value


@dataclass(frozen=True)
class HeterozygousSnps:
    """The heterozygous germline SNPs of one sample, in genome order."""

    sites: SnvSites
    is_phased: BoolArray  # [S]
    is_alt_on_haplotype_a: BoolArray  # [S] the genotype is 1|0
    phase_set: StrArray  # [S]; empty if the SNP is unphased, or phased along its whole contig


@dataclass(frozen=True)
class PhaseBlocks:
    """Groups of SNPs within which haplotypes A and B are consistent."""

    intervals: Bins  # [B]
    phase_sets: StrArray | None  # [B]; None if no SNP has a phase set
    block_index: IntArray  # [S]
    is_alt_on_haplotype_a: BoolArray  # [S]

    @classmethod
    def from_snps(cls, snps: HeterozygousSnps, bin_size: int) -> PhaseBlocks:
        """Return one block for each bin and phase set, and a block of one base for each unphased SNP."""
        contig = snps.sites.contig
        contig_index = np.cumsum(np.r_[False, contig[1:] != contig[:-1]])
        width = np.where(snps.is_phased, bin_size, 1)
        start = (snps.sites.position - 1) // width * width + 1
        _, phase_set_index = np.unique(snps.phase_set, return_inverse=True)
        block_keys = np.array([phase_set_index, width, start, contig_index])  # the last is the primary sort key
        order = np.lexsort(block_keys)
        is_block_start = np.r_[True, np.diff(block_keys.take(order, axis=1)).any(axis=0)]
        first_snp, block_index = order[is_block_start], np.empty_like(order)
        block_index[order] = is_block_start.cumsum() - 1
        intervals = Bins(contig[first_snp], start[first_snp], start[first_snp] + width[first_snp] - 1)
        phase_sets = np.where(snps.phase_set[first_snp] == "", NO_PHASE_SET, snps.phase_set[first_snp])
        has_phase_sets = (phase_sets != NO_PHASE_SET).any()
        return cls(intervals, phase_sets if has_phase_sets else None, block_index, snps.is_alt_on_haplotype_a)

    def score_bases(self, site_index: IntArray, allele: IntArray, quality: IntArray) -> tuple[IntArray, IntArray]:
        """Return each base's block index, and [bases, 2] indicators that it matches haplotype A and haplotype B."""
        a_allele, b_allele = np.where(self.is_alt_on_haplotype_a[site_index], [[ALT], [REF]], [[REF], [ALT]])
        indicators = np.column_stack([allele == a_allele, allele == b_allele]).astype(np.int32)
        return self.block_index[site_index], indicators
