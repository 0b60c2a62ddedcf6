"""Phasing of haplotype blocks, so that allele A is the same haplotype in all of them.

A block's phase is unknown, but a cell with unequal haplotype copy numbers has the same allelic imbalance in adjacent
blocks. Belief propagation infers the phases from that. Each cell's reads are phased by the other cells' messages, since
its own would make it look imbalanced by chance. A block that may be homozygous counts for less, and the imbalance that
it would cause is subtracted. Axes: N cells, W windows, B blocks, E entries (a cell in a block).
"""

import numpy as np

from copymix_cli.core.data import BoolArray, FloatArray, IntArray
from copymix_cli.preprocess.allele_entries import AlleleEntries
from copymix_cli.preprocess.config import PREPROCESS
from copymix_cli.preprocess.zygosity import Zygosity
from copymix_cli.runtime.jit import jit_fastmath

# numba reads global scalars, but not the fields of a dataclass.
IMBALANCE_DECAY = PREPROCESS.imbalance_decay
DISCORDANT_CELL_FRACTION = PREPROCESS.discordant_cell_fraction
DISCORDANT_IMBALANCE_VARIANCE = PREPROCESS.discordant_imbalance_variance
MAX_DISCORDANCE_NATS = PREPROCESS.max_discordance_nats
MAX_EFFECTIVE_READ_COUNT = PREPROCESS.max_effective_read_count
BALANCED_PRIOR_READ_COUNT = PREPROCESS.balanced_prior_read_count
MAX_MESSAGE_IMBALANCE = PREPROCESS.max_message_imbalance
SEED_MESSAGE = PREPROCESS.seed_message
CAVITY_DEPTH_SCALE = PREPROCESS.cavity_depth_scale


def phase_blocks(entries: AlleleEntries, zygosity: Zygosity) -> tuple[FloatArray, FloatArray]:
    """Return each cell's [N, W] phased imbalance (A - B) / (A + B), and its [N, W] effective read count."""
    cell_count, is_contig_start = entries.cell_count, entries.is_contig_start
    window_count = len(is_contig_start)
    block_offsets = np.searchsorted(entries.window_indices, np.arange(window_count + 1))
    difference, weight, read_counts = np.zeros((3, window_count, cell_count), np.float32)
    phase_expectation = np.zeros(len(entries.cell_indices), np.float32)
    right_sums = np.zeros((2, window_count, cell_count), np.float32)
    for sweep in range(PREPROCESS.phasing_sweep_count):
        if sweep > 0:
            for w in reversed(range(window_count - 1)):
                next_sums = right_sums[:, w + 1] + [difference[w + 1], weight[w + 1]]
                right_sums[:, w] = 0 if is_contig_start[w + 1] else IMBALANCE_DECAY * next_sums
        _run_sweep(
            entries.cell_indices,
            entries.entry_offsets,
            entries.a_counts,
            entries.b_counts,
            zygosity.heterozygous_probability,
            zygosity.homozygous_imbalance,
            block_offsets,
            is_contig_start,
            phase_expectation,
            right_sums,
            difference,
            weight,
            read_counts,
            sweep == 0,
        )
    # Where no phase is evident the cells are balanced, which counts as a fraction of a read.
    unphased_fraction = 1 - weight / np.maximum(read_counts, 1e-9)
    weight += PREPROCESS.unphased_read_count * np.minimum(read_counts, 1) * unphased_fraction
    limit = PREPROCESS.max_imbalance_estimate
    imbalance = np.clip(difference / np.maximum(weight, 1e-9), -limit, limit)
    effective_read_counts = weight / (1 + weight / MAX_EFFECTIVE_READ_COUNT)
    return np.ascontiguousarray(imbalance.T), np.ascontiguousarray(effective_read_counts.T)


