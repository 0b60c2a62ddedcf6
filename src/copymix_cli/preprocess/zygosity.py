"""The fraction of the listed SNPs that are homozygous, and the probability that each one is.

Reads of different cells agree at a homozygous site, as they do under allelic imbalance. But imbalance varies between
windows, while homozygous sites are a constant fraction h of all of them:

    p(reads of a block | h, m_w) = h p(reads | imbalance 1) + (1 - h) p(reads | imbalance m_w)

The distribution of the pooled imbalance m_w over the windows is fitted for each h. A cell gives a block one read, since
amplified reads are copies of each other. Axes: W windows, B blocks, E entries, H values of h, M values of m_w, and
Q codes, each for a pair of A and B read counts.
"""

from dataclasses import dataclass

import numpy as np

from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.preprocess.allele_entries import AlleleEntries
from copymix_cli.preprocess.config import PREPROCESS
from copymix_cli.runtime.jit import jit_fastmath

MAX_SAMPLED_READ_COUNT = PREPROCESS.max_zygosity_read_count
A_CODE, B_CODE = MAX_SAMPLED_READ_COUNT + 1, 1  # what one read adds to a block's code
CODE_COUNT = A_CODE**2
FRACTION_GRID = np.linspace(0, 0.95, 20)  # of h; the best value is then refined
FRACTION_REFINEMENTS = np.linspace(-0.03, 0.03, 13)
IMBALANCE_GRID = np.linspace(0, 1 - 2 * PREPROCESS.allele_error_probability, 34)


@dataclass(frozen=True)
class SampledReads:
    """One read from each of at most `MAX_SAMPLED_READ_COUNT` cells in every block."""

    entry_codes: IntArray  # [E] `A_CODE`, `B_CODE`, or 0 if the entry was not sampled
    block_codes: IntArray  # [B] the sum over the block's entries
    code_counts: FloatArray  # [W, Q] blocks with each code

    @classmethod
    def from_entries(cls, entries: AlleleEntries) -> SampledReads:
        """Return a seeded sample of the reads of `entries`."""
        sample_size = np.minimum(entries.block_sizes, MAX_SAMPLED_READ_COUNT).sum()
        uniform = np.random.default_rng(0).random(sample_size, np.float32)
        entry_codes = np.zeros(len(entries.cell_indices), np.int8)
        block_codes = np.zeros(len(entries.window_indices), np.int32)
        _sample_reads(entries.entry_offsets, entries.a_counts, entries.b_counts, uniform, entry_codes, block_codes)
        bin_count = len(entries.is_contig_start) * CODE_COUNT
        counts = np.bincount(entries.window_indices * CODE_COUNT + block_codes, minlength=bin_count)
        return cls(entry_codes, block_codes, counts.reshape(-1, CODE_COUNT).astype(float))


@dataclass(frozen=True)
class Zygosity:
    """Each entry's posterior given the reads of the other cells. The arrays are empty if no site is homozygous."""

    homozygous_fraction: float
    heterozygous_probability: FloatArray  # [E]
    homozygous_imbalance: FloatArray  # [E] P(homozygous for A) - P(homozygous for B)


def infer_zygosity(entries: AlleleEntries) -> Zygosity:
    """Return the most probable homozygous fraction of the blocks, and the posterior of each entry under it."""
    reads = SampledReads.from_entries(entries)
    scores = score_homozygous_fractions(reads, FRACTION_GRID)
    fractions = (FRACTION_GRID[scores.argmax()] + FRACTION_REFINEMENTS).clip(0)
    refined_scores, imbalance_posterior = _fit_imbalances(reads.code_counts, fractions)
    if refined_scores.max() < scores[0] + PREPROCESS.min_homozygosity_nats:
        return Zygosity(0, np.empty(0, np.float32), np.empty(0, np.float32))
    fraction, imbalance_posterior = fractions[refined_scores.argmax()], imbalance_posterior[refined_scores.argmax()]

    likelihood = _compute_code_likelihood(IMBALANCE_GRID)
    homozygous_a, homozygous_b = fraction * likelihood[:, -1] / 2
    heterozygous = (1 - fraction) * imbalance_posterior @ likelihood.mean(axis=0)
    total = heterozygous + homozygous_a + homozygous_b
    table_indices = (entries.window_indices * CODE_COUNT + reads.block_codes).astype(np.int32)
    cavity_indices = np.repeat(table_indices, entries.block_sizes) - reads.entry_codes
    tables = heterozygous / total, IMBALANCE_GRID[-1] * (homozygous_a - homozygous_b) / total
    return Zygosity(float(fraction), *(table.astype(np.float32).ravel()[cavity_indices] for table in tables))


def score_homozygous_fractions(reads: SampledReads, fractions: FloatArray) -> FloatArray:
    """Return the [H] log posterior of the homozygous `fractions`, up to a constant."""
    return _fit_imbalances(reads.code_counts, fractions)[0]


def _fit_imbalances(code_counts: FloatArray, fractions: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the [H] log posterior of `fractions`, and the [H, W, M] posterior of each window's imbalance, by EM.

    Pairs of reads cannot tell h from an imbalance in every window, so a prior favours having some balanced windows.
    """
    heterozygous, fraction = _compute_code_likelihood(IMBALANCE_GRID).mean(axis=0), fractions[:, None, None]
    log_likelihood = code_counts @ np.log(fraction * heterozygous[-1] + (1 - fraction) * heterozygous).mT
    peak = log_likelihood.max(axis=2, keepdims=True)
    likelihood = np.exp(np.maximum(log_likelihood - peak, -PREPROCESS.max_window_zygosity_nats))
    pseudocounts = np.where(IMBALANCE_GRID == 0, PREPROCESS.balanced_prior_window_count, 0)[:, None]
    weights = np.full((len(fractions), len(IMBALANCE_GRID), 1), 1 / len(IMBALANCE_GRID))
    for _ in range(PREPROCESS.zygosity_em_iterations):
        weights = weights * (likelihood.mT @ (1 / (likelihood @ weights))) + pseudocounts
        weights /= weights.sum(axis=1, keepdims=True)
    marginal = likelihood @ weights
    log_prior = PREPROCESS.balanced_prior_window_count * np.log(weights[:, 0, 0])
    return (np.log(marginal) + peak).sum(axis=(1, 2)) + log_prior, likelihood * weights.mT / marginal


def _compute_code_likelihood(imbalances: FloatArray) -> FloatArray:
    """Return the [2, M, Q] likelihood ratio of `imbalances` over balance, if A and if B is the major allele."""
    a_count, b_count = np.divmod(np.arange(CODE_COUNT), A_CODE)
    signed = np.array([imbalances, -imbalances])[..., None]
    return (1 + signed) ** a_count * (1 - signed) ** b_count


@jit_fastmath
def _sample_reads(
    entry_offsets: IntArray,
    a_counts: IntArray,
    b_counts: IntArray,
    uniform: FloatArray,
    entry_codes: IntArray,
    block_codes: IntArray,
) -> None:
    """Fill `entry_codes` [E] and `block_codes` [B] from evenly spaced entries. Each takes one value of `uniform`."""
    draw = 0
    for block in range(len(block_codes)):
        size = entry_offsets[block + 1] - entry_offsets[block]
        sample_size = min(size, MAX_SAMPLED_READ_COUNT)
        for index in range(sample_size):
            e = entry_offsets[block] + index * size // sample_size
            depth = a_counts[e] + b_counts[e]
            if depth > 0:
                entry_codes[e] = A_CODE if uniform[draw] * depth < a_counts[e] else B_CODE
                block_codes[block] += entry_codes[e]
            draw += 1
