"""Emission means that related nodes share. Axes: F tie groups, K nodes, N cells, W windows, G genotypes.

A window that contains a breakpoint has a depth between two copy numbers, in every cell that has the breakpoint. With
integer means, noise would split those cells into two nodes. So the means are estimated, and tied across similar nodes.
"""

from dataclasses import dataclass

import numpy as np

from copymix_cli.core.data import ContigIndex, FloatArray, IntArray
from copymix_cli.model.config import MODEL
from copymix_cli.model.data import WindowData
from copymix_cli.model.emissions import get_integer_means
from copymix_cli.model.genotypes import Genotypes
from copymix_cli.model.noise import compute_relative_variance


@dataclass(frozen=True)
class TiedEmissionMeans:
    """A node uses the means of the tie group whose representative profile is nearest in Hamming distance."""

    representative_profiles: IntArray  # [F, W] of each group's largest node
    means: FloatArray  # [F, W, G] in copies

    @classmethod
    def from_profiles(
        cls, genotypes: Genotypes, profiles: IntArray, node_sizes: FloatArray | IntArray
    ) -> TiedEmissionMeans:
        """Group `profiles` [K, W] greedily, largest node first, and give every group integer means."""
        empty = cls(profiles[:0], np.empty((0, profiles.shape[1], len(genotypes)), np.float32))
        return empty.add_profiles(genotypes, profiles[np.argsort(-node_sizes, kind="stable")])

    def add_profiles(self, genotypes: Genotypes, profiles: IntArray) -> TiedEmissionMeans:
        """Return a copy with a new group of integer means for each of `profiles` that is far from every group."""
        representatives = self.representative_profiles
        for profile in profiles:
            if ((representatives != profile).mean(axis=1) > MODEL.max_tied_distance).all():
                representatives = np.vstack([representatives, profile])
        new_group_count = len(representatives) - len(self.representative_profiles)
        new_means = np.repeat(get_integer_means(profiles.shape[1], genotypes)[None], new_group_count, axis=0)
        return TiedEmissionMeans(representatives, np.vstack([self.means, new_means]))

    def find_groups(self, profiles: IntArray) -> IntArray:
        """Return the [K] tie group of each of `profiles` [K, W]."""
        distances = [np.count_nonzero(profiles != profile, axis=1) for profile in self.representative_profiles]
        return np.argmin(distances, axis=0)


def estimate_node_offsets(
    data: WindowData,
    integer_means: FloatArray,
    max_copy_number: int,
    labels: IntArray,
    scale: FloatArray,
    delta_states: IntArray,
) -> tuple[FloatArray, FloatArray]:
    """Return each node's [K, W] mean residual about its `integer_means` [K, W], in copies, and the [K, W] precision.

    Cells count only in windows without a private event. Offsets that span several windows are removed by a running
    median, since they may be subclones.
    """
    matches_node_state = (delta_states == 0) & ~np.isnan(data.depth)
    is_member = labels == np.arange(len(integer_means))[:, None]
    cell_weights = (is_member / (data.unit_variance * scale**2)).astype(np.float32)
    weight_sums = cell_weights @ matches_node_state
    mean_copies = (cell_weights * scale) @ np.where(matches_node_state, data.depth, 0) / np.maximum(weight_sums, 1e-9)
    is_measured = (weight_sums > 0) & (integer_means < max_copy_number)
    offset = np.where(is_measured, np.clip(mean_copies - integer_means, -1, 1), 0)
    offset -= _compute_running_median(offset, data.contigs)
    relative_means = integer_means / data.average_windows(integer_means)[:, None]
    return offset, weight_sums * data.exposure / compute_relative_variance(relative_means)


def estimate_group_means(
    genotypes: Genotypes, profiles: IntArray, offset: FloatArray, precision: FloatArray
) -> FloatArray:
    """Return one tie group's [W, G] means, by empirical-Bayes shrinkage of its nodes' `offset` [K, W].

    Half of an offset's prior variance is common to all copy numbers of the window, and half is specific to one.
    """
    integer_means = get_integer_means(profiles.shape[1], Genotypes(genotypes.max_copy_number))
    flat_index = (genotypes.total_copies[profiles] + integer_means.shape[1] * np.arange(len(integer_means))).ravel()
    sums, weights = (
        np.bincount(flat_index, values.ravel(), integer_means.size).reshape(integer_means.shape)
        for values in (precision * offset, precision)
    )
    moment_estimate = float((sums**2 - weights).sum() / ((weights**2).sum() + 1e-9))
    prior_variance = max(moment_estimate, MODEL.min_offset_variance) / 2
    mean_offset = sums / np.maximum(weights, 1e-9)
    marginal_precision = weights / (1 + weights * prior_variance)
    loading = np.sqrt(integer_means / np.average(integer_means, weights=weights + 1e-9))
    common_precision = (marginal_precision * loading**2).sum(axis=1) + 1 / prior_variance
    common_offset = loading * ((marginal_precision * mean_offset * loading).sum(axis=1) / common_precision)[:, None]
    shrunk_offset = common_offset + marginal_precision * prior_variance * (mean_offset - common_offset)
    bounded_offset = np.clip(shrunk_offset, -MODEL.max_mean_offset_copies, MODEL.max_mean_offset_copies)
    means = integer_means + bounded_offset * (integer_means < genotypes.max_copy_number)
    return np.ascontiguousarray(np.maximum(means, MODEL.deleted_depth_copies)[:, genotypes.total_copies], np.float32)


def _compute_running_median(values: FloatArray, contigs: ContigIndex) -> FloatArray:
    """Return the median of `values` [K, W] over the nearest windows of the same contig."""
    width = MODEL.offset_median_window_count
    contig_start = contigs.start_indices[contigs.contig_indices, None]
    contig_length = contigs.lengths[contigs.contig_indices, None]
    first_offset = np.clip(contigs.offsets[:, None] - width // 2, 0, np.maximum(contig_length - width, 0))
    neighbours = contig_start + (first_offset + np.arange(width)) % contig_length
    return np.sort(values[:, neighbours], axis=-1)[..., width // 2]
