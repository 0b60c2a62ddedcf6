"""Compiled forward, forward-backward and Viterbi algorithms of the event HMM.

Axes: W windows, G genotypes, S delta states, T boundary types, P contig slices, and B blocks of L SIMD lanes. Each lane
holds one cell. A transition is an exit followed by an independent entry, so a window costs O(S), not O(S^2).
"""

import numpy as np

from copymix_cli.core.data import BoolArray, FloatArray, IntArray
from copymix_cli.runtime.jit import jit_fastmath, jit_inline
from copymix_cli.runtime.simd import (
    LANE_COUNT,
    SimdVector,
    allocate_simd_array,
    broadcast,
    load,
    log,
    select_greater,
    store,
)

type HmmArrays = tuple[IntArray, IntArray, FloatArray, FloatArray]
"""genotype_after_delta [G, S], boundary_type [W + 1], exit_probability [T, S] and entry_probability [T, S]."""


@jit_inline
def _advance_forward(
    alpha: FloatArray,
    rows: tuple[int, int],
    previous_sums: tuple[SimdVector, SimdVector],
    emission: FloatArray,
    position: tuple[int, int, int],
    hmm: HmmArrays,
) -> tuple[SimdVector, SimdVector]:
    """Run one step of the scaled forward recursion, from the first of `rows` of `alpha` [any, S, L] to the second.

    `position` is the block, the window and the reference genotype there. Returns the sum of the new message and the
    part of it that exits at the next boundary; `previous_sums` is that result of the previous step.
    """
    (source, target), (b, w, g) = rows, position
    genotype_after_delta, boundary_type, exit_probability, entry_probability = hmm
    t, next_t, normalizer = boundary_type[w], boundary_type[w + 1], 1 / previous_sums[0]
    total, exit_mass = broadcast(0), broadcast(0)
    for s in range(genotype_after_delta.shape[1]):
        staying = load(alpha, (source, s)) * (np.float32(1) - exit_probability[t, s])
        message = staying + previous_sums[1] * entry_probability[t, s]
        message *= normalizer * load(emission, (b, w, genotype_after_delta[g, s]))
        store(alpha, (target, s), message)
        total += message
        exit_mass += message * exit_probability[next_t, s]
    return total, exit_mass


@jit_fastmath
def run_forward(emission: FloatArray, hmm: HmmArrays, profiles: IntArray, bounds: IntArray) -> FloatArray:
    """Return [P, B, L] log p(data | profile) on each slice, whose `bounds` [P, 3] are (row, start, end)."""
    state_count = hmm[0].shape[1]
    result = np.empty((len(bounds), len(emission), LANE_COUNT), np.float32)
    alpha = allocate_simd_array((1, state_count))
    for b in range(len(emission)):
        for p in range(len(bounds)):
            log_likelihood, sums = broadcast(0), (broadcast(1), broadcast(1))
            for s in range(state_count):
                store(alpha, (0, s), 0)
            for w in range(bounds[p, 1], bounds[p, 2]):
                sums = _advance_forward(alpha, (0, 0), sums, emission, (b, w, profiles[bounds[p, 0], w]), hmm)
                log_likelihood += log(sums[0])
            store(result, (p, b), log_likelihood)
    return result


