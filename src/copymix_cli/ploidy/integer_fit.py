"""The likelihood of a profile's segment means at each ploidy, if copy numbers are integers.

A likelihood over windows always prefers a higher ploidy, because bias is shared along a segment. So each segment counts
once, and every nuisance parameter is maximised at each ploidy. Axes: P ploidies, S segments, J copy-number states, and
E candidate fractions of even states.
"""

from dataclasses import dataclass

import numpy as np

from copymix_cli.core.data import FloatArray
from copymix_cli.ploidy.config import PLOIDY


@dataclass(frozen=True)
class SegmentMeans:
    """The segments of a pseudobulk profile."""

    depth: FloatArray  # [S] relative to the genome's mean
    variance: FloatArray  # [S] of its sampling error
    genome_fraction: FloatArray  # [S]
    cell_count: int  # that were pooled


def compute_integer_fit_log_likelihood(
    segments: SegmentMeans, ploidies: FloatArray, background: float = 0
) -> FloatArray:
    """Return the [P] log density of the segments' depth, if the fraction `background` of reads ignores copy number.

    The density is a mixture of Gaussians at background + (1 - background) * state / ploidy, and of a broad Laplace
    component for other segments.
    """
    genome_fraction, cell_count = segments.genome_fraction, segments.cell_count
    depth, variance = segments.depth.astype(np.float32), segments.variance.astype(np.float32)
    grid = (ploidies[:, None] / (1 - background)).astype(np.float32)  # copies per unit of depth
    signal = np.maximum(depth - background, 0)
    modal_depth = _find_modal_depth(depth, variance, genome_fraction)
    relative_length = genome_fraction / PLOIDY.full_segment_fraction
    weight = np.minimum(relative_length, 1).astype(np.float32)
    non_integer_probability = (PLOIDY.non_integer_probability + np.exp(-2 * relative_length) / 2).astype(np.float32)
    state_count = len(np.arange(3 * ploidies[-1] + 3))
    state_prior = _get_state_prior(signal, weight, modal_depth - background, grid, state_count)

    # Only the two nearest states contribute to a segment's density.
    lower_state = np.minimum(grid * signal, state_count - 2).astype(np.int32)
    flat_prior, row_offsets = state_prior.reshape(len(state_prior), -1), state_count * np.arange(len(grid))[:, None]
    nearest_states = lower_state, lower_state + 1
    squared_residuals = [(signal - state.astype(np.float32) / grid) ** 2 for state in nearest_states]
    priors = [(1 - non_integer_probability) * flat_prior.take(state + row_offsets, axis=1) for state in nearest_states]
    laplace_kernel = np.exp(-np.minimum(np.abs(depth - modal_depth) / PLOIDY.altered_depth_scale, 20))
    non_integer_density = non_integer_probability * laplace_kernel / (2 * PLOIDY.altered_depth_scale)

    log_likelihood = np.full((len(state_prior), len(grid)), -np.inf)
    for error in (*PLOIDY.segment_errors, PLOIDY.single_cell_error / cell_count**0.25):
        sd = np.minimum(np.sqrt(variance + error**2 * (depth**2 + 0.25)), 0.5 / grid)  # at half a copy, it is flat
        density = non_integer_density
        for prior, squared_residual in zip(priors, squared_residuals, strict=True):
            density = density + prior * compute_gaussian_density(squared_residual, sd)
        log_likelihood = np.maximum(log_likelihood, np.log(density) @ weight)
    log_likelihood[1:, ploidies < PLOIDY.min_wgd_ploidy] = -np.inf
    return (log_likelihood + np.array(PLOIDY.even_state_log_priors)[:, None]).max(axis=0)


def compute_gaussian_density(squared_residual: FloatArray, sd: FloatArray) -> FloatArray:
    """Return the normal density, with the exponent floored to avoid float32 denormals."""
    return np.exp(np.maximum(squared_residual * (-0.5 / sd**2), -30)) * (np.float32((2 * np.pi) ** -0.5) / sd)


def _find_modal_depth(depth: FloatArray, variance: FloatArray, genome_fraction: FloatArray) -> np.floating:
    """Return the segment depth of highest kernel density. Depths under half the mean, such as deletions, count less."""
    squared_bandwidth = variance + (PLOIDY.typical_segment_error * (depth + 0.3)) ** 2
    kernel = np.exp(-((depth[:, None] - depth) ** 2) / (2 * squared_bandwidth))
    return depth[(kernel @ genome_fraction * np.minimum(depth, 0.5)).argmax()]


def _get_state_prior(
    depth: FloatArray, weight: FloatArray, modal_depth: np.floating, grid: FloatArray, state_count: int
) -> FloatArray:
    """Return the [E, P, J] prior of a segment's state, for the ploidies `grid` [P, 1].

    The modal state has its observed frequency. The other states share the rest, so a higher ploidy, which has more of
    them, gives each less.
    """
    modal_state = np.maximum(np.round(grid * modal_depth), 1)
    modal_frequency = ((np.round(grid * depth) == modal_state) @ weight)[:, None] / weight.sum()
    modal_probability = np.clip(modal_frequency, *PLOIDY.modal_state_probability_range)
    states = np.arange(state_count, dtype=np.float32)
    even_fraction = np.array(PLOIDY.even_state_fractions, np.float32)[:, None, None]
    decay = np.exp(-np.abs(states - modal_state) / (PLOIDY.altered_depth_scale * grid))
    odds = decay * (states != modal_state) * np.where(states % 2, 1 - even_fraction, even_fraction)
    altered_probability = (1 - modal_probability) * odds / (odds.sum(axis=2, keepdims=True) + 1e-30)
    return np.where(states == modal_state, modal_probability, altered_probability)
