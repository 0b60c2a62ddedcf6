"""The likelihood of the sizes of events at each ploidy. Axes: P ploidies, E events, W windows.

Nearly every private event changes one copy. Bias and blurred breakpoints give any number of smaller steps in depth, but
few things give a larger one. So steps that cluster at one size show the size of a copy, and larger steps rule out a
higher ploidy.
"""

import numpy as np

from copymix_cli.core.data import BoolArray, FloatArray
from copymix_cli.model.config import MODEL
from copymix_cli.model.segmentation import segment_values
from copymix_cli.ploidy.config import PLOIDY
from copymix_cli.ploidy.integer_fit import compute_gaussian_density

GRID_STRIDE = 4  # the likelihood is smooth, so it is computed at every fourth ploidy and interpolated


def find_significant_events(
    residual: FloatArray, precision: FloatArray, is_contig_start: BoolArray
) -> tuple[FloatArray, FloatArray]:
    """Return the [E] absolute size and standard error of each distinct, significant segment of `residual` [n, W]."""
    starts, size, segment_precision = segment_values(residual, precision, is_contig_start)
    window_count = len(is_contig_start)
    length = np.add.reduceat((precision > 0).ravel(), starts, dtype=int)
    error = np.sqrt(1 / (segment_precision + 1e-9) + MODEL.min_noise_sd**2 / 2)
    detection_limit = PLOIDY.min_event_z_score * error
    is_long = length >= max(2, PLOIDY.full_segment_fraction / 2 * window_count)
    is_kept = (np.abs(size) > detection_limit) & (detection_limit < PLOIDY.max_detection_limit) & is_long
    # An event that several cells share happened once, so each breakpoint and sign counts once.
    for breakpoints in (starts, np.append(starts[1:], 0)):
        keys = 2 * (breakpoints[is_kept] % window_count) + (size[is_kept] > 0)
        is_kept[is_kept] = np.isin(np.arange(is_kept.sum()), np.unique(keys, return_index=True)[1])
    return np.abs(size[is_kept]), error[is_kept]


def compute_event_size_log_likelihood(
    size: FloatArray, error: FloatArray, ploidies: FloatArray, two_copy_odds: float = PLOIDY.multi_copy_event_odds
) -> FloatArray:
    """Return the [P] log density of events of `size` [E] in relative depth, conditional on their detection.

    It is a mixture of events of one copy, of less than one, of two (at `two_copy_odds`), and of any size.
    """
    if not len(size):
        return np.zeros(len(ploidies))
    size, error = (values[: 2 * PLOIDY.max_effective_event_count].astype(np.float32) for values in (size, error))
    coarse_grid = np.append(ploidies[::GRID_STRIDE], ploidies[-1] + 1e-6)
    copy_size = (1 / coarse_grid[:, None]).astype(np.float32)
    limit = PLOIDY.min_event_z_score * error

    # Each component is [..., 2, P, E]: its density, and its probability of detection.
    def get_gaussian_component(copies: float) -> FloatArray:
        mean = copies * copy_size * (1 - PLOIDY.event_size_cv / 2)
        sd = np.hypot(error, PLOIDY.event_size_cv * mean)
        return np.array(
            [compute_gaussian_density((size - mean) ** 2, sd), _approximate_normal_cdf((mean - limit) / sd)]
        )

    any_size_density = np.exp(-np.abs(size / copy_size - 1)) / copy_size
    any_size = np.array([any_size_density, np.exp(-np.maximum(limit / copy_size - 1, 0))]) / 2
    exponential = _get_truncated_exponential_component(size, error, limit, copy_size)
    partial = (1 - PLOIDY.half_copy_fraction) * exponential + PLOIDY.half_copy_fraction * get_gaussian_component(0.5)
    partial_fraction = np.array(PLOIDY.partial_event_fractions, np.float32)[:, None, None, None, None]
    mixture = (
        (1 - partial_fraction) * get_gaussian_component(1)
        + partial_fraction * partial
        + two_copy_odds * get_gaussian_component(2)
        + PLOIDY.multi_copy_event_odds * any_size
        + 1e-6
    )
    coarse_score = np.log(mixture[:, :, 0] / mixture[:, :, 1]).sum(axis=-1).max(axis=(0, 1))
    score = np.interp(ploidies, coarse_grid, coarse_score * min(1, PLOIDY.max_effective_event_count / len(size)))
    # A ploidy whose single copies are too small to detect fits any larger events, which is no evidence for it.
    is_undetectable = ploidies * np.median(limit) > 1
    return np.where(is_undetectable, np.minimum(score, np.interp(ploidies / 2, ploidies, score)), score)


def _get_truncated_exponential_component(
    size: FloatArray, error: FloatArray, limit: FloatArray, copy_size: FloatArray
) -> FloatArray:
    """Return [scales, 2, P, E] for sizes that decay exponentially from the detection `limit` up to one copy."""
    scale = np.array(PLOIDY.partial_event_scales, np.float32)[:, None, None]
    support_width = np.maximum(copy_size - limit, 0)
    density = np.exp(-np.minimum((size - limit) / scale, 30)) / scale / -np.expm1(-(support_width + error) / scale)
    truncation = _approximate_normal_cdf((copy_size - size) / np.hypot(error, PLOIDY.event_size_cv * copy_size))
    density *= truncation * (support_width > 0)
    return np.stack(np.broadcast_arrays(density, support_width > 0), axis=1)


def _approximate_normal_cdf(z: FloatArray) -> FloatArray:
    """Return the logistic approximation of the standard normal CDF, which is within 0.01."""
    return 1 / (1 + np.exp(np.clip(-1.7 * z, -30, 30)))
