"""The likelihood of allelic imbalance at each ploidy: a segment's total must divide into its two haplotypes.

Axes: P ploidies, S segments, W windows.
"""

import numpy as np

from copymix_cli.core.data import BoolArray, FloatArray
from copymix_cli.model.segmentation import segment_values
from copymix_cli.ploidy.config import PLOIDY
from copymix_cli.ploidy.integer_fit import compute_gaussian_density
from copymix_cli.preprocess.config import PREPROCESS


def compute_allelic_log_likelihood(
    imbalance: FloatArray,
    read_count: FloatArray,
    cell_count: int,
    segmented_depth: FloatArray,
    is_segment_start: BoolArray,
    ploidies: FloatArray,
) -> FloatArray:
    """Return the [P] log-likelihood of a group's pooled `imbalance` and `read_count`. Other arrays are [W].

    `imbalance` is (A - B) / (A + B). Segments are weighted by length, and the attenuation is maximised over.
    Too few reads or a wrong list of SNPs weaken every imbalance, which would favour a doubling. So no ploidy scores
    below the best fit of such a weakened imbalance, and alleles that it explains favour no ploidy.
    """
    attenuations = (*PLOIDY.imbalance_attenuations, *_select_weak_attenuations(read_count / cell_count))
    error, max_total = PLOIDY.imbalance_error, PLOIDY.max_resolved_copies
    read_count = np.where(np.isnan(segmented_depth), 0, read_count)
    window_precision = read_count / (1 + read_count * error**2)
    starts, mean, precision = segment_values(np.abs(imbalance), window_precision, is_segment_start)
    is_measured = precision > 1 / (2 * error) ** 2
    window_count = np.add.reduceat(read_count > 0, starts, dtype=int)[is_measured]
    mean = mean[is_measured]
    sd = np.sqrt(error**2 + window_count / precision[is_measured] / 4)

    # Phasing errors differ between windows, so they seldom leave a long segment at one imbalance.
    relative_length = window_count / len(segmented_depth) / PLOIDY.full_segment_fraction
    misphased_probability = np.maximum(
        PLOIDY.misphased_segment_probability ** np.maximum(relative_length, 1), PLOIDY.non_integer_probability**2
    )

    # [attenuations, totals, S], where the last total stands for all above `max_total`.
    likelihoods = np.zeros((len(attenuations), max_total + 2, len(mean)))
    for likelihood, attenuation in zip(likelihoods, attenuations, strict=True):
        for total in range(1, max_total + 2):
            expected = attenuation * np.arange(total, -1, -2)[:, None] / total
            # A mix of clones with mirrored events also looks balanced, so an odd total is never ruled out.
            floor = PLOIDY.misphased_segment_probability if total % 2 else misphased_probability
            likelihood[total] = floor + (1 - floor) * compute_gaussian_density((mean - expected) ** 2, sd).max(axis=0)
        likelihood[0] = likelihood[1]
        likelihood[-1] = np.maximum(likelihood[max_total], likelihood[1:-1].max(axis=0) / 2)
    totals = np.minimum(np.round(ploidies[:, None] * segmented_depth[starts[is_measured]]).astype(int), max_total + 1)
    segment_log_likelihood = np.log(likelihoods)[:, totals, np.arange(len(mean))]
    scores, weak_scores = np.split(
        segment_log_likelihood @ np.minimum(relative_length, 1), [len(PLOIDY.imbalance_attenuations)]
    )
    return np.maximum(scores.max(axis=0), weak_scores.max())


def _select_weak_attenuations(cell_read_count: FloatArray) -> list[float]:
    """Return 0 for a wrong list of SNPs, and the attenuations that a mean `cell_read_count` [W] can cause.

    Phasing adds `unphased_read_count` balanced reads to each cell, which dilute the imbalance of few phased reads.
    """
    read_count = np.quantile(cell_read_count, PLOIDY.phased_read_quantile)
    phased_fraction = 1 - PREPROCESS.unphased_read_count / (read_count + 1e-9)
    min_attenuation = phased_fraction * min(PLOIDY.imbalance_attenuations)
    return [0, *(attenuation for attenuation in PLOIDY.shallow_attenuations if attenuation >= min_attenuation)]
