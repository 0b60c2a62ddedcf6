"""The likelihood of a cell's data given a node's profile.

    depth_nw ~ mean_w(C_kw + D_nw) / scale_n        D_n ~ event HMM

C_k is the profile, and D_n the cell's private deltas, which are marginalised. Relative depth has a mean of 1, so a
cell's scale is about its ploidy. Axes: N or n cells, W windows, G genotypes, K nodes, C contigs, P contig slices, and
B blocks of L SIMD lanes.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from copymix_cli.core.arrays import split_into_blocks
from copymix_cli.core.data import BoolArray, FloatArray, IntArray
from copymix_cli.model import emission_kernels
from copymix_cli.model.config import MODEL
from copymix_cli.model.data import AlleleData, WindowData
from copymix_cli.model.event_hmm import ContigSlices, EventHmm, pack_into_lanes, split_into_simd_batches
from copymix_cli.model.genotypes import Genotypes
from copymix_cli.runtime.simd import allocate_simd_array

MAX_CACHED_EMISSION_COUNT = 2**24  # float32 values: 64 MiB
CELLS_PER_TASK = 256  # enough work to repay the dispatch to a thread
NO_ALLELES = AlleleData(np.empty((0, 0), np.float32), np.empty((0, 0), np.float32))


@dataclass(frozen=True)
class PrivateEventPosterior:
    """The result of forward-backward on some cells."""

    delta_states: IntArray  # [n, W] posterior-decoded HMM state; 0 where the cell matches its node
    transition_counts: FloatArray  # [3, boundary types, states] expected counts, summed over the cells


def split_into_tasks(rows: IntArray) -> list[IntArray]:
    """Return `rows` in consecutive parts of `CELLS_PER_TASK`."""
    return [rows[block] for block in split_into_blocks(len(rows), CELLS_PER_TASK)]


def get_integer_means(window_count: int, genotypes: Genotypes) -> FloatArray:
    """Return [W, G] emission means that equal each genotype's total copy number, with a floor for deletions."""
    means = np.maximum(genotypes.total_copies, MODEL.deleted_depth_copies).astype(np.float32)
    return np.tile(means, (window_count, 1))


@dataclass(frozen=True)
class EmissionModel:
    """The parameters of p(data of a cell | profile, scale)."""

    hmm: EventHmm  # of private events
    means: FloatArray  # [W, G] expected depth of each genotype, in copies
    allelic_imbalance: FloatArray  # [G] expected (A - B) / (A + B), phasing errors included

    @cached_property
    def log_means(self) -> FloatArray:
        return np.log(self.means)

    def get_profile_means(self, profiles: IntArray) -> FloatArray:
        """Return the [..., W] expected depth of `profiles` [..., W], in copies."""
        return self.means[np.arange(profiles.shape[-1]), profiles]

    def compute_emissions(self, data: WindowData, rows: IntArray, scale: FloatArray) -> EmissionBlocks:
        """Return the emissions of every genotype for the cells `rows` [n] at `scale` [n], cached for repeated use."""
        return EmissionBlocks(data, self, rows, scale, np.ones(self.means.shape, bool), use_cache=True)

    def compute_log_likelihoods(
        self,
        data: WindowData,
        rows: IntArray,
        scale: FloatArray,
        profiles: IntArray,
        contig_weights: FloatArray | None = None,
    ) -> FloatArray:
        """Return [K, n] log p(x_n | C_k) for `profiles` [K, W]; or [R, K, n], under `contig_weights` [R, C]."""
        slices, slice_indices = self.hmm.find_unique_slices(profiles)
        slice_weights: FloatArray = np.zeros((len(profiles), len(slices)), np.float32)
        np.put_along_axis(slice_weights, slice_indices, 1, axis=1)
        if contig_weights is not None:
            slice_weights = slice_weights * contig_weights[:, None, slices.contig_indices]
        emissions = EmissionBlocks(data, self, rows, scale, self.hmm.find_reachable_genotypes(slices))
        return slice_weights @ emissions.compute_log_likelihoods(slices)

    def decode_private_events(
        self, data: WindowData, rows: IntArray, scale: FloatArray, profile: IntArray, count_transitions: bool = False
    ) -> PrivateEventPosterior:
        """Run forward-backward on the cells `rows` [n] at `scale` [n], relative to `profile` [W]."""
        emissions = EmissionBlocks(data, self, rows, scale, self.hmm.genotypes.is_reachable[profile])
        return emissions.decode_private_events(profile, count_transitions)


