"""Estimate mappability from the fraction of each bin's reads that pass the MAPQ filter. Axis: M bins."""

import numpy as np

from copymix_cli.core.data import Bins, FloatArray
from copymix_cli.counting.binning import TRACK_DECIMALS

DEVIANCE_THRESHOLD = 9.0  # three standard errors, squared; a bin with a smaller deviance gets the baseline rate
REPEAT_EXCESS_FRACTION = 0.25  # excess failed reads per baseline passed read, at which a bin counts as repetitive
FULL_MAPPABILITY_QUANTILE = 0.99  # of the pass rates; scaled to 1, because some reads fail in any bin


def add_estimated_mappability(
    tracks: dict[str, FloatArray], bins: Bins, passed_counts: FloatArray, failed_counts: FloatArray
) -> dict[str, FloatArray]:
    """Return `tracks` with `map`, from the [M] counts of reads that passed and failed, summed over all cells.

    `map` is the scaled pass rate times the `included_share` track. An uncovered bin whose `gc` is NaN is an assembly
    gap, and gets 0. If either count is zero everywhere, `map` is only `included_share`, or is not added.
    """
    included_fraction = tracks.get("included_share", np.ones(len(bins)))
    if not (passed_counts.any() and failed_counts.any()):
        return tracks | ({"map": included_fraction} if "included_share" in tracks else {})
    included_bases = np.nan_to_num(included_fraction) * bins.width.astype(float)
    total_counts = _impute_deleted_reads(passed_counts, failed_counts, included_bases)
    pass_rate = _shrink_pass_rates(failed_counts, total_counts)
    is_covered = passed_counts + failed_counts > 0
    mappability = np.minimum(pass_rate / np.quantile(pass_rate[is_covered], FULL_MAPPABILITY_QUANTILE), 1)
    if (tracks.get("gc", np.zeros(0)) > 0).any():
        mappability[np.isnan(tracks["gc"]) & ~is_covered] = 0
    return tracks | {"map": (mappability * included_fraction).round(TRACK_DECIMALS)}


def _impute_deleted_reads(
    passed_counts: FloatArray, failed_counts: FloatArray, included_bases: FloatArray
) -> FloatArray:
    """Return the [M] total read counts, raised to the baseline in bins that have no excess of failed reads.

    A deleted bin still receives multi-mapped reads from other loci, which would make it appear unmappable.
    """
    total_counts = passed_counts + failed_counts
    is_covered = (total_counts > 0) & (included_bases > 0)
    baseline_total, baseline_passed, baseline_failed = (
        np.median(counts[is_covered] / included_bases[is_covered]) * included_bases
        for counts in (total_counts, passed_counts, failed_counts)
    )
    excess_failed_fraction = (failed_counts - baseline_failed) / np.maximum(baseline_passed, 1)
    deletion_weight = np.clip(1 - excess_failed_fraction / REPEAT_EXCESS_FRACTION, 0, 1)
    return total_counts + np.maximum(baseline_total - total_counts, 0) * deletion_weight


def _shrink_pass_rates(failed_counts: FloatArray, total_counts: FloatArray) -> FloatArray:
    """Return the [M] pass rates, shrunk to the baseline by the non-negative garrote, max(1 - threshold / deviance, 0).

    The baseline is pooled over the bins whose failure rate is not significantly above the overall rate.
    """
    overall_rate = _estimate_failure_rate(failed_counts, total_counts)
    overall_deviance = _compute_binomial_deviance(failed_counts, total_counts, overall_rate)
    is_baseline = (failed_counts <= overall_rate * total_counts) | (overall_deviance < DEVIANCE_THRESHOLD)
    baseline_rate = _estimate_failure_rate(failed_counts[is_baseline], total_counts[is_baseline])
    deviance = _compute_binomial_deviance(failed_counts, total_counts, baseline_rate)
    observed_weight = 1 - DEVIANCE_THRESHOLD / np.maximum(deviance, DEVIANCE_THRESHOLD)
    observed_rate = failed_counts / np.maximum(total_counts, 1)
    return 1 - baseline_rate - observed_weight * (observed_rate - baseline_rate)


def _estimate_failure_rate(failed_counts: FloatArray, total_counts: FloatArray) -> float:
    """Return the pooled failure rate with Laplace smoothing, so that it is never 0 or 1."""
    return float((failed_counts.sum() + 1) / (total_counts.sum() + 2))


def _compute_binomial_deviance(failed_counts: FloatArray, total_counts: FloatArray, failure_rate: float) -> FloatArray:
    """Return the [M] deviance from `failure_rate`: 2 * sum(observed * log(observed / expected)) over fail and pass."""
    observed = np.array([failed_counts, total_counts - failed_counts])
    expected = np.outer([failure_rate, 1 - failure_rate], total_counts)
    ratio = np.divide(observed, expected, out=np.ones_like(expected), where=observed > 0)
    return 2 * (observed * np.log(ratio)).sum(axis=0)