@jit_fastmath
def _run_sweep(
    cell_indices: IntArray,
    entry_offsets: IntArray,
    a_counts: IntArray,
    b_counts: IntArray,
    heterozygous_probability: FloatArray,
    homozygous_imbalance: FloatArray,
    block_offsets: IntArray,
    is_contig_start: BoolArray,
    phase_expectation: FloatArray,
    right_sums: FloatArray,
    difference: FloatArray,
    weight: FloatArray,
    read_counts: FloatArray,
    is_first_sweep: bool,
) -> None:
    """Update each block's phase in place, from left to right, so that adjacent regions cannot take opposite phases.

    `phase_expectation` [E] is each entry's expected sign s, in (-1, 1); a homozygous block has the sign 0. With t as
    the `homozygous_imbalance` [E or 0], `difference` and `weight` [W, N] are the sums of s (a - b - t (a + b)) and of
    s**2 (a + b), and `right_sums` [2, W, N] holds their decayed sums over later windows. The first sweep also fills
    `read_counts` [W, N], and seeds each window's first block to break the symmetry of the haplotypes.
    """
    cell_count, has_homozygous_blocks = difference.shape[1], len(homozygous_imbalance) > 0
    left_sums, messages = np.zeros((2, cell_count)), np.zeros(cell_count)
    for w in range(len(is_contig_start)):
        for n in range(cell_count):
            left_sums[0, n] = 0 if is_contig_start[w] else IMBALANCE_DECAY * (left_sums[0, n] + difference[w - 1, n])
            left_sums[1, n] = 0 if is_contig_start[w] else IMBALANCE_DECAY * (left_sums[1, n] + weight[w - 1, n])
        cohort_difference = left_sums[0].sum() + right_sums[0, w].sum() + difference[w].sum()
        cohort_weight = left_sums[1].sum() + right_sums[1, w].sum() + weight[w].sum()
        for block in range(block_offsets[w], block_offsets[w + 1]):
            # Remove the block from the sums.
            for e in range(entry_offsets[block], entry_offsets[block + 1]):
                n, depth = cell_indices[e], a_counts[e] + b_counts[e]
                offset = homozygous_imbalance[e] * depth if has_homozygous_blocks else 0.0
                entry_difference = phase_expectation[e] * (a_counts[e] - b_counts[e] - offset)
                entry_weight = phase_expectation[e] ** 2 * depth
                difference[w, n] -= entry_difference
                weight[w, n] -= entry_weight
                cohort_difference, cohort_weight = cohort_difference - entry_difference, cohort_weight - entry_weight
                read_counts[w, n] += depth * is_first_sweep

            # A cell's posterior mean imbalance m is the cohort's, unless it is discordant. Its message is
            # (a - b) m / sqrt(1 - m**2), so that a single read gives the other cells the expected sign m.
            cohort_imbalance, total_message = cohort_difference / (cohort_weight + BALANCED_PRIOR_READ_COUNT), 0.0
            for e in range(entry_offsets[block], entry_offsets[block + 1]):
                n = cell_indices[e]
                precision = max(left_sums[1, n] + right_sums[1, w, n] + weight[w, n], 1e-6)
                residual = (left_sums[0, n] + right_sums[0, w, n] + difference[w, n]) / precision - cohort_imbalance
                precision /= 1 + precision / MAX_EFFECTIVE_READ_COUNT
                shrinkage = precision / (precision + 1 / DISCORDANT_IMBALANCE_VARIANCE)
                discordance_nats = min(residual * residual * precision * shrinkage / 2, MAX_DISCORDANCE_NATS)
                odds = DISCORDANT_CELL_FRACTION * np.sqrt(1 - shrinkage) * np.exp(discordance_nats)
                cell_imbalance = cohort_imbalance + odds / (1 + odds) * shrinkage * residual
                cell_imbalance = min(max(cell_imbalance, -MAX_MESSAGE_IMBALANCE), MAX_MESSAGE_IMBALANCE)
                messages[n] = cell_imbalance / np.sqrt(1 - cell_imbalance**2) * (a_counts[e] - b_counts[e])
                total_message += messages[n]
            if is_first_sweep and block == block_offsets[w]:
                total_message += SEED_MESSAGE if total_message >= 0 else -SEED_MESSAGE

            # Add the block back. A cell's own message is left out of its phase, unless it has many reads.
            for e in range(entry_offsets[block], entry_offsets[block + 1]):
                n, depth = cell_indices[e], a_counts[e] + b_counts[e]
                damping = MAX_EFFECTIVE_READ_COUNT + depth * depth / CAVITY_DEPTH_SCALE
                cavity_message = total_message - messages[n] * MAX_EFFECTIVE_READ_COUNT / damping
                phase_expectation[e] = cavity_message / np.sqrt(1 + cavity_message * cavity_message)  # like tanh
                offset = 0.0
                if has_homozygous_blocks:
                    phase_expectation[e] *= heterozygous_probability[e]
                    offset = homozygous_imbalance[e] * depth
                entry_difference = phase_expectation[e] * (a_counts[e] - b_counts[e] - offset)
                entry_weight = phase_expectation[e] ** 2 * depth
                difference[w, n] += entry_difference
                weight[w, n] += entry_weight
                cohort_difference, cohort_weight = cohort_difference + entry_difference, cohort_weight + entry_weight