class EmissionBlocks:
    """The emission probabilities of n cells. Iterating yields cache-sized [B, W, G + 1, L] arrays.

    Only the entries that are `is_needed` [W, G] are computed. With `use_cache` they are computed once, if they fit.
    """

    def __init__(
        self,
        data: WindowData,
        model: EmissionModel,
        rows: IntArray,
        scale: FloatArray,
        is_needed: BoolArray,
        use_cache: bool = False,
    ) -> None:
        self._data, self._model, self._is_needed, self._cell_count = data, model, is_needed, len(rows)
        self._rows = pack_into_lanes(rows)
        scale = pack_into_lanes(scale.astype(np.float32))
        constant, linear, quadratic = data.variance_coefficients.T[:, self._rows]
        # A flat density, relative to the peak of a Gaussian, is proportional to the Gaussian's SD.
        outlier_emission = np.minimum(np.sqrt(constant + linear + quadratic), MODEL.max_outlier_emission)
        outlier_window_emission = MODEL.outlier_window_probability * outlier_emission
        self._cell_parameters = np.stack(
            [scale, constant * scale**2, linear * scale, quadratic, outlier_window_emission, outlier_emission],
            axis=1,
            dtype=np.float32,
        )
        self._batches = split_into_simd_batches(len(rows), is_needed.size)
        is_cached = use_cache and len(rows) * is_needed.size < MAX_CACHED_EMISSION_COUNT
        self._cache = list(map(self._compute_batch, self._batches)) if is_cached else None

    def __iter__(self) -> Iterator[FloatArray]:
        return map(self._compute_batch, self._batches) if self._cache is None else iter(self._cache)

    def compute_log_likelihoods(self, slices: ContigSlices) -> FloatArray:
        """Return the [P, n] log-likelihood of each cell on each contig slice, by the forward algorithm."""
        batches = [self._model.hmm.run_forward(emission, slices) for emission in self]
        return np.concatenate(batches, axis=1)[:, : self._cell_count]

    def decode_private_events(self, profile: IntArray, count_transitions: bool = False) -> PrivateEventPosterior:
        """Run forward-backward on the cells, relative to `profile` [W]."""
        batches = (self._model.hmm.run_forward_backward(emission, profile, count_transitions) for emission in self)
        states, counts = zip(*batches, strict=True)
        cell_counts = np.concatenate(counts, axis=-1)[..., : self._cell_count]
        return PrivateEventPosterior(np.concatenate(states)[: self._cell_count], cell_counts.sum(axis=-1))

    def pool_log_likelihood(self, is_member: BoolArray) -> FloatArray:
        """Return the [W, G] log-likelihood summed over the cells `is_member` [n], with windows taken as independent."""
        total = np.where(self._is_needed, np.float32(0), np.float32(-1e9))
        cell_weights = pack_into_lanes(is_member.astype(np.float32), 0)
        for batch, emission in zip(self._batches, self, strict=True):
            emission_kernels.accumulate_log_emission(
                total, emission, self._is_needed, cell_weights[batch], MODEL.pooled_private_probability
            )
        return total

    def _compute_batch(self, batch: slice) -> FloatArray:
        """Return the [B, W, G + 1, L] emissions of the SIMD blocks `batch`."""
        data, model, rows = self._data, self._model, self._rows[batch]
        alleles = data.alleles or NO_ALLELES
        window_count, genotype_count = self._is_needed.shape
        emission = allocate_simd_array((len(rows), window_count, genotype_count + 1))
        emission_kernels.fill_emission(
            emission,
            self._is_needed,
            rows,
            data.depth,
            alleles.imbalance,
            alleles.read_count,
            self._cell_parameters[batch],
            data.exposure,
            model.means,
            model.log_means,
            model.allelic_imbalance,
            float(model.hmm.genotypes.max_copy_number),
        )
        return emission
