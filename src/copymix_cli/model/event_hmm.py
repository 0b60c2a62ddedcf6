"""The HMM of copy-number deltas along the genome: of a cell from its node, and of a node from its parent.

Axes: W windows, C contigs, G genotypes, S delta states, T boundary types, R profiles, P contig slices, and B blocks of
L SIMD lanes.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from copymix_cli.core.arrays import split_into_blocks
from copymix_cli.core.data import BoolArray, ContigIndex, FloatArray, IntArray
from copymix_cli.model import emission_kernels, hmm_kernels
from copymix_cli.model.config import MODEL
from copymix_cli.model.event_prior import CONTIG_START, EventPrior, get_prior_counts
from copymix_cli.model.genotypes import Genotypes
from copymix_cli.runtime.simd import LANE_COUNT, allocate_simd_array

MAX_BATCH_EMISSION_COUNT = 2**19  # float32 values computed at a time, so that they stay in the CPU cache


@dataclass(frozen=True)
class ContigSlices:
    """Pairs of a profile and a contig. Contigs are independent under the HMM, so each pair is scored separately."""

    profiles: IntArray  # [R, W]
    contig_indices: IntArray  # [P]
    bounds: IntArray  # [P, 3] the row of `profiles`, the first window and the end window

    def __len__(self) -> int:
        return len(self.bounds)


def split_into_simd_batches(item_count: int, emissions_per_item: int) -> list[slice]:
    """Return cache-sized slices of the B SIMD blocks that `item_count` items fill."""
    block_count = -(-item_count // LANE_COUNT)
    return split_into_blocks(block_count, MAX_BATCH_EMISSION_COUNT // (emissions_per_item * LANE_COUNT))


def pack_into_lanes(items: np.ndarray, fill_value: float | None = None) -> np.ndarray:
    """Return `items` [n] as [B, L], padded with `fill_value` or by default with the last item."""
    padded_count = len(items) + -len(items) % LANE_COUNT
    padded = np.full(padded_count, items[-1] if fill_value is None else fill_value, items.dtype)
    padded[: len(items)] = items
    return padded.reshape(-1, LANE_COUNT)


@dataclass(frozen=True)
class EventHmm:
    """The hidden state of a window is a delta from a reference profile."""

    genotypes: Genotypes
    boundary_type: IntArray  # [W] of the boundary before each window
    prior: EventPrior

    @classmethod
    def from_event_count(
        cls, genotypes: Genotypes, boundary_type: IntArray, event_count: float = MODEL.initial_event_count
    ) -> EventHmm:
        """Return the HMM that expects `event_count` local and as many broad events per genome."""
        return cls(genotypes, boundary_type, EventPrior(get_prior_counts(genotypes, boundary_type, event_count)))

    def update_prior(self, transition_counts: FloatArray) -> EventHmm:
        """Return the HMM after a Baum-Welch M-step on the expected `transition_counts` [3, T, S]."""
        pseudocounts = get_prior_counts(self.genotypes, self.boundary_type, MODEL.initial_event_count)
        return replace(self, prior=EventPrior(transition_counts + pseudocounts))

    @cached_property
    def contigs(self) -> ContigIndex:
        return ContigIndex(self.boundary_type == CONTIG_START)

    @cached_property
    def hash_coefficients(self) -> IntArray:
        """[W] random integers; `profile @ hash_coefficients` is a linear hash of a profile."""
        return np.random.default_rng(0).integers(2**62, size=len(self.boundary_type))

    @cached_property
    def empty_branch_cost(self) -> float:
        """-log p(child = parent), in nats."""
        diploid = np.full((1, len(self.boundary_type)), self.genotypes.encode(np.array([2, 2])))
        return -float(self.compute_branch_log_priors(self.find_unique_slices(diploid)[0], diploid).sum())

    def get_slices(self, profiles: IntArray, rows: IntArray, contig_indices: IntArray) -> ContigSlices:
        """Return the slices that pair each of `rows` [P] of `profiles` with one of `contig_indices` [P]."""
        starts = self.contigs.start_indices[contig_indices]
        ends = starts + self.contigs.lengths[contig_indices]
        return ContigSlices(profiles, contig_indices, np.column_stack([rows, starts, ends]))

    def find_unique_slices(self, profiles: IntArray) -> tuple[ContigSlices, IntArray]:
        """Return the distinct contig slices of `profiles` [R, W], and the [R, C] index of each profile's slices.

        Related profiles share most contigs, which are then scored once.
        """
        hashes = np.add.reduceat((profiles + 1) * self.hash_coefficients, self.contigs.start_indices, axis=1)
        _, first_occurrence, inverse = np.unique(hashes, return_index=True, return_inverse=True)
        rows, contig_indices = np.divmod(first_occurrence, hashes.shape[1])
        order = np.argsort(contig_indices, kind="stable")
        slices = self.get_slices(profiles, rows[order], contig_indices[order])
        return slices, np.argsort(order)[inverse].reshape(hashes.shape)

    def find_reachable_genotypes(self, slices: ContigSlices) -> BoolArray:
        """Return the [W, G] mask of the emissions that `run_forward` reads for `slices`."""
        is_reachable = np.zeros((len(self.boundary_type), len(self.genotypes)), bool)
        hmm_kernels.mark_reachable(is_reachable, self.genotypes.genotype_after_delta, slices.profiles, slices.bounds)
        return is_reachable

    def run_forward(self, emission: FloatArray, slices: ContigSlices) -> FloatArray:
        """Return the [P, B * L] log-likelihood of each slice for each lane of `emission` [B, W, G + 1, L]."""
        log_likelihood = hmm_kernels.run_forward(emission, self._kernel_arrays, slices.profiles, slices.bounds)
        return log_likelihood.reshape(len(log_likelihood), len(emission) * LANE_COUNT)

    def run_forward_backward(
        self, emission: FloatArray, profile: IntArray, count_transitions: bool
    ) -> tuple[IntArray, FloatArray]:
        """Return the [B * L, W] posterior-decoded states, and the [3, T, S, B * L] expected transition counts."""
        canonical_index = self.genotypes.canonical_delta_index
        states, counts = hmm_kernels.run_forward_backward(
            emission, self._kernel_arrays, profile, self.contigs.lengths, canonical_index, count_transitions
        )
        return states.reshape(-1, len(profile)), counts.reshape(*counts.shape[:3], -1)

    def decode_viterbi(self, log_likelihood: FloatArray, reference: IntArray) -> IntArray:
        """Return the [W] most probable profile, given `log_likelihood` [W, G] and deltas from `reference` [W]."""
        return hmm_kernels.decode_viterbi(
            log_likelihood,
            self.genotypes.genotype_after_delta,
            reference,
            self.boundary_type,
            np.log(np.maximum(1 - self.prior.exit_probability, 1e-30)),
            np.log(self.prior.exit_probability),
            np.log(self.prior.entry_probability),
            np.log(MODEL.outlier_branch_emission),
        )

    def compute_branch_log_priors(self, parents: ContigSlices, children: IntArray) -> FloatArray:
        """Return [P, R] log p(child | parent) on each slice, treating `children` [R, W] as noise-free observations."""
        rows = pack_into_lanes(np.arange(len(children)))
        window_count, outcome_count = len(self.boundary_type), len(self.genotypes) + 1
        children = np.ascontiguousarray(children, np.int16)
        log_priors = []
        for batch in split_into_simd_batches(len(children), window_count * outcome_count):
            emission = allocate_simd_array((len(rows[batch]), window_count, outcome_count))
            emission_kernels.fill_exact_emission(emission, children, rows[batch], MODEL.outlier_branch_emission)
            log_priors.append(self.run_forward(emission, parents))
        return np.concatenate(log_priors, axis=1)[:, : len(children)]

    @cached_property
    def _kernel_arrays(self) -> hmm_kernels.HmmArrays:
        return (
            self.genotypes.genotype_after_delta,
            np.append(self.boundary_type, CONTIG_START),
            self.prior.exit_probability,
            self.prior.entry_probability,
        )
