"""A group's pseudobulk profile before a scale is chosen, and its ploidy likelihood. Axes: W windows, P ploidies."""

from dataclasses import dataclass

import numpy as np

from copymix_cli.core.arrays import estimate_mad_sd
from copymix_cli.core.data import BoolArray, FloatArray, IntArray
from copymix_cli.genome.germline import are_flat
from copymix_cli.model.config import MODEL
from copymix_cli.model.data import WindowData
from copymix_cli.model.noise import compute_variance
from copymix_cli.model.segmentation import segment_values
from copymix_cli.ploidy.allelic_fit import compute_allelic_log_likelihood
from copymix_cli.ploidy.config import PLOIDY
from copymix_cli.ploidy.event_sizes import compute_event_size_log_likelihood, find_significant_events
from copymix_cli.ploidy.integer_fit import SegmentMeans, compute_integer_fit_log_likelihood

MIN_CELLS_FOR_PRIVATE_EVENTS = 3  # with fewer, the median cannot tell a private event from a shared one


@dataclass(frozen=True)
class RelativeProfile:
    """Depths have a mean of 1 over the windows that define the ploidy, and are NaN in the others."""

    segmented_depth: FloatArray  # [W]
    pooled_depth: FloatArray  # [W] before segmentation
    pooled_variance: FloatArray  # [W] of `pooled_depth`
    mean_depth: float  # of the cells' relative depth in those windows
    log_likelihood: FloatArray  # [P]
    is_flat: bool
    cell_count: int
    segments: SegmentMeans | None = None  # None if no window has a value
    event_log_likelihood: FloatArray | None = None  # [P] the part of `log_likelihood` from private events


def estimate_relative_profile(
    data: WindowData, rows: IntArray, is_ploidy_window: BoolArray, ploidies: FloatArray
) -> RelativeProfile:
    """Pool and segment the cells `rows`, and sum the likelihoods of integer states, event sizes and alleles."""
    least_noisy = np.argsort(data.variance_coefficients[rows].sum(axis=1), kind="stable")
    cells = data[rows[least_noisy[: PLOIDY.max_pooled_cell_count]]]
    is_contig_start, floor = data.contigs.is_contig_start, MODEL.variance_floor_depth
    depth, precision = _pool_depth(cells)
    exposure = data.exposure * (precision > 0) * (is_ploidy_window if (precision * is_ploidy_window).any() else 1)
    mean_depth = max(float(depth @ exposure / (exposure.sum() + 1e-9)), 1e-3)

    root_depth = np.sqrt(depth / mean_depth + floor)  # the root stabilises the variance
    root_sd = _estimate_root_depth_sd(root_depth, exposure, is_contig_start, precision)
    is_forced_start = is_contig_start | np.append(False, is_ploidy_window[1:] != is_ploidy_window[:-1])
    starts, _, segment_precision = segment_values(root_depth, exposure / root_sd**2, is_forced_start)
    segment_exposure = np.add.reduceat(exposure, starts)
    genome_fraction = segment_exposure / (exposure.sum() + 1e-9)
    segment_depth = np.add.reduceat(exposure * depth, starts) / mean_depth / np.maximum(segment_exposure, 1e-9)
    segmented_depth = np.where(exposure > 0, np.repeat(segment_depth, np.diff(starts, append=len(exposure))), np.nan)
    pooled_depth = np.where(exposure > 0, depth / mean_depth, np.nan)
    pooled_variance = 4 * root_sd**2 * root_depth**2 / np.maximum(exposure, 1e-9)
    depths = segmented_depth, pooled_depth, pooled_variance, mean_depth
    if not (is_measured := segment_precision > 0).any():
        return RelativeProfile(*depths, np.zeros(len(ploidies)), True, len(rows))

    is_flat = bool(are_flat(segment_depth[None], genome_fraction)[0])
    segment_variance = (4 * (segment_depth + floor))[is_measured] / segment_precision[is_measured]
    segments = SegmentMeans(segment_depth[is_measured], segment_variance, genome_fraction[is_measured], len(cells))
    log_likelihood = compute_integer_fit_log_likelihood(segments, ploidies)
    event_score: FloatArray = np.zeros(len(ploidies))
    if len(cells) >= MIN_CELLS_FOR_PRIVATE_EVENTS:
        size, error = find_significant_events(*_compute_residuals(cells, depth, exposure > 0), is_contig_start)
        event_score = compute_event_size_log_likelihood(size / mean_depth, error / mean_depth, ploidies)
        # Bias in a flat genome looks like the private events of a polyploid one, and is far more common.
        event_score = np.minimum(event_score, np.interp(2, ploidies, event_score)) if is_flat else event_score
        log_likelihood += event_score
    if cells.alleles:
        read_count = cells.alleles.read_count.sum(axis=0)
        imbalance = (cells.alleles.read_count * cells.alleles.imbalance).sum(axis=0) / (read_count + 1e-9)
        is_start = np.isin(np.arange(len(exposure)), starts)
        log_likelihood += compute_allelic_log_likelihood(
            imbalance, read_count, len(cells), segmented_depth, is_start, ploidies
        )
    return RelativeProfile(*depths, log_likelihood, is_flat, len(rows), segments, event_score)


