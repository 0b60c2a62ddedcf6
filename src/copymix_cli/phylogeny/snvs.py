"""SNVs as parsimony characters, and their assignment to branches. Axes: K clones, V sites, B branches, L loci."""

from dataclasses import dataclass, replace

import numpy as np

from copymix_cli.core.arrays import get_row_blocks
from copymix_cli.core.data import BoolArray, FloatArray, IntArray
from copymix_cli.phylogeny.haplotype_tracks import HaplotypeTracks
from copymix_cli.phylogeny.parsimony import EVENT_COST, CharacterMatrix, find_unique_columns

MIN_SNV_POSTERIOR = 0.9  # to call an SNV present, or absent, in a clone; anything less certain is missing data
SNV_COST = 1  # half that of an event, as a call from a few reads is wrong more often than a breakpoint is


@dataclass(frozen=True)
class SnvCalls:
    """The posterior probability of each SNV in each clone, and the position of each site."""

    probability: FloatArray  # [K, V] that the clone has the SNV
    contig_indices: IntArray  # [V]
    bin_indices: IntArray  # [V]; -1 outside the bins

    def mask_deleted_sites(self, genomes: IntArray, tracks: HaplotypeTracks) -> SnvCalls:
        """Return the calls with probability 0.5 wherever a deletion in `genomes` [K, L] may explain an SNV's absence.

        That is where a non-carrier has fewer copies of a haplotype than the germline and than every carrier.
        """
        is_in_bin, is_carrier = self.bin_indices >= 0, self.probability > 0.5
        is_deleted = np.zeros(self.probability.shape, bool)
        for locus_indices in (self.bin_indices, tracks.homolog_indices[self.bin_indices]):
            copy_number = genomes[:, locus_indices]
            min_carrier_copy_number = copy_number.min(axis=0, where=is_carrier, initial=genomes.max())
            is_deleted |= copy_number < np.minimum(min_carrier_copy_number, tracks.germline_copy_number[locus_indices])
        return replace(self, probability=np.where(is_deleted & is_in_bin & ~is_carrier, 0.5, self.probability))

    def encode_characters(self) -> CharacterMatrix:
        """Return binary characters for the parsimony-informative SNVs: present in two clones and absent in another."""
        is_present, is_absent = self.probability >= MIN_SNV_POSTERIOR, self.probability <= 1 - MIN_SNV_POSTERIOR
        is_informative = (is_present.sum(axis=0) > 1) & is_absent.any(axis=0)
        low = is_present[:, is_informative].astype(np.float32)
        high = (~is_absent[:, is_informative]).astype(np.float32)
        # One undetected deletion can remove all SNVs with the same carriers and contig, so they cost at most one event.
        _, pattern_indices = find_unique_columns(np.vstack([low, self.contig_indices[is_informative]]))
        weight = np.minimum(SNV_COST, EVENT_COST / np.bincount(pattern_indices))[pattern_indices]
        return CharacterMatrix(low, high, np.zeros(len(weight), np.float32), weight, np.ones(len(weight), np.float32))

    def count_per_branch(self, is_member: BoolArray) -> IntArray:
        """Return [B] the number of SNVs whose carriers best match each branch's clade, given as `is_member` [B, K].

        The match is the expected number of carriers minus non-carriers in the clade. A tie goes to the first branch,
        and an SNV without a positive match is not counted.
        """
        branch_count = len(is_member)
        counts, membership = np.zeros(branch_count, int), is_member.T.astype(np.float32)
        for sites in get_row_blocks(len(self.bin_indices), branch_count):
            match = (2 * self.probability[:, sites].T - 1) @ membership
            counts += np.bincount(match.argmax(axis=1)[match.max(axis=1) > 0], minlength=branch_count)
        return counts
