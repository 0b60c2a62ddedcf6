"""The forward-backward algorithm, vectorised over chains and contigs. Axes: K chains, M bins, J states.

As in the paper's Section 3, emissions and transitions are unnormalised weights.
"""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from copymix_cli.core.data import BoolArray, ContigIndex, FloatArray, IntArray

# A step shrinks a message by at most the smallest transition weight, so float64 cannot underflow in this many.
RESCALE_INTERVAL_STEPS = 8
MIN_LOG_EMISSION_NATS = -200  # relative to the bin's best state; avoids subnormal numbers, which are slow


@dataclass(frozen=True)
class HmmPosterior:
    """The result of forward-backward. The messages have an arbitrary scale in each bin."""

    marginals: FloatArray  # [K, M, J] q(C_km = j), Eq. 4
    log_normaliser: FloatArray  # [K] log of the total weight of all paths
    forward: FloatArray  # [K, M, J] weight of bins up to and including m, with state j at m
    backward: FloatArray  # [K, M, J] weight of bins from m on, m included, given state j at m
    transition_matrix: FloatArray  # [K, J, J]
    is_contig_start: BoolArray  # [M]

    @cached_property
    def transition_counts(self) -> FloatArray:
        """[K, J + 1, J] expected transitions i -> j: Eq. 5, summed over bins. The last row counts initial states."""
        source, target = self.forward[:, :-1], self.backward[:, 1:]
        pair_normaliser = _sum_states((source @ self.transition_matrix) * target)
        pair_weight = ~self.is_contig_start[1:, None] / pair_normaliser
        pair_counts = self.transition_matrix * (source.transpose(0, 2, 1) @ (target * pair_weight))
        initial_counts = self.marginals[:, self.is_contig_start].sum(axis=1, keepdims=True)
        return np.concatenate([pair_counts, initial_counts], axis=1)


def run_forward_backward(log_emission: FloatArray, transitions: FloatArray, contigs: ContigIndex) -> HmmPosterior:
    """Return the posterior of chains with the weights `log_emission` [K, M, J] and `transitions` [K, J + 1, J].

    The last row of `transitions` weights the initial state of each contig. No row needs to sum to one.
    """
    max_log_emission = reduce(np.maximum, np.moveaxis(log_emission, 2, 0))[..., None]  # faster than `max(axis=2)`
    emission = log_emission - max_log_emission
    np.exp(np.maximum(emission, MIN_LOG_EMISSION_NATS, out=emission), out=emission)
    transition_matrix, initial_weights = transitions[:, :-1], transitions[:, -1:]
    reverse_matrix = transition_matrix.transpose(0, 2, 1).copy()
    forward_order, backward_order, step_starts = contigs.traversal_order

    predicted, log_scale = _pass_messages(emission, transition_matrix, initial_weights, forward_order, step_starts)
    beta, _ = _pass_messages(emission, reverse_matrix, np.ones_like(initial_weights), backward_order, step_starts)
    forward = np.multiply(predicted, emission, out=predicted)
    marginals = forward * beta
    marginals /= _sum_states(marginals)
    backward = np.multiply(beta, emission, out=beta)

    is_contig_end = np.roll(contigs.is_contig_start, -1)
    log_final_weight = np.log(_sum_states(forward[:, is_contig_end])).sum(axis=(1, 2))
    log_normaliser = log_final_weight + log_scale + max_log_emission.sum(axis=(1, 2))
    return HmmPosterior(marginals, log_normaliser, forward, backward, transition_matrix, contigs.is_contig_start)


def _pass_messages(
    emission: FloatArray,
    transition_matrix: FloatArray,
    initial_weights: FloatArray,
    bin_order: IntArray,
    step_starts: list[int],
) -> tuple[FloatArray, FloatArray]:
    """Return the [K, M, J] message into each bin, without its emission, and the [K] log of the scale divided out.

    `bin_order` [M] and `step_starts` come from `ContigIndex.traversal_order`: a step advances every contig by one bin.
    """
    emission = emission.take(bin_order, axis=1)
    messages = np.empty_like(emission)
    messages[:, : step_starts[1]] = initial_weights
    log_scale = np.zeros(len(emission))
    for step in range(1, len(step_starts) - 1):
        previous_start, start, end = step_starts[step - 1 : step + 2]
        sources = slice(previous_start, previous_start + end - start)
        filtered = messages[:, sources] * emission[:, sources]
        if step % RESCALE_INTERVAL_STEPS == 0:
            scale = _sum_states(filtered)
            filtered /= scale
            log_scale += np.log(scale).sum(axis=(1, 2))
        np.matmul(filtered, transition_matrix, out=messages[:, start:end])
    return messages.take(np.argsort(bin_order), axis=1, out=emission, mode="clip"), log_scale


def _sum_states(values: FloatArray) -> FloatArray:
    """Return `values.sum(axis=-1, keepdims=True)` as a matrix product, which is faster over a short last axis."""
    return values @ np.ones((values.shape[-1], 1))