def _pool_depth(cells: WindowData) -> tuple[FloatArray, FloatArray]:
    """Return the cells' [W] median depth, which private events do not shift, and its [W] precision at depth 1.

    Very noisy cells get their precision-weighted mean instead.
    """
    variance, is_observed = cells.unit_variance, ~np.isnan(cells.depth)
    precision = (1 / variance) @ is_observed
    if np.median(variance) > PLOIDY.max_median_noise_sd**2:
        return (1 / variance) @ np.fmax(cells.depth, 0) / (precision + 1e-9), precision
    sorted_depth = np.sort(cells.depth, axis=0)
    count, windows = is_observed.sum(axis=0), np.arange(is_observed.shape[1])
    lower, upper = sorted_depth[(count - 1) // 2, windows], sorted_depth[count // 2 % len(cells), windows]
    return np.fmax(lower + upper, 0) / 2, precision


def _estimate_root_depth_sd(
    root_depth: FloatArray, exposure: FloatArray, is_contig_start: BoolArray, precision: FloatArray
) -> float:
    """Return the noise SD of `root_depth` [W] from adjacent differences; at least what the cells' noise implies."""
    differences = np.diff(root_depth) * np.sqrt(np.minimum(exposure[1:], exposure[:-1]) / 2)
    is_valid_pair = (exposure[1:] * exposure[:-1] > 0) & ~is_contig_start[1:]
    measured_sd = float(estimate_mad_sd(np.append(differences[is_valid_pair], 0)))
    return max(measured_sd, 0.5 / np.sqrt(precision.max() + 1e-9), MODEL.min_noise_sd / 4)


def _compute_residuals(
    cells: WindowData, pooled_depth: FloatArray, is_used: BoolArray
) -> tuple[FloatArray, FloatArray]:
    """Return the [n, W] residuals about `pooled_depth`, after a robust rescaling of each cell, and their precision."""
    depth = np.fmax(cells.depth, 0)
    is_informative = ~np.isnan(cells.depth) & is_used & (pooled_depth < PLOIDY.max_unamplified_depth)
    variance = compute_variance(cells.variance_coefficients, np.maximum(pooled_depth, MODEL.variance_floor_depth))
    precision = is_informative * cells.exposure / variance
    for _ in range(2):
        weight = precision / (1 + (depth - pooled_depth) ** 2 * precision / 4) ** 2  # Geman-McClure
        depth *= ((weight @ pooled_depth + 1e-9) / (np.einsum("nw,nw->n", weight, depth) + 1e-9))[:, None]
    return depth - pooled_depth, precision
