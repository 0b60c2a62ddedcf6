"""The genomes at the leaves and the root of a tree. Axes: K genomes, L loci, T tracks."""

from dataclasses import dataclass

import numpy as np

from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.phylogeny.breakpoints import compute_jumps, get_flanking_copy_numbers
from copymix_cli.phylogeny.haplotype_tracks import Loci
from copymix_cli.phylogeny.parsimony import CharacterMatrix
from copymix_cli.phylogeny.snvs import SnvCalls


@dataclass(frozen=True)
class Genomes:
    """The copy numbers of K leaves and of their root, on the same loci."""

    loci: Loci
    copy_number: IntArray  # [K, L]
    root_copy_number: IntArray  # [L]
    amplification_threshold: IntArray  # [L] the highest copy number that is not amplified; a WGD doubles it
    max_wgd_counts: IntArray  # [K] the WGDs since the root for which each genome has evidence

    def compress_to_segments(self) -> tuple[Genomes, IntArray]:
        """Return the genomes with each run of identical loci merged into a segment, and [L] each locus's segment."""
        rows = np.vstack([self.copy_number, self.root_copy_number])
        is_segment_start = self.loci.is_track_start | (rows != np.roll(rows, 1, axis=1)).any(axis=0)
        start_indices = np.flatnonzero(is_segment_start)
        compressed = Genomes(
            self.loci.merge_runs(start_indices),
            self.copy_number[:, start_indices],
            self.root_copy_number[start_indices],
            self.amplification_threshold[start_indices],
            self.max_wgd_counts,
        )
        return compressed, np.cumsum(is_segment_start) - 1

    def encode_characters(self, copy_number: IntArray) -> CharacterMatrix:
        """Return the jumps of `copy_number` [K, L] as parsimony characters."""
        jumps = compute_jumps(copy_number, self.loci.is_track_start).astype(np.float32)
        root_jumps = compute_jumps(self.root_copy_number, self.loci.is_track_start).astype(np.float32)
        wgd_multiplier = np.full(len(root_jumps), 2, np.float32)
        return CharacterMatrix(jumps, jumps, root_jumps, self._compute_jump_weights(copy_number), wgd_multiplier)

    def encode_with_snvs(self, snvs: SnvCalls | None) -> CharacterMatrix:
        """Return the distinct characters of the genomes and of any `snvs`."""
        characters = self.encode_characters(self.copy_number)
        return (characters + snvs.encode_characters() if snvs else characters).merge_duplicates()

    def _compute_jump_weights(self, copy_number: IntArray) -> FloatArray:
        """Return [L + T] the cost of changing each jump by one: 1 / (1 + copies above the amplification threshold).

        All the copies of an amplicon then cost about as much as one gain.
        """
        threshold = self.amplification_threshold << self.max_wgd_counts[:, None]
        excess = np.maximum(copy_number - threshold, 0).max(axis=0)
        return 1 / (1 + np.maximum(*get_flanking_copy_numbers(excess, self.loci.is_track_start)))