@jit_fastmath
def run_forward_backward(
    emission: FloatArray,
    hmm: HmmArrays,
    profile: IntArray,
    contig_lengths: IntArray,
    canonical_index: IntArray,
    count_transitions: bool,
) -> tuple[IntArray, FloatArray]:
    """Return the [B, L, W] state of highest marginal posterior, and [3, T, S, B, L] expected stays, exits and entries.

    States with the same `canonical_index` [S] have the same delta, so their marginals are added. The counts are zero
    unless `count_transitions`.
    """
    genotype_after_delta, boundary_type, exit_probability, entry_probability = hmm
    block_count, state_count, max_length = len(emission), genotype_after_delta.shape[1], 0
    for length in contig_lengths:
        max_length = max(max_length, length)
    decoded = np.empty((block_count, LANE_COUNT, len(profile)), np.int8)
    counts = np.zeros((3, len(exit_probability), state_count, block_count, LANE_COUNT), np.float32)
    # These buffers hold one contig at a time, so that they stay in the CPU cache.
    alpha = allocate_simd_array((max_length + 1, state_count))
    normalizers, exit_masses = allocate_simd_array((max_length + 1,)), allocate_simd_array((max_length + 1,))
    beta, marginal = allocate_simd_array((state_count,)), allocate_simd_array((state_count,))
    contig_states = allocate_simd_array((max_length,))
    for s in range(state_count):
        store(alpha, (0, s), 0)
        store(marginal, (s,), 0)
    store(normalizers, (0,), 1)
    store(exit_masses, (0,), 1)
    for b in range(block_count):
        start = 0
        for length in contig_lengths:
            sums = broadcast(1), broadcast(1)
            for i in range(length):
                sums = _advance_forward(alpha, (i, i + 1), sums, emission, (b, start + i, profile[start + i]), hmm)
                store(normalizers, (i + 1,), 1 / sums[0])
                store(exit_masses, (i + 1,), sums[1])

            for s in range(state_count):
                store(beta, (s,), 1)
            for i in range(length - 1, -1, -1):
                w = start + i
                t, g = boundary_type[w], profile[w]
                normalizer, previous_normalizer = load(normalizers, (i + 1,)), load(normalizers, (i,))
                entry_mass = broadcast(0)
                for s in range(state_count):
                    message, c = load(beta, (s,)), canonical_index[s]
                    store(marginal, (c,), load(marginal, (c,)) + load(alpha, (i + 1, s)) * message)
                    message *= normalizer * load(emission, (b, w, genotype_after_delta[g, s]))
                    store(beta, (s,), message)
                    entry_mass += message * entry_probability[t, s]
                best_mass, best_state = broadcast(0), broadcast(0)
                for s in range(state_count):
                    staying = load(beta, (s,)) * (np.float32(1) - exit_probability[t, s])
                    exiting = entry_mass * exit_probability[t, s]
                    if count_transitions:
                        occupancy = previous_normalizer * load(alpha, (i, s))
                        entering = load(exit_masses, (i,)) * entry_probability[t, s] * load(beta, (s,))
                        store(counts, (0, t, s, b), load(counts, (0, t, s, b)) + occupancy * staying)
                        store(counts, (1, t, s, b), load(counts, (1, t, s, b)) + occupancy * exiting)
                        store(counts, (2, t, s, b), load(counts, (2, t, s, b)) + previous_normalizer * entering)
                    store(beta, (s,), staying + exiting)
                    mass = load(marginal, (s,))
                    best_state = select_greater(mass, best_mass, s, best_state)
                    best_mass = select_greater(mass, best_mass, mass, best_mass)
                    store(marginal, (s,), 0)
                store(contig_states, (i,), best_state)
            for lane in range(LANE_COUNT):
                for i in range(length):
                    decoded[b, lane, start + i] = contig_states[i, lane]
            start += length
    return decoded, counts


@jit_fastmath
def mark_reachable(
    is_reachable: BoolArray, genotype_after_delta: IntArray, profiles: IntArray, bounds: IntArray
) -> None:
    """Set is_reachable[w, g] wherever one delta turns a slice's genotype into g. `bounds` is [P, 3]."""
    for row, start, end in bounds:
        for w in range(start, end):
            for s in range(genotype_after_delta.shape[1] - 1):
                is_reachable[w, genotype_after_delta[profiles[row, w], s]] = True


@jit_fastmath
def decode_viterbi(
    log_likelihood: FloatArray,
    genotype_after_delta: IntArray,
    reference: IntArray,
    boundary_type: IntArray,
    log_stay: FloatArray,
    log_exit: FloatArray,
    log_entry: FloatArray,
    log_outlier_emission: float,
) -> IntArray:
    """Return the [W] genotypes on the most probable path of deltas from `reference`, given `log_likelihood` [W, G].

    In the outlier state a window takes its maximum-likelihood genotype.
    """
    window_count, state_count = len(reference), genotype_after_delta.shape[1]
    outlier_state = state_count - 1
    path_score, backpointer = np.zeros(state_count), np.empty((window_count, state_count), np.int8)
    profile = np.empty(window_count, np.int16)
    for w in range(window_count):
        t, best_source, best_exit_score = boundary_type[w], 0, -np.inf
        for s in range(state_count):
            if path_score[s] + log_exit[t, s] > best_exit_score:
                best_source, best_exit_score = s, path_score[s] + log_exit[t, s]
        best_genotype, max_log_likelihood = 0, log_likelihood[w, 0]
        for g in range(log_likelihood.shape[1]):
            if log_likelihood[w, g] > max_log_likelihood:
                best_genotype, max_log_likelihood = g, log_likelihood[w, g]
        profile[w] = best_genotype
        for s in range(state_count):
            stay_score, entry_score = path_score[s] + log_stay[t, s], best_exit_score + log_entry[t, s]
            backpointer[w, s] = s if stay_score > entry_score else best_source
            if s < outlier_state:
                log_emission = log_likelihood[w, genotype_after_delta[reference[w], s]]
            else:
                log_emission = max_log_likelihood + log_outlier_emission
            path_score[s] = (stay_score if stay_score > entry_score else entry_score) + log_emission
    state = 0
    for s in range(state_count):
        state = s if path_score[s] > path_score[state] else state
    for w in range(window_count - 1, -1, -1):
        if state < outlier_state:
            profile[w] = genotype_after_delta[reference[w], state]
        state = backpointer[w, state]
    return profile
