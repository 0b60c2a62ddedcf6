"""Simulate a reference sequence, and single-end reads that match a simulation's bin counts and carry its variants.

Axes: M bins, R reads. A position is a 0-based index into the concatenated bins.
"""

from dataclasses import dataclass

import numpy as np

from copymix_cli.core.data import BoolArray, IntArray, StrArray
from copymix_cli.simulation.cohort import Simulation
from copymix_cli.simulation.variants import BASE_ERROR_RATE, SimulatedVariants

READ_LENGTH_BASES = 50
BASE_ASCII_CODES = np.frombuffer(b"ACGT", np.uint8)
# Both are added on top of the bin counts, and the default read filters must drop them.
DUPLICATE_READ_FRACTION = 0.05
MULTIMAPPED_READ_FRACTION = 0.03


@dataclass(frozen=True)
class SimulatedReads:
    """The reads of one cell. Every field is [R], unless another shape is given."""

    bin_index: IntArray
    offset: IntArray  # of the leftmost base, from the start of the bin
    sequence: IntArray  # [R, READ_LENGTH_BASES] ASCII codes
    is_reverse: BoolArray
    is_duplicate: BoolArray
    is_multimapped: BoolArray  # is written with MAPQ 0


def draw_reference(simulation: Simulation, variants: SimulatedVariants) -> IntArray:
    """Return [M, bin size] ASCII codes of random bases with each bin's GC content, and of N in the gaps."""
    rng = simulation.settings.create_rng("reference")
    bin_size = simulation.genome.bins.width[0]
    reference = np.full((simulation.settings.bins, bin_size), ord("N"), np.uint8)
    for bases, gc in zip(reference, simulation.genome.gc, strict=True):
        if np.isfinite(gc):
            is_gc = rng.permutation(bin_size) < round(gc * bin_size)
            bases[:] = np.frombuffer(b"ATGC", np.uint8)[2 * is_gc + rng.integers(2, size=bin_size)]
    reference[variants.bin_index, variants.offset] = _to_ascii_codes(variants.sites.ref)
    return reference


class ReadSimulator:
    """Draws each cell's reads from `reference`, with the cell's variants and with sequencing errors."""

    def __init__(self, simulation: Simulation, variants: SimulatedVariants, reference: IntArray) -> None:
        self.simulation, self.variants, self.bin_size = simulation, variants, reference.shape[1]
        self.reference_windows = np.lib.stride_tricks.sliding_window_view(reference.ravel(), READ_LENGTH_BASES)
        self.variant_positions = variants.bin_index * self.bin_size + variants.offset
        self.alt_codes = _to_ascii_codes(variants.sites.alt)

    def draw_reads(self, cell_index: int, bin_counts: IntArray, haplotypes: IntArray) -> SimulatedReads:
        """Return the reads of a cell, from its `bin_counts` [M] and its copy numbers `haplotypes` [2, M].

        The reads that pass the default filters come first, then the multimapped ones, and then the duplicates.
        """
        cells = self.simulation.cells
        rng = self.simulation.settings.create_rng("sequencing", cell_index)
        bin_index = np.repeat(np.arange(len(bin_counts)), bin_counts)
        passing_count = len(bin_index)
        bin_index = np.append(bin_index, bin_index[rng.random(passing_count) < MULTIMAPPED_READ_FRACTION])
        unique_count = len(bin_index)
        offset = rng.integers(self.bin_size - READ_LENGTH_BASES + 1, size=unique_count)
        start_positions = bin_index * self.bin_size + offset
        sequence = self.reference_windows[start_positions]
        is_haplotype_b = rng.random(unique_count) * haplotypes.sum(axis=0)[bin_index] >= haplotypes[0, bin_index]
        clone_index = rng.choice([cells.clone_index[cell_index], cells.doublet_clone_index[cell_index]], unique_count)
        self._add_variants(sequence, start_positions, is_haplotype_b, clone_index)
        error_count = rng.binomial(sequence.size, BASE_ERROR_RATE)
        error_indices = rng.integers(max(sequence.size, 1), size=error_count)
        sequence.flat[error_indices] = rng.choice(BASE_ASCII_CODES, error_count)

        is_reverse = rng.random(unique_count) < 0.5
        duplicated_reads = np.flatnonzero(rng.random(passing_count) < DUPLICATE_READ_FRACTION)
        read_indices = np.append(np.arange(unique_count), duplicated_reads)
        return SimulatedReads(
            bin_index=bin_index[read_indices],
            offset=offset[read_indices],
            sequence=sequence[read_indices],
            is_reverse=is_reverse[read_indices],
            is_duplicate=np.arange(len(read_indices)) >= unique_count,
            is_multimapped=read_indices >= passing_count,
        )

    def _add_variants(
        self, sequence: IntArray, start_positions: IntArray, is_haplotype_b: BoolArray, clone_index: IntArray
    ) -> None:
        """Write the ALT base into `sequence` at each variant that a read's clone has on the read's haplotype."""
        first_variant, stop_variant = np.searchsorted(
            self.variant_positions, [start_positions, start_positions + READ_LENGTH_BASES]
        )
        for i in range((stop_variant - first_variant).max(initial=0)):  # the i-th variant within each read
            read_indices = np.flatnonzero(first_variant + i < stop_variant)
            variant_indices = first_variant[read_indices] + i
            is_inherited = self.variants.is_inherited[clone_index[read_indices], variant_indices]
            has_alt = is_inherited & (self.variants.haplotype[variant_indices] == is_haplotype_b[read_indices])
            read_indices, variant_indices = read_indices[has_alt], variant_indices[has_alt]
            offset_in_read = self.variant_positions[variant_indices] - start_positions[read_indices]
            sequence[read_indices, offset_in_read] = self.alt_codes[variant_indices]


def _to_ascii_codes(bases: StrArray) -> IntArray:
    return bases.astype("S1").view(np.uint8)
